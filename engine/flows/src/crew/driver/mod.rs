//! Drives a crew: claims tasks on the scheduler, and watches the clock, the mailbox and `crew stop`.

mod lead;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use teamai_agent::{Options, Setup, Spent, Status};
use teamai_base::json::merged;
use teamai_base::threads::{locked, ticking};
use teamai_base::{Cancel, Error, Result, runs};
use teamai_schemas::Needs;

use super::budget::SharedBudget;
use super::copies::Copies;
use super::overlap::witness;
use super::progress::{NOTE, TaskProgress};
use super::scope::WriteScope;
use super::store::mail::place;
use super::store::{CREW, Header, key_of, run_store};
use super::task::Task;
use super::{
    CheckedPlan, CrewRequest, Decision, MailMessage, Overview, Roster, RunOptions, StoredCrew,
};
use crate::schedule::{self, Journal, State, StepRecord, Turn, Work};

/// Has the teammate's name in the environment of a headless tool.
pub const TEAMMATE_VARIABLE: &str = "TEAMAI_TEAMMATE";

const TICK: Duration = Duration::from_millis(25);

/// Shows a crew's events, and asks a person. It is called from several threads.
pub trait CrewWatcher: Sync {
    /// Each has `type` and `crew_id`, and is masked.
    fn event(&self, event: &Value);

    fn warn(&self, text: &str);

    /// Only one question is asked at a time. `None` if no one is there, or once `is_over`.
    fn ask(&self, request: &CrewRequest, is_over: &dyn Fn() -> bool) -> Option<Decision>;
}

/// A crew that this process holds, and is about to drive.
pub struct Crew<'a> {
    setup: &'a Setup,
    stored: StoredCrew,
    journal: Journal,
    run_options: RunOptions,
    roster: Roster,
}

/// What the agents' tools share with the driver.
pub(super) struct SharedState {
    pub(super) stored: StoredCrew,
    pub(super) journal: Journal,
    pub(super) budget: SharedBudget,
    pub(super) copies: Copies,
    pub(super) owners: Vec<(String, WriteScope)>,
}

impl SharedState {
    /// The mail that `name` has not read, and the place to mark as read once it has.
    pub(super) fn unread(&self, name: &str) -> (Vec<MailMessage>, u64) {
        self.stored.messages_for(name, place(&self.journal.record(&key_of(name))))
    }
}

/// Drives a crew for as long as this process holds it.
pub(super) struct Driver<'a> {
    pub(super) setup: &'a Setup,
    pub(super) shared: Arc<SharedState>,
    pub(super) run_options: RunOptions,
    pub(super) roster: Roster,
    /// One for each teammate, and then the lead's.
    pub(super) cancels: Vec<Cancel>,
    /// Held for a snapshot or a merge, so that neither sees half of another.
    pub(super) files: Mutex<()>,
    pub(super) lead: Mutex<()>,
    watcher: &'a dyn CrewWatcher,
    interrupt: &'a Cancel,
    stop: Cancel,
    needs: Needs,
    /// The task that each teammate holds.
    claims: Mutex<Vec<Option<usize>>>,
    /// The tasks that wait for a decision.
    parked: Mutex<BTreeMap<usize, CrewRequest>>,
    question: Mutex<()>,
    warned: Mutex<BTreeSet<String>>,
}

fn roster(setup: &Setup, plan: &CheckedPlan, run_options: &RunOptions) -> Result<Roster> {
    let mut roster = Roster::of(setup, plan, run_options)?;
    if roster.obstacles.is_empty() { Ok(roster) } else { Err(roster.obstacles.remove(0)) }
}

impl<'a> Crew<'a> {
    /// Refuses a plan that cannot run here, before anything is written.
    pub fn start(setup: &'a Setup, plan: &CheckedPlan, run_options: &RunOptions) -> Result<Self> {
        let (machine, roster) = (setup.machine(), roster(setup, plan, run_options)?);
        let header = Header {
            plan: plan.clone(),
            goal: plan.goal.as_deref().map(|goal| setup.scrub(goal)),
            root: setup.root().to_owned(),
            cwd: machine.cwd.clone(),
            run_options: run_options.clone(),
            created_at: String::new(),
            starter: teamai_knowledge::Starter::of(machine),
        };
        let (id, journal) = Journal::create(&run_store(machine), &header)?;
        let stored = StoredCrew::read(machine, id)?;
        Ok(Self { setup, stored, journal, run_options: run_options.clone(), roster })
    }

    /// Has it wait for a yes to the [`CheckedPlan::question`], now and when it is resumed.
    pub fn ask_first(&self, question: &CrewRequest) -> Result<()> {
        self.journal.note(CREW, super::consent::NOTE, json!(question))
    }

