//! `teamai daily`: says whether the built-in agent is ready, and what a task would cost.

use std::path::Path;

use teamai_agent::{Options, Preflight, Setup, Status, TokenBudget};
use teamai_base::real_path;

use crate::agent::{Flags, Root};
use crate::prelude::*;

const NOT_READY: u8 = 2;
/// In bytes. A longer task is not repeated in a command.
const LONGEST_TASK: usize = 200;

/// Say whether the built-in agent is ready, and what a task would cost
///
/// It also lists recent runs, and the calls that wait for your approval.
#[derive(clap::Args)]
#[command(after_help = "It calls no model and writes nothing. Exit codes: 0 ready, 2 not ready.")]
pub(crate) struct Args {
    /// A task to score and estimate
    task: Option<String>,
    /// Print text. That is the default
    #[arg(long, conflicts_with = "json")]
    human: bool,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    flags: Flags,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let task = args.task.as_deref().unwrap_or_default();
    show(&args.root.load(context.machine)?, &args.flags.options(), task, context)
}

/// A blank `task` is none.
pub(super) fn show(setup: &Setup, options: &Options, task: &str, context: &Context<'_>) -> Outcome {
    let task = Some(task.trim()).filter(|task| !task.is_empty());
    let (ui, report) = (context.ui, Preflight::of(setup, options, task)?);
    let next = next_commands(setup, &report, options, task, &context.machine.cwd);
    if ui.json {
        // A program that reads only the warnings must learn of a missing key too.
        let blockers =
            report.blockers.iter().map(|it| format!("Not ready: {}. {}", it.message, it.hint));
        let warnings = Vec::from_iter(blockers.chain(report.warnings.iter().cloned()));
        let more = json!({"warnings": warnings, "root": setup.root(), "next_commands": next});
        ui.print_report(extended(&report, more))?;
    } else {
        print(setup, &report, &next, ui);
    }
    Ok(if report.ready { Exit::Done } else { Exit::Code(NOT_READY) })
}

fn print(setup: &Setup, report: &Preflight, next: &[String], ui: &Ui) {
    ui.title(if report.ready { "Ready to run" } else { "Not ready to run" });
    for blocker in &report.blockers {
        ui.line(format!("  ✖ {}", ui.prose(&blocker.message)));
        ui.line(format!("    {}", ui.prose(&blocker.hint)));
    }
    ui.line("");
    let fact = |name: &str, value: String| ui.line(format!("  {name:<8} {value}"));
    fact("Root", ui.path(setup.root()));
    let source = match report.routing.source {
        "flag" => "from --model",
        "agent" => "the agent's choice",
        "settings" => "from agent.yaml",
        _ => "its default",
    };
    let model = report.model.as_ref().zip(report.provider.as_ref());
    let model = model.map(|(model, at)| format!("{model} at {at} ({source})"));
    fact("Model", model.unwrap_or("none".to_owned()));
    fact("Mode", report.mode.to_string());
    fact("Sandbox", report.sandbox.unwrap_or("none").to_owned());
    let names = Some(report.mcp_servers.join(", ")).filter(|names| !names.is_empty());
    let servers =
        clause(", and those of the MCP servers ", names, " (not started, so not counted)");
    fact("Tools", format!("{}{servers}", report.tool_count));
    fact("Skills", report.skill_count.to_string());
    if let Some(score) = &report.clarification {
        let vague = format!("vague (missing: {})", score.missing.join(", ").replace('_', " "));
        fact("Task", if score.needs_clarification { vague } else { "clear enough".to_owned() });
    }
    let (title, parts) = budget(&report.token_budget);
    ui.section(&title, parts);
    ui.section("Memories for this task", report.memories.iter().map(|it| short(it)));
    let runs = report.recent_runs.iter();
    let runs = runs.map(|it| format!("{}  {}  {}", it.run_id, it.status, short(&it.task)));
    ui.section("Recent runs", runs);
    let waiting = report.pending_approvals.iter();
    let waiting =
        waiting.map(|it| format!("{}  {}  {}", it.run_id, it.tool_name, short(&it.preview)));
    ui.section("Waiting for approval", waiting);
    ui.section("Warnings", report.warnings.iter().map(|it| ui.prose(it)));
    ui.section("Next", next.to_vec());
}

