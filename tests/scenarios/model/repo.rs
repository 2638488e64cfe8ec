//! What the team has, the commits that change it, and what a role should receive of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::dice::Dice;
use super::pieces::TEAM;
use crate::support::{Team, skill};

/// A name starts with its kind, so any path or key tells which resource it belongs to.
#[rustfmt::skip]
pub(super) const NAMES: [&str; 26] = [
    "skill1", "skill2", "skill3", "skill4", "skill5", "rule1", "rule2", "rule3", "rule4",
    "agent1", "agent2", "agent3", "command1", "command2", "command3", "hook1", "hook2",
    "mcp1", "mcp2", "mcp3", "mcp4", "doc1", "doc2", "doc3", "text1", "text2",
];
pub(super) const ROLES: [(&str, &[&str]); 3] =
    [("ra", &["a"]), ("rb", &["b"]), ("ab", &["a", "b"])];
pub(super) const NAMESPACES: [&str; 3] = ["", "a/", "b/"];
/// `ref` is a file in one version of a skill, and a folder in another. Two differ only in case.
pub(super) const SKILL_FILES: [&str; 5] = ["run.sh", "tips.md", "TIPS.md", "ref", "ref/deep.md"];

pub(super) fn kind(name: &str) -> &str {
    name.trim_end_matches(char::is_numeric)
}

#[derive(Default)]
struct Item {
    namespace: &'static str,
    /// Paragraphs, far enough apart for edits of two to merge.
    marks: Vec<String>,
    files: BTreeMap<&'static str, String>,
    broken: bool,
}

#[derive(Default)]
pub(super) struct Repo {
    items: BTreeMap<&'static str, Item>,
    pub(super) enforced: BTreeSet<&'static str>,
    git_exclude: bool,
}

