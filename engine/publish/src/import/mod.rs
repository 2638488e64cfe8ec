//! Turns what a member's tools hold into the files of a team repo. It only reads the tools.

mod files;
mod gather;
mod piece;
mod script;
mod target;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use teamai_base::words::suggestion;
use teamai_base::{Error, Machine, Result, real_path};
use teamai_core::install::MachineFiles;
use teamai_providers::import::{PEERS, peer_places, places};
use teamai_providers::{Facts, PROVIDERS, Scope, provider};
use teamai_schemas::Address;

use self::gather::{Gathered, Places};
use self::target::Target;

/// Which tools and scopes an import reads.
#[derive(Clone, Copy, Debug)]
pub struct ImportSources<'a> {
    /// A tool's id, `rulesync` or `ruler`. `None` is every tool.
    pub from: Option<&'a str>,
    pub user: bool,
    pub workspace: bool,
}

/// What an import adds to a team repo, and what it leaves out.
#[derive(Debug, Serialize)]
pub struct Import {
    pub into: PathBuf,
    pub resources: Vec<Imported>,
    pub skipped: Vec<Skipped>,
    /// The secrets that the added servers need.
    pub secrets: BTreeSet<String>,
    /// How many files and entries are teamai's own, and were passed over.
    pub delivered: usize,
    #[serde(skip)]
    target: Target,
}

/// One resource that was found in the tools.
#[derive(Debug, Serialize)]
pub struct Imported {
    pub resource: Address,
    pub status: ImportStatus,
    /// In the team repo.
    pub path: String,
    pub from: Vec<PathBuf>,
    pub notes: Vec<String>,
}

/// How an imported resource compares with the team repo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportStatus {
    Added,
    /// The team repo has it already.
    Present,
    /// The team repo has another of that name, which stays.
    Differs,
}

/// Something that is not carried over.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub path: PathBuf,
    /// `None` for a whole file, or a part with no name.
    pub name: Option<String>,
    pub reason: String,
    /// Whether the cause is a file that cannot be read.
    pub unreadable: bool,
}

impl Import {
    /// Reads everything, and writes nothing.
    pub fn prepare(machine: &Machine, sources: ImportSources<'_>, into: &Path) -> Result<Self> {
        let project = machine.new_workspace(&machine.cwd);
        let in_project = Scope::Workspace { root: project.root.clone(), main: project.main };
        if project.root == machine.home && !sources.user {
            let help = "Run this in a project, or leave out --scope.";
            return Err(Error::failed("your home folder is no project", help));
        }
        // What a project says is more likely the team's, so its names come first.
        let scopes = [
            (sources.workspace && project.root != machine.home).then_some(in_project),
            sources.user.then_some(Scope::User),
        ];
        let files = MachineFiles { machine, assumed: None };
        let (mut target, gathered) = files.facts(&Scope::User, |user| {
            let scopes =
                Vec::from_iter(scopes.iter().flatten().map(|scope| Facts { scope, ..*user }));
            let places = chosen(sources.from, &scopes)?;
            let target = Target::open(&machine.cwd.join(into), machine)?;
            keep_apart(&target.root, user, &scopes)?;
            gather::all(machine, &places, &target.root).map(|gathered| (target, gathered))
        })?;
        let Gathered { copies, mut skipped, delivered, secrets, .. } = gathered;
        if scopes[0].is_some() && !sources.from.is_some_and(|from| PEERS.contains(&from)) {
            skipped.extend(gather::nested_texts(&project.root, &target.root));
        }
        let gate = teamai_core::sending_gate(machine, None)?;
        let (mut resources, mut needed) = (Vec::new(), BTreeSet::new());
        for piece in piece::all(copies, &secrets, &mut skipped) {
            match target.add(&piece, &gate) {
                Ok((status, path)) => {
                    if status == ImportStatus::Added {
                        needed.extend(piece.secrets);
                    }
                    let (resource, from, notes) = (piece.address, piece.from, piece.notes);
                    resources.push(Imported { resource, status, path, from, notes });
                }
                Err(reason) => skipped.push(Skipped::new(&piece.from[0], &piece.address, reason)),
            }
        }
        resources.sort_by(|a, b| a.resource.cmp(&b.resource));
        for own in &mut skipped {
            own.name.take_if(|name| secrets.are_in(name.as_bytes()));
        }
        skipped.sort();
        skipped.dedup();
        let into = target.root.clone();
        Ok(Self { into, resources, skipped, secrets: needed, delivered, target })
    }

