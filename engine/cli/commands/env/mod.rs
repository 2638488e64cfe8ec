//! `teamai env`: lists the team's variables, and stores the member's own values.

mod edit;
mod exec;

use clap::Subcommand;
use teamai_core::{Environment, Graph, SecretStorage, Secrets, ValueOrigin, Values, Withdrawal};
use teamai_runtime::Shell;
use teamai_schemas::{Body, did_you_mean, is_reserved_variable};

use crate::args::{is_variable_name, one_of, read_secret};
use crate::prelude::*;
use crate::survey::about;
use crate::withdraw;

/// List or edit the team's variables and secrets, or set your own values
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// In the list, show the team's values in full. Secrets and your own values are never shown
    #[arg(long, global = true)]
    reveal: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List what applies here, and where each value comes from
    List,
    Add(edit::Add),
    Remove(edit::Remove),
    /// Store your value on this machine. It is asked for, and is never an argument
    Set(Set),
    /// Forget your value
    Unset {
        /// The name of the secret or variable
        key: String,
        /// The value for every team
        #[arg(long)]
        global: bool,
    },
    Exec(exec::Args),
    /// Print this directory's variables for a shell to evaluate, without any secret
    Export {
        /// The syntax to print
        #[arg(long, default_value = "bash", value_parser = one_of(FORMS))]
        shell: Form,
    },
}

#[derive(clap::Args)]
struct Set {
    /// The name of a team's secret or variable
    key: String,
    /// Accepted only to explain that a value is never an argument.
    #[arg(hide = true)]
    value: Option<String>,
    /// Read the value from standard input
    #[arg(long)]
    stdin: bool,
    /// Store no value, and read this variable of yours whenever it is needed
    #[arg(long, value_name = "VAR", conflicts_with = "stdin")]
    from_env: Option<String>,
    /// For the secret of this name in every team
    #[arg(long)]
    global: bool,
}

/// The syntax of a shell, or with `None`, JSON.
type Form = Option<Shell>;
const FORMS: &[(&str, Form)] = &[
    ("bash", Some(Shell::Bash)),
    ("zsh", Some(Shell::Zsh)),
    ("fish", Some(Shell::Fish)),
    ("pwsh", Some(Shell::PowerShell)),
    ("json", None),
];

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    match &args.action {
        None | Some(Action::List) => list(args.reveal, context),
        Some(Action::Set(Set { value: Some(_), .. })) => Err(Error::failed(
            "a value is never an argument, where other users and your shell's history can see it",
            "Leave it out to be asked, or use --stdin or --from-env VAR.",
        )),
        Some(Action::Set(args)) => set(args, context),
        Some(Action::Add(args)) => edit::add(args, context),
        Some(Action::Remove(args)) => edit::remove(args, context),
        Some(Action::Unset { key, global }) => unset(key, *global, context),
        Some(Action::Exec(args)) => exec::run(args, context),
        Some(Action::Export { shell }) => export(*shell, context),
    }
}

fn kept_words(kept: &SecretStorage) -> String {
    match kept {
        SecretStorage::Keychain => "in the keychain".to_owned(),
        SecretStorage::Variable(name) => format!("read from {name}"),
        _ => "in a private file".to_owned(),
    }
}

