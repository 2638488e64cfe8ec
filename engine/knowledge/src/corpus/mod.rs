//! What a member may search: the texts that they receive, and the team's learnings and wiki.
//!
//! This says which files those are, and cheaply whether that may have changed. `teamai-recall`
//! indexes them.

mod documents;

use std::path::{Path, PathBuf};

use teamai_base::{FileStat, Machine, Result};
use teamai_core::Install;
use teamai_core::repo::{HEAD_REF, LEARNINGS_REF};

use crate::folder::files_on_disk;

pub use self::documents::{Corpus, CorpusItem, KnowledgeKind};

/// In an install's data folder. All that is in it can be made again.
pub const INDEX_FOLDER: &str = "knowledge";

/// The installs whose documents a member may search.
pub struct Knowledge<'a> {
    machine: &'a Machine,
    install: &'a Install,
    inherited: Option<Install>,
}

impl<'a> Knowledge<'a> {
    pub fn of(machine: &'a Machine, install: &'a Install) -> Result<Self> {
        Ok(Self { machine, install, inherited: install.inherited(machine)? })
    }

    /// Where the index and its copies of texts belong.
    pub fn folder(&self) -> PathBuf {
        self.install.data.join(INDEX_FOLDER)
    }

    /// The install that an item comes from.
    pub fn install(&self, inherited: bool) -> &Install {
        self.inherited.as_ref().filter(|_| inherited).unwrap_or(self.install)
    }

    /// Each install, with whether it is the inherited one.
    pub fn installs(&self) -> impl Iterator<Item = (&Install, bool)> {
        [(self.install, false)].into_iter().chain(self.inherited.iter().map(|user| (user, true)))
    }

    pub fn machine(&self) -> &Machine {
        self.machine
    }

    /// Differs whenever [`Knowledge::corpus`] might. It opens no repo and no database.
    pub fn stamp(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        // Worktrees share an install, and each has delivered files of its own.
        if let Some(workspace) = &self.install.workspace {
            hasher.update(workspace.root.as_os_str().as_encoded_bytes());
        }
        let mut note = |path: &Path| {
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(&path.metadata().map_or([0; 32], |file| FileStat::of(&file).0));
        };
        // Every apply, undo and change of selection goes through the ledger.
        note(&self.machine.data().join("ledger.db"));
        for (install, _) in self.installs() {
            note(&install.config_file());
            for name in [LEARNINGS_REF, HEAD_REF, "packed-refs"] {
                note(&install.clone.join(name));
            }
            let in_checkout = install.team_folder().into_iter();
            let in_checkout =
                in_checkout.flat_map(|at| [at.join("learnings"), at.join("teamwiki")]);
            for folder in in_checkout.chain([install.learning_queue()]) {
                files_on_disk(&folder).iter().for_each(|(_, path)| note(path));
            }
        }
        hasher.finalize().to_hex().to_string()
    }

    pub fn corpus(&self) -> Result<Corpus> {
        Corpus::gather(self)
    }
}
