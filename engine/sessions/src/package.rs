//! A session as it leaves the machine. Nothing that is sent comes from anywhere else.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use teamai_knowledge::slug_of;
use teamai_secrets::each_text;

use super::Session;
use super::message::{ArchivedMessage, Block, Transcript, shorten};
use crate::digest;

/// Every member fetches the archive.
pub(crate) const LARGEST: usize = 16 << 20;
/// In characters, for one text. The next is tried while the session is too large.
const LONGEST_TEXTS: [usize; 3] = [100_000, 10_000, 1_000];
const LONGEST_TITLE: usize = 80;
const IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A scrubbed session, ready to be published.
pub struct Package {
    /// This one field is not scrubbed, and is not sent.
    pub session: Session,
    pub title: String,
    /// `host/owner/repo`, or `local/<name>`.
    pub repo: String,
    /// How many lines were torn or damaged.
    pub skipped: usize,
    /// How many secrets were masked, by label.
    pub masked: BTreeMap<String, usize>,
    pub(crate) id: String,
    pub(crate) cwd: String,
    pub(crate) created: jiff::Timestamp,
    pub(crate) messages: Vec<ArchivedMessage>,
    pub(crate) text: String,
    /// How many messages were read. Of a huge session, `messages` has fewer.
    pub length: usize,
    /// The session's, from before it was read. `None` if only its start is here.
    pub(crate) stamp: Option<String>,
}

/// `host/owner/repo`, the same for each address of a repo. `None` for a local one.
pub(crate) fn hosted(address: &str) -> Option<String> {
    let (host, path) = match address.split_once("://") {
        Some((_, rest)) => rest.rsplit('@').next()?.split_once('/')?,
        None => address.rsplit('@').next()?.split_once(':')?,
    };
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let host = with_port.map_or(host, |(host, _)| host);
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    (host.len() > 1 && !host.contains(['/', '\\']) && !path.is_empty())
        .then(|| format!("{}/{}", host.to_lowercase(), path.strip_suffix(".git").unwrap_or(path)))
}

/// One line for each message, in at most `room` bytes. Long texts lose their middle as far as need
/// be, and then so does the conversation.
pub(crate) fn fitted(messages: &mut Vec<ArchivedMessage>, room: usize) -> String {
    let line =
        |message: &ArchivedMessage| serde_json::to_string(message).unwrap_or_default() + "\n";
    let size =
        |messages: &[ArchivedMessage]| messages.iter().map(|it| line(it).len()).sum::<usize>();
    let mut shorter = LONGEST_TEXTS.into_iter().map(|most| shortened(messages, most));
    *messages = shorter.find(|all| size(all) <= room).unwrap_or_else(|| {
        let mut all = shortened(messages, LONGEST_TEXTS[2]);
        let fitting = |messages: &mut dyn Iterator<Item = &ArchivedMessage>| {
            let totals = messages.scan(0, |used, it| {
                *used += line(it).len();
                Some(*used)
            });
            totals.take_while(|used| *used <= room * 2 / 5).count()
        };
        let (head, tail) = (fitting(&mut all.iter()), all.len() - fitting(&mut all.iter().rev()));
        let text = format!("[… {} messages left out …]", tail - head);
        all[head].content = vec![Block::Text { text }];
        all.drain(head + 1..tail);
        all
    });
    messages.iter().map(line).collect()
}

fn shortened(messages: &[ArchivedMessage], most: usize) -> Vec<ArchivedMessage> {
    let mut messages = messages.to_vec();
    for block in messages.iter_mut().flat_map(|message| &mut message.content) {
        match block {
            Block::Text { text }
            | Block::Thinking { text }
            | Block::ToolResult { content: text, .. } => shorten(text, most),
            Block::ToolCall { arguments, .. } => {
                each_text(arguments, "", &mut |text, _| shorten(text, most))
            }
            Block::Image { .. } => {}
        }
    }
    messages
}

pub(crate) fn title(transcript: &Transcript) -> String {
    let text =
        transcript.title.as_deref().or_else(|| transcript.first_prompt()).unwrap_or_default();
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("Untitled");
    let mut shown = line.chars().map(|c| if c.is_control() { ' ' } else { c });
    let title: String = shown.by_ref().take(LONGEST_TITLE).collect();
    title + if shown.next().is_some() { "…" } else { "" }
}

pub(crate) fn hash(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

impl Package {
    /// Goes before a preview, so that a session which reads it [holds another](Self::holds_another).
    pub const MARKER: &'static str = "<teamai-session id=\"preview\"/>";

    pub fn holds_another(&self) -> bool {
        digest::is_quoted_in(&self.messages)
    }

    pub fn digest(&self) -> String {
        digest::of(&hash(&self.text), &self.messages, digest::LONGEST)
    }

    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// The repo's folder on the branch.
    pub(crate) fn folder(&self) -> String {
        let mut name = utf8_percent_encode(&self.repo, IN_NAME).to_string();
        // A checkout of the branch must be able to hold it.
        if name.len() > 200 {
            name = format!("{}-{}", &name[..180], hash(&self.repo));
        }
        format!("sessions/repos/{name}")
    }

    /// For a branch or a file: ASCII, and this session's alone.
    pub fn name(&self) -> String {
        let slug = slug_of(&self.title, |c| c.is_ascii_alphanumeric(), "session");
        format!("{slug}-{}", &hash(&self.id)[..6])
    }

    /// Its file's name, and the one for when another session has that.
    pub(crate) fn file_names(&self) -> [String; 2] {
        let (tool, day) = (self.session.tool.id(), self.created.strftime("%Y%m%d"));
        let slug = slug_of(&self.title, char::is_alphanumeric, "session");
        [slug.clone(), format!("{slug}-{}", hash(&self.id))]
            .map(|it| format!("{tool}_{it}_{day}.jsonl"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::message::Role;

    #[test]
    fn a_session_that_is_too_large_loses_its_middle() {
        let fit = |count: usize, room| {
            let mut transcript = Transcript::default();
            for number in 0..count {
                let blocks = Block::text(&format!("{number}:{}", "x".repeat(20_000))).into_iter();
                transcript.push(Role::User, blocks.collect(), &Value::Null, &Value::Null);
            }
            let text = fitted(&mut transcript.messages, room);
            assert!(text.len() <= room && text.contains("left out …]"));
            text
        };
        assert_eq!(fit(2, 30_000).lines().count(), 2);
        let text = fit(50, 10_000);
        assert!(
            text.contains("\"0:")
                && text.contains("44 messages left out")
                && text.contains("\"49:")
        );
        assert!(fit(1, 300).contains("1 messages left out"));
    }

    #[test]
    fn each_address_of_a_repo_gives_one_name_and_no_credential() {
        for address in [
            "git@Example.com:a/b.git",
            "ssh://git@example.com:2222/a/b",
            "https://ana:p/w@example.com/a/b.git/?token=1",
        ] {
            assert_eq!(hosted(address).as_deref(), Some("example.com/a/b"), "{address}");
        }
        for local in ["/srv/a.git", "file:///srv/a.git", "C:\\a", "../a:b", ""] {
            assert_eq!(hosted(local), None, "{local}");
        }
    }
}
