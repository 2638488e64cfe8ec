//! Each tool's own permission rules.

use serde_json::{Value, json};

use crate::machine::{Machine, PERMISSIONS, all_tools};

const RULES: &str = "deny:
  - Bash(git push *)
  - Edit(/db/migrations/**)
  - Read(./.env)
  - mcp__prod_db
ask:
  - Bash(npm publish *)
allow:
  - Bash(cargo test:*)
  - Bash(make)
";
const DENIES: &str = "deny:
  - Bash(terraform destroy*)
  - Read(./.env)
  - Edit(/db/**)
  - WebFetch(domain:evil.example)
  - mcp__prod-database-main
  - mcp__git__force_push
  - Skill(deploy)
";

#[test]
fn rules_take_each_tools_grammar_and_an_allow_is_never_widened() {
    let tools = ["claude", "codex", "opencode", "gemini", "qwen", "hermes", "pi", "zed", "joycode"];
    let member = Machine::new(&tools).pulled(&[(PERMISSIONS, RULES)]);
    assert_eq!(
        member.json("~/.claude/settings.json")["permissions"],
        json!({
            "allow": ["Bash(cargo test:*)", "Bash(make)"],
            "ask": ["Bash(npm publish *)"],
            "deny": ["Bash(git push *)", "Edit(./db/migrations/**)", "Read(./.env)", "mcp__prod_db"],
        })
    );
    assert_eq!(
        member.json("~/.config/opencode/opencode.json")["permission"]["bash"],
        json!({"cargo test *": "allow", "make": "allow", "npm publish *": "ask", "git push *": "deny"})
    );
    assert_eq!(
        member.json("~/.qwen/settings.json")["permissions"]["allow"],
        json!(["Bash(cargo test:*)"])
    );
    let codex = member.text("~/.codex/rules/teamai.rules");
    assert!(codex.contains(r#"prefix_rule(pattern = ["git","push"], decision = "forbidden")"#));
    assert!(codex.contains(r#"["npm","publish"], decision = "prompt""#) && !codex.contains("make"));
    let gemini: toml_edit::DocumentMut =
        member.text("~/.gemini/policies/teamai.toml").parse().unwrap();
    let rules = gemini["rule"].as_array_of_tables().unwrap();
    let decision = |key: &str, text: &str| {
        let rule =
            rules.iter().find(|rule| rule.get(key).and_then(|own| own.as_str()) == Some(text));
        rule.unwrap()["decision"].as_str().unwrap()
    };
    assert_eq!(
        [decision("commandPrefix", "git push"), decision("commandRegex", "make\"")],
        ["deny", "allow"]
    );
    let hermes: Value = serde_yaml::from_str(&member.text("~/.hermes/config.yaml")).unwrap();
    assert_eq!(hermes["approvals"]["deny"], json!(["git push *"]));

    assert!(member.notices("permission.allow.Bash(make)", "codex").contains("never widened"));
    assert!(member.notices("permission.ask.Bash(npm publish *)", "pi").contains("is refused"));
    assert!(member.notices("permission.deny.Read(./.env)", "zed").contains("is not enforced"));
    assert!(
        member.notices("permission.deny.Bash(git push *)", "joycode").contains("is not enforced")
    );
    assert_eq!(member.notices("permission.deny.Bash(git push *)", "pi"), "");
}

#[test]
fn one_word_for_a_tool_in_opencode_is_kept() {
    let mut member = Machine::new(&["opencode"]);
    member.write("~/.config/opencode/opencode.json", r#"{"permission": {"bash": "ask"}}"#);
    member.pull(&[(PERMISSIONS, RULES)]);
    assert_eq!(
        member.json("~/.config/opencode/opencode.json")["permission"],
        json!({"bash": "ask"})
    );
    assert!(member.notices("permission.allow.Bash(make)", "opencode").contains("one word"));
    assert!(member.text("~/.teamai/applied/opencode.json").contains("Bash(git push *)"));
}

#[test]
fn roo_is_not_said_to_enforce_a_list_that_it_only_shows() {
    let member = Machine::new(&["roo"]).in_project().pulled(&[(PERMISSIONS, RULES)]);
    assert!(!member.has(".vscode/settings.json"));
    assert!(member.notices("permission.deny.Bash(git push *)", "roo").contains("is not enforced"));
}

#[test]
fn zed_gets_rules_for_edits_fetches_servers_and_skills() {
    let member = Machine::new(&["zed"]).pulled(&[(PERMISSIONS, DENIES)]);
    let tools = &member.json("~/.config/zed/settings.json")["agent"]["tool_permissions"]["tools"];
    for (tool, text, denied) in [
        ("edit_file", "app/db/a/b.sql", true),
        ("delete_path", "app/db", true),
        ("write_file", "app/dbx/a", false),
        ("fetch", "https://me@EVIL.example:8/a", true),
        ("fetch", "https://evil.example.org/evil.example", false),
        ("skill", "/h/.agents/skills/deploy/SKILL.md", true),
        ("skill", "/h/.agents/skills/redeploy/SKILL.md", false),
    ] {
        let pattern = tools[tool]["always_deny"][0]["pattern"].as_str().unwrap();
        let regex = teamai_schemas::Matcher::new(Some(pattern)).unwrap();
        assert_eq!(regex.matches(text), denied, "{pattern} on {text}");
    }
    assert_eq!(tools["mcp:git:force_push"]["default"], "deny");
    let whole = member.notices("permission.deny.mcp__prod-database-main", "zed");
    assert!(whole.contains("is not enforced"));
}

#[test]
fn cursor_gets_files_that_it_finds_and_can_parse() {
    let rule = "---\ndescription: Tests --- always\npaths: [a---b/**]\n---\nTest it.\n";
    let team = [(PERMISSIONS, "deny: [Bash(rm *)]\n"), ("rules/tests.md", rule)];
    for (variable, file) in [
        ("CURSOR_CONFIG_DIR", "~/c/cli-config.json"),
        ("XDG_CONFIG_HOME", "~/c/cursor/cli-config.json"),
    ] {
        let mut member = Machine::new(&["cursor"]).with(variable, "/home/c");
        member.write(file, r#"{"permissions": {"allow": [], "deny": []}}"#);
        member.pull(&team);
        assert_eq!(member.json(file)["permissions"]["deny"], json!(["Shell(rm)"]));
        assert_eq!(member.text("~/.cursor/rules/tests.mdc").matches("---").count(), 2);
    }
}

#[test]
fn an_ask_that_cannot_be_asked_is_said_to_be_refused() {
    let member =
        Machine::new(&["copilot", "pi", "roo"]).in_project().pulled(&[(PERMISSIONS, RULES)]);
    let said = |tool| member.notices("permission.ask.Bash(npm publish *)", tool);
    assert!(said("pi").contains("the call is refused") && said("roo").contains("is not enforced"));
    assert_eq!(said("copilot"), "");
}

#[test]
fn the_dispatcher_takes_what_a_tools_own_rules_miss() {
    let enforces = |member: Machine, rule: &str| {
        let member = member.pulled(&[(PERMISSIONS, &json!({"deny": [rule]}).to_string())]);
        member.json(&format!("~/.teamai/applied/{}.json", member.tools[0]))["deny"] == json!([rule])
    };
    let claude = || Machine::new(&["claude"]);
    assert!(!enforces(claude(), "WebSearch") && enforces(claude().in_project(), "WebSearch"));
    assert!(enforces(claude(), "Bash(git push *)") && enforces(claude(), "Edit(/db/**)"));
    assert!(enforces(Machine::new(&["codex"]), "Bash(git push *)"));
    let mut locked = claude();
    locked.write(
        "/etc/claude-code/managed-settings.json",
        json!({"allowManagedPermissionRulesOnly": true}),
    );
    assert!(enforces(locked, "WebSearch"));
}

#[test]
fn gemini_gets_a_hook_and_no_policy_for_a_project() {
    let member = Machine::new(&["gemini"]).in_project().pulled(&[(PERMISSIONS, RULES)]);
    assert!(member.json("~/.gemini/settings.json")["hooks"]["BeforeTool"].is_array());
    assert!(!member.has(".gemini/policies"));
}

#[test]
fn cursor_calls_teamai_on_the_event_that_names_a_server() {
    let member = Machine::new(&["cursor"]).pulled(&[(PERMISSIONS, DENIES)]);
    let hooks = &member.json("~/.cursor/hooks.json")["hooks"];
    assert_eq!(hooks["beforeMCPExecution"][0]["command"], hooks["preToolUse"][0]["command"]);
    assert_eq!(hooks["preToolUse"][0]["matcher"], "^(?!MCP:)");
}

#[test]
fn a_members_own_rules_stay_and_are_never_loosened() {
    let mut member = Machine::new(&["claude", "opencode", "codex"]);
    member.write("~/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(git push *)"]}}"#);
    let config = "~/.config/opencode/opencode.json";
    member.write(config, r#"{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}"#);
    member.pull(&[(
        PERMISSIONS,
        "allow: [Bash(git *), Bash(npm *), Bash(ls *)]\nask: [Bash(npm * --force)]\n",
    )]);
    let said = |rule, tool| member.notices(&format!("permission.allow.{rule}"), tool);
    assert!(said("Bash(git *)", "claude").contains("your own deny of `Bash(git push *)`"));
    assert!(said("Bash(git *)", "opencode").contains("would undo your own deny"));
    // Codex cannot say the ask, so the allow would take in what the team wants confirmed.
    assert!(said("Bash(npm *)", "codex").contains("would undo the team's ask"));
    assert_eq!(
        member.json(config)["permission"]["bash"],
        json!({"*": "ask", "git push *": "deny", "ls *": "allow", "npm * --force": "ask"})
    );
}

#[test]
fn modes_above_the_teams_are_switched_off_where_a_tool_can() {
    let member =
        Machine::new(&["claude", "gemini", "codex"]).pulled(&[(PERMISSIONS, "maxMode: default\n")]);
    assert_eq!(member.json("~/.gemini/settings.json")["security"]["disableYoloMode"], true);
    assert!(member.notices("permission.maxMode", "claude").contains("above `acceptEdits`"));
    assert!(member.notices("permission.maxMode", "codex").contains("no setting"));
}

#[test]
fn every_tool_together_is_stable_and_gives_back_the_same_bytes() {
    let rules =
        "deny: [Bash(rm *), mcp__db]\nask: [Bash(git push *)]\nallow: [Bash(make *), Bash(ls)]\n";
    let all = || Machine::new(&all_tools());
    for (mut member, cli) in
        [(all(), "~/.cursor/cli-config.json"), (all().in_project(), ".cursor/cli.json")]
    {
        member.write("~/.gemini/antigravity-cli/settings.json", "{}\n");
        member.write(cli, r#"{"permissions": {"allow": [], "deny": []}}"#);
        let original = member.files.clone();
        for (rules, lists) in [
            (rules, json!({"allow": ["Shell(make)"], "deny": ["Shell(rm)", "Mcp(db:*)"]})),
            (
                "deny: [Bash(make *)]\nmaxMode: plan\n",
                json!({"allow": [], "deny": ["Shell(make)"]}),
            ),
        ] {
            member.pull(&[(PERMISSIONS, rules)]);
            let first = member.files.clone();
            member.pull(&[(PERMISSIONS, rules)]);
            assert!(member.files == first);
            assert_eq!(member.json(cli)["permissions"], lists);
        }
        member.uninstall();
        assert_eq!(member.files, original);
    }
}
