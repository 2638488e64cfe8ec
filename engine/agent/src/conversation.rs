//! The messages of a run, in a form that belongs to no provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_secrets::Cleared;

/// What a compaction leaves as it is.
const KEPT_EXCHANGES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    User {
        text: String,
    },
    Assistant(Turn),
    /// One follows an assistant's turn for each of its calls, in their order.
    Result(CallResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    /// The turn as its wire format wants it back, signatures included, after that format's name.
    /// Another format is given `text` and `calls`.
    pub(crate) wire: Option<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    /// An object, and an empty one if there is a `fault`.
    pub(crate) input: Value,
    /// Why it must not run: its arguments were cut off, or are no JSON object.
    pub(crate) fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallResult {
    pub(crate) call_id: String,
    pub(crate) text: String,
    pub(crate) is_error: bool,
    /// So that only [`Message::result`] makes one.
    #[serde(skip)]
    masked: (),
}

/// At four characters a token.
pub(crate) fn tokens(text: &str) -> u64 {
    text.chars().count().div_ceil(4) as u64
}

impl Message {
    pub(crate) fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into() }
    }

    pub(crate) fn result(call: &Call, text: Cleared<String>, is_error: bool) -> Self {
        let (call_id, text) = (call.id.clone(), text.into_inner());
        Self::Result(CallResult { call_id, text, is_error, masked: () })
    }

    /// As plain text, to be measured or summarised.
    pub(crate) fn plain(&self) -> String {
        match self {
            Self::User { text } => format!("User: {text}"),
            Self::Result(result) => format!("Result: {}", result.text),
            Self::Assistant(turn) => {
                let calls =
                    turn.calls.iter().map(|call| format!("\nCalled {} {}", call.name, call.input));
                format!("Assistant: {}{}", turn.text, calls.collect::<String>())
            }
        }
    }
}

/// The first call of the last turn that has no result yet. Ids are no help: a model may repeat one.
pub(crate) fn open_call(messages: &[Message]) -> Option<&Call> {
    let answered = messages.iter().rev().take_while(|it| matches!(it, Message::Result(_))).count();
    match messages.iter().rev().nth(answered)? {
        Message::Assistant(turn) => turn.calls.get(answered),
        _ => None,
    }
}

/// What a summary may replace: all between the task and the last exchanges. It ends where a turn
/// begins, so no call is parted from its result.
pub(crate) fn compactable(messages: &[Message]) -> std::ops::Range<usize> {
    let turns = |with_calls: bool| {
        let is_one = move |at: &usize| matches!(&messages[*at], Message::Assistant(turn) if !with_calls || !turn.calls.is_empty());
        (1..messages.len()).rev().filter(is_one).take(KEPT_EXCHANGES).last()
    };
    // A chat may have called no tools.
    1..turns(true).or_else(|| turns(false)).unwrap_or(1)
}
