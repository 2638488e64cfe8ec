//! Finds the slips in the limits and opt-outs of a member's `config.yaml`.

use super::check::meant;
use super::document::Document;
use super::limits::MEMBERS;
use super::opt_outs;
use super::page::quoted;
use crate::{Slip, TOOL_IDS};

const NO_TOOL_FIX: &str = "Use an id such as `claude` or `codex`.";

/// None for a file that does not parse, which is an error of its own.
pub fn read_member_slips(path: &str, bytes: &[u8]) -> Vec<Slip> {
    let Ok(document) = Document::read(path, bytes) else { return Vec::new() };
    let mut slips: Vec<Slip> = MEMBERS.iter().flat_map(|it| it.strays(document.root())).collect();
    // `enabledAgent` is near both lists of tools.
    slips.dedup_by(|a, b| a.source == b.source);
    slips.extend(opt_outs::of_member(document.root()).slips);
    for key in ["enabledAgents", "disabledAgents"] {
        for node in document.root().items_of(key) {
            let Some(name) = node.text().filter(|name| !TOOL_IDS.contains(name)) else { continue };
            let id = tool_meant(name);
            // The tool that was meant would be turned off, and lose its denies and hooks.
            let is_limit = id.is_none() && key == "enabledAgents";
            let (fault, fix) = match id {
                Some(id) => (format!("which is taken as `{id}`"), format!("Write `{id}`.")),
                None => ("which is no tool".into(), NO_TOOL_FIX.into()),
            };
            let setting = if is_limit { Slip::LIMIT } else { Slip::TOOL };
            let fault = format!("has {}, {fault}", quoted(name));
            slips.push(Slip::new(setting, node.source(), key, &fault, &fix));
        }
    }
    slips
}

/// The id of the tool that a name stands for, as `claude` for `Claude Code` or `cluade`.
pub fn tool_meant(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase().replace([' ', '_'], "-");
    let exact = |word: &str| TOOL_IDS.iter().copied().find(|id| *id == word);
    let product = match name.as_str() {
        "antigravity" => Some("agy"),
        "oh-my-pi" => Some("omp"),
        _ => None,
    };
    let bare = name.trim_end_matches("code").trim_end_matches("cli");
    (exact(&name).or(product).or_else(|| exact(&name.replace('-', ""))))
        .or_else(|| name.split('-').find_map(exact).or_else(|| exact(bare)))
        .or_else(|| meant(&name, TOOL_IDS))
}
