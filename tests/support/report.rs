//! What a run, a crew or a workflow did, in a form that is short to assert on.

use std::sync::Mutex;

use serde_json::{Value, json};
use teamai_agent::{CallApproval, Watcher};
use teamai_base::Error;

/// Collects events and warnings, and answers no question.
#[derive(Default)]
pub(crate) struct Seen(Mutex<Vec<Value>>);

impl Watcher for Seen {
    fn event(&self, event: &Value) {
        self.0.lock().unwrap().push(event.clone());
    }

    fn warn(&self, text: &str) {
        self.event(&text.into());
    }

    fn ask(&self, _: &CallApproval) -> Option<bool> {
        None
    }
}

pub(crate) struct Report {
    result: Value,
    /// Each string in the result, the events and the warnings, on a line of its own.
    text: String,
}

impl Report {
    /// `work` gives an object with a `status`. An error counts as the status `failed`.
    pub(crate) fn of(work: impl FnOnce(&Seen) -> Result<Value, Error>) -> Self {
        let seen = Seen::default();
        let failed =
            |error: Error| json!({"status": "failed", "error": [error.to_string(), error.fix()]});
        let (result, mut text) = (work(&seen).unwrap_or_else(failed), String::new());
        let mut all = json!([seen.0.into_inner().unwrap(), result]);
        teamai_secrets::each_text(&mut all, "", &mut |it, _| text += &format!("{it}\n"));
        Self { result, text }
    }

    #[track_caller]
    pub(crate) fn ends(self, status: &str) -> Self {
        assert_eq!(self.result["status"], status, "{}", self.result);
        self
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.ends("completed")
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn omits(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "{text:?} in:\n{}", self.text);
        self
    }

    pub(crate) fn json(&self) -> Value {
        self.result.clone()
    }
}
