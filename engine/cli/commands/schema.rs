//! `teamai schema`: prints or writes the JSON Schemas.

use std::path::PathBuf;

use teamai_plans::{Plan, TeamPlan};
use teamai_schemas::Schema;

use crate::prelude::*;
use crate::ui::to_json;

const OUTPUTS: &[Schema] =
    &[Schema::of::<Plan>("plan", &[]), Schema::of::<TeamPlan>("pull-request-plan", &[])];

/// Print the JSON Schema of a team file or of a plan, or list them all
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as `hooks` or `plan`
    name: Option<String>,
    /// Write NAME.schema.json into this folder; without NAME, every schema
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let all = Schema::TEAM_FILES.iter().chain([&Schema::CREW_PLAN]).chain(OUTPUTS);
    let names: Vec<&str> = all.clone().map(|schema| schema.name).collect();
    let chosen: Vec<&Schema> =
        all.filter(|schema| args.name.as_ref().is_none_or(|name| name == schema.name)).collect();
    match (&args.name, &args.out, &chosen[..]) {
        (Some(name), _, []) => {
            let help = suggestion(name.trim_end_matches(".yaml"), names.iter().copied());
            let help = help.unwrap_or_else(|| format!("Use one of {}.", names.join(", ")));
            return Err(Error::failed(format!("there is no schema `{name}`"), help));
        }
        (_, Some(out), _) => {
            let folder = context.machine.cwd.join(out);
            for schema in chosen {
                let path = folder.join(format!("{}.schema.json", schema.name));
                context.write(&path, to_json(&schema.to_json())?)?;
                let verb = if context.dry_run { "Would write" } else { "Wrote" };
                ui.done(format!("{verb} {}", ui.path(&path)));
            }
        }
        (Some(_), None, [schema, ..]) => ui.print_json(&schema.to_json())?,
        (None, None, _) if ui.json => {
            let entry = |schema: &&Schema| json!({ "name": schema.name, "files": schema.files });
            ui.print_report(json!({ "schemas": Vec::from_iter(chosen.iter().map(entry)) }))?;
        }
        (None, None, _) => {
            let row = |schema: &&Schema| match schema.files {
                [] => cells(&[&schema.name, &"teamai's JSON output"]),
                files => cells(&[&schema.name, &files.join(" ")]),
            };
            ui.table(chosen.iter().map(row));
        }
    }
    Ok(Exit::Done)
}
