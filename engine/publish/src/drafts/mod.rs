//! The member's unpublished edits of team files. They change nothing that is delivered.

mod edited;
mod merge;
mod stored;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use teamai_base::{Error, Result, disk, is_inside, state};
use teamai_core::repo::Store;
use teamai_core::{Install, TeamRepo};
use teamai_documents::Entry;
use teamai_schemas::{FileMode, Problem, Team, read_team};

use crate::overlay::Overlay;
use crate::team_yaml;
use crate::working_tree::write_in_checkout;

pub use self::edited::FileEdit;
pub(crate) use self::merge::merge;
pub use self::stored::Draft;

/// How many team commits are searched for one that took a draft in.
const MOST_COMMITS: usize = 2000;

/// The drafts of one install. It takes no lock that a pull holds.
///
/// In single-repo mode there are none: edits go to `.teamai/` in the checkout, where git shows them.
pub struct Drafts<'a> {
    install: &'a Install,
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
    pub fn list(&self) -> Result<Vec<Draft>> {
        let drafts = stored::read(&self.file())?;
        if drafts.is_empty() {
            return Ok(drafts);
        }
        let store = self.install.store()?;
        let head = store.head()?;
        drafts.into_iter().filter_map(|draft| catch_up(&store, &head, draft).transpose()).collect()
    }

    /// The team as the drafts without a conflict would leave it.
    pub fn team(&self) -> Result<Team> {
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
        change: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<FileEdit> {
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
        let mut drafts = self.list()?;
        let mut draft = match drafts.extract_if(.., |draft| draft.path == path).last() {
            Some(Draft { conflict: Some(what), .. }) => {
                return Err(Error::refused(
                    format!("your draft of {path} conflicts: the team changed {what} too"),
                    format!(
                        "`teamai drafts` shows it. Drop it with `teamai drafts discard {path}`, and make the edit again."
                    ),
                ));
            }
            Some(draft) => draft,
            None => {
                let (base, mode) = store.file(&head, path)?.unzip();
                if mode == Some(FileMode::Symlink) {
                    let message = format!("{path} is a symbolic link in the team repo");
                    let help = "Edit the file that it points to, in a checkout of the team repo.";
                    return Err(Error::refused(message, help));
                }
                let (path, commit) = (path.to_owned(), Some(head));
                Draft { path, commit, content: base.clone(), base, ..Draft::default() }
            }
        };
        let before = draft.content.take();
        let after = change(before.as_deref())?;
        if !dry_run && after != before {
            let is_void = merge::says_the_same(path, draft.base.as_deref(), after.as_deref());
            draft.content = after.clone();
            drafts.extend((draft.executable || !is_void).then_some(draft));
            stored::write(&self.file(), drafts)?;
        }
        Ok(FileEdit { path: path.to_owned(), before, after, in_checkout })
    }

    /// Sets or removes entries of a YAML file, and keeps its comments and layout. `entries` gets
    /// what the file says, which is `{}` for a new one.
    pub fn edit_yaml(
        &self,
        path: &str,
        dry_run: bool,
        entries: impl FnOnce(&Value) -> Result<Vec<(Entry, Option<Value>)>>,
    ) -> Result<FileEdit> {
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
    ) -> Result<()> {
        check_path(path)?;
        let _lock = self.lock()?;
        let mut drafts = stored::read(&self.file())?;
        let [base, content] = [base, content].map(|bytes| bytes.map(<[u8]>::to_vec));
        let (path, commit) = (path.to_owned(), self.install.last_fetched());
        drafts.push(Draft { path, commit, base, content, executable, conflict: None });
        stored::write(&self.file(), drafts)
    }

    /// Drops the drafts of these files, and forgets those that the team has taken in.
    pub fn discard(&self, paths: &[&str]) -> Result<()> {
        if !self.file().exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let mut drafts = self.list()?;
        drafts.retain(|draft| !paths.contains(&draft.path.as_str()));
        stored::write(&self.file(), drafts)
    }

    /// Not the clone's own lock, whose holder may be waiting for the network.
    fn lock(&self) -> Result<fs::File> {
        disk::lock(&self.install.clone.with_extension("drafts-lock"), || {})
    }
}

/// Moves a draft through each later version of its file. So an entry that the team took in, and
/// then changed again, is the team's and no conflict. `None` if nothing is left of it.
fn catch_up(store: &Store, head: &str, mut draft: Draft) -> Result<Option<Draft>> {
    let since = draft.commit.as_deref().filter(|commit| store.has_commit(commit));
    let later = since.into_iter().flat_map(|since| store.commits(head, Some(since), MOST_COMMITS));
    for commit in Vec::from_iter(later.rev().chain([head.to_owned()])) {
        let (team, mode) = store.file(&commit, &draft.path)?.unzip();
        match merge(&draft.path, draft.base.as_deref(), draft.content.as_deref(), team.as_deref()) {
            Ok(content) => {
                draft.executable &= content.is_some() && mode != Some(FileMode::Executable);
                if content == team && !draft.executable {
                    return Ok(None);
                }
                draft =
                    Draft { commit: Some(commit), base: team, content, conflict: None, ..draft };
            }
            Err(what) => draft.conflict = Some(what),
        }
    }
    Ok(Some(draft))
}

pub(crate) fn check_path(path: &str) -> Result<()> {
    if !is_inside(path) {
        let message = format!("{path} is not a path inside the team repo");
        return Err(Error::refused(message, "Write it from the repo's root, as in env/env.yaml."));
    }
    Ok(())
}
