//! The built-in agent, against a scripted model.

mod boundary;
mod denied;
mod mcp_client;
pub(crate) mod mcp_serve;
mod models;
mod runs;
mod sandbox;
mod team;
pub(crate) mod tools;
mod work;

mod memory;
mod preflight;
mod skills;
mod wire;

use crate::support::model::Model;
use crate::support::{Member, Team};

/// A member in a project, with `model` to talk to. With `files`, they have joined a team of those.
fn project(files: &[(&str, &str)], model: &Model) -> (Team, Member) {
    let team = Team::with(files);
    let member = team.member(&[]);
    let member = if files.is_empty() { member } else { member.joined() };
    (team, model.serve(&member.in_project("shop")))
}
