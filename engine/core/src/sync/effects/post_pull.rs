//! `scripts.postPull`: when it is due, and the copy of the team repo that it runs in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use teamai_base::state::read_optional;
use teamai_base::{Error, Result, disk, real_path};
use teamai_plans::{Effect, EffectKind, EffectState, Fingerprint};
use teamai_schemas::{Address, Blobs, FileMode, Kind, TeamScript, TreeFile};

use super::fingerprint;
use crate::install::{Approvals, Baseline};
use crate::plan::{PlanFilter, Request};
use crate::repo::Store;
use crate::sync::Planner;
use crate::sync::prepared::PreparedPlan;

/// The team's script, due once an apply is done. Close the [`LockedState`] before running it.
#[derive(Clone, Debug)]
pub struct PostPull {
    script: String,
    clone: PathBuf,
    /// The export. The record and the lock lie beside it.
    folder: PathBuf,
    automatic: bool,
    attempt: Attempt,
}

/// The last run in one checkout.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Attempt {
    format_version: u32,
    commit: String,
    /// Of the team's files. Learnings, statistics and the like are not among them.
    files: Fingerprint,
    succeeded: bool,
}

impl Attempt {
    fn read(folder: &Path) -> Option<Self> {
        read_optional(&folder.with_extension("json"))
    }

    /// A script that failed must not fail again at every session start.
    fn is_final(&self, automatic: bool) -> bool {
        self.succeeded || automatic
    }
}

impl Planner<'_> {
    pub(super) fn add_post_pull(
        &self,
        prepared: &mut PreparedPlan,
        request: &Request,
    ) -> Result<()> {
        let PreparedPlan { plan, revision: Some(revision), parts, post_pull, .. } = prepared else {
            return Ok(());
        };
        let (Some(script), Some(part)) = (&revision.team.settings.post_pull, parts.first_mut())
        else {
            return Ok(());
        };
        let address = PostPull::address();
        let asks = self.install.config.approvals == Some(Approvals::Executables);
        let is_checkout = self.install.config.is_single_repo();
        let approving = match &request.filter {
            PlanFilter::Everything => false,
            PlanFilter::Waiting(Some(other)) if *other != address => return Ok(()),
            PlanFilter::Waiting(_) if asks || is_checkout => true,
            _ => return Ok(()),
        };
        let is_nested = self.machine.switched_on(PostPull::RUNNING);
        let Some(owner) = part.owners.last().filter(|_| !is_nested) else { return Ok(()) };
        let folder = self.install.data.join("applied").join(format!("post-pull-{:x}", owner.id));
        let (commit, last) = (&revision.commit, Attempt::read(&folder));
        let settled = last.as_ref().filter(|last| last.is_final(request.automatic));
        if settled.is_some_and(|last| last.commit == *commit) {
            return Ok(());
        }
        let store = self.install.store()?;
        let files = store.files(commit)?;
        let all = version(files.iter(), script);
        if settled.is_some_and(|last| last.files == all) {
            return Ok(());
        }
        // What an approval covers.
        let blobs = store.blobs()?;
        let code_version =
            |files: &[TreeFile]| version(script.code(files, &blobs).into_iter(), script);
        let code = code_version(&files);
        let approved =
            self.ledger.approvals(&owner.install)?.get(&address.to_string()) == Some(&code);
        let baseline = Baseline::new(self.install, &store, None);
        let is_teams = || {
            baseline.revision().is_some_and(|base| {
                base.team.settings.post_pull.as_ref() == Some(script)
                    && store.files(&base.commit).is_ok_and(|all| code_version(&all) == code)
            })
        };
        let is_foreign = is_checkout && !approved && !is_teams();
        if approving && (approved || !(asks || is_foreign)) {
            return Ok(());
        }

        let command = ["node", "--", &script.path].map(str::to_owned);
        let mut effect = Effect::new(address.clone(), EffectKind::RunScript, &command);
        if request.diffs {
            let old = last.as_ref().and_then(|last| store.files(&last.commit).ok());
            effect.diff = diff(&blobs, [&old.unwrap_or_default(), &files], script);
        }
        if (asks && request.automatic && !approved) || (is_foreign && !request.overrules(&baseline))
        {
            effect.set(EffectState::NeedsApproval, "");
        } else if plan.incomplete() {
            effect.set(EffectState::Held, PostPull::INCOMPLETE);
        } else if owner.applied.as_ref() != Some(commit) {
            effect.set(EffectState::Held, "it runs after the next pull");
        } else {
            if last.is_some_and(|last| last.files == all) {
                effect.set(EffectState::Planned, "again, since its last run failed");
            }
            plan.digest = fingerprint([plan.digest.0, all.0]);
            let (commit, automatic) = (commit.clone(), request.automatic);
            let attempt = Attempt { format_version: 1, commit, files: all, succeeded: false };
            let (script, clone) = (script.path.clone(), part.clone.clone());
            *post_pull = Some(PostPull { script, clone, folder, automatic, attempt });
        }
        if !approved && effect.state != EffectState::NeedsApproval {
            part.approvals.push((address, code));
        }
        plan.effects.push(effect);
        Ok(())
    }
}

