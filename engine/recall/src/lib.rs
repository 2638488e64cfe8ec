//! Search over what a team knows.
//!
//! `words` turns any text into terms. `update` keeps an [`Index`] of them in step with what the
//! member receives, `query` decides which terms stand for the words asked, and `rank` scores them.

mod copies;
mod entry;
mod hit;
mod index;
mod library;
mod postings;
mod query;
mod rank;
mod relations;
mod snippet;
mod store;
#[cfg(test)]
mod tests;
mod update;
mod words;

pub use hit::{Hit, Related, SearchResults};
pub use index::Index;
pub use rank::{Depth, Search, THRESHOLD};
