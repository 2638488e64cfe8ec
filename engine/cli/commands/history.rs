//! `teamai history`: lists past applies.

use teamai_core::PastApply;

use crate::prelude::*;

pub(super) fn run(context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let runs = context.locked(&context.install()?, |state| state.history())?;
    let row = |run: &PastApply| {
        let remarks = [
            run.reverts.map(|id| format!("reverts #{id}")),
            run.undone.then(|| "undone".into()),
            run.interrupted.then(|| "interrupted".into()),
        ];
        let (id, time) = (format!("#{}", run.id), local_time(timestamp(run.time)));
        let commit = short(run.commit.as_deref().unwrap_or_default());
        let remarks = commas(remarks.into_iter().flatten());
        cells(&[&id, &time, &run.command, &commit, &run.summary.words(true), &remarks])
    };
    match ui.json {
        true => ui.print_json(&json!({"runs": runs}))?,
        false => ui.table_or(runs.iter().map(row), "Nothing has been applied here yet."),
    }
    Ok(Exit::Done)
}
