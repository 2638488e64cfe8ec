//! The one budget of a crew. A call is counted as it is admitted, so no two teammates can both
//! take the last one.

use std::sync::Mutex;
use std::time::Instant;

use teamai_agent::{Budget, NextCall, Spent};
use teamai_base::threads::locked;

/// The limits of a crew, and what all its agents have spent.
pub(super) struct SharedBudget {
    pub(super) budget: Budget,
    /// Its seconds are those of earlier processes.
    spent: Mutex<Spent>,
    since: Instant,
    /// Set once a call has been turned away.
    over: Mutex<Option<String>>,
}

impl SharedBudget {
    pub(super) fn new(budget: Budget, spent: Spent) -> Self {
        Self { budget, spent: Mutex::new(spent), since: Instant::now(), over: Mutex::default() }
    }

    pub(super) fn spent(&self) -> Spent {
        let mut spent = *locked(&self.spent);
        spent.seconds += self.since.elapsed().as_secs_f64();
        spent
    }

    /// What is used up.
    pub(super) fn over(&self) -> Option<String> {
        locked(&self.over).clone()
    }

    pub(super) fn admit(&self, call: NextCall) -> Result<(), String> {
        let spent = &mut *locked(&self.spent);
        self.judge(spent, Some(call)).map(|()| add(spent, &call.spent()))
    }

    /// The same, without counting it.
    pub(super) fn allows(&self, call: NextCall) -> bool {
        self.judge(&locked(&self.spent), Some(call)).is_ok()
    }

    pub(super) fn charge(&self, more: &Spent) {
        add(&mut locked(&self.spent), more);
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        let is_up = self.budget.timeout.is_some_and(|most| self.spent().seconds >= most as f64);
        is_up && self.judge(&locked(&self.spent), None).is_err()
    }

    /// For a tool that keeps to a limit by itself. Time is watched from outside.
    pub(super) fn left(&self) -> Budget {
        let left = self.budget.left(&self.spent()).map(|left| left.max(1));
        Budget { timeout: self.budget.timeout, ..left }
    }

    fn judge(&self, spent: &Spent, next: Option<NextCall>) -> Result<(), String> {
        let spent = Spent { seconds: spent.seconds + self.since.elapsed().as_secs_f64(), ..*spent };
        let Some((_, flag, most)) = self.budget.used_up(&spent, next) else { return Ok(()) };
        let what = format!("the crew's budget is used up: {flag} {most}");
        Err(locked(&self.over).get_or_insert(what).clone())
    }
}

/// Seconds are the clock's, however many teammates work in them.
fn add(spent: &mut Spent, more: &Spent) {
    *spent = Spent { seconds: spent.seconds, ..spent.plus(*more) };
}
