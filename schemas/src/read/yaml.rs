//! Parses a team's YAML within limits, and words what is wrong with it.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess,
    Visitor,
};
use teamai_documents::yaml::{Content, Limits, LoadError, Outline, Parsed, Refusal, load};

use crate::did_you_mean;

const MOST_ALIASES: usize = 1000;
const MOST_UNCHECKED_BRACKETS: usize = 1000;
const DEEPEST: usize = 64;
/// These two bound a document with its aliases expanded, which no count of aliases can.
const MOST_VALUES: usize = 200_000;
const MOST_BYTES: usize = 8 << 20;

const MISFIT: &str = "a key is not text, or a value does not fit its `!!` tag";
/// The fix for a syntax error, by the words in its reason.
const HINTS: [(&[&str], &str); 5] = [
    (&["mapping values"], "put a value that holds `: ` in quotes, and line up the keys"),
    (&["anchor", "alphabetic"], "put a value that starts with `*` or `&` in quotes"),
    (&["escape", "hexdecimal"], "put a value that holds a backslash in single quotes"),
    (&["cannot start", MISFIT], "put the value in quotes"),
    (&["',' or", "end of stream"], "close the bracket or quote that is open here or above"),
];

/// Why a text cannot be read. Only with [`YamlCause::Type`] may the words quote it.
#[derive(Debug)]
pub(super) struct YamlError {
    pub(super) offset: usize,
    pub(super) message: String,
    pub(super) help: String,
    pub(super) cause: YamlCause,
}

#[derive(Debug, PartialEq)]
pub(super) enum YamlCause {
    Syntax,
    Limit,
    /// This key was written twice.
    Repeated(String),
    /// The YAML is sound, and not of the wanted type.
    Type,
}

impl YamlError {
    fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { offset, message: message.into(), help: help.into(), cause: YamlCause::Syntax }
    }

    fn over_limit(offset: usize, message: impl Into<String>, help: &str) -> Self {
        Self { cause: YamlCause::Limit, ..Self::new(offset, message, help) }
    }

    fn refused(offset: usize, refusal: Refusal) -> Self {
        match refusal {
            Refusal::TooDeep => {
                let message =
                    format!("the YAML is nested deeper than the limit of {DEEPEST} levels");
                Self::over_limit(offset, message, "flatten it")
            }
            Refusal::TooLarge => {
                let limit = format!("{MOST_VALUES} values or {} MB", MOST_BYTES >> 20);
                let message = format!("the YAML expands past the limit of {limit}");
                Self::over_limit(offset, message, "use fewer aliases, or split the file")
            }
            Refusal::RepeatedKey(key) => Self {
                cause: YamlCause::Repeated(key),
                ..Self::new(offset, "duplicate key", "keep one of the two")
            },
            Refusal::Tag => {
                let message = "invalid YAML: a leading `!` makes a tag";
                Self::new(offset, message, "put the value in quotes")
            }
            Refusal::BadMerge => {
                let message = "`<<` must merge a mapping, or a list of mappings";
                Self::new(offset, message, "write `<<: *anchor`")
            }
        }
    }
}

/// Parses one document, with its `<<` keys merged.
pub(super) fn parse(text: &str) -> Result<Parsed, YamlError> {
    // Dropping a tag would turn `! grep x` into `grep x`.
    let mut root = build(text, false)?;
    if has_any(&root, |it| matches!(it.content, Content::Typed(..))) {
        // The parser gives a scalar's type or its spelling, never both at once.
        Spell(&mut root)
            .deserialize(serde_yaml::Deserializer::from_str(text))
            .map_err(|error| syntax_fault(text, &error))?;
    }
    merge(&mut root);
    Ok(root)
}

/// Parses into a type, within the same limits.
pub(super) fn parse_as<T: DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    let root = build(text, true)?;
    let typed = if matches!(root.content, Content::Null) {
        serde_yaml::from_str("{}")
    } else if has_any(&root, |it| it.key == "<<") {
        serde_yaml::from_str(text).and_then(|mut value: serde_yaml::Value| {
            value.apply_merge()?;
            serde_yaml::from_value(value)
        })
    } else {
        serde_yaml::from_str(text)
    };
    typed.map_err(|error| {
        let message = without_position(&error);
        // "unknown field `a`, expected one of `b`, `c`"
        let mut names = message.split('`').skip(1).step_by(2);
        let meant = names.next().and_then(|name| did_you_mean(name, names));
        let help = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if message.contains("missing field") => "add the key".to_owned(),
            None => "correct it, or remove the key".to_owned(),
        };
        YamlError { offset: offset_of(&error), message, help, cause: YamlCause::Type }
    })
}

fn has_any(parsed: &Parsed, test: fn(&Parsed) -> bool) -> bool {
    test(parsed) || parsed.children().iter().any(|child| has_any(child, test))
}

