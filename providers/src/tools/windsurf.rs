//! Devin Desktop, and its builds from when it was named Windsurf.

use super::prelude::*;

pub(super) const WINDSURF: Provider = Provider {
    project_folder: ".devin",
    home: |tool, facts| facts.home.join(if is_old(facts) { OLD_HOME } else { tool.usual_home }),
    commands,
    permissions,
    agent,
    server,
    hooks: HookEntries::Usual("config.json", Format::Jsonc),
    finish,
    ..Provider::new("windsurf", "Devin Desktop (Windsurf)", ".config/devin", layout)
};

const TOOLS: ToolNames = &[
    ("Bash", "exec"),
    ("Read", "read"),
    ("Write", "write"),
    ("Edit", "edit"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("WebFetch", "webfetch"),
];

const OLD_HOME: &str = ".codeium/windsurf";
const OLD_RULES_LIMIT: usize = 6000;

fn is_old(facts: &Facts<'_>) -> bool {
    !facts.has_folder(WINDSURF.usual_home) && facts.has_folder(OLD_HOME)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let old = is_old(facts);
    let folder = if old {
        facts.under(facts.project().map_or(OLD_HOME, |_| ".windsurf"))
    } else {
        tool.folder(facts)
    };
    let servers = Servers::usual(folder.join("mcp_config.json"), Format::Json, facts);
    let mut layout = Layout::usual(&folder, RuleFile::Devin, servers);
    match (facts.project(), old) {
        (None, false) => {
            layout.rules = Rules::folder(facts.under(".devin/rules"), RuleFile::Devin);
            layout.instructions = Some(folder.join("AGENTS.md"));
        }
        (None, true) => layout.rules = Ok(Rules::Blocks(folder.join("memories/global_rules.md"))),
        (Some(_), false) => layout = layout.also(&[AGENTS_SKILLS], facts),
        (Some(_), true) => layout.servers = Err(USER_ONLY),
    }
    if old {
        let why = "needs a build that is named Devin Desktop";
        (layout.agents, layout.hooks) = (Err(why), Err(why));
    }
    layout
}

fn commands(tool: &Provider, facts: &Facts<'_>) -> Slot<Commands> {
    if is_old(facts) {
        let root = facts.project().ok_or(UNKNOWN)?;
        return Commands::at(root.join(".windsurf").join("workflows"), CommandFile::Described);
    }
    Commands::at(tool.folder(facts).join("skills"), CommandFile::DevinSkill)
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<Permissions> {
    if is_old(facts) {
        return Err(NO_RULES);
    }
    let config = SharedFile::plain(tool.path("config.json", facts), Format::Jsonc);
    Ok(Permissions::new(config, rule_entries))
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.start()?;
    copy.set_tools("allowed-tools", ToolList::Mapped(TOOLS, Some(claudes_mcp_name)));
    copy.set_model(None);
    Ok(copy.markdown("md"))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    context.lose_timeout(server);
    let old = context.file.parent().is_some_and(|folder| folder.ends_with(OLD_HOME));
    let fields = match context.forwarding(server, env_reference) {
        Transport::Remote { url, headers, .. } if old => {
            Fields::default().with("serverUrl", url).with_map("headers", headers)
        }
        remote @ Transport::Remote { sse, .. } => {
            untyped(remote).with("transport", if sse { "sse" } else { "http" })
        }
        local => untyped(local),
    };
    Ok(fields)
}

fn finish(_: &Provider, layout: &Layout, _facts: &Facts<'_>, out: &mut Output) {
    let Ok(Rules::Blocks(file)) = &layout.rules else { return };
    let mut length = 0;
    let mut late = Vec::new();
    for claim in out.claims.iter().filter(|claim| claim.place.path == *file) {
        if let Content::Entry { value: Value::String(text), .. } = &claim.content {
            length += text.chars().count();
            late.extend((length > OLD_RULES_LIMIT).then(|| claim.resource.clone()));
        }
    }
    let why = format!("reads only the first {OLD_RULES_LIMIT} characters of global_rules.md");
    late.iter().for_each(|resource| out.note(resource, &why));
}

/// Devin Desktop's lists, in which a command is a prefix.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let text = match &rule.subject {
        Subject::Command(_) => format!("Exec({})", prefix(rule)?),
        _ => mcp(rule).map(|(server, tool)| format!("mcp__{server}__{tool}"))?,
    };
    in_list(rule, text)
}
