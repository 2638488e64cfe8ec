//! Asks a team's history whether a file that is now missing or empty was there before.

use std::io;
use std::path::Path;

use git2::Oid;
use teamai_base::state::read_optional;
use teamai_schemas::{BlobId, Blobs};

use super::clone::{HEAD_REF, Objects, Store};
use super::mirror::FOLDER;
use super::program::Git;

/// How many commits back a clone is searched.
const MOST_COMMITS: usize = 1000;
/// How many changes of the file are looked at, where git lists those alone.
const MOST_CHANGES: &str = "--max-count=50";

/// In the clone, the folder of cached versions.
const CACHE: &str = "teamai-versions";

/// A file's content at some commit, and whether the path that it may have moved to existed.
type Version = (Option<BlobId>, bool);

/// What [`Blobs::had`] asks.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub path: &'a str,
    pub(crate) moved_to: Option<&'a str>,
    pub counts: &'a dyn Fn(&[u8]) -> bool,
}

impl Question<'_> {
    /// `commits` are the newest first, and `file` reads a path at one of them.
    fn answer<C>(
        self,
        commits: impl Iterator<Item = C>,
        file: impl Fn(&C, &str) -> Option<Vec<u8>>,
    ) -> bool {
        let mut judged = None;
        for commit in commits {
            let has_other = self.moved_to.map(|other| file(&commit, other).is_some());
            let bytes = file(&commit, self.path);
            if bytes != judged && bytes.as_deref().is_some_and(self.counts) {
                return has_other != Some(true);
            }
            if has_other == Some(false) {
                break;
            }
            judged = bytes;
        }
        false
    }

    /// For a repo that teamai did not create, whose team is under `prefix`.
    pub(crate) fn in_repo(self, git: &dyn Fn() -> Git, commit: &str, prefix: &str) -> bool {
        let git = |arguments: &[&str]| git().offline().run(arguments).ok();
        let paths = [self.path].into_iter().chain(self.moved_to);
        let paths: Vec<String> = paths.map(|path| format!("{prefix}{path}")).collect();
        let mut arguments =
            vec!["--literal-pathspecs", "rev-list", "--first-parent", MOST_CHANGES, commit, "--"];
        arguments.extend(paths.iter().map(String::as_str));
        let listed = git(&arguments).unwrap_or_default();
        self.answer(String::from_utf8_lossy(&listed).lines(), |commit, path| {
            git(&["cat-file", "blob", &format!("{commit}:{prefix}{path}")])
        })
    }

    /// For a commit of teamai's own clone.
    pub(crate) fn in_store(self, store: &Store, commit: &str) -> bool {
        if let Some(root) = &store.checkout {
            return self.in_repo(&|| Git::in_folder(root), "HEAD", &format!("{FOLDER}/"));
        }
        let file = |(own, has_other): &Version, path: &str| match path == self.path {
            true => store.blobs().ok()?.read(own.as_ref()?).ok(),
            false => has_other.then(Vec::new),
        };
        self.versions(store, commit).into_iter().any(|line| self.answer(line.into_iter(), file))
    }

    /// The versions along the commit's history, and along what was fetched before it, to which only
    /// the clone's own log leads after a force push. They are cached, since every pull asks again.
    fn versions(self, store: &Store, commit: &str) -> [Vec<Version>; 2] {
        let key = blake3::hash(format!("{}\0{:?}", self.path, self.moved_to).as_bytes());
        let cache = store.path().join(CACHE).join(&key.to_hex()[..16]);
        let cached = read_optional::<(String, _)>(&cache);
        if let Some((_, lines)) = cached.filter(|(tip, _)| tip == commit) {
            return lines;
        }
        let (repo, start) = (&store.repo, Oid::from_str(commit).ok());
        let versions = |commits: &mut dyn Iterator<Item = git2::Commit<'_>>| {
            let version = |commit: git2::Commit<'_>| {
                let id = |path| {
                    BlobId::new(commit.tree().ok()?.get_path(Path::new(path)).ok()?.id().as_bytes())
                };
                (id(self.path), self.moved_to.and_then(id).is_some())
            };
            let mut versions: Vec<Version> = commits.take(MOST_COMMITS).map(version).collect();
            versions.dedup();
            versions
        };
        let (tip, log) = (start.and_then(|id| repo.find_commit(id).ok()), repo.reflog(HEAD_REF));
        let fetched =
            log.iter().flat_map(|log| log.iter()).skip_while(|it| Some(it.id_new()) != start);
        let lines = [
            versions(&mut std::iter::successors(tip, |it| it.parent(0).ok())),
            versions(&mut fetched.filter_map(|entry| repo.find_commit(entry.id_old()).ok())),
        ];
        // A torn or missing cache only costs another walk.
        _ = std::fs::create_dir_all(store.path().join(CACHE));
        _ = std::fs::write(cache, serde_json::to_vec(&(commit, &lines)).unwrap_or_default());
        lines
    }
}

/// The files of one commit of teamai's clone, with the history that leads to it.
pub(crate) struct WithPast<'a> {
    pub objects: &'a Objects<'a>,
    pub store: &'a Store,
    pub commit: &'a str,
}

impl Blobs for WithPast<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        self.objects.read(id)
    }

    fn had(&self, path: &str, moved_to: Option<&str>, counts: &dyn Fn(&[u8]) -> bool) -> bool {
        Question { path, moved_to, counts }.in_store(self.store, self.commit)
    }
}

/// Has git log each commit that it fetches into the clone, which it does where a log exists.
pub(crate) fn keep_log(clone: &Path) {
    let log = clone.join("logs").join(HEAD_REF);
    if !log.exists() && log.parent().is_some_and(|folder| std::fs::create_dir_all(folder).is_ok()) {
        _ = std::fs::File::create_new(log);
    }
}
