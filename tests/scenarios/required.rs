//! What single tools need, where that takes detection, the ledger or git. The rest is tested in the
//! providers crate.

use serde_json::{Value, json};

use crate::formats::agent;
use crate::support::{Member, Team, assert_same, skill};

const SERVERS: &str = "servers:
- {name: fmt, transport: stdio, command: fmt, args: [-q], env: {A: b, C: d}}
- {name: api, transport: http, url: 'https://example.com/mcp'}
";
const SSE: &str = "- {name: old, transport: sse, url: 'https://example.com/sse'}\n";
const IN_GIT: &str = "sharing: {gitExclude: {enabled: false}}\n";

/// Something of each kind. In a project, its files are left for git to see.
pub(crate) fn team() -> Team {
    let team = Team::empty();
    team.settings(IN_GIT)
        .write("skills/deploy/SKILL.md", skill("deploy", "Ship it."))
        .write("rules/plain.md", "Be brief.\n")
        .write("rules/web/ts.md", "---\npaths: [\"src/*.{ts,js}\", \"lib/**\"]\n---\nNo any.\n")
        .write("agents/lint.yaml", agent("lint", "tools: [Bash, Read]\nmodel: sonnet"))
        .write("mcp/mcp.yaml", SERVERS)
        .push();
    team
}

fn fmt() -> Value {
    json!({"type": "stdio", "command": "fmt", "args": ["-q"], "env": {"A": "b", "C": "d"}})
}

#[track_caller]
pub(crate) fn names(map: &Value) -> Vec<String> {
    let mut names: Vec<String> = map.as_object().unwrap().keys().cloned().collect();
    names.sort();
    names
}

fn local_scope(member: &Member, file: &str) -> Value {
    member.json(file)["projects"][member.cwd.to_str().unwrap()]["mcpServers"].clone()
}

#[test]
fn antigravity_gets_a_projects_servers_as_a_plugin_that_goes_with_the_last() {
    let team = team();
    team.write("mcp/mcp.yaml", [SERVERS, SSE].concat()).push();
    let user = team.member(&["agy"]).joined();
    assert!(!user.has("~/.gemini/settings.json"), "Gemini CLI is not installed");
    let member = team.member(&["agy"]).in_project("app");
    member.join(&[]).ok().says("mcp.old in agy: has no sse transport");
    assert_eq!(member.json(".agents/plugins/teamai/plugin.json"), json!({"name": "teamai"}));
    let servers = member.json(".agents/plugins/teamai/mcp_config.json");
    assert_eq!(names(&servers["mcpServers"]), ["api", "fmt"]);
    assert_eq!(servers["mcpServers"]["api"], json!({"serverUrl": "https://example.com/mcp"}));
    assert_eq!(user.json(".gemini/config/mcp_config.json"), servers);

    team.remove("mcp").push();
    member.pull();
    assert!(!member.has(".agents/plugins"));
}

#[test]
fn a_trae_edition_is_told_by_its_home_and_not_by_the_project() {
    let team = team();
    let member = team.member(&["trae-cn"]).joined();
    assert!(
        member
            .read(".trae-cn/user_rules/web/ts.md")
            .contains("\nglobs: src/*.ts, src/*.js, lib/**\n")
    );
    assert!(member.has(".trae-cn/skills/deploy") && !member.has(".trae"));

    let project = team.member(&["claude"]).in_project("app");
    project.at(".trae");
    assert_eq!(project.join(&["--json"]).ok().json()["tools"], json!(["claude"]));
}

#[test]
fn zcode_servers_move_out_of_the_fallback_file_and_the_members_stay() {
    let team = team();
    team.write("mcp/mcp.yaml", format!("{SERVERS}- {{name: gone, transport: stdio, command: g}}"));
    team.push();
    team.write("mcp/mcp.yaml", SERVERS.replace("/mcp", "/v2")).push();
    team.write(
        "mcp/mcp.yaml",
        SERVERS.replace("/mcp", "/v3") + "- {name: db, transport: stdio, command: db}",
    );
    team.push();
    let member = team.member(&["zcode"]);
    let old = json!({"mcpServers": {
        "fmt": fmt(),
        "api": {"type": "http", "url": "https://example.com/v2"},
        "gone": {"command": "g"},
        "db": {"command": "db", "args": ["--mine"]},
        "mine": {"command": "mine"},
    }});
    member.write(".agents/mcp.json", format!("{old:#}\n"));
    member.join(&["--no-apply"]).ok();
    member.run(&["plan"]).ok().says("zcode: stops reading ~/.agents/mcp.json").says("mine)");
    let mut changes = member.changes();
    changes.retain(|change| change.starts_with("delete"));
    let moved = ["delete mcp.api moved", "delete mcp.fmt moved", "delete mcp.gone not_delivered"];
    assert_eq!(changes, moved);

    member.pull();
    assert_eq!(names(&member.json(".agents/mcp.json")["mcpServers"]), ["db", "mine"]);
    let servers = &member.json(".zcode/cli/config.json")["mcp"]["servers"];
    assert_eq!((names(servers).len(), &servers["fmt"]), (3, &fmt()));
    assert!(member.changes().is_empty());
    member.run(&["undo", "--yes"]).ok();
    assert_eq!(member.json(".agents/mcp.json"), old);
}

