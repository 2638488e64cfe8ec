//! From a task or a file to a plan, and from a plan to a crew that runs.

use std::path::{Path, PathBuf};

use teamai_agent::{Setup, Status};
use teamai_flows::crew::design::{advice, design, estimate};
use teamai_flows::crew::{CheckedPlan, Crew, Roster, RunOptions, StoredCrew, WRITTEN_BY_MODEL};
use teamai_schemas::did_you_mean;

use super::board::{Board, Showing};
use super::{Start, show};
use crate::agent::{self, Flags, exit, interrupt};
use crate::args::text_or_stdin;
use crate::prelude::*;

const COMMANDS: [&str; 7] = ["list", "status", "send", "approve", "mode", "stop", "resume"];
const REFUSED: Exit = Exit::Code(2);

pub(super) fn start(args: &Start, context: &Context<'_>) -> Outcome {
    if args.out.is_some() && !context.dry_run {
        return Err(Error::failed("--out saves a plan that is not run", "Add --dry-run."));
    }
    // It may be a plan that has been edited. Better to say so before the lead is paid.
    let is_taken = |file: &&PathBuf| {
        context.machine.cwd.join(file).metadata().is_ok_and(|it| it.is_dir() || it.len() > 0)
    };
    if let Some(file) = args.out.as_ref().filter(is_taken) {
        let message = format!("{} exists, and --out does not overwrite it", file.display());
        return Err(Error::failed(message, "Name another file, or remove that one."));
    }
    let (ui, setup) = (context.ui, args.root.load(context.machine)?);
    let (options, is_led) = (args.flags.options(), args.plan.is_none());
    let &Start { plan_approval, delegate, .. } = args;
    let mut run_options =
        RunOptions { options, is_led, plan_approval, delegate, ..Default::default() };
    let plan = if let Some(file) = &args.plan {
        let plan =
            CheckedPlan::read_in(setup.root(), &file.to_string_lossy(), &read(file, context)?);
        let Ok(plan) = plan.inspect_err(|problems| ui.problems(problems)) else {
            return Ok(REFUSED);
        };
        plan
    } else {
        let task = task(args, context)?;
        ui.info("The lead is looking around, to plan the work.");
        let (screen, roles) = (agent::Showing::default().screen(ui), args.roles.map(usize::from));
        match design(&setup, &task, &run_options.options, roles, &screen, interrupt()) {
            Ok(design) => {
                run_options.spent = design.spent;
                design.plan
            }
            Err(why) => {
                ui.error(&Error::failed(&why.failure.message, &why.failure.hint));
                return Ok(exit(why.status));
            }
        }
    };
    if context.dry_run {
        return preview(args, &setup, &plan, &run_options, context);
    }
    if is_led && !ui.json && !args.showing.json_stream {
        show::plan(&setup, &plan, &Roster::of(&setup, &plan, &run_options)?, context.ui);
        advice(&plan).into_iter().for_each(|text| context.ui.info(text));
    }
    let file = args.plan.as_ref().map(|file| context.machine.cwd.join(file));
    let question = plan.question(&setup, &run_options, file.as_deref())?.filter(|_| !args.yes);
    let crew = Crew::start(&setup, &plan, &run_options)?;
    question.iter().try_for_each(|question| crew.ask_first(question))?;
    drive(crew, &plan, &args.showing, context)
}

fn read(file: &Path, context: &Context<'_>) -> Result<Vec<u8>> {
    std::fs::read(context.machine.cwd.join(file)).map_err(|error| {
        let help = "Give --plan a YAML file. `teamai crew TASK --dry-run --out FILE` writes one.";
        Error::refused(format!("cannot read {}: {error}", file.display()), help)
    })
}

