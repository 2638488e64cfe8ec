//! What toml_edit's spans do not tell: where comments are, and how deep a text nests.

use crate::error::MAX_DEPTH;
use crate::list::comment_len;
use crate::{Error, Result};

/// Each comment, and each other byte outside strings, with its offset.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while matches!(bytes.get(at)?, b'"' | b'\'') {
            at += string_len(&bytes[at..]);
        }
        let start = at;
        at += if bytes[at] == b'#' { comment_len(&text[at..])? } else { 1 };
        Some((start, &bytes[start..at]))
    })
}

fn string_len(bytes: &[u8]) -> usize {
    let quote = bytes[0];
    let fence = &bytes[..if bytes.starts_with(&[quote; 3]) { 3 } else { 1 }];
    let mut at = fence.len();
    while let Some(&byte) = bytes.get(at) {
        if bytes[at..].starts_with(fence) {
            // A multi-line string may end in quotes of its own.
            let run = bytes[at..].iter().take_while(|&&byte| byte == quote).count();
            return at + if fence.len() == 3 { run } else { 1 };
        }
        if byte == b'\n' && fence.len() == 1 {
            return at;
        }
        at += if byte == b'\\' && quote == b'"' { 2 } else { 1 };
    }
    bytes.len()
}

/// The comments in a piece of TOML that starts between tokens.
pub(super) fn comments(text: &str) -> Vec<&str> {
    let comments = tokens(text).filter(|(_, token)| token.starts_with(b"#"));
    comments.map(|(at, token)| &text[at..at + token.len()]).collect()
}

/// toml_edit limits brackets and dotted keys apart, and their product can exhaust the stack.
pub(super) fn check_depth(text: &str) -> Result<()> {
    let mut open = Vec::new();
    let mut depth = 0;
    for (at, token) in tokens(text) {
        match token {
            b"." => depth += 1,
            b"{" | b"[" => {
                depth += 1;
                open.push(depth);
            }
            b"}" | b"]" => depth = open.pop().unwrap_or(0),
            b"," | b"\n" => depth = open.last().copied().unwrap_or(0),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Error::too_deep().at(text, at));
        }
    }
    Ok(())
}
