//! Brings over what the npm release kept for itself: its config, its clone, and the edits there.

use std::fs;
use std::path::Path;

use teamai_base::{Error, Machine, Result, Workspace, disk};
use teamai_core::install::FOUND_FILE;
use teamai_core::plan::read_file;
use teamai_core::repo::seed;
use teamai_core::sync::needs_takeover;
use teamai_core::{Git, Install};
use teamai_publish::Drafts;

/// In the data folder, once the old clone's commits and edits have been read.
const READ_FILE: &str = "applied/npm-clone-read";

/// Prepares each install that governs the current directory for its take-over. A dry run takes only
/// the old clone's commits, as a fetch would. An install that cannot be read is the command's to report.
pub fn migrate(machine: &Machine, dry_run: bool) -> Result<()> {
    let Ok(nearest) = Install::find(machine) else { return Ok(()) };
    if let Some(workspace) = nearest.workspace.as_ref().filter(|_| !nearest.saved && !dry_run) {
        adopt_config(machine, workspace)?;
    }
    let all = Install::enclosing(machine).into_iter().flatten().chain([nearest]);
    all.into_iter().try_for_each(|install| read_old_clone(&install, dry_run))
}

/// Copies a project's config from an older data folder to today's, once.
pub(crate) fn adopt_config(machine: &Machine, workspace: &Workspace) -> Result<()> {
    let Some((old, _)) = teamai_core::install::older_config(machine, workspace)? else {
        return Ok(());
    };
    let bytes = fs::read(&old).map_err(Error::io("read", &old))?;
    let _lock = disk::lock(&machine.data().join("lock"), || {})?;
    let anchor = workspace.main.as_os_str().as_encoded_bytes();
    for (name, bytes) in [("anchor", anchor), ("config.yaml", &bytes), (FOUND_FILE, b"")] {
        let path = workspace.data.join(name);
        disk::save(&path, bytes).map_err(Error::io("write", &path))?;
    }
    Ok(())
}

/// Takes the old clone's commits, so that a take-over needs no network, and makes drafts of its edits.
pub(crate) fn read_old_clone(install: &Install, dry_run: bool) -> Result<()> {
    let read = install.data.join(READ_FILE);
    let old = install.config.old_clone().filter(|_| !install.config.is_single_repo());
    let is_due =
        |old: &&Path| needs_takeover(install) && old.join(".git").exists() && !read.exists();
    let Some(old) = old.filter(is_due) else { return Ok(()) };
    tracing::debug!(old = %old.display(), "reading the npm release's clone");
    seed(old, &install.clone)?;
    if !dry_run {
        draft_edits(install, old)?;
        disk::touch_private(&read).map_err(Error::io("write", &read))?;
    }
    Ok(())
}

fn draft_edits(install: &Install, old: &Path) -> Result<()> {
    let git = |words: &[&str]| {
        let quiet = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
        Git::in_folder(old).offline().run(&[&quiet[..], words].concat()).ok()
    };
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
    let listed = git(&status).unwrap_or_default();
    let drafts = Drafts::of(install);
    let drafted: Vec<String> = drafts.list()?.into_iter().map(|draft| draft.path).collect();
    for line in String::from_utf8_lossy(&listed).split_terminator('\0') {
        let Some(path) = line.get(3..).filter(|path| is_drafted(path)) else { continue };
        let base = git(&["cat-file", "blob", &format!("HEAD:{path}")]);
        let Ok((sight, (bytes, executable))) = read_file(&old.join(path)) else { continue };
        let content = match sight.found {
            teamai_plans::Found::Content(_) => Some(bytes),
            teamai_plans::Found::Nothing => None,
            _ => continue,
        };
        if base != content && !drafted.iter().any(|other| other == path) {
            let executable = executable && base.is_none();
            drafts.put(path, base.as_deref(), content.as_deref(), executable)?;
        }
    }
    Ok(())
}

/// Reports and learnings have branches of their own, and never go through a pull request.
fn is_drafted(path: &str) -> bool {
    teamai_core::repo::is_read(path)
        && !path.contains('\\')
        && !path.ends_with(".DS_Store")
        && !path.ends_with('/')
}
