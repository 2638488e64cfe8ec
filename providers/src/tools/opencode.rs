//! OpenCode, versions 1 and 2, and Kilo CLI, which is built on it.

use std::collections::BTreeSet;

use super::prelude::*;

pub(super) const OPENCODE: Provider = Provider {
    variables: &["OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG", "XDG_CONFIG_HOME"],
    project_folder: ".opencode",
    home: |tool, facts| tool.moved_home(facts).unwrap_or_else(|| facts.config_home().join(tool.id)),
    configs,
    commands: |tool, facts| Commands::at(tool.path("commands", facts), CommandFile::OpenCode),
    permissions,
    agent,
    server,
    // A plugin in the project too would fire twice.
    hooks: HookEntries::Plugin("plugins/teamai-hooks.js", bridges::OPENCODE),
    finish,
    first_choice: ("enabled", || json!(true)),
    ..Provider::new("opencode", "OpenCode", ".config/opencode", layout)
};

pub(super) const KILO: Provider = Provider {
    variables: &["KILO_CONFIG_DIR", "KILO_CONFIG", "XDG_CONFIG_HOME"],
    project_folder: ".kilo",
    installed: |tool, facts| tool.has_home(facts) || facts.has_folder(".kilo"),
    layout: kilo_layout,
    server_place: kilo_server_place,
    ..OPENCODE.edition("kilo", "Kilo CLI", ".config/kilo")
};

/// The keys of a `permission` map, where `edit` covers writing too.
const TOOLS: ToolNames = &[
    ("Bash", "bash"),
    ("Read", "read"),
    ("Write|Edit", "edit"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("WebFetch", "webfetch"),
    ("WebSearch", "websearch"),
    ("Task", "task"),
    ("Skill", "skill"),
    ("TodoWrite", "todowrite"),
];

/// The names that its config may have, the preferred one first.
fn config_names(tool: &Provider) -> [String; 2] {
    ["jsonc", "json"].map(|ending| format!("{}.{ending}", tool.id))
}

/// The config that its second variable names.
fn named_config(tool: &Provider, facts: &Facts<'_>) -> Option<PathBuf> {
    facts.path_in(tool.variables[1])
}

/// The config inside the scope's folder.
fn config(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let named = named_config(tool, facts).filter(|_| facts.project().is_none());
    named.unwrap_or_else(|| facts.first_in(&tool.folder(facts), &config_names(tool)))
}

fn configs(tool: &Provider, facts: &Facts<'_>) -> Vec<PathBuf> {
    let usual = || config_names(tool).map(|name| tool.home(facts).join(name)).into();
    named_config(tool, facts).map_or_else(usual, |named| vec![named])
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let user = config(tool, &Facts { scope: &Scope::User, ..*facts });
    Ok(grammars::opencode::permissions(config(tool, facts), user, facts))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let config = match facts.project() {
        Some(root) if !facts.git_exclude => facts.first_in(root, &config_names(tool)),
        _ => config(tool, facts),
    };
    let servers = ServerMap::at(config, Format::Jsonc, &["mcp"], facts);
    Layout::usual(&tool.folder(facts), RuleFile::Unscoped, servers)
        .also(&[AGENTS_SKILLS, CLAUDE_SKILLS], facts)
}

/// Its editor extension keeps skills in `~/.kilo`, which the CLI reads too.
fn kilo_layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let mut layout = layout(tool, facts);
    if let (Ok(skills), true) = (&mut layout.skills, facts.has_folder(".kilo")) {
        skills.own = facts.under(".kilo/skills");
    }
    layout
}

/// One agent of the wrong shape stops OpenCode from starting.
fn agent(copy: &mut AgentCopy<'_>) -> Rendering {
    // Its file names it.
    copy.start()?.fields.shift_remove("name");
    copy.set("mode", "subagent");
    if let Some(model) = copy.model.take_if(|model| !model.id.contains('/')) {
        copy.note(format!("names models as provider/model, so `{}` is dropped", model.id));
    }
    copy.set_model(Some("variant"));
    if let Some(tools) = copy.mapped(TOOLS, Some(|server, tool| format!("{server}_{tool}"))) {
        // The last match wins.
        let allowed = tools.into_iter().map(|tool| (tool, "allow"));
        let permission: Value = [("*".to_owned(), "deny")].into_iter().chain(allowed).collect();
        copy.set("permission", permission);
    }
    if copy.fields().get("tools").is_some_and(|tools| !tools.is_object()) {
        let why =
            "tool_extras.opencode.tools is not a map, which would stop OpenCode from starting";
        return Err(why.to_owned());
    }
    Ok(copy.markdown("md"))
}

fn server(copy: &mut ServerCopy<'_>) -> Result<Fields, String> {
    let fields = match copy.transport(|name| format!("{{env:{name}}}")) {
        Transport::Stdio { command, args, env } => {
            let local = Fields::default().with("type", "local");
            local.with("command", [vec![command], args].concat()).with_map("environment", env)
        }
        remote => common(remote).with("type", "remote"),
    };
    Ok(fields.with("enabled", true).with("timeout", copy.server.timeout))
}

fn kilo_server_place(_: &Provider, server: &Server, facts: &Facts<'_>) -> Option<Slot<ServerMap>> {
    let refers = is_remote(server) && !server.transport.variables().is_empty();
    (refers && facts.project().is_some())
        .then_some(Err("fills in no variable in a project; join in the user scope to get it"))
}

/// OpenCode scans no rules folder: it loads the files that `instructions` lists.
fn finish(tool: &Provider, layout: &Layout, facts: &Facts<'_>, out: &mut Output) {
    let Ok(RulePlace::Folder(rules, _)) = &layout.rules else { return };
    let folders = out.claims.iter().filter(|claim| std::sync::Arc::ptr_eq(&claim.root, rules));
    let in_project = facts.project().and_then(|root| rules.strip_prefix(root).ok());
    let pattern = |folder: &Path| match in_project {
        Some(relative) => format!("{}/**/*.md", relative.to_string_lossy().replace('\\', "/")),
        // `**` matches nothing in an absolute path.
        None => folder.join("*.md").to_string_lossy().into_owned(),
    };
    let patterns: BTreeSet<String> =
        folders.filter_map(|claim| claim.place.path.parent()).map(pattern).collect();
    let document = Document { private: facts.project().is_none(), ..Document::new(Format::Jsonc) };
    // Of the configs in one folder only one's list counts, so ours joins the member's.
    let top = pattern(rules);
    let is_ours = |entry: &str| entry.starts_with(top.split('*').next().unwrap_or_default());
    let has_own = |file: &PathBuf| {
        let list = facts.parse(file, Format::Jsonc)["instructions"].take();
        list.as_array().into_iter().flatten().filter_map(Value::as_str).any(|it| !is_ours(it))
    };
    let (usual, folder) = (config(tool, facts), tool.folder(facts));
    let names = config_names(tool).into_iter().chain(["config.json".to_owned()]);
    let siblings = names.take(facts.by_scope(3, 2)).map(|name| folder.join(name));
    let mut siblings = siblings.filter(|_| usual.parent() == Some(&folder));
    let config = SharedFile::new(siblings.find(has_own).unwrap_or_else(|| usual.clone()), document);
    for pattern in patterns {
        out.list(&Support::RuleLoader.address(), &config, &["instructions"], &pattern);
    }
}
