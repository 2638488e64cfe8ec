//! Reads `mcp/[<ns>/]mcp.yaml`.

use super::check::{Field, owned};
use super::list::{ListFile, NameRule, role_ids};
use super::repo::Repo;
use crate::forms::lists;
use crate::forms::values::TRANSPORTS;
use crate::team::ToolFilters;
use crate::{Body, Group, Kind, Server, Severity, ToolFilter, Transport};

pub(super) const FILE: ListFile = ListFile::of::<lists::Servers>(Kind::Mcp, "mcp", "mcp.yaml");

const NAMING: NameRule = NameRule {
    key: "name",
    is_valid: |name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
    alphabet: "letters, digits, `_` and `-`",
};

pub(super) fn read(repo: &Repo<'_>, roles: &[Group]) -> ToolFilters {
    let mut filters = ToolFilters::new();
    FILE.each(repo, |root, namespace| {
        FILE.entries(root, namespace, &NAMING, |entry| {
            let name = entry.text_of("name").unwrap_or_default();
            let key = (namespace.map(str::to_owned), name.to_owned());
            filters.extend(filter(entry).map(|filter| (key, filter)));
            server(entry, roles)
        })
    });
    filters
}

fn filter(entry: Field<'_>) -> Option<ToolFilter> {
    let allowed = entry.limit("allowed_tools").map(owned);
    let blocked = owned(entry.names_of("blocked_tools"));
    Some(ToolFilter { allowed, blocked }).filter(|filter| *filter != ToolFilter::default())
}

fn server(entry: Field<'_>, roles: &[Group]) -> Option<Body> {
    entry.only_keys_of::<lists::Server>(Severity::Error);
    let description = entry.optional("description");
    let transport = transport(entry);
    let timeout = entry.timeout("milliseconds");
    let requires = owned(entry.names_of("requires"));
    let tools = entry.tool_ids("tools");
    let roles = entry.limit("roles").map(|ids| role_ids(Severity::Warning, ids, roles));
    let transport = transport?;
    Some(Body::Server(Server { description, transport, timeout, requires, tools, roles }))
}

fn transport(entry: Field<'_>) -> Option<Transport> {
    let args = entry.texts("args");
    let env = pairs(entry, "env");
    let headers = pairs(entry, "headers");
    let name = entry.required_of("transport", TRANSPORTS)?;
    if name == "stdio" {
        warn_of_unused(entry, name, &["url", "headers"]);
        Some(Transport::Stdio { command: entry.required("command")?.to_owned(), args, env })
    } else {
        warn_of_unused(entry, name, &["command", "args", "env"]);
        Some(Transport::Remote { sse: name == "sse", url: url(entry)?, headers })
    }
}

fn warn_of_unused(entry: Field<'_>, transport: &str, keys: &[&str]) {
    for node in keys.iter().filter_map(|key| entry.get(key)) {
        let message = format!("`{}` is ignored with `transport: {transport}`", node.key);
        node.at_key().warn(message, "remove it, or change `transport`");
    }
}

fn url(entry: Field<'_>) -> Option<String> {
    let (url, node) = entry.located("url")?;
    let lower = url.to_ascii_lowercase();
    if !["http://", "https://", "${"].iter().any(|start| lower.starts_with(start)) {
        node.error("`url` is not an HTTP address", "start it with `https://`");
    }
    Some(url.to_owned())
}

fn pairs(entry: Field<'_>, key: &str) -> Vec<(String, String)> {
    let pair = |it: Field<'_>| Some((it.key.to_owned(), it.expect_text()?.to_owned()));
    entry.mapping(key).filter_map(pair).collect()
}
