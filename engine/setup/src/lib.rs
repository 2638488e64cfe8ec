//! Joining a team, checking an install, and leaving.

mod doctor;
mod join;
mod layout;
mod migrate;
mod uninstall;

pub use self::doctor::{Check, Diagnosis, Guard, Hold, Note, Tool, ToolState, Weight, diagnose};
pub use self::join::{Joining, NewFile, find_or_set_up, register, seed};
pub use self::layout::Layout;
pub use self::migrate::migrate;
pub use self::uninstall::leave;
