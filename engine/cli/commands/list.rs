//! `teamai list`: what the member receives, and what is only theirs.

use std::collections::BTreeMap;

use clap::ValueEnum;
use serde_json::json;
use teamai_schemas::{Address, Kind, Resource};

use crate::args::one_of;
use crate::context::{Context, Exit, Outcome};
use crate::selection::check_tools;
use crate::survey::{Survey, about, is_placed};

/// List what you receive from the team, and what is only yours
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this kind of resource
    #[arg(value_parser = one_of(KINDS))]
    kind: Option<&'static [Kind]>,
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

const KINDS: &[(&str, &[Kind])] = &[
    ("skills", &[Kind::Skill]),
    ("rules", &[Kind::Rule]),
    ("docs", &[Kind::Doc]),
    ("env", &[Kind::Env, Kind::Secret]),
    ("agents", &[Kind::Agent]),
    ("commands", &[Kind::Command]),
    ("permissions", &[Kind::Permission]),
    ("hooks", &[Kind::Hook]),
    ("mcp", &[Kind::Mcp]),
    ("models", &[Kind::Alias, Kind::Model]),
    ("workflows", &[Kind::Workflow]),
];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Origin {
    Repo,
    Local,
    All,
}

impl Args {
    pub(super) fn skills() -> Self {
        Self { kind: Some(&[Kind::Skill]), source: Origin::All, agent: None, reveal: false }
    }

    fn lists(&self, address: &Address) -> bool {
        self.kind.is_none_or(|kinds| kinds.contains(&address.kind()))
    }
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    check_tools(args.agent.as_slice(), context)?;
    let (ui, survey) = (context.ui, Survey::take(context)?);
    let in_tool = |tools: &[&str]| args.agent.as_deref().is_none_or(|tool| tools.contains(&tool));
    let mut team = survey.listed();
    let secrets = team.iter().filter(|it| it.address.kind() == Kind::Secret);
    let secrets = Vec::from_iter(secrets.map(|it| it.identity.clone()));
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

    context.errors(&survey.plan.problems);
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
            let about = about(resource, args.reveal);
            vec![
                resource.address.to_string(),
                namespace.unwrap_or_default(),
                state.to_owned(),
                about,
            ]
        };
        ui.title(resources[0].address.kind().counted(resources.len()));
        ui.table(resources.iter().map(row));
    }
    let mut copies: BTreeMap<(bool, &Address), Vec<&str>> = BTreeMap::new();
    local.iter().for_each(|copy| {
        copies.entry((!copy.delivered, &copy.resource)).or_default().push(copy.tool)
    });
    for (own, title) in [(false, "Delivered to your tools"), (true, "Your own")] {
        let rows = copies.iter().filter(|((is_own, _), _)| *is_own == own);
        let rows = rows.map(|((_, address), tools)| vec![address.to_string(), tools.join(", ")]);
        ui.titled_table(title, rows);
    }
    if team.is_empty() && local.is_empty() && !survey.plan.incomplete() {
        ui.line("Nothing here. `teamai why ADDRESS` says why a resource does not reach you.");
    }
    Ok(Exit::of(&survey.plan))
}
