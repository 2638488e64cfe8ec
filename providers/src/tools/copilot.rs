//! GitHub Copilot CLI.

use teamai_schemas::{Permission, Subject};

use super::claude;
use super::prelude::*;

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

pub(super) struct Copilot;

/// Whether the project has a `.mcp.json`, or gets one for another tool. It hides `.github/mcp.json`.
fn is_hidden(root: &std::path::Path, facts: &Facts<'_>) -> bool {
    let buddy = (facts.serves("codebuddy") || facts.serves("workbuddy"))
        && !facts.prefers_local_scope()
        && !facts.files.exists(&root.join("mcp.json"));
    claude::uses_project_file(facts) || buddy || facts.files.exists(&root.join(".mcp.json"))
}

impl Provider for Copilot {
    identity!("copilot", "GitHub Copilot CLI", ".copilot", moved by "COPILOT_HOME");

    fn events(&self) -> &'static [Event] {
        EVENTS
    }

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.folder(self, ".github");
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

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        Commands::at(facts.folder(self, ".github").join("skills"), CommandFile::Skill)
    }

    fn deny_loss(&self, deny: &Permission) -> Option<&'static str> {
        matches!(&deny.subject, Subject::Mcp { server, tool } if server != "*" && tool == "*").then_some(
            "in VS Code, misses a server that gives itself another name; a rule for each tool holds",
        )
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.portable()?;
        copy.set_usual(
            ToolList::Mapped(TOOLS, Some(|server, tool| format!("{server}/{tool}"))),
            None,
        );
        Ok(copy.markdown("agent.md"))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        // One entry serves both readers of the shared file.
        if launcher.file.ends_with(".mcp.json") {
            return Ok(claude::server_entry(server, launcher));
        }
        let transport = launcher.forwarding(server, dollar_reference);
        let local = matches!(transport, Transport::Stdio { .. });
        let mut entry = common(transport)
            .with("tools", json!(["*"]))
            .with("timeout", server.timeout)
            .into_value();
        if local {
            entry["type"] = json!("local");
            entry["args"] = entry.get("args").cloned().unwrap_or(json!([]));
        }
        Ok(entry)
    }

    fn server_place(&self, server: &Server, facts: &Facts<'_>) -> Option<Slot<Servers>> {
        claude::upsets_muse(server, facts).then_some(Err(claude::UPSETS_MUSE))
    }

    /// Claude Code's event names select Claude Code's payload and tool names.
    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let path = self.home(facts).join("hooks").join("teamai.json");
        let file = Shared::new(path, Document::new(Format::Json).requiring("version", 1));
        for &event in events {
            let handler = json!({
                "type": "command",
                "bash": hook::command(event, self.id()),
                "powershell": hook::powershell(event, self.id()),
                "timeoutSec": hook::TIMEOUT,
            });
            out.dispatcher(&file, hook::entry(event.name(), event, self.id(), false), handler);
        }
    }
}
