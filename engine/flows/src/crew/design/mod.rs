//! From a task to a plan. `recon` looks around with no model; a lead that can only read splits the
//! work by one of the `patterns`; `vet` sends a faulty plan back to it. [`estimate`] and [`advice`]
//! judge any plan, also one that a person wrote.

mod advice;
mod estimate;
mod patterns;
mod prompt;
mod recon;
mod vet;

use serde_json::Value;
use teamai_agent::{
    AgentMode, CallApproval, Clarification, Failure, NextCall, Options, Run, Setup, Spent, Status,
    Watcher,
};
use teamai_base::{Cancel, Error};
use teamai_schemas::printable;

use self::recon::ProjectSurvey;
use super::CheckedPlan;

pub use self::advice::advice;
pub use self::estimate::{Estimate, estimate};

/// What `--roles` may ask for, and the lead may choose.
pub const MOST_ROLES: usize = 5;
/// How many plans the lead may offer.
const ATTEMPTS: usize = 3;

/// A plan that the lead wrote.
#[derive(Clone, Debug)]
pub struct Design {
    pub plan: CheckedPlan,
    /// The lead's run of the built-in agent.
    pub run_id: String,
    pub spent: Spent,
}

/// Why there is no plan. Its texts are masked.
#[derive(Clone, Debug)]
pub struct DesignFailure {
    /// Failed, over its budget, cancelled, or in need of a clearer task.
    pub status: Status,
    pub failure: Box<Failure>,
    pub spent: Spent,
}

impl DesignFailure {
    fn new(status: Status, failure: Failure, spent: Spent) -> Self {
        Self { status, failure: Box::new(failure), spent }
    }
}

impl From<Error> for DesignFailure {
    fn from(error: Error) -> Self {
        Self::new(Status::Failed, error.into(), Spent::default())
    }
}

impl From<DesignFailure> for Error {
    fn from(failure: DesignFailure) -> Self {
        (*failure.failure).into()
    }
}

/// Has the lead plan `task`, with exactly `roles` teammates if that is given. It changes nothing in
/// the root. `options` are the crew's: their model is the lead's, their mode is the highest that a
/// teammate is given, and their budget covers all attempts. `watcher` gets the lead's events, and a
/// warning for each plan that went back and each thing that was changed in the last.
pub fn design(
    setup: &Setup,
    task: &str,
    options: &Options,
    roles: Option<usize>,
    watcher: &dyn Watcher,
    cancel: &Cancel,
) -> Result<Design, DesignFailure> {
    let task = task.trim();
    check(task, options, roles)?;
    let recon = ProjectSurvey::of(setup, task, options);
    let mut lead = Options { mode: Some(AgentMode::ReadOnly), clarify: false, ..options.clone() };
    let budget = setup.resolve_options(&lead)?.0.budget;
    let watcher = Unattended(watcher);
    let mut run = Run::new(setup, &prompt::first(&recon, roles), &lead, &watcher, cancel)?;

    let (mut ending, mut spent, mut attempt) = (run.drive(), Spent::default(), 1);
    let result = loop {
        spent = spent.plus(ending.spent);
        let over_budget = |next| setup.over_budget(budget, &spent, next);
        let Some(answer) = &ending.answer else {
            let stopped = || Failure::system("the planning was stopped", "Start again.");
            // The limit that the run names is only what earlier attempts had left.
            let whole = over_budget(NextCall::Model).or_else(|| over_budget(NextCall::Tool));
            let whole = whole.filter(|_| attempt > 1 && ending.status == Status::BudgetExceeded);
            break Err((ending.status, whole.or(ending.failure).unwrap_or_else(stopped)));
        };
        let faults = match vet::plan(answer, &recon, options, roles) {
            Ok((plan, notes)) => {
                notes.iter().for_each(|note| watcher.warn(&printable(note)));
                break Ok(Design { plan, run_id: ending.run_id, spent });
            }
            Err(faults) => faults,
        };
        let first = faults.first().map(|fault| printable(&fault.what)).unwrap_or_default();
        if attempt == ATTEMPTS {
            let message = format!("the lead gave no valid plan in {ATTEMPTS} attempts: {first}");
            let hint = "Reword the task, choose a stronger --model, or write a plan for --plan.";
            break Err((Status::Failed, Failure::model_logic(message, hint)));
        } else if let Some(over) = over_budget(NextCall::Model) {
            break Err((Status::BudgetExceeded, over));
        }
        watcher.warn(&format!("The lead's plan goes back to it: {first}"));
        // Each prompt of a run has a budget of its own.
        lead.budget = budget.left(&spent);
        run.adjust(&lead)?;
        (ending, attempt) = (run.say(&prompt::again(&faults)), attempt + 1);
    };
    run.close("other");
    result.map_err(|(status, mut failure)| {
        failure.hint = failure.hint.replace("Resume the run", "Start the crew again");
        failure.hint = failure.hint.replace("resume the run", "start the crew again");
        DesignFailure::new(status, failure, spent)
    })
}

fn check(task: &str, options: &Options, roles: Option<usize>) -> Result<(), DesignFailure> {
    if task.is_empty() {
        let help = "Say what the crew is to do, as in `teamai crew \"Add a search page\"`.";
        return Err(Error::failed("the task is empty", help).into());
    }
    if let Some(roles) = roles.filter(|roles| !(1..=MOST_ROLES).contains(roles)) {
        let help = format!("Give 1 to {MOST_ROLES}, or write a larger crew as a plan for --plan.");
        return Err(Error::failed(format!("--roles cannot be {roles}"), help).into());
    }
    let Some(question) = Clarification::of(task).question.filter(|_| options.clarify) else {
        return Ok(());
    };
    let failure = Failure::model_logic("the task is too vague to plan", question);
    Err(DesignFailure::new(Status::NeedsClarification, failure, Spent::default()))
}

/// Planning cannot be resumed, so a question that no one is there to answer is a no.
struct Unattended<'a>(&'a dyn Watcher);

impl Watcher for Unattended<'_> {
    fn event(&self, event: &Value) {
        self.0.event(event);
    }

    fn warn(&self, text: &str) {
        self.0.warn(text);
    }

    fn ask(&self, approval: &CallApproval) -> Option<bool> {
        self.0.ask(approval).or(Some(false))
    }
}
