//! What a team writes, as typed resources that remember where they were written.
//!
//! [`read_team`] turns a list of files into a [`Team`]. It never fails as a whole: what cannot be
//! read becomes a [`Problem`], and `teamai-core` decides what that holds back for a given member.

mod address;
mod call_path;
mod command;
mod crew;
mod embedded;
mod excerpt;
mod folders;
mod forms;
mod hidden;
mod hook;
mod loadable;
mod manifest;
mod needs;
mod opt_out;
mod outside;
mod package;
mod permission;
mod problem;
mod profile;
mod read;
mod resource;
mod server;
mod sessions;
mod settings;
mod team;
mod text;
mod tool;
mod tree;
mod variable;
mod wildcard;
pub mod workflow;

pub use address::{Address, Kind, RECALL};
pub use call_path::call_path;
pub use command::{Command, CommandPiece};
pub use crew::{CrewPlan, CrewTask, Teammate};
pub use embedded::Embedded;
pub use folders::SOURCES_FOLDER;
pub use forms::Schema;
pub use hidden::hidden_characters;
pub use hook::{Builtin, BuiltinSetting, Event, Hook, Matcher};
pub use loadable::TeamScript;
pub use manifest::{Axis, Group, Members, Tags};
pub use needs::{Needs, NeedsError};
pub use opt_out::{OptOuts, Slip};
pub use outside::{Gap, LOCK_FILE, Pin, Subscription};
pub use package::Package;
pub use permission::{
    Anchor, Limit, Mode, PathPattern, Permission, RuleEffect, Subject, Sweep, ToolCall, ToolFilter,
    simple_commands,
};
use problem::Fallible;
pub use problem::{About, CheckName, Problem, Severity, Source};
pub use profile::{GatewayModel, Profile, Protocol};
pub use read::*;
pub use resource::{
    Agent, Alias, BUILT_IN_SOURCE, Body, CODEX_POLICY, Doc, Model, Relation, Resource, Rule,
    Secret, Skill, SkillFile,
};
pub use server::{Segment, Server, Transport, fill, in_home, segments};
pub use sessions::{Publish, Publishing, Scoring};
pub use settings::{Settings, ToolPaths};
pub use team::{Reference, References, Team, Tombstone};
pub use teamai_secrets::redact;
pub use text::{did_you_mean, listed, printable, yes_or_no};
pub use tool::TOOL_IDS;
pub use tree::{BlobId, Blobs, FileMode, TreeFile};
pub use variable::is_reserved_variable;
pub use workflow::Workflow;
