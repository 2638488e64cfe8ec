//! The address of a team repo.

use std::fmt;
use std::path::{Path, PathBuf};

use teamai_base::{Error, Machine, Result, real_path};
use url::{Host, Url};

/// An address that is safe to hand to git, to store and to print.
#[derive(Clone, Debug, Eq)]
pub struct Remote {
    address: String,
    /// The project whose git settings say how to reach it, and who the member is there.
    project: Option<PathBuf>,
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

/// Whether the name before a URL's `@` could be a token, as forges allow.
fn may_be_token(user: &str) -> bool {
    let longest = user.split(['.', '%']).map(str::len).max().unwrap_or_default();
    teamai_schemas::redact(user) != user
        || longest >= 20 && user.contains(|c: char| c.is_ascii_digit())
        || longest > 39
}

impl Remote {
    pub(super) fn unchecked(address: impl Into<String>) -> Self {
        Self { address: address.into(), project: None }
    }

    pub fn used_in(self, project: Option<&Path>) -> Self {
        Self { project: project.map(Path::to_owned), ..self }
    }

    /// `None` also once the project is gone.
    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref().filter(|it| it.is_dir())
    }

    /// The address without the member's own account, as the whole team can use it.
    pub fn for_everyone(&self) -> String {
        let mut url = Url::parse(&self.address).ok().filter(|it| it.scheme().starts_with("http"));
        url.take_if(|it| !it.username().is_empty() && it.set_username("").is_ok())
            .map_or(self.address.clone(), Into::into)
    }

    /// Takes a local path, `owner/name` on GitHub, an scp-style address or a URL.
    pub fn parse(text: &str, machine: &Machine) -> Result<Self> {
        let text = text.trim();
        let refuse = |why: &str, help: &str| {
            Err(Error::failed(format!("the team repo's address {why}"), help))
        };
        let forms = "Give an https or ssh URL, owner/name for GitHub, or the path of a local repo.";
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return refuse("is not a git address", forms);
        }
        if text.contains("://") {
            let Ok(url) = Url::parse(text) else { return refuse("is not a valid URL", forms) };
            let loopback = match url.host() {
                Some(Host::Domain(name)) => name == "localhost",
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                None => false,
            };
            // A token often stands in the user name, so the address is never repeated here.
            if url.password().is_some() || url.scheme() != "ssh" && may_be_token(url.username()) {
                let help =
                    "Leave them out. git gets them from your credential helper or your ssh agent.";
                return refuse("holds credentials", help);
            }
            return match url.scheme() {
                "http" if !loopback => refuse(
                    "uses plain http, which anyone on the way can alter",
                    "Use https or ssh.",
                ),
                "https" | "http" | "ssh" | "file" => Ok(Self::unchecked(text)),
                scheme => refuse(&format!("uses `{scheme}`, which is not supported"), forms),
            };
        }
        let in_home = text.strip_prefix("~/").map(|rest| machine.home.join(rest));
        let path = in_home.unwrap_or_else(|| machine.cwd.join(text));
        if path.exists() || Path::new(text).is_absolute() {
            return Ok(Self::unchecked(real_path(&path).to_string_lossy().into_owned()));
        }
        if Self::unchecked(text).is_ssh() && !text.contains("::") {
            return Ok(Self::unchecked(text));
        }
        let name = |part: &str| {
            !part.starts_with('.') && !part.is_empty() && teamai_base::dashed(part) == part
        };
        match text.split_once('/') {
            Some((owner, repo)) if name(owner) && name(repo) => Ok(Self::unchecked(format!(
                "https://github.com/{owner}/{}.git",
                repo.trim_end_matches(".git")
            ))),
            _ => refuse(&format!("`{text}` is no folder here and no URL"), forms),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.address
    }

    pub fn is_ssh(&self) -> bool {
        let host = self.address.split_once(':').map_or("", |(host, _)| host);
        let scp = host.len() > 1 && !host.contains(['/', '\\']);
        self.address.starts_with("ssh://") || (scp && !self.address.contains("://"))
    }