/// The task for the lead to plan.
fn task(args: &Start, context: &Context<'_>) -> Result<String> {
    let task = text_or_stdin(args.task.as_deref().unwrap_or_default())?;
    let task = task.trim();
    if task.is_empty() {
        let help =
            "Give one, as in `teamai crew \"Add a search page\"`, or a plan with --plan FILE.";
        return Err(Error::failed("there is no task", help));
    }
    // A typo must not start a crew.
    if context.machine.cwd.join(task).is_file() {
        let help = format!(
            "`teamai crew --plan {task}` runs a plan, and `teamai crew - < {task}` reads a task."
        );
        return Err(Error::failed(format!("`{task}` is a file, not a task"), help));
    } else if task.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        let help = match did_you_mean(task, COMMANDS) {
            Some(near) => format!("Did you mean `teamai crew {near}`?"),
            None => format!("The commands are {}.", listed(COMMANDS)),
        };
        let help = help + " A task takes more than one word.";
        return Err(Error::failed(format!("`{task}` is not a command of `crew`"), help));
    }
    Ok(task.to_owned())
}

fn preview(
    args: &Start,
    setup: &Setup,
    plan: &CheckedPlan,
    run_options: &RunOptions,
    context: &Context<'_>,
) -> Outcome {
    let (ui, roster) = (context.ui, Roster::of(setup, plan, run_options)?);
    let estimate = estimate(setup, plan, &run_options.options, run_options.plan_approval);
    let obstacles: Vec<String> = roster.obstacles.iter().map(ToString::to_string).collect();
    if ui.json || args.showing.json_stream {
        let mut shown = json!(plan);
        map_strings(&mut shown, &|text| setup.scrub(text));
        ui.print_report(json!({
            "plan": shown,
            "roster": roster.members,
            "budget": roster.budget,
            "estimate": estimate,
            "spent": run_options.spent,
            "advice": advice(plan),
            "ready": obstacles.is_empty(),
            "obstacles": obstacles,
            "warnings": roster.warnings,
        }))?;
    } else {
        show::plan(setup, plan, &roster, ui);
        ui.line(format!("Estimated cost: {estimate}."));
        ui.line(format!("Budget: {}.", show::budget(&roster.budget)));
        advice(plan).into_iter().for_each(|text| ui.info(text));
    }
    roster.warnings.iter().for_each(|text| ui.warn(text));
    obstacles.iter().for_each(|text| ui.warn(format!("Not ready here: {text}.")));
    let mut next = "No teammate was started.".to_owned();
    if let Some(file) = &args.out {
        let has_checks = plan.tasks.iter().any(|task| task.check.is_some());
        let source = args.plan.as_ref().map(|file| context.machine.cwd.join(file));
        let is_by_model = source.is_none_or(|file| CheckedPlan::is_by_model(&file));
        let text = [if has_checks && is_by_model { WRITTEN_BY_MODEL } else { "" }, &plan.to_yaml()]
            .concat();
        // `Context::write` skips a dry run, and this flag goes only with one.
        Context { dry_run: false, ..*context }.write(file, text)?;
        next += &format!(" `teamai crew --plan {}` runs the saved plan.", file.display());
    } else if run_options.is_led {
        next += " Add --out FILE to save the plan.";
    }
    ui.info(next);
    Ok(Exit::Done)
}

/// The agent's setup, in the folder where the crew started.
pub(super) fn setup_of(stored: &StoredCrew, machine: &Machine) -> Result<Setup> {
    if !stored.root().is_dir() {
        let message = format!("the crew's root, {}, is gone", stored.root().display());
        return Err(Error::failed(message, "Put it back, or start a new crew."));
    }
    agent::load(&Machine { cwd: stored.cwd().to_owned(), ..machine.clone() }, Some(stored.root()))
}

pub(super) fn resume(id: &str, flags: &Flags, showing: &Showing, context: &Context<'_>) -> Outcome {
    let stored = StoredCrew::open(context.machine, id)?;
    if context.dry_run {
        return show::status(Some(stored.id()), context);
    }
    let (setup, plan) = (setup_of(&stored, context.machine)?, stored.plan().clone());
    drive(Crew::resume(&setup, stored, &flags.options())?, &plan, showing, context)
}

fn drive(crew: Crew<'_>, plan: &CheckedPlan, showing: &Showing, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let overview = crew.drive(&Board::new(showing, ui), interrupt())?;
    if ui.json {
        ui.print_report(&overview)?;
    } else if !showing.json_stream {
        show::results(&overview, plan, ui);
    }
    show::conclusion(&overview, ui);
    if matches!(overview.status, Status::Completed | Status::Failed) {
        crate::commands::score::drain_if_unattended(context);
    }
    Ok(exit(overview.status))
}
