//! What a file that is written for one tool does to the others.

use std::path::Path;

use teamai_plans::Notice;

use crate::layout::Layout;
use crate::{Delivery, Facts, Provider, ToolOutput};

/// A project file, another that is no longer read once the first exists, and by which tools.
const HIDES: &[(&str, &str, &[&str])] = &[
    ("AGENTS.md", "CLAUDE.md", &["kilo", "muse", "opencode", "pi", "zed"]),
    (".mcp.json", "mcp.json", &["codebuddy", "workbuddy"]),
    (".mcp.json", ".github/mcp.json", &["copilot"]),
];

/// These load a project's `.mcp.json`, wherever their own servers are.
const READ_MCP_JSON: &[&str] = &[
    "claude",
    "codebuddy",
    "copilot",
    "muse",
    "qoder",
    "qoder-cn",
    "qwen",
    "tclaude",
    "workbuddy",
];

/// Names each file of the project's that a new one is about to hide.
pub(crate) fn hidden_files(outputs: &mut [ToolOutput], facts: &Facts<'_>) {
    let Some(root) = facts.project() else { return };
    for (new, old, readers) in HIDES {
        let path = root.join(new);
        if facts.files.exists(&path) || !facts.files.exists(&root.join(old)) {
            continue;
        }
        let writes = |one: &&ToolOutput| one.output.claims.iter().any(|c| c.place.path == path);
        let writers: Vec<_> = outputs.iter().filter(writes).flat_map(|s| s.tools.clone()).collect();
        let message = format!(
            "stops reading {old} once {new} is created for {}; to keep both, make {new} a link to \
             {old}",
            writers.join(", ")
        );
        for reader in readers.iter().filter(|_| !writers.is_empty()) {
            tell(outputs, reader, Notice::new(&message));
        }
    }
}

/// Names each tool that `tools:` leaves out of a server, and that reads the server's file anyway.
pub(crate) fn uninvited_readers(
    outputs: &mut [ToolOutput],
    layouts: &[(&'static Provider, Layout)],
    delivery: &Delivery<'_>,
    facts: &Facts<'_>,
) {
    let common = facts.project().map(|root| root.join(".mcp.json"));
    for (address, server) in delivery.servers.iter().filter(|(_, own)| own.tools.is_some()) {
        let claims = outputs.iter().flat_map(|one| &one.output.claims);
        let own = claims.filter(|claim| claim.resource == *address);
        let places: Vec<_> = own.map(|claim| claim.place.clone()).collect();
        for (tool, layout) in layouts.iter().filter(|(tool, _)| !tool.is_among(&server.tools)) {
            let read = places.iter().find(|place| {
                let same = layout.servers.as_ref().is_ok_and(|own| {
                    *own.file.path == place.path && place.entry == Some(own.entry(address.name()))
                });
                same || (common.as_ref() == Some(&place.path) && READ_MCP_JSON.contains(&tool.id()))
            });
            if let Some(place) = read {
                let message = format!(
                    "`tools:` leaves it out, but it loads the server from the shared {}",
                    short(&place.path, facts)
                );
                tell(outputs, tool.id(), Notice::on(address, message));
            }
        }
    }
}

fn short(path: &Path, facts: &Facts<'_>) -> String {
    let inside = facts.project().and_then(|root| path.strip_prefix(root).ok());
    inside.unwrap_or(path).display().to_string()
}

/// Adds the notice to the tool's own output, if the tool is served.
fn tell(outputs: &mut [ToolOutput], tool: &str, notice: Notice) {
    if let Some(one) = outputs.iter_mut().rfind(|one| one.tools == [tool]) {
        one.output.notices.push(notice.in_tool(tool));
    }
}
