//! The built-in agent in a root that teamai has made inside its own folder.

use serde_json::json;

use super::{START, team};
use crate::support::model::{Model, call, calls, say};

#[test]
fn it_writes_in_its_scratch_folder_and_nowhere_else_in_teamais() {
    for mode in ["workspace-write", "danger-full-access"] {
        let team = team(json!({"workspace": "none", "mode": mode}), &[]);
        let member = team.member(&[]).joined();
        let paths = ["notes/a.md", "../beside", "~/.teamai/agent.yaml", ".git/config", ".teamai/x"];
        let writes = paths.map(|path| ("Write", json!({"file_path": path, "content": "x"})));
        let model = Model::new([calls(&writes), say("Done.")]);
        model.serve(&member).run(&START).ok();
        let is_refused: Vec<bool> = model.results().iter().map(|it| it.starts_with('!')).collect();
        assert_eq!(is_refused, [false, true, true, true, true], "{:?}", model.results());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn its_commands_do_the_same() {
    let team = team(json!({"workspace": "none", "mode": "allow"}), &[]);
    let member = team.member(&[]).joined();
    let script = "for f in here ../beside \"$HOME/.teamai/top\"; do touch \"$f\" && echo \"wrote $f\"; done 2>&-; :";
    let model = Model::new([call("Bash", json!({"command": script})), say("Done.")]);
    model.serve(&member).run(&START).ok();
    assert_eq!(model.results()[0].trim(), "wrote here");
}

#[test]
fn a_root_that_the_member_names_there_stays_protected() {
    let team = team(json!({}), &[]);
    let member = team.member(&[]).joined();
    member.write("~/.teamai/team-scripts/deep/keep", "");
    let model = Model::new([call("Write", json!({"file_path": "hook.sh", "content": "x"}))]);
    let member = model.serve(&member).at("~/.teamai/team-scripts/deep");
    member.run(&["run", "Write it", "--permission-mode", "workspace-write"]).ok();
    assert!(model.results()[0].contains("is protected") && !member.has("hook.sh"));
}
