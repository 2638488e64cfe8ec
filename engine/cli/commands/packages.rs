//! `teamai packages`: installs and declares npm packages and plugins.

use teamai_core::{Declared, Installation, Packages};
use teamai_documents::Entry;
use teamai_plans::{EffectState, Plan};
use teamai_publish::Drafts;
use teamai_schemas::Package;

use super::drafts;
use crate::attention::{PACKAGES_NOTE, drop_note};
use crate::execute;
use crate::prelude::*;

const SETTINGS: &str = "teamai.yaml";

/// Install the npm packages and Claude Code plugins that the team declares
///
/// It also removes the plugins that the team has dropped. No other command does either. This one does not fetch, so it installs what the last plan or
/// pull named.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Do not ask
    #[arg(short, long, global = true)]
    yes: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install one package, and draft its addition to teamai.yaml
    Install(NewPackage),
    /// List the team's packages, and which of them are installed
    List,
}

#[derive(clap::Args)]
struct NewPackage {
    /// An npm NAME or NAME@VERSION, or PLUGIN@MARKETPLACE. Without it, all that is declared
    name: Option<String>,
    /// Install the npm package for the whole machine, not into this project
    #[arg(short, long, requires = "name")]
    global: bool,
    /// The npm registry that has it
    #[arg(long, value_name = "URL", requires = "name")]
    registry: Option<String>,
    /// NAME@X is an npm package and its version
    #[arg(long, requires = "name")]
    npm: bool,
    /// NAME@X is a Claude Code plugin and its marketplace
    #[arg(long, requires = "name", conflicts_with_all = ["npm", "global", "registry"])]
    claude: bool,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    match &args.command {
        Some(Command::List) => list(&install, context),
        Some(Command::Install(new @ NewPackage { name: Some(name), .. })) => {
            add(name, new, &install, context)
        }
        _ => install_all(args.yes, &install, context),
    }
}

fn install_all(yes: bool, install: &Install, context: &Context<'_>) -> Outcome {
    let (ui, packages) = (context.ui, Packages::of(context.machine, install));
    let team = install.team()?.team;
    let installation = packages.plan(&team, None)?;
    let nothing = installation.plan.effects.is_empty() && !installation.plan.incomplete();
    let plan = if nothing && !ui.json {
        let none = packages.list(&team)?.is_empty();
        ui.done(if none { "The team declares no packages" } else { "Nothing is left to install" });
        installation.plan
    } else {
        carry_out(&packages, installation, ui.interactive && !yes, context)?
    };
    if ui.json {
        ui.print_json(&plan)?;
    }
    if exit_of(&plan) == Exit::Done && !context.dry_run {
        drop_note(install, PACKAGES_NOTE);
    }
    Ok(exit_of(&plan))
}

/// Shows the plan and runs it. Under `--json`, printing what it returns is left to the caller.
fn carry_out(
    packages: &Packages<'_>,
    installation: Installation,
    ask: bool,
    context: &Context<'_>,
) -> Result<Plan> {
    let ui = context.ui;
    let asks = ask && !context.dry_run && installation.plan.pending();
    ui.problems(&installation.plan.problems);
    if !ui.json {
        ui.print(&teamai_plans::text(&installation.plan, &ui.style));
    }
    if context.dry_run {
        return Ok(installation.plan);
    }
    if asks {
        execute::ask(ui, "Install?", "--yes", "nothing was installed")?;
    }
    let plan = packages.install(installation, |effect| {
        ui.working(&format!("Running {} for {}", effect.command[0], effect.resource.name()))
    })?;
    if !ui.json {
        ui.print(&teamai_plans::effects_outcome(&plan, &ui.style));
    }
    Ok(plan)
}

fn exit_of(plan: &Plan) -> Exit {
    let well = |state| matches!(state, EffectState::Planned | EffectState::Done);
    let whole = !plan.incomplete() && plan.effects.iter().all(|effect| well(effect.state));
    Exit::done_if(whole)
}

/// One item of a list under `packages:`.
struct Item {
    list: &'static [&'static str],
    address: Address,
    value: Value,
}

/// Installs first, so that only a package that exists is proposed to the team.
fn add(name: &str, new: &NewPackage, install: &Install, context: &Context<'_>) -> Outcome {
    let (packages, drafts) = (Packages::of(context.machine, install), Drafts::of(install));
    let declare = |dry_run| {
        let mut addresses = Vec::new();
        let edited = drafts.edit_yaml(SETTINGS, dry_run, |settings| {
            let items = items(name, new, &settings["packages"], &packages)?;
            addresses.extend(items.iter().map(|item| item.address.clone()));
            Ok(items.into_iter().rev().map(entry).collect())
        });
        edited.map(|edited| (edited, addresses))
    };
    let (mut edited, addresses) = declare(true)?;
    edited.check()?;
    let team = edited.team();
    let installation = packages.plan(&team, Some(&addresses))?;
    let planned =
        |address: &Address| installation.plan.effects.iter().any(|it| it.resource == *address);
    if !addresses.first().is_some_and(planned)
        && let Some(problem) = Packages::problems(&team).pop()
    {
        return Err(Box::new(problem).into());
    }
    let plan = carry_out(&packages, installation, false, context)?;
    let exit = exit_of(&plan);
    if exit == Exit::Done && !context.dry_run {
        (edited, _) = declare(false)?;
    }
    if context.ui.json {
        let draft = (exit == Exit::Done).then(|| drafts::edit_as_json(&edited));
        context.ui.print_json(&extended(plan, json!({"draft": draft})))?;
    } else if exit == Exit::Done {
        drafts::report(&edited, &format!("Declared {name}"), context)?;
    } else {
        context.ui.info(format!("{SETTINGS} is as it was."));
    }
    Ok(exit)
}

