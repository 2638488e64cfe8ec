//! ZCode.

use super::prelude::*;

pub(super) const ZCODE: Provider = Provider {
    events: EVENTS,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    agent: |copy| copy.usual(ToolList::List, Some("thoughtLevel")),
    retired_servers,
    hooks: HookEntries::Own(dispatch),
    finish,
    ..Provider::new("zcode", "ZCode", ".zcode", layout)
};

const EVENTS: &[Event] = &[
    Event::SESSION_START,
    Event::PROMPT_SUBMIT,
    Event::PRE_TOOL_USE,
    Event::POST_TOOL_USE,
    Event::STOP,
    Event::POST_TOOL_USE_FAILURE,
    Event::PERMISSION_REQUEST,
];

/// Its desktop app reads this only while its own config has no server.
const FALLBACK: &str = ".agents/mcp.json";

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let config = facts.by_scope(folder.join("cli"), folder.clone()).join("config.json");
    let servers = ServerMap::at(config, Format::Json, &["mcp", "servers"], facts);
    let layout = Layout::new(&folder, RulePlace::inline(folder.join("AGENTS.md"), facts), servers);
    layout.also(facts.by_scope(&[AGENTS_SKILLS], &[]), facts)
}

fn retired_servers(_: &Provider, facts: &Facts<'_>) -> Option<ServerMap> {
    facts.in_user_scope().and(ServerMap::usual(facts.under(FALLBACK), Format::Json, facts)).ok()
}

fn finish(tool: &Provider, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
    let (Ok(own), Some(old)) = (&layout.servers, retired_servers(tool, facts)) else { return };
    let servers = out.claims.iter().filter(|c| c.resource.kind() == Kind::Mcp);
    let delivered: Vec<&str> = servers.map(|claim| claim.resource.name()).collect();
    let mut others = old.names(facts);
    others.retain(|name| !delivered.contains(&name.as_str()));
    if !others.is_empty() && !delivered.is_empty() && own.names(facts).is_empty() {
        let lead = format!("stops reading ~/{FALLBACK} once its own config has a server");
        let message = format!("{lead}; move any of yours from there ({})", others.join(", "));
        out.notices.push(Notice::new(message));
    }
}

/// An empty matcher or an unknown event would make it drop every hook.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let path = tool.home(facts).join("cli").join("config.json");
    let config = SharedFile::private(path, Format::Json);
    out.dispatcher(&config, Entry::Key(keys(&["hooks", "enabled"])), json!(true));
    for &event in events {
        let (shell, args) = match facts.is_windows() {
            true => {
                ("powershell", json!(["-NoProfile", "-Command", hook::powershell(event, tool.id)]))
            }
            false => ("sh", json!(["-c", hook::posix(event, tool.id)])),
        };
        let handler = json!({
            "type": "process",
            "command": shell,
            "args": args,
            "timeoutMs": hook::TIMEOUT * 1000,
        });
        let entry = hook::grouped(&["hooks", "events", event.name()], event, tool.id);
        out.dispatcher(&config, entry, handler);
    }
}
