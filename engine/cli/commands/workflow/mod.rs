//! `teamai workflow`: its arguments.

mod host;
mod outline;
mod start;
mod status;

use std::path::Path;

use teamai_agent::Options;
use teamai_flows::Engine;
use teamai_flows::workflow::{Choices, Library, Runnable};
use teamai_schemas::workflow::{Step, StepAction};

use crate::prelude::*;

pub(crate) use self::start::run_to_end;

/// Run the team's workflows of commands and prompts
///
/// A workflow may end in a pull request.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the workflows that can be started here
    List,
    /// Show a workflow's inputs and steps
    Describe {
        /// Its name, or the path of a .yaml file
        workflow: String,
    },
    /// Run a workflow on this machine, and print one line of JSON
    Start(Start),
    /// List runs, the newest first, or show the steps of one
    Status {
        /// The run's id, or its start or end
        run: Option<String>,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = super::runs::LISTED)]
        limit: usize,
    },
    /// Continue a run that waits or was stopped, or try its failed steps again
    Resume {
        /// The run's id, or its start or end
        run: String,
        /// Say no to what the run waits for
        #[arg(long, conflicts_with_all = ["confirmed", "auto_approve"], help_heading = "Answers")]
        decline: bool,
        #[command(flatten)]
        flags: RunFlags,
    },
}

#[derive(clap::Args)]
pub(crate) struct Start {
    /// Its name, or the path of a .yaml file that you are writing
    workflow: String,
    /// The inputs, as a JSON object
    #[arg(long, value_name = "JSON")]
    inputs: Option<String>,
    /// One input. The value is text if the input takes text, and JSON otherwise
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
    /// Show its inputs and steps, and run nothing
    #[arg(long)]
    describe: bool,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Default, clap::Args)]
pub(crate) struct RunFlags {
    /// Where the steps run. For other machines, start the workflow in CI
    #[arg(long, value_parser = ["local"], default_value = "local")]
    driver: String,
    /// How many steps run at a time [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Fail the steps that have not ended by then
    #[arg(long, value_name = "SECS")]
    timeout: Option<u64>,
    /// Which of teamai, claude, codex and opencode runs an `agent`'s steps, as in default=claude
    #[arg(long, value_name = "AGENT=TOOL", value_delimiter = ',', value_parser = tool)]
    #[arg(help_heading = "Prompt steps")]
    tools: Vec<(String, Engine)>,
    /// For the built-in agent: a preset such as claude or ollama, or one of the team's model profiles
    #[arg(long, value_name = "NAME", help_heading = "Prompt steps")]
    provider: Option<String>,
    /// For the steps that name no model: a model id, or one of the team's aliases
    #[arg(long, value_name = "ID", help_heading = "Prompt steps")]
    model: Option<String>,
    /// A person has agreed: to each `approve` at a start, and to what the run waits for at a resume
    #[arg(long, help_heading = "Answers")]
    confirmed: bool,
    /// Pass each `approve` that is not `required`
    #[arg(long, short = 'y', visible_alias = "yes", help_heading = "Answers")]
    auto_approve: bool,
    /// The answer to a step's `choose`
    #[arg(long, value_name = "STEP=OPTION", value_parser = pair, help_heading = "Answers")]
    choose: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn tool(text: &str) -> Result<(String, Engine), String> {
    let (agent, tool) = text.split_once('=').unwrap_or(("default", text));
    let unknown = || format!("choose the tool from {}", Engine::ALL.map(Engine::id).join(", "));
    Ok((agent.to_owned(), Engine::from_id(tool).ok_or_else(unknown)?))
}

impl RunFlags {
    /// A misspelt name would otherwise leave a step with an agent or a question that was not meant.
    fn check(&self, runnable: &Runnable) -> Result<()> {
        let has_agent = |name: &str| {
            let is_it = |step: &Step| matches!(&step.action, StepAction::Prompt(it) if it.agent.as_deref() == Some(name));
            name == "default" || runnable.steps().any(is_it)
        };
        let choosing = || runnable.steps().filter(|step| step.choose.is_some());
        let asks = |id: &str| choosing().any(|step| id.rsplit('.').next() == Some(&step.id));
        let tools = self.tools.iter().filter(|(name, _)| !has_agent(name));
        let tools = tools.map(|(name, _)| format!("--tools: no step has `agent: {name}`"));
        let choices = self.choose.iter().filter(|(id, _)| !asks(id));
        let choices = choices.map(|(id, _)| format!("--choose: no step `{id}` has a `choose`"));
        let help =
            format!("`teamai workflow describe {}` shows the steps.", runnable.workflow().name);
        tools.chain(choices).next().map_or(Ok(()), |message| Err(Error::failed(message, help)))
    }

    fn choices(&self) -> Choices {
        let (provider, model) = (self.provider.clone(), self.model.clone());
        let agent = Options { provider, model, ..Options::default() };
        Choices {
            tools: self.tools.iter().cloned().collect(),
            agent,
            jobs: self.jobs.map(usize::from),
        }
    }
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    match command.unwrap_or(&Command::List) {
        Command::List => outline::list(context),
        Command::Describe { workflow } | Command::Start(Start { workflow, describe: true, .. }) => {
            outline::show(&find(workflow, context)?, None, context.ui)
        }
        Command::Start(args) => start::start(args, context),
        Command::Status { run: None, limit } => status::list(*limit, context),
        Command::Status { run: Some(run), .. } => status::show(run, context),
        Command::Resume { run, .. } if context.dry_run => status::show(run, context),
        Command::Resume { run, decline, flags } => start::resume(run, flags, *decline, context),
    }
}

fn find(workflow: &str, context: &Context<'_>) -> Result<Runnable> {
    let mut library = Library::here(context.machine)?;
    if Path::new(workflow).extension().is_some_and(|it| it == "yaml" || it == "yml") {
        let name = library.add_file(&context.machine.cwd.join(workflow))?;
        return library.get(&name);
    }
    library.get(workflow)
}
