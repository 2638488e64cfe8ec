//! Finds the sessions that each tool keeps, and reads them. A tool's own instructions and context
//! are left out, and so are its subagents' conversations.

mod built_in;
mod claude;
mod codex;
mod opencode;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use teamai_base::json::items;
use teamai_base::{Error, Machine, Result};
use teamai_knowledge::SessionNote;

use super::message::Transcript;
use crate::Engine;

pub(crate) use self::built_in::transcript_of;

/// A longer line is an image or a dump.
const LONGEST_LINE: u64 = 64 << 20;

/// One session on this machine.
#[derive(Clone, Debug)]
pub struct Session {
    pub tool: Engine,
    pub id: String,
    pub project: PathBuf,
    /// What a hook noted, or else a note that is not stored yet. Its `transcript` is set.
    pub(crate) note: SessionNote,
    pub(crate) is_noted: bool,
}

/// A session as its tool lists it.
pub(crate) struct SessionFile {
    pub(crate) id: String,
    file: PathBuf,
    /// Unknown until the file is opened.
    cwd: Option<PathBuf>,
    /// In milliseconds, where the file's time does not say it.
    active: u64,
}

impl SessionFile {
    fn of_file(id: &str, file: PathBuf) -> Self {
        Self { id: id.to_owned(), file, cwd: None, active: 0 }
    }
}

/// It opens no transcript.
pub(crate) fn entries(machine: &Machine, tool: Engine) -> Vec<SessionFile> {
    match tool {
        Engine::BuiltIn => built_in::entries(machine),
        Engine::Claude => claude::entries(machine),
        Engine::Codex => codex::entries(machine),
        Engine::OpenCode => opencode::entries(machine),
    }
}

impl Session {
    /// `None` for one that is a subagent's, or does not say where it ran.
    pub(crate) fn of_entry(machine: &Machine, tool: Engine, entry: &SessionFile) -> Option<Self> {
        let cwd = entry.cwd.clone().or_else(|| match tool {
            Engine::Codex => codex::folder(&entry.file),
            _ => claude::folder(&entry.file),
        })?;
        let mut note = SessionNote::default();
        (note.tool, note.id, note.attended) = (tool.id().to_owned(), entry.id.clone(), true);
        (note.project, note.cwd) = (machine.project_of(&cwd), cwd);
        (note.transcript, note.active) = (Some(entry.file.clone()), entry.active);
        Some(Self { is_noted: false, ..Self::with(tool, note) })
    }

    /// `None` if the tool has no transcript of it. `entry` is what the tool lists under its id.
    pub(crate) fn of_note(mut note: SessionNote, entry: Option<&SessionFile>) -> Option<Self> {
        let noted = note.transcript.take().filter(|file| file.is_file());
        note.transcript = Some(noted.or_else(|| Some(entry?.file.clone()))?);
        note.active = note.active.max(entry.map_or(0, |entry| entry.active));
        Some(Self::with(Engine::from_id(&note.tool)?, note))
    }

    fn with(tool: Engine, note: SessionNote) -> Self {
        Self { tool, id: note.id.clone(), project: note.project.clone(), note, is_noted: true }
    }

    pub fn last_active(&self) -> SystemTime {
        self.note.last_active()
    }

    /// `attended`, `unattended` or `step`.
    pub fn mode(&self) -> &'static str {
        match (&self.note.run, self.note.attended) {
            (Some(_), _) => "step",
            (None, true) => "attended",
            (None, false) => "unattended",
        }
    }

    /// Corrects the note if the session is older than that, as one is that was resumed or forked.
    /// Tells whether it is.
    pub(crate) fn date_by(&mut self, transcript: &Transcript) -> bool {
        let began = transcript.began().and_then(|time| time.try_into().ok());
        let is_older = began.is_some_and(|time| self.note.missed(time));
        if is_older {
            self.note.began_unseen();
        }
        is_older
    }

    /// As far as it is whole.
    pub(crate) fn read(&self) -> Result<Transcript> {
        let file = self.note.transcript.as_deref().unwrap_or(Path::new(""));
        match self.tool {
            Engine::BuiltIn => built_in::read(file),
            Engine::Claude => read_lines(file, claude::add),
            Engine::Codex => codex::read(file),
            Engine::OpenCode => opencode::read(file, &self.id),
        }
        .map_err(Error::io("read", file))
    }
}

/// The transcript that `add` makes of each line that is a JSON object.
fn read_lines(path: &Path, mut add: impl FnMut(&mut Transcript, &Value)) -> io::Result<Transcript> {
    let mut transcript = Transcript::default();
    for line in lines(path)? {
        match line? {
            Value::Null => transcript.skipped += 1,
            line => add(&mut transcript, &line),
        }
    }
    Ok(transcript)
}

/// The JSON object on each line that is not blank, or else null.
fn lines(path: &Path) -> io::Result<impl Iterator<Item = io::Result<Value>>> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut reader = BufReader::new(File::open(path)?);
    let mut next = move || {
        let mut line = Vec::new();
        match reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(None),
            LONGEST_LINE if !line.ends_with(b"\n") => _ = reader.skip_until(b'\n')?,
            _ => {}
        }
        Ok(Some(teamai_secrets::decode(&line).0.trim().to_owned()))
    };
    let lines = std::iter::from_fn(move || next().transpose());
    let filled = lines.filter(|line| !line.as_ref().is_ok_and(String::is_empty));
    Ok(filled.map(|line| line.map(|text| object(&text).unwrap_or_default())))
}

fn object(text: &str) -> Option<Value> {
    let parsed =
        serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_halves(text)));
    parsed.ok().filter(Value::is_object)
}

/// JavaScript may cut a text inside a character, and writes the half as an escape that JSON
/// parsers refuse.
fn without_halves(text: &str) -> String {
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut whole, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        whole += &rest[..at];
        rest = &rest[at..];
        let is_paired = || matches!(unit(&rest[6..]), Some(0xdc00..=0xdfff));
        let (length, written) = match unit(rest) {
            Some(0xd800..=0xdbff) if is_paired() => (12, None),
            Some(0xd800..=0xdfff) => (6, Some("\\ufffd")),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, None),
        };
        whole += written.unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    whole + rest
}

/// A tool's home, which a variable may move.
fn home(machine: &Machine, variable: &str, usual: &str) -> PathBuf {
    let moved = machine.variable(variable).map(|path| match path.strip_prefix("~/") {
        Some(inside) => machine.home.join(inside),
        None => machine.cwd.join(path),
    });
    moved.unwrap_or_else(|| machine.home.join(usual))
}

/// The files at most `depth` folders below one.
fn files(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let below = |path: PathBuf| match (path.is_dir(), depth) {
        (false, _) => vec![path],
        (true, 0) => Vec::new(),
        (true, _) => files(&path, depth - 1),
    };
    teamai_base::disk::paths_in(folder).flat_map(below).collect()
}

fn jsonl_stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")
}

/// Of a content that is a string or a list of parts.
fn joined_text(content: &Value) -> String {
    let part = |part: &'_ Value| match (part["text"].as_str(), part["type"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, kind) => format!("[{}]", kind.unwrap_or("data")),
    };
    match content {
        Value::String(text) => text.clone(),
        parts => items(parts).iter().map(part).collect::<Vec<_>>().join("\n"),
    }
}

#[cfg(test)]
mod tests;
