//! Whether tools can call teamai. A hook entry hides its own failure, so as never to block a tool.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use teamai_base::{CheckFailure, Error, Machine};
use teamai_core::ATTENTION_FILE;
use teamai_core::plan::Step;
use teamai_plans::Content;
use teamai_providers::{LAUNCH_COMMAND, Support};
use teamai_schemas::{Kind, listed};

use super::CheckContext;
use super::report::{Diagnosis, Weight};

/// The dispatcher names an argument that it does not know and stops, before it runs or records
/// anything. That shows that the entry reached it.
const PROBE: &str = "--doctor-probe";
const PATIENCE: Duration = Duration::from_secs(10);
const RELINK: &str = "Run `teamai pull`; it copies the program again.";

pub(super) fn check(exam: &CheckContext<'_>, report: &mut Diagnosis) -> Result<(), Error> {
    let machine = exam.site.machine;
    let link = machine.program_copy();
    let own = |step: &&Step| Support::of(&step.subject().resource) == Some(Support::Hooks);
    if exam.steps.iter().any(|step| own(&step)) {
        let gone = (!link.is_file())
            .then(|| CheckFailure::new(format!("{} leads to no program", link.display()), RELINK));
        let linked = gone.is_none();
        report.check("tools can find teamai", gone.into_iter().collect());
        if linked {
            // Only an entry that is as teamai wrote it: one that the member changed could do anything.
            let installed = exam.steps.iter().filter(own).filter(|step| step.decision.is_none());
            let is_call = |text: &&str| text.contains(" hook-dispatch ") && text.starts_with('[');
            let line = installed.flat_map(texts).find(is_call).filter(|_| cfg!(unix));
            let mut command =
                Command::new(if line.is_some() { "/bin/sh".as_ref() } else { &*link });
            match line {
                Some(line) => command.args(["-c", &format!("{line} {PROBE}")]),
                None => command.args(["hook-dispatch", PROBE]),
            };
            let fault = |why| CheckFailure::new(format!("{} {why}", link.display()), RELINK);
            report.check(
                "a hook entry runs",
                probe(command, machine).err().map(fault).into_iter().collect(),
            );
        }
    }

    let by_name = exam.steps.iter().filter(|step| {
        step.subject().resource.kind() == Kind::Mcp
            && ["teamai", LAUNCH_COMMAND].iter().all(|word| texts(step).contains(word))
    });
    let by_name: std::collections::BTreeSet<_> = by_name.map(|s| &s.subject().resource).collect();
    if !by_name.is_empty() && !machine.has_program("teamai") {
        let message =
            format!("`teamai` is not on your PATH, and is needed to start {}", listed(by_name));
        let fix = format!("Add {} to your PATH.", machine.data().join("bin").display());
        report.note(Weight::Step, None, message, Some(&fix));
    }
    if exam.session.paused()? {
        let message = "the last apply was undone, so automatic pulls wait for a newer team commit";
        report.note(Weight::Note, None, message, None);
    }
    if let Ok(text) = std::fs::read_to_string(exam.site.install.data.join(ATTENTION_FILE)) {
        report.note(
            Weight::Note,
            None,
            format!("the last automatic pull said: {}", text.trim()),
            None,
        );
    }
    Ok(())
}

/// Every string in the entry that is wanted at this place.
fn texts(step: &Step) -> Vec<&str> {
    let Some(Content::Entry { value, .. }) = step.content() else { return Vec::new() };
    let (mut texts, mut values) = (Vec::new(), vec![value]);
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => texts.push(text.as_str()),
            Value::Array(items) => values.extend(items),
            Value::Object(map) => values.extend(map.values()),
            _ => {}
        }
    }
    texts
}

fn probe(mut command: Command, machine: &Machine) -> Result<(), String> {
    let failed = |error: std::io::Error| format!("cannot be run: {error}");
    // A file, unlike a pipe, cannot be held open by something that the program leaves behind.
    let mut said = tempfile::tempfile_in(machine.data()).map_err(failed)?;
    command.current_dir(&machine.home).stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = command.stderr(said.try_clone().map_err(failed)?).spawn().map_err(failed)?;
    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().map_err(failed)?.is_none() {
        if Instant::now() > deadline {
            _ = child.kill().and_then(|()| child.wait());
            return Err(format!("gave no answer within {} s", PATIENCE.as_secs()));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut bytes = Vec::new();
    said.rewind().and_then(|()| said.take(4096).read_to_end(&mut bytes)).map_err(failed)?;
    let said = String::from_utf8_lossy(&bytes);
    if said.contains("teamai: hook-dispatch") && said.contains(PROBE) {
        return Ok(());
    }
    Err("does not answer as teamai, so no hook runs".to_owned())
}
