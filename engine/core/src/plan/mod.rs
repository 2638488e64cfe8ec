//! The parts of planning. Nothing here can write.
//!
//! A planner in `sync` gets the desired entries from `context`, pairs them with records (`step`), looks
//! at the disk (`observe`), decides each place (`judge`), and applies the rules that span places (`together`).

mod approval;
mod context;
pub(crate) mod displace;
mod evidence;
pub(crate) mod exclude;
pub(crate) mod guard;
mod history;
mod judge;
mod managed;
pub(crate) mod moves;
mod observe;
mod part;
mod power_cut;
mod present;
mod rehearsal;
mod request;
pub(crate) mod retired;
mod room;
mod shared_home;
pub(crate) mod staying;
mod step;
pub(crate) mod together;
pub(crate) mod withdraw;

pub(crate) use self::approval::consent::Consent;
pub(crate) use self::approval::{
    Unapproved, apply_holds, hold_unapproved, inject_command, unpinned,
};
pub use self::context::PlanContext;
pub(crate) use self::context::{DesiredEntry, Retired, Wants, ids};
pub(crate) use self::evidence::{Evidence, Receipt};
pub use self::history::earlier_wants;
pub use self::judge::Texts;
pub(crate) use self::judge::{Judge, ResourceFlags};
pub(crate) use self::observe::{
    Observer, Probe, bytes_value, document_problem, entry_value, found_value, strictest,
    value_bytes, value_fingerprint,
};
pub use self::observe::{SharedBytes, current_bytes, read_file};
pub(crate) use self::part::{PlanPart, change};
pub(crate) use self::present::Presenter;
pub(crate) use self::rehearsal::edited;
pub use self::request::{PlanFilter, Request, Switch};
pub(crate) use self::request::{kind_of, problem_is_covered};
pub(crate) use self::shared_home::unfinished;
pub use self::step::Step;
pub(crate) use self::step::{observe, observe_changed, pair, without_stale_stats};
pub use self::together::unit;
