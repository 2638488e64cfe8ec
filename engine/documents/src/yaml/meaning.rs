//! Turns YAML into plain values, within limits. No other module knows the parser.

use crate::Error;
use serde::de::{self, DeserializeSeed, Deserializer, VariantAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

pub(super) const MERGE_KEY: &str = "<<";

/// How much aliases may add to a document: a value costs `VALUE_COST`, and text its length.
const MOST_EXPANSION: usize = 8 << 20;
const VALUE_COST: usize = 64;

/// Keys keep their order, and `<<` stays a key, so that children line up with the outline's.
pub(super) fn value(text: &str) -> Result<Value, Error> {
    let room = MOST_EXPANSION.saturating_add(text.len().saturating_mul(VALUE_COST));
    let mut state = State { room: room.min(32 * MOST_EXPANSION), refusal: None };
    Build(&mut state).deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let offset = error.location().map_or(0, |at| at.index());
        match state.refusal {
            Some(refusal) => refusal.at(text, offset),
            None => reword(&error.to_string(), text, offset),
        }
    })
}

/// Puts in place what each `<<` key stands for.
pub(super) fn merge(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(merge),
        Value::Object(map) => {
            map.values_mut().for_each(merge);
            let sources = match map.shift_remove(MERGE_KEY) {
                Some(Value::Array(sources)) => sources,
                source => source.into_iter().collect(),
            };
            for (key, value) in sources.iter().filter_map(Value::as_object).flatten() {
                map.entry(key).or_insert_with(|| value.clone());
            }
        }
        _ => {}
    }
}

/// The parser's own wording can quote the document, so none of it is passed on.
fn reword(reason: &str, text: &str, offset: usize) -> Error {
    let says = |words| reason.contains(words);
    if says("more than one document") {
        let error = Error::new("the file holds more than one YAML document", "keep only one");
        return error.at(text, text.rfind("\n---").map_or(0, |at| at + 1));
    }
    let (message, help) = if says("recursion limit") {
        return Error::too_deep().at(text, offset);
    } else if says("repetition limit") {
        return too_large().at(text, offset);
    } else if says("unknown anchor") {
        ("an alias names no anchor", "put text that starts with `*` in quotes")
    } else if says("control characters") {
        ("the file holds a control character", "remove it; it may be invisible")
    } else if says("cannot start any token") || says("tab character") {
        ("invalid YAML", "indent with spaces, not tabs, and quote text that starts with a symbol")
    } else if says("mapping values are not allowed") {
        ("invalid YAML", "correct the indent, or put text that holds `: ` in quotes")
    } else {
        ("invalid YAML", "check the indent, quotes and brackets at this place and above it")
    };
    Error::new(message, help).of_syntax(text, offset)
}

fn too_large() -> Error {
    Error::new("the file is too large once its aliases are expanded", "use fewer aliases")
}

struct State {
    room: usize,
    refusal: Option<Error>,
}

impl State {
    fn refuse<E: de::Error>(&mut self, error: Error) -> E {
        self.refusal = Some(error);
        E::custom("refused")
    }

    fn spend<E: de::Error>(&mut self, cost: usize) -> Result<(), E> {
        self.room = self.room.checked_sub(cost).ok_or_else(|| self.refuse(too_large()))?;
        Ok(())
    }
}

struct Build<'s>(&'s mut State);

impl<'de> DeserializeSeed<'de> for Build<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        self.0.spend(VALUE_COST)?;
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Build<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    // A number that JSON cannot hold is kept as text.
    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(if value.is_finite() { value.into() } else { value.to_string().into() })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.0.spend(text.len())?;
        Ok(text.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = from.next_element_seed(Build(self.0))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = from.next_key_seed(NewKey(self.0, &map))? {
            map.insert(key, from.next_value_seed(Build(self.0))?);
        }
        Ok(map.into())
    }

    /// A value with a tag, such as `!env NAME`.
    fn visit_enum<A: de::EnumAccess<'de>>(self, from: A) -> Result<Value, A::Error> {
        from.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}

/// A key that the map must not have yet. Refused while it is read, the error has its position.
struct NewKey<'s>(&'s mut State, &'s Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if self.1.contains_key(key) {
            return Err(self.0.refuse(Error::new("a key appears twice", "merge the two into one")));
        }
        self.0.spend(key.len())?;
        Ok(key.into())
    }
}
