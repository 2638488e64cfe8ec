//! The secret gate. A function that sends takes a [`Cleared`], and only the gate makes one.

use std::collections::HashSet;
use std::ops::{Deref, Range};

use crate::files::{self, holds_only_credentials, may_hold_credentials};
use crate::find::{find, find_shapes};
use crate::known::{KnownValues, SHORTEST, replace};
use crate::matched::{Match, Sign};
use crate::named::label_of_field;
use crate::names::{Naming, is_sure_name};
use crate::shapes::key_lines;
use crate::text::{behind, is_among, lines};
use crate::values::{
    is_blanked, is_chosen, is_default, is_example, is_mixed_noise, is_noise, is_odd,
    is_plain_password, is_random, password_of_login,
};
use crate::{decode, each_text, is_secret_name, redact};

/// What [`Gate::mask`] puts in the place of a secret. Other programs write `[REDACTED]` too, and this
/// one must be told from theirs when a model writes it back.
pub const MASK: &str = "[REDACTED:teamai]";

/// The secret filter that all outgoing text and commits pass. It holds one machine's known secret
/// values; by default it knows none, and goes by shapes and names.
#[derive(Clone, Default)]
pub struct Gate {
    pub(crate) known: KnownValues,
}

/// What has passed the gate, and has not changed since.
#[derive(Clone, Debug)]
pub struct Cleared<T>(T);

impl<T> Cleared<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Cleared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Something on its way out that cannot be masked, such as a commit.
pub trait Outgoing {
    /// All that the receiver would get.
    fn parts(&self) -> Vec<OutgoingPart<'_>>;
}

/// A file of something [`Outgoing`], or its name or message.
pub struct OutgoingPart<'a> {
    pub path: &'a str,
    pub bytes: &'a [u8],
    /// Earlier versions, which the receiver has already. A line of those is no leak.
    pub earlier: Vec<&'a [u8]>,
    pub written: Written,
}

/// Who wrote a text, which decides how closely it is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    ByPeople,
    /// Counts, or a scrubbed session, in which a name before a value says nothing.
    ByTeamai,
}

/// The place of a secret. It holds no part of the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leak {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    /// In bytes of the text.
    pub range: Range<usize>,
    /// The variable, if it is a value that the gate knows.
    pub name: Option<String>,
}

impl Leak {
    /// What was found, as a clause.
    pub fn what(&self) -> String {
        match &self.name {
            Some(name) => format!("this is the value of your secret {name}"),
            None => "this looks like a credential".to_owned(),
        }
    }
}

impl Gate {
    /// Learns a value that the member stored, or the team declared, as a secret.
    pub fn learn(&mut self, name: &str, value: &str) {
        self.known.add(name, value);
        // A tool may show the password of a login or an address by itself.
        password_of_login(value.trim()).into_iter().for_each(|it| self.known.add(name, it));
        self.learn_parts(name, value);
    }

