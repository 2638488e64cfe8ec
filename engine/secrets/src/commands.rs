//! Secrets on a command line that no name gives away, such as `docker login -p …`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use crate::matched::{Match, Sign};
use crate::names::Naming;
use crate::text::{is_among, value_at};
use crate::values::{is_in_prose, is_literal, is_odd, is_prose};

/// Where a program takes its password.
#[derive(Clone, Copy)]
enum Takes {
    /// After one of these flags, or joined to it.
    After(&'static str),
    /// Only joined to the flag, which alone asks for the password.
    Joined(&'static str),
    /// After one of these flags, as `user:password` or `user%password`.
    Login(&'static str),
    /// As the last word, if it has one of these before it.
    Last(&'static str),
}

const PROGRAMS: &[(&str, Takes)] = &[
    ("mysql mysqldump mysqladmin mariadb mariadb-dump 7z 7za rar unrar", Takes::Joined("-p")),
    (
        "login sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell",
        Takes::After("-p"),
    ),
    ("sqlcmd bcp isql zip unzip mosquitto_pub mosquitto_sub ipmitool", Takes::After("-P")),
    ("redis-cli valkey-cli", Takes::After("-a auth AUTH")),
    ("ldapsearch ldapadd ldapmodify ldapwhoami add-generic-password", Takes::After("-w")),
    ("ssh-keygen", Takes::After("-N -P")),
    ("openssl", Takes::After("-k")),
    ("secret secrets", Takes::After("--body -b --value --secret-string")),
    ("put-parameter", Takes::After("--value")),
    ("nuget", Takes::After("-k -ApiKey")),
    ("ConvertTo-SecureString", Takes::After("ConvertTo-SecureString -String")),
    ("curl", Takes::Login("-u --user -U --proxy-user")),
    ("http https xh", Takes::Login("-a --auth")),
    ("smbclient lftp", Takes::Login("-U -u")),
    ("htpasswd", Takes::Last("-b -bc -cb -nb -bB -Bb -nbB -Bbn -bcB -Bbc")),
    ("vault", Takes::Last("login unseal")),
    ("rabbitmqctl", Takes::Last("add_user change_password")),
];
static BY_NAME: LazyLock<HashMap<&str, Takes>> = LazyLock::new(|| {
    PROGRAMS.iter().flat_map(|(names, takes)| names.split(' ').map(|name| (name, *takes))).collect()
});
/// What reads a password that `echo` pipes to it.
const READERS: &str = "--password-stdin --with-token --passphrase-fd chpasswd -S --stdin";

pub(crate) fn find(text: &str, found: &mut Vec<Match>) {
    let (mut words, mut at) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        for piece in line.split_inclusive(char::is_whitespace) {
            words.extend(Some(at..at + piece.trim_end().len()).filter(|word| !word.is_empty()));
            at += piece.len();
        }
        let continues =
            |last: &mut Range<usize>| matches!(&text[last.start..at], "\\\n" | "\\\r\n");
        if words.pop_if(continues).is_none() || at == text.len() {
            in_line(text, &std::mem::take(&mut words), found);
        }
    }
}

fn in_line(text: &str, words: &[Range<usize>], found: &mut Vec<Match>) {
    let word = |range: &Range<usize>| &text[range.clone()];
    for (at, own) in words.iter().enumerate() {
        let program = word(own).rsplit(['/', '"', '\'', '`', '(']).next().unwrap_or_default();
        let takes = BY_NAME.get(program);
        if takes.is_none() && !matches!(program, "echo" | "printf") {
            continue;
        }
        let rest = &words[at..words.len().min(at + 32)];
        let ends = |it: &Range<usize>| matches!(word(it), "|" | "&&" | "||" | ";");
        let (arguments, piped) = rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
        let range = if let Some(takes) = takes {
            password(text, arguments, *takes)
        } else {
            let is_read = piped.iter().any(|it| READERS.split(' ').any(|own| own == word(it)));
            let given = arguments[1..]
                .iter()
                .find(|it| !word(it).starts_with('-') && !word(it).contains("%s"));
            given.filter(|_| is_read).map(|it| value_at(text, it.start, &[]).range)
        };
        let is_value = |range: &Range<usize>| {
            let value = &text[range.clone()];
            // As in `docker run --name mongo -p 27018:27017`.
            let is_ports = value.contains(':') && !value.contains(char::is_alphabetic);
            is_literal(value)
                && !value.starts_with('-')
                && !is_ports
                && (is_odd(value) || !is_prose(value))
        };
        let Some(range) = range.filter(is_value) else { continue };
        let has = |flags: &str| arguments.iter().any(|it| is_among(word(it), flags));
        let is_sure = match takes {
            Some(Takes::Joined(_) | Takes::Login(_)) => true,
            // Joined to the flag, a word is the rest of a longer one, as in `-keyout`.
            Some(Takes::After(_)) if text[..range.start].ends_with(char::is_alphabetic) => false,
            // The `-p` of other logins is a profile or a protocol.
            Some(Takes::After(_)) if program == "login" => has("-u --user --username"),
            Some(Takes::After(_)) => !is_among(program, "secret secrets put-parameter"),
            Some(Takes::Last(_)) | None => false,
        };
        let sign =
            if is_sure && !is_in_prose(text, &range) { Sign::SurePlace } else { Sign::Place };
        found.push(Match { range, label: Naming::Password.label(), sign });
    }
}

fn password(text: &str, words: &[Range<usize>], takes: Takes) -> Option<Range<usize>> {
    let after = |flags: &str, may_stand_apart: bool| {
        words.iter().enumerate().find_map(|(at, word)| {
            let own = &text[word.clone()];
            let start = flags.split(' ').find_map(|flag| match own.strip_prefix(flag)? {
                "" => words.get(at + 1).filter(|_| may_stand_apart).map(|next| next.start),
                rest if rest.starts_with('=') => Some(word.start + flag.len() + 1),
                _ => (flag.len() == 2).then_some(word.start + flag.len()),
            })?;
            Some(value_at(text, start, &[]).range)
        })
    };
    match takes {
        Takes::After(flags) => after(flags, true),
        Takes::Joined(flag) => after(flag, false),
        Takes::Login(flags) => {
            let login = after(flags, true)?;
            let (user, password) = text[login.clone()].split_once([':', '%', ','])?;
            // Some services take a key for the user, and no password.
            let user = login.start..login.start + user.len();
            Some(if password.is_empty() { user } else { user.end + 1..login.end })
        }
        Takes::Last(marks) => {
            let (last, before) = words.split_last()?;
            let is_marked =
                before.iter().any(|it| marks.split(' ').any(|own| own == &text[it.clone()]));
            Some(value_at(text, last.start, &[]).range)
                .filter(|it| is_marked && is_odd(&text[it.clone()]))
        }
    }
}
