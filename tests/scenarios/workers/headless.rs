//! How a headless tool is started and ended. A script stands in for it, and records what it got.

#![cfg(unix)]

use serde_json::{Value, json};

use super::{POLICY, START, team};
use crate::support::{Member, Team, eventually};

const TOOLS: [&str; 3] = ["claude", "codex", "opencode"];

/// One of these lines means something to each of the three.
const BEGIN: &str = r#"echo '{"type":"system","subtype":"init","session_id":"s1"}
{"type":"thread.started","thread_id":"s1"}
{"type":"step_start","sessionID":"s1"}'"#;
const END: &str = r#"echo '{"type":"result","subtype":"success","result":"Done."}
{"type":"turn.completed"}
{"type":"step_finish","part":{"reason":"stop"}}'"#;

fn with_tools(team: &Team, script: &str) -> Member {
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

fn answering(team: &Team) -> Member {
    with_tools(team, &format!("{BEGIN}\n{END}"))
}

fn arguments(member: &Member) -> Vec<String> {
    member.read("~/arguments").lines().map(str::to_owned).collect()
}

/// The JSON that follows `start` on a line of one of the records.
fn recorded(member: &Member, file: &str, start: &str) -> Value {
    let text = member.read(file);
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(start)).unwrap()).unwrap()
}

fn opencode_permissions(member: &Member) -> Value {
    recorded(member, "~/variables", "OPENCODE_CONFIG_CONTENT=")["agent"]["teamai-job"]["permission"]
        .clone()
}

#[test]
fn a_prompt_is_never_a_flag_a_command_or_shell_text() {
    for tool in TOOLS {
        let team = team(json!({"agent": tool, "model": "--yolo/x"}), &[]);
        let member = answering(&team).with("CLAUDECODE", "1").with("OPENCODE_PERMISSION", "allow");
        let task = "--dangerously-skip-permissions $(touch ran) `touch ran` 'é\"\n第二行";
        for (task, sent) in [(task, task), ("/logout", "## Your task\n\n/logout")] {
            let inputs = json!({"task": task}).to_string();
            member.run(&[&START[..], &["--inputs", &inputs]].concat()).ok();
            assert_eq!(member.read("~/prompt"), sent);
            assert!(!member.read("~/arguments").contains("dangerously") && !member.has("ran"));
        }
        assert!(arguments(&member).contains(&"--model=--yolo/x".to_owned()));
        let variables = member.read("~/variables");
        assert!(!variables.contains("CLAUDECODE=") && !variables.contains("OPENCODE_PERMISSION="));
    }
}

#[test]
fn the_policy_caps_the_mode_and_the_budget() {
    let policy = "maxMode: acceptEdits\ndeny: ['Bash(git push *)', 'Edit(/db/**)']\nagent: {maxIterations: 7, maxCostCents: 5}\n";
    let run = |tool: &str| {
        let team = team(json!({"agent": tool, "mode": "danger-full-access"}), &[(POLICY, policy)]);
        let member = answering(&team);
        let output =
            member.run(&START).ok().says("caps the mode danger-full-access at workspace-write");
        (arguments(&member).join(" "), member, output, team)
    };
    let (words, member, ..) = &run("claude");
    for flag in ["--permission-mode=acceptEdits", "--max-turns=7", "--max-budget-usd=0.05"] {
        assert!(words.contains(flag), "{words}");
    }
    let deny = json!(["Bash(git push *)", format!("Edit(/{}/db/**)", member.cwd.display())]);
    let given = recorded(member, "~/arguments", "--settings=")["permissions"]["deny"].take();
    assert_eq!(json!([given[0], given[1]]), deny);
    assert!(given.to_string().contains("/.teamai/ledger.db)"), "{given}");

    let (words, _, output, _team) = run("codex");
    assert!(words.contains("--sandbox=workspace-write") && words.contains("network_access=false"));
    output.says("Codex is not bound here by the rule about Bash(git push *) and 1 more");

    let (words, member, output, _team) = run("opencode");
    let permissions = opencode_permissions(&member);
    assert!(!words.contains("--auto") && permissions["edit"].is_null());
    assert_eq!(permissions["bash"], json!({"*": "deny", "git push *": "deny"}));
    output.says("OpenCode is not bound here by the rule about Edit(/db/**).");
}

