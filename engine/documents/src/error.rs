//! The one error type, and the messages that several formats share.

/// How deep a document may nest. It bounds every recursion in this crate.
pub(crate) const MAX_DEPTH: usize = 128;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a document is left alone. It never quotes the document, which may hold tokens.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    /// The fix.
    pub help: String,
    /// Line and column, from 1.
    pub position: Option<(usize, usize)>,
    /// The file is sound, but written in a way that is not edited, and `help` has the lines for
    /// the member to write. It is a notice, not a failure. The lines hold the values that the
    /// caller passed, so the caller must mask any secret in them.
    pub by_hand: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Error { message: message.into(), help: help.into(), position: None, by_hand: false }
    }

    /// Points at a byte of `text`. Columns count characters, as editors do.
    pub(crate) fn at(mut self, text: impl AsRef<[u8]>, offset: usize) -> Self {
        let text = text.as_ref();
        let before = &text[..offset.min(text.len())];
        let line = before.iter().filter(|&&byte| byte == b'\n').count();
        let last = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        self.position = Some((line + 1, String::from_utf8_lossy(last).chars().count() + 1));
        self
    }

    /// Points a syntax error at `offset`. Where the cause may be one that nobody can see, the help
    /// names that. A pasted space often shows as a fault on the next line.
    pub(crate) fn of_syntax(mut self, text: &str, offset: usize) -> Self {
        let number = text[..text.floor_char_boundary(offset)].matches('\n').count();
        let mut near = text.lines().enumerate().take(number + 1).skip(number.saturating_sub(1));
        let is_odd = |c: &char| *c == '\r' || (c.is_whitespace() && !c.is_ascii());
        match near.find_map(|(index, line)| Some((index + 1, line.chars().find(is_odd)?))) {
            Some((_, '\r')) => self.help = "save the file with LF or CRLF line endings".into(),
            Some((line, space)) => {
                let code = u32::from(space);
                self.help += &format!("; line {line} has U+{code:04X}, which is not a plain space");
            }
            None => {}
        }
        self.at(text, offset)
    }

    /// The fault is in what was asked for, not in the document.
    pub(crate) fn unwritable(message: &str) -> Self {
        Error::new(message, "correct the team resource that this entry comes from")
    }

    /// `path` comes from the caller, so naming it quotes nothing of the member's.
    pub(crate) fn wrong_type(path: &[String], wanted: &str) -> Self {
        let name = if path.is_empty() { "the top level" } else { &format!("`{}`", path.join(".")) };
        Error::new(format!("{name} is not {wanted}"), format!("make it {wanted}, or remove it"))
    }

    pub(crate) fn duplicate(key: &str) -> Self {
        Error::new(format!("the key `{key}` appears twice"), "merge the two into one")
    }

    pub(crate) fn too_deep() -> Self {
        let message = format!("the file is nested more than {MAX_DEPTH} levels deep");
        Error::new(message, "remove or flatten the deeply nested value")
    }

    pub(crate) fn unverified() -> Self {
        Error::new(
            "the edit would not have changed exactly the intended entries, so it was not made",
            "make the change by hand, and report the file's layout as a bug in teamai",
        )
    }
}
