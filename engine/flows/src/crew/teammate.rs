//! What binds one agent in a crew, for one prompt: what it may write, its mail and the crew's tools.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use teamai_agent::{AgentMode, NextCall, RunConstraints, Spent, object_schema};
use teamai_base::json::text;
use teamai_base::threads::locked;
use teamai_base::{Cancel, Result};
use teamai_schemas::listed;

use super::driver::SharedState;
use super::merge::TaskWorktree;
use super::scope::{self};
use super::store::mail::{LEAD, mark_read, render};
use super::{Decision, Member, brief, clipped};

/// In seconds.
const LONGEST_WAIT: u64 = 300;

/// The most model calls for one matter, so that the lead cannot spend the teammates' budget.
const LEAD_TURNS: u64 = 25;

pub(super) const REVIEW: &str = "ReviewPlan";
pub(super) const RETRY: &str = "RetryTask";

/// The constraints of one teammate or of the lead, and what it did under them.
pub(super) struct TeammateContext {
    pub(super) shared: Arc<SharedState>,
    /// `None` for the lead, who has what no one owns.
    pub(super) member: Option<Member>,
    /// `None` in the member's own folder.
    pub(super) task_tree: Option<TaskWorktree>,
    /// Whether a change of its mode applies. It does not while a plan waits for approval.
    pub(super) follows_mode: bool,
    /// The tool whose verdict the lead is asked for.
    pub(super) question: Option<&'static str>,
    pub(super) cancel: Cancel,
    pub(super) turns: AtomicU64,
    pub(super) verdict: Mutex<Option<Decision>>,
    pub(super) refused: Mutex<Vec<String>>,
    /// The stand-ins for the command that is running.
    made: Mutex<Vec<PathBuf>>,
    /// Why that command may not write some of its teammate's files.
    withheld: Mutex<Vec<String>>,
    /// For the member.
    pub(super) warnings: Mutex<Vec<String>>,
}

