//! `teamai doctor`: prints the engine's checks, and what fixes each.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use teamai_agent::{Access, Setup};
use teamai_base::{CheckFailure, Error, Machine};
use teamai_providers::EnforcedBy;
use teamai_schemas::listed;
use teamai_setup::{Check, Diagnosis, Guard, GuardStatus, Note, NoteKind};

use crate::context::{Context, Exit, Outcome};
use crate::ui::{DIM, GREEN, RED, Ui, YELLOW, inert};
use crate::words::distinct;

/// Without `-v`, more than this many lines of one sort are summed up.
const FEW: usize = 3;

/// Check that the team's resources reach each tool, and say what to fix
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Do not check that the team repo can be reached
    #[arg(long)]
    offline: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    ui.working("Checking");
    let mut found =
        teamai_setup::diagnose(context.machine, args.offline, &|progress| ui.progress(progress));
    found.notes.sort_by_key(|note| note.kind);
    let exit = Exit::done_if(found.ok());
    let models = model_notes(context.machine);
    if ui.json {
        let Diagnosis { scope, checks, notes, guards, .. } = &found;
        let notes = notes.iter().map(|it| json!(it)).chain(models.iter().map(|it| json!(it)));
        let notes: Vec<_> = notes.collect();
        ui.print_report(
            json!({"ok": found.ok(), "scope": scope, "checks": checks, "notes": notes, "guards": guards}),
        )?;
        return Ok(exit);
    }

    let (passed, failed): (Vec<&Check>, Vec<&Check>) = found.checks.iter().partition(|c| c.ok);
    print_passed(ui, &passed, &failed);
    print_guards(ui, &found.guards);
    print_models(ui, &models);
    let shown = |note: &&Note| ui.style.verbose || note.kind != NoteKind::Detail;
    let notes: Vec<&Note> = found.notes.iter().filter(shown).collect();
    // What needs the member most comes last, where it stays on the screen.
    for notes in notes.chunk_by(|a, b| a.kind == b.kind).rev() {
        print_notes(ui, notes);
    }
    print_failed(ui, &failed);

    let steps = notes.iter().filter(|note| note.kind == NoteKind::Step).count();
    let verdict = match (failed.len(), found.checks.len()) {
        (0, all) => format!("All {all} checks pass."),
        (_, 1) => return Ok(exit),
        (1, all) => format!("1 of {all} checks fails."),
        (count, all) => format!("{count} of {all} checks fail."),
    };
    let is_lost = |hold: &GuardStatus| hold.standing == EnforcedBy::NotEnforced;
    let verdict = match found.guards.iter().filter(|own| own.tools.values().any(is_lost)).count() {
        0 => verdict,
        1 => format!("{verdict} 1 rule is not enforced in every tool."),
        count => format!("{verdict} {count} rules are not enforced in every tool."),
    };
    ui.heading(match steps {
        0 => verdict,
        1 => format!("{verdict} 1 step is left for you."),
        _ => format!("{verdict} {steps} steps are left for you."),
    });
    Ok(exit)
}

