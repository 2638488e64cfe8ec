//! Finds a secret by the name that a shell, a config file or a program gives it.

use std::ops::Range;

use crate::matched::{Match, Sign};
use crate::names::{Naming, is_secret_name, is_sure_name, words};
use crate::text::{
    BLANKS, Value, after_any, behind, is_among, is_word, line_after, line_before, run, runs,
    value_at, without_margin,
};
use crate::values::{
    decoded, is_call, is_chosen, is_default, is_in_prose, is_literal, is_mixed_noise, is_noise,
    is_odd, is_prose, is_random, password_of_login,
};

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joiner {
    /// `NAME=value`
    Assignment,
    /// `name: value`, which may be a sentence or a type.
    Label,
    /// `name = value`, `name => value` or `name || value`, where a bare word may be a variable.
    Operator,
    /// `--name value`, `<name>value</name>`, or a `value` beside a `name`: it can only be a value.
    Field,
    /// `name value`, `name("value")` or `("name", "value")`, which is mostly something else.
    Loose,
}

pub(crate) fn find(text: &str, found: &mut Vec<Match>) {
    let mut done = 0;
    for word in runs(text, is_word) {
        let name = &text[word.clone()];
        let Some(naming) = (word.start >= done).then(|| Naming::of(name)).flatten() else {
            continue;
        };
        let lead = line_before(text, word.start);
        // A test runner's verdict, and the user of an address.
        if name == "PASS" && text[word.end..].starts_with(':') || lead.ends_with("://") {
            continue;
        }
        let Some((link, start)) = link(text, lead, name, word.end) else { continue };
        let site = NamedValue { text, lead, name, naming, link };
        if let Some(secret) = site.secret(start) {
            done = secret.range.end;
            found.push(secret);
        }
    }
}

/// The label for the value of a JSON key or a flag, if that name says that it is a secret.
pub(crate) fn label_of_field(name: &str, value: &str) -> Option<&'static str> {
    let naming = Naming::of(name)?;
    let fits = naming > Naming::Doubtful || is_random(value) || is_login(value);
    (fits && value.len() >= 4 && is_literal(value)).then_some(naming.label())
}

/// `user:password` in base64, as Docker and npm keep it.
fn is_login(value: &str) -> bool {
    decoded(value).is_some_and(|text| text.contains(':'))
}

/// What follows the name that ends at `end`, and where its value starts.
fn link(text: &str, lead: &str, name: &str, end: usize) -> Option<(Joiner, usize)> {
    let near = &text[end..text.floor_char_boundary(end + 240)];
    let at = |link, rest: &str| Some((link, end + near.len() - rest.len()));
    let skip = |rest: &'_ str| rest.len() - rest.trim_start_matches(BLANKS).len();
    let spaced = |link, rest: &str| at(link, &rest[skip(rest)..]);
    if lead.ends_with("${") {
        return at(Joiner::Loose, near.strip_prefix(":-").or(near.strip_prefix(":="))?);
    }
    let closed = after_any(near, &["\\\"", "\"", "'", "`", "**"]);
    let after = closed.unwrap_or(near);
    let after = after.strip_prefix("[]").or(after.strip_prefix([']', ')', '}'])).unwrap_or(after);
    let rest = after.trim_start_matches(BLANKS);
    let is_flag = name.starts_with('-') && !name.starts_with("--no-") && !lead.ends_with('\n');
    if let Some(value) = paired_value(lead, after) {
        spaced(Joiner::Field, value)
    } else if let Some(inside) = element(lead, after) {
        at(Joiner::Field, inside)
    } else if let Some(rest) = after_any(rest, &["===", "==", "!==", "!="]) {
        spaced(Joiner::Loose, rest)
    } else if let Some(rest) = after_any(rest, &["=>", ":=", "?=", "||", "??", "?:", "<-", "or "]) {
        spaced(Joiner::Operator, rest)
    } else if let Some(value) = after.strip_prefix('=').filter(|_| !lead.ends_with('$')) {
        // In `TOKEN= command`, what follows is no value.
        if skip(value) > 0 { spaced(Joiner::Loose, value) } else { at(Joiner::Assignment, value) }
    } else if let Some(rest) = rest.strip_prefix('=').or_else(|| after_type(rest)) {
        spaced(Joiner::Operator, rest)
    } else if lead.ends_with('$') {
        None
    } else if let Some(rest) = rest.strip_prefix([':', '：']) {
        let rest = rest.strip_prefix("**").unwrap_or(rest);
        let block = rest.trim_start_matches(BLANKS).strip_prefix(['|', '>']);
        match block.map(|it| it.trim_start_matches(['-', '+', '\r'])) {
            Some(below) if below.starts_with('\n') => at(Joiner::Field, below.trim_start()),
            _ => spaced(if skip(rest) > 0 { Joiner::Label } else { Joiner::Operator }, rest),
        }
    } else if let Some(rest) = rest.strip_prefix(',').filter(|_| closed.is_some()) {
        let rest = Some(rest.trim_start()).filter(|it| it.starts_with(['"', '\'', '\\']))?;
        at(if is_flag { Joiner::Field } else { Joiner::Loose }, rest)
    } else if let Some(rest) = after.strip_prefix(", ").filter(|_| is_flag && lead.contains(": ["))
    {
        // A list of arguments in YAML needs no quotes.
        spaced(Joiner::Field, rest)
    } else if let Some(rest) = after.strip_prefix('(') {
        at(Joiner::Loose, Some(rest.trim_start()).filter(|it| it.starts_with(['"', '\'']))?)
    } else if is_flag && after.starts_with(['\n', '\r']) {
        at(Joiner::Field, after.trim_start().strip_prefix("- ")?)
    } else {
        let is_netrc = name == "password"
            && behind(text, end, 120).contains("login ")
            && behind(text, end, 240).contains("machine ");
        let is_sql = is_among(name, "password") && rest.starts_with('\'');
        let is_sure = name.starts_with("--") && is_flag || is_netrc || is_sql;
        (rest.len() < after.len()).then_some(())?;
        at(if is_sure { Joiner::Field } else { Joiner::Loose }, rest)
    }
}

