//! `plan --base`: what a change does to the whole team.

use std::collections::BTreeSet;
use std::path::PathBuf;

use teamai_core::{Audience, TeamRepo};
use teamai_plans::{Deny, TeamPlan, team_markdown, team_text};
use teamai_review::Comparison;

use super::Format;
use crate::args::Scope;
use crate::comment;
use crate::prelude::*;
use crate::selection::{check_known, check_tools, groups};
use crate::ui::to_json;

#[derive(clap::Args, Default)]
#[group(skip)]
#[command(next_help_heading = "For a pull request")]
pub(crate) struct Args {
    /// Show what the changes since this branch or commit do to the whole team. Needs no install
    #[arg(long, value_name = "REF", conflicts_with_all = ["offline", "replace"])]
    pub(super) base: Option<String>,
    /// The branch or commit under review. The default is the working tree
    #[arg(long, value_name = "REF", requires = "base")]
    head: Option<String>,
    /// The team repo. The default is the one around the current directory
    #[arg(long, value_name = "DIR", requires = "base")]
    repo: Option<PathBuf>,
    /// Plan for one member, who has these roles
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "base")]
    role: Vec<String>,
    /// Plan for one member, who has these projects
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "base")]
    project: Vec<String>,
    /// Plan for one member, who subscribes to these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',', requires = "base")]
    tag: Vec<String>,
    /// Plan for these tools only
    #[arg(long, value_name = "TOOL", value_delimiter = ',', requires = "base")]
    agent: Vec<String>,
    /// Plan for this scope only
    #[arg(long, value_enum, requires = "base")]
    scope: Option<Scope>,
    /// Post the plan on this CI job's pull request, or update the comment that is there
    #[arg(long, requires = "base")]
    comment: bool,
    /// Fail if the plan has: runs-code, delete, suspicious-text, unpinned, hidden-text, mcp-host, gateway,
    /// agent-tools, policy, clash, or an address that matches a glob such as 'hook.*'
    #[arg(long, value_name = "WHAT", requires = "base")]
    deny: Vec<Deny>,
}

impl Args {
    pub(crate) fn since(base: &str, repo: PathBuf) -> Self {
        Self { base: Some(base.to_owned()), repo: Some(repo), ..Self::default() }
    }
}

pub(super) fn run(args: &super::Args, context: &Context<'_>) -> Outcome {
    let (ui, (plan, provider)) = (context.ui, make(&args.team, context)?);
    ui.mask_secrets(context.machine);
    ui.problems(&plan.problems);
    // Masked before it is rendered, since Markdown's escapes would hide a secret from the gate.
    let json = ui.masked_json(&plan)?;
    let plan = serde_json::from_value(json.clone()).unwrap_or(plan);
    let format = if ui.json { Format::Json } else { args.format };
    match format {
        Format::Json => ui.print_json(&plan)?,
        Format::Markdown => ui.print(&team_markdown(&plan)),
        Format::Text => ui.print(&team_text(&plan, &ui.style)),
    }
    args.out.iter().try_for_each(|file| context.write(file, to_json(&json)?))?;
    // The text form ends with them, but other forms are seldom on the screen.
    for denial in plan.denied.iter().filter(|_| format != Format::Text) {
        ui.warn(format!("Denied by --deny {}: {}", denial.rule, denial.matches.join(", ")));
    }
    if args.team.comment {
        comment::post(context, provider.as_deref(), &team_markdown(&plan))?;
    }
    Ok(match plan.pending() {
        _ if plan.incomplete() || !plan.denied.is_empty() => Exit::Incomplete,
        true if args.detailed_exitcode => Exit::ChangesPending,
        _ => Exit::Done,
    })
}

/// The plan, and the kind of forge that the team names.
pub(crate) fn make(args: &Args, context: &Context<'_>) -> Result<(TeamPlan, Option<String>)> {
    check_tools(&args.agent, context)?;

    let audience = Audience {
        roles: args.role.clone(),
        projects: args.project.clone(),
        tags: args.tag.clone(),
        ..Audience::default()
    };
    let comparison = Comparison {
        base: args.base.clone().unwrap_or_default(),
        head: args.head.clone(),
        tools: args.agent.clone(),
        workspace: args.scope.map(|scope| scope == Scope::Workspace),
        audience: Some(audience).filter(|audience| *audience != Audience::default()),
    };

    let repo = TeamRepo::open(&context.machine.cwd.join(args.repo.clone().unwrap_or_default()))?;
    let mut repo = repo.fetching(context.machine, context.ui.network(), true);
    if teamai_forge::fork_bases(&context.machine.variables).is_some() {
        repo = repo.for_fork(std::slice::from_ref(&comparison.base));
    }
    let versions = teamai_review::read_versions(&repo, &comparison)?;
    let teams = [&versions.head, &versions.base];
    let ids = |noun| teams.iter().flat_map(move |team| groups(noun, team)).map(|it| it.id.as_str());
    let tags = teams.iter().flat_map(|it| it.tags.skills.values().chain(it.tags.rules.values()));
    let sorted = |names| Vec::from_iter::<BTreeSet<&str>>(names);
    check_known("role", &args.role, &sorted(ids("role").collect()))?;
    check_known("project", &args.project, &sorted(ids("project").collect()))?;
    check_known("tag", &args.tag, &sorted(tags.flatten().map(String::as_str).collect()))?;
    let mut plan = versions.plan(&comparison);
    plan.denied = args.deny.iter().filter_map(|deny| deny.check(&plan)).collect();
    // The base's setting, since a pull request must not choose where the job's token is sent.
    Ok((plan, versions.base.settings.provider.clone()))
}
