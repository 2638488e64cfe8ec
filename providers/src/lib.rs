//! How each AI coding tool takes a team's resources.
//!
//! A [`Provider`] is a table of facts and pure functions about one tool, and each is one file in
//! `tools`. The forms that several tools share are in `shapes`. [`deliver`] turns a [`Delivery`] and
//! [`Facts`] into claims and notices, and `reverse` and [`import`] go the other way.

pub mod applied;
mod bridges;
mod built_in;
mod deliver;
mod delivery;
mod describe;
mod enforcement;
mod facts;
pub mod gates;
pub mod gateways;
pub mod import;
mod layout;
mod links;
mod loading;
mod output;

pub mod probe;
mod proven;
mod provider;

mod reverse;
mod shapes;

mod shell;
mod tools;

pub use built_in::add_built_ins;
pub use deliver::skills::SkillFolder;
pub use deliver::{deliver, folders, relink, skill_folders, takes_plain_rules};
pub use delivery::{Delivery, Models, Support, TeamEnv};
pub use describe::{Route, moved_by, routes};
pub use enforcement::{EnforcedBy, Enforcement, enforcement};
pub use facts::{Facts, Files, PolicyFile, PolicySource, Scope};
pub use links::{Links, Relink};
pub use loading::{Loading, standing_text};
pub use output::{Output, Retired, ToolOutput};
pub use proven::PROVEN;
pub use provider::{MEMBERS_KEYS, Provider};

pub use reverse::{AgentEdit, AgentForm, AgentForms, agent_edit, new_agent, split_rule};
pub use shapes::escape::unescaped;
pub use shapes::frontmatter::scalar as yaml_scalar;
pub use shapes::server::LAUNCH_COMMAND;

pub use shell::{SHELL_COMMAND, profiles};
pub use tools::{PROVIDERS, provider, vs_code_servers};

use crate::facts::Slot;
