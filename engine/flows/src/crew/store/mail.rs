//! The mailbox: one file that any process may append to. Each reader's place in it is in the journal.

use std::io;

use serde::{Deserialize, Serialize};
use teamai_base::runs::now;
use teamai_base::{Error, Result, jsonl};

use crate::crew::StoredCrew;
use crate::crew::store::key_of;
use crate::schedule::{Journal, StepRecord};

const FILE: &str = "mail.jsonl";
/// In bytes.
const LONGEST: usize = 16_000;

pub(crate) const LEAD: &str = "lead";
pub(crate) const USER: &str = "user";
const ALL: &str = "all";

/// One message in the mailbox. Its text is masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MailMessage {
    pub at: String,
    pub from: String,
    /// A teammate, `lead`, `user`, or `all` for every teammate but the sender.
    pub to: String,
    pub text: String,
}

impl MailMessage {
    fn is_for(&self, name: &str) -> bool {
        self.to == name || (self.to == ALL && self.from != name && name != LEAD)
    }
}

/// As a model is shown them. The indent keeps one message from passing for another.
pub(crate) fn render(messages: &[MailMessage]) -> String {
    let one = |message: &MailMessage| {
        let to = if message.to == ALL { ", to all" } else { "" };
        format!("Message from {}{to}:\n  {}", message.from, message.text.replace('\n', "\n  "))
    };
    messages.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

/// How far the reader has read.
pub(crate) fn place(reader: &StepRecord) -> u64 {
    reader.note("mail").unwrap_or(0)
}

impl StoredCrew {
    /// `text` has been masked. With no model as lead, the lead's mail goes to the user.
    pub fn send(&self, from: &str, to: &str, text: &str) -> Result<()> {
        let message = self.message(from, to, text)?;
        let path = self.folder.join(FILE);
        let append = || -> io::Result<()> {
            let file = jsonl::open_shared(&path, 0o600)?;
            file.lock()?;
            jsonl::append_lines(&file, &(serde_json::to_string(&message)? + "\n"))?;
            file.sync_data()
        };
        append().map_err(Error::io("write", &path))
    }

    /// The message as it would be sent, or why it cannot be.
    pub fn message(&self, from: &str, to: &str, text: &str) -> Result<MailMessage> {
        let is_led = self.header.run_options.is_led;
        let others: &[&str] = match (from, is_led) {
            (USER, true) => &[ALL, LEAD],
            (USER, false) => &[ALL],
            _ => &[ALL, LEAD, USER],
        };
        self.know(to, others)?;
        let text = teamai_secrets::without_bom(text).trim().replace("\r\n", "\n");
        if text.is_empty() {
            return Err(Error::failed("the message is empty", "Give some text."));
        } else if text.len() > LONGEST {
            let message = format!("the message is over {LONGEST} bytes");
            return Err(Error::failed(message, "Put it in a file, and send the file's name."));
        } else if from == to {
            return Err(Error::failed("the message is to its sender", "Name someone else."));
        }
        let to = if to == LEAD && !is_led { USER } else { to };
        Ok(MailMessage { at: now(), from: from.to_owned(), to: to.to_owned(), text })
    }

    /// The whole messages from `offset` on, and where they end.
    pub(crate) fn messages(&self, mut offset: u64) -> (Vec<MailMessage>, u64) {
        (jsonl::read(&self.folder.join(FILE), &mut offset), offset)
    }

    pub(crate) fn messages_for(&self, name: &str, offset: u64) -> (Vec<MailMessage>, u64) {
        let (mut messages, end) = self.messages(offset);
        messages.retain(|message| message.is_for(name));
        (messages, end)
    }
}

pub(crate) fn mark_read(journal: &Journal, name: &str, end: u64) -> Result<()> {
    let key = key_of(name);
    if end > place(&journal.record(&key)) { journal.note(&key, "mail", end.into()) } else { Ok(()) }
}

/// The lines such as `@web: the route is /v2` in the answer of a tool that has no `SendMessage`.
pub(crate) fn addressed(answer: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut is_code = false;
    answer.lines().filter_map(move |line| {
        is_code ^= line.trim_start().starts_with("```");
        line.strip_prefix('@').filter(|_| !is_code)?.split_once(": ")
    })
}
