//! The lists of Cursor's CLI, which know a command by its first word and cannot ask.

use std::path::PathBuf;

use teamai_documents::Format;
use teamai_schemas::{Effect, Permission, Subject};

use super::write::*;
use super::{Grammar, Permissions};
use crate::Facts;
use crate::layout::Slot;
use crate::output::Shared;

struct Cursor;

/// `folder` is the tool's own in this scope.
pub(crate) fn at(folder: PathBuf, facts: &Facts<'_>) -> Slot<Permissions> {
    let path = match facts.project() {
        Some(_) => folder.join("cli.json"),
        // These variables move this file, and none of Cursor's others.
        None => (facts.path_in("CURSOR_CONFIG_DIR"))
            .or_else(|| Some(facts.path_in("XDG_CONFIG_HOME")?.join("cursor")))
            .unwrap_or(folder)
            .join("cli-config.json"),
    };
    // The CLI refuses a file that lacks either list, and an entry can bring only its own.
    let lists = &facts.parse(&path, Format::Json)["permissions"];
    if !lists["allow"].is_array() || !lists["deny"].is_array() {
        return Err(
            "only its CLI has permission rules, and that has no `allow` and `deny` lists here",
        );
    }
    Permissions::new(Shared::plain(path, Format::Json), Cursor)
}

impl Grammar for Cursor {
    fn entries(&self, rule: &Permission) -> Slot<Entries> {
        let text = match &rule.subject {
            _ if rule.effect == Effect::Ask => return Err(NO_FORM),
            Subject::Command(_) => match prefix(rule)? {
                words if words.contains([' ', ':']) => return Err(WIDER),
                program => format!("Shell({program})"),
            },
            Subject::Domain(host) if !host.contains('*') => format!("WebFetch({host})"),
            _ => mcp(rule).map(|(server, tool)| format!("Mcp({server}:{tool})"))?,
        };
        in_list(rule, text)
    }
}
