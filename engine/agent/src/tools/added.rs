//! Tools that come from outside the agent: the program's lookups, and a crew's tools.

use std::sync::Arc;

use serde_json::Value;
use teamai_base::{Error, Machine};

use super::{Outcome, Output, Tool, Workspace};
use crate::setup::Lookup;
use crate::spec::{Class, Spec, capped};
use crate::{RunConstraints, Setup};

pub(crate) fn lookups(setup: &Setup) -> Vec<Tool> {
    let tool = |lookup: Lookup| {
        Tool::new(lookup.spec.clone(), Arc::new(move |input, it| look_up(&lookup, input, it)))
    };
    setup.lookups.iter().cloned().map(tool).collect()
}

fn look_up(lookup: &Lookup, input: &Value, workspace: &Workspace<'_>) -> Outcome {
    let shown = |text: &str| capped(workspace.setup.mask(text));
    // A clone is in no project, so the team is that of the directory where the work began.
    let Setup { machine, moved_from, .. } = workspace.setup;
    let cwd = moved_from.as_ref().unwrap_or(&machine.cwd).clone();
    match (lookup.answer)(&Machine { cwd, ..machine.clone() }, input) {
        Ok((text, paths)) => {
            paths.iter().for_each(|path| workspace.shared.grant(path));
            Ok(Output::text(shown(&text)))
        }
        Err(Error::NotJoined) => Err(format!(
            "No team is set up here, so {} has nothing to look in. `teamai init REPO` joins one.",
            lookup.spec.name
        )),
        Err(error) => Err(shown(&format!("{error}. {}", error.fix()))),
    }
}

pub(crate) fn constraint_tools(constraints: &Arc<dyn RunConstraints>) -> Vec<Tool> {
    let tool = |(name, description, input)| {
        let spec = Spec { idempotent: false, ..Spec::new(name, Class::Read, description, input) };
        let constraints = constraints.clone();
        let run = move |input: &Value, workspace: &Workspace<'_>| {
            constraints.call(name, &workspace.setup.redactor.value(input.clone())).map(Output::text)
        };
        Tool::new(spec, Arc::new(run))
    };
    constraints.tools().into_iter().map(tool).collect()
}
