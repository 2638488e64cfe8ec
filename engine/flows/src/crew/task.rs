//! Takes one claimed task through its stages. Its status comes from how the agent ended, its check
//! and its merge, and never from what a model says.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use teamai_agent::{AgentMode, Category, Ending, Failure, GatedCommand, NextCall, Status};
use teamai_base::threads::locked;
use teamai_base::{Cancel, Result};
use teamai_schemas::{CrewTask, listed};

use super::check;
use super::checkout::Worktree;
use super::driver::Driver;
use super::exchange::Exchange;
use super::merge::TaskWorktree;
use super::progress::{NOTE, Stage, TaskProgress, list};
use super::store::key_of;
use super::store::mail::{LEAD, addressed, mark_read, render};
use super::teammate::{RETRY, REVIEW, TeammateContext};
use super::{CrewRequest, Decision, Member, PermissionMode, brief, clipped};
use crate::schedule::State;
use crate::worker::Session;

const MOST_REJECTIONS: u32 = 3;
/// Two teammates that answer each other must come to an end.
const MOST_RECALLS: u32 = 3;
/// In bytes.
const LONGEST_ANSWER: usize = 60_000;

enum Next {
    On,
    Done,
    /// Until a decision, or a resume.
    Wait,
    /// Why the attempt failed, and what to tell the session for another.
    Retry(String, Option<String>),
    /// Another attempt would end the same way.
    Fail(String),
}

/// The result of one stage. An error fails the task.
type Step = Result<Next>;

/// One task, in the hands of the teammate who has claimed it.
pub(super) struct Task<'a> {
    pub(super) driver: &'a Driver<'a>,
    pub(super) task: &'a CrewTask,
    pub(super) member: &'a Member,
    cancel: &'a Cancel,
    progress: Mutex<TaskProgress>,
}

fn explained(failure: Failure) -> String {
    format!("{}. {}", failure.message.trim_end_matches('.'), failure.hint)
}

impl<'a> Task<'a> {
    pub(super) fn new(driver: &'a Driver<'a>, step: usize, who: usize) -> Self {
        let (task, member) = (&driver.plan().tasks[step], &driver.roster.members[who]);
        let earlier = driver.shared.journal.noted(&task.id, NOTE).unwrap_or_default();
        let progress = TaskProgress { teammate: member.name.clone(), ..earlier };
        Self { driver, task, member, cancel: &driver.cancels[who], progress: Mutex::new(progress) }
    }

    /// Also gives the request that it waits for.
    pub(super) fn run(&self) -> (State, Option<CrewRequest>) {
        let mut next = self.update(|_| {}).map(|()| Next::On);
        loop {
            next = match next.unwrap_or_else(|error| Next::Fail(explained(error.into()))) {
                Next::Done => return (State::Succeeded, None),
                Next::Wait => return (State::Pending, self.now().asked),
                // A stop makes commands and git fail, which is no fault of the task's.
                _ if self.driver.is_stopped() || self.cancel.was_asked() => {
                    return (State::Pending, None);
                }
                Next::On => self.step(),
                Next::Retry(why, say) => self.recover(why, say),
                Next::Fail(why) => {
                    self.driver.record(self.give_up(why));
                    return (State::Failed, None);
                }
            };
        }
    }

    fn now(&self) -> TaskProgress {
        locked(&self.progress).clone()
    }

    fn update(&self, change: impl FnOnce(&mut TaskProgress)) -> Result<()> {
        let progress = &mut *locked(&self.progress);
        change(progress);
        self.driver.shared.journal.note(&self.task.id, NOTE, json!(progress))
    }

    fn advance(&self, change: impl FnOnce(&mut TaskProgress)) -> Step {
        self.update(change).map(|()| Next::On)
    }

    fn emit(&self, kind: &str, mut fields: Value) {
        (fields["teammate"], fields["task"]) = (json!(self.member.name), json!(self.task.id));
        self.driver.emit(kind, fields);
    }

    fn permission(&self) -> PermissionMode {
        let changed = self.driver.shared.stored.changed_mode(&self.member.name);
        changed.map_or(self.member.mode, |permission| permission.capped(self.driver.setup))
    }

