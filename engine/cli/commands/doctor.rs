//! `teamai doctor`: prints the engine's checks, and what fixes each.

use teamai_agent::{ModelAccess, Setup};
use teamai_base::CheckFailure;
use teamai_providers::EnforcedBy;
use teamai_setup::{Check, Diagnosis, Guard, GuardStatus, Note, NoteKind};

use crate::prelude::*;
use crate::ui::{DIM, GREEN, RED, YELLOW, inert};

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
    let mut models = model_notes(context.machine);
    if ui.json {
        let Diagnosis { scope, checks, notes, guards, .. } = &found;
        let notes = Vec::from_iter(notes.iter().chain(&models));
        let ok = found.ok();
        let report =
            json!({"ok": ok, "scope": scope, "checks": checks, "notes": notes, "guards": guards});
        return context.finish_as(exit, report);
    }

    let (passed, failed): (Vec<&Check>, Vec<&Check>) = found.checks.iter().partition(|c| c.ok);
    print_passed(ui, &passed, &failed);
    print_guards(ui, &found.guards);
    let shown = |note: &&Note| ui.style.verbose || note.kind != NoteKind::Detail;
    // The fix for a provider that the member does not use is only in the JSON.
    models.iter_mut().filter(|note| note.kind == NoteKind::Detail).for_each(|note| note.fix = None);
    print_notes(ui, "The built-in agent", "ℹ", &Vec::from_iter(models.iter().filter(shown)));
    let notes: Vec<&Note> = found.notes.iter().filter(shown).collect();
    // What needs the member most comes last, where it stays on the screen.
    for notes in notes.chunk_by(|a, b| a.kind == b.kind).rev() {
        let (title, mark) = match notes[0].kind {
            NoteKind::Step => ("Left for you to do", &*format!("{YELLOW}⚠{YELLOW:#}")),
            NoteKind::UnseenStep => ("Steps that teamai cannot see", "?"),
            NoteKind::Note => ("Notes", "ℹ"),
            _ => ("Not delivered", "ℹ"),
        };
        print_notes(ui, title, mark, notes);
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
    let lost = found.guards.iter().filter(|own| own.tools.values().any(is_lost)).count();
    ui.heading(verdict + &caveats(lost, steps));
    Ok(exit)
}

/// What follows the verdict: how many rules some tool does not enforce, and how many steps are left.
fn caveats(rules: usize, steps: usize) -> String {
    let sentence = |count, noun, rest| match count {
        0 => String::new(),
        1 => format!(" 1 {noun} is {rest}."),
        _ => format!(" {count} {noun}s are {rest}."),
    };
    sentence(rules, "rule", "not enforced in some tools") + &sentence(steps, "step", "left for you")
}

/// Notes about the built-in agent. No one has to use that, so nothing of it is a failure.
fn model_notes(machine: &Machine) -> Vec<Note> {
    Setup::load(machine, None).and_then(|setup| provider_notes(&setup)).unwrap_or_else(|error| {
        let message = format!("`teamai run` cannot start: {error}");
        vec![Note { kind: NoteKind::Note, tools: Vec::new(), message, fix: None }]
    })
}

fn provider_notes(setup: &Setup) -> Result<Vec<Note>> {
    let saved = setup.saved_options();
    let chosen = ModelAccess::of(setup, saved.provider.as_deref(), saved.model.as_deref())?;
    let note = |ModelAccess { provider, key_variable, key_source, obstacle, .. }| {
        let is_chosen = provider == chosen.provider;
        // A provider that the member has not touched is shown only with -v.
        let is_used = key_source.is_some() || (is_chosen && saved.provider.is_some());
        let kind = if is_used { NoteKind::Note } else { NoteKind::Detail };
        let key = key_variable.as_deref().unwrap_or("its key");
        let source = key_source.map(|source| format!("{key} comes from {source}"));
        let (problem, fix) = obstacle.map(|it| (it.message, it.hint)).unzip();
        let facts = Vec::from_iter(source.into_iter().chain(problem));
        let facts = if facts.is_empty() { "needs no key" } else { &facts.join(", but ") };
        let remark = if is_chosen { " (the default)" } else { "" };
        Note { kind, tools: vec![], message: format!("provider {provider}{remark}: {facts}"), fix }
    };
    Ok(ModelAccess::all(setup)?.into_iter().map(note).collect())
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
    let rules = grouped(guards.iter().flat_map(|guard| {
        let name = format!("{}{}", if guard.effect == "ask" { "ask " } else { "" }, guard.rule);
        guard.tools.iter().map(move |(tool, hold)| ((hold, &**tool), name.clone()))
    }));
    let rows =
        grouped(rules.into_iter().map(|((hold, tool), names)| ((!hold.seen, hold, names), tool)));
    if !rows.is_empty() {
        ui.heading("Denies and asks");
    }
    for ((_, hold, names), tools) in rows {
        let (mark, standing) = match (hold.standing, hold.seen) {
            (EnforcedBy::NotEnforced, _) => (&*format!("{YELLOW}⚠{YELLOW:#}"), "not enforced"),
            (EnforcedBy::Enforced, _) => {
                ("?", "enforced by the tool's own rule, which doctor cannot try")
            }
            (_, true) => (&*format!("{GREEN}✔{GREEN:#}"), "enforced through the dispatcher"),
            (_, false) => ("?", "enforced through the dispatcher, but not seen to work"),
        };
        let names = match names.len() {
            _ if ui.style.verbose => names.join("\n"),
            count if count == guards.len() && count > FEW => format!("all {count} rules"),
            _ => listed(names),
        };
        let why = clause(" (", hold.why.as_ref(), ")");
        ui.print(&format!("{mark} {}: {standing}{}\n", tools.join(", "), ui.prose(&why)));
        names.lines().for_each(|line| ui.print(&format!("    {}\n", inert(line))));
    }
}

/// A heading and its notes, if there are any.
fn print_notes(ui: &Ui, title: &str, mark: &str, notes: &[&Note]) {
    if !notes.is_empty() {
        ui.heading(title);
    }
    for note in notes {
        let text = match note.tools[..] {
            [] => note.message.clone(),
            [tool] => format!("{tool} {}", note.message),
            _ => format!("{}: each {}", note.tools.join(", "), note.message),
        };
        ui.print(&format!("{mark} {}\n", ui.prose(&text)));
        note.fix.iter().for_each(|fix| ui.print(&format!("  {DIM}{}{DIM:#}\n", ui.prose(fix))));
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
        let shown = faults.len().min(ui.at_most(2 * FEW));
        for faults in faults[..shown].chunk_by(|a, b| a.fix == b.fix && a.lines == b.lines) {
            faults.iter().for_each(|fault| ui.print(&format!("  {}\n", ui.prose(&fault.message))));
            ui.print(&format!("  help: {}\n", ui.prose(&faults[0].fix)));
            let lines = faults[0].lines.iter().flat_map(|lines| lines.lines());
            lines.for_each(|line| ui.line(format!("    {line}")));
        }
        if shown < faults.len() {
            ui.line(format!("  and {} more; add -v to see them", faults.len() - shown));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_line_says_that_only_some_tools_lack_a_rule() {
        assert_eq!(super::caveats(0, 0), "");
        assert_eq!(
            super::caveats(1, 2),
            " 1 rule is not enforced in some tools. 2 steps are left for you."
        );
        assert_eq!(super::caveats(2, 0), " 2 rules are not enforced in some tools.");
    }
}