/// A [`Note`] about the built-in agent. No one has to use that, so nothing of it is a failure.
#[derive(Serialize)]
struct ModelNote {
    kind: NoteKind,
    tools: [&'static str; 0],
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

fn model_notes(machine: &Machine) -> Vec<ModelNote> {
    let notes = |setup: Setup| -> Result<Vec<ModelNote>, Error> {
        let saved = setup.saved_options();
        let chosen = Access::of(&setup, saved.provider.as_deref(), saved.model.as_deref())?;
        let note = |access: Access| {
            let is_chosen = access.provider == chosen.provider;
            let Access { provider, key_variable, key_source, obstacle, .. } = access;
            // A provider that the member has not touched is shown only with -v.
            let is_used = key_source.is_some() || (is_chosen && saved.provider.is_some());
            let key = key_variable.unwrap_or_else(|| "its key".to_owned());
            let source = key_source.map(|source| format!("{key} comes from {source}"));
            let facts: Vec<String> =
                source.into_iter().chain(obstacle.as_ref().map(|it| it.message.clone())).collect();
            let facts =
                if facts.is_empty() { "needs no key".to_owned() } else { facts.join(", but ") };
            ModelNote {
                kind: if is_used { NoteKind::Note } else { NoteKind::Detail },
                tools: [],
                message: format!(
                    "provider {provider}{}: {facts}",
                    if is_chosen { " (the default)" } else { "" }
                ),
                fix: obstacle.map(|it| it.hint),
            }
        };
        Ok(Access::all(&setup)?.into_iter().map(note).collect())
    };
    Setup::load(machine, None).and_then(notes).unwrap_or_else(|error| {
        let message = format!("`teamai run` cannot start: {error}");
        vec![ModelNote { kind: NoteKind::Note, tools: [], message, fix: None }]
    })
}

fn print_note(ui: &Ui, mark: &str, text: &str, fix: Option<&String>) {
    ui.print(&format!("{mark} {}\n", ui.prose(text)));
    fix.iter().for_each(|fix| ui.print(&format!("  {DIM}{}{DIM:#}\n", ui.prose(fix))));
}

fn print_models(ui: &Ui, notes: &[ModelNote]) {
    let shown = notes.iter().filter(|note| ui.style.verbose || note.kind != NoteKind::Detail);
    for (at, note) in shown.enumerate() {
        if at == 0 {
            ui.heading("The built-in agent");
        }
        print_note(
            ui,
            "ℹ",
            &note.message,
            note.fix.as_ref().filter(|_| note.kind != NoteKind::Detail),
        );
    }
}

fn print_passed(ui: &Ui, passed: &[&Check], failed: &[&Check]) {
    let tick = |text: &str| ui.print(&format!("{GREEN}✔{GREEN:#} {}\n", ui.prose(text)));
    passed.iter().filter(|check| check.tool.is_none()).for_each(|check| tick(&check.name));
    let tools = distinct(passed.iter().filter_map(|check| check.tool));
    if tools.len() > FEW && !ui.style.verbose {
        let well = |tool: &&str| !failed.iter().any(|check| check.tool == Some(*tool));
        let well: Vec<&str> = tools.into_iter().filter(well).collect();
        if !well.is_empty() {
            tick(&format!("up to date: {}", well.join(", ")));
        }
        return;
    }
    for tool in tools {
        let own = passed.iter().filter(|check| check.tool == Some(tool));
        tick(&format!("{tool} receives {}", listed(own.map(|check| &check.receives))));
    }
}

/// One line for all the rules that hold alike in the same tools.
fn print_guards(ui: &Ui, guards: &[Guard]) {
    let mut rules: BTreeMap<(&GuardStatus, &str), Vec<String>> = BTreeMap::new();
    for guard in guards {
        let name =
            if guard.effect == "ask" { format!("ask {}", guard.rule) } else { guard.rule.clone() };
        for (tool, hold) in &guard.tools {
            rules.entry((hold, tool)).or_default().push(name.clone());
        }
    }
    let mut rows: BTreeMap<(bool, &GuardStatus, Vec<String>), Vec<&str>> = BTreeMap::new();
    for ((hold, tool), names) in rules {
        rows.entry((!hold.seen, hold, names)).or_default().push(tool);
    }
    if !rows.is_empty() {
        ui.heading("Denies and asks");
    }
    for ((_, hold, names), tools) in rows {
        let (mark, standing) = match (hold.standing, hold.seen) {
            (EnforcedBy::NotEnforced, _) => (format!("{YELLOW}⚠{YELLOW:#}"), "not enforced"),
            (EnforcedBy::Enforced, _) => {
                ("?".to_owned(), "enforced by the tool's own rule, which doctor cannot try")
            }
            (_, true) => (format!("{GREEN}✔{GREEN:#}"), "enforced through the dispatcher"),
            (_, false) => ("?".to_owned(), "enforced through the dispatcher, but not seen to work"),
        };
        let names = match names.len() {
            _ if ui.style.verbose => names.join("\n"),
            count if count == guards.len() && count > FEW => format!("all {count} rules"),
            _ => listed(names),
        };
        let why = hold.why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        ui.print(&format!("{mark} {}: {standing}{}\n", tools.join(", "), ui.prose(&why)));
        names.lines().for_each(|line| ui.print(&format!("    {}\n", inert(line))));
    }
}

/// All of one weight.
fn print_notes(ui: &Ui, notes: &[&Note]) {
    let (title, mark) = match notes[0].kind {
        NoteKind::Step => ("Left for you to do", format!("{YELLOW}⚠{YELLOW:#}")),
        NoteKind::UnseenStep => ("Steps that teamai cannot see", "?".to_owned()),
        NoteKind::Note => ("Notes", "ℹ".to_owned()),
        _ => ("Not delivered", "ℹ".to_owned()),
    };
    ui.heading(title);
    for note in notes {
        let text = match note.tools[..] {
            [] => note.message.clone(),
            [tool] => format!("{tool} {}", note.message),
            _ => format!("{}: each {}", note.tools.join(", "), note.message),
        };
        print_note(ui, &mark, &text, note.fix.as_ref());
    }
}

/// Tools that fail for one cause, such as a pull that is due, are listed together.
fn print_failed(ui: &Ui, failed: &[&Check]) {
    let fixes = |check: &Check| distinct(check.faults.iter().map(|fault| fault.fix.clone()));
    let mut rest = failed.to_vec();
    while let Some(&first) = rest.first() {
        let alike = |check: &Check| check.tool.is_some() && fixes(check) == fixes(first);
        let many = alike(first) && rest.iter().filter(|check| alike(check)).count() > FEW;
        let group: Vec<&Check> = match many && !ui.style.verbose {
            true => rest.extract_if(.., |check| alike(check)).collect(),
            false => vec![rest.remove(0)],
        };
        let tools = distinct(group.iter().filter_map(|check| check.tool));
        let kinds = listed(distinct(group.iter().map(|check| &check.receives)));
        let name = match tools[..] {
            [] => first.name.clone(),
            [tool] => format!("{tool} receives {kinds}"),
            _ => format!("{} receive {kinds}", listed(tools)),
        };
        ui.print(&format!("\n{RED}✖ {}: no{RED:#}\n", inert(&name)));
        let faults: Vec<&CheckFailure> = distinct(group.iter().flat_map(|check| &check.faults));
        let shown = if ui.style.verbose { faults.len() } else { faults.len().min(2 * FEW) };
        for faults in faults[..shown].chunk_by(|a, b| a.fix == b.fix && a.lines == b.lines) {
            faults.iter().for_each(|fault| ui.print(&format!("  {}\n", ui.prose(&fault.message))));
            ui.print(&format!("  help: {}\n", ui.prose(&faults[0].fix)));
            for line in faults[0].lines.iter().flat_map(|lines| lines.lines()) {
                ui.print(&format!("    {}\n", inert(line)));
            }
        }
        if shown < faults.len() {
            ui.line(format!("  and {} more; add -v to see them", faults.len() - shown));
        }
    }
}
