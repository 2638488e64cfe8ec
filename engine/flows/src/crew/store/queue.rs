//! The one queue of all that a crew asks a person: tool calls, teammates' plans and checks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use teamai_agent::{AgentRuns, CallApproval, person};
use teamai_base::access::create_file;
use teamai_base::runs::{now, random_hex};
use teamai_base::{Error, Result};

use crate::crew::StoredCrew;

/// A question for a person. Its texts are masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrewRequest {
    pub id: String,
    pub teammate: String,
    /// `None` for a call of the lead's.
    pub task: Option<String>,
    /// A tool's name, `plan` or `check`.
    pub subject: String,
    pub reason: String,
    /// The command, the diff or the plan.
    pub preview: String,
    /// For a tool call, the run that waits. `id` is then its token.
    pub run_id: Option<String>,
}

/// The answer to a [`CrewRequest`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub approved: bool,
    /// For the teammate. It has been masked.
    pub feedback: Option<String>,
}

impl Decision {
    pub fn new(approved: bool, feedback: Option<String>) -> Self {
        Self { approved, feedback: feedback.filter(|text| !text.trim().is_empty()) }
    }
}

impl CrewRequest {
    pub(crate) const PLAN: &str = "plan";

    pub(crate) fn new(teammate: &str, task: &str, subject: &str, reason: &str, text: &str) -> Self {
        Self {
            id: random_hex(),
            teammate: teammate.to_owned(),
            task: Some(task.to_owned()).filter(|task| !task.is_empty()),
            subject: subject.to_owned(),
            reason: reason.to_owned(),
            preview: text.to_owned(),
            run_id: None,
        }
    }

    pub(crate) fn of_call(teammate: &str, task: &str, call: &CallApproval) -> Self {
        let request = Self::new(teammate, task, &call.tool_name, &call.reason, &call.preview);
        Self { id: call.token.clone(), run_id: Some(call.run_id.clone()), ..request }
    }

    /// Enough of its id to name it.
    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }
}

impl StoredCrew {
    fn decision_file(&self, request: &CrewRequest) -> PathBuf {
        self.folder.join("decisions").join(format!("{}.json", request.id))
    }

    /// A tool call's is kept by its run instead.
    pub(crate) fn decision(&self, request: &CrewRequest) -> Option<Decision> {
        serde_json::from_slice(&std::fs::read(self.decision_file(request)).ok()?).ok()
    }

    pub(crate) fn is_decided(&self, request: &CrewRequest) -> bool {
        let Some(run) = &request.run_id else { return self.decision(request).is_some() };
        let run = AgentRuns::of(&self.machine).open(run);
        !run.is_ok_and(|run| run.pending().iter().any(|call| call.token == request.id))
    }

    /// Each request is decided once. A running crew acts on it at once, and another when resumed.
    pub fn decide(&self, request: &CrewRequest, decision: &Decision) -> Result<()> {
        let by = person(&self.machine);
        // A plan goes back with its feedback. Any other is mail, sent before the task wakes.
        let is_mail = request.subject != CrewRequest::PLAN;
        if let Some(text) = decision.feedback.as_deref().filter(|_| is_mail) {
            self.send(crate::crew::store::mail::USER, &request.teammate, text)?;
        }
        if let Some(run) = &request.run_id {
            let run = AgentRuns::of(&self.machine).open(run)?;
            return run.decide(&request.id, decision.approved, by).map(drop);
        }
        let (path, mut fields) = (self.decision_file(request), serde_json::json!(decision));
        (fields["by"], fields["at"]) = (by.into(), now().into());
        let is_first = create_file(&path, fields.to_string().as_bytes(), 0o600);
        is_first.map_err(Error::io("write", &path))?.then_some(()).ok_or_else(|| {
            let help = format!("`teamai crew status {}` lists what waits.", self.id);
            Error::failed(format!("request {} has been decided", request.short_id()), help)
        })
    }
}
