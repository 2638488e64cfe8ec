//! `Remember`: the agent's one way to write a memory.

use serde_json::{Value, json};

use super::{Memory, MemoryTier};
use crate::spec::{Class, Spec};
use crate::tools::{Output, Tool, Workspace};

pub(super) struct Remember(Spec);

impl Remember {
    pub(super) fn new() -> Self {
        let description = "Note one lasting fact about this project that took work to find. A later \
            task with some of the same words is shown it, so name its subject. No secrets.";
        let input = json!({
            "type": "object",
            "properties": {"text": {"type": "string", "description": "A sentence or two"}},
            "required": ["text"],
            "additionalProperties": false,
        });
        let spec = Spec::new("Remember", Class::Write, description, input);
        Self(Spec { destructive: false, idempotent: true, ..spec })
    }
}

fn note(input: &Value, workspace: &Workspace<'_>) -> Result<Memory, String> {
    let text = input["text"].as_str().unwrap_or_default();
    let note = Memory::new(workspace.setup, MemoryTier::Auto, text, &[]);
    note.map_err(|error| format!("{error}. {}", error.fix()))
}

impl Tool for Remember {
    fn spec(&self) -> &Spec {
        &self.0
    }

    /// So that what the team says about changing files holds for this one too.
    fn as_claude(&self, input: &Value, workspace: &Workspace<'_>) -> (String, Value) {
        let path = super::files::path(workspace.setup, MemoryTier::Auto).unwrap_or_default();
        let shown = json!({"file_path": path.to_string_lossy(), "content": input["text"]});
        ("Write".to_owned(), shown)
    }

    fn check(&self, input: &Value, workspace: &Workspace<'_>) -> Result<(), String> {
        note(input, workspace).map(drop)
    }

    fn preview(&self, input: &Value, workspace: &Workspace<'_>) -> String {
        let shown = |note: Memory| format!("{}\n+ {}", note.path.display(), note.text);
        note(input, workspace).map_or_else(|why| why, shown)
    }

    fn call(&self, input: &Value, workspace: &Workspace<'_>) -> Output {
        match note(input, workspace).and_then(|note| note.save().map_err(|error| error.to_string()))
        {
            Ok(true) => Output::text("Remembered."),
            Ok(false) => Output::text("That was remembered already."),
            Err(why) => Output::error(why),
        }
    }
}
