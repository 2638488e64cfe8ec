//! Cline: the CLI and the VS Code extension.

use super::prelude::*;

pub(super) const CLINE: Provider = Provider {
    variables: &["CLINE_DIR"],
    commands,
    agent,
    server,
    hooks: HookEntries::Own(dispatch),
    hook_loss,
    normalize,
    ..Provider::new("cline", "Cline", ".cline", layout)
};

/// It also takes its older names, but reads `list_files` as `run_commands`, which is a shell.
const TOOLS: ToolNames = &[
    ("Bash", "run_commands"),
    ("Read", "read_files"),
    ("Write", "editor"),
    ("Edit", "editor"),
    ("Grep", "search_codebase"),
    ("Glob", "search_codebase"),
    ("WebFetch", "fetch_web_content"),
    ("Skill", "skills"),
];

const EVENTS: &[(Event, &str)] = &[
    (Event::SESSION_START, "TaskStart"),
    (Event::PROMPT_SUBMIT, "UserPromptSubmit"),
    (Event::PRE_TOOL_USE, "PreToolUse"),
    (Event::POST_TOOL_USE, "PostToolUse"),
    (Event::STOP, "TaskComplete"),
];

/// The extension's second folder.
const DOCUMENTS: &str = "Documents/Cline";

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let Some(root) = facts.project() else {
        let settings = folder.join("data/settings/cline_mcp_settings.json");
        let layout =
            Layout::usual(&folder, RuleFile::Flat, Servers::usual(settings, Format::Json, facts));
        let rules = Rules::folder(facts.under(DOCUMENTS).join("Rules"), RuleFile::Flat);
        return Layout { rules, ..layout };
    };
    let layout = Layout::usual(&folder, RuleFile::Flat, Err(USER_ONLY));
    // Every build reads `.clinerules`, but it may be a plain file.
    let usual = root.join(".clinerules");
    let taken = facts.files.exists(&usual) && !facts.files.is_folder(&usual);
    let rules = if taken { layout.rules } else { Rules::folder(usual, RuleFile::Flat) };
    Layout { rules, ..layout }.also(&[AGENTS_SKILLS, CLAUDE_SKILLS], facts)
}

fn commands(_: &Provider, facts: &Facts<'_>) -> Slot<Commands> {
    let folder = facts.project().map_or(facts.under(DOCUMENTS).join("Workflows"), |root| {
        root.join(".clinerules").join("workflows")
    });
    let parent = folder.parent().unwrap_or(&folder);
    if facts.files.exists(parent) && !facts.files.is_folder(parent) {
        return Err("`.clinerules` is a file, where its workflows need a folder");
    }
    Commands::at(folder, CommandFile::Bare)
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.start()?;
    copy.set_tools("tools", ToolList::Mapped(TOOLS, None));
    let model = copy.model.take().map(|model| model.id);
    copy.set("modelId", model);
    Ok(copy.markdown("yaml"))
}

/// The CLI reads the extension's file, and would send `${env:NAME}` as the token.
fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let transport = context.without_references(server)?;
    let http = matches!(transport, Transport::Remote { sse: false, .. });
    let fields = common(transport).with("type", http.then_some("streamableHttp"));
    Ok(fields.with("timeout", in_seconds(server)))
}

/// A hook is a program that is named after its event, so a member's own of that name stays.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    // The extension reads no other folder, and the CLI reads this one too.
    let folder = facts.home.join(DOCUMENTS).join("Hooks").into();
    for &(event, name) in EVENTS.iter().filter(|(event, _)| events.contains(event)) {
        let script = format!("#!/bin/sh\n{}\n", hook::command(event, tool.id));
        let content = Content::Bytes { bytes: script.into_bytes().into(), executable: true };
        out.file(&Support::Hooks.address(), &folder, name, content);
    }
}

fn hook_loss(event: Event) -> Option<&'static str> {
    match event {
        Event::PRE_TOOL_USE => {
            Some("ends the whole task when a hook refuses a call, and gives a hook 28 s")
        }
        Event::SESSION_START => Some("its CLI does not show this hook's output to the agent"),
        Event::PROMPT_SUBMIT => {
            Some("its CLI skips this hook for a task's first prompt, and drops its output")
        }
        _ => None,
    }
}

/// It notes a failed connection in the server's own entry.
fn normalize(kind: Kind, entry: &mut Map<String, Value>) {
    let is_note = |state: &Map<_, _>| state.keys().all(|key| key == "lastError");
    if kind == Kind::Mcp && entry.get("oauth").and_then(Value::as_object).is_some_and(is_note) {
        entry.shift_remove("oauth");
    }
}
