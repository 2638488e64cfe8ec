//! OpenClaw. It has one workspace of its own, and reads nothing from a project.

use super::prelude::*;

pub(super) const OPENCLAW: Provider = Provider {
    variables: &[
        "OPENCLAW_STATE_DIR",
        "OPENCLAW_HOME",
        "OPENCLAW_PROFILE",
        "OPENCLAW_CONFIG_PATH",
        "OPENCLAW_WORKSPACE_DIR",
    ],
    home,
    configs: |tool, facts| vec![config_file(tool, facts), workspace(tool, facts)],
    commands: |tool, facts| Commands::at(tool.user_path("skills", facts)?, CommandFile::Skill),
    server,
    hooks: HookEntries::Own(dispatch),
    ..Provider::new("openclaw", "OpenClaw", ".openclaw", layout)
};

/// Also the stem of the plugin's file.
const PLUGIN: &str = "teamai-team-hooks";

fn config_file(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let named = facts.path_in("OPENCLAW_CONFIG_PATH");
    named.unwrap_or_else(|| tool.home(facts).join("openclaw.json"))
}

fn config(tool: &Provider, facts: &Facts<'_>) -> Value {
    facts.parse(&config_file(tool, facts), Format::Json5)
}

fn workspace(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let config = config(tool, facts);
    (config["agents"]["defaults"]["workspace"].as_str().and_then(|path| facts.path(path)))
        .or_else(|| facts.path_in("OPENCLAW_WORKSPACE_DIR"))
        .unwrap_or_else(|| tool.home(facts).join("workspace"))
}

/// What in the member's config keeps the plugin from loading.
fn obstacle(plugins: &Value) -> Option<String> {
    let lists = |key: &str| plugins[key].as_array().map(|ids| ids.iter().any(|id| id == PLUGIN));
    let limited = plugins["allow"].as_array().is_some_and(|ids| !ids.is_empty());
    let why = match (lists("allow"), lists("deny")) {
        _ if plugins["enabled"] == false => "`plugins.enabled` is false".to_owned(),
        (_, Some(true)) => format!("`plugins.deny` lists `{PLUGIN}`"),
        (Some(false), _) if limited => format!("`plugins.allow` leaves out `{PLUGIN}`"),
        _ => return None,
    };
    Some(format!("runs no team hooks while {why} in its config"))
}

fn home(_: &Provider, facts: &Facts<'_>) -> PathBuf {
    facts.path_in("OPENCLAW_STATE_DIR").unwrap_or_else(|| {
        let profile = facts.variables.get("OPENCLAW_PROFILE").and_then(|name| profile(name));
        let name = profile.map_or(".openclaw".to_owned(), |name| format!(".openclaw-{name}"));
        facts.path_in("OPENCLAW_HOME").as_deref().unwrap_or(facts.home).join(name)
    })
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let home = tool.home(facts);
    let nothing = Layout::skills_only(&home, USER_ONLY);
    let layout = Layout { agents: Err(NO_AGENTS), hooks: Ok(()), ..nothing };
    if facts.project().is_some() {
        return Layout { skills: Err(USER_ONLY), ..layout };
    }
    let at_home = home == facts.home.join(tool.usual_home);
    let rules = Ok(RulePlace::Blocks(workspace(tool, facts).join("AGENTS.md")));
    let servers =
        ServerMap::at(config_file(tool, facts), Format::Json5, &["mcp", "servers"], facts);
    Layout { rules, servers, ..layout.also(if at_home { &[AGENTS_SKILLS] } else { &[] }, facts) }
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    // It fills in upper-case names only, and gives a server no variable that its entry omits.
    let transport = match copy.secrets().iter().any(|name| name.contains(char::is_lowercase)) {
        true => copy.without_references()?,
        false => copy.forwarding(dollar_reference),
    };
    let remote = if is_sse(&copy.server) { "sse" } else { "streamable-http" };
    let fields = untyped(transport).with("transport", is_remote(&copy.server).then_some(remote));
    Ok(fields.with("requestTimeoutMs", copy.server.timeout))
}

fn dispatch(tool: &Provider, _: &[Event], facts: &Facts<'_>, out: &mut Output) {
    let plugin = tool.home(facts).join("teamai").join(format!("{PLUGIN}.mjs"));
    hook::claim_bridge(plugin.clone(), bridges::OPENCLAW, out);
    let file = SharedFile::private(config_file(tool, facts), Format::Json5);
    let own = Support::Hooks.address();
    out.list(&own, &file, &["plugins", "load", "paths"], &plugin.to_string_lossy());
    // Without the access, it cannot read prompts.
    let settings = json!({"enabled": true, "hooks": {"allowConversationAccess": true}});
    out.set(&own, &file, &["plugins", "entries", PLUGIN], settings);
    out.note_hooks("enables teamai's own plugin, and no other");
    if let Some(why) = obstacle(&config(tool, facts)["plugins"]) {
        out.skip(&own, why);
    }
}
