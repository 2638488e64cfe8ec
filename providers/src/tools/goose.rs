//! Goose.

use super::prelude::*;

/// Antigravity loads a project's plugins from the same folder, and has the name `teamai`.
const PLUGIN: &str = "teamai-goose";

pub(super) struct Goose;

fn plugin(top: &std::path::Path) -> PathBuf {
    top.join(".agents").join("plugins").join(PLUGIN)
}

impl Provider for Goose {
    identity!("goose", "Goose", ".config/goose");

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.folder(self, ".goose");
        let (servers, hints, also) = match facts.project() {
            None => {
                let servers = Servers::under(
                    folder.join("config.yaml"),
                    Format::Yaml,
                    &["extensions"],
                    facts,
                );
                (servers, folder.join(".goosehints"), &[][..])
            }
            Some(root) => {
                let servers = Servers::usual(plugin(root).join(".mcp.json"), Format::Json, facts);
                let shared = facts.serves("amp") || facts.serves("agents");
                let hints = if shared { "AGENTS.md" } else { ".goosehints" };
                (servers, root.join(hints), &[CLAUDE_SKILLS][..])
            }
        };
        Layout {
            skills: Skills::at(facts.under(AGENTS_SKILLS), also, facts),
            rules: Ok(Rules::Blocks(hints)),
            ..Layout::usual(&folder, RuleFile::Body, servers)
        }
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        copy.usual(ToolList::Lacking, None)
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        let named = Fields::default().with("name", launcher.name.as_str()).with("enabled", true);
        let named = named.with("timeout", in_seconds(server));
        let in_plugin = launcher.file.ends_with(".mcp.json");
        if in_plugin {
            launcher.lose_timeout(server);
        }
        let fields = match without_sse(launcher.without_references(server)?)? {
            local @ Transport::Stdio { .. } if in_plugin => untyped(local),
            _ if in_plugin => return Err("takes only stdio servers from a project".to_owned()),
            Transport::Stdio { command, args, env } => named
                .with("type", "stdio")
                .with("cmd", command)
                .always("args", args)
                .with_map("envs", env),
            Transport::Remote { url, headers, .. } => {
                named.with("type", "streamable_http").with("uri", url).with_map("headers", headers)
            }
        };
        Ok(fields.into_value())
    }

    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let hooks =
            Shared::plain(plugin(facts.home).join("hooks").join("hooks.json"), Format::Json);
        hook::claim_usual(self, &hooks, events, out);
        let manifest = format!("{:#}\n", json!({"name": PLUGIN}));
        hook::claim_bridge(plugin(facts.home).join("plugin.json"), &manifest, events, out);
    }

    fn hook_loss(&self, event: Event) -> Option<&'static str> {
        hook::without_context(event)
    }

    fn finish(&self, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
        if let (Some(_), Ok(servers)) = (facts.project(), &layout.servers) {
            out.plugin_of(&servers.path, PLUGIN);
        }
    }
}
