//! Several agents on one task.
//!
//! A [`CheckedPlan`], written or from `design`, becomes a `roster`. The `driver` gives each `task` to a
//! teammate on the shared scheduler. All that a crew knows is in its `store`, so any process can
//! look at it, write to its mailbox, or resume it.

mod brief;
mod budget;
mod check;
mod checkout;
mod consent;
mod copies;
pub mod design;
mod driver;
mod exchange;
mod memory;
mod merge;
mod overlap;
mod plan;
mod progress;
mod roster;
mod scope;
mod store;
mod task;
mod teammate;

pub use self::consent::WRITTEN_BY_MODEL;
pub use self::driver::{Crew, CrewWatcher, TEAMMATE_VARIABLE};

pub use self::plan::CheckedPlan;
pub use self::roster::{Member, PermissionMode, Roster};
pub use self::store::mail::MailMessage;
pub use self::store::overview::{Overview, TaskStatus, TaskView, TeammateView};
pub use self::store::queue::{CrewRequest, Decision};
pub use self::store::{RunOptions, StoredCrew};

/// At most `most` bytes of its start.
fn clipped(text: &str, most: usize) -> String {
    let (text, end) = (text.trim(), text.trim().floor_char_boundary(most));
    if end == text.len() { text.to_owned() } else { format!("{} [truncated]", &text[..end]) }
}