    /// Learns a variable's value, or the part of it, that its name or its shape says is a secret.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        for secret in Self::secrets_in_variable(name, value) {
            // A board or a cache has a `KEY` too.
            match is_word(secret) && name.ends_with("_KEY") && !name.contains("API") {
                true => self.known.add_after_name(name, secret),
                false => self.known.add(name, secret),
            }
        }
        self.learn_parts(name, value);
    }

    /// What [`Self::learn_variable`] would learn.
    pub fn secrets_in_variable<'v>(name: &str, value: &'v str) -> impl Iterator<Item = &'v str> {
        let value = value.trim();
        let is_whole = is_secret_name(name) && label_of_field(name, value).is_some();
        let whole = (is_whole && value.len() >= SHORTEST).then_some(value);
        whole
            .into_iter()
            .chain(whole.and_then(password_of_login).filter(|it| is_distinct(it)))
            .chain(parts(value).map(|range| &value[range]).filter(|it| is_distinct(it)))
    }

    fn learn_parts(&mut self, name: &str, value: &str) {
        for range in parts(value) {
            match &value[range.clone()] {
                part if is_distinct(part) => self.known.add(name, part),
                part if is_default(part) => {}
                part => self.known.add_after(name, behind(value, range.start, 8), part),
            }
        }
    }

    /// Learns the secrets in a file of credentials. Its settings and examples stay unknown, since
    /// source code has those too.
    pub fn learn_file(&mut self, path: &str, bytes: &[u8]) {
        let text = decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        for (key, range) in files::values(path, &text) {
            let value = &text[range.clone()];
            self.learn_entry(key, value);
            // A program prints it without the file's escapes.
            if value.contains('\\') {
                self.learn_entry(key, &value.replace("\\n", "\n").replace("\\\"", "\""));
            }
            // A default counts only in `NAME=value`, and as this file writes it.
            if is_default(value) && label_of_field(key, value).is_some() {
                let start = text[..range.start].rfind(key).unwrap_or(range.start);
                self.known.add_after(key, &text[start..range.start], value);
            }
        }
    }

    /// Learns one value of a file of credentials, or the parts of it that are secret.
    fn learn_entry(&mut self, key: &str, value: &str) {
        let is_named = label_of_field(key, value).is_some();
        if let Some(mut object) = files::json_object(value) {
            let holds_secret = is_secret_name(key);
            if holds_secret {
                self.known.add_whole(key, value);
            }
            each_text(&mut object, "", &mut |text, field| match holds_secret && is_random(text) {
                true => self.known.add(key, text),
                false => self.learn_entry(field, text),
            });
        } else if is_named
            && (value.len() < SHORTEST || is_word(value) || is_blanked(value) && !is_odd(value))
        {
            self.known.add_word(key, value);
        } else if is_named || is_unnamed_secret(key, value) {
            self.known.add(key, value);
        } else if is_unusual_secret(key, value) {
            self.known.add_word(key, value);
        }
        self.learn_parts(key, value);
    }

    /// Forgets a value that the receiver knows anyway, such as the member's name.
    pub fn forget(&mut self, value: &str) {
        self.known.forget(value);
    }

    /// Masks the known values, and changes nothing else.
    pub fn mask(&self, text: &str) -> Cleared<String> {
        Cleared(replace(text, self.known.find(text), |_| MASK.to_owned()))
    }

    /// The same for a text from which parts were cut, so that half a secret may stand beside each
    /// of the `cuts`.
    pub fn mask_cut(
        &self,
        text: &str,
        cuts: impl Iterator<Item = Range<usize>>,
    ) -> Cleared<String> {
        let mut spans = self.known.find(text);
        spans.extend(cuts.flat_map(|cut| self.known.halves(text, &cut)).map(|it| (it, "")));
        Cleared(replace(text, spans, |_| MASK.to_owned()))
    }

    /// For a page that others read: masks the known values, and vendors' tokens.
    pub fn mask_page(&self, text: &str) -> Cleared<String> {
        let tokens = find_shapes(text).into_iter();
        let spans = self.known.find(text).into_iter().chain(tokens.flat_map(|found| {
            let own = match found.label {
                "private-key" => key_lines(text, &found.range).collect(),
                _ => vec![found.range],
            };
            own.into_iter().map(|range| (range, ""))
        }));
        Cleared(replace(text, spans.collect(), |_| crate::STARS.to_owned()))
    }

    /// For a log: masks the known values, and all that [`redact`] does.
    pub fn redact(&self, text: &str) -> String {
        redact(&self.mask(text)).into_owned()
    }

    /// How much of a text that is still arriving can be masked: all but what may begin a secret.
    pub fn maskable_length(&self, text: &str) -> usize {
        self.known.maskable_length(text)
    }

    /// Lets it out, or names each line that brings a secret.
    pub fn clear<T: Outgoing>(&self, outgoing: T) -> Result<Cleared<T>, Vec<Leak>> {
        let leaks: Vec<Leak> = outgoing.parts().iter().flat_map(|it| self.new_leaks(it)).collect();
        if leaks.is_empty() { Ok(Cleared(outgoing)) } else { Err(leaks) }
    }

    fn new_leaks(&self, part: &OutgoingPart<'_>) -> Vec<Leak> {
        let text = decode(part.bytes).0;
        let mut leaks = self.search(part.path, &text, part.written);
        if part.earlier.contains(&part.bytes) {
            leaks.clear();
        } else if leaks.iter().any(|leak| !leak.range.is_empty()) {
            let earlier: Vec<_> = part.earlier.iter().map(|bytes| decode(bytes).0).collect();
            let old: HashSet<&str> = earlier.iter().flat_map(|text| text.lines()).collect();
            let all: Vec<&str> = text.lines().collect();
            leaks.retain(|leak| {
                let own =
                    all.iter().skip(leak.line - 1).take(text[leak.range.clone()].lines().count());
                own.into_iter().any(|line| !old.contains(line))
            });
        }
        leaks
    }

    /// The secrets in a file that a person wrote, one for each line. Examples pass.
    pub fn leaks(&self, path: &str, text: &str) -> Vec<Leak> {
        self.search(path, text, Written::ByPeople)
    }

    fn search(&self, path: &str, text: &str, written: Written) -> Vec<Leak> {
        let is_binary = text.contains('\0');
        if is_binary && holds_only_credentials(path) {
            return vec![Leak { path: path.to_owned(), line: 1, range: 0..0, name: None }];
        }
        let known = self.known.find(text).into_iter().map(|(at, name)| (at, Some(name.to_owned())));
        let is_by_people = written == Written::ByPeople && !is_binary;
        let found = if is_by_people { find(text) } else { find_shapes(text) };
        let found = found.into_iter().filter(|found| is_real(path, text, found));
        // A key is where its body is, since its markers are the same for all keys.
        let found = found.map(|Match { range, label, .. }| {
            let body = (label == "private-key").then(|| key_lines(text, &range).next()).flatten();
            body.map_or(range.start, |line| line.start)..range.end
        });
        let mut spans: Vec<_> = known.chain(found.map(|range| (range, None))).collect();
        if is_by_people && holds_only_credentials(path) {
            let is_secret = |(key, range): &(&str, Range<usize>)| {
                let value = &text[range.clone()];
                let is_named = label_of_field(key, value).is_some();
                (is_named || is_unnamed_secret(key, value)) && !is_example(value)
            };
            let values = files::values(path, text).into_iter().filter(is_secret);
            spans.extend(values.map(|(_, range)| (range, None)));
        }
        let alone = files::lone_value(path, text).filter(|_| is_by_people);
        spans.extend(alone.filter(|it| !is_example(&text[it.clone()])).map(|range| (range, None)));
        spans.sort_by_key(|(range, _)| range.start);
        let (mut starts, mut line) = (lines(text).map(|(start, _)| start).peekable(), 0);
        let mut leaks: Vec<Leak> = Vec::new();
        for (range, name) in spans {
            line += std::iter::from_fn(|| starts.next_if(|start| *start <= range.start)).count();
            match leaks.last_mut().filter(|last| last.line == line) {
                Some(last) => last.name = last.name.take().or(name),
                None => leaks.push(Leak { path: path.to_owned(), line, range, name }),
            }
        }
        leaks
    }
}

