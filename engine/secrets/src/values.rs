//! What a value looks like: a reference, a piece of a program, an example, or a secret.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::names::{Naming, words};
use crate::text::{is_among, line_after, line_before};

const SETTINGS: &str = "true false yes no on off null nil none undefined string str number \
    boolean bool object any unknown required optional enabled disabled include omit same-origin \
    read write ~";
const LITTLE_WORDS: &str = "a an and are argument as be flag for from if in instead is it must \
    not of on option or please the this to was when with you your";
/// No real token has one of these in it.
const BLANKED: &str = "xxxx example placeholder redacted changeme dummy abc123 ... …";
/// People write these in a made-up password.
const MADE_UP: &str = "*** 000000 123 12345 abcdef p@ss passw qwerty secret";
/// The same, at the start of a word. The names of algorithms and encodings count too.
const MADE_UP_WORDS: &str = "argon change demo fake foobar hmac insert mock pbkdf replace sample \
    test todo value xxx xyz";
/// Whole words that stand where a password would, or say what is wrong with it.
const STAND_INS: &str = "anything app bad correct dev empty expired hardcoded hidden hunter2 \
    incorrect invalid long masked missing new old other plaintext short some something strong \
    valid weak whatever wrong";
/// Passwords that software comes with. They are words of any program, and guard nothing.
const DEFAULTS: &str = "admin changeit changeme default development example guest local \
    localhost minioadmin mongo mysql password postgres production redis root secret test testing";

/// `$NAME`, `${…}`, `$(…)`, `{{…}}`, `%NAME%`, `<name>` and the like.
pub(crate) fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| {
        let first = name.split(['/', ':', '@', '&', ';']).next().unwrap_or_default();
        let name = if first.contains(char::is_lowercase) { name } else { first };
        let is_one_case = !name.contains(char::is_lowercase)
            || !name.trim_end_matches(char::is_numeric).contains(char::is_numeric);
        is_one_case && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
    };
    let is_wrapped = |(open, close)| value.starts_with(open) && value.ends_with(close);
    ["${", "$(", "{{", "#{", "<%", "{env:", "{file:", "%(", "[REDACTED", "<REDACTED", "ENC["]
        .iter()
        .any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_name)
        || value.strip_prefix(['<', '{', '[']).is_some_and(is_plain_words)
        || [('<', '>'), ('{', '}'), ('%', '%')].into_iter().any(is_wrapped)
}

fn is_plain_words(text: &str) -> bool {
    text.chars().all(|c| c.is_alphabetic() || "_-.: ]".contains(c))
}

/// Whether it could be a secret at all, and is no setting, reference, path, address or wildcard.
pub(crate) fn is_literal(value: &str) -> bool {
    let is_path = ["/", "~/", "./", "../", "C:\\"].iter().any(|start| value.starts_with(start))
        && value.split('/').all(|part| part.len() < 8 || !is_noise(part))
        && !value.contains(['+', '=']);
    let is_variable = value.contains('_')
        && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        && Naming::of(value).is_some();
    value.contains(char::is_alphanumeric)
        && !value.starts_with(' ')
        && !value.starts_with("--")
        && !value.contains("://")
        && !(is_path || is_variable || is_reference(value) || is_among(value, SETTINGS))
}

/// Whether it is a little word, or several words of a sentence or a label.
pub(crate) fn is_prose(value: &str) -> bool {
    let mut words = value.split(' ').map(|word| word.trim_end_matches(['.', ',', ':']));
    let is_phrase = value.contains(' ');
    let is_about = |word: &str| {
        is_phrase
            && word.chars().all(char::is_alphabetic)
            && Naming::of(word) >= Some(Naming::Secret)
    };
    words.any(|word| is_among(word, LITTLE_WORDS) || is_about(word))
}

/// Whether a little word near it shows that it is a word of a sentence, and not of a command.
pub(crate) fn is_in_prose(text: &str, range: &Range<usize>) -> bool {
    // Code in Markdown ends at its backticks.
    let before = line_before(text, range.start).rsplit('`').next().unwrap_or_default();
    let after = line_after(text, range.end).split(['`', '#']).next().unwrap_or_default();
    let mut near = before.rsplit(' ').take(4).chain(after.split(' ').take(4));
    near.any(|word| is_among(word, LITTLE_WORDS) || is_among(word, "use pass"))
        || after.starts_with(' ') && after.contains(": ")
}

/// `read(x)` and `env[x]` are, and `Summer(2026)x` is not.
pub(crate) fn is_call(value: &str) -> bool {
    value.split_once(['(', '[', '<']).is_some_and(|(callee, rest)| {
        let after = rest.split_once([')', ']', '>']).map_or("", |(_, after)| after);
        is_identifier(callee.trim_end_matches('!'))
            && !is_noise(callee)
            && after.chars().next().is_none_or(|c| ".,;:?!()[]{}>".contains(c))
    })
}