    fn worktree(&self) -> Option<Worktree> {
        let key = key_of(&self.member.name);
        self.driver.shared.journal.noted(&key, "worktree").filter(Worktree::exists)
    }

    fn task_tree(&self) -> Option<TaskWorktree> {
        let (base, checkout) = (self.now().base?, self.driver.roster.checkout.clone()?);
        let scope = self.member.scope.clone();
        Some(TaskWorktree { checkout, worktree: self.worktree()?, base, scope })
    }

    fn step(&self) -> Step {
        let (progress, task_tree) = (self.now(), self.task_tree());
        if progress.stage != Stage::Claimed && progress.base.is_some() && task_tree.is_none() {
            let (name, id) = (&self.member.name, &self.task.id);
            self.driver.warn(&format!("The worktree of `{name}` is gone, so `{id}` starts anew."));
            return self.advance(|it| it.stage = Stage::Claimed);
        }
        match progress.stage {
            Stage::Claimed => self.prepare(),
            Stage::Planning | Stage::Working => self.exchange(&progress, task_tree),
            Stage::Review => self.review(&progress),
            Stage::Answered => self.collect(&progress, task_tree),
            Stage::Checking => self.check(&progress, task_tree),
            Stage::Merging => self.merge(&progress, task_tree),
        }
    }

    /// Gives a new session its place. A worktree starts from the member's files as they are now,
    /// which hold the work of the tasks that this one needs.
    fn prepare(&self) -> Step {
        let (driver, name, mode) = (self.driver, &self.member.name, self.permission().mode);
        let checkout = driver.roster.checkout.as_ref();
        let mut base = None;
        if let Some(checkout) = checkout.filter(|_| self.member.needs_worktree(mode, driver.setup))
        {
            let _alone = locked(&driver.files);
            let (commit, _) = checkout.snapshot(&|text| driver.warn(text))?;
            let worktree = match self.worktree() {
                Some(worktree) => worktree.move_to(&commit).map(|()| worktree)?,
                None => checkout.add_worktree(&driver.shared.stored.id, name, &commit)?,
            };
            driver.shared.journal.note(&key_of(name), "worktree", json!(worktree))?;
            checkout.lend_agent_files(&worktree)?;
            base = Some(commit);
        }
        let owns_any = !self.member.teammate.owns.is_empty();
        let may_change =
            mode > AgentMode::ReadOnly && (mode != AgentMode::WorkspaceWrite || owns_any);
        self.advance(|it| {
            let must_plan =
                driver.run_options.plan_approval && may_change && it.approved_plan.is_none();
            it.stage = if must_plan { Stage::Planning } else { Stage::Working };
            (it.base, it.session, it.say, it.tree, it.asked) = (base, None, None, None, None);
            (it.answer, it.recalls) = (String::new(), 0);
        })
    }

