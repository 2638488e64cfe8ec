//! Rules and instruction text, as files in a rules folder or as marked blocks.

use std::path::{Path, PathBuf};

use teamai_documents::{Entry, Format};
use teamai_plans::Content;
use teamai_schemas::{Address, Kind, Rule};

use super::Recipient;
use crate::layout::RulePlace;
use crate::output::SharedFile;
use crate::shapes::escape;
use crate::shapes::frontmatter::ending_in_newline;
use crate::shapes::rule::{RuleFile, with_scope};
use crate::{Facts, Output, applied};

const SCOPE_LOST: &str = "ignores `paths:`, so the rule always loads, with its scope in the text";

/// Antigravity reads this many bytes of a rule.
const ANTIGRAVITY_LIMIT: usize = 24_000;

pub(super) fn claim(to: Recipient<'_>, address: &Address, rule: &Rule, out: &mut Output) {
    match &to.layout.rules {
        Err(why) => return out.lack(address, why),
        Ok(RulePlace::Blocks(file)) => claim_block(address, &with_scope(rule), file, to.facts, out),
        Ok(RulePlace::SessionStart(_)) => {
            let file = applied::context_file(to.facts.data, to.provider.id);
            claim_block(address, &with_scope(rule), &file, to.facts, out);
        }
        Ok(RulePlace::Folder(folder, form)) => {
            // The team cannot use these names, so they are free for the instruction text.
            let name = match (address.kind(), address.name()) {
                (Kind::Instructions, "claudemd") => "teamai-context",
                (Kind::Instructions, name) => &format!("teamai-context-{name}"),
                (_, name) => name,
            };
            let text = form.text(rule);
            out.file(address, folder, &form.file_name(name), Content::text(&text));
            if *form == RuleFile::Antigravity && text.len() > ANTIGRAVITY_LIMIT {
                let note = format!("reads only the first {ANTIGRAVITY_LIMIT} bytes of a rule");
                out.note(address, note);
            }
        }
    }
    let keeps_scope =
        matches!(to.layout.rules, Ok(RulePlace::Folder(_, form)) if form.keeps_scope());
    if !rule.paths.is_empty() && !keeps_scope {
        out.note(address, SCOPE_LOST);
    }
}

/// The folder that the links of a rule start from.
pub(super) fn folder_of(to: Recipient<'_>, address: &Address) -> PathBuf {
    let file = match &to.layout.rules {
        Ok(RulePlace::Folder(folder, form)) => folder.join(form.file_name(address.name())),
        Ok(RulePlace::Blocks(file)) => file.clone(),
        _ => return to.facts.root().to_owned(),
    };
    file.parent().unwrap_or(&file).to_owned()
}

pub(super) fn claim_block(
    address: &Address,
    text: &str,
    file: &Path,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    // By its real name, so that all who share it through a link want the same text.
    let imports = |file: PathBuf| file.ends_with("GEMINI.md") || file.ends_with("QWEN.md");
    let has_imports = text.contains(['@', '`']) && imports(facts.files.real(file));
    let text = &if has_imports { escape::imports(text) } else { text.to_owned() };
    let name =
        if address.kind() == Kind::Instructions { address.name() } else { &address.to_string() };
    // `--` could end the HTML comment that holds the name.
    let name =
        name.replace('%', "%25").replace("--", "-%2D").replace(']', "%5D").replace(':', "%3A");
    let file = SharedFile::plain(file.to_owned(), Format::Markdown);
    out.entry(address, &file, Entry::Block(name), ending_in_newline(text).into());
}
