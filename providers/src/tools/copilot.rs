//! GitHub Copilot CLI.

use super::claude;
use super::prelude::*;

pub(super) const COPILOT: Provider = Provider {
    variables: &["COPILOT_HOME"],
    project_folder: ".github",
    events: EVENTS,
    commands: |tool, facts| Commands::at(tool.path("skills", facts), CommandFile::Skill),
    agent,
    server,
    server_place: |_, server, facts| {
        claude::upsets_muse(server, facts).then_some(Err(claude::UPSETS_MUSE))
    },
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("copilot", "GitHub Copilot CLI", ".copilot", layout)
};

const EVENTS: &[Event] = &[
    Event::SESSION_START,
    Event::PROMPT_SUBMIT,
    Event::PRE_TOOL_USE,
    Event::POST_TOOL_USE,
    Event::STOP,
    Event::SESSION_END,
];

const TOOLS: ToolNames = &[
    ("Bash", "execute"),
    ("Read", "read"),
    ("Write", "edit"),
    ("Edit", "edit"),
    ("Grep", "search"),
    ("Glob", "search"),
    ("WebFetch", "web"),
    ("WebSearch", "web"),
    ("Task", "agent"),
    ("Skill", "skill"),
];

/// Whether the project has a `.mcp.json`, or gets one for another tool. It hides `.github/mcp.json`.
fn is_hidden(root: &Path, facts: &Facts<'_>) -> bool {
    let buddy = (facts.serves("codebuddy") || facts.serves("workbuddy"))
        && !facts.prefers_local_scope()
        && !facts.files.exists(&root.join("mcp.json"));
    claude::uses_project_file(facts) || buddy || facts.files.exists(&root.join(".mcp.json"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let mut rules = Rules::folder(folder.join("instructions"), RuleFile::Copilot);
    let Some(root) = facts.project() else {
        let servers = Servers::usual(folder.join("mcp-config.json"), Format::Jsonc, facts);
        return Layout {
            rules,
            instructions: Some(folder.join("copilot-instructions.md")),
            ..Layout::usual(&folder, RuleFile::Copilot, servers).also(&[AGENTS_SKILLS], facts)
        };
    };
    // It loads Claude Code's project rules, so a copy of its own would be read twice.
    if facts.serves("claude") && facts.settings.tool_paths.is_none() {
        rules = Rules::folder(facts.under(".claude/rules"), RuleFile::Verbatim);
    }
    let file =
        if is_hidden(root, facts) { root.join(".mcp.json") } else { folder.join("mcp.json") };
    let layout =
        Layout::usual(&folder, RuleFile::Copilot, Servers::usual(file, Format::Json, facts));
    Layout { rules, ..layout.also(&[AGENTS_SKILLS, CLAUDE_SKILLS], facts) }
}

/// The MCP servers that VS Code has with these folders open, each with the file that defines it.
pub fn vs_code_servers(folders: &[&Path], facts: &Facts<'_>) -> Vec<(String, PathBuf)> {
    let users =
        ["Code/User", "Code - Insiders/User"].into_iter().filter_map(|it| facts.app_data(it));
    let users = Vec::from_iter(users.chain([facts.home.join(".vscode-server/data/User")]));
    let profiles = users.iter().flat_map(|user| facts.files.list(&user.join("profiles")));
    let files = profiles.chain(users.clone()).map(|folder| folder.join("mcp.json"));
    let open = folders.iter().flat_map(|it| [it.join(".vscode/mcp.json"), it.join(".mcp.json")]);
    let mut servers = Vec::new();
    for file in files.chain(open).chain([COPILOT.home(facts).join("mcp-config.json")]) {
        let config = facts.parse(&file, Format::Jsonc);
        let lists = ["servers", "mcpServers"].into_iter().filter_map(|key| config[key].as_object());
        servers.extend(lists.flat_map(|list| list.keys()).map(|name| (name.clone(), file.clone())));
    }
    servers
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.portable()?;
    let tools = ToolList::Mapped(TOOLS, Some(|server, tool| format!("{server}/{tool}")));
    copy.set_usual(tools, None);
    Ok(copy.markdown("agent.md"))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    // One entry serves both readers of the shared file.
    if context.file.ends_with(".mcp.json") {
        return claude::shared_entry(server, context);
    }
    let transport = context.forwarding(server, dollar_reference);
    let fields =
        common(transport.clone()).with("tools", json!(["*"])).with("timeout", server.timeout);
    Ok(match transport {
        Transport::Stdio { args, .. } => fields.with("type", "local").always("args", args),
        Transport::Remote { .. } => fields,
    })
}

/// Claude Code's event names select Claude Code's payload and tool names.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let path = tool.home(facts).join("hooks").join("teamai.json");
    let file = SharedFile::versioned(path, Format::Json, 1);
    for &event in events {
        let handler = json!({
            "type": "command",
            "bash": hook::command(event, tool.id),
            "powershell": hook::powershell(event, tool.id),
            "timeoutSec": hook::TIMEOUT,
        });
        out.dispatcher(&file, hook::entry(event.name(), event, tool.id, false), handler);
    }
}
