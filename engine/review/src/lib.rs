//! Checks a team repo, and plans what a change to it does to everyone.

mod impact;
mod validate;

pub use self::impact::{Comparison, versions};
pub use self::validate::{
    Finding, Level, USUAL_VARIABLES, check_needs, findings, repo_at, validate,
};
