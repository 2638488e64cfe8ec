//! The npm release's MCP entries. They may hold resolved secrets, so they are only ever hashed.

use serde_json::{Map, Value, json};
use sha1::{Digest, Sha1};
use teamai_documents::{Entry, Format};
use teamai_schemas::{Address, Kind};

use super::places::Base;
use super::{State, Survey};
use crate::install::read_json;
use crate::repo::FOLDER;

/// The order in which that release wrote an entry's keys.
const KEYS: &[&str] = &[
    "type",
    "tools",
    "command",
    "args",
    "env",
    "environment",
    "url",
    "headers",
    "timeout",
    "enabled",
];

fn sha1(text: &str) -> String {
    hex::encode(Sha1::digest(text))
}

impl Survey<'_> {
    pub(super) fn servers(&mut self) {
        let name = "managed-mcp.json";
        let (manifests, suffixes) = match self.base {
            Base::Home(_) => (vec![self.data.join(name)], vec![String::new()]),
            Base::Project(root) => {
                let id = &sha1(&root.to_string_lossy())[..12];
                let own = self.data.join("workspaces").join(id).join(name);
                let files = vec![own, self.data.join(name), root.join(FOLDER).join(name)];
                (files, vec![":project".to_owned(), format!(":project:{id}")])
            }
        };
        let manifests: Vec<Value> = manifests.iter().map(|path| read_json(path)).collect();
        for tool in self.tools.clone() {
            let lists = manifests.iter().flat_map(|manifest| {
                suffixes.iter().filter_map(|end| manifest[format!("{}{end}", tool.id)].as_array())
            });
            let records: Vec<&Value> = lists.flatten().collect();
            let (format, map) = match tool.id {
                "codex" => (Format::Toml, "mcp_servers"),
                "opencode" => (Format::Jsonc, "mcp"),
                _ => (Format::Jsonc, "mcpServers"),
            };
            let path = tool.servers(self.base).filter(|_| !records.is_empty());
            let Some(file) = path.and_then(|path| self.document(&path, format)) else { continue };
            for record in records {
                let Some(name) = record["name"].as_str() else { continue };
                let Some(hash) = record["hash"].as_str() else { continue };
                let spellings = spellings(format, name, &file.value[map][name]);
                let same = spellings.iter().any(|value| sha1(&value.to_string())[..16] == *hash);
                let state = if same { State::AsWritten } else { State::Edited };
                let entry = Entry::Key(vec![map.to_owned(), name.to_owned()]);
                self.entry(&file, entry, Address::new(Kind::Mcp, name), Some(tool.id), state);
            }
        }
    }
}

/// The ways in which the entry may have been written. A tool that saves its config can reorder
/// keys, add empty ones and drop `type`, none of which is an edit.
fn spellings(format: Format, name: &str, entry: &Value) -> Vec<Value> {
    let Some(fields) = entry.as_object() else { return Vec::new() };
    if format == Format::Toml {
        return Vec::from_iter(toml_block(name, fields).map(Value::String));
    }
    let mut filled: Vec<(&String, &Value)> =
        fields.iter().filter(|(_, value)| **value != json!({}) && **value != json!([])).collect();
    filled.sort_by_key(|(key, _)| KEYS.iter().position(|known| known == key));
    let ordered = || filled.iter().map(|&(key, value)| (key.clone(), value.clone()));
    let typed = [("type".to_owned(), json!("stdio"))].into_iter().chain(ordered());
    vec![entry.clone(), Value::Object(ordered().collect()), Value::Object(typed.collect())]
}

/// The text that was written for Codex. `None` if the member added a key.
fn toml_block(name: &str, fields: &Map<String, Value>) -> Option<String> {
    let order = ["url", "bearer_token_env_var", "env_http_headers", "http_headers"];
    let order = [&order[..], &["command", "args", "startup_timeout_sec", "env"]].concat();
    if fields.keys().any(|key| !order.contains(&key.as_str())) {
        return None;
    }
    let mut text = format!("[mcp_servers.{name}]\n");
    for (key, value) in order.into_iter().filter_map(|key| Some((key, fields.get(key)?))) {
        text += &match value {
            Value::Object(env) if key == "env" => {
                let lines: String =
                    env.iter().map(|(k, value)| format!("{k} = {value}\n")).collect();
                format!("\n[mcp_servers.{name}.env]\n{lines}")
            }
            Value::Object(map) => {
                let pairs = map.iter().map(|(key, value)| format!("{} = {value}", json!(key)));
                format!("{key} = {{ {} }}\n", pairs.collect::<Vec<_>>().join(", "))
            }
            Value::Array(items) => {
                let items: Vec<String> = items.iter().map(Value::to_string).collect();
                format!("{key} = [{}]\n", items.join(", "))
            }
            value => format!("{key} = {value}\n"),
        };
    }
    Some(text)
}
