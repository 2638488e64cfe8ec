//! Steps and limits that are known of a tool, and that none of its files shows.

use itertools::Itertools;
use teamai_documents::Format;
use teamai_plans::Place;
use teamai_schemas::{Address, Kind, Permission, RuleEffect, listed};

use super::Obstacle::{Limit, Unseen};
use super::{ToolCopies, TrustGate};
use crate::facts::family;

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
    matches!(tool, "qwen" | "codebuddy" | "workbuddy" | "qoder" | "qoder-cn").then_some(
        "asks in a session that starts at the project root, and refuses the call in any other",
    )
}

pub(super) fn gates(subject: &ToolCopies<'_>) -> Vec<TrustGate> {
    let (id, facts) = (subject.tool.id, subject.facts);
    let has = |kind| subject.of_kind(kind).next().is_some();
    let in_project = |kind| facts.project().is_some() && has(kind);
    let in_home = |kind| facts.project().is_none() && has(kind);
    let names_variable = |(address, place): (&Address, &Place)| {
        let file = facts.parse(&place.path, Format::Json);
        file["mcpServers"][address.name()].to_string().contains("${")
    };
    let is = |tools: &[&str]| tools.contains(&family(id));
    let mut gates = Vec::new();

    let mut step = |what: &str, fix| gates.push(TrustGate::new(Unseen, what, Some(fix)));
    if is(&["trae"]) && subject.has_hooks() {
        step("runs hooks only once they are on", "Turn on Hooks in its settings.");
    }
    if is(&["trae"]) && in_project(Kind::Agent) {
        let fix = "Turn on \"Enable Subagents Directory\" in its settings.";
        step("loads a project's agents only with a Beta setting", fix);
    }
    if is(&["codebuddy"]) && subject.has_hooks() {
        let fix = "Review teamai's entries with `/hooks`.";
        step("runs a new or changed hook entry only after your review", fix);
    }
    if is(&["amp", "codebuddy", "cursor", "qoder"]) && in_project(Kind::Mcp) {
        let fix = "Open the project in the tool, and approve them when it asks.";
        step("starts a project's MCP servers only once you approve them", fix);
    }
    if is(&["muse", "pi", "qoder"]) && in_project(Kind::Mcp) {
        let fix = "Open the project in the tool, and trust it when it asks.";
        step("loads a project's MCP servers only once you trust it", fix);
    }
    if is(&["kiro"]) && subject.of_kind(Kind::Mcp).any(names_variable) {
        let fix = "Approve it when Kiro asks.";
        step("passes a variable to an MCP server only once you approve that variable", fix);
    }

    let mut limit = |what: &str| gates.push(TrustGate::new(Limit, what, None));
    if is(&["gemini"]) && in_home(Kind::Mcp) {
        limit("starts MCP servers only in folders that you trust");
    }
    if is(&["cursor"]) && in_home(Kind::Rule) {
        limit("reads the user scope's rules only in projects under your home");
    }
    if is(&["cursor"]) && in_home(Kind::Agent) {
        limit("loads the user scope's agents in the IDE, but not in the CLI");
    }
    if is(&["claude", "codex"]) && id != family(id) && !subject.copies.is_empty() {
        limit("gets its base tool's layout, which it is not confirmed to read");
    }
    gates.into_iter().chain(root_only(subject)).chain(old_server_file(subject)).collect()
}

fn root_only(subject: &ToolCopies<'_>) -> Option<TrustGate> {
    let shared = subject.facts.project()?.join(".agents");
    let (_, kinds) = ROOT_ONLY.iter().find(|(tools, _)| tools.contains(&subject.tool.id()))?;
    // The dispatcher enforces a deny or an ask wherever the session starts.
    let depends = |(address, place): (&Address, &Place)| {
        let is_guard = Permission::at(address).is_some_and(|rule| rule.effect != RuleEffect::Allow);
        !is_guard && !place.path.starts_with(&shared)
    };
    let has = |kind: &&Kind| subject.of_kind(**kind).any(depends);
    let named =
        |kind: &Kind| if *kind == Kind::Permission { "allow rules".into() } else { kind.plural() };
    let own = listed(kinds.iter().filter(has).map(named));
    let message =
        format!("reads the project's {own} only when a session starts at the project root");
    (!own.is_empty()).then_some(TrustGate::new(Limit, message, None))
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
    let names = file["mcpServers"].as_object().filter(|all| !all.is_empty())?.keys().join(", ");
    let (new, _) = subject.tool.server_file(facts).filter(|(new, _)| *new != old)?;
    let message = format!("no longer reads {}{when}; that file has {names}", old.display());
    let fix = format!("Move the servers that you still want to {}.", new.display());
    Some(TrustGate::new(Limit, message, Some(&fix)))
}
