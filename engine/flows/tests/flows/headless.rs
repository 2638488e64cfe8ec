//! What each agent of a step is given. A script stands in for a headless tool, and records it.

#[path = "../../../../tests/scenarios/workers/script.rs"]
mod script;

use serde_json::{Value, json};
use teamai_agent::Cancel;
use teamai_flows::Engine;
use teamai_flows::workflow::Choices;

use self::script::{BEGIN, END, arguments, one_step, with_tools};
use crate::support::agent::POLICY;
use crate::support::model::{Model, calls, say};
use crate::support::{Member, Team};
use crate::workflow::{start, start_with};

const TOOLS: [&str; 3] = ["claude", "codex", "opencode"];

fn answering(team: &Team) -> Member {
    with_tools(team, &format!("{BEGIN}\n{END}"))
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
        let team = one_step("w", json!({"agent": tool, "model": "--yolo/x"}), &[]);
        let member = answering(&team).with("CLAUDECODE", "1").with("OPENCODE_PERMISSION", "allow");
        let task = "--dangerously-skip-permissions $(touch ran) `touch ran` 'é\"\n第二行";
        for (task, sent) in [(task, task), ("/logout", "## Your task\n\n/logout")] {
            start(&member, json!({"task": task})).ok();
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
        let team = one_step(
            "w",
            json!({"agent": tool, "mode": "danger-full-access"}),
            &[(POLICY, policy)],
        );
        let member = answering(&team);
        let output = start(&member, json!({}))
            .ok()
            .says("caps the mode danger-full-access at workspace-write");
        (arguments(&member).join(" "), member, output, team)
    };
    let (words, member, ..) = &run("claude");
    for flag in ["--permission-mode=acceptEdits", "--max-turns=7", "--max-budget-usd=0.05"] {
        assert!(words.contains(flag), "{words}");
    }
    let deny = json!(["Bash(git push *)", format!("Edit(/{}/db/**)", member.cwd.display())]);
    let given = recorded(member, "~/arguments", "--settings=")["permissions"]["deny"].take();
    assert_eq!(json!([given[0], given[1]]), deny);
    assert!(given.to_string().contains("/.teamai/config.yaml)"), "{given}");

    let (words, _, output, _team) = run("codex");
    for setting in [
        r#"sandbox_mode="workspace-write""#,
        "network_access=false",
        r#"extends=":workspace""#,
        "network={enabled=false}",
        r#"/.teamai/config.yaml"="deny""#,
    ] {
        assert!(words.contains(setting), "{words}");
    }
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
    let team = one_step("w", json!({"agent": "scout", "mode": "workspace-write"}), &files);
    let member = answering(&team);
    for (tool, flags) in [
        ("claude", "--tools=Read,Grep --model=opus --effort=high"),
        ("codex", r#"--config=sandbox_mode="read-only" --model=gpt-5.5"#),
        ("opencode", "--model=acme/big"),
    ] {
        let tools = [("default".to_owned(), Engine::from_id(tool).unwrap())].into();
        start_with(&member, json!({}), Choices { tools, ..Choices::default() }, &Cancel::default())
            .ok();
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
    let team = one_step("w", json!({"agent": "codex"}), &[]);
    let member = with_tools(&team, r#"echo "error: bad config near $MY_TOKEN" >&2; exit 9"#);
    let failed = start(&member.with("MY_TOKEN", "a-secret-value"), json!({})).ends("failed");
    failed.says("Codex failed with exit code 9: error: bad config near [REDACTED:teamai]");

    member.write("~/bin/codex", "#!/no/such/interpreter\n");
    start(&member, json!({}))
        .ends("failed")
        .says(&format!("cannot start {}", member.path("~/bin/codex").display()))
        .says("`codex --version`");

    let mut link = member.program("sh");
    link.args(["-c", r#"cd; rm bin/codex; ln -s "$(command -v git)" bin/git"#]);
    member.finish(link, None).ok();
    let missing = start(&member.with("PATH", member.path("~/bin")), json!({})).ends("failed");
    missing.says("there is no `codex` on your PATH").says("npm install -g @openai/codex");
}

#[test]
fn it_writes_in_its_scratch_folder_and_nowhere_else_in_teamais() {
    for mode in ["workspace-write", "danger-full-access"] {
        let team = one_step("w", json!({"workspace": "none", "mode": mode}), &[]);
        let member = team.member(&[]).joined();
        let paths = ["notes/a.md", "../beside", "~/.teamai/agent.yaml", ".git/config", ".teamai/x"];
        let writes = paths.map(|path| ("Write", json!({"file_path": path, "content": "x"})));
        let model = Model::new([calls(&writes), say("Done.")]);
        start(&model.serve(&member), json!({})).ok();
        let is_refused: Vec<bool> = model.results().iter().map(|it| it.starts_with('!')).collect();
        assert_eq!(is_refused, [false, true, true, true, true], "{:?}", model.results());
    }
}
