//! Why a step did not succeed.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_publish::CodedError;

use super::Question;
use crate::State;

pub(super) enum Stop {
    /// With a code for programs, the message, and the help.
    Failed(&'static str, String, String),
    /// With no question of its own if steps inside it wait.
    Waiting(Option<Question>),
    Declined,
    Cancelled,
}

impl Stop {
    pub(super) fn failed(code: &'static str, message: impl Into<String>, help: &str) -> Self {
        Self::Failed(code, message.into(), help.to_owned())
    }

    pub(super) fn of(code: &'static str, error: Error) -> Self {
        Self::failed(code, error.to_string(), error.fix())
    }

    pub(super) fn timeout() -> Self {
        Self::failed("timeout", "it ran out of time", "Raise the step's `timeout`, or --timeout.")
    }

    /// As the journal has it.
    pub(super) fn outcome(self) -> (State, Value) {
        match self {
            Self::Failed(code, message, help) => {
                let error = json!({ "code": code, "message": message, "help": help });
                (State::Failed, json!({ "error": error }))
            }
            Self::Waiting(question) => (State::Waiting, json!({ "question": question })),
            Self::Declined => skipped("it was declined"),
            Self::Cancelled => (State::Pending, json!({})),
        }
    }
}

pub(super) fn skipped(reason: &str) -> (State, Value) {
    (State::Skipped, json!({ "reason": reason }))
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::of("system", error)
    }
}

impl From<CodedError> for Stop {
    fn from(coded: CodedError) -> Self {
        Self::of(coded.code, coded.error)
    }
}
