//! Claude Code's lists, and those of the tools that copied them.

use crate::gates::managed::Policy;
use crate::tools::prelude::*;

/// Claude Code's own.
pub(crate) fn own(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let in_user_scope = facts.project().is_none();
    let is_local = facts.git_exclude && !in_user_scope;
    let path = tool.path(if is_local { "settings.local.json" } else { "settings.json" }, facts);
    let settings = &facts.parse(&path, Format::Json)["permissions"];
    let file = SharedFile::plain(path, Format::Json);
    let disable = |mode, key| (mode, ["permissions", key], json!("disable"));
    let switches = vec![
        disable(Mode::BypassPermissions, "disableBypassPermissionsMode"),
        disable(Mode::Auto, "disableAutoMode"),
    ];
    let own = settings["defaultMode"].as_str().and_then(Mode::from_name);
    // A project's settings miss a session that starts in a subfolder.
    let are_read = in_user_scope && !Policy::of(&crate::tools::claude::CLAUDE, facts).locks_rules();
    Ok(NativeRules {
        is_complete: if are_read { is_complete } else { |_| false },
        present: listed(settings),
        modes: Some(ModeSwitches { file: file.clone(), switches, own }),
        ..NativeRules::new(file, Box::new(move |rule| rule_entries(rule, in_user_scope)))
    })
}

/// Whether its path starts at the project root. In the member's settings, that would be `~/.claude`.
fn is_from_root(rule: &Permission) -> bool {
    matches!(&rule.subject, Subject::Read(path) | Subject::Edit(path) if path.anchor == Anchor::Project)
}

fn rule_entries(rule: &Permission, in_user_scope: bool) -> Slot<Entries> {
    match (in_user_scope && is_from_root(rule), rule.effect) {
        (false, _) => in_list(rule, rule.to_string()),
        (true, RuleEffect::Allow) => {
            Err("has no project root in the user scope; start the path with `./`")
        }
        (true, _) => in_list(rule, rule.to_string().replacen("(/", "(./", 1)),
    }
}

/// Claude Code's own matching misses a command inside `sh -c`.
fn is_complete(rule: &Permission) -> bool {
    let is_in_shell = rule.effect == RuleEffect::Deny
        && matches!(rule.subject, Subject::Command(_) | Subject::Read(_) | Subject::Edit(_));
    !(is_from_root(rule) || is_in_shell)
}

/// The same lists, matched more loosely: in Qwen Code an exact command is a prefix, and a domain
/// takes in its subdomains.
pub(crate) fn alike(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let file = SharedFile::plain(tool.path("settings.json", facts), Format::Jsonc);
    let present = listed(&facts.parse(&file.path, Format::Jsonc)["permissions"]);
    Ok(NativeRules { present, ..NativeRules::plain(file, loose_entries)? })
}

fn loose_entries(rule: &Permission) -> Slot<Entries> {
    let text = rule.to_string();
    match (&rule.subject, rule.effect) {
        // Variables are expanded in every value of the settings.
        _ if text.contains('$') => Err(NO_FORM),
        (Subject::Command(_), _) if let Ok(words) = prefix(rule) => {
            in_list(rule, format!("Bash({words}:*)"))
        }
        (Subject::Command(_) | Subject::Domain(_), RuleEffect::Allow) => Err(WIDER),
        (Subject::Command(_) | Subject::Domain(_), RuleEffect::Deny) => Err(NO_FORM),
        _ => in_list(rule, text),
    }
}
