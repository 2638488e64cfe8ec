//! Secrets that nothing names: in a sentence, among the arguments of a login, or standing alone.

use std::ops::Range;

use crate::matched::{Match, Sign};
use crate::names::{Naming, words};
use crate::text::{is_among, is_base64, is_word, line_before, lines, runs, value_at};
use crate::values::{is_chosen, is_literal, is_mixed_noise, is_noise, is_odd, is_random};

/// The words of a function's name that say that it takes a password or a key.
const LOGINS: &str = "auth authenticate bind connect connection credential credentials decode \
    decrypt driver encode encrypt hmac login sequelize sign signin verify pdo";
/// How ids and digests start, and the words that come before them.
const PUBLIC: &str = "call chatcmpl checksum commit digest ed25519 fc fingerprint h1 hash id ids \
    integrity msg nistp256 prt req resp rs rsa ses sha sha1 sha256 sha384 sha512 srvtoolu toolu";
/// The words that lead up to a value in a sentence.
const TELLING: &str = "is it's now to try use was";

pub(crate) fn find(text: &str, found: &mut Vec<Match>) {
    for (start, line) in lines(text).filter(|(_, line)| line.len() >= 12) {
        let mut own = Vec::from_iter(key_line(line));
        [in_sentence, in_call, noise].iter().for_each(|finder| finder(line, &mut own));
        found.extend(own.into_iter().map(|it| it.moved(start)));
    }
}

/// A full line of a private key, which an excerpt shows without its `BEGIN`.
fn key_line(line: &str) -> Option<Match> {
    let body = line.trim_start_matches([' ', '\t', '+', '-']);
    let range = line.len() - body.len()..line.len();
    ((60..=76).contains(&body.len()) && body.bytes().all(is_base64) && is_mixed_noise(body))
        .then_some(Match { range, label: "key-line", sign: Sign::Hint })
}

/// Whether the text at `range` is an id, a digest or a public key, by its start or the word before.
fn is_public(line: &str, range: &Range<usize>) -> bool {
    let before = line_before(line, range.start).trim_end_matches(|c: char| !c.is_alphanumeric());
    let last = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let first = line[range.clone()].split(['_', '-', ':']).next().unwrap_or_default();
    [first, last].into_iter().chain(words(last).last()).any(|word| is_among(word, PUBLIC))
}

/// An odd word soon after one that speaks of a secret, as in "the password is now …".
fn in_sentence(line: &str, found: &mut Vec<Match>) {
    let named = runs(line, is_word).filter_map(|word| {
        let name = line[word.clone()].trim_end_matches('.');
        Some((word.end, Naming::of(name).filter(|_| !is_among(name, "pass"))?))
    });
    let chinese = ["密码", "密钥"].map(|it| Some((line.find(it)? + it.len(), Naming::Password)));
    for (start, naming) in named.chain(chinese.into_iter().flatten()).take(16) {
        let near = &line[start..line.floor_char_boundary(start + 400)];
        let is_part = |byte: u8| byte.is_ascii_graphic() && !b"\"'`(),;<>[]{}".contains(&byte);
        found.extend(runs(near, is_part).take(10).find_map(|word| {
            let own = near[word.clone()].trim_start_matches([':', '=']);
            let (lead, at) = (&near[..word.end - own.len()], start + word.end - own.len());
            let own = own.trim_end_matches(['.', '?', ':']);
            let before = lead.trim_end_matches(['"', '\'', '`', ' ']);
            let is_told = is_among(before.rsplit(' ').next()?, TELLING) || before.ends_with('是');
            let is_listed = before.ends_with([':', '/', '：']) || before.is_empty();
            // As in `auth admin:…`.
            let (at, own) = match own.split_once(':').filter(|_| before.is_empty()) {
                Some((user, word)) if is_odd(word) && user.bytes().all(is_word) => {
                    (at + user.len() + 1, word)
                }
                _ => (at, own),
            };
            let is_login = line[..at].ends_with(':') && before.is_empty() && !lead.is_empty();
            let is_password = (naming == Naming::Password && (is_told || is_listed) || is_login)
                && own.len() >= 8
                && (is_odd(own) || is_told && is_chosen(own))
                && !own.contains(['=', '/', '.', ':']);
            let is_place = own.contains(['/', '@']) && own.contains('.');
            let range = at..at + own.len();
            let is_sure = is_told && naming > Naming::Doubtful || is_listed && is_mixed_noise(own);
            let is_secret = (is_password || is_random(own) && !is_place) && is_literal(own);
            let sign =
                if is_sure && lead.starts_with([' ', ':']) { Sign::Place } else { Sign::Hint };
            (is_secret && !is_public(line, &range)).then_some(Match {
                range,
                label: naming.label(),
                sign,
            })
        }));
    }
}

/// A password among the arguments of a call such as `login("ana", "…")`.
fn in_call(line: &str, found: &mut Vec<Match>) {
    let is_login = |word: &Range<usize>| {
        let name = line[word.clone()].rsplit('.').next().unwrap_or_default();
        line[word.end..].starts_with(['(', '='])
            && words(name).last().is_some_and(|last| is_among(last, LOGINS))
    };
    let callee = line.contains(',').then(|| runs(line, is_word).find(is_login));
    let Some(callee) = callee.flatten() else { return };
    for (at, _) in line[callee.end..].match_indices(',').take(4) {
        let start = line.len() - line[callee.end + at + 1..].trim_start().len();
        let value = value_at(line, start, &[]);
        let own = &line[value.range.clone()];
        let is_key = line[value.range.end..].get(1..).is_some_and(|rest| rest.starts_with(':'));
        let is_address = own.contains(['@', '/']) && own.contains('.');
        let is_password = value.is_quoted && own.len() >= 8 && is_chosen(own) && is_literal(own);
        if is_password && !is_key && !is_address {
            return found.push(Match::by_place(value.range, "password"));
        }
    }
}

/// What only a program could have made, and no one would type: letters of both cases and digits,
/// or a parameter of an address in hex.
fn noise(line: &str, found: &mut Vec<Match>) {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte);
    for mut range in runs(line, is_part).filter(|it| (20..=200).contains(&it.len())) {
        let before = line_before(line, range.start);
        let word = before.rsplit(' ').next().unwrap_or_default();
        // Of a path, only the last part can be one.
        let is_path = word.contains("://") || word.ends_with(':');
        if is_path && let Some((_, last)) = line[range.clone()].rsplit_once('/') {
            range.start = range.end - last.len();
        }
        let own = &line[range.clone()];
        let is_parameter = word.ends_with('=') && word.contains('?') && is_random(own);
        let is_dense = || own.split(['/', '_', '-']).all(|it| it.len() < 12 || is_noise(it));
        let is_id = word.ends_with("id=") && is_mixed_noise(own);
        if is_parameter && !is_id || is_mixed_noise(own) && is_dense() && !is_public(line, &range) {
            range.end += line[range.end..].bytes().take_while(|byte| *byte == b'=').count();
            found.push(Match { range, label: "credential", sign: Sign::Hint });
        }
    }
}
