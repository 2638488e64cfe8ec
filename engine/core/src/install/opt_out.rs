//! Who has said no to publishing, or may have meant to: the member in any config, or the team.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use teamai_base::{Machine, disk, file_problem};
use teamai_schemas::{OptOuts, Problem, Slip, Source, Team, read_member_opt_outs};

use super::Install;
use crate::repo::SETTINGS;

/// The files that govern one install, as they are written.
pub struct PublishingConsent {
    /// The nearest config first.
    pub member: Vec<OptOuts>,
    pub team: OptOuts,
    /// Why a config of the member's cannot be asked. It may be the one that says no.
    pub member_unknown: Option<Problem>,
    /// The same for `teamai.yaml`.
    pub team_unknown: Option<Problem>,
}

impl PublishingConsent {
    pub fn of(machine: &Machine, install: &Install, team: &Team) -> Self {
        let mut files = vec![install.config_file(), machine.data().join("config.yaml")];
        files.dedup();
        let (mut member, mut member_unknown) = (Vec::new(), None);
        for file in files {
            match config(&file, machine) {
                Ok(said) => member.extend(said),
                Err(problem) => member_unknown = Some(*problem),
            }
        }
        let broken = team.problems.iter().find(|it| it.is_error() && it.source.path == SETTINGS);
        let absent = team.settings.opt_outs.is_none().then(|| {
            let help = "have it restored, and pull";
            Problem::error(Source::file(SETTINGS), "the file is missing or empty", help)
        });
        let team_unknown = broken.cloned().or(absent);
        let team = team.settings.opt_outs.clone().unwrap_or_default();
        Self { member, team, member_unknown, team_unknown }
    }

    /// The slips that are close to one setting, the team's first.
    pub fn slips(&self, setting: &'static str) -> impl Iterator<Item = &Slip> {
        let all = [&self.team].into_iter().chain(&self.member).flat_map(|file| &file.slips);
        all.filter(move |slip| slip.setting == setting)
    }

    /// Notes that the member's settings for all scopes hold an opt-out. A project works without
    /// that file, so nothing else would tell of its loss.
    pub fn remember(machine: &Machine, install: &Install) {
        if install.config.general_opts_out && !mark(machine).exists() {
            _ = disk::touch_private(&mark(machine));
        }
    }
}

fn mark(machine: &Machine) -> PathBuf {
    machine.data().join("opted-out")
}

fn config(file: &Path, machine: &Machine) -> Result<Option<OptOuts>, Box<Problem>> {
    let fault = |file: &Path, message: &str, help| Err(file_problem(file, message, help));
    let misnamed = file.with_extension("yml");
    if misnamed.exists() {
        return fault(&misnamed, "the file is not read", "move its settings to config.yaml");
    }
    let said = match fs::read(file) {
        Ok(bytes) => read_member_opt_outs(&file.to_string_lossy(), &bytes)?,
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return fault(file, &error.to_string(), "give yourself access to it"),
    };
    if said.is_none() && mark(machine).exists() {
        let help = "restore it, or delete ~/.teamai/opted-out if you meant that";
        return fault(file, "the file had an opt-out, and is now missing or empty", help);
    }
    Ok(said)
}
