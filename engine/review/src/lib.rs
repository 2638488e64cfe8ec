//! Checks a team repo, and plans what a change to it does to everyone.

mod impact;
mod roster;
mod suspicious;
mod unpinned;
mod validate;

pub use self::impact::{Comparison, read_versions};
pub use self::roster::{RosterEntry, read_roster};
pub use self::validate::{
    Finding, Level, USUAL_VARIABLES, check_needs, fetch_for_review, validate, validate_resources,
};
