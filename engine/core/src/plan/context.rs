//! One install on this machine, as providers see it, and the claims that it leads to.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, hash_map};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_base::{Machine, disk, file_problem, io_help, lists, real_path};
use teamai_plans::{Claim, Content, Fingerprint, Notice, Place, Reason};
use teamai_providers::{
    Delivery, Facts, Files, PROVIDERS, PolicyFile, PolicySource, Provider, Scope, deliver,
};
use teamai_schemas::{Address, BlobId, Blobs, Problem, Settings, Transport, read_member_aliases};

use super::observe::{value_bytes, value_fingerprint};
use crate::graph::{DesiredState, MachineInputs, Selection, desire};
use crate::install::{Install, SecretStorage, ValueOrigin, Values};
use crate::ledger::{Owner, Record, TextRef, rebase};
use crate::repo::{tracked_files, would_commit};

/// What the tools want at one place.
#[derive(Clone, Debug)]
pub struct DesiredEntry {
    pub place: Place,
    /// What the ledger will say once the place holds `content`.
    pub record: Record,
    pub content: Content,
    /// Whether two claims on the place disagree.
    pub contested: bool,
}

/// All that the providers claim for one delivery.
#[derive(Default)]
pub struct Wants {
    pub wants: Vec<DesiredEntry>,
    pub notices: Vec<Notice>,
    /// Resources with a file that the clone cannot give.
    pub unreadable: Vec<(Address, std::io::Error)>,
    pub(crate) retired: Retired,
}

/// What stands in places where teamai no longer delivers.
#[derive(Default)]
pub(crate) struct Retired {
    /// Each resource that has a namesake there, with its file.
    pub found: Vec<(Address, PathBuf)>,
    /// What teamai would have written. A place may have several.
    pub forms: Vec<DesiredEntry>,
}

/// One install on this machine. Providers read the disk through it.
pub struct PlanContext<'a> {
    pub machine: &'a Machine,
    pub install: &'a Install,
    /// Owns what all checkouts share: everything in the member's home.
    pub shared: Owner,
    /// Owns the files of this checkout. In the user scope it is the same as `shared`.
    pub local: Owner,
    /// All the owners that the ledger knows.
    pub(crate) owners: Vec<Owner>,
    scope: Scope,
    /// A folder that counts as absent. See [`super::shared_home`].
    pub(crate) unfinished: Option<PathBuf>,
    pub(crate) memo: Memo,
}

/// What a [`PlanContext`] learns as the plan is made.
#[derive(Default)]
pub(crate) struct Memo {
    /// See [`super::staying`].
    pub staying: OnceCell<BTreeMap<Address, Vec<PathBuf>>>,
    tracked: OnceCell<Option<HashSet<PathBuf>>>,
    /// The member's stored values, read when a server first needs one.
    values: OnceCell<Result<Values, Box<Problem>>>,
    /// Whether the team of the last [`PlanContext::desire`] keeps delivered files out of git.
    excludes: Cell<bool>,
    has_repos: OnceCell<bool>,
    real_roots: RefCell<HashMap<Arc<Path>, Arc<Path>>>,
    /// Fingerprints of blobs, seeded from the records so that delivered files are not read again.
    pub blob_prints: RefCell<HashMap<BlobId, Fingerprint>>,
    /// Files that providers read as this plan will leave them.
    pub foreseen: RefCell<HashMap<PathBuf, Vec<u8>>>,
}

