//! What the members' files on `teamai-reports` have in common. Anyone in the team can write them,
//! so they are read as loose values, and what is not understood is kept.

use jiff::Timestamp;
use serde_json::{Map, Value};
use teamai_schemas::read_yaml;

/// Far above a real member's file.
const LARGEST: usize = 8 << 20;

/// The fields of a member's file, or of a mapping in it.
pub(super) type Fields = Map<String, Value>;

/// A mapping, whose `sections` are mappings too where they are present.
pub(super) fn parse(path: &str, bytes: &[u8], sections: &[&str]) -> Result<Fields, String> {
    if bytes.len() > LARGEST {
        return Err(format!("{path} is larger than {} MiB", LARGEST >> 20));
    }
    let file: Fields = read_yaml(path, bytes).map_err(|why| why.to_string())?;
    let odd = |key: &&&str| file.get(**key).is_some_and(|v| !v.is_object() && !v.is_null());
    match sections.iter().find(odd) {
        Some(key) => Err(format!("{path}: `{key}` is not a mapping")),
        None => Ok(file),
    }
}

pub(super) fn bytes(file: &Fields) -> Result<Vec<u8>, String> {
    serde_yaml::to_string(file).map(String::into_bytes).map_err(|error| error.to_string())
}

pub(super) fn entries<'a>(
    file: &'a Fields,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    file.get(key).and_then(Value::as_object).into_iter().flatten()
}

/// The mapping under `key`, which is made one if need be.
pub(super) fn section<'a>(parent: &'a mut Fields, key: &str) -> &'a mut Fields {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it was just made a mapping")
}

/// Bounded, so that no sum overflows.
pub(super) fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, 1 << 32)
}

/// In seconds since 1970.
pub(super) fn time(value: &Value) -> Option<i64> {
    value.as_str()?.parse::<Timestamp>().ok().map(Timestamp::as_second)
}

/// As JavaScript writes a time, since the npm release compares them as text.
pub(super) fn written(seconds: i64) -> String {
    format!("{:.3}", Timestamp::from_second(seconds).unwrap_or_default())
}

/// The file that lists the batches which the branch has taken from a member. It is apart from the
/// votes, because the npm release drops unknown top-level keys when it rewrites those.
pub(super) fn receipts_path(stem: &str) -> String {
    format!("receipts/{stem}.txt")
}

pub(super) fn receipts(bytes: Option<Vec<u8>>) -> Vec<String> {
    let text = teamai_secrets::decode(&bytes.unwrap_or_default()).0.into_owned();
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.trim().into()).collect()
}

#[cfg(test)]
mod tests {
    use crate::username::stem;

    #[test]
    fn a_username_stays_in_its_folder() {
        for plain in ["mei", "Mei Lin", "a.b@c.d", "张三"] {
            assert_eq!(stem(plain), plain);
        }
        assert_eq!(stem("../a\\b\n"), "%2E.%2Fa%5Cb%0A");
        assert_ne!(stem("a/b"), stem("a%2Fb"));
        let long = "张".repeat(300);
        assert!(stem(&long).len() < 200 && stem(&long) != stem(&format!("{long}x")));
    }
}
