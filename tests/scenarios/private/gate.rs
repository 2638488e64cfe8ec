//! All that leaves passes the secret gate.

use serde_json::json;

use crate::contribute::published;
use crate::push::{branches, edit, merge, push};
use crate::support::model::{Model, call};
use crate::support::{Member, Team, skill};

/// It has no shape to be known by.
const STORED: &str = "plum-jam-toast";
const PRIVATE: [&str; 8] = [
    ".env",
    ".venv/bin/python",
    "SKILL.md~",
    ".SKILL.md.swp",
    "out/report.txt",
    "run.log",
    "scratch.txt",
    "keys/id_ed25519",
];

fn team() -> Team {
    Team::with(&[
        (".gitignore", "*.log\n"),
        ("skills/deploy/SKILL.md", &skill("deploy", "One.")),
        ("skills/deploy/.gitignore", "out/\n"),
        ("env/secrets.yaml", "secrets: [{key: TICKETS}]\n"),
        ("env/env.yaml", "variables: [{key: REGION, value: north-pole-1}]\n"),
    ])
}

fn store(member: &Member, key: &str, value: &str) {
    member.finish(member.command(&["env", "set", key, "--stdin"]), Some(value)).ok();
}

fn litter(member: &Member, folder: &str) {
    member.write("~/.config/git/ignore", "scratch.txt\n");
    for name in PRIVATE {
        member.write(&format!("{folder}/{name}"), "DB_PASSWORD=hunter\n");
    }
}

#[test]
fn credentials_litter_and_ignored_files_stay_out_of_a_push() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    litter(&ana, "~/.claude/skills/deploy");
    let said = push(&ana, &[]).ok().says("stay on this machine").says(".venv/").to_string();
    assert_eq!(said.matches("SKILL.md~").count(), 1, "{said}");
    assert!(branches(&team).is_empty());

    edit(&ana, "~/.claude/skills/deploy/SKILL.md", "One.", "Two.");
    litter(&ana, "~/.claude/skills/fresh");
    ana.write("~/.claude/skills/fresh/SKILL.md", skill("fresh", "New."));
    ana.write("~/.claude/skills/fresh/.gitignore", "out/\r\n");
    ana.write("~/.claude/skills/fresh/.env.example", "DB_PASSWORD=changeme\n");
    push(&ana, &[]).omits("hunter");
    let sent = "deploy/CONTRIBUTORS deploy/SKILL.md fresh/.env.example fresh/.gitignore \
        fresh/CONTRIBUTORS fresh/SKILL.md";
    assert_eq!(merge(&team), Vec::from_iter(sent.split(' ').map(|it| format!("skills/{it}"))));
    ana.pull();
    assert!(PRIVATE.iter().all(|name| ana.has(&format!("~/.claude/skills/fresh/{name}"))));
}

#[test]
fn they_stay_out_of_a_push_from_a_single_repo() {
    let team = Team::empty();
    team.write(".teamai/teamai.yaml", "team: app\nrepo: acme/app\nmode: self\n")
        .write(".teamai/skills/deploy/SKILL.md", skill("deploy", "One."))
        .push();
    let ana = team.member(&["claude"]);
    ana.git(&["clone", "--quiet", &ana.remote, "app"]);
    let ana = ana.at("~/app");
    ana.run(&["init", "."]).ok();
    ana.write(".teamai/skills/deploy/.env", "DB_PASSWORD=hunter\n");
    ana.write(".teamai/skills/deploy/SKILL.md~", "Old.\n");
    push(&ana, &[]).ok().says(".env and SKILL.md~ stay on this machine");
    assert!(branches(&team).is_empty());
    edit(&ana, ".teamai/skills/deploy/SKILL.md", "One.", "Two.");
    push(&ana, &[]);
    assert_eq!(
        merge(&team),
        ["CONTRIBUTORS", "SKILL.md"].map(|it| format!(".teamai/skills/deploy/{it}"))
    );
}

