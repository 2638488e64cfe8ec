//! Judges MCP servers by a policy's lists. No header or variable of an entry is ever shown.

use serde_json::{Map, Value, json};
use teamai_documents::Format;
use teamai_plans::Content;
use teamai_schemas::{Address, Kind};

use super::{Delivered, Policy, PolicyBlock, json_lines};
use crate::Facts;
use crate::shapes::server::refer;

const ALLOWED: &str = "allowedMcpServers";
const DENIED: &str = "deniedMcpServers";

/// A server as the tool sees it.
struct ServerEntry<'a> {
    name: &'a str,
    entry: &'a Value,
    /// The command and its arguments, of a stdio server.
    words: Vec<&'a Value>,
    /// A remote one's URL, fit to be shown.
    shown: Option<String>,
}

pub(super) fn blocks(
    policy: &Policy,
    copies: &[Delivered<'_>],
    url: &dyn Fn(&Address) -> Option<String>,
    facts: &Facts<'_>,
) -> Vec<Option<PolicyBlock>> {
    let mut servers = Vec::new();
    for &(address, _, content) in copies.iter().filter(|(own, ..)| own.kind() == Kind::Mcp) {
        let Content::Entry { value: entry, document } = content else { continue };
        let arguments = entry["args"].as_array().into_iter().flatten();
        let words = entry.get("command").into_iter().chain(arguments).collect();
        let shown = entry["url"].as_str().map(|own| match document.secret {
            true => url(address).unwrap_or_default(),
            false => own.to_owned(),
        });
        servers.push(ServerEntry { name: address.name(), entry, words, shown });
    }
    let all = &servers;
    match policy.tool.id {
        "codex" => vec![identities(policy, all)],
        _ => vec![shut_out(policy, all), denied(policy, all), not_allowed(policy, all, facts)],
    }
}

impl ServerEntry<'_> {
    /// The key of the list entries that name such a server by what it is.
    fn key(&self) -> &'static str {
        if self.shown.is_some() { "serverUrl" } else { "serverCommand" }
    }

    fn is(&self, item: &Value) -> bool {
        let url = item["serverUrl"].as_str().zip(self.entry["url"].as_str());
        url.is_some_and(|(pattern, url)| fits(pattern, url))
            || item["serverCommand"].as_array().is_some_and(|own| own.iter().eq(self.words.clone()))
    }

    fn is_named(&self, item: &Value) -> bool {
        item["serverName"] == self.name
    }
}

/// `*` is any text.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern.trim_end_matches('/') == text.trim_end_matches('/');
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let after =
        |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    inside.and_then(after).is_some()
}

