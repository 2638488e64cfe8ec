//! GitStatus, Inspect and Bash: the tools that start a program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use teamai_base::json::merged;
use teamai_base::real_path;
use teamai_schemas::Limit;

use super::builtin::{Field, answer, spec, text};
use super::{Outcome, Output, Step, Tool, Workspace};
use crate::AgentMode;
use crate::sandbox::{self, Denied, Finished, GitView, Job, Reach};
use crate::spec::{Class, Spec};

const INSPECT_TIME: Duration = Duration::from_secs(30);
const BASH_TIME: Duration = Duration::from_secs(120);
const STATUS: &str = "git status --short --branch";
/// The programs and git commands of Inspect that show files which the call does not name.
const SEARCHES: [&str; 5] = ["grep", "rg", "diff", "log", "show"];
/// Name the caches of programs that fail where they cannot write theirs.
const CACHES: [&str; 3] = ["npm_config_cache", "GOCACHE", "UV_CACHE_DIR"];

const RAN: [Field; 4] = [
    ("stdout", "string", "What it printed"),
    ("stderr", "string", "What it printed as errors"),
    ("exit_code?", "integer", "Absent if it was interrupted"),
    ("interrupted", "boolean", "Whether it ran out of time or was cancelled"),
];

pub(super) fn git_status() -> Tool {
    let about = "Shows the branch, and the files that are changed or untracked.";
    let spec = spec("GitStatus", Class::Read, about, &[], &RAN);
    command_tool(spec, |_| STATUS, Arc::new(|_, it| look(STATUS, it)))
}

pub(super) fn inspect() -> Tool {
    let about = "Runs one command that only reads: pwd, ls, cat, head, tail, wc, grep, rg, find, or git \
        status, diff, log, show, branch or grep. There is no shell, so no pipes, redirections, \
        variables or wildcards.";
    let input = [("command", "string", "The command line, such as: git log --oneline -5")];
    let spec = spec("Inspect", Class::Read, about, &input, &RAN);
    Tool {
        check: Arc::new(|input, it| super::inspect::argv(command(input), it).map(drop)),
        ..command_tool(spec, command, Arc::new(|input, it| look(command(input), it)))
    }
}

pub(crate) fn bash() -> Tool {
    let about = "Runs a shell command in the working directory. In the sandbox it can write only the \
        workspace and $TMPDIR, but no .git, and has no network unless the team allows it. Each \
        call has a new shell, and what it starts ends with it.";
    let input = [
        ("command", "string", "The command"),
        ("timeout?", "integer", "In milliseconds, 120000 by default"),
        ("description?", "string", "What it does, in a few words"),
    ];
    let mut spec = spec("Bash", Class::Execute, about, &input, &RAN);
    spec.input["properties"]["timeout"]["maximum"] = 600_000.into();
    let tool = command_tool(spec, command, Arc::new(run_shell));
    Tool { check: Arc::new(may_run), needs_a_person: lacks_sandbox, ..tool }
}

fn command(input: &Value) -> &str {
    text(input, "command")
}

/// A tool that runs the command `line`. Rules and hooks see a call of Bash.
fn command_tool(spec: Spec, line: fn(&Value) -> &str, run: Step<Outcome>) -> Tool {
    let as_bash = move |input: &Value| merged(input.clone(), json!({"command": line(input)}));
    Tool {
        as_claude: Arc::new(move |input, _| ("Bash".to_owned(), as_bash(input))),
        preview: Arc::new(move |input, _| line(input).to_owned()),
        ..Tool::new(spec, run)
    }
}

fn lacks_sandbox(workspace: &Workspace<'_>) -> bool {
    workspace.mode.is_confined()
        && !workspace.setup.resources.policy.allows(Limit::Unsandboxed)
        && sandbox::available(workspace.setup).is_none()
}

fn may_run(_: &Value, workspace: &Workspace<'_>) -> Result<(), String> {
    let is_fenced = workspace.setup.fence().is_some();
    if is_fenced && !(workspace.mode.is_confined() && sandbox::has_sandbox(workspace.setup)) {
        return Err("No sandbox can keep a command to your own files here, so Bash does not run. \
            Use the file tools."
            .to_owned());
    }
    if workspace.mode != AgentMode::Prompt && lacks_sandbox(workspace) {
        return Err(format!(
            "There is no sandbox on this machine, so Bash does not run unattended. {} Or use the \
            mode prompt, or have the team set `unsandboxed: true` under `agent` in permissions.yaml.",
            sandbox::advice(workspace.setup)
        ));
    }
    Ok(())
}

/// Whether the root has uncommitted changes. A repo's config can make git run a program, so this
/// is asked as the agent would ask it.
pub(crate) fn has_changes(workspace: &Workspace<'_>) -> bool {
    let line = "git status --porcelain -- .";
    look(line, workspace)
        .is_ok_and(|it| !it.is_error && it.structured.is_some_and(|fields| fields["stdout"] != ""))
}

