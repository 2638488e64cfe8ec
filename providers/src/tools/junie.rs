//! Junie.

use super::prelude::*;

pub(super) const JUNIE: Provider = Provider {
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    permissions,
    agent,
    server,
    // Only its CLI has hooks.
    hooks: HookEntries::Usual("config.json", Format::Json),
    hook_loss: hook::WITHOUT_CONTEXT,
    finish,
    ..Provider::new("junie", "Junie", ".junie", layout)
};

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = ServerMap::usual(folder.join("mcp").join("mcp.json"), Format::Json, facts);
    let mut layout = Layout::usual(&folder, RuleFile::FlatBody, servers);
    // In a project, this file hides the rules folder.
    let text = folder.join("AGENTS.md");
    if facts.project().is_none() || facts.files.exists(&text) {
        layout.rules = Ok(RulePlace::Blocks(text));
    }
    layout
}

/// Once a project has a rules folder, Junie no longer reads `guidelines.md` by itself.
fn finish(tool: &Provider, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
    let Ok(RulePlace::Folder(rules, _)) = &layout.rules else { return };
    let has_rules = out.claims.iter().any(|claim| claim.root == *rules);
    if has_rules && facts.is_file(&tool.path("guidelines.md", facts)) {
        let text = Content::text("Before you start, read `.junie/guidelines.md`, and follow it.\n");
        out.file(&Support::RuleLoader.address(), rules, "teamai-context-guidelines.md", text);
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let file = SharedFile::plain(tool.user_path("allowlist.json", facts)?, Format::Json);
    NativeRules::plain(file, rule_entries)
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.require_name(|c| is_slug(c) || c == '_', "lower-case letters, digits, `_` and `-`")?;
    copy.usual(ToolList::List, Some("reasoningLevel"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    if is_sse(&copy.server) {
        return Err("is not known to have an sse transport".to_owned());
    }
    let timeout = copy.up_to_an_hour(copy.server.timeout, 1000);
    Ok(untyped(copy.without_references()?).with("timeout", timeout))
}

/// Junie's allowlist, in which the first match wins. A deny would make it discard the file.
fn rule_entries(rule: &Permission) -> Slot<Entries> {
    match rule.effect {
        // A prefix is not known to end at a word.
        RuleEffect::Allow => Err(WIDER),
        RuleEffect::Ask => {
            let value = json!({"prefix": prefix(rule)?, "action": "ask"});
            Ok(element(&["rules", "executables", "rules"], value, true))
        }
        RuleEffect::Deny => Err(NO_FORM),
    }
}
