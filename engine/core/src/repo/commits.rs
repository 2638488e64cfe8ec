//! The commits that a push would send, read for the secret gate. Only cleared ones can be pushed.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::slice;

use teamai_base::{Error, Result};
use teamai_schemas::listed;
use teamai_secrets::{Cleared, Gate, Leak, Outgoing, OutgoingPart, Written};

use super::batch::Batch;
use super::pointer::Pointer;
use super::program::{Git, complaint};

/// A branch's new commits, with all that they add.
pub struct Commits {
    tip: String,
    /// A full ref name.
    branch: String,
    written: Written,
    messages: Vec<u8>,
    /// Each version in each commit, since a push also sends what a later commit took out.
    files: Vec<SentFile>,
    /// The files that they delete, whose lines may have moved to another.
    deleted: Vec<Vec<u8>>,
    /// Those of `files` that go to Git LFS, and the git folder that has them.
    large: Option<(Vec<Pointer>, PathBuf)>,
}

struct SentFile {
    path: String,
    bytes: Vec<u8>,
    /// As each parent has it.
    earlier: Vec<Vec<u8>>,
}

/// What to push.
pub struct Push<'a> {
    pub tip: &'a str,
    /// A full ref name on the remote.
    pub branch: &'a str,
    /// Commits that the remote has.
    pub known: Vec<String>,
    pub written: Written,
}

impl Push<'_> {
    /// Reads the commits with `git`, and takes them through the gate. A secret refuses them, and
    /// `help` says what to do then.
    pub fn clear(
        &self,
        git: &dyn Fn() -> Git,
        gate: &Gate,
        help: &str,
    ) -> Result<Cleared<Commits>> {
        let commits = self.read(git).map_err(|why| {
            let message =
                format!("nothing was sent, since it cannot be checked for secrets: {why}");
            Error::failed(message, "Mend that, or push it yourself.")
        })?;
        // A file's name may be where the secret is.
        gate.clear(commits)
            .map_err(|leaks| Error::refused(gate.mask_page(&refusal(&leaks)).into_inner(), help))
    }

    fn read(&self, git: &dyn Fn() -> Git) -> Result<Commits, String> {
        let Self { tip, branch, written, .. } = *self;
        let git = || git().env("GIT_NO_REPLACE_OBJECTS", "1");
        let mut arguments = vec!["rev-list", tip, "--not"];
        arguments.extend(self.known.iter().map(String::as_str));
        let mut batch = Batch::start(git()).map_err(|error| error.to_string())?;
        let (mut messages, mut files, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
        let mut large = Vec::new();
        let git_folder = LazyCell::new(|| {
            let named = git().text(&["rev-parse", "--path-format=absolute", "--git-common-dir"]);
            PathBuf::from(named.unwrap_or_default())
        });
        // What leaves is the file, and not only its pointer.
        let resolve = |stored: Vec<u8>| match Pointer::parse(&stored) {
            Some(pointer) => pointer
                .read(slice::from_ref(&git_folder))
                .map_or((stored, None), |it| (it, Some(pointer))),
            None => (stored, None),
        };
        for commit in git().text(&[&arguments[..], &["--"]].concat())?.lines() {
            let object = batch.read(commit).map_err(|error| error.to_string())?;
            let message = object.windows(2).position(|it| it == b"\n\n").unwrap_or_default();
            messages.extend(&object[message..]);
            // For a merge, `-c` lists the files that differ from every parent.
            let asked = ["diff-tree", "-r", "-c", "-z", "--root", "--no-renames", "--no-commit-id"];
            let listing = git().run(&[&asked[..], &[commit]].concat())?;
            let listing = String::from_utf8_lossy(&listing);
            let mut fields = listing.split('\0');
            while let (Some(about), Some(path)) = (fields.next(), fields.next()) {
                // The modes, then the ids, each of every parent and then of the commit.
                let about: Vec<&str> = about.trim_start_matches(':').split(' ').collect();
                let (modes, ids) = about.split_at(about.len() / 2);
                let version = |(mode, id): (&&str, &&str)| match *mode {
                    "000000" | "160000" => Ok(None),
                    _ => batch.read(id).map(Some).map_err(|error| format!("{path}: {error}")),
                };
                let mut versions =
                    modes.iter().zip(ids).map(version).collect::<Result<Vec<_>, _>>()?;
                let (new, earlier) = (versions.pop().flatten(), versions.into_iter().flatten());
                let (path, earlier) = (path.to_owned(), earlier.map(|it| resolve(it).0).collect());
                match new.map(resolve) {
                    Some((bytes, pointer)) => {
                        large.extend(pointer);
                        files.push(SentFile { path, bytes, earlier });
                    }
                    None => deleted.extend(earlier),
                }
            }
        }
        let large = (!large.is_empty()).then(|| (large, git_folder.clone()));
        Ok(Commits {
            tip: tip.into(),
            branch: branch.into(),
            written,
            messages,
            files,
            deleted,
            large,
        })
    }
}

