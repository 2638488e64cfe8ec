//! Where each tool looks for a company's policy, and how its sources combine.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use teamai_documents::Format;

use crate::PolicySource::{File, Folder, Profile, Registry};
use crate::{Facts, PolicyFile, PolicySource, Provider};

/// The sources of one tool's policy on this machine.
#[derive(Default)]
pub(in crate::gates) struct Sources {
    /// Ordinary settings that overrule the member's and the project's, the strongest first.
    pub overrides: Vec<Layer>,
    /// Ordinary settings that the member's overrule.
    pub defaults: Vec<Layer>,
    /// The sources in force, each after those that it overrules.
    pub layers: Vec<Layer>,
    /// Files that hold managed hooks and nothing else.
    pub hook_files: Vec<Layer>,
    /// A file whose servers shut out all others.
    pub only_servers: Option<Layer>,
    /// A new file that the tool would read beside the others.
    pub drop_in: Option<String>,
}

impl Sources {
    /// The layers as one.
    pub(super) fn merged(&self, tool: &Provider) -> Value {
        let mut settings = Value::Object(Default::default());
        for (key, value) in self.layers.iter().filter_map(|it| it.value.as_object()).flatten() {
            match tool.id {
                // Codex takes each field whole from the highest source that has it.
                "codex" => settings[key] = value.clone(),
                _ => merge(&mut settings[key], value),
            }
        }
        settings
    }
}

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

/// Reads one tool's sources, and keeps each that cannot be read with the reason.
struct PolicyReader<'a> {
    tool: &'a Provider,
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
        let map = bytes.and_then(parse).map_err(|why| self.unreadable.push((name.clone(), why)));
        map.ok().filter(|map| !map.is_empty()).map(|map| Layer { name, value: map.into() })
    }

    /// The member's profile, or else the machine's.
    fn profile(&mut self, domain: &str) -> Vec<Layer> {
        let top = Path::new("/Library/Managed Preferences");
        let own = self.facts.variables.get("USER").map(|user| top.join(user));
        let is_mac = self.facts.files.system() == "macos";
        let folders = own.into_iter().chain([top.to_owned()]).filter(|_| is_mac);
        let sources = folders.map(|folder| Profile(folder.join(format!("{domain}.plist"))));
        sources.flat_map(|source| self.read(source, Format::Json)).take(1).collect()
    }

    fn registry(&mut self, key: &'static str) -> Vec<Layer> {
        let is_windows = self.facts.files.system() == "windows";
        if is_windows { self.read(Registry(key), Format::Json) } else { Vec::new() }
    }
}

/// The tool's sources, and the name of each that cannot be read, with the reason.
pub(super) fn read(tool: &Provider, facts: &Facts<'_>) -> (Sources, Vec<(String, String)>) {
    let mut reader = PolicyReader { tool, facts, unreadable: Vec::new() };
    let sources = match tool.id {
        "claude" => claude(&mut reader),
        "codex" => codex(&mut reader),
        "copilot" => copilot(&mut reader),
        "gemini" => system_settings(&mut reader, "GEMINI_CLI", "gemini-cli", "GeminiCli"),
        "qwen" => system_settings(&mut reader, "QWEN_CODE", "qwen-code", "QwenCode"),
        "cursor" => {
            let mac = "/Library/Application Support/Cursor";
            let file =
                reader.folder("/etc/cursor", mac, ("ProgramData", "Cursor")).join("hooks.json");
            Sources { hook_files: reader.read(File(file), Format::Jsonc), ..Sources::default() }
        }
        _ => Sources::default(),
    };
    (sources, reader.unreadable)
}