fn list(reveal: bool, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    let (team, values) = (install.team()?.team, Values::of(context.machine, &install.remote)?);
    let graph = Graph::new(&team);
    let selection = install.select(context.machine, &graph, &team);
    let of = |kind| selection.delivered().filter(move |own| own.address.kind() == kind);
    let is_secret = |key: &str| of(Kind::Secret).any(|secret| secret.address.name() == key);
    let variables = of(Kind::Env).filter(|own| !is_secret(own.address.name()));

    let describe = |resource: &Resource| {
        let key = resource.address.name();
        let origin = match &resource.body {
            Body::Secret(_) => values.origin(key),
            _ => values.own(key).map(ValueOrigin::Team),
        };
        let (source, words) = match (origin, &resource.body) {
            _ if is_reserved_variable(key) => {
                ("ignored", "ignored: the name is reserved".to_owned())
            }
            (Some(ValueOrigin::Team(kept)), _) => {
                ("member", format!("yours, {}", kept_words(&kept)))
            }
            (Some(ValueOrigin::Global(kept)), _) => {
                ("global", format!("yours for all teams, {}", kept_words(&kept)))
            }
            (Some(_), _) => ("environment", "from your environment".to_owned()),
            (None, Body::Secret(secret)) => {
                ("unset", format!("not set{}", clause("; get one at ", secret.url.as_ref(), "")))
            }
            (None, _) => ("team", about(resource, reveal)),
        };
        (key.to_owned(), resource.address.kind() == Kind::Secret, source, words)
    };
    let rows: Vec<_> = variables.chain(of(Kind::Secret)).map(describe).collect();
    if ui.json {
        let row = |(key, secret, source, words): &(String, bool, &str, String)| json!({"key": key, "secret": secret, "source": source, "value": (*source == "team").then_some(words)});
        ui.print_report(json!({"env": rows.iter().map(row).collect::<Vec<_>>()}))?;
    } else {
        for (title, secret) in [("Variables", false), ("Secrets", true)] {
            let own = rows.iter().filter(|row| row.1 == secret);
            ui.titled_table(title, own.map(|it| vec![it.0.clone(), it.3.clone(), String::new()]));
        }
        if let Some((key, ..)) = rows.iter().find(|row| row.2 == "unset") {
            ui.info(format!("Store a value with `teamai env set {key}`."));
        } else if rows.is_empty() {
            ui.line("The team has no variables or secrets for you here.");
        }
    }
    Ok(context.errors(selection.problems.iter().filter(|it| it.source.path.starts_with("env/"))))
}

fn store(global: bool, context: &Context<'_>) -> Result<Secrets> {
    match global {
        true => Secrets::global(context.machine),
        false => Secrets::of_team(context.machine, &context.install()?.remote),
    }
}

/// Checks a variable's name. The error does not repeat it: it may be `KEY=value`, typed by habit.
fn check_name(name: &str) -> Result<()> {
    let valid = is_variable_name(name);
    let help = "Give the name alone: letters, digits and `_`, with no digit first.";
    valid.then_some(()).ok_or_else(|| Error::failed("that is not the name of a variable", help))
}

fn set(args: &Set, context: &Context<'_>) -> Outcome {
    let (key, from_env, global) = (args.key.as_str(), args.from_env.as_deref(), args.global);
    [key].into_iter().chain(from_env).try_for_each(check_name)?;
    if is_reserved_variable(key) {
        return Err(Error::failed(
            format!("{key} is reserved, since it controls the shell"),
            "Set it in your own profile.",
        ));
    }
    let (ui, mut secrets) = (context.ui, store(global, context)?);
    let whom = if global { "all teams" } else { "this team" };
    if context.dry_run {
        ui.done(format!("Would store your value of {key} for {whom}"));
        return Ok(Exit::Done);
    }
    let is_first = secrets.usable(key).is_none();
    let read = || read_secret(key, args.stdin, "--stdin or --from-env VAR", ui);
    let value = if from_env.is_none() { read()? } else { String::new() };
    let former = former_value(&secrets, key, context);
    let kept = match from_env {
        Some(name) => secrets.refer(key, name).map(|()| SecretStorage::Variable(name.into()))?,
        None => secrets.set(key, &value)?,
    };
    ui.done(format!("Your value of {key} for {whom} is {}", kept_words(&kept)));
    if let Some(variable) = from_env.filter(|_| secrets.get(key).is_none()) {
        ui.warn(format!("{variable} is not set in this shell."));
    }
    // Where that cannot be planned, the uses wait for `teamai approve`.
    let bind = |install| context.locked(&install, |state| state.bind_value(key));
    let bound = is_first.then(|| context.install().and_then(bind).ok()).flatten();
    for it in bound.into_iter().flatten() {
        ui.info(format!("{} {}.", it.resource, it.what));
    }
    let exit = former.map_or(Ok(Exit::Done), |it| withdraw::finish(context, it, &secrets))?;
    advise(key, global, context);
    Ok(exit)
}

