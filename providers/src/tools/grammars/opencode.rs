//! OpenCode's `permission` map, in which the last match wins. A new key goes last.

use crate::tools::prelude::*;

/// Each tool's key, and whether that takes a map of patterns.
pub(crate) const TOOLS: &[(&str, &str, bool)] = &[
    ("Bash", "bash", true),
    ("Read", "read", true),
    ("Edit", "edit", true),
    ("Grep", "grep", true),
    ("Glob", "glob", true),
    ("Agent", "task", true),
    ("Skill", "skill", true),
    ("WebFetch", "webfetch", false),
    ("WebSearch", "websearch", false),
];

/// `user` is the member's own config, over which a project's is laid.
pub(crate) fn permissions(config: PathBuf, user: PathBuf, facts: &Facts<'_>) -> NativeRules {
    let maps = [&config, &user].map(|path| facts.parse(path, Format::Jsonc)["permission"].clone());
    let document = Document { private: config == user, ..Document::new(Format::Jsonc) };
    let (file, present) = (SharedFile::new(config, document), present(&maps));
    let entries = Box::new(move |rule: &Permission| rule_entries(&maps, rule));
    NativeRules { present, ..NativeRules::new(file, entries).ordered() }
}

/// `maps` has the `permission` of each config that applies.
fn rule_entries(maps: &[Value], rule: &Permission) -> Slot<Entries> {
    let tool = TOOLS.iter().find(|(name, ..)| *name == rule.tool());
    let path = match (&rule.subject, tool) {
        (Subject::Tool(_), Some((_, key, false))) => keys(&[key]),
        (Subject::Tool(_), Some((_, key, true))) => keys(&[key, "*"]),
        (Subject::Command(_), _) => keys(&["bash", glob(rule)?]),
        (Subject::Named { name, .. }, Some((_, key, _))) if is_plain(name) => keys(&[key, name]),
        // Its `*` crosses folders, which only an ask can afford.
        (Subject::Edit(path), _)
            if rule.effect == RuleEffect::Ask
                && is_plain(&path.glob)
                && matches!(path.anchor, Anchor::Project | Anchor::Directory) =>
        {
            keys(&["edit", &path.glob.replace("**/", "*").replace("**", "*")])
        }
        _ => match mcp(rule)? {
            // `db_*` is also every tool of a server named `db_admin`.
            (_, "*") if rule.effect == RuleEffect::Allow => return Err(WIDER),
            (_, "*") if rule.effect == RuleEffect::Deny => return Err(NO_FORM),
            (server, tool) => vec![format!("{server}_{tool}")],
        },
    };
    // A map of ours would replace the one word, in the same file or from a project's.
    if maps.iter().any(|map| map.is_string() || (path.len() > 1 && map[&path[0]].is_string())) {
        return Err("your own `permission` has one word for the whole tool, and stays");
    }
    let path = ["permission".to_owned()].into_iter().chain(path).collect();
    Ok(vec![(Entry::Key(path), json!(rule.effect.key()))])
}

fn present(maps: &[Value]) -> Vec<Permission> {
    let mut rules = Vec::new();
    for (key, value) in maps.iter().filter_map(Value::as_object).flatten() {
        let known = TOOLS.iter().find(|(_, own, _)| own == key).map(|tool| tool.0.to_owned());
        let of_server = key.split_once('_').map(|(server, tool)| format!("mcp__{server}__{tool}"));
        let Some(tool) = known.or(of_server) else { continue };
        let patterns = value.as_object().into_iter().flatten();
        let patterns = patterns.map(|(pattern, word)| (pattern.as_str(), word));
        for (pattern, word) in patterns.chain([("*", value)]) {
            let Some(effect) = effect(word) else { continue };
            let whole = || Permission::parse(effect, &tool);
            rules.extend(match pattern {
                // That is the member's default, which more exact rules are meant to refine.
                "*" if value.is_object() && effect != RuleEffect::Deny => continue,
                "*" => whole(),
                _ => Permission::parse(effect, &format!("{tool}({pattern})")).or_else(|_| whole()),
            });
        }
    }
    rules
}