impl Files for PlanContext<'_> {
    fn exists(&self, path: &Path) -> bool {
        self.unfinished.as_deref() != Some(path) && path.exists()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.unfinished.as_deref() != Some(path) && path.is_dir()
    }

    fn has_program(&self, name: &str) -> bool {
        self.machine.has_program(name)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let foreseen = self.memo.foreseen.borrow();
        let known = (!foreseen.is_empty()).then(|| foreseen.get(&real_path(path)).cloned());
        known.flatten().or_else(|| disk::read_plain(path))
    }

    fn editor_state(&self, database: &Path, key: &str) -> Option<String> {
        let sql = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?";
        crate::ledger::glance(database)?.query_row(sql, [key], |row| row.get(0)).ok()
    }

    fn real(&self, path: &Path) -> PathBuf {
        real_path(path)
    }

    fn may_hold_secret(&self, path: &Path) -> bool {
        let path = real_path(path);
        let in_project = self.local.checkout.as_ref().is_some_and(|root| path.starts_with(root));
        // This same plan lists a new file in .git/info/exclude, or takes that list away.
        let excludes = self.memo.excludes.get();
        let (listed, unlisted) = (in_project && excludes, in_project && !excludes);
        (listed && !path.exists() && !self.tracked(&path)) || !would_commit(&path, unlisted)
    }

    fn has_repos(&self) -> bool {
        *self.memo.has_repos.get_or_init(|| !self.install.nested(self.machine).is_empty())
    }

    /// When git cannot say, every file counts as tracked: that only ever keeps a file.
    fn tracked(&self, path: &Path) -> bool {
        let checkout = self.install.workspace.as_ref().filter(|it| it.git_dir.is_some());
        let Some(workspace) = checkout else { return false };
        let listed = || self.memo.tracked.get_or_init(|| tracked_files(&workspace.root).ok());
        path.starts_with(&workspace.root)
            && (self.install.is_source(path)
                || listed().as_ref().is_none_or(|files| files.contains(path)))
    }

    fn system(&self) -> &str {
        self.machine.system()
    }

    fn policy(&self, source: &PolicySource) -> Vec<PolicyFile> {
        super::managed::read(self.machine, source)
    }

    fn staying_copies(&self, skill: &Address) -> &[PathBuf] {
        self.memo.staying.get().and_then(|all| all.get(skill)).map_or(&[], Vec::as_slice)
    }
}

impl<'a> PlanContext<'a> {
    /// `known` are the ledger's owners.
    pub fn new(machine: &'a Machine, install: &'a Install, known: &[Owner]) -> Self {
        let owner = |checkout: Option<PathBuf>| {
            let new = Owner::new(install.id(), checkout, install.remote.team_id());
            let old = known.iter().find(|owner| owner.id == new.id);
            old.map_or(new.clone(), |old| Owner { team: new.team, ..old.clone() })
        };
        let (shared, local) =
            (owner(None), owner(install.workspace.as_ref().map(|it| it.root.clone())));
        let (owners, scope, memo) = (known.to_vec(), install.scope(), Memo::default());
        Self { machine, install, shared, local, owners, scope, unfinished: None, memo }
    }

    pub fn owner_ids(&self) -> Vec<i64> {
        lists::distinct([self.shared.id, self.local.id].into_iter())
    }

    /// The home, or the project's checkout.
    pub fn root(&self) -> &Path {
        self.local.checkout.as_deref().unwrap_or(&self.machine.home)
    }

    pub fn git_exclude(&self, settings: &Settings) -> bool {
        self.install.workspace.is_some()
            && self.install.config.git_exclude_enabled.unwrap_or(settings.git_exclude)
    }

    pub fn facts<'b>(&'b self, settings: &'b Settings, tools: &'b [&'static str]) -> Facts<'b> {
        let Machine { home, variables, .. } = self.machine;
        let (scope, data, git_exclude) =
            (&self.scope, &self.install.data, self.git_exclude(settings));
        Facts { home, variables, scope, data, tools, settings, git_exclude, files: self }
    }

    /// The tools that are installed and that the member has not turned off.
    pub fn chosen_tools(&self) -> Vec<&'static Provider> {
        let (config, settings) = (&self.install.config, Settings::default());
        let facts = self.facts(&settings, &[]);
        let wanted = PROVIDERS.iter().copied().filter(|tool| config.serves(tool.id()));
        wanted.filter(|tool| tool.is_installed(&facts)).collect()
    }

