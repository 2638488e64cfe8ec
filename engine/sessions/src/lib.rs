//! Takes the transcripts of AI coding tools to the team's archive.
//!
//! `read` finds sessions and turns them into `message`s, `scrub` takes out secrets and local paths,
//! and `package` lays out the files. A [`SessionPublisher`] decides which may leave, sends them,
//! and has them scored from a `digest`.

mod digest;
mod engine;
mod index;
mod message;
mod notes;
mod package;
mod publisher;
mod read;
mod scrub;
#[cfg(all(test, unix))]
#[path = "../../../tests/support/mod.rs"]
mod support;

pub use engine::Engine;
pub use index::Listed;
pub use notes::{note_no_judge, note_run, note_step, note_turn};
pub use package::Package;
pub use publisher::{
    ArchiveProgress, Due, Fate, Placed, Recorded, ScoringBatch, Sent, SessionPublisher,
};
pub use read::Session;