/// The tokens and passwords inside a longer value, such as a database's address.
fn parts(value: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    // Hooks come here for each variable, and few hold an address or a connection string.
    let has_parts = value.contains("://") || value.contains("ssword=");
    let found = if has_parts { find(value) } else { find_shapes(value) };
    let found = found.into_iter().filter(|found| found.sign != Sign::Hint);
    found.map(|found| found.range)
}

/// Whether no text is likely to have it for another reason.
fn is_distinct(value: &str) -> bool {
    value.len() >= SHORTEST && is_odd(value)
}

/// Whether source code may well have it for another reason.
fn is_word(value: &str) -> bool {
    // A long one with dashes is a passphrase, and one with underscores a name.
    (value.len() < 16 || value.contains(['_', '.']))
        && value.chars().all(|c| c.is_alphabetic() || "_-.".contains(c))
        && !is_noise(value)
}

/// Whether a value in a file of credentials is one, though its name does not say so: a long stretch
/// of it is random, and the name is not that of an id.
fn is_unnamed_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_id = ["ID", "SHA", "COMMIT", "ARN"].iter().any(|end| name.ends_with(end));
    let is_long = is_mixed_noise(value) || value.split(['-', '_', '.', '/']).any(is_random);
    is_long && !(is_id || name.contains("PUBLI") || value.contains("://"))
}

