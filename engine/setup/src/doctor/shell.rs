//! Whether a shell in this directory has the team's variables. It starts one and looks.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use teamai_base::{CheckFailure, Machine, process};
use teamai_core::{Environment, Loaded};
use teamai_providers::{Support, profiles};
use teamai_schemas::{Kind, listed};

use super::report::{Diagnosis, NoteKind};
use super::{CheckContext, PULL};

const NAME: &str = "a shell here loads the team's variables";
const TIME_LIMIT: Duration = Duration::from_secs(15);
const PROFILES: &[&str] =
    &[".zshrc", ".zshenv", ".zprofile", ".bashrc", ".bash_profile", ".bash_login", ".profile"];

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let machine = context.machine;
    let concerns = |step: &&teamai_core::plan::Step| {
        let resource = &step.subject().resource;
        matches!(resource.kind(), Kind::Env | Kind::Secret)
            || Support::of(resource) == Some(Support::Shell)
    };
    let steps: Vec<_> = context.steps.iter().filter(concerns).collect();
    if steps.is_empty() {
        return;
    }
    let wanted = match Environment::for_command(machine) {
        Ok(found) => found.unwrap_or_default(),
        Err(error) => return report.stopped(NAME, &error),
    };
    for (key, url) in &wanted.missing {
        let url = url.as_ref().map(|url| format!("Get one at {url}. ")).unwrap_or_default();
        let fix = format!("{url}Store it with `teamai env set {key}`.");
        report.note(NoteKind::Note, None, format!("the secret {key} is not set"), Some(&fix));
    }
    let shell = machine.variable("SHELL").unwrap_or("bash");
    let name = Path::new(shell).file_stem().and_then(|name| name.to_str());
    let known = matches!(name, Some("bash" | "zsh" | "fish"));
    if !context.facts.settings.inject_shell_profile || !known {
        let why = if known {
            "the team turned injectShellProfile off"
        } else {
            "your shell is not bash, zsh or fish"
        };
        let fix = "Start commands with `teamai env exec -- COMMAND`.";
        report.note(NoteKind::Note, None, format!("shells load no variables: {why}"), Some(fix));
        return;
    }

    let mut faults = old_blocks(context);
    if steps.iter().any(|step| step.writes()) {
        faults
            .push(CheckFailure::new("the variables or the profile block are not up to date", PULL));
    }
    let block = format!(
        "Make sure that {} reaches teamai's block, and sets none of them after it.",
        listed(profiles(context.facts).iter().map(|path| path.display()))
    );
    let withheld = Environment::for_shell(machine).is_ok_and(|found| found.settings.is_empty());
    match login_environment(shell, machine) {
        _ if withheld && !wanted.settings.is_empty() => faults.push(CheckFailure::new(
            "git cannot read the repo around this directory, so no project is assumed",
            "Run `git status` here, and mend what it says.",
        )),
        Err(why) => faults
            .push(CheckFailure::new(format!("{shell} {why}"), "Check SHELL and your profile.")),
        Ok(found) => {
            let differs = |(key, value): &(&str, &str)| {
                !found.split('\0').any(|own| own == format!("{key}={value}"))
            };
            let keys: Vec<&str> =
                wanted.values().into_iter().filter(differs).map(|(key, _)| key).collect();
            if !keys.is_empty() {
                let message =
                    format!("a new {shell} here lacks the right value of {}", listed(keys));
                faults.push(CheckFailure::new(message, block));
            }
        }
    }
    report.check(NAME, faults);
}

/// Blocks of the npm release, which load one scope everywhere.
fn old_blocks(context: &CheckContext<'_>) -> Vec<CheckFailure> {
    let stale = |path: &std::path::PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        text.split("# [teamai:env:start]").skip(1).any(|block| !block.contains("env-loader"))
    };
    let paths = PROFILES.iter().map(|name| context.machine.home.join(name));
    let fault = |path: std::path::PathBuf| {
        let message = format!("{} has an old teamai block", path.display());
        CheckFailure::new(message, "Run `teamai pull`, or delete the block.")
    };
    paths.filter(stale).map(fault).collect()
}

/// The variables of a new login shell, between NULs. They include secrets, and are never shown.
fn login_environment(shell: &str, machine: &Machine) -> Result<String, String> {
    let mut command = Command::new(shell);
    command.args(["-l", "-c", "printf '\\0'; exec /usr/bin/env -0"]).current_dir(&machine.cwd);
    // What this shell has loaded must not pass for the new one's doing.
    Loaded::of(machine).unload(&mut command);
    let output = process::finish(command.env_remove("BASH_ENV"), b"", TIME_LIMIT);
    let output = output.map_err(|error| format!("cannot be started: {error}"))?;
    let output = output.ok_or(format!("did not start within {} s", TIME_LIMIT.as_secs()))?;
    Ok(teamai_secrets::decode(&output.stdout).0.into_owned())
}
