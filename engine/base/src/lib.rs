//! What every crate that does I/O builds on: the error, the machine, and one way each to write a
//! file and to keep state.

pub mod access;
mod checkout;
pub mod disk;
mod error;
mod machine;
mod paths;
pub mod state;
mod workspace;

pub use checkout::Checkout;
pub use error::{Cause, Error, io_help};
pub use machine::Machine;
pub use paths::{dashed, is_program, real_path};
pub use workspace::{Workspace, older_slug};
