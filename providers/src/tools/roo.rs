//! Roo Code.

use super::prelude::*;

/// A mode's tools come in groups.
const GROUPS: ToolNames = &[
    ("Read", "read"),
    ("Grep", "read"),
    ("Glob", "read"),
    ("Write", "edit"),
    ("Edit", "edit"),
    ("Bash", "command"),
];

pub(super) struct Roo;

/// The user's servers are in the extension's storage in VS Code.
fn user_servers(facts: &Facts<'_>) -> Option<PathBuf> {
    let storage = facts.app_data("Code/User/globalStorage/rooveterinaryinc.roo-cline")?;
    Some(storage.join("settings").join("mcp_settings.json"))
}

impl Provider for Roo {
    identity!("roo", "Roo Code", ".roo");

    fn anchors(&self, facts: &Facts<'_>) -> Vec<PathBuf> {
        [self.home(facts)].into_iter().chain(user_servers(facts)).collect()
    }

    fn events(&self) -> &'static [Event] {
        &[]
    }

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.folder(self, ".roo");
        let (servers, agents) = match facts.project() {
            None => (
                user_servers(facts)
                    .ok_or("keeps them in VS Code's storage, which it must have made first")
                    .and_then(|file| Servers::usual(file, Format::Json, facts)),
                Err("takes agents only from a project"),
            ),
            Some(root) => (
                Servers::usual(folder.join("mcp.json"), Format::Json, facts),
                Ok(root.join(".roomodes").into()),
            ),
        };
        Layout { agents, hooks: Err(NO_HOOKS), ..Layout::usual(&folder, RuleFile::Body, servers) }
    }

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        Commands::at(facts.folder(self, ".roo").join("commands"), CommandFile::Described)
    }

    /// It shows a workspace's `deniedCommands`, but decides by the list in its own storage alone.
    fn permissions(&self, _: &Facts<'_>) -> Slot<Permissions> {
        Err("obeys only the commands that you deny in its own settings panel")
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.portable()?;
        copy.require_name(|c| c.is_ascii_alphanumeric() || c == '-', "letters, digits and `-`")?;
        copy.keep_model_if(|_| false, "has no model for a mode, so");
        copy.keep_extras_if(|key, _| key != "slug", "knows a mode by its slug, so");
        copy.set("slug", copy.name);
        copy.set_name();
        copy.set_description();
        copy.set("roleDefinition", copy.agent.instructions.as_str());
        copy.set("groups", ["read", "edit", "command", "mcp"].as_slice());
        // The group `mcp` would grant every server's tools.
        copy.set_tools("groups", ToolList::Mapped(GROUPS, None));
        let slug = Select::Field { key: "slug".to_owned(), value: copy.name.to_owned() };
        Ok(Rendered::Listed(
            Format::Yaml,
            item(&["customModes"], slug),
            Value::Object(copy.fields()),
        ))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        let transport = launcher.forwarding(server, env_reference);
        let http = matches!(transport, Transport::Remote { sse: false, .. });
        // One timeout out of range makes it refuse the whole file.
        let timeout = launcher.up_to_an_hour(in_seconds(server), 1);
        let fields = common(transport).with("type", http.then_some("streamable-http"));
        Ok(fields.with("timeout", timeout).into_value())
    }
}
