//! Accepts what the tools' own JSON readers accept, and words what they would refuse.
//!
//! jsonc-parser differs from them both ways: it takes control characters in strings and exotic
//! spaces, and refuses lone surrogates. One pass over the bytes settles those first.

use crate::error::MAX_DEPTH;
use crate::list::comment_len;
use crate::{Error, Format, Result};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use std::borrow::Cow;

/// Each costs far more memory than its text. Commas and containers are counted for them.
const MOST_VALUES: usize = 2_000_000;
const FIX_SYNTAX: &str = "correct the JSON at this place";

/// A document's text, made fit for the parser. Every offset is the same as in the original.
pub(super) struct Source<'a> {
    format: Format,
    text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    pub(super) fn new(format: Format, text: &'a str) -> Result<Self> {
        let mut source = Source { format, text: Cow::Borrowed(text) };
        let bytes = text.as_bytes();
        let (mut at, mut depth, mut values) = (0, 0_usize, 0);
        while let Some(&byte) = bytes.get(at) {
            let refuse = |message, help| Err(Error::new(message, help).at(text, at));
            values += usize::from(matches!(byte, b',' | b'{' | b'['));
            if values > MOST_VALUES {
                let message = format!("the file has more than the limit of {MOST_VALUES} values");
                return Err(Error::new(message, "remove what is no longer needed from it"));
            }
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {}
                b'\'' if format == Format::Json5 => at = source.string_end(text, at)?,
                b'"' => at = source.string_end(text, at)?,
                b'{' | b'[' if depth == MAX_DEPTH => return Err(Error::too_deep().at(text, at)),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b'/' if let Some(len) = comment_len(&text[at..]) => {
                    if format == Format::Json {
                        let message = "this tool does not accept comments in this file";
                        return refuse(message, "remove the comment");
                    }
                    at += len - 1;
                    // The parser would read on past a lone carriage return; the tools stop there.
                    if bytes.get(at + 1) == Some(&b'\r') && bytes.get(at + 2) != Some(&b'\n') {
                        source.mask(at + 1, "\n");
                    }
                }
                _ if format == Format::Json5 => {}
                b'\'' => return refuse("JSON does not allow single quotes", "use double quotes"),
                b'N' | b'I' if ["NaN", "Infinity"].iter().any(|it| text[at..].starts_with(it)) => {
                    return refuse("JSON does not allow NaN or Infinity", "use a number or null");
                }
                b'!'..=b'~' => {}
                _ => {
                    let message = "a character that JSON allows only in strings";
                    return refuse(message, "remove it; it may be invisible");
                }
            }
            at += 1;
        }
        Ok(source)
    }

    /// The offset of the quote that closes the string at `start`.
    fn string_end(&mut self, text: &str, start: usize) -> Result<usize> {
        let bytes = text.as_bytes();
        let json5 = self.format == Format::Json5;
        let mut at = start + 1;
        loop {
            match bytes.get(at) {
                Some(&quote) if quote == bytes[start] => return Ok(at),
                Some(b'\\') if json5 && bytes[at..].starts_with(b"\\\r\n") => at += 3,
                Some(b'\\') => match (code_unit(text, at), code_unit(text, at + 6)) {
                    (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 12,
                    (Some(0xD800..0xE000), _) => {
                        self.mask(at, "\\ufffd");
                        at += 6;
                    }
                    _ => at += 2,
                },
                None | Some(b'\r' | b'\n') => {
                    let help = "add the closing quote, or write a line break as \\n";
                    let message = "a string is not closed on its line";
                    return Err(Error::new(message, help).at(text, start));
                }
                Some(0..0x20) if !json5 => {
                    let help = "write it as an escape, such as \\t";
                    return Err(Error::new("a string holds a control character", help).at(text, at));
                }
                Some(_) => at += 1,
            }
        }
    }

    fn mask(&mut self, at: usize, with: &str) {
        self.text.to_mut().replace_range(at..at + with.len(), with);
    }

    /// The root value, or `None` if there are only spaces and comments.
    pub(super) fn parse(&self) -> Result<Option<ast::Value<'_>>> {
        let json5 = self.format == Format::Json5;
        let options = ParseOptions {
            allow_comments: self.format != Format::Json,
            allow_trailing_commas: self.format != Format::Json,
            allow_loose_object_property_names: json5,
            allow_missing_commas: false,
            allow_single_quoted_strings: json5,
            allow_hexadecimal_numbers: json5,
            allow_unary_plus_numbers: json5,
            allow_bare_decimal_point_numbers: json5,
            allow_non_finite_numbers: json5,
            allow_extended_string_escapes: json5,
        };
        match parse_to_ast(&self.text, &CollectOptions::default(), &options) {
            Ok(parsed) => Ok(parsed.value),
            Err(error) => Err(reword(&error).at(self.text.as_bytes(), error.range().start)),
        }
    }
}

/// The number in a `\uXXXX` escape at `at`.
fn code_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

fn reword(error: &ParseError) -> Error {
    match error.kind() {
        ParseErrorKind::TrailingCommasNotAllowed => {
            Error::new("this tool does not accept trailing commas in this file", "remove the comma")
        }
        ParseErrorKind::ExpectedStringObjectProperty => {
            Error::new("JSON does not allow a key without quotes", "put the key in double quotes")
        }
        // The parser's own wording can quote a part of the string.
        ParseErrorKind::String(_) => Error::new(
            "a string holds an escape that JSON does not have",
            "write a backslash as \\\\",
        ),
        kind => {
            Error::new(format!("invalid JSON: {}", kind.to_string().to_lowercase()), FIX_SYNTAX)
        }
    }
}

/// The comments in a piece of valid JSONC that starts between tokens.
pub(super) fn comments(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let (mut at, mut in_string) = (0, false);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b'/' if !in_string && let Some(len) = comment_len(&text[at..]) => {
                found.push(&text[at..at + len]);
                at += len - 1;
            }
            _ => {}
        }
        at += 1;
    }
    found
}
