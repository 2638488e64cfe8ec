//! The limits that teamai.yaml puts on hooks and MCP servers.

use teamai_schemas::{Embedded, Resource, Settings, Transport, redact};

const INTERPRETERS: &[&str] = &["bash", "sh", "zsh", "python", "python3", "node", "ruby", "perl"];
pub(super) const ONLY_TEAM_SCRIPTS: &str =
    "requireTeamScripts allows only one plain call of a script in ~/.teamai/team-scripts/";
/// Stands for the home folder in a word, where the shell would really expand it.
const HOME: char = '\0';

/// Why the team's policy refuses a hook or a server that comes inside a resource.
pub fn embedded_refusal(resource: &Resource, settings: &Settings) -> Option<String> {
    let limits_servers =
        !settings.allowed_commands.is_empty() || !settings.allowed_hosts.is_empty();
    (limits_servers || settings.require_team_scripts).then_some(())?;
    let why = resource.embedded().into_iter().find_map(|embedded| match embedded {
        Embedded::Hook(command) => (settings.require_team_scripts && !runs_a_team_script(&command))
            .then(|| format!("it has a hook, `{command}`, and {ONLY_TEAM_SCRIPTS}")),
        Embedded::Server(server) => Some(format!("it has a server, and {}", refusal(&server, settings)?)),
        Embedded::Unread(path) => Some(format!(
            "it declares hooks or servers in `{path}`, which cannot be read to check them against the team's policy"
        )),
    })?;
    Some(redact(&why).into_owned())
}

/// Why `allowedCommands` or `allowedHosts` refuses a server.
pub fn refusal(transport: &Transport, settings: &Settings) -> Option<String> {
    match transport {
        Transport::Stdio { command, env, .. }
            if !settings.allowed_commands.is_empty()
                && !command.contains(['/', '\\'])
                && env.iter().any(|(key, _)| key.eq_ignore_ascii_case("PATH")) =>
        {
            Some(format!(
                "its own `PATH` could make `{command}` any program, whatever sharing.mcp.allowedCommands lists"
            ))
        }
        Transport::Stdio { command, .. } => {
            let allowed =
                settings.allowed_commands.is_empty() || settings.allowed_commands.contains(command);
            (!allowed).then(|| format!("`{command}` is not in sharing.mcp.allowedCommands"))
        }
        Transport::Remote { url, .. } => {
            let host = host_of(url).unwrap_or_default();
            let covers = |pattern: &String| {
                let pattern = pattern.to_lowercase();
                let base = pattern.strip_prefix("*.");
                base.map_or(host == pattern, |base| host == base || host.ends_with(&pattern[1..]))
            };
            // A variable in the host could be anything.
            let allowed = settings.allowed_hosts.is_empty()
                || (!host.contains('$') && settings.allowed_hosts.iter().any(covers));
            (!allowed).then(|| format!("its host `{host}` is not in sharing.mcp.allowedHosts"))
        }
    }
}

/// `None` also if it has a backslash: some clients end the host there, and others at the last `@`.
pub(crate) fn parse_url(text: &str) -> Option<url::Url> {
    url::Url::parse(text).ok().filter(|_| !text.contains('\\'))
}

pub fn host_of(url: &str) -> Option<String> {
    parse_url(url)?.host_str().map(str::to_owned)
}

/// Whether the command is one call of a team script, perhaps through an interpreter, and nothing else.
pub fn runs_a_team_script(command: &str) -> bool {
    let Some(words) = plain_words(command.trim()) else { return false };
    let interpreter = |word: &str| {
        INTERPRETERS.contains(&word.trim_start_matches("/usr").trim_start_matches("/bin/"))
    };
    let script = words.get(usize::from(words.first().is_some_and(|word| interpreter(word))));
    let inside =
        script.and_then(|word| word.strip_prefix(HOME)?.strip_prefix("/.teamai/team-scripts/"));
    inside.is_some_and(|path| {
        !path.contains(['$', '*', '?', '[', '{', HOME])
            && path.split('/').all(|part| !part.is_empty() && part != "..")
    })
}

/// The words of a simple command. `None` if the shell could run anything more.
fn plain_words(command: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut rest = command;
    while let Some(c) = rest.chars().next() {
        let expands = |name: &&str| rest.starts_with(name) && quote != Some('\'');
        let home = ["${HOME}", "$HOME"].into_iter().find(expands);
        let home = home.or((c == '~' && quote.is_none() && word.is_none()).then_some("~"));
        rest = &rest[home.map_or(c.len_utf8(), str::len)..];
        let name_in_braces = |text: &str| {
            text.split_once('}')
                .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
        };
        match (quote, c) {
            _ if home.is_some() => word.get_or_insert_default().push(HOME),
            (_, HOME) => return None,
            (Some(open), c) if c == open => quote = None,
            (Some('\''), c) => word.get_or_insert_default().push(c),
            (_, '`' | '\\') => return None,
            (_, '$')
                if rest.starts_with(['(', '[', '\''])
                    || rest.strip_prefix('{').is_some_and(|t| !name_in_braces(t)) =>
            {
                return None;
            }
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\n' | '\r' | '#') => return None,
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            (_, c) => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// The scheme, host and port of a gateway, to which a key is bound.
pub fn origin_of(url: &str) -> String {
    parse_url(url).map_or_else(|| url.to_owned(), |url| url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_call_of_a_team_script_passes() {
        for command in [
            "~/.teamai/team-scripts/guard.sh",
            "bash ~/.teamai/team-scripts/guard.sh --strict 'a;b' \"$CLAUDE_PROJECT_DIR\"\n",
            "/usr/bin/python3 \"$HOME/.teamai/team-scripts/lib/my check.py\"",
            "sh ${HOME}/.teamai/team-scripts/guard.sh",
        ] {
            assert!(runs_a_team_script(command), "{command}");
        }
    }

    #[test]
    fn a_mention_of_the_folder_does_not() {
        for command in [
            "echo ~/.teamai/team-scripts/guard.sh",
            "true # ~/.teamai/team-scripts/guard.sh",
            "~/.teamai/team-scripts/guard.sh; touch x",
            "~/.teamai/team-scripts/guard.sh | sh",
            "~/.teamai/team-scripts/guard.sh\ntouch x",
            "~/.teamai/team-scripts/guard.sh \"$(touch x)\"",
            "~/.teamai/team-scripts/guard.sh `touch x`",
            "~/.teamai/team-scripts/../../x.sh",
            "bash -c 'touch x' ~/.teamai/team-scripts/guard.sh",
            "BASH_ENV=x bash ~/.teamai/team-scripts/guard.sh",
            "bash '~/.teamai/team-scripts/guard.sh'",
            "bash /tmp/.teamai/team-scripts/guard.sh",
        ] {
            assert!(!runs_a_team_script(command), "{command}");
        }
    }

    #[test]
    fn a_wildcard_host_covers_its_base_and_nothing_that_only_looks_like_it() {
        let settings =
            Settings { allowed_hosts: vec!["*.a.example".to_owned()], ..Settings::default() };
        let refused = |url: &str| {
            refusal(&Transport::Remote { sse: false, url: url.into(), headers: vec![] }, &settings)
                .is_some()
        };
        assert!(!refused("https://a.example/mcp") && !refused("https://X.a.example:8443/"));
        assert!(
            refused("https://nota.example/")
                && refused("https://a.example@b.example/")
                && refused("https://b.example/a.example")
        );
    }
}
