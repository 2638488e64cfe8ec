//! The built-in agent, against a scripted model.

use crate::support::agent::project;

mod mcp_client;
pub(crate) mod mcp_serve;
mod models;
mod runs;
mod sandbox;
mod team;
pub(crate) mod tools;

mod memory;
mod preflight;
mod skills;
