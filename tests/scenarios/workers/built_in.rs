//! The built-in agent in a root that teamai has made inside its own folder.

use serde_json::json;

use super::{START, team};
use crate::support::model::{Model, call, calls, say};

/// In single-repo mode the root is the `.teamai` folder of a clone, which is itself in `~/.teamai`.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn it_and_its_commands_write_only_in_a_clones_team_folder() {
    let workflow = "schemaVersion: v1alpha1\nname: job\ndescription: d\nsteps:\n  \
        - {id: work, prompt: Write, mode: allow, workspace: {team: {branch: b}}}\n";
    let team = crate::support::Team::empty();
    team.write(".teamai/teamai.yaml", "team: app\nrepo: acme/app\nmode: self\n");
    team.write(".teamai/workflows/job.yaml", workflow).push();
    let member = team.member(&[]).sandboxed();
    member.git(&["clone", "--quiet", &member.remote, "app"]);
    let member = member.at("~/app");
    member.run(&["init", "."]).ok();

    let script = r#"for f in here ../beside ../.git/x "$HOME/.teamai/top"; do touch "$f" && echo "wrote $f"; done 2>&-; git log -1 >/dev/null && ! cat "$HOME"/.teamai/workflows/runs/*/run.json 2>&-"#;
    let write = |path| ("Write", json!({"file_path": path, "content": "x"}));
    let all = [("Bash", json!({"command": script})), write("docs/a.md"), write("../.git/config")];
    let model = Model::new([calls(&all), say("Done.")]);
    model.serve(&member).run(&START).ok();
    let results = model.results();
    assert_eq!(results[0].trim(), "wrote here");
    assert!(!results[1].starts_with('!') && results[2].contains("is protected"), "{results:?}");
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
