//! The delivered copies that the member has edited.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_base::Result;
use teamai_core::ledger::Ledger;
use teamai_core::plan::{Step, Texts, current_bytes, earlier_wants, read_file, unit};
use teamai_core::sync::Given;
use teamai_plans::{Fingerprint, Found, Place};
use teamai_providers::{Facts, Links, Support, relink, unescaped};
use teamai_schemas::{Address, Blobs, Kind};

use super::{Scan, Staying, skill};
use crate::private_files::PrivateFiles;

/// One tool's copy of one resource.
pub(super) struct EditedCopy {
    /// A skill's folder, or the file.
    pub(super) path: PathBuf,
    pub(super) tools: Arc<[String]>,
    pub(super) files: Vec<EditedFile>,
}

impl EditedCopy {
    /// Puts the team's own spelling back wherever delivery rewrote a link or escaped a word.
    pub(super) fn restore_spelling(&mut self, address: &Address, links: &Links, facts: &Facts<'_>) {
        let is_skill = address.kind() == Kind::Skill;
        for file in self.files.iter_mut().filter(|file| !is_skill || file.name == "SKILL.md") {
            // The links of an agent start at the project, as from any folder outside it.
            let folder = file.place.path.parent().filter(|_| address.kind() != Kind::Agent);
            let back = relink(links, address, folder.unwrap_or(Path::new("")), facts).reversed();
            let tools = if is_skill { &[][..] } else { &self.tools };
            let texts = file.delivered.iter_mut().chain(&mut file.edited).map(|(bytes, _)| bytes);
            for bytes in texts.chain(&mut file.newest) {
                if let Ok(text) = str::from_utf8(bytes) {
                    *bytes = back.text(&unescaped(text, tools)).into_owned().into();
                }
            }
        }
    }
}

/// One file of such a copy.
pub(super) struct EditedFile {
    pub(super) place: Place,
    /// Its path in a skill. For other kinds, a file name whose ending tells the syntax.
    pub(super) name: String,
    /// Each with whether it is executable. `None` does not exist.
    pub(super) delivered: Option<(Vec<u8>, bool)>,
    pub(super) edited: Option<(Vec<u8>, bool)>,
    /// What would be delivered now.
    pub(super) newest: Option<Vec<u8>>,
    pub(super) found: Option<Fingerprint>,
}

impl EditedFile {
    /// A file that was never delivered. `None` unless it is a plain one.
    pub(super) fn added(path: PathBuf, name: String) -> Option<Self> {
        let (observed, content) = read_file(&path).ok()?;
        let Found::Content(found) = observed.found else { return None };
        let (place, edited) = (Place { path, entry: None }, Some(content));
        Some(Self { place, name, delivered: None, edited, newest: None, found: Some(found) })
    }

    pub(super) fn given(&self) -> Option<Given> {
        Some(Given { place: self.place.clone(), fingerprint: self.found? })
    }
}

/// Each edited copy, by its resource. `staying` gets the files of skills that stay on this machine.
pub(super) fn edited(
    scan: &Scan<'_>,
    ledger: &Ledger,
    steps: &[Step],
    staying: &mut Staying,
) -> Result<BTreeMap<Address, Vec<EditedCopy>>> {
    let Scan { site, store, revision, .. } = *scan;
    let (blobs, commit) = (store.blobs()?, &revision.commit);
    let texts = Texts { ledger, blobs: Some(&blobs as &dyn Blobs) };
    let units = steps.iter().filter(|step| {
        let address = &step.subject().resource;
        Support::of(address).is_none()
            && matches!(address.kind(), Kind::Skill | Kind::Rule | Kind::Agent)
    });
    let units = teamai_base::lists::grouped(units.map(|step| (unit(step), step)));
    let mut all: BTreeMap<Address, Vec<EditedCopy>> = BTreeMap::new();
    for ((root, address), steps) in units {
        // What was never delivered is the member's own, and what is gone altogether is no edit.
        let is_main = |step: &&&Step| {
            address.kind() != Kind::Skill
                || step.place.path.ends_with(format!("{}/SKILL.md", address.name()))
        };
        let present = |step: &&Step| {
            step.before.is_some() && matches!(step.observed.found, Found::Content(_))
        };
        let Some(main) = steps.iter().filter(is_main).copied().find(present) else { continue };
        let folder =
            (address.kind() == Kind::Skill).then(|| PathBuf::from(&root).join(address.name()));
        let file = |step: &&Step| {
            let found = match step.observed.found {
                Found::Content(found) => Some(found),
                Found::Nothing => None,
                _ => return None,
            };
            let [recorded, wanted] =
                [step.before.as_ref(), step.desired()].map(|record| record.map(|r| r.fingerprint));
            (found != recorded && found != wanted).then_some(())?;
            let name = match (&folder, &step.place.entry) {
                (Some(folder), _) => {
                    step.place.path.strip_prefix(folder).ok()?.to_string_lossy().replace('\\', "/")
                }
                (None, Some(_)) => "entry.json".to_owned(),
                (None, None) => step.place.path.file_name()?.to_string_lossy().into_owned(),
            };
            let was_executable = cfg!(unix) && recorded.is_some_and(|it| it == it.executable(true));
            let delivered = match &step.before {
                Some(record) => Some((texts.delivered(record)?, was_executable)),
                None => None,
            };
            let edited = found.and_then(|_| current_bytes(&step.place, step.subject()));
            let (place, newest) = (step.place.clone(), texts.desired(step));
            Some(EditedFile { place, name, delivered, edited, newest, found })
        };
        let mut files: Vec<EditedFile> = steps.iter().filter_map(file).collect();
        if let Some(folder) = &folder {
            let known: HashSet<_> =
                steps.iter().flat_map(|step| step.place.path.ancestors()).collect();
            let mut sources = revision.team.resources.iter().filter(|own| own.address == address);
            let in_team = sources.next().map(skill::folder).unwrap_or_default();
            let private = LazyCell::new(|| {
                PrivateFiles::of(folder, &in_team, &|path| Some(store.file(commit, path).ok()??.0))
            });
            let stays = |name: &str| private.stays(name).map(str::to_owned);
            let (added, names) = skill::files_in(folder, &stays, &|path| !known.contains(path));
            files.extend(added);
            staying.entry(address.clone()).or_default().extend(names);
            files.retain(|file| file.name != skill::CONTRIBUTORS);
        }
        if !files.is_empty() {
            let path = folder.unwrap_or_else(|| main.place.path.clone());
            let tools = main.subject().tools.clone();
            all.entry(address).or_default().push(EditedCopy { path, tools, files });
        }
    }

    // A copy that went back to an older delivery would undo what the team did since.
    if !all.is_empty() {
        let earlier = earlier_wants(site, store, &all.keys().cloned().collect(), commit, None)?;
        let earlier: HashSet<_> =
            earlier.wants.iter().map(|want| (&want.place, Some(want.record.fingerprint))).collect();
        all.retain(|_, copies| {
            copies.retain_mut(|copy| {
                copy.files.retain(|file| !earlier.contains(&(&file.place, file.found)));
                !copy.files.is_empty()
            });
            !copies.is_empty()
        });
    }
    Ok(all)
}
