//! Reads trust and approvals from each tool's own files. teamai never writes them for a project.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use teamai_documents::Format;
use teamai_schemas::{Address, Kind, listed};

use super::trust::is_trusted;
use super::{Obstacle, ToolCopies, TrustGate};
use crate::Scope;

pub(super) fn gate(subject: &ToolCopies<'_>) -> Option<TrustGate> {
    let Scope::Workspace { root, main } = subject.facts.scope else { return None };
    match subject.tool.id() {
        "claude" => claude(subject, root, main),
        "codex" => codex(subject, root),
        "copilot" => copilot(subject, root),
        "gemini" => gemini(subject, root),
        "qwen" => qwen(subject, root),
        _ => None,
    }
}

fn waiting(message: String, fix: &str) -> Option<TrustGate> {
    Some(TrustGate { obstacle: Obstacle::Waiting, message, fix: Some(fix.to_owned()) })
}

/// "loads no agents from this project until you trust it", unless nothing depends on that.
fn untrusted(
    subject: &ToolCopies<'_>,
    needs: impl Fn(&Address, &Path) -> bool,
    fix: &str,
) -> Option<TrustGate> {
    let any = |kind: &&Kind| subject.of_kind(**kind).any(|(own, place)| needs(own, &place.path));
    let kinds = Kind::ALL.iter().filter(|kind| **kind != Kind::Builtin).filter(any);
    let kinds: Vec<String> = kinds.map(|kind| kind.plural()).collect();
    if kinds.is_empty() {
        return None;
    }
    waiting(format!("loads this project's {} only once you trust it", listed(&kinds)), fix)
}

fn lists(list: &Value, name: &str) -> bool {
    list.as_array().is_some_and(|names| names.iter().any(|own| own == name))
}

fn at<'v>(map: &'v Value, path: &Path) -> &'v Value {
    &map[path.to_string_lossy().as_ref()]
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Trust counts for that very folder. The servers of `.mcp.json` then need an approval each.
fn claude(subject: &ToolCopies<'_>, root: &Path, main: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
    let state = facts.parse(subject.tool.anchors(facts).last()?, Format::Json);
    let projects = [root, main].map(|path| at(&state["projects"], path));
    if !projects.iter().any(|project| project["hasTrustDialogAccepted"] == true) {
        let needs = |address: &Address, path: &Path| {
            // Its deny and ask rules hold without trust.
            path.ends_with(".mcp.json")
                || (address.kind() == Kind::Permission && address.name().starts_with("allow."))
        };
        let fix = "Start `claude` here, accept the trust dialog, and approve the team's servers.";
        return untrusted(subject, needs, fix);
    }
    let own = subject.tool.home(facts).join("settings.json");
    let files =
        [own, facts.under(".claude/settings.json"), facts.under(".claude/settings.local.json")]
            .map(|path| facts.parse(&path, Format::Jsonc));
    let sources = || files.iter().chain(projects);
    let approved = |name: &str| {
        sources().any(|source| {
            source["enableAllProjectMcpServers"] == true
                || lists(&source["enabledMcpjsonServers"], name)
        }) && !sources().any(|source| lists(&source["disabledMcpjsonServers"], name))
    };
    let shared = subject.of_kind(Kind::Mcp).filter(|(_, place)| place.path.ends_with(".mcp.json"));
    unapproved(
        shared.map(|(address, _)| address).filter(|address| !approved(address.name())),
        "Start `claude` here and approve them. If you refused one, first run \
         `claude mcp reset-project-choices`.",
    )
}

fn unapproved(addresses: impl Iterator<Item = impl ToString>, fix: &str) -> Option<TrustGate> {
    let names: Vec<String> = addresses.map(|address| address.to_string()).collect();
    if names.is_empty() {
        return None;
    }
    waiting(format!("waits for your approval of {}", listed(&names)), fix)
}

/// Skills need no trust.
fn codex(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
    if is_trusted(subject.tool, facts, root) {
        return None;
    }
    let folder = facts.files.real(&root.join(".codex"));
    let needs = |_: &Address, path: &Path| {
        path.strip_prefix(&folder).is_ok_and(|inside| !inside.starts_with("skills"))
    };
    untrusted(subject, needs, "Start `codex` here, and say that you trust the folder.")
}

fn copilot(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
    let config = facts.parse(&subject.tool.home(facts).join("config.json"), Format::Jsonc);
    let mut folders = config["trustedFolders"].as_array().into_iter().flatten();
    let covers =
        |path: &str| facts.path(path).is_some_and(|p| root.starts_with(facts.files.real(&p)));
    if folders.any(|folder| folder.as_str().is_some_and(covers)) {
        return None;
    }
    let fix = "Start `copilot` here, and have it remember that you trust the folder.";
    untrusted(subject, |address, _| address.kind() == Kind::Mcp, fix)
}

/// In a trusted project, each agent must also be acknowledged as it is now.
fn gemini(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let (facts, home) = (subject.facts, subject.tool.home(subject.facts));
    if !is_trusted(subject.tool, facts, root) {
        let fix = "Start `gemini` here, and choose to trust the folder.";
        return untrusted(subject, |_, path| path.starts_with(root), fix);
    }
    let settings = facts.parse(&home.join("settings.json"), Format::Jsonc);
    if settings["security"]["folderTrust"]["enabled"] == false {
        return None;
    }
    let known = facts.parse(&home.join("acknowledgments").join("agents.json"), Format::Json);
    let unknown = subject.of_kind(Kind::Agent).filter(|(address, place)| {
        let hash = facts.files.read(&place.path).map(sha256);
        hash.is_none_or(|hash| at(&known, root)[address.name()] != hash)
    });
    let fix = "Start `gemini` here and acknowledge them. It asks again whenever one changes.";
    unapproved(unknown.map(|(address, _)| address), fix)
}

/// An approval is tied to the entry, by the hash of its compact JSON with sorted keys.
fn qwen(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
    if !is_trusted(subject.tool, facts, root) {
        let fix = "Start `qwen` here, and choose to trust the folder.";
        return untrusted(subject, |_, path| path.starts_with(root), fix);
    }
    let file = facts.path_in("QWEN_CODE_MCP_APPROVALS_PATH");
    let file = file.unwrap_or_else(|| subject.tool.home(facts).join("mcpApprovals.json"));
    let approvals = facts.parse(&file, Format::Json);
    let pending = subject.of_kind(Kind::Mcp).filter(|(address, place)| {
        let mut entry =
            facts.parse(&place.path, Format::Jsonc)["mcpServers"][address.name()].clone();
        entry.sort_all_objects();
        let (text, record) = (entry.to_string(), &at(&approvals, root)[address.name()]);
        // It fills in variables first, and its environment may not be this one.
        record["status"] != "approved" || (!text.contains('$') && record["hash"] != sha256(text))
    });
    let fix = "Run `qwen mcp approve --all` here. It asks again whenever one changes.";
    unapproved(pending.map(|(address, _)| address), fix)
}