    /// The last part of the address, without `.git`.
    pub fn name(&self) -> &str {
        self.trimmed().rsplit(['/', ':', '\\']).next().unwrap_or_default()
    }

    /// Whether both name one repo, as its https and its ssh address do.
    pub fn is_same_repo(&self, other: &Remote) -> bool {
        self.location() == other.location()
    }

    /// The page on which a forge lists the commits between two. `None` for a repo on this machine.
    pub fn compare_page(&self, from: &str, to: &str) -> Option<String> {
        let (host, path) = self.location();
        // The port of ssh is not that of the web.
        let host = if self.is_ssh() { host?.split(':').next()?.to_owned() } else { host? };
        let route = if host.contains("gitlab") { "-/compare" } else { "compare" };
        let page = format!("https://{host}/{path}/{route}/{from}...{to}");
        page.chars().all(|c| c.is_ascii_alphanumeric() || "-._/:".contains(c)).then_some(page)
    }

    /// The host, if any, and the path.
    fn location(&self) -> (Option<String>, String) {
        let text = self.trimmed();
        let (host, path) = match Url::parse(text) {
            Ok(url) if url.scheme() == "file" => {
                let path = Url::parse(&self.address).ok().and_then(|url| url.to_file_path().ok());
                return path.map_or_else(
                    || (None, text.to_owned()),
                    |path| {
                        Self::unchecked(real_path(&path).to_string_lossy().into_owned()).location()
                    },
                );
            }
            Ok(url) if text.contains("://") => (url.authority().to_owned(), url.path().to_owned()),
            _ => match text.split_once(':').filter(|_| self.is_ssh()) {
                Some((host, path)) => (host.to_owned(), path.to_owned()),
                None => return (None, self.address.clone()),
            },
        };
        (host.rsplit('@').next().map(str::to_lowercase), path.trim_start_matches('/').to_owned())
    }

    /// Names the team on this machine. `team:` in teamai.yaml is often a placeholder, so it cannot.
    pub fn team_id(&self) -> String {
        blake3::hash(self.address.trim_end_matches('/').as_bytes()).to_hex()[..16].to_owned()
    }

    fn trimmed(&self) -> &str {
        self.address.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<String, String> {
        let machine = Machine {
            home: "/nowhere".into(),
            cwd: "/nowhere".into(),
            variables: Default::default(),
        };
        Remote::parse(text, &machine)
            .map(|remote| remote.address)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_usual_forms_are_taken() {
        assert_eq!(parse("acme/team").unwrap(), "https://github.com/acme/team.git");
        for text in [
            "git@example.com:a/b.git",
            "ssh://git@example.com/a",
            "https://example.com/a",
            "https://ana-2024@example.com/a",
            "https://ana.lovelace%40example.com@example.com/a",
            "http://[::1]:3/a",
        ] {
            assert_eq!(parse(text).unwrap(), text);
        }
    }

    #[test]
    fn one_repo_has_several_addresses() {
        let same = |other: &str| {
            Remote::unchecked("https://example.com/a/b").is_same_repo(&Remote::unchecked(other))
        };
        assert!(same("git@Example.com:a/b.git") && same("ssh://git@example.com/a/b.git/"));
        assert!(
            !same("https://example.com/a/c")
                && !same("https://example.com:8443/a/b")
                && !same("/a/b")
        );
    }

    #[test]
    fn unsafe_forms_are_refused_without_repeating_a_token() {
        for text in [
            "http://example.com/a",
            "https://tok3nAbCdEfGhIjKlMnOp@example.com/a",
            "https://ana:tok3n@example.com/a",
            "ssh://u:tok3n@example.com/a",
            "-oX",
            "ext::sh",
        ] {
            assert!(!parse(text).unwrap_err().contains("tok3n"), "{text}");
        }
    }
}
