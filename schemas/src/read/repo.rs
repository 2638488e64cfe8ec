//! The files of a team repo, in order, with symlinks followed but never out of the repo.

use std::cell::Cell;
use std::rc::Rc;

use super::document::Document;
use super::found::Collector;
use super::frontmatter::Markdown;
use super::page::Page;
use super::paths;
use super::size::{self, SizeLimit};
use crate::CheckName::Naming;
use crate::{About, Blobs, Fallible, FileMode, Problem, Source, TreeFile};

const MOST_LINKS: usize = 16;
const LONGEST_TARGET: usize = 4096;
pub(super) const SKIPPED_SUBMODULE: &str = "a submodule is skipped";

/// A team's files, and what has been found in them so far.
pub(super) struct Repo<'a> {
    files: Vec<&'a TreeFile>,
    pub(super) blobs: &'a dyn Blobs,
    /// The submodules and sources whose files were supplied. They are folders like any other.
    pub(super) mounted: Vec<&'a str>,
    pub(super) found: Rc<Collector>,
    /// How often its history has been searched for a moved file.
    pub(super) searches: Cell<usize>,
}

/// Why a path gives no file.
enum NoFile {
    Folder,
    Submodule,
    Escapes,
    Dangles,
    Loops,
}

impl NoFile {
    fn problem(self, path: &str) -> Problem {
        let skipped = |message, help: &str| Problem::warning(Source::file(path), message, help);
        let copy = "put the files themselves here";
        let message = match self {
            Self::Folder => return skipped("a symlink to a folder is skipped", copy),
            Self::Submodule => {
                let help = format!("{copy}, or write `submodules: true` in teamai.yaml");
                return skipped(SKIPPED_SUBMODULE, &help);
            }
            Self::Escapes => "leads out of the team repo",
            Self::Dangles => "leads to no file",
            Self::Loops => &format!("loops, or leads through more than {MOST_LINKS} others"),
        };
        let help = "point it at a file in the team repo, or put the file itself here";
        Problem::in_file(path, format!("the symlink {message}"), help)
    }
}

impl<'a> Repo<'a> {
    pub(super) fn new(files: &'a [TreeFile], blobs: &'a dyn Blobs) -> Self {
        let mut files: Vec<_> = files.iter().collect();
        files.sort_by_key(|file| (&file.path, file.id, file.mode as u8));
        files.dedup_by_key(|file| &file.path);
        let mut repo = Self::of(files, blobs, Rc::default());
        let links = repo.submodules().map(|file| file.path.as_str());
        let mounted: Vec<_> = links.filter(|path| repo.under(path).next().is_some()).collect();
        repo.files.retain(|file| mounted.binary_search(&file.path.as_str()).is_err());
        Self { mounted, ..repo }
    }

    /// The files below `folder` alone, under the same paths.
    pub(super) fn only(&self, folder: &str) -> Self {
        Self::of(self.under(folder).map(|(_, file)| file).collect(), self.blobs, self.found.clone())
    }

    fn of(files: Vec<&'a TreeFile>, blobs: &'a dyn Blobs, found: Rc<Collector>) -> Self {
        Self { files, blobs, mounted: Vec::new(), found, searches: Cell::new(0) }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'a TreeFile> {
        self.files.iter().copied()
    }

