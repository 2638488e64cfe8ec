//! A view of a repo in which git cannot show a denied file, whatever options it is given.
//!
//! It is a temporary worktree folder that borrows the repo's objects and refs. Its own refs replace
//! each version of a denied file with a note, and its index says that those files are unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Denied;
use super::repos::git_folders;
use crate::Setup;

const NOTE: &str = "[the team's permissions keep this file from you]\n";
/// Refs below `refs/worktree/` are kept in the worktree's own folder.
const REPLACEMENTS: &str = "refs/worktree/denied/";
/// Of an empty file, in SHA-1 and SHA-256. Replacing it would change every other empty file too.
const EMPTY_BLOBS: [&str; 2] = [
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];

pub(crate) struct GitView<'a> {
    setup: &'a Setup,
    folder: tempfile::TempDir,
    top: &'a Path,
    /// The checkout's git folder, and the one that has its objects.
    own: PathBuf,
    common: PathBuf,
    /// The versions of denied files that the index has.
    staged: BTreeSet<String>,
}

impl<'a> GitView<'a> {
    /// With the index alone. `None` if nothing is denied, or there is no checkout.
    pub(crate) fn open(setup: &'a Setup, denied: &Denied<'_>) -> io::Result<Option<Self>> {
        let mut checkouts = setup.machine.cwd.ancestors().map(|top| (top, git_folders(top)));
        let checkout = checkouts
            .find(|(_, folders)| folders.first().is_some_and(|it| it.join("HEAD").exists()));
        let Some((top, folders)) = checkout.filter(|_| !denied.is_empty()) else { return Ok(None) };
        let (own, common) = (folders[0].clone(), folders[folders.len() - 1].clone());
        let folder = tempfile::Builder::new().prefix("teamai-git-").tempdir()?;
        let mut view = Self { setup, folder, top, own, common, staged: BTreeSet::new() };
        view.copy("index")?;
        let mut paths = Vec::new();
        for entry in view.git(&["ls-files", "--stage", "-z"], b"")?.split(|byte| *byte == 0) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let about = String::from_utf8_lossy(&entry[..tab]);
            if let [_, id, stage] = about.split(' ').collect::<Vec<_>>()[..]
                && denied.covers(&top.join(&*String::from_utf8_lossy(&entry[tab + 1..])))
            {
                view.staged.insert(id.to_owned());
                // A file in conflict cannot be called unchanged, so it leaves the index.
                paths.push((stage == "0", [&entry[tab + 1..], b"\0"].concat()));
            }
        }
        for (is_merged, change) in [(true, "--assume-unchanged"), (false, "--force-remove")] {
            let chosen = paths.iter().filter(|it| it.0 == is_merged);
            let listed: Vec<u8> = chosen.flat_map(|it| it.1.clone()).collect();
            if !listed.is_empty() {
                view.git(&["update-index", "--no-split-index", change, "-z", "--stdin"], &listed)?;
            }
        }
        Ok(Some(view))
    }

    /// The checkout's index and the view's, if they differ. With the view's, git does not take a
    /// file that the sandbox shows as empty for one whose lines were all deleted.
    pub(crate) fn indexes(&self) -> Option<(PathBuf, PathBuf)> {
        (!self.staged.is_empty())
            .then(|| (self.own.join("index"), self.folder.path().join("index")))
    }

    /// Completes the view, and gives the variables that make git use it.
    pub(crate) fn variables(&self, denied: &Denied<'_>) -> io::Result<BTreeMap<String, String>> {
        let mut ids = self.committed(denied)?;
        ids.extend(self.staged.iter().cloned());
        ids.retain(|id| !EMPTY_BLOBS.contains(&id.as_str()) && id.contains(|c| c != '0'));

        let folder = self.folder.path();
        for entry in self.own.read_dir()?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_state = name.ends_with("HEAD") || name.starts_with("sharedindex.");
            if is_state || name == "config.worktree" {
                self.copy(&name)?;
            }
        }
        self.copy("logs/HEAD")?;
        for table in self.own.join("reftable").read_dir().into_iter().flatten().flatten() {
            self.copy(&format!("reftable/{}", table.file_name().to_string_lossy()))?;
        }
        fs::create_dir_all(folder.join("objects/info"))?;
        let line = |path: &Path| [path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        fs::write(folder.join("objects/info/alternates"), line(&self.common.join("objects")))?;
        fs::write(folder.join("commondir"), line(&self.common))?;

        let text = |path: &Path| path.to_string_lossy().into_owned();
        let variables = BTreeMap::from([
            ("GIT_DIR".to_owned(), text(folder)),
            ("GIT_WORK_TREE".to_owned(), text(self.top)),
            ("GIT_INDEX_FILE".to_owned(), text(&folder.join("index"))),
            ("GIT_OBJECT_DIRECTORY".to_owned(), text(&folder.join("objects"))),
            ("GIT_REPLACE_REF_BASE".to_owned(), REPLACEMENTS.to_owned()),
        ]);
        let inside = |arguments: &[&str], input: &[u8]| {
            run(self.command(arguments)?.envs(&variables), input)
        };
        let note = inside(&["hash-object", "-w", "--stdin"], NOTE.as_bytes())?;
        let note = String::from_utf8_lossy(&note);
        let refs: String =
            ids.iter().map(|id| format!("update {REPLACEMENTS}{id} {note}")).collect();
        inside(&["update-ref", "--stdin"], refs.as_bytes())?;
        Ok(variables)
    }

    /// Each version of a denied file in any commit, stash or reflog.
    fn committed(&self, denied: &Denied<'_>) -> io::Result<BTreeSet<String>> {
        // Git narrows by the last part of each pattern, and `denied` decides.
        let names = denied
            .names()
            .flat_map(|name| ["", "/**"].map(|end| format!(":(glob,icase)**/{name}{end}")));
        let names: Vec<String> = names.filter(|_| !denied.covers(self.top)).collect();
        let about_names = |command: &str, input: &[u8]| {
            let words = command.split(' ').chain(names.iter().map(String::as_str));
            self.git(&Vec::from_iter(words), input)
        };
        let commits = about_names("rev-list --all --reflog --full-history --", b"")?;
        let listing = "diff-tree --stdin -r -m -z --root --no-renames --no-commit-id --";
        let listing = about_names(listing, &commits)?;
        let listing = String::from_utf8_lossy(&listing);
        let (mut fields, mut ids) = (listing.split('\0'), BTreeSet::new());
        while let (Some(about), Some(path)) = (fields.next(), fields.next()) {
            if let [old_mode, new_mode, old, new, _] =
                about.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
                && denied.covers(&self.top.join(path))
            {
                let files =
                    [(old_mode, old), (new_mode, new)].into_iter().filter(|it| it.0 != "160000");
                ids.extend(files.map(|(_, id)| id.to_owned()));
            }
        }
        Ok(ids)
    }

    fn copy(&self, name: &str) -> io::Result<()> {
        let (from, to) = (self.own.join(name), self.folder.path().join(name));
        if from.is_file() {
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::copy(&from, &to)?;
            // Git doubts an entry that is as new as its index.
            fs::File::options().write(true).open(to)?.set_modified(from.metadata()?.modified()?)?;
        }
        Ok(())
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
        run(self.command(arguments)?.env("GIT_INDEX_FILE", self.folder.path().join("index")), input)
    }

    /// It runs outside the sandbox, so nothing that a config names may run.
    fn command(&self, arguments: &[&str]) -> io::Result<Command> {
        let program = super::program("git", self.setup);
        let mut git = Command::new(program.ok_or_else(|| io::Error::other("git is not on PATH"))?);
        let variables =
            self.setup.machine.variables.iter().filter(|(name, _)| !is_gits_place(name));
        git.env_clear().envs(variables).env("GIT_NO_LAZY_FETCH", "1").current_dir(self.top);
        git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]).args(arguments);
        Ok(git)
    }
}

/// Whether a variable would point git at another repo, or past the replacements.
pub(crate) fn is_gits_place(name: &str) -> bool {
    name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG") && name != "GIT_EXEC_PATH"
}

fn run(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    let output = command.stdin(stdin).output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
