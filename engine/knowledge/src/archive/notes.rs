//! One small file for each session of an install: where it is, who was there, and what the archive
//! has of it. Never anything that was said.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_base::Machine;
use teamai_base::disk::{self, age};
use teamai_core::Install;
use teamai_secrets::{Gate, SecretDigest};

/// In an install's data folder.
pub const NOTES_FOLDER: &str = "session-notes";
const FORMAT_VERSION: u32 = 1;
/// It exists while a publish or a judgment is owed, so that a session start need not read the notes.
const OWED: &str = "owed";
const IDLE: Duration = Duration::from_secs(6 * 60 * 60);
/// A tool may write its first message before it runs its first hook.
const HEAD_START: Duration = Duration::from_secs(60);
const RETENTION: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What this machine knows about one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionNote {
    format_version: u32,
    /// So that joining another team never sends the session there.
    team: String,
    /// `claude`, `codex`, `opencode` or `teamai`.
    pub tool: String,
    pub id: String,
    pub cwd: PathBuf,
    /// As it was then: a worktree may be gone by now.
    pub project: PathBuf,
    pub transcript: Option<PathBuf>,
    /// Whether a person was there for any part of it, or started the run that drove it.
    pub attended: bool,
    /// Whether attended sessions were archived unasked when it began.
    pub began_under_auto: bool,
    /// The workflow run or the crew that drove it, and that one's process.
    pub run: Option<(String, u32)>,
    /// From when on teamai saw it, in milliseconds since 1970.
    pub seen_since: u64,
    /// The last hook's time, likewise.
    pub active: u64,
    pub secrets: Vec<SecretDigest>,
    /// The [`stamp`](Self::stamp) at which the archive needed nothing more of it.
    pub settled: Option<String>,
    /// The stamp at which it was found to stay on this machine.
    pub passed_over: Option<String>,
    /// The member pushed this many of its messages, and that failed.
    pub agreed: Option<usize>,
    /// Why the last publish failed.
    pub failure: Option<String>,
    /// Its file in the archive, and the hash of that file.
    pub archived: Option<(String, String)>,
    /// The hash of the file that was scored.
    pub scored: Option<String>,
    /// How often a judge has been asked about the archived file.
    pub judgings: u32,
    /// Whether it is in the latest request for a judge, and so that was counted.
    pub on_docket: bool,
    /// Why the latest judge could not start.
    pub no_judge: Option<String>,
    /// Scores that the archive does not have yet.
    pub scores: Option<Value>,
}

impl SessionNote {
    /// A session that no judge can score must not cost money for ever.
    pub(crate) const MOST_JUDGINGS: u32 = 3;
    /// For `judgings`: the archive no longer has the file, so there is nothing to judge.
    pub const WITHDRAWN: u32 = u32::MAX;

    pub fn lacks_scores(&self) -> bool {
        self.judgings != Self::WITHDRAWN
            && self.archived.as_ref().is_some_and(|(_, hash)| self.scored.as_ref() != Some(hash))
    }

    pub fn is_given_up(&self) -> bool {
        self.lacks_scores() && self.judgings >= Self::MOST_JUDGINGS
    }

    /// Whether something that was said at this time is from before teamai saw the session.
    pub fn missed(&self, said: SystemTime) -> bool {
        let seen = UNIX_EPOCH + Duration::from_millis(self.seen_since);
        seen.duration_since(said).is_ok_and(|late| late > HEAD_START)
    }

    /// Records that it has an earlier part, of which nothing is known. The cautious guess is that a
    /// person was there, who had not heard of the team's `auto`.
    pub fn began_unseen(&mut self) {
        (self.attended, self.began_under_auto) = (true, false);
    }

    /// OpenCode keeps all its sessions in one file, whose time says nothing.
    fn own_file(&self) -> Option<fs::Metadata> {
        self.transcript.as_ref().filter(|_| self.tool != "opencode")?.metadata().ok()
    }

    pub fn last_active(&self) -> SystemTime {
        let modified = self.own_file().and_then(|file| file.modified().ok());
        modified.unwrap_or(UNIX_EPOCH + Duration::from_millis(self.active))
    }

    /// Changes with any activity.
    pub fn stamp(&self) -> String {
        let time = self.last_active().duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{}+{}", time.as_nanos(), self.own_file().map_or(0, |file| file.len()))
    }

    pub fn is_idle(&self) -> bool {
        self.last_active().elapsed().is_ok_and(|idle| idle >= IDLE)
    }

    /// Records that the session goes on now, in this environment.
    pub fn touch(&mut self, machine: &Machine) {
        self.active = now();
        self.attended |= Starter::of(machine) == Starter::Person;
        // A person has taken up what was a step, and what they say is theirs.
        self.run.take_if(|(_, process)| !machine.unattended() && !is_alive(*process));
        for (name, value) in &machine.variables {
            for secret in Gate::secrets_in_variable(name, value) {
                let digest = SecretDigest::of(name, secret, &self.id);
                if !self.secrets.contains(&digest) {
                    self.secrets.push(digest);
                }
            }
        }
    }
}

/// Who started a workflow or a crew. Its sessions take their mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Starter {
    /// Also the cautious guess, for a run that does not say.
    #[default]
    Person,
    Job,
}

impl Starter {
    const VARIABLE: &str = "TEAMAI_STARTED_BY";