    /// Completed tasks stay so, and failed ones start anew. What `options` sets holds from here on.
    /// `setup` is that of the crew's root. It approves nothing.
    pub fn resume(setup: &'a Setup, stored: StoredCrew, options: &Options) -> Result<Self> {
        let journal = Journal::resume(&run_store(&stored.machine), &stored.id)?;
        let Header { plan, mut run_options, .. } = stored.header.clone();
        let earlier = journal.noted(CREW, "options").unwrap_or(run_options.options);
        run_options.options = options.or(&earlier);
        let roster = roster(setup, &plan, &run_options)?;
        journal.note(CREW, "ending", Value::Null)?;
        journal.note(CREW, "options", json!(run_options.options))?;
        for task in plan.tasks.iter().filter(|it| journal.state(&it.id) == State::Failed) {
            journal.note(CREW, "summary", Value::Null)?;
            journal.note(&task.id, NOTE, Value::Null)?;
            journal.set(&task.id, State::Pending, Value::Null)?;
        }
        Ok(Self { setup, stored, journal, run_options, roster })
    }

    /// Returns when no task can progress, or when `interrupt` or `crew stop` says so.
    pub fn drive(self, watcher: &dyn CrewWatcher, interrupt: &Cancel) -> Result<Overview> {
        let Self { setup, stored, journal, run_options, roster } = self;
        _ = std::fs::remove_file(stored.stop_file());
        let plan = &stored.header.plan;
        let needs = plan.needs().map_err(|fault| Error::failed(fault.message, fault.help))?;
        let is_held = |record: StepRecord, name: &String| {
            !record.state.has_ended()
                && TaskProgress::of(&record).is_some_and(|it| it.teammate == *name)
        };
        let holds = |name| plan.tasks.iter().position(|it| is_held(journal.record(&it.id), name));
        let claims = Mutex::new(roster.members.iter().map(|it| holds(&it.name)).collect());
        let spent = journal.noted(CREW, "spent").unwrap_or(run_options.spent);
        let owners = roster.members.iter().map(|it| (it.name.clone(), it.scope.clone())).collect();
        let copies = Copies::new(&stored, roster.checkout.clone());
        let budget = SharedBudget::new(roster.budget, spent);
        let driver = Driver {
            setup,
            shared: Arc::new(SharedState { stored, journal, budget, copies, owners }),
            cancels: (0..=roster.members.len()).map(|_| Cancel::default()).collect(),
            run_options,
            roster,
            files: Mutex::default(),
            lead: Mutex::default(),
            watcher,
            interrupt,
            stop: Cancel::default(),
            needs,
            claims,
            parked: Mutex::default(),
            question: Mutex::default(),
            warned: Mutex::default(),
        };
        let mut seen = (driver.shared.stored.messages(0).1, spent);
        let ending = driver.lack_of_consent().unwrap_or_else(|| {
            driver.begin()?;
            ticking(TICK, || driver.watch(&mut seen), || driver.work())
        });
        driver.watch(&mut seen);
        driver.end(ending)
    }
}

