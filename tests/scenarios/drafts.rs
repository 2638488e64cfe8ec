//! `env add`, `env remove`, and the drafts that they leave.

use serde_json::{Value, json};

use crate::support::{Member, Team, assert_same};

const ENV: &str = "# For everyone.\nvariables:\n  # Staging.\n  - key: API\n    value: 'old' # not prod\n\n  - {key: REGION, value: eu}\n";

fn joined(files: &[(&str, &str)]) -> (Team, Member) {
    let team = Team::with(files);
    let member = team.member(&["claude"]).joined();
    (team, member)
}

fn store(member: &Member) -> String {
    let file = member.path("~/.teamai/drafts").read_dir().unwrap().next().unwrap().unwrap();
    file.path().to_str().unwrap().to_owned()
}

/// The file as the last edit left it.
fn drafted(member: &Member, path: &str) -> String {
    member.json(&store(member))["files"][path]["content"].as_str().unwrap().to_owned()
}

fn listed(member: &Member) -> Value {
    member.run(&["status", "--json"]).json()["drafts"].clone()
}

#[test]
fn an_edit_keeps_the_layout_and_changes_nothing_that_is_delivered() {
    let (_team, member) = joined(&[("env/env.yaml", ENV)]);
    let before = member.tree();
    member.run(&["env", "add", "PORT", "80", "--dry-run"]).ok().says("+    value: \"80\"");
    assert_same(&before, &member.tree(), "a dry run");

    member.run(&["env", "add", "PORT", "80", "-d", "Where it listens"]).ok().says("Added env.PORT");
    member.run(&["env", "add", "API", "new"]).ok().says("Changed env.API");
    member.run(&["env", "add", "API", "new"]).ok().says("already says so");
    let port = "  - key: PORT\n    value: \"80\"\n    description: Where it listens\n";
    assert_eq!(drafted(&member, "env/env.yaml"), ENV.replace("'old'", "new") + port);
    member.run(&["status"]).ok().says("Drafts:        env/env.yaml");
    member.run(&["drafts"]).ok().says("+  - key: PORT");
    member.pull();
    member.run(&["env", "export"]).ok().says("old").omits("PORT");

    member.run(&["env", "remove", "PORT"]).ok();
    member.run(&["env", "remove", "REGION"]).ok();
    assert!(!drafted(&member, "env/env.yaml").contains("REGION"));
    // The npm release rejects a `variables:` with nothing after it.
    member.run(&["env", "remove", "API"]).ok();
    let text = drafted(&member, "env/env.yaml");
    assert!(text.starts_with("# For everyone.\n"), "{text}");
    assert_eq!(serde_yaml::from_str::<Value>(&text).unwrap(), json!({"variables": []}));
    member.run(&["drafts", "discard", "env/other.yaml"]).exits(1).says("no draft of");
    member.run(&["drafts", "discard", "--all", "--dry-run"]).ok();
    assert_eq!(listed(&member).as_array().unwrap().len(), 1);
    member.run(&["drafts", "discard", "env/env.yaml"]).ok();
    assert!(!member.has("~/.teamai/drafts"));
}

#[test]
fn any_value_arrives_exactly() {
    let values = [
        "",
        " padded ",
        "007",
        "1e3",
        "true",
        "no",
        "~",
        "null",
        "2024-01-01",
        "-5",
        "--flag",
        "a: b # c",
        "it's \"so\" \\n",
        "$(touch x) `id` ${HOME}",
        "two\nlines\r\n",
        "\ttab",
        "日本語 🎉",
        "*a &b !c",
        "[x]",
    ];
    let (team, member) =
        joined(&[("env/env.yaml", &format!("\u{feff}{}", ENV.replace('\n', "\r\n")))]);
    for (index, value) in values.iter().enumerate() {
        member.run(&["env", "add", &format!("V{index}"), "--", value]).ok();
    }
    let text = drafted(&member, "env/env.yaml");
    assert!(text.starts_with('\u{feff}') && !text.replace("\r\n", "").contains('\n'));
    let parsed: Value = serde_yaml::from_str(&text[3..]).unwrap();
    team.write("env/env.yaml", &text).push();
    member.pull();
    for (index, value) in values.iter().enumerate() {
        assert_eq!(parsed["variables"][index + 2]["value"], *value);
        let printed = member.run(&["env", "exec", "--", "printenv", &format!("V{index}")]).ok();
        assert_eq!(printed.stdout, format!("{value}\n"));
    }
    assert_eq!(listed(&member), json!([]));
}

#[test]
fn a_conflict_is_named_and_the_edit_stays() {
    let (team, member) = joined(&[("env/env.yaml", ENV)]);
    member.run(&["env", "add", "API", "mine"]).ok();
    team.write("env/env.yaml", ENV.replace("old", "theirs")).push();
    member.pull();
    assert_eq!(listed(&member), json!([{"path": "env/env.yaml", "conflict": "API"}]));
    member.run(&["env", "add", "X", "1"]).exits(2).says("teamai drafts discard env/env.yaml");
    member.run(&["env", "add", "TOKEN", "--secret"]).ok();
    member.run(&["drafts"]).ok().says("the team changed API too").says("+    value: mine");

    // Once the team has them, an uninstall leaves no drafts behind.
    team.write("env/env.yaml", ENV.replace("'old'", "mine"));
    team.write("env/secrets.yaml", drafted(&member, "env/secrets.yaml")).push();
    member.pull();
    member.run(&["uninstall", "--force"]).ok().omits("drafts");
    assert!(!member.has("~/.teamai/drafts"));
}

