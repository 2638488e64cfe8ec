//! MCP servers, from any tool's entry.

use serde_json::{Map, Value};
use teamai_documents::Entry;
use teamai_schemas::{Kind, redact};

use super::hook::sections;
use super::secret::{ServerSecrets, references};
use super::{Imported, Item, Reading, ToolId, slug};
use crate::shapes::server::{LAUNCH_COMMAND, refer};

/// These say nothing that a team would write.
const IGNORED: &[&str] = &["name", "serverName", "enabled", "disabled", "source", "bundled"];

pub(super) fn read(
    file: &Value,
    keys: &[String],
    tool: ToolId,
    secrets: &mut ServerSecrets,
) -> Vec<Imported> {
    let mut map = keys.iter().fold(file, |value, key| &value[key]);
    // OpenCode 2 has one more level.
    if tool == "opencode" && map["servers"].is_object() && map["servers"].get("type").is_none() {
        map = &map["servers"];
    }
    let mut servers: Vec<(&str, &Value)> =
        map.as_object().into_iter().flatten().map(|(name, own)| (&**name, own)).collect();
    let mut found = sections(file, "mcpServers", tool);
    // DeepSeek Harness has a list of patches, each of which inserts plugins.
    let patches = map.as_array().into_iter().flatten();
    for row in patches.filter_map(|patch| patch["insert"].as_array()).flatten() {
        match (row["id"].as_str(), row["config"]["serverName"].as_str()) {
            (Some(id), _) if id.starts_with("teamai") => found.push(Imported::Delivered),
            (_, name) => servers.extend(name.map(|name| (name, &row["config"]))),
        }
    }
    for (given, entry) in servers {
        let is_launched = |key: &str| {
            entry[key].as_array().is_some_and(|all| all.iter().take(2).any(|w| w == LAUNCH_COMMAND))
        };
        // Goose lists its own parts among the servers.
        let is_part = entry["type"] == "builtin" || entry["type"] == "platform";
        if is_launched("args") || is_launched("command") {
            found.push(Imported::Delivered);
        } else if !is_part {
            let place = Some(Entry::Key([keys, &[given.to_owned()]].concat()));
            let name = slug(given, |c| c.is_ascii_alphanumeric() || "_-".contains(c));
            found.push(Imported::of(Kind::Mcp, &name, server(&name, entry, tool, secrets), place));
        }
    }
    found
}

fn server(name: &str, entry: &Value, tool: ToolId, secrets: &mut ServerSecrets) -> Reading {
    if entry["enabled"] == false || entry["disabled"] == true {
        return Err("it is turned off".to_owned());
    }
    let mut rest = entry.as_object().ok_or("it is not a map")?.clone();
    let is_untyped = entry["httpUrl"].is_null() && entry["type"].is_null();
    let says_sse = entry["type"] == "sse" || entry["transport"] == "sse";
    let is_sse = says_sse || (matches!(tool, "gemini" | "qwen") && is_untyped);
    let mut take = |keys: &[&str]| {
        let all: Vec<Value> = keys.iter().filter_map(|key| rest.shift_remove(*key)).collect();
        all.into_iter().find(|value| !value.is_null()).unwrap_or_default()
    };
    let mut item = Item::new(Kind::Mcp, name, tool);
    let mut notes = Vec::new();
    let mut text = |value: &Value| {
        references(&value.as_str().map_or_else(|| value.to_string(), Into::into), tool, &mut notes)
    };
    let list = |value: Value| match value {
        Value::Array(all) => all,
        Value::Null => Vec::new(),
        one => vec![one],
    };
    let pairs = |value: Value| value.as_object().cloned().unwrap_or_default();
    let named = |value: &Value| format!("${{{}}}", value.as_str().unwrap_or_default());

    take(&["type", "transport"]);
    item.set("description", take(&["description"]).as_str().filter(|text| !text.is_empty()));
    let url = take(&["httpUrl", "url", "serverUrl", "uri"]);
    let program = list(take(&["command", "cmd"]));
    let has_program = program.first().and_then(Value::as_str).is_some_and(|own| !own.is_empty());
    let words = [program, list(take(&["args"]))].concat();
    if url.is_string() {
        item.set("transport", if is_sse { "sse" } else { "http" });
        item.set("url", secrets.url(name, &text(&url)));
        let mut headers = Map::new();
        for (key, value) in pairs(take(&["headers", "http_headers"])) {
            headers.insert(key.clone(), secrets.header(name, &key, &text(&value)).into());
        }
        for (key, variable) in pairs(take(&["env_http_headers"])) {
            headers.insert(key, named(&variable).into());
        }
        if let variable @ Value::String(_) = take(&["bearer_token_env_var"]) {
            headers.insert("Authorization".into(), format!("Bearer {}", named(&variable)).into());
        }
        item.set("headers", Some(headers).filter(|all| !all.is_empty()));
    } else {
        let words = words.split_first().filter(|_| has_program);
        let (command, args) = words.ok_or("it has neither a command nor a URL")?;
        let command = text(command);
        if redact(&command) != command {
            return Err("its command holds a credential; move that to `env`".to_owned());
        }
        item.set("transport", "stdio");
        item.set("command", command);
        let args = secrets.arguments(name, &args.iter().map(&mut text).collect::<Vec<_>>());
        item.set("args", Some(args).filter(|all| !all.is_empty()));
        let mut env = Map::new();
        for (key, value) in pairs(take(&["env", "environment", "envs"])) {
            env.insert(key.clone(), secrets.variable(name, &key, &text(&value)).into());
        }
        for variable in list(take(&["env_vars", "env_keys"])) {
            env.extend(variable.as_str().map(|key| (key.to_owned(), named(&variable).into())));
        }
        item.set("env", Some(env).filter(|all| !all.is_empty()));
    }
    let in_seconds = matches!(tool, "pi" | "hermes" | "zed" | "goose" | "cline" | "roo");
    let keys = ["timeout", "tool_timeout_sec", "requestTimeoutMs", "toolCallTimeoutMs"];
    // One that is no number stays in `rest`, and so is named.
    let timeout = keys.into_iter().find_map(|key| {
        let unit =
            if key.ends_with("_sec") || (key == "timeout" && in_seconds) { 1e3 } else { 1.0 };
        let number = entry[key].as_f64().or_else(|| entry[key].as_str()?.trim().parse().ok());
        let ms = number.map(|number| number * unit).filter(|ms| ms.is_finite() && *ms >= 1.0)?;
        take(&[key]);
        Some(ms as u64)
    });
    item.set("timeout", timeout);

    notes.dedup();
    item.notes = notes;
    let says_something = |(key, value): &(&String, &Value)| {
        let is_blank = ["null", "\"\"", "[]", "{}", "[\"*\"]"].contains(&&*value.to_string());
        !is_blank && !IGNORED.contains(&key.as_str())
    };
    item.lose(rest.iter().filter(says_something).map(|(key, _)| key));
    Ok(item)
}

/// What it starts or calls, whatever its secrets are named.
pub(super) fn meaning(item: &Item) -> String {
    let mut fields = item.fields.clone();
    fields.retain(|key, _| !["description", "timeout", "transport"].contains(&key.as_str()));
    let mut fields = Value::Object(fields);
    fields.sort_all_objects();
    refer(&fields.to_string(), |_| "${}".to_owned())
}
