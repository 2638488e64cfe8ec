//! Reads the team of one commit.

use teamai_base::{Error, Result};
use teamai_schemas::{Team, read_team};

use super::clone::Store;
use super::past::WithPast;

/// A team as one commit has it.
#[derive(Debug, Default)]
pub struct Revision {
    pub commit: String,
    pub team: Team,
}

impl Revision {
    pub fn read(store: &Store, commit: String) -> Result<Self> {
        tracing::debug!(commit, clone = %store.path().display(), "reading the team");
        let blobs = store.blobs()?;
        let files = super::sources::graft::files(store, &commit)?;
        let mut team = read_team(&files, &WithPast { objects: &blobs, store, commit: &commit });
        teamai_providers::add_built_ins(&mut team);
        match blobs.damage.get() {
            Some(cause) => Err(Error::damaged_clone(cause.as_str())),
            None => Ok(Self { commit, team }),
        }
    }
}
