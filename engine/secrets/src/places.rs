//! Secrets in the places that protocols and formats keep for them: addresses, headers, SQL and
//! Kubernetes manifests.

use std::array::from_fn;
use std::ops::Range;

use crate::matched::{Match, Sign};
use crate::names::Naming;
use crate::text::{
    BLANKS, ahead, behind, is_among, is_word, line_after, lines, run, runs, value_at,
    without_margin,
};
use crate::values::{is_literal, is_odd, is_random, is_reference};

pub(crate) fn find(text: &str, found: &mut Vec<Match>) {
    for (at, sign) in text.match_indices("://") {
        found.extend(in_address(text, at + sign.len()));
    }
    for word in runs(text, is_word).filter(|word| (6..=10).contains(&word.len())) {
        found.extend(after_keyword(text, &word));
    }
    for (start, line) in lines(text).filter(|(_, line)| line.len() >= 12) {
        found.extend(in_login(line).into_iter().chain(in_pgpass(line)).map(|it| it.moved(start)));
    }
    in_kubernetes_secret(text, found);
}

/// The password before an `@`, a token in place of the user, or the last part of a webhook.
fn in_address(text: &str, start: usize) -> Option<Match> {
    let ends = |c: char| c.is_whitespace() || "\"'`".contains(c);
    let address = text[start..text.floor_char_boundary(start + 1024)].split(ends).next()?;
    let usual = address.split('/').next()?.rsplit_once('@').map(|(login, _)| login);
    let Some(login) = usual.or_else(|| login_with_slash(address)) else {
        let path =
            address.split(['?', '#', ')', '>', '\\']).next()?.trim_end_matches(['/', '.', ',']);
        let (before, last) = path.rsplit_once('/')?;
        let is_hook =
            before.to_ascii_lowercase().contains("hook") && is_random(last) && is_literal(last);
        let range = start + before.len() + 1..start + path.len();
        return is_hook.then(|| Match::by_place(range, "token"));
    };
    let (secret, end) = match login.split_once(':') {
        Some((user, word)) if is_random(user) && !is_odd(word) => (user, start + user.len()),
        Some((_, password)) => (password, start + login.len()),
        None if is_random(login) => (login, start + login.len()),
        None => return None,
    };
    (!is_reference(secret) && secret.contains(char::is_alphanumeric))
        .then(|| Match::by_sure_place(end - secret.len()..end, "url-password"))
}

/// `app:pa/ss` of `app:pa/ss@db`, and nothing of `host:8080/a@b` or `host:$PORT/@scope`.
fn login_with_slash(address: &str) -> Option<&str> {
    let (login, _) = address.split_once('@')?;
    let (user, start) = login.split('/').next()?.split_once(':')?;
    let is_port = start.starts_with(['$', '{', '<', '%'])
        || start.eq_ignore_ascii_case("port")
        || start.split([',', ')', ']', '?', '\\', ';']).next()?.parse::<u16>().is_ok();
    // One letter is a drive, and a bracket opens an IPv6 address.
    (!is_port && user.len() != 1 && !user.starts_with('[') && !login.ends_with('/'))
        .then_some(login)
}

