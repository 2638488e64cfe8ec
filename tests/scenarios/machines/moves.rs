//! A home, a project, a worktree or the team repo has a new path, and all carries on.

use std::fs;

use serde_json::Value;

use super::{hook, is_guarded, sh};
use crate::support::{Member, Team, Tree, assert_same, eventually, skill};

const RULE: &str = ".claude/rules/style.md";

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Deploy.")),
        ("rules/style.md", "One.\n\nTwo.\n\nThree.\n"),
        ("mcp/mcp.yaml", "servers: [{name: db, transport: stdio, command: serve}]\n"),
        ("permissions/permissions.yaml", "deny: [Bash(terraform destroy*)]\n"),
    ])
}

fn change(team: &Team) {
    team.remove("skills").remove("mcp").write("rules/style.md", "One.\n\nTwo.\n\nFour.\n").push();
}

/// After [`change`]: what the team dropped goes, and an edit is merged.
#[track_caller]
fn carries_on(member: &Member) {
    assert!(is_guarded(member));
    member.write(RULE, member.read(RULE).replace("One", "Mine"));
    member.pull().omits("adopted");
    assert_eq!(member.read(RULE), "Mine.\n\nTwo.\n\nFour.\n");
    assert!(!member.has(".claude/skills"));
    for file in ["~/.claude.json", ".mcp.json"].into_iter().filter(|it| member.has(it)) {
        assert!(!member.read(file).contains("serve"), "{file}");
    }
    assert!(is_guarded(member) && member.changes() == ["keep rule.style edited"]);
}

