//! The pointer that Git LFS leaves in a repo in place of a file, and the file that it stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

const START: &str = "version https://git-lfs.github.com/spec/v1";
/// In a git folder. It says why the last download failed.
pub(super) const FAILED_FILE: &str = "teamai-lfs-failed";

/// What a pointer says of its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// The SHA-256 of the content.
    pub(super) id: String,
    pub(super) size: u64,
}

impl Pointer {
    /// No pointer has this many bytes.
    pub const LIMIT: usize = 1024;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let rest = bytes.strip_prefix(START.as_bytes()).filter(|_| bytes.len() < Self::LIMIT)?;
        let text = str::from_utf8(rest).ok()?;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let id = field("oid sha256:").filter(|id| id.len() == 64 && hex::decode(id).is_ok())?;
        Some(Self { id: id.to_owned(), size: field("size ")?.parse().ok()? })
    }

    fn of(content: &[u8]) -> Self {
        Self { id: hex::encode(Sha256::digest(content)), size: content.len() as u64 }
    }

    /// Stores the content in a git folder, and returns the text of its pointer.
    pub fn keep(content: &[u8], git_folder: &Path) -> io::Result<String> {
        let pointer = Self::of(content);
        teamai_base::access::replace_file(&pointer.path(git_folder), content, 0o666)?;
        Ok(format!("{START}\noid sha256:{}\nsize {}\n", pointer.id, pointer.size))
    }

    pub(super) fn path(&self, git_folder: &Path) -> PathBuf {
        git_folder.join("lfs/objects").join(&self.id[..2]).join(&self.id[2..4]).join(&self.id)
    }

    pub(super) fn is_for(&self, content: &[u8]) -> bool {
        *self == Self::of(content)
    }

    /// The content, from the first of these git folders that has it whole.
    pub(super) fn read(&self, git_folders: &[PathBuf]) -> io::Result<Vec<u8>> {
        let found = git_folders
            .iter()
            .filter_map(|it| fs::read(self.path(it)).ok())
            .find(|it| self.is_for(it));
        found.ok_or_else(|| {
            let why =
                git_folders.iter().find_map(|it| fs::read_to_string(it.join(FAILED_FILE)).ok());
            let why = why.unwrap_or_else(|| "it has not been downloaded".to_owned());
            io::Error::new(io::ErrorKind::NotConnected, format!("it is kept in Git LFS, and {why}"))
        })
    }
}
