use std::collections::BTreeMap;

use clap::ValueEnum;
use serde_json::json;
use teamai_schemas::{Address, Kind, Resource};

use crate::context::{Context, Exit, Outcome};
use crate::selection::check_tools;
use crate::survey::{Survey, about, is_placed};

/// List what you receive from the team, and what is only yours
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this kind of resource
    #[arg(value_enum)]
    kind: Option<Listed>,
    /// `repo`: what the team gives you. `local`: the skills, rules and agents in your tools
    #[arg(long, value_enum, default_value = "all")]
    source: Origin,
    /// Only what this tool has
    #[arg(long, value_name = "TOOL")]
    agent: Option<String>,
    /// Show the values of variables. Secrets are never shown
    #[arg(long)]
    reveal: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Listed {
    Skills,
    Rules,
    Docs,
    Env,
    Agents,
    Commands,
    Permissions,
    Hooks,
    Mcp,
    Models,
    Workflows,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Origin {
    Repo,
    Local,
    All,
}

impl Args {
    pub(super) fn skills() -> Self {
        Self { kind: Some(Listed::Skills), source: Origin::All, agent: None, reveal: false }
    }

    fn lists(&self, address: &Address) -> bool {
        let kinds: &[Kind] = match self.kind {
            None => Kind::ALL,
            Some(Listed::Skills) => &[Kind::Skill],
            Some(Listed::Rules) => &[Kind::Rule],
            Some(Listed::Docs) => &[Kind::Doc],
            Some(Listed::Env) => &[Kind::Env, Kind::Secret],
            Some(Listed::Agents) => &[Kind::Agent],
            Some(Listed::Commands) => &[Kind::Command],
            Some(Listed::Permissions) => &[Kind::Permission],
            Some(Listed::Hooks) => &[Kind::Hook],
            Some(Listed::Mcp) => &[Kind::Mcp],
            Some(Listed::Models) => &[Kind::Alias, Kind::Model],
            Some(Listed::Workflows) => &[Kind::Workflow],
        };
        kinds.contains(&address.kind())
    }
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    check_tools(args.agent.as_slice(), context)?;
    let (ui, survey) = (context.ui, Survey::take(context)?);
    let in_tool = |tools: &[&str]| args.agent.as_deref().is_none_or(|tool| tools.contains(&tool));
    let mut team = survey.listed();
    let secrets: Vec<String> = team
        .iter()
        .filter(|r| r.address.kind() == Kind::Secret)
        .map(|r| r.identity.clone())
        .collect();
    team.retain(|resource| {
        let address = &resource.address;
        let hidden = address.kind() == Kind::Env && secrets.contains(&resource.identity);
        args.source != Origin::Local
            && !hidden
            && args.lists(address)
            && in_tool(&survey.tools(address))
    });
    let mut local = survey.local.clone();
    local.retain(|copy| {
        let shown = args.source == Origin::Local || (args.source == Origin::All && !copy.delivered);
        shown && args.lists(&copy.resource) && in_tool(&[copy.tool])
    });

    ui.errors(&survey.plan.problems);
    if ui.json {
        let entry = |resource: &&Resource| {
            let (address, about) = (&resource.address, about(resource, args.reveal));
            let entry = json!({"resource": address, "namespace": resource.namespace, "source": resource.source, "description": about});
            if is_placed(address) { survey.with_reach(address, entry) } else { entry }
        };
        ui.print_report(
            json!({"resources": team.iter().map(entry).collect::<Vec<_>>(), "local": local}),
        )?;
        return Ok(Exit::of(&survey.plan));
    }

    for resources in team.chunk_by(|a, b| a.address.kind() == b.address.kind()) {
        let row = |resource: &&Resource| {
            // `why` has room for the reason.
            let state = match survey.state(&resource.address) {
                _ if !is_placed(&resource.address) => "",
                "current" => "",
                "kept" => "your version",
                "undelivered" => "not delivered",
                state => state,
            };
            let namespace = resource.namespace.as_ref().map(|name| format!("[{name}]"));
            vec![
                resource.address.to_string(),
                namespace.unwrap_or_default(),
                state.to_owned(),
                about(resource, args.reveal),
            ]
        };
        ui.title(resources[0].address.kind().counted(resources.len()));
        ui.table(&resources.iter().map(row).collect::<Vec<_>>());
    }
    let mut copies: BTreeMap<(bool, &Address), Vec<&str>> = BTreeMap::new();
    local.iter().for_each(|copy| {
        copies.entry((!copy.delivered, &copy.resource)).or_default().push(copy.tool)
    });
    for (own, title) in [(false, "Delivered to your tools"), (true, "Your own")] {
        let rows = copies.iter().filter(|((is_own, _), _)| *is_own == own);
        let rows: Vec<_> =
            rows.map(|((_, address), tools)| vec![address.to_string(), tools.join(", ")]).collect();
        if !rows.is_empty() {
            ui.title(title);
            ui.table(&rows);
        }
    }
    if team.is_empty() && local.is_empty() && !survey.plan.incomplete() {
        ui.line("Nothing here. `teamai why ADDRESS` says why a resource does not reach you.");
    }
    Ok(Exit::of(&survey.plan))
}