    /// Those of [`Self::chosen_tools`] that the team's `toolPaths`, if any, lists.
    pub fn served_tools(&self, settings: &Settings) -> Vec<&'static Provider> {
        let (mut tools, listed) = (self.chosen_tools(), settings.tool_paths.as_ref());
        tools.retain(|tool| listed.is_none_or(|table| table.contains_key(tool.id())));
        tools
    }

    pub fn desire<'t>(
        &self,
        selection: &Selection<'t>,
        has_copy: &dyn Fn(&Address) -> bool,
    ) -> DesiredState<'t> {
        let path = self.machine.data().join("models").join("aliases.yaml");
        let aliases = match fs::read(&path) {
            Ok(bytes) => read_member_aliases(&path.to_string_lossy(), &bytes),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Default::default(),
            Err(error) => {
                (Default::default(), vec![*file_problem(&path, error.to_string(), io_help(&error))])
            }
        };
        let host = MachineInputs {
            has_variable: &|name| self.values().is_some_and(|values| values.origin(name).is_some()),
            overrides: &|name| self.values().is_none_or(|values| values.own(name).is_some()),
            has_program: &|name| self.machine.has_program(name),
            has_copy,
            aliases,
        };
        let mut desired = desire(selection, host);
        let (config, settings) = (&self.install.config, &selection.team.settings);
        self.memo.excludes.set(self.git_exclude(settings));
        self.add_values(&mut desired);
        let policy = config.update_policy.as_deref();
        let checks = policy.map_or(settings.auto_update != Some(false), |policy| policy != "skip");
        desired.delivery.releases =
            config.releases.clone().or_else(|| settings.releases.clone()).filter(|_| checks);
        desired.delivery.sessions = settings.publish;
        let reminder = &mut desired.delivery.reminder;
        reminder.off = !config.contribute_hint_enabled.unwrap_or(settings.contribute_hint);
        reminder.keywords.clone_from(&settings.correction_keywords);
        desired
    }

    pub fn values(&self) -> Option<&Values> {
        let read = || {
            let values = Values::of(self.machine, &self.install.remote);
            values.map_err(|error| error.in_file(&self.machine.data().join("secrets")))
        };
        self.memo.values.get_or_init(read).as_ref().ok()
    }

    /// Tells the providers which secrets the member has stored.
    fn add_values(&self, desired: &mut DesiredState<'_>) {
        let delivery = &mut desired.delivery;
        delivery.env.team = self.install.remote.team_id();
        delivery.env.inherits = self.install.inherits();
        let mut locked = Vec::new();
        for (address, server) in &delivery.servers {
            let remote = matches!(server.transport, Transport::Remote { .. });
            for name in server.transport.variables() {
                let Some(values) = self.values() else { continue };
                let kept = match values.origin(&name) {
                    Some(ValueOrigin::Team(kept) | ValueOrigin::Global(kept)) => kept,
                    _ => continue,
                };
                // A variable of the same name is the member's environment, which tools can refer to.
                if kept == SecretStorage::Variable(name.clone()) {
                    continue;
                }
                let value = remote.then(|| values.secret(&name)).flatten();
                locked.extend((remote && value.is_none()).then(|| (address.clone(), name.clone())));
                let known = delivery.env.stored.entry(name).or_default();
                *known = value.or(known.take());
            }
        }
        for (address, name) in locked {
            desired.delivery.servers.retain(|(own, _)| *own != address);
            desired.skip(&address, format!("the keychain did not give {name}; unlock it"));
            desired.holds.resources.insert(address, Reason::Unavailable);
        }
        if let Some(Err(problem)) = self.memo.values.get() {
            desired.problems.push((**problem).clone());
        }
    }

    /// Asks each tool for its claims, and joins those that land on one place.
    pub fn wants(
        &self,
        delivery: &Delivery<'_>,
        settings: &Settings,
        blobs: &dyn Blobs,
        keep: &dyn Fn(&Address) -> bool,
    ) -> Wants {
        let ids = ids(&self.served_tools(settings));
        let facts = self.facts(settings, &ids);

        let mut all = Wants::default();
        for share in deliver(delivery, &facts) {
            let tools: Arc<[String]> = share.tools.iter().map(|id| (*id).to_owned()).collect();
            let output = share.output;
            let notices = output.notices.into_iter();
            all.notices.extend(notices.filter(|it| it.resource.as_ref().is_none_or(keep)));
            for old in output.retired.into_iter().filter(|old| keep(&old.resource)) {
                for mut claim in old.forms {
                    let owner = self.owner_of(&claim.root);
                    self.follow_links(&mut claim.place, &mut claim.root);
                    all.retired.forms.extend(self.want(claim, owner, &tools, Some(blobs)));
                }
                all.retired.found.push((old.resource, old.path));
            }
            all.wants.reserve(output.claims.len());
            let mut last: Option<(Arc<Path>, Arc<Path>)> = None;
            for mut claim in output.claims.into_iter().filter(|claim| keep(&claim.resource)) {
                let owner = self.owner_of(&claim.root);
                // A run of claims shares one root.
                let same = last.take().filter(|(root, _)| Arc::ptr_eq(root, &claim.root));
                let new = || (claim.root.clone(), self.real_root(&claim.root));
                let (_, real) = last.insert(same.unwrap_or_else(new));
                rebase(&mut claim.place, &mut claim.root, real);
                let resource = claim.resource.clone();
                match self.want(claim, owner, &tools, Some(blobs)) {
                    Ok(want) => all.wants.push(want),
                    Err(error) => all.unreadable.push((resource, error)),
                }
            }
        }
        all.wants.retain(|want| !self.install.is_source(&want.place.path));
        all.wants = joined(all.wants);
        all
    }

    /// Who owns the places under this root.
    pub(crate) fn owner_of(&self, root: &Path) -> &Owner {
        if root.starts_with(self.root()) { &self.local } else { &self.shared }
    }

    /// The root with its links followed, so that two names of one folder are one place.
    pub fn real_root(&self, root: &Arc<Path>) -> Arc<Path> {
        let mut known = self.memo.real_roots.borrow_mut();
        known.entry(root.clone()).or_insert_with(|| real_path(root).into()).clone()
    }

    /// Moves a place to under its real root.
    pub(crate) fn follow_links(&self, place: &mut Place, root: &mut Arc<Path>) {
        rebase(place, root, &self.real_root(root));
    }

    pub fn want(
        &self,
        claim: Claim,
        owner: &Owner,
        tools: &Arc<[String]>,
        blobs: Option<&dyn Blobs>,
    ) -> std::io::Result<DesiredEntry> {
        let Claim { resource, place, root, content } = claim;
        let rendered = |bytes: &[u8]| TextRef::Content(Fingerprint::of_bytes(bytes));
        let (fingerprint, source, document) = match &content {
            Content::Blob { id, executable } => {
                let print = match self.memo.blob_prints.borrow_mut().entry(*id) {
                    hash_map::Entry::Occupied(known) => *known.get(),
                    hash_map::Entry::Vacant(room) => {
                        let bytes = blobs.ok_or(std::io::ErrorKind::NotFound)?.read(id)?;
                        *room.insert(Fingerprint::of_file(&bytes))
                    }
                };
                (print.executable(*executable), TextRef::Blob(*id), None)
            }
            Content::Bytes { bytes, executable } => {
                (Fingerprint::of_file(bytes).executable(*executable), rendered(bytes), None)
            }
            Content::Entry { value, document } => {
                let fingerprint = value_fingerprint(value, resource.kind(), tools);
                (fingerprint, rendered(&value_bytes(&place, value)), Some(document.clone()))
            }
        };
        let record =
            Record { fingerprint, source, document, ..Record::new(owner, root, resource, tools) };
        Ok(DesiredEntry { place, record, content, contested: false })
    }
}

