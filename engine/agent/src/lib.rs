//! The built-in agent: one more consumer of a team's resources, bound by its policy.
//!
//! A [`Setup`] is what a directory offers. A [`Run`] loops between the `model` and the `tools`.
//! `authorize` judges each call, and the `store` records everything, so that a run can resume.

mod authorize;
mod budget;
mod clarify;
mod constraints;
mod conversation;
mod failure;
mod gated;
mod mcp;
mod memo;
mod memory;
mod mode;
mod model;
mod net;
mod options;
mod preflight;
mod prompt;
mod redact;
mod run;
mod sandbox;
mod schema;
mod serve;
mod settings;
mod setup;
mod skills;
mod spec;
mod store;
pub mod text;
mod tools;
mod trust;
mod words;

pub use budget::{Budget, NextCall, Spent};
pub use clarify::Clarification;
pub use constraints::RunConstraints;
pub use failure::{Category, Failure};
pub use gated::GatedCommand;
pub use memory::{Memories, Memory, MemoryTier};
pub use mode::AgentMode;
pub use model::{ModelAccess, describe, list_price, quote};
pub use options::{ContextProfile, Options};
pub use preflight::{Preflight, Routing, TokenBudget};
pub use run::{Ending, Run, Watcher, person};
pub use sandbox::{has_sandbox, private_paths, protected_paths, sandbox_warning};
pub use serve::{Http, serve};
pub use settings::AgentSettings;
pub use setup::{GIT_PLACES, Setup};
pub use skills::{SkillCopy, SkillOrigin, SkillPlace, SkillStatus, SkillSurvey};
pub use spec::object_schema;
pub use store::{AgentRuns, CallApproval, RunSummary, Status, StoredRun};
pub use teamai_base::Cancel;
pub use trust::Untrusted;