    /// Each file is written whole or not at all, so another run finishes an interrupted one.
    pub fn write(&self) -> Result<()> {
        self.target.write()
    }
}

impl Skipped {
    fn new(path: &Path, name: impl ToString, reason: impl AsRef<str>) -> Self {
        let masked = |text: &str| teamai_schemas::redact(text).into_owned();
        let name = Some(masked(&name.to_string())).filter(|name| !name.is_empty());
        Self { path: path.to_owned(), name, reason: masked(reason.as_ref()), unreadable: false }
    }

    fn unreadable(path: &Path, reason: impl ToString) -> Self {
        Self { unreadable: true, ..Self::new(path, "", reason.to_string()) }
    }
}

/// The places to read, in the order in which they get a name that several want.
fn chosen<'a>(from: Option<&str>, scopes: &'a [Facts<'a>]) -> Result<Places<'a>> {
    let with = |facts| move |place| (place, facts);
    if let Some(peer) = PEERS.into_iter().find(|peer| from == Some(*peer)) {
        let folders = || scopes.iter().map(|facts| peer_places(peer, facts).0);
        if !folders().any(|folder| folder.is_dir()) {
            let tried = teamai_schemas::listed(folders().map(|f| f.display().to_string()));
            let message = format!("there is no folder of {peer}'s; looked for {tried}");
            return Err(Error::failed(message, "Run this in the project that has one."));
        }
        let of_scope = |facts| peer_places(peer, facts).1.into_iter().map(with(facts));
        return Ok(scopes.iter().flat_map(of_scope).collect());
    }
    if let Some(unknown) = from.filter(|id| provider(id).is_none()) {
        let known = PROVIDERS.iter().map(|tool| tool.id()).chain(PEERS);
        let help = suggestion(unknown, known);
        let help = help.as_deref().unwrap_or("Name rulesync, ruler, or an id from `teamai tools`.");
        return Err(Error::failed(format!("there is no tool `{unknown}`"), help));
    }
    let mut all = Vec::new();
    for facts in scopes {
        // A project may hold files for a tool that only teammates have.
        let is_read = |id, installed| {
            from.map_or(installed || *facts.scope != Scope::User, |from| from == id)
        };
        let tools = PROVIDERS.iter().filter(|tool| is_read(tool.id(), tool.is_installed(facts)));
        all.extend(tools.flat_map(|tool| places(tool, facts)).map(with(facts)));
    }
    Ok(all)
}

/// Refuses a folder in which a tool would load what is written.
fn keep_apart(root: &Path, user: &Facts<'_>, scopes: &[Facts<'_>]) -> Result<()> {
    let homes = PROVIDERS.iter().map(|tool| tool.home(user)).chain([user.data.to_owned()]);
    let in_scope = |facts: &Facts<'_>| {
        let own = PROVIDERS.iter().flat_map(|tool| places(tool, facts));
        let peers = PEERS.into_iter().flat_map(|peer| peer_places(peer, facts).1);
        own.chain(peers).map(|place| place.path).collect::<Vec<_>>()
    };
    let overlaps = |path: &PathBuf| {
        let path = real_path(path);
        root.starts_with(&path) || target::FOLDERS.iter().any(|own| path == root.join(own))
    };
    let mut all = homes.chain(scopes.iter().flat_map(in_scope));
    let Some(path) = all.find(overlaps) else { return Ok(()) };
    let message = format!("importing into {} would change {}", root.display(), path.display());
    Err(Error::refused(message, "Name a folder that no tool reads, with --into DIR."))
}
