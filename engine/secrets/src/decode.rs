//! The one place that turns bytes into text.

use std::borrow::Cow;

/// The text of a file or a stream, without its byte order mark, and whether any of it was invalid.
/// What is invalid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_invalid) = encoding_rs::UTF_8.decode(bytes);
    (text, is_invalid)
}

/// Decoded text without the marks that it begins with. Files that were joined, and what a shell
/// passes on, carry them where [`decode`] does not look.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// For a parser that must itself refuse bytes that are not UTF-8, which [`decode`] would mend.
pub fn bytes_without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}
