//! The promises, judged from the files and the JSON alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::World;
use super::pieces::{
    EDIT, LINK, OWN, Pieces, TEAM, is_backup, is_shared, is_temporary, marks, name_in, pieces,
    snapshot, texts,
};
use super::repo::kind;
use crate::support::{Node, Tree, changed_files};

const MARKER: &str = ".agents/.teamai";

/// One command, and the home around it.
pub(super) struct Run {
    pub(super) before: Tree,
    pub(super) after: Tree,
    pub(super) plan: Value,
    /// What it printed, unless it was killed.
    pub(super) report: Option<Value>,
    /// Whether a fault struck.
    pub(super) cut: bool,
    /// Whether it is an uninstall, which ends by deleting teamai's own state.
    pub(super) leaves: bool,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn writes(plan: &Value) -> BTreeSet<PathBuf> {
    let writing = list(&plan["changes"]).iter().filter(|change| {
        matches!(change["action"].as_str(), Some("create" | "update" | "merge" | "delete"))
    });
    writing.map(|change| change["path"].as_str().unwrap().into()).collect()
}

/// Whether the file as it was is in a backup that the output names. A killed run names none.
fn is_saved(run: &Run, path: &Path, text: &str) -> bool {
    let named = |backup: &Path| {
        run.report.as_ref().is_none_or(|report| {
            let is = |value: &Value, path: &Path| value.as_str() == path.to_str();
            list(&report["backups"])
                .iter()
                .any(|it| is(&it["path"], path) && is(&it["backup"], backup))
        })
    };
    texts(&run.after).any(|(backup, copy)| is_backup(backup) && copy == text && named(backup))
}

pub(super) fn nothing_is_lost(run: &Run, enforced: &BTreeSet<&str>, command: &[&str]) {
    let overruled = |path: &Path| {
        list(&run.plan["changes"]).iter().filter(|it| it["path"].as_str() == path.to_str()).any(
            |it| {
                let address = it["resource"].as_str().unwrap();
                command.contains(&address)
                    || name_in(address).is_some_and(|it| enforced.contains(it))
            },
        )
    };
    for (path, old) in texts(&run.before).filter(|(path, _)| !is_temporary(path)) {
        let new = texts(&run.after).find(|(other, _)| *other == path).map_or("", |(_, text)| text);
        if new == old {
            continue;
        }
        let case = format!("{}\n was: {old:?}\n now: {new:?}", path.display());
        let linked = run.before.0.values().any(|node| match node {
            Node::Link(target) => path.starts_with(target) && !is_shared(path),
            _ => false,
        });
        assert!(!is_backup(path) && !linked, "a backup or a link's target changed: {case}");
        let stays = |mark: &str| marks(new, mark).any(|found| found == mark);
        assert!(marks(old, OWN).all(stays), "the member's own text is gone from {case}");
        assert!(
            marks(old, EDIT).all(stays) || (overruled(path) && is_saved(run, path, old)),
            "an edit is gone from {case}"
        );
        let is_crlf = |text: &str| text.matches('\n').count() == text.matches("\r\n").count();
        if is_shared(path) && old.contains('\n') && is_crlf(old) {
            assert!(is_crlf(new), "line endings changed in {case}");
        }
    }
    for (path, link) in run.before.0.iter().filter(|(_, node)| matches!(node, Node::Link(_))) {
        assert_eq!(run.after.0.get(path), Some(link), "a link changed: {}", path.display());
    }
}

pub(super) fn the_plan_is_the_apply(run: &Run) {
    let mut changed = changed_files(&run.before, &run.after);
    changed.retain(|path| !is_temporary(path) && !is_backup(path));
    let planned = writes(&run.plan);
    let is_state = |path: &Path| path.to_str().unwrap().contains("/applied/");
    changed.retain(|path| !(run.leaves && is_state(path)) || planned.contains(path));
    let unplanned: Vec<_> = changed.difference(&planned).collect();
    assert!(unplanned.is_empty(), "changed, and in no plan: {unplanned:?}");
    for claimed in run.report.iter().map(writes).chain((!run.cut).then_some(planned)) {
        let wrong: Vec<_> = claimed.symmetric_difference(&changed).collect();
        assert!(wrong.is_empty(), "the plan or the report is wrong about {wrong:?}");
    }
    if let Some(report) = run.report.as_ref().filter(|_| !run.cut) {
        assert_eq!(report["digest"], run.plan["digest"], "another plan was applied");
    }
}

pub(super) fn nothing_is_pending(plan: &Value) {
    let pending = list(&plan["changes"]).iter();
    let pending = pending.filter(|change| change["action"] != "keep" && change["action"] != "hold");
    let pending: Vec<String> = pending.map(Value::to_string).collect();
    assert!(pending.is_empty(), "a second plan has more to do: {}", pending.join("\n"));
}

pub(super) fn no_temporary_file(tree: &Tree) {
    let left: Vec<_> = tree.0.keys().filter(|path| is_temporary(path)).collect();
    assert!(left.is_empty(), "temporary files are left: {left:?}");
}

/// A skill is one unit, and its copies move between the folders that tools share.
fn unit(key: &str) -> &str {
    name_in(key).filter(|_| key.contains("/skills/")).unwrap_or(key)
}

fn differences<'a>(one: &'a Pieces, other: &'a Pieces) -> impl Iterator<Item = &'a String> {
    let keys: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    keys.into_iter().filter(|key| one.get(*key) != other.get(*key))
}

impl World {
    fn pieces(&self, tree: &Tree) -> Pieces {
        let mut all = pieces(&self.member, tree);
        all.retain(|key, text| !key.contains(OWN) && !text.contains(OWN));
        all
    }

