//! A company's managed policy: what it keeps from loading, and the lines that would let it load.

use serde_json::{Value, json};
use teamai_providers::gates::managed::{Policy, PolicyBlock};
use teamai_providers::provider;
use teamai_schemas::Event;

use crate::machine::{Machine, PERMISSIONS};

const CLAUDE: &str = "/etc/claude-code/managed-settings.json";
const CODEX: &str = "/etc/codex/requirements.toml";

const TEAM: &[(&str, &str)] = &[
    (
        PERMISSIONS,
        "deny: ['Bash(terraform destroy*)', 'Read(./secrets.yml)']\nask: ['Bash(npm publish *)']\n",
    ),
    ("hooks/hooks.yaml", "hooks: [{id: a, description: d, event: PreToolUse, command: c}]\n"),
    (
        "mcp/mcp.yaml",
        "servers:\n- {name: fmt, transport: stdio, command: fmt, args: [-x]}\n- {name: web, transport: http, url: 'https://mcp.example/v1'}\n",
    ),
    ("agents/helper.yaml", "name: helper\ndescription: d\ninstructions: i\n"),
    ("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: d\n---\nGo.\n"),
];

fn policy(member: &Machine) -> Policy {
    member.ask(&Default::default(), |facts| Policy::of(provider(member.tools[0]).unwrap(), facts))
}

/// What the policy shuts out after a pull.
fn blocks(member: &mut Machine) -> Vec<PolicyBlock> {
    member.pull(TEAM);
    let copies: Vec<_> = member.claims().map(|it| (&it.resource, &it.place, &it.content)).collect();
    member.ask(&Default::default(), |facts| policy(member).blocks(&copies, &|_| None, facts))
}

/// Does as IT is asked, in the file that the request names.
fn grant(member: &mut Machine, PolicyBlock { request, lines, .. }: PolicyBlock) {
    let file = request.split([' ', ',', ':']).find(|word| word.starts_with("/etc/")).unwrap();
    if file.ends_with(".toml") {
        return member.write(file, member.text(file) + &lines);
    }
    let mut settings = if member.has(file) { member.json(file) } else { json!({}) };
    let Ok(Value::Object(new)) = serde_json::from_str(&lines) else { panic!("{lines}") };
    settings.as_object_mut().unwrap().extend(new);
    member.write(file, settings);
}

#[test]
fn the_plan_says_what_will_not_load_and_the_lines_for_it_mend_that() {
    let copilot = "/etc/github-copilot/managed-settings.json";
    let plugins = r#"{"strictPluginOnlyCustomization": true}"#;
    let cases = [
        ("claude", CLAUDE, r#"{"allowManagedHooksOnly": true}"#, "hook.a builtin.hooks"),
        (
            "claude",
            CLAUDE,
            r#"{"allowManagedHooksOnly": true, "allowedMcpServers": []}"#,
            "hook.a mcp.web",
        ),
        ("claude", CLAUDE, plugins, "hook.a skill.deploy agent.helper mcp.fmt"),
        ("claude", CLAUDE, r#"{"allowedMcpServers": []}"#, "mcp.fmt mcp.web"),
        ("claude", CLAUDE, r#"{"allowedMcpServers": [{"serverName": "web"}]}"#, "mcp.fmt"),
        ("claude", "/etc/claude-code/managed-mcp.json", r#"{"mcpServers": {}}"#, "mcp.web"),
        (
            "codex",
            CODEX,
            "allow_managed_hooks_only = true\n",
            "hook.a permission.deny.Read(./secrets.yml)",
        ),
        ("codex", CODEX, "[mcp_servers.other.identity]\ncommand = 'x'\n", "mcp.fmt mcp.web"),
        ("copilot", copilot, r#"{"allowedMcpServers": {"overridable": []}}"#, "mcp.fmt"),
        ("copilot", copilot, r#"{"allowManagedHooksOnly": true}"#, "hook.a"),
    ];
    for (tool, path, text, lost) in cases {
        let mut member = Machine::new(&[tool]);
        member.write(path, text);
        let found = blocks(&mut member);
        for address in lost.split(' ') {
            assert!(member.notices(address, tool).contains(path), "{text}: {address}");
        }
        found.into_iter().for_each(|block| grant(&mut member, block));
        assert_eq!(blocks(&mut member), [], "{text}");
        assert_eq!(policy(&member).stops(Event::PRE_TOOL_USE), None, "{text}");
        assert!(!member.notices("", tool).contains(path), "{text}");
    }
}

#[test]
fn drop_ins_and_sources_have_their_order() {
    let mut member = Machine::new(&["claude"]);
    let lock = |on: bool| json!({"allowManagedHooksOnly": on});
    let drop_in = |name| format!("/etc/claude-code/managed-settings.d/{name}");
    member.write(CLAUDE, lock(false));
    member.write(&drop_in("10-a.json"), format!("\u{feff}{}\r\n", lock(true)));
    assert!(blocks(&mut member)[0].cause.ends_with("10-a.json"));
    member.write(&drop_in("20-b.json"), lock(false));
    assert_eq!(blocks(&mut member), []);
    member.write("~/.claude/remote-settings.json", lock(true));
    let block = blocks(&mut member).remove(0);
    assert!(block.cause.contains("at claude.ai") && !block.request.contains("50-teamai.json"));
}

#[test]
fn a_managed_hook_for_some_calls_is_not_enough() {
    let mut member = Machine::new(&["claude"]);
    let call =
        json!({"type": "command", "command": "teamai hook-dispatch pre-tool-use --tool claude"});
    let hooks = json!({"PreToolUse": [{"matcher": "Bash", "hooks": [call]}]});
    member.write(CLAUDE, json!({"allowManagedHooksOnly": true, "hooks": hooks}));
    assert!(blocks(&mut member)[0].lines.contains("\"PreToolUse\""));
    assert!(member.notices("hook.a", "claude").contains("will not load"));
}

#[test]
fn a_denied_server_is_named_with_the_entry_that_denies_it() {
    let mut member = Machine::new(&["claude"]);
    let denied = json!([{"serverUrl": "https://*.example/*"}, {"serverName": "other"}]);
    member.write(CLAUDE, json!({"deniedMcpServers": denied}));
    let block = blocks(&mut member).remove(0);
    assert_eq!(Vec::from_iter(block.resources.iter().map(ToString::to_string)), ["mcp.web"]);
    assert_eq!(serde_json::from_str::<Value>(&block.lines).unwrap(), denied[0]);
}

#[test]
fn an_unreadable_file_is_named_on_each_system() {
    let mac = "/Library/Application Support";
    let files = [
        ("claude", "macos", format!("{mac}/ClaudeCode/managed-settings.json")),
        ("claude", "windows", "/C:/Program Files/ClaudeCode/managed-settings.d/a.json".into()),
        ("codex", "windows", "/C:/ProgramData/OpenAI/Codex/requirements.toml".into()),
        ("copilot", "macos", format!("{mac}/GitHubCopilot/managed-settings.json")),
        ("cursor", "linux", "/etc/cursor/hooks.json".into()),
        ("cursor", "windows", "/C:/ProgramData/Cursor/hooks.json".into()),
    ];
    for (tool, system, path) in files {
        let mut member = Machine::new(&[tool]);
        member.system = system;
        member.write(&path, "{ oops");
        let said = member.pulled(TEAM).notices("builtin.hooks", tool);
        assert!(said.contains(&format!("{path} cannot be read")), "{said}");
    }
}