/// Such as `name`, `self.config.key`, `$this->input` or `wgpu::Pass`.
fn is_identifier(value: &str) -> bool {
    let core = value.trim_start_matches(['$', '&', '*', '@', ':']).trim_end_matches(['?', '!']);
    let path = core.replace("?.", ".").replace("->", ".").replace("::", ".");
    path.split('.').all(|part| {
        part.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

/// Whether a word is a value, and no part of a program or a sentence.
pub(crate) fn is_odd(value: &str) -> bool {
    if value.len() < 6 || !value.is_ascii() || value.contains(' ') || is_call(value) {
        return false;
    }
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let has_letter = value.contains(char::is_alphabetic);
    if is_noise(value) {
        true
    } else if is_identifier(value) {
        let is_constant = value.contains('_') && !value.contains(char::is_lowercase);
        !is_constant
            && !value.contains(['.', ':', '>'])
            && digits > usize::from(Naming::of(value).is_some())
    } else {
        // Markdown's stars, and what ends a sentence or a type, are no part of a word.
        let core = value[1..].trim_end_matches(['*', '!', '?', ')', ':', '.']);
        let has_sign = core.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
        has_letter && (digits > 0 || has_sign) && !value.starts_with(['[', '{', '(', '<', '|'])
    }
}

/// Whether it reads as a password that a person chose: odd, or three words that are no sentence.
pub(crate) fn is_chosen(value: &str) -> bool {
    let is_word = |word: &str| {
        word.len() >= 3
            && word.chars().all(|c| c.is_ascii_lowercase())
            && Naming::of(word).is_none()
            && !is_among(word, LITTLE_WORDS)
    };
    let mut words = value.split(['-', ' ']);
    is_odd(value) && !value.contains(['|', '/', '{', '['])
        || is_noise(value)
        || words.clone().count() >= 3 && words.all(is_word)
}

/// The second half of `user:password`.
pub(crate) fn password_of_login(value: &str) -> Option<&str> {
    let (user, password) = value.split_once(':')?;
    let is_user = user.contains(char::is_alphabetic)
        && user.chars().all(|c| c.is_alphanumeric() || "_-.@".contains(c));
    (is_user && !password.contains([':', ' ', '/']) && is_literal(password)).then_some(password)
}

/// Whether it is a word, a few words or a long number that says nothing of its purpose, as
/// `sunshine`. A stand-in does say that, as `mypass`, and a file or a variable has a `.` or a `_`.
pub(crate) fn is_plain_password(value: &str) -> bool {
    let stands_in = |word: &str| {
        let lower = word.to_ascii_lowercase();
        let own = lower.strip_prefix("my").unwrap_or(&lower);
        own.is_empty()
            || own.ends_with("pass")
            || ["admin", "auth", "root", "user"].iter().any(|start| own.starts_with(start))
            || Naming::of(own).is_some()
            || is_default(own)
            || is_among(own, STAND_INS)
    };
    let is_number = value.len() >= 6 && value.bytes().all(|it| it.is_ascii_digit());
    (is_number || value.chars().count() >= 5 && value.contains(char::is_lowercase))
        && value.chars().all(|c| c.is_alphanumeric() || "- !".contains(c))
        && !is_example(value)
        && !words(value).chain([value]).any(stands_in)
}

/// Whether it is noise of all three kinds of character, as a hash or an id in hex is not.
pub(crate) fn is_mixed_noise(value: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| value.bytes().filter(kind).count() * 8 >= value.len();
    value.len() >= 20
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && is_noise(value)
}

/// Whether a stretch of it changes between digits, capitals and small letters as no name does.
pub(crate) fn is_noise(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| part.len() >= 8).any(|part| {
        let numbers = part.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).count();
        let words: Vec<&str> = words(part).collect();
        let short = words.iter().filter(|word| word.len() <= 2).count();
        (words.len() + numbers) * 3 >= part.len() && (numbers >= 2 || short >= 3)
            || part.len() >= 16 && numbers >= 3 && words.iter().all(|it| it.len() < 12)
            || part.len() >= 24 && short >= 4
    })
}

/// Whether it is long, and a program made it.
pub(crate) fn is_random(value: &str) -> bool {
    let is_uuid = value.len() == 36 && value.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-');
    value.len() >= 16 && !value.contains(' ') && (is_uuid || is_noise(value))
}

/// Whether a part of it is left out or spelt as a blank, as in `ghp_xxxx` and `sk-your-key`, or it counts through the alphabet.
pub(crate) fn is_blanked(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let letters = lower.replace(|c: char| c.is_ascii_digit(), "");
    // `your-api-key` is a blank, and `yourTurn2026x` a password.
    let is_yours = lower.contains("your")
        && (lower.contains(['-', '_', ' '])
            || !lower.contains(char::is_numeric)
            || lower.contains("pass"));
    is_yours
        || BLANKED.split(' ').any(|word| lower.contains(word))
        || letters.contains("abcdefghijkl")
}

/// The same, or it reads as made up for a manual or a test.
pub(crate) fn is_example(value: &str) -> bool {
    reads_as_example(value) || decoded(value).is_some_and(|text| reads_as_example(&text))
}

/// The text that it is the base64 of.
pub(crate) fn decoded(value: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(value).ok()?).ok()
}

fn reads_as_example(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    // Noise has a short word in it now and then.
    let is_short_noise = value.len() < 16 || !is_noise(value);
    let opens =
        |word: &str| MADE_UP_WORDS.split(' ').any(|it| word.to_ascii_lowercase().starts_with(it));
    is_blanked(value)
        || is_default(value)
        || MADE_UP.split(' ').any(|it| (is_short_noise || it.len() > 4) && lower.contains(it))
        || (is_short_noise
            && words(value).any(|word| opens(word) || is_among(word, "base foo here key token")))
}

pub(crate) fn is_default(value: &str) -> bool {
    is_among(value, DEFAULTS) || is_among(value, SETTINGS)
}