    pub(super) fn note_touched(&mut self) {
        for (key, text) in pieces(&self.member, &snapshot(&self.member)) {
            // A skill that holds a file of the member's does not move to another folder.
            let pins = self.more_tools && key.ends_with("notes.md");
            if text.contains(EDIT) || text == LINK || pins {
                self.touched.insert(unit(&key).to_owned());
            }
        }
    }

    /// A rebuilt ledger knows only what the last pull and the team's history can explain. Any
    /// other copy may pass for the member's.
    pub(super) fn give_up_on(&mut self, tree: &Tree) {
        let all = self.pieces(tree);
        self.touched.extend(all.keys().map(|key| unit(key).to_owned()));
    }

    pub(super) fn broken_is_held(&self, run: &Run) {
        let held = self.repo.held(self.role);
        for path in changed_files(&run.before, &run.after).iter().filter(|it| !is_temporary(it)) {
            let name = name_in(path.to_str().unwrap());
            assert!(name.is_none_or(|it| !held.contains(&it)), "broken, yet changed: {path:?}");
        }
    }

    /// What someone with the same tools and role receives on joining now.
    fn fresh(&self) -> Pieces {
        let mut fresh = self.team.member(&self.tools);
        if self.member.cwd != self.member.home {
            fresh = fresh.at("app");
            fresh.git(&["init", "--quiet"]);
            // Copilot's servers go into this file if there is one.
            if self.member.has(".mcp.json") {
                fresh.write(".mcp.json", "{}");
            }
        }
        fresh.join(&["--role", self.role]);
        let all = pieces(&fresh, &snapshot(&fresh));
        std::fs::remove_dir_all(&fresh.home).unwrap();
        let received: BTreeSet<&str> = all.values().flat_map(|text| marks(text, TEAM)).collect();
        assert_eq!(received, self.repo.marks(self.role), "a fresh member has the wrong texts");
        all
    }

    /// The resource that was `replaced` counts as untouched, unless a link stands in its way.
    pub(super) fn the_untouched_is_fresh(&self, tree: &Tree, replaced: Option<&str>) {
        let (has, fresh, broken) = (self.pieces(tree), self.fresh(), self.repo.broken());
        let linked = |name| has.iter().any(|(key, text)| text == LINK && name_in(key) == name);
        let differing = differences(&has, &fresh).filter(|key| match name_in(key) {
            Some(name) if broken.contains(&name) => false,
            Some(name)
                if Some(name) == replaced && kind(name) != "skill" && !linked(Some(name)) =>
            {
                fresh.contains_key(*key) || !self.touched.contains(unit(key))
            }
            _ if self.touched.contains(unit(key)) => false,
            Some(_) => true,
            // It stays for as long as anything else is in that folder.
            None if *key == MARKER && has.contains_key(MARKER) => false,
            // What serves the resources follows those that are held or kept, too.
            None => broken.is_empty() && !key.contains("info/exclude"),
        });
        let lines = differing
            .map(|key| format!("{key}\n   has: {:?}\n fresh: {:?}", has.get(key), fresh.get(key)));
        let lines: Vec<String> = lines.collect();
        assert!(lines.is_empty(), "untouched, yet not as fresh: {}", lines.join("\n"));
    }

    pub(super) fn only_the_members_is_left(&self, tree: &Tree) {
        let mut left = self.pieces(tree);
        left.retain(|key, _| !self.touched.contains(unit(key)) && key != "app/README.md");
        // A config that is not deleted keeps the number of its format.
        left.retain(|key, _| !key.ends_with("/version"));
        // Codex trusts a hook by its place, which an empty group keeps for one of the member's.
        let all = pieces(&self.member, tree);
        // The mark stays for as long as anything else is in that folder.
        let is_used = all.keys().any(|key| key.starts_with(".agents/") && key != MARKER);
        left.retain(|key, _| !(is_used && key == MARKER));
        let has_own = |list: &str| all.keys().any(|key| key.starts_with(list) && key.contains(OWN));
        left.retain(|key, _| {
            !(key.starts_with(".codex/")
                && key.strip_suffix(r#"{"hooks":[]}"#).is_some_and(has_own))
        });
        assert!(left.is_empty(), "left after the uninstall: {:?}", left.keys());
    }
}