/// Whether a value in a file of credentials is a secret by its name, though it is very short, or
/// is a password that looks like a path or a flag.
fn is_unusual_secret(name: &str, value: &str) -> bool {
    let is_switch = is_default(value) || is_among(value, "0 1 y n");
    let is_password = is_sure_name(name) && Naming::of(name) == Some(Naming::Password);
    // `TOKEN_RETRIES=3` is a setting.
    let is_named = is_sure_name(name) || is_secret_name(name) && value.parse::<f32>().is_err();
    !is_switch && (is_password || is_named && value.len() < 4)
}

/// Tells a credential from an example of one. A mask may err towards too much; a refusal may not.
fn is_real(path: &str, text: &str, found: &Match) -> bool {
    let value = &text[found.range.clone()];
    // As in `sk-proj-4f9Xk2…`. After a long value, the dots are those of a sentence.
    let is_cut =
        value.len() < 24 && ["..", "…"].iter().any(|it| text[found.range.end..].starts_with(it));
    match found.sign {
        Sign::Hint => false,
        Sign::Shape if found.label == "private-key" => key_lines(text, &found.range)
            .any(|line| is_noise(&text[line.clone()]) && !text[line.end..].starts_with("..")),
        // The payload of the token that manuals use starts with `{"sub":"1234567890"`.
        Sign::Shape => !is_blanked(value) && !is_cut && !value.contains("eyJzdWIiOiIxMjM0NTY3ODkw"),
        _ if is_cut || is_blanked(value) => false,
        Sign::SurePlace if is_word_password(path, text, found) => true,
        _ if may_hold_credentials(path) => !is_example(value),
        _ if is_settings(path) => is_chosen(value),
        Sign::SurePlace | Sign::Place => {
            // After `token` or `secret`, a few words and digits are as often the name of one.
            let is_like_name = !found.label.ends_with("password")
                && !is_noise(value)
                && value.split(['-', '_']).count() < 5
                && !value.contains(['!', '@', '#', '$', '%', '^', '&', '*', ' ']);
            (is_random(value) || is_chosen(value) && !is_like_name)
                && value.len() >= SHORTEST
                && !is_example(value)
        }
    }
}

/// Whether what stands in a sure place is a password, though it may be an ordinary word.
fn is_word_password(path: &str, text: &str, Match { range, label, .. }: &Match) -> bool {
    let whole = &text[range.clone()];
    let value = password_of_login(whole).unwrap_or(whole);
    // A key is often given by its file.
    let is_file = !label.ends_with("password") && value.contains(['.', '/']);
    let is_in_use = is_settings(path) && value.len() >= 4 && !is_default(value) && !is_file;
    // One that repeats its user's name, as `shop:shop`, is that of a database for development.
    let before = behind(text, range.end - value.len(), 200);
    let near =
        &text[range.end - value.len() - before.len()..text.floor_char_boundary(range.end + 200)];
    let is_users_name = before.strip_suffix(':').is_some_and(|it| it.ends_with(value))
        || near.match_indices(value).any(|(at, _)| {
            let name = near[..at].trim_end_matches(['=', ':', ' ', '"', '\'']).to_ascii_lowercase();
            ["user", "username", " -u"].iter().any(|end| name.ends_with(end))
        });
    (is_in_use || is_plain_password(value)) && !is_users_name
}

/// A team's own configuration, in which nothing is an example.
fn is_settings(path: &str) -> bool {
    let path = path.strip_prefix(".teamai/").unwrap_or(path);
    let starts = ["teamai.yaml", "env/", "hooks/", "mcp/", "models/"];
    path.ends_with(".yaml") && starts.iter().any(|start| path.starts_with(start))
}
