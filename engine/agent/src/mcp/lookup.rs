//! Read-only tools that the program around the agent adds.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use teamai_base::{Error, Machine};

use crate::Setup;
use crate::tools::{Class, Output, Spec, Tool, Workspace};

type Answer = Result<(String, Vec<PathBuf>), Error>;

struct Lookup {
    spec: Spec,
    answer: fn(&Machine, &Value) -> Answer,
}

impl Setup {
    /// Whether a joined team governs the directory.
    pub fn has_team(&self) -> bool {
        self.outfit.install.is_some()
    }

    /// Adds a read-only tool. `answer` is given arguments that fit the JSON Schema `input`. It
    /// returns a text, and the files which that names: Read may then open them, wherever they are.
    pub fn add_lookup(
        &mut self,
        name: &str,
        description: &str,
        input: Value,
        answer: fn(&Machine, &Value) -> Answer,
    ) {
        let spec = Spec {
            name: name.to_owned(),
            description: description.to_owned(),
            input,
            output: None,
            class: Class::Read,
            destructive: false,
            idempotent: true,
        };
        self.extra_tools.push(Arc::new(Lookup { spec, answer }));
    }
}

impl Tool for Lookup {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        let shown = |text: &str| super::capped(workspace.setup.redactor.text(text));
        // A clone is in no project, so the team is that of the directory where the work began.
        let Setup { machine, moved_from, .. } = workspace.setup;
        let cwd = moved_from.as_ref().unwrap_or(&machine.cwd).clone();
        match (self.answer)(&Machine { cwd, ..machine.clone() }, input) {
            Ok((text, paths)) => {
                paths.iter().for_each(|path| workspace.shared.grant(path));
                Output::text(shown(&text))
            }
            Err(Error::NotJoined) => Output::error(format!(
                "No team is set up here, so {} has nothing to look in. `teamai init REPO` joins one.",
                self.spec.name
            )),
            Err(error) => Output::error(shown(&format!("{error}. {}", error.fix()))),
        }
    }
}
