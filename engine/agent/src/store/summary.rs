//! A run's status, from its audit log and whether its process lives.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallApproval, StoredRun};
use crate::{Failure, Spent};

/// After this many ticks without a sign of life, a run counts as stalled.
const MISSED_TICKS: i64 = 3;

/// How far a run or a crew is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    /// Its process has died, or has gone quiet.
    Stalled,
    Completed,
    Failed,
    NeedsClarification,
    PendingApproval,
    BudgetExceeded,
    Cancelled,
}

/// A run as its audit log shows it. Its texts are masked.
#[derive(Clone, Debug, Serialize)]
pub struct RunSummary {
    pub run_id: String,
    pub status: Status,
    pub task: String,
    pub created_at: String,
    pub root: PathBuf,
    pub parent_run_id: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub mode: Option<String>,
    #[serde(flatten)]
    pub spent: Spent,
    pub answer: Option<String>,
    pub failure: Option<Failure>,
    pub pending_approvals: Vec<CallApproval>,
}

impl StoredRun {
    pub fn summary(&self) -> RunSummary {
        // Before the log: a run that ends in between must not seem to have died.
        let (is_live, events) = (self.is_live(), self.events());
        let last = |wanted: &dyn Fn(&Value) -> bool| events.iter().rfind(|event| wanted(event));
        let field =
            |key: &str| last(&|it| !it["payload"][key].is_null()).map(|it| &it["payload"][key]);
        let text = |key: &str| field(key).and_then(Value::as_str).map(str::to_owned);
        let turning =
            last(&|event| event["event_type"].as_str().is_some_and(|it| it.starts_with("run_")));
        let payload = turning.map_or(&Value::Null, |event| &event["payload"]);

        let quiet = events.last().and_then(|event| event["created_at"].as_str()?.parse().ok());
        let quiet = quiet.map(|since| jiff::Timestamp::now().duration_since(since).as_secs_f64());
        let missed = quiet.zip(payload["heartbeat"].as_f64());
        let missed = missed.is_some_and(|(quiet, tick)| quiet > MISSED_TICKS as f64 * tick);
        let going = if is_live && !missed { Status::Running } else { Status::Stalled };
        let spent = field("spent").and_then(|spent| Spent::deserialize(spent).ok());
        RunSummary {
            run_id: self.id().to_owned(),
            status: Status::deserialize(&payload["status"]).unwrap_or(going),
            task: text("task").unwrap_or_default(),
            created_at: self.header.created_at.clone(),
            root: self.root().to_owned(),
            parent_run_id: self.header.parent.clone(),
            provider: text("provider"),
            model: text("model"),
            mode: text("mode"),
            spent: spent.unwrap_or_default(),
            answer: payload["answer"].as_str().map(str::to_owned),
            failure: Failure::deserialize(payload).ok(),
            pending_approvals: self.pending(),
        }
    }
}
