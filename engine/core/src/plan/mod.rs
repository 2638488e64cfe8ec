//! Makes plans. Nothing here can write to a tool: that takes `apply`, and a [`PreparedPlan`].
//!
//! `sync`, `removal` and `undo` differ in what they desire. From there each pairs wants with records
//! (`step`), looks at the disk (`observe`), decides each place (`judge`), and then applies the rules
//! that span places (`together`).

mod evidence;
mod exclude;
mod gate;
mod guard;
mod history;
mod judge;
mod local;
mod moves;
mod observe;
mod present;
mod proposal;
mod removal;
mod retired;
mod shared_home;
mod site;
mod staying;
mod step;
mod sync;
mod together;
mod undo;
mod withdraw;

pub(crate) use evidence::Receipt;
pub(crate) use gate::{Approved, Baseline, Consent, unpinned};
pub(crate) use guard::{is_guard, is_guarded};
pub(crate) use history::earlier_wants;
pub(crate) use judge::Texts;
pub use local::Local;
pub(crate) use observe::{
    FileStat, Observer, Probe, Snapshot, document_problem, found_value, is_executable, read_file,
    strictest, value_bytes,
};
pub(crate) use observe::{bytes_value, current_bytes};
pub(crate) use proposal::Part;
pub use proposal::{Placement, PreparedPlan};
pub use removal::Removal;
pub(crate) use site::{DesiredEntry, PlanContext, rebase};
pub(crate) use step::Step;
pub use sync::{PlanFilter, Request};
pub(crate) use together::{edited, unit};
