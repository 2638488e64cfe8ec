//! Reads the `packages:` block of `teamai.yaml`.

use super::check::{Field, suggestion_or};
use super::list::{Seen, add_once};
use super::page::quoted;
use crate::forms::settings;
use crate::forms::values::PLUGIN_SCOPES;
use crate::{Body, Kind, Package, Resource, Severity};

pub(super) fn read(node: Field<'_>) {
    let seen = &mut Seen::new();
    node.only_keys_of::<settings::Packages>(Severity::Error);
    entries(seen, node, "npm", &npm);
    let Some(claude) = node.get("claude") else { return };
    claude.only_keys_of::<settings::Claude>(Severity::Error);
    entries(seen, claude, "marketplaces", &marketplace);
    let markets = claude.items_of("marketplaces").filter_map(|it| it.text_of("name"));
    let markets: Vec<&str> = markets.collect();
    entries(seen, claude, "plugins", &|entry, name| plugin(entry, name, &markets));
}

/// Reads a package from its entry and its name.
type ReadEntry<'a> = &'a dyn Fn(Field<'_>, String) -> Option<Package>;

fn entries(seen: &mut Seen, map: Field<'_>, key: &str, read: ReadEntry<'_>) {
    let prefix = if key == "marketplaces" { "marketplace/" } else { "" };
    for entry in map.list(key).filter_map(|entry| entry.must_be_map("start it with `- name: `")) {
        let Some((_, at)) = entry.located("name") else { continue };
        let Some(name) = word(entry, "name") else { continue };
        let unread =
            Resource::unread(Kind::Package, &[prefix, &name].concat(), None, entry.source());
        let resource = map.found().fill(unread, || read(entry, name.clone()).map(Body::Package));
        add_once(seen, resource, (&name, at));
    }
}

fn npm(entry: Field<'_>, name: String) -> Option<Package> {
    entry.only_keys_of::<settings::Npm>(Severity::Error);
    Some(Package::Npm {
        name,
        version: argument(entry, "version").unwrap_or_else(|| "*".to_owned()),
        global: entry.flag("global").unwrap_or(false),
        registry: registry(entry),
    })
}

fn registry(entry: Field<'_>) -> Option<String> {
    let url = word(entry, "registry")?;
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let node = entry.get("registry")?;
    let host = rest.and_then(|rest| rest.split('/').next()).unwrap_or_default();
    if host.is_empty() {
        node.error("`registry` is not an HTTP address", "start it with `https://`");
    } else if host.contains('@') {
        let help = "remove them: each member's `.npmrc` has their own";
        node.error("`registry` holds credentials", help);
    }
    Some(url)
}

fn marketplace(entry: Field<'_>, name: String) -> Option<Package> {
    entry.only_keys_of::<settings::Marketplace>(Severity::Error);
    let git_ref = word(entry, "ref");
    entry.required("repo")?;
    Some(Package::Marketplace { name, repo: argument(entry, "repo")?, git_ref })
}

fn plugin(entry: Field<'_>, name: String, markets: &[&str]) -> Option<Package> {
    entry.only_keys_of::<settings::Plugin>(Severity::Error);
    let node = entry.get("name")?;
    let (plugin, market) = name.split_once('@').unwrap_or_default();
    if plugin.is_empty() || market.is_empty() {
        let message = format!("{} names no marketplace", quoted(&name));
        node.error(message, "write `<plugin>@<marketplace>`");
    } else if !markets.contains(&market) {
        let help = suggestion_or(market, markets, "add it under `marketplaces:`");
        node.error(format!("unknown marketplace {}", quoted(market)), help);
    }
    let scope = entry.one_of("scope", PLUGIN_SCOPES);
    Some(Package::Plugin { name, version: argument(entry, "version"), scope })
}

/// Text that an installer gets as an argument.
fn argument(entry: Field<'_>, key: &str) -> Option<String> {
    let text = entry.optional(key)?;
    if text.starts_with('-') || text.contains(char::is_control) {
        let message = format!("`{key}` starts with `-` or holds a control character");
        let help = "an installer would misread it: remove that character";
        return entry.get(key)?.refuse(message, help);
    }
    Some(text)
}

fn word(entry: Field<'_>, key: &str) -> Option<String> {
    let text = argument(entry, key)?;
    if text.contains(char::is_whitespace) {
        return entry.get(key)?.refuse(format!("`{key}` holds a space"), "write one word");
    }
    Some(text)
}
