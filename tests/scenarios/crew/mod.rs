//! Several agents on one task.
#![cfg(unix)]

mod cast;
mod consent;
mod copies;
mod lead;
mod ownership;
mod plans;
mod real;
mod shop;
mod teammates;
mod weaknesses;
mod worktrees;

use std::process::Child;

use serde_json::Value;

use self::shop::{POLICY, Shop, THREE, bash, holds, send, solo, write};
use crate::support::Output;

impl Shop {
    #[cfg(target_os = "linux")]
    fn sandboxed(self) -> Self {
        Self { member: self.member.sandboxed(), ..self }
    }

    fn crew(&self, arguments: &[&str]) -> Output {
        self.member.run(&[&["crew"], arguments].concat())
    }

    fn run(&self, flags: &[&str]) -> Output {
        self.crew(&[&["--plan", "../plan.yaml"], flags].concat())
    }

    fn spawn(&self, flags: &[&str]) -> Child {
        self.member.command(&[&["crew", "--plan", "../plan.yaml"], flags].concat()).spawn().unwrap()
    }

    /// Of the newest crew.
    fn status(&self) -> Value {
        self.crew(&["status", "--json"]).ok().json()
    }

    fn id(&self) -> String {
        self.status()["crew_id"].as_str().unwrap().to_owned()
    }

    /// Each task, as `routes completed`.
    fn states(&self) -> Vec<String> {
        let state = |task: &Value| format!("{} {}", task["id"], task["status"]).replace('"', "");
        self.status()["tasks"].as_array().unwrap().iter().map(state).collect()
    }
}

#[track_caller]
fn ends(child: Child, code: i32) -> String {
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{said}");
    said
}
