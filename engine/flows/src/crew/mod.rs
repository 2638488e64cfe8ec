//! Several agents on one task.
//!
//! A [`Plan`], written or from `design`, becomes a `roster`. The `engine` gives each `task` to a
//! teammate on the shared scheduler. All that a crew knows is in its `store`, so any process can
//! look at it, write to its mailbox, or resume it.

mod brief;
mod check;
mod checkout;
mod consent;
mod copies;
pub mod design;
mod engine;
mod fence;
mod lead;
mod mail;
mod memory;
mod merge;
mod overlap;
mod overview;
mod plan;
mod progress;
mod purse;
mod queue;
mod roster;
mod seat;
mod store;
mod talk;
mod task;

pub use self::consent::WRITTEN_BY_MODEL;
pub use self::engine::{Crew, TEAMMATE_VARIABLE, Watcher};
pub use self::mail::MailMessage;
pub use self::overview::{Overview, TaskStatus, TaskView, TeammateView};
pub use self::plan::Plan;
pub use self::queue::{Decision, Request};
pub use self::roster::{Member, PermissionMode, Roster};
pub use self::store::{RunOptions, Stored};

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Without the values that the set-up knows as secret, and without what looks like a credential.
pub fn masked(setup: &teamai_agent::Setup, text: &str) -> String {
    teamai_schemas::redact(&setup.mask(text)).into_owned()
}

/// At most `most` bytes of its start.
fn clipped(text: &str, most: usize) -> String {
    let (text, end) = (text.trim(), text.trim().floor_char_boundary(most));
    if end == text.len() { text.to_owned() } else { format!("{} [truncated]", &text[..end]) }
}
