//! Finds a secret by the name that it is given in a shell, a config file or a program.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use teamai_core::names_a_secret;

use super::shapes::{Found, ahead, end_of, is_reference};

/// How a name ends that is about a secret and holds none.
const HARMLESS_ENDS: &[&str] =
    &["_FILE", "_PATH", "_DIR", "_NAME", "_URL", "_ID", "_TYPE", "_TOKENS", "_LIMIT", "_VAR"];
/// How a name ends, without its case and separators. Programs give these to harmless things too.
const COMMON_ENDS: &str = "token secret apikey accesskey secretkey privatekey authorization cookie credential credentials";
const SURE_ENDS: &str = "secretkeybase clientkeydata encryptionkey signingkey masterkey";
const NOT_VALUES: &str = "true false none null";
const TYPES: &str = "string number boolean object unknown undefined required optional";
const QUOTES: [char; 3] = ['"', '\'', '\\'];
const BLANKS: [char; 2] = [' ', '\t'];

/// For the value of a JSON key, a flag or an element, if that name says that it is a secret.
pub(super) fn label_of_field(name: &str, value: &str) -> Option<&'static str> {
    let label = match () {
        () if is_password(name) => "password",
        () if ends_in(name, COMMON_ENDS) || is_key(name) => "credential",
        () if is_auth(name) && is_login(value) => "credential",
        () => return None,
    };
    (value.len() >= 4 && !is_reference(value) && !value.starts_with("--")).then_some(label)
}

fn ends_in(name: &str, ends: &str) -> bool {
    let letters = || name.bytes().rev().filter(u8::is_ascii_alphabetic);
    ends.split(' ').any(|end| {
        letters().take(end.len()).map(|it| it.to_ascii_lowercase()).eq(end.bytes().rev())
    })
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|other| other.eq_ignore_ascii_case(word))
}

fn is_password(name: &str) -> bool {
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default().to_ascii_lowercase();
    ["password", "passwd", "passphrase"].iter().any(|end| last.ends_with(end))
        || (matches!(last.as_str(), "pass" | "pwd") && name != "PWD")
}

/// Such as `STRIPE_KEY`. In lower case, `key` is mostly that of a map.
fn is_key(name: &str) -> bool {
    let is_variable = !name.contains(char::is_lowercase)
        && names_a_secret(name)
        && !HARMLESS_ENDS.iter().any(|end| name.ends_with(end));
    is_variable || ends_in(name, SURE_ENDS)
}

/// Docker's and npm's, under which other programs have the name of a method.
fn is_auth(name: &str) -> bool {
    matches!(name, "auth" | "_auth")
}

/// `user:password` in base64.
fn is_login(value: &str) -> bool {
    let text = STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.is_some_and(|text| text.contains(':'))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn first_name(text: &str) -> &str {
    &text[..text.chars().take(80).take_while(|c| is_in_name(*c)).count()]
}

/// `NAME=value`, `name: value` and `name = "value"`, with any character first in the value.
pub(super) fn assignments(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices(['=', ':']).filter_map(|(at, sign)| {
        let before = text[..at].trim_end_matches(BLANKS).trim_end_matches(QUOTES);
        let length = before.chars().rev().take(80).take_while(|c| is_in_name(*c)).count();
        let (lead, own) = before.split_at(before.len() - length);
        let paired = own.eq_ignore_ascii_case("value").then(|| paired_name(lead)).flatten();
        let name = paired.unwrap_or(own);
        let is_common = !is_password(name) && !is_key(name);
        if is_common && !is_auth(name) && !ends_in(name, COMMON_ENDS) {
            return None;
        }
        let (label, shortest) = if is_password(name) { ("password", 4) } else { ("credential", 8) };

        let after = &text[at + 1..];
        let spaced = after.trim_start_matches(BLANKS);
        let quoted = ["\\\"", "\"", "'"].into_iter().find_map(|quote| spaced.strip_prefix(quote));
        // A shell's or a URL's form, which is not prose or a program.
        let is_bare = sign == "=" && before.len() == at && !after.starts_with('=');
        let is_apart = spaced.len() < after.len();
        let rest = quoted.or(is_bare.then_some(after)).or(is_apart.then_some(spaced))?;
        let start = text.len() - rest.len();
        let end = end_of(text, &(start..start));
        let value = &text[start..end];
        let is_secret = match () {
            () if is_auth(name) => is_login(value),
            () if paired.is_some() => true,
            // `teamai-schemas` has found these.
            () if is_common && (quoted.is_some() || is_bare) => false,
            () if quoted.is_some() => true,
            // As often a function's named argument.
            () if is_bare && label != "password" && name.contains(char::is_lowercase) => {
                is_literal(value, sign, false)
            }
            () if is_bare => !is_call(value, |c| c.is_alphabetic() || "_.".contains(c)),
            () => {
                let line = ahead(text, end).lines().next().unwrap_or_default().trim_start();
                let is_alone = !lead.trim_end_matches(BLANKS).ends_with(char::is_alphabetic)
                    && (line.is_empty() || line.starts_with('#'));
                // Either half of `const A_KEY: WIN32_KEY = 1394u32;`.
                let is_typed = line.starts_with("= ") || (lead.ends_with(": ") && line == ";");
                // A test runner's report has `PASS: name` and `pass: 100%`.
                let is_vague = is_common || name == "pass";
                !is_typed
                    && !matches!(name, "PASS" | "Pass")
                    && is_literal(value, sign, is_alone && !is_vague)
            }
        };
        let is_place = ["/", "~/", "./", " "].iter().any(|start| value.starts_with(start));
        let is_value = !is_reference(value) && !is_among(value, NOT_VALUES) && !is_place;
        (is_secret && is_value && value.len() >= shortest).then_some((start..end, label))
    })
}

/// The `name` that stands right before a `value`, as among a Kubernetes container's variables.
fn paired_name(before: &str) -> Option<&str> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(240))..];
    let mut keys = ["name", "Name"].into_iter().filter_map(|key| near.rfind(key));
    keys.find_map(|at| {
        let rest = near[at + "name".len()..].trim_start_matches(QUOTES).strip_prefix(':')?;
        let rest = rest.trim_start_matches(BLANKS).trim_start_matches(QUOTES);
        let name = first_name(rest);
        // A line's number, or a diff's sign, may be in between.
        (!rest[name.len()..].replace("\\n", "").contains(char::is_alphabetic)).then_some(name)
    })
}

