//! Trae and Trae CN. Each has its own home, and they share a project's `.trae`.

use super::prelude::*;

pub(super) const TRAE: Provider = Provider {
    configs: |tool, facts| Vec::from_iter(user_servers(tool, facts)),
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::Described),
    agent,
    server,
    hooks: HookEntries::UsualIn(hook_file),
    ..Provider::new("trae", "Trae", ".trae", layout)
};

pub(super) const TRAE_CN: Provider =
    Provider { project_folder: ".trae", ..TRAE.edition("trae-cn", "Trae CN", ".trae-cn") };

/// A project's file serves both editions: it has the keys of both, and never a model.
fn for_both(copy: &mut AgentCopy<'_>) -> Result<(), String> {
    let [one, other] = ["trae", "trae-cn"].map(|id| copy.agent.extras.get(id));
    let differs = |(key, value): &(&String, &Value)| {
        *key != "model" && other.and_then(|other| other.get(*key)).is_some_and(|own| own != *value)
    };
    if let Some((key, _)) = one.into_iter().flatten().find(differs) {
        return Err(format!(
            "tool_extras.trae and tool_extras.trae-cn give `{key}` different values, and both \
             editions read one file"
        ));
    }
    copy.take_from(&["trae", "trae-cn"], &[]);
    let why = "both editions read this file and each has its own model ids, so";
    copy.keep_model_if(|_| false, why);
    copy.keep_extras_if(|key, _| key != "model", why);
    copy.note(
        "loads a project's agents only while \"Enable Subagents Directory\" is on in its settings",
    );
    Ok(())
}

/// The user's servers are in the app's data folder.
fn user_servers(tool: &Provider, facts: &Facts<'_>) -> Option<PathBuf> {
    Some(facts.app_data(&format!("{}/User", tool.name))?.join("mcp.json"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    if facts.project().is_some() {
        let servers = tool.servers("mcp.json", Format::Json, facts);
        return Layout::usual(&folder, RuleFile::Trae, servers);
    }
    let unmade = "keeps them in the app's data folder, which it must have made first";
    let file = user_servers(tool, facts).ok_or(unmade);
    let servers = file.and_then(|file| ServerMap::usual(file, Format::Json, facts));
    let rules = RulePlace::folder(folder.join("user_rules"), RuleFile::Trae);
    let layout = Layout::new(&folder, rules, servers);
    if tool.id == TRAE_CN.id { layout } else { Layout { agents: Err(UNKNOWN), ..layout } }
}

fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    let rule = "up to 50 letters, digits and inner hyphens, and start with a letter";
    let name = copy.name;
    if name.len() > 50 || name.ends_with('-') || !name.starts_with(char::is_alphabetic) {
        copy.require_name(|_| false, rule)?;
    }
    copy.require_name(|c| c.is_ascii_alphanumeric() || c == '-', rule)?;
    copy.start()?;
    if copy.facts.project().is_some() {
        for_both(copy)?;
    } else if !copy.model_is_alias() {
        copy.keep_model_if(|_| false, "takes only its own model ids, so");
    }
    copy.set_usual(ToolList::Commas, None);
    // Here it is the empty string that means no tools.
    if copy.agent.tools.as_ref().is_some_and(Vec::is_empty) {
        copy.set("tools", "");
    }
    Ok(copy.markdown("md"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let mut transport = copy.without_references()?;
    // It looks for the timeout among the variables or the headers.
    let pairs = match &mut transport {
        Transport::Stdio { command, .. } if command.contains(' ') => {
            return Err("cannot start a command whose path has a space".to_owned());
        }
        Transport::Stdio { env, .. } => env,
        Transport::Remote { headers, .. } => headers,
    };
    pairs.extend(copy.server.timeout.map(|ms| ("RUN_MCP_TIMEOUT_MS".to_owned(), ms.to_string())));
    Ok(untyped(transport))
}

fn hook_file(tool: &Provider, facts: &Facts<'_>) -> SharedFile {
    SharedFile::plain(tool.home(facts).join("hooks.json"), Format::Json).requiring("version", 1)
}
