//! A session as it leaves the machine. Nothing that is sent comes from anywhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use teamai_base::Error;
use teamai_core::Git;
use teamai_schemas::Body;
use teamai_secrets::{Gate, each_text};

use super::message::{Block, Message, Transcript, shorten};
use super::scrub::{Paths, Scrubber};
use super::{Session, SessionPublisher};

/// Every member fetches the archive.
const LARGEST: usize = 16 << 20;
/// In characters, for one text. The next is tried while the session is too large.
const LONGEST_TEXTS: [usize; 3] = [100_000, 10_000, 1_000];
const LONGEST_TITLE: usize = 80;
const LONGEST_SLUG: usize = 50;
const IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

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
    pub(super) id: String,
    pub(super) cwd: String,
    pub(super) created: jiff::Timestamp,
    pub(super) messages: Vec<Message>,
    pub(super) text: String,
    /// How many messages were read. Of a huge session, `messages` has fewer.
    pub length: usize,
    /// The session's, from before it was read. `None` if only its start is here.
    pub(super) stamp: Option<String>,
}

impl SessionPublisher<'_> {
    /// Scrubs each session when the iterator reaches it. An empty one gives `None`. With `as_agreed`,
    /// a push that failed is repeated without what has been said since.
    pub fn packages(
        &self,
        sessions: Vec<Session>,
        as_agreed: bool,
    ) -> Result<impl Iterator<Item = Result<Option<Package>, Error>>, Error> {
        let gate = if sessions.is_empty() { Gate::default() } else { self.gate()? };
        Ok(sessions.into_iter().map(move |session| {
            let most = session.note.agreed.filter(|_| as_agreed);
            self.package(session, most, gate.clone())
        }))
    }

    /// A session's first messages. `None` if the archive has those already, and must not lose more.
    pub fn start_of(&self, session: Session, messages: usize) -> Result<Option<Package>, Error> {
        let sent = session.note.archived.as_ref().and_then(|(path, _)| self.archive().read(path));
        if sent.map_or(0, |text| text.iter().filter(|byte| **byte == b'\n').count()) >= messages {
            return Ok(None);
        }
        self.package(session, Some(messages), self.gate()?)
    }

    /// It also knows the credentials that the team has put among its plain variables.
    pub(super) fn gate(&self) -> Result<Gate, Error> {
        let mut gate = teamai_core::sending_gate(self.machine, Some(self.install))?;
        for resource in &self.team.resources {
            match (resource.address.name(), &resource.body) {
                (name, Body::Variable(value)) => gate.learn_variable(name, value),
                (name, Body::Secret(_)) => {
                    self.machine.variable(name).into_iter().for_each(|it| gate.learn(name, it))
                }
                _ => {}
            }
        }
        Ok(gate)
    }

    fn package(
        &self,
        mut session: Session,
        most: Option<usize>,
        gate: Gate,
    ) -> Result<Option<Package>, Error> {
        let (stamp, mut transcript) = (session.note.stamp(), session.read()?);
        if transcript.messages.is_empty() {
            return Ok(None);
        }
        session.date_by(&transcript);
        let cwd = transcript.cwd.clone().unwrap_or_else(|| session.note.cwd.clone());
        let tops = [&cwd, &session.note.cwd]
            .map(|it| self.machine.checkout_of(it).unwrap_or_else(|| it.clone()));
        let paths = Paths::new(self.machine, &[&session.project, &tops[0], &tops[1]]);
        let mut secrets = teamai_secrets::Scrubber::new(gate, &session.note.secrets, &session.id);
        let folders = BTreeSet::from([&session.project, &cwd, &session.note.cwd]);
        for (path, bytes) in
            folders.into_iter().flat_map(|it| teamai_core::env_files(self.machine, it))
        {
            secrets.learn_file(&path.to_string_lossy(), &bytes);
        }
        let mut scrubber = Scrubber::new(secrets, paths, &transcript);
        let is_whole = most.is_none_or(|most| most >= transcript.messages.len());
        transcript.messages.truncate(most.unwrap_or(usize::MAX));
        // Before anything is cut: half a secret would not be recognised.
        let masked = scrubber.transcript(&mut transcript);
        let length = transcript.messages.len();
        let text = fitted(&mut transcript.messages, LARGEST);
        let first = transcript.began();
        Ok(Some(Package {
            title: title(&transcript),
            repo: scrubber.text(&self.identity(&session.project)),
            skipped: transcript.skipped,
            masked,
            id: scrubber.id(&session.id),
            cwd: scrubber.text(&cwd.to_string_lossy()),
            created: first.or_else(|| session.last_active().try_into().ok()).unwrap_or_default(),
            messages: transcript.messages,
            text,
            length,
            stamp: is_whole.then_some(stamp),
            session,
        }))
    }

    fn identity(&self, project: &Path) -> String {
        // Outside a checkout git would look further up, and might find the member's dotfiles.
        let is_repo = project != self.machine.home
            && [".git", "HEAD"].iter().any(|it| project.join(it).exists());
        let origin = is_repo
            .then(|| Git::in_folder(project).text(&["config", "--get", "remote.origin.url"]));
        let local = || match project.file_name().filter(|_| project != self.machine.home) {
            Some(name) => format!("local/{}", name.to_string_lossy()),
            None => "local/home".to_owned(),
        };
        origin.and_then(|origin| hosted(&origin.ok()?)).unwrap_or_else(local)
    }
}

