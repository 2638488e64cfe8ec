//! The built-in agent: one more consumer of a team's resources, bound by its policy.
//!
//! A [`Setup`] is what a directory offers. A [`Run`] loops between the `model` and the `tools`;
//! each call passes the `gate`, and all of it is recorded in the `store`, from which a run resumes.

mod budget;
mod cancel;
mod clarify;
mod conversation;
mod errand;
mod failure;
mod gate;
mod lend;
mod mcp;
mod memory;
mod mode;
mod model;
mod options;
mod preflight;
mod prompt;
mod redact;
mod run;
mod sandbox;
mod schema;
mod settings;
mod setup;
mod skills;
mod store;
mod ties;
mod tools;
mod trust;
mod words;

pub use budget::{Budget, Spent};
pub use cancel::Cancel;
pub use clarify::Clarification;
pub use errand::GatedCommand;
pub use failure::{Category, Failure};
pub use mcp::{Http, serve};
pub use memory::{Memories, Memory, MemoryTier};
pub use mode::Mode;
pub use model::Access;
pub use options::{ContextProfile, Options};
pub use preflight::{Preflight, Routing, TokenBudget};
pub use run::{Ending, Question, Run, Watcher, person};
pub use settings::Settings;
pub use setup::Setup;
pub use skills::{SkillCopy, SkillOrigin, SkillPlace, SkillStatus, SkillSurvey};
pub use store::{Approval, Status, Store, Stored, Summary};
pub use ties::RunConstraints;
pub use trust::Untrusted;
