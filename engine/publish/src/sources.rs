//! Looks into a source, and writes the change requests that add, remove and pin one.

use serde_json::{Value, json};
use teamai_base::words::suggestion;
use teamai_base::{Error, Machine, Result};
use teamai_core::repo::{Fetcher, SETTINGS, Store, Wanted, temporary_store};
use teamai_core::{Install, Network};
use teamai_documents::Entry;
use teamai_schemas::{About, LOCK_FILE, Pin, Problem, Subscription, Team, read_team};

use crate::change_request::{ChangeRequest, open_upstream, read_as_proposed};
use crate::overlay::Overlay;
use crate::team_yaml::{list_item, set_entries};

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

/// A change of the team's list of sources.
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
    fetcher: Fetcher,
    store: Store,
}

impl Files {
    /// A team of these two files alone, with the skills of the sources that the store has.
    fn team(&self) -> Result<Team> {
        let stored = self.store.blobs()?;
        let mut overlay = Overlay::over(Vec::new(), &stored);
        overlay.add(SETTINGS, &self.settings, false);
        self.lock.iter().for_each(|lock| overlay.add(LOCK_FILE, lock, false));
        let mut files = overlay.files.clone();
        if let Some(wanted) = Wanted::of(&files, &overlay) {
            wanted.add_to(&mut files, &self.store);
        }
        Ok(read_team(&files, &overlay))
    }

    fn list(&mut self, name: &str, value: Option<Value>) -> Result<()> {
        let entry = list_item(vec!["sources".into()], Some("name"), name);
        edited(SETTINGS, &self.settings, entry, value).map(|bytes| self.settings = bytes)
    }

    fn pin(&mut self, name: &str, value: Option<Value>) -> Result<()> {
        let entry = Entry::Key(vec!["sources".into(), name.into()]);
        let old = self.lock.as_deref().unwrap_or(NEW_LOCK.as_bytes());
        edited(LOCK_FILE, old, entry, value).map(|bytes| self.lock = Some(bytes))
    }

    /// Pins the source at its newest commit.
    fn update(&mut self, name: &str, repo: &str, reference: Option<&str>) -> Result<()> {
        let commit = self.fetcher.newest(&self.store, repo, reference).map_err(|why| {
            let help = teamai_core::repo::git_fix(&why);
            Error::failed(format!("cannot fetch source `{name}`: {why}"), help)
        })?;
        self.pin(name, Some(json!({"repo": repo, "commit": commit})))
    }

    /// Pins the source, and lists it.
    fn add(&mut self, new: &NewSource, name: &str) -> Result<()> {
        let NewSource { repo, path, skills, reference, .. } = new;
        self.update(name, repo, reference.as_deref())?;
        let skills = Some(skills).filter(|skills| !skills.is_empty());
        let mut entry =
            json!({"name": name, "repo": repo, "ref": reference, "path": path, "skills": skills});
        entry.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        self.list(name, Some(entry))
    }
}

fn edited(path: &str, old: &[u8], entry: Entry, value: Option<Value>) -> Result<Vec<u8>> {
    let failed = |error| Error::caused(format!("cannot edit {path}"), error, "Edit it by hand.");
    set_entries(Some(old), &[(entry, value)]).map(Option::unwrap_or_default).map_err(failed)
}

fn find<'a>(sources: &'a [Subscription], name: &str) -> Result<&'a Subscription> {
    sources.iter().find(|source| source.name == name).ok_or_else(|| {
        let help = suggestion(name, sources.iter().map(|source| source.name.as_str()));
        let help = help.as_deref().unwrap_or("`teamai source list` shows them.");
        Error::failed(format!("the team has no source `{name}`"), help)
    })
}

/// The address is checked first, since a refused one may hold a token that a name would repeat.
fn name_of(install: &Install, new: &NewSource, machine: &Machine) -> Result<String> {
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
) -> Result<Team> {
    let (store, _folder) = temporary_store()?;
    let fetcher = Fetcher::new(machine, network, install.origin(machine));
    let mut files = Files { settings: b"team: any\n".to_vec(), lock: None, fetcher, store };
    files.add(source, &name_of(install, source, machine)?)?;
    files.team()
}

/// The change request that makes this change. It builds on an open one that edits the same files.
pub fn change_sources(
    install: &Install,
    machine: &Machine,
    network: Network,
    change: &SourceChange,
) -> Result<ChangeRequest> {
    let (repo, commit) = open_upstream(install, machine)?;
    let store = Store::open(repo.top())?;
    let fetcher = Fetcher::new(machine, network, install.origin(machine));
    let settings = read_as_proposed(install, machine, SETTINGS)?.ok_or_else(|| {
        Error::failed("the team repo has no teamai.yaml", "`teamai init` offers to add one.")
    })?;
    let lock = read_as_proposed(install, machine, LOCK_FILE)?;
    let mut files = Files { settings, lock, fetcher, store };
    let team = files.team()?;
    let sources = &team.settings.sources;
    let unread =
        |it: &&Problem| it.is_error() && (it.about == About::Team || it.source.path == LOCK_FILE);
    if let Some(problem) = team.problems.iter().find(unread) {
        return Err(Box::new(problem.clone()).into());
    }

    let title = match change {
        SourceChange::Add(new) => {
            let name = name_of(install, new, machine)?;
            // The same command again finishes a change request whose pull request did not open.
            if sources.iter().any(|old| old.name == name && old.repo != new.repo) {
                let message = format!("the team has another source named `{name}`");
                return Err(Error::refused(message, "Choose a name with --name."));
            }
            files.add(new, &name)?;
            format!("Add source {name}")
        }
        SourceChange::Remove(name) => {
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
                files.update(&source.name, &source.repo, source.reference.as_deref())?;
            }
            name.as_ref().map_or("Update sources".into(), |name| format!("Update source {name}"))
        }
    };
    let mut request = ChangeRequest { title, ..ChangeRequest::default() };
    request.files.insert(LOCK_FILE.to_owned(), files.lock.map(|bytes| (bytes, false)));
    if !matches!(change, SourceChange::Update(_)) {
        request.files.insert(SETTINGS.to_owned(), Some((files.settings, false)));
    }
    request.subjects = request.files.keys().cloned().collect();
    Ok(request)
}