/// After `Bearer`, `Cookie:` and `IDENTIFIED BY`, and in the row of an `INSERT`.
fn after_keyword(text: &str, word: &Range<usize>) -> Option<Match> {
    let (keyword, start) = (&text[word.clone()], word.end);
    if is_among(keyword, "bearer") && text[start..].starts_with(' ') {
        let rest = ahead(text, start + 1);
        let value = rest[..run(rest, |it| is_word(it) || b"~+/=|%:".contains(&it))]
            .trim_end_matches(['.', ':']);
        let is_word = value.len() < 20 && value.chars().all(|c| c.is_alphabetic() || c == '_');
        // In lower case it is often a word of a sentence.
        let is_value =
            if keyword == "Bearer" { value.len() >= 8 && !is_word } else { is_odd(value) };
        (is_value && is_literal(value))
            .then(|| Match::by_place(start + 1..start + 1 + value.len(), "bearer"))
    } else if is_among(keyword, "cookie set-cookie") {
        let value = line_after(text, start).strip_prefix(": ")?.split(['"', '\'']).next()?;
        let (_, first) = value.split([' ', ';']).next()?.split_once('=')?;
        (!is_reference(first))
            .then(|| Match::by_place(start + 2..start + 2 + value.len(), "cookie"))
    } else if is_among(keyword, "identified") {
        let by = line_after(text, start).to_ascii_lowercase().find(" by ").filter(|at| *at < 48)?;
        let value = value_at(text, start + by + " by ".len(), &[]);
        let own = &text[value.range.clone()];
        (is_literal(own) && (value.is_quoted || (keyword == "IDENTIFIED" && is_odd(own))))
            .then(|| Match::by_sure_place(value.range, "password"))
    } else if is_among(keyword, "values") {
        let columns =
            behind(text, word.start, 400).trim_end().strip_suffix(')')?.rsplit_once('(')?.1;
        let is_secret = |name: &str| Naming::of(name.trim()).filter(|it| *it > Naming::Doubtful);
        let (column, naming) =
            columns.split(',').enumerate().find_map(|(at, name)| Some((at, is_secret(name)?)))?;
        let row = ahead(text, start).trim_start().strip_prefix('(')?;
        let cell = row.split(',').take(column).map(|cell| cell.len() + 1).sum::<usize>();
        let quote = row.get(cell..)?.split(',').next()?.find('\'')?;
        let offset = start + ahead(text, start).len() - row.len();
        let range = value_at(text, offset + cell + quote, &[]).range;
        is_literal(&text[range.clone()]).then(|| Match::by_place(range, naming.label()))
    } else {
        None
    }
}

/// A login with no scheme: Go's `user:password@tcp(host)`, and Oracle's `user/password@host`.
fn in_login(line: &str) -> Option<Match> {
    let is_oracle = || ["sqlplus", "oracle:", "expdp", "impdp"].iter().any(|it| line.contains(it));
    let at = line.find("@tcp(").or_else(|| line.rfind('@').filter(|_| is_oracle()))?;
    let login = line[..at].rsplit([' ', '"', '\'']).next()?;
    let (_, password) =
        login.split_once(if line[at..].starts_with("@tcp(") { ':' } else { '/' })?;
    (is_literal(password) && !password.starts_with('%'))
        .then(|| Match::by_sure_place(at - password.len()..at, "url-password"))
}

/// `host:port:database:user:password`
fn in_pgpass(line: &str) -> Option<Match> {
    let own = without_margin(line);
    let mut fields = own.splitn(5, ':');
    let [host, port, database, user, password] = from_fn(|_| fields.next().unwrap_or_default());
    let is_name = |it: &str| it == "*" || (!it.is_empty() && it.bytes().all(is_word));
    let is_port = port == "*" || (port.len() >= 4 && port.parse::<u16>().is_ok());
    let is_named = user.contains(|c: char| c == '*' || c > 'f');
    (is_port && [host, database, user].into_iter().all(is_name) && is_named && is_literal(password))
        .then(|| Match::by_sure_place(line.len() - password.len()..line.len(), "password"))
}

/// Each value under the `data` or `stringData` of a manifest whose `kind` is `Secret`.
fn in_kubernetes_secret(text: &str, found: &mut Vec<Match>) {
    const KINDS: [&str; 3] = ["kind: Secret", "\"kind\": \"Secret\"", "\"kind\":\"Secret\""];
    let mut offset = 0;
    for document in text.split_inclusive("\n---") {
        let start = offset;
        offset += document.len();
        if !KINDS.iter().any(|kind| document.contains(kind)) {
            continue;
        }
        let (mut depth, mut is_other) = (None, false);
        for (at, line) in lines(document) {
            let own = without_margin(line);
            let Some((key, rest)) = own.split_once(':') else { continue };
            let (key, indent) = (key.trim_matches('"'), line.len() - own.len());
            depth = depth.filter(|depth| indent > *depth);
            if key == "kind" {
                is_other = rest.trim_matches([' ', '"', ',']) != "Secret";
            } else if matches!(key, "data" | "stringData") && !is_other {
                depth = Some(indent);
            } else if depth.is_some() {
                let from = start + at + line.len() - rest.trim_start_matches(BLANKS).len();
                let range = value_at(text, from, &[]).range;
                let is_sure = Naming::of(key).is_some() || is_random(&text[range.clone()]);
                let sign = if is_sure { Sign::Place } else { Sign::Hint };
                let is_value = is_literal(&text[range.clone()]);
                found.extend(is_value.then_some(Match { range, label: "credential", sign }));
            }
        }
    }
}
