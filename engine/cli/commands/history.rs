//! `teamai history`: lists past applies.

use serde_json::json;
use teamai_core::Run;

use crate::context::{Context, Exit, Outcome};
use crate::words::{local_time, short, timestamp};

pub(super) fn run(context: &Context<'_>) -> Outcome {
    let ui = context.ui;
    let runs = context.locked(&context.install()?, |state| state.history())?;
    let row = |run: &Run| {
        let remarks = [
            run.reverts.map(|id| format!("reverts #{id}")),
            run.undone.then(|| "undone".into()),
            run.interrupted.then(|| "interrupted".into()),
        ];
        vec![
            format!("#{}", run.id),
            local_time(timestamp(run.time)),
            run.command.clone(),
            run.commit.as_deref().map(short).unwrap_or_default().to_owned(),
            run.summary.words(true),
            remarks.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    };
    match (ui.json, runs.is_empty()) {
        (true, _) => ui.print_json(&json!({"runs": runs}))?,
        (false, true) => ui.line("Nothing has been applied here yet."),
        (false, false) => ui.table(runs.iter().map(row)),
    }
    Ok(Exit::Done)
}
