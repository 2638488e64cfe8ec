//! Takes a machine over from the npm release, teamai-cli 0.25.0.
//!
//! That release keeps no ledger. So this module finds what it wrote, and hands each place to the
//! planner with the record that it would have had. From there a take-over is a plan like any other.

mod copies;
pub(crate) mod hooks;
mod places;
mod renderings;
mod servers;
mod texts;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use teamai_base::{Result, real_path};
use teamai_documents::{Entry, Format};
use teamai_plans::{Action, Document, Fingerprint, Found, Notice, Place, Reason};
use teamai_schemas::{Address, Kind};

use self::places::{Base, TOOLS, Tool};
use crate::graph::Blocked;
use crate::install::Install;
use crate::ledger::{Ledger, Owner, Record, Records, TextRef};
use crate::plan::{
    Observer, PlanContext, SharedBytes, Step, entry_value, read_file, value_fingerprint,
};
use crate::repo::{Git, Revision, Store};

/// The source of a record of the npm release's. Its place may hold a secret, so no diff may show it.
const UNKNOWN: TextRef = TextRef::Content(Record::UNKNOWN);

/// What belongs to the npm release itself, and to no resource of the team.
fn own_address() -> Address {
    Address::new(Kind::Builtin, "npm-release")
}

fn is_old(record: &Record) -> bool {
    record.source == UNKNOWN
}

/// A place that the npm release wrote.
struct Leftover {
    place: Place,
    root: Arc<Path>,
    resource: Address,
    tool: Option<&'static str>,
    holds: Holding,
    state: State,
}

/// What is at a leftover's place.
enum Holding {
    File(Fingerprint),
    Entry(Value, Format),
}

/// What has become of a leftover since it was written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    AsWritten,
    /// The member edited it, and the team has not changed it since.
    Edited,
    /// The team changed it too. With the file that the member started from, where that is known.
    BothChanged(Option<(Fingerprint, TextRef)>),
    /// The member added it to a skill.
    Added,
}

/// The search for leftovers.
struct Survey<'a> {
    context: &'a PlanContext<'a>,
    base: Base<'a>,
    /// The npm release's data folder.
    data: PathBuf,
    /// Those that the member has not turned off.
    tools: Vec<&'static Tool>,
    found: BTreeMap<Place, Leftover>,
    documents: Documents,
}

/// What the search learnt of shared files.
#[derive(Default)]
struct Documents {
    /// Those with nothing in them but the npm release's entries.
    spent: BTreeSet<PathBuf>,
    /// Those in which the project's repo has such entries.
    committed: BTreeSet<PathBuf>,
    /// Those that could not be searched.
    unreadable: Vec<(PathBuf, Format)>,
}

impl Survey<'_> {
    /// Tools that share a place may disagree on whether it was edited. One match settles it.
    fn add(&mut self, leftover: Leftover) {
        if self.found.get(&leftover.place).is_none_or(|known| known.state != State::AsWritten) {
            self.found.insert(leftover.place.clone(), leftover);
        }
    }

    /// A whole file of the npm release's own, if `is_its` says so of the text.
    fn own_file(
        &mut self,
        path: &Path,
        resource: Address,
        tool: Option<&'static str>,
        is_its: fn(&str) -> bool,
    ) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
        let path = real_path(folder).join(name);
        let Ok((observed, (bytes, _))) = read_file(&path) else { return };
        if let Found::Content(found) = observed.found
            && is_its(&String::from_utf8_lossy(&bytes))
        {
            // From one folder up, so that a folder made for the file alone goes with it.
            let alone = folder.ends_with("teamai-status-report");
            let root = path.ancestors().nth(if alone { 2 } else { 1 }).unwrap_or(&path).into();
            let holds = Holding::File(found);
            let place = Place { path, entry: None };
            self.add(Leftover { place, root, resource, tool, holds, state: State::AsWritten });
        }
    }

    /// A document, by its real path. One that does not parse is noted, if it names teamai.
    fn document(&mut self, path: &Path, format: Format) -> Option<Opened> {
        let path = real_path(path);
        let bytes = SharedBytes::take(&path).ok()?.bytes?;
        let value = teamai_documents::parse(format, &bytes);
        let is_text = matches!(format, Format::Markdown | Format::Lines);
        if value.is_none() && !is_text && !bytes.trim_ascii().is_empty() {
            self.documents.unreadable.push((path, format));
            return None;
        }
        let committed = committed(self.context, &path);
        Some(Opened { path, format, bytes, value: value.unwrap_or_default(), committed })
    }

    /// An entry that the project's repo has is left: teammates may still need it.
    fn entry(
        &mut self,
        file: &Opened,
        entry: Entry,
        resource: Address,
        tool: Option<&'static str>,
        state: State,
    ) {
        let read = |bytes| entry_value(file.format, bytes, &entry);
        let Some(value) = read(&file.bytes) else { return };
        if file.committed.as_deref().and_then(read).is_some() {
            self.documents.committed.insert(file.path.clone());
            if !matches!(resource.kind(), Kind::Mcp | Kind::Instructions) {
                return;
            }
        }
        let place = Place { path: file.path.clone(), entry: Some(entry) };
        let (root, holds) = (file.path.as_path().into(), Holding::Entry(value, file.format));
        self.add(Leftover { place, root, resource, tool, holds, state });
    }
}

