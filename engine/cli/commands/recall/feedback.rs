//! `teamai recall feedback`: records a vote on a document.

use std::collections::BTreeSet;

use serde_json::json;
use teamai_base::Error;
use teamai_core::Install;
use teamai_knowledge::{Credit, Knowledge};
use teamai_recall::Index;
use teamai_schemas::{did_you_mean, listed};

use crate::context::{Context, Exit, Outcome};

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
    let mut scopes = Vec::new();
    for install in [nearest].into_iter().chain(inherited) {
        let ids = Index::of(&Knowledge::of(machine, &install)?).ids()?;
        scopes.push((install, ids.into_iter().map(|(_, id)| id).collect()));
    }
    let (install, id) = choose(given, &scopes)?;
    let credit = Credit::of(machine, install);
    let votes = credit.totals().get(id).copied().unwrap_or(0) + if positive { 1 } else { -1 };
    if !context.dry_run {
        credit.vote(id, positive).map_err(Error::io("write in", &install.data))?;
    }
    let side = if positive { "for" } else { "against" };
    if ui.json {
        ui.print_report(
            json!({"id": id, "positive": positive, "votes": votes, "dry_run": context.dry_run}),
        )?;
    } else if context.dry_run {
        ui.line(format!("Would vote {side} {id}, which would then stand at {votes}."));
    } else {
        ui.done(format!(
            "Voted {side} {id}, which now stands at {votes}. The next pull tells the team."
        ));
    }
    Ok(Exit::Done)
}

/// The nearest scope that has the id. A file's stem will do, if only one id has it.
fn choose<'a>(
    given: &str,
    scopes: &'a [(Install, BTreeSet<String>)],
) -> Result<(&'a Install, &'a str), Error> {
    let all = || {
        scopes.iter().flat_map(|(install, ids)| ids.iter().map(move |id| (install, id.as_str())))
    };
    let name = given.strip_suffix(".md").unwrap_or(given);
    if let Some(found) = all().find(|(_, id)| *id == name) {
        return Ok(found);
    }
    let with_stem = |name: &str| all().filter(|(_, id)| stem(id) == name).collect::<Vec<_>>();
    let found = with_stem(name);
    let ids: BTreeSet<&str> = found.iter().map(|(_, id)| *id).collect();
    match (found.first(), ids.len()) {
        (Some(only), 1) => Ok(*only),
        (Some(_), _) => Err(Error::failed(
            format!("several documents are named `{given}`"),
            format!("Give one of these ids: {}.", listed(ids)),
        )),
        (None, _) => {
            let by_stem = || {
                let near = did_you_mean(stem(name), all().map(|(_, id)| stem(id)))?;
                with_stem(near).first().map(|(_, id)| *id)
            };
            let help = match did_you_mean(name, all().map(|(_, id)| id)).or_else(by_stem) {
                Some(id) => format!("Did you mean `{id}`?"),
                None => "`teamai recall --json WORDS` gives the id of each hit.".to_owned(),
            };
            Err(Error::failed(format!("you receive no document with the id `{given}`"), help))
        }
    }
}

fn stem(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
