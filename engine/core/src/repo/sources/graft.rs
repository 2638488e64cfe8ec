//! Adds the files of sources and submodules to the list of a team's own.

use teamai_base::Result;
use teamai_schemas::{
    Blobs, FileMode, LOCK_FILE, Pin, SOURCES_FOLDER, Settings, Subscription, TreeFile, read_team,
};

use super::fetch::{Fetcher, module_url, tip_ref};
use super::{MODULES, SETTINGS};
use crate::repo::clone::{Store, is_read};

const DEEPEST_SUBMODULE: usize = 4;
/// A few commits that each hold the next many times over would otherwise never end.
const MOST_SUBMODULES: usize = 500;

/// What a team takes from other repos.
pub struct Wanted {
    pub sources: Vec<Subscription>,
    pub submodules: bool,
}

/// What fetches, what reads the repo's `.gitmodules`, and the team's folder in that repo.
pub(crate) type Online<'a> = (&'a Fetcher, &'a dyn Fn() -> Option<Vec<u8>>, &'a str);

/// A source or a submodule that could not be fetched, and why.
pub(crate) struct Unfetched {
    pub folder: String,
    pub name: String,
    pub why: String,
}

/// The files of a commit of teamai's clone, with those of other repos that the clone has.
pub fn files(store: &Store, commit: &str) -> Result<Vec<TreeFile>> {
    let mut files = store.files(commit)?;
    if let Some(wanted) = Wanted::of(&files, &store.blobs()?) {
        wanted.add_to(&mut files, store);
    }
    Ok(files)
}

/// Spares most teams a second parse of their settings. A NUL means UTF-16, which is not searched.
pub(crate) fn may_want(settings: &[u8]) -> bool {
    let text = String::from_utf8_lossy(settings);
    ["sources", "submodules", "\0"].iter().any(|word| text.contains(word))
}

impl Wanted {
    /// `None` for a team that takes nothing.
    pub fn of(files: &[TreeFile], blobs: &dyn Blobs) -> Option<Self> {
        let settings = files.iter().find(|file| file.path == SETTINGS)?;
        if settings.mode != FileMode::Symlink && !may_want(&blobs.read(&settings.id).ok()?) {
            return None;
        }
        let own = files.iter().filter(|file| file.path == SETTINGS || file.path == LOCK_FILE);
        let own: Vec<TreeFile> = own.cloned().collect();
        let linked = own.iter().any(|file| file.mode == FileMode::Symlink);
        let settings = read_team(if linked { files } else { &own }, blobs).settings;
        let wanted = Self::by(settings);
        (wanted.submodules || !wanted.sources.is_empty()).then_some(wanted)
    }

    pub(crate) fn by(settings: Settings) -> Self {
        Self { sources: settings.sources, submodules: settings.submodules }
    }

    /// Adds what `store` has already.
    pub fn add_to(&self, files: &mut Vec<TreeFile>, store: &Store) {
        self.graft(files, store, None);
    }

    pub(crate) fn graft(
        &self,
        files: &mut Vec<TreeFile>,
        store: &Store,
        online: Option<Online<'_>>,
    ) -> Vec<Unfetched> {
        files.retain(|file| !format!("{}/", file.path).starts_with(SOURCES_FOLDER));
        let mut graft = Graft { store, online, failures: Vec::new(), room: MOST_SUBMODULES };
        if self.submodules {
            graft.submodules(files, &[]);
        }
        for source in &self.sources {
            files.extend(graft.source(source).unwrap_or_default());
        }
        graft.failures
    }
}

struct Graft<'a> {
    store: &'a Store,
    online: Option<Online<'a>>,
    failures: Vec<Unfetched>,
    room: usize,
}

impl Graft<'_> {
    fn note<T>(&mut self, folder: &str, name: &str, result: Result<T, String>) -> Option<T> {
        let failure = |why| Unfetched { folder: folder.to_owned(), name: name.to_owned(), why };
        result.map_err(|why| self.failures.push(failure(why))).ok()
    }

    fn listed(&mut self, commit: &str, folder: &str, name: &str) -> Option<Vec<TreeFile>> {
        self.store.has_commit(commit).then_some(())?;
        let files = self.store.files_below(commit, folder);
        self.note(folder, name, files.map_err(|error| error.to_string()))
    }

    fn source(&mut self, source: &Subscription) -> Option<Vec<TreeFile>> {
        let (folder, name) = (source.folder(), format!("source `{}`", source.name));
        if let Some((fetcher, ..)) = self.online {
            let fetched = match &source.pin {
                Pin::Commit(id) => fetcher.commit(self.store, id, || Ok(vec![source.repo.clone()])),
                Pin::None => fetcher.tip(self.store, source),
                Pin::Broken => Ok(()),
            };
            self.note(&folder, &name, fetched);
        }
        let commit = match &source.pin {
            Pin::Commit(commit) => commit.clone(),
            Pin::None => self.store.commit_at(&tip_ref(source))?,
            Pin::Broken => return None,
        };
        let mut files = self.listed(&commit, &folder, &name)?;
        let id = commit.try_into().ok()?;
        files.push(TreeFile { path: folder, id, mode: FileMode::Submodule });
        Some(files)
    }

    /// `around` are the submodules that `files` are in, the outermost first.
    fn submodules(&mut self, files: &mut Vec<TreeFile>, around: &[TreeFile]) {
        let is_link = |file: &TreeFile| file.mode == FileMode::Submodule;
        files.retain(|file| !is_link(file) || is_read(&format!("{}/", file.path)));
        let links: Vec<TreeFile> = files.iter().filter(|file| is_link(file)).cloned().collect();
        for link in links {
            let (commit, name) = (String::from(link.id), format!("submodule `{}`", link.path));
            if around.len() == DEEPEST_SUBMODULE || self.room == 0 {
                let why = format!(
                    "the limits are {MOST_SUBMODULES} submodules, and {DEEPEST_SUBMODULE} inside each other"
                );
                self.note::<()>(&link.path, &name, Err(why));
                continue;
            }
            self.room -= 1;
            let chain = [around, std::slice::from_ref(&link)].concat();
            if let Some(online) = self.online {
                let fetched = online.0.commit(self.store, &commit, || self.urls(&chain, online));
                self.note(&link.path, &name, fetched);
            }
            let Some(mut inside) = self.listed(&commit, &link.path, &name) else { continue };
            self.submodules(&mut inside, &chain);
            // With no file below it, the reader would take it for one that is missing.
            if inside.is_empty() {
                files.retain(|file| *file != link);
            }
            files.append(&mut inside);
        }
    }

    /// The address of each submodule in `chain`, as the one around it names it.
    fn urls(&self, chain: &[TreeFile], online: Online<'_>) -> Result<Vec<String>, String> {
        let (_, own, prefix) = online;
        let url = |(at, link): (usize, &TreeFile)| match chain[..at].last() {
            None => module_url(self.store, own(), &format!("{prefix}{}", link.path)),
            Some(outer) => {
                let modules = self.store.file(&String::from(outer.id), MODULES).ok().flatten();
                let path = &link.path[outer.path.len() + 1..];
                module_url(self.store, modules.map(|(bytes, _)| bytes), path)
            }
        };
        chain.iter().enumerate().map(url).collect()
    }
}
