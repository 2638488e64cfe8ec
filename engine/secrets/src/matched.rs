//! What each finder reports: where a secret is, and what gave it away.

use std::ops::Range;

/// What gave a secret away, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    Shape,
    /// Only the secret itself can stand there, as after `DB_PASS=`, so an ordinary word counts too.
    SurePlace,
    Place,
    /// Enough to mask it in a session, and not to hide it from a reviewer or to refuse a file.
    Hint,
}

/// A secret in a text.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) range: Range<usize>,
    pub(crate) label: &'static str,
    pub(crate) sign: Sign,
}

impl Match {
    /// The same in a text that has `offset` more bytes before it.
    pub(crate) fn moved(self, offset: usize) -> Self {
        Self { range: offset + self.range.start..offset + self.range.end, ..self }
    }

    pub(crate) fn by_place(range: Range<usize>, label: &'static str) -> Self {
        Self { range, label, sign: Sign::Place }
    }

    pub(crate) fn by_sure_place(range: Range<usize>, label: &'static str) -> Self {
        Self { range, label, sign: Sign::SurePlace }
    }
}