impl TeammateContext {
    pub(super) fn new(shared: &Arc<SharedState>, member: Option<&Member>, cancel: &Cancel) -> Self {
        Self {
            shared: shared.clone(),
            member: member.cloned(),
            task_tree: None,
            follows_mode: false,
            question: None,
            cancel: cancel.clone(),
            turns: AtomicU64::new(0),
            verdict: Mutex::default(),
            refused: Mutex::default(),
            made: Mutex::default(),
            withheld: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.member.as_ref().map_or(LEAD, |member| &member.name)
    }

    /// How many more model calls it may make, if that is limited.
    pub(super) fn turns_left(&self) -> Option<u64> {
        let most = self.member.as_ref().map_or(Some(LEAD_TURNS), |it| it.teammate.max_turns);
        most.map(|most| most.saturating_sub(self.turns.load(SeqCst)))
    }

    /// Where it works.
    pub(super) fn root(&self) -> PathBuf {
        self.task_tree.as_ref().map_or(self.shared.stored.root().to_owned(), TaskWorktree::root)
    }

    fn refusal(&self, path: &Path) -> Option<String> {
        let owner = self.shared.owners.iter().find(|(_, scope)| scope.holds(path));
        let shown = path.display();
        match (owner.map(|(name, _)| name), &self.member) {
            (_, Some(member)) if member.scope.holds(path) => None,
            (None, None) => None,
            (Some(owner), _) => Some(format!(
                "{shown} belongs to the teammate `{owner}`, so you may not change it. Ask them with \
                 SendMessage."
            )),
            (None, Some(_)) => Some(format!(
                "{shown} is not among the files that you own, so you may not change it. Say in your \
                 answer what it needs."
            )),
        }
    }

    fn send(&self, input: &Value) -> Result<String> {
        let shared = &self.shared;
        shared.stored.send(self.name(), text(&input["to"]), text(&input["text"]))?;
        let time = input["wait_seconds"].as_u64().filter(|time| *time > 0 && self.member.is_some());
        let Some(time) = time else { return Ok("Sent.".to_owned()) };
        let wait = self.cancel.within(Duration::from_secs(time.min(LONGEST_WAIT)));
        while !wait.is_due() && shared.budget.over().is_none() {
            if !shared.unread(self.name()).0.is_empty() {
                return Ok("Sent. Mail has arrived.".to_owned());
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        Ok("Sent. No answer has come, so go on without one.".to_owned())
    }

    fn decide(&self, tool: &str, approved: bool, words: &Value) -> Result<String, String> {
        if self.question != Some(tool) {
            return Err(format!("Nothing waits for {tool} now."));
        }
        let decision = Decision::new(approved, words.as_str().map(str::to_owned));
        if decision.feedback.is_none() && (tool == RETRY || !approved) {
            return Err("Say what the teammate should do differently.".to_owned());
        }
        *locked(&self.verdict) = Some(decision);
        Ok("Recorded. End your turn, and the teammate will be told.".to_owned())
    }
}

impl RunConstraints for TeammateContext {
    fn before_write(&self, file: &Path) -> Result<(), String> {
        let project = self.shared.stored.root();
        let Ok(path) = file.strip_prefix(self.root()) else {
            // Only full access gets this far, and that ends at the project and at other worktrees.
            let crew_folder = self.task_tree.as_ref().and_then(|it| it.worktree.folder.parent());
            let is_taken =
                file.starts_with(project) || crew_folder.is_some_and(|it| file.starts_with(it));
            let refusal = || format!("{} is outside your worktree.", file.display());
            return if is_taken { Err(refusal()) } else { Ok(()) };
        };
        if let Some(refusal) = self.refusal(path) {
            locked(&self.refused).push(path.to_string_lossy().into_owned());
            return Err(refusal);
        }
        if self.task_tree.is_some() || file.is_dir() {
            return Ok(());
        }
        let unkept = self.shared.copies.keep(&[file.to_owned()]).pop();
        unkept.map_or(Ok(()), |(_, why)| Err(format!("It is not changed, since {why}.")))
    }

    fn fences_commands(&self) -> bool {
        self.task_tree.is_none()
    }

    fn before_command(&self) -> Vec<PathBuf> {
        let Some(Member { name, scope, .. }) = &self.member else { return Vec::new() };
        let mut places = scope.reach(self.shared.stored.root(), &mut locked(&self.made));
        for (place, why) in self.shared.copies.keep(&places) {
            places.retain(|it| *it != place);
            locked(&self.warnings).push(format!(
                "The commands of `{name}` may not write all that it owns, since {why}. List such \
                 files under its `excludes`, or give it `isolation: worktree`."
            ));
            locked(&self.withheld).push(format!("[read-only for commands, since {why}]"));
        }
        places
    }

    fn after_command(&self) -> Option<String> {
        scope::clear(std::mem::take(&mut locked(&self.made)));
        let Some(task_tree) = &self.task_tree else {
            let withheld = std::mem::take(&mut *locked(&self.withheld));
            return (!withheld.is_empty()).then(|| clipped(&withheld.join("\n"), 2_000));
        };
        let mut note = None;
        let refuse = |_: &str, files: Vec<String>| {
            note = Some(format!("[undone, since you do not own it: {}]", listed(&files)));
            locked(&self.refused).extend(files);
            Ok(())
        };
        // If git fails here, it is tried again before the merge.
        task_tree.sift(refuse).ok().and(note)
    }

    fn mail(&self, deliver: &mut dyn FnMut(&str) -> bool) {
        // The lead's comes with each prompt.
        let Some(Member { name, .. }) = &self.member else { return };
        let (messages, end) = self.shared.unread(name);
        if !messages.is_empty() && deliver(&render(&messages)) {
            // At worst it is delivered twice.
            _ = mark_read(&self.shared.journal, name, end);
        }
    }

    fn mode(&self) -> Option<AgentMode> {
        Some(self.shared.stored.changed_mode(self.name()).filter(|_| self.follows_mode)?.mode)
    }

    fn admit(&self, call: NextCall) -> Result<(), String> {
        if call == NextCall::Model && self.turns_left() == Some(0) {
            return Err("its maxTurns are used up".to_owned());
        }
        self.shared.budget.admit(call)?;
        self.turns.fetch_add(call.spent().iterations, SeqCst);
        Ok(())
    }

    fn charge(&self, spent: &Spent) {
        self.shared.budget.charge(spent);
    }

    fn tools(&self) -> Vec<(&'static str, &'static str, Value)> {
        let text = |description: &str| json!({"type": "string", "description": description});
        let mut message = json!({"to": text("A teammate's name, lead, user or all"), "text": text("The message")});
        if self.member.is_some() {
            let description = "How long to wait for mail, if you cannot go on without an answer";
            message["wait_seconds"] =
                json!({"type": "integer", "minimum": 0, "description": description});
        }
        let send = "Writes to the crew's mailbox. It is read at the receiver's next turn.";
        let list = "Shows the crew's tasks, each with its status and the start of its result.";
        let mut tools = vec![("SendMessage", send, object_schema(message, &["to", "text"]))];
        tools.push(("TaskList", list, object_schema(json!({}), &[])));
        if self.member.as_ref().is_some_and(|member| member.notes.is_some()) {
            let note = object_schema(json!({"text": text("A sentence or two")}), &["text"]);
            let about = "Notes one lasting fact for yourself in later crews. No secrets.";
            tools.push(("Remember", about, note));
        }
        if self.member.is_none() {
            let review =
                json!({"approve": {"type": "boolean"}, "feedback": text("What to change")});
            let about = "Approves or rejects the plan that you were asked to review.";
            tools.push((REVIEW, about, object_schema(review, &["approve"])));
            let retry = json!({"guidance": text("What to do differently")});
            let about = "Gives the failed task that you were asked about one more attempt.";
            tools.push((RETRY, about, object_schema(retry, &["guidance"])));
        }
        tools
    }

    fn has_no_other_tools(&self) -> bool {
        self.member.is_none() && self.shared.stored.header.run_options.delegate
    }

    fn call(&self, tool: &str, input: &Value) -> Result<String, String> {
        let done = match (tool, self.member.as_ref().and_then(|member| member.notes.as_ref())) {
            ("SendMessage", _) => self.send(input),
            ("Remember", Some(notes)) => {
                notes.add(text(&input["text"])).map(|()| "Remembered.".into())
            }
            (REVIEW, _) => return self.decide(tool, input["approve"] == true, &input["feedback"]),
            (RETRY, _) => return self.decide(tool, true, &input["guidance"]),
            _ => Ok(brief::task_list(&self.shared.stored.overview(), 500)),
        };
        done.map_err(|error| format!("{error}. {}", error.fix()))
    }
}
