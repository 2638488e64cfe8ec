//! A team repo in memory, and short ways to look at what was read from it.

use std::cell::RefCell;
use std::io;

use teamai_schemas::{
    About, BlobId, Blobs, Body, FileMode, Kind, Problem, Resource, Team, TreeFile, read_team,
};

pub(crate) const SKILL: &str = "---\nname: db\ndescription: Tune queries\n---\nBody\n";

/// Starts with a `teamai.yaml`. A later file replaces an earlier one of the same path.
pub(crate) struct Repo {
    pub(crate) files: Vec<TreeFile>,
    blobs: Vec<(String, Vec<u8>)>,
    pub(crate) opened: RefCell<Vec<String>>,
    /// The files of the commit before.
    parent: Vec<TreeFile>,
}

impl Repo {
    pub(crate) fn new() -> Self {
        Self {
            files: Vec::new(),
            blobs: Vec::new(),
            opened: RefCell::default(),
            parent: Vec::new(),
        }
        .file("teamai.yaml", "team: t\n")
    }

    pub(crate) fn with(mut self, path: &str, bytes: impl AsRef<[u8]>, mode: FileMode) -> Self {
        let mut id = [0; 20];
        id[..8].copy_from_slice(&(self.blobs.len() as u64).to_le_bytes());
        self.blobs.push((path.to_owned(), bytes.as_ref().to_vec()));
        self.files.retain(|file| file.path != path);
        self.files.push(TreeFile { path: path.to_owned(), id: BlobId::new(&id).unwrap(), mode });
        self
    }

    pub(crate) fn file(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.with(path, bytes, FileMode::Regular)
    }

    /// Makes the files so far an earlier commit.
    pub(crate) fn commit(self) -> Self {
        Self { parent: self.files.clone(), ..self }
    }

    pub(crate) fn remove(mut self, path: &str) -> Self {
        self.files.retain(|file| file.path != path);
        self
    }

    pub(crate) fn rename(mut self, from: &str, to: &str) -> Self {
        self.files.iter_mut().find(|file| file.path == from).unwrap().path = to.to_owned();
        self
    }

    pub(crate) fn link(self, path: &str, target: &str) -> Self {
        self.with(path, target, FileMode::Symlink)
    }

    pub(crate) fn id(&self, path: &str) -> BlobId {
        self.files.iter().find(|file| file.path == path).unwrap().id
    }

    pub(crate) fn read(&self) -> Team {
        read_team(&self.files, self)
    }
}

impl Blobs for Repo {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        let index = u64::from_le_bytes(id.as_bytes()[..8].try_into().unwrap());
        let (path, bytes) = self.blobs.get(index as usize).ok_or(io::ErrorKind::NotFound)?;
        self.opened.borrow_mut().push(path.clone());
        Ok(bytes.clone())
    }

    fn had(&self, path: &str, moved_to: Option<&str>, counts: &dyn Fn(&[u8]) -> bool) -> bool {
        let old = |path: &str| self.parent.iter().find(|file| file.path == path);
        moved_to.and_then(old).is_none()
            && old(path).is_some_and(|file| counts(&Blobs::read(self, &file.id).unwrap()))
    }
}

/// Reads a team that has this one file.
pub(crate) fn one(path: &str, bytes: impl AsRef<[u8]>) -> Team {
    Repo::new().file(path, bytes).read()
}

#[track_caller]
pub(crate) fn resource<'a>(team: &'a Team, address: &str) -> &'a Resource {
    let found = team.resources.iter().find(|resource| resource.address.to_string() == address);
    found.unwrap_or_else(|| panic!("no {address} in {:?}: {:?}", addresses(team), report(team)))
}

pub(crate) fn addresses(team: &Team) -> Vec<String> {
    team.resources.iter().map(|resource| resource.address.to_string()).collect()
}

pub(crate) fn unusable(team: &Team) -> Vec<String> {
    let unusable = team.resources.iter().filter(|resource| resource.body == Body::Unusable);
    unusable.map(|resource| resource.address.to_string()).collect()
}

/// The content of a usable resource: `body!(team, Rule, "rule.x")`.
macro_rules! body {
    ($team:expr, $variant:ident, $address:expr) => {{
        let team = &$team;
        match &$crate::repo::resource(team, $address).body {
            teamai_schemas::Body::$variant(content) => content.clone(),
            other => panic!("{other:?}: {:?}", $crate::repo::report(team)),
        }
    }};
}
pub(crate) use body;

/// One line for each problem: `error path:1:2: message`.
pub(crate) fn report(team: &Team) -> Vec<String> {
    let line = |problem: &Problem| {
        format!("{} {problem}", if problem.is_error() { "error" } else { "warning" })
    };
    team.problems.iter().map(line).collect()
}

#[track_caller]
pub(crate) fn assert_clean(team: &Team) {
    assert_eq!(report(team), [""; 0]);
}

/// The team's one problem, whose line in [`report`] must start with `start`.
#[track_caller]
pub(crate) fn only<'a>(team: &'a Team, start: &str) -> &'a Problem {
    let lines = report(team);
    assert!(lines.len() == 1 && lines[0].starts_with(start), "wanted {start:?}, got {lines:#?}");
    assert!(!team.problems[0].help.is_empty());
    &team.problems[0]
}

pub(crate) fn about(address: &str, namespace: Option<&str>) -> About {
    About::Resource { address: address.parse().unwrap(), namespace: namespace.map(str::to_owned) }
}

pub(crate) fn list(kind: Kind, namespace: Option<&str>) -> About {
    About::List { kind, namespace: namespace.map(str::to_owned) }
}

/// The frontmatter of a delivered text, which must be strict YAML.
#[track_caller]
pub(crate) fn strict(text: &str) -> serde_yaml::Value {
    let inside = text.strip_prefix("---").unwrap().split("\n---\n").next().unwrap();
    serde_yaml::from_str(inside).unwrap()
}

pub(crate) fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}
