//! The engine: from a team's commit to a member's disk.
//!
//! An [`Install`] is a team joined in one scope. A [`LockedState`] locks the home, makes a [`PreparedPlan`]
//! and applies it; there is no other way to write to a tool.

mod apply;
mod archive;
mod config;
mod contribute;
mod copies;
mod credit;
mod desire;
mod doctor;
mod drafts;
mod effects;
mod env;
mod files;
mod gate;
mod git;
mod graph;
mod impact;
mod import;
mod install;
mod join;
mod knowledge;
mod ledger;
mod managed;
mod models;
mod nested;
mod offer;
mod opt_out;
mod outfit;
mod plan;
mod push;
mod recall_switch;
mod session;
mod single_repo;
mod sources;
mod takeover;
mod team_yaml;
mod validate;

pub use apply::{Applied, applied_permissions_to, renew_program_copy};
pub use archive::{Archive, ReadArchive, SessionNote, SessionNotes, SessionPolicy, SetBy, Starter};
pub use config::{Config, ConfigEdit};
pub use contribute::{Contribution, Learning, Posted, Queue};
pub use copies::Withdrawal;
pub use credit::{Credit, DocumentUse, Mention, Recalled, Reporting, ResourceUse, Tracker, Usage};
pub use doctor::{Check, Diagnosis, Fault, Guard, Hold, Note, Tool, ToolState, Weight};
pub use drafts::{Draft, Drafts, Edited};
pub use effects::{Declared, Installation, Packages, PostPull};
pub use env::{Environment, Loaded, Origin, SecretStorage, Secrets, Setting, Values};
pub use gate::{env_files, masking_gate, read_credentials, sending_gate};
pub use git::{Commits, Fetched, Git, Network, Push, Remote, Snapshot, TeamRepo};
pub use graph::{Audience, Definition, Drawing, Explanation, Graph, Line, Selection, Shape};
pub use impact::{Comparison, Versions};
pub use import::{Import, Imported, Skipped, Sources, Status};
pub use install::{Install, Revision};
pub use join::{Joining, NewFile};
pub use knowledge::{Corpus, Item, Knowledge, KnowledgeKind};
pub use ledger::Run;
pub use models::{Catalog, NewKey, NewProfile, Switch, Switched};
pub use offer::{
    ChangeRequest, ChangeRequestState, CodedError, Delivered, Prepared, PushedBranch, Registered,
    ScratchClone,
};
pub use opt_out::PublishingConsent;
pub use outfit::{AgentResources, Policy, TeamServer};
pub use plan::{Local, Placement, PlanFilter, PreparedPlan, Removal, Request};
pub use push::{Outgoing, Pushable, Stuck};
pub use recall_switch::{DecidedBy, RecallSwitch};
pub use session::{InstallStatus, LockedState, Progress};
pub use single_repo::{Layout, fresh_clone};
pub use sources::{NewSource, SourceChange};
pub use takeover::has_bare_hook;
pub use validate::{Finding, Level};

/// The file in an install's data folder that holds one line for the member, when the last
/// automatic pull needs their attention.
pub const ATTENTION_FILE: &str = "attention.txt";