#[test]
fn zcode_servers_stay_in_the_fallback_file_until_its_own_config_can_take_them() {
    let team = team();
    let member = team.member(&["zcode"]);
    member.write(".agents/mcp.json", json!({"mcpServers": {"fmt": fmt()}}).to_string());
    member.write(".zcode/cli/config.json", "{");
    member.join(&[]).exits(1);
    assert_eq!(names(&member.json(".agents/mcp.json")["mcpServers"]), ["fmt"]);
    member.write(".zcode/cli/config.json", "{}");
    member.pull();
    assert_eq!(member.json(".agents/mcp.json"), json!({"mcpServers": {}}));

    let project = team.member(&["zcode"]).in_project("app").joined();
    assert_eq!(project.json(".zcode/config.json")["mcp"]["servers"]["fmt"], fmt());
}

#[test]
fn workbuddy_servers_leave_the_obsolete_project_file_and_no_token_is_shown() {
    let team = team();
    let secret = "- {name: key, transport: stdio, command: k, env: {T: '${TOKEN}'}}";
    team.write("mcp/mcp.yaml", [SERVERS, secret].concat()).push();
    let member = team.member(&["workbuddy"]).in_project("app").with("TOKEN", "tok-4f9d2");
    let own = "{\"mcpServers\": {\n  // Mine\n  \"api\": {\"url\": \"https://mine\"}";
    let key = json!({"command": "k", "env": {"T": "tok-4f9d2"}});
    member.write(
        ".workbuddy/mcp.json",
        format!("{own},\n  \"fmt\": {},\n  \"key\": {key}\n}}}}\n", fmt()),
    );
    member.join(&["--no-apply"]).ok();
    member.run(&["plan", "-v"]).ok().says("delete .workbuddy/mcp.json").omits("tok-4f9d2");
    member.pull();
    assert_eq!(member.read(".workbuddy/mcp.json"), format!("{own}\n}}}}\n"));
    assert_eq!(names(&member.json(".mcp.json")["mcpServers"]), ["api", "fmt", "key"]);
}

#[test]
fn workbuddys_international_folder_takes_the_skills_and_the_rest_needs_the_usual_one() {
    let team = team();
    let member = team.member(&[]);
    member.at(".workbuddy-ai");
    member.join(&[]).ok().says("all but skills need `.workbuddy/`");
    assert!(member.has(".workbuddy-ai/skills/deploy") && !member.has(".workbuddy"));
    member.at(".workbuddy");
    member.pull();
    assert!(member.has(".workbuddy/rules/plain.md") && !member.has(".workbuddy/skills"));

    let project = team.member(&["workbuddy"]).in_project("app");
    project.at(".workbuddy-ai");
    project.join(&[]).ok();
    assert!(project.has(".workbuddy-ai/skills/deploy") && project.has(".codebuddy/rules/plain.md"));
    assert_eq!(project.plan()["tools"], json!(["workbuddy"]));
}

#[test]
fn muses_rewrites_of_its_settings_are_no_edit_and_are_not_undone() {
    let team = team();
    team.write("mcp/mcp.yaml", [SERVERS, SSE].concat()).push();
    let member = team.member(&["muse"]);
    member.join(&[]).ok().says("mcp.old in muse: has no sse transport");
    let file = ".config/muse/settings.json";
    let mut settings = member.json(file);
    assert_eq!((&settings["schema_version"], names(&settings["mcpServers"]).len()), (&json!(1), 2));
    settings["mcpServers"]["fmt"] =
        json!({"env": {"C": "d", "A": "b"}, "args": ["-q"], "command": "fmt"});
    settings.sort_all_objects();
    member.write(file, settings.to_string());
    assert!(member.changes().is_empty());
    member.pull();
    assert_eq!(member.read(file), settings.to_string());

    settings["mcpServers"]["api"]["url"] = json!("https://mine");
    member.write(file, settings.to_string());
    member.run(&["mcp", "remove"]).ok();
    assert_eq!(names(&member.json(file)["mcpServers"]), ["api"]);
}