impl Repo {
    fn free_name(&self, dice: &mut Dice, like: Option<&str>) -> Option<&'static str> {
        let fits = |name: &&str| like.is_none_or(|like| kind(like) == kind(name));
        dice.any(NAMES.into_iter().filter(fits).filter(|name| !self.items.contains_key(name)))
    }

    pub(super) fn add(&mut self, dice: &mut Dice) -> Option<String> {
        let name = self.free_name(dice, None)?;
        let mut item = Item { namespace: dice.pick(&NAMESPACES), ..Item::default() };
        item.marks = (0..3).map(|_| dice.mark(TEAM)).collect();
        if kind(name) == "skill" {
            item.namespace = dice.pick(&["a/", "b/"]);
            item.files.insert(dice.pick(&SKILL_FILES), dice.mark(TEAM));
        }
        let step = format!("team: adds {}{name} {:?}", item.namespace, item.files.keys());
        self.items.insert(name, item);
        Some(step)
    }

    /// One random change, often of a resource among `contested`.
    pub(super) fn change(&mut self, dice: &mut Dice, contested: &[&str]) -> Option<String> {
        let names = || self.items.keys().copied();
        let broken = dice.any(names().filter(|name| self.items[name].broken));
        let wanted = dice.any(names().filter(|name| contested.contains(name)));
        let wanted = wanted.filter(|_| dice.chance(50));
        let name = wanted.or_else(|| dice.any(names()))?;
        // The last number is an edit of a paragraph, without which nothing would merge.
        let roll = if wanted.is_some() && dice.chance(50) { 19 } else { dice.below(20) };
        if let Some(name) = broken.filter(|_| dice.chance(25)) {
            self.items.get_mut(name)?.broken = false;
            return Some(format!("team: mends {name}"));
        }
        let item = self.items.get_mut(name)?;
        let what = match (roll, kind(name)) {
            (0..3, _) => return self.add(dice),
            (3..5, _) => self.items.remove(name).map(|_| "deletes".to_owned())?,
            (5, _) => {
                let new = self.free_name(dice, Some(name))?;
                let item = self.items.remove(name)?;
                self.items.insert(new, item);
                format!("gives the name {new} to")
            }
            (6..8, _) => {
                item.namespace = dice.pick(&NAMESPACES);
                format!("moves to {:?}", item.namespace)
            }
            (8, "skill" | "rule" | "agent" | "command" | "hook" | "mcp") => {
                item.broken = true;
                "breaks".to_owned()
            }
            (9, "mcp" | "doc") => {
                self.git_exclude ^= true;
                return Some(format!("team: sets gitExclude to {}", self.git_exclude));
            }
            (9..14, "rule") if self.enforced.insert(name) => "enforces".to_owned(),
            (9, "rule") if self.enforced.remove(name) => "stops enforcing".to_owned(),
            (9..13, "skill")
                if let Some(at) = (1..3).find(|at| item.files.contains_key(SKILL_FILES[*at])) =>
            {
                let mark = item.files.remove(SKILL_FILES[at])?;
                item.files.insert(SKILL_FILES[3 - at], mark);
                format!("changes the case of {} of", SKILL_FILES[at])
            }
            (9..15, "skill") => {
                let file = dice.pick(&SKILL_FILES);
                item.files.retain(|other, _| {
                    *other == file || !other[..3].eq_ignore_ascii_case(&file[..3])
                });
                if dice.chance(30) && item.files.remove(file).is_some() {
                    format!("drops {file} of")
                } else {
                    item.files.insert(file, dice.mark(TEAM));
                    format!("writes {file} of")
                }
            }
            _ => {
                let (at, mark) = (dice.below(3), dice.mark(TEAM));
                let old = std::mem::replace(&mut item.marks[at], mark);
                format!("turns {old} into {} in", item.marks[at])
            }
        };
        Some(format!("team: {what} {name}"))
    }

    pub(super) fn publish(&self, team: &Team) {
        team.git(&["rm", "-r", "--quiet", "--force", "--ignore-unmatch", "."]);
        let (enforced, enabled) = (&self.enforced, self.git_exclude);
        let sharing = json!({"rules": {"enforced": enforced}, "gitExclude": {"enabled": enabled}});
        team.settings(&format!("sharing: {sharing}\n"));
        let axes = ["skills", "knowledge", "agents", "commands", "hooks", "mcp", "docs"];
        let roles = ROLES.map(|(id, namespaces)| {
            json!({"id": id, "resources": Value::from_iter(axes.map(|axis| (axis, namespaces)))})
        });
        team.write("manifest/roles.yaml", json!({"roles": roles}).to_string());

        let mut lists: BTreeMap<(String, &str), Vec<Value>> = BTreeMap::new();
        for (name, Item { namespace, marks, files, broken }) in &self.items {
            let (text, line) = (marks.join("\n\nAnd.\n\n"), marks.join(" "));
            let file = |path: String, text: String| {
                team.write(&path, if *broken { b"---\n\xff\x00: [" } else { text.as_bytes() });
            };
            let mut list = |file: String, key, mut entry: Value| {
                if *broken {
                    entry["misspelt"] = json!(true);
                }
                lists.entry((file, key)).or_default().push(entry);
            };
            match kind(name) {
                "skill" => {
                    file(format!("skills/{namespace}{name}/SKILL.md"), skill(name, &text));
                    for (path, mark) in files {
                        team.write(
                            &format!("skills/{namespace}{name}/{path}"),
                            format!("{mark}\n"),
                        );
                    }
                }
                "agent" => file(
                    format!("agents/{namespace}{name}.yaml"),
                    json!({"name": name, "description": "d", "instructions": text}).to_string(),
                ),
                "hook" => list(
                    format!("hooks/{namespace}hooks.yaml"),
                    "hooks",
                    json!({"id": name, "description": "d", "event": "PreToolUse", "command": line}),
                ),
                "mcp" => list(
                    format!("mcp/{namespace}mcp.yaml"),
                    "servers",
                    json!({"name": name, "transport": "stdio", "command": "serve", "args": marks}),
                ),
                "text" => file(format!("claudemd/{namespace}{name}.md"), text + "\n"),
                kind => file(format!("{kind}s/{namespace}{name}.md"), text + "\n"),
            }
        }
        for ((path, key), entries) in lists {
            team.write(&path, json!({key: entries}).to_string());
        }
        team.push();
    }

    /// A root skill has no tag here, so it reaches no role.
    fn selected(&self, role: &str) -> impl Iterator<Item = (&&'static str, &Item)> {
        let active = ROLES.into_iter().find(|(id, _)| *id == role).unwrap().1;
        self.items.iter().filter(move |(name, item)| match item.namespace.strip_suffix('/') {
            Some(namespace) => active.contains(&namespace),
            None => kind(name) != "skill",
        })
    }

    /// The marks of all that a new member with this role receives.
    pub(super) fn marks(&self, role: &str) -> BTreeSet<&str> {
        let sound = self.selected(role).map(|(_, item)| item).filter(|item| !item.broken);
        let marks = sound.flat_map(|item| item.marks.iter().chain(item.files.values()));
        marks.map(String::as_str).collect()
    }

    /// The name and the address of each resource that this role can ask to have replaced.
    pub(super) fn addresses(&self, role: &str) -> Vec<(&'static str, String)> {
        let address = |(name, item): (&&'static str, &Item)| match kind(name) {
            _ if item.broken => None,
            "hook" => None,
            "text" => Some(("text1", "instructions.claudemd".to_owned())),
            kind @ ("rule" | "doc") => Some((*name, format!("{kind}.{}{name}", item.namespace))),
            kind => Some((*name, format!("{kind}.{name}"))),
        };
        self.selected(role).filter_map(address).collect()
    }

    pub(super) fn broken(&self) -> Vec<&'static str> {
        self.items.iter().filter(|(_, item)| item.broken).map(|(name, _)| *name).collect()
    }

    /// What is broken and selected. A rule is left out, since a move changes its address.
    pub(super) fn held(&self, role: &str) -> Vec<&'static str> {
        let held = self.selected(role).filter(|(name, item)| item.broken && kind(name) != "rule");
        held.map(|(name, _)| *name).collect()
    }
}
