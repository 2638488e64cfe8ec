//! The team's and the built-in skills as files, in `~/.teamai/cache/skills/<hash>/<name>/`.
//!
//! A version appears by one rename and never changes, so runs share it without a lock.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use sha2::{Digest, Sha256};
use teamai_base::disk::{paths_in, read_plain};
use teamai_base::{Error, Result, disk};
use teamai_schemas::{Skill, SkillFile};

use super::{MAIN, SkillCopy, SkillOrigin};
use crate::Setup;

/// Beside a skill's folder. Its time says when that version was last used.
const STAMP: &str = ".used";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Another project, or a chat that is still open, may use a version that this run does not.
const KEPT_DAYS: u32 = 14;

const BUILT_IN: [(&str, &str); 6] = [
    ("code-review", include_str!("built_in/code-review.md")),
    ("git-workflow", include_str!("built_in/git-workflow.md")),
    ("mcp-integration", include_str!("built_in/mcp-integration.md")),
    ("p0-agent-harness", include_str!("built_in/p0-agent-harness.md")),
    ("refactoring", include_str!("built_in/refactoring.md")),
    ("testing", include_str!("built_in/testing.md")),
];

/// A skill that has no folder until it is unpacked.
pub(super) struct Packed<'a> {
    name: &'a str,
    content: Content<'a>,
}

enum Content<'a> {
    Team(&'a Skill),
    BuiltIn(&'static str),
}

impl<'a> Packed<'a> {
    pub(super) fn all(setup: &'a Setup) -> impl Iterator<Item = Self> {
        let team = setup.resources.skills.iter();
        let team = team.map(|(name, it)| Self { name, content: Content::Team(it) });
        team.chain(BUILT_IN.map(|(name, text)| Self { name, content: Content::BuiltIn(text) }))
    }

    pub(super) fn origin(&self) -> SkillOrigin {
        match self.content {
            Content::Team(_) => SkillOrigin::Team,
            Content::BuiltIn(_) => SkillOrigin::BuiltIn,
        }
    }

    pub(super) fn folder(&self, setup: &Setup) -> PathBuf {
        let mut hash = Sha256::new_with_prefix(format!("{}\0", self.name));
        match self.content {
            Content::BuiltIn(text) => hash.update(text),
            Content::Team(skill) => {
                for file in &skill.files {
                    hash.update(format!("{}\0{}\0", file.path, file.executable));
                    hash.update(file.blob.as_bytes());
                }
                hash.update(skill.repaired.as_deref().unwrap_or_default());
            }
        }
        cache(setup).join(hex::encode(&hash.finalize()[..8])).join(self.name)
    }

    pub(super) fn copy(&self, setup: &Setup) -> SkillCopy {
        let mut copy = SkillCopy::new(self.name, self.origin(), self.folder(setup));
        copy.path.take_if(|path| !path.is_file());
        match self.content {
            Content::Team(skill) => copy.described(&skill.description),
            Content::BuiltIn(text) => copy.read(text.as_bytes()),
        }
    }

    /// The bytes of its `SKILL.md`.
    pub(super) fn main(&self, setup: &Setup) -> Result<Vec<u8>> {
        match self.content {
            Content::BuiltIn(text) => Ok(text.into()),
            Content::Team(skill) => {
                let main = skill.files.iter().find(|file| file.path == MAIN);
                main.map_or(Ok(Vec::new()), |file| bytes_of(setup, skill, file))
            }
        }
    }

    fn write(&self, setup: &Setup, folder: &Path) -> Result<()> {
        let put = |path: &str, bytes: &[u8], executable| {
            let path = folder.join(path);
            create(&path, bytes, executable).map_err(Error::io("write", &path))
        };
        match self.content {
            Content::BuiltIn(text) => put(MAIN, text.as_bytes(), false),
            Content::Team(skill) => skill.files.iter().try_for_each(|file| {
                put(&file.path, &bytes_of(setup, skill, file)?, file.executable)
            }),
        }
    }
}

fn cache(setup: &Setup) -> PathBuf {
    setup.machine.data().join("cache").join("skills")
}

fn bytes_of(setup: &Setup, skill: &Skill, file: &SkillFile) -> Result<Vec<u8>> {
    match skill.repaired.as_deref().filter(|_| file.path == MAIN) {
        Some(text) => Ok(text.into()),
        None => setup.resources.read(&file.blob),
    }
}

fn create(path: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    if path.components().any(|part| part == std::path::Component::ParentDir) {
        return Err(io::Error::other("the path leaves the skill's folder"));
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // On a disk that ignores case, the later of two files wins.
    _ = fs::remove_file(path);
    let mode = disk::StagedMode::Returned(if executable { 0o755 } else { 0o644 });
    disk::write_new(path, bytes, mode, false)
}

/// Whether `folder` holds each file of the team's skill, as an apply writes it.
pub(super) fn is_copy(skill: &Skill, folder: &Path) -> bool {
    skill.files.iter().all(|file| {
        let Some(bytes) = read_plain(&folder.join(&file.path)) else { return false };
        let is_repair =
            file.path == MAIN && skill.repaired.as_ref().is_some_and(|it| it.as_bytes() == bytes);
        let blob = [format!("blob {}\0", bytes.len()).as_bytes(), &bytes[..]].concat();
        is_repair || <sha1::Sha1 as sha1::Digest>::digest(blob)[..] == *file.blob.as_bytes()
    })
}

/// Unpacks those of the `wanted` skills whose folders are the cache's.
pub(super) fn unpack(setup: &Setup, wanted: &[SkillCopy]) -> Result<()> {
    let (cache, mut is_due) = (cache(setup), false);
    for packed in Packed::all(setup) {
        let folder = packed.folder(setup);
        let is_wanted = wanted.iter().any(|copy| copy.folder == folder);
        let Some(version) = folder.parent().filter(|_| is_wanted) else { continue };
        let is_there = || folder.join(MAIN).is_file();
        if is_there() {
            if idle(version).is_none_or(|idle| idle > DAY) {
                is_due |= fs::write(version.join(STAMP), "\n").is_ok();
            }
            continue;
        }
        fs::create_dir_all(&cache).map_err(Error::io("create", &cache))?;
        let draft = tempfile::tempdir_in(&cache).map_err(Error::io("write to", &cache))?;
        packed.write(setup, &draft.path().join(packed.name))?;
        fs::write(draft.path().join(STAMP), "\n").map_err(Error::io("write to", &cache))?;
        // Another run may have been faster, or someone has deleted a part of this version.
        if fs::rename(draft.path(), version).is_err() && !is_there() {
            discard(&cache, version);
            let moved = fs::rename(draft.path(), version);
            let moved = moved.or_else(|error| is_there().then_some(()).ok_or(error));
            moved.map_err(Error::io("create", version))?;
        }
        is_due = true;
    }
    if is_due {
        let old = paths_in(&cache).filter(|it| idle(it).is_some_and(|idle| idle > DAY * KEPT_DAYS));
        old.for_each(|version| discard(&cache, &version));
    }
    Ok(())
}

/// How long ago it was used. What a killed run has left has no stamp.
fn idle(version: &Path) -> Option<Duration> {
    let about = version.join(STAMP).metadata().or_else(|_| version.symlink_metadata());
    about.ok()?.modified().ok()?.elapsed().ok()
}

/// Moves it away first, so that no run finds half of it.
fn discard(cache: &Path, version: &Path) {
    if let Ok(bin) = tempfile::tempdir_in(cache) {
        let _ = fs::rename(version, bin.path().join("old"));
    }
}