#[test]
fn a_copied_home_carries_on_and_never_touches_the_original() {
    for in_project in [false, true] {
        let team = team();
        let old = team.member(&["claude", "codex"]);
        let old = if in_project { old.in_project("src/app") } else { old }.joined();
        sh(&old, r#"cp -a "$HOME" "$HOME/../copy""#);
        let (before, copy) = (old.tree(), old.in_home("copy"));
        change(&team);
        carries_on(&copy);
        copy.run(&["undo", "--yes"]).ok();
        assert!(copy.has(".claude/skills/deploy/SKILL.md"));
        copy.run(&["uninstall", "--yes"]).ok();
        assert_same(&before, &old.tree(), "the original");
        carries_on(&old);
    }
}

#[test]
fn a_link_in_a_copied_home_does_not_lead_a_write_into_the_original() {
    for linked in [".claude", ".teamai"] {
        let team = team();
        let old = team.member(&[]);
        sh(
            &old,
            &format!(
                r#"mkdir -p dotfiles/it; ln -s "$HOME/dotfiles/it" {linked}; mkdir -p .claude"#
            ),
        );
        let old = old.joined();
        sh(&old, r#"cp -a "$HOME" "$HOME/../copy""#);
        let (before, copy) = (old.tree(), old.in_home("copy"));
        change(&team);
        copy.run(&["pull"]).exits(1).says("another home");
        copy.run(&["uninstall", "--yes"]).exits(1);
        assert_same(&before, &old.tree(), linked);
        sh(&copy, &format!(r#"ln -sfn "$HOME/dotfiles/it" {linked}"#));
        copy.pull();
        assert!(copy.read(RULE).contains("Four") && !copy.has(".claude/skills"), "{linked}");
        assert_same(&before, &old.tree(), linked);
    }
}

#[test]
fn a_renamed_home_keeps_its_history_and_the_members_own_key() {
    let team = team();
    let profile = "profiles:\n- {id: gate, name: Office, base_url: 'https://llm.example.com', api_key: '${API_KEY}', model_groups: [{protocols: [anthropic], models: [big]}]}\n";
    team.write("models/models.yaml", profile).push();
    let old = team.member(&["claude"]);
    old.write("~/.claude/settings.json", r#"{"env": {"ANTHROPIC_API_KEY": "own-key-7772"}}"#);
    let old = old.joined();
    sh(
        &old,
        r#"echo gate-key-5551 | "$TEAMAI" models configure gate --api-key-stdin; "$TEAMAI" models switch gate"#,
    );
    assert!(!old.read("~/.claude/settings.json").contains("own-key"));
    let history = old.run(&["history"]).stdout;
    let new = old.in_home("renamed");
    fs::rename(&old.home, &new.home).unwrap();

    assert_eq!(new.run(&["history"]).ok().says("carries on").stdout, history);
    new.run(&["models", "restore"]).ok().omits("carries on");
    assert!(new.read("~/.claude/settings.json").contains("own-key-7772"));
    change(&team);
    carries_on(&new);
    assert!(!old.home.exists());
}

#[test]
fn a_project_carries_on_however_it_got_its_new_path() {
    for (how, path) in [
        ("mv src/app shop", "shop"),
        ("mv src work", "work/app"),
        ("mv src/app shop; ln -s ../shop src/app", "shop"),
        ("cp -r src/app shop; rm -r src", "shop"),
        ("cp -a src/app shop", "shop"),
        // The user scope's pull must not take the project for deleted.
        (r#"mv src/app shop; "$TEAMAI" init "$REMOTE" --scope user"#, "shop"),
    ] {
        let team = team();
        let app = team.member(&["claude"]).in_project("src/app");
        app.git(&["remote", "add", "origin", "https://git.invalid/app.git"]);
        let app = app.joined();
        let other = Team::with(&[]);
        sh(&app.at("~/").with("REMOTE", &other.remote), how);
        change(&team);
        let original = how.starts_with("cp -a").then(|| Tree::of(&app.cwd));
        let moved = app.at(&format!("~/{path}"));
        carries_on(&moved);
        moved.run(&["doctor"]).omits("teamai init");
        if let Some(before) = original {
            assert_same(&before, &Tree::of(&app.cwd), how);
            // A copy that has left its team stays out of it.
            moved.run(&["uninstall", "--yes"]).ok();
            moved.pull().says("No team is set up");
            carries_on(&app);
        }
    }
}

#[test]
fn a_session_start_in_a_moved_project_brings_it_up_to_date() {
    let team = team();
    let app = team.member(&["claude"]).in_project("app").joined();
    sh(&app.at("~/"), "mv app shop");
    change(&team);
    let shop = app.at("~/shop");
    hook(&shop, "SessionStart", "").ok().omits("teamai init").omits("doctor");
    eventually("the pull", || shop.read(RULE).contains("Four"));
    shop.pull();
}

#[test]
fn a_second_clone_is_a_project_of_its_own() {
    let team = team();
    let app = team.member(&["claude"]).in_project("app");
    app.git(&["remote", "add", "origin", "https://git.invalid/app.git"]);
    sh(
        &app.clone().joined(),
        "git clone -q . ../twin; git -C ../twin remote set-url origin https://git.invalid/app.git",
    );
    app.at("~/twin").pull().says("No team is set up");
}

#[test]
fn a_moved_worktree_carries_on() {
    let team = team();
    let app = team.member(&["claude"]).in_project("app").joined();
    app.git(&["worktree", "add", "--quiet", "../topic"]);
    app.at("~/topic").pull();
    app.git(&["worktree", "move", "../topic", "../fix"]);
    change(&team);
    app.pull();
    carries_on(&app.at("~/fix"));
}

/// tests/tools/released_state.py wrote it, with the release 17b8b9d, in another home.
#[test]
fn the_state_of_an_earlier_release_opens_whole_in_a_restored_home() {
    let released: Value = serde_json::from_str(include_str!("released.json")).unwrap();
    let files = |key: &str| {
        released[key]
            .as_object()
            .unwrap()
            .iter()
            .map(|(path, it)| (path.as_str(), it.as_str().unwrap()))
    };
    let team = Team::with(&Vec::from_iter(files("team")));
    let member = team.member(&[]);
    let app = member.in_project("app");
    files("home").for_each(|(path, text)| member.write(path, text));
    member.write(
        ".gitconfig",
        format!("[url \"{}\"]\ninsteadOf = {}\n", member.remote, released["remote"]),
    );
    let rows = released["ledger"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let ledger = rusqlite::Connection::open(member.path(".teamai/ledger.db")).unwrap();
    ledger.execute_batch(&String::from_iter(rows)).unwrap();
    drop(ledger);

    member.run(&["undo", "--yes"]).ok().says("was /home/ana");
    assert!(!member.has(".claude/rules/new.md"));
    member.pull();
    change(&team);
    for member in [&member, &app] {
        carries_on(member);
    }
    app.run(&["uninstall", "--yes"]).ok();
    member.run(&["uninstall", "--yes"]).ok();
    assert_eq!(member.read(".claude/settings.json"), "{\"theme\": \"dark\"}\n");
}

#[test]
fn a_team_at_a_new_address_keeps_the_members_values_and_queue() {
    let team = team();
    team.write("env/secrets.yaml", "secrets: [{key: API_TOKEN}]\n").push();
    let mut member = team.member(&["claude"]).joined();
    sh(&member, r#"echo stored-value-4417 | "$TEAMAI" env set API_TOKEN --stdin"#);
    let moved = team.root.join("moved.git");
    fs::rename(&team.remote, &moved).unwrap();
    sh(&member, r#"echo '# Retry uploads' > note.md; "$TEAMAI" contribute --file note.md || true"#);
    let value =
        |member: &Member| sh(member, r#""$TEAMAI" env exec -- sh -c 'echo "[$API_TOKEN]"'"#);

    member.remote = moved.to_str().unwrap().to_owned();
    member.join(&["--force"]).ok().says("came along").omits("Removed");
    member.pull();
    value(&member).says("[stored-value-4417]");
    assert!(
        team.git(&["-C", &member.remote, "ls-tree", "-r", "teamai-learnings"])
            .contains("learnings/")
    );

    let other = Team::with(&[("env/secrets.yaml", "secrets: [{key: API_TOKEN}]\n")]);
    member.remote = other.remote.to_str().unwrap().to_owned();
    member.join(&["--force"]).ok().omits("came along");
    value(&member).says("[]");
}