#[test]
fn openclaws_commented_config_is_left_alone_and_the_lines_to_add_are_printed() {
    let team = team();
    let token = ["ghp", "Zk3Qw8Lm2Xc7Vb5Nn1Rt6Yu9Ii4Oo0PpAa2S"].join("_");
    team.write("mcp/mcp.yaml", SERVERS.replace("C: d", &format!("C: {token}"))).push();
    let (member, file) = (team.member(&["openclaw"]), ".openclaw/openclaw.json");
    let own = "// Mine\n{token: 'my-own-token'}\n";
    member.write(file, own);
    for output in [member.join(&[]), member.run(&["pull"]), member.run(&["mcp", "inject"])] {
        let output = output.ok().says("By hand:\n      merge this into the file:\n      {\n");
        output.says("\"command\": \"fmt\"").omits(&token).omits("my-own-token");
    }
    assert_eq!(member.read(file), own);

    // What a member gets by following those lines.
    let plain = team.member(&["openclaw"]).joined();
    let done =
        plain.read(file).replace(plain.home.to_str().unwrap(), member.home.to_str().unwrap());
    member.write(file, format!("// Mine\n{done}"));
    member.pull().omits("By hand");
    assert!(member.changes().is_empty());

    member.run(&["uninstall", "--force"]).ok().says("remove `plugins.entries.teamai-team-hooks`");
    assert!(member.has(".openclaw/teamai/teamai-team-hooks.mjs"), "the config still lists it");
}

#[test]
fn an_internal_builds_unknown_mcp_file_gets_a_note_and_no_guess() {
    let team = team();
    let builds = ["claude-internal", "codex-internal", "tcodex"];
    let user = team.member(&builds);
    for member in [team.member(&builds).in_project("app"), user] {
        let note = "2 MCP servers in all tools: it is not known where";
        member.join(&[]).ok().says(note);
        let before = member.tree().delivered();
        assert!(before.0.keys().all(|path| !path.to_str().unwrap().contains("mcp")));
        member.run(&["mcp", "inject"]).ok().says(note);
        assert_same(&before, &member.tree().delivered(), "inject");
    }
    let tclaude = team.member(&["tclaude"]).joined();
    assert_eq!(tclaude.json(".tclaude/.claude.json")["mcpServers"]["fmt"], fmt());
}

#[test]
fn comments_are_kept_for_a_tool_that_takes_them_and_refused_for_the_others() {
    let team = team();
    let own = "{\n  // Mine\n  \"theme\": \"dark\", /* why */\n}\n";
    let kept = [
        ".config/opencode/opencode.json",
        ".cursor/mcp.json",
        ".cursor/hooks.json",
        ".codebuddy/settings.json",
        ".codebuddy/mcp.json",
        ".qoder/settings.json",
    ];
    let member = team.member(&["opencode", "cursor", "codebuddy", "qoder"]);
    kept.iter().for_each(|file| member.write(file, own));
    member.join(&[]).ok();
    for text in kept.map(|file| member.read(file)) {
        assert!(text.len() > own.len() && own.lines().all(|line| text.contains(line)), "{text}");
    }

    let refused = [
        ".claude.json",
        ".claude/settings.json",
        ".codex/hooks.json",
        ".config/muse/settings.json",
        ".zcode/cli/config.json",
        ".gemini/config/mcp_config.json",
    ];
    let member = team.member(&["claude", "codex", "muse", "zcode", "agy"]);
    refused.iter().for_each(|file| member.write(file, own));
    refused.iter().fold(member.join(&[]).exits(1), |output, file| output.says(file));
    for command in [&["mcp", "inject"], &["mcp", "remove"]] {
        member.run(&[&command[..], &["--dry-run"]].concat()).exits(1);
        member.run(command).exits(1);
    }
    assert!(refused.iter().all(|file| member.read(file) == own));
}

#[test]
fn codex_takes_any_spelling_of_a_table_a_bom_and_literal_env_keys() {
    let team = team();
    team.write("mcp/mcp.yaml", SERVERS.replace("C: d", "'HTTP.PROXY': d, 'Dir(x86)': e")).push();
    let member = team.member(&["codex"]).joined();
    let text = member.read(".codex/config.toml");
    let config: toml_edit::DocumentMut = text.parse().unwrap();
    let env = &config["mcp_servers"]["fmt"]["env"];
    assert_eq!([env["HTTP.PROXY"].as_str(), env["Dir(x86)"].as_str()], [Some("d"), Some("e")]);
    for spelling in ["['mcp_servers'.", "[\"mcp_servers\"."] {
        let saved = format!("\u{feff}{}", text.replace("[mcp_servers.", spelling));
        assert!(saved.contains(spelling));
        member.write(".codex/config.toml", saved);
        assert!(member.changes().is_empty(), "{spelling}");
    }
}

