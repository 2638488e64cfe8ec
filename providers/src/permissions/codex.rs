//! Codex's `.rules` files: prefixes of commands, of which the strictest match wins.

use std::path::PathBuf;

use serde_json::json;
use teamai_documents::Format;
use teamai_schemas::Permission;

use super::write::*;
use super::{Grammar, Permissions};
use crate::layout::Slot;
use crate::output::Shared;

struct Codex;

/// `folder` is the tool's own in this scope.
pub(crate) fn at(folder: PathBuf) -> Slot<Permissions> {
    Permissions::new(Shared::plain(folder.join("rules").join("teamai.rules"), Format::Lines), Codex)
}

impl Grammar for Codex {
    fn entries(&self, rule: &Permission) -> Slot<Entries> {
        let words: Vec<&str> = prefix(rule)?.split_whitespace().collect();
        let decision = word(rule, ["allow", "prompt", "forbidden"]);
        block(rule, format!("prefix_rule(pattern = {}, decision = \"{decision}\")\n", json!(words)))
    }
}
