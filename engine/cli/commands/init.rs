//! `teamai init`: joins a team, and sets up its repo if that is new.

use teamai_core::{Config, Fetched, Remote, Request};
use teamai_forge::ForgeKind;
use teamai_providers::provider;
use teamai_setup::{Joining, NewFile, SingleRepoLayout, seed_team_repo};

use super::pull;
use crate::args::Scope;
use crate::example;
use crate::execute::{self, Confirm};
use crate::fetch::{self, unreachable_remote};
use crate::prelude::*;
use crate::selection::{Setting, check_ids, check_tools, toggled};

/// Join a team, then show the plan and ask
///
/// With no terminal, it applies the plan without asking.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The team repo: an https or ssh URL, owner/name on GitHub, a local path, or `.` for --self
    #[arg(required_unless_present_any = ["repo_flag", "single_repo"])]
    repo: Option<String>,
    /// The same as REPO
    #[arg(long = "repo", value_name = "REPO", conflicts_with = "repo")]
    repo_flag: Option<String>,
    /// Keep the team under .teamai/ in this project's own repo, or join the one that is there
    #[arg(long = "self", conflicts_with_all = ["repo_flag", "ci"])]
    single_repo: bool,
    /// Deliver into this project, or into your home for all projects
    #[arg(long, value_enum, default_value = "workspace")]
    scope: Scope,
    /// Your role. If the team has only one, it is chosen for you
    #[arg(long, value_name = "ID")]
    role: Option<String>,
    /// The team's projects that you work on here, or `all`
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    project: Vec<String>,
    /// Serve only these tools, and any that an earlier `init` named. `teamai tools` lists the ids [default: every installed tool]
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    agent: Vec<String>,
    /// Also use the user scope's variables, knowledge and texts in this project. Pulls bring that
    /// scope in either way
    #[arg(long, overrides_with = "no_inherit_user_scope")]
    inherit_user_scope: bool,
    /// Turn --inherit-user-scope off again
    #[arg(long)]
    no_inherit_user_scope: bool,
    /// The kind of forge, for a self-hosted one
    #[arg(long, value_parser = ["github", "gitlab", "gitea", "tgit", "gitcode", "cnb", "git"])]
    provider: Option<String>,
    /// Push the CI file that comments the plan on each pull request, without asking
    #[arg(long)]
    ci: bool,
    /// Do not ask, even to replace another team that this scope has joined
    #[arg(long, short = 'y', visible_alias = "yes")]
    force: bool,
    /// Only join; deliver nothing yet
    #[arg(long)]
    no_apply: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (machine, ui) = (context.machine, context.ui);
    let repo = args.repo.as_ref().or(args.repo_flag.as_ref()).map_or("", String::as_str);
    let here = args.single_repo || repo == ".";
    if here && (args.scope == Scope::User || args.ci || !["", "."].contains(&repo)) {
        return Err(Error::failed(
            "single-repo mode is for the project in this folder",
            "Leave out REPO, `--scope user` and `--ci`.",
        ));
    }
    check_tools(&args.agent, context)?;
    let mut joining = if here {
        Joining::start_here(machine, context.dry_run)?
    } else {
        let remote = Remote::parse(repo, machine)?;
        Joining::start(machine, &remote, args.scope == Scope::Workspace, context.dry_run)?
    };
    let remote = joining.install.remote.clone();
    if let Some(earlier) = joining.earlier.as_ref().filter(|_| !args.force && !context.dry_run) {
        let situation = format!("this scope has already joined {earlier}");
        if !ui.confirm(&format!("Replace the team? {situation}.")) {
            let help = "Add --force to replace it. Its resources go at the next apply, unless this is the same team at a new address.";
            return Err(Error::refused(situation, help));
        }
    }

    let team = match prepare(args, here, &mut joining, context) {
        Ok(Some(team)) => team,
        Ok(None) => return Ok(Exit::Done),
        Err(error) => {
            joining.abandon(machine);
            return Err(error);
        }
    };
    if here {
        fetch::sources(context, &joining.install);
    }
    if let Some(user) = joining.install.inherited(machine)?.filter(|user| user.remote != remote) {
        fetch::team(context, &user, false)?;
    }
    // A fork has the team's history too, so at a new address no value goes to a new host unasked.
    let former = joining.former.clone();
    let request =
        Request { joining: former.is_none() || here, ..execute::everything(context, &[]) };
    if context.dry_run {
        make_homes(args, &joining.install, context)?;
        return execute::request(context, &joining.install, "init", Confirm::Given, &request);
    }

    let install = joining.save(machine)?;
    let name = if team.settings.name.is_empty() { remote.as_str() } else { &team.settings.name };
    let place = install.workspace.as_ref().map_or("your home".to_owned(), |it| ui.path(&it.root));
    let (scope, roles) = (install.scope_name(), install.audience(&team).roles);
    let role = clause(", as ", roles.first(), "");
    ui.done(format!("Joined {name} in {place} ({scope} scope){role}"));
    if let Some(former) = former {
        ui.info(format!("It is the team that was at {former}. Your choices, values, drafts and queued learnings came along."));
    }
    ui.working("Adding you to the team's roster");
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    if let Err(why) = teamai_setup::register_member(&install, machine, ui.network(), &now) {
        ui.info(format!("You are not on the team's roster, which changes nothing here: {why}"));
    }

    if install.config.projects.is_empty() && !team.projects.is_empty() {
        ui.info(
            "The team has projects. See `teamai projects`, and choose with `teamai projects set`.",
        );
    }
    make_homes(args, &install, context)?;

    if args.no_apply {
        ui.info("Nothing is delivered yet. `teamai plan` shows what would be, and `teamai apply` writes it.");
        return context.finish(
            json!({"team": name, "remote": remote.as_str(), "scope": scope, "roles": roles}),
        );
    }
    if !ui.interactive || args.force {
        return pull::first(&install, request.joining, context);
    }
    ui.line("");
    match execute::request(context, &install, "apply", Confirm::Ask("--force"), &request) {
        // The join stands, so "nothing was changed" would be untrue.
        Err(Error::Refused { message, .. }) if message == "nothing was changed" => {
            ui.info("You have joined, and nothing is delivered yet. `teamai apply` writes it.");
            Ok(Exit::Done)
        }
        outcome => outcome,
    }
}

