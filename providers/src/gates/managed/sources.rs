//! Where each tool looks for a company's policy, and how its sources combine.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use teamai_documents::Format;

use super::Policy;
use crate::{Facts, PolicyFile, PolicySource};

/// One source that parses.
#[derive(Clone, Debug)]
pub(in crate::gates) struct Layer {
    pub name: String,
    pub value: Value,
}

impl Layer {
    /// A file of the member's or the project's.
    pub(crate) fn read(path: &Path, format: Format, facts: &Facts<'_>) -> Self {
        let name = path.components().collect::<PathBuf>().display().to_string();
        Self { name, value: facts.parse(path, format) }
    }

    /// The value at a key such as `features.hooks`.
    pub(crate) fn at(&self, key: &str) -> &Value {
        key.split('.').fold(&self.value, |value, key| &value[key])
    }
}

struct PolicyReader<'a> {
    facts: &'a Facts<'a>,
    unreadable: Vec<(String, String)>,
}

impl PolicyReader<'_> {
    /// The tool's folder on this system. On Windows it starts at a variable, or at its usual value.
    fn folder(&self, linux: &str, macos: &str, (variable, windows): (&str, &str)) -> PathBuf {
        match self.facts.files.system() {
            "macos" => macos.into(),
            "windows" => {
                let mut all = self.facts.variables.iter();
                let set = all.find(|(name, _)| name.eq_ignore_ascii_case(variable));
                let usual = format!("C:/{}", variable.replace("Files", " Files"));
                Path::new(set.map_or(&usual, |(_, top)| top)).join(windows)
            }
            _ => linux.into(),
        }
    }

    /// Those with any key.
    fn read(&mut self, source: PolicySource, format: Format) -> Vec<Layer> {
        let found = self.facts.files.policy(&source);
        found.into_iter().filter_map(|found| self.parse(found, format)).collect()
    }

    fn parse(&mut self, (name, bytes): PolicyFile, format: Format) -> Option<Layer> {
        let parse = |bytes: Vec<u8>| match teamai_documents::parse(format, &bytes) {
            Some(Value::Object(map)) => Ok(map),
            _ if bytes.trim_ascii().is_empty() => Ok(Default::default()),
            _ if format == Format::Toml => Err("it is not valid TOML".to_owned()),
            _ => Err("it is not a valid JSON object".to_owned()),
        };
        match bytes.and_then(parse) {
            Ok(map) => (!map.is_empty()).then(|| Layer { name, value: map.into() }),
            Err(why) => {
                self.unreadable.push((name, why));
                None
            }
        }
    }

    fn json(&mut self, source: PolicySource) -> Vec<Layer> {
        self.read(source, Format::Json)
    }

    /// The member's profile, or else the machine's.
    fn profile(&mut self, domain: &str) -> Vec<Layer> {
        let top = Path::new("/Library/Managed Preferences");
        let own = self.facts.variables.get("USER").map(|user| top.join(user));
        let folders = own.into_iter().chain([top.to_owned()]);
        let paths = folders.map(|folder| folder.join(format!("{domain}.plist")));
        let paths = paths.filter(|_| self.facts.files.system() == "macos").collect::<Vec<_>>();
        paths.into_iter().flat_map(|path| self.json(PolicySource::Profile(path))).take(1).collect()
    }

    fn registry(&mut self, key: &'static str) -> Vec<Layer> {
        match self.facts.files.system() {
            "windows" => self.json(PolicySource::Registry(key)),
            _ => Vec::new(),
        }
    }
}

pub(super) fn read(policy: &mut Policy, facts: &Facts<'_>) {
    let (tool, mut reader) = (policy.tool, PolicyReader { facts, unreadable: Vec::new() });
    match tool.id() {
        "claude" => claude(&mut reader, policy),
        "codex" => codex(&mut reader, policy),
        "copilot" => copilot(&mut reader, policy),
        "gemini" => system_settings(&mut reader, policy, "GEMINI_CLI", "gemini-cli", "GeminiCli"),
        "qwen" => system_settings(&mut reader, policy, "QWEN_CODE", "qwen-code", "QwenCode"),
        "cursor" => {
            let mac = "/Library/Application Support/Cursor";
            let folder = reader.folder("/etc/cursor", mac, ("ProgramData", "Cursor"));
            policy.hook_files =
                reader.read(PolicySource::File(folder.join("hooks.json")), Format::Jsonc);
        }
        _ => {}
    }
    for layer in &policy.layers {
        // Codex takes each field whole from the highest source that has it.
        match (tool.id(), &layer.value) {
            ("codex", Value::Object(fields)) => {
                fields.iter().for_each(|(key, value)| policy.settings[key] = value.clone());
            }
            (_, value) => merge(&mut policy.settings, value),
        }
    }
    policy.unreadable = reader.unreadable;
}

