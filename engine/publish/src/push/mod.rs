//! Finds what a member has written or edited in their tools, as changes of the team's files.
//!
//! An edit travels as a patch against what was delivered. So what a tool's copy left out survives,
//! a teammate's newer change is merged, and an untouched copy proposes nothing.

mod agent;
mod checkout;
mod copies;
mod fresh;
mod placed;
mod skill;
mod text;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use teamai_base::{Machine, Result};
use teamai_core::plan::PlanContext;
use teamai_core::repo::Store;
use teamai_core::sync::Given;
use teamai_core::{Graph, Install, LockedState, Request, Revision};
use teamai_plans::Notice;
use teamai_providers::{Facts, Links};
use teamai_schemas::{Address, Body, FileMode, Kind, Resource, Team};

use self::copies::{EditedCopy, EditedFile};
use self::placed::{Placement, Placements};
use crate::drafts::{Draft, Drafts};
use crate::{private_files, pushed_branches};

pub(crate) use self::fresh::is_teamai_name;
pub(crate) use self::skill::filled_in;

const BUILT_IN_AGENT: &str = "it is built in, so your edit stays yours; the team can commit its own as agents/teamai-recall.yaml";

/// The content of each changed file and whether it is executable. `None` deletes it.
type Files = BTreeMap<String, Option<(Vec<u8>, bool)>>;

/// The files and folders of each skill that stay on this machine.
type Staying = BTreeMap<Address, BTreeSet<String>>;

/// All that a member could push.
#[derive(Default)]
pub struct Pushables {
    pub revision: Revision,
    pub items: Vec<Pushable>,
    pub drafts: Vec<Draft>,
    /// Edits that cannot travel as they are.
    pub stuck: Vec<Unpushable>,
    pub notices: Vec<Notice>,
    staying: Staying,
}

impl Pushables {
    fn skip(&mut self, resource: &Address, why: impl Into<String>) {
        self.notices.push(Notice::skipping(resource, why));
    }

    fn refuse(&mut self, resource: &Address, why: impl Into<String>) -> &mut Unpushable {
        let (resource, why) = (resource.clone(), why.into());
        self.stuck.push_mut(Unpushable { resource, why, rivals: Vec::new(), stops: false })
    }
}

/// What the search for edits reads from.
struct Scan<'a> {
    site: &'a PlanContext<'a>,
    facts: &'a Facts<'a>,
    store: &'a Store,
    revision: &'a Revision,
    prefers: Prefers<'a>,
}

/// Whether the copy of a resource that these tools read counts.
type Prefers<'a> = &'a dyn Fn(&Address, &[String]) -> bool;

/// One new or edited resource, as changes of the team's files.
pub struct Pushable {
    pub resource: Address,
    pub is_new: bool,
    /// The member's files or folders that it comes from.
    pub from: Vec<PathBuf>,
    /// From the team's root. A new resource's are at the shared root until it is [placed](Self::place).
    pub files: BTreeMap<String, Option<(Vec<u8>, bool)>>,
    /// Its path without the ending. A skill's is its folder.
    stem: String,
    given: Vec<Given>,
    /// In single-repo mode, the stem of the member's own copy, and what is pushed from it.
    root_copy: Option<(String, Placement)>,
}

/// An edit that cannot be pushed as it is.
pub struct Unpushable {
    pub resource: Address,
    pub why: String,
    /// If copies disagree with each other: each one's path, and a tool that reads it.
    pub rivals: Vec<(PathBuf, String)>,
    /// Whether nothing else may be pushed either.
    pub stops: bool,
}

/// Why one copy's edit does not apply.
enum Refusal {
    Conflict,
    Other(String),
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Other(why)
    }
}

/// The team's files at the newest commit, with the edits so far on top.
struct Patch<'a> {
    scan: &'a Scan<'a>,
    files: Files,
    /// The fields of an agent that the edits so far have set.
    fields: Vec<agent::Field>,
    /// A sentence for each change that is left out.
    lost: Vec<String>,
}

impl<'a> Patch<'a> {
    fn new(scan: &'a Scan<'a>) -> Self {
        Self { scan, files: Files::new(), fields: Vec::new(), lost: Vec::new() }
    }

