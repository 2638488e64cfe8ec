//! Junie.

use super::prelude::*;

pub(super) const JUNIE: Provider = Provider {
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    permissions,
    agent,
    server,
    // Only its CLI has hooks.
    hooks: HookEntries::Usual("config.json", Format::Json),
    hook_loss: hook::without_context,
    ..Provider::new("junie", "Junie", ".junie", layout)
};

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = Servers::usual(folder.join("mcp").join("mcp.json"), Format::Json, facts);
    let mut layout = Layout::usual(&folder, RuleFile::FlatBody, servers);
    // In a project, this file hides the rules folder.
    let text = folder.join("AGENTS.md");
    if facts.project().is_none() || facts.files.exists(&text) {
        layout.rules = Ok(Rules::Blocks(text));
    }
    layout
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<Permissions> {
    let file = SharedFile::plain(tool.user_path("allowlist.json", facts)?, Format::Json);
    Ok(Permissions::new(file, rule_entries))
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.require_name(is_lower_word, "lower-case letters, digits, `_` and `-`")?;
    copy.usual(ToolList::List, Some("reasoningLevel"))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    if matches!(server.transport, Transport::Remote { sse: true, .. }) {
        return Err("is not known to have an sse transport".to_owned());
    }
    let timeout = context.up_to_an_hour(server.timeout, 1000);
    Ok(untyped(context.without_references(server)?).with("timeout", timeout))
}

/// Junie's allowlist, in which the first match wins. A deny would make it discard the file.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    match rule.effect {
        // A prefix is not known to end at a word.
        Effect::Allow => Err(WIDER),
        Effect::Ask => {
            let value = json!({"prefix": prefix(rule)?, "action": "ask"});
            Ok(element(&["rules", "executables", "rules"], value, true))
        }
        Effect::Deny => Err(NO_FORM),
    }
}
