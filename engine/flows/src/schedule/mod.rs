//! The one scheduler of workflows and crews. Ready steps run side by side, and each change of state
//! is in the `journal` before it is acted on, so a killed run resumes.

mod journal;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;
use teamai_base::{Cancel, Result};
use teamai_schemas::Needs;

pub(crate) use self::journal::Journal;
pub use self::journal::{State, StepRecord};

/// How often a scheduler that waits looks around.
const TICK: Duration = Duration::from_millis(50);

/// What becomes of a step whose needs have all ended, well or not.
pub(crate) enum Turn {
    Start,
    /// It is asked again while other steps run, and otherwise stays pending.
    Later,
    /// It ends like this, without running.
    End(State, Value),
}

/// Steps go by their position.
pub(crate) trait Work: Sync {
    /// Called on the scheduler's thread, in the order of the steps, so no two claims can race.
    fn turn(&self, step: usize) -> Turn;

    /// Called on a thread of the step's own. Besides an end, it may give [`State::Waiting`], which
    /// sets the step aside until the next [`drive`], or [`State::Pending`], for another turn.
    fn run(&self, step: usize) -> (State, Value);

    /// Called on the scheduler's thread after each change of state.
    fn changed(&self, step: usize, record: &StepRecord);
}

/// Returns when no step runs and none can start. `keys` are the steps' names in the journal. One
/// that an earlier process left running or waiting gets a turn again, and finds its notes there.
pub(crate) fn drive(
    journal: &Journal,
    keys: &[String],
    needs: &Needs,
    width: usize,
    work: &dyn Work,
    cancel: &Cancel,
) -> Result<()> {
    let set = |step: usize, state, data| {
        tracing::debug!(step = keys[step], ?state, "a step changes state");
        journal.set(&keys[step], state, data).map(|record| work.changed(step, &record))
    };
    let has_ended = |step: usize| journal.state(&keys[step]).has_ended();
    let mut open: Vec<usize> = (0..keys.len()).filter(|step| !has_ended(*step)).collect();
    let (mut running, (sender, ended)) = (Vec::new(), mpsc::channel());
    std::thread::scope(|scope| {
        loop {
            let mut at = 0;
            while at < open.len() && running.len() < width.max(1) && !cancel.was_asked() {
                let step = open[at];
                let is_ready = needs.direct(step).all(has_ended);
                match if is_ready { work.turn(step) } else { Turn::Later } {
                    Turn::Later => at += 1,
                    Turn::End(state, data) => {
                        set(open.remove(at), state, data)?;
                        // That may have made an earlier step ready.
                        at = 0;
                    }
                    Turn::Start => {
                        set(open.remove(at), State::Running, Value::Null)?;
                        running.push(step);
                        let sender = sender.clone();
                        let run = move || catch_unwind(AssertUnwindSafe(|| work.run(step)));
                        scope.spawn(move || sender.send((step, run())));
                    }
                }
            }
            if running.is_empty() {
                return Ok(());
            }
            if let Ok((step, result)) = ended.recv_timeout(TICK) {
                let (state, data) = result.unwrap_or_else(|panic| resume_unwind(panic));
                running.retain(|other| *other != step);
                set(step, state, data)?;
                if state == State::Pending {
                    open.insert(open.partition_point(|other| *other < step), step);
                }
            }
        }
    })
}