/// Creates the folder of each named tool that has never been started, as in a new container.
fn make_homes(args: &Args, install: &Install, context: &Context<'_>) -> Result<()> {
    let files = teamai_core::install::MachineFiles { machine: context.machine, assumed: None };
    for tool in args.agent.iter().filter_map(|id| provider(id)) {
        let missing = |facts: &teamai_providers::Facts<'_>| {
            (!tool.is_installed(facts)).then(|| tool.home(facts))
        };
        let Some(home) = files.facts(&install.scope(), missing) else { continue };
        let (id, place) = (tool.id(), context.ui.path(&home));
        if context.dry_run {
            context.ui.info(format!(
                "{id} has no folder yet. `init` would create {place}, and deliver to it."
            ));
            continue;
        }
        std::fs::create_dir_all(&home).map_err(Error::io("create", &home))?;
        match files.facts(&install.scope(), missing) {
            None => context.ui.info(format!("Created {place}, since {id} had no folder yet.")),
            Some(_) => {
                context.ui.warn(format!("{id} is not installed, so it gets nothing until it is."))
            }
        }
    }
    Ok(())
}

/// What the team's repo or checkout was like, before `init` gave it what it lacked.
#[derive(PartialEq)]
enum Found {
    Team,
    Empty,
    /// It has no team, and a dry run gives it none.
    Nothing,
}

/// Reads the team, and notes the member's choices. `None` for a dry run that has no team to read.
fn prepare(
    args: &Args,
    here: bool,
    joining: &mut Joining,
    context: &Context<'_>,
) -> Result<Option<Team>> {
    let found = if here { lay_out } else { first_fetch }(args, &joining.install, context)?;
    if found == Found::Nothing {
        return Ok(None);
    }
    joining.recognise_move(context.machine)?;
    let team = joining.install.team()?.team;
    joining.set(context.machine, &choices(args, &joining.install.config, &team, context.ui)?)?;
    if found == Found::Empty || args.ci {
        offer_workflow(args, &joining.install, &team, context)?;
    }
    Ok(Some(team))
}

