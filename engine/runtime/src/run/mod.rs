//! Runs the team hooks that match, side by side.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use teamai_base::{Machine, process, real_path};
use teamai_schemas::{Hook, Matcher, ToolCall};

use crate::host::Host;
use crate::output::HookOutput;
use crate::payload::Call;

/// Where hooks run.
pub(crate) struct HookSite<'a> {
    pub(crate) machine: &'a Machine,
    /// The tool that made the call.
    pub(crate) host: Host,
    pub(crate) directory: &'a Path,
    /// The value of `CLAUDE_PROJECT_DIR`.
    pub(crate) project: &'a Path,
    /// When the host stops waiting.
    pub(crate) deadline: Instant,
}

impl<'a> HookSite<'a> {
    /// The folder in which a call works, which a shell command may name itself.
    pub(crate) fn directory_of(&self, tool: &str, input: &Value) -> PathBuf {
        let own = ["workdir", "dir_path", "cwd"].into_iter().find_map(|key| input[key].as_str());
        self.directory.join(own.filter(|_| tool == "Bash").unwrap_or_default())
    }

    /// A call in `directory`, for rules to judge.
    pub(crate) fn call(
        &self,
        tool: &'a str,
        input: &'a Value,
        directory: &'a Path,
    ) -> ToolCall<'a> {
        let (project, home) = (self.project, &self.machine.home);
        ToolCall { tool, input, directory, project, home, real: &real_path }
    }

    fn shell(&self, hook: &Hook, input: &[u8], limit: Duration) -> Result<HookOutput, String> {
        let with = |shell: &str| {
            let shell = teamai_base::system::shell(self.machine, shell)?;
            let mut command = process::command(shell, self.machine, self.directory);
            command.args(["-c", &hook.command]).env("CLAUDE_PROJECT_DIR", self.project);
            process::finish(&mut command, input, limit)
        };
        let or_with = |shell, error: io::Error| match error.kind() {
            io::ErrorKind::NotFound if !self.machine.is_windows() => with(shell),
            _ => Err(error),
        };
        let result =
            with("bash").or_else(|it| or_with("sh", it)).or_else(|it| or_with("/bin/sh", it));
        let output = result.map_err(|error| format!("could not start: {error}"))?;
        Ok(output.ok_or_else(|| format!("stopped after {:.0} s", limit.as_secs_f64()))?.into())
    }
}

/// What one run of a hook came to.
#[derive(Debug)]
pub(crate) struct HookResult<'a> {
    pub(crate) id: &'a str,
    /// `Err` says why the hook gave no answer.
    pub(crate) result: Result<HookOutput, String>,
}

/// The outcomes are in the order of `hooks`, whichever ends first.
pub(crate) fn run<'a>(
    hooks: &[(&'a str, &Hook)],
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Vec<HookResult<'a>> {
    let (mut outcomes, mut jobs) = (Vec::new(), Vec::new());
    for &(id, hook) in hooks {
        match Matcher::new(hook.matcher.as_deref()) {
            Ok(matcher) => {
                let inputs: Vec<_> = calls.iter().filter_map(|c| c.input_for(&matcher)).collect();
                jobs.extend((!inputs.is_empty()).then_some((id, hook, inputs)));
            }
            Err(why) => {
                outcomes.push(HookResult { id, result: Err(format!("bad matcher: {why}")) })
            }
        }
    }
    // A hook takes the files of a patch in turn, so a large patch starts no flood of processes.
    let work = |(id, hook, inputs): &(&'a str, &Hook, Vec<Cow<'_, [u8]>>)| {
        let longest = Duration::from_secs(Hook::LONGEST);
        let own = hook.timeout.filter(|&seconds| seconds > 0).map_or(longest, Duration::from_secs);
        let once = |input: &Cow<'_, [u8]>| {
            let limit = own.min(place.deadline.saturating_duration_since(Instant::now()));
            tracing::debug!(id, ?limit, "run a team hook");
            (!limit.is_zero()).then(|| HookResult { id, result: place.shell(hook, input, limit) })
        };
        inputs.iter().map_while(once).collect::<Vec<_>>()
    };
    let Some((first, others)) = jobs.split_first() else { return outcomes };
    thread::scope(|scope| {
        let others: Vec<_> = others.iter().map(|job| scope.spawn(move || work(job))).collect();
        outcomes.extend(work(first));
        outcomes.extend(others.into_iter().flat_map(|thread| thread.join().unwrap_or_default()));
    });
    outcomes
}

#[cfg(all(test, unix))]
mod tests;
