//! `teamai list`: what the member receives, and what is only theirs.

use clap::ValueEnum;

use crate::args::one_of;
use crate::prelude::*;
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
    ui.mask_secrets(context.machine);
    let in_tool = |tools: &[&str]| args.agent.as_deref().is_none_or(|tool| tools.contains(&tool));
    let mut team = survey.listed();
    let secrets = team.iter().filter(|it| it.address.kind() == Kind::Secret);
    let secrets = Vec::from_iter(secrets.map(|it| it.identity.clone()));
    team.retain(|Resource { address, identity, .. }| {
        let hidden = args.source == Origin::Local
            || (address.kind() == Kind::Env && secrets.contains(identity));
        !hidden && args.lists(address) && in_tool(&survey.tools(address))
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
        let report = json!({"resources": Value::from_iter(team.iter().map(entry)), "local": local});
        return context.finish_as(Exit::of(&survey.plan), report);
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
            let namespace = clause("[", resource.namespace.as_ref(), "]");
            cells(&[&resource.address, &namespace, &state, &about(resource, args.reveal)])
        };
        ui.title(resources[0].address.kind().counted(resources.len()));
        ui.table(resources.iter().map(row));
    }
    for (delivered, title) in [(true, "Delivered to your tools"), (false, "Your own")] {
        let copies = local.iter().filter(|copy| copy.delivered == delivered);
        let tools = grouped(copies.map(|copy| (&copy.resource, copy.tool)));
        ui.titled_table(title, tools.iter().map(|(address, all)| cells(&[address, &commas(all)])));
    }
    if team.is_empty() && local.is_empty() && !survey.plan.incomplete() {
        ui.line("Nothing here. `teamai why ADDRESS` says why a resource does not reach you.");
    }
    Ok(Exit::of(&survey.plan))
}
