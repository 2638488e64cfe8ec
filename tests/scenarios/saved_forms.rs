//! Each kind of file as people save it gives the clean file's result, or a message with the cause.

use std::fs;

use crate::contract::full_team;
use crate::support::{Member, Output, Team, assert_same};

type Save = fn(&str) -> Vec<u8>;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

/// The crates test every way to save a text. Here are one that is read and one that is not,
/// with the word that a refusal of it must hold.
const FORMS: &[(&str, Save)] = &[
    ("UTF-16", |text| utf16(text, u16::to_le_bytes)),
    ("UTF-8", |text| text.chars().map(|c| c as u8).collect()),
];

/// Whether one message names both the file and the cause.
fn refuses(output: &Output, path: &str, cause: &str) -> bool {
    let text = output.to_string();
    text.split(['✖', '⚠']).skip(1).any(|message| message.contains(path) && message.contains(cause))
}

const GATEWAY: &str = "profiles:\n  - id: office\n    name: Café\n    base_url: https://a.invalid\n    \
    model_groups: [{protocols: [anthropic], models: [m]}]\n";

#[test]
fn a_team_file_saved_again_changes_nothing() {
    let team = full_team();
    team.write(
        "manifest/roles.yaml",
        "roles:\n  - {id: web, description: Café, resources: {knowledge: [web]}}\n",
    )
    .write(
        "manifest/projects.yaml",
        "projects:\n  - {id: app, name: Café, resources: {skills: [app]}}\n",
    )
    .write("tags.yaml", "skills:\n  other: [café]\n")
    .write("env/env.yaml", "variables:\n  - {key: A, value: café}\n")
    .write("env/secrets.yaml", "secrets:\n  - {key: B, description: Café}\n")
    .write("models/aliases.yaml", "aliases:\n  fast: {claude: haiku}\n")
    .write("models/models.yaml", GATEWAY)
    .write("agents/fast.md", "---\ndescription: Café\nmodel: fast\ntools:\n  - Read\n---\nGo.\n")
    .write("rules/café au lait.md", "Café.\n")
    .write("rules/.removed", "old\nolder\n")
    .push();
    let member = team.member(&["claude", "codex", "cursor"]);
    member.join(&["--role", "web"]).ok();
    assert!(member.has(".claude/rules/café au lait.md"));
    let clean = member.tree().delivered();

    // Docs, scripts and a skill's other files are copied as they are.
    let listed = team.git(&["ls-files", "-z", "*.yaml", "*.md", "*.removed", ":!docs"]);
    let read = |path| (path, fs::read_to_string(team.work.join(path)).unwrap());
    let files: Vec<(&str, String)> = listed.split_terminator('\0').map(read).collect();
    for &(form, save) in FORMS {
        files.iter().for_each(|(path, text)| _ = team.write(path, save(text)));
        team.push();
        let pull = member.run(&["pull"]);
        assert_same(&clean, &member.tree().delivered(), form);
        if form != "UTF-8" {
            pull.ok();
            continue;
        }
        pull.exits(1);
        let found = member.run(&["validate"]).exits(1);
        for (path, text) in files.iter().filter(|(_, text)| save(text) != text.as_bytes()) {
            assert!(refuses(&found, path, form), "{form}: {path} {text:?}\n{found}");
        }
    }
}

#[test]
fn a_tools_config_gets_its_entry_or_is_left_and_named() {
    let team = Team::with(&[
        ("mcp/mcp.yaml", "servers: [{name: teams, transport: stdio, command: c}]"),
        ("env/env.yaml", "variables: [{key: A, value: b}]"),
        ("culture.md", "Be kind.\n"),
    ]);
    // With what shows that the entry is there.
    let configs = [
        (".cursor/mcp.json", "{\n  \"note\": \"café\"\n}\n", "\"teams\""),
        (".codex/config.toml", "[mine]\n  note = 'café'\n", "mcp_servers.teams"),
        (".hermes/config.yaml", "mine:\n  note: café\n", "teams:"),
        (".codex/AGENTS.md", "Mine:\n  café\n", "Be kind."),
        (".bashrc", "if true; then\n  A=café\nfi\n", "[teamai:"),
    ];
    let rounds = FORMS.iter().map(|(form, save)| (*form, configs.map(|it| save(it.1))));
    for (form, saved) in rounds {
        let member = team.member(&["codex", "cursor", "hermes"]).with("SHELL", "/bin/bash");
        configs.iter().zip(&saved).for_each(|((path, ..), bytes)| member.write(path, bytes));
        let before = member.tree();
        member.join(&["--no-apply"]);
        let pull = member.run(&["pull", "-v"]);
        let mut left = 0;
        for ((path, _, entry), bytes) in configs.iter().zip(&saved) {
            let now = fs::read(member.path(path)).unwrap();
            if now == *bytes {
                assert!(refuses(&pull, path, form), "{form}: {path}\n{pull}");
                left += 1;
            } else {
                assert!(String::from_utf8_lossy(&now).contains(entry), "{form}: {path}");
            }
        }
        pull.exits(i32::from(left > 0));
        member.run(&["uninstall", "--force"]).ok();
        assert_same(&before, &member.tree(), form);
    }
}

/// Commits one file on the reports branch.
fn report(team: &Team, path: &str, bytes: &[u8]) {
    team.write(path, bytes).git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--allow-empty", "--message", "Report"]);
    team.git(&["push", "--quiet", "--force", "../team.git", "HEAD:refs/heads/teamai-reports"]);
}

#[test]
fn a_members_own_settings_and_votes_mean_the_same() {
    let team = Team::with(&[
        ("agents/a.yaml", "{name: a, description: d, instructions: i, model: fast}"),
        ("models/aliases.yaml", "aliases: {fast: {claude: haiku}}"),
        ("learnings/zebra.md", "Zebra\n"),
    ]);
    let member = team.member(&["claude"]).joined();
    let (config, votes) = (".teamai/config.yaml", "votes/mei.yaml");
    let settings = member.read(config) + "# Café\nexcludedSkills:\n  - mine\n";
    let files = [
        (config, &*settings, "skill exclude list", "mine"),
        (
            ".teamai/models/aliases.yaml",
            "# Café\naliases:\n  fast: {claude: opus}\n",
            "plan -v",
            "agent.a",
        ),
        (".teamai/models/models.yaml", GATEWAY, "models list", "Café"),
        (
            votes,
            "# Café\nversion: 2\nvotes:\n  zebra: {recalled_count: 987, upvoted_count: 987}\n",
            "stats -v",
            "987",
        ),
    ];
    let run = |member: &Member, command: &str| member.run(&command.split(' ').collect::<Vec<_>>());
    for (path, text, command, shown) in files {
        for &(form, save) in FORMS {
            if path == votes {
                report(&team, path, &save(text));
                member.run(&["pull"]);
            } else {
                member.write(path, save(text));
            }
            let output = run(&member, command);
            if form == "UTF-8" {
                assert!(refuses(&output, path, form), "{form}: {path}\n{output}");
            } else {
                output.ok().says(shown);
            }
            assert!(path == votes || fs::read(member.path(path)).unwrap() == save(text));
        }
        member.write(path, text);
    }
}
