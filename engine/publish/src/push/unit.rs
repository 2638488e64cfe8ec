//! One resource's files, compared across commits and namespaces.

use std::collections::BTreeMap;

use teamai_base::Result;
use teamai_core::repo::Store;
use teamai_schemas::{BlobId, FileMode, Kind};

use crate::overlay::blob_id;

/// By what follows the stem in a file's path: its bytes, and whether it is executable.
pub(super) type Version = BTreeMap<String, (Vec<u8>, bool)>;
/// A [`Version`] by git ids.
pub(super) type Ids = BTreeMap<String, (BlobId, bool)>;

/// It changes with every push, so it tells nothing about who has whose work.
pub(super) const CONTRIBUTORS: &str = "/CONTRIBUTORS";

/// What ends the path of a resource's main file.
fn endings(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Skill => &["/SKILL.md"],
        Kind::Agent => &[".yaml", ".yml", ".agent.md", ".md"],
        _ => &[".md"],
    }
}

/// A skill's folder, or else the file without its ending.
pub(super) fn stem(kind: Kind, main: &str) -> &str {
    endings(kind).iter().find_map(|ending| main.strip_suffix(ending)).unwrap_or(main)
}

pub(super) fn ids(version: &Version) -> Ids {
    let id = |(name, (bytes, executable)): (&String, &(Vec<u8>, bool))| {
        Some((name.clone(), (blob_id(bytes)?, *executable)))
    };
    version.iter().filter_map(id).collect()
}

/// A team's files at one commit.
pub(super) struct Tree<'a> {
    pub(super) store: &'a Store,
    pub(super) commit: String,
    prefix: &'a str,
    /// From the team's root. Links and submodules are left out.
    pub(super) files: Ids,
}

impl<'a> Tree<'a> {
    /// The team is at `prefix`, and only paths that start with `part` are listed.
    pub(super) fn at(store: &'a Store, commit: &str, prefix: &'a str, part: &str) -> Result<Self> {
        let wanted = format!("{prefix}{part}");
        let keep = |path: &str| path.starts_with(&wanted) || wanted.starts_with(path);
        let files = store.some_files(commit, &keep, None)?.into_iter().filter_map(|file| {
            let plain = matches!(file.mode, FileMode::Regular | FileMode::Executable);
            let path = file.path.strip_prefix(prefix).filter(|_| plain)?;
            Some((path.to_owned(), (file.id, file.mode == FileMode::Executable)))
        });
        Ok(Self { store, commit: commit.to_owned(), prefix, files: files.collect() })
    }

    pub(super) fn ids(&self, kind: Kind, stem: &str) -> Ids {
        let near = self.files.range(stem.to_owned()..);
        let near = near.map_while(|(path, file)| Some((path.strip_prefix(stem)?, file)));
        let belongs = |name: &str| match kind {
            Kind::Skill => name.starts_with('/') && name != CONTRIBUTORS,
            _ => endings(kind).contains(&name),
        };
        let own = near.filter(|(name, _)| belongs(name));
        own.map(|(name, file)| (name.to_owned(), *file)).collect()
    }

    pub(super) fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let file = self.store.file(&self.commit, &format!("{}{path}", self.prefix))?;
        Ok(file.map(|(bytes, _)| bytes))
    }

    pub(super) fn version(&self, kind: Kind, stem: &str) -> Result<Version> {
        let read = |(name, (_, executable)): (String, (BlobId, bool))| {
            let bytes = self.bytes(&format!("{stem}{name}"))?.unwrap_or_default();
            Ok((name, (bytes, executable)))
        };
        self.ids(kind, stem).into_iter().map(read).collect()
    }
}
