//! Reads the server and the tool out of a host's name for an MCP call.

use serde_json::Value;

use super::Object;
use super::acts::words;
use super::names::NOT_MCP;
use crate::host::{Host, Mcp};

/// Stands for a server that the host does not name.
const UNNAMED: &str = "?";
/// VS Code cuts a server's name to this many characters.
const CUT_AT: usize = 13;
/// Keeps a huge name from costing the square of its length.
const MOST_READINGS: usize = 16;

/// Claude Code's name for each way to read the call, the likeliest first. Empty for any other tool.
pub(super) fn names(host: Host, own: &str, input: &Value, fields: &Object) -> Vec<String> {
    let name = |server: &str, tool: &str| format!("mcp__{server}__{tool}");
    if is_of_server(fields) {
        let server = fields.get("mcp_server_name").and_then(Value::as_str).unwrap_or(UNNAMED);
        return without_origin(server).map(|server| name(server, own)).collect();
    }
    if let Some(tool) = own.strip_prefix("MCP:") {
        return vec![name(UNNAMED, tool)];
    }
    if let Some(both) = own.strip_prefix("mcp__").filter(|_| host.mcp == Mcp::Flat) {
        let ends = || both.match_indices('_').take(MOST_READINGS).map(|(at, _)| at);
        let short = ends().map(|at| name(&both[..at], both[at..].trim_start_matches('_')));
        return short.chain(ends().map(|at| name(&both[..at], both))).collect();
    }
    if own.starts_with("mcp__") {
        return vec![own.to_owned()];
    }
    // Servers tend to have dashes in their names, and tools underscores.
    let split = |(prefix, separator): (&str, &str)| {
        let both = own.strip_prefix(prefix).unwrap_or_default();
        let at = |(at, _): (usize, &str)| name(&both[..at], &both[at + separator.len()..]);
        match separator {
            "-" => both.rmatch_indices(separator).take(MOST_READINGS).map(at).collect::<Vec<_>>(),
            _ => both.match_indices(separator).take(MOST_READINGS).map(at).collect(),
        }
    };
    let mut forms = vec![("mcp_", "_"), ("", "__")];
    if let Mcp::Joined(prefix, separator) = host.mcp
        && !NOT_MCP.contains(&own)
        && !forms.contains(&(prefix, separator))
    {
        forms.push((prefix, separator));
    }
    // One tool may stand for all servers' tools, and take both names as arguments.
    let argument = |of: &str| {
        let is_it = |key: &str| words(key).concat().trim_end_matches("name") == of;
        input.as_object()?.iter().find(|(key, _)| is_it(key))?.1.as_str()
    };
    let tool = argument("tool").or(own.to_lowercase().contains("mcp").then_some(own));
    let given = argument("server").zip(tool).map(|(server, tool)| name(server, tool));
    // VS Code prefers the name that a server gives itself, which no rule can foresee.
    let unnamed = own.strip_prefix("mcp_").filter(|_| host.id == "copilot").into_iter();
    let unnamed = unnamed.flat_map(|both| {
        both.match_indices('_').take(MOST_READINGS).map(|(at, _)| name(UNNAMED, &both[at + 1..]))
    });
    given.into_iter().chain(forms.into_iter().flat_map(split)).chain(unnamed).collect()
}

/// Whether this reading of a call leaves its server open.
pub(crate) fn is_unnamed(name: &str) -> bool {
    name.strip_prefix("mcp__").is_some_and(|rest| rest.starts_with(UNNAMED))
}

/// Whether this is the event that Cursor has for MCP calls, whose tools may have any name.
pub(super) fn is_of_server(fields: &Object) -> bool {
    fields.contains_key("mcp_server_name")
        || fields.get("cursor_event").is_some_and(|event| event == "beforeMCPExecution")
}

/// Cursor's editor puts the origin first: `user-db`, `project-0-shop-db`.
fn without_origin(server: &str) -> impl Iterator<Item = &str> {
    let is_placed = server.starts_with("project-") || server.starts_with("plugin-");
    let ends = server.rmatch_indices('-').filter(move |_| is_placed).take(MOST_READINGS);
    let bare = server.strip_prefix("user-").into_iter();
    bare.chain([server]).chain(ends.map(|(at, _)| &server[at + 1..]))
}

/// `name` as a rule about this server and tool spells it, if a host may have respelled it so.
///
/// Hosts change case and punctuation, and cut long names. Where a host names no server, a rule
/// about one tool counts for every server's.
pub(crate) fn respelled(name: &str, server: &str, tool: &str) -> Option<String> {
    let fold = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    let same = |a: &str, b: &str| a.chars().map(fold).eq(b.chars().map(fold));
    let (own_server, own_tool) = name.strip_prefix("mcp__")?.split_once("__")?;
    let is_it = same(own_server, server)
        || server.get(..CUT_AT).is_some_and(|cut| same(own_server, cut))
        || (own_server == UNNAMED && tool != "*");
    is_it.then(|| format!("mcp__{server}__{}", if same(own_tool, tool) { tool } else { own_tool }))
}