/// The ids of these tools.
pub(crate) fn ids(tools: &[&'static Provider]) -> Vec<&'static str> {
    tools.iter().map(|tool| tool.id()).collect()
}

/// A place as a map key. Comparing the text is several times faster than comparing paths.
pub(super) fn key(place: &Place) -> (&std::ffi::OsStr, Option<&teamai_documents::Entry>) {
    (place.path.as_os_str(), place.entry.as_ref())
}

/// One want for each place, in the order first claimed, with all the tools that claim it.
fn joined(mut wants: Vec<DesiredEntry>) -> Vec<DesiredEntry> {
    let mut first = HashMap::with_capacity(wants.len());
    let firsts =
        wants.iter().enumerate().map(|(at, it)| *first.entry(key(&it.place)).or_insert(at));
    let firsts: Vec<usize> = firsts.collect();
    for (index, &first) in firsts.iter().enumerate().filter(|(index, first)| index != *first) {
        let other = wants[index].record.clone();
        let want = &mut wants[first];
        want.contested |= other.fingerprint != want.record.fingerprint;
        let tools: BTreeSet<&String> = want.record.tools.iter().chain(other.tools.iter()).collect();
        want.record.tools = tools.into_iter().cloned().collect();
    }
    let mut is_first = firsts.iter().enumerate().map(|(index, first)| index == *first);
    wants.retain(|_| is_first.next().unwrap_or(true));
    wants
}
