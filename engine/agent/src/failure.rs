//! Why a run could not go on.

use serde::{Deserialize, Serialize};
use teamai_base::Error;

/// The kind of a [`Failure`], which tells whether to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// Trying again later may work.
    Transient,
    /// The model gave something that cannot be used.
    ModelLogic,
    /// A key, a policy or a hook says no.
    Permission,
    System,
}

/// Why a run stopped, in the form that is stored and streamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub category: Category,
    pub message: String,
    /// What to do about it, as a sentence.
    pub hint: String,
}

impl Failure {
    pub fn new(category: Category, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { category, message: message.into(), hint: hint.into() }
    }

    pub(crate) fn transient(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Category::Transient, message, hint)
    }

    pub fn system(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Category::System, message, hint)
    }

    pub fn permission(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Category::Permission, message, hint)
    }

    pub fn model_logic(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Category::ModelLogic, message, hint)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Category::System, error.to_string(), error.fix())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::failed(failure.message, failure.hint)
    }
}
