//! Whether tools can call teamai. A hook entry hides its own failure, so as never to block a tool.

use std::time::Duration;

use teamai_base::{CheckFailure, Machine, Result, process};
use teamai_core::ATTENTION_FILE;
use teamai_core::plan::Step;
use teamai_plans::Content;
use teamai_providers::probe::Runner;
use teamai_providers::{LAUNCH_COMMAND, Support};
use teamai_schemas::{Kind, listed};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

/// The dispatcher names an argument that it does not know and stops, before it runs or records
/// anything. That shows that the entry reached it.
const PROBE: &str = "--doctor-probe";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const RELINK: &str = "Run `teamai pull`; it copies the program again.";

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) -> Result<()> {
    let machine = context.machine;
    let link = machine.program_copy();
    let own = |step: &&Step| Support::of(&step.subject().resource) == Some(Support::Hooks);
    if context.steps.iter().any(|step| own(&step)) {
        let gone = || CheckFailure::new(format!("{} leads to no program", link.display()), RELINK);
        report.check("tools can find teamai", (!link.is_file()).then(gone));
        if link.is_file() {
            // Only an entry that is as teamai wrote it: one that the member changed could do anything.
            let installed = context.steps.iter().filter(own).filter(|step| step.decision.is_none());
            let is_call = |text: &&str| text.contains(" hook-dispatch ");
            let line = |step: &Step| {
                let line = texts(step)
                    .into_iter()
                    .rfind(|it| is_call(it) && (machine.is_windows() || it.starts_with('[')))?;
                let line = line.replacen(" --tool ", &format!(" {PROBE} --tool "), 1);
                Some(Runner::of(&line, step.subject().tools.first()?, machine.is_windows()))
            };
            // With only plugins and scripts there is no line, so the check has another name.
            let words = [&*link.to_string_lossy(), "hook-dispatch", PROBE].map(str::to_owned);
            let (name, runner) = match installed.into_iter().find_map(line) {
                Some(runner) => ("a hook entry runs", runner),
                None => ("the program that hooks call runs", Runner::Words(words.into())),
            };
            let fault = |why| CheckFailure::new(format!("{} {why}", link.display()), RELINK);
            report.check(name, probe(machine, &runner).err().map(fault));
        }
    }

    let by_name = context.steps.iter().filter(|step| {
        step.subject().resource.kind() == Kind::Mcp
            && ["teamai", LAUNCH_COMMAND].iter().all(|word| texts(step).contains(word))
    });
    let by_name: std::collections::BTreeSet<_> = by_name.map(|s| &s.subject().resource).collect();
    if !by_name.is_empty() && !machine.has_program("teamai") {
        let message =
            format!("`teamai` is not on your PATH, and is needed to start {}", listed(by_name));
        let fix = format!("Add {} to your PATH.", machine.data().join("bin").display());
        report.note(NoteKind::Step, None, message, Some(&fix));
    }
    if context.state.paused()? {
        report.remark("the last apply was undone, so automatic pulls wait for a newer team commit");
    }
    if let Ok(text) = std::fs::read_to_string(context.install.data.join(ATTENTION_FILE)) {
        report.remark(format!("the last automatic pull said: {}", text.trim()));
    }
    Ok(())
}

/// Every string in the entry that is wanted at this place.
fn texts(step: &Step) -> Vec<&str> {
    let Some(Content::Entry { value, .. }) = step.content() else { return Vec::new() };
    teamai_base::json::strings(value)
}

fn probe(machine: &Machine, runner: &Runner) -> Result<(), String> {
    let output = super::trial::command(machine, "", runner).and_then(|mut command| {
        process::own_group(command.env_clear().envs(&machine.variables));
        process::finish(command.current_dir(&machine.home), b"", TIME_LIMIT)
    });
    let output = output.map_err(|error| format!("cannot be run: {error}"))?;
    let output = output.ok_or(format!("gave no answer within {} s", TIME_LIMIT.as_secs()))?;
    let said = teamai_secrets::decode(&output.stderr).0;
    if said.contains("teamai: hook-dispatch") && said.contains(PROBE) {
        return Ok(());
    }
    Err("does not answer as teamai, so no hook runs".to_owned())
}