/// A new team's teamai.yaml. It names the forge, or the npm release would take it for Tencent's.
fn settings(args: &Args, install: &Install, machine: &Machine) -> NewFile {
    let address = install.forge_address(machine);
    let shared = Remote::parse(&address, machine).unwrap_or(install.remote.clone()).for_everyone();
    let mut file = example::settings(install.remote.name(), &shared);
    let named = args.provider.as_deref().filter(|provider| *provider != "gitea");
    let provider = match ForgeKind::of(&address, named) {
        Some(ForgeKind::GitHub) => "github",
        Some(ForgeKind::GitLab) => "gitlab",
        _ => named.unwrap_or("git"),
    };
    file.1.extend(format!("provider: {provider}\n").bytes());
    file
}

/// Gives the checkout a team if it has none.
fn lay_out(args: &Args, install: &Install, context: &Context<'_>) -> Result<Found> {
    let ui = context.ui;
    let text = [&settings(args, install, context.machine).1[..], b"mode: self\n"].concat();
    let tools = match &args.agent[..] {
        [] => context.tools(install)?,
        named => named.iter().map(String::as_str).collect(),
    };
    if let Some(layout) = SingleRepoLayout::missing(install, &text, &tools) {
        let paths = layout.paths().filter(|path| !path.starts_with(".teamai/"));
        let paths = [".teamai/"].into_iter().chain(paths).collect::<Vec<_>>().join(", ");
        if context.dry_run {
            ui.info(format!("This repo has no team yet. `init` would write and commit {paths}."));
            return Ok(Found::Nothing);
        }
        let question = format!("This repo has no team yet. Write and commit {paths}?");
        if ui.interactive && !args.force && !ui.confirm(&question) {
            return Err(Error::refused("nothing was changed", "Add --force to go ahead."));
        }
        layout.write()?;
        match layout.commit() {
            Ok(()) => ui.done(format!("Committed {paths}. Push that to share the team")),
            Err(why) => ui.warn(format!("Wrote {paths}. Commit them yourself, as git said: {why}")),
        }
    }
    Ok(Found::Team)
}

/// Fetches the team, and sets its repo up if that is new.
fn first_fetch(args: &Args, install: &Install, context: &Context<'_>) -> Result<Found> {
    let (ui, remote) = (context.ui, &install.remote);
    let seed = |mut files: Vec<NewFile>| {
        files.insert(0, settings(args, install, context.machine));
        seed_team_repo(install, context.machine, ui.network(), &files)
    };
    match fetch::attempt(context, install, false)? {
        Fetched::Failed(why) => Err(unreachable_remote(install, &why)),
        Fetched::Empty if context.dry_run => {
            ui.info(format!(
                "{remote} is empty. `init` would push teamai.yaml and the usual folders to it."
            ));
            Ok(Found::Nothing)
        }
        Fetched::Empty => {
            seed(example::layout()).map_err(|why| {
                let help = format!(
                    "{} Or ask someone who may push to run `teamai init`.",
                    teamai_core::repo::git_fix(&why)
                );
                Error::failed(format!("{remote} is empty and cannot be set up: {why}"), help)
            })?;
            ui.done("The repo was empty, so it now has teamai.yaml and the usual folders");
            fetch::team(context, install, false).map(|()| Found::Empty)
        }
        Fetched::Current => {
            let wanted = !install.has_settings()? && !context.dry_run;
            let question = format!("{remote} has no teamai.yaml. Push one to it?");
            if !wanted || (ui.interactive && !args.force && !ui.confirm(&question)) {
                return Ok(Found::Team);
            }
            match seed(Vec::new()) {
                Ok(()) => ui.done("Pushed a teamai.yaml to the repo, which had none"),
                Err(why) => ui.warn(format!("The repo has no teamai.yaml and none can be pushed ({why}); the defaults apply.")),
            }
            fetch::team(context, install, false).map(|()| Found::Team)
        }
    }
}

