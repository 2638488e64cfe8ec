//! Devin Desktop, and its builds from when it was named Windsurf.

use super::prelude::*;

pub(super) const WINDSURF: Provider = Provider {
    project_folder: ".devin",
    variables: &["XDG_CONFIG_HOME"],
    home: |_, facts| if is_old(facts) { facts.home.join(OLD_HOME) } else { new_home(facts) },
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

fn new_home(facts: &Facts<'_>) -> PathBuf {
    facts.on_windows("APPDATA").unwrap_or_else(|| facts.config_home()).join("devin")
}

fn is_old(facts: &Facts<'_>) -> bool {
    !facts.files.is_folder(&new_home(facts)) && facts.has_folder(OLD_HOME)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let old = is_old(facts);
    let old_folder = facts.under(facts.by_scope(OLD_HOME, ".windsurf"));
    let folder = if old { old_folder } else { tool.folder(facts) };
    let servers = ServerMap::usual(folder.join("mcp_config.json"), Format::Json, facts);
    let mut layout = Layout::usual(&folder, RuleFile::Devin, servers);
    match (facts.project(), old) {
        (None, false) => {
            layout.rules = RulePlace::folder(facts.under(".devin/rules"), RuleFile::Devin);
            layout.instructions = Some(folder.join("AGENTS.md"));
        }
        (None, true) => {
            layout.rules = Ok(RulePlace::Blocks(folder.join("memories/global_rules.md")))
        }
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

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    if is_old(facts) {
        return Err(NO_RULES);
    }
    let config = SharedFile::plain(tool.path("config.json", facts), Format::Jsonc);
    NativeRules::plain(config, rule_entries)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.start()?.set_tools("allowed-tools", ToolList::Mapped(TOOLS, Some(claudes_mcp_name)));
    copy.set_model(None);
    Ok(copy.markdown("md"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let fields = untyped(copy.lose_timeout().forwarding(env_reference));
    if copy.file.path.parent().is_some_and(|folder| folder.ends_with(OLD_HOME)) {
        return Ok(fields.renamed("url", "serverUrl"));
    }
    let remote = if is_sse(&copy.server) { "sse" } else { "http" };
    Ok(fields.with("transport", is_remote(&copy.server).then_some(remote)))
}

fn finish(_: &Provider, layout: &Layout, _facts: &Facts<'_>, out: &mut Output) {
    let Ok(RulePlace::Blocks(file)) = &layout.rules else { return };
    let why = format!("reads only the first {OLD_RULES_LIMIT} characters of global_rules.md");
    let mut length = 0;
    for claim in out.claims.iter().filter(|claim| claim.place.path == *file) {
        if let Content::Entry { value: Value::String(text), .. } = &claim.content {
            length += text.chars().count();
            out.notices
                .extend((length > OLD_RULES_LIMIT).then(|| Notice::on(&claim.resource, &why)));
        }
    }
}

/// Devin Desktop's lists, in which a command is a prefix.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let text = match &rule.subject {
        Subject::Command(_) => format!("Exec({})", prefix(rule)?),
        _ => mcp(rule).map(|(server, tool)| format!("mcp__{server}__{tool}"))?,
    };
    in_list(rule, text)
}
