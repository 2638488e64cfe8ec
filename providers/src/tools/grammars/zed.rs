//! Zed's regexes, which it tries on each command of a line, on a path or on a URL.

use teamai_schemas::PathPattern;

use crate::shapes::rule::without_braces;
use crate::tools::prelude::*;

const TOOLS: [&str; 3] = ["agent", "tool_permissions", "tools"];
const EDITS: &[&str] =
    &["edit_file", "write_file", "delete_path", "move_path", "copy_path", "create_directory"];

pub(crate) fn rule_entries(rule: &Permission) -> Slot<Entries> {
    let all = || "^".to_owned();
    let (tools, pattern): (&[&str], _) = match (&rule.subject, rule.tool()) {
        (Subject::Command(_), _) => (&["terminal"], format!("^{}$", regex(glob(rule)?, ".*"))),
        (Subject::Mcp { .. }, _) => return of_server(rule),
        // The patterns below take in more than the rule does.
        _ if rule.effect == RuleEffect::Allow => return Err(WIDER),
        (Subject::Edit(path), _) => (EDITS, of_path(path)?),
        (Subject::Domain(host), _) => {
            let host = regex(host, "[^/]*");
            (&["fetch"], format!(r"(?i)^(?:\w+://)?(?:[^/]*@)?{host}\.?(?:[:/?#]|$)"))
        }
        (Subject::Named { name, .. }, "Skill") if is_plain(name) => {
            (&["skill"], format!(r"[/\\]{}[/\\]SKILL\.md$", regex(name, r"[^/\\]*")))
        }
        (Subject::Tool(_), "Bash") => (&["terminal"], all()),
        (Subject::Tool(_), "Edit") => (EDITS, all()),
        (Subject::Tool(_), "Write") => (&["write_file"], all()),
        (Subject::Tool(_), "WebFetch") => (&["fetch"], all()),
        (Subject::Tool(_), "WebSearch") => (&["search_web"], all()),
        (Subject::Tool(_), "Skill") => (&["skill"], all()),
        _ => return Err(NO_FORM),
    };
    let list = word(rule, ["always_allow", "always_confirm", "always_deny"]);
    let value = json!({"pattern": pattern, "case_sensitive": true});
    let one = |tool| element(&[&TOOLS[..], &[tool, list]].concat(), value.clone(), false);
    Ok(tools.iter().copied().flat_map(one).collect())
}

/// Zed has a setting for each of a server's tools, and none for the server.
fn of_server(rule: &Permission) -> Slot<Entries> {
    let (server, tool) = mcp(rule)?;
    if tool == "*" {
        return Err("has rules only for single tools of a server");
    }
    let name = format!("mcp:{server}:{tool}");
    let entry = Entry::Key(keys(&[&TOOLS[..], &[&name, "default"]].concat()));
    Ok(vec![(entry, word(rule, ["allow", "confirm", "deny"]).into())])
}

/// Zed's paths start with the project's name, which is not known here, so any folder will do.
fn of_path(path: &PathPattern) -> Slot<String> {
    const NAME: &str = r"[^/\\]";
    if matches!(path.anchor, Anchor::Root | Anchor::Home) || path.glob.contains(['[', '\\']) {
        return Err(NO_FORM);
    }
    let one = |glob: &String| {
        let character = |c: char| match c {
            '*' => format!("{NAME}*"),
            '?' => NAME.to_owned(),
            c if ".+^$(){}|".contains(c) => format!("\\{c}"),
            c => c.to_string(),
        };
        let part = |part: &str| match part {
            "**" => r"(?:.*[/\\])?".to_owned(),
            name => name.chars().map(character).collect::<String>() + r"(?:[/\\]|$)",
        };
        glob.split('/').map(part).collect::<String>()
    };
    let globs: Vec<String> = without_braces(&path.glob).iter().map(one).collect();
    Ok(format!(r"(?:^|[/\\])(?:{})", globs.join("|")))
}
