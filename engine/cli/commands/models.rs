//! `teamai models`: manages gateway profiles and keys, and switches tools between them.

use std::ffi::OsString;

use teamai_core::{
    Catalog, Graph, NewKey, NewProfile, PlanFilter, SecretStorage, Secrets, Switch, Switched,
    Withdrawal,
};
use teamai_providers::gateways;
use teamai_schemas::{Protocol, redact};

use crate::args::{api_key, is_variable_name, text_or_stdin};
use crate::execute::{self, Confirm};
use crate::prelude::*;
use crate::selection::check_tools;
use crate::withdraw;

/// Point your tools at a model gateway, and back
///
/// Your key stays on this machine.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the profiles, their keys, and which tools use each
    List,
    /// Set your key for a profile. Without an option, it asks for the key
    Configure {
        /// A profile that `teamai models` lists
        id: String,
        #[command(flatten)]
        key: KeySource,
    },
    /// Point your tools at a profile
    Switch {
        /// A profile that `teamai models` lists
        id: String,
        /// Only these tools
        #[arg(long, value_name = "TOOL", value_delimiter = ',')]
        agent: Vec<String>,
        /// Start with this model, and not the profile's first
        #[arg(long)]
        model: Option<String>,
        /// Also overwrite fields that you changed since an earlier switch. Their file is backed up
        #[arg(long)]
        force: bool,
    },
    /// Give your tools back what they had before the first switch
    Restore {
        /// Only these tools
        #[arg(long, value_name = "TOOL", value_delimiter = ',')]
        agent: Vec<String>,
        /// Also restore a tool whose fields you changed. Those fields stay
        #[arg(long)]
        force: bool,
    },
    /// Start a tool with its gateway. Gemini CLI, Copilot, Antigravity and Muse Code need this
    Exec {
        /// The tool, if the program has another name
        #[arg(long, value_name = "TOOL")]
        agent: Option<String>,
        /// The tool's program, and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// Add a profile of your own
    Add {
        /// The new profile's id
        id: String,
        /// The gateway's address, without /v1
        #[arg(long, value_name = "URL")]
        base_url: String,
        /// The APIs that it speaks
        #[arg(long, required = true, value_delimiter = ',', value_parser = Protocol::NAMES.to_vec())]
        protocol: Vec<String>,
        /// The models that it serves. The first is the default
        #[arg(long, required = true, value_delimiter = ',')]
        model: Vec<String>,
        /// A name for display
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        key: KeySource,
    },
    /// Remove a profile of your own, and its key
    Remove {
        /// The profile's id
        id: String,
    },
}

#[derive(clap::Args, Default)]
#[group(multiple = false)]
pub(crate) struct KeySource {
    /// Read the key from this variable whenever it is needed
    #[arg(long, value_name = "VAR")]
    from_env: Option<String>,
    /// Read the key from stdin, and store it
    #[arg(long)]
    api_key_stdin: bool,
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let machine = context.machine;
    match command.unwrap_or(&Command::List) {
        Command::List => list(context),
        Command::Configure { id, key } => {
            let (install, catalog, _) = catalog(context)?;
            let key = key.read(id, &catalog, context)?;
            let formers = former_keys(id, context)?;
            store(id, &key, &catalog, context)?;
            let exit = match context.dry_run || users(id, context).is_empty() {
                true => Ok(Exit::Done),
                false => carry_out(&install, Switch::Again, false, context),
            };
            withdraw(formers, exit, context)
        }
        Command::Switch { id, agent, model, force } => {
            check_tools(agent, context)?;
            let (install, catalog, _) = catalog(context)?;
            let offered: Vec<&str> = catalog.get(id)?.models.iter().map(|own| &*own.id).collect();
            if let Some(model) = model.as_deref().filter(|model| !offered.contains(model)) {
                let help = format!("Choose one of: {}.", offered.join(", "));
                return Err(Error::failed(format!("`{id}` has no model `{model}`"), help));
            }
            let served = context.tools(&install)?;
            if let Some(tool) = agent.iter().find(|tool| !served.contains(&tool.as_str())) {
                let message = format!("{tool} is not installed, or is turned off");
                return Err(Error::refused(message, "Leave it out of --agent."));
            }
            if catalog.key(&Secrets::global(machine)?, id)?.is_none() {
                store(id, &KeySource::default().read(id, &catalog, context)?, &catalog, context)?;
            }
            let to = Switch::To { profile: id.clone(), model: model.clone(), tools: agent.clone() };
            carry_out(&install, to, *force, context)
        }
        Command::Restore { agent, force } => {
            check_tools(agent, context)?;
            let back = Switch::Back { tools: agent.clone(), force: *force };
            carry_out(&user_install(context)?, back, false, context)
        }
        Command::Exec { agent, command } => exec(agent.as_deref(), command, context),
        Command::Add { id, base_url, protocol, model, name, key } => {
            let (_, mut catalog, _) = catalog(context)?;
            let name = name.as_deref();
            let new = NewProfile { id, name, base_url, protocols: protocol, models: model };
            let key = key.given()?;
            catalog.add(machine, &new, context.dry_run)?;
            report_edit(context, "add", "Added", id);
            key.map_or(Ok(()), |key| store(id, &key, &catalog, context)).map(|()| Exit::Done)
        }
        Command::Remove { id } => {
            let ((_, mut catalog, _), tools) = (catalog(context)?, users(id, context).join(","));
            if !tools.is_empty() {
                let help = format!("Run `teamai models restore --agent {tools}` first.");
                return Err(Error::refused(format!("`{id}` is in use"), help));
            }
            let formers = former_keys(id, context)?;
            catalog.remove(machine, id, context.dry_run)?;
            context.errors(&catalog.problems);
            report_edit(context, "remove", "Removed", id);
            withdraw(formers, Ok(Exit::Done), context)
        }
    }
}

