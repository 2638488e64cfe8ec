//! What `roles`, `projects`, `tags`, `skill exclude` and `init` share: checking a choice and saving it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::{Config, Graph, Install, Selection};
use teamai_providers::{PROVIDERS, provider};
use teamai_schemas::{About, Address, Group, Problem, Source, TOOL_IDS, Team};

use crate::context::{Context, Exit, Outcome};
use crate::fetch;
use crate::words::{commas, suggestion};

pub(crate) fn unknown<'a>(
    noun: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str> + Clone,
) -> Error {
    let mut all: Vec<&str> = known.clone().into_iter().collect();
    all.dedup();
    let help = match suggestion(name, known) {
        Some(help) => help,
        None if all.is_empty() => format!("The team has no {noun}s."),
        None if all.len() > 20 => "`teamai list` shows what there is.".to_owned(),
        None => format!("Choose from: {}.", all.join(", ")),
    };
    Error::failed(format!("there is no {noun} `{name}`"), help)
}

pub(crate) fn check_ids(
    noun: &str,
    ids: &[String],
    groups: &[Group],
    team: &Team,
) -> Result<(), Error> {
    let Some(id) = ids.iter().find(|id| !groups.iter().any(|group| group.id == **id)) else {
        return Ok(());
    };
    let known = groups.iter().map(|group| group.id.as_str());
    Err(unreadable(team, About::Team).unwrap_or_else(|| unknown(noun, id, known)))
}

/// A name that seems unknown may well be in a file that cannot be read.
pub(crate) fn unreadable(team: &Team, about: About) -> Option<Error> {
    let problem = team.problems.iter().find(|problem| problem.is_error() && problem.about == about);
    problem.map(|problem| Box::new(problem.clone()).into())
}

pub(crate) fn check_tools(ids: &[String], context: &Context<'_>) -> Result<(), Error> {
    for id in ids.iter().filter(|id| provider(id).is_none()) {
        if !TOOL_IDS.contains(&id.as_str()) {
            return Err(unknown("tool", id, PROVIDERS.iter().map(|tool| tool.id())));
        }
        context.ui.warn(format!("This version delivers nothing to {id}."));
    }
    Ok(())
}

/// The team, once `check` accepts it. A choice that fails may be newer than the last fetch, so the
/// team is then fetched and checked again.
pub(crate) fn checked_team(
    install: &Install,
    context: &Context<'_>,
    check: impl Fn(&Team) -> Result<(), Error>,
) -> Result<Team, Error> {
    let attempt =
        || install.team().and_then(|revision| check(&revision.team).map(|()| revision.team));
    attempt().or_else(|_| fetch::online(context, install, false, attempt))
}

/// Saves a choice, and says what it will change.
pub(crate) fn choose(
    mut install: Install,
    team: &Team,
    context: &Context<'_>,
    words: &str,
    edit: impl FnOnce(&Config) -> Vec<(&'static str, Value)>,
) -> Outcome {
    let (ui, graph) = (context.ui, Graph::new(team));
    let before = install.select(context.machine, &graph, team);
    install.configure(context.machine, context.dry_run, edit)?;
    let after = install.select(context.machine, &graph, team);

    let is_new = |problem: &&Problem| {
        problem.is_error()
            && !before.problems.iter().any(|old| old.to_string() == problem.to_string())
    };
    let problems: Vec<Problem> = after.problems.iter().filter(is_new).cloned().collect();
    let [had, has] = [&before, &after].map(sources);
    let gained: Vec<&Address> = has.keys().copied().filter(|a| !had.contains_key(a)).collect();
    let changed: Vec<&Address> =
        has.keys().copied().filter(|a| had.get(a).is_some_and(|old| *old != has[a])).collect();
    // What clashes is held, not removed.
    let clashes = |address: &Address| {
        let mut definitions =
            graph.explain(&after, address).into_iter().flat_map(|e| e.definitions);
        definitions.any(|definition| definition.clashes)
    };
    let lost: Vec<&Address> =
        had.keys().copied().filter(|a| !has.contains_key(a) && !clashes(a)).collect();

    context.saved(words);
    ui.problems(&problems);
    if ui.json {
        let saved = !context.dry_run;
        return context.finish(json!({"saved": saved, "gained": gained, "changed": changed, "lost": lost, "problems": problems}));
    }
    let groups = [("gain", gained), ("swap", changed), ("lose", lost)];
    let row = |(verb, addresses): &(&str, Vec<&Address>)| {
        let count = addresses.len();
        (count > 0).then(|| vec![format!("You {verb} {count}:"), commas(addresses)])
    };
    let rows: Vec<Vec<String>> = groups.iter().filter_map(row).collect();
    ui.table(rows.clone());
    if !problems.is_empty() {
        ui.warn("With this choice, pulls are incomplete until that is put right.");
    } else if rows.is_empty() {
        ui.info("That changes nothing in what you receive.");
    } else if !context.dry_run {
        ui.info("It takes effect at the next pull. `teamai plan` shows the details.");
    }
    Ok(Exit::Done)
}

/// Where each selected resource is defined. The files of `claudemd/` share one address.
fn sources<'a>(selection: &Selection<'a>) -> BTreeMap<&'a Address, Vec<&'a Source>> {
    let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for resource in selection.delivered() {
        sources.entry(&resource.address).or_default().push(&resource.source);
    }
    sources
}

/// `list` with `names` added or taken out, in a steady order.
pub(crate) fn toggled(list: &[String], names: &[String], on: bool) -> Value {
    let others = list.iter().filter(|name| !names.contains(name));
    json!(others.chain(names.iter().filter(|_| on)).collect::<BTreeSet<_>>())
}

/// Prints roles or projects, marking those in `own`.
pub(crate) fn list_groups(
    noun: &str,
    groups: &[Group],
    own: &[String],
    team: &Team,
    context: &Context<'_>,
) -> Outcome {
    let ui = context.ui;
    let exit =
        context.errors(team.problems.iter().filter(|it| it.source.path.starts_with("manifest/")));
    if ui.json {
        let entry = |group: &Group| {
            let mut resources = serde_json::Map::new();
            for (axis, name) in &group.namespaces {
                if let Value::Array(names) = resources.entry(axis.key()).or_insert(json!([])) {
                    names.push(json!(name));
                }
            }
            json!({"id": group.id, "name": group.name, "description": group.description, "active": own.contains(&group.id), "resources": resources})
        };
        ui.print_report(json!({format!("{noun}s"): groups.iter().map(entry).collect::<Vec<_>>()}))?;
    } else if groups.is_empty() && exit == Exit::Done {
        ui.line(format!("The team has no {noun}s. They are declared in manifest/{noun}s.yaml."));
    } else if !groups.is_empty() {
        let row = |group: &Group| {
            let namespaces: BTreeSet<&str> =
                group.namespaces.iter().map(|(_, name)| name.as_str()).collect();
            let about = if group.description.is_empty() { &group.name } else { &group.description };
            let mark = if own.contains(&group.id) { "*" } else { " " };
            vec![format!("{mark} {}", group.id), commas(namespaces), about.clone()]
        };
        context.ui.title(format!("The team's {noun}s and their namespaces (* yours)"));
        context.ui.table(groups.iter().map(row));
    }
    Ok(exit)
}
