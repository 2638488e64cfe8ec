//! Steps and limits that are known of a tool, and that none of its files shows.

use teamai_documents::Format;
use teamai_plans::Place;
use teamai_schemas::{Address, Kind, listed};

use super::{Obstacle, ToolCopies, TrustGate};

/// When a row applies.
#[derive(Clone, Copy)]
enum With {
    Anything,
    Hooks,
    Project(Kind),
    User(Kind),
    /// An MCP server whose entry names a variable.
    Variables,
}

/// Tools, when it applies, what happens, and the member's step. Without a step it is a limit.
type Row = (&'static [&'static str], With, &'static str, Option<&'static str>);

const TRAE: &[&str] = &["trae", "trae-cn"];

const ROWS: &[Row] = &[
    (TRAE, With::Hooks, "runs hooks only once they are on", Some("Turn on Hooks in its settings.")),
    (
        TRAE,
        With::Project(Kind::Agent),
        "loads a project's agents only with a Beta setting",
        Some("Turn on \"Enable Subagents Directory\" in its settings."),
    ),
    (
        &["codebuddy"],
        With::Hooks,
        "runs a new or changed hook entry only after your review",
        Some("Review teamai's entries with `/hooks`."),
    ),
    (
        &["amp", "codebuddy", "cursor", "qoder", "qoder-cn"],
        With::Project(Kind::Mcp),
        "starts a project's MCP servers only once you approve them",
        Some("Open the project in the tool, and approve them when it asks."),
    ),
    (
        &["muse", "pi", "qoder", "qoder-cn"],
        With::Project(Kind::Mcp),
        "loads a project's MCP servers only once you trust it",
        Some("Open the project in the tool, and trust it when it asks."),
    ),
    (
        &["kiro"],
        With::Variables,
        "passes a variable to an MCP server only once you approve that variable",
        Some("Approve it when Kiro asks."),
    ),
    (&["gemini"], With::User(Kind::Mcp), "starts MCP servers only in folders that you trust", None),
    (
        &["cursor"],
        With::User(Kind::Rule),
        "reads the user scope's rules only in projects under your home",
        None,
    ),
    (
        &["cursor"],
        With::User(Kind::Agent),
        "loads the user scope's agents in the IDE, but not in the CLI",
        None,
    ),
    (
        &["claude-internal", "codex-internal", "tclaude", "tcodex"],
        With::Anything,
        "gets its base tool's layout, which it is not confirmed to read",
        None,
    ),
];

/// What a tool finds in a project only when its session starts at the root.
const ROOT_ONLY: &[(&[&str], &[Kind])] = &[
    (&["claude"], &[Kind::Permission]),
    (&["codebuddy", "workbuddy"], &[Kind::Rule, Kind::Agent, Kind::Mcp, Kind::Permission]),
    (&["omp"], &[Kind::Rule, Kind::Mcp]),
    (&["pi"], &[Kind::Skill, Kind::Mcp]),
    (&["qoder", "qoder-cn"], &[Kind::Mcp, Kind::Permission]),
    (&["trae", "trae-cn", "zcode"], &[Kind::Agent]),
];

/// When a rule in a project's own settings holds, for a tool that does not look above its folder.
pub(crate) fn rule_limit(tool: &str) -> Option<&'static str> {
    match tool {
        "qwen" => Some("only in a session that starts at the project root"),
        "codebuddy" | "workbuddy" | "qoder" | "qoder-cn" => {
            Some("only in a session that starts at the project root, and may need your trust in it")
        }
        _ => None,
    }
}

pub(super) fn gates(subject: &ToolCopies<'_>) -> Vec<TrustGate> {
    let in_project = subject.facts.project().is_some();
    let has = |kind| subject.of_kind(kind).next().is_some();
    let applies = |(tools, with, ..): &&Row| {
        tools.contains(&subject.tool.id())
            && match *with {
                With::Anything => !subject.copies.is_empty(),
                With::Hooks => subject.has_hooks(),
                With::Project(kind) => in_project && has(kind),
                With::User(kind) => !in_project && has(kind),
                With::Variables => subject.of_kind(Kind::Mcp).any(|(address, place)| {
                    let file = subject.facts.parse(&place.path, Format::Json);
                    file["mcpServers"][address.name()].to_string().contains("${")
                }),
            }
    };
    let rows = ROWS.iter().filter(applies).map(|(_, _, message, step)| TrustGate {
        obstacle: if step.is_some() { Obstacle::Unseen } else { Obstacle::Limit },
        message: (*message).to_owned(),
        fix: step.map(str::to_owned),
    });
    rows.chain(root_only(subject)).chain(old_server_file(subject)).collect()
}

fn root_only(subject: &ToolCopies<'_>) -> Option<TrustGate> {
    let shared = subject.facts.project()?.join(".agents");
    let (_, kinds) = ROOT_ONLY.iter().find(|(tools, _)| tools.contains(&subject.tool.id()))?;
    // The dispatcher enforces a deny wherever the session starts.
    let depends = |(address, place): (&Address, &Place)| {
        let is_deny = address.kind() == Kind::Permission && address.name().starts_with("deny.");
        !is_deny && !place.path.starts_with(&shared)
    };
    let has = |kind: &&Kind| subject.of_kind(**kind).any(depends);
    let kinds: Vec<String> = kinds.iter().filter(has).map(|kind| kind.plural()).collect();
    let own = listed(&kinds);
    let message =
        format!("reads the project's {own} only when a session starts at the project root");
    (!kinds.is_empty()).then_some(TrustGate { obstacle: Obstacle::Limit, message, fix: None })
}

/// Servers that are left in a file which the tool once read.
fn old_server_file(subject: &ToolCopies<'_>) -> Option<TrustGate> {
    let facts = subject.facts;
    let (old, when) = match subject.tool.id() {
        "zcode" => (facts.under(".agents/mcp.json"), " once its own config has a server"),
        "workbuddy" => (facts.project()?.join(".workbuddy").join("mcp.json"), ""),
        _ => return None,
    };
    let file = facts.parse(&old, Format::Jsonc);
    let names: Vec<&str> = file["mcpServers"].as_object()?.keys().map(String::as_str).collect();
    let (new, _) = subject.tool.server_file(facts).filter(|(new, _)| *new != old)?;
    (!names.is_empty()).then(|| TrustGate {
        obstacle: Obstacle::Limit,
        message: format!(
            "no longer reads {}{when}; that file has {}",
            old.display(),
            names.join(", ")
        ),
        fix: Some(format!("Move the servers that you still want to {}.", new.display())),
    })
}
