//! What every crate that does I/O builds on: the error, the machine, and one each of an atomic
//! write, a versioned state file, a JSON-lines log, a run folder and process supervision.

pub mod access;
mod cancel;
mod checkout;
pub mod disk;
mod error;
pub mod hard_links;
pub mod json;
pub mod jsonl;
pub mod lists;
mod locations;
mod machine;
mod paths;
pub mod process;
pub mod runs;
mod stat;
pub mod state;
pub mod system;
pub mod threads;
pub mod words;
mod workspace;

pub use cancel::{Cancel, TICK};
pub use checkout::Checkout;
pub use error::{Cause, CheckFailure, Error, Result, file_problem, io_help};
pub use locations::{Locations, Move};
pub use machine::Machine;
pub use paths::{dashed, is_inside, is_program, real_path};
pub use stat::{FileStat, is_executable};
pub use workspace::{Workspace, older_slug};