/// `read(x)` and `env[x]` are, and `Summer(2026)x` is not.
fn is_call(value: &str, is_in_callee: fn(char) -> bool) -> bool {
    value.split_once(['(', '[']).is_some_and(|(callee, rest)| {
        let after = rest.split_once([')', ']']).map_or("", |(_, after)| after);
        !callee.is_empty()
            && callee.chars().all(is_in_callee)
            && after.chars().next().is_none_or(|c| ".,;:?()[]{}".contains(c))
    })
}

/// Whether a word without quotes is a value, and no part of a program or a sentence. `is_alone` if
/// the line has nothing but the name and the word.
fn is_literal(word: &str, sign: &str, is_alone: bool) -> bool {
    if word.len() < 6
        || !word.is_ascii()
        || word.starts_with(['[', '{', '(', '<', '|'])
        || word.contains("://")
        || word.ends_with(['(', '['])
        || is_call(word, |c| c.is_alphanumeric() || "_.:!$&*@<>-".contains(c))
    {
        return false;
    }
    let is_identifier = |part: &str| {
        part.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let core = word.trim_start_matches(['$', '&', '*', '@', ':']).trim_end_matches(['?', '!', '>']);
    let path = core.replace("?.", ".").replace("->", ".").replace("::", ".").replace('<', ".");
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let has_letter = word.contains(char::is_alphabetic);
    if !path.split('.').all(is_identifier) {
        return (digits > 0 && has_letter) || (is_alone && (digits > 0 || has_letter));
    }
    let lower = word.to_ascii_lowercase();
    let is_like_name = word.contains('_')
        || ["pass", "pwd", "secret", "key", "token"].iter().any(|it| lower.contains(it));
    match digits {
        _ if path.contains('.') => false,
        0 => {
            // After ` = `, a short word is a variable more often than not.
            is_alone
                && !is_like_name
                && !is_among(word, TYPES)
                && word.chars().all(char::is_lowercase)
                && (sign == ":" || word.len() >= 12)
        }
        1 => !is_like_name,
        _ => true,
    }
}

/// `<password>value</password>`.
pub(super) fn elements(text: &str) -> impl Iterator<Item = Found> {
    text.match_indices('<').filter_map(|(at, _)| {
        let rest = ahead(text, at + 1);
        let name = first_name(rest);
        label_of_field(name, "value")?;
        let (tag, rest) = rest.split_once('>')?;
        let inner = rest.split_once(&format!("</{name}>"))?.0;
        let data = inner.trim().strip_prefix("<![CDATA[").and_then(|it| it.strip_suffix("]]>"));
        let value = data.unwrap_or(inner.trim());
        let is_markup = value.contains('<') || (value.starts_with('{') && value.ends_with('}'));
        if tag.contains('<') || value.contains('\n') || (data.is_none() && is_markup) {
            return None;
        }
        let start = at + tag.len() + "<>".len() + inner.rfind(value)?;
        label_of_field(name, value).map(|label| (start..start + value.len(), label))
    })
}
