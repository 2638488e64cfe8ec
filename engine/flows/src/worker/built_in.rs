//! A job as a run of the built-in agent. The session is the run.

use teamai_agent::{Options, Run, Spent, Status, Store};
use teamai_base::{Cancel, Error};

use super::{Job, Observer, Report, Session};

pub(super) fn work(
    job: &Job<'_>,
    options: &Options,
    observer: &dyn Observer,
    cancel: &Cancel,
) -> Result<Report, Error> {
    let narrowed = job.servers.map(|names| job.setup.with_servers(names));
    let setup = narrowed.as_ref().unwrap_or(job.setup);
    let store = Store::of(setup.machine());
    let stored = match job.session {
        Session::New => None,
        Session::Resume(id) => store.open(id).ok(),
        Session::Continue(id) => Some(store.open(id)?),
    };
    let mut run = match stored {
        Some(stored) => Run::resume(setup, stored, observer, cancel)?,
        None => Run::new(setup, job.prompt, options, observer, cancel)?,
    };
    run.adjust(options)?;
    observer.started(run.stored().id());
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
    Ok(Report { session: Some(ending.run_id.clone()), ending })
}
