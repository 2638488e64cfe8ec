//! Talks to models.

use crate::conversation::{Message, Turn};
use crate::tools::Spec;
use crate::{Cancel, Category, Failure, Options, Setup};

/// A model, where to reach it, and its key.
pub(crate) struct Endpoint {
    pub(crate) provider: String,
    pub(crate) model: String,
    /// In tokens, if known.
    pub(crate) window: Option<u64>,
}

pub(crate) struct Request<'a> {
    pub(crate) system: &'a str,
    pub(crate) messages: &'a [Message],
    pub(crate) tools: &'a [&'a Spec],
}

pub(crate) struct Reply {
    pub(crate) turn: Turn,
    pub(crate) stop: Stop,
    /// Estimated if the server gives none.
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It has answered, or wants its calls made.
    Done,
    /// It ran out of room for its answer.
    Length,
    /// It wants to be asked again, with this turn added.
    Pause,
    Refusal,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// All of the request, cached or not.
    pub(crate) input: u64,
    pub(crate) cached: u64,
    pub(crate) output: u64,
}

pub(crate) enum Progress<'a> {
    Text(&'a str),
    /// The text so far is void, and the request goes out again, for this reason.
    Retrying(&'a str),
}

pub(crate) enum Fault {
    /// The request does not fit the model's window.
    Overflow(String),
    Cancelled,
    /// After any retries.
    Failed(Failure),
}

impl Endpoint {
    /// From `options.provider` and `options.model`, which may be an alias. It sends nothing, and a
    /// missing key does not fail it. The key is taught to `setup.redactor`.
    pub(crate) fn resolve(_: &Setup, _: &Options) -> Result<Self, Failure> {
        Err(Failure::new(Category::System, "no provider", ""))
    }

    /// What keeps a request from being sent, such as a missing key.
    pub(crate) fn obstacle(&self) -> Option<Failure> {
        None
    }

    /// `None` if the price is unknown.
    pub(crate) fn cost_cents(&self, _: &Usage) -> Option<f64> {
        None
    }

    pub(crate) fn complete(
        &self,
        _: &Request<'_>,
        _: &mut dyn FnMut(Progress<'_>),
        _: &Cancel,
    ) -> Result<Reply, Fault> {
        Err(Fault::Cancelled)
    }
}
