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
    ("Read|Grep|Glob", "read"),
    ("Write|Edit", "write"),
    ("WebFetch|WebSearch", "web"),
    ("Task", "subagent"),
];

/// Kiro ignores a `KIRO_HOME` that is not absolute.
fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let moved = facts.variables.get("KIRO_HOME").map(PathBuf::from);
    moved.filter(|path| path.is_absolute()).unwrap_or_else(|| facts.home.join(tool.usual_home))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = ServerMap::usual(folder.join("settings").join("mcp.json"), Format::Json, facts);
    Layout::new(&folder, RulePlace::folder(folder.join("steering"), RuleFile::Kiro), servers)
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let file = tool.user_path("settings", facts)?.join("permissions.yaml");
    NativeRules::plain(SharedFile::plain(file, Format::Yaml), rule_entries)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let of_server = |server: &str, tool: &str| match tool {
        "*" => format!("@{server}"),
        tool => format!("@{server}/{tool}"),
    };
    copy.start()?.set_usual(ToolList::Mapped(TOOLS, Some(of_server)), None);
    if copy.agent.tools.is_none() {
        copy.set("tools", ["*"].as_slice());
    }
    copy.set("prompt", copy.agent.instructions.as_str());
    let text = format!("{:#}\n", Value::Object(copy.fields()));
    Ok(Rendered::File(format!("{}.json", copy.name), text))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    copy.require_plain_url()?;
    Ok(untyped(copy.lose_timeout().forwarding(dollar_reference)))
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let path = tool.home(facts).join("hooks").join("teamai.json");
    let file = SharedFile::plain(path, Format::Json).requiring("version", "v1");
    for &event in events {
        let handler = json!({
            "name": format!("teamai-{}", event.argument()),
            "trigger": event.name(),
            "enabled": true,
            "action": {"type": "command", "command": hook::command(event, tool.id, facts)},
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
