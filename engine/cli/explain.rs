//! Explains why the member has a resource or does not, for `why`, `skill show` and the agent's tool.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use teamai_base::real_path;
use teamai_core::{Graph, Placement};
use teamai_plans::{Action, Reason};
use teamai_providers::Support;

use crate::prelude::*;
use crate::selection::unknown;
use crate::survey::{Survey, about, is_placed};

pub(crate) fn explain(subject: &str, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let (survey, (addresses, path)) = find(subject, context)?;
    ui.mask_secrets(context.machine);
    let team = &survey.revision.team;
    let graph = Graph::new(team);
    let selection = survey.install.select(context.machine, &graph, team);
    let description = |address: &Address| {
        let defined = team.resources.iter().filter(|resource| resource.address == *address);
        let resource = selection.delivered().find(|resource| resource.address == *address);
        resource.into_iter().chain(defined).next().map(|resource| about(resource, false))
    };
    if ui.json {
        let entry = |address: &Address| {
            let explained = graph.explain(&selection, address).map(|it| json!(it));
            let bare = json!({"resource": address, "delivered": address.kind() == Kind::Builtin});
            let (places, notices) =
                (survey.places(address), Vec::from_iter(survey.notices(address)));
            let more =
                json!({"description": description(address), "places": places, "notices": notices});
            extended(explained.unwrap_or(bare), more)
        };
        let resources = Value::from_iter(addresses.iter().map(entry));
        return context.finish(json!({"resources": resources, "path": path}));
    }
    if let (Some(path), true) = (&path, addresses.is_empty()) {
        ui.line(format!("{} is yours: teamai delivers nothing there.", ui.path(path)));
    }
    for address in &addresses {
        match graph.explain(&selection, address) {
            Some(explanation) => {
                let clashes = explanation.definitions.iter().any(|definition| definition.clashes);
                let verdict = match (explanation.delivered, survey.places(address).is_empty()) {
                    (true, true) if address.kind() == Kind::Model => {
                        "is offered to you; `teamai models switch` points your tools at it"
                    }
                    (true, true) if is_placed(address) => {
                        "is selected for you, but none of your tools gets it"
                    }
                    (true, _) => "is selected for you",
                    (false, _) if clashes => "is held by a clash",
                    (false, _) => "does not reach you",
                };
                let enforced = if explanation.enforced { ", and the team enforces it" } else { "" };
                ui.title(format!("{address} {verdict}{enforced}"));
                let about = description(address).filter(|text| !text.is_empty());
                about.into_iter().for_each(|text| ui.table([vec![text]]));
                for definition in &explanation.definitions {
                    let mark = if definition.delivered { '✔' } else { '✖' };
                    ui.line(format!("  {mark} {}: {}", definition.source, definition.because));
                }
                explanation.relations.iter().for_each(|relation| ui.line(format!("  {relation}")));
            }
            None => ui.title(match Support::of(address) {
                Some(own) => format!("{address} is built in: {}", own.purpose()),
                None => format!("{address} is no longer in the team repo"),
            }),
        }
        print_places(address, &survey, context);
    }
    Ok(Exit::Done)
}

/// The addresses that the argument stands for, and its path if it is one.
type Subjects = (BTreeSet<Address>, Option<PathBuf>);

/// A tool in a project also loads what the user scope delivered, so that is asked next.
fn find(subject: &str, context: &Context<'_>) -> Result<(Survey, Subjects)> {
    let survey = Survey::take(context)?;
    let found = subjects(subject, &survey, context);
    let names_any = |found: &Result<Subjects, _>| found.as_ref().is_ok_and(|it| !it.0.is_empty());
    if survey.install.workspace.is_some() && !names_any(&found) {
        let machine = &Machine { cwd: context.machine.home.clone(), ..context.machine.clone() };
        let user = match Survey::take(&Context { machine, ..*context }) {
            Err(Error::NotJoined) => return Ok((survey, found?)),
            user => user?,
        };
        let inherited = subjects(subject, &user, context);
        if names_any(&inherited) {
            context.ui.info("This comes from the user scope, not from this project.");
            return Ok((user, inherited?));
        }
    }
    Ok((survey, found?))
}

fn subjects(text: &str, survey: &Survey, context: &Context<'_>) -> Result<Subjects> {
    let team = &survey.revision.team;
    let defined = team.resources.iter().map(|resource| &resource.address);
    let removed = team.tombstones.iter().map(|tombstone| &tombstone.address);
    let known = BTreeSet::from_iter(defined.chain(removed).chain(survey.placements.keys()));
    let matching = |fits: &dyn Fn(&Address) -> bool| -> BTreeSet<Address> {
        known.iter().copied().filter(|a| fits(a)).cloned().collect()
    };
    let exact = matching(&|address| address.to_string() == text);
    if !exact.is_empty() {
        return Ok((exact, None));
    }
    let machine = context.machine;
    let in_home = text.strip_prefix("~/").map(|rest| machine.home.join(rest));
    let path = real_path(&in_home.unwrap_or_else(|| machine.cwd.join(text)));
    let placed = matching(&|address| {
        survey.places(address).iter().any(|place| place.path.starts_with(&path))
    });
    let named = matching(&|address| {
        let mut own = team.resources.iter().filter(|it| it.address == *address);
        address.name() == text || own.any(|it| Path::new(text).starts_with(&it.source.path))
    });
    match (placed.is_empty(), named.is_empty()) {
        (true, false) => Ok((named, None)),
        (true, true) if !path.exists() => {
            let is_named = |own: &Address| own.name() == text || own.to_string() == text;
            let own = survey.local.iter().find(|local| is_named(&local.resource));
            Ok((placed, Some(own.ok_or_else(|| unknown("resource", text, &known))?.path.clone())))
        }
        _ => Ok((placed, Some(path))),
    }
}

fn print_places(address: &Address, survey: &Survey, context: &Context<'_>) {
    // A skill is shown as its folder, and a document once for all its entries.
    let copies = grouped(survey.places(address).iter().map(|place| {
        let mut folders = place.path.ancestors().skip(1).filter(|_| address.kind() == Kind::Skill);
        (folders.find(|folder| folder.ends_with(address.name())).unwrap_or(&place.path), place)
    }));
    let row = |(path, places): (&&Path, &Vec<&Placement>)| {
        let changes = places.iter().filter_map(|place| place.action.zip(place.reason));
        let state = match changes.max_by_key(|(action, _)| *action) {
            None => "up to date".to_owned(),
            Some((Action::Create, Reason::New)) => "comes with the next pull".to_owned(),
            Some((Action::Delete, Reason::NotDelivered)) => "goes with the next pull".to_owned(),
            Some((Action::Keep, reason)) => format!("kept: {}", reason.words()),
            Some((Action::Hold, reason)) => format!("held: {}", reason.words()),
            Some((_, reason)) => format!("pending: {}", reason.words()),
        };
        vec![places[0].tools.join(", "), context.ui.path(path), state]
    };
    let mut rows: Vec<_> = copies.iter().map(row).collect();
    rows.sort();
    context.ui.table(rows);
    for notice in survey.notices(address) {
        let tools = notice.tools.iter().map(|tool| format!(" in {tool}")).collect::<String>();
        let label = if notice.skipped { "skipped" } else { "note" };
        context.ui.line(format!("  {label}{tools}: {}", notice.message));
    }
    let about = |problem: &&teamai_schemas::Problem| matches!(&problem.about, teamai_schemas::About::Resource { address: a, .. } if a == address);
    context.ui.problems(survey.plan.problems.iter().filter(about));
}