fn entry(item: Item) -> (Entry, Option<Value>) {
    let name = item.value["name"].as_str().unwrap_or_default();
    (crate::yaml::item(&[&["packages"], item.list].concat(), "name", name), Some(item.value))
}

/// The package, and after a plugin its marketplace. What is `declared` of them already stays.
fn items(
    text: &str,
    new: &NewPackage,
    declared: &Value,
    packages: &Packages<'_>,
) -> Result<Vec<Item>> {
    let item = |list: &'static [&'static str], prefix: &str, name: &str| {
        let known = list.iter().fold(declared, |value, key| &value[key]).as_array();
        let known = known.into_iter().flatten().find(|item| item["name"] == name).cloned();
        let address = Address::new(Kind::Package, &format!("{prefix}{name}"));
        Item { list, address, value: known.unwrap_or_else(|| json!({"name": name})) }
    };
    // The `@` of a scope is no separator.
    let at = text.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    let (name, suffix) = at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
    let says_npm = new.npm || new.global || new.registry.is_some();
    if new.claude || !(says_npm || suffix.is_empty() || name.starts_with('@')) {
        let mut market = item(&["claude", "marketplaces"], "marketplace/", suffix);
        if market.value["repo"].is_null()
            && let Some((repo, git_ref)) = packages.marketplace(suffix)
        {
            market.value["repo"] = json!(repo);
            git_ref.into_iter().for_each(|name| market.value["ref"] = json!(name));
        }
        if !market.value["repo"].is_null() {
            return Ok(vec![item(&["claude", "plugins"], "", text), market]);
        }
        if new.claude || !is_version(suffix) {
            return Err(unknown_marketplace(text, suffix, new.claude));
        }
    }
    // A path or a URL would mean something else on a teammate's machine, or nothing.
    let plain = name.strip_prefix('@').map_or(name.to_owned(), |it| it.replacen('/', "", 1));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    if plain.is_empty() || plain.starts_with(['.', '-']) || !plain.chars().all(is_allowed) {
        return Err(Error::refused(
            "that is not the name of an npm package",
            "Write NAME, @SCOPE/NAME or NAME@VERSION.",
        ));
    }
    let mut package = item(&["npm"], "", name);
    if !suffix.is_empty() {
        package.value["version"] = json!(suffix);
    }
    if new.global {
        package.value["global"] = json!(true);
    }
    new.registry.iter().for_each(|url| package.value["registry"] = json!(url));
    Ok(vec![package])
}

fn is_version(text: &str) -> bool {
    let number = text.trim_start_matches('v');
    ["latest", "next"].contains(&text)
        || number.starts_with(|c: char| c.is_ascii_digit() || "^~<>=*".contains(c))
}

fn unknown_marketplace(text: &str, market: &str, is_plugin: bool) -> Error {
    if market.is_empty() {
        return Error::refused(
            format!("`{text}` names no marketplace"),
            "Write PLUGIN@MARKETPLACE.",
        );
    }
    let fix = "add its git repo with `claude plugin marketplace add REPO`, then run this again.";
    if is_plugin {
        let message =
            format!("neither the team nor Claude Code has a repo for the marketplace `{market}`");
        return Error::refused(message, format!("First {fix}"));
    }
    Error::refused(
        format!("`{market}` is neither a version nor a known marketplace"),
        format!("For an npm tag, add --npm. For a marketplace, {fix}"),
    )
}

fn list(install: &Install, context: &Context<'_>) -> Outcome {
    let (ui, team) = (context.ui, install.team()?.team);
    let declared = Packages::of(context.machine, install).list(&team)?;
    let problems = Packages::problems(&team);
    let exit = context.errors(&problems);
    if ui.json {
        let entry = |declared: &Declared| {
            let (kind, wanted) = describe(&declared.package);
            extended(declared, json!({"kind": kind, "wanted": wanted}))
        };
        ui.print_report(json!({"packages": declared.iter().map(entry).collect::<Vec<_>>()}))?;
    } else if declared.is_empty() && problems.is_empty() {
        ui.line("The team declares no packages. Add one with `teamai packages install NAME`.");
    } else {
        let row = |declared: &Declared| {
            let (kind, wanted) = describe(&declared.package);
            let state = match (&declared.version, declared.installed) {
                (Some(version), _) => format!("installed {version}"),
                (None, installed) => if installed { "installed" } else { "missing" }.to_owned(),
            };
            let place = clause("in ", declared.directory.as_ref().map(|it| ui.path(it)), "");
            cells(&[&declared.resource, &kind, &wanted.unwrap_or_default(), &state, &place])
        };
        ui.table(declared.iter().map(row));
    }
    Ok(exit)
}

/// Its kind, and the version that the team asks for.
fn describe(package: &Package) -> (&'static str, Option<String>) {
    let (kind, wanted) = match package {
        Package::Npm { version, .. } => ("npm", Some(version)),
        Package::Marketplace { git_ref, .. } => ("marketplace", git_ref.as_ref()),
        Package::Plugin { version, .. } => ("plugin", version.as_ref()),
    };
    (kind, wanted.map(|text| teamai_schemas::redact(text).into_owned()))
}
