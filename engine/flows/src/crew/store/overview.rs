//! A crew's status, read from its folder alone.

use std::path::PathBuf;

use serde::Serialize;
use teamai_agent::{Budget, Spent, Status};

use crate::crew::progress::TaskProgress;
use crate::crew::store::mail::place;
use crate::crew::store::{CREW, key_of};
use crate::crew::{CrewRequest, MailMessage, StoredCrew};
use crate::schedule::{Journal, State, StepRecord};

/// How far a task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    /// Ready, and not yet claimed.
    Pending,
    /// A task that it needs is not completed.
    Blocked,
    #[strum(to_string = "in progress")]
    InProgress,
    Completed,
    Failed,
}

/// A crew as its folder shows it. Its texts are masked.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    pub crew_id: String,
    pub status: Status,
    /// Which limit is used up, or what kept the crew from going on.
    pub reason: Option<String>,
    pub goal: Option<String>,
    pub pattern: Option<String>,
    pub root: PathBuf,
    pub created_at: String,
    pub teammates: Vec<TeammateView>,
    pub tasks: Vec<TaskView>,
    /// Those that wait for a decision.
    pub approvals: Vec<CrewRequest>,
    pub messages: Vec<MailMessage>,
    /// The lead's synthesis.
    pub summary: Option<String>,
    /// The refs that hold the uncommitted work as it was at each start.
    pub backups: Vec<String>,
    /// The folder with earlier versions of changed files that git lacks, if there are any.
    pub copies: Option<PathBuf>,
    pub budget: Budget,
    pub spent: Spent,
}

/// One teammate in an [`Overview`].
#[derive(Clone, Debug, Serialize)]
pub struct TeammateView {
    pub name: String,
    pub tool: String,
    pub mode: Option<String>,
    pub owns: Vec<String>,
    /// The one that it has claimed and not finished.
    pub task: Option<String>,
    /// How many messages it has not been given.
    pub unread: usize,
}

/// One task in an [`Overview`].
#[derive(Clone, Debug, Serialize)]
pub struct TaskView {
    pub id: String,
    pub status: TaskStatus,
    /// Who has claimed it, or the only one who can.
    pub owner: Option<String>,
    pub needs: Vec<String>,
    /// Those of `needs` that are not completed.
    pub blocked_by: Vec<String>,
    pub attempts: usize,
    pub started_at: Option<String>,
    pub ended_at: Option<String>,
    pub result: Option<String>,
    pub error: Option<String>,
    /// Those merged from its worktree.
    pub merged: Vec<String>,
    /// Files that it changed or tried to, and does not own.
    pub refused: Vec<String>,
    /// Its own files that were not merged, since git ignores them.
    pub ignored: Vec<String>,
    /// The git ref that holds what was not merged.
    pub kept: Option<String>,
    /// The ids of its runs, or of its tool's sessions.
    pub sessions: Vec<String>,
}

impl StoredCrew {
    pub fn overview(&self) -> Overview {
        // In this order, a crew that ends meanwhile does not show as stalled.
        let is_live = self.is_live();
        let (steps, header, unnamed) =
            (Journal::peek(&self.folder), &self.header, StepRecord::default());
        let record = |key: &str| steps.get(key).unwrap_or(&unnamed);
        let (crew, mut approvals, mut tasks) = (record(CREW), Vec::new(), Vec::new());
        let question = crew.note::<CrewRequest>(crate::crew::consent::NOTE);
        approvals.extend(question.filter(|it| !self.is_decided(it)));
        for task in &header.plan.tasks {
            let (own, mut blocked_by) = (record(&task.id), task.needs.clone());
            blocked_by.retain(|need| record(need).state != State::Succeeded);
            let claim = TaskProgress::of(own);
            let status = match own.state {
                State::Succeeded => TaskStatus::Completed,
                State::Failed => TaskStatus::Failed,
                _ if claim.is_some() => TaskStatus::InProgress,
                _ if blocked_by.is_empty() => TaskStatus::Pending,
                _ => TaskStatus::Blocked,
            };
            let only = task.owner.first().filter(|_| task.owner.len() == 1);
            let owner = claim.as_ref().map(|it| &it.teammate).or(only).cloned();
            let mut progress = claim.unwrap_or_default();
            let is_open = status == TaskStatus::InProgress;
            approvals.extend(progress.asked.filter(|it| is_open && !self.is_decided(it)));
            tasks.push(TaskView {
                id: task.id.clone(),
                status,
                owner,
                needs: task.needs.clone(),
                blocked_by,
                attempts: progress.errors.len()
                    + usize::from(is_open || status == TaskStatus::Completed),
                started_at: own.started_at.clone(),
                ended_at: own.ended_at.clone(),
                result: (status == TaskStatus::Completed).then_some(progress.answer),
                error: progress.errors.pop().filter(|_| status == TaskStatus::Failed),
                merged: progress.files,
                refused: progress.refused,
                ignored: progress.ignored,
                kept: progress.kept,
                sessions: progress.sessions,
            });
        }
        let teammates = header.plan.teammates.iter().map(|teammate| {
            let (name, own) = (&teammate.name, record(&key_of(&teammate.name)));
            let mut open = tasks.iter().filter(|it| it.status == TaskStatus::InProgress);
            let changed = self.changed_mode(name).map(|mode| mode.to_string());
            TeammateView {
                name: name.clone(),
                tool: teammate.tool.clone().unwrap_or_else(|| "teamai".to_owned()),
                mode: changed.or_else(|| own.note("mode")),
                owns: teammate.owns.clone(),
                task: open.find(|it| it.owner.as_ref() == Some(name)).map(|task| task.id.clone()),
                unread: self.messages_for(name, place(own)).0.len(),
            }
        });
        let teammates = teammates.collect();
        let unfinished = if is_live { Status::Running } else { Status::Stalled };
        let (status, reason) = crew.note("ending").unwrap_or((unfinished, None));
        Overview {
            crew_id: self.id.clone(),
            status,
            reason,
            goal: header.goal.clone(),
            pattern: header.plan.pattern.clone(),
            root: header.root.clone(),
            created_at: header.created_at.clone(),
            teammates,
            tasks,
            approvals,
            messages: self.messages(0).0,
            summary: crew.note("summary"),
            backups: crew.note("backups").unwrap_or_default(),
            copies: Some(self.copies_folder()).filter(|it| it.is_dir()),
            budget: crew.note("budget").unwrap_or_default(),
            spent: crew.note("spent").unwrap_or(header.run_options.spent),
        }
    }
}

impl TaskView {
    /// What there is to say of it besides its status.
    pub fn detail(&self) -> String {
        match (&self.result, &self.error) {
            (Some(text), _) | (_, Some(text)) => text.clone(),
            _ if self.blocked_by.is_empty() => String::new(),
            _ => format!("needs {}", self.blocked_by.join(", ")),
        }
    }
}