    fn exchange(&self, progress: &TaskProgress, task_tree: Option<TaskWorktree>) -> Step {
        let (driver, member, shared) = (self.driver, self.member, &self.driver.shared);
        let is_planning = progress.stage == Stage::Planning;
        // Nothing could hold a headless tool to its files in the member's own folder.
        let only_reads = is_planning || (!member.is_built_in() && task_tree.is_none());
        let mut context = TeammateContext::new(shared, Some(member), self.cancel);
        (context.task_tree, context.follows_mode) = (task_tree, !is_planning);
        context.turns = progress.turns.into();
        let context = Arc::new(context);
        let next = if progress.asked.is_none() { NextCall::Model } else { NextCall::Tool };
        if let Some(failure) = self.out_of_turns().filter(|_| next == NextCall::Model) {
            return Ok(failure);
        } else if driver.is_halted() || !shared.budget.allows(next) {
            return Ok(Next::Wait);
        }
        let (messages, end) = shared.stored.messages_for(&member.name, 0);
        let mut brief = brief::teammate(self, progress, &messages);
        if is_planning {
            brief += &format!("\n\n{}", brief::PLAN_FIRST);
        }
        let (prompt, session) = match (&progress.session, &progress.say) {
            (Some(id), Some(say)) => (say, Session::Continue(id)),
            (Some(id), None) => (&brief, Session::Resume(id)),
            (None, _) => {
                mark_read(&shared.journal, &member.name, end)?;
                (&brief, Session::New)
            }
        };
        let exchange = Exchange {
            driver,
            context: context.clone(),
            counted: Mutex::default(),
            task: &self.task.id,
            started: &|id| {
                driver.record(self.update(|it| {
                    it.session = Some(id.to_owned());
                    list(&mut it.sessions, [id.to_owned()]);
                }));
            },
            heard: &|| {
                let turns = context.turns.load(SeqCst);
                driver.record(self.update(|it| (it.say, it.asked, it.turns) = (None, None, turns)));
            },
            ask: &|request| match self.permission().never_asks {
                true => Some(false),
                false => self.ask(request).ok().flatten().map(|decision| decision.approved),
            },
        };
        let mut options = member.options.clone();
        options.mode = Some(if only_reads { AgentMode::ReadOnly } else { self.permission().mode });
        let report = exchange.run(prompt, session, options)?;
        let refused = std::mem::take(&mut *locked(&context.refused));
        self.update(|it| {
            it.turns = context.turns.load(SeqCst);
            list(&mut it.refused, refused);
            let waits = |call| CrewRequest::of_call(&member.name, &self.task.id, call);
            it.asked = report.approval.as_ref().map(waits);
        })?;
        self.conclude(report, is_planning)
    }

    /// The task's failure, if the teammate has had all its turns.
    fn out_of_turns(&self) -> Option<Next> {
        let (name, most) = (&self.member.name, self.member.teammate.max_turns?);
        let why = || format!("`{name}` did not finish within its maxTurns of {most}.");
        (locked(&self.progress).turns >= most).then(|| Next::Fail(why()))
    }

    fn conclude(&self, report: Ending, is_planning: bool) -> Step {
        let (driver, budget) = (self.driver, &self.driver.shared.budget);
        let is_spent = || !budget.allows(NextCall::Model) || !budget.allows(NextCall::Tool);
        Ok(match (report.status, report.failure) {
            (Status::Completed, _) => {
                let answer = driver.setup.scrub(&report.answer.unwrap_or_default());
                if !self.member.is_built_in() {
                    self.post(&answer);
                }
                return self.advance(|it| {
                    // What it says to late mail adds to its result.
                    let earlier = if it.recalls > 0 { it.answer.as_str() } else { "" };
                    it.answer = clipped(&format!("{earlier}\n\n{answer}"), LONGEST_ANSWER);
                    it.stage = if is_planning { Stage::Review } else { Stage::Answered };
                    it.say = None;
                });
            }
            (Status::PendingApproval, _) => Next::Wait,
            (Status::BudgetExceeded, _) if let Some(failure) = self.out_of_turns() => failure,
            (Status::BudgetExceeded, _) if is_spent() => Next::Wait,
            (Status::Cancelled, _) if driver.is_halted() => Next::Wait,
            // A key, a hook or a limit of the team's would say no again.
            (_, Some(why)) if why.category == Category::Permission => Next::Fail(explained(why)),
            (status, why) => {
                Next::Retry(why.map_or(format!("it ended as {status}"), |it| it.message), None)
            }
        })
    }

    /// The mail and the notes in a headless tool's answer.
    fn post(&self, answer: &str) {
        let (stored, name) = (&self.driver.shared.stored, &self.member.name);
        for (to, text) in addressed(answer) {
            match (to, &self.member.notes) {
                ("memory", Some(notes)) => self.driver.record(notes.add(text)),
                _ if stored.message(name, to, text).is_ok() => {
                    self.driver.record(stored.send(name, to, text));
                }
                _ => {}
            }
        }
    }

    /// `None` while it is undecided. One that was asked before keeps its id.
    fn ask(&self, request: CrewRequest) -> Result<Option<Decision>> {
        let is_same = |it: &CrewRequest| request.run_id.is_none() && it.subject == request.subject;
        let request = self.now().asked.filter(is_same).unwrap_or(request);
        self.update(|it| it.asked = Some(request.clone()))?;
        Ok(self.driver.ask(&request))
    }

