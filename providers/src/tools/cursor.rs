//! Cursor: the IDE and the CLI.

use teamai_schemas::Model;

use super::prelude::*;

const EVENTS: &[(Event, &str)] = &[
    (Event::SESSION_START, "sessionStart"),
    (Event::PROMPT_SUBMIT, "beforeSubmitPrompt"),
    (Event::PRE_TOOL_USE, "preToolUse"),
    (Event::POST_TOOL_USE, "postToolUse"),
    (Event::STOP, "stop"),
];

pub(super) struct Cursor;

impl Provider for Cursor {
    identity!("cursor", "Cursor", ".cursor");

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.under(".cursor");
        let servers = Servers::usual(folder.join("mcp.json"), Format::Jsonc, facts);
        Layout::usual(&folder, RuleFile::Cursor, servers)
            .also(&[AGENTS_SKILLS, CLAUDE_SKILLS, CODEX_SKILLS], facts)
    }

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        Commands::at(facts.folder(self, ".cursor").join("commands"), CommandFile::Bare)
    }

    fn permissions(&self, facts: &Facts<'_>) -> Slot<Permissions> {
        permissions::cursor::at(facts.folder(self, ".cursor"), facts)
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.portable()?;
        copy.set_name();
        copy.set_description();
        if let Some(Model { id, effort }) = copy.model.take() {
            copy.set(
                "model",
                effort.map_or_else(|| id.clone(), |effort| format!("{id}[effort={effort}]")),
            );
        }
        copy.set_tools("tools", ToolList::ReadOnly("readonly", true.into()));
        Ok(copy.markdown("md"))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        launcher.lose_timeout(server);
        Ok(common(launcher.forwarding(server, env_reference)).into_value())
    }

    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let file = Shared::new(
            self.home(facts).join("hooks.json"),
            Document::new(Format::Jsonc).requiring("version", 1),
        );
        for &(event, name) in EVENTS.iter().filter(|(event, _)| events.contains(event)) {
            let mut handler =
                json!({"command": hook::command(event, self.id()), "timeout": hook::TIMEOUT});
            if event == Event::PRE_TOOL_USE {
                // Only this event says which server an MCP tool belongs to.
                let entry = hook::entry("beforeMCPExecution", event, self.id(), false);
                out.dispatcher(&file, entry, handler.clone());
                handler["matcher"] = json!("^(?!MCP:)");
            }
            out.dispatcher(&file, hook::entry(name, event, self.id(), false), handler);
        }
    }

    fn hook_loss(&self, event: Event) -> Option<&'static str> {
        (event == Event::PROMPT_SUBMIT)
            .then_some("runs a prompt hook, but may not show its output to the agent")
    }
}