impl PostPull {
    /// The variable that tells a teamai started by the script not to run the script again.
    pub const RUNNING: &str = "TEAMAI_IN_POST_PULL";
    const INCOMPLETE: &str = "it runs after a pull without errors";

    /// Its name in plans and approvals.
    pub fn address() -> Address {
        Address::new(Kind::Script, "postPull")
    }

    /// The paths at which the script's old and new code differ, each with its two files. The script
    /// comes first and then its folder, since a long diff is cut.
    pub fn changed_code<'a>(
        script: &TeamScript,
        code: [&[&'a TreeFile]; 2],
    ) -> Vec<(&'a str, [Option<&'a TreeFile>; 2])> {
        let mut files: BTreeMap<_, [Option<&TreeFile>; 2]> = BTreeMap::new();
        for (at, file) in [0, 1].into_iter().flat_map(|at| code[at].iter().map(move |it| (at, *it)))
        {
            let place = (file.path != script.path, !script.is_beside(file), &*file.path);
            files.entry(place).or_default()[at] = Some(file);
        }
        let changed = files.into_iter().filter(|(_, [was, is])| was != is);
        changed.map(|((.., path), sides)| (path, sides)).collect()
    }

    /// The script, unless the apply that led to `plan` left something undone.
    pub fn after(self, plan: &mut teamai_plans::Plan) -> Option<Self> {
        if !plan.incomplete() {
            return Some(self);
        }
        let scripts = plan.effects.iter_mut().filter(|effect| effect.kind == EffectKind::RunScript);
        scripts.for_each(|effect| effect.set(EffectState::Held, Self::INCOMPLETE));
        None
    }

    /// Exports the commit, and calls `start` with that folder and the script's path in it. `start`
    /// says whether it succeeded. It is not called if another teamai has run the script meanwhile.
    pub fn run(mut self, start: impl FnOnce(&Path, &str) -> bool) -> Result<()> {
        let _turn = disk::lock(&self.folder.with_extension("lock"), || {})?;
        let last = Attempt::read(&self.folder).filter(|last| last.files == self.attempt.files);
        if last.is_some_and(|last| last.is_final(self.automatic)) {
            return Ok(());
        }
        self.record()?;
        let store = Store::open(&self.clone)?;
        export(&store.files(&self.attempt.commit)?, &store.blobs()?, &self.folder)
            .map_err(Error::io("write", &self.folder))?;
        self.attempt.succeeded = start(&self.folder, &self.script);
        self.record()
    }

    fn record(&self) -> Result<()> {
        let file = self.folder.with_extension("json");
        // A torn record only makes the script run again.
        let bytes = serde_json::to_vec(&self.attempt).unwrap_or_default();
        fs::write(&file, bytes).map_err(Error::io("write", &file))
    }
}

fn version<'a>(files: impl Iterator<Item = &'a TreeFile>, script: &TeamScript) -> Fingerprint {
    let line =
        |file: &TreeFile| format!("{} {} {}", String::from(file.id), file.mode as u8, file.path);
    fingerprint(files.map(line).chain([script.path.clone(), String::from(script.blob)]))
}

/// How the script's code changed from the old files to the new.
fn diff(blobs: &dyn Blobs, [old, new]: [&[TreeFile]; 2], script: &TeamScript) -> Option<String> {
    let [was, mut is] = [old, new].map(|files| script.code(files, blobs));
    // At first all code in the repo is new, and most of it is none of the script's.
    is.retain(|file| !old.is_empty() || script.is_beside(file));
    let mut text = String::new();
    for (path, sides) in PostPull::changed_code(script, [&was, &is]) {
        let [was, is] =
            sides.map(|file| file.and_then(|it| blobs.read(&it.id).ok()).unwrap_or_default());
        text += &format!("{path}\n{}", teamai_plans::diff(&was, &is));
    }
    Some(text).filter(|text| !text.is_empty())
}

/// Replaces `folder` with these files. Nothing is written outside it, and no link leads out of it.
fn export(files: &[TreeFile], blobs: &dyn Blobs, folder: &Path) -> io::Result<()> {
    if folder.symlink_metadata().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    disk::private_folders(folder)?;
    let wanted =
        |file: &&TreeFile| file.mode != FileMode::Submodule && teamai_base::is_inside(&file.path);
    let mut links = Vec::new();
    for file in files.iter().filter(wanted) {
        let (path, bytes) = (folder.join(&file.path), blobs.read(&file.id)?);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if file.mode == FileMode::Symlink {
            links.push((path, String::from_utf8_lossy(&bytes).into_owned()));
            continue;
        }
        fs::write(&path, bytes)?;
        #[cfg(unix)]
        if file.mode == FileMode::Executable {
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    // Last, so that nothing is written through one. Windows lets few users make a link.
    for (path, target) in &links {
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, path)?;
        #[cfg(windows)]
        let _ = std::os::windows::fs::symlink_file(target, path);
    }
    let root = real_path(folder);
    let is_inside =
        |path: &Path| dunce::canonicalize(path).is_ok_and(|real| real.starts_with(&root));
    links.retain(|(path, _)| !is_inside(path) && path.is_symlink());
    links.iter().try_for_each(|(path, _)| fs::remove_file(path))
}
