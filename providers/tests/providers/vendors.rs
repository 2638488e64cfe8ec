//! What single tools need, one test for each fact.

use serde_json::{Value, json};
use teamai_documents::Format;

use crate::machine::Machine;

const SKILL: (&str, &str) =
    ("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships\n---\nShip it.\n");
const RULES: [(&str, &str); 2] = [
    ("rules/plain.md", "Be brief.\n"),
    ("rules/web/ts.md", "---\npaths: [\"src/*.{ts,js}\", \"lib/**\"]\n---\nNo any.\n"),
];
const LINT: (&str, &str) = (
    "agents/lint.yaml",
    "name: lint\ndescription: Helps\ninstructions: Help.\ntools: [Bash, Read]\nmodel: sonnet\n",
);
const FMT: (&str, &str) = (
    "mcp/mcp.yaml",
    "servers: [{name: fmt, transport: stdio, command: fmt, args: [-q], env: {A: b}}]",
);

fn agent(name: &str, more: &str) -> String {
    format!("name: {name}\ndescription: Helps\ninstructions: Help.\n{more}\n")
}

fn fmt() -> Value {
    json!({"type": "stdio", "command": "fmt", "args": ["-q"], "env": {"A": "b"}})
}

/// A file's frontmatter.
fn head(member: &Machine, path: &str) -> Value {
    let text = member.text(path);
    let (head, _) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    teamai_documents::parse(Format::Yaml, head.as_bytes()).unwrap()
}

#[track_caller]
fn assert_notice(member: &Machine, address: &str, tool: &str, words: &str) {
    let notices = member.notices(address, tool);
    assert!(notices.contains(words), "{notices}");
}

#[test]
fn antigravity_gives_every_rule_a_trigger_in_both_scopes() {
    let scopes = [
        (Machine::new(&["agy"]), "~/.gemini/config"),
        (Machine::new(&["agy"]).in_project(), ".agents"),
    ];
    for (member, folder) in scopes {
        let member = member.pulled(&[SKILL, RULES[0], RULES[1]]);
        let rule = |name| head(&member, &format!("{folder}/rules/{name}.md"));
        assert_eq!(rule("plain"), json!({"trigger": "always_on"}));
        let description = "Applies when reading or editing files matching src/*.{ts,js}, lib/**";
        assert_eq!(
            rule("web/ts"),
            json!({"trigger": "model_decision", "description": description})
        );
        assert!(member.has(&format!("{folder}/skills/deploy/SKILL.md")));
    }
}

#[test]
fn antigravity_gets_its_own_tool_names_and_only_a_model_that_an_alias_maps_for_it() {
    let member = Machine::new(&["agy"]).pulled(&[
        LINT,
        ("models/aliases.yaml", "aliases: {fast: {agy: flash}, strong: {agy: big}}"),
        ("agents/quick.yaml", &agent("quick", "model: fast\ntools: [Read, Odd]")),
        ("agents/deep.yaml", &agent("deep", "model: strong")),
    ]);
    assert_notice(&member, "agent.lint", "agy", "`sonnet` is dropped");
    assert_notice(&member, "agent.quick", "agy", "has nothing like `Odd`");
    let copy = |name| head(&member, &format!("~/.gemini/config/agents/{name}.md"));
    assert_eq!(copy("lint")["tools"], json!(["run_command", "view_file", "read_file"]));
    assert_eq!(copy("quick")["tools"], json!(["view_file", "read_file"]));
    let models = ["lint", "quick", "deep"].map(|name| copy(name)["model"].clone());
    assert_eq!(json!(models), json!([null, "flash", null]));
}

#[test]
fn a_projects_agents_folder_is_antigravitys_and_muse_gets_no_copy() {
    let mut member = Machine::new(&["muse"]).in_project().pulled(&[LINT]);
    assert_eq!(head(&member, ".agents/agents/lint.md")["tools"], json!(["bash", "read_file"]));
    member.tools.insert(0, "agy");
    member.pull(&[LINT]);
    assert_notice(&member, "agent.lint", "muse", "the project's `.agents/agents` is Antigravity's");
    assert_eq!(head(&member, ".agents/agents/lint.md")["tools"][0], "run_command");
}

#[test]
fn an_agents_file_name_follows_its_tool() {
    let member = Machine::new(&["codex", "tcodex", "copilot", "kiro", "qoder"]).pulled(&[LINT]);
    for file in [
        "~/.codex/agents/lint.toml",
        "~/.tcodex/agents/lint.toml",
        "~/.copilot/agents/lint.agent.md",
        "~/.kiro/agents/lint.json",
        "~/.qoder/agents/lint.md",
    ] {
        assert!(member.has(file), "{file}");
    }
}

#[test]
fn trae_cn_takes_a_users_model_only_from_an_alias_or_its_extras() {
    let member = Machine::new(&["trae", "trae-cn"]).pulled(&[
        LINT,
        ("models/aliases.yaml", "aliases: {fast: {trae-cn: small}}"),
        ("agents/quick.yaml", &agent("quick", "model: fast")),
        ("agents/own.yaml", &agent("own", "model: x\ntool_extras: {trae-cn: {model: big}}")),
    ]);
    assert_eq!(member.notices("agent.", "trae").matches("it is not known where").count(), 3);
    let model = |name| head(&member, &format!("~/.trae-cn/agents/{name}.md"))["model"].clone();
    assert_eq!(json!(["lint", "quick", "own"].map(model)), json!([null, "small", "big"]));
}

