//! A member runs the built `teamai`.

use std::process::Command;

use serde_json::Value;

use super::{Member, Output};

impl Member {
    /// Joins and pulls: in the user scope at home, and elsewhere as a workspace.
    pub(crate) fn join(&self, flags: &[&str]) -> Output {
        let scope = if self.cwd == self.home { "user" } else { "workspace" };
        self.run(&[&["init", &self.remote, "--scope", scope], flags].concat())
    }

    pub(crate) fn joined(self) -> Self {
        self.join(&[]).ok();
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_teamai"));
        command.args(arguments);
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        self.finish(self.command(arguments), None)
    }

    /// A pull that must succeed.
    pub(crate) fn pull(&self) -> Output {
        self.run(&["pull"]).ok()
    }

    pub(crate) fn plan(&self) -> Value {
        self.run(&["plan", "--format", "json"]).json()
    }

    /// The plan as sorted, distinct lines of "action resource reason".
    pub(crate) fn changes(&self) -> Vec<String> {
        let line = |change: &Value| {
            ["action", "resource", "reason"].map(|key| change[key].as_str().unwrap()).join(" ")
        };
        let lines: std::collections::BTreeSet<String> =
            self.plan()["changes"].as_array().unwrap().iter().map(line).collect();
        lines.into_iter().collect()
    }
}