    pub fn of(machine: &Machine) -> Self {
        let is_job = machine.unattended() && machine.variable(Self::VARIABLE) != Some("person");
        if is_job { Self::Job } else { Self::Person }
    }

    /// Tells the programs that the run starts, which may begin sessions of their own.
    pub fn variable(self) -> Option<(String, String)> {
        (self == Self::Person).then(|| (Self::VARIABLE.to_owned(), "person".to_owned()))
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

#[cfg(unix)]
fn is_alive(process: u32) -> bool {
    let pid = i32::try_from(process).ok().and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

#[cfg(not(unix))]
fn is_alive(_: u32) -> bool {
    true
}

/// The folder of one install's session notes.
pub struct SessionNotes<'a> {
    machine: &'a Machine,
    folder: PathBuf,
    team: String,
}

impl<'a> SessionNotes<'a> {
    pub fn of(machine: &'a Machine, install: &Install) -> Self {
        Self { machine, folder: install.data.join(NOTES_FOLDER), team: install.remote.team_id() }
    }

    fn path(&self, tool: &str, id: &str) -> PathBuf {
        let hash = blake3::hash(format!("{}\n{tool}\n{id}", self.team).as_bytes());
        self.folder.join(format!("{}.json", &hash.to_hex()[..24]))
    }

    fn open(&self, path: &Path) -> io::Result<File> {
        let mut options = disk::options(0o600);
        options.read(true).create(true).truncate(false);
        // Not `create_dir_all`: an uninstall may just have removed the data folder.
        options.open(path).or_else(|_| {
            _ = fs::create_dir(&self.folder);
            options.open(path)
        })
    }

    /// Changes a session's note under its lock. `change` is told whether the note is a new one, of
    /// a session in `cwd`.
    pub fn update(
        &self,
        (tool, id): (&str, &str),
        cwd: &Path,
        change: impl FnOnce(&mut SessionNote, bool),
    ) -> io::Result<()> {
        let mut file = self.open(&self.path(tool, id))?;
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let old = parse(&bytes)?;
        let mut note = old.clone().unwrap_or_else(|| SessionNote {
            format_version: FORMAT_VERSION,
            team: self.team.clone(),
            tool: tool.to_owned(),
            id: id.to_owned(),
            cwd: cwd.to_owned(),
            project: self.machine.project_of(cwd),
            seen_since: now(),
            // What a damaged note said is unknown, and this is the cautious guess.
            attended: !bytes.is_empty(),
            ..SessionNote::default()
        });
        change(&mut note, old.is_none());
        if old.as_ref() == Some(&note) {
            return Ok(());
        }
        // One write that covers the old text, so that a kill leaves one note or the other.
        let mut text = serde_json::to_vec(&note)?;
        text.resize(text.len().max(bytes.len()), b' ');
        file.rewind()?;
        file.write_all(&text)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        disk::paths_in(&self.folder).filter(|path| path.extension() == Some("json".as_ref()))
    }

    /// In no order. One that cannot be read is passed over, so its session stays here.
    pub fn all(&self) -> impl Iterator<Item = SessionNote> + '_ {
        self.files().filter_map(|path| read(&path)).filter(|note| note.team == self.team)
    }

    pub fn is_owing(&self) -> bool {
        self.folder.join(OWED).exists()
    }

    pub fn set_owing(&self, owing: bool) {
        let path = self.folder.join(OWED);
        _ = if owing { self.open(&path).map(drop) } else { fs::remove_file(path) };
    }

    /// Whether an attended session has gone idle since it was last looked at.
    pub fn any_newly_idle(&self) -> bool {
        self.all().any(|note| {
            let stamp = Some(note.stamp());
            note.attended && note.is_idle() && note.settled != stamp && note.passed_over != stamp
        })
    }

    /// Removes the notes that have not changed for a month, unless something of theirs is unsent.
    pub fn sweep_daily(&self) {
        let clock = self.folder.join("swept");
        if age(&clock).is_some_and(|age| age < RETENTION / 30) || fs::write(clock, "\n").is_err() {
            return;
        }
        for path in self.files() {
            let unsent = |note: SessionNote| note.failure.is_some() || note.scores.is_some();
            if age(&path).is_some_and(|age| age > RETENTION) && !read(&path).is_some_and(unsent) {
                _ = fs::remove_file(&path);
            }
        }
    }

    /// Held while this install's sessions are archived and judged. Without `wait`, `None` if
    /// another process does that.
    pub fn hold(&self, wait: bool) -> Result<Option<File>, teamai_base::Error> {
        let path = self.folder.join("lock");
        match wait {
            true => disk::lock(&path, || {}).map(Some),
            false => disk::lock_within(&path, Duration::ZERO),
        }
    }
}

fn read(path: &Path) -> Option<SessionNote> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.lock_shared().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
    parse(&bytes).ok()?
}

/// `None` for one that is empty or damaged.
fn parse(bytes: &[u8]) -> io::Result<Option<SessionNote>> {
    let fields: Value = serde_json::from_slice(bytes).unwrap_or_default();
    if fields["format_version"].as_u64() > Some(FORMAT_VERSION.into()) {
        return Err(io::Error::other("a newer teamai keeps this session's note; upgrade this one"));
    }
    Ok(SessionNote::deserialize(fields).ok().filter(|note| !note.id.is_empty()))
}
