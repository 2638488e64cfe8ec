//! Goose.

use super::prelude::*;

pub(super) const GOOSE: Provider = Provider {
    project_folder: ".goose",
    agent: |copy| copy.usual(ToolList::Lacking, None),
    server,
    hooks: HookEntries::Own(dispatch),
    hook_loss: hook::without_context,
    finish: |_, layout, facts, out| layout.claim_plugin(PLUGIN, facts, out),
    ..Provider::new("goose", "Goose", ".config/goose", layout)
};

/// Antigravity loads a project's plugins from the same folder, and has the name `teamai`.
const PLUGIN: &str = "teamai-goose";

fn plugin(top: &Path) -> PathBuf {
    top.join(".agents").join("plugins").join(PLUGIN)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let (servers, hints, also) = match facts.project() {
        None => {
            let config = folder.join("config.yaml");
            let servers = Servers::under(config, Format::Yaml, &["extensions"], facts);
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

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let named = Fields::default().with("name", context.name.as_str()).with("enabled", true);
    let named = named.with("timeout", in_seconds(server));
    let in_plugin = context.file.ends_with(".mcp.json");
    if in_plugin {
        context.lose_timeout(server);
    }
    let fields = match without_sse(context.without_references(server)?)? {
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
    Ok(fields)
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let hooks =
        SharedFile::plain(plugin(facts.home).join("hooks").join("hooks.json"), Format::Json);
    hook::claim_usual(tool.id, &hooks, events, out);
    let manifest = format!("{:#}\n", json!({"name": PLUGIN}));
    hook::claim_bridge(plugin(facts.home).join("plugin.json"), &manifest, out);
}