#[test]
fn drafts_outlast_an_uninstall_and_belong_to_one_team() {
    let (_team, member) = joined(&[]);
    member.run(&["env", "add", "A", "1"]).ok();
    member.run(&["uninstall", "--force"]).ok().says("does not have your drafts of env/env.yaml");
    let other = Team::with(&[]);
    member.run(&["init", other.remote.to_str().unwrap(), "--scope", "user"]).ok();
    assert_eq!(listed(&member), json!([]));
    member.run(&["uninstall", "--force"]).ok();
    member.join(&[]).ok();
    member.run(&["drafts"]).ok().says("key: A");

    for (text, code, words) in
        [("{\"files\":", 1, "cannot be read"), ("{\"format_version\":2}", 2, "newer teamai")]
    {
        member.write(&store(&member), text);
        member.run(&["env", "add", "B", "2"]).exits(code).says(words);
        member.run(&["status"]).says(words).says("Team:");
        assert_eq!(member.read(&store(&member)), text);
    }
}

#[test]
fn secrets_are_declared_and_never_given_a_value() {
    let (_team, member) = joined(&[("env/env.yaml", ENV)]);
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    for arguments in [
        &["GITHUB", &token][..],
        &["DB_PASSWORD", "k8Hq2mZ7pLw4"],
        &["DB", "postgres://app:k8Hq2mZ7pLw4@db/app"],
        &["GITHUB", &token, "--secret"],
        &[&format!("GITHUB={token}"), "x"],
    ] {
        member
            .run(&[&["env", "add"], arguments].concat())
            .exits(2)
            .omits(&token)
            .omits("k8Hq2")
            .says("teamai env ");
    }
    member.run(&["env", "add", "bash_env", "x"]).exits(2).says("controls the shell");
    assert!(!member.has("~/.teamai/drafts"));
    member.run(&["env", "add", "MAX_TOKENS", "4096"]).ok();

    member
        .run(&["env", "add", "GITHUB", "--secret", "--url", "https://example.com/t", "-d", "Yours"])
        .ok();
    let expected =
        "secrets:\n  - key: GITHUB\n    description: Yours\n    url: https://example.com/t\n";
    assert_eq!(drafted(&member, "env/secrets.yaml"), expected);
    member.run(&["env", "add", "GITHUB", "x"]).exits(2).says("is a secret");
    member.run(&["env", "add", "API", "--secret"]).ok().says("will be ignored");
    member.run(&["env", "remove", "API"]).ok().says("Removed env.API");
    member.run(&["env", "remove", "API"]).ok().says("Removed secret.API");
    member.run(&["env", "remove", "GITHUB"]).ok();
    assert_eq!(listed(&member), json!([{"path": "env/env.yaml", "conflict": null}]));
}

#[test]
fn a_namespace_must_reach_someone() {
    let (_team, member) = joined(&[
        (
            "manifest/roles.yaml",
            "version: 1\nroles:\n  - id: dev\n    resources: {knowledge: [], skills: [], env: [backend]}\n",
        ),
        (
            "manifest/projects.yaml",
            "version: 1\nprojects:\n  - id: shop\n    resources: {env: [store]}\n  - id: bare\n    resources: {skills: [x]}\n",
        ),
    ]);
    member.run(&["env", "add", "A", "1", "--project", "shop"]).ok().says("env/store/env.yaml");
    member.run(&["env", "add", "B", "1", "--role", "backend"]).ok().says("env/backend/env.yaml");
    member.run(&["env", "add", "C", "1", "--role", "../x"]).exits(2).says("backend, store");
    member.run(&["env", "add", "C", "1", "--project", "bare"]).exits(2).says("no env namespace");
    member.run(&["env", "add", "C", "1", "--project", "shoq"]).exits(1).says("Did you mean `shop`");
    member.run(&["env", "remove", "B"]).exits(1).says("--role backend");
    member.run(&["env", "remove", "Z"]).exits(1).says("no variable `Z`");
    member.run(&["env", "remove", "B", "--role", "backend"]).ok();
    assert_eq!(listed(&member), json!([{"path": "env/store/env.yaml", "conflict": null}]));
}

#[test]
fn a_malformed_file_is_named_and_gets_no_draft() {
    let (team, member) = joined(&[]);
    for text in [
        "variables:\n  - key: [A\n",
        "variable:\n  - {key: A, value: b}\n",
        "variables: 3\n",
        "- A\n",
    ] {
        team.write("env/env.yaml", text).push();
        member.run(&["pull"]);
        member.run(&["env", "add", "B", "1"]).exits(1).says("env/env.yaml:");
        member.run(&["env", "remove", "A"]).exits(1).says("env/env.yaml:");
        assert!(!member.has("~/.teamai/drafts"));
    }
}

#[test]
fn in_single_repo_mode_the_edit_is_made_in_the_checkout() {
    let team = Team::empty();
    let member = team.member(&["claude"]).in_project("app");
    member.write(".teamai/teamai.yaml", "team: a\nrepo: a/b\nmode: self\n");
    member.write(".teamai/env/env.yaml", ENV);
    member.run(&["init", "."]).ok();
    member.run(&["env", "add", "API", "new", "--dry-run"]).ok();
    assert_eq!(member.read(".teamai/env/env.yaml"), ENV);
    member.run(&["env", "add", "API", "new"]).ok().says("~/app/.teamai/env/env.yaml");
    assert_eq!(member.read(".teamai/env/env.yaml"), ENV.replace("'old'", "new"));
    member.run(&["env", "add", "TOKEN", "--secret"]).ok();
    assert_eq!(member.read(".teamai/env/secrets.yaml"), "secrets:\n  - key: TOKEN\n");
    assert_eq!(listed(&member), json!([]));
}
