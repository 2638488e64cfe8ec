//! What a hook records. It needs only an install's data folder, and reads no config and no git.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_base::{disk, real_path};
use teamai_schemas::Address;

use super::journal::{Journal, Stream, Writer, is_fresh, now, parse, text_of};
use super::uses::Use;
use super::votes::{Recall, Vote};

/// For this long after a recall, opening one of its hits is a vote.
const WINDOW: i64 = 24 * 60 * 60;
/// For this long a session is known to have voted.
const SESSION_SPAN: i64 = 30 * WINDOW;
/// In bytes. A hook reads the whole file, so above this the older lines go.
const PRUNE_AT: u64 = 512 << 10;
const RECALL_AGENT: &str = "teamai-recall";

/// One hit that a recall printed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recalled {
    kind: String,
    id: String,
    path: String,
}

impl Recalled {
    /// `id` is the one that votes go by, and `path` the one that was printed.
    pub fn new(kind: &str, id: &str, path: &Path) -> Self {
        Self { kind: kind.into(), id: id.into(), path: path.to_string_lossy().into_owned() }
    }

    fn is_at(&self, path: &Path) -> bool {
        let own = Path::new(&self.path);
        own == path || (own.file_name() == path.file_name() && real_path(own) == real_path(path))
    }
}

/// A line of `recent.jsonl`: a recall with its hits, or the documents that a session voted for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Recent {
    at: i64,
    run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    caller: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hits: Vec<Recalled>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    voted: Option<String>,
}

/// How an agent's closing comment names documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    /// `recalled-doc-ids`: the recall agent read them and passed them on.
    Recalled,
    /// `referenced-doc-ids`: the conversation made use of them.
    Referenced,
}

/// Records votes and uses for one install.
#[derive(Clone, Debug)]
pub struct Tracker {
    pub(super) journal: Journal,
}

impl Tracker {
    pub fn at(data: &Path) -> Self {
        Self { journal: Journal::of(data) }
    }

    fn file(&self) -> PathBuf {
        self.journal.folder.join("recent.jsonl")
    }

    /// False if nothing can earn a vote now. It costs one `stat`.
    pub fn is_watching(&self) -> bool {
        is_fresh(&self.file(), WINDOW)
    }

    /// Counts the hits that a recall printed, and watches for them to be opened.
    pub fn recalled(&self, run: &str, caller: Option<&str>, hits: &[Recalled]) -> io::Result<()> {
        if hits.is_empty() {
            return Ok(());
        }
        let (at, writer) = (now(), self.journal.writer()?);
        let ids = hits.iter().map(|hit| hit.id.clone()).collect();
        writer.append(&self.journal.log(Stream::Recalls), &Recall { at, ids })?;
        let (run, caller) = (run.to_owned(), caller.map(str::to_owned));
        let recent = Recent { at, run, caller, hits: hits.to_vec(), ..Recent::default() };
        writer.append(&self.file(), &recent)?;
        self.prune(&writer)
    }

    /// Keeps the newest lines that still matter, up to half of the limit.
    fn prune(&self, _locked: &Writer<'_>) -> io::Result<()> {
        if self.file().metadata()?.len() < PRUNE_AT {
            return Ok(());
        }
        let (text, mut size) = (text_of(&self.file()), 0);
        let matters = |line: &&str| {
            parse::<Recent>(line).is_some_and(|recent| {
                now() - recent.at < if recent.voted.is_some() { SESSION_SPAN } else { WINDOW }
            })
        };
        let fits = |line: &&str| {
            size += line.len() as u64;
            size < PRUNE_AT / 2
        };
        let lines = text.split_inclusive('\n').rev().filter(matters).take_while(fits);
        let mut lines: Vec<&str> = lines.collect();
        lines.reverse();
        disk::save_private(&self.file(), lines.concat().as_bytes())
    }

    /// The lines that hold `word`, the newest first. Most calls match none, and parse nothing.
    fn about(&self, word: &str) -> Vec<Recent> {
        let quoted = serde_json::Value::from(word).to_string();
        let (text, word) = (text_of(&self.file()), &quoted[1..quoted.len() - 1]);
        text.lines().rev().filter(|line| line.contains(word)).filter_map(parse).collect()
    }

