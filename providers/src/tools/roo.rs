//! Roo Code.

use super::prelude::*;

pub(super) const ROO: Provider = Provider {
    configs: |_, facts| Vec::from_iter(user_servers(facts)),
    events: &[],
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    // It shows a workspace's `deniedCommands`, but decides by the list in its own storage alone.
    permissions: |_, _| Err("obeys only the commands that you deny in its own settings panel"),
    agent,
    server,
    ..Provider::new("roo", "Roo Code", ".roo", layout)
};

/// A mode's tools come in groups.
const GROUPS: ToolNames =
    &[("Read|Grep|Glob", "read"), ("Write|Edit", "edit"), ("Bash", "command")];

/// The user's servers are in the extension's storage in VS Code.
fn user_servers(facts: &Facts<'_>) -> Option<PathBuf> {
    let storage = facts.app_data("Code/User/globalStorage/rooveterinaryinc.roo-cline")?;
    Some(storage.join("settings").join("mcp_settings.json"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let unmade = "keeps them in VS Code's storage, which it must have made first";
    let (file, agents) = match facts.project() {
        None => (user_servers(facts).ok_or(unmade), Err("takes agents only from a project")),
        Some(root) => (Ok(folder.join("mcp.json")), Ok(root.join(".roomodes").into())),
    };
    let servers = file.and_then(|file| ServerMap::usual(file, Format::Json, facts));
    Layout { agents, hooks: Err(NO_HOOKS), ..Layout::usual(&folder, RuleFile::Body, servers) }
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    copy.set("slug", copy.name);
    copy.start()?;
    copy.require_name(|c| c.is_ascii_alphanumeric() || c == '-', "letters, digits and `-`")?;
    copy.keep_model_if(|_| false, "has no model for a mode, so");
    copy.keep_extras_if(|key, _| key != "slug", "knows a mode by its slug, so");
    copy.set("roleDefinition", copy.agent.instructions.as_str());
    copy.set("groups", ["read", "edit", "command", "mcp"].as_slice());
    // The group `mcp` would grant every server's tools.
    copy.set_tools("groups", ToolList::Mapped(GROUPS, None));
    let slug = Select::Field { key: "slug".to_owned(), value: copy.name.to_owned() };
    Ok(Rendered::Listed(Format::Yaml, item(&["customModes"], slug), copy.fields().into()))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let fields = typed(copy.forwarding(env_reference), ["stdio", "streamable-http", "sse"]);
    // One timeout out of range makes it refuse the whole file.
    Ok(fields.with("timeout", copy.up_to_an_hour(copy.seconds(), 1)))
}
