//! Parses YAML into a tree of the caller's choice, within the caller's limits.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, VariantAccess, Visitor};
use serde_json::Value;

/// One value of a document, whose children are built already.
pub enum Parsed<'a, T> {
    Text(&'a str),
    /// Null, a boolean or a number.
    Scalar(Value),
    /// A number that JSON cannot hold, such as infinity.
    Huge(String),
    List(Vec<T>),
    /// In the order written. `<<` is a key like any other.
    Map(Vec<(String, T)>),
}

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

/// Makes the tree for [`load`], and sets its limits.
pub trait Builder {
    type Value;
    /// How many lists and mappings may be inside each other.
    const DEEPEST: usize;

    /// Whether `!tag value` is read as `value`, or else refused.
    fn drops_tags(&self) -> bool;

    /// Whether a document may have so many values and bytes of text, with its aliases expanded.
    fn has_room(&self, values: usize, bytes: usize) -> bool;

    /// `key` is that under which the value stands, or empty.
    fn build(&mut self, key: &str, parsed: Parsed<'_, Self::Value>)
    -> Result<Self::Value, Refusal>;
}

/// Parses one document. Text with many brackets must pass [`super::Outline::scan`] first.
pub fn load<B: Builder>(text: &str, builder: &mut B) -> Result<B::Value, LoadError> {
    let mut state = State { builder, values: 0, bytes: 0, refusal: None };
    let root = Seed { state: &mut state, key: "", depth: 0 };
    root.deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        match state.refusal {
            Some(refusal) => {
                LoadError::Refused(error.location().map_or(0, |at| at.index()), refusal)
            }
            None => LoadError::Syntax(error),
        }
    })
}

struct State<'b, B> {
    builder: &'b mut B,
    values: usize,
    bytes: usize,
    /// It travels beside the parser's error, which adds the position.
    refusal: Option<Refusal>,
}

impl<B> State<'_, B> {
    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }
}

/// Reads one value.
struct Seed<'s, 'b, B> {
    state: &'s mut State<'b, B>,
    key: &'s str,
    depth: usize,
}

impl<B: Builder> Seed<'_, '_, B> {
    /// The depth of this value's children.
    fn deeper<E: de::Error>(&mut self) -> Result<usize, E> {
        let depth = (self.depth < B::DEEPEST).then_some(self.depth + 1);
        depth.ok_or_else(|| self.state.refuse(Refusal::TooDeep))
    }

    fn finish<E: de::Error>(self, parsed: Parsed<'_, B::Value>) -> Result<B::Value, E> {
        let state = self.state;
        state.values += 1;
        if !state.builder.has_room(state.values, state.bytes) {
            return Err(state.refuse(Refusal::TooLarge));
        }
        state.builder.build(self.key, parsed).map_err(|refusal| state.refuse(refusal))
    }
}

impl<'de, B: Builder> DeserializeSeed<'de> for Seed<'_, '_, B> {
    type Value = B::Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<B::Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de, B: Builder> Visitor<'de> for Seed<'_, '_, B> {
    type Value = B::Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<B::Value, E> {
        self.finish(Parsed::Scalar(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<B::Value, E> {
        self.visit_unit()
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<B::Value, E> {
        self.finish(Parsed::Scalar(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<B::Value, E> {
        self.finish(Parsed::Scalar(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<B::Value, E> {
        self.finish(Parsed::Scalar(value.into()))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<B::Value, E> {
        self.finish(Parsed::Huge(value.to_string()))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<B::Value, E> {
        self.finish(Parsed::Huge(value.to_string()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<B::Value, E> {
        let huge = || Parsed::Huge(value.to_string());
        self.finish(if value.is_finite() { Parsed::Scalar(value.into()) } else { huge() })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<B::Value, E> {
        self.state.bytes += text.len();
        self.finish(Parsed::Text(text))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut from: A) -> Result<B::Value, A::Error> {
        let (depth, mut items) = (self.deeper()?, Vec::new());
        while let Some(item) = from.next_element_seed(Seed { state: self.state, key: "", depth })? {
            items.push(item);
        }
        self.finish(Parsed::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut from: A) -> Result<B::Value, A::Error> {
        let (depth, mut entries, mut seen) = (self.deeper()?, Vec::new(), HashSet::new());
        while let Some(key) = from.next_key_seed(NewKey { state: self.state, seen: &mut seen })? {
            let value = from.next_value_seed(Seed { state: self.state, key: &key, depth })?;
            entries.push((key, value));
        }
        self.finish(Parsed::Map(entries))
    }

    /// A value with a tag, such as `!env NAME`.
    fn visit_enum<A: de::EnumAccess<'de>>(self, from: A) -> Result<B::Value, A::Error> {
        if !self.state.builder.drops_tags() {
            return Err(self.state.refuse(Refusal::Tag));
        }
        from.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}

/// Reads a key that the mapping must not have yet. Refused here, the error has the key's position.
struct NewKey<'s, 'b, B> {
    state: &'s mut State<'b, B>,
    seen: &'s mut HashSet<String>,
}

impl<'de, B> DeserializeSeed<'de> for NewKey<'_, '_, B> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        from.deserialize_str(self)
    }
}

impl<B> Visitor<'_> for NewKey<'_, '_, B> {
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
