//! Sets a byte order mark aside, and refuses encodings that an edit would corrupt.

use crate::{Error, Format};

const HELP: &str = "save the file as UTF-8";

/// The UTF-8 byte order mark, if any, and the rest.
pub(crate) fn split_bom(bytes: &[u8]) -> Result<(&[u8], &[u8]), Error> {
    let encoding = match bytes {
        [0xEF, 0xBB, 0xBF, ..] => {
            // A program that takes the mark for text saves the file with one more.
            let marks = bytes.chunks(3).take_while(|chunk| **chunk == bytes[..3]).count();
            return Ok(bytes.split_at(3 * marks));
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "UTF-32",
        // Without a byte order mark, the zero half of the first character gives it away.
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..] => "UTF-16",
        _ => return Ok((&[], bytes)),
    };
    Err(Error::new(format!("the file is encoded as {encoding}"), HELP).at(bytes, 0))
}

/// The text of a document that is to be parsed. The parsers of TOML and YAML take over a hundred
/// times its size in memory; JSON, which tools do fill with megabytes, has a limit of its own.
pub(crate) fn text(format: Format, body: &[u8]) -> Result<&str, Error> {
    const MOST_MIB: usize = 4;
    if matches!(format, Format::Toml | Format::Yaml) && body.len() > MOST_MIB << 20 {
        let message = format!("the file is over the limit of {MOST_MIB} MiB");
        return Err(Error::new(message, "remove what is no longer needed from it"));
    }
    utf8(body)
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        Error::new("the file is not valid UTF-8", HELP).at(bytes, error.valid_up_to())
    })
}
