//! Hashes of meaning: two contents with the same fingerprint are the same to the tool reading them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A blake3 hash. The ledger stores these, so a change to the scheme is a new ledger format.
#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    /// The exact bytes.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }

    /// A file that is not executable. In text, CRLF counts as LF.
    pub fn of_file(bytes: &[u8]) -> Self {
        if !bytes.contains(&b'\r') || bytes.contains(&0) {
            return Self::of_bytes(bytes).executable(false);
        }
        let ends_line = |at: usize| bytes[at] == b'\r' && bytes.get(at + 1) == Some(&b'\n');
        let unix: Vec<u8> =
            (0..bytes.len()).filter(|&at| !ends_line(at)).map(|at| bytes[at]).collect();
        Self::of_bytes(&unix).executable(false)
    }

    /// The same file with or without its executable bit, which is the last bit of the fingerprint.
    /// That lets one cached hash of a blob serve both modes. Windows has no such bit.
    pub fn executable(mut self, executable: bool) -> Self {
        self.0[31] = self.0[31] & !1 | u8::from(executable && cfg!(unix));
        self
    }

    /// An entry of a document, whatever the order of its keys.
    pub fn of_value(value: &Value) -> Self {
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        Self::of_bytes(sorted.to_string().as_bytes())
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0[..6]))
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> String {
        blake3::Hash::from_bytes(fingerprint.0).to_hex().to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn line_endings_count_only_in_binary_files() {
        assert_eq!(Fingerprint::of_file(b"a\r\nb\r\n"), Fingerprint::of_file(b"a\nb\n"));
        assert_ne!(Fingerprint::of_file(b"a\rb"), Fingerprint::of_file(b"ab"));
        assert_ne!(Fingerprint::of_file(b"\0\r\n"), Fingerprint::of_file(b"\0\n"));
    }

    #[test]
    fn key_order_means_nothing_and_array_order_does() {
        let of = Fingerprint::of_value;
        assert_eq!(
            of(&json!({"a": 1, "b": {"c": 1, "d": 2}})),
            of(&json!({"b": {"d": 2, "c": 1}, "a": 1}))
        );
        assert_ne!(of(&json!([1, 2])), of(&json!([2, 1])));
    }

    #[test]
    fn the_scheme_is_the_one_that_ledgers_hold() {
        let empty = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f326";
        assert_eq!(String::from(Fingerprint::of_file(b"")), format!("{empty}2"));
        #[cfg(unix)]
        assert_eq!(String::from(Fingerprint::of_file(b"").executable(true)), format!("{empty}3"));
    }
}
