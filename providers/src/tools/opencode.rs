//! OpenCode, versions 1 and 2, and Kilo CLI, which is built on it.

use std::collections::BTreeSet;
use std::path::Path;

use super::prelude::*;

/// The keys of a `permission` map, where `edit` covers writing too.
const TOOLS: ToolNames = &[
    ("Bash", "bash"),
    ("Read", "read"),
    ("Write", "edit"),
    ("Edit", "edit"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("WebFetch", "webfetch"),
    ("WebSearch", "websearch"),
    ("Task", "task"),
    ("Skill", "skill"),
    ("TodoWrite", "todowrite"),
];

pub(super) struct OpenCode(Edition, Names);

/// What an edition calls its files and variables.
struct Names {
    in_project: &'static str,
    configs: &'static [&'static str],
    home_variable: &'static str,
    config_variable: &'static str,
}

pub(super) const OPENCODE: OpenCode = OpenCode(
    Edition { id: "opencode", name: "OpenCode", home: ".config/opencode" },
    Names {
        in_project: ".opencode",
        configs: &["opencode.jsonc", "opencode.json"],
        home_variable: "OPENCODE_CONFIG_DIR",
        config_variable: "OPENCODE_CONFIG",
    },
);

pub(super) const KILO: OpenCode = OpenCode(
    Edition { id: "kilo", name: "Kilo CLI", home: ".config/kilo" },
    Names {
        in_project: ".kilo",
        configs: &["kilo.jsonc", "kilo.json"],
        home_variable: "KILO_CONFIG_DIR",
        config_variable: "KILO_CONFIG",
    },
);

impl OpenCode {
    fn folder(&self, facts: &Facts<'_>) -> PathBuf {
        facts.folder(self, self.1.in_project)
    }

    /// The config inside the scope's OpenCode folder.
    fn config(&self, facts: &Facts<'_>) -> PathBuf {
        let named = facts.path_in(self.1.config_variable).filter(|_| facts.project().is_none());
        named.unwrap_or_else(|| facts.first_in(&self.folder(facts), self.1.configs))
    }
}

impl Provider for OpenCode {
    edition!();

    fn home(&self, facts: &Facts<'_>) -> PathBuf {
        facts.path_in(self.1.home_variable).unwrap_or_else(|| facts.config_home().join(self.id()))
    }

    fn anchors(&self, facts: &Facts<'_>) -> Vec<PathBuf> {
        let home = self.home(facts);
        let usual = || self.1.configs.iter().map(|name| home.join(name)).collect();
        let configs = facts.path_in(self.1.config_variable).map_or_else(usual, |named| vec![named]);
        [vec![home], configs].concat()
    }

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let config = match facts.project() {
            Some(root) if !facts.git_exclude => facts.first_in(root, self.1.configs),
            _ => self.config(facts),
        };
        let servers = Servers::under(config, Format::Jsonc, &["mcp"], facts);
        Layout::usual(&self.folder(facts), RuleFile::Unscoped, servers)
            .also(&[AGENTS_SKILLS, CLAUDE_SKILLS], facts)
    }

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        Commands::at(self.folder(facts).join("commands"), CommandFile::OpenCode)
    }

    fn permissions(&self, facts: &Facts<'_>) -> Slot<Permissions> {
        let user = facts
            .path_in(self.1.config_variable)
            .unwrap_or_else(|| facts.first_in(&self.home(facts), self.1.configs));
        permissions::opencode::at(self.config(facts), user, facts)
    }

    /// One agent of the wrong shape stops OpenCode from starting.
    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.portable()?;
        copy.set_description();
        copy.set("mode", "subagent");
        if let Some(model) = copy.model.take_if(|model| !model.id.contains('/')) {
            copy.note(format!("names models as provider/model, so `{}` is dropped", model.id));
        }
        copy.set_model(Some("variant"));
        if let Some(tools) =
            copy.mapped_tools(TOOLS, Some(|server, tool| format!("{server}_{tool}")))
        {
            // The last match wins.
            let allowed = tools.into_iter().map(|tool| (tool, "allow"));
            copy.set(
                "permission",
                [("*".to_owned(), "deny")].into_iter().chain(allowed).collect::<Value>(),
            );
        }
        if copy.fields().get("tools").is_some_and(|tools| !tools.is_object()) {
            return Err(
                "tool_extras.opencode.tools is not a map, which would stop OpenCode from starting"
                    .to_owned(),
            );
        }
        Ok(copy.markdown("md"))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        let fields = match launcher.transport(server, |name| format!("{{env:{name}}}")) {
            Transport::Stdio { command, args, env } => {
                let command: Vec<String> = [command].into_iter().chain(args).collect();
                Fields::default()
                    .with("type", "local")
                    .with("command", command)
                    .with_map("environment", env)
            }
            Transport::Remote { url, headers, .. } => Fields::default()
                .with("type", "remote")
                .with("url", url)
                .with_map("headers", headers),
        };
        Ok(fields.with("enabled", true).with("timeout", server.timeout).into_value())
    }

    fn server_place(&self, server: &Server, facts: &Facts<'_>) -> Option<Slot<Servers>> {
        let refers = matches!(server.transport, Transport::Remote { .. })
            && !server.transport.variables().is_empty();
        (refers && self.id() == "kilo" && facts.project().is_some())
            .then_some(Err("fills in no variable in a project; join in the user scope to get it"))
    }

    /// OpenCode has plugins in place of hooks. One in the project too would fire twice.
    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let plugin = self.home(facts).join("plugins/teamai-hooks.js");
        hook::claim_bridge(plugin, &crate::bridges::opencode(self.id()), events, out);
    }

    /// OpenCode scans no rules folder: it loads the files that `instructions` lists.
    fn finish(&self, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
        let Ok(Rules::Folder(rules, _)) = &layout.rules else { return };
        let folders = out.claims.iter().filter(|claim| std::sync::Arc::ptr_eq(&claim.root, rules));
        let pattern = |folder: &Path| match facts
            .project()
            .and_then(|root| rules.strip_prefix(root).ok())
        {
            Some(relative) => format!("{}/**/*.md", relative.to_string_lossy().replace('\\', "/")),
            // `**` matches nothing in an absolute path.
            None => folder.join("*.md").to_string_lossy().into_owned(),
        };
        let patterns: BTreeSet<String> =
            folders.filter_map(|claim| claim.place.path.parent()).map(pattern).collect();
        let document =
            Document { private: facts.project().is_none(), ..Document::new(Format::Jsonc) };
        let config = Shared::new(self.config(facts), document);
        for pattern in patterns {
            let entry = item(&["instructions"], Select::Equals(pattern.clone()));
            out.entry(&Support::RuleLoader.address(), &config, entry, json!(pattern));
        }
    }
}