/// Offers the forge's CI file. It is a push of its own, since a token may be barred from those.
fn offer_workflow(
    args: &Args,
    install: &Install,
    team: &Team,
    context: &Context<'_>,
) -> Result<()> {
    let (ui, remote) = (context.ui, &install.remote);
    let provider = args.provider.as_deref().or(team.settings.provider.as_deref());
    let Some(forge) = ForgeKind::of(&install.forge_address(context.machine), provider) else {
        let flag = "--provider github, gitlab or gitea";
        if args.ci {
            let message = format!("cannot tell which forge {remote} is on");
            return Err(Error::failed(message, format!("Add {flag}.")));
        }
        ui.info(format!("For a plan on each pull request, run this again with --ci and {flag}."));
        return Ok(());
    };
    let file = example::workflow(forge);
    let path = file.0.clone();
    let question = format!("Push {path}, which comments the plan on each pull request?");
    if !(args.ci || (!args.force && ui.confirm(&question))) {
        ui.info(format!(
            "For a plan on each pull request, run this again with --ci. It pushes {path}."
        ));
        return Ok(());
    }
    if context.dry_run {
        ui.info(format!("`init` would push {path}, unless the repo has one."));
        return Ok(());
    }
    let before = install.team()?.commit;
    if let Err(why) = seed_team_repo(install, context.machine, ui.network(), &[file]) {
        let message = format!("cannot push {path}: {why}");
        if args.ci {
            let help =
                "Use an account that may push CI files to the default branch, or leave out --ci.";
            return Err(Error::failed(message, help));
        }
        ui.warn(message);
        return Ok(());
    }
    fetch::team(context, install, false)?;
    if install.team()?.commit == before {
        ui.info(format!("The repo already has {path}, which stays as it is."));
    } else {
        ui.done(format!("Pushed {path}. Its first lines name the CI variables to set"));
    }
    Ok(())
}

/// The member's choices, checked against the team, as config keys.
fn choices(args: &Args, config: &Config, team: &Team, ui: &Ui) -> Result<Vec<Setting>> {
    check_ids("role", args.role.as_slice(), team)?;
    if team.members.is_some() && args.role.is_some() {
        ui.warn(
            "manifest/members.yaml decides roles in this team, so --role has no effect for now.",
        );
    }
    let open = config.primary_role.is_none() && team.members.is_none();
    let role = args.role.clone().or_else(|| open.then(|| choose_role(team, args.force, ui))?);
    let mut edit = Vec::from_iter(role.map(|role| ("primaryRole", json!(role))));

    if args.project == ["all"] {
        edit.push(("projects", team.projects.iter().map(|project| project.id.as_str()).collect()));
    } else if !args.project.is_empty() {
        check_ids("project", &args.project, team)?;
        edit.push(("projects", json!(args.project)));
    }
    if !args.agent.is_empty() {
        let enabled = config.enabled_agents.as_deref().unwrap_or_default();
        edit.push(("enabledAgents", toggled(enabled, &args.agent, true)));
        let disabled: Vec<&String> =
            config.disabled_agents.iter().filter(|tool| !args.agent.contains(tool)).collect();
        edit.push(("disabledAgents", json!(Some(disabled).filter(|it| !it.is_empty()))));
    }
    if args.inherit_user_scope || args.no_inherit_user_scope {
        edit.push(("inheritUserScope", json!(args.inherit_user_scope)));
    }
    edit.extend(args.provider.as_ref().map(|provider| ("provider", json!(provider))));
    Ok(edit)
}

fn choose_role(team: &Team, yes: bool, ui: &Ui) -> Option<String> {
    let roles = Vec::from_iter(team.roles.iter().map(|role| (&*role.id, &*role.description)));
    if roles.len() < 2 {
        return roles.first().map(|(id, _)| id.to_string());
    } else if yes || !ui.interactive || ui.json {
        let ids = commas(roles.iter().map(|(id, _)| id));
        ui.info(format!("You have no role yet. Choose one of {ids} with `teamai roles set ROLE`."));
        return None;
    }
    ui.title("Roles in this team");
    let index = ui.choose("Your role (number or name; Enter for none):", &roles)?;
    Some(roles[index].0.to_owned())
}
