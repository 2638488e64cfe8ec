//! The kernel: from a team's commit to a member's disk. Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | [`repo`] | Git, and reading a team at a commit |
//! | [`graph`] | The team as a graph, and the desired state of one member |
//! | [`install`] | A team joined in one scope: its config, remote and stored values |
//! | [`ledger`] | What was delivered |
//! | [`plan`] | Compares desired, recorded and found. It cannot write |
//! | [`apply`] | Writes |
//! | [`sync`] | Composes these into a pull, a removal or an undo |

pub mod apply;
pub mod graph;
pub mod install;
pub mod ledger;
pub mod plan;
pub mod repo;
pub mod sync;

pub use self::apply::{Progress, applied_permissions_to, renew_program_copy};
pub use self::graph::{Audience, DecidedBy, Graph, RecallSwitch, Selection};
pub use self::install::{
    ATTENTION_FILE, Config, ConfigEdit, Environment, Install, Loaded, PublishingConsent,
    SecretStorage, Secrets, ValueOrigin, Values, env_files, fresh_clone, masking_gate,
    read_credentials, sending_gate,
};
pub use self::ledger::PastApply;
pub use self::plan::{PlanFilter, Request, Switch};
pub use self::repo::{Commits, Fetched, Git, Network, Push, Remote, Revision, Snapshot, TeamRepo};
pub use self::sync::{
    AgentResources, Applied, Catalog, Declared, InstallStatus, Installation, Local, LockedState,
    NewKey, NewProfile, Packages, Placement, PostPull, PreparedPlan, Removal, Switched, TeamPolicy,
    TeamServer, Withdrawal, has_bare_hook,
};