/// The first source with any key is the whole policy, unless it says to merge them.
fn claude(reader: &mut PolicyReader<'_>, policy: &mut Policy) {
    let mac = "/Library/Application Support/ClaudeCode";
    let folder = reader.folder("/etc/claude-code", mac, ("ProgramFiles", "ClaudeCode"));
    let (facts, drop_ins) = (reader.facts, folder.join("managed-settings.d"));
    let cached = facts.parse(&policy.tool.home(facts).join("remote-settings.json"), Format::Json);
    let name = "your organisation's settings at claude.ai".to_owned();
    let has_keys = cached.as_object().is_some_and(|map| !map.is_empty());
    let sources = [
        has_keys.then_some(Layer { name, value: cached }).into_iter().collect(),
        reader.profile("com.anthropic.claudecode"),
        reader.registry(r"HKLM\SOFTWARE\Policies\ClaudeCode"),
        [
            PolicySource::File(folder.join("managed-settings.json")),
            PolicySource::Folder(drop_ins.clone()),
        ]
        .map(|source| reader.json(source))
        .concat(),
    ];
    let first = sources.iter().position(|layers| !layers.is_empty());
    policy.layers = match first.map(|first| &sources[first]) {
        None => reader.registry(r"HKCU\SOFTWARE\Policies\ClaudeCode"),
        Some(top) if top.iter().any(|layer| layer.value["managedSourcesBehavior"] == "merge") => {
            sources.iter().rev().flatten().cloned().collect()
        }
        Some(top) => top.clone(),
    };
    if first == Some(sources.len() - 1) {
        policy.drop_in = Some(drop_ins.join("50-teamai.json").display().to_string());
    }
    policy.only_servers = reader.json(PolicySource::File(folder.join("managed-mcp.json"))).pop();
}

fn codex(reader: &mut PolicyReader<'_>, policy: &mut Policy) {
    let folder = reader.folder("/etc/codex", "/etc/codex", ("ProgramData", "OpenAI/Codex"));
    policy.layers = reader.read(PolicySource::File(folder.join("requirements.toml")), Format::Toml);
    policy.defaults = reader.read(PolicySource::File(folder.join("config.toml")), Format::Toml);
    for Layer { name, value } in reader.profile("com.openai.codex") {
        let mut decode = |key: &str| {
            let bytes =
                STANDARD.decode(value[key].as_str()?.split_whitespace().collect::<String>());
            let bytes = bytes.map_err(|_| format!("its `{key}` is not base64"));
            reader.parse((name.clone(), bytes), Format::Toml)
        };
        policy.layers.extend(decode("requirements_toml_base64"));
        policy.overrides.extend(decode("config_toml_base64"));
    }
    let is_windows = reader.facts.files.system() == "windows";
    let folder = if is_windows { policy.tool.home(reader.facts) } else { folder };
    let managed = PolicySource::File(folder.join("managed_config.toml"));
    policy.overrides.extend(reader.read(managed, Format::Toml));
}

/// The two files of Gemini CLI and its forks. `prefix` starts the variables that move them.
fn system_settings(
    reader: &mut PolicyReader<'_>,
    policy: &mut Policy,
    prefix: &str,
    name: &str,
    mac: &str,
) {
    let (linux, mac) = (format!("/etc/{name}"), format!("/Library/Application Support/{mac}"));
    let usual = reader.folder(&linux, &mac, ("ProgramData", name)).join("settings.json");
    let moved = |file: &str| reader.facts.path_in(&format!("{prefix}_SYSTEM_{file}_PATH"));
    let settings = moved("SETTINGS").unwrap_or(usual);
    let defaults = moved("DEFAULTS").unwrap_or(settings.with_file_name("system-defaults.json"));
    policy.overrides = reader.read(PolicySource::File(settings), Format::Jsonc);
    policy.defaults = reader.read(PolicySource::File(defaults), Format::Jsonc);
}

fn copilot(reader: &mut PolicyReader<'_>, policy: &mut Policy) {
    let (linux, mac) = ("/etc/github-copilot", "/Library/Application Support/GitHubCopilot");
    let folder = reader.folder(linux, mac, ("ProgramFiles", "GitHubCopilot"));
    policy.layers = reader.json(PolicySource::File(folder.join("managed-settings.json")));
    let fields = policy.layers.iter_mut().filter_map(|layer| layer.value.as_object_mut());
    for value in fields.flat_map(|fields| fields.values_mut()) {
        if let Some(inner) = value.get("overridable") {
            *value = inner.clone();
        }
    }
    let hooks = reader.folder(linux, linux, ("ProgramData", "GitHub/Copilot")).join("policy.d");
    policy.drop_in = Some(hooks.join("50-teamai.json").display().to_string());
    policy.hook_files = reader.json(PolicySource::Folder(hooks));
}

/// A later value wins, lists join and objects merge.
fn merge(into: &mut Value, later: &Value) {
    match (into, later) {
        (Value::Object(into), Value::Object(later)) => {
            for (key, value) in later {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(into), Value::Array(later)) => into.extend(later.iter().cloned()),
        (into, later) => *into = later.clone(),
    }
}