    fn review(&self, progress: &TaskProgress) -> Step {
        let (driver, mut decision) = (self.driver, None);
        if driver.run_options.is_led && progress.asked.is_none() {
            decision = driver.consult(&brief::review(self.task, progress), Some(REVIEW)).verdict;
        }
        if decision.is_none() && !driver.is_halted() {
            let reason = match driver.run_options.is_led {
                true => "the lead gave no verdict",
                false => "the crew has --plan-approval",
            };
            let (name, plan) = (&self.member.name, &progress.answer);
            decision =
                self.ask(CrewRequest::new(name, &self.task.id, CrewRequest::PLAN, reason, plan))?;
        }
        let Some(Decision { approved, feedback }) = decision else { return Ok(Next::Wait) };
        self.emit("plan_reviewed", json!({"approved": approved, "feedback": feedback}));
        let feedback = feedback.unwrap_or_default();
        if !approved && progress.rejections + 1 >= MOST_REJECTIONS {
            let why = format!("its plan was rejected {MOST_REJECTIONS} times. {feedback}");
            return Ok(Next::Fail(why));
        }
        self.advance(|it| {
            let say = match approved {
                true => format!("Your plan is approved. Carry it out now. {feedback}"),
                false => format!("Your plan is rejected. {feedback}\n\n{}", brief::PLAN_FIRST),
            };
            it.stage = if approved { Stage::Working } else { Stage::Planning };
            it.approved_plan = approved.then(|| it.answer.clone());
            it.rejections += u32::from(!approved);
            (it.say, it.asked) = (Some(say.trim_end().to_owned()), None);
        })
    }

    fn collect(&self, progress: &TaskProgress, task_tree: Option<TaskWorktree>) -> Step {
        let (shared, name) = (&self.driver.shared, &self.member.name);
        let (messages, end) = shared.unread(name);
        let may_go_on = progress.recalls < MOST_RECALLS && progress.session.is_some();
        if !messages.is_empty() && may_go_on && self.out_of_turns().is_none() {
            let ask =
                "This came while you worked. Act on it if it bears on your task, then answer.";
            let say = format!("{}\n\n{ask}", render(&messages));
            self.update(|it| {
                (it.stage, it.say, it.recalls) = (Stage::Working, Some(say), it.recalls + 1);
            })?;
            return mark_read(&shared.journal, name, end).map(|()| Next::On);
        }
        let Some(task_tree) = task_tree else {
            return self.advance(|it| it.stage = Stage::Checking);
        };
        let tree = task_tree.sift(|whole, files| {
            self.keep(&task_tree, whole)?;
            self.emit("changes_refused", json!({"files": files}));
            if self.driver.run_options.is_led {
                let (id, files) = (&self.task.id, listed(&files));
                let what = format!("In `{id}`, `{name}` changed {files} without owning it.");
                let text = what + " That is not merged.";
                self.driver.record(shared.stored.send("crew", LEAD, &text));
            }
            self.update(|it| list(&mut it.refused, files))
        })?;
        let ignored = task_tree.ignored()?;
        self.advance(|it| {
            list(&mut it.ignored, ignored);
            (it.stage, it.tree) = (Stage::Checking, Some(tree));
        })
    }

    /// Holds work that is not merged under a ref, since the worktree goes.
    fn keep(&self, task_tree: &TaskWorktree, tree: &str) -> Result<()> {
        let (checkout, id) = (&task_tree.checkout, &self.task.id);
        let commit =
            checkout.commit(tree, Some(&task_tree.base), &format!("Work on the task {id}"))?;
        let kept = checkout.keep(&self.driver.shared.stored.id, id, &commit)?;
        self.update(|it| it.kept = Some(kept))
    }

