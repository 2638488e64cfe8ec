//! Chooses the namespace of each new resource that `push` proposes.

use std::collections::btree_map::{BTreeMap, Entry};

use teamai_publish::Pushable;
use teamai_schemas::{About, Axis, Group};

use crate::prelude::*;
use crate::selection::{check_ids, check_known, readable};

#[derive(clap::Args)]
#[group(id = "placement", multiple = false)]
#[command(next_help_heading = "Where new resources go")]
pub(crate) struct Args {
    /// Into this namespace
    #[arg(long, value_name = "NAMESPACE")]
    role: Option<String>,
    /// Into this project's namespace for each type
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// At the shared root
    #[arg(long)]
    shared: bool,
}

/// The namespaces that these groups have on an axis, each once.
fn namespaces<'a>(groups: impl Iterator<Item = &'a Group>, axis: Axis) -> Vec<&'a str> {
    let all = groups.flat_map(|group| &group.namespaces);
    distinct(all.filter(|(own, _)| *own == axis).map(|(_, name)| name.as_str()))
}

/// Those that any role or project has.
pub(crate) fn declared(team: &Team, axis: Axis) -> Vec<&str> {
    namespaces(team.roles.iter().chain(&team.projects), axis)
}

/// Those of one project, which must exist.
pub(crate) fn of_project<'a>(id: &str, team: &'a Team, axis: Axis) -> Result<Vec<&'a str>> {
    check_ids("project", &[id.to_owned()], team)?;
    Ok(namespaces(team.projects.iter().filter(|project| project.id == id), axis))
}

pub(crate) fn place(
    args: &Args,
    items: &mut [Pushable],
    install: &Install,
    team: &Team,
    ui: &Ui,
) -> Result<()> {
    let mut decided: BTreeMap<Kind, Option<String>> = BTreeMap::new();
    for item in items.iter_mut().filter(|item| item.is_new && item.is_at_root()) {
        let kind = item.resource.kind();
        let Some(axis) = Axis::of(kind) else { continue };
        if let Err(problem) = readable(team, |problem| problem.about == About::Team) {
            let help =
                "Nothing was pushed. Ask for it to be fixed, or push only your edits by name.";
            return Err(Error::refused(format!("new resources cannot be placed: {problem}"), help));
        }
        // A rule in a folder that is a namespace is already where it belongs.
        let folder = item.resource.name().split_once('/').map(|(folder, _)| folder);
        if let Some(folder) = folder
            && declared(team, axis).contains(&folder)
            && args.role.as_ref().is_none_or(|own| own == folder)
        {
            continue;
        }
        if let Entry::Vacant(first) = decided.entry(kind) {
            first.insert(choose(kind, &candidates(args, axis, install, team)?, ui)?);
        }
        decided[&kind].iter().for_each(|name| item.place(name));
    }
    Ok(())
}

/// The namespaces that the flags allow, or without one, those that the member has.
fn candidates(args: &Args, axis: Axis, install: &Install, team: &Team) -> Result<Vec<String>> {
    let (noun, audience) = (format!("{} namespace", axis.key()), install.audience(team));
    let names = match (&args.role, &args.project) {
        _ if args.shared => Vec::new(),
        (Some(name), _) => {
            let has_groups = !team.roles.is_empty() || !team.projects.is_empty();
            if has_groups || name.contains(['/', '\\']) || name.starts_with('.') {
                check_known(&noun, std::slice::from_ref(name), &declared(team, axis))?;
            }
            vec![name.as_str()]
        }
        (_, Some(id)) => of_project(id, team, axis)?,
        _ => {
            let roles = team.roles.iter().filter(|role| audience.roles.contains(&role.id));
            let projects = team.projects.iter().filter(|own| audience.projects.contains(&own.id));
            namespaces(roles.chain(projects), axis)
        }
    };
    if let (Some(id), []) = (&args.project, &names[..]) {
        let help = "Use --role NAMESPACE or --shared.";
        return Err(Error::refused(format!("project {id} has no {noun}"), help));
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

/// Asks if there are several. `None` is the shared root.
fn choose(kind: Kind, candidates: &[String], ui: &Ui) -> Result<Option<String>> {
    if candidates.len() < 2 {
        return Ok(candidates.first().cloned());
    }
    let undecided = || {
        let (kinds, places) = (kind.plural(), candidates.join(", "));
        let message = format!("nothing was pushed: new {kinds} could go to {places}");
        Error::refused(message, "Choose with --role NAMESPACE, or --shared for the root.")
    };
    if !ui.interactive || ui.json {
        return Err(undecided());
    }
    ui.title(format!("Where do your new {} go?", kind.plural()));
    let choices = candidates.iter().map(|it| (it.as_str(), "")).chain([("the shared root", "")]);
    let index = ui.choose("Namespace:", &Vec::from_iter(choices)).ok_or_else(undecided)?;
    Ok(candidates.get(index).cloned())
}
