//! Kiro: the IDE and the CLI.

use super::prelude::*;

pub(super) const KIRO: Provider = Provider {
    variables: &["KIRO_HOME"],
    home,
    commands: |tool, facts| Commands::at(tool.path("prompts", facts), CommandFile::Bare),
    permissions,
    agent,
    server,
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("kiro", "Kiro", ".kiro", layout)
};

/// An agent's tools come in categories.
const TOOLS: ToolNames = &[
    ("Bash", "shell"),
    ("Read", "read"),
    ("Grep", "read"),
    ("Glob", "read"),
    ("Write", "write"),
    ("Edit", "write"),
    ("WebFetch", "web"),
    ("WebSearch", "web"),
    ("Task", "subagent"),
];

/// Kiro ignores a `KIRO_HOME` that is not absolute.
fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let moved = facts.variables.get("KIRO_HOME").map(PathBuf::from);
    moved.filter(|path| path.is_absolute()).unwrap_or_else(|| facts.home.join(tool.usual_home))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = Servers::usual(folder.join("settings").join("mcp.json"), Format::Json, facts);
    Layout {
        rules: Rules::folder(folder.join("steering"), RuleFile::Kiro),
        ..Layout::usual(&folder, RuleFile::Kiro, servers)
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<Permissions> {
    let file = tool.user_path("settings", facts)?.join("permissions.yaml");
    Ok(Permissions::new(SharedFile::plain(file, Format::Yaml), rule_entries))
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.portable()?;
    let of_server = |server: &str, tool: &str| match tool {
        "*" => format!("@{server}"),
        tool => format!("@{server}/{tool}"),
    };
    copy.set_usual(ToolList::Mapped(TOOLS, Some(of_server)), None);
    if copy.agent.tools.is_none() {
        copy.set("tools", ["*"].as_slice());
    }
    copy.set("prompt", copy.agent.instructions.as_str());
    let text = format!("{:#}\n", Value::Object(copy.fields()));
    Ok(Rendered::File(format!("{}.json", copy.name), text))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    context.lose_timeout(server);
    Ok(untyped(context.in_headers(server, dollar_reference)?))
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let path = tool.home(facts).join("hooks").join("teamai.json");
    let file = SharedFile::versioned(path, Format::Json, "v1");
    for &event in events {
        let handler = json!({
            "name": format!("teamai-{}", event.argument()),
            "trigger": event.name(),
            "enabled": true,
            "action": {"type": "command", "command": hook::command(event, tool.id)},
            "timeout": hook::TIMEOUT,
        });
        out.dispatcher(&file, item(&["hooks"], hook::mention(event, tool.id)), handler);
    }
}

/// Kiro's list of rules, of which the strictest match wins.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let (capability, patterns) = match (&rule.subject, rule.tool()) {
        (Subject::Tool(_), "Bash") => ("shell", json!(["*"])),
        (Subject::Command(_), _) => ("shell", json!(globs(rule)?)),
        _ => mcp(rule).map(|(server, tool)| ("mcp", json!([format!("{server}/{tool}")])))?,
    };
    let value = json!({"capability": capability, "match": patterns, "effect": rule.effect.key()});
    Ok(element(&["rules"], value, false))
}
