//! The engine: from a team's commit to a member's disk.
//!
//! An [`Install`] is a team joined in one scope. A [`Session`] locks the home, makes a [`Proposal`]
//! and applies it; there is no other way to write to a tool.

mod access;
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
mod error;
mod gate;
mod git;
mod graph;
mod impact;
mod import;
mod install;
mod join;
mod knowledge;
mod ledger;
mod machine;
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

pub use access::{keep_access, replace_file};
pub use apply::Applied;
pub use archive::{Archive, ReadArchive, SessionNote, SessionNotes, SessionPolicy, SetBy, Starter};
pub use config::{Config, ConfigEdit};
pub use contribute::{Contribution, Learning, Posted, Queue};
pub use copies::Withdrawal;
pub use credit::{Credit, DocumentUse, Mention, Recalled, Reporting, ResourceUse, Tracker, Usage};
pub use doctor::{Check, Diagnosis, Fault, Guard, Hold, Note, Tool, ToolState, Weight};
pub use drafts::{Draft, Drafts, Edited};
pub use effects::{Declared, Installation, Packages, PostPull};
pub use env::{Environment, Kept, Loaded, Origin, Secrets, Setting, Values};
pub use error::Error;
pub use gate::read_credentials;
pub use git::{Commits, Fetched, Git, Network, Push, Remote, Snapshot, TeamRepo};
pub use graph::{Audience, Definition, Drawing, Explanation, Graph, Line, Selection, Shape};
pub use impact::{Comparison, Versions};
pub use import::{Import, Imported, Skipped, Sources, Status};
pub use install::{Install, Revision};
pub use join::{Joining, NewFile};
pub use knowledge::{Holdings, Item, Knowledge, Shelf};
pub use ledger::Run;
pub use machine::{Machine, Workspace, is_program, real_path};
pub use models::{Catalog, NewKey, NewProfile, Switch, Switched};
pub use offer::{Bench, Delivered, Offer, OfferState, Prepared, Registered, Sent, Setback};
pub use opt_out::Say;
pub use outfit::{Outfit, Policy, TeamServer};
pub use plan::{Local, Placement, Proposal, Removal, Request, Share};
pub use push::{Outgoing, Pushable, Stuck};
pub use recall_switch::{DecidedBy, RecallSwitch};
pub use session::{Progress, Session, Standing};
pub use single_repo::Layout;
pub use sources::{NewSource, SourceChange};
pub use validate::{Finding, Level};

/// The file in an install's data folder that holds one line for the member, when the last
/// automatic pull needs their attention.
pub const ATTENTION_FILE: &str = "attention.txt";
