//! One attempt at a step: it asks, gets its workspace, acts, and delivers.
//!
//! Notes in the journal keep a resumed step from asking again, and from working again when only its
//! delivery is left.

mod checkout;
mod command;
mod prompt;
mod worktree;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use teamai_agent::text::tail;
use teamai_base::json::text;
use teamai_base::{Cancel, Error, Result};
use teamai_core::Install;
use teamai_publish::{ScratchClone, create_scratch_clone, push_scratch_clone};
use teamai_schemas::listed;
use teamai_schemas::workflow::{Step, StepAction, StepPlace, Template};

use self::checkout::CheckoutState;
use self::worktree::Worktree;
use super::frame::Frame;
use super::stop::Stop;
use super::{Answer, PullRequest, Question};
use crate::State;

const ASKED: &str = "asked";
const APPROVED: &str = "approved";
const CHOICE: &str = "choice";
const WORKSPACE: &str = "workspace";
const SESSION: &str = "session";
const WORKED: &str = "worked";
/// After these, the step's work is still good.
const DELIVERY_ONLY: [&str; 3] = ["remote_failed", "pr_failed", "no_pull_requests"];

/// One try at one step.
pub(super) struct Attempt<'a> {
    frame: &'a Frame<'a>,
    at: usize,
    step: &'a Step,
    key: String,
    scope: Value,
    cancel: Cancel,
    /// Goes to the journal however it ends: `outputs`, `log`, `branch`, `pr`, `session`.
    data: Map<String, Value>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(frame: &'a Frame<'a>, at: usize) -> Self {
        let (step, key, scope) =
            (&frame.flow.steps[at], frame.key(at), frame.scope(frame.flow.needs.all(at)));
        Self { frame, at, step, key, scope, cancel: frame.cancel.clone(), data: Map::new() }
    }

    pub(super) fn make(mut self) -> (State, Value) {
        let (state, mut data) = match self.try_to() {
            Ok(()) => (State::Succeeded, self.step.end.iter().map(|end| ("end", &**end)).collect()),
            // Ctrl-C also reaches git and the like, whose failure is then no news.
            Err(Stop::Failed(..)) if self.cancel.was_asked() => Stop::Cancelled.outcome(),
            Err(stop) => stop.outcome(),
        };
        let code = data["error"]["code"].as_str();
        if code.is_some_and(|code| !DELIVERY_ONLY.contains(&code)) {
            // If this cannot be written, nor can the state that follows.
            let _ = [WORKED, SESSION, WORKSPACE].map(|note| self.note(note, ()));
        }
        self.data.into_iter().for_each(|(name, value)| data[name] = value);
        (state, data)
    }

    fn try_to(&mut self) -> Result<(), Stop> {
        if let StepPlace::Team(branch) = &self.step.place {
            ScratchClone::check_branch(&branch.text(&self.scope))?;
        }
        self.consult()?;
        // A person's time to answer does not count.
        if let Some(timeout) = self.step.timeout {
            self.cancel = self.cancel.within(timeout);
        }
        let setup = &self.frame.run.setup;
        match (&self.step.place, &self.step.action) {
            (StepPlace::Team(branch), _) => self.in_team(&branch.text(&self.scope)),
            (StepPlace::Worktree, _) => self.in_worktree(),
            (StepPlace::Checkout, StepAction::Command(_) | StepAction::Prompt(_)) => {
                let before = CheckoutState::of(setup);
                self.act(None)?;
                before.map_or(Ok(()), |before| before.check(setup))
            }
            _ => self.act(Some(&self.frame.run.folder("scratch"))),
        }
    }

    fn noted<T: DeserializeOwned>(&self, note: &str) -> Option<T> {
        self.frame.run.journal.noted(&self.key, note)
    }

    fn note(&self, note: &str, value: impl Serialize) -> Result<()> {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.frame.run.journal.note(&self.key, note, value)
    }

    fn ask(&self, question: Question) -> Result<Answer, Stop> {
        let again = self.noted(ASKED).as_ref() == Some(&question);
        let answer = self.frame.host.ask(&self.key, &question, again);
        self.note(ASKED, answer.is_none().then_some(&question))?;
        let waiting = Stop::Waiting(Some(question));
        answer.ok_or(if self.cancel.was_asked() { Stop::Cancelled } else { waiting })
    }

    fn consult(&self) -> Result<(), Stop> {
        let text =
            |template: &Template| self.frame.run.setup.mask(template.text(&self.scope).trim());
        if let Some(approve) = &self.step.approve {
            // A yes holds only for the words that it was given to.
            let message = text(&approve.message);
            let known = self.noted::<(String, bool)>(APPROVED).filter(|(to, _)| *to == message);
            let question =
                Question::Approve { message: message.clone(), required: approve.required };
            let ask = || self.ask(question).map(|answer| answer == Answer::Yes);
            let is_yes = known.map_or_else(ask, |(_, is_yes)| Ok(is_yes))?;
            self.note(APPROVED, (message, is_yes))?;
            if !is_yes {
                return Err(Stop::Declined);
            }
        }
        let Some(choose) = &self.step.choose else { return Ok(()) };
        let options = choose.options.iter().flat_map(|option| match option.value(&self.scope) {
            Value::Array(items) => items,
            one => vec![one],
        });
        let options = options.map(|option| self.frame.run.setup.mask(&Template::show(&option)));
        let options = Vec::from_iter(options.filter(|option| !option.is_empty()));
        if options.is_empty() {
            let help = "Give the step an `if` for this case.";
            return Err(Stop::failed("invalid_choice", "there is nothing to choose from", help));
        }
        if self.noted(CHOICE).is_some_and(|choice| options.contains(&choice)) {
            return Ok(());
        }
        let message = text(&choose.message);
        match self.ask(Question::Choose { message, options: options.clone() })? {
            Answer::Choice(choice) if options.contains(&choice) => Ok(self.note(CHOICE, choice)?),
            Answer::Choice(choice) => {
                let help = format!("Choose from {}.", listed(options));
                Err(Stop::failed("invalid_choice", format!("`{choice}` is not an option"), &help))
            }
            _ => Err(Stop::Declined),
        }
    }

    /// Does the work in `root`, or in the checkout, unless that has been done.
    fn act(&mut self, root: Option<&Path>) -> Result<(), Stop> {
        if let Some(data) = self.noted(WORKED) {
            self.data = data;
            return Ok(());
        }
        let mut outputs = match &self.step.action {
            StepAction::Command(command) => self.command(command, root)?,
            StepAction::Prompt(prompt) => self.prompt(prompt, root)?,
            StepAction::Named(_) | StepAction::Inline(_) => self.nested()?,
            _ => json!({}),
        };
        if let (Some(fields), Some(_)) = (outputs.as_object_mut(), &self.step.choose) {
            fields.insert(CHOICE.to_owned(), self.noted(CHOICE).unwrap_or_default());
        }
        self.data.insert("outputs".to_owned(), outputs);
        if matches!(self.step.place, StepPlace::Team(_) | StepPlace::Worktree) {
            self.note(WORKED, self.frame.run.masked(self.data.clone().into()))?;
        }
        Ok(())
    }

    /// The step's `with`, on top of that of the steps around it.
    fn with(&self) -> Map<String, Value> {
        self.frame.with.clone().into_iter().chain(self.own_with()).collect()
    }

    fn own_with(&self) -> Map<String, Value> {
        self.step.with.iter().map(|(name, it)| (name.clone(), it.value(&self.scope))).collect()
    }

    fn nested(&mut self) -> Result<Value, Stop> {
        let inputs: Value;
        let mut frame =
            Frame { prefix: format!("{}.", self.key), cancel: &self.cancel, ..self.frame.clone() };
        match &self.step.action {
            StepAction::Inline(flow) => (frame.flow, frame.with) = (flow, self.with()),
            StepAction::Named(name) => {
                let unknown =
                    || Error::failed(format!("the run has no `{name}`"), "Start it anew.");
                let called = self.frame.run.header.files.called(name).ok_or_else(unknown)?;
                let resolved = called.resolve_inputs(&self.own_with().into()).map_err(|faults| {
                    let message = format!("wrong inputs for `{name}`: {}", faults.join("; "));
                    Stop::failed("invalid_inputs", message, "Correct the step's `with`.")
                });
                inputs = resolved?.into();
                (frame.workflow, frame.flow) = (called, &called.flow);
                (frame.inputs, frame.with) = (&inputs, Map::new());
            }
            _ => {}
        }
        let (state, mut data) = frame.drive()?;
        let unfit = |why| Stop::failed("invalid_output", why, "Make `output` agree with them.");
        self.data.extend(data.get("pr").map(|pr| ("pr".to_owned(), pr.clone())));
        match (state, &self.step.output) {
            (State::Succeeded, None) => Ok(data["outputs"].take()),
            (State::Succeeded, Some(kind)) => {
                kind.extract(&data["outputs"], "outputs").map_err(unfit)
            }
            (State::Failed, _) => {
                Err(Stop::failed("steps_failed", text(&data["error"]["message"]), ""))
            }
            (State::Waiting, _) => Err(Stop::Waiting(None)),
            _ => Err(Stop::Cancelled),
        }
    }

    /// The workspace of an earlier attempt, if that has an agent to resume or work to deliver, or
    /// else a new one. A command that was cut short starts over, so it gets a clean one.
    fn workspace<T: Serialize + DeserializeOwned>(
        &self,
        is_whole: impl Fn(&T) -> bool,
        open: impl FnOnce(&Path) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let goes_on = [WORKED, SESSION].iter().any(|note| self.noted::<Value>(note).is_some());
        if let Some(earlier) = self.noted(WORKSPACE).filter(|it| goes_on && is_whole(it)) {
            return Ok(earlier);
        }
        [WORKED, SESSION].iter().try_for_each(|note| self.note(note, ()))?;
        // Ids that differ only by case are one name on some disks.
        let name = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&self.key));
        let folder: PathBuf =
            self.frame.run.folder("work").join(format!("{}-{}", self.step.id, &name[..6]));
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
        }
        let opened = open(&folder)?;
        self.note(WORKSPACE, &opened)?;
        Ok(opened)
    }

    fn in_team(&mut self, branch: &str) -> Result<(), Stop> {
        let (machine, network) = (self.frame.run.machine(), self.frame.host.network());
        let help = "Join one with `teamai init REPO`.";
        let install = Install::find(machine).map_err(|error| match error {
            Error::NotJoined => Stop::failed("workspace_failed", error.to_string(), help),
            error => error.into(),
        })?;
        let open =
            |folder: &Path| Ok(create_scratch_clone(&install, machine, network, branch, folder)?);
        let clone = self.workspace(|clone: &ScratchClone| clone.folder.exists(), open)?;
        let done = self.act(Some(&clone.root)).and_then(|()| self.deliver(&install, &clone));
        match done {
            Ok(()) => _ = fs::remove_dir_all(&clone.folder),
            Err(_) if self.data.contains_key("branch") => {}
            Err(_) => _ = self.data.insert("folder".to_owned(), json!(clone.folder)),
        }
        done
    }

    fn deliver(&mut self, install: &Install, clone: &ScratchClone) -> Result<(), Stop> {
        if !self.step.delivers {
            return Ok(());
        }
        let (machine, network) = (self.frame.run.machine(), self.frame.host.network());
        let names = [&*self.frame.workflow.name, &self.step.id];
        let Some(delivered) = push_scratch_clone(install, machine, network, clone, names)? else {
            let left =
                clone.continues().then(|| format!(", so {} is left as it was", clone.branch));
            let reason = format!("nothing differs from {}{}", clone.base, left.unwrap_or_default());
            self.data.insert("reason".to_owned(), reason.into());
            return Ok(());
        };
        self.propose(&PullRequest {
            remote: install.remote.as_str(),
            team: Some(install),
            branch: &clone.branch,
            base: &clone.base,
            title: &delivered.title,
            markdown: &teamai_plans::team_markdown(&delivered.plan),
        })
    }

    /// For a branch that is on the remote.
    fn propose(&mut self, request: &PullRequest<'_>) -> Result<(), Stop> {
        let PullRequest { branch, base, remote, .. } = request;
        self.data.insert("branch".to_owned(), json!(branch));
        let url = self.frame.host.propose(request).map_err(|error| Stop::of("pr_failed", error))?;
        let url = url.ok_or_else(|| {
            let message = format!("{branch} is pushed, but teamai knows no forge at {remote}");
            let help = format!("Have it reviewed and merged into {base}.");
            Stop::failed("no_pull_requests", message, &help)
        })?;
        self.data.insert("pr".to_owned(), url.into());
        Ok(())
    }

    fn in_worktree(&mut self) -> Result<(), Stop> {
        let is_done = self.noted::<Value>(WORKED).is_some();
        let is_whole = |worktree: &Worktree| is_done || worktree.folder.exists();
        let worktree = self.workspace(is_whole, |folder| Worktree::open(self, folder))?;
        let acted = self.act(Some(&worktree.folder));
        if matches!(acted, Err(Stop::Waiting(_) | Stop::Cancelled)) {
            return acted;
        }
        // What a failed step has done is kept on its branch too.
        let has_work = worktree.close(self)?;
        self.data.extend(has_work.then(|| ("branch".to_owned(), json!(worktree.branch))));
        acted?;
        if has_work && self.step.delivers { worktree.deliver(self) } else { Ok(()) }
    }

    /// Keeps the end of what a step said, for the person who runs it.
    fn log(&mut self, text: &str) {
        const KEPT: usize = 16 << 10;
        let text = self.frame.run.setup.mask(text.trim_end());
        let end = tail(&text, KEPT);
        self.data.extend((!end.is_empty()).then(|| ("log".to_owned(), end.into())));
    }

    /// Whether what it prints is for a person, as opposed to for other steps.
    fn speaks(&self) -> bool {
        self.step.output.is_none() && !self.frame.flow.takes_from(&self.step.id)
    }
}
