//! Chooses the namespace of each new resource that `push` proposes.

use std::collections::BTreeMap;

use teamai_base::Error;
use teamai_core::Install;
use teamai_publish::Pushable;
use teamai_schemas::{About, Axis, Group, Kind, Team};

use crate::context::Context;
use crate::selection::{check_ids, unknown};
use crate::words::distinct;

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
pub(crate) fn namespaces<'a>(groups: impl Iterator<Item = &'a Group>, axis: Axis) -> Vec<&'a str> {
    let all = groups.flat_map(|group| &group.namespaces);
    distinct(all.filter(|(own, _)| *own == axis).map(|(_, name)| name.as_str()))
}

pub(crate) fn place(
    args: &Args,
    items: &mut [Pushable],
    install: &Install,
    team: &Team,
    context: &Context<'_>,
) -> Result<(), Error> {
    let mut decided: BTreeMap<Kind, Option<String>> = BTreeMap::new();
    for item in items.iter_mut().filter(|item| item.is_new && item.is_at_root()) {
        let kind = item.resource.kind();
        let Some(axis) = Axis::of(kind) else { continue };
        if let Some(problem) =
            team.problems.iter().find(|own| own.is_error() && own.about == About::Team)
        {
            let help =
                "Nothing was pushed. Ask for it to be fixed, or push only your edits by name.";
            return Err(Error::refused(format!("new resources cannot be placed: {problem}"), help));
        }
        // A rule in a folder that is a namespace is already where it belongs.
        let folder = item.resource.name().split_once('/').map(|(folder, _)| folder);
        let declared = namespaces(team.roles.iter().chain(&team.projects), axis);
        if folder.is_some_and(|folder| {
            declared.contains(&folder) && args.role.as_ref().is_none_or(|own| own == folder)
        }) {
            continue;
        }
        let namespace = match decided.get(&kind) {
            Some(known) => known.clone(),
            None => namespace(args, kind, axis, install, team, context)?,
        };
        namespace.iter().for_each(|name| item.place(name));
        decided.insert(kind, namespace);
    }
    Ok(())
}

/// `None` is the shared root.
fn namespace(
    args: &Args,
    kind: Kind,
    axis: Axis,
    install: &Install,
    team: &Team,
    context: &Context<'_>,
) -> Result<Option<String>, Error> {
    let noun = format!("{} namespace", axis.key());
    let audience = install.audience(team);
    let candidates = match (&args.role, &args.project) {
        _ if args.shared => return Ok(None),
        (Some(name), _) => {
            let declared = namespaces(team.roles.iter().chain(&team.projects), axis);
            let free = team.roles.is_empty()
                && team.projects.is_empty()
                && !name.contains(['/', '\\'])
                && !name.starts_with('.');
            return match free || declared.contains(&name.as_str()) {
                true => Ok(Some(name.clone())),
                false => Err(unknown(&noun, name, declared)),
            };
        }
        (_, Some(id)) => {
            check_ids("project", std::slice::from_ref(id), &team.projects, team)?;
            let own = namespaces(team.projects.iter().filter(|project| project.id == *id), axis);
            if own.is_empty() {
                return Err(Error::refused(
                    format!("project {id} has no {noun}"),
                    "Use --role NAMESPACE or --shared.",
                ));
            }
            own
        }
        _ => {
            let roles = team.roles.iter().filter(|role| audience.roles.contains(&role.id));
            namespaces(
                roles.chain(team.projects.iter().filter(|own| audience.projects.contains(&own.id))),
                axis,
            )
        }
    };
    if candidates.len() < 2 {
        return Ok(candidates.first().map(|name| (*name).to_owned()));
    }
    let undecided = || {
        let (kinds, places) = (kind.plural(), candidates.join(", "));
        let message = format!("nothing was pushed: new {kinds} could go to {places}");
        Error::refused(message, "Choose with --role NAMESPACE, or --shared for the root.")
    };
    if !context.ui.interactive || context.ui.json {
        return Err(undecided());
    }
    context.ui.title(format!("Where do your new {} go?", kind.plural()));
    let choices = Vec::from_iter(candidates.iter().chain(&["the shared root"]).map(|it| (*it, "")));
    let index = context.ui.choose("Namespace:", &choices).ok_or_else(undecided)?;
    Ok(candidates.get(index).map(|name| (*name).to_owned()))
}
