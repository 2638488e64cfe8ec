//! The member's unpublished edits of team files. They change nothing that is delivered.

mod edited;
mod merge;
mod stored;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use teamai_base::{Error, disk, is_inside, state};
use teamai_core::repo::Store;
use teamai_core::{Install, TeamRepo};
use teamai_documents::Entry;
use teamai_schemas::{FileMode, Problem, Team, read_team};

use self::stored::{Bytes, Saved, Stored};
use crate::overlay::Overlay;
use crate::team_yaml;
use crate::working_tree::write_in_checkout;

pub use self::edited::FileEdit;
pub(crate) use self::merge::merge;

/// How many team commits are searched for one that took a draft in.
const MOST_COMMITS: usize = 2000;

/// The drafts of one install. It takes no lock that a pull holds.
///
/// In single-repo mode there are none: edits go to `.teamai/` in the checkout, where git shows them.
pub struct Drafts<'a> {
    install: &'a Install,
}

/// A member's unpublished edit of one team file. `None` is a file that does not exist.
#[derive(Clone, Debug)]
pub struct Draft {
    /// From the team's root, with `/` between parts.
    pub path: String,
    /// The file at the last fetched commit. With a conflict, the version that the member edited.
    pub base: Option<Vec<u8>>,
    /// `base` with the member's edit.
    pub content: Option<Vec<u8>>,
    /// Whether the member made it executable.
    pub executable: bool,
    /// What the team changed too, such as "API_URL". Such a draft must not be published as it is.
    pub conflict: Option<String>,
}

impl<'a> Drafts<'a> {
    pub fn of(install: &'a Install) -> Self {
        Self { install }
    }

    /// Where they are kept. The name holds the team's, so that no other team inherits them.
    pub fn file(&self) -> PathBuf {
        self.install.data.join("drafts").join(format!("{}.json", self.install.remote.team_id()))
    }

    /// Each draft, merged onto the last fetched commit. One that the team has taken in is left out.
    pub fn list(&self) -> Result<Vec<Draft>, Error> {
        let files = self.current()?.into_iter().map(|(path, saved, conflict)| Draft {
            path,
            base: saved.base.map(|bytes| bytes.0),
            content: saved.content.map(|bytes| bytes.0),
            executable: saved.executable,
            conflict,
        });
        Ok(files.collect())
    }

    /// The team as the drafts without a conflict would leave it.
    pub fn team(&self) -> Result<Team, Error> {
        if let Some(folder) = self.install.team_folder() {
            return Ok(TeamRepo::open(&folder)?.working_tree()?.team());
        }
        let store = self.install.store()?;
        let (files, stored) = (teamai_core::repo::files(&store, &store.head()?)?, store.blobs()?);
        let mut overlay = Overlay::over(files, &stored);
        for draft in self.list()?.into_iter().filter(|draft| draft.conflict.is_none()) {
            let old = overlay.files.extract_if(.., |file| file.path == draft.path).last();
            let executable =
                draft.executable || old.is_some_and(|old| old.mode == FileMode::Executable);
            draft.content.iter().for_each(|bytes| overlay.add(&draft.path, bytes, executable));
        }
        Ok(read_team(&overlay.files, &overlay))
    }

