//! Cursor: the IDE and the CLI.

use teamai_schemas::Model;

use super::prelude::*;

pub(super) const CURSOR: Provider = Provider {
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Bare),
    permissions,
    agent,
    server: |copy| Ok(common(copy.lose_timeout().forwarding(env_reference))),
    hooks: HookEntries::Own(dispatch),
    hook_loss: &[(Event::PROMPT_SUBMIT, UNSHOWN)],
    ..Provider::new("cursor", "Cursor", ".cursor", layout)
};

const EVENTS: hook::EventNames =
    ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"];
const UNSHOWN: &str = "runs a prompt hook, but may not show its output to the agent";

fn layout(_: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = facts.under(".cursor");
    let servers = ServerMap::usual(folder.join("mcp.json"), Format::Jsonc, facts);
    // It reads other tools' folders unless its switch for third-party configs is off.
    let switch = facts.app_data("Cursor/User/globalStorage").and_then(|it| {
        facts.files.editor_state(&it.join("state.vscdb"), "cursor/thirdPartyExtensibilityEnabled")
    });
    let also: &[&str] = match switch.as_deref() {
        Some("false") => &[AGENTS_SKILLS],
        _ => &[AGENTS_SKILLS, CLAUDE_SKILLS, CODEX_SKILLS],
    };
    Layout::usual(&folder, RuleFile::Cursor, servers).also(also, facts)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.start()?;
    if let Some(Model { id, effort }) = copy.model.take() {
        let effort = effort.map(|effort| format!("[effort={effort}]"));
        copy.set("model", id + &effort.unwrap_or_default());
    }
    copy.set_tools("tools", ToolList::ReadOnly("readonly", true.into()));
    Ok(copy.markdown("md"))
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let file = SharedFile::plain(tool.home(facts).join("hooks.json"), Format::Jsonc);
    let file = file.requiring("version", 1);
    for (event, name) in hook::named(events, EVENTS) {
        let mut handler =
            json!({"command": hook::command(event, tool.id, facts), "timeout": hook::TIMEOUT});
        if event == Event::PRE_TOOL_USE {
            // Only this event says which server an MCP tool belongs to.
            let entry = hook::flat("beforeMCPExecution", event, tool.id);
            out.dispatcher(&file, entry, handler.clone());
            handler["matcher"] = json!("^(?!MCP:)");
        }
        out.dispatcher(&file, hook::flat(name, event, tool.id), handler);
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let folder = tool.folder(facts);
    let path = match facts.project() {
        Some(_) => folder.join("cli.json"),
        // These variables move this file, and none of Cursor's others.
        None => (facts.path_in("CURSOR_CONFIG_DIR"))
            .or_else(|| Some(facts.path_in("XDG_CONFIG_HOME")?.join("cursor")))
            .unwrap_or(folder)
            .join("cli-config.json"),
    };
    // The CLI refuses a file that lacks either list, and an entry can bring only its own.
    let lists = &facts.parse(&path, Format::Json)["permissions"];
    if !lists["allow"].is_array() || !lists["deny"].is_array() {
        return Err(
            "only its CLI has permission rules, and that has no `allow` and `deny` lists here",
        );
    }
    NativeRules::plain(SharedFile::plain(path, Format::Json), rule_entries)
}

/// The lists of Cursor's CLI, which know a command by its first word and cannot ask.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let text = match &rule.subject {
        _ if rule.effect == RuleEffect::Ask => return Err(NO_FORM),
        Subject::Command(_) => match prefix(rule)? {
            words if words.contains([' ', ':']) => return Err(WIDER),
            program => format!("Shell({program})"),
        },
        Subject::Domain(host) if !host.contains('*') => format!("WebFetch({host})"),
        _ => mcp(rule).map(|(server, tool)| format!("Mcp({server}:{tool})"))?,
    };
    in_list(rule, text)
}
