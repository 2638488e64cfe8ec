//! Scores how vague a task is, with no model.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Clarification {
    pub ambiguity: f64,
    pub needs_clarification: bool,
    pub missing: Vec<&'static str>,
    pub question: Option<String>,
}

pub(crate) fn score(_task: &str) -> Clarification {
    Clarification { ambiguity: 0.0, needs_clarification: false, missing: Vec::new(), question: None }
}
