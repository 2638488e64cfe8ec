//! The published JSON Schemas are current, and say what the program does.

use std::fs;
use std::path::Path;

use jsonschema::Validator;
use serde_json::Value;

use crate::support::{Member, Team, skill};

fn published() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/schemas/json"))
}

fn validator(member: &Member, name: &str) -> Validator {
    jsonschema::validator_for(&member.run(&["schema", name]).ok().json()).unwrap()
}

fn files(folder: &Path) -> Vec<(String, String)> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    let mut files: Vec<_> = folder.read_dir().unwrap().flatten().map(read).collect();
    files.sort();
    files
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let team = Team::empty();
    let member = team.member(&[]);
    if std::env::var_os("TEAMAI_UPDATE_SCHEMAS").is_some() {
        member.run(&["schema", "--out", published().to_str().unwrap()]).ok();
    }
    member.run(&["schema", "--out", "vendored", "--dry-run"]).ok();
    assert!(!member.has("vendored"));
    member.run(&["schema", "--out", "vendored"]).ok();
    let generated = files(&member.path("vendored"));
    assert!(
        generated == files(published()),
        "schemas/json is stale: run this test with TEAMAI_UPDATE_SCHEMAS=1"
    );
    for (name, text) in generated {
        assert!(jsonschema::meta::is_valid(&serde_json::from_str(&text).unwrap()), "{name}");
    }
    member.run(&["schema", "hook"]).exits(1).says("Did you mean `hooks`?");
}

#[track_caller]
fn assert_fits(member: &Member, name: &str, mut output: Value) {
    let schema = validator(member, name);
    let errors: Vec<String> = schema.iter_errors(&output).map(|error| error.to_string()).collect();
    assert_eq!(errors, [""; 0]);
    output["changes"][0]["action"] = "explode".into();
    assert!(!schema.is_valid(&output));
}

#[test]
fn real_plans_fit_their_schemas() {
    let team = Team::with(&[("rules/a.md", "A\n"), ("skills/s/SKILL.md", &skill("s", "Go."))]);
    team.write("manifest/roles.yaml", "roles: [{id: web}]\n").push();
    let member = team.member(&["claude", "codex"]).joined();
    team.remove("skills/s")
        .write("rules/a.md", "Be brief.\n".repeat(50))
        .write("agents/broken.yaml", "name: [");
    team.write("hooks/hooks.yaml", "hooks: [{id: a, event: Notification, command: 'true'}]\n");
    team.write("env/secrets.yaml", "secrets: [{key: TOKEN}]\n");
    team.write(
        "mcp/mcp.yaml",
        "servers: [{name: a, transport: stdio, command: x, args: ['${TOKEN}']}]\n",
    )
    .push();

    let plan = member.plan();
    assert!(
        ["changes", "code", "notices", "problems"].iter().all(|key| plan[key][0].is_object()),
        "{plan}"
    );
    assert_fits(&member, "plan", plan);

    let repo = team.work.to_str().unwrap();
    let check = |filled: &[&str]| {
        let plan = member
            .run(&["plan", "--base", "HEAD~", "--repo", repo, "--deny", "runs-code", "--json"])
            .json();
        assert!(filled.iter().all(|key| plan[key][0].is_object()), "{plan}");
        assert_fits(&member, "pull-request-plan", plan);
    };
    check(&["changes", "risks", "secrets", "notices", "problems", "denied"]);
    team.remove("agents").write("env/nobody/env.yaml", "variables: [{key: A, value: b}]\n");
    check(&["context", "unreached"]);
}
