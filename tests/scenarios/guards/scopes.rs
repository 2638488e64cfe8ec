//! Every enclosing scope governs, and the dispatcher fails closed.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Member, Output, Team, eventually, model};

const FILE: &str = "permissions/permissions.yaml";
const STATE: &str = "~/.teamai/applied/codex.json";
const COPY: &str = "~/.teamai/bin/hooks/teamai";
const NO_PULL: (&str, &str) =
    ("hooks/hooks.yaml", "hooks: []\nbuiltin: {disabled: [Hook dispatch session-start]}\n");

fn denying(rules: &str) -> Team {
    Team::with(&[(FILE, &format!("deny: [{rules}]\n"))])
}

/// The member, once they have joined this team where they are.
fn joining(member: &Member, team: &Team) -> Member {
    let mut member = member.clone();
    member.remote = team.remote.to_str().unwrap().to_owned();
    member.joined()
}

fn hook_file(tool: &str) -> &str {
    if tool == "codex" { "~/.codex/hooks.json" } else { "~/.claude/settings.json" }
}

/// The shell that runs the line which is installed for the event.
fn line(member: &Member, tool: &str, event: &str) -> std::process::Command {
    let config = member.json(hook_file(tool));
    let mut command = member.program("sh");
    command.args(["-c", config["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
    command
}

fn send(member: &Member, tool: &str, payload: &str) -> Output {
    member.finish(line(member, tool, "PreToolUse"), Some(payload))
}

fn call(member: &Member, name: &str, input: Value) -> String {
    json!({"cwd": member.cwd, "tool_name": name, "tool_input": input}).to_string()
}

fn bash(member: &Member, tool: &str, command: &str) -> Output {
    send(member, tool, &call(member, "Bash", json!({"command": command})))
}

fn start(member: &Member, tool: &str) -> Output {
    let payload = json!({"cwd": member.cwd, "source": "startup"}).to_string();
    member.finish(line(member, tool, "SessionStart"), Some(&payload)).ok()
}

#[test]
fn a_pull_and_a_session_start_bring_in_every_scope_and_their_denies_add_up() {
    let [company, area, squad] = ["a", "b", "c"].map(|it| denying(&format!("Bash({it}1)")));
    let home = company.member(&["codex"]).joined();
    joining(&home.at("~/area"), &area);
    let app = joining(&home.in_project("area/app"), &squad);
    let deny = |round: u8| {
        for (team, name) in [(&company, "a"), (&area, "b"), (&squad, "c")] {
            team.write(FILE, format!("deny: [Bash({name}{round}), Edit(/{name}/**)]\n")).push();
        }
    };
    let denied =
        |round| ["a", "b", "c"].map(|it| bash(&app, "codex", &format!("{it}{round}")).code);
    assert_eq!(denied(1), [2; 3]);

    deny(2);
    let dry = app.run(&["pull", "--dry-run", "--json"]).ok().json();
    assert_eq!(dry["enclosing"].as_array().unwrap().len(), 2);
    assert_eq!(denied(2), [0; 3]);
    let report = app.run(&["pull", "--json"]).ok().json();
    assert_eq!([&report["enclosing"][0]["scope"], &report["scope"]], ["user", "workspace"]);
    assert_eq!((denied(1), denied(2)), ([0; 3], [2; 3]));
    // Each project's paths start at its own root.
    let edits = ["../b/x", "b/x", "c/x", "../c/x", "a/x"];
    assert_eq!(edits.map(|it| bash(&app, "codex", &format!("rm {it}")).code), [2, 0, 2, 0, 2]);

    deny(3);
    start(&app, "codex");
    eventually("the pull", || denied(3) == [2; 3]);
}

#[test]
fn a_scope_that_cannot_be_pulled_stops_no_other_and_is_heard_of() {
    let (company, squad) = (denying("Bash(a)"), denying("Bash(b)"));
    let home = company.member(&["codex"]).joined();
    let app = joining(&home.in_project("app"), &squad);
    company.write(FILE, "deny: [oops\n").push();
    squad.write(FILE, "deny: [Bash(c)]\n").push();
    app.run(&["pull", "--silent"]).exits(1);
    assert_eq!(["a", "c"].map(|command| bash(&app, "codex", command).code), [2, 2]);
    start(&app, "codex").says("the last pull was incomplete");
}

#[test]
fn a_project_that_wants_no_pull_at_session_start_decides_only_for_itself() {
    let (company, squad) = (denying("Bash(a)"), Team::with(&[NO_PULL]));
    let home = company.member(&["codex"]).joined();
    let app = joining(&home.in_project("app"), &squad);
    company.write(FILE, "deny: [Bash(b)]\n").push();
    squad.write(FILE, "deny: [Bash(c)]\n").push();
    start(&app, "codex");
    eventually("the pull", || bash(&app, "codex", "b").code == 2);
    bash(&app, "codex", "c").ok();
}

#[test]
fn the_sessions_project_governs_wherever_its_shell_goes() {
    let guard = |text: &str| {
        let command = format!("! grep -q {text} || {{ echo no {text} >&2; exit 2; }}");
        let hook =
            json!({"id": "guard", "description": "d", "event": "PreToolUse", "command": command});
        json!({"hooks": [hook]}).to_string()
    };
    let [first, second] = ["first", "second"].map(|name| {
        let rules = format!("deny: [Bash({name}), Edit(/{name}/**)]\n");
        Team::with(&[(FILE, &rules), ("hooks/hooks.yaml", &guard(&format!("{name}-hook")))])
    });
    let home = first.member(&["claude", "codex"]);
    let app = home.in_project("app").joined();
    let other = joining(&home.in_project("other"), &second);
    let session = |shell: &Member| shell.with("CLAUDE_PROJECT_DIR", &app.cwd);
    for command in ["first", "first-hook", "rm ~/app/first/a"] {
        bash(&session(&home.at("~/plain")), "claude", command).exits(2);
        bash(&session(&other), "claude", command).exits(2);
        let reaches_in = if command.contains("~/app") { 2 } else { 0 };
        bash(&other, "claude", command).exits(reaches_in);
        // In Codex the variable is left over from a session around it.
        bash(&session(&other), "codex", command).exits(reaches_in);
    }
    for command in ["second", "second-hook", "rm second/a"] {
        bash(&session(&other), "claude", command).exits(2);
    }
    bash(&session(&other), "claude", "rm first/a ~/app/second/a").ok();
    let elsewhere = call(&app, "Bash", json!({"command": "second", "workdir": other.cwd}));
    send(&app, "codex", &elsewhere).exits(2);
}

#[test]
fn a_clone_that_set_itself_up_adds_its_denies_and_nothing_looser() {
    let (company, product) = (denying("Bash(a)"), Team::empty());
    product.write(".teamai/teamai.yaml", "team: app\nrepo: acme/app\nmode: self\n");
    product.write(&format!(".teamai/{FILE}"), "deny: [Bash(b)]\nallow: [Bash(make *)]\n").push();
    let home = company.member(&["codex"]).joined();
    home.git(&["clone", "--quiet", product.remote.to_str().unwrap(), "app"]);
    let app = home.at("~/app");
    company.write(FILE, "deny: [Bash(a), Bash(c)]\n").push();
    app.pull().says("teamai init .");
    assert_eq!(["a", "b", "c"].map(|command| bash(&app, "codex", command).code), [2; 3]);
    assert!(app.changes().iter().any(|it| it.starts_with("hold permission.allow.")));
}

/// Each way in which a file of the applied state can be spoiled.
fn harms(sound: &str) -> Vec<Option<String>> {
    let newer = sound.replace("\"format_version\": 1", "\"format_version\": 99");
    assert_ne!(newer, sound);
    let texts =
        [&sound[..sound.len() / 2], &sound[..9], "", "{}", r#"{"format_version": 1}"#, &newer];
    texts.into_iter().map(|text| Some(text.to_owned())).chain([None]).collect()
}

fn spoil(member: &Member, harm: Option<&str>) {
    match harm {
        Some(text) => member.write(STATE, text),
        None => fs::remove_file(member.path(STATE)).unwrap(),
    }
}

#[test]
fn spoiled_state_refuses_calls_until_a_pull_mends_it() {
    let team = denying("Bash(rm *)");
    let member = team.member(&["codex"]).joined();
    // The denies are held, so a plan alone could not write them again.
    team.write(FILE, "deny: [oops\n").push();
    for harm in harms(&member.read(STATE)) {
        spoil(&member, harm.as_deref());
        bash(&member, "codex", "ls").exits(2).says("applied/codex.json").says("`teamai pull`");
        member.run(&["pull"]).exits(1).says("is mended");
        bash(&member, "codex", "ls").ok();
        bash(&member, "codex", "rm a").exits(2).says("deny Bash(rm *)");
    }

    team.write(FILE, "deny: [Bash(rm *)]\n").push();
    spoil(&member, Some("{"));
    start(&member, "codex");
    eventually("the mending", || bash(&member, "codex", "ls").code == 0);
}

#[test]
fn state_and_ledger_that_are_both_lost_still_refuse_and_are_mended() {
    let team = denying("Bash(rm *)");
    let member = team.member(&["codex", "cursor"]).joined();
    spoil(&member, Some("{"));
    fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    bash(&member, "codex", "ls").exits(2);
    member.pull().says("is mended");
    assert_eq!(["ls", "rm a"].map(|command| bash(&member, "codex", command).code), [0, 2]);
}

/// The exit codes for a payload that is cut, absent, nameless, huge and late, and for a panic.
fn unjudged(member: &Member) -> Vec<i32> {
    let whole = call(member, "Bash", json!({"command": "ls"}));
    let huge =
        format!(r#"{{"tool_name": "Bash", "tool_input": {{"a": "{}"}}}}"#, "a".repeat(65 << 20));
    let code = |output: Output| match output.code {
        0 => 0,
        _ => output.says("cannot check this call").says("`teamai pull`").code,
    };
    let texts = [&whole[..whole.len() - 3], "", "{}", &huge];
    let mut codes = texts.map(|text| code(send(member, "codex", text))).to_vec();
    // The pipe stays open until the dispatcher has answered.
    let mut child = line(member, "codex", "PreToolUse").stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(&whole.as_bytes()[..9]).unwrap();
    codes.extend(child.wait().unwrap().code());
    if cfg!(debug_assertions) {
        codes.push(code(send(&member.with("TEAMAI_FAULT", "panic"), "codex", &whole)));
    }
    codes
}

#[test]
fn a_call_that_cannot_be_judged_is_refused_where_denies_are_in_force() {
    let team = denying("Bash(rm *)");
    let home = team.member(&["codex", "cline"]);
    let codes = unjudged(&home.in_project("app").joined());
    assert!(codes.len() >= 5 && codes.iter().all(|code| *code == 2), "{codes:?}");
    send(&home, "codex", "{").ok();
    // An editor's hook starts outside the project, so a cut payload could be from any.
    let command = home.command(&["hook-dispatch", "pre-tool-use", "--tool", "cline"]);
    home.finish(command, Some("{")).says("cannot check this call");
}

#[test]
fn with_no_deny_in_force_a_fault_of_ours_blocks_nothing() {
    let hooks = "hooks: [{id: a, description: d, event: PreToolUse, command: 'true'}]\n";
    let team = Team::with(&[("hooks/hooks.yaml", hooks)]);
    let member = team.member(&["codex"]).joined();
    assert!(unjudged(&member).iter().all(|code| *code == 0));
    for harm in harms(&member.read(STATE)) {
        spoil(&member, harm.as_deref());
        bash(&member, "codex", "ls").ok();
    }
    member.pull();
    assert_eq!(member.json(STATE)["hooks"]["a"]["command"], "true");
}

#[test]
fn turning_hooks_off_leaves_the_denies_on() {
    let team = denying("Bash(rm *)");
    let member = team.member(&["codex"]).joined().with("TEAMAI_HOOKS_DISABLED", "1");
    member.pull();
    bash(&member, "codex", "rm a").exits(2);
    member.run(&["hooks", "remove"]).ok().says("denies stays in codex");
    assert_eq!(["ls", "rm a"].map(|command| bash(&member, "codex", command).code), [0, 2]);
    let events = member.json("~/.codex/hooks.json")["hooks"].take();
    assert_eq!(Vec::from_iter(events.as_object().unwrap().keys()), ["PreToolUse"]);
    let config = member.read("~/.codex/config.toml");
    assert!(config.contains(":pre_tool_use:") && config.matches("trusted_hash").count() == 1);
}

#[test]
fn hooks_call_a_copy_that_outlives_a_move_an_upgrade_and_the_npm_release() {
    let team = denying("Bash(rm *)");
    let member = team.member(&["codex"]).with("TEAMAI_LINK_PROGRAM", "0");
    let sh = |script: &str| {
        let mut command = member.program("sh");
        command.args(["-ec", script, "sh", env!("CARGO_BIN_EXE_teamai"), &member.remote]);
        member.finish(command, None)
    };
    let size = |path: &Path| path.symlink_metadata().unwrap().len();
    let copied = || member.path(COPY).metadata().unwrap().modified().unwrap();
    sh(r#"cp "$1" teamai; ./teamai init "$2" --scope user"#).ok();
    let (built, first) = (size(&member.path("teamai")), copied());
    sh("./teamai pull; ~/.teamai/bin/teamai pull").ok();
    assert_eq!((size(&member.path(COPY)), copied()), (built, first));

    // The npm release writes its script as a shell's `>` does.
    sh("echo npm > ~/.teamai/bin/teamai; mv teamai moved").ok();
    assert_eq!(size(&member.path("moved")), built);
    bash(&member, "codex", "rm a").exits(2);

    // The pull of a session start is the copy's own. It takes an upgrade, and nothing else.
    let pull = format!("{COPY} pull --silent");
    sh(&format!("echo '#!/bin/sh\necho teamai 9' > teamai; chmod +x teamai; {pull}")).ok();
    assert_eq!(copied(), first);
    sh(&format!("echo >> moved; mv moved teamai; {pull}; ~/.teamai/bin/teamai -V")).ok();
    assert_eq!(size(&member.path(COPY)), built + 1);

    // It does so too once the upgrade has made the ledger too new for it.
    let ledger = fs::read(member.path("~/.teamai/ledger.db")).unwrap();
    member.write("~/.teamai/ledger.db", [&ledger[..63], &[99], &ledger[64..]].concat());
    sh(&format!("echo >> teamai; {pull}")).exits(2);
    assert_eq!(size(&member.path(COPY)), built + 2);
    member.write("~/.teamai/ledger.db", ledger);

    // A program that the member installed in place of the script stays.
    sh(&format!("ln -f teamai ~/.teamai/bin/teamai; ~/.teamai/bin/teamai pull; {pull}")).ok();
    assert_eq!(size(&member.path("~/.teamai/bin/teamai")), built + 2);
    sh("./teamai pull").ok();

    fs::remove_file(member.path(COPY)).unwrap();
    bash(&member, "codex", "rm a").ok();
    let said = start(&member, "codex").json();
    assert!(said["systemMessage"].as_str().unwrap().contains("run: teamai pull"));
    sh("~/.teamai/bin/teamai status").exits(127).says("is gone");
    assert!(sh("~/.teamai/bin/teamai hook-dispatch session-start").ok().json().is_object());
    sh("./teamai pull").ok();
    bash(&member, "codex", "rm a").exits(2);
    sh("./teamai uninstall --force").ok();
    assert!(!member.has("~/.teamai/bin"));
}

#[test]
fn the_built_in_agent_obeys_a_project_around_its_own() {
    let (area, squad) = (denying("Edit(/app/a.txt), Edit(/b.txt)"), Team::with(&[]));
    let home = area.member(&[]);
    home.at("~/area [1]").joined();
    let app = joining(&home.in_project("area [1]/app"), &squad);
    let write = |path| model::call("Write", json!({"file_path": path, "content": "text"}));
    let model = model::Model::new([write("a.txt"), write("b.txt")]);
    model.serve(&app).run(&["run", "Go", "--permission-mode", "danger-full-access"]).ok();
    assert_eq!([app.has("a.txt"), app.has("b.txt")], [false, true]);
}

#[test]
fn an_entry_that_called_the_link_is_updated_where_it_stands_and_stays_trusted() {
    let team = denying("Bash(rm *)");
    let member = team.member(&["codex"]).joined();
    let (path, trust) = (hook_file("codex"), member.read("~/.codex/config.toml"));
    let mut file = member.json(path);
    let own = json!({"hooks": [{"type": "command", "command": "true"}]});
    file["hooks"]["PreToolUse"].as_array_mut().unwrap().push(own);
    member.write(path, file.to_string().replace("bin/hooks/teamai", "bin/teamai"));
    fs::remove_file(member.path("~/.teamai/ledger.db")).unwrap();
    member.pull();
    assert_eq!((member.json(path), member.read("~/.codex/config.toml")), (file, trust));
}

#[test]
fn a_project_governs_a_call_that_reaches_into_it_from_outside() {
    let team = denying("Bash(terraform destroy*), Edit(/db/**)");
    let outside = team.member(&["codex"]).in_project("src/app").joined().at("~/src");
    let patch = "apply_patch <<E\n*** Begin Patch\n*** Add File: a\n+b\n*** End Patch\nE";
    for command in [
        "cd app && terraform destroy",
        "terraform -chdir=app destroy",
        &format!("cd app/db && {patch}"),
    ] {
        bash(&outside, "codex", command).exits(2).says("The team's permissions deny");
    }
    send(&outside, "codex", &call(&outside, "Edit", json!({"file_path": "app/db/a"}))).exits(2);
    let input = json!({"command": patch, "workdir": "app/db"});
    send(&outside, "codex", &call(&outside, "Bash", input)).exits(2);
    bash(&outside, "codex", "cd other && terraform destroy; touch db/a").ok();
}

#[test]
fn a_project_that_lost_its_config_keeps_its_denies_and_says_so() {
    let team = denying("Bash(terraform destroy*)");
    let check = |member: &Member, cause: &str| {
        bash(member, "codex", "terraform destroy").exits(2);
        bash(member, "codex", "ls").ok();
        for command in ["pull", "doctor"] {
            member.run(&[command]).exits(1).says(cause).says("teamai init");
        }
        start(member, "codex").says(cause);
        member.join(&[]).ok();
        member.pull();
        bash(member, "codex", "terraform destroy").exits(2);
    };
    let member = team.member(&["codex"]).in_project("app").joined();
    let projects = fs::read_dir(member.path("~/.teamai/projects")).unwrap();
    projects.for_each(|it| fs::remove_file(it.unwrap().path().join("config.yaml")).unwrap());
    check(&member, "config.yaml is lost");

    // A folder that is no repo cannot be known again on another disk.
    let member = team.member(&["codex"]).at("~/notes").joined();
    let mut copy = member.at("~/disk").program("cp");
    copy.arg("-r").arg(&member.cwd).arg("notes");
    member.finish(copy, None).ok();
    fs::remove_dir_all(&member.cwd).unwrap();
    let folder = member.at("~/disk/notes");
    start(&folder.at("2026"), "codex").says("~/notes is gone").says("teamai init");
    start(&folder.in_project("blog").at("src/notes"), "codex").omits("is gone");

    let member = team.member(&["codex"]).joined();
    member.write("~/.teamai/config.yaml", "repo: [\n");
    start(&member, "codex").says("config.yaml:");
    member.write("~/.teamai/config.yaml", "");
    check(&member, "config.yaml names no team");
    let member = team.member(&["codex"]).in_project("app").joined();
    let projects = fs::read_dir(member.path("~/.teamai/projects")).unwrap();
    projects.for_each(|it| fs::write(it.unwrap().path().join("config.yaml"), "").unwrap());
    check(&member, "config.yaml names no team");
}

#[test]
fn a_server_that_is_denied_whole_is_taken_out() {
    let server = |name| format!("{{name: {name}, transport: stdio, command: serve}}");
    let servers = format!("servers: [{}, {}]\n", server("db"), server("wiki"));
    let team = Team::with(&[("mcp/mcp.yaml", &servers)]);
    let member = team.member(&["copilot"]).joined();
    team.write(FILE, "deny: [mcp__db, mcp__wiki__delete]\n").push();
    member.pull().says("the team's permissions deny all of it");
    let servers = &member.json(".copilot/mcp-config.json")["mcpServers"];
    assert_eq!(Vec::from_iter(servers.as_object().unwrap().keys()), ["wiki"]);
}
