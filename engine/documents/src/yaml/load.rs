//! Parses YAML into a tree, within the caller's limits.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, VariantAccess, Visitor};
use serde_json::Value;

use super::tree::{Content, Parsed};

/// Why well-formed YAML is not taken.
pub enum Refusal {
    TooDeep,
    TooLarge,
    RepeatedKey(String),
    Tag,
    /// What stands after `<<` is no mapping.
    BadMerge,
}

/// Why [`load`] gave up.
pub enum LoadError {
    /// With the offset of the value.
    Refused(usize, Refusal),
    /// Its wording may quote the document.
    Syntax(serde_yaml::Error),
}

/// What [`load`] takes.
pub struct Limits<'a> {
    /// How many lists and mappings may be inside each other.
    pub deepest: usize,
    /// Whether `!tag value` is read as `value`, or else refused.
    pub drops_tags: bool,
    /// Whether `<<` must stand before a mapping, or a list of them.
    pub checks_merges: bool,
    /// Whether a document may have so many values and bytes of text, with its aliases expanded.
    pub has_room: &'a dyn Fn(usize, usize) -> bool,
}

/// Parses one document. Text with many brackets must pass [`super::Outline::scan`] first.
pub fn load(text: &str, limits: &Limits<'_>) -> Result<Parsed, LoadError> {
    let mut state = State { limits, values: 0, bytes: 0, refusal: None };
    let parsed = Seed::new(&mut state, 0).deserialize(serde_yaml::Deserializer::from_str(text));
    parsed.map_err(|error| match state.refusal {
        Some(refusal) => LoadError::Refused(error.location().map_or(0, |at| at.index()), refusal),
        None => LoadError::Syntax(error),
    })
}

struct State<'b> {
    limits: &'b Limits<'b>,
    values: usize,
    bytes: usize,
    /// It travels beside the parser's error, which adds the position.
    refusal: Option<Refusal>,
}

impl State<'_> {
    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }
}

/// Reads one value.
struct Seed<'s, 'b> {
    state: &'s mut State<'b>,
    key: String,
    depth: usize,
}

impl<'s, 'b> Seed<'s, 'b> {
    /// For a value that has no key.
    fn new(state: &'s mut State<'b>, depth: usize) -> Self {
        Seed { state, key: String::new(), depth }
    }

    /// The depth of this value's children.
    fn deeper<E: de::Error>(&mut self) -> Result<usize, E> {
        let depth = (self.depth < self.state.limits.deepest).then_some(self.depth + 1);
        depth.ok_or_else(|| self.state.refuse(Refusal::TooDeep))
    }

    fn finish<E: de::Error>(self, content: Content) -> Result<Parsed, E> {
        let Seed { state, key, .. } = self;
        state.values += 1;
        if !(state.limits.has_room)(state.values, state.bytes) {
            return Err(state.refuse(Refusal::TooLarge));
        }
        if key == "<<" && state.limits.checks_merges && !is_mergeable(&content) {
            return Err(state.refuse(Refusal::BadMerge));
        }
        Ok(Parsed { id: state.values, key, content })
    }
}

fn is_mergeable(content: &Content) -> bool {
    let is_map = |content: &Content| matches!(content, Content::Map(_));
    is_map(content)
        || matches!(content, Content::List(items) if items.iter().all(|it| is_map(&it.content)))
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = Parsed;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Parsed, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = Parsed;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Parsed, E> {
        self.finish(Content::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Parsed, E> {
        self.visit_unit()
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Parsed, E> {
        self.finish(Content::Typed(String::new(), value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Parsed, E> {
        self.finish(Content::Typed(String::new(), value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Parsed, E> {
        self.finish(Content::Typed(String::new(), value.into()))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Parsed, E> {
        self.finish(Content::Typed(value.to_string(), Value::Null))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Parsed, E> {
        self.finish(Content::Typed(value.to_string(), Value::Null))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Parsed, E> {
        let text = if value.is_finite() { String::new() } else { value.to_string() };
        self.finish(Content::Typed(text, value.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Parsed, E> {
        self.state.bytes += text.len();
        self.finish(Content::Text(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut from: A) -> Result<Parsed, A::Error> {
        let (depth, mut items) = (self.deeper()?, Vec::new());
        while let Some(item) = from.next_element_seed(Seed::new(self.state, depth))? {
            items.push(item);
        }
        self.finish(Content::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut from: A) -> Result<Parsed, A::Error> {
        let (depth, mut entries, mut seen) = (self.deeper()?, Vec::new(), HashSet::new());
        while let Some(key) = from.next_key_seed(NewKey { state: self.state, seen: &mut seen })? {
            entries.push(from.next_value_seed(Seed { state: self.state, key, depth })?);
        }
        self.finish(Content::Map(entries))
    }

    /// A value with a tag, such as `!env NAME`.
    fn visit_enum<A: de::EnumAccess<'de>>(self, from: A) -> Result<Parsed, A::Error> {
        if !self.state.limits.drops_tags {
            return Err(self.state.refuse(Refusal::Tag));
        }
        from.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}

/// Reads a key that the mapping must not have yet. Refused here, the error has the key's position.
struct NewKey<'s, 'b> {
    state: &'s mut State<'b>,
    seen: &'s mut HashSet<String>,
}

impl<'de> DeserializeSeed<'de> for NewKey<'_, '_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_, '_> {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        self.state.bytes += key.len();
        if !self.seen.insert(key.to_owned()) {
            return Err(self.state.refuse(Refusal::RepeatedKey(key.to_owned())));
        }
        Ok(key.to_owned())
    }
}
