//! Reads trust and approvals from each tool's own files. teamai never writes them for a project.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use teamai_documents::Format;
use teamai_schemas::{Address, Kind, listed};

use super::trust::is_trusted;
use super::{Obstacle, Placed, ToolCopies, TrustGate};
use crate::Scope;

pub(super) fn gate(subject: &ToolCopies<'_>) -> Option<TrustGate> {
    let Scope::Workspace { root, main } = subject.facts.scope else { return None };
    match subject.tool.id() {
        "claude" => claude(subject, root, main),
        "codex" if !is_trusted(subject.tool, subject.facts, root) => codex(subject, root),
        "copilot" => copilot(subject, root),
        id @ ("gemini" | "qwen") if !is_trusted(subject.tool, subject.facts, root) => {
            let fix = format!("Start `{id}` here, and choose to trust the folder.");
            untrusted(subject, &|_, path| path.starts_with(root), &fix)
        }
        "gemini" => gemini(subject, root),
        "qwen" => qwen(subject, root),
        _ => None,
    }
}

/// Whether a copy at this path waits for trust.
type Needs<'a> = &'a dyn Fn(&Address, &Path) -> bool;

/// "loads this project's agents only once you trust it", unless nothing depends on that.
fn untrusted(subject: &ToolCopies<'_>, needs: Needs<'_>, fix: &str) -> Option<TrustGate> {
    let any = |kind: &&Kind| subject.of_kind(**kind).any(|(own, place)| needs(own, &place.path));
    let kinds = Kind::ALL.iter().filter(|kind| **kind != Kind::Builtin).filter(any);
    let kinds = listed(kinds.map(|kind| kind.plural()));
    let message = format!("loads this project's {kinds} only once you trust it");
    (!kinds.is_empty()).then(|| TrustGate::new(Obstacle::Waiting, message, Some(fix)))
}

fn unapproved<'a>(copies: impl Iterator<Item = Placed<'a>>, fix: &str) -> Option<TrustGate> {
    let names = listed(copies.map(|(address, _)| address));
    let message = format!("waits for your approval of {names}");
    (!names.is_empty()).then(|| TrustGate::new(Obstacle::Waiting, message, Some(fix)))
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
        return untrusted(subject, &needs, fix);
    }
    let own = subject.tool.home(facts).join("settings.json");
    let files =
        [own, facts.under(".claude/settings.json"), facts.under(".claude/settings.local.json")]
            .map(|path| facts.parse(&path, Format::Jsonc));
    let sources = || files.iter().chain(projects);
    let approved = |name: &str| {
        let is_in = |list: &str| sources().any(|source| lists(&source[list], name));
        let all = sources().any(|source| source["enableAllProjectMcpServers"] == true);
        (all || is_in("enabledMcpjsonServers")) && !is_in("disabledMcpjsonServers")
    };
    let shared = subject.of_kind(Kind::Mcp).filter(|(_, place)| place.path.ends_with(".mcp.json"));
    let fix = "Start `claude` here and approve them. If you refused one, first run \
               `claude mcp reset-project-choices`.";
    unapproved(shared.filter(|(address, _)| !approved(address.name())), fix)
}

/// What an untrusted project lacks. Skills need no trust.
fn codex(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let folder = subject.facts.files.real(&root.join(".codex"));
    let needs = |_: &Address, path: &Path| {
        path.strip_prefix(&folder).is_ok_and(|inside| !inside.starts_with("skills"))
    };
    untrusted(subject, &needs, "Start `codex` here, and say that you trust the folder.")
}

fn copilot(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
    let config = subject.tool.read("config.json", Format::Jsonc, facts);
    let mut folders = config["trustedFolders"].as_array().into_iter().flatten();
    let covers =
        |path: &str| facts.path(path).is_some_and(|p| root.starts_with(facts.files.real(&p)));
    if folders.any(|folder| folder.as_str().is_some_and(covers)) {
        return None;
    }
    let fix = "Start `copilot` here, and have it remember that you trust the folder.";
    untrusted(subject, &|address, _| address.kind() == Kind::Mcp, fix)
}

/// In a trusted project, each agent must also be acknowledged as it is now.
fn gemini(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let ToolCopies { tool, facts, .. } = subject;
    let settings = tool.read("settings.json", Format::Jsonc, facts);
    if settings["security"]["folderTrust"]["enabled"] == false {
        return None;
    }
    let known = tool.read("acknowledgments/agents.json", Format::Json, facts);
    let unknown = subject.of_kind(Kind::Agent).filter(|(address, place)| {
        let hash = facts.files.read(&place.path).map(sha256);
        hash.is_none_or(|hash| at(&known, root)[address.name()] != hash)
    });
    let fix = "Start `gemini` here and acknowledge them. It asks again whenever one changes.";
    unapproved(unknown, fix)
}

/// An approval is tied to the entry, by the hash of its compact JSON with sorted keys.
fn qwen(subject: &ToolCopies<'_>, root: &Path) -> Option<TrustGate> {
    let facts = subject.facts;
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
    unapproved(pending, fix)
}