fn look(line: &str, workspace: &Workspace<'_>) -> Outcome {
    let (setup, words) = (workspace.setup, super::inspect::argv(line, workspace)?);
    let program = sandbox::program(&words[0], setup);
    let program = program.ok_or_else(|| format!("There is no `{}` on PATH.", words[0]))?;
    let argv = [program.into_os_string()].into_iter().chain(words[1..].iter().map(OsString::from));
    let mut job = job(argv.collect(), INSPECT_TIME, workspace);
    job.variables.retain(|name, _| name != "GREP_OPTIONS" && !name.starts_with("GIT_TRACE"));
    job.variables.insert("GIT_NO_LAZY_FETCH".to_owned(), "1".to_owned());
    words[1..].iter().for_each(|word| setup.redactor.learn_file(&setup.machine.cwd.join(word)));
    if words.iter().any(|word| SEARCHES.contains(&word.as_str())) {
        sandbox::learn_secrets(setup);
    }
    let denied = Denied::of(setup);
    let view =
        if words[0] == "git" { GitView::open(setup, &denied).map_err(unviewed)? } else { None };
    if let Some(view) = &view {
        job.variables
            .retain(|name, _| !sandbox::is_gits_place(name) || name == "GIT_NO_LAZY_FETCH");
        job.variables.extend(view.variables(&denied).map_err(unviewed)?);
    }
    let reach = workspace.mode.is_confined().then(|| Reach::reading(setup, denied.files(&[])));
    finish(&job, reach, workspace)
}

fn unviewed(error: std::io::Error) -> String {
    let why = "the team's denied files cannot be hidden from git";
    format!("The command was not run, since {why}: {error}.")
}

fn run_shell(input: &Value, workspace: &Workspace<'_>) -> Outcome {
    may_run(input, workspace)?;
    let setup = workspace.setup;
    let shell = match setup.machine.is_windows() {
        true => sandbox::program("git", setup)
            .and_then(|git| teamai_base::system::beside_git(&git, "bash")),
        false => sandbox::program("bash", setup).or_else(|| Some("/bin/sh".into())),
    };
    let shell =
        shell.ok_or("Commands need the `bash` of Git for Windows, which is not on PATH.")?;
    let time = input["timeout"].as_u64().filter(|time| *time > 0);
    let argv = vec![shell.into(), "-c".into(), text(input, "command").into()];
    let mut job = job(argv, time.map_or(BASH_TIME, Duration::from_millis), workspace);
    let (mut reach, mut watch, mut view) = (None, None, None);
    if workspace.mode.is_confined() {
        let folder = temporary(workspace)?;
        let places = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, folder.clone()));
        for (name, path) in places.into_iter().chain(CACHES.map(|name| (name, folder.join(name)))) {
            job.variables.insert(name.to_owned(), path.to_string_lossy().into_owned());
        }
        let own = setup.fence().map_or_else(|| vec![setup.root.clone()], |it| it.before_command());
        let denied = Denied::of(setup);
        // The member has approved what an ask covers and the command names.
        let hidden = denied.files(&setup.tool_call("Bash", input).reads());
        if !hidden.is_empty() && sandbox::has_sandbox(setup) {
            view = GitView::open(setup, &denied).map_err(unviewed)?;
        }
        (reach, watch) = Some(Reach::writing(setup, &own, &folder, hidden)).unzip();
    }
    reach.iter_mut().for_each(|it| it.stand_ins.extend(view.iter().flat_map(GitView::indexes)));
    let output = finish(&job, reach, workspace);
    // The command may have made a `.env` and shown it.
    if !watch.as_ref().is_some_and(|watch| watch.covers(&setup.root)) {
        sandbox::learn_secrets(setup);
    }
    let undone = watch.map(|watch| watch.end(setup)).unwrap_or_default();
    let note = setup.constraints.as_ref().and_then(|constraints| constraints.after_command());
    let mut output = output?;
    output.is_error |= !undone.is_empty();
    output.text.extend(undone.into_iter().chain(note).map(|note| format!("\n{note}")));
    Ok(output)
}

fn temporary(workspace: &Workspace<'_>) -> Result<PathBuf, String> {
    if let Some(folder) = workspace.shared.temporary.get() {
        return Ok(real_path(folder.path()));
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let made = builder.prefix("teamai-run-").tempdir();
    let made = made.map_err(|error| format!("Cannot make a temporary folder: {error}."))?;
    Ok(real_path(workspace.shared.temporary.get_or_init(|| made).path()))
}

fn job(argv: Vec<OsString>, time: Duration, workspace: &Workspace<'_>) -> Job {
    Job {
        argv,
        variables: sandbox::variables(workspace.setup),
        directory: workspace.setup.machine.cwd.clone(),
        cancel: workspace.cancel.within(Some(time)),
    }
}

fn finish(job: &Job, reach: Option<Reach>, workspace: &Workspace<'_>) -> Outcome {
    let finished = sandbox::run(job, reach.as_ref(), workspace.setup);
    let Finished { code, stdout, stderr } =
        finished.map_err(|error| format!("Cannot run the command: {error}."))?;
    let note = match code {
        Some(0) if stdout.is_empty() && stderr.is_empty() => "[no output]".to_owned(),
        Some(0) => String::new(),
        Some(code) => format!("[exit code {code}]"),
        None if job.cancel.was_asked() => "[cancelled, and killed]".to_owned(),
        None => "[timed out, and killed]".to_owned(),
    };
    let mut text = String::new();
    for part in [&stdout, &stderr, &note].into_iter().filter(|part| !part.is_empty()) {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += part;
    }
    let mut fields = json!({"stdout": stdout, "stderr": stderr, "interrupted": code.is_none()});
    code.inspect(|code| fields["exit_code"] = json!(code));
    Ok(Output { is_error: code != Some(0), ..answer(text, fields) })
}