impl Outgoing for Commits {
    fn parts(&self) -> Vec<OutgoingPart<'_>> {
        let new = |path, bytes, written| OutgoingPart { path, bytes, earlier: Vec::new(), written };
        let branch = new("the branch's name", self.branch.as_bytes(), Written::ByTeamai);
        let message = new("the commit message", self.messages.trim_ascii(), self.written);
        let mut parts = vec![branch, message];
        for SentFile { path, bytes, earlier } in &self.files {
            parts.extend(earlier.is_empty().then(|| new(path, path.as_bytes(), Written::ByTeamai)));
            let earlier = earlier.iter().chain(&self.deleted).map(Vec::as_slice).collect();
            parts.push(OutgoingPart { path, bytes, earlier, written: self.written });
        }
        parts
    }
}

impl Commits {
    pub(super) fn tip(&self) -> &str {
        &self.tip
    }

    pub(super) fn branch(&self) -> &str {
        &self.branch
    }

    /// Pushes them, never by force. It succeeds only if the remote says that it has the tip.
    pub fn push(
        cleared: &Cleared<Self>,
        git: &dyn Fn() -> Git,
        remote: &str,
    ) -> Result<(), String> {
        if let Some((pointers, folder)) = &cleared.large {
            super::lfs::upload(pointers, folder, &cleared.tip, git, remote)?;
        }
        let refspec = format!("{}:{}", cleared.tip, cleared.branch);
        // The member's config could send tags and submodules along, which the gate has not seen.
        let words = [
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            remote,
            &refspec,
        ];
        let mut output = git().output(&words)?;
        let said = String::from_utf8_lossy(&output.stdout).into_owned();
        let status = said.lines().find_map(|line| line.split_once(&format!("\t{refspec}\t")));
        match status {
            Some(("!", reason)) => Err(format!("{reason}; {}", complaint(&output))),
            Some(_) if output.status.success() => Ok(()),
            _ if output.status.success() => Err("git sent nothing, and gave no reason".to_owned()),
            // Git has only these words for it, and a hook may explain itself on either stream.
            None if String::from_utf8_lossy(&output.stderr)
                .contains("error: failed to push some refs") =>
            {
                output.stderr.splice(0..0, said.trim_end().bytes().chain(*b"\n"));
                Err(format!("your pre-push hook refused it: {}", complaint(&output)))
            }
            _ => Err(complaint(&output)),
        }
    }
}

fn refusal(leaks: &[Leak]) -> String {
    let mut places: Vec<_> = leaks.iter().map(|it| (it.what(), &it.path, it.line)).collect();
    places.sort();
    places.dedup();
    let clauses = places.chunk_by(|a, b| a.0 == b.0).map(|same| {
        let lines = same.iter().map(|(_, path, line)| format!("{path}:{line}"));
        format!("{}: {}", same[0].0, listed(lines))
    });
    format!("nothing was sent: {}", Vec::from_iter(clauses).join("; "))
}
