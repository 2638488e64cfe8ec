//! Looks into a source, and writes the offers that add, remove and pin one.

use std::collections::HashMap;
use std::io;

use serde_json::{Map, Value, json};
use teamai_base::{Error, Machine};
use teamai_core::repo::Wanted;
use teamai_core::repo::{Fetcher, SETTINGS, Store, temporary_store};
use teamai_core::{Install, Network};
use teamai_documents::{Edit, Entry, Format, Marks, Select};
use teamai_schemas::{
    BlobId, Blobs, FileMode, LOCK_FILE, Pin, Subscription, Team, TreeFile, did_you_mean, read_team,
};

use crate::change_request::ChangeRequest;

const NEW_LOCK: &str =
    "# The commit of each source. `teamai source update` proposes newer ones.\nversion: 1\n";

/// An entry for `sources`.
#[derive(Clone, Debug, Default)]
pub struct NewSource {
    pub repo: String,
    /// The default is the last part of the address.
    pub name: Option<String>,
    pub path: Option<String>,
    /// Empty takes all.
    pub skills: Vec<String>,
    pub reference: Option<String>,
}

#[derive(Clone, Debug)]
pub enum SourceChange {
    Add(NewSource),
    Remove(String),
    /// Pins this source, or every one, at its newest commit.
    Update(Option<String>),
}

/// `teamai.yaml` and the lock file, while they are edited.
struct Files {
    settings: Vec<u8>,
    lock: Option<Vec<u8>>,
}

/// Files that no repo has yet, in front of those of a store.
struct Unstored<'a>(HashMap<BlobId, &'a [u8]>, &'a dyn Blobs);

impl Blobs for Unstored<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        self.0.get(id).map_or_else(|| self.1.read(id), |bytes| Ok(bytes.to_vec()))
    }
}

impl Files {
    /// A team of these two files alone, with the skills of the sources that `store` has.
    fn team(&self, store: &Store) -> Result<Team, Error> {
        let stored = store.blobs()?;
        let (mut files, mut blobs) = (Vec::new(), Unstored(HashMap::new(), &stored));
        for (path, bytes) in [(SETTINGS, Some(&self.settings)), (LOCK_FILE, self.lock.as_ref())] {
            if let Some((bytes, id)) =
                bytes.zip(BlobId::new(blake3::hash(path.as_bytes()).as_bytes()))
            {
                files.push(TreeFile { path: path.to_owned(), id, mode: FileMode::Regular });
                blobs.0.insert(id, bytes);
            }
        }
        if let Some(wanted) = Wanted::of(&files, &blobs) {
            wanted.add_to(&mut files, store);
        }
        Ok(read_team(&files, &blobs))
    }

    fn list(&mut self, name: &str, value: Option<&Value>) -> Result<(), Error> {
        let select = Select::Field { key: "name".to_owned(), value: name.to_owned() };
        let entry =
            Entry::Item { array: vec!["sources".into()], group: None, select, front: false };
        edited(SETTINGS, &self.settings, &entry, value).map(|bytes| self.settings = bytes)
    }

    fn pin(&mut self, name: &str, value: Option<&Value>) -> Result<(), Error> {
        let entry = Entry::Key(vec!["sources".into(), name.into()]);
        let old = self.lock.as_deref().unwrap_or(NEW_LOCK.as_bytes());
        edited(LOCK_FILE, old, &entry, value).map(|bytes| self.lock = Some(bytes))
    }

    /// Lists the source, and pins it at its newest commit.
    fn add(
        &mut self,
        new: &NewSource,
        name: &str,
        fetcher: &Fetcher,
        store: &Store,
    ) -> Result<(), Error> {
        let mut entry = json!({"name": name, "repo": new.repo});
        let skills = Some(json!(new.skills)).filter(|_| !new.skills.is_empty());
        let (path, reference) =
            (new.path.clone().map(Value::from), new.reference.clone().map(Value::from));
        for (key, value) in [("ref", reference), ("path", path), ("skills", skills)] {
            value.into_iter().for_each(|value| entry[key] = value);
        }
        let commit = fetcher.newest(store, &new.repo, new.reference.as_deref());
        let commit = commit.map_err(|why| unreachable_source(name, &why))?;
        self.list(name, Some(&entry))?;
        self.pin(name, Some(&json!({"repo": new.repo, "commit": commit})))
    }
}

fn edited(
    path: &str,
    bytes: &[u8],
    entry: &Entry,
    value: Option<&Value>,
) -> Result<Vec<u8>, Error> {
    let edits = [Edit { entry, value }];
    teamai_documents::edit(Format::Yaml, Some(bytes), &edits, &Map::new(), &mut Marks::default())
        .map(Option::unwrap_or_default)
        .map_err(|error| Error::failed(format!("cannot edit {path}: {error}"), "Edit it by hand."))
}