    /// The newest recall within the window that has a hit which `fits`.
    fn find(&self, word: &str, fits: impl Fn(&Recent, &Recalled) -> bool) -> Option<Recent> {
        let mut recalls = self.about(word).into_iter().filter(|line| now() - line.at < WINDOW);
        recalls.find(|recall| recall.hits.iter().any(|hit| fits(recall, hit)))
    }

    /// A session opened this file. Returns whether it was a recent hit.
    pub fn opened(&self, session: Option<&str>, path: &Path) -> io::Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let recall = self.find(&name, |_, hit| hit.is_at(path)).unwrap_or_default();
        let Some(hit) = recall.hits.iter().find(|hit| hit.is_at(path)) else { return Ok(false) };
        // Where a tool names no session, each recall stands for one.
        self.vote(session, &recall.run, &hit.id, session.is_none()).map(|()| true)
    }

    /// A session named a document in a closing comment. Returns whether it was a recent hit.
    pub fn mentioned(&self, session: Option<&str>, how: Mention, name: &str) -> io::Result<bool> {
        let name = name.strip_suffix(".md").unwrap_or(name);
        // Only the recall agent reads what it lists. Any other list is just a search result.
        let counts = |recall: &Recent| {
            how == Mention::Referenced || recall.caller.as_deref() == Some(RECALL_AGENT)
        };
        // Agents name a document by its file's stem, which lacks the folder that the id has.
        let named = |hit: &Recalled| hit.id == name || hit.id.rsplit('/').next() == Some(name);
        let recall =
            self.find(name, |recall, hit| counts(recall) && named(hit)).unwrap_or_default();
        // Of two hits with one stem, the one that was opened is meant, or else the better one.
        let hits = || recall.hits.iter().filter(|hit| named(hit));
        let opened = |hit: &&Recalled| self.has_voted(session, &recall.run, &hit.id, true);
        let hit = hits().find(opened).or_else(|| hits().find(|hit| hit.id == name));
        let Some(hit) = hit.or_else(|| hits().next()) else { return Ok(false) };
        // Some tools give a subagent a session of its own, whose read has counted already.
        self.vote(session, &recall.run, &hit.id, true).map(|()| true)
    }

    fn has_voted(&self, session: Option<&str>, run: &str, id: &str, by_run: bool) -> bool {
        self.about(id).iter().filter(|line| line.voted.as_deref() == Some(id)).any(|line| {
            (session.is_some() && line.session.as_deref() == session) || (by_run && line.run == run)
        })
    }

    /// Once a session, and with `by_run`, once for the `run` of a recall too.
    fn vote(&self, session: Option<&str>, run: &str, id: &str, by_run: bool) -> io::Result<()> {
        // Under the lock, since an agent reads several parts of a file side by side.
        let (at, writer) = (now(), self.journal.writer()?);
        if self.has_voted(session, run, id, by_run) {
            return Ok(());
        }
        let (session, voted) = (session.map(str::to_owned), Some(id.to_owned()));
        let mark = Recent { at, run: run.to_owned(), session, voted, ..Recent::default() };
        writer.append(&self.file(), &mark)?;
        writer.append(&self.journal.log(Stream::Votes), &Vote { at, id: id.to_owned(), by: 1 })
    }

    /// Something was used that goes by one of these addresses, the likeliest first. Whether it is
    /// the team's is decided later. With `once`, it counts only if the session has not used it yet.
    /// `nearer` is the data folder of a workspace whose own resource of that name comes first.
    pub fn used(
        &self,
        session: Option<&str>,
        any_of: &[Address],
        once: bool,
        nearer: Option<&Path>,
    ) -> io::Result<()> {
        let (session, nearer) = (session.map(str::to_owned), nearer.map(Path::to_owned));
        let line = Use { at: now(), any_of: any_of.to_vec(), session, once, nearer };
        self.journal.writer()?.append(&self.journal.log(Stream::Uses), &line)
    }
}
