//! How each tool is pointed at a model gateway. Only the member's own configs are ever claimed.

mod buddy;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod muse;
mod opencode;
mod pi;
mod qwen;

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;
use teamai_documents::{Entry, Format, Select};
use teamai_schemas::{Address, Profile, Protocol};

use crate::output::{SharedFile, item};
use crate::{Facts, Output, Provider};

/// The tools that can be switched.
pub const TOOLS: &[&str] = &[
    "claude",
    "codex",
    "opencode",
    "codebuddy",
    "workbuddy",
    "pi",
    "omp",
    "qwen",
    "muse",
    "agy",
    "gemini",
    "copilot",
];

const UNKNOWN: &str = "it is not known how to point it at a gateway";

const ALL_THREE: &[Protocol] = &[Protocol::Chat, Protocol::Responses, Protocol::Anthropic];

/// A profile as one member uses it. It has no `Debug`, since it holds their key.
pub struct Gateway<'a> {
    pub address: &'a Address,
    pub profile: &'a Profile,
    /// The member's choice of a default model.
    pub model: Option<&'a str>,
    /// `None` if it comes from a variable that is not set here.
    pub key: Option<&'a str>,
    /// The variable that the key comes from.
    pub variable: Option<&'a str>,
}

/// What one tool takes of a gateway.
struct UsableModels<'a> {
    /// In the profile's order, each with the protocol that the tool is to use.
    models: Vec<(&'a str, Protocol)>,
    default: &'a str,
    /// That of the default model.
    protocol: Protocol,
}

impl<'a> Gateway<'a> {
    /// `spoken` are the tool's protocols, the preferred one first.
    fn offer(&self, spoken: &[Protocol]) -> Result<UsableModels<'a>, String> {
        let usable = self.profile.models.iter().filter_map(|model| {
            Some((model.id.as_str(), *spoken.iter().find(|own| model.protocols.contains(own))?))
        });
        let models = Vec::from_iter(usable);
        let chosen = models.iter().find(|(id, _)| Some(*id) == self.model);
        let names = spoken.iter().map(|protocol| protocol.name()).join(" or ");
        let none = format!("needs {names}, which the gateway does not offer");
        let &(default, protocol) = chosen.or(models.first()).ok_or(none)?;
        Ok(UsableModels { models, default, protocol })
    }

    fn url(&self, protocol: Protocol) -> String {
        let versioned = matches!(protocol, Protocol::Chat | Protocol::Responses);
        format!("{}{}", self.profile.base_url, if versioned { "/v1" } else { "" })
    }

    fn value(&self) -> Result<&'a str, String> {
        let name = self.variable.unwrap_or_default();
        self.key.ok_or_else(|| format!("needs the key's value, and {name} is not set"))
    }
}

impl<'a> UsableModels<'a> {
    fn ids(&self, protocol: Protocol) -> impl Iterator<Item = &'a str> + '_ {
        self.models.iter().filter(move |(_, own)| *own == protocol).map(|(id, _)| *id)
    }

    /// The protocols in use, each with the name of its entry among a tool's providers.
    fn providers(&self) -> impl Iterator<Item = (Protocol, &'static str)> + '_ {
        let used = ALL_THREE.iter().filter(|protocol| self.ids(**protocol).next().is_some());
        used.map(|&protocol| (protocol, provider_name(protocol)))
    }
}

/// Of three values, the one for the protocol: Chat, Responses or Anthropic.
fn pick<T>(protocol: Protocol, [chat, responses, anthropic]: [T; 3]) -> T {
    match protocol {
        Protocol::Anthropic => anthropic,
        Protocol::Responses => responses,
        _ => chat,
    }
}

fn provider_name(protocol: Protocol) -> &'static str {
    pick(protocol, ["teamai-chat", "teamai-responses", "teamai-anthropic"])
}

/// The text for the member's key, and the config as the entry that holds it must be claimed.
type Key = (String, SharedFile);

/// One tool's switch to a gateway, while its claims are filled in.
struct Switch<'a> {
    tool: &'a Provider,
    gateway: &'a Gateway<'a>,
    facts: &'a Facts<'a>,
    out: Output,
}

impl<'a> Switch<'a> {
    fn config(&self, name: impl AsRef<Path>, format: Format) -> SharedFile {
        SharedFile::private(self.tool.home(self.facts).join(name), format)
    }

