//! Goose.

use super::prelude::*;

pub(super) const GOOSE: Provider = Provider {
    project_folder: ".goose",
    variables: &["GOOSE_PATH_ROOT", "XDG_CONFIG_HOME"],
    home,
    agent: |copy| copy.usual(ToolList::Lacking, None),
    server,
    first_choice: ("enabled", || json!(true)),
    hooks: HookEntries::Own(dispatch),
    hook_loss: hook::WITHOUT_CONTEXT,
    finish: |_, layout, facts, out| layout.claim_plugin(PLUGIN, facts, out),
    ..Provider::new("goose", "Goose", ".config/goose", layout)
};

/// Antigravity loads a project's plugins from the same folder, and has the name `teamai`.
const PLUGIN: &str = "teamai-goose";

fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let roaming = || Some(facts.on_windows("APPDATA")?.join("Block").join("goose"));
    let root = tool.moved_home(facts).or_else(roaming);
    root.map_or_else(|| facts.config_home().join("goose"), |root| root.join("config"))
}

fn plugin(top: &Path) -> PathBuf {
    top.join(".agents").join("plugins").join(PLUGIN)
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let servers = match facts.project() {
        None => ServerMap::at(folder.join("config.yaml"), Format::Yaml, &["extensions"], facts),
        Some(root) => ServerMap::usual(plugin(root).join(".mcp.json"), Format::Json, facts),
    };
    let shared = facts.project().is_some() && (facts.serves("amp") || facts.serves("agents"));
    let hints = if shared { "AGENTS.md" } else { ".goosehints" };
    let rules = Ok(RulePlace::Blocks(facts.project().unwrap_or(&folder).join(hints)));
    let also: &[&str] = facts.by_scope(&[], &[CLAUDE_SKILLS]);
    let skills = SkillDirs::at(facts.under(AGENTS_SKILLS), also, facts);
    Layout { skills, ..Layout::new(&folder, rules, servers) }
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    if copy.file.path.ends_with(".mcp.json") {
        return match without_sse(copy.lose_timeout().without_references()?)? {
            local @ Transport::Stdio { .. } => Ok(untyped(local)),
            _ => Err("takes only stdio servers from a project".to_owned()),
        };
    }
    let named = Fields::default().with("name", copy.name).with("enabled", true);
    let named = named.with("timeout", copy.seconds());
    let of = |kind: &str| named.with("type", kind);
    Ok(match without_sse(copy.without_references()?)? {
        Transport::Stdio { command, args, env } => {
            of("stdio").with("cmd", command).always("args", args).with_map("envs", env)
        }
        Transport::Remote { url, headers, .. } => {
            of("streamable_http").with("uri", url).with_map("headers", headers)
        }
    })
}

fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let plugin = plugin(tool.moved_home(facts).as_deref().unwrap_or(facts.home));
    let hooks = SharedFile::plain(plugin.join("hooks").join("hooks.json"), Format::Json);
    hook::claim_usual(tool.id, &hooks, events, facts, out);
    let manifest = format!("{:#}\n", json!({"name": PLUGIN}));
    hook::claim_bridge(plugin.join("plugin.json"), &manifest, out);
}
