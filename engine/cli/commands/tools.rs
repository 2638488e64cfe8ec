//! `teamai tools`: shows each AI tool, and what it receives.

use std::collections::BTreeMap;

use teamai_providers::Route;
use teamai_setup::{ToolInfo, ToolState};

use crate::prelude::*;
use crate::survey::Survey;

/// Show each AI tool, whether it is active here, and what it receives
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show only this tool, with where each kind of resource goes
    #[arg(value_name = "ID")]
    id: Option<String>,
}

/// How many resources of each kind a tool has, or gets with the next pull.
type Counts = BTreeMap<Kind, usize>;

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let survey = context.install_if_any()?.map(|_| Survey::take(context)).transpose()?;
    let joined = survey.as_ref().map(|survey| (&survey.install, &survey.revision.team.settings));
    let mut tools = ToolInfo::all(context.machine, joined);
    if let Some(id) = &args.id {
        let help = suggestion(id, tools.iter().map(|tool| tool.id));
        let help = help.unwrap_or("`teamai tools` lists the ids.".to_owned());
        tools.retain(|tool| tool.id == id);
        if tools.is_empty() {
            return Err(Error::failed(format!("there is no tool `{id}`"), help));
        }
    }
    tools.sort_by_key(|tool| tool.state);

    context.errors(survey.iter().flat_map(|survey| &survey.plan.problems));
    let counts = |tool: &ToolInfo| {
        let survey = survey.as_ref().filter(|_| tool.state == ToolState::Active)?;
        let own = survey.placements.keys().filter(|it| survey.tools(it).contains(&tool.id));
        Some(tally(own.map(Address::kind)))
    };
    let scope = joined.map(|(install, _)| install.scope_name());
    if ui.json {
        let tools: Vec<Value> = tools.iter().map(|tool| as_json(tool, counts(tool))).collect();
        ui.print_report(json!({"scope": scope, "tools": tools}))?;
    } else if args.id.is_some() || ui.style.verbose {
        for (index, tool) in tools.iter().enumerate() {
            ui.print(if index > 0 { "\n" } else { "" });
            print_tool(ui, tool, counts(tool));
        }
    } else {
        for tools in tools.chunk_by(|a, b| a.state == b.state) {
            ui.title(title(tools[0].state));
            if tools[0].state == ToolState::NotInstalled {
                print_ids(ui, tools);
            } else {
                ui.table(tools.iter().map(|tool| row(ui, tool, counts(tool))));
            }
            ui.line("");
        }
        if scope.is_none() {
            ui.line("No team is set up here. Join one with `teamai init REPO`.");
        }
        ui.line(
            "`teamai tools ID` shows where a tool is looked for, and where each resource goes.",
        );
    }
    Ok(survey.as_ref().map_or(Exit::Done, |survey| Exit::of(&survey.plan)))
}

fn title(state: ToolState) -> &'static str {
    match state {
        ToolState::Active => "Active",
        ToolState::Installed => "Installed",
        ToolState::TurnedOff => "Turned off",
        ToolState::LeftOut => "Left out by the team",
        _ => "Not installed",
    }
}

fn count(counts: &Counts, route: &Route) -> usize {
    counts.get(&route.kind).copied().unwrap_or(0)
}

fn as_json(tool: &ToolInfo, counts: Option<Counts>) -> Value {
    let count = |route| counts.as_ref().map_or(0, |counts| count(counts, route));
    let routes = tool.routes.iter().map(|route| extended(route, json!({"count": count(route)})));
    extended(tool, json!({"active": counts.is_some(), "receives": Value::from_iter(routes)}))
}

fn home(ui: &Ui, tool: &ToolInfo) -> String {
    match listed(&tool.moved_by) {
        none if none.is_empty() => ui.path(&tool.home),
        variables => format!("{} (from {variables})", ui.path(&tool.home)),
    }
}

fn row(ui: &Ui, tool: &ToolInfo, counts: Option<Counts>) -> Vec<String> {
    // Instruction text comes with the rules, and the line is long enough.
    let routes = tool.routes.iter().filter(|route| route.kind != Kind::Instructions);
    let words = match counts {
        Some(counts) => {
            commas(routes.filter_map(|it| Some(it.kind.counted(*counts.get(&it.kind)?))))
        }
        None if tool.state == ToolState::Installed => {
            commas(routes.filter(|it| it.why_not.is_none()).map(|it| it.kind.plural()))
        }
        None => ui.prose(&tool.reason),
    };
    vec![tool.id.to_owned(), home(ui, tool), words]
}

/// As many on a line as fit. One that a variable sends to a missing folder gets a line of its own.
fn print_ids(ui: &Ui, tools: &[ToolInfo]) {
    let (usual, moved): (Vec<&ToolInfo>, Vec<&ToolInfo>) =
        tools.iter().partition(|tool| tool.moved_by.is_empty());
    moved.iter().for_each(|tool| ui.line(format!("  {}: no {}", tool.id, home(ui, tool))));
    let mut line = String::from(" ");
    for tool in &usual {
        if line.len() + tool.id.len() >= ui.style.width {
            ui.line(std::mem::replace(&mut line, " ".to_owned()));
        }
        line = format!("{line} {}", tool.id);
    }
    if !usual.is_empty() {
        ui.line(line);
    }
}

fn print_tool(ui: &Ui, tool: &ToolInfo, counts: Option<Counts>) {
    ui.title(format!("{} ({})", tool.name, tool.id));
    let fact = |label: &str, text: &str| ui.labelled(&format!("  {label:22}"), text);
    fact(title(tool.state), &ui.prose(&tool.reason));
    fact("Home", &home(ui, tool));
    fact("Moves with", &tool.variables.join(", "));
    for route in &tool.routes {
        let label = counts.as_ref().map(|all| route.kind.counted(count(all, route)));
        let place = match (&route.why_not, route.by_hook, route.kind) {
            (Some(why), ..) => &format!("none: {why}"),
            (_, true, Kind::Permission) => "only denies, through teamai's hook",
            (_, true, _) => "through teamai's hook",
            _ => &commas(route.paths.iter().map(|path| ui.path(path))),
        };
        fact(&label.unwrap_or(route.kind.plural()), place);
    }
    let proven = tool.routes.iter().filter(|route| route.proven.is_some());
    let kinds = listed(proven.map(|route| route.kind.plural()));
    match tool.routes.iter().find_map(|route| route.proven) {
        Some(version) => fact("Proven", &format!("{kinds}, on version {version}")),
        None => fact("Not proven", "these places are taken from docs"),
    }
}