/// A profile has one key for each address that it has had.
fn former_keys(id: &str, context: &Context<'_>) -> Result<Vec<Withdrawal>> {
    let (secrets, start) = (Secrets::global(context.machine)?, format!("model:{id}:"));
    let keys = secrets.keys().filter(|key| key.starts_with(&start));
    Ok(keys.filter_map(|key| withdraw::begin(context, &secrets, key)).collect())
}

/// Takes former keys out of the tools' configs, even after a command that has failed.
fn withdraw(formers: Vec<Withdrawal>, mut exit: Outcome, context: &Context<'_>) -> Outcome {
    for former in formers {
        let withdrawn = withdraw::finish(context, former, &Secrets::global(context.machine)?)?;
        exit = exit.map(|exit| exit.and(withdrawn));
    }
    exit
}

fn report_edit(context: &Context<'_>, future: &str, past: &str, id: &str) {
    match context.dry_run {
        true => context.ui.info(format!("Would {future} the profile {id}")),
        false => context.ui.done(format!("{past} the profile {id}")),
    }
}

/// A gateway is set in a tool's own config, so it is the user scope's, wherever the command runs.
fn user_install(context: &Context<'_>) -> Result<Install> {
    let message = "model gateways belong to the user scope, which has no team";
    let help = "Run `teamai init REPO --scope user`.";
    Install::user(context.machine)?.ok_or_else(|| Error::refused(message, help))
}

/// Also prints the errors in the files that profiles come from.
fn catalog(context: &Context<'_>) -> Result<(Install, Catalog, Exit)> {
    let install = user_install(context)?;
    let team = install.team()?.team;
    let graph = Graph::new(&team);
    let catalog = Catalog::new(context.machine, &graph.select(&install.audience(&team)));
    let teams = team.problems.iter().filter(|problem| problem.source.path.ends_with("models.yaml"));
    let exit = context.errors(teams.chain(&catalog.problems));
    Ok((install, catalog, exit))
}

