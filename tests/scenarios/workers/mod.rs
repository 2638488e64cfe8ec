//! Prompt steps and teammates on each engine, and the planning of a crew.

mod built_in;
mod headless;
mod planning;
mod real;
mod skill;

use serde_json::{Value, json};

use crate::support::Team;

/// A team whose workflow `job` is one step with these fields, and a prompt that is its input `task`.
fn team(step: Value, files: &[(&str, &str)]) -> Team {
    let mut fields = json!({"id": "work", "prompt": "{{ inputs.task }}"});
    fields.as_object_mut().unwrap().extend(step.as_object().unwrap().clone());
    let workflow = json!({
        "schemaVersion": "v1alpha1", "name": "job", "description": "One step",
        "inputs": {"task": "string"}, "defaults": {"inputs": {"task": "Mend the kettle"}},
        "steps": [fields],
    });
    let text = serde_yaml::to_string(&workflow).unwrap();
    Team::with(&[files, &[("workflows/job.yaml", &text)]].concat())
}

const START: [&str; 3] = ["workflow", "start", "job"];
const POLICY: &str = "permissions/permissions.yaml";
