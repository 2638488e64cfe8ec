//! Finds what a member has written or edited in their tools, as changes of the team's files.
//!
//! An edit travels as a patch against what was delivered. So what a tool's copy left out survives,
//! a teammate's newer change is merged, and an untouched copy proposes nothing.

mod agent;
mod checkout;
mod copies;
mod fresh;
mod placed;
pub(crate) mod private;
mod skill;
mod text;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use teamai_base::{Error, Machine};
use teamai_core::plan::PlanContext;
use teamai_core::repo::Store;
use teamai_core::sync::Given;
use teamai_core::{Graph, Install, LockedState, Request, Revision};
use teamai_plans::Notice;
use teamai_providers::Facts;
use teamai_schemas::{Address, Body, FileMode, Kind, Resource, Team};

use self::copies::EditedCopy;
use self::placed::{Placement, Placements};
use crate::drafts::{Draft, Drafts};

pub(crate) use self::private::{Private, is_litter};
pub(crate) use self::skill::filled_in;

/// The content of each changed file and whether it is executable. `None` deletes it.
type Files = BTreeMap<String, Option<(Vec<u8>, bool)>>;

/// The files and folders of each skill that stay on this machine.
type Staying = BTreeMap<Address, BTreeSet<String>>;

/// All that a member could push.
pub struct Outgoing {
    pub revision: Revision,
    pub items: Vec<Pushable>,
    pub drafts: Vec<Draft>,
    /// Edits that cannot travel as they are.
    pub stuck: Vec<Stuck>,
    pub notices: Vec<Notice>,
    staying: Staying,
}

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

pub struct Stuck {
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
    store: &'a Store,
    commit: &'a str,
    files: Files,
}