impl Driver<'_> {
    pub(super) fn plan(&self) -> &CheckedPlan {
        &self.shared.stored.header.plan
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.interrupt.was_asked() || self.stop.was_asked()
    }

    /// Whether no more is to be started.
    pub(super) fn is_halted(&self) -> bool {
        self.is_stopped() || self.shared.budget.over().is_some()
    }

    pub(super) fn emit(&self, kind: &str, fields: Value) {
        let event = json!({"type": kind, "crew_id": self.shared.stored.id});
        self.watcher.event(&merged(event, fields));
    }

    /// Each teammate meets the same faults of the set-up, and once is enough.
    pub(super) fn warn(&self, text: &str) {
        if locked(&self.warned).insert(text.to_owned()) {
            self.watcher.warn(&self.setup.scrub(text));
        }
    }

    /// For a write whose failure need not end the work.
    pub(super) fn record(&self, written: Result<()>) {
        if let Err(error) = written {
            self.warn(&format!("Not recorded: {error}."));
        }
    }

    /// The queue. `None` while it is undecided, or if a tool call was decided from elsewhere.
    pub(super) fn ask(&self, request: &CrewRequest) -> Option<Decision> {
        let stored = &self.shared.stored;
        if !stored.is_decided(request) {
            self.emit("approval_required", json!(request));
            let (_turn, is_over) =
                (locked(&self.question), || self.is_halted() || stored.is_decided(request));
            let answer = if is_over() { None } else { self.watcher.ask(request, &is_over) };
            let scrub = |text: String| self.setup.scrub(&text);
            let answer = answer.map(|it| Decision::new(it.approved, it.feedback.map(scrub)));
            // If someone else was first, theirs stands.
            if let Some(decision) = answer.filter(|it| stored.decide(request, it).is_ok()) {
                return Some(decision);
            }
        }
        stored.decision(request)
    }

    /// How the crew stands if it may not begin. A no is final.
    fn lack_of_consent(&self) -> Option<Result<Status>> {
        let question: CrewRequest = self.shared.journal.noted(CREW, super::consent::NOTE)?;
        match self.ask(&question) {
            Some(decision) if decision.approved => None,
            Some(_) => Some(Err(Error::refused(
                "the plan was not approved, so nothing started",
                "Start a crew with another task, or save a plan with --dry-run --out FILE and edit it.",
            ))),
            None if self.is_stopped() => Some(Ok(Status::Cancelled)),
            None => Some(Ok(Status::PendingApproval)),
        }
    }

    fn begin(&self) -> Result<()> {
        let (stored, journal) = (&self.shared.stored, &self.shared.journal);
        journal.note(CREW, "process", std::process::id().into())?;
        journal.note(CREW, "budget", json!(self.roster.budget))?;
        for member in &self.roster.members {
            journal.note(&key_of(&member.name), "mode", json!(member.mode))?;
        }
        let done = self.plan().tasks.iter().filter(|it| journal.state(&it.id) == State::Succeeded);
        let fields = json!({
            "teammates": self.roster.members,
            "led": self.run_options.is_led,
            "tasks": self.plan().tasks.len(),
            "completed": done.count(),
        });
        self.emit("crew_started", fields);
        self.roster.warnings.iter().for_each(|text| self.warn(text));
        self.warn_of_other_crews();
        let writes =
            self.run_options.is_led || self.plan().teammates.iter().any(|it| !it.owns.is_empty());
        let Some(checkout) = self.roster.checkout.as_ref().filter(|_| writes) else {
            return Ok(());
        };
        let (commit, is_dirty) = checkout.snapshot(&|text| self.warn(text))?;
        let mut backups: Vec<String> = journal.noted(CREW, "backups").unwrap_or_default();
        if is_dirty && backups.last().is_none_or(|last| !checkout.have_same_files(last, &commit)) {
            let name = checkout.keep(&stored.id, "before", &commit)?;
            self.emit("backup_made", json!({"ref": name}));
            backups.push(name);
            journal.note(CREW, "backups", json!(backups))?;
        }
        Ok(())
    }

    /// Ownership holds within a crew, not between two.
    fn warn_of_other_crews(&self) {
        let own = &self.shared.stored;
        let globs = |crew: &StoredCrew| -> Vec<String> {
            crew.header.plan.teammates.iter().flat_map(|it| it.owns.clone()).collect()
        };
        let run_store = run_store(&own.machine);
        let mut ids = run_store.ids();
        ids.retain(|id| *id != own.id && runs::is_live(&run_store.folder.join(id)));
        let others = ids.into_iter().filter_map(|id| StoredCrew::read(&own.machine, id).ok());
        for other in others.filter(|other| other.root() == own.root()) {
            let theirs = globs(&other);
            let both = globs(own).iter().find_map(|a| theirs.iter().find_map(|b| witness(a, b)));
            if let Some(path) = both {
                let id = &other.id;
                self.warn(&format!("Crew {id} is running here too, and both may write `{path}`."));
            }
        }
    }

    /// `seen` is how far the mailbox has been shown, and the spending that the journal has.
    fn watch(&self, seen: &mut (u64, Spent)) {
        let (stored, budget) = (&self.shared.stored, &self.shared.budget);
        if self.interrupt.was_asked() || stored.stop_file().exists() {
            self.stop.set(true);
        }
        if self.stop.was_asked() || budget.is_out_of_time() {
            self.cancels.iter().for_each(|cancel| cancel.set(true));
        }
        let (messages, end) = stored.messages(seen.0);
        messages.iter().for_each(|message| self.emit("message", json!(message)));
        seen.0 = end;
        let (spent, mut same) = (budget.spent(), seen.1);
        same.seconds = spent.seconds;
        if spent != same || spent.seconds > seen.1.seconds + 10.0 {
            self.record(self.shared.journal.note(CREW, "spent", json!(spent)));
            self.emit("spent", json!(spent));
            seen.1 = spent;
        }
    }

    fn work(&self) -> Result<Status> {
        let journal = &self.shared.journal;
        let keys: Vec<String> = self.plan().tasks.iter().map(|task| task.id.clone()).collect();
        let width = self.roster.members.len();
        let drive = || schedule::drive(journal, &keys, &self.needs, width, self, &self.stop);
        let is_led = self.run_options.is_led;
        if is_led { ticking(TICK, || self.answer_mail(), drive) } else { drive() }?;

        let succeeded = |step: usize| journal.state(&keys[step]) == State::Succeeded;
        let is_open = |step: usize| {
            !journal.state(&keys[step]).has_ended() && self.needs.direct(step).all(succeeded)
        };
        let needs_summary = is_led && !journal.record(CREW).notes.contains_key("summary");
        let has_ended = !(0..keys.len()).any(is_open) && (!needs_summary || self.synthesise()?);
        Ok(match has_ended {
            true if (0..keys.len()).all(succeeded) => Status::Completed,
            true => Status::Failed,
            false if self.is_stopped() => Status::Cancelled,
            false if self.shared.budget.over().is_some() => Status::BudgetExceeded,
            false => Status::PendingApproval,
        })
    }

    fn end(&self, ending: Result<Status>) -> Result<Overview> {
        let (stored, journal) = (&self.shared.stored, &self.shared.journal);
        // A teammate that is in the middle of a task keeps its worktree for the resume.
        for (member, claim) in self.roster.members.iter().zip(locked(&self.claims).iter()) {
            let key = key_of(&member.name);
            let worktree = journal.noted(&key, "worktree").filter(|_| claim.is_none());
            if let Some((checkout, worktree)) = self.roster.checkout.as_ref().zip(worktree) {
                checkout.remove_worktree(&stored.id, &worktree);
                self.record(journal.note(&key, "worktree", Value::Null));
            }
        }
        self.shared.copies.prune();
        let (status, reason) = match &ending {
            Ok(Status::BudgetExceeded) => (Status::BudgetExceeded, self.shared.budget.over()),
            Ok(status) => (*status, None),
            Err(error) => (Status::Failed, Some(self.setup.scrub(&error.to_string()))),
        };
        let spent = self.shared.budget.spent();
        self.record(journal.note(CREW, "spent", json!(spent)));
        let recorded = journal.note(CREW, "ending", json!([status, reason]));
        let overview = stored.overview();
        let fields = json!({"status": status, "reason": reason, "summary": overview.summary, "spent": spent});
        self.emit("crew_ended", fields);
        ending.and(recorded).map(|()| overview)
    }
}