#[test]
fn a_projects_trae_agent_serves_both_editions_or_is_skipped_by_key() {
    let both =
        "model: fast\ntool_extras: {trae: {a: 1, model: x}, trae-cn: {a: 1, b: 2, model: z}}";
    for editions in [&["trae"][..], &["trae-cn"], &["trae", "trae-cn"]] {
        let member = Machine::new(editions).in_project().pulled(&[
            LINT,
            ("models/aliases.yaml", "aliases: {fast: {trae: one, trae-cn: two}}"),
            ("agents/both.yaml", &agent("both", both)),
            ("agents/odds.yaml", &agent("odds", "tool_extras: {trae: {a: 1}, trae-cn: {a: 2}}")),
        ]);
        assert_notice(&member, "agent.odds", editions[0], "give `a` different values");
        let mut notices = member.outputs.iter().flat_map(|own| &own.output.notices);
        assert!(notices.any(|it| it.message.contains("Enable Subagents Directory")));
        let expected = json!({"name": "both", "description": "Helps", "a": 1, "b": 2});
        assert_eq!(head(&member, ".trae/agents/both.md"), expected);
        let lint = head(&member, ".trae/agents/lint.md");
        assert_eq!((&lint["tools"], lint.get("model")), (&json!("Bash, Read"), None));
        assert!(!member.has(".trae/agents/odds.md"));
    }
}

#[test]
fn codebuddy_and_workbuddy_get_servers_in_the_first_file_that_exists() {
    for tool in ["codebuddy", "workbuddy"] {
        let files =
            [&format!("~/.{tool}/.mcp.json"), &format!("~/.{tool}/mcp.json"), "~/.codebuddy.json"];
        for first in 0..files.len() {
            let mut member = Machine::new(&[tool]);
            files[first..].iter().for_each(|file| member.write(file, "{}"));
            member.pull(&[FMT]);
            assert_eq!(member.json(files[first])["mcpServers"]["fmt"], fmt());
            assert!(files[..first].iter().all(|file| !member.has(file)));
            assert!(files[first + 1..].iter().all(|file| member.text(file) == "{}"));
        }
    }
    let mut project = Machine::new(&["codebuddy", "copilot"]).in_project();
    project.write("mcp.json", "{}");
    project.pull(&[FMT]);
    assert!(project.json("mcp.json")["mcpServers"]["fmt"] == fmt() && !project.has(".mcp.json"));

    let mut moved = Machine::new(&["workbuddy"]).with("CODEBUDDY_CONFIG_DIR", "~/work");
    moved.write("~/work/.codebuddy.json", "{}");
    moved.pull(&[FMT]);
    assert_eq!(moved.json("~/work/.codebuddy.json")["mcpServers"]["fmt"], fmt());
}

#[test]
fn openclaw_gets_its_rules_in_the_workspace_that_its_config_names() {
    let mut member = Machine::new(&["openclaw"]);
    member
        .write("~/.openclaw/openclaw.json", "{agents: {defaults: {workspace: '~/desk'}}} // Mine");
    let outputs = member.plan(&RULES);
    let mut claims = outputs.iter().flat_map(|own| &own.output.claims);
    let claim = claims.find(|it| it.place.path.ends_with("desk/AGENTS.md")).unwrap();
    assert!(format!("{:?}", claim.content).contains("Be brief."));
}

#[test]
fn a_remote_server_and_its_timeout_take_each_vendors_form() {
    let url = "https://example.com/mcp";
    let server =
        format!("servers: [{{name: api, transport: http, url: '{url}', timeout: 7200000}}]");
    let mut member = Machine::new(&["cline", "goose", "roo", "trae-cn", "windsurf"]);
    let roo = "~/.config/Code/User/globalStorage/rooveterinaryinc.roo-cline";
    for folder in [roo, "~/.config/Trae CN/User", "~/.codeium/windsurf"] {
        member.write(&format!("{folder}/present"), "");
    }
    member.pull(&[("mcp/mcp.yaml", &server)]);
    for (file, expected) in [
        (
            "~/.cline/data/settings/cline_mcp_settings.json",
            json!({"type": "streamableHttp", "url": url, "timeout": 7200}),
        ),
        (
            &format!("{roo}/settings/mcp_settings.json"),
            json!({"type": "streamable-http", "url": url, "timeout": 3600}),
        ),
        (
            "~/.config/Trae CN/User/mcp.json",
            json!({"url": url, "headers": {"RUN_MCP_TIMEOUT_MS": "7200000"}}),
        ),
        ("~/.codeium/windsurf/mcp_config.json", json!({"serverUrl": url})),
    ] {
        assert_eq!(member.json(file)["mcpServers"]["api"], expected, "{file}");
    }
    assert!(member.text("~/.config/goose/config.yaml").contains("timeout: 7200\n"));
}