fn former_value(secrets: &Secrets, key: &str, context: &Context<'_>) -> Option<Withdrawal> {
    let mut former = withdraw::begin(context, secrets, key)?;
    let install = context.install().ok().filter(|it| secrets.is_for(&it.remote));
    if let Some(revision) = install.and_then(|install| install.team().ok()) {
        let has =
            |kind| revision.team.resources.iter().any(|it| it.address == Address::new(kind, key));
        former.is_secret = has(Kind::Secret) || !has(Kind::Env);
    }
    Some(former)
}

/// Says what the new value will do here, if anything.
fn advise(key: &str, global: bool, context: &Context<'_>) {
    let Ok(revision) = context.install().and_then(|install| install.team()) else { return };
    let resources = &revision.team.resources;
    let declares = |own: &&Resource| {
        own.address.kind() == Kind::Secret || (!global && own.address.kind() == Kind::Env)
    };
    let declared = resources.iter().filter(declares).map(|own| own.address.name());
    let used = |own: &Resource| matches!(&own.body, Body::Server(server) if server.transport.variables().iter().any(|name| name == key));
    if resources.iter().any(used) {
        context.ui.info("Run `teamai pull` to pass it on to the MCP servers that need it.");
    } else if !declared.clone().any(|name| name == key) {
        let meant = clause(" Did you mean ", did_you_mean(key, declared), "?");
        let what = if global { "secret" } else { "variable or secret" };
        context.ui.warn(format!("This team has no {what} {key}, so nothing here uses it.{meant}"));
    }
}

fn unset(key: &str, global: bool, context: &Context<'_>) -> Outcome {
    check_name(key)?;
    let mut stores = match store(global, context) {
        Err(Error::NotJoined) => left_behind(context)?,
        store => vec![store?],
    };
    stores.retain(|secrets| secrets.kept(key).is_some());
    if stores.is_empty() {
        let other = if global {
            "Leave out --global for this team's."
        } else {
            "Add --global for the one for all teams."
        };
        return Err(Error::failed(format!("you have no value of {key} there"), other));
    }
    if context.dry_run {
        context.ui.done(format!("Would forget your value of {key}"));
        return Ok(Exit::Done);
    }
    let mut exit = Exit::Done;
    for secrets in &mut stores {
        let former = former_value(secrets, key, context);
        secrets.unset(key)?;
        context.ui.done(format!("Forgot your value of {key}"));
        exit =
            exit.and(former.map_or(Ok(Exit::Done), |it| withdraw::finish(context, it, secrets))?);
    }
    Ok(exit)
}

/// The stores of the teams that the member has left, which an uninstall keeps.
fn left_behind(context: &Context<'_>) -> Result<Vec<Secrets>> {
    let installs = Install::all(context.machine).into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut stores = Secrets::all(context.machine).into_iter().collect::<Result<Vec<_>, _>>()?;
    stores
        .retain(|it| !it.is_global() && !installs.iter().any(|install| it.is_for(&install.remote)));
    if stores.is_empty() { Err(Error::NotJoined) } else { Ok(stores) }
}

fn export(form: Form, context: &Context<'_>) -> Outcome {
    let (ui, found) = (context.ui, Environment::for_command(context.machine)?.unwrap_or_default());
    let (private, public): (Vec<_>, Vec<_>) =
        found.settings.iter().partition(|(_, own)| own.private);
    let public = public.iter().map(|(key, own)| (key.as_str(), own.value.as_str()));
    match form.filter(|_| !ui.json) {
        Some(shell) => {
            ui.print_exactly(&String::from_iter(public.map(|(key, it)| shell.export(key, it))))
        }
        None => ui.print_json(&Value::from_iter(public))?,
    }
    if !private.is_empty() {
        let keys = commas(private.iter().map(|(key, _)| key));
        ui.info(format!("Not printed: {keys}. `teamai env exec -- COMMAND` passes them on."));
    }
    Ok(Exit::Done)
}
