//! The built-in agent, driven through its API against a scripted model.

#![cfg(unix)]

mod boundary;
mod denied;
mod mcp;
mod memory;
mod models;
mod preflight;
mod runs;
mod skills;
#[path = "../../../../tests/support/mod.rs"]
mod support;
mod team;
mod tools;
mod wire;
mod work;

use serde_json::{Value, json};
use teamai_agent::{AgentRuns, Cancel, Run, Setup, StoredRun};

use crate::support::{Member, Report};

/// `options` are those of [`teamai_agent::Options`], as JSON.
impl Member {
    fn agent(&self, task: &str, options: Value) -> Report {
        Report::of(|seen| {
            let (setup, options) =
                (Setup::load(&self.machine(), None)?, serde_json::from_value(options));
            Ok(json!(Run::new(&setup, task, &options.unwrap(), seen, &Cancel::default())?.drive()))
        })
    }

    fn resume(&self, id: &str, options: Value) -> Report {
        Report::of(|seen| {
            let (setup, stored) = (self.setup(), AgentRuns::of(&self.machine()).open(id)?);
            let mut run = Run::resume(&setup, stored, seen, &Cancel::default())?;
            run.adjust(&serde_json::from_value(options).unwrap())?;
            Ok(json!(run.drive()))
        })
    }

    fn approve(&self, id: &str, token: &str) -> Report {
        let decide = || AgentRuns::of(&self.machine()).open(id)?.decide(token, true, "ana");
        Report::of(|_| decide().map(|_| json!({"status": "completed"})))
    }

    /// The newest run that is no subagent's.
    fn last_run(&self) -> StoredRun {
        AgentRuns::of(&self.machine()).runs().find(|run| run.parent().is_none()).unwrap()
    }
}
