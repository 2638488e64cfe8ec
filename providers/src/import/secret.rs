//! Takes the secrets out of a server's entry. In doubt, a value is one.

use std::collections::BTreeMap;

use teamai_schemas::{Segment, is_reserved_variable, redact, segments};
use teamai_secrets::may_name_secret;

use crate::shapes::server::{dollar_reference, has_reference};

/// Names that any server might use.
const GENERIC: &[&str] = &[
    "KEY",
    "API_KEY",
    "APIKEY",
    "TOKEN",
    "API_TOKEN",
    "ACCESS_TOKEN",
    "AUTH_TOKEN",
    "SECRET",
    "PASSWORD",
];

/// The values that were taken out so far. They are never written or shown.
#[derive(Default)]
pub struct ServerSecrets {
    by_name: BTreeMap<String, String>,
    /// Those that are surely credentials, and long enough to be looked for in other text.
    sure: Vec<String>,
}

impl ServerSecrets {
    /// Whether some server's credential is in these bytes.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        let text = teamai_secrets::decode(bytes).0;
        self.sure.iter().any(|value| text.contains(value))
    }

    /// A reference in place of `value`. Two values never share a name.
    fn hide(&mut self, names: [String; 2], value: &str) -> String {
        let numbered = (2..).map(|number| format!("{}_{number}", names[1]));
        let is_free = |name: &String| {
            !is_reserved_variable(name) && self.by_name.get(name).is_none_or(|own| own == value)
        };
        let name = names.iter().cloned().chain(numbered).find(is_free).unwrap_or_default();
        if value.len() >= 8 && may_name_secret(&name) && !is_plain(value) {
            self.sure.push(value.to_owned());
        }
        self.by_name.insert(name.clone(), value.to_owned());
        dollar_reference(&name)
    }

    fn hide_as(&mut self, server: &str, what: &str, value: &str) -> String {
        let name = identifier(&format!("{server}_{}", what.trim_start_matches('-')));
        self.hide([name.clone(), name], value)
    }

    pub(super) fn variable(&mut self, server: &str, key: &str, value: &str) -> String {
        let own = identifier(key);
        let is_generic = GENERIC.contains(&&*own);
        match is_secret(key, value) {
            false => value.to_owned(),
            // Members' shells get a secret too, so only a name that is made for one is kept.
            true if is_generic || !may_name_secret(key) => self.hide_as(server, key, value),
            true => self.hide([own, identifier(&format!("{server}_{key}"))], value),
        }
    }

    pub(super) fn header(&mut self, server: &str, key: &str, value: &str) -> String {
        let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_lowercase());
        match value.split_once(' ').filter(|(word, _)| is_scheme(word)) {
            Some((scheme, rest)) if is_secret("token", rest) => {
                format!("{scheme} {}", self.hide_as(server, "token", rest))
            }
            None if is_secret(key, value) => {
                self.hide_as(server, key.trim_start_matches("X-").trim_start_matches("x-"), value)
            }
            _ => value.to_owned(),
        }
    }

    /// The host stays, so that a reviewer sees where members connect.
    pub(super) fn url(&mut self, server: &str, url: &str) -> String {
        let Some((scheme, rest)) = url.split_once("://") else {
            return if is_secret("", url) { self.hide_as(server, "url", url) } else { url.into() };
        };
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(a, b)| (a, Some(b)));
        let mut done = format!("{scheme}://");
        // A password may hold a slash, and a path an `@` after one.
        let has_login = |(login, _): &(&str, &str)| !login.contains("/@") && !login.ends_with('/');
        let rest = rest.rsplit_once('@').filter(has_login).map_or(rest, |(login, rest)| {
            done += &match login.split_once(':') {
                Some((user, word)) if is_secret("password", word) && !is_suspect(user) => {
                    format!("{user}:{}@", self.hide_as(server, "password", word))
                }
                _ if is_suspect(login) => format!("{}@", self.hide_as(server, "token", login)),
                _ => format!("{login}@"),
            };
            rest
        });
        for (depth, part) in rest.split('/').enumerate() {
            done += if depth == 0 { "" } else { "/" };
            let hides = depth > 0 && is_suspect(part);
            done += &if hides { self.hide_as(server, "token", part) } else { part.to_owned() };
        }
        for (index, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
            done += if index == 0 { "?" } else { "&" };
            done += &match pair.split_once('=') {
                Some((key, value)) if is_secret(key, value) => {
                    format!("{key}={}", self.hide_as(server, key, value))
                }
                None if is_secret("", pair) => self.hide_as(server, "token", pair),
                _ => pair.to_owned(),
            };
        }
        // Such as `;password=` in a database's address.
        if redact(&done) == done { done } else { self.hide_as(server, "url", url) }
    }

    pub(super) fn arguments(&mut self, server: &str, words: &[String]) -> Vec<String> {
        let before = [""].into_iter().chain(words.iter().map(String::as_str));
        words.iter().zip(before).map(|(word, before)| self.argument(server, before, word)).collect()
    }

    fn argument(&mut self, server: &str, before: &str, word: &str) -> String {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        let is_flag = before.starts_with('-') && is_name(before) && !word.starts_with('-');
        let is_header = matches!(before, "--header" | "--headers" | "-H");
        let names_secret = may_name_secret(before) && !before.starts_with("--no-");
        if is_flag && names_secret && is_secret(before, word) {
            return self.hide_as(server, before, word);
        }
        if let Some((key, value)) = word.split_once(':').filter(|it| is_header && is_name(it.0)) {
            let gap = if value.starts_with(' ') { " " } else { "" };
            return format!("{key}:{gap}{}", self.header(server, key, value.trim_start()));
        }
        // A pinned image or commit looks random, and is public.
        let is_pinned = word.contains("@sha256:") || word.starts_with("git+");
        let is_url = word.contains("://") && !word.contains(char::is_whitespace);
        match word.split_once('=').filter(|(key, _)| is_name(key) && !is_suspect(key)) {
            Some((flag, value)) if flag.starts_with('-') => {
                format!("{flag}={}", self.argument(server, flag, value))
            }
            Some((key, value)) if !value.starts_with('=') => {
                format!("{key}={}", self.variable(server, key, value))
            }
            _ if is_pinned && redact(word) == word => word.to_owned(),
            _ if is_url => self.url(server, word),
            _ if is_suspect(word) => self.hide_as(server, "secret", word),
            _ => word.to_owned(),
        }
    }
}