impl Work for Driver<'_> {
    fn turn(&self, step: usize) -> Turn {
        let (tasks, shared) = (&self.plan().tasks, &self.shared);
        let is_completed = |need: usize| shared.journal.state(&tasks[need].id) == State::Succeeded;
        let waits = |request: &CrewRequest| !shared.stored.is_decided(request);
        if self.is_halted()
            || !self.needs.direct(step).all(is_completed)
            || locked(&self.parked).get(&step).is_some_and(waits)
        {
            return Turn::Later;
        }
        let (claims, owner) = (&mut *locked(&self.claims), &tasks[step].owner);
        if !claims.contains(&Some(step)) {
            let mut members = self.roster.members.iter().zip(claims);
            let may_claim = |name| owner.is_empty() || owner.contains(name);
            let free = members.find(|(it, claim)| claim.is_none() && may_claim(&it.name));
            let Some((_, claim)) = free else { return Turn::Later };
            *claim = Some(step);
        }
        Turn::Start
    }

    fn run(&self, step: usize) -> (State, Value) {
        let who = locked(&self.claims).iter().position(|claim| *claim == Some(step));
        let who = who.expect("a task starts only once it is claimed");
        let (state, request) = Task::new(self, step, who).run();
        match request {
            Some(request) => locked(&self.parked).insert(step, request),
            None => locked(&self.parked).remove(&step),
        };
        (state, Value::Null)
    }

    fn changed(&self, step: usize, record: &StepRecord) {
        let who = locked(&self.claims).iter().position(|claim| *claim == Some(step));
        let Some(who) = who else { return };
        let (task, name) = (&self.plan().tasks[step].id, &self.roster.members[who].name);
        let mut progress = TaskProgress::of(record).unwrap_or_default();
        let (kind, fields) = match record.state {
            State::Running => ("task_started", json!({"resumed": !progress.teammate.is_empty()})),
            State::Succeeded => {
                ("task_completed", json!({"result": progress.answer, "merged": progress.files}))
            }
            State::Failed => ("task_failed", json!({"error": progress.errors.pop()})),
            _ => ("task_paused", json!({})),
        };
        if record.state.has_ended() {
            locked(&self.claims)[who] = None;
        }
        self.emit(kind, merged(json!({"teammate": name, "task": task}), fields));
    }
}