    /// Changes one file. `change` gets it as the drafts leave it, and must not change a draft itself.
    pub fn edit(
        &self,
        path: &str,
        dry_run: bool,
        change: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<FileEdit, Error> {
        check_path(path)?;
        let in_checkout = self.install.team_folder().map(|folder| folder.join(path));
        let _lock = (!dry_run).then(|| self.lock()).transpose()?;
        if let Some(file) = &in_checkout {
            let before = state::read_bytes(file)?;
            let after = change(before.as_deref())?;
            if !dry_run && after != before {
                write_in_checkout(file, after.as_deref())?;
            }
            return Ok(FileEdit { path: path.to_owned(), before, after, in_checkout });
        }

        let store = self.install.store()?;
        let head = store.head()?;
        let mut drafts = self.current()?;
        let mut saved = match drafts.extract_if(.., |(drafted, ..)| drafted == path).last() {
            Some((_, _, Some(what))) => {
                return Err(Error::refused(
                    format!("your draft of {path} conflicts: the team changed {what} too"),
                    format!(
                        "`teamai drafts` shows it. Drop it with `teamai drafts discard {path}`, and make the edit again."
                    ),
                ));
            }
            Some((_, saved, None)) => saved,
            None => {
                let (bytes, mode) = store.file(&head, path)?.unzip();
                if mode == Some(FileMode::Symlink) {
                    return Err(Error::refused(
                        format!("{path} is a symbolic link in the team repo"),
                        "Edit the file that it points to, in a checkout of the team repo.",
                    ));
                }
                let base = bytes.map(Bytes);
                Saved { commit: Some(head), content: base.clone(), base, executable: false }
            }
        };
        let before = saved.content.take().map(|bytes| bytes.0);
        let after = change(before.as_deref())?;
        if !dry_run && after != before {
            saved.content = after.clone().map(Bytes);
            let [base, content] = saved.sides();
            let differs = saved.executable || !merge::says_the_same(path, base, content);
            drafts.extend(differs.then(|| (path.to_owned(), saved, None)));
            self.save(drafts)?;
        }
        Ok(FileEdit { path: path.to_owned(), before, after, in_checkout })
    }

    /// Sets or removes entries of a YAML file, and keeps its comments and layout. `entries` gets
    /// what the file says, which is `{}` for a new one.
    pub fn edit_yaml(
        &self,
        path: &str,
        dry_run: bool,
        entries: impl FnOnce(&Value) -> Result<Vec<(Entry, Option<Value>)>, Error>,
    ) -> Result<FileEdit, Error> {
        let malformed = |error: teamai_documents::Error| {
            let source = team_yaml::place(path, &error);
            Error::from(Box::new(Problem::error(source, error.message, error.help)))
        };
        self.edit(path, dry_run, |bytes| {
            let entries = entries(&team_yaml::read(bytes).map_err(malformed)?)?;
            team_yaml::set_entries(bytes, &entries).map_err(malformed)
        })
    }

    /// Records an edit that was made elsewhere, from `base` to `content`, in place of any draft of
    /// that file. It needs no clone, and never writes to a checkout.
    pub fn put(
        &self,
        path: &str,
        base: Option<&[u8]>,
        content: Option<&[u8]>,
        executable: bool,
    ) -> Result<(), Error> {
        check_path(path)?;
        let _lock = self.lock()?;
        let mut stored = Stored::read(&self.file())?;
        let [base, content] = [base, content].map(|bytes| bytes.map(|bytes| Bytes(bytes.to_vec())));
        let commit = self.install.last_fetched();
        stored.files.insert(path.to_owned(), Saved { commit, base, content, executable });
        stored.write(&self.file())
    }

    /// Drops the drafts of these files, and forgets those that the team has taken in.
    pub fn discard(&self, paths: &[&str]) -> Result<(), Error> {
        if !self.file().exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let mut drafts = self.current()?;
        drafts.retain(|(path, ..)| !paths.contains(&path.as_str()));
        self.save(drafts)
    }

    /// Not the clone's own lock, whose holder may be waiting for the network.
    fn lock(&self) -> Result<fs::File, Error> {
        disk::lock(&self.install.clone.with_extension("drafts-lock"), || {})
    }

    fn current(&self) -> Result<Vec<Current>, Error> {
        let stored = Stored::read(&self.file())?;
        if stored.files.is_empty() {
            return Ok(Vec::new());
        }
        let store = self.install.store()?;
        let head = store.head()?;
        let drafts = stored.files.into_iter();
        drafts
            .filter_map(|(path, saved)| catch_up(&store, &head, path, saved).transpose())
            .collect()
    }

    fn save(&self, drafts: Vec<Current>) -> Result<(), Error> {
        Stored::new(drafts.into_iter().map(|(path, saved, _)| (path, saved))).write(&self.file())
    }
}

/// A path, its draft, and what conflicts.
type Current = (String, Saved, Option<String>);

/// Moves a draft through each later version of its file. So an entry that the team took in, and
/// then changed again, is the team's and no conflict. `None` if nothing is left of it.
fn catch_up(
    store: &Store,
    head: &str,
    path: String,
    mut saved: Saved,
) -> Result<Option<Current>, Error> {
    let since = saved.commit.as_deref().filter(|commit| store.has_commit(commit));
    let mut commits =
        since.map_or_else(Vec::new, |since| store.commits(head, Some(since), MOST_COMMITS));
    commits.reverse();
    commits.push(head.to_owned());
    let mut conflict = None;
    for commit in commits {
        let (team, mode) = store.file(&commit, &path)?.unzip();
        let [base, content] = saved.sides();
        match merge::merge(&path, base, content, team.as_deref()) {
            Ok(merged) => {
                let executable =
                    saved.executable && merged.is_some() && mode != Some(FileMode::Executable);
                if merged == team && !executable {
                    return Ok(None);
                }
                let (base, content) = (team.map(Bytes), merged.map(Bytes));
                (saved, conflict) =
                    (Saved { commit: Some(commit), base, content, executable }, None);
            }
            Err(what) => conflict = Some(what),
        }
    }
    Ok(Some((path, saved, conflict)))
}

pub(crate) fn check_path(path: &str) -> Result<(), Error> {
    if !is_inside(path) {
        let message = format!("{path} is not a path inside the team repo");
        return Err(Error::refused(message, "Write it from the repo's root, as in env/env.yaml."));
    }
    Ok(())
}
