//! Reads `mcp/[<ns>/]mcp.yaml`.

use std::collections::BTreeMap;

use super::check::{Check, choices, owned};
use super::found::Collector;
use super::list::{ListFile, NameRule, role_limit};
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use crate::forms::lists;
use crate::forms::values::TRANSPORTS;
use crate::{Body, CheckName, Group, Kind, Server, Severity, ToolFilter, Transport};

pub(super) const FILE: ListFile = ListFile::of::<lists::Servers>(Kind::Mcp, "mcp", "mcp.yaml");

const NAMING: NameRule = NameRule {
    key: "name",
    is_valid: |name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
    alphabet: "letters, digits, `_` and `-`",
};

pub(super) fn read(
    repo: &Repo<'_>,
    roles: &[Group],
    found: &mut Collector,
) -> BTreeMap<(Option<String>, String), ToolFilter> {
    let mut filters = BTreeMap::new();
    FILE.each(repo, found, |check, root, namespace| {
        FILE.entries(check, root, namespace, &NAMING, |check, entry| {
            let name = entry.text_of("name").unwrap_or_default();
            let key = (namespace.map(str::to_owned), name.to_owned());
            filters.extend(filter(check, entry).map(|filter| (key, filter)));
            server(check, entry, roles)
        })
    });
    filters
}

fn filter(check: &mut Check<'_>, entry: &Node) -> Option<ToolFilter> {
    let allowed = check.limit(entry, "allowed_tools").map(owned);
    let blocked = owned(check.names_of(entry, "blocked_tools"));
    Some(ToolFilter { allowed, blocked }).filter(|filter| *filter != ToolFilter::default())
}

fn server(check: &mut Check<'_>, entry: &Node, roles: &[Group]) -> Option<Body> {
    check.only_keys_of::<lists::Server>(entry);
    let description = check.optional(entry, "description");
    let transport = transport(check, entry);
    let timeout = check.timeout(entry, "milliseconds");
    let requires = owned(check.names_of(entry, "requires"));
    let tools = check.tool_ids(entry, "tools");
    let roles = role_limit(check, entry, roles, Severity::Warning);
    let transport = transport?;
    Some(Body::Server(Server { description, transport, timeout, requires, tools, roles }))
}

fn transport(check: &mut Check<'_>, entry: &Node) -> Option<Transport> {
    let args = check.texts(entry, "args");
    let env = pairs(check, entry, "env");
    let headers = pairs(check, entry, "headers");
    match check.required(entry, "transport")? {
        "stdio" => {
            warn_of_unused(check, entry, "stdio", &["url", "headers"]);
            let command = check.required(entry, "command")?.to_owned();
            Some(Transport::Stdio { command, args, env })
        }
        name @ ("http" | "sse") => {
            warn_of_unused(check, entry, name, &["command", "args", "env"]);
            Some(Transport::Remote { sse: name == "sse", url: url(check, entry)?, headers })
        }
        other => {
            let message = format!("unknown transport {}", quoted(other));
            let help = choices(other, TRANSPORTS);
            check.error(entry.entry("transport")?, message, help).under(CheckName::Spelling);
            None
        }
    }
}

fn warn_of_unused(check: &mut Check<'_>, entry: &Node, transport: &str, keys: &[&str]) {
    for node in keys.iter().filter_map(|key| entry.get(key)) {
        let message = format!("`{}` is ignored with `transport: {transport}`", node.key);
        check.warn(node.at_key(), message, "remove it, or change `transport`");
    }
}

fn url(check: &mut Check<'_>, entry: &Node) -> Option<String> {
    let (url, node) = check.located(entry, "url")?;
    let lower = url.to_ascii_lowercase();
    if !["http://", "https://", "${"].iter().any(|start| lower.starts_with(start)) {
        check.error(node, "`url` is not an HTTP address", "start it with `https://`");
    }
    Some(url.to_owned())
}

fn pairs(check: &mut Check<'_>, entry: &Node, key: &str) -> Vec<(String, String)> {
    let entries = check.entries(entry, key).iter();
    entries.filter_map(|pair| Some((pair.key.clone(), check.text(pair)?.to_owned()))).collect()
}
