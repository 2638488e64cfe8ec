//! What a file that is written for one tool does to the others.

use itertools::Itertools;
use teamai_plans::Notice;

use super::Recipient;
use crate::{Facts, ToolOutput};

/// A project file, another that is no longer read once the first exists, and by which tools.
const HIDES: &[(&str, &str, &[&str])] = &[
    ("AGENTS.md", "CLAUDE.md", &["kilo", "muse", "opencode", "pi", "zed"]),
    (".mcp.json", "mcp.json", &["codebuddy", "workbuddy"]),
    (".mcp.json", ".github/mcp.json", &["copilot"]),
];

/// These and their regional editions load a project's `.mcp.json`, wherever their own servers are.
const READ_MCP_JSON: &[&str] =
    &["claude", "codebuddy", "copilot", "muse", "qoder", "qwen", "tclaude", "workbuddy"];

/// Names each file of the project's that a new one is about to hide.
pub(crate) fn hidden_files(outputs: &mut [ToolOutput], facts: &Facts<'_>) {
    let Some(root) = facts.project() else { return };
    for (new, old, readers) in HIDES {
        let path = root.join(new);
        if facts.files.exists(&path) || !facts.files.exists(&root.join(old)) {
            continue;
        }
        let writes = |one: &&ToolOutput| one.output.claims.iter().any(|c| c.place.path == path);
        let writers = outputs.iter().filter(writes).flat_map(|one| &one.tools).join(", ");
        let fix = format!("to keep both, make {new} a link to {old}");
        let message = format!("stops reading {old} once {new} is created for {writers}; {fix}");
        for reader in readers.iter().filter(|_| !writers.is_empty()) {
            tell(outputs, reader, Notice::new(&message));
        }
    }
}

/// Names each server whose `tools:` leaves the tool out, and whose file it reads anyway.
pub(super) fn uninvited_reader(to: Recipient<'_>, outputs: &mut [ToolOutput]) {
    let Recipient { provider, layout, delivery, facts } = to;
    let reads_common = READ_MCP_JSON.contains(&provider.id.trim_end_matches("-cn"));
    let common = facts.project().filter(|_| reads_common).map(|root| root.join(".mcp.json"));
    for (address, _) in delivery.servers.iter().filter(|(_, own)| !provider.is_among(&own.tools)) {
        let claims = outputs.iter().flat_map(|one| &one.output.claims);
        let mut places = claims.filter(|claim| claim.resource == *address).map(|it| &it.place);
        let read = places.find(|place| {
            let same = layout.servers.as_ref().is_ok_and(|own| {
                *own.file.path == place.path && place.entry == Some(own.entry(address.name()))
            });
            same || common.as_ref() == Some(&place.path)
        });
        let Some(path) = read.map(|place| &*place.path) else { continue };
        let file = facts.project().and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        let lead = "`tools:` leaves it out, but it loads the server from the shared";
        let notice = Notice::on(address, format!("{lead} {}", file.display()));
        tell(outputs, provider.id, notice);
    }
}

/// Adds the notice to the tool's own output, if the tool is served.
fn tell(outputs: &mut [ToolOutput], tool: &str, notice: Notice) {
    if let Some(one) = outputs.iter_mut().rfind(|one| one.tools == [tool]) {
        one.output.notices.push(notice.in_tool(tool));
    }
}
