//! A job as a run of the built-in agent. The session is the run.

use teamai_agent::{AgentRuns, Ending, Run, Spent, Status, Watcher};
use teamai_base::{Cancel, Result};

use super::{Job, Session};

pub(super) fn work(job: &Job<'_>, watcher: &dyn Watcher, cancel: &Cancel) -> Result<Ending> {
    let narrowed = job.servers.map(|names| job.setup.with_servers(names));
    let setup = narrowed.as_ref().unwrap_or(job.setup);
    let store = AgentRuns::of(setup.machine());
    let stored = match job.session {
        Session::New => None,
        Session::Resume(id) => store.open(id).ok(),
        Session::Continue(id) => Some(store.open(id)?),
    };
    let mut run = match stored {
        Some(stored) => Run::resume(setup, stored, watcher, cancel)?,
        None => Run::new(setup, job.prompt, &job.options, watcher, cancel)?,
    };
    run.adjust(&job.options)?;
    (job.started)(run.stored().id());
    let (earlier, mut ending) = match job.session {
        Session::Continue(_) => (Spent::default(), run.say(job.prompt)),
        _ if run.lacks(job.prompt) => (Spent::default(), run.say(job.prompt)),
        _ => (run.spent(), run.drive()),
    };
    run.close("other");
    // The agent takes any clock that runs out for its own budget's.
    if ending.status == Status::BudgetExceeded && cancel.is_due() {
        (ending.status, ending.failure) = (Status::Cancelled, None);
    }
    ending.spent = ending.spent.since(earlier);
    Ok(ending)
}
