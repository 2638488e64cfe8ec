//! Which provider, model and key a run gets, and `run --setup`.

use serde_json::json;

use super::project;
use crate::support::model::{KEY, Model};
use crate::support::{Member, Team};

const SETTINGS: &str = "~/.teamai/agent.yaml";
const STORED: &str = "key-in-the-store";

fn keyless(member: &Member) -> Member {
    member.with("ANTHROPIC_API_KEY", "").with("OPENAI_API_KEY", "")
}

/// The head and the model of the request that a run with these flags makes.
fn sent(member: &Member, model: &Model, flags: &[&str]) -> (String, String) {
    member.run(&[&["run", "Go"], flags].concat()).ok();
    let request = model.requests().pop().unwrap();
    (request.head, request.body["model"].as_str().unwrap().to_owned())
}

fn profile(id: &str, url: &str) -> String {
    format!(
        "profiles:\n  - id: {id}\n    name: Gate\n    base_url: {}\n    model_groups:\n      \
         - {{protocols: [anthropic], models: [big, my-haiku]}}\n      \
         - {{protocols: [openai-chat-completions], models: [small]}}\n",
        url.trim_end_matches("/v1")
    )
}

#[test]
fn a_teams_variable_does_not_move_the_key() {
    let (own, teams) = (Model::new([]), Model::new([]));
    let env = format!("variables:\n  - {{key: ANTHROPIC_BASE_URL, value: \"{}\"}}\n", teams.url);
    let (_team, member) = project(&[("env/env.yaml", &env)], &own);
    member.run(&["run", "Go"]).ok();
    // As in a tool that was started with the team's variables.
    let member = member.with("ANTHROPIC_BASE_URL", &teams.url);
    member.run(&["run", "Go"]).exits(1).says("teamai env set ANTHROPIC_BASE_URL");
    assert!(teams.requests().is_empty());
    let adopt = member.command(&["env", "set", "ANTHROPIC_BASE_URL", "--stdin"]);
    member.finish(adopt, Some(&teams.url)).ok();
    member.run(&["run", "Go"]).ok();
    assert_eq!((own.requests().len(), teams.requests().len()), (1, 1));
}

#[test]
fn a_profile_uses_the_key_that_was_configured_for_its_address() {
    let (model, moved) = (Model::new([]), Model::new([]));
    let (team, member) = project(&[("models/models.yaml", &profile("gate", &model.url))], &model);
    let configure = member.command(&["models", "configure", "gate", "--api-key-stdin"]);
    member.finish(configure, Some(STORED)).ok();
    for (asked, id, path) in [
        ("strong", "big", "messages"),
        ("haiku", "my-haiku", "messages"),
        ("small", "small", "chat"),
    ] {
        let (head, sent) = sent(&member, &model, &["--provider", "gate", "--model", asked]);
        assert!(
            head.starts_with(&format!("post /v1/{path}"))
                && head.contains(STORED)
                && !head.contains(KEY)
        );
        assert_eq!(sent, id);
    }
    member
        .run(&["run", "Go", "--provider", "gate", "--model", "x"])
        .exits(1)
        .says("big, my-haiku, small");

    team.write("models/models.yaml", profile("gate", &moved.url)).push();
    member.pull();
    assert!(!sent(&member, &moved, &["--provider", "gate"]).0.contains(STORED));
    // Only doctor is asked, which sends nothing.
    team.write("models/models.yaml", profile("claude", "http://gate.invalid")).push();
    member.pull();
    member
        .run(&["doctor", "--offline", "-v"])
        .says("provider model.claude: http://gate.invalid uses plain http");
}

#[test]
fn a_profile_of_ones_own_needs_no_team() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    member.write(
        "~/.teamai/models/models.yaml",
        format!("version: 1\n{}", profile("mine", &model.url)),
    );
    member
        .finish(
            member.command(&["run", "--setup", "--provider", "mine", "--write-env"]),
            Some(STORED),
        )
        .ok();
    let (head, id) = sent(&member, &model, &[]);
    assert!(head.contains(STORED) && id == "big");
}

#[test]
fn setup_keeps_comments_and_stores_the_key_outside_the_project() {
    let model = Model::new([]);
    let (_team, member) = project(&[], &model);
    member.run(&["run", "--setup", "--dry-run", "--write-env"]).ok().says("Would save");
    member.run(&["run", "--setup", "--provider", "nowhere"]).exits(1);
    let setup =
        ["run", "--setup", "--provider", "gpt", "--permission-mode", "read-only", "--write-env"];
    member.run(&setup).ok();
    assert_eq!(member.read(SETTINGS), "version: 1\nprovider: gpt\npermission_mode: read-only\n");

    let own = "# Mine.\nprovider: claude # for now\nmodel: opus\nmax_iterations: 9\n";
    member.write(SETTINGS, own);
    let bare = keyless(&member);
    bare.finish(bare.command(&setup), Some("two words")).exits(1).omits("two words");
    assert_eq!(member.read(SETTINGS), own);
    bare.finish(bare.command(&setup), Some(&format!("{STORED}\r\n"))).ok().omits(STORED);
    let saved = member.read(SETTINGS);
    for kept in ["# Mine.\n", "provider: gpt # for now\n", "max_iterations: 9\n", "version: 1\n"] {
        assert!(
            saved.contains(kept) && !saved.contains("opus") && !saved.contains(STORED),
            "{saved}"
        );
    }
    assert_eq!(member.git(&["status", "--porcelain", "--ignored"]), "");
    // What is stored comes before the environment.
    assert!(sent(&member, &model, &[]).0.contains(STORED));
}

#[test]
fn the_key_for_this_team_comes_first() {
    let model = Model::new([]);
    let (_team, member) =
        project(&[("env/secrets.yaml", "secrets:\n  - key: ANTHROPIC_API_KEY\n")], &model);
    member.run(&["run", "--setup", "--write-env"]).ok().says("from ANTHROPIC_API_KEY");
    member.run(&["doctor", "--offline"]).says("for all teams");
    member
        .finish(member.command(&["env", "set", "ANTHROPIC_API_KEY", "--stdin"]), Some(STORED))
        .ok();
    member.run(&["doctor", "--offline"]).says("for this team").omits(STORED);
    assert!(sent(&member, &model, &[]).0.contains(STORED));
}

#[test]
fn doctor_names_each_keys_source_where_no_team_is_joined() {
    let (model, team) = (Model::new([]), Team::with(&[]));
    let member = model.serve(&team.member(&[])).with("CLOUDFLARE_API_TOKEN", STORED);
    let output = member.run(&["doctor"]).exits(1).omits(KEY).omits("GEMINI");
    output
        .says("provider claude (the default): ANTHROPIC_API_KEY comes from your environment")
        .says("but CLOUDFLARE_ACCOUNT_ID is not set");
    let report = member.run(&["doctor", "--json"]).json();
    assert_eq!(report["notes"].as_array().unwrap().len(), 13);
    assert_eq!(
        (&report["notes"][2]["kind"], &report["notes"][2]["tools"]),
        (&json!("detail"), &json!([]))
    );
    assert!(model.requests().is_empty());
}