/// A shared file that was read and parsed.
struct Opened {
    path: PathBuf,
    format: Format,
    bytes: Vec<u8>,
    value: Value,
    /// The file as the project's repo has it.
    committed: Option<Vec<u8>>,
}

fn committed(context: &PlanContext<'_>, path: &Path) -> Option<Vec<u8>> {
    context.install.workspace.as_ref()?.git_dir.as_ref()?;
    let inside = path.strip_prefix(context.root()).ok()?.to_str()?.replace('\\', "/");
    Git::in_folder(context.root()).offline().run(&["cat-file", "blob", &format!(":{inside}")]).ok()
}

/// The take-over's part in one plan. With none due, it is empty and does next to nothing.
#[derive(Default)]
pub(crate) struct Takeover {
    due: bool,
    leftovers: Vec<Leftover>,
    documents: Documents,
    /// Places that hold just what is wanted there.
    in_place: HashSet<Place>,
    pub notices: Vec<Notice>,
}

impl Takeover {
    /// Comes before the tools are asked for their claims. `covered` says whether the plan is
    /// about a resource.
    pub(crate) fn survey(
        context: &PlanContext<'_>,
        store: &Store,
        revision: &Revision,
        records: &Records,
        covered: &dyn Fn(&Address) -> bool,
        holds: &Blocked,
    ) -> Result<Self> {
        let mut takeover = Self::default();
        let (install, machine) = (context.install, context.machine);
        if needs_takeover(install)
            && let Some(data) = install.npm_data()
        {
            let tools = TOOLS.iter().filter(|tool| install.config.serves(tool.id)).collect();
            let (base, (found, documents)) = (Base::of(machine, install), Default::default());
            let mut survey = Survey { context, base, data, tools, found, documents };
            survey.copies(store, revision)?;
            survey.hooks();
            survey.servers();
            survey.texts(&revision.team.settings);
            let leftovers =
                survey.found.into_values().filter(|old| covered(&old.resource)).collect();
            takeover = Self { due: true, leftovers, documents: survey.documents, ..takeover };
        }
        let recorded = records.iter().filter(|(_, record, _)| is_old(record));
        let old = (recorded.map(|(place, record, _)| (place, &record.resource)))
            .chain(takeover.leftovers.iter().map(|old| (&old.place, &old.resource)));
        let leaving = old.filter(|(_, resource)| covered(resource) && holds.of(resource).is_none());
        hooks::foresee(context, leaving.map(|(place, _)| place));
        Ok(takeover)
    }

    /// Gives each leftover a step, with the record that the npm release never kept.
    pub(super) fn claim(
        &mut self,
        context: &PlanContext<'_>,
        ledger: &Ledger,
        holds: &Blocked,
        steps: &mut Vec<Step>,
        observer: &mut Observer,
    ) -> Result<()> {
        if self.due {
            self.remove_spent_files(steps, holds);
            let index: HashMap<Place, usize> =
                steps.iter().enumerate().map(|(at, step)| (step.place.clone(), at)).collect();
            let wanted: HashSet<_> =
                steps.iter().filter(|step| step.want.is_some()).map(crate::plan::unit).collect();
            let before = (steps.len(), self.in_place.len());
            let mut replaces = false;
            for old in std::mem::take(&mut self.leftovers) {
                let recorded = !ledger.records_at(&old.place)?.is_empty();
                let unit = || (old.root.as_os_str().to_owned(), old.resource.clone());
                let shared =
                    old.place.entry.is_some() && self.documents.committed.contains(&old.place.path);
                match index.get(&old.place) {
                    Some(&at) => replaces |= self.replace(&mut steps[at], old, recorded),
                    None if recorded || (old.state == State::Added && wanted.contains(&unit())) => {
                    }
                    None if shared
                        && matches!(old.resource.kind(), Kind::Instructions | Kind::Mcp) => {}
                    None => steps.push(old.into_step(context)),
                }
            }
            if replaces || before != (steps.len(), self.in_place.len()) {
                self.notices.push(Notice::new(
                    "this takes over from the npm release of teamai; `teamai undo` goes back",
                ));
            }
            self.notices.extend(self.documents.committed.iter().map(|path| {
                let path = path.strip_prefix(context.root()).unwrap_or(path).display();
                Notice::new(format!("the entries that git has in {path} stay, for your teammates"))
            }));
            for (path, format) in &self.documents.unreadable {
                let read = SharedBytes::take(path).and_then(|file| file.values(path, *format, &[]));
                observer.problems.extend(read.err().map(|problem| (path.clone(), *problem)));
            }
        }
        self.notices.extend(hooks::leave_to_the_repo(context, steps));
        Ok(())
    }

