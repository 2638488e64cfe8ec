//! GitHub Copilot CLI.

use teamai_schemas::Subject;

use super::claude;
use super::prelude::*;

pub(super) const COPILOT: Provider = Provider {
    variables: &["COPILOT_HOME"],
    project_folder: ".github",
    events: EVENTS,
    commands: |tool, facts| Commands::at(tool.path("skills", facts), CommandFile::Skill),
    agent,
    server,
    first_choice: ("tools", || json!(["*"])),
    server_place: |_, server, facts| {
        claude::upsets_muse(server, facts).then_some(Err(claude::UPSETS_MUSE))
    },
    hooks: HookEntries::Own(dispatch),
    deny_loss: |rule| {
        matches!(&rule.subject, Subject::Mcp { tool, .. } if tool == "*").then_some(
            "in VS Code, knows an extension's server only by the name that it gives itself",
        )
    },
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
    ("Write|Edit", "edit"),
    ("Grep|Glob", "search"),
    ("WebFetch|WebSearch", "web"),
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
    // It loads Claude Code's project rules, so a copy of its own would be read twice.
    let reads_claudes = facts.serves("claude") && facts.settings.tool_paths.is_none();
    let rules = match facts.project() {
        Some(_) if reads_claudes => {
            RulePlace::folder(facts.under(".claude/rules"), RuleFile::Verbatim)
        }
        _ => RulePlace::folder(folder.join("instructions"), RuleFile::Copilot),
    };
    let (file, format) = match facts.project() {
        None => (folder.join("mcp-config.json"), Format::Jsonc),
        Some(root) if is_hidden(root, facts) => (root.join(".mcp.json"), Format::Json),
        Some(_) => (folder.join("mcp.json"), Format::Json),
    };
    Layout::new(&folder, rules, ServerMap::usual(file, format, facts))
        .also(facts.by_scope(&[AGENTS_SKILLS], &[AGENTS_SKILLS, CLAUDE_SKILLS]), facts)
        .instructions(tool.user_path("copilot-instructions.md", facts))
}

/// The MCP servers that VS Code has with these folders open, each with the file that defines it.
pub fn vs_code_servers(folders: &[&Path], facts: &Facts<'_>) -> Vec<(String, PathBuf)> {
    let users =
        ["Code/User", "Code - Insiders/User"].into_iter().filter_map(|it| facts.app_data(it));
    let users = Vec::from_iter(users.chain([facts.home.join(".vscode-server/data/User")]));
    let profiles = users.iter().flat_map(|user| facts.files.list(&user.join("profiles")));
    let homes = profiles.chain(users.clone()).chain(folders.iter().map(|it| it.join(".vscode")));
    let files = homes.flat_map(|it| [it.join("mcp.json"), it.join("settings.json")]);
    let workspaces = folders.iter().flat_map(|it| facts.files.list(it));
    let open = workspaces.filter(|it| {
        it.ends_with(".mcp.json") || it.extension().is_some_and(|it| it == "code-workspace")
    });
    let mut servers = Vec::new();
    for file in files.chain(open).chain([COPILOT.home(facts).join("mcp-config.json")]) {
        let config = facts.parse(&file, Format::Jsonc);
        let lists = ["/servers", "/mcpServers", "/mcp/servers", "/settings/mcp/servers"];
        let lists = lists.into_iter().filter_map(|at| config.pointer(at)?.as_object());
        servers.extend(lists.flat_map(|list| list.keys()).map(|name| (name.clone(), file.clone())));
    }
    servers
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let tools = ToolList::Mapped(TOOLS, Some(|server, tool| format!("{server}/{tool}")));
    Ok(copy.start()?.set_usual(tools, None).markdown("agent.md"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    // One entry serves both readers of the shared file.
    if copy.file.path.ends_with(".mcp.json") {
        return claude::shared_entry(copy);
    }
    let transport = copy.forwarding(dollar_reference);
    let fields = typed(transport.clone(), ["local", "http", "sse"]);
    let fields = fields.with("tools", json!(["*"])).with("timeout", copy.server.timeout);
    let Transport::Stdio { args, .. } = transport else { return Ok(fields) };
    Ok(fields.always("args", args))
}

/// Claude Code's event names select Claude Code's payload and tool names.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let path = tool.home(facts).join("hooks").join("teamai.json");
    let file = SharedFile::plain(path, Format::Json).requiring("version", 1);
    for &event in events {
        let handler = json!({
            "type": "command",
            "bash": hook::posix(event, tool.id),
            "powershell": hook::powershell(event, tool.id),
            "timeoutSec": hook::TIMEOUT,
        });
        out.dispatcher(&file, hook::flat(event.name(), event, tool.id), handler);
    }
}
