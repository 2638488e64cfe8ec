//! The one budget of a crew. A call is counted as it is admitted, so no two teammates can both
//! take the last one.

use std::sync::Mutex;
use std::time::Instant;

use teamai_agent::{Budget, Spent};

use super::locked;

pub(super) struct Purse {
    pub(super) budget: Budget,
    /// Its seconds are those of earlier processes.
    spent: Mutex<Spent>,
    since: Instant,
    /// Set once a call has been turned away.
    over: Mutex<Option<String>>,
}

/// A model call, or else a tool call.
pub(super) fn one_call(to_model: bool) -> Spent {
    let mut call = Spent::default();
    (call.iterations, call.tool_calls) = (to_model.into(), (!to_model).into());
    call
}

impl Purse {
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

    pub(super) fn admit(&self, call: &Spent) -> Result<(), String> {
        let spent = &mut *locked(&self.spent);
        self.judge(spent, call).map(|()| add(spent, call))
    }

    /// The same, without counting it.
    pub(super) fn allows(&self, call: &Spent) -> bool {
        self.judge(&locked(&self.spent), call).is_ok()
    }

    pub(super) fn charge(&self, more: &Spent) {
        add(&mut locked(&self.spent), more);
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        let is_up = self.budget.timeout.is_some_and(|most| self.spent().seconds >= most as f64);
        is_up && !self.allows(&Spent::default())
    }

    /// For a tool that keeps to a limit by itself. Time is watched from outside.
    pub(super) fn left(&self) -> Budget {
        let (mut left, spent) = (self.budget, self.spent());
        let less = |most: Option<u64>, used: u64| most.map(|it| it.saturating_sub(used).max(1));
        left.max_iterations = less(left.max_iterations, spent.iterations);
        left.max_tool_calls = less(left.max_tool_calls, spent.tool_calls);
        left.max_cost_cents = less(left.max_cost_cents, spent.cost_cents.unwrap_or(0.0) as u64);
        left.max_tokens = less(left.max_tokens, tokens(&spent));
        left
    }

    fn judge(&self, spent: &Spent, call: &Spent) -> Result<(), String> {
        let (budget, seconds) = (&self.budget, spent.seconds + self.since.elapsed().as_secs_f64());
        let counted = |used: u64, more: u64| (more > 0).then_some(used as f64);
        let limits = [
            ("--max-iterations", budget.max_iterations, counted(spent.iterations, call.iterations)),
            ("--max-tool-calls", budget.max_tool_calls, counted(spent.tool_calls, call.tool_calls)),
            ("--max-cost-cents", budget.max_cost_cents, spent.cost_cents),
            ("--max-tokens", budget.max_tokens, Some(tokens(spent) as f64)),
            ("--timeout", budget.timeout, Some(seconds)),
        ];
        let over = limits.into_iter().find_map(|(flag, most, used)| {
            let (most, used) = (most?, used?);
            (used >= most as f64).then(|| format!("the crew's budget is used up: {flag} {most}"))
        });
        over.map_or(Ok(()), |what| Err(locked(&self.over).get_or_insert(what).clone()))
    }
}

fn tokens(spent: &Spent) -> u64 {
    spent.input_tokens.saturating_add(spent.output_tokens)
}

/// Seconds are the clock's, however many teammates work in them.
fn add(spent: &mut Spent, more: &Spent) {
    let seconds = spent.seconds;
    *spent = spent.plus(*more);
    spent.seconds = seconds;
}