#[test]
fn local_scope_holds_a_projects_servers_under_git_exclude_unless_another_tool_needs_the_file() {
    let team = team();
    team.settings("sharing: {gitExclude: {enabled: true}}\n").push();
    let member = team.member(&["claude", "codebuddy", "workbuddy"]).in_project("app").joined();
    for file in ["~/.claude.json", "~/.codebuddy.json"] {
        assert_eq!(local_scope(&member, file)["fmt"], fmt());
    }
    assert!(!member.has(".mcp.json") && member.git(&["status", "--short"]).is_empty());

    for reader in ["tclaude", "muse"] {
        let member = team.member(&["claude", reader]).in_project("app").joined();
        assert!(
            member.json(".mcp.json")["mcpServers"]["fmt"] == fmt() && !member.has("~/.claude.json")
        );
    }
}

#[test]
fn local_scope_holds_the_servers_of_a_workspace_with_repos_inside() {
    let team = team();
    let member = team.member(&["claude", "codebuddy"]);
    let outer = member.at("~/work").joined();
    assert!(outer.has(".mcp.json"));
    let inner = member.in_project("work/app").joined();
    outer.pull();
    assert!(!outer.has(".mcp.json") && inner.has(".mcp.json"));
    for file in ["~/.claude.json", "~/.codebuddy.json"] {
        assert_eq!(local_scope(&outer, file)["fmt"], fmt());
    }
}

#[test]
fn a_moved_home_is_named_once_and_its_copies_stay_for_every_variable() {
    let team = team();
    // The tool, the variable, its value, and what the tool reads then.
    let moves = [
        ("claude", "CLAUDE_CONFIG_DIR", "~/new", "new"),
        ("cline", "CLINE_DIR", "~/new", "new"),
        ("codebuddy", "CODEBUDDY_CONFIG_DIR", "~/new", "new"),
        ("codex", "CODEX_HOME", "~/new", "new"),
        ("copilot", "COPILOT_HOME", "~/new", "new"),
        ("dsh", "DSH_HOME", "~/new", "new"),
        ("gemini", "GEMINI_CLI_HOME", "~/new", "new/.gemini"),
        ("hermes", "HERMES_HOME", "~/new", "new"),
        ("hermes", "HERMES_DATA_DIR_SUFFIX", "-two", ".hermes-two"),
        ("kiro", "KIRO_HOME", "~/new", "new"),
        ("muse", "XDG_CONFIG_HOME", "~/new", "new/muse"),
        ("omp", "OMP_PROFILE", "two", ".omp/profiles/two/agent"),
        ("omp", "PI_PROFILE", "two", ".omp/profiles/two/agent"),
        ("omp", "PI_CONFIG_DIR", ".two", ".two/agent"),
        ("openclaw", "OPENCLAW_STATE_DIR", "~/new", "new"),
        ("openclaw", "OPENCLAW_HOME", "~/new", "new/.openclaw"),
        ("openclaw", "OPENCLAW_PROFILE", "two", ".openclaw-two"),
        ("openclaw", "OPENCLAW_WORKSPACE_DIR", "~/new", "new"),
        ("openclaw", "OPENCLAW_CONFIG_PATH", "~/new.json", "new.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "~/new", "new"),
        ("opencode", "XDG_CONFIG_HOME", "~/new", "new/opencode"),
        ("opencode", "OPENCODE_CONFIG", "~/new.json", "new.json"),
        ("pi", "PI_CODING_AGENT_DIR", "~/new", "new"),
        ("qoder", "QODER_CONFIG_DIR", "~/new", "new"),
        ("qoder", "QODER_CLI_HOME", "~/new", "new/.qoder"),
        ("qoder-cn", "QODERCN_CONFIG_DIR", "~/new", "new"),
        ("qoder-cn", "QODERCN_CLI_HOME", "~/new", "new/.qoder-cn"),
        ("qwen", "QWEN_HOME", "~/new", "new"),
    ];
    for (tool, variable, value, new) in moves {
        let usual = team.member(&[tool]).joined();
        (!new.ends_with(".json")).then(|| usual.at(new));
        let mut before = usual.tree().delivered();
        let value = if value.starts_with('~') { usual.path(value) } else { value.into() };
        let moved = usual.with(variable, value);
        let pull = || moved.run(&["pull", "--offline"]).ok();
        pull().says(&format!("{tool}: now reads ~/{new}; the copies in ~/")).says("Applied");
        pull().omits("now reads").says("Already synced");

        let mut after = usual.tree().delivered();
        assert!(after.0.len() > before.0.len(), "{variable}");
        for tree in [&mut before, &mut after] {
            tree.0.retain(|path, _| !path.starts_with(usual.path(".teamai")));
        }
        after.0.retain(|path, _| before.0.contains_key(path));
        assert_same(&before, &after, variable);
    }
}
