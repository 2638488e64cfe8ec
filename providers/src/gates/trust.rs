//! Whether a tool trusts a folder, by its own records, and which guards wait for that.

use std::path::Path;

use serde_json::Value;
use teamai_documents::Format;

use super::managed::{Layer, Policy, Sources};
use super::rule_limit;
use crate::facts::family;
use crate::{Facts, Provider, Scope};

/// Whether the tool loads the settings of a project in this folder.
pub(super) fn is_trusted(tool: &Provider, facts: &Facts<'_>, folder: &Path) -> bool {
    match family(tool.id) {
        "codex" => codex(tool, facts, folder),
        "gemini" => {
            let said = facts.variables.get("GEMINI_CLI_TRUST_WORKSPACE");
            !asks_for_trust(tool, facts).unwrap_or(true)
                || (said.and_then(|word| word.parse().ok()))
                    .or_else(|| listed(tool, "GEMINI_CLI_TRUSTED_FOLDERS_PATH", facts, folder))
                    .unwrap_or(false)
        }
        "qwen" => {
            !asks_for_trust(tool, facts).unwrap_or(false)
                || listed(tool, "QWEN_CODE_TRUSTED_FOLDERS_PATH", facts, folder).unwrap_or(false)
        }
        _ => true,
    }
}

/// Why a session that starts in `start` runs no hook until the member trusts it. Gemini CLI takes even the
/// hooks in the member's own settings for the project's.
pub fn hooks_await_trust(tool: &Provider, facts: &Facts<'_>, start: &Path) -> Option<String> {
    (tool.id() == "gemini" && !is_trusted(tool, facts, start))
        .then(|| format!("runs no hooks in {} until you trust that folder", start.display()))
}

/// Why a session that starts in `start` lacks the rules in this project's own settings.
pub fn rules_unread(tool: &Provider, facts: &Facts<'_>, start: &Path) -> Option<&'static str> {
    let root = facts.project()?;
    // Tools look no further up than the top of a checkout, and some not up at all.
    let top = start.ancestors().find(|folder| facts.files.exists(&folder.join(".git")));
    let looks_up = rule_limit(tool.id()).is_none() && top.is_some_and(|top| root.starts_with(top));
    if start != root && !(looks_up && start.starts_with(root)) {
        return Some("the session does not start at the root of the project with this rule");
    }
    (!is_trusted(tool, facts, root)).then_some("its own rule loads only once you trust the project")
}

/// The folder's own record counts, or else its repo's. That of any other parent does not.
fn codex(tool: &Provider, facts: &Facts<'_>, folder: &Path) -> bool {
    let layers = settings(tool, facts, "config.toml", Format::Toml);
    let level = |path: &Path| {
        let name = path.to_string_lossy();
        layers.iter().find_map(|layer| layer["projects"][name.as_ref()]["trust_level"].as_str())
    };
    let repo = match facts.scope {
        Scope::Workspace { root, main } if folder.starts_with(root) => vec![&**root, &**main],
        _ => Vec::from_iter(folder.ancestors().find(|own| facts.files.exists(&own.join(".git")))),
    };
    [folder].into_iter().chain(repo).find_map(level) == Some("trusted")
}

/// The company's and the member's settings, each before those that it overrules.
fn settings(tool: &Provider, facts: &Facts<'_>, name: &str, format: Format) -> Vec<Value> {
    let Sources { overrides, defaults, .. } = Policy::of(tool, facts).sources;
    let values = |layers: Vec<Layer>| layers.into_iter().map(|layer| layer.value);
    let own = tool.read(name, format, facts);
    values(overrides).chain([own]).chain(values(defaults)).collect()
}

fn asks_for_trust(tool: &Provider, facts: &Facts<'_>) -> Option<bool> {
    let layers = settings(tool, facts, "settings.json", Format::Jsonc);
    layers.iter().find_map(|layer| layer["security"]["folderTrust"]["enabled"].as_bool())
}

/// What the nearest rule of `trustedFolders.json` says. `variable` moves that file.
fn listed(tool: &Provider, variable: &str, facts: &Facts<'_>, folder: &Path) -> Option<bool> {
    let usual = || tool.home(facts).join("trustedFolders.json");
    let rules = facts.parse(&facts.path_in(variable).unwrap_or_else(usual), Format::Jsonc);
    let covering = rules.as_object()?.iter().filter(|(path, level)| {
        let top = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        top.is_some_and(|top| folder.starts_with(facts.files.real(top)))
    });
    let (_, level) = covering.max_by_key(|(path, _)| path.len())?;
    Some(level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