#[test]
fn they_stay_out_of_an_import_and_so_does_a_stored_value() {
    let team = Team::empty();
    let ana = team.member(&["claude"]);
    ana.finish(ana.command(&["env", "set", "TICKETS", "--stdin", "--global"]), Some(STORED)).ok();
    ana.write("~/team/.gitignore", "*.log\n");
    litter(&ana, "~/.claude/skills/fresh");
    ana.write("~/.claude/skills/fresh/.gitignore", "out/\n");
    ana.write("~/.claude/skills/fresh/SKILL.md", skill("fresh", "New."));
    ana.write("~/.claude/skills/login/SKILL.md", skill("login", &format!("Type {STORED}.")));
    ana.write("~/.claude/skills/cache/SKILL.md", skill("cache", "New."));
    ana.write("~/.claude/skills/cache/logins.db", format!("SQLite format 3\0\x01{STORED}\0"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(".env", ana.path("~/.claude/skills/fresh/settings.txt")).unwrap();
    ana.run(&["import", "--into", "team"])
        .says("cache/logins.db:1")
        .says("stay on this machine")
        .says("login/SKILL.md:6")
        .omits(STORED);
    assert!(ana.has("~/team/skills/fresh/SKILL.md") && !ana.has("~/team/skills/login"));
    assert!(PRIVATE.iter().all(|name| !ana.has(&format!("~/team/skills/fresh/{name}"))));
    assert!(!ana.has("~/team/skills/fresh/settings.txt") && !ana.has("~/team/skills/cache"));
}

#[test]
fn an_ordinary_word_as_a_password_stops_a_push_a_learning_and_a_review() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    let command = "DB_CREDENTIALS=bob:sunshine deploy";
    edit(&ana, "~/.claude/skills/deploy/SKILL.md", "One.", command);
    push(&ana, &[]).exits(2).says("skills/deploy/SKILL.md:6").omits("sunshine");
    ana.write("note.md", format!("# Deploy\n\nRun `{command}`.\n"));
    ana.run(&["contribute", "--file", "note.md"]).exits(2).says("note.md:3").omits("sunshine");
    assert!(branches(&team).is_empty() && published(&team).is_empty());
    team.write(
        "hooks/hooks.yaml",
        format!("hooks:\n- id: a\n  event: Stop\n  command: {command}\n"),
    );
    let checked = ana.run(&["validate", "--repo", team.work.to_str().unwrap()]);
    checked.exits(1).says("[leaks] hooks/hooks.yaml:4").omits("sunshine");
}

#[test]
fn a_stored_value_stops_a_push_and_a_learning_and_nothing_is_lost() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    store(&ana, "TICKETS", STORED);
    store(&ana, "REGION", "south-pole-2");
    let file = "~/.claude/skills/deploy/notes.txt";
    let wide = format!("\u{feff}One.\r\nType {STORED}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [format!("One.\nType {STORED}\n").into_bytes(), wide] {
        ana.write(file, bytes);
        push(&ana, &[]).exits(2).says("secret TICKETS: skills/deploy/notes.txt:2").omits(STORED);
        assert!(branches(&team).is_empty() && ana.has(file));
    }
    ana.write(file, "A member's own setting is no secret: south-pole-2, north-pole-1.\n");
    push(&ana, &[]);
    assert_eq!(branches(&team).len(), 1);

    ana.write("note.md", format!("# Login\n\nType {STORED}.\n"));
    ana.run(&["contribute", "--file", "note.md"])
        .exits(2)
        .says("note.md:3")
        .says("TICKETS")
        .omits(STORED);
    // This one waits, and only then does its word become a secret.
    ana.write("note.md", "# Login\n\nType fig-and-honey.\n");
    let away = team.remote.with_extension("away");
    std::fs::rename(&team.remote, &away).unwrap();
    let queued = ana.run(&["contribute", "--file", "note.md", "--json"]).ok().json();
    std::fs::rename(&away, &team.remote).unwrap();
    store(&ana, "TICKETS", "fig-and-honey");
    ana.pull().says("Not published").omits("fig-and-honey");
    assert!(published(&team).is_empty() && ana.has(queued["file"].as_str().unwrap()));
}

#[test]
fn nothing_is_sent_while_a_store_of_secrets_cannot_be_read() {
    let team = team();
    let ana = team.member(&["claude"]).joined();
    ana.write("~/.teamai/secrets/teams/0123.json", "{\"values\": ");
    edit(&ana, "~/.claude/skills/deploy/SKILL.md", "One.", "Two.");
    push(&ana, &[]).exits(1).says("0123.json");
    assert!(branches(&team).is_empty());
}

#[test]
fn a_model_sees_source_code_as_it_is_and_no_known_secret() {
    let source = "password = \"hunter2hunter\"\nengine = 'postgres'  # in development\n";
    let dotenv = "API_TOKEN=9fKq2LmZx81Tq\nNODE_ENV=development\nDB_PASSWORD=postgres\n";
    let model = Model::new([
        call("Read", json!({"file_path": "app.py"})),
        call("Bash", json!({"command": "printenv TICKETS; printf %s $TICKETS | base64; cat .env"})),
        call("Bash", json!({"command": "cd api; . ./.env; echo connecting with $MAIL_PW"})),
        call(
            "Write",
            json!({"file_path": ".env", "content": "API_TOKEN=[REDACTED:teamai]\nPORT=1\n"}),
        ),
        call(
            "Edit",
            json!({"file_path": ".env", "old_string": "development", "new_string": "test"}),
        ),
        call("Bash", json!({"command": "echo 'API_TOKEN=[REDACTED:teamai]' > .env"})),
        call("Grep", json!({"pattern": "wide", "output_mode": "content"})),
    ]);
    let team = team();
    let ana = team.member(&[]).joined();
    store(&ana, "TICKETS", STORED);
    let ana = model.serve(&ana.in_project("shop"));
    ana.write("app.py", source);
    ana.write(".env", dotenv);
    ana.write("wide.txt", format!("wide{}{STORED}", " ".repeat(1985)));
    ana.write("api/.env", "MAIL_PW=Zebra!Crossing9\n");
    ana.write("AGENTS.md", format!("Log in with {STORED}.\n"));
    ana.run(&["run", "Look at app.py", "--permission-mode", "danger-full-access"]).ok();

    let results = model.results();
    assert!(source.lines().all(|line| results[0].contains(line)), "{results:?}");
    let masked = "API_TOKEN=[REDACTED:teamai]\nNODE_ENV=development\nDB_PASSWORD=[REDACTED:teamai]";
    assert!(
        results[1].starts_with("[REDACTED:teamai]\n[REDACTED:teamai]")
            && results[1].contains(masked),
        "{results:?}"
    );
    assert!([3, 5].iter().all(|at| results[*at].contains("would destroy")), "{results:?}");
    assert!(results[6].contains("[REDACTED:teamai] [truncated]"), "{results:?}");
    assert_eq!(ana.read(".env"), dotenv.replace("development", "test"));
    let sent = model.requests().last().unwrap().body.to_string();
    for secret in ["plum-jam", "9fKq2LmZx81Tq", "Crossing9"] {
        assert!(!sent.contains(secret), "{sent}");
        let mut search = ana.program("grep");
        search.args(["-r", secret]).arg(ana.path("~/.teamai/runs"));
        ana.finish(search, None).exits(1);
    }
}