impl Patch<'_> {
    fn original(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Refusal> {
        match self.store.file(self.commit, path).map_err(|error| error.to_string())? {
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
) -> Result<(), Error> {
    if items.iter().any(|item| item.root_copy.is_some()) {
        Placements::read(install, &crate::change_request::offers(install, machine)?)?
            .remember(install, items)?;
    }
    let items = items.iter().map(|item| (&item.resource, &item.files, &item.given));
    teamai_core::sync::remember_copies(install, commit, items)
}

/// `prefers` is asked whether a tool's copy of a resource counts, so that the member can choose
/// between copies that disagree. `carried` holds the values of `--carried`.
pub fn outgoing(
    session: &LockedState<'_>,
    prefers: &dyn Fn(&Address, &[String]) -> bool,
    carried: &[String],
) -> Result<Outgoing, Error> {
    let outgoing = in_tools(session, prefers)?;
    let mut outgoing = match (session.install.team_folder(), carried) {
        (Some(folder), _) => self::checkout::onto_default_branch(
            &session.install,
            session.machine,
            &folder,
            outgoing,
            carried,
        )?,
        (None, []) => outgoing,
        (None, [value, ..]) => return Err(checkout::not_asked_for(value)),
    };
    for (skill, names) in &outgoing.staying {
        outgoing.notices.extend(private::staying(names).map(|text| Notice::on(skill, text)));
    }
    Ok(outgoing)
}

fn in_tools(
    session: &LockedState<'_>,
    prefers: &dyn Fn(&Address, &[String]) -> bool,
) -> Result<Outgoing, Error> {
    let proposal = session.plan(&Request::default())?;
    let revision = proposal.revision.map_or_else(|| session.install.team(), Ok)?;
    let (store, team) = (session.install.store()?, &revision.team);
    let site = PlanContext::new(session.machine, &session.install, &session.ledger().holders()?);
    let ids: Vec<&'static str> =
        site.served_tools(&team.settings).iter().map(|tool| tool.id()).collect();
    let facts = site.facts(&team.settings, &ids);
    let steps = proposal.parts.first().map_or(&[][..], |part| &part.steps);
    let mut staying = Staying::new();
    let edited = copies::edited(&site, &store, session.ledger(), &revision, steps, &mut staying)?;
    let applied = site
        .local
        .applied
        .clone()
        .filter(|commit| !edited.is_empty() && *commit != revision.commit);
    let applied = applied.and_then(|commit| Revision::read(&store, commit).ok());

    let (mut items, mut stuck, mut notices) = (Vec::new(), Vec::new(), Vec::new());
    for (address, mut copies) in edited {
        copies.retain(|copy| prefers(&address, &copy.tools));
        let mut refuse = |why: String, rivals| {
            stuck.push(Stuck { resource: address.clone(), why, rivals, stops: false })
        };
        let source = source_of(session, &address, applied.as_ref().map(|then| &then.team), team);
        if source.map_or(address.is_recall(), Resource::is_built_in) {
            let why = match (source, address.kind()) {
                (Some(_), Kind::Agent) => {
                    "it is built in, so your edit stays yours; the team can commit its own as agents/teamai-recall.yaml"
                }
                (Some(_), _) => "it is built in, so your edit stays yours",
                (None, _) => "it is not delivered to you now, so your edit stays yours",
            };
            notices.push(Notice::skipping(&address, why));
            continue;
        }
        let Some(source) = source else {
            refuse("the team has removed it, or cannot read it".to_owned(), Vec::new());
            continue;
        };
        // A skill of the team's own may still have a submodule inside it.
        let mut files = copies.iter().flat_map(|copy| &copy.files);
        if let Some(holder) = files
            .find_map(|file| team.other_repo_of(&format!("{}/{}", source.source.path, file.name)))
        {
            let why = format!("it comes from {holder}; change it in that repo");
            notices.push(Notice::skipping(&address, why));
            continue;
        }
        let patched = |copies: &[EditedCopy], lost: &mut Vec<String>| {
            let mut patch = Patch { store: &store, commit: &revision.commit, files: Files::new() };
            let mut earlier = Vec::new();
            for copy in copies {
                apply(source, copy, &mut patch, &facts, &mut earlier, lost)?;
            }
            if !patch.files.is_empty() && address.kind() == Kind::Skill {
                skill::complete(&skill::folder(source), session.install.username(), &mut patch)?;
            }
            Ok::<_, Refusal>(patch.files)
        };
        let mut lost = Vec::new();
        match patched(&copies, &mut lost) {
            Ok(files) => {
                // A copy with an edit that stays behind is still the member's.
                let given =
                    copies.iter().filter(|_| lost.is_empty()).flat_map(EditedCopy::given).collect();
                let from = copies.iter().map(|copy| copy.path.clone()).collect();
                notices.extend(lost.into_iter().map(|what| Notice::on(&address, what)));
                if !files.is_empty() {
                    let item = Pushable::of(&address, &source.source.path, from);
                    items.push(Pushable { files, given, ..item });
                }
            }
            Err(Refusal::Other(why)) => refuse(why, Vec::new()),
            Err(Refusal::Conflict)
                if copies.chunks(1).all(|one| patched(one, &mut lost).is_ok()) =>
            {
                let rivals = copies.iter().map(|copy| (copy.path.clone(), copy.tools[0].clone()));
                refuse(
                    "your copies have different edits of the same part".to_owned(),
                    rivals.collect(),
                );
            }
            Err(Refusal::Conflict) => refuse(
                format!(
                    "you and the team both changed the same part. Take the team's version with \
                         `teamai apply --replace {address}`, and make your edit again from the backup"
                ),
                Vec::new(),
            ),
        }
    }
    let mut finder = fresh::Finder {
        staying: &mut staying,
        site: &site,
        facts: &facts,
        team,
        store: &store,
        commit: &revision.commit,
    };
    finder.find(session.local(&team.settings)?, prefers, &mut items, &mut stuck, &mut notices);
    items.sort_by(|a, b| a.resource.cmp(&b.resource));
    let drafts = Drafts::of(&session.install).list()?;
    Ok(Outgoing { revision, items, drafts, stuck, notices, staying })
}

/// The definition that an edit goes back to: the one it was delivered from, or where that moved.
fn source_of<'a>(
    session: &LockedState<'_>,
    address: &Address,
    then: Option<&Team>,
    now: &'a Team,
) -> Option<&'a Resource> {
    let delivered = |team: &Team| {
        let selection = session.install.select(session.machine, &Graph::new(team), team);
        let found = selection.delivered().find(|own| own.address == *address);
        found.map(|own| own.source.path.clone())
    };
    let at = |path: String| {
        let mut usable = now.resources.iter().filter(|own| own.body != Body::Unusable);
        usable.find(|own| own.address == *address && own.source.path == path)
    };
    then.and_then(delivered).and_then(at).or_else(|| at(delivered(now)?))
}

/// `earlier` holds the agent fields that other copies have set, and `lost` what cannot travel.
fn apply(
    source: &Resource,
    copy: &EditedCopy,
    patch: &mut Patch<'_>,
    facts: &Facts<'_>,
    earlier: &mut Vec<agent::Field>,
    lost: &mut Vec<String>,
) -> Result<(), Refusal> {
    let path = &source.source.path;
    for file in &copy.files {
        match &source.body {
            Body::Skill(_) => {
                text::whole(&format!("{}/{}", skill::folder(source), file.name), file, patch)?
            }
            Body::Rule(_) => lost.extend(text::rule(path, file, patch)?),
            Body::Agent(own) if own.legacy.is_some() => text::whole(path, file, patch)?,
            Body::Agent(own) => {
                lost.extend(agent::edit(path, own, copy, file, patch, facts, earlier)?)
            }
            _ => {}
        }
    }
    Ok(())
}
