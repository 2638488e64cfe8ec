//! The command tree. Each command has a module, with its arguments, its help and a `run`.

mod apply;
mod approve;
mod chat;
mod completions;
mod contribute;
mod crew;
mod daily;
mod demo;
mod doctor;
mod drafts;
mod env;
mod exclude;
mod graph;
mod history;
mod hooks;
mod import;
mod init;
mod list;
mod man;
mod mcp;
mod members;
mod memory;
mod models;
mod packages;
mod plan;
mod projects;
mod pull;
mod push;
mod recall;
mod remove;
mod roles;
mod run;
mod runs;
mod schema;
mod score;
mod session;
mod skill;
mod skills;
mod source;
mod stats;
mod status;
mod tags;
#[cfg(test)]
mod tests;
mod tools;
mod undo;
mod uninstall;
mod validate;
mod workflow;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::args::{Nested, Yes};
use crate::prelude::*;
use crate::{explain, help};

/// Keeps a team's skills, rules, agents, hooks and MCP servers in step across AI coding tools.
/// A plan shows every change before it is written.
#[derive(Parser)]
#[command(
    name = "teamai",
    version,
    after_help = "New here? `teamai demo` shows a plan and an apply in a scratch home, and \
        `teamai init REPO` joins your team."
)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Show what would change, and change nothing
    #[arg(long, global = true)]
    pub(crate) dry_run: bool,
    /// Show every resource, file and diff
    #[arg(short, long, global = true)]
    pub(crate) verbose: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) directory: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Init(init::Args),
    Plan(plan::Args),
    Apply(apply::Args),
    Pull(pull::Args),
    Push(push::Args),
    Contribute(contribute::Args),
    Status(status::Args),
    Stats(stats::Args),
    Tools(tools::Args),
    Doctor(doctor::Args),
    List(list::Args),
    Recall(recall::Args),
    /// Explain why you have a resource, or why you do not
    Why {
        /// An address such as skill.deploy, a bare name, or the path of a file in one of your tools
        #[arg(value_name = "ADDRESS|PATH")]
        subject: String,
    },
    Graph(graph::Args),
    /// List past applies on this machine
    History,
    /// Revert the last apply. What you have edited since stays
    Undo(Yes),
    Approve(approve::Args),
    Remove(remove::Args),
    Members(Nested<members::Command>),
    Roles(Nested<roles::Command>),
    Projects(Nested<projects::Command>),
    Tags(Nested<tags::Command>),
    Exclude(exclude::Args),
    /// List the team's skills, or opt out of some
    Skill(skill::Args),
    /// List and check the skills that the built-in agent finds
    Skills(skill::Args),
    Source(Nested<source::Command>),
    Hooks(Nested<hooks::Command>),
    Mcp(Nested<mcp::Command>),
    Models(Nested<models::Command>),
    Packages(packages::Args),
    Drafts(Nested<drafts::Command>),
    Env(env::Args),
    Import(import::Args),
    Validate(validate::Args),
    Review(validate::Review),
    Schema(schema::Args),
    Run(run::Args),
    Chat(chat::Args),
    Runs(Nested<runs::Command>),
    Daily(daily::Args),
    Memory(Nested<memory::Command>),
    Workflow(Nested<workflow::Command>),
    Crew(crew::Args),
    Session(Nested<session::Command>),
    Score(score::Args),
    Uninstall(uninstall::Args),
    Demo(demo::Args),
    Completions(completions::Args),
    Man(man::Args),
    /// Run the hooks for one event. Tools call this
    #[command(hide = true, override_usage = "teamai hook-dispatch <EVENT> --tool <ID>")]
    HookDispatch,
    /// Start an MCP server with its secrets. Tools call this
    #[command(
        hide = true,
        override_usage = "teamai mcp-launch [--team ID] [--needs VAR]... [--env KEY=TEXT]... -- COMMAND..."
    )]
    McpLaunch,
}

impl Cli {
    /// Parses a command line. Its error is also how clap returns help and the version.
    pub(crate) fn read(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let error = match Self::try_parse_from(&words) {
            Ok(cli) => return Ok(cli),
            Err(error) => error,
        };
        let query = error.use_stderr().then(|| recall::as_query(&words, Self::command()));
        let tree = help::documented(Self::command());
        Self::from_arg_matches(&tree.try_get_matches_from(query.flatten().unwrap_or(words))?)
    }
}

