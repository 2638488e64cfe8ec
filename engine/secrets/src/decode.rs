//! The one place that turns bytes into text.

use std::borrow::Cow;

/// The text of a file or a stream, without its byte order mark, and whether any of it was invalid.
/// What is invalid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_invalid) = encoding_rs::UTF_8.decode(bytes);
    (text, is_invalid)
}
