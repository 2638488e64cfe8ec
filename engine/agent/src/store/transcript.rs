//! The transcript, from which a run resumes. Each entry is written before the step that it allows.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_base::{Error, Result, jsonl};

use super::StoredRun;
use crate::conversation::Message;
use crate::{Options, Spent};

pub(super) const FILE: &str = "transcript.jsonl";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Entry {
    /// With the spending so far.
    Message {
        message: Message,
        spent: Spent,
    },
    /// Of the first call that has no result.
    Call {
        progress: Progress,
    },
    /// The whole conversation from here on.
    Compacted {
        messages: Vec<Message>,
        spent: Spent,
    },
    /// As asked for, before settings and caps.
    Options {
        options: Options,
    },
    Spent {
        spent: Spent,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum Progress {
    /// It waits for approval of these very arguments.
    Pending {
        token: String,
        input: Value,
        context: Option<String>,
    },
    Started,
    /// A subagent has it.
    Delegated {
        run: String,
        input: Value,
    },
}

/// Where a run stands.
#[derive(Default)]
pub(crate) struct Replayed {
    pub(crate) messages: Vec<Message>,
    pub(crate) progress: Option<Progress>,
    pub(crate) options: Options,
    pub(crate) spent: Spent,
}

impl Replayed {
    pub(crate) fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Message { message, spent } => {
                self.messages.push(message);
                (self.progress, self.spent) = (None, spent);
            }
            Entry::Call { progress } => self.progress = Some(progress),
            Entry::Compacted { messages, spent } => (self.messages, self.spent) = (messages, spent),
            Entry::Options { options } => self.options = options,
            Entry::Spent { spent } => self.spent = spent,
        }
    }
}

impl StoredRun {
    /// A torn last line never happened. Damage before it is an error: a call could be repeated.
    pub(crate) fn replay(&self) -> Result<Replayed> {
        let path = self.folder.join(FILE);
        let mut state = Replayed { options: self.header.options.clone(), ..Replayed::default() };
        let text = jsonl::read_lines(&path, 0).map_err(Error::io("read", &path))?;
        for (number, line) in (1..).zip(jsonl::split(&text)) {
            state.take(serde_json::from_slice(line).map_err(|_| {
                let message = format!("line {number} of {} is damaged", path.display());
                Error::failed(message, "Add --fresh-restart to start the task over.")
            })?);
        }
        Ok(state)
    }
}