    /// A file that the npm release made for its entries goes with them.
    fn remove_spent_files(&mut self, steps: &[Step], holds: &Blocked) {
        for path in self.documents.spent.difference(&self.documents.committed) {
            let inside = || self.leftovers.iter().filter(|old| old.place.path == *path);
            let Some(first) = inside().next() else { continue };
            let needed = steps.iter().any(|step| step.place.path == *path)
                || inside().any(|old| holds.of(&old.resource).is_some())
                || inside().all(|old| old.resource.kind() == Kind::Hook);
            let found = read_file(path).map(|(observed, _)| observed.found);
            let (Ok(Found::Content(found)), false) = (found, needed) else { continue };
            let whole = Leftover {
                place: Place { path: path.clone(), entry: None },
                root: path.parent().unwrap_or(path).into(),
                resource: own_address(),
                tool: first.tool,
                holds: Holding::File(found),
                state: State::AsWritten,
            };
            self.leftovers.retain(|old| old.place.path != *path);
            self.leftovers.push(whole);
        }
    }

    /// For a place that is still wanted. Whether that changes the step.
    fn replace(&mut self, step: &mut Step, old: Leftover, recorded: bool) -> bool {
        let Some(desired) = step.desired().cloned() else { return false };
        let found = old.fingerprint(&desired);
        let (fingerprint, source) = match old.state {
            _ if step.before.as_ref().is_some_and(|own| own.fingerprint == found) => return false,
            _ if found == desired.fingerprint => {
                self.in_place.extend((!recorded).then_some(old.place));
                return false;
            }
            // Over a record of ours, this means that the npm release has run again.
            State::AsWritten => (found, UNKNOWN),
            _ if recorded => return false,
            State::Added => return false,
            State::Edited => (desired.fingerprint, desired.source),
            State::BothChanged(base) => base.unwrap_or((Record::UNKNOWN, UNKNOWN)),
        };
        (step.before, step.inferred) = (Some(Record { fingerprint, source, ..desired }), true);
        true
    }

    /// Whether the npm release put the wanted content there.
    pub(super) fn placed(&self, step: &Step) -> bool {
        self.due && self.in_place.contains(&step.place)
    }

    /// Comes after all decisions.
    pub(crate) fn constrain(&self, steps: &mut [Step]) {
        for step in steps.iter_mut().filter(|step| step.before.as_ref().is_some_and(is_old)) {
            match step.decision {
                Some((action, Reason::TeamChanged | Reason::NotDelivered)) => {
                    step.decision = Some((action, Reason::TakenOver));
                }
                // What must wait is recorded, so that a later plan replaces it with no new search.
                None | Some((Action::Hold, _))
                    if step.inferred && step.observed.found != Found::Nothing =>
                {
                    step.after = step.before.clone();
                }
                _ => {}
            }
        }
    }

    /// The file to write once the plan has been applied whole.
    pub(super) fn mark(&self, context: &PlanContext<'_>) -> Option<PathBuf> {
        self.due.then(|| takeover_mark(context.install))
    }
}

impl Leftover {
    fn fingerprint(&self, subject: &Record) -> Fingerprint {
        match &self.holds {
            Holding::File(found) => *found,
            Holding::Entry(value, _) => {
                value_fingerprint(value, subject.resource.kind(), &subject.tools)
            }
        }
    }

    /// For a place that is not wanted any more.
    fn into_step(self, context: &PlanContext<'_>) -> Step {
        let (owner, tools) =
            (context.owner_of(&self.root), self.tool.iter().map(|&id| id.to_owned()));
        let mut record =
            Record::new(owner, self.root.clone(), self.resource.clone(), &tools.collect());
        if let Holding::Entry(_, format) = self.holds {
            record.document = Some(Arc::new(Document::new(format)));
        }
        let found = self.fingerprint(&record);
        if self.state == State::AsWritten {
            record.fingerprint = found;
        }
        let mut step = Step::inferred(self.place, record);
        step.observed = Found::Content(found).into();
        step
    }
}

/// Lets an undo put the npm release's script back in place of teamai's link, unless another
/// install's entries call that.
pub(crate) fn free_the_link(context: &PlanContext<'_>, steps: &mut [Step]) {
    let link = real_path(&context.machine.data().join("bin")).join("teamai");
    let is_alone = context.owners.iter().all(|owner| owner.install == context.shared.install);
    for step in steps.iter_mut().filter(|step| is_alone && step.place.path == link) {
        if step.observed.found == Found::Link || crate::apply::is_relay(&link) {
            step.observed = Found::Nothing.into();
        }
    }
}

/// Exists once this checkout has been taken over.
fn takeover_mark(install: &Install) -> PathBuf {
    let checkout = install.workspace.as_ref().map(|workspace| workspace.root.clone());
    let owner = Owner::new(install.id(), checkout, String::new());
    install.data.join("applied").join(format!("taken-over-{:012x}", owner.id))
}

/// Whether the npm release has pulled here since the last take-over. It costs two `stat`s,
/// and none for an install that teamai made itself.
pub fn needs_takeover(install: &Install) -> bool {
    let Some(clone) = install.config.old_clone() else { return false };
    let data = clone.parent().filter(|_| !install.config.is_single_repo()).unwrap_or(&install.data);
    let time = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    time(takeover_mark(install)).is_none_or(|done| time(data.join("state.json")) > Some(done))
}
