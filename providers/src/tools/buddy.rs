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
    retired_servers,
    ..CODEBUDDY.edition("workbuddy", "WorkBuddy", ".workbuddy")
};

/// The folder of WorkBuddy's international edition, of which only `skills/` is known to be read.
const INTERNATIONAL: &str = ".workbuddy-ai";
const ONLY_SKILLS: &str = "only `.workbuddy-ai/` exists, and all but skills need `.workbuddy/`";

/// Both apps share it.
fn state_file(facts: &Facts<'_>) -> PathBuf {
    facts.path_in("CODEBUDDY_CONFIG_DIR").as_deref().unwrap_or(facts.home).join(".codebuddy.json")
}

fn local_scope(root: &Path, facts: &Facts<'_>) -> Slot<Servers> {
    let map = ["projects", &root.to_string_lossy(), "mcpServers"];
    Ok(Servers::new(SharedFile::private(state_file(facts), Format::Jsonc), &map))
}

/// Only the first file that exists is read, so creating an earlier one would hide a later one.
fn servers(tool: &Provider, facts: &Facts<'_>) -> Slot<Servers> {
    let files = match facts.project() {
        Some(root)
            if facts.files.has_repos()
                || (facts.git_exclude && !claude::uses_project_file(facts)) =>
        {
            return local_scope(root, facts);
        }
        Some(root) if claude::uses_project_file(facts) => vec![root.join(".mcp.json")],
        Some(root) => vec![root.join(".mcp.json"), root.join("mcp.json")],
        None => {
            let home = tool.home(facts);
            vec![home.join(".mcp.json"), home.join("mcp.json"), state_file(facts)]
        }
    };
    let file = files.iter().find(|file| facts.files.exists(file)).unwrap_or(&files[0]);
    Servers::usual(file.clone(), Format::Jsonc, facts)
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
    let shared_rules = |root: &Path| Rules::folder(root.join(".codebuddy/rules"), RuleFile::Buddy);
    Layout {
        skills: held.skills,
        rules: facts.project().map_or(layout.rules, shared_rules),
        hooks: if tool.has_home(facts) { Ok(()) } else { held.hooks },
        ..layout
    }
}

fn agent(copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
    copy.require_name(|c| is_lower_word(c) && c != '_', "lower-case letters, digits and `-`")?;
    copy.in_claudes_dialect(ToolList::Commas, "effort")
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let remote = matches!(server.transport, Transport::Remote { .. });
    match context.secrets.iter().find(|name| remote && name.contains(char::is_lowercase)) {
        Some(name) => Err(format!("fills in only upper-case variables, and not `{name}`")),
        None => claude::shared_entry(server, context),
    }
}

fn server_place(_: &Provider, server: &Server, facts: &Facts<'_>) -> Option<Slot<Servers>> {
    Some(local_scope(facts.project().filter(|_| claude::upsets_muse(server, facts))?, facts))
}

fn retired_servers(_: &Provider, facts: &Facts<'_>) -> Option<Servers> {
    let file = facts.project()?.join(".workbuddy/mcp.json");
    Servers::usual(file, Format::Jsonc, facts).ok()
}

/// It adds keys of its own to a gateway's models.
fn normalize(kind: Kind, entry: &mut Map<String, Value>) {
    let written = ["id", "name", "vendor", "apiKey", "url", "supportsToolCall"];
    entry.retain(|key, _| kind != Kind::Model || written.contains(&key.as_str()));
}
