//! `teamai import`: reports what was imported from the member's tools.

use std::path::PathBuf;

use serde::Serialize;
use teamai_publish::{Import, ImportSources, ImportStatus, Imported};

use crate::args::Scope;
use crate::prelude::*;

/// Turn what your tools already hold into the files of a team repo
#[derive(clap::Args)]
pub(crate) struct Args {
    /// One tool's id, `rulesync` or `ruler` [default: every tool]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// The team repo's folder. No file in it is replaced
    #[arg(long, value_name = "DIR", default_value = "team-repo")]
    into: PathBuf,
    /// Read only your home, or only the project around this directory [default: both]
    #[arg(long, value_enum)]
    scope: Option<Scope>,
}

#[derive(Serialize)]
struct Report<'a> {
    dry_run: bool,
    #[serde(flatten)]
    import: &'a Import,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let &Context { machine, ui, dry_run } = context;
    let sources = ImportSources {
        from: args.from.as_deref(),
        user: args.scope != Some(Scope::Workspace),
        workspace: args.scope != Some(Scope::User),
    };
    let import = Import::prepare(machine, sources, &args.into)?;
    if !dry_run {
        import.write()?;
    }
    if ui.json {
        ui.print_report(Report { dry_run, import: &import })?;
    } else {
        show(&import, ui);
        conclude(&import, dry_run, ui);
    }
    Ok(Exit::done_if(import.skipped.iter().all(|skipped| !skipped.unreadable)))
}

fn with(import: &Import, status: ImportStatus) -> impl Iterator<Item = &Imported> {
    import.resources.iter().filter(move |own| own.status == status)
}

fn show(import: &Import, ui: &Ui) {
    let name = |own: &Imported| match own.resource.kind() {
        Kind::Instructions => own.path.clone(),
        _ => own.resource.to_string(),
    };
    let from = |own: &Imported| listed(own.from.iter().map(|path| ui.path(path)));
    let section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            ui.title(title);
            lines.iter().for_each(|line| ui.line(format!("  {line}")));
            ui.print("\n");
        }
    };
    let added = || with(import, ImportStatus::Added);
    ui.table(added().map(|own| vec![format!("+ {}", name(own)), from(own)]));
    ui.print(if added().next().is_some() { "\n" } else { "" });
    let notes =
        added().flat_map(|own| own.notes.iter().map(move |note| format!("{}: {note}", name(own))));
    section("To check", notes.collect());
    let rivals = with(import, ImportStatus::Differs)
        .map(|own| format!("{}: {} differs from {}", name(own), own.path, from(own)));
    section("Left as the team repo has it", rivals.collect());
    let skipped = import.skipped.iter().map(|own| {
        format!("{}{}: {}", clause("", own.name.as_ref(), " in "), ui.path(&own.path), own.reason)
    });
    section("Not carried over", skipped.collect());
}

fn conclude(import: &Import, dry_run: bool, ui: &Ui) {
    let counts = tally(with(import, ImportStatus::Added).map(|own| own.resource.kind()));
    let (into, present) = (ui.path(&import.into), with(import, ImportStatus::Present).count());
    let added = listed(counts.iter().map(|(kind, count)| kind.counted(*count)));
    ui.title(match (counts.is_empty(), dry_run) {
        (true, _) => "Nothing new to import.".to_owned(),
        (false, true) => format!("Would import {added} into {into}."),
        (false, false) => format!("Imported {added} into {into}. Your tools are unchanged."),
    });
    if present > 0 {
        ui.line(format!("Already there: {present}."));
    }
    if import.delivered > 0 {
        ui.line(format!("Passed over, since teamai delivered them: {}.", import.delivered));
    }
    if import.skipped.iter().any(|skipped| skipped.unreadable) {
        ui.line("Some files could not be read. Repair them, and run this again to add them.");
    } else if counts.is_empty() {
        ui.line("Next: try another project, or `--from rulesync` or `--from ruler`.");
    }
    if counts.is_empty() {
        return;
    } else if dry_run {
        return ui.line("Next: run it again without --dry-run.");
    }
    let mut steps = vec![
        format!(
            "Read what is in {into}, delete what is yours alone, and run `teamai validate` there."
        ),
        "Commit it, and push it to the team's git repo.".to_owned(),
        "Each member joins with `teamai init REPO`.".to_owned(),
    ];
    if !import.secrets.is_empty() {
        let names = commas(&import.secrets);
        steps.push(format!(
            "Each member stores their own secrets with `teamai env set NAME`: {names}."
        ));
    }
    ui.section("Next", (1..).zip(steps).map(|(number, step)| format!("{number}. {step}")));
}
