//! Reads the `related:` block of a rule or a doc. It only helps search, so what is wrong in it is
//! left out with a warning and holds nothing back. It does fail `validate`.

use super::check::{Field, choices};
use super::page::quoted;
use super::paths;
use crate::CheckName::Related;
use crate::Relation;

const NAMES: &[&str] = &["MAPS_TO", "REFERENCES", "SUPERSEDES", "CONFLICTS_WITH"];

/// `own_path` is the path of the file that holds `root`.
pub(super) fn read(root: Field<'_>, own_path: &str) -> Vec<Relation> {
    let mut relations = Vec::new();
    let Some(block) = root.get("related") else { return relations };
    if !block.is_map() {
        let help = "put each target under a relation, as in `REFERENCES: docs/setup.md`";
        let message = format!("`related` must be a mapping, but is {}", block.sort());
        block.warn(message, help).failing(Related);
    }
    for entry in block.entries() {
        let name = entry.key.to_uppercase();
        if !NAMES.contains(&name.as_str()) {
            let message = format!("`related` has the unknown relation {}", quoted(entry.key));
            entry.at_key().warn(message, choices(&name, NAMES)).failing(Related);
            continue;
        }
        for node in entry.one_or_more() {
            match target(node, &name, own_path) {
                Ok(target) if own_path.strip_suffix(".md") == Some(&target) => {
                    let message = "`related` has a target that is this file itself";
                    node.warn(message, "remove it").under(Related);
                }
                Ok(target) => relations.push(Relation { name: name.clone(), target }),
                Err((fault, help)) => {
                    node.warn(format!("`related` has a target that {fault}"), help).failing(Related)
                }
            }
        }
    }
    relations
}

/// A file's path as a target names it.
pub(super) fn stem(path: &str) -> &str {
    path.strip_suffix("/SKILL.md").or(path.strip_suffix(".md")).unwrap_or(path)
}

/// What is wrong with a target, and the fix.
type BadTarget = (&'static str, String);

pub(super) fn target(node: Field<'_>, relation: &str, own_path: &str) -> Result<String, BadTarget> {
    let from_root = || "write a path from the team root, such as `docs/setup.md`".to_owned();
    let written = node.text().ok_or_else(|| ("is not text", from_root()))?.trim();
    let path = stem(written.strip_prefix("./").unwrap_or(written).trim_end_matches('/'));
    let folders: &[&str] = match relation {
        "MAPS_TO" => &["teamwiki/"],
        "REFERENCES" => &["rules/", "docs/", "learnings/", "skills/", "teamwiki/"],
        _ => &["rules/", "docs/", "learnings/"],
    };
    let is_rule = |path: &str| path.starts_with("rules/");
    if paths::refusal(path).is_some() {
        Err(("is absolute or leaves the team repo", from_root()))
    } else if !folders.iter().any(|folder| path.starts_with(folder)) {
        Err(("this relation cannot have", format!("name a path under `{}`", folders.join("`, `"))))
    } else if relation == "SUPERSEDES" && is_rule(path) && !is_rule(own_path) {
        Err(("only a rule can supersede", "use `CONFLICTS_WITH`, or change the rule".to_owned()))
    } else {
        Ok(path.to_owned())
    }
}
