//! Tools that come from outside the agent: the program's lookups, and a crew's tools.

use std::sync::Arc;

use serde_json::Value;
use teamai_base::{Error, Machine};

use super::{Output, Tool, Workspace};
use crate::setup::Lookup;
use crate::spec::{Class, Spec, capped};
use crate::{RunConstraints, Setup};

pub(crate) fn lookups(setup: &Setup) -> Vec<Arc<dyn Tool>> {
    setup.lookups.iter().map(|lookup| Arc::new(lookup.clone()) as Arc<dyn Tool>).collect()
}

impl Tool for Lookup {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        let shown = |text: &str| capped(workspace.setup.redactor.text(text));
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

struct ConstraintTool(Spec, Arc<dyn RunConstraints>);

pub(crate) fn constraint_tools(constraints: &Arc<dyn RunConstraints>) -> Vec<Arc<dyn Tool>> {
    let tool = |(name, description, input)| -> Arc<dyn Tool> {
        let spec = Spec { idempotent: false, ..Spec::new(name, Class::Read, description, input) };
        Arc::new(ConstraintTool(spec, constraints.clone()))
    };
    constraints.tools().into_iter().map(tool).collect()
}

impl Tool for ConstraintTool {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        let mut input = input.clone();
        workspace.setup.redactor.value(&mut input);
        self.1.call(&self.0.name, &input).map_or_else(Output::error, Output::text)
    }
}