#[test]
fn a_team_agent_brings_its_instructions_its_tools_and_its_model() {
    let files = [
        (
            "agents/scout.yaml",
            "name: scout\ndescription: d\ninstructions: Look closely.\ntools: [Read, Grep]\nmodel: strong\n",
        ),
        (
            "models/aliases.yaml",
            "aliases:\n  strong:\n    claude: {model: opus, effort: high}\n    codex: gpt-5.5\n    opencode: acme/big\n",
        ),
    ];
    let team = team(json!({"agent": "scout", "mode": "workspace-write"}), &files);
    let member = answering(&team);
    for (tool, flags) in [
        ("claude", "--tools=Read,Grep --model=opus --effort=high"),
        ("codex", "--sandbox=read-only --model=gpt-5.5"),
        ("opencode", "--model=acme/big"),
    ] {
        member.run(&[&START[..], &["--tools", &format!("default={tool}")]].concat()).ok();
        let given = arguments(&member);
        assert!(flags.split(' ').all(|flag| given.iter().any(|it| it == flag)), "{given:?}");
        let prompt = "## Your role: scout\n\nLook closely.\n\n## Your task\n\nMend the kettle";
        assert_eq!(member.read("~/prompt"), prompt);
    }
    let permissions = opencode_permissions(&member);
    assert!(
        permissions["edit"] == "deny"
            && permissions["glob"] == "deny"
            && permissions["read"].is_null()
    );
}

#[test]
fn a_missing_or_failing_program_is_named_with_the_fix() {
    let team = team(json!({"agent": "codex"}), &[]);
    let member = with_tools(&team, r#"echo "error: bad config near $MY_TOKEN" >&2; exit 9"#);
    let failed = member.with("MY_TOKEN", "a-secret-value").run(&START).exits(1);
    failed.says("Codex failed with exit code 9: error: bad config near [REDACTED:teamai]");

    member.write("~/bin/codex", "#!/no/such/interpreter\n");
    member.run(&START).exits(1).says("cannot start ~/bin/codex").says("`codex --version`");

    let mut link = member.program("sh");
    link.args(["-c", r#"cd; rm bin/codex; ln -s "$(command -v git)" bin/git"#]);
    member.finish(link, None).ok();
    let missing = member.with("PATH", member.path("~/bin")).run(&START).exits(1);
    missing.says("there is no `codex` on your PATH").says("npm install -g @openai/codex");
}

/// A process that has ended and not been waited for has no command line.
#[cfg(target_os = "linux")]
fn lives(id: &str) -> bool {
    std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_a_stopped_or_killed_teamai_and_the_session_resumes() {
    // It ignores the request to end, and has one child in its group and one in a session of its own.
    let script = format!(
        r#"if [ -e ~/gone ]; then case "$*" in *--resume*) exit 1; esac; fi
        {BEGIN}
        if [ -e ~/ids ]; then {END}; exit; fi
        trap '' TERM; sleep 600 & a=$!; setsid sleep 600 & echo $$ $a $! > ~/new; mv ~/new ~/ids; wait"#
    );
    for (signal, is_gone) in [("TERM", false), ("KILL", false), ("KILL", true)] {
        let team = team(json!({"agent": "claude"}), &[]);
        let member = with_tools(&team, &script);
        let mut teamai = member.command(&START).spawn().unwrap();
        let runs = || member.run(&["workflow", "status", "--json"]).stdout;
        eventually("the start", || member.has("~/ids") && has_session(&member));
        let mut kill = member.program("kill");
        kill.args(["-s", signal, &teamai.id().to_string()]);
        member.finish(kill, None).ok();
        teamai.wait().unwrap();
        let is_over = || !member.read("~/ids").split_whitespace().any(lives);
        assert!(signal == "KILL" || is_over());
        eventually("the end of all three", is_over);

        if is_gone {
            member.write("~/gone", "");
        }
        let runs = runs();
        let id = runs.split('"').find(|it| it.len() == 17 && it.starts_with('r')).unwrap();
        let resumed = member.run(&["workflow", "resume", id]).ok();
        assert_eq!(arguments(&member).contains(&"--resume=s1".to_owned()), !is_gone);
        assert_eq!(member.read("~/prompt").starts_with("You were interrupted"), !is_gone);
        assert_eq!(resumed.stderr.contains("cannot resume its session"), is_gone);
    }
}

/// Whether a run's journal has the session's id yet.
#[cfg(target_os = "linux")]
fn has_session(member: &Member) -> bool {
    let mut grep = member.program("grep");
    grep.args(["-rq", "--include=steps.jsonl", "\"s1\""]).arg(member.path("~/.teamai"));
    grep.status().unwrap().success()
}
