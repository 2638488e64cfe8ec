//! Whether sessions may leave the machine: the member decides, then the team, then the default.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use teamai_schemas::{Publish, Publishing};

use crate::{Install, Machine, real_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SetBy {
    Member,
    Team,
    Default,
    /// The install has no archive, or the member has not agreed to it.
    NoArchive,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionPolicy {
    pub attended: (Publish, SetBy),
    pub unattended: (Publish, SetBy),
    /// The member's `sessions.folders`.
    pub folders: Option<Vec<PathBuf>>,
    /// False if the member does not let their machine judge sessions.
    pub scores: bool,
}

impl SessionPolicy {
    pub fn of(machine: &Machine, install: &Install, team: Publishing) -> Self {
        let own = [&install.config.sessions, &install.config.general_sessions];
        let has_archive = install.agreed() && !install.lacks_origin();
        let mode = |of: fn(Publishing) -> Option<Publish>, default| {
            let member = own.iter().find_map(|sessions| of(Publishing::of(&sessions["publish"])));
            match (member, of(team)) {
                _ if !has_archive => (Publish::Off, SetBy::NoArchive),
                (Some(value), _) => (value, SetBy::Member),
                (None, Some(value)) => (value, SetBy::Team),
                (None, None) => (default, SetBy::Default),
            }
        };
        // Whoever wrote something here meant to narrow, so what cannot be read adds no folder.
        let folders = own[0].get("folders").map(|list| {
            let written = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
            written.iter().filter_map(|path| folder(path, machine)).collect()
        });
        let score = own.iter().find_map(|sessions| sessions.get("score"));
        Self {
            attended: mode(|it| it.attended, Publish::Ask),
            unattended: mode(|it| it.unattended, Publish::Auto),
            folders,
            scores: score.is_none_or(|score| score == true),
        }
    }

    /// Whether the member has made this project's sessions the team's business. A workspace is, by
    /// being joined. The user scope governs every other folder, private ones included, so there the
    /// team's word is not enough.
    pub fn covers(
        &self,
        machine: &Machine,
        install: &Install,
        project: &Path,
        set_by: SetBy,
    ) -> bool {
        match &self.folders {
            _ if install.workspace.is_some() => machine
                .workspace_of(project)
                .is_some_and(|workspace| workspace.data == install.data),
            Some(folders) => folders.iter().any(|folder| project.starts_with(folder)),
            None => set_by == SetBy::Member,
        }
    }
}

/// An absolute path, or one that starts with `~`.
pub(super) fn folder(written: &Value, machine: &Machine) -> Option<PathBuf> {
    let path = Path::new(written.as_str()?);
    let path = path.strip_prefix("~").map_or(path.to_owned(), |rest| machine.home.join(rest));
    path.is_absolute().then(|| real_path(&path))
}
