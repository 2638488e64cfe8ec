//! `teamai.lock`: what `teamai packages` has installed on this machine.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::{Error, Result, disk};
use teamai_plans::Fingerprint;
use teamai_schemas::Address;

pub const LOCK_FILE: &str = "teamai.lock";
const FORMAT_VERSION: u64 = 1;

/// The contents of `teamai.lock`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PackageLock {
    format_version: u64,
    pub installed: Vec<InstalledPackage>,
}

/// One package that was installed.
#[derive(Serialize, Deserialize)]
pub(crate) struct InstalledPackage {
    pub package: Address,
    /// The project, for a package that is not for the whole machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    /// Of the declaration, which may hold a private address.
    pub declared: Fingerprint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The installer's own file that showed it. It is read again, to notice a removal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) witness: Option<PathBuf>,
    /// Whether the member had it before the team asked for it, so that it stays when it is dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) was_there: bool,
}

impl PackageLock {
    /// A damaged file, or one of the npm release, records nothing: installing again does no harm.
    pub(super) fn read(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).unwrap_or_default();
        let value: serde_yaml::Value = teamai_schemas::read_yaml("", &bytes).unwrap_or_default();
        teamai_base::state::check_version(file, value["formatVersion"].as_u64(), FORMAT_VERSION)?;
        let empty = Self { format_version: FORMAT_VERSION, installed: Vec::new() };
        Ok(serde_yaml::from_value(value).unwrap_or(empty))
    }

    /// The record of a package in a project, or for the whole machine, however it was declared.
    pub(super) fn of(
        &self,
        package: &Address,
        project: &Option<PathBuf>,
    ) -> Option<&InstalledPackage> {
        self.installed.iter().find(|it| (&it.package, &it.project) == (package, project))
    }

    /// The caller holds the home's lock.
    pub(super) fn edit(file: &Path, edit: impl FnOnce(&mut Vec<InstalledPackage>)) -> Result<()> {
        let mut lock = Self::read(file)?;
        edit(&mut lock.installed);
        lock.installed.sort_by(|a, b| (&a.package, &a.project).cmp(&(&b.package, &b.project)));
        let text = serde_yaml::to_string(&lock).map_err(std::io::Error::other);
        text.and_then(|text| disk::save(file, text.as_bytes())).map_err(Error::io("write", file))
    }
}