    fn offer(&mut self, spoken: &[Protocol]) -> Result<UsableModels<'a>, String> {
        let offer = self.gateway.offer(spoken)?;
        if let Some(model) = self.gateway.model.filter(|model| *model != offer.default) {
            self.note(format!("cannot use `{model}`, so it starts with `{}`", offer.default));
        }
        Ok(offer)
    }

    /// The key as `refer` names its variable, and without one as [`Self::literal`] has it.
    fn key(&mut self, config: &SharedFile, refer: fn(&str) -> String) -> Result<Key, String> {
        let Some(name) = self.gateway.variable else { return self.literal(config, true) };
        self.note(format!("reads the key from {name}, so start it from a shell that has it"));
        Ok((refer(name), config.clone()))
    }

    /// The key's value. `expands` says whether the tool reads references in its place.
    fn literal(&mut self, config: &SharedFile, expands: bool) -> Result<Key, String> {
        let key = self.gateway.value()?;
        if !self.facts.files.may_hold_secret(&config.path) {
            let path = config.path.display();
            return Err(format!("git tracks or would add {path}, which must not hold the key"));
        }
        if expands && (key.starts_with('!') || key.contains(['$', '{'])) {
            return Err("would read this key as a command or a variable; use --from-env".to_owned());
        }
        self.note("gets the key's value, in a file that only you can read");
        Ok((key.to_owned(), config.secret()))
    }

    fn set(&mut self, config: &SharedFile, path: &[&str], value: impl Into<Value>) {
        self.out.set(self.gateway.address, config, path, value.into());
    }

    /// Claims the element of a list that has this `id`.
    fn list(&mut self, config: &SharedFile, array: &[&str], id: &str, value: Value) {
        let select = Select::Field { key: "id".to_owned(), value: id.to_owned() };
        self.out.entry(self.gateway.address, config, item(array, select), value);
    }

    fn note(&mut self, message: impl Into<String>) {
        self.out.note(self.gateway.address, message);
    }
}

/// What makes the tool use the gateway, or why nothing can.
pub fn claims(tool: &Provider, gateway: &Gateway<'_>, facts: &Facts<'_>) -> Result<Output, String> {
    let mut switch = Switch { tool, gateway, facts, out: Output::default() };
    match tool.id() {
        "claude" => claude::fill(&mut switch)?,
        "codex" => codex::fill(&mut switch)?,
        "opencode" => opencode::fill(&mut switch)?,
        "codebuddy" | "workbuddy" => buddy::fill(&mut switch)?,
        "pi" | "omp" => pi::fill(&mut switch)?,
        "qwen" => qwen::fill(&mut switch)?,
        "gemini" | "agy" => gemini::fill(&mut switch)?,
        "copilot" => _ = switch.offer(ALL_THREE)?,
        "muse" => _ = switch.offer(&[Protocol::Responses])?,
        _ => return Err(UNKNOWN.to_owned()),
    }
    let note = format!("sends its requests to {}", gateway.profile.base_url);
    switch.out.notices.insert(0, teamai_plans::Notice::on(gateway.address, note));
    // Their files cannot hold the gateway safely.
    if let id @ ("gemini" | "agy" | "copilot" | "muse") = tool.id() {
        switch.note(format!("uses the gateway only when started as `teamai models exec -- {id}`"));
    }
    Ok(switch.out)
}

/// How to start a tool so that it uses the gateway.
pub struct Launch {
    /// `None` takes a variable away.
    pub variables: Vec<(String, Option<String>)>,
    pub arguments: Vec<OsString>,
}

impl Launch {
    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.push((name.to_owned(), Some(value.into())));
    }

    fn unset(&mut self, names: &[&str]) {
        self.variables.extend(names.iter().map(|name| ((*name).to_owned(), None)));
    }
}

/// A tool whose files hold the gateway needs nothing more.
pub fn launch(tool: &str, gateway: &Gateway<'_>, arguments: &[OsString]) -> Result<Launch, String> {
    let mut launch = Launch { variables: Vec::new(), arguments: arguments.to_vec() };
    match tool {
        "gemini" | "agy" => gemini::launch(gateway, &mut launch)?,
        "copilot" => copilot::launch(gateway, &mut launch)?,
        "muse" => muse::launch(gateway, &mut launch)?,
        _ => {}
    }
    Ok(launch)
}

/// Whether the tool rewrites this entry when the member picks a model. That is no edit.
pub fn is_model_choice(entry: &Entry) -> bool {
    let choices: [&[&str]; 4] =
        [&["model"], &["model", "name"], &["defaultModel"], &["defaultProvider"]];
    matches!(entry, Entry::Key(path) if choices.iter().any(|choice| path == choice))
}
