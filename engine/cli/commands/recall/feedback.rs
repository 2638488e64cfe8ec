//! `teamai recall feedback`: records a vote on a document.

use std::collections::BTreeSet;

use teamai_knowledge::{Credit, Knowledge};
use teamai_recall::Index;
use teamai_schemas::did_you_mean;

use crate::prelude::*;

#[derive(clap::Args)]
#[group(id = "vote", required = true, multiple = false)]
pub(super) struct Args {
    /// It helped. ID is its path under its type's folder without `.md`, or a skill's name
    #[arg(long, value_name = "ID")]
    positive: Option<String>,
    /// It was wrong, or in the way
    #[arg(long, value_name = "ID")]
    negative: Option<String>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, machine, positive) = (context.ui, context.machine, args.positive.is_some());
    let given = args.positive.as_ref().or(args.negative.as_ref()).map_or("", |id| id.trim());
    let nearest = Install::find(machine)?;
    let inherited = nearest.inherited(machine)?;
    let mut known = Vec::new();
    for install in [&nearest].into_iter().chain(&inherited) {
        let ids = Index::of(&Knowledge::of(machine, install)?).ids()?.into_iter().map(|(_, id)| id);
        known.extend(BTreeSet::from_iter(ids).into_iter().map(|id| (install, id)));
    }
    let &(install, ref id) = choose(given, &known)?;
    let credit = Credit::of(machine, install);
    let votes = credit.totals().get(id).copied().unwrap_or(0) + if positive { 1 } else { -1 };
    if !context.dry_run {
        credit.vote(id, positive).map_err(Error::io("write in", &install.data))?;
    }
    let side = if positive { "for" } else { "against" };
    match context.dry_run {
        _ if ui.json => {}
        true => ui.line(format!("Would vote {side} {id}, which would then stand at {votes}.")),
        false => ui.done(format!(
            "Voted {side} {id}, which now stands at {votes}. The next pull tells the team."
        )),
    }
    context
        .finish(json!({"id": id, "positive": positive, "votes": votes, "dry_run": context.dry_run}))
}

/// The nearest scope that has the id. A file's stem will do, if only one id has it.
fn choose<'a, Scope>(given: &str, known: &'a [(Scope, String)]) -> Result<&'a (Scope, String)> {
    let name = given.strip_suffix(".md").unwrap_or(given);
    let all = || known.iter().map(|(_, id)| id.as_str());
    let with_stem = |name| all().filter(move |id| stem(id) == name);
    let ids = BTreeSet::from_iter(with_stem(name));
    let meant = |id: &str| known.iter().find(|(_, other)| other == id);
    if let Some(found) = meant(name).or_else(|| meant(ids.first().filter(|_| ids.len() == 1)?)) {
        return Ok(found);
    } else if !ids.is_empty() {
        let help = format!("Give one of these ids: {}.", listed(ids));
        return Err(Error::failed(format!("several documents are named `{given}`"), help));
    }
    let by_stem = || with_stem(did_you_mean(stem(name), all().map(stem))?).next();
    let help = match did_you_mean(name, all()).or_else(by_stem) {
        Some(id) => format!("Did you mean `{id}`?"),
        None => "`teamai recall --json WORDS` gives the id of each hit.".to_owned(),
    };
    Err(Error::failed(format!("you receive no document with the id `{given}`"), help))
}

fn stem(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