fn build(text: &str, drops_tags: bool) -> Result<Parsed, YamlError> {
    let has_room = &|values, bytes| values <= MOST_VALUES && bytes <= MOST_BYTES;
    let limits = &Limits { deepest: DEEPEST, drops_tags, checks_merges: true, has_room };
    let fault = |error| match error {
        LoadError::Refused(offset, refusal) => YamlError::refused(offset, refusal),
        LoadError::Syntax(error) => syntax_fault(text, &error),
    };
    // The parser's time is quadratic in open brackets, so a text with many is looked over first.
    let count = |wanted: u8| text.bytes().filter(|&byte| byte == wanted).count();
    if count(b'[') + count(b'{') > MOST_UNCHECKED_BRACKETS || count(b'*') > MOST_ALIASES {
        let outline = Outline::scan(text).map_err(|at| YamlError::refused(at, Refusal::TooDeep))?;
        let mut aliases = outline.links.iter().filter(|&&at| text[at..].starts_with('*'));
        if let Some(&at) = aliases.nth(MOST_ALIASES).filter(|_| text.contains('&')) {
            let message = format!("the YAML has more than the limit of {MOST_ALIASES} aliases");
            return Err(YamlError::over_limit(at, message, "write the values out"));
        }
        if let Some(start) = outline.before_stray_brackets(text) {
            load(start, limits).map_err(fault)?;
        }
    }
    load(text, limits).map_err(fault)
}

fn offset_of(error: &serde_yaml::Error) -> usize {
    error.location().map_or(0, |at| at.index())
}

fn without_position(error: &serde_yaml::Error) -> String {
    let mut message = error.to_string();
    for marker in [" at line ", " at position "] {
        message.truncate(message.find(marker).unwrap_or(message.len()));
    }
    message
}

fn syntax_fault(text: &str, error: &serde_yaml::Error) -> YamlError {
    let reason = without_position(error);
    let offset = text.floor_char_boundary(offset_of(error));
    let line_start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    if reason.contains("control characters") {
        let forbidden = |c: char| c.is_control() && !"\t\n\r\u{85}".contains(c);
        let offset = text.find(forbidden).unwrap_or(offset);
        return YamlError::new(offset, "invalid YAML: it holds a control character", "delete it");
    }
    if let Some(tab) = indent.find('\t') {
        let message = "invalid YAML: the line is indented with a tab";
        return YamlError::new(line_start + tab, message, "indent with spaces");
    }
    if line.starts_with("```") {
        let message = "invalid YAML: the line is a Markdown code fence";
        return YamlError::new(line_start, message, "delete it");
    }
    if reason.contains("more than one document") {
        let offset = text.rfind("\n---").map_or(0, |at| at + 1);
        let message = "the file holds more than one YAML document";
        return YamlError::new(offset, message, "remove `---`");
    }
    if reason.contains("repetition limit") {
        let message = "the YAML's aliases expand past the limit";
        return YamlError::over_limit(offset, message, "write the values out");
    }
    // The parser's own words would quote the value.
    let is_misfit = reason.contains("invalid type") || reason.contains("invalid value");
    let reason = if is_misfit { MISFIT } else { &reason };
    let hint = HINTS.iter().find(|(words, _)| words.iter().any(|word| reason.contains(word)));
    let help =
        hint.map_or("check the indentation and the quotes, here and on the line above", |it| it.1);
    // An open bracket or quote is noticed at the very end, where there is no line to show.
    let last = text.trim_end().char_indices().next_back().map_or(0, |(at, _)| at);
    YamlError::new(offset.min(last), format!("invalid YAML: {reason}"), help)
}

/// A mapping's own keys win, then those of the earlier sources.
fn merge(node: &mut Parsed) {
    let (Content::List(children) | Content::Map(children)) = &mut node.content else { return };
    children.iter_mut().for_each(merge);
    let Some(at) = children.iter().position(|child| child.key == "<<") else { return };
    let mut keys: HashSet<String> = children.iter().map(|child| child.key.clone()).collect();
    let sources = match children.remove(at) {
        Parsed { content: Content::List(sources), .. } => sources,
        source => vec![source],
    };
    let merged = sources.into_iter().flat_map(|source| match source.content {
        Content::Map(entries) => entries,
        _ => Vec::new(),
    });
    children.splice(at..at, merged.filter(|entry| keys.insert(entry.key.clone())));
}

/// Walks the document a second time, to fill in how each number and boolean was written.
struct Spell<'a>(&'a mut Parsed);

impl<'de> DeserializeSeed<'de> for Spell<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match &mut self.0.content {
            Content::Typed(written, _) => *written = de::Deserialize::deserialize(deserializer)?,
            Content::List(_) | Content::Map(_) => deserializer.deserialize_any(self)?,
            Content::Null | Content::Text(_) => {
                _ = deserializer.deserialize_ignored_any(IgnoredAny)?
            }
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Spell<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Content::List(items) = &mut self.0.content else { return Ok(()) };
        items.iter_mut().try_for_each(|item| list.next_element_seed(Spell(item)).map(drop))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Content::Map(entries) = &mut self.0.content else { return Ok(()) };
        entries
            .iter_mut()
            .try_for_each(|it| map.next_entry_seed(PhantomData::<IgnoredAny>, Spell(it)).map(drop))
    }
}