fn block(lost: &[&ServerEntry<'_>], cause: String, request: String, lines: String) -> PolicyBlock {
    let resources = lost.iter().map(|server| Address::new(Kind::Mcp, server.name)).collect();
    PolicyBlock { resources, cause, request, lines }
}

fn shut_out(policy: &Policy, servers: &[ServerEntry<'_>]) -> Option<PolicyBlock> {
    let file = policy.sources.only_servers.as_ref()?;
    let lost = servers.iter().filter(|it| file.value["mcpServers"].get(it.name).is_none());
    let lost = Vec::from_iter(lost);
    let entry = |server: &&ServerEntry<'_>| {
        let entry = match (&server.shown, server.words.split_first()) {
            (None, Some((command, args))) => json!({"command": command, "args": args}),
            (url, _) => json!({"type": server.entry["type"], "url": url}),
        };
        (server.name.to_owned(), entry)
    };
    let entries: Map<String, Value> = lost.iter().map(entry).collect();
    let more = "with any `env` and `headers` that the team's mcp.yaml gives";
    let request = format!("add these lines to {}, {more}", file.name);
    Some(block(&lost, file.name.clone(), request, json_lines(&json!({"mcpServers": entries}))))
}

fn denied(policy: &Policy, servers: &[ServerEntry<'_>]) -> Option<PolicyBlock> {
    let list = policy.settings[DENIED].as_array()?;
    let denies = |server: &ServerEntry<'_>, item: &Value| server.is(item) || server.is_named(item);
    let lost = Vec::from_iter(servers.iter().filter(|it| list.iter().any(|item| denies(it, item))));
    let items = list.iter().filter(|item| lost.iter().any(|server| denies(server, item)));
    let request = format!("remove these entries from `{DENIED}`");
    let lines = items.map(|item| format!("{item}\n")).collect();
    Some(block(&lost, policy.cause(DENIED), request, lines))
}

/// Once a list has a command, a name no longer admits a stdio server; the same goes for URLs.
fn not_allowed(policy: &Policy, all: &[ServerEntry<'_>], facts: &Facts<'_>) -> Option<PolicyBlock> {
    let mut list = policy.settings[ALLOWED].as_array()?.clone();
    if policy.tool.id() == "claude" && policy.settings["allowManagedMcpServersOnly"] != true {
        let own = policy.tool.read("settings.json", Format::Json, facts);
        list.extend(own[ALLOWED].as_array().into_iter().flatten().cloned());
    }
    let has = |key: &str| list.iter().any(|item| item.get(key).is_some());
    let admits = |server: &ServerEntry<'_>, item: &Value| {
        if has(server.key()) { server.is(item) } else { server.is_named(item) }
    };
    let lost = Vec::from_iter(all.iter().filter(|it| !list.iter().any(|item| admits(it, item))));
    let item = |server: &&ServerEntry<'_>| match &server.shown {
        // The first entry of another form would shut out the servers that are listed by name.
        _ if has("serverName") && !has(server.key()) => json!({"serverName": server.name}),
        None => json!({"serverCommand": server.words}),
        Some(url) => json!({"serverUrl": refer(url, |_| "*".to_owned())}),
    };
    let lines = json_lines(&json!({ALLOWED: lost.iter().map(item).collect::<Vec<_>>()}));
    let request = policy.addition(ALLOWED, policy.tool.id() == "claude");
    Some(block(&lost, policy.cause(ALLOWED), request, lines))
}

/// Codex starts a server only if both its name and its identity are listed.
fn identities(policy: &Policy, servers: &[ServerEntry<'_>]) -> Option<PolicyBlock> {
    let list = policy.settings["mcp_servers"].as_object()?;
    // A regular expression is taken to match.
    let matches = |wanted: &Value, own: &Value| match (wanted["match"].as_str(), own.as_str()) {
        (Some("prefix"), Some(own)) => {
            wanted["value"].as_str().is_some_and(|it| own.starts_with(it))
        }
        (Some("exact"), _) => wanted["value"] == *own,
        (Some("regex"), own) => own.is_some(),
        _ => wanted == own,
    };
    let is_listed = |server: &ServerEntry<'_>| {
        let Some(listed) = list.get(server.name) else { return false };
        let identity = &listed["identity"];
        match (server.words.split_first(), identity["command"]["args"].as_array()) {
            (None, _) => matches(&identity["url"], &server.entry["url"]),
            (Some((command, _)), None) => identity["command"] == **command,
            (Some((command, own)), Some(wanted)) => {
                identity["command"]["executable"] == **command
                    && wanted.len() == own.len()
                    && wanted.iter().zip(own).all(|(wanted, own)| matches(wanted, own))
            }
        }
    };
    let lost: Vec<&ServerEntry<'_>> = servers.iter().filter(|server| !is_listed(server)).collect();
    let table = |server: &&ServerEntry<'_>| {
        let identity = match &server.shown {
            Some(url) => format!("url = {}", json!(url)),
            None => format!("command = {}", server.entry["command"]),
        };
        format!("[mcp_servers.{}.identity]\n{identity}\n", server.name)
    };
    let mut request = policy.addition("mcp_servers", false);
    if list.is_empty() || lost.iter().any(|server| list.contains_key(server.name)) {
        request += ", in place of an empty list or of entries with these names";
    }
    Some(block(&lost, policy.cause("mcp_servers"), request, lost.iter().map(table).collect()))
}
