//! Carries the ledger over to where the home, a project or a worktree is now.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::params;
use teamai_base::Result;
use teamai_plans::Place;

use super::{Ledger, LedgerWriter, Owner, OwnerId, Record, text, to_json};

/// What a move changes.
pub(crate) struct Relocation<'a> {
    /// Where a root is now.
    pub path: &'a dyn Fn(&Path) -> PathBuf,
    /// The new name of each install that has one.
    pub installs: &'a HashMap<String, String>,
    /// Whether the old owners stay. The new ones then start with no history.
    pub is_copy: bool,
}

impl Relocation<'_> {
    pub(crate) fn owner(&self, was: &Owner) -> Owner {
        let install = self.installs.get(&was.install).unwrap_or(&was.install).clone();
        let new = Owner::new(install, was.checkout.as_deref().map(self.path), was.team.clone());
        Owner { applied: was.applied.clone(), undone: was.undone, ..new }
    }

    fn carry(&self, place: &mut Place, record: &mut Record, ids: &HashMap<OwnerId, OwnerId>) {
        let root = Arc::from((self.path)(&record.root));
        rebase(place, &mut record.root, &root);
        record.owner = *ids.get(&record.owner).unwrap_or(&record.owner);
    }
}

/// Moves a place from under `root` to under `real`.
pub(crate) fn rebase(place: &mut Place, root: &mut Arc<Path>, real: &Arc<Path>) {
    if real.as_os_str() != root.as_os_str() {
        let inside = place.path.strip_prefix(&root).map(Path::components);
        place.path = real.components().chain(inside.into_iter().flatten()).collect();
        *root = real.clone();
    }
}

impl Ledger {
    /// The home that a ledger was written in, as its records show. Releases before `locations/home`
    /// noted it nowhere else. `usual` is where a tool's folder is in a home.
    pub(crate) fn former_home(
        &self,
        home: &Path,
        usual: impl Fn(&str) -> Option<PathBuf>,
    ) -> Option<PathBuf> {
        let sql = "SELECT path FROM records WHERE path GLOB '*[/\\].teamai[/\\]applied[/\\]*'
                   OR path GLOB '*[/\\].teamai[/\\]projects[/\\]*' ORDER BY path GLOB ? DESC LIMIT 1";
        let applied =
            self.value::<String>(sql, [format!("{}*", text(&home.join(".teamai")))]).ok()?;
        if let Some(path) = applied {
            return Path::new(&path)
                .ancestors()
                .find(|it| it.ends_with(".teamai"))?
                .parent()
                .map(Into::into);
        }
        let anchors: Vec<(String, String)> = self
            .rows("SELECT tool, path FROM anchors", [], |row| Ok((row.get(0)?, row.get(1)?)))
            .ok()?;
        let homes = Vec::from_iter(anchors.iter().filter_map(|(tool, path)| {
            let (path, usual) = (Path::new(path), usual(tool)?);
            path.ends_with(&usual).then(|| path.ancestors().nth(usual.iter().count()))?
        }));
        let was_home = |it: &&Path| !it.exists() || it.join(".teamai/ledger.db").exists();
        (!homes.contains(&home)).then(|| homes.into_iter().find(was_home))?.map(Into::into)
    }
}

impl LedgerWriter {
    /// Gives each owner that has changed, as it was and as it is.
    pub(crate) fn relocate(&self, to: &Relocation<'_>) -> Result<Vec<(Owner, Owner)>> {
        let mut pairs = Vec::from_iter(self.owners()?.into_iter().map(|was| (to.owner(&was), was)));
        // A worktree outside a copied project belongs to the original.
        pairs.retain(|(is, was)| {
            !to.is_copy || is.id != was.id && (is.checkout.is_none() || is.checkout != was.checkout)
        });
        let ids = HashMap::from_iter(pairs.iter().map(|(is, was)| (was.id, is.id)));
        let records = self.records(&Vec::from_iter(ids.keys().copied()))?;
        for (is, was) in pairs.iter().filter(|(is, was)| is.id != was.id) {
            self.drop_owner(is.id)?;
            if !to.is_copy {
                self.run("UPDATE runs SET holder = ? WHERE holder = ?", [is.id, was.id])?;
                self.drop_owner(was.id)?;
            }
            self.put_owner(is)?;
        }
        for (place, record, stat) in records {
            let (mut new_place, mut new) = (place.clone(), record.clone());
            to.carry(&mut new_place, &mut new, &ids);
            if new != record {
                (!to.is_copy)
                    .then(|| self.put_record(&place, Some(&record), None, None))
                    .transpose()?;
                self.put_record(&new_place, None, Some(&new), stat)?;
            }
        }
        if !to.is_copy {
            self.relocate_journals(to, &ids)?;
        }
        for (old, new) in to.installs {
            for (table, rest) in
                [("approvals", "resource, version"), ("anchors", "tool, path, named")]
            {
                let sql = format!(
                    "INSERT OR REPLACE INTO {table} SELECT ?2, {rest} FROM {table} WHERE install = ?1"
                );
                self.run(&sql, [old, new])?;
                self.run(
                    &format!("DELETE FROM {table} WHERE install = ? AND NOT ?"),
                    params![old, to.is_copy],
                )?;
            }
        }
        let tables = [
            ("documents", "?2, marks, next"),
            ("folders", "?2"),
            ("anchors", "install, tool, ?2, named"),
        ];
        for (table, columns) in tables {
            let paths: Vec<String> =
                self.rows(&format!("SELECT DISTINCT path FROM {table}"), [], |row| row.get(0))?;
            for (old, new) in paths
                .iter()
                .map(|old| (old, (to.path)(Path::new(old))))
                .filter(|(old, new)| Path::new(old) != new)
            {
                let sql = format!(
                    "INSERT OR REPLACE INTO {table} SELECT {columns} FROM {table} WHERE path = ?1"
                );
                self.run(&sql, params![old, text(&new)])?;
                self.run(
                    &format!("DELETE FROM {table} WHERE path = ? AND NOT ?"),
                    params![old, to.is_copy],
                )?;
            }
        }
        Ok(pairs
            .into_iter()
            .filter(|(is, was)| is.id != was.id)
            .map(|(is, was)| (was, is))
            .collect())
    }

    fn relocate_journals(
        &self,
        to: &Relocation<'_>,
        ids: &HashMap<OwnerId, OwnerId>,
    ) -> Result<()> {
        let runs: Vec<i64> = self.rows("SELECT run FROM journals", [], |row| row.get(0))?;
        for run in runs {
            let mut steps = self.steps(run)?.unwrap_or_default();
            for step in &mut steps {
                let place = step.place.clone();
                for record in step.before.iter_mut().chain(&mut step.after) {
                    step.place = place.clone();
                    to.carry(&mut step.place, record, ids);
                }
            }
            self.run(
                "UPDATE journals SET steps = ? WHERE run = ?",
                params![to_json(&steps)?, run],
            )?;
        }
        Ok(())
    }

    /// Drops the owners whose checkout is gone, but for the few that ran last: a folder that was
    /// moved is only found when a command runs in it.
    pub(crate) fn drop_gone_owners(&self, owners: &[Owner]) -> Result<()> {
        const KEPT: usize = 8;
        let mut gone = Vec::new();
        for owner in owners.iter().filter(|it| it.is_gone()) {
            let last: Option<Option<i64>> =
                self.value("SELECT max(id) FROM runs WHERE holder = ?", [owner.id])?;
            gone.push((last, owner.id));
        }
        gone.sort();
        gone.iter().rev().skip(KEPT).try_for_each(|(_, id)| self.drop_owner(*id))
    }
}
