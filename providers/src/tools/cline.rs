//! Cline: the CLI and the VS Code extension.

use super::prelude::*;

pub(super) const CLINE: Provider = Provider {
    variables: &["CLINE_DIR"],
    commands,
    agent,
    server,
    hooks: HookEntries::Own(dispatch),
    hook_loss: HOOK_LOSS,
    normalize,
    ..Provider::new("cline", "Cline", ".cline", layout)
};

/// It also takes its older names, but reads `list_files` as `run_commands`, which is a shell.
const TOOLS: ToolNames = &[
    ("Bash", "run_commands"),
    ("Read", "read_files"),
    ("Write|Edit", "editor"),
    ("Grep|Glob", "search_codebase"),
    ("WebFetch", "fetch_web_content"),
    ("Skill", "skills"),
];

const EVENTS: hook::EventNames =
    ["TaskStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "TaskComplete"];

/// The extension's second folder.
const DOCUMENTS: &str = "Documents/Cline";

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let Some(root) = facts.project() else {
        let servers = tool.servers("data/settings/cline_mcp_settings.json", Format::Json, facts);
        let rules = RulePlace::folder(facts.under(DOCUMENTS).join("Rules"), RuleFile::Flat);
        return Layout::new(&folder, rules, servers);
    };
    // Every build reads `.clinerules`, but it may be a plain file.
    let usual = root.join(".clinerules");
    let rules = if facts.is_file(&usual) { folder.join("rules") } else { usual };
    Layout::new(&folder, RulePlace::folder(rules, RuleFile::Flat), Err(USER_ONLY))
        .also(&[AGENTS_SKILLS, CLAUDE_SKILLS], facts)
}

fn commands(_: &Provider, facts: &Facts<'_>) -> Slot<Commands> {
    let (parent, name) = facts.by_scope((DOCUMENTS, "Workflows"), (".clinerules", "workflows"));
    if facts.is_file(&facts.under(parent)) {
        return Err("`.clinerules` is a file, where its workflows need a folder");
    }
    Commands::at(facts.under(parent).join(name), CommandFile::Bare)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.start()?.set_tools("tools", ToolList::Mapped(TOOLS, None));
    let model = copy.model.take().map(|model| model.id);
    copy.set("modelId", model);
    Ok(copy.markdown("yaml"))
}

/// The CLI reads the extension's file, and would send `${env:NAME}` as the token.
fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let fields = typed(copy.without_references()?, ["stdio", "streamableHttp", "sse"]);
    Ok(fields.with("timeout", copy.seconds()))
}

/// A hook is a program that is named after its event, so a member's own of that name stays.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    // The extension reads no other folder, and the CLI reads this one too.
    let folder = facts.home.join(DOCUMENTS).join("Hooks").into();
    for (event, name) in hook::named(events, EVENTS) {
        let (name, script) = &match facts.is_windows() {
            true => (format!("{name}.ps1"), format!("{}\n", hook::powershell(event, tool.id))),
            false => (name.to_owned(), format!("#!/bin/sh\n{}\n", hook::posix(event, tool.id))),
        };
        let content = Content::Bytes { bytes: script.as_bytes().into(), executable: true };
        out.file(&Support::Hooks.address(), &folder, name, content);
    }
}

const HOOK_LOSS: &[(Event, &str)] = &[
    (Event::PRE_TOOL_USE, "ends the whole task when a hook refuses a call, and gives a hook 28 s"),
    (Event::SESSION_START, "its CLI does not show this hook's output to the agent"),
    (
        Event::PROMPT_SUBMIT,
        "its CLI skips this hook for a task's first prompt, and drops its output",
    ),
];

/// It notes a failed connection in the server's own entry.
fn normalize(kind: Kind, entry: &mut Map<String, Value>) {
    let is_note = |state: &Map<_, _>| state.keys().all(|key| key == "lastError");
    if kind == Kind::Mcp && entry.get("oauth").and_then(Value::as_object).is_some_and(is_note) {
        entry.shift_remove("oauth");
    }
}
