//! DeepSeek Harness. It is configured by a list of patches, each of which inserts a plugin.

use super::prelude::*;

pub(super) const DSH: Provider = Provider {
    variables: &["DSH_HOME"],
    server,
    hooks: HookEntries::Own(dispatch),
    hook_loss: &[(Event::SESSION_START, "does not wait for it, so its output may come late")],
    ..Provider::new("dsh", "DeepSeek Harness", ".dsh", layout)
};

const PATCHES: &str = "cordis.patch.yml";
const HOOKS_ID: &str = "teamai-hooks";

fn patch(id: &str, plugin: &str, config: Value) -> Fields {
    let row = json!({"id": id, "name": format!("@deepseek-ai/{plugin}"), "config": config});
    Fields::default().with("insert", vec![row])
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    let file = tool.user_path(PATCHES, facts);
    let servers = file.and_then(|file| ServerMap::at(file, Format::Yaml, &[], facts));
    let layout = Layout::new(&folder, RulePlace::inline(folder.join("AGENTS.md"), facts), servers);
    Layout { agents: Err(NO_AGENTS), ..layout.also(&[AGENTS_SKILLS], facts) }
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    if copy.name.len() > 32 {
        return Err("a server's name has at most 32 characters there".to_owned());
    }
    let config = untyped(without_sse(copy.without_references()?)?)
        .with("serverName", copy.name)
        .with("transport", if is_remote(&copy.server) { "streamable-http" } else { "stdio" })
        .with("toolCallTimeoutMs", copy.server.timeout);
    Ok(patch(&ServerMap::item_id(copy.name), "dsh-mcp-client", config.into()))
}

/// A plugin of its own runs a hook file in Claude Code's form.
fn dispatch(tool: &Provider, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let hooks = tool.home(facts).join("teamai-hooks.json");
    let config = json!({"configPath": hooks.to_string_lossy()});
    let row = patch(HOOKS_ID, "dsh-hooks-claude-code", config).into();
    hook::claim_usual(tool.id, &SharedFile::plain(hooks, Format::Json), events, facts, out);
    let patches = SharedFile::private(tool.home(facts).join(PATCHES), Format::Yaml);
    out.dispatcher(&patches, item(&[], Select::Mentions(HOOKS_ID.to_owned())), row);
}