    pub(super) fn submodules(&self) -> impl Iterator<Item = &'a TreeFile> {
        self.files.iter().copied().filter(|file| file.mode == FileMode::Submodule)
    }

    pub(super) fn file(&self, path: &str) -> Option<&'a TreeFile> {
        let found = self.files.binary_search_by(|file| file.path.as_str().cmp(path));
        found.ok().map(|at| self.files[at])
    }

    /// Each file below `folder`, with its path from there. Sorted by that path.
    pub(super) fn under(&self, folder: &str) -> impl Iterator<Item = (&'a str, &'a TreeFile)> {
        let prefix = format!("{folder}/");
        let start = self.files.partition_point(|file| file.path < prefix);
        self.files[start..]
            .iter()
            .map_while(move |&file| Some((file.path.strip_prefix(&prefix)?, file)))
    }

    /// The regular file that `file` stands for. A folder or a submodule is a warning, and any
    /// other failure an error.
    pub(super) fn resolve<'f>(&'f self, file: &'f TreeFile) -> Fallible<&'f TreeFile> {
        if let Some(reason) = paths::refusal(&file.path) {
            return Err(Problem::in_file(&file.path, reason, "rename it").under(Naming).into());
        }
        let found = match file.mode {
            FileMode::Regular | FileMode::Executable => return Ok(file),
            FileMode::Submodule => Err(NoFile::Submodule),
            FileMode::Symlink => self.follow(&file.path),
        };
        found.map_err(|reason| reason.problem(&file.path).into())
    }

    /// Says so if `file` stands for a folder, whose content is then missed. True if it does.
    pub(super) fn skips_folder(&self, file: &TreeFile, about: About) -> bool {
        let skipped = self.resolve(file).err().filter(|problem| !problem.is_error());
        skipped.map(|problem| self.found.report(problem.about(about))).is_some()
    }

    /// Passes over a file that is no resource. A link that gives no file may have been meant as a
    /// folder of them, so it is named.
    pub(super) fn pass_over(&self, file: &TreeFile, about: About) {
        if matches!(file.mode, FileMode::Symlink | FileMode::Submodule)
            && !paths::is_hidden(&file.path)
            && let Err(problem) = self.resolve(file)
        {
            self.found.report(problem.into_warning().about(about));
        }
    }

    /// Goes part by part, as a file system does, since a folder on the way may be a link too.
    fn follow(&self, path: &str) -> Result<&'a TreeFile, NoFile> {
        let mut ahead: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut walked: Vec<String> = Vec::new();
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => {
                    walked.pop().ok_or(NoFile::Escapes)?;
                    continue;
                }
                _ => walked.push(part),
            }
            let Some(file) = self.file(&walked.join("/")) else { continue };
            match file.mode {
                FileMode::Submodule => return Err(NoFile::Submodule),
                FileMode::Symlink if links == MOST_LINKS => return Err(NoFile::Loops),
                FileMode::Symlink => {
                    links += 1;
                    walked.pop();
                    ahead.extend(self.target(file)?.rsplit('/').map(str::to_owned));
                }
                _ if ahead.is_empty() && paths::refusal(&file.path).is_none() => return Ok(file),
                _ => return Err(NoFile::Dangles),
            }
        }
        let is_folder = walked.is_empty() || self.under(&walked.join("/")).next().is_some();
        Err(if is_folder { NoFile::Folder } else { NoFile::Dangles })
    }

    fn target(&self, link: &TreeFile) -> Result<String, NoFile> {
        let bytes = self.blobs.read(&link.id).map_err(|_| NoFile::Dangles)?;
        let target = String::from_utf8(bytes).map_err(|_| NoFile::Dangles)?;
        match target.as_bytes() {
            [b'/' | b'\\', ..] | [_, b':', ..] => Err(NoFile::Escapes),
            bytes if bytes.is_empty() || bytes.len() > LONGEST_TARGET => Err(NoFile::Dangles),
            _ => Ok(target),
        }
    }

    /// The bytes of a file that must be read: every failure is an error.
    pub(super) fn bytes(&self, file: &TreeFile) -> Fallible<Vec<u8>> {
        let target = self.resolve(file).map_err(|problem| {
            let message = "a file must be here, not a submodule or a symlink to a folder";
            let no_file = Problem::in_file(&file.path, message, "put the file itself here");
            if problem.is_error() { problem } else { no_file.into() }
        })?;
        self.blobs.read(&target.id).map_err(|error| {
            let help = match error.kind() {
                std::io::ErrorKind::NotConnected => "install git-lfs, and fetch the repo again",
                _ => "make the file smaller if it is over a limit; otherwise fetch the repo again",
            };
            Problem::in_file(&file.path, format!("cannot read the file: {error}"), help).into()
        })
    }

    pub(super) fn page(&self, file: &TreeFile, limit: SizeLimit) -> Fallible<Page> {
        self.found.total.check(&file.path)?;
        let bytes = self.bytes(file)?;
        self.found.total.add(bytes.len());
        let mut page = Page::decode(&file.path, &bytes, limit)?;
        page.found = self.found.clone();
        Ok(page)
    }

    pub(super) fn markdown(&self, file: &TreeFile) -> Fallible<Markdown> {
        Markdown::parse(self.page(file, size::MARKDOWN)?)
    }

    pub(super) fn yaml(&self, file: &TreeFile) -> Fallible<Document> {
        Document::parse(self.page(file, size::YAML)?)
    }

    /// The YAML file at `path`, if there is one. It is reported if it does not parse.
    pub(super) fn open(&self, path: &str) -> Option<Document> {
        self.found.ok(self.yaml(self.file(path)?))
    }
}