/// The first source with any key is the whole policy, unless it says to merge them.
fn claude(reader: &mut PolicyReader<'_>) -> Sources {
    let mac = "/Library/Application Support/ClaudeCode";
    let folder = reader.folder("/etc/claude-code", mac, ("ProgramFiles", "ClaudeCode"));
    let drop_ins = folder.join("managed-settings.d");
    let files = [File(folder.join("managed-settings.json")), Folder(drop_ins.clone())];
    let cached = reader.tool.read("remote-settings.json", Format::Json, reader.facts);
    let name = "your organisation's settings at claude.ai".to_owned();
    let has_keys = cached.as_object().is_some_and(|map| !map.is_empty());
    let sources = [
        has_keys.then_some(Layer { name, value: cached }).into_iter().collect(),
        reader.profile("com.anthropic.claudecode"),
        reader.registry(r"HKLM\SOFTWARE\Policies\ClaudeCode"),
        files.map(|source| reader.read(source, Format::Json)).concat(),
    ];
    let first = sources.iter().position(|layers| !layers.is_empty());
    let layers = match first.map(|first| &sources[first]) {
        None => reader.registry(r"HKCU\SOFTWARE\Policies\ClaudeCode"),
        Some(top) if top.iter().any(|layer| layer.value["managedSourcesBehavior"] == "merge") => {
            sources.iter().rev().flatten().cloned().collect()
        }
        Some(top) => top.clone(),
    };
    let drop_in = (first == Some(sources.len() - 1)).then(|| own_file(&drop_ins));
    let only_servers = reader.read(File(folder.join("managed-mcp.json")), Format::Json).pop();
    Sources { layers, drop_in, only_servers, ..Sources::default() }
}

/// The name of teamai's own file in a folder of policies.
fn own_file(folder: &Path) -> String {
    folder.join("50-teamai.json").display().to_string()
}

fn codex(reader: &mut PolicyReader<'_>) -> Sources {
    let folder = reader.folder("/etc/codex", "/etc/codex", ("ProgramData", "OpenAI/Codex"));
    let mut layers = reader.read(File(folder.join("requirements.toml")), Format::Toml);
    let defaults = reader.read(File(folder.join("config.toml")), Format::Toml);
    let mut overrides = Vec::new();
    for Layer { name, value } in reader.profile("com.openai.codex") {
        let mut decode = |key: &str| {
            let text: String = value[key].as_str()?.split_whitespace().collect();
            let bytes = STANDARD.decode(text).map_err(|_| format!("its `{key}` is not base64"));
            reader.parse((name.clone(), bytes), Format::Toml)
        };
        layers.extend(decode("requirements_toml_base64"));
        overrides.extend(decode("config_toml_base64"));
    }
    let is_windows = reader.facts.files.system() == "windows";
    let folder = if is_windows { reader.tool.home(reader.facts) } else { folder };
    overrides.extend(reader.read(File(folder.join("managed_config.toml")), Format::Toml));
    Sources { layers, defaults, overrides, ..Sources::default() }
}

/// The two files of Gemini CLI and its forks. `prefix` starts the variables that move them.
fn system_settings(reader: &mut PolicyReader<'_>, prefix: &str, name: &str, mac: &str) -> Sources {
    let (linux, mac) = (format!("/etc/{name}"), format!("/Library/Application Support/{mac}"));
    let usual = reader.folder(&linux, &mac, ("ProgramData", name)).join("settings.json");
    let moved = |file: &str| reader.facts.path_in(&format!("{prefix}_SYSTEM_{file}_PATH"));
    let settings = moved("SETTINGS").unwrap_or(usual);
    let defaults = moved("DEFAULTS").unwrap_or(settings.with_file_name("system-defaults.json"));
    let [overrides, defaults] = [settings, defaults].map(|it| reader.read(File(it), Format::Jsonc));
    Sources { overrides, defaults, ..Sources::default() }
}

fn copilot(reader: &mut PolicyReader<'_>) -> Sources {
    let (linux, mac) = ("/etc/github-copilot", "/Library/Application Support/GitHubCopilot");
    let folder = reader.folder(linux, mac, ("ProgramFiles", "GitHubCopilot"));
    let mut layers = reader.read(File(folder.join("managed-settings.json")), Format::Json);
    let fields = layers.iter_mut().filter_map(|layer| layer.value.as_object_mut());
    for value in fields.flat_map(|fields| fields.values_mut()) {
        *value = value.get("overridable").unwrap_or(value).clone();
    }
    let hooks = reader.folder(linux, linux, ("ProgramData", "GitHub/Copilot")).join("policy.d");
    let hook_files = reader.read(Folder(hooks.clone()), Format::Json);
    Sources { layers, hook_files, drop_in: Some(own_file(&hooks)), ..Sources::default() }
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
