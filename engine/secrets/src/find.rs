//! Finds the secrets in a text that their shape, their name or their place gives away.

use crate::matched::{Match, Sign};
use crate::{commands, named, places, shapes, unnamed};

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
