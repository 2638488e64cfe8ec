//! Finds secrets by how they look, or by what stands before them.
//!
//! It starts from what `teamai-schemas` finds. That leaves shell syntax visible, for the sake of
//! reviewers. Here no part of a secret may stay, even if some text goes with it.

use std::ops::Range;

use teamai_schemas::credentials_in;

use super::named::{assignments, elements};

pub(super) type Found = (Range<usize>, &'static str);

/// In bytes. How far a value is followed, which keeps a scan linear.
const LONGEST: usize = 4096;

pub(super) fn find(text: &str) -> Vec<Found> {
    let mut found: Vec<Found> =
        private_keys(text).chain(in_urls(text)).chain(in_headers(text)).collect();
    for range in credentials_in(text).into_iter().filter(|range| !is_type(text, range)) {
        let label = label(&text[..range.start], &text[range.clone()]);
        let has_own_end = matches!(label, "jwt" | "bearer") || text[range.end..].starts_with('@');
        let end = if has_own_end { range.end } else { end_of(text, &range) };
        found.push((range.start..end, label));
    }
    found.extend(assignments(text).chain(elements(text)).chain(logins(text)));
    // A key in base64 may be longer than a value is followed.
    for (range, _) in found.iter_mut().filter(|(range, _)| range.len() >= LONGEST) {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        range.end += text[range.end..].bytes().take(4 * LONGEST).take_while(is_base64).count();
    }
    found.retain(|(range, _)| !range.is_empty());
    found
}

/// As in `token: Option<String>`.
fn is_type(text: &str, range: &Range<usize>) -> bool {
    let inner = text[range.end..].strip_prefix('<');
    text[..range.start].ends_with(": ")
        && text[range.clone()].chars().all(|c| c.is_ascii_alphabetic() || c == ':')
        && inner.is_some_and(|inner| {
            inner.starts_with(|c: char| c.is_alphabetic() || "&'(".contains(c))
        })
}

/// `$NAME`, `${…}`, `$(…)`, `{{…}}`, or a placeholder.
pub(super) fn is_reference(value: &str) -> bool {
    let is_name =
        |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    ["${", "$(", "{{", "<REDACTED:"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_name)
        || (value.starts_with('<') && value.ends_with('>'))
}

fn label(before: &str, value: &str) -> &'static str {
    let near = before[before.ceil_char_boundary(before.len().saturating_sub(16))..].to_lowercase();
    match () {
        () if value.starts_with("eyJ") => "jwt",
        () if near.ends_with("bearer ") => "bearer",
        () if near.contains("pass") => "password",
        () if credentials_in(value).first() == Some(&(0..value.len())) => "token",
        () => "credential",
    }
}

pub(super) fn ahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LONGEST)]
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '`')
}

/// Where a value ends of which `range` is the start: at its closing quote, or else at a space.
pub(super) fn end_of(text: &str, range: &Range<usize>) -> usize {
    let (before, rest) = (&text[..range.start], ahead(text, range.end));
    let line = rest.split('\n').next().unwrap_or_default();
    let opening = ["\\\"", "\"", "'"].into_iter().find(|quote| before.ends_with(quote));
    let closing = opening.and_then(|quote| {
        line.match_indices(quote).map(|(at, _)| at).find(|at| !line[..*at].ends_with('\\'))
    });
    // A token at the start of a quoted sentence ends where it ends.
    let closing = closing.filter(|_| range.is_empty() || !rest.starts_with(' '));
    range.end
        + closing.unwrap_or_else(|| {
            let word = rest.split(ends_word).next().unwrap_or_default();
            word.split("\\n")
                .next()
                .unwrap_or_default()
                .trim_end_matches(['.', ',', ';', ')', '}', ']', '\\'])
                .len()
        })
}