/// `host/owner/repo`, the same for each address of a repo. `None` for a local one.
fn hosted(address: &str) -> Option<String> {
    let (host, path) = match address.split_once("://") {
        Some((_, rest)) => rest.rsplit('@').next()?.split_once('/')?,
        None => address.rsplit('@').next()?.split_once(':')?,
    };
    let host = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(it, _)| it);
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    (host.len() > 1 && !host.contains(['/', '\\']) && !path.is_empty())
        .then(|| format!("{}/{}", host.to_lowercase(), path.strip_suffix(".git").unwrap_or(path)))
}

/// One line for each message, in at most `room` bytes. Long texts lose their middle as far as need
/// be, and then so does the conversation.
fn fitted(messages: &mut Vec<Message>, room: usize) -> String {
    let line = |message: &Message| serde_json::to_string(message).unwrap_or_default() + "\n";
    let size = |messages: &[Message]| messages.iter().map(|it| line(it).len()).sum::<usize>();
    let mut shorter = LONGEST_TEXTS.into_iter().map(|most| shortened(messages, most));
    *messages = shorter.find(|all| size(all) <= room).unwrap_or_else(|| {
        let mut all = shortened(messages, LONGEST_TEXTS[2]);
        let fitting = |sizes: &mut dyn Iterator<Item = &Message>| {
            let mut used = 0;
            sizes
                .take_while(|it| {
                    used += line(it).len();
                    used <= room * 2 / 5
                })
                .count()
        };
        let (head, tail) = (fitting(&mut all.iter()), all.len() - fitting(&mut all.iter().rev()));
        let text = format!("[… {} messages left out …]", tail - head);
        all[head].content = vec![Block::Text { text }];
        all.drain(head + 1..tail);
        all
    });
    messages.iter().map(line).collect()
}

fn shortened(messages: &[Message], most: usize) -> Vec<Message> {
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

fn title(transcript: &Transcript) -> String {
    let text =
        transcript.title.as_deref().or_else(|| transcript.first_prompt()).unwrap_or_default();
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("Untitled");
    let mut shown = line.chars().map(|c| if c.is_control() { ' ' } else { c });
    let title: String = shown.by_ref().take(LONGEST_TITLE).collect();
    title + if shown.next().is_some() { "…" } else { "" }
}

pub(super) fn hash(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

impl Package {
    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// The repo's folder on the branch.
    pub(super) fn folder(&self) -> String {
        let mut name = utf8_percent_encode(&self.repo, IN_NAME).to_string();
        // A checkout of the branch must be able to hold it.
        if name.len() > 200 {
            name = format!("{}-{}", &name[..180], hash(&self.repo));
        }
        format!("sessions/repos/{name}")
    }

    fn slug(&self, keeps: fn(char) -> bool) -> String {
        let lower = self.title.to_lowercase();
        let words: Vec<&str> = lower.split(|c| !keeps(c)).filter(|word| !word.is_empty()).collect();
        let cut: String = words.join("-").chars().take(LONGEST_SLUG).collect();
        if cut.is_empty() { "session" } else { cut.trim_end_matches('-') }.to_owned()
    }

    /// For a branch or a file: ASCII, and this session's alone.
    pub fn name(&self) -> String {
        format!("{}-{}", self.slug(|c| c.is_ascii_alphanumeric()), &hash(&self.id)[..6])
    }

    /// Its file's name, and the one for when another session has that.
    pub(super) fn file_names(&self) -> [String; 2] {
        let (tool, day) = (self.session.tool.id(), self.created.strftime("%Y%m%d"));
        let slug = self.slug(char::is_alphanumeric);
        [
            format!("{tool}_{slug}_{day}.jsonl"),
            format!("{tool}_{slug}-{}_{day}.jsonl", hash(&self.id)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sessions::message::Role;

    #[test]
    fn a_session_that_is_too_large_loses_its_middle() {
        let fit = |count: usize, room| {
            let mut transcript = Transcript::default();
            for number in 0..count {
                let blocks = Block::text(&format!("{number}:{}", "x".repeat(20_000))).into_iter();
                transcript.push(Role::User, blocks.collect(), None, &serde_json::Value::Null);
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
