//! Reads trust and approvals from each tool's own files. teamai never writes them for a project.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use teamai_documents::Format;
use teamai_schemas::{Address, Event, Kind, listed};

use super::managed::Policy;
use super::{Gate, Obstacle, Subject};
use crate::{Facts, Provider, Scope};

pub(super) fn gates(subject: &Subject<'_>) -> Vec<Gate> {
    let off = hooks_switched_off(subject.tool, subject.facts).filter(|_| subject.has_hooks());
    let mut gates: Vec<Gate> = off.into_iter().collect();
    if let Scope::Workspace { root, main } = subject.facts.scope {
        gates.extend(match subject.tool.id() {
            "claude" => claude(subject, root, main),
            "codex" => codex(subject, root, main),
            "copilot" => copilot(subject, root),
            "gemini" => gemini(subject, root),
            "qwen" => qwen(subject, root),
            _ => None,
        });
    }
    gates
}

fn waiting(message: String, fix: &str) -> Option<Gate> {
    Some(Gate { obstacle: Obstacle::Waiting, message, fix: Some(fix.to_owned()) })
}

/// "loads no agents from this project until you trust it", unless nothing depends on that.
fn untrusted(
    subject: &Subject<'_>,
    needs: impl Fn(&Address, &Path) -> bool,
    fix: &str,
) -> Option<Gate> {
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

/// The tool's settings files, each before those that it overrules.
fn settings(subject: &Subject<'_>, user: &str, project: &[&str]) -> Vec<(PathBuf, Value)> {
    let project = subject.facts.project().into_iter().flat_map(|root| {
        project.iter().rev().map(move |name| root.join(name).components().collect())
    });
    let read = |path: PathBuf| {
        let format = if user.ends_with(".toml") { Format::Toml } else { Format::Jsonc };
        let value = subject.facts.parse(&path, format);
        (path, value)
    };
    project.chain([subject.tool.home(subject.facts).join(user)]).map(read).collect()
}

const CLAUDE_SETTINGS: &[&str] = &[".claude/settings.json", ".claude/settings.local.json"];
const COPILOT_SETTINGS: &[&str] =
    &[".github/copilot/settings.json", ".github/copilot/settings.local.json"];

/// A setting of the member's or the project's that stops all hooks but managed ones.
pub(crate) fn hooks_switched_off(tool: &dyn Provider, facts: &Facts<'_>) -> Option<Gate> {
    let subject = &Subject { tool, facts, copies: &[] };
    let json = |project| settings(subject, "settings.json", project);
    let (files, key, off) = match subject.tool.id() {
        "claude" => (json(CLAUDE_SETTINGS), "disableAllHooks", true),
        "copilot" => (json(COPILOT_SETTINGS), "disableAllHooks", true),
        "qwen" => (json(&[".qwen/settings.json"]), "disableAllHooks", true),
        "gemini" => (json(&[".gemini/settings.json"]), "hooksConfig.enabled", false),
        "codex" => {
            (settings(subject, "config.toml", &[".codex/config.toml"]), "features.hooks", false)
        }
        "codebuddy" | "workbuddy" | "qoder" | "qoder-cn" | "claude-internal" | "tclaude" => {
            (json(&[]), "disableAllHooks", true)
        }
        _ => return None,
    };
    let set = |file: &Value| key.split('.').fold(file, |value, key| &value[key]).as_bool();
    let (path, value) = files.iter().find_map(|(path, file)| Some((path, set(file)?)))?;
    let is_managed = || {
        let policy = crate::provider(tool.id()).map(|tool| Policy::of(tool, facts));
        let calls =
            |event: &Event| policy.as_ref().is_some_and(|own| own.hook_line(*event).is_some());
        key == "disableAllHooks" && Event::PORTABLE.iter().all(calls)
    };
    (value == off && !is_managed()).then(|| Gate {
        obstacle: Obstacle::HooksOff,
        message: format!("runs no hooks while `{key}` is {off} in {}", path.display()),
        fix: Some(format!("Remove `{key}` from that file.")),
    })
}

/// Trust counts for that very folder. The servers of `.mcp.json` then need an approval each.
fn claude(subject: &Subject<'_>, root: &Path, main: &Path) -> Option<Gate> {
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
    let files = settings(subject, "settings.json", CLAUDE_SETTINGS);
    let sources = || files.iter().map(|(_, file)| file).chain(projects);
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

fn unapproved(addresses: impl Iterator<Item = impl ToString>, fix: &str) -> Option<Gate> {
    let names: Vec<String> = addresses.map(|address| address.to_string()).collect();
    if names.is_empty() {
        return None;
    }
    waiting(format!("waits for your approval of {}", listed(&names)), fix)
}

/// Trust in a parent folder does not count. Skills need none.
fn codex(subject: &Subject<'_>, root: &Path, main: &Path) -> Option<Gate> {
    let facts = subject.facts;
    let config = facts.parse(&subject.tool.home(facts).join("config.toml"), Format::Toml);
    let level = |path| at(&config["projects"], path)["trust_level"].as_str();
    if level(root).or(level(main)) == Some("trusted") {
        return None;
    }
    let folder = facts.files.real(&root.join(".codex"));
    let needs = |_: &Address, path: &Path| {
        path.strip_prefix(&folder).is_ok_and(|inside| !inside.starts_with("skills"))
    };
    untrusted(subject, needs, "Start `codex` here, and say that you trust the folder.")
}

fn copilot(subject: &Subject<'_>, root: &Path) -> Option<Gate> {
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
fn gemini(subject: &Subject<'_>, root: &Path) -> Option<Gate> {
    let (facts, home) = (subject.facts, subject.tool.home(subject.facts));
    let settings = facts.parse(&home.join("settings.json"), Format::Jsonc);
    if settings["security"]["folderTrust"]["enabled"] == false {
        return None;
    }
    let file = facts.path_in("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = facts.parse(&file.unwrap_or(home.join("trustedFolders.json")), Format::Jsonc);
    let covering = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let folder = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        folder.is_some_and(|folder| root.starts_with(facts.files.real(folder)))
    });
    let nearest = covering.max_by_key(|(path, _)| path.len());
    let trusted = match facts.variables.get("GEMINI_CLI_TRUST_WORKSPACE").map(String::as_str) {
        Some(word @ ("true" | "false")) => word == "true",
        _ => nearest.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT"),
    };
    if !trusted {
        let fix = "Start `gemini` here, and choose to trust the folder.";
        return untrusted(subject, |_, path| path.starts_with(root), fix);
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
fn qwen(subject: &Subject<'_>, root: &Path) -> Option<Gate> {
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
    unapproved(pending.map(|(address, _)| address), fix)
}
