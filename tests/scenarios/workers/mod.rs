//! Prompt steps and teammates on each engine, and the planning of a crew.

mod built_in;
mod headless;
mod planning;
mod real;
mod script;
mod skill;

use serde_json::Value;

use crate::support::Team;

fn team(step: Value, files: &[(&str, &str)]) -> Team {
    script::one_step("job", step, files)
}

const START: [&str; 3] = ["workflow", "start", "job"];
const POLICY: &str = "permissions/permissions.yaml";
