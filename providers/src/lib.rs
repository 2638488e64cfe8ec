//! How each AI coding tool takes a team's resources.
//!
//! A [`Provider`] is a pure function from a [`Delivery`] and [`Facts`] to claims and notices. The
//! forms that several tools share are in `shapes`; each tool is one file in `tools`.

pub mod applied;
mod bridges;
mod crews;
mod deliver;
mod delivery;
mod describe;
mod enforcement;
mod facts;
pub mod gates;
pub mod gateways;
pub mod import;
mod layout;
mod output;
mod overlaps;
mod permissions;
pub mod probe;
mod proven;
mod provider;
mod recall;
mod reverse;
mod shapes;
mod sharing;
mod shell;
mod tools;

pub use crews::add_built_ins;
pub use deliver::takes_plain_rules;
pub use deliver::{ToolOutput, deliver, folders, server_file, skill_folders};
pub use delivery::{Delivery, Env, Models, Support};
pub use describe::{Route, home_variables, moved_by, routes};
pub use enforcement::{EnforcedBy, Enforcement, enforcement};
pub use facts::{Facts, Files, Scope};
pub use output::{Output, Retired};
pub use proven::PROVEN;
pub use provider::Provider;
pub use recall::add_recall;
pub use reverse::{AgentEdit, AgentForm, AgentForms, agent_edit, new_agent, split_rule};
pub use shapes::frontmatter::scalar as yaml_scalar;
pub use shapes::server::LAUNCH_COMMAND;
pub use sharing::SkillFolder;
pub use shell::{SHELL_COMMAND, profiles};
pub use tools::{PROVIDERS, provider};