fn budget(budget: &TokenBudget) -> (String, Vec<String>) {
    let share = budget.window.map_or("the model's window is unknown".to_owned(), |window| {
        let percent = 100.0 * budget.total as f64 / window as f64;
        format!("{percent:.1}% of the window ({})", budget.zone)
    });
    let cost =
        budget.cost_cents.map_or("cost unknown".to_owned(), |it| format!("${:.4}", it / 100.0));
    let parts = [
        (budget.task, "the task"),
        (budget.memories, "memories"),
        (budget.context_pack, "instructions, rules, the list of skills and named files"),
        (budget.tool_metadata, "descriptions of tools"),
        (budget.recent_run_replay, "earlier runs"),
        (budget.output_reserve, "kept for the answer"),
    ];
    let parts =
        parts.iter().filter(|part| part.0 > 0).map(|(tokens, what)| format!("{tokens:>7}  {what}"));
    (format!("First request: about {} tokens, {share}, {cost}", budget.total), parts.collect())
}

fn short(text: &str) -> String {
    let text = one_line(text);
    if text.chars().count() > 70 { format!("{text:.70}…") } else { text }
}

fn next_commands(
    setup: &Setup,
    report: &Preflight,
    options: &Options,
    task: Option<&str>,
    cwd: &Path,
) -> Vec<String> {
    let mut next = Vec::new();
    // `show` comes first, since a call should be read whole before it is approved.
    for approval in &report.pending_approvals {
        next.push(format!("teamai runs show {}", approval.run_id));
        next.push(format!("teamai runs approve {} {}", approval.run_id, approval.token));
    }
    let last = report.recent_runs.first().filter(|run| match run.status {
        Status::PendingApproval => run.pending_approvals.is_empty(),
        status => status == Status::Stalled,
    });
    next.extend(last.map(|run| format!("teamai runs resume {}", run.run_id)));
    if report.needs_setup {
        let mut words = ["teamai", "run", "--setup"].map(str::to_owned).to_vec();
        // Without a model, the provider's name may be what is wrong.
        if let Some(provider) = options.provider.as_ref().filter(|_| report.model.is_some()) {
            words.extend(["--provider".to_owned(), provider.clone()]);
        }
        next.extend(Preflight::command_line(setup, &words));
        return next;
    }
    let is_vague = report.clarification.as_ref().is_some_and(|it| it.needs_clarification);
    let task = task
        .filter(|it| report.ready && !is_vague && it.len() <= LONGEST_TASK && !it.starts_with('-'));
    let task = task.and_then(|task| Preflight::command_line(setup, &[task.to_owned()]));
    let flags = Preflight::command_line(setup, &flags(setup, options, cwd));
    let (verb, task) =
        (if report.ready { "run" } else { "daily" }, task.unwrap_or("\"TASK\"".to_owned()));
    next.extend(flags.map(|flags| format!("teamai {verb} {task} {flags}").trim_end().to_owned()));
    next
}

/// What makes a run the one that was checked.
fn flags(setup: &Setup, options: &Options, cwd: &Path) -> Vec<String> {
    let here = real_path(cwd);
    let usual_root = here.ancestors().find(|at| at.join(".git").exists()).unwrap_or(&here);
    let root = (usual_root != setup.root()).then(|| setup.root().to_string_lossy());
    let named = json!({
        "root": root, "provider": options.provider, "model": options.model, "agent": options.agent,
        "permission_mode": options.mode, "context_profile": options.context_profile, "heartbeat": options.heartbeat,
    });
    let values = extended(options.budget, named);
    let given = values.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let words =
        given.flat_map(|(name, value)| [format!("--{}", name.replace('_', "-")), plain(value)]);
    words.chain(options.clarify.then(|| "--clarify".to_owned())).collect()
}
