//! The settings that switch a tool's hooks off, in every layer that a session reads.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_documents::Format;
use teamai_schemas::Event;

use self::LayerOwner::{Company, Member, Untrusted};
use super::managed::{Layer, Policy};
use super::trust::is_trusted;
use super::{Obstacle, TrustGate};
use crate::facts::{family, is_on};
use crate::shapes::hook;
use crate::{Facts, Provider};

/// The names of Codex's switch. The first that any layer sets counts.
const CODEX_KEYS: &[&str] = &["features.hooks", "features.codex_hooks"];
const BOTH: &[&str] = &["settings.local.json", "settings.json"];

/// One tool's switch. Each list of files has first the one that overrules.
struct HookSwitch {
    keys: &'static [&'static str],
    /// The value that turns hooks off.
    off: bool,
    format: Format,
    /// In the tool's home.
    user: &'static [&'static str],
    /// From a folder of the project.
    project: Vec<PathBuf>,
}

/// A file of settings, and whose it is.
type Owned = (Layer, LayerOwner);

/// Whose file a layer is.
#[derive(Clone, Copy, PartialEq)]
enum LayerOwner {
    Company,
    Member,
    /// A project that the tool does not load yet. Its file may turn hooks off, but never on.
    Untrusted,
}

impl HookSwitch {
    fn of(tool: &Provider) -> Option<Self> {
        let within = |folder: &str, names: &[&str]| -> Vec<PathBuf> {
            names.iter().map(|name| Path::new(folder).join(name)).collect()
        };
        let usual = Self {
            keys: &["disableAllHooks"],
            off: true,
            format: Format::Jsonc,
            user: &["settings.json"],
            project: within(tool.usual_home(), &["settings.json"]),
        };
        Some(match family(tool.id) {
            "qwen" => usual,
            "gemini" => Self { keys: &["hooksConfig.enabled"], off: false, ..usual },
            "claude" | "codebuddy" | "workbuddy" | "qoder" => {
                Self { project: within(tool.project_folder, BOTH), ..usual }
            }
            "copilot" => Self {
                user: &["config.json", "settings.json"],
                project: [within(".github/copilot", BOTH), within(".claude", BOTH)].concat(),
                ..usual
            },
            "codex" => Self {
                keys: CODEX_KEYS,
                off: false,
                format: Format::Toml,
                user: &["config.toml"],
                project: within(tool.usual_home(), &["config.toml"]),
            },
            _ => return None,
        })
    }

    /// What a session reads that starts in the first of `folders`; the rest lead up to its repo.
    fn layers(&self, policy: &Policy, folders: &[&Path], facts: &Facts<'_>) -> Vec<Owned> {
        let tool = &policy.tool;
        let read = |path: PathBuf, owner| (Layer::read(&path, self.format, facts), owner);
        let company = |layer: &Layer| (layer.clone(), Company);
        let mut layers: Vec<_> = policy.sources.overrides.iter().map(company).collect();
        let looks_up = self.keys == CODEX_KEYS || tool.id() == "copilot";
        for folder in folders.iter().take(if looks_up { folders.len() } else { 1 }) {
            let owner = if is_trusted(tool, facts, folder) { Member } else { Untrusted };
            layers.extend(self.project.iter().map(|name| read(folder.join(name), owner)));
        }
        let home = tool.home(facts);
        layers.extend(self.user.iter().map(|name| read(home.join(name), Member)));
        layers.extend(policy.sources.defaults.iter().map(company));
        layers
    }

    fn turned_off(&self, layers: &[Owned]) -> Option<TrustGate> {
        let (key, (layer, owner)) = self.keys.iter().find_map(|key| {
            let sets = |(layer, owner): &&Owned| {
                let value = layer.at(key).as_bool();
                value.is_some_and(|value| value == self.off || *owner != Untrusted)
            };
            Some((key, layers.iter().find(sets)?))
        })?;
        let message = format!("runs no hooks while `{key}` is {} in {}", self.off, layer.name);
        (*layer.at(key) == self.off).then(|| gate(message, &format!("`{key}`"), *owner))
    }
}

