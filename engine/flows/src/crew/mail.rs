//! The mailbox: one file that any process may append to. Each reader's place in it is in the journal.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use serde::{Deserialize, Serialize};
use teamai_base::Error;

use super::Stored;
use super::store::{key_of, noted};
use crate::schedule::{Journal, StepRecord, now};

const FILE: &str = "mail.jsonl";
/// In bytes.
const LONGEST: usize = 16_000;

pub(super) const LEAD: &str = "lead";
pub(super) const USER: &str = "user";
const ALL: &str = "all";

/// Its text is masked.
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

/// As a model is shown them. The indent keeps one letter from passing for another.
pub(super) fn render(letters: &[MailMessage]) -> String {
    let one = |letter: &MailMessage| {
        let to = if letter.to == ALL { ", to all" } else { "" };
        format!("Message from {}{to}:\n  {}", letter.from, letter.text.replace('\n', "\n  "))
    };
    letters.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

/// How far the reader has read.
pub(super) fn place(reader: &StepRecord) -> u64 {
    noted(reader, "mail").unwrap_or(0)
}

impl Stored {
    /// `text` has been masked. With no model as lead, the lead's mail goes to the user.
    pub fn send(&self, from: &str, to: &str, text: &str) -> Result<(), Error> {
        let letter = self.letter(from, to, text)?;
        let path = self.folder.join(FILE);
        let append = || -> io::Result<()> {
            let mut file = File::options().append(true).create(true).open(&path)?;
            file.lock()?;
            // The first line break ends whatever a kill left of a line.
            file.write_all(format!("\n{}\n", serde_json::to_string(&letter)?).as_bytes())?;
            file.sync_data()
        };
        append().map_err(Error::io("write", &path))
    }

    /// One that could be sent.
    pub fn letter(&self, from: &str, to: &str, text: &str) -> Result<MailMessage, Error> {
        let is_led = self.header.orders.is_led;
        let others: &[&str] = match (from, is_led) {
            (USER, true) => &[ALL, LEAD],
            (USER, false) => &[ALL],
            _ => &[ALL, LEAD, USER],
        };
        self.know(to, others)?;
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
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

    /// The whole letters from `offset` on, and where they end.
    pub(super) fn letters(&self, offset: u64) -> (Vec<MailMessage>, u64) {
        let mut bytes = Vec::new();
        if let Ok(mut file) = File::open(self.folder.join(FILE)) {
            _ = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_to_end(&mut bytes));
        }
        let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let lines = bytes[..end].split(|byte| *byte == b'\n');
        (lines.filter_map(|line| serde_json::from_slice(line).ok()).collect(), offset + end as u64)
    }

    pub(super) fn letters_for(&self, name: &str, offset: u64) -> (Vec<MailMessage>, u64) {
        let (mut letters, end) = self.letters(offset);
        letters.retain(|letter| letter.is_for(name));
        (letters, end)
    }

    /// What `name` has not read, and the place to give [`mark_read`] once it has.
    pub(super) fn unread(&self, journal: &Journal, name: &str) -> (Vec<MailMessage>, u64) {
        self.letters_for(name, place(&journal.standing(&key_of(name))))
    }
}

pub(super) fn mark_read(journal: &Journal, name: &str, end: u64) -> Result<(), Error> {
    if end <= place(&journal.standing(&key_of(name))) {
        return Ok(());
    }
    journal.note(&key_of(name), "mail", end.into())
}

/// The lines such as `@web: the route is /v2` in the answer of a tool that has no `SendMessage`.
pub(super) fn addressed(answer: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut is_code = false;
    answer.lines().filter_map(move |line| {
        is_code ^= line.trim_start().starts_with("```");
        line.strip_prefix('@').filter(|_| !is_code)?.split_once(": ")
    })
}