/// What follows the `=` of `: &str = …` and ` string = …`.
fn after_type(rest: &str) -> Option<&str> {
    let (kind, value) = rest.split_once(" = ")?;
    let own = kind.strip_prefix(':').map(str::trim).or(is_among(kind, "string").then_some(kind))?;
    let own = own.trim_start_matches("&'static ");
    own.chars().all(|c| c.is_alphanumeric() || "_&<>[]?.".contains(c)).then_some(value)
}

/// The `value` right after a `name` or a `key`, as among a container's variables or in XML.
fn paired_value<'t>(lead: &str, after: &'t str) -> Option<&'t str> {
    if lead.ends_with("<key>") {
        return after.strip_prefix("</key>")?.trim_start().strip_prefix("<string>");
    }
    let key = lead.trim_end_matches(['"', '\'', '\\', ' ']).strip_suffix([':', '='])?;
    let key = key.trim_end_matches(['"', '\'', '\\', ' ']).to_ascii_lowercase();
    (key.ends_with("name") || key.ends_with("key")).then_some(())?;
    // A line's number, or a diff's sign, may be in between.
    let next = after.trim_start_matches("\\n").trim_start_matches(|c: char| !c.is_alphabetic());
    let next = after_description(next).unwrap_or(next);
    let (own, rest) = next.split_at(run(next, is_word));
    let rest = rest.trim_start_matches(['"', '\'', '\\']).trim_start_matches(BLANKS);
    let value = rest.strip_prefix([':', '=']).filter(|_| is_among(own, "value parametervalue"));
    value.or(after.strip_prefix('>'))
}

/// The next key of the same entry, if `entry` starts with its description.
fn after_description(entry: &str) -> Option<&str> {
    let rest = entry.strip_prefix("description")?;
    let (_, next) = rest.split_once('\n').or_else(|| rest.split_once(", "))?;
    Some(next.trim_start_matches([' ', '\t', '"']))
}

/// The text of the element that the name opens.
fn element<'t>(lead: &str, after: &'t str) -> Option<&'t str> {
    let (tag, inside) = after.split_once('>').filter(|_| lead.ends_with('<'))?;
    let inside = Some(inside.trim_start()).filter(|_| !tag.contains(['<', '/', '\n']))?;
    Some(inside.strip_prefix("<![CDATA[").unwrap_or(inside))
}

/// A name in a text.
struct NamedValue<'t> {
    text: &'t str,
    /// The line before it.
    lead: &'t str,
    name: &'t str,
    naming: Naming,
    link: Joiner,
}

