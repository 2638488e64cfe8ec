//! Recognises a secret without keeping it.
//!
//! A session is scrubbed hours later, by a process that lacks the session's environment.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The length and a salted hash of a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretDigest {
    /// Of the variable.
    pub name: String,
    length: usize,
    /// A few bits of a rolling hash, which spare most places the real one.
    hint: u16,
    hash: String,
}

impl SecretDigest {
    pub fn of(name: &str, value: &str, salt: &str) -> Self {
        let rolled = value.bytes().fold(0, roll);
        let hash = salted(value.as_bytes(), salt);
        Self { name: name.to_owned(), length: value.len(), hint: hint(rolled), hash }
    }

    /// Where the value is in `text`.
    pub(crate) fn find(&self, text: &str, salt: &str) -> Vec<Range<usize>> {
        let (bytes, mut rolled, mut found) = (text.as_bytes(), 0, Vec::new());
        let leaving = BASE.wrapping_pow(self.length as u32).wrapping_mul(BASE);
        for (at, byte) in bytes.iter().enumerate() {
            rolled = roll(rolled, *byte);
            if let Some(gone) = at.checked_sub(self.length) {
                rolled = rolled.wrapping_sub(leaving.wrapping_mul(bytes[gone].into()));
            }
            let Some(start) = (at + 1).checked_sub(self.length) else { continue };
            if hint(rolled) == self.hint && salted(&bytes[start..=at], salt) == self.hash {
                found.push(start..at + 1);
            }
        }
        found
    }
}

fn roll(rolled: u64, byte: u8) -> u64 {
    rolled.wrapping_add(byte.into()).wrapping_mul(BASE)
}

fn hint(rolled: u64) -> u16 {
    (rolled >> 54) as u16
}

fn salted(bytes: &[u8], salt: &str) -> String {
    blake3::Hasher::new().update(salt.as_bytes()).update(bytes).finalize().to_hex()[..16].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_finds_each_place_of_its_value() {
        let digest = SecretDigest::of("A", "pässword1", "salt");
        assert_eq!(digest.find("pässword1 or pässword2, xpässword1", "salt"), [0..10, 27..37]);
        assert!(digest.find("pässword1", "other").is_empty() && digest.find("", "salt").is_empty());
    }
}
