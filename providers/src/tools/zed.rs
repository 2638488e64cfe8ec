//! Zed.

use super::prelude::*;

pub(super) const ZED: Provider = Provider {
    project_folder: ".zed",
    home,
    events: &[],
    permissions,
    server,
    ..Provider::new("zed", "Zed", ".config/zed", layout)
};

/// It reads only the first of these that a project has. The last is for a project with none.
const RULE_FILES: &[&str] = &[
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "AGENTS.md",
];

fn home(tool: &Provider, facts: &Facts<'_>) -> PathBuf {
    let roaming = facts.path_in("APPDATA").filter(|_| cfg!(windows));
    roaming.map_or_else(|| facts.home.join(tool.usual_home), |data| data.join("Zed"))
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    let folder = tool.folder(facts);
    // These tools make an AGENTS.md, which then hides the files after it.
    let coming = facts.serves("amp") || facts.serves("agents");
    let names = if coming { &RULE_FILES[..7] } else { RULE_FILES };
    let text = facts.project().map_or(folder.join("AGENTS.md"), |root| facts.first_in(root, names));
    let settings = folder.join("settings.json");
    Layout {
        skills: Skills::at(facts.under(AGENTS_SKILLS), &[], facts),
        rules: Ok(Rules::Blocks(text)),
        instructions: None,
        agents: Err(NO_AGENTS),
        servers: Servers::under(settings, Format::Jsonc, &["context_servers"], facts),
        hooks: Err(NO_HOOKS),
    }
}

fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<Permissions> {
    facts.in_user_scope()?;
    Ok(Permissions::new(layout(tool, facts).servers?.file, grammars::zed::rule_entries))
}

fn server(server: &Server, context: &mut ServerContext) -> Result<Fields, String> {
    let transport = without_sse(context.without_references(server)?)?;
    Ok(untyped(transport).with("timeout", in_seconds(server)))
}
