//! Sets a byte order mark aside, and refuses encodings that an edit would corrupt.
//!
//! An edit splices the member's own bytes and never encodes, so nothing is decoded here either.

use crate::{Error, Format, Result};

const HELP: &str = "save the file as UTF-8";

/// The UTF-8 byte order mark, if any, and the rest.
pub(crate) fn split_bom(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    // Without a byte order mark, the zero half of the first character gives UTF-16 away.
    if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..]) {
        return Err(Error::new("the file is encoded as UTF-16 or UTF-32", HELP).at(bytes, 0));
    }
    // A program that takes the mark for text saves the file with one more.
    let marks = bytes.chunks(3).take_while(|chunk| *chunk == "\u{feff}".as_bytes()).count();
    Ok(bytes.split_at(3 * marks))
}

/// The text of a document that is to be parsed. The parsers of TOML and YAML take over a hundred
/// times its size in memory; JSON, which tools do fill with megabytes, has a limit of its own.
pub(crate) fn text(format: Format, body: &[u8]) -> Result<&str> {
    const MOST_MIB: usize = 4;
    if matches!(format, Format::Toml | Format::Yaml) && body.len() > MOST_MIB << 20 {
        let message = format!("the file is over the limit of {MOST_MIB} MiB");
        return Err(Error::new(message, "remove what is no longer needed from it"));
    }
    utf8(body)
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        Error::new("the file is not valid UTF-8", HELP).at(bytes, error.valid_up_to())
    })
}
