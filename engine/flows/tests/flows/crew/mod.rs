//! Several agents on one task.

#[allow(dead_code, reason = "the scenarios use more of it")]
#[path = "../../../../../tests/scenarios/crew/cast.rs"]
mod cast;
mod lead;
mod ownership;
#[allow(dead_code, reason = "the scenarios use more of it")]
#[path = "../../../../../tests/scenarios/crew/shop.rs"]
mod shop;
mod teammates;
mod worktrees;

use serde_json::{Value, json};
use teamai_agent::{Cancel, Options};
use teamai_flows::crew::design::design;
use teamai_flows::crew::{
    CheckedPlan, Crew, CrewRequest, CrewWatcher, Decision, RunOptions, StoredCrew,
};

use self::shop::Shop;
use crate::support::{Report, Seen};

impl CrewWatcher for Seen {
    fn event(&self, event: &Value) {
        teamai_agent::Watcher::event(self, event);
    }

    fn warn(&self, text: &str) {
        teamai_agent::Watcher::warn(self, text);
    }

    fn ask(&self, _: &CrewRequest, _: &dyn Fn() -> bool) -> Option<Decision> {
        None
    }
}

/// `options` are those of [`RunOptions`], as JSON.
impl Shop {
    fn plan(&self) -> CheckedPlan {
        CheckedPlan::read_in(
            &self.member.cwd,
            "plan.yaml",
            self.member.read("~/plan.yaml").as_bytes(),
        )
        .unwrap()
    }

    fn run(&self, options: Value) -> Report {
        let (setup, options) = (self.member.setup(), serde_json::from_value(options).unwrap());
        Report::of(|seen| {
            Ok(json!(Crew::start(&setup, &self.plan(), &options)?.drive(seen, &Cancel::default())?))
        })
    }

    /// Has the model plan the task, and lead the crew.
    fn lead(&self, task: &str, options: Value) -> Report {
        let (setup, cancel) = (self.member.setup(), Cancel::default());
        let asked: RunOptions = serde_json::from_value(options).unwrap();
        Report::of(|seen| {
            let designed = design(&setup, task, &asked.options, None, seen, &cancel)?;
            let options = RunOptions { is_led: true, spent: designed.spent, ..asked };
            Ok(json!(Crew::start(&setup, &designed.plan, &options)?.drive(seen, &cancel)?))
        })
    }

    fn resume(&self) -> Report {
        let setup = self.member.setup();
        Report::of(|seen| {
            let crew = Crew::resume(&setup, self.stored(), &Options::default())?;
            Ok(json!(crew.drive(seen, &Cancel::default())?))
        })
    }

    /// The newest crew.
    fn stored(&self) -> StoredCrew {
        StoredCrew::all(&self.member.machine()).next().unwrap().unwrap()
    }

    fn status(&self) -> Value {
        json!(self.stored().overview())
    }

    /// Each task, as `routes completed`.
    fn states(&self) -> Vec<String> {
        let state = |task: &Value| format!("{} {}", task["id"], task["status"]).replace('"', "");
        self.status()["tasks"].as_array().unwrap().iter().map(state).collect()
    }
}