fn identifier(text: &str) -> String {
    let name = super::slug(text, |c| c.is_ascii_alphanumeric()).replace('-', "_").to_uppercase();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}

fn is_secret(key: &str, value: &str) -> bool {
    if has_reference(value) {
        let is_secret_text = |part: &Segment| matches!(part, Segment::Text(it) if is_suspect(it));
        return redact(value) != value || segments(value).iter().any(is_secret_text);
    }
    !["", "true", "false"].contains(&value) && (may_name_secret(key) || !is_plain(value))
}

/// A few short words, or a path or an address that is made of such.
fn is_plain(value: &str) -> bool {
    let is_place = ["/", "./", "~/", "http://", "https://"].iter().any(|s| value.starts_with(s));
    let is_word = |part: &str| {
        let tail = || part.chars().skip(1);
        part.len() <= 3
            || (part.len() <= 5 && part.chars().all(|c| c.is_ascii_digit()))
            || (part.len() <= 14
                && part.starts_with(char::is_alphabetic)
                && (tail().all(char::is_lowercase) || tail().all(char::is_uppercase)))
    };
    (is_place || value.len() <= 16)
        && redact(value) == value
        && value.split(['/', '.', '-', '_', ':', ',', ' ']).all(is_word)
        && !value.contains(['@', '?', '=', '!', '#', '$', '%', '&', '*', '+'])
}

/// Whether it has the shape of a credential, or a long stretch that no one would type.
fn is_suspect(text: &str) -> bool {
    let is_random = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
        run.len() >= 16 && (digits >= 2 || (capitals * 3 >= run.len() && capitals < run.len()))
    };
    let is_uuid =
        |run: &str| run.len() >= 32 && run.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    redact(text) != text
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(is_uuid)
}

/// `text` with each tool's way to name a variable written as `${NAME}`.
pub(super) fn references(text: &str, tool: &str, notes: &mut Vec<String>) -> String {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut done, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['$', '{']) {
        done += &rest[..at];
        rest = &rest[at..];
        let braced = rest.strip_prefix("${").or(rest.strip_prefix("{env:"));
        if let Some((inside, after)) = braced.and_then(|inside| inside.split_once('}')) {
            let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
            let name = name.strip_prefix("env:").unwrap_or(name);
            done += &match name {
                "userHome" => dollar_reference("HOME"),
                "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                    notes.push(format!("`{name}` became `.`, the folder that it is started in"));
                    ".".to_owned()
                }
                _ => dollar_reference(&name.strip_prefix("input:").map_or(name.into(), identifier)),
            };
            if !default.is_empty() {
                notes.push(format!("the default value of {name} is left out"));
            }
            rest = after;
            continue;
        }
        let name = &rest[1..rest[1..].find(|c| !is_letter(c)).map_or(rest.len(), |end| end + 1)];
        // Elsewhere than at the start of a word, it may be the middle of a password.
        let is_bare = matches!(tool, "gemini" | "qwen")
            && rest.starts_with('$')
            && !done.ends_with(is_letter)
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && !name.contains(char::is_lowercase);
        let length = if is_bare { name.len() + 1 } else { 1 };
        done += &if is_bare { dollar_reference(name) } else { rest[..1].to_owned() };
        rest = &rest[length..];
    }
    done + rest
}
