//! Rules and instruction text, as files in a rules folder or as marked blocks.

use std::path::PathBuf;

use serde_json::Value;
use teamai_documents::{Entry, Format};
use teamai_plans::Content;
use teamai_schemas::{Address, Kind, Rule};

use crate::layout::{Layout, Rules};
use crate::output::SharedFile;
use crate::shapes::frontmatter::ending_in_newline;
use crate::shapes::rule::{RuleFile, plain_rule, with_scope};
use crate::{Facts, Output, applied};

const SCOPE_LOST: &str = "ignores `paths:`, so the rule always loads, with its scope in the text";

/// Antigravity reads this many bytes of a rule.
const ANTIGRAVITY_LIMIT: usize = 24_000;

pub(crate) fn claim(
    address: &Address,
    rule: &Rule,
    rules: &Rules,
    tool: &str,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    let scoped = !rule.paths.is_empty();
    let file = match rules {
        Rules::Folder(folder, form) => {
            // The team cannot use these names, so they are free for the instruction text.
            let name = match (address.kind(), address.name()) {
                (Kind::Instructions, "claudemd") => "teamai-context".to_owned(),
                (Kind::Instructions, name) => format!("teamai-context-{name}"),
                (_, name) => name.to_owned(),
            };
            let text = form.text(rule);
            out.file(address, folder, &form.file_name(&name), Content::text(&text));
            if *form == RuleFile::Antigravity && text.len() > ANTIGRAVITY_LIMIT {
                let note = format!("reads only the first {ANTIGRAVITY_LIMIT} bytes of a rule");
                out.note(address, note);
            }
            if scoped && !form.keeps_scope() {
                out.note(address, SCOPE_LOST);
            }
            return;
        }
        Rules::Blocks(path) => path.clone(),
        Rules::SessionStart(_) => applied::context_file(facts.data, tool),
    };
    claim_block(address, &with_scope(rule), file, out);
    if scoped {
        out.note(address, SCOPE_LOST);
    }
}

pub(crate) fn claim_instructions(
    address: &Address,
    text: &str,
    layout: &Layout,
    tool: &str,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    let body = ending_in_newline(text);
    match (&layout.instructions, &layout.rules) {
        (Some(file), _) => claim_block(address, &body, file.clone(), out),
        (None, Ok(rules)) => claim(address, &plain_rule(body), rules, tool, facts, out),
        (None, Err(why)) => out.lack(address, why),
    }
}

fn claim_block(address: &Address, text: &str, file: PathBuf, out: &mut Output) {
    let name = if address.kind() == Kind::Instructions {
        address.name().to_owned()
    } else {
        address.to_string()
    };
    // `--` could end the HTML comment that holds the name.
    let name =
        name.replace('%', "%25").replace("--", "-%2D").replace(']', "%5D").replace(':', "%3A");
    let value = Value::String(ending_in_newline(text));
    out.entry(address, &SharedFile::plain(file, Format::Markdown), Entry::Block(name), value);
}
