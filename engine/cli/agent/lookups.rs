//! `recall` and `why` as tools. Each runs its command, and returns what that would have printed.

use std::path::PathBuf;

use teamai_agent::Setup;

use crate::prelude::*;
use crate::{explain, search};

pub(crate) fn add(setup: &mut Setup) {
    setup.add_lookup(
        "recall",
        "Searches the team's skills, learnings, docs, rules and wiki. Use it before work that the \
         team may have done or written about. Read opens the file of each hit.",
        arguments("query", json!({
            "query": {"type": "string", "description": "Keywords or a phrase, in any language"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50, "description": "The most hits; 5 unless given"},
            "types": {
                "type": "array",
                "items": {"type": "string", "enum": ["skills", "learnings", "docs", "rules", "wiki"]},
                "description": "Search only these",
            },
        })),
        |machine, input| quietly(machine, |context| search::look_up(input, context)),
    );
    setup.add_lookup(
        "why",
        "Says why the member has one of the team's resources, or does not, and where it is installed.",
        arguments("subject", json!({
            "subject": {
                "type": "string",
                "description": "An address such as skill.deploy, a bare name, or the path of an installed file",
            },
        })),
        |machine, input| quietly(machine, |context| explain::explain(text_of(&input["subject"]), context).map(|_| Vec::new())),
    );
}

/// The schema of a tool that takes these properties, of which one is `required`.
fn arguments(required: &str, properties: Value) -> Value {
    json!({"type": "object", "properties": properties, "required": [required], "additionalProperties": false})
}

fn quietly(
    machine: &Machine,
    command: impl FnOnce(&Context<'_>) -> Result<Vec<PathBuf>>,
) -> Result<(String, Vec<PathBuf>)> {
    let ui = Ui::capturing(machine);
    let paths = command(&Context { machine, ui: &ui, dry_run: false })?;
    Ok((ui.into_captured(), paths))
}