fn unreachable_source(name: &str, why: &str) -> Error {
    Error::failed(
        format!("cannot fetch source `{name}`: {why}"),
        "Check its address, your network and your access. `git ls-remote` must work on it.",
    )
}

fn find<'a>(sources: &'a [Subscription], name: &str) -> Result<&'a Subscription, Error> {
    sources.iter().find(|source| source.name == name).ok_or_else(|| {
        let meant = did_you_mean(name, sources.iter().map(|source| source.name.as_str()));
        let help = meant.map_or_else(
            || "`teamai source list` shows them.".to_owned(),
            |meant| format!("Did you mean `{meant}`?"),
        );
        Error::failed(format!("the team has no source `{name}`"), help)
    })
}

/// The address is checked first, since a refused one may hold a token that a name would repeat.
fn name_of(install: &Install, new: &NewSource, machine: &Machine) -> Result<String, Error> {
    let remote = teamai_core::repo::resolve(&new.repo, install.origin(machine).as_ref(), machine)
        .map_err(|why| {
        let help = "Give an https or ssh URL that every member can read, or owner/name for GitHub.";
        Error::failed(format!("this cannot be a source: {why}"), help)
    })?;
    Ok(new.name.clone().unwrap_or_else(|| remote.name().to_owned()))
}

/// A team that has this source alone, pinned at its newest commit.
pub fn browse_source(
    install: &Install,
    machine: &Machine,
    network: Network,
    source: &NewSource,
) -> Result<Team, Error> {
    let (store, _folder) = temporary_store()?;
    let fetcher = Fetcher::new(machine, network, install.origin(machine));
    let mut files = Files { settings: b"team: any\n".to_vec(), lock: None };
    files.add(source, &name_of(install, source, machine)?, &fetcher, &store)?;
    files.team(&store)
}

/// The offer that makes this change. It builds on an open one that edits the same files.
pub fn change_sources(
    install: &Install,
    machine: &Machine,
    network: Network,
    change: &SourceChange,
) -> Result<ChangeRequest, Error> {
    let store = Store::open(crate::change_request::upstream(install, machine)?.0.top())?;
    let fetcher = Fetcher::new(machine, network, install.origin(machine));
    let settings =
        crate::change_request::as_offered(install, machine, SETTINGS)?.ok_or_else(|| {
            Error::failed("the team repo has no teamai.yaml", "`teamai init` offers to add one.")
        })?;
    let mut files =
        Files { settings, lock: crate::change_request::as_offered(install, machine, LOCK_FILE)? };
    let team = files.team(&store)?;
    let sources = &team.settings.sources;
    let unread = |problem: &&teamai_schemas::Problem| {
        let whole = problem.about == teamai_schemas::About::Team;
        problem.is_error() && (whole || problem.source.path == LOCK_FILE)
    };
    if let Some(problem) = team.problems.iter().find(unread) {
        return Err(Box::new(problem.clone()).into());
    }

    let title = match change {
        SourceChange::Add(new) => {
            let name = name_of(install, new, machine)?;
            // The same command again finishes an offer whose pull request did not open.
            if sources.iter().any(|old| old.name == name && old.repo != new.repo) {
                let message = format!("the team has another source named `{name}`");
                return Err(Error::refused(message, "Choose a name with --name."));
            }
            files.add(new, &name, &fetcher, &store)?;
            format!("Add source {name}")
        }
        SourceChange::Remove(name) => {
            let (repo, commit) = crate::change_request::upstream(install, machine)?;
            let merged = repo.at(&commit)?.team().settings.sources;
            find(sources, name).or_else(|_| find(&merged, name))?;
            files.list(name, None)?;
            if sources.iter().all(|other| other.name == *name || other.pin == Pin::None) {
                files.lock = None;
            } else {
                files.pin(name, None)?;
            }
            format!("Remove source {name}")
        }
        SourceChange::Update(name) => {
            let one = name.as_ref().map(|name| find(sources, name)).transpose()?;
            for source in one.map_or(&sources[..], std::slice::from_ref) {
                let commit = fetcher.newest(&store, &source.repo, source.reference.as_deref());
                let commit = commit.map_err(|why| unreachable_source(&source.name, &why))?;
                files.pin(&source.name, Some(&json!({"repo": source.repo, "commit": commit})))?;
            }
            name.as_ref().map_or("Update sources".into(), |name| format!("Update source {name}"))
        }
    };
    let mut offer = ChangeRequest { title, ..ChangeRequest::default() };
    offer.files.insert(LOCK_FILE.to_owned(), files.lock.map(|bytes| (bytes, false)));
    if !matches!(change, SourceChange::Update(_)) {
        offer.files.insert(SETTINGS.to_owned(), Some((files.settings, false)));
    }
    offer.subjects = offer.files.keys().cloned().collect();
    Ok(offer)
}
