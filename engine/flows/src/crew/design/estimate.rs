//! What a plan may cost. No one knows how long a model will work, so this is a rule of thumb.

use std::fmt;

use serde::Serialize;
use teamai_agent::{ModelAccess, Options, Setup, list_price, quote};
use teamai_schemas::{CrewTask, Teammate, listed};

use crate::crew::CheckedPlan;
use crate::crew::roster::own_options;

/// Model calls for a task that changes files, for one that only reads, and for a plan to approve.
const CALLS: [u64; 3] = [10, 6, 4];
/// In tokens, as are the next four: the system prompt, the tools and the brief.
const BASE: u64 = 5_000;
/// The same in Claude Code, Codex and OpenCode.
const BASE_OF_TOOL: u64 = 18_000;
/// What each tool result adds.
const RESULT: u64 = 1_500;
const OUTPUT: u64 = 500;
/// The most that one file of `context` counts for.
const LARGEST_FILE: u64 = 50_000;

/// The calls, tokens and cost to expect of a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the teammates whose price is known. `None` if there is none. Expect half to twice this.
    pub cost_cents: Option<f64>,
    /// The other teammates.
    pub unpriced: Vec<String>,
}

/// For the tasks, without the planning that has been paid for. `options` are the crew's. It calls
/// no model.
pub fn estimate(
    setup: &Setup,
    plan: &CheckedPlan,
    options: &Options,
    plan_approval: bool,
) -> Estimate {
    let mut estimate = Estimate::default();
    for task in &plan.tasks {
        let may_claim = |it: &&Teammate| task.owner.is_empty() || task.owner.contains(&it.name);
        let Some(teammate) = plan.teammates.iter().find(may_claim) else { continue };
        let writes = !teammate.owns.is_empty();
        let calls = CALLS[usize::from(!writes)].min(teammate.max_turns.unwrap_or(u64::MAX));
        let calls = calls + if plan_approval && writes { CALLS[2] } else { 0 };
        let first = first_request(setup, teammate, task);
        let price = |tokens| price(setup, teammate, options, tokens);
        for call in 0..calls {
            // Each request repeats the last, which the provider has cached.
            let input = first + call * (RESULT + OUTPUT);
            let cached = if call == 0 { 0 } else { input - RESULT - OUTPUT };
            estimate.add([input, cached, OUTPUT], &price, &teammate.name);
        }
        if plan_approval && writes {
            let lead = |tokens| quote(setup, options, tokens)?.1;
            estimate.add([BASE + RESULT, 0, OUTPUT], &lead, "lead");
        }
    }
    estimate
}

impl Estimate {
    fn add(&mut self, tokens: [u64; 3], price: &dyn Fn([u64; 3]) -> Option<f64>, name: &str) {
        self.model_calls += 1;
        self.input_tokens += tokens[0];
        self.output_tokens += tokens[2];
        match price(tokens) {
            Some(cents) => *self.cost_cents.get_or_insert(0.0) += cents,
            None if self.unpriced.iter().any(|it| it == name) => {}
            None => self.unpriced.push(name.to_owned()),
        }
    }
}

/// At four bytes a token.
fn first_request(setup: &Setup, teammate: &Teammate, task: &CrewTask) -> u64 {
    let size = |name: &str| {
        let about = setup.root().join(name).metadata().ok().filter(|it| it.is_file());
        about.map_or(0, |it| (it.len() / 4).min(LARGEST_FILE))
    };
    let files = teammate.context.iter().map(String::as_str).chain(["AGENTS.md", "CLAUDE.md"]);
    let resources = setup.resources();
    let rules = resources.rules.values().map(|rule| &rule.body).chain(&resources.instructions);
    let text = rules.map(String::len).sum::<usize>() + task.prompt.len();
    let base = if tool(teammate).is_some() { BASE_OF_TOOL } else { BASE };
    base + files.map(size).sum::<u64>() + text as u64 / 4 + task.needs.len() as u64 * OUTPUT
}

/// The headless tool that it works in, if any.
pub(super) fn tool(teammate: &Teammate) -> Option<&str> {
    teammate.tool.as_deref().filter(|tool| *tool != "teamai")
}

/// A headless tool with no `model` chooses its own, whose price teamai cannot know.
fn price(setup: &Setup, teammate: &Teammate, options: &Options, tokens: [u64; 3]) -> Option<f64> {
    let own = own_options(setup, teammate).model;
    let Some(tool) = tool(teammate) else {
        let model = own.or(options.model.clone());
        return quote(setup, &Options { model, agent: None, ..options.clone() }, tokens)?.1;
    };
    let id = match setup.resources().tool_aliases.get(own.as_ref()?) {
        Some(alias) => &alias.get(tool)?.as_ref()?.id,
        None => own.as_ref()?,
    };
    // That turns `sonnet` into a model's id.
    let family = || ModelAccess::of(setup, Some("claude"), Some(id)).ok()?.model;
    let family = || family().filter(|model| tool == "claude" && model.contains(id.as_str()));
    list_price(id, tokens).or_else(|| list_price(&family()?, tokens))
}

/// As in `$0.31 to $1.24, for about 40 model calls and 580k tokens`.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thousands = (self.input_tokens + self.output_tokens).div_ceil(1000);
        let work = format!("about {} model calls and {thousands}k tokens", self.model_calls);
        let Some(cents) = self.cost_cents else {
            return write!(f, "{work}, at a price that teamai does not know");
        };
        let (low, high) = ((cents / 2.0).floor() / 100.0, (cents * 2.0).ceil() / 100.0);
        write!(f, "${low:.2} to ${high:.2}, for {work}")?;
        if !self.unpriced.is_empty() {
            write!(f, "; the price of {} is unknown, and not in that", listed(&self.unpriced))?;
        }
        Ok(())
    }
}
