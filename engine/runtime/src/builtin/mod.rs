//! teamai's own jobs on hook events. None waits for anything slow.

mod credit;
pub(crate) mod friction;
pub(crate) mod release;
mod sessions;
mod usage;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use teamai_base::process;
use teamai_core::ATTENTION_FILE;
use teamai_providers::applied::BuiltinHook;
use teamai_schemas::{Builtin, Event};

use crate::payload::Call;
use crate::reply::Additions;
use crate::run::HookSite;
use crate::state::Applied;

/// What teamai's own jobs need to know of one call.
pub(crate) struct Builtins<'a> {
    pub(crate) state: &'a Applied,
    pub(crate) place: &'a HookSite<'a>,
    pub(crate) program: &'a dyn Fn() -> PathBuf,
}

impl Builtins<'_> {
    pub(crate) fn run(&self, event: Event, call: &Call<'_>, own: &mut Additions) {
        // A bridge asks again before each request, and compaction goes on with a session.
        if event == Event::SESSION_START
            && (call.fields.get("repeat").is_some_and(|repeat| repeat == true)
                || call.text("source") == Some("compact"))
        {
            return;
        }

        let jobs = self.jobs(event, call);
        let records: Vec<Value> = jobs.iter().map(|(builtin, _)| record(builtin, call)).collect();
        own.report("record usage", usage::append(self.place, call, records));

        let job = jobs.first().map(|(_, job)| *job);
        let is_on = |events: &[Event]| job.is_some() && events.contains(&event);
        if is_on(&[Event::SESSION_START, Event::PROMPT_SUBMIT, Event::STOP]) {
            own.report("note the session", self.note_session(event, call));
        }
        if event == Event::SESSION_START {
            // Read first: the pull may replace it.
            own.messages.extend(self.state.folders().filter_map(attention));
            own.report("start a pull", self.pull());
        }
        if event == Event::STOP
            && let Some(job) = job
            && let Some(url) = self.state.settings().and_then(|file| file.releases.as_deref())
        {
            let hint = release::hint(self.place.machine, url, job, now(), || self.teamai());
            let result = hint.map(|hint| own.messages.extend(hint));
            own.report("check for a newer teamai", result);
        }
        if is_on(&[Event::PROMPT_SUBMIT, Event::STOP]) {
            let result = self.friction(event, call, own);
            own.report("look for friction", result);
        }
    }

    /// The built-in hooks that are on, and meant for this call.
    fn jobs(&self, event: Event, call: &Call<'_>) -> Vec<(&'static Builtin, BuiltinHook)> {
        let meant = Builtin::ALL.iter().filter(|builtin| {
            builtin.event == event
                && builtin.matcher.is_none_or(|name| call.text("tool_name") == Some(name))
        });
        let on = |builtin: &'static Builtin| {
            Some((builtin, *self.state.settings()?.builtin.get(builtin.key)?))
        };
        meant.filter_map(on).collect()
    }

    fn teamai(&self) -> Command {
        process::command((self.program)(), self.place.machine, self.place.directory)
    }

    /// One pull brings in all the scopes around a folder.
    fn pull(&self) -> io::Result<()> {
        let key = Builtin::ALL.iter().find(|builtin| builtin.event == Event::SESSION_START);
        let key = key.map_or("", |builtin| builtin.key);
        let timeout = self.state.files().find_map(|file| file.builtin.get(key)?.timeout);
        let timeout = timeout.map(|seconds| ("TEAMAI_FETCH_TIMEOUT", seconds.to_string()));
        for (folder, except) in self.state.pulls(self.place.machine, key) {
            let mut pull = self.teamai();
            pull.args(["pull", "--silent"]).envs(timeout.clone());
            pull.current_dir(folder.ancestors().find(|path| path.is_dir()).unwrap_or(folder));
            except.into_iter().for_each(|data| _ = pull.arg("--except").arg(data));
            teamai_base::system::detach(self.place.machine, &mut pull)?;
        }
        Ok(())
    }
}

/// What a scope's last automatic pull has to say.
fn attention(data: &Path) -> Option<String> {
    let text = std::fs::read_to_string(data.join(ATTENTION_FILE)).ok()?;
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(line.strip_prefix("teamai: ").unwrap_or(line).to_owned())
}

/// Names and sizes only: nothing that the member or the model wrote.
fn record(builtin: &Builtin, call: &Call<'_>) -> Value {
    match (builtin.event, builtin.matcher) {
        (Event::SESSION_START, _) => json!({"event": "start"}),
        (Event::PROMPT_SUBMIT, _) => {
            let length = call.text("prompt").unwrap_or_default().chars().count();
            json!({"event": "prompt", "length": length})
        }
        (Event::POST_TOOL_USE, None) => json!({"event": "tool", "name": call.text("tool_name")}),
        (Event::POST_TOOL_USE, Some("Skill")) => {
            json!({"event": "skill", "name": call.input()["skill"].as_str()})
        }
        (Event::POST_TOOL_USE, Some(_)) => json!({"event": "plan"}),
        (Event::STOP, _) => json!({"event": "end", "of": "turn"}),
        _ => json!({"event": "end", "of": "session"}),
    }
}

/// In seconds since 1970.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}
