//! Joining a team, checking an install, and leaving.

mod doctor;
mod join;
mod layout;
mod migrate;
mod new_address;
mod roster;
mod uninstall;

pub use self::doctor::{
    Check, Diagnosis, Guard, GuardStatus, Note, NoteKind, ToolInfo, ToolState, diagnose,
};
pub use self::join::{Joining, NewFile, find_or_set_up, seed_team_repo};
pub use self::layout::SingleRepoLayout;
pub use self::migrate::migrate;
pub use self::roster::{register_member, update_member};
pub use self::uninstall::forget_install;