fn gate(message: String, setting: &str, owner: LayerOwner) -> TrustGate {
    let verb = if owner == Company { "Ask IT to remove" } else { "Remove" };
    TrustGate::new(Obstacle::HooksOff, message, Some(&format!("{verb} {setting} from that file.")))
}

/// Gemini CLI skips each hook whose command any layer lists.
fn listed_as_disabled(layers: &[Owned], events: &[Event]) -> Option<TrustGate> {
    const KEY: &str = "hooksConfig.disabled";
    let is_ours = |line: &Value| {
        events.iter().any(|&own| {
            *line == hook::posix(own, "gemini") || *line == hook::powershell(own, "gemini")
        })
    };
    let lists = |layer: &Layer| layer.at(KEY).as_array().is_some_and(|all| all.iter().any(is_ours));
    let (layer, owner) = layers.iter().find(|(layer, _)| lists(layer))?;
    let message = format!("skips teamai's hook while `{KEY}` in {} lists it", layer.name);
    Some(gate(message, "that item", *owner))
}

/// A variable that starts the tool without its hooks.
fn by_variable(id: &str, facts: &Facts<'_>) -> Option<TrustGate> {
    let names = match id {
        "claude" => ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"],
        "qwen" => ["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"],
        _ => return None,
    };
    let name = names.into_iter().find(|it| facts.variables.get(*it).is_some_and(|it| is_on(it)))?;
    let message = format!("runs no hooks while the variable {name} is set");
    Some(TrustGate::new(Obstacle::HooksOff, message, Some(&format!("Unset {name}."))))
}

/// `directory` and each folder above it, up to the top of its repo or project.
fn starts<'d>(directory: &'d Path, facts: &Facts<'_>) -> Vec<&'d Path> {
    let is_top =
        |folder: &Path| facts.project() == Some(folder) || facts.files.exists(&folder.join(".git"));
    directory.ancestors().take(directory.ancestors().position(is_top).unwrap_or(0) + 1).collect()
}

/// What keeps the tool from calling the dispatcher on one of `events`, in a session that starts in
/// `directory` or above it in its project. The team's scope makes no difference to that.
pub(crate) fn hooks_switched_off(
    policy: &Policy,
    events: &[Event],
    directory: &Path,
    facts: &Facts<'_>,
) -> Option<TrustGate> {
    let folders = starts(directory, facts);
    let project = facts.project().filter(|root| !folders.contains(root));
    by_variable(policy.tool.id(), facts)
        .or_else(|| (0..folders.len()).find_map(|at| off(policy, events, &folders[at..], facts)))
        .or_else(|| off(policy, events, &[project?], facts))
}

/// The same for a session in the first of `folders`, or with none, outside any project.
pub(super) fn off(
    policy: &Policy,
    events: &[Event],
    folders: &[&Path],
    facts: &Facts<'_>,
) -> Option<TrustGate> {
    let switch = HookSwitch::of(&policy.tool)?;
    // `disableAllHooks` spares managed hooks.
    let is_managed = Event::PORTABLE.iter().all(|event| policy.hook_line(*event).is_some());
    if policy.requires_hooks() || (switch.off && is_managed) {
        return None;
    }
    let layers = switch.layers(policy, folders, facts);
    // Copilot's hook files each have the switch too, which nothing overrules.
    let in_hook_file = || {
        let file = (policy.tool.id() == "copilot").then_some("hooks/teamai.json")?;
        let path = policy.tool.home(facts).join(file);
        switch.turned_off(&[(Layer::read(&path, switch.format, facts), Member)])
    };
    switch.turned_off(&layers).or_else(|| listed_as_disabled(&layers, events)).or_else(in_hook_file)
}

/// Why it cannot be known whether the tool runs its hook. Copilot lists the hooks that the member
/// turned off by a hash that it does not document.
pub fn hooks_in_doubt(policy: &Policy, facts: &Facts<'_>) -> Option<String> {
    let is_own = policy.tool.id() == "copilot" && policy.hook_line(Event::PRE_TOOL_USE).is_none();
    let layers = HookSwitch::of(&policy.tool).filter(|_| is_own)?.layers(policy, &[], facts);
    let (layer, _) = layers.iter().find(|(layer, _)| layer.at("disabledHooks").get(0).is_some())?;
    Some(format!("`disabledHooks` in {} may list teamai's hook", layer.name))
}
