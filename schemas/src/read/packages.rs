//! Reads the `packages:` block of `teamai.yaml`.

use super::check::{Check, suggestion_or};
use super::found::Name;
use super::list::listed_twice;
use super::node::Node;
use super::page::quoted;
use crate::forms::settings;
use crate::forms::values::PLUGIN_SCOPES;
use crate::{Body, Kind, Package, Resource};

pub(super) fn read(check: &mut Check<'_>, node: &Node) -> Vec<Resource> {
    let mut resources = Vec::new();
    check.only_keys_of::<settings::Packages>(node);
    entries(check, node, "npm", "", &mut resources, npm);
    if let Some(claude) = node.get("claude") {
        check.only_keys_of::<settings::Claude>(claude);
        entries(check, claude, "marketplaces", "marketplace/", &mut resources, marketplace);
        let markets = claude.items_of("marketplaces");
        let markets: Vec<&str> = markets.iter().filter_map(|m| m.get("name")?.text()).collect();
        entries(check, claude, "plugins", "", &mut resources, |check, entry, name| {
            plugin(check, entry, name, &markets)
        });
    }
    resources
}

fn entries(
    check: &mut Check<'_>,
    map: &Node,
    key: &str,
    prefix: &str,
    resources: &mut Vec<Resource>,
    read: impl Fn(&mut Check<'_>, &Node, String) -> Option<Package>,
) {
    let items = check.list(map, key);
    for entry in check.maps(items, "start it with `- name: `") {
        let text = check.required(entry, "name").and_then(|_| word(check, entry, "name"));
        let Some(text) = text else { continue };
        let name = Name::new(Kind::Package, &format!("{prefix}{text}"), None);
        let mut part = check.part(name.about());
        let package = read(&mut part, entry, text.clone()).filter(|_| !part.failed());
        let resource =
            name.resource(check.source(entry), package.map_or(Body::Unusable, Body::Package));
        match resources.iter_mut().find(|first| first.address == resource.address) {
            Some(first) => {
                listed_twice(check, entry.entry("name").unwrap_or(entry), &text, first.source.line);
                first.body = Body::Unusable;
            }
            None => resources.push(resource),
        }
    }
}

fn npm(check: &mut Check<'_>, entry: &Node, name: String) -> Option<Package> {
    check.only_keys_of::<settings::Npm>(entry);
    Some(Package::Npm {
        name,
        version: argument(check, entry, "version").unwrap_or_else(|| "*".to_owned()),
        global: check.flag(entry, "global").unwrap_or(false),
        registry: registry(check, entry),
    })
}

fn registry(check: &mut Check<'_>, entry: &Node) -> Option<String> {
    let url = word(check, entry, "registry")?;
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let node = entry.get("registry")?;
    let host = rest.and_then(|rest| rest.split('/').next()).unwrap_or_default();
    if host.is_empty() {
        check.error(node, "`registry` is not an HTTP address", "start it with `https://`");
    } else if host.contains('@') {
        let help = "remove them: each member's `.npmrc` has their own";
        check.error(node, "`registry` holds credentials", help);
    }
    Some(url)
}

fn marketplace(check: &mut Check<'_>, entry: &Node, name: String) -> Option<Package> {
    check.only_keys_of::<settings::Marketplace>(entry);
    let git_ref = word(check, entry, "ref");
    check.required(entry, "repo")?;
    Some(Package::Marketplace { name, repo: argument(check, entry, "repo")?, git_ref })
}

fn plugin(check: &mut Check<'_>, entry: &Node, name: String, markets: &[&str]) -> Option<Package> {
    check.only_keys_of::<settings::Plugin>(entry);
    let node = entry.get("name")?;
    let (plugin, market) = name.split_once('@').unwrap_or_default();
    if plugin.is_empty() || market.is_empty() {
        let message = format!("{} names no marketplace", quoted(&name));
        check.error(node, message, "write `<plugin>@<marketplace>`");
    } else if !markets.contains(&market) {
        let help = suggestion_or(market, markets, "add it under `marketplaces:`");
        check.error(node, format!("unknown marketplace {}", quoted(market)), help);
    }
    let scope = check.one_of(entry, "scope", PLUGIN_SCOPES);
    Some(Package::Plugin { name, version: argument(check, entry, "version"), scope })
}

/// Text that an installer gets as an argument.
fn argument(check: &mut Check<'_>, entry: &Node, key: &str) -> Option<String> {
    let text = check.optional(entry, key)?;
    if text.starts_with('-') || text.contains(char::is_control) {
        let message = format!("`{key}` starts with `-` or holds a control character");
        let help = "an installer would misread it: remove that character";
        check.error(entry.get(key)?, message, help);
        return None;
    }
    Some(text)
}

fn word(check: &mut Check<'_>, entry: &Node, key: &str) -> Option<String> {
    let text = argument(check, entry, key)?;
    if text.contains(char::is_whitespace) {
        check.error(entry.get(key)?, format!("`{key}` holds a space"), "write one word");
        return None;
    }
    Some(text)
}
