//! Claude Code's lists, and those of the tools that copied them.

use std::path::PathBuf;

use serde_json::json;
use teamai_documents::{Entry, Format};
use teamai_schemas::{Anchor, Effect, Mode, Permission, Subject};

use super::write::*;
use super::{Cap, Grammar, Permissions, listed};
use crate::Facts;
use crate::gates::managed::Policy;
use crate::layout::Slot;
use crate::output::{Shared, keys};

struct Claude {
    path: PathBuf,
    in_user_scope: bool,
    /// Whether managed policy makes it ignore this file's rules.
    is_ignored: bool,
}

/// `folder` is the tool's own in this scope.
pub(crate) fn at(folder: PathBuf, facts: &Facts<'_>) -> Slot<Permissions> {
    let in_user_scope = facts.project().is_none();
    let is_local = facts.git_exclude && !in_user_scope;
    let path = folder.join(if is_local { "settings.local.json" } else { "settings.json" });
    let policy = crate::provider("claude").map(|tool| Policy::of(tool, facts));
    let is_ignored = policy.is_some_and(|policy| policy.locks_rules());
    let file = Shared::plain(path.clone(), Format::Json);
    Permissions::new(file, Claude { path, in_user_scope, is_ignored })
}

impl Claude {
    /// In the member's settings, `/x` would start at `~/.claude`.
    fn misplaces(&self, rule: &Permission) -> bool {
        self.in_user_scope
            && matches!(&rule.subject, Subject::Read(path) | Subject::Edit(path) if path.anchor == Anchor::Project)
    }
}

impl Grammar for Claude {
    fn entries(&self, rule: &Permission) -> Slot<Entries> {
        match (self.misplaces(rule), rule.effect) {
            (false, _) => in_list(rule, rule.to_string()),
            (true, Effect::Allow) => {
                Err("has no project root in the user scope; start the path with `./`")
            }
            (true, _) => in_list(rule, rule.to_string().replacen("(/", "(./", 1)),
        }
    }

    /// A project's settings miss a session that starts in a subfolder, and Claude Code's own
    /// matching misses a command inside `sh -c`.
    fn is_complete(&self, deny: &Permission) -> bool {
        let is_in_shell = deny.effect == Effect::Deny
            && matches!(deny.subject, Subject::Command(_) | Subject::Read(_) | Subject::Edit(_));
        self.in_user_scope && !(self.is_ignored || self.misplaces(deny) || is_in_shell)
    }

    fn present(&self, facts: &Facts<'_>) -> Vec<Permission> {
        listed(&facts.parse(&self.path, Format::Json)["permissions"])
    }

    fn cap(&self, mode: Mode, facts: &Facts<'_>) -> Option<Cap> {
        let switches = [
            ("disableBypassPermissionsMode", Mode::BypassPermissions),
            ("disableAutoMode", Mode::Auto),
        ];
        let off = |(key, _)| (Entry::Key(keys(&["permissions", key])), json!("disable"));
        let settings = facts.parse(&self.path, Format::Json);
        Some(Cap {
            file: None,
            entries: switches.into_iter().filter(|(_, above)| *above > mode).map(off).collect(),
            leaves: mode.max(Mode::AcceptEdits),
            own: settings["permissions"]["defaultMode"].as_str().and_then(Mode::from_name),
        })
    }
}

/// The same lists, matched more loosely: in Qwen Code an exact command is a prefix, and a domain
/// takes in its subdomains.
struct Alike(PathBuf);

pub(crate) fn alike(path: PathBuf) -> Slot<Permissions> {
    Permissions::new(Shared::plain(path.clone(), Format::Jsonc), Alike(path))
}

impl Grammar for Alike {
    fn entries(&self, rule: &Permission) -> Slot<Entries> {
        let text = rule.to_string();
        match (&rule.subject, rule.effect) {
            // Variables are expanded in every value of the settings.
            _ if text.contains('$') => Err(NO_FORM),
            (Subject::Command(_), _) if let Ok(words) = prefix(rule) => {
                in_list(rule, format!("Bash({words}:*)"))
            }
            (Subject::Command(_) | Subject::Domain(_), Effect::Allow) => Err(WIDER),
            (Subject::Command(_) | Subject::Domain(_), Effect::Deny) => Err(NO_FORM),
            _ => in_list(rule, text),
        }
    }

    fn present(&self, facts: &Facts<'_>) -> Vec<Permission> {
        listed(&facts.parse(&self.0, Format::Jsonc)["permissions"])
    }
}
