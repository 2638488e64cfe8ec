//! The learnings that are not published yet. A file leaves the queue only once the remote has it,
//! and sending one that the remote has changes nothing, so a run may be killed anywhere.

use std::cell::{LazyCell, RefCell};
use std::path::{Path, PathBuf};
use std::{fs, io};

use teamai_base::{Error, Machine, Result, disk, state};
use teamai_core::repo::DataBranch;
use teamai_core::{Install, Network};
use teamai_schemas::{Problem, Source, check_learning};
use teamai_secrets::Gate;

use super::{Learning, suffix};
use crate::ReadArchive;
use crate::folder::files_on_disk;

/// The npm release's queue.
const OLD_FOLDER: &str = "pending-learnings";

/// One team's unpublished learnings on this machine.
#[derive(Debug)]
pub struct LearningQueue<'a> {
    install: &'a Install,
    folder: PathBuf,
}

/// What became of the queue.
#[derive(Debug, Default)]
pub struct SendOutcome {
    /// The names of those that were added to the branch.
    pub published: Vec<String>,
    /// Why some may not be sent as they are.
    pub held: Vec<Problem>,
    /// Why the rest still wait, in git's words.
    pub failed: Option<String>,
}

impl<'a> LearningQueue<'a> {
    pub fn of(install: &'a Install) -> Self {
        Self { install, folder: install.learning_queue() }
    }

    /// It need not exist.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Each file that waits, in the npm release's folder too.
    pub fn waiting(&self) -> Vec<PathBuf> {
        let folders = [self.folder.clone()].into_iter().chain(self.old_folders());
        folders.flat_map(|folder| files(&folder)).map(|(_, path)| path).collect()
    }

    /// Each that may not be sent as it is.
    pub fn held(&self, machine: &Machine) -> Vec<Problem> {
        let gate = LazyCell::new(|| teamai_core::masking_gate(machine));
        self.waiting().iter().filter_map(|path| sendable(path, &gate).err()).flatten().collect()
    }

    /// The queues, not empty, of teams that no scope here belongs to any longer.
    pub fn abandoned(&self, machine: &Machine) -> Vec<PathBuf> {
        let mut others = Vec::from_iter(self.folder.parent().into_iter().flat_map(disk::paths_in));
        others.retain(|folder| *folder != self.folder && !files(folder).is_empty());
        if !others.is_empty() {
            let joined = Install::all(machine).into_iter().flatten();
            let joined: Vec<PathBuf> = joined.map(|install| install.learning_queue()).collect();
            others.retain(|folder| !joined.contains(folder));
        }
        others
    }

    /// Returns the file, which is on the disk by then.
    pub fn add(&self, learning: &Learning) -> Result<PathBuf> {
        self.put(&learning.name, learning.text.as_bytes())
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let _lock = disk::lock(&self.folder.with_added_extension("lock"), || {})?;
        let name = free_name(name, bytes, &|name| fs::read(self.folder.join(name)).ok());
        let path = self.folder.join(name);
        disk::save_private(&path, bytes).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    fn old_folders(&self) -> Vec<PathBuf> {
        let config = &self.install.config;
        let in_checkout = config.old_clone().filter(|_| config.is_single_repo());
        let mut folders = Vec::from_iter(self.install.npm_data());
        folders.extend(in_checkout.map(Path::to_owned));
        folders.dedup();
        folders.into_iter().map(|folder| folder.join(OLD_FOLDER)).collect()
    }

    /// Moves in what the npm release has not sent. Each is copied before it is removed.
    pub fn take_over(&self) -> Result<()> {
        for (name, path) in self.old_folders().iter().flat_map(|folder| files(folder)) {
            // Another run may have been quicker.
            let Some(bytes) = state::read_bytes(&path)? else { continue };
            self.put(&name, &bytes)?;
            let _ = fs::remove_file(&path);
        }
        Ok(())
    }

    /// Publishes all that may be, as one commit. With nothing queued it starts no process.
    pub fn send(&self, machine: &Machine, network: Network) -> SendOutcome {
        let (mut posted, mut ready) = (SendOutcome::default(), Vec::new());
        let gate = LazyCell::new(|| teamai_core::sending_gate(machine, Some(self.install)));
        for (name, path) in files(&self.folder) {
            let gate = match &*gate {
                Ok(gate) => gate,
                Err(error) => return SendOutcome { failed: Some(error.to_string()), ..posted },
            };
            match sendable(&path, gate) {
                Ok(bytes) => ready.extend(bytes.map(|bytes| (name, path, bytes))),
                Err(problems) => posted.held.extend(problems),
            }
        }
        if ready.is_empty() {
            return posted;
        }
        let added = RefCell::new(Vec::new());
        let message = format!("[teamai] Contribute learnings from {}\n", self.install.username());
        let edit = |read: ReadArchive<'_>| {
            let on_branch = |name: &str| read(&format!("learnings/{name}"));
            let named =
                ready.iter().map(|(name, _, bytes)| (free_name(name, bytes, &on_branch), bytes));
            let new: Vec<_> = named.filter(|(name, _)| on_branch(name).is_none()).collect();
            added.replace(new.iter().map(|(name, _)| name.clone()).collect());
            new.into_iter()
                .map(|(name, bytes)| (format!("learnings/{name}"), bytes.clone(), false))
                .collect()
        };
        let sent = self.install.publish(machine, network, DataBranch::Learnings, &message, &edit);
        tracing::debug!(learnings = ready.len(), ok = sent.is_ok(), "sent the queue");
        if let Err(why) = sent {
            return SendOutcome { failed: Some(why), ..posted };
        }
        for (_, path, bytes) in ready {
            // One that the member edited meanwhile goes with the next pull.
            if fs::read(&path).is_ok_and(|now| now == bytes) {
                let _ = fs::remove_file(&path);
            }
        }
        SendOutcome { published: added.into_inner(), ..posted }
    }

    /// Removes the folders that are empty.
    pub fn tidy(&self) {
        disk::paths_in(&self.folder).for_each(|folder| _ = fs::remove_dir(folder));
        let _ = fs::remove_file(self.folder.with_added_extension("lock"));
        self.folder.ancestors().take(2).for_each(|folder| _ = fs::remove_dir(folder));
    }
}

/// `name`, unless a different learning has it. That one is never replaced.
fn free_name(name: &str, bytes: &[u8], read: ReadArchive<'_>) -> String {
    let mut name = name.to_owned();
    while read(&name).is_some_and(|other| other != bytes) {
        name = format!("{}-{}.md", name.strip_suffix(".md").unwrap_or(&name), suffix(bytes));
    }
    name
}

/// `None` if another run has sent it meanwhile.
fn sendable(path: &Path, gate: &Gate) -> Result<Option<Vec<u8>>, Vec<Problem>> {
    let name = path.to_string_lossy();
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| {
            let help = teamai_base::io_help(&error);
            vec![Problem::error(Source::file(&*name), format!("cannot read it: {error}"), help)]
        })?,
    };
    let (_, mut problems) =
        check_learning(&name, &bytes, gate).map_err(|problem| vec![*problem])?;
    problems.retain(Problem::is_error);
    if problems.is_empty() { Ok(Some(bytes)) } else { Err(problems) }
}

/// The `[<ns>/]<id>.md` files of a queue, by that name. No link is followed.
fn files(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut files = files_on_disk(folder);
    files.retain(|(name, path)| {
        let is_hidden = name.split('/').any(|part| part.starts_with('.'));
        // A name that is not UTF-8 is no longer the end of its path.
        !is_hidden && name.ends_with(".md") && name.matches('/').count() < 2 && path.ends_with(name)
    });
    files
}
