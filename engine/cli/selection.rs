//! What `roles`, `projects`, `tags`, `exclude` and `init` share: checking a choice and saving it.

use std::collections::BTreeSet;

use teamai_core::{Config, Graph};
use teamai_providers::{PROVIDERS, provider};
use teamai_schemas::{About, Group, Problem, TOOL_IDS};

use crate::fetch;
use crate::prelude::*;

/// The error for a name that is not among the `known` ones.
pub(crate) fn unknown(noun: &str, name: &str, known: impl IntoIterator<Item: ToString>) -> Error {
    let mut all = Vec::from_iter(known.into_iter().map(|it| it.to_string()));
    all.dedup();
    let help = match suggestion(name, all.iter().map(String::as_str)) {
        Some(help) => help,
        None if all.is_empty() => format!("The team has no {noun}s."),
        None if all.len() > 20 => "`teamai list` shows what there is.".to_owned(),
        None => format!("Choose from: {}.", all.join(", ")),
    };
    Error::failed(format!("there is no {noun} `{name}`"), help)
}

/// Fails on the first of `names` that is not known.
pub(crate) fn check_known(noun: &str, names: &[String], known: &[&str]) -> Result<()> {
    let stranger = names.iter().find(|name| !known.contains(&name.as_str()));
    stranger.map_or(Ok(()), |name| Err(unknown(noun, name, known)))
}

/// The team's roles if `noun` is `role`, and otherwise its projects.
pub(crate) fn groups<'a>(noun: &str, team: &'a Team) -> &'a [Group] {
    if noun == "role" { &team.roles } else { &team.projects }
}

/// Fails unless the team has these roles, or these projects.
pub(crate) fn check_ids(noun: &str, ids: &[String], team: &Team) -> Result<()> {
    let known = Vec::from_iter(groups(noun, team).iter().map(|group| group.id.as_str()));
    check_known(noun, ids, &known)
        .or_else(|error| readable(team, |it| it.about == About::Team).and(Err(error)))
}

/// Fails with the first of the team's errors that `matters`. A name that seems unknown may well be
/// in a file that cannot be read.
pub(crate) fn readable(team: &Team, matters: impl Fn(&Problem) -> bool) -> Result<()> {
    let problem = team.problems.iter().find(|problem| problem.is_error() && matters(problem));
    problem.map_or(Ok(()), |problem| Err(Box::new(problem.clone()).into()))
}

pub(crate) fn check_tools(ids: &[String], context: &Context<'_>) -> Result<()> {
    for id in ids.iter().filter(|id| provider(id).is_none()) {
        if !TOOL_IDS.contains(&id.as_str()) {
            return Err(unknown("tool", id, PROVIDERS.iter().map(|tool| tool.id())));
        }
        context.ui.warn(format!("This version delivers nothing to {id}."));
    }
    Ok(())
}

/// A key of the member's config, and its new value.
pub(crate) type Setting = (&'static str, Value);

/// Saves a choice that `check` accepts, and says what it will change.
pub(crate) fn choose(
    context: &Context<'_>,
    words: &str,
    check: impl Fn(&Team, &Config) -> Result<()>,
    edit: impl FnOnce(&Config) -> Vec<Setting>,
) -> Outcome {
    choose_by(context, words, check, |install, _| {
        install.configure(context.machine, context.dry_run, edit)
    })
}

/// The same, for a choice that takes more than one setting to `save`.
pub(crate) fn choose_by(
    context: &Context<'_>,
    words: &str,
    check: impl Fn(&Team, &Config) -> Result<()>,
    save: impl FnOnce(&mut Install, &Team) -> Result<()>,
) -> Outcome {
    let mut install = context.install()?;
    let checked =
        || install.team().and_then(|it| check(&it.team, &install.config).map(|()| it.team));
    // A choice that fails may be newer than the last fetch.
    let team = &checked().or_else(|_| fetch::online(context, &install, false, checked))?;
    let (ui, graph) = (context.ui, Graph::new(team));
    let before = install.select(context.machine, &graph, team);
    save(&mut install, team)?;
    let after = install.select(context.machine, &graph, team);

    let old = BTreeSet::from_iter(before.problems.iter().map(Problem::to_string));
    let is_new = |problem: &&Problem| problem.is_error() && !old.contains(&problem.to_string());
    let problems: Vec<Problem> = after.problems.iter().filter(is_new).cloned().collect();
    // Where each resource is defined. The files of `claudemd/` share one address.
    let [had, has] =
        [&before, &after].map(|all| grouped(all.delivered().map(|it| (&it.address, &it.source))));
    let differs = |address: &&&Address| had.get(*address) != has.get(*address);
    let (changed, gained): (Vec<&Address>, Vec<_>) =
        has.keys().filter(differs).partition(|it| had.contains_key(*it));
    // What clashes is held, not removed.
    let definitions = |it| graph.explain(&after, it).into_iter().flat_map(|it| it.definitions);
    let is_lost = |it: &_| !has.contains_key(it) && !definitions(*it).any(|it| it.clashes);
    let lost = Vec::from_iter(had.keys().copied().filter(is_lost));

    context.saved(words);
    if !context.dry_run {
        teamai_setup::update_member(&install, context.machine, ui.network());
    }
    ui.problems(&problems);
    if ui.json {
        let saved = !context.dry_run;
        return context.finish(json!({"saved": saved, "gained": gained, "changed": changed, "lost": lost, "problems": problems}));
    }
    let mut rows = vec![("gain", gained), ("swap", changed), ("lose", lost)];
    rows.retain(|(_, addresses)| !addresses.is_empty());
    let row = |(verb, all): &(_, Vec<_>)| vec![format!("You {verb} {}:", all.len()), commas(all)];
    ui.table(rows.iter().map(row));
    if !problems.is_empty() {
        ui.warn("With this choice, pulls are incomplete until that is put right.");
    } else if rows.is_empty() {
        ui.info("That changes nothing in what you receive.");
    } else if !context.dry_run {
        ui.info("It takes effect at the next pull. `teamai plan` shows the details.");
    }
    Ok(Exit::Done)
}

/// `list` with `names` added or taken out, in a steady order.
pub(crate) fn toggled(list: &[String], names: &[String], on: bool) -> Value {
    let others = list.iter().filter(|name| !names.contains(name));
    json!(others.chain(names.iter().filter(|_| on)).collect::<BTreeSet<_>>())
}

/// Prints roles or projects, marking the member's.
pub(crate) fn list_groups(noun: &str, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let team = &install.team()?.team;
    let own = if noun == "role" { install.audience(team).roles } else { install.config.projects };
    let (ui, groups) = (context.ui, groups(noun, team));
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
    } else {
        let row = |group: &Group| {
            let namespaces = BTreeSet::from_iter(group.namespaces.iter().map(|(_, name)| name));
            let about = if group.description.is_empty() { &group.name } else { &group.description };
            let mark = if own.contains(&group.id) { "*" } else { " " };
            vec![format!("{mark} {}", group.id), commas(namespaces), about.clone()]
        };
        let title = format!("The team's {noun}s and their namespaces (* yours)");
        ui.titled_table(&title, groups.iter().map(row));
    }
    Ok(exit)
}
