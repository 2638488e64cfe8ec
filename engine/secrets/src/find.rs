//! Finds the secrets in a text that their shape, their name or their place gives away.

use std::ops::Range;

use crate::{commands, named, places, shapes, unnamed};

/// What gave a secret away, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    Shape,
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
    pub(crate) fn by_place(range: Range<usize>, label: &'static str) -> Self {
        Self { range, label, sign: Sign::Place }
    }
}

/// Those of the [`Sign::Shape`] alone, which take the least time to find.
pub(crate) fn find_shapes(text: &str) -> Vec<Match> {
    let mut found = Vec::new();
    shapes::find(text, &mut found);
    found.retain(|it| it.sign == Sign::Shape);
    found
}

/// By their starts. They may overlap.
pub(crate) fn find(text: &str) -> Vec<Match> {
    let mut found = Vec::new();
    for finder in [places::find, shapes::find, named::find, commands::find, unnamed::find] {
        finder(text, &mut found);
    }
    found.retain(|it| !it.range.is_empty());
    found.sort_by_key(|it| (it.range.start, it.sign == Sign::Hint));
    found
}
