//! What Oh My Pi may make of the `path` of a file tool: `a.txt:5-9`, `a.zip:b`, `a;b`, `skill://a`.

use serde_json::{Value, json};

use super::tool::ToolUse;

/// Keeps a huge path from costing the square of its length.
const MOST_SELECTORS: usize = 8;

/// The other things that the call may be about. The program decides by what is on the disk.
pub(super) fn implied(name: &str, input: &Value, locate: impl Fn(&str) -> String) -> Vec<ToolUse> {
    let is_file_tool = matches!(name, "Read" | "Grep" | "Edit" | "Write");
    let Some(whole) = input["path"].as_str().filter(|_| is_file_tool) else { return Vec::new() };
    let mut parts = vec![whole];
    // Only reads and searches take a list.
    if matches!(name, "Read" | "Grep") {
        parts.extend(whole.split(';').chain(whole.split(',')).chain(whole.split([';', ','])));
        parts.extend(whole.split(|c: char| c.is_whitespace() || ";,".contains(c)));
    }
    let mut paths = Vec::new();
    for part in parts.into_iter().map(|part| part.trim().trim_matches(['"', '\''])) {
        let part = part.strip_prefix("file://").unwrap_or(part);
        paths.push(part);
        if !part.contains("://") {
            let ends = part.match_indices([':', '?']).take(MOST_SELECTORS);
            paths.extend(ends.map(|(end, _)| &part[..end]));
        }
    }
    paths.sort_unstable();
    paths.dedup();
    let one = |path: &str| {
        let (name, input) = match path.split_once("://") {
            Some(("skill", rest)) => ("Skill", json!({"skill": rest.split(['/', ':']).next()})),
            _ if path.is_empty() || path == whole => return None,
            Some(("http" | "https", _)) => ("WebFetch", json!({"url": path})),
            Some(_) => return None,
            None if name == "Grep" => (name, json!({"path": locate(path)})),
            None => (name, json!({"file_path": locate(path)})),
        };
        Some(ToolUse::new(name, &[], input))
    };
    paths.into_iter().filter_map(one).collect()
}
