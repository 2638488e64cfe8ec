//! CodeBuddy, and WorkBuddy, which runs on its engine.

use super::claude;
use super::prelude::*;

pub(super) const CODEBUDDY: Provider = Provider {
    variables: &["CODEBUDDY_CONFIG_DIR"],
    configs: |_, facts| vec![state_file(facts)],
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    permissions: grammars::claude::alike,
    agent,
    server,
    server_place,
    hooks: HookEntries::Usual("settings.json", Format::Jsonc),
    normalize,
    ..Provider::new("codebuddy", "CodeBuddy", ".codebuddy", layout)
};

pub(super) const WORKBUDDY: Provider = Provider {
    variables: CODEBUDDY.variables,
    home: |tool, facts| facts.home.join(tool.usual_home),
    installed: |tool, facts| tool.has_home(facts) || facts.has_folder(INTERNATIONAL),
    layout: work_layout,
    commands: |_, _| Err(UNKNOWN),
    permissions: |_, _| Err(UNKNOWN),
    agent: |copy| copy.usual(ToolList::Commas, None),
    retired_servers: |tool, facts| {
        facts.project().and(tool.servers("mcp.json", Format::Jsonc, facts).ok())
    },
    ..CODEBUDDY.edition("workbuddy", "WorkBuddy", ".workbuddy")
};

/// The folder of WorkBuddy's international edition, of which only `skills/` is known to be read.
const INTERNATIONAL: &str = ".workbuddy-ai";
const ONLY_SKILLS: &str = "only `.workbuddy-ai/` exists, and all but skills need `.workbuddy/`";

/// Both apps share it.
fn state_file(facts: &Facts<'_>) -> PathBuf {
    facts.path_in("CODEBUDDY_CONFIG_DIR").as_deref().unwrap_or(facts.home).join(".codebuddy.json")
}

fn local_scope(root: &Path, facts: &Facts<'_>) -> Slot<ServerMap> {
    let map = ["projects", &root.to_string_lossy(), "mcpServers"];
    ServerMap::new(SharedFile::private(state_file(facts), Format::Jsonc), &map)
}

/// Only the first file that exists is read, so creating an earlier one would hide a later one.
fn servers(tool: &Provider, facts: &Facts<'_>) -> Slot<ServerMap> {
    let is_shared = claude::uses_project_file(facts);
    let files = match facts.project() {
        Some(root) if facts.files.has_repos() || (facts.git_exclude && !is_shared) => {
            return local_scope(root, facts);
        }
        Some(root) if is_shared => vec![root.join(".mcp.json")],
        Some(root) => vec![root.join(".mcp.json"), root.join("mcp.json")],
        None => {
            vec![tool.path(".mcp.json", facts), tool.path("mcp.json", facts), state_file(facts)]
        }
    };
    let file = files.iter().find(|file| facts.files.exists(file)).unwrap_or(&files[0]);
    ServerMap::usual(file.clone(), Format::Jsonc, facts)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    Layout::usual(&tool.folder(facts), RuleFile::Buddy, servers(tool, facts))
        .instructions(tool.user_path("CODEBUDDY.md", facts))
}

fn work_layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let layout = Layout::usual(&tool.folder(facts), RuleFile::Buddy, servers(tool, facts));
    let exists = |name: &str| facts.has_folder(name) || facts.files.is_folder(&facts.under(name));
    let skills = if exists(INTERNATIONAL) { INTERNATIONAL } else { tool.usual_home };
    let held = Layout::skills_only(&facts.under(skills), ONLY_SKILLS);
    if !exists(tool.usual_home) {
        return held;
    }
    let shared_rules =
        |root: &Path| RulePlace::folder(root.join(".codebuddy/rules"), RuleFile::Buddy);
    let rules = facts.project().map_or(layout.rules, shared_rules);
    let hooks = if tool.has_home(facts) { Ok(()) } else { held.hooks };
    Layout { skills: held.skills, rules, hooks, ..layout }
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.require_name(is_slug, "lower-case letters, digits and `-`")?;
    Ok(copy.in_claudes_dialect(ToolList::Commas, "effort"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let is_lower = |name: &&String| is_remote(&copy.server) && name.contains(char::is_lowercase);
    match copy.secrets().iter().find(is_lower) {
        Some(name) => Err(format!("fills in only upper-case variables, and not `{name}`")),
        None => claude::shared_entry(copy),
    }
}

fn server_place(_: &Provider, server: &Server, facts: &Facts<'_>) -> Option<Slot<ServerMap>> {
    Some(local_scope(facts.project().filter(|_| claude::upsets_muse(server, facts))?, facts))
}

/// It adds keys of its own to a gateway's models.
fn normalize(kind: Kind, entry: &mut Map<String, Value>) {
    let written = ["id", "name", "vendor", "apiKey", "url", "supportsToolCall"];
    entry.retain(|key, _| kind != Kind::Model || written.contains(&key.as_str()));
}