impl NamedValue<'_> {
    fn secret(&self, start: usize) -> Option<Match> {
        let (Value { range, is_quoted }, has_scheme) = self.value(start)?;
        let value = &self.text[range.clone()];
        if !is_literal(value) || value.len() < 3 {
            return None;
        }
        let rest = line_after(self.text, range.end);
        if let Some(length) = self.passphrase(value, rest).filter(|_| !is_quoted) {
            let range = range.start..range.end + length;
            return Some(Match::by_sure_place(range, self.naming.label()));
        }
        let is_secret = match self.link {
            _ if self.naming == Naming::Doubtful => is_random(value) || is_login(value),
            Joiner::Loose if is_quoted => {
                is_odd(value) || self.naming == Naming::Password && is_chosen(value)
            }
            Joiner::Loose => is_odd(value) && (self.is_directive(rest) || is_random(value)),
            _ if is_quoted => !is_prose(value) && self.is_plain_text(value),
            _ if has_scheme => !is_prose(value),
            Joiner::Field => !is_prose(value) && !value.starts_with('-'),
            Joiner::Assignment if self.is_argument(rest) => is_odd(value),
            Joiner::Assignment => !is_call(value),
            // The name is the type of `const A: VIRTUAL_KEY = 1u16`.
            Joiner::Operator if self.lead.ends_with(": ") => is_random(value),
            Joiner::Label | Joiner::Operator => is_odd(value) || self.is_setting(value, rest),
        };
        // A `key` in a program is mostly that of a map, however random its value.
        let is_vague = self.naming == Naming::Doubtful && !self.lead.ends_with(['?', '&']);
        let is_sure = !is_vague || is_login(value) || is_mixed_noise(value);
        // A sentence has words such as `gpt-5-mini` after `token` too.
        let is_after_word =
            self.lead.strip_suffix(' ').is_some_and(|it| it.ends_with(char::is_alphabetic));
        let is_in_sentence = match self.link {
            Joiner::Loose => {
                self.text[..start].ends_with(' ') && !self.text[..start].ends_with(", ")
            }
            Joiner::Label => {
                is_after_word && !is_quoted && self.name.chars().all(char::is_alphabetic)
            }
            _ => false,
        };
        let is_spoken = is_in_sentence
            && !is_noise(value)
            && (self.naming != Naming::Password || is_among(self.name, "pass"));
        let sign = match is_sure && !is_spoken {
            true if self.is_sure_place(&range, is_quoted) || has_scheme => Sign::SurePlace,
            true => Sign::Place,
            false => Sign::Hint,
        };
        is_secret.then_some(Match { range, label: self.naming.label(), sign })
    }

    /// Whether the value is the secret itself, and no variable, type or name of one.
    fn is_sure_place(&self, range: &Range<usize>, is_quoted: bool) -> bool {
        let (value, is_flag) = (&self.text[range.clone()], self.name.starts_with('-'));
        // A program's `token` or `secret` is as often a word of a text, or the name of a secret.
        let is_of_api = words(self.name).any(|word| is_among(word, "api apikey"));
        let is_named = is_sure_name(self.name)
            && (self.is_variable() || is_flag || is_of_api || self.naming == Naming::Password);
        let is_written_out = match self.link {
            Joiner::Field if is_flag && !is_quoted => !is_in_prose(self.text, range),
            Joiner::Assignment | Joiner::Field => true,
            // A form's label or message, as in `password: "Too brief"`.
            _ if !self.is_variable() && value.starts_with(char::is_uppercase) => false,
            Joiner::Label => is_quoted || !is_in_prose(self.text, range),
            // A message lists names, as in "give 'api_key' or 'settings'".
            Joiner::Operator => {
                let before = &self.text[..range.start];
                is_quoted && !["`", "' or '", "\" or \""].iter().any(|it| before.ends_with(it))
            }
            Joiner::Loose => false,
        };
        let has_login = is_secret_name(self.name) && password_of_login(value).is_some();
        is_written_out && (is_named || has_login)
    }

    fn is_variable(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }

    /// Also whether `Bearer` or the like came before it.
    fn value(&self, start: usize) -> Option<(Value, bool)> {
        let text = self.text;
        if self.link == Joiner::Field && (self.lead.ends_with('<') || text[..start].ends_with('>'))
        {
            let line = line_after(text, start);
            let inside = line.split_once("]]>").or(line.split_once("</"))?.0.trim_end();
            let is_markup = inside.contains('<') && !text[..start].ends_with('[');
            return (!is_markup)
                .then(|| (Value { range: start..start + inside.len(), is_quoted: true }, false));
        }
        let stops: &[char] = match self.lead.chars().next_back() {
            Some('?' | '&') => &['&', '#', '<'],
            Some(';') => &[';', '<'],
            // An assignment to a member, as in minified code.
            _ if self.name.contains('.') && self.lead.ends_with([',', '(', '{']) => &[',', ';'],
            _ => &[],
        };
        let mut value = value_at(text, start, stops);
        if text[..value.range.start].ends_with('`') && self.link == Joiner::Assignment {
            return None;
        }
        let whole = &text[value.range.start..];
        let scheme = whole.split_at_checked(run(whole, |byte| byte.is_ascii_alphabetic()));
        let scheme = scheme.filter(|(_, rest)| rest.starts_with(' ')).map(|(word, _)| word);
        let scheme = scheme.filter(|word| is_among(word, "bearer basic token apikey bot ssws key"));
        if let Some(scheme) = scheme {
            value = value_at(text, value.range.start + scheme.len() + 1, stops);
        }
        let is_header = self.name.to_ascii_lowercase().ends_with("authorization");
        Some((value, scheme.is_some() && is_header))
    }

    /// Whether the name opens its line, as in a config file.
    fn opens_line(&self) -> bool {
        matches!(without_margin(self.lead), "" | "export " | "ENV " | "set " | "\"")
    }

    /// Whether it may be a function's named argument.
    fn is_argument(&self, rest: &str) -> bool {
        let follows = self.lead.ends_with('(') || self.lead.ends_with(", ");
        (follows || rest.starts_with([',', ')'])) && self.name.contains(char::is_lowercase)
    }

    /// Whether `name value` is a line of a config or a command, and not of a sentence.
    fn is_directive(&self, rest: &str) -> bool {
        self.naming == Naming::Password
            || self.name.starts_with('-')
            || rest.trim_end_matches([';', ' ']).is_empty()
    }

    /// Whether quoted text is a value, and not a template or a translated label.
    fn is_plain_text(&self, value: &str) -> bool {
        !(value.contains("${") || value.contains("{{")) || self.link == Joiner::Assignment
    }

    /// Whether a plain word that stands alone is a config's value, and no variable or type.
    fn is_setting(&self, value: &str, rest: &str) -> bool {
        let rest = rest.trim_start();
        let value = password_of_login(value).unwrap_or(value);
        // After a variable's name a capital opens no type, and the map may be on one line.
        let is_of_variable = self.is_variable() && self.link == Joiner::Label;
        let is_in_map = is_of_variable
            && self.lead.trim_end().ends_with(['{', ','])
            && rest.starts_with([',', '}']);
        let tail = value.strip_prefix(|c: char| is_of_variable && c.is_ascii_uppercase());
        let is_small = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        // A test runner's report has `PASS: name`.
        (is_in_map || self.opens_line() && (rest.is_empty() || rest.starts_with('#')))
            && !self.name.eq_ignore_ascii_case("pass")
            && tail.unwrap_or(value).chars().all(is_small)
            && !is_prose(value)
            && (value.contains('-') || Naming::of(value).is_none())
            && value.len() >= if self.link == Joiner::Label || value.contains('-') { 4 } else { 12 }
    }

    /// The length of what follows `first` on its line, if all of that is a passphrase with spaces.
    fn passphrase(&self, first: &str, rest: &str) -> Option<usize> {
        let rest = rest.split(" #").next()?.trim_end();
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric());
        let mut words = rest.strip_prefix(' ')?.split(' ');
        let is_heading = self.link == Joiner::Label
            && self.name.starts_with(char::is_uppercase)
            && self.name.contains(char::is_lowercase);
        (self.naming == Naming::Password
            && matches!(self.link, Joiner::Assignment | Joiner::Label | Joiner::Operator)
            && self.opens_line()
            && !is_heading
            && !is_odd(first)
            && !is_default(first)
            && is_plain(first)
            && words.clone().count() >= 2
            && words.all(is_plain)
            && (self.link == Joiner::Assignment || !is_prose(rest)))
        .then_some(rest.len())
    }
}
