//! A script in the place of each headless tool. The tests of teamai-flows use it too.

use serde_json::{Value, json};

use crate::support::{Member, Team};

/// A team whose workflow `name` is one step with these fields, and a prompt that is its input `task`.
pub(crate) fn one_step(name: &str, step: Value, files: &[(&str, &str)]) -> Team {
    let mut fields = json!({"id": "work", "prompt": "{{ inputs.task }}"});
    fields.as_object_mut().unwrap().extend(step.as_object().unwrap().clone());
    let workflow = json!({
        "schemaVersion": "v1alpha1", "name": name, "description": "One step",
        "inputs": {"task": "string"}, "defaults": {"inputs": {"task": "Mend the kettle"}},
        "steps": [fields],
    });
    let text = serde_yaml::to_string(&workflow).unwrap();
    Team::with(&[files, &[(&*format!("workflows/{name}.yaml"), &text)]].concat())
}

/// One of these lines means something to each of the three.
pub(crate) const BEGIN: &str = r#"echo '{"type":"system","subtype":"init","session_id":"s1"}
{"type":"thread.started","thread_id":"s1"}
{"type":"step_start","sessionID":"s1"}'"#;

pub(crate) const END: &str = r#"echo '{"type":"result","subtype":"success","result":"Done."}
{"type":"turn.completed"}
{"type":"step_finish","part":{"reason":"stop"}}'"#;

pub(crate) fn with_tools(team: &Team, script: &str) -> Member {
    let member = team.member(&[]).joined().in_project("app");
    let record = r#"printf '%s\n' "$@" > ~/arguments; cat > ~/prompt; env > ~/variables"#;
    member.write("~/script", format!("#!/bin/sh\n{record}\n{script}\n"));
    // A copy by another process, since a file that this one has open for writing cannot be run.
    let mut install = member.program("sh");
    install.args([
        "-c",
        "cd; mkdir bin; for t in claude codex opencode; do install script bin/$t; done",
    ]);
    member.finish(install, None).ok();
    let path = format!("{}:{}", member.path("~/bin").display(), std::env::var("PATH").unwrap());
    member.with("PATH", path)
}

pub(crate) fn arguments(member: &Member) -> Vec<String> {
    member.read("~/arguments").lines().map(str::to_owned).collect()
}