impl Command {
    pub(crate) fn run(&self, context: &Context<'_>) -> Outcome {
        match self {
            Command::Init(args) => init::run(args, context),
            Command::Plan(args) => plan::run(args, context),
            Command::Apply(args) => apply::run(args, context),
            Command::Pull(args) => pull::run(args, context),
            Command::Push(args) => push::run(args, context),
            Command::Contribute(args) => contribute::run(args, context),
            Command::Status(args) => status::run(args, context),
            Command::Stats(args) => stats::run(args, context),
            Command::Tools(args) => tools::run(args, context),
            Command::Doctor(args) => doctor::run(args, context),
            Command::List(args) => list::run(args, context),
            Command::Recall(args) => recall::run(args, context),
            Command::Why { subject } => explain::explain(subject, context),
            Command::Graph(args) => graph::run(args, context),
            Command::History => history::run(context),
            Command::Undo(args) => undo::run(args, context),
            Command::Approve(args) => approve::run(args, context),
            Command::Remove(args) => remove::run(args, context),
            Command::Members(_) => members::run(None, context),
            Command::Roles(args) => roles::run(args.command.as_ref(), context),
            Command::Projects(args) => projects::run(args.command.as_ref(), context),
            Command::Tags(args) => tags::run(args.command.as_ref(), context),
            Command::Exclude(args) => exclude::run(args, context),
            Command::Skill(args) => skill::run(args, skill::View::Team, context),
            Command::Skills(args) => skill::run(args, skill::View::Agent, context),
            Command::Source(args) => source::run(args.command.as_ref(), context),
            Command::Hooks(args) => hooks::run(args.command.as_ref(), context),
            Command::Env(args) => env::run(args, context),
            Command::Mcp(args) => mcp::run(args.command.as_ref(), context),
            Command::Models(args) => models::run(args.command.as_ref(), context),
            Command::Packages(args) => packages::run(args, context),
            Command::Drafts(args) => drafts::run(args.command.as_ref(), context),
            Command::Import(args) => import::run(args, context),
            Command::Validate(args) => validate::check(args, None, context),
            Command::Review(args) => validate::check(&args.shared, Some(&args.branch), context),
            Command::Schema(args) => schema::run(args, context),
            Command::Run(args) => run::run(args, context),
            Command::Chat(args) => chat::run(args, context),
            Command::Runs(args) => runs::run(args.command.as_ref(), context),
            Command::Daily(args) => daily::run(args, context),
            Command::Memory(args) => memory::run(args.command.as_ref(), context),
            Command::Workflow(args) => workflow::run(args.command.as_ref(), context),
            Command::Crew(args) => crew::run(args, context),
            Command::Session(args) => session::run(args.command.as_ref(), context),
            Command::Score(args) => score::run(args, context),
            Command::Uninstall(args) => uninstall::run(args, context),
            Command::Demo(args) => demo::run(args, context),
            Command::Completions(args) => completions::run(args, context),
            Command::Man(args) => man::run(args, context),
            Command::HookDispatch | Command::McpLaunch => Err(Error::failed(
                "this command takes no global options",
                "Put it first, right after `teamai`.",
            )),
        }
    }

    /// Whether it works on the team that is joined here.
    pub(crate) fn uses_an_install(&self) -> bool {
        use Command::{Completions, Demo, Import, Init, Man, Schema};
        !matches!(self, Init(_) | Import(_) | Schema(_) | Demo(_) | Completions(_) | Man(_))
    }

    /// Whether exit code 2 means "changes pending" here, and so can mean nothing else.
    pub(crate) fn reserves_exit_2(&self) -> bool {
        matches!(self, Command::Plan(args) if args.detailed_exitcode)
    }
}

/// The commands that people type. clap_complete would offer the hidden ones too.
fn public_tree() -> clap::Command {
    let all = help::documented(Cli::command());
    let mut tree = clap::Command::new("teamai")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments().cloned())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
        .subcommand_required(true)
        .disable_help_subcommand(true);
    tree.build();
    tree
}

/// A command, and then all those below it.
fn descendants(command: &clap::Command) -> Vec<&clap::Command> {
    let below = command.get_subcommands().filter(|below| !below.is_hide_set());
    [command].into_iter().chain(below.flat_map(descendants)).collect()
}
