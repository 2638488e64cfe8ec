//! Whether sessions may leave the machine: the member decides, then the team, then the default.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use teamai_base::{CheckFailure, Machine, real_path};
use teamai_core::{Install, PublishingConsent};
use teamai_schemas::{Publish, Publishing, Slip, Team, redact, yes_or_no};

/// Who chose a publishing mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SetBy {
    Member,
    Team,
    Default,
    /// The install has no archive, or the member has not agreed to it.
    NoArchive,
}

/// Which sessions of an install may be published.
#[derive(Clone, Debug)]
pub struct SessionPolicy {
    pub attended: (Publish, SetBy),
    pub unattended: (Publish, SetBy),
    /// The member's `sessions.folders`.
    pub folders: Option<Vec<PathBuf>>,
    /// False if the member does not let their machine judge sessions.
    pub scores: bool,
    /// What may have been meant as a no. While any stands, nothing is published automatically.
    pub doubts: Vec<CheckFailure>,
    /// Why the team's word is unknown. Meanwhile only the member's own `auto` publishes.
    pub team_unknown: Option<CheckFailure>,
}

impl SessionPolicy {
    pub fn of(machine: &Machine, install: &Install, team: &Team) -> Self {
        let mut policy = Self::at_a_glance(machine, install, team.settings.publish);
        let consent = PublishingConsent::of(machine, install, team);
        for slip in consent.slips(Slip::SESSIONS) {
            policy.doubts.push(CheckFailure::new(slip.message(), &slip.fix));
            if slip.is_of_key {
                let is_own = Path::new(&slip.source.path).is_absolute();
                let off = (Publish::Off, if is_own { SetBy::Member } else { SetBy::Team });
                (policy.attended, policy.unattended) = (off, off);
                policy.scores &= !is_own;
            }
        }
        policy.doubts.extend(consent.member_unknown.as_ref().map(CheckFailure::from));
        policy.team_unknown = consent.team_unknown.as_ref().map(CheckFailure::from);
        policy
    }

    /// Without the doubts, which a hook has no time to look for. It is no ground for publishing.
    pub fn at_a_glance(machine: &Machine, install: &Install, team: Publishing) -> Self {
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
        let folders =
            listed(own[0]).map(|all| all.iter().filter_map(|it| folder(it, machine)).collect());
        let score = own.iter().find_map(|sessions| sessions.get("score"));
        Self {
            attended: mode(|it| it.attended, Publish::Ask),
            unattended: mode(|it| it.unattended, Publish::Auto),
            folders,
            scores: score.is_none_or(|score| yes_or_no(score) == Some(true)),
            doubts: Vec::new(),
            team_unknown: None,
        }
    }

    /// Whether the member has made this project's sessions the team's business. A workspace is, by
    /// being joined. The user scope governs every other folder, private ones included, so there the
    /// team's word is not enough: it takes the member's, as `is_chosen` says. A written list binds
    /// in either case.
    pub fn covers(
        &self,
        machine: &Machine,
        install: &Install,
        project: &Path,
        is_chosen: bool,
    ) -> bool {
        let is_listed =
            self.folders.as_ref().map(|all| all.iter().any(|folder| project.starts_with(folder)));
        if install.workspace.is_none() {
            return is_listed.unwrap_or(is_chosen);
        }
        is_listed != Some(false)
            && machine.workspace_of(project).is_some_and(|it| it.data == install.data)
    }

    /// The entries of `sessions.folders` that name no folder, and so add none.
    pub fn unusable_folders(machine: &Machine, install: &Install) -> Vec<CheckFailure> {
        let written = listed(&install.config.sessions).unwrap_or_default().iter();
        let fault = |path: &Value| {
            let (file, path) = (install.config_file(), path.to_string());
            let message =
                format!("{}: sessions.folders cannot be {}", file.display(), redact(&path));
            CheckFailure::new(message, "Write an absolute path, or one that starts with `~/`.")
        };
        written.filter(|path| folder(path, machine).is_none()).map(fault).collect()
    }
}

fn listed(sessions: &Value) -> Option<&[Value]> {
    let list = sessions.get("folders")?;
    Some(list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
}

/// An absolute path, or one that starts with `~`.
fn folder(written: &Value, machine: &Machine) -> Option<PathBuf> {
    let path = Path::new(written.as_str()?);
    let path = path.strip_prefix("~").map_or(path.to_owned(), |rest| machine.home.join(rest));
    path.is_absolute().then(|| real_path(&path))
}