/// The tools that are switched to a profile.
fn users(id: &str, context: &Context<'_>) -> Vec<&'static str> {
    let uses = |tool: &&str| {
        Switched::of(context.machine, tool).is_ok_and(|state| state.is_some_and(|own| own.id == id))
    };
    gateways::TOOLS.iter().copied().filter(uses).collect()
}

/// With `force`, a switch to a profile overwrites fields that the member has changed.
fn carry_out(install: &Install, switch: Switch, force: bool, context: &Context<'_>) -> Outcome {
    let (command, profile) = match &switch {
        Switch::To { profile, .. } => ("models switch", Some(Address::new(Kind::Model, profile))),
        Switch::Back { .. } => ("models restore", None),
        _ => ("models configure", None),
    };
    let mut request = execute::only(PlanFilter::Models(switch));
    // Agents change with a switch, which is no approval of their new code.
    (request.automatic, request.diffs) = (true, context.ui.style.verbose);
    request.replace.extend(profile.filter(|_| force));
    execute::request(context, install, command, Confirm::Given, &request)
}

impl KeySource {
    fn given(&self) -> Result<Option<NewKey>> {
        if let Some(name) = &self.from_env {
            // What was given may be the key itself, so it is not repeated.
            let help = "Write it without `$`, as in `--from-env GATEWAY_KEY`.";
            return match is_variable_name(name) {
                true => Ok(Some(NewKey::Variable(name.clone()))),
                false => Err(Error::failed("--from-env takes the name of a variable", help)),
            };
        }
        let key = self.api_key_stdin.then(|| api_key(&text_or_stdin("-").unwrap_or_default()));
        Ok(key.transpose()?.map(NewKey::Value))
    }

    fn read(&self, id: &str, catalog: &Catalog, context: &Context<'_>) -> Result<NewKey> {
        let url = &catalog.get(id)?.base_url;
        match self.given()? {
            Some(key) => Ok(key),
            None if context.ui.interactive && !context.dry_run => {
                let typed = context.ui.ask_hidden(&format!("Your key for {url}:"));
                api_key(&typed.unwrap_or_default()).map(NewKey::Value)
            }
            None => Err(Error::refused(
                format!("`{id}` needs your key for {url}"),
                format!(
                    "Run `teamai models configure {id}` with --from-env VAR or --api-key-stdin."
                ),
            )),
        }
    }
}

fn store(id: &str, key: &NewKey, catalog: &Catalog, context: &Context<'_>) -> Result<()> {
    let (ui, url) = (context.ui, &catalog.get(id)?.base_url);
    if context.dry_run {
        ui.info(format!("Would set the key of {id}, for {url}"));
        return Ok(());
    }
    let kept = catalog.set_key(&mut Secrets::global(context.machine)?, id, key)?;
    ui.done(format!("The key of {id}, for {url}, is {}", key_words(Some(&kept))));
    if matches!(&kept, SecretStorage::Variable(name) if context.machine.variable(name).is_none()) {
        ui.warn("That variable is not set in this shell.");
    }
    Ok(())
}

fn key_words(kept: Option<&SecretStorage>) -> String {
    match kept {
        None => "not set".to_owned(),
        Some(SecretStorage::Variable(name)) => format!("read from {}", redact(name)),
        Some(SecretStorage::Keychain) => "in your keychain".to_owned(),
        Some(_) => "in a private file".to_owned(),
    }
}

fn list(context: &Context<'_>) -> Outcome {
    let (ui, (_, catalog, exit)) = (context.ui, catalog(context)?);
    let secrets = Secrets::global(context.machine)?;
    let mut entries = Vec::new();
    for (id, profile) in catalog.profiles() {
        let teams = catalog.team.iter().find(|resource| resource.address.name() == id);
        let (key, tools) = (catalog.key(&secrets, id)?, users(id, context));
        let namespace = teams.and_then(|resource| resource.namespace.as_deref());
        entries.push(json!({
            "resource": Address::new(Kind::Model, id), "id": id, "name": profile.name,
            "own": teams.is_none(), "namespace": namespace, "base_url": profile.base_url,
            "models": profile.models, "has_key": key.is_some(), "tools": tools,
        }));
        if ui.json {
            continue;
        }
        let from = if teams.is_some() { namespace.unwrap_or("root") } else { "your own file" };
        ui.line(format!("  [{id}] {}  →  {}  from {from}", profile.name, profile.base_url));
        for group in profile.models.chunk_by(|a, b| a.protocols == b.protocols) {
            let ids = commas(group.iter().map(|model| &model.id));
            let protocols = commas(group[0].protocols.iter().map(|own| own.name()));
            ui.line(format!("      models: {ids} ({protocols})"));
        }
        ui.line(format!("      key: {}", key_words(key.as_ref())));
        ui.labelled("      used by: ", tools.join(", "));
    }
    if !ui.json && entries.is_empty() && exit == Exit::Done {
        ui.line("No model profiles reach you. `teamai models add` makes one of your own.");
    }
    context.finish_as(exit, json!({"profiles": entries}))
}

fn exec(agent: Option<&str>, words: &[OsString], context: &Context<'_>) -> Outcome {
    let Some((program, arguments)) = words.split_first() else { return Ok(Exit::Done) };
    let named = std::path::Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
    let tool = agent.unwrap_or(&named);
    let known = gateways::TOOLS.contains(&tool);
    let state = known.then(|| Switched::of(context.machine, tool)).transpose()?.flatten();
    let state = state.ok_or_else(|| {
        let help = "Run `teamai models switch ID`, or name the tool with --agent.";
        Error::refused(format!("{tool} is not switched to a gateway"), help)
    })?;
    let launch = state.launch(context.machine, tool, arguments)?;
    if context.dry_run {
        context.ui.info(format!("Would start {tool} with {}", state.profile.base_url));
        return Ok(Exit::Done);
    }
    let mut command = std::process::Command::new(program);
    command.args(launch.arguments).current_dir(&context.machine.cwd);
    for (name, value) in launch.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    teamai_runtime::start(&mut command).map(Exit::Code).map_err(|error| {
        Error::caused(format!("cannot start {}", program.display()), error, "Check your PATH.")
    })
}
