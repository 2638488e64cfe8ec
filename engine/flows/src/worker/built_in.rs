//! A job as a run of the built-in agent. The session is the run.

use serde_json::Value;
use teamai_agent::{Cancel, Options, Question, Run, Spent, Status, Store, Watcher};
use teamai_base::Error;

use super::{Job, Observer, Report, Session};

struct Relay<'a>(&'a dyn Observer);

impl Watcher for Relay<'_> {
    fn event(&self, event: &Value) {
        self.0.event(event);
    }

    fn warn(&self, text: &str) {
        self.0.warn(text);
    }

    fn ask(&self, question: &Question<'_>) -> Option<bool> {
        self.0.ask(question.approval)
    }
}

pub(super) fn work(
    job: &Job<'_>,
    options: &Options,
    observer: &dyn Observer,
    cancel: &Cancel,
) -> Result<Report, Error> {
    let narrowed = job.servers.map(|names| job.setup.with_servers(names));
    let (setup, relay) = (narrowed.as_ref().unwrap_or(job.setup), Relay(observer));
    let store = Store::of(setup.machine());
    let stored = match job.session {
        Session::New => None,
        Session::Resume(id) => store.open(id).ok(),
        Session::Continue(id) => Some(store.open(id)?),
    };
    let mut run = match stored {
        Some(stored) => Run::resume(setup, stored, &relay, cancel)?,
        None => Run::new(setup, job.prompt, options, &relay, cancel)?,
    };
    run.adjust(options)?;
    observer.started(run.stored().id());
    let (earlier, ending) = match job.session {
        Session::Continue(_) => (Spent::default(), run.say(job.prompt)),
        _ if run.lacks(job.prompt) => (Spent::default(), run.say(job.prompt)),
        _ => (run.spent(), run.drive()),
    };
    run.close("other");
    // The agent takes any clock that runs out for its own budget's.
    let is_late = ending.status == Status::BudgetExceeded && cancel.is_due();
    Ok(Report {
        session: Some(ending.run_id),
        status: if is_late { Status::Cancelled } else { ending.status },
        answer: ending.answer,
        failure: ending.failure.filter(|_| !is_late),
        approval: ending.approval,
        spent: ending.spent.since(earlier),
    })
}