    fn check(&self, progress: &TaskProgress, task_tree: Option<TaskWorktree>) -> Step {
        let driver = self.driver;
        let Some(command) = &self.task.check else {
            return self.advance(|it| it.stage = Stage::Merging);
        };
        let root =
            task_tree.as_ref().map_or_else(|| driver.setup.root().to_owned(), TaskWorktree::root);
        let (setup, shown) = (driver.setup.moved_to(root)?, driver.setup.scrub(command));
        let run = |is_approved| -> Result<GatedCommand> {
            if !driver.run_options.is_led {
                return Ok(check::written(&setup, command, self.cancel));
            }
            let unkept = if task_tree.is_none() { driver.shared.copies.keep_all()? } else { None };
            // One that a model wrote is a Bash call like any other: sandboxed, and under the rules.
            let asks = driver.roster.mode < AgentMode::Allow;
            let mode = if asks { AgentMode::Prompt } else { AgentMode::Allow };
            let run = || GatedCommand::run(&setup, command, mode, is_approved, self.cancel);
            Ok(unkept.map_or_else(run, GatedCommand::Refused))
        };
        self.emit("check_started", json!({"command": shown}));
        let mut checked = run(false)?;
        if let GatedCommand::Asks(why) = &checked {
            let request = CrewRequest::new(&self.member.name, &self.task.id, "check", why, &shown);
            match self.ask(request)? {
                None => return Ok(Next::Wait),
                Some(decision) if decision.approved => checked = run(true)?,
                Some(_) => checked = GatedCommand::Refused("it was denied".to_owned()),
            }
        }
        self.update(|it| it.asked = None)?;
        match checked {
            GatedCommand::Ran(true, _) => self.advance(|it| it.stage = Stage::Merging),
            GatedCommand::Ran(false, printed) => {
                // What the check wrote is not the teammate's work.
                if let Some((task_tree, tree)) = task_tree.zip(progress.tree.as_ref()) {
                    task_tree.worktree.reset(tree)?;
                }
                let why =
                    format!("the check `{shown}` failed: {}", check::excerpt(&setup, &printed));
                let say = format!("You are not done: {why}\n\nMend that, then answer again.");
                Ok(Next::Retry(why, Some(say)))
            }
            GatedCommand::Asks(why) | GatedCommand::Refused(why) => {
                Ok(Next::Fail(format!("the check `{shown}` did not run: {why}")))
            }
        }
    }

    fn merge(&self, progress: &TaskProgress, task_tree: Option<TaskWorktree>) -> Step {
        if let Some((task_tree, tree)) = task_tree.zip(progress.tree.as_ref()) {
            let _alone = locked(&self.driver.files);
            let files = task_tree.merge(tree, &self.driver.shared.copies)?;
            self.update(|it| it.files = files)?;
        }
        Ok(Next::Done)
    }

    /// First the same session tries again, then a new one with the same brief, and then, if the
    /// lead has guidance, one more.
    fn recover(&self, why: String, say: Option<String>) -> Step {
        let (driver, mut progress, mut guidance) = (self.driver, self.now(), None);
        let why = driver.setup.scrub(&why);
        progress.errors.push(why.clone());
        if self.out_of_turns().is_some() {
            return Ok(Next::Fail(why));
        } else if progress.errors.len() == 1 {
            self.emit("task_retried", json!({"reason": why}));
            return self.advance(|it| {
                it.stage = if say.is_some() { Stage::Working } else { it.stage };
                (it.say, it.errors, it.recalls) = (say.or(it.say.take()), progress.errors, 0);
            });
        } else if progress.errors.len() > 2 {
            if driver.run_options.is_led && progress.guidance.is_none() {
                let reply = driver.consult(&brief::rescue(self.task, &progress), Some(RETRY));
                guidance = reply.verdict.and_then(|verdict| verdict.feedback);
            }
            if guidance.is_none() {
                return Ok(Next::Fail(why));
            }
        }
        self.emit("teammate_replaced", json!({"reason": why, "guidance": guidance}));
        self.advance(|it| {
            (it.stage, it.errors, it.guidance) = (Stage::Claimed, progress.errors, guidance)
        })
    }

    fn give_up(&self, why: String) -> Result<()> {
        let why = self.driver.setup.scrub(why.trim_end());
        self.update(|it| it.errors.push(why))?;
        let task_tree = self.task_tree().filter(|_| self.now().stage != Stage::Claimed);
        let Some(task_tree) = task_tree else { return Ok(()) };
        let tree = task_tree.worktree.capture()?;
        if task_tree.has_changes(&tree)? { self.keep(&task_tree, &tree) } else { Ok(()) }
    }
}