/// From `BEGIN` to `END`. A key that was cut off ends with its last line of base64.
fn private_keys(text: &str) -> impl Iterator<Item = Found> {
    let mut done = 0;
    text.match_indices("-----BEGIN ").filter_map(move |(start, begin)| {
        let (kind, _) = ahead(text, start + begin.len()).split_once("-----")?;
        if start < done || kind.len() > 40 || !kind.contains("PRIVATE KEY") {
            return None;
        }
        let (body, end) = (start + begin.len() + kind.len() + 5, format!("-----END {kind}-----"));
        let rest = &text[body..text.floor_char_boundary(body + 4 * LONGEST)];
        let length = rest.find(&end).map(|at| at + end.len()).unwrap_or_else(|| {
            let is_key = |line: &&str| {
                let last = line.split_whitespace().next_back().unwrap_or_default();
                last.is_empty() || line.contains(": ") || last.len() >= 16
            };
            rest.split_inclusive('\n').take_while(is_key).map(str::len).sum()
        });
        done = body + length;
        Some((start..start + text[start..done].trim_end().len(), "private-key"))
    })
}

/// The password before an `@`, or a token in place of the user.
fn in_urls(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices("://").filter_map(|(at, sign)| {
        let start = at + sign.len();
        let address = ahead(text, start).split(ends_word).next()?;
        let usual = address.split('/').next()?.rsplit_once('@').map(|(login, _)| login);
        let login = usual.or_else(|| login_with_slash(address))?;
        let secret = match login.split_once(':') {
            Some((_, password)) => password,
            None if login.len() >= 20 && login.contains(|c: char| c.is_ascii_digit()) => login,
            None => return None,
        };
        let end = start + login.len();
        (!is_reference(secret)).then(|| (end - secret.len()..end, "url-password"))
    })
}

/// `app:pa/ss` of `app:pa/ss@db`, and nothing of `host:8080/a@b` or `host:$PORT/@scope`.
fn login_with_slash(address: &str) -> Option<&str> {
    let (login, _) = address.split_once('@')?;
    let (user, start) = login.split('/').next()?.split_once(':')?;
    let is_port = start.starts_with(['$', '{', '<', '%'])
        || start.eq_ignore_ascii_case("port")
        || start.split([',', ')', ']', '?', '\\']).next()?.parse::<u16>().is_ok();
    // One letter is a drive, and a bracket opens an IPv6 address.
    (!is_port && user.len() != 1 && !user.starts_with('[') && !login.ends_with('/'))
        .then_some(login)
}

fn in_headers(text: &str) -> impl Iterator<Item = Found> {
    let cookies = ["Cookie: ", "cookie: "].into_iter().flat_map(|name| text.match_indices(name));
    let cookies = cookies.filter_map(|(at, name)| {
        let value = ahead(text, at + name.len()).split(['\r', '\n', '"', '\'']).next()?;
        let is_pair = value.split(' ').next()?.contains('=');
        is_pair.then(|| (at + name.len()..at + name.len() + value.len(), "cookie"))
    });
    // In lower case it is often a word of a sentence.
    let bearers = text.match_indices("Bearer ").filter_map(|(at, name)| {
        let start = at + name.len();
        let is_part = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
        let value = ahead(text, start).split(|c| !is_part(c)).next()?.trim_end_matches('.');
        let is_word = value.len() < 16 && value.chars().all(char::is_alphabetic);
        (value.len() >= 8 && !is_word).then(|| (start..start + value.len(), "bearer"))
    });
    bearers.chain(cookies)
}

/// `curl -u user:password` and `mysql -ppassword`.
fn logins(text: &str) -> impl Iterator<Item = Found> {
    let curl = [" -u ", " -u", " --user ", " --user="].map(|flag| ("curl ", flag));
    let forms = curl.into_iter().chain([("mysql", " -p"), ("sshpass", " -p ")]);
    forms.flat_map(move |(program, flag)| {
        text.match_indices(program).filter_map(move |(at, _)| {
            let line = ahead(text, at);
            let end = line.match_indices('\n').find(|(at, _)| !line[..*at].ends_with('\\'));
            let start = at + line[..end.map_or(line.len(), |(at, _)| at)].find(flag)? + flag.len();
            let start = start + usize::from(text[start..].starts_with(['"', '\'']));
            let end = end_of(text, &(start..start));
            let skipped = if program == "curl " { text[start..end].find(':')? + 1 } else { 0 };
            (!is_reference(&text[start + skipped..end]))
                .then_some((start + skipped..end, "password"))
        })
    })
}