    fn original(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Refusal> {
        let file = self.scan.store.file(&self.scan.revision.commit, path);
        match file.map_err(|error| error.to_string())? {
            Some((_, FileMode::Symlink)) => {
                Err(format!("{path} is a symbolic link in the team repo").into())
            }
            file => Ok(file.map(|(bytes, mode)| (bytes, mode == FileMode::Executable))),
        }
    }

    fn get(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Refusal> {
        self.files.get(path).map_or_else(|| self.original(path), |file| Ok(file.clone()))
    }

    fn set(&mut self, path: &str, file: Option<(Vec<u8>, bool)>) -> Result<(), Refusal> {
        if self.original(path)? == file {
            self.files.remove(path);
        } else {
            self.files.insert(path.to_owned(), file);
        }
        Ok(())
    }
}

impl Pushable {
    /// With no files yet. `main` is the resource's file in the team repo.
    fn of(resource: &Address, main: &str, from: Vec<PathBuf>) -> Self {
        Self {
            resource: resource.clone(),
            is_new: false,
            from,
            files: Files::new(),
            stem: unit::stem(resource.kind(), main).to_owned(),
            given: Vec::new(),
            root_copy: None,
        }
    }

    /// Whether it is outside every namespace. A rule's folders are part of its name.
    pub fn is_at_root(&self) -> bool {
        self.resource.kind() == Kind::Rule || self.stem.matches('/').count() < 2
    }

    /// Moves a new resource into a namespace.
    pub fn place(&mut self, namespace: &str) {
        let moved = |path: &str| path.replacen('/', &format!("/{namespace}/"), 1);
        let files = std::mem::take(&mut self.files).into_iter();
        self.files = files.map(|(path, file)| (moved(&path), file)).collect();
        self.stem = moved(&self.stem);
        if self.resource.kind() == Kind::Rule {
            self.resource =
                Address::new(Kind::Rule, &format!("{namespace}/{}", self.resource.name()));
        }
    }
}

/// Notes that these were pushed, so that once the team has them, a pull may bring the member's
/// copies into the team's form.
pub fn remember_pushed(
    install: &Install,
    machine: &Machine,
    commit: &str,
    items: &[Pushable],
) -> Result<()> {
    if items.iter().any(|item| item.root_copy.is_some()) {
        Placements::read(install, &pushed_branches(install, machine)?)?.remember(install, items)?;
    }
    let items = items.iter().map(|item| (&item.resource, &item.files, &item.given));
    teamai_core::sync::remember_copies(install, commit, items)
}

/// `prefers` is asked whether a tool's copy of a resource counts, so that the member can choose
/// between copies that disagree. `carried` holds the values of `--carried`.
pub fn find_outgoing(
    state: &LockedState<'_>,
    prefers: Prefers<'_>,
    carried: &[String],
) -> Result<Pushables> {
    let (install, outgoing) = (&state.install, in_tools(state, prefers)?);
    let mut outgoing = match (install.team_folder(), carried) {
        (Some(folder), _) => {
            checkout::onto_default_branch(install, state.machine, &folder, outgoing, carried)?
        }
        (None, []) => outgoing,
        (None, [value, ..]) => return Err(checkout::not_asked_for(value)),
    };
    for (skill, names) in &outgoing.staying {
        outgoing.notices.extend(private_files::staying(names).map(|text| Notice::on(skill, text)));
    }
    tracing::debug!(items = outgoing.items.len(), stuck = outgoing.stuck.len(), "found to push");
    Ok(outgoing)
}

fn in_tools(state: &LockedState<'_>, prefers: Prefers<'_>) -> Result<Pushables> {
    let prepared = state.plan(&Request::default())?;
    let revision = prepared.revision.map_or_else(|| state.install.team(), Ok)?;
    let (store, team) = (state.install.store()?, &revision.team);
    let site = PlanContext::new(state.machine, &state.install, &state.ledger().owners()?);
    let ids = Vec::from_iter(site.served_tools(&team.settings).iter().map(|tool| tool.id()));
    let facts = site.facts(&team.settings, &ids);
    let steps = prepared.parts.first().map_or(&[][..], |part| &part.steps);
    let scan = Scan { site: &site, facts: &facts, store: &store, revision: &revision, prefers };
    let mut found =
        Pushables { drafts: Drafts::of(&state.install).list()?, ..Pushables::default() };
    let edited = copies::edited(&scan, state.ledger(), steps, &mut found.staying)?;
    let applied = site.local.applied.clone();
    let applied = applied.filter(|commit| !edited.is_empty() && *commit != revision.commit);
    let applied = applied.and_then(|commit| Revision::read(&store, commit).ok());
    let delivered = applied.as_ref().map_or(team, |then| &then.team);
    let selection = state.install.select(state.machine, &Graph::new(delivered), delivered);
    let links = Links::of(delivered, &Vec::from_iter(selection.delivered()));
    for (address, mut copies) in edited {
        copies.retain(|copy| prefers(&address, &copy.tools));
        copies.iter_mut().for_each(|copy| copy.restore_spelling(&address, &links, &facts));
        match source_of(state, &address, applied.as_ref().map(|then| &then.team), team) {
            Some(source) if !source.is_built_in() => add_edit(&scan, source, &copies, &mut found),
            Some(_) if address.kind() == Kind::Agent => found.skip(&address, BUILT_IN_AGENT),
            Some(_) => found.skip(&address, "it is built in, so your edit stays yours"),
            None if address.is_recall() => {
                found.skip(&address, "it is not delivered to you now, so your edit stays yours")
            }
            None => _ = found.refuse(&address, "the team has removed it, or cannot read it"),
        }
    }
    fresh::find(&scan, &state.local(&team.settings)?, &mut found);
    found.items.sort_by(|a, b| a.resource.cmp(&b.resource));
    Ok(Pushables { revision, ..found })
}

/// Adds the edits in all copies of one resource to `found`, or says why they cannot be pushed.
fn add_edit(scan: &Scan<'_>, source: &Resource, copies: &[EditedCopy], found: &mut Pushables) {
    let (address, path) = (&source.address, &source.source.path);
    let files = || copies.iter().flat_map(|copy| &copy.files);
    // A skill of the team's own may still have a submodule inside it.
    let holder =
        |file: &EditedFile| scan.revision.team.other_repo_of(&format!("{path}/{}", file.name));
    if let Some(holder) = files().find_map(holder) {
        return found.skip(address, format!("it comes from {holder}; change it in that repo"));
    }
    let fits = |one| patched(scan, source, one).is_ok();
    match patched(scan, source, copies) {
        Ok(Patch { files: changed, lost, .. }) => {
            // A copy with an edit that stays behind is still the member's.
            let given = files().filter(|_| lost.is_empty()).filter_map(EditedFile::given).collect();
            let from = copies.iter().map(|copy| copy.path.clone()).collect();
            found.notices.extend(lost.into_iter().map(|what| Notice::on(address, what)));
            if !changed.is_empty() {
                let item = Pushable::of(address, path, from);
                found.items.push(Pushable { files: changed, given, ..item });
            }
        }
        Err(Refusal::Other(why)) => _ = found.refuse(address, why),
        Err(Refusal::Conflict) if copies.chunks(1).all(fits) => {
            let rivals = copies.iter().map(|copy| (copy.path.clone(), copy.tools[0].clone()));
            let why = "your copies have different edits of the same part";
            found.refuse(address, why).rivals = rivals.collect();
        }
        Err(Refusal::Conflict) => {
            let why = format!(
                "you and the team both changed the same part. Take the team's version with \
                 `teamai apply --replace {address}`, and make your edit again from the backup"
            );
            found.refuse(address, why);
        }
    }
}

/// The definition that an edit goes back to: the one it was delivered from, or where that moved.
fn source_of<'a>(
    state: &LockedState<'_>,
    address: &Address,
    then: Option<&Team>,
    now: &'a Team,
) -> Option<&'a Resource> {
    let delivered = |team: &Team| {
        let selection = state.install.select(state.machine, &Graph::new(team), team);
        let found = selection.delivered().find(|own| own.address == *address);
        found.map(|own| own.source.path.clone())
    };
    let at = |path: String| {
        let mut usable = now.resources.iter().filter(|own| own.body != Body::Unusable);
        usable.find(|own| own.address == *address && own.source.path == path)
    };
    then.and_then(delivered).and_then(at).or_else(|| at(delivered(now)?))
}

/// The team's files with these copies' edits.
fn patched<'a>(
    scan: &'a Scan<'a>,
    source: &Resource,
    copies: &[EditedCopy],
) -> Result<Patch<'a>, Refusal> {
    let (path, folder, mut patch) = (&source.source.path, skill::folder(source), Patch::new(scan));
    for (copy, file) in copies.iter().flat_map(|copy| copy.files.iter().map(move |it| (copy, it))) {
        match &source.body {
            Body::Skill(_) => text::whole(&format!("{folder}/{}", file.name), file, &mut patch)?,
            Body::Rule(_) => text::rule(path, file, &mut patch)?,
            Body::Agent(own) if own.legacy.is_some() => text::whole(path, file, &mut patch)?,
            Body::Agent(own) => agent::edit(path, own, copy, file, &mut patch)?,
            _ => {}
        }
    }
    if !patch.files.is_empty() && source.address.kind() == Kind::Skill {
        skill::complete(&folder, &mut patch)?;
    }
    Ok(patch)
}
