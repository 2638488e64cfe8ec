//! The hooks and servers that come inside a skill, an agent or a command.

use serde_json::{Map, Value};

use crate::Transport;

const HOOK_KEYS: &[&str] = &["hooks", "monitors"];
const SERVER_KEYS: &[&str] = &["mcpServers", "mcp_servers", "mcp-servers", "lspServers"];
const URL_KEYS: &[&str] = &["url", "httpUrl", "http_url", "serverUrl"];

/// Something that a tool starts by itself once it has the resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Embedded {
    /// Its command, or the URL that it posts to.
    Hook(String),
    Server(Transport),
    /// A file or an address that declares more, and cannot be read.
    Unread(String),
}

impl Embedded {
    /// Those under the keys of a frontmatter or a plugin's manifest.
    pub(crate) fn of_fields(fields: &Map<String, Value>) -> Vec<Self> {
        let known = fields.iter().filter_map(|(key, value)| Some((is_hooks(key)?, value)));
        known.flat_map(|(hooks, value)| Self::within(value, hooks)).collect()
    }

    /// Tools nest these in many ways, so every mapping with a command, a URL or a module counts.
    pub(crate) fn within(value: &Value, hooks: bool) -> Vec<Self> {
        let mut found = Vec::new();
        let words = |key: &str| match &value[key] {
            Value::Array(items) => Vec::from_iter(items.iter().filter_map(Value::as_str)),
            one => Vec::from_iter(one.as_str()),
        };
        let pairs = |key: &str| {
            let all = value[key].as_object().into_iter().flatten();
            all.map(|(name, it)| {
                (name.clone(), it.as_str().map_or_else(|| it.to_string(), Into::into))
            })
            .collect()
        };
        for key in ["command", "bash", "powershell", "headersHelper"] {
            let [command, rest @ ..] = &words(key)[..] else { continue };
            let args: Vec<String> =
                [rest, &words("args")].concat().into_iter().map(Into::into).collect();
            found.push(match hooks {
                true => Self::Hook([&[(*command).to_owned()], &args[..]].concat().join(" ")),
                false => Self::Server(Transport::Stdio {
                    command: (*command).into(),
                    args,
                    env: pairs("env"),
                }),
            });
        }
        for url in URL_KEYS.iter().flat_map(|key| words(key)).map(str::to_owned) {
            found.push(match hooks {
                true => Self::Hook(url),
                false => {
                    Self::Server(Transport::Remote { sse: false, url, headers: pairs("headers") })
                }
            });
        }
        found.extend(
            words("modules").into_iter().map(|path| Self::Hook(format!("the module {path}"))),
        );
        let fields = value.as_object().into_iter().flat_map(Map::values);
        let inside = fields.chain(value.as_array().into_iter().flatten());
        found.extend(inside.flat_map(|value| Self::within(value, hooks)));
        found
    }
}

/// Whether the key declares hooks, or else servers. `None` for any other key.
pub(crate) fn is_hooks(key: &str) -> Option<bool> {
    let is_hooks = HOOK_KEYS.contains(&key);
    (is_hooks || SERVER_KEYS.contains(&key)).then_some(is_hooks)
}
