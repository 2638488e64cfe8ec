//! A company's managed policy: what it keeps from loading, and the lines that would let it load.
//!
//! `sources` finds the policy, `servers` judges MCP servers, and this file everything else.

mod servers;
mod sources;

use std::collections::{BTreeMap, BTreeSet};

use itertools::iproduct;
use serde_json::{Map, Value, json};
use teamai_plans::{Content, Place};
use teamai_schemas::{Address, Event, Kind, Permission, RuleEffect};

use super::switches;
use crate::shapes::hook::{self, lines, open_lines};
use crate::shapes::permission;
use crate::{Facts, Output, Provider, Support, ToolOutput, applied};

pub(super) use self::sources::{Layer, Sources};

const NO_HOOKS: &str = "disableAllHooks";
const PLUGINS_ONLY: &str = "strictPluginOnlyCustomization";
const RULES_ONLY: &str = "allowManagedPermissionRulesOnly";
/// The end of each notice.
pub(crate) const SEE_DOCTOR: &str = "; see `teamai doctor`";
/// What [`PLUGINS_ONLY`] can list.
const SURFACES: [&str; 4] = ["skills", "agents", "hooks", "mcp"];

/// Something that is delivered, with its place and content.
pub type Delivered<'a> = (&'a Address, &'a Place, &'a Content);

/// One tool's policy on this machine.
pub struct Policy {
    pub(super) tool: Provider,
    pub(super) sources: Sources,
    /// The layers as one.
    settings: Value,
    /// Each source that cannot be read, and why.
    pub unreadable: Vec<(String, String)>,
}

/// What one setting keeps from loading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyBlock {
    pub resources: BTreeSet<Address>,
    /// Such as "`allowManagedHooksOnly` in FILE".
    pub cause: String,
    /// What IT is asked to do, such as "add these lines to FILE".
    pub request: String,
    pub lines: String,
}

impl Policy {
    pub fn of(tool: &Provider, facts: &Facts<'_>) -> Self {
        let (sources, unreadable) = sources::read(tool, facts);
        Self { tool: *tool, settings: sources.merged(tool), sources, unreadable }
    }

    pub fn exists(&self) -> bool {
        let Sources { layers, hook_files, only_servers, .. } = &self.sources;
        layers.len() + hook_files.len() + self.unreadable.len() > 0 || only_servers.is_some()
    }

    /// The source that has a program make the policy, which is then unknown.
    pub fn helper(&self) -> Option<&str> {
        self.settings.get("policyHelper").map(|_| self.origin("policyHelper"))
    }

    /// The source whose value of this key counts.
    fn origin(&self, key: &str) -> &str {
        let layer = self.sources.layers.iter().rfind(|layer| layer.value.get(key).is_some());
        layer.map_or("its policy", |layer| &layer.name)
    }

    fn cause(&self, key: &str) -> String {
        format!("`{key}` in {}", self.origin(key.split('.').next().unwrap_or(key)))
    }

    fn plugins_only(&self, surface: &str) -> bool {
        let setting = &self.settings[PLUGINS_ONLY];
        setting == true || setting.as_array().is_some_and(|all| all.contains(&surface.into()))
    }

    /// The key that turns off even managed hooks, with the value that would not.
    fn hook_switch(&self) -> Option<(String, bool)> {
        match self.tool.id {
            "claude" if self.settings[NO_HOOKS] == true => Some((NO_HOOKS.to_owned(), false)),
            "codex" => self.hook_feature().filter(|(_, on)| !on).map(|(key, _)| (key, true)),
            _ => None,
        }
    }

    /// The key by which Codex's requirements fix hooks as on or off, and which of the two.
    fn hook_feature(&self) -> Option<(String, bool)> {
        let mut keys = iproduct!(["hooks", "codex_hooks"], ["features", "feature_requirements"]);
        keys.find_map(|(name, table)| {
            Some((format!("{table}.{name}"), self.settings[table][name].as_bool()?))
        })
    }

    /// Whether no setting can turn hooks off.
    pub(super) fn requires_hooks(&self) -> bool {
        self.hook_feature().is_some_and(|(_, on)| on)
    }

    /// What the company's ordinary settings do to teamai's hooks, unless the member overrules them.
    fn switched_off(&self, facts: &Facts<'_>) -> Option<String> {
        let mut layers = self.sources.overrides.iter().chain(&self.sources.defaults).peekable();
        layers.peek()?;
        let gate = switches::off(self, self.tool.events(), &[], facts)?;
        layers.any(|layer| gate.message.contains(&layer.name)).then_some(gate.message)
    }

    /// The key that turns off the hooks in the member's own files.
    fn hook_lock(&self) -> Option<String> {
        let mut keys = ["allowManagedHooksOnly", "allow_managed_hooks_only"].into_iter();
        let only = keys.find(|key| self.settings[key] == true);
        let only = only.or(self.plugins_only("hooks").then_some(PLUGINS_ONLY));
        self.hook_switch().map(|(key, _)| key).or(only.map(str::to_owned))
    }

    /// The managed hook that calls the dispatcher on every such event.
    pub(crate) fn hook_line(&self, event: Event) -> Option<&str> {
        let files = self.sources.hook_files.iter().map(|file| &file.value).chain([&self.settings]);
        let lists = files.filter_map(|file| file["hooks"].as_object()).flatten();
        let own = lists.filter(|(name, _)| name.eq_ignore_ascii_case(event.name()));
        let mut lines = own.flat_map(|(_, list)| open_lines(list));
        lines.find(|line| self.calls(line, event)).filter(|_| self.hook_switch().is_none())
    }

    fn calls(&self, line: &str, event: Event) -> bool {
        let call = format!("hook-dispatch {} --tool {}", event.argument(), self.tool.id());
        line.match_indices(&call).any(|(at, _)| !line[at + call.len()..].starts_with('-'))
    }

    /// The setting that keeps the tool from calling the dispatcher on this event.
    pub fn stops(&self, event: Event) -> Option<String> {
        self.hook_lock().filter(|_| self.hook_line(event).is_none()).map(|key| self.cause(&key))
    }

    pub(crate) fn locks_rules(&self) -> bool {
        self.settings[RULES_ONLY] == true
    }

    /// The setting that makes the tool ignore this rule in the member's own files.
    pub fn ignores(&self, rule: &Permission) -> Option<String> {
        (self.locks_rules() && !self.has_rule(rule)).then(|| self.cause(RULES_ONLY))
    }

    /// Whether the policy itself has the rule, in the team's own grammar.
    pub fn has_rule(&self, rule: &Permission) -> bool {
        let has = |own: &Permission| {
            own.subject == rule.subject && [rule.effect, RuleEffect::Deny].contains(&own.effect)
        };
        self.tool.id == "claude"
            && permission::listed(&self.settings["permissions"]).iter().any(has)
    }

    /// What will not load of the tool's copies. `url` gives a remote server's address as the team
    /// wrote it, which stands in for one that may hold a secret.
    pub fn blocks(
        &self,
        copies: &[Delivered<'_>],
        url: &dyn Fn(&Address) -> Option<String>,
        facts: &Facts<'_>,
    ) -> Vec<PolicyBlock> {
        let own = [self.hooks(copies, facts), self.surfaces(copies), self.rules(copies, facts)];
        let all = own.into_iter().chain(servers::blocks(self, copies, url, facts)).flatten();
        let mut blocks = Vec::from_iter(all.filter(|block| !block.resources.is_empty()));
        // What goes into one file is one text.
        blocks.sort_by(|a, b| a.request.cmp(&b.request));
        for alike in blocks.chunk_by_mut(|a, b| a.request == b.request) {
            let objects = alike.iter().map(|block| serde_json::from_str(&block.lines).ok());
            let objects: Option<Vec<Map<String, Value>>> = objects.collect();
            let lines = match objects {
                Some(all) => json_lines(&Value::Object(all.into_iter().flatten().collect())),
                None => alike.iter().map(|block| block.lines.as_str()).collect(),
            };
            alike.iter_mut().for_each(|block| block.lines.clone_from(&lines));
        }
        blocks
    }

    /// Asks for lines beside the source of `key`: in a file of teamai's own where there can be one.
    fn addition(&self, key: &str, own_file: bool) -> String {
        match self.sources.drop_in.as_ref().filter(|_| own_file) {
            Some(file) => format!("add these lines to {file}, which may be new"),
            None => format!("add these lines to {}", self.origin(key)),
        }
    }

    fn hooks(&self, copies: &[Delivered<'_>], facts: &Facts<'_>) -> Option<PolicyBlock> {
        let (key, id, own) = (self.hook_lock()?, self.tool.id(), Support::Hooks.address());
        let entries = copies.iter().filter(|(address, ..)| **address == own);
        let wanted: Vec<&str> =
            entries.flat_map(|(.., content)| value(content)).flat_map(lines).collect();
        let is_wanted = |event: Event| wanted.iter().any(|line| self.calls(line, event));
        let stopped = self.tool.events().iter().copied().filter(|own| self.stops(*own).is_some());
        // IT is asked once, also for the events that the team does not use yet.
        let asked = |event: &Event| is_wanted(*event) || Event::PORTABLE.contains(event);
        let stopped: Vec<Event> = stopped.filter(asked).collect();

        let context = applied::context_file(facts.data, id);
        let event = |(address, place, content): &Delivered<'_>| match address.kind() {
            Kind::Hook => Event::from_name(value(content)?["event"].as_str()?),
            Kind::Permission if place.path.starts_with(facts.data) => Some(Event::PRE_TOOL_USE),
            _ => (place.path == context).then_some(Event::SESSION_START),
        };
        let lost = copies.iter().filter(|it| event(it).is_some_and(|own| stopped.contains(&own)));
        let mut resources: BTreeSet<Address> = lost.map(|copy| copy.0.clone()).collect();
        resources.extend(stopped.iter().any(|event| is_wanted(*event)).then_some(own));

        let mut handlers = Map::new();
        for &event in &stopped {
            let mut out = Output::default();
            self.tool.dispatch(&[event], facts, &mut out);
            let mut values = out.claims.iter().filter_map(|claim| value(&claim.content));
            let handler = values.find(|value| value["type"] == "command")?;
            let list =
                if id == "copilot" { json!([handler]) } else { json!([{"hooks": [handler]}]) };
            handlers.insert(event.name().to_owned(), list);
        }
        let switch = self.hook_switch();
        let mut request = self.addition(key.split('.').next()?, switch.is_none());
        let mut fields = json!({});
        if let Some((key, to)) = switch {
            request = format!("set `{key}` to {to}, and {request}");
            let lock =
                if id == "codex" { "allow_managed_hooks_only" } else { "allowManagedHooksOnly" };
            if self.settings[lock] != true {
                request += &format!(" (`{lock}` keeps all other hooks off)");
            }
        } else if id == "copilot" {
            fields["version"] = json!(1);
        }
        let lines = if id == "codex" {
            handlers.iter().map(|(name, list)| toml_hook(name, &list[0]["hooks"][0])).collect()
        } else {
            fields["hooks"] = handlers.into();
            json_lines(&fields)
        };
        Some(PolicyBlock { resources, cause: self.cause(&key), request, lines })
    }

    /// Skills, agents and servers, where only a plugin may bring them. Its lists join, so no new
    /// file can lift it.
    fn surfaces(&self, copies: &[Delivered<'_>]) -> Option<PolicyBlock> {
        let surface = |address: &Address| match address.kind() {
            Kind::Skill | Kind::Command => Some("skills"),
            Kind::Agent => Some("agents"),
            Kind::Mcp if self.sources.only_servers.is_none() => Some("mcp"),
            _ => None,
        };
        let is_locked = |own: &&Address| surface(own).is_some_and(|own| self.plugins_only(own));
        let resources: BTreeSet<Address> =
            copies.iter().map(|(address, ..)| *address).filter(is_locked).cloned().collect();
        let is_needed = |name: &str| resources.iter().any(|own| surface(own) == Some(name));
        let kept = SURFACES.into_iter().filter(|name| self.plugins_only(name) && !is_needed(name));
        let lines = json_lines(&json!({PLUGINS_ONLY: kept.collect::<Vec<_>>()}));
        let sources =
            self.sources.layers.iter().filter(|layer| layer.value.get(PLUGINS_ONLY).is_some());
        let sources = teamai_schemas::listed(sources.map(|layer| &layer.name));
        let request = format!("change that setting in {sources} to");
        Some(PolicyBlock { resources, cause: self.cause(PLUGINS_ONLY), request, lines })
    }

    /// The rules that the tool ignores, and that the dispatcher does not enforce in its place.
    fn rules(&self, copies: &[Delivered<'_>], facts: &Facts<'_>) -> Option<PolicyBlock> {
        let (state, own): (Vec<&Delivered<'_>>, Vec<_>) =
            copies.iter().partition(|(_, place, _)| place.path.starts_with(facts.data));
        let (mut resources, mut lists) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        for (address, _, content) in own.into_iter().filter(|_| self.locks_rules()) {
            let Some(rule) = Permission::at(address) else { continue };
            let text = value(content)?.as_str()?;
            let as_written = Permission::parse(rule.effect, text).unwrap_or(rule);
            if !self.has_rule(&as_written) && !state.iter().any(|(other, ..)| other == address) {
                resources.insert((*address).clone());
                lists.entry(as_written.effect.key()).or_default().push(text);
            }
        }
        let request = self.addition(RULES_ONLY, true);
        let lines = json_lines(&json!({"permissions": lists}));
        Some(PolicyBlock { resources, cause: self.cause(RULES_ONLY), request, lines })
    }

    /// A notice for each thing of the tool's `outputs` that it keeps from loading.
    pub(crate) fn notices(&self, outputs: &[ToolOutput], facts: &Facts<'_>) -> Option<ToolOutput> {
        let switched_off = self.switched_off(facts);
        if !self.exists() && switched_off.is_none() {
            return None;
        }
        let own = outputs.iter().filter(|one| one.tools.contains(&self.tool.id));
        let claims = own.flat_map(|one| &one.output.claims);
        let copies: Vec<Delivered<'_>> =
            claims.map(|claim| (&claim.resource, &claim.place, &claim.content)).collect();
        let mut output = Output::default();
        for PolicyBlock { resources, cause, .. } in self.blocks(&copies, &|_| None, facts) {
            for address in &resources {
                let rule = Permission::at(address).filter(|rule| rule.effect != RuleEffect::Allow);
                let is_written = |(own, place, _): &Delivered<'_>| {
                    *own == address && !place.path.starts_with(facts.data)
                };
                let outcome = match rule {
                    None => "will not load",
                    Some(rule) if self.has_rule(&rule) => continue,
                    Some(_) if !self.locks_rules() && copies.iter().any(is_written) => {
                        "gets only the tool's own, simpler matching"
                    }
                    Some(_) => "is not enforced",
                };
                output.note(address, format!("{outcome} under {cause}{SEE_DOCTOR}"));
            }
        }
        if let Some(why) = switched_off {
            output.note_hooks(&format!("{why}{SEE_DOCTOR}"));
        }
        for (name, why) in &self.unreadable {
            output.note_hooks(&format!("its managed policy {name} cannot be read: {why}"));
        }
        // A policy can arrive long after what it blocks.
        output.notices.iter_mut().for_each(|notice| notice.lasting = true);
        Some(output.for_tool(self.tool.id))
    }
}

fn value(content: &Content) -> Option<&Value> {
    if let Content::Entry { value, .. } = content { Some(value) } else { None }
}

/// A JSON object with one line for each hook event, list element or small setting.
fn json_lines(fields: &Value) -> String {
    fn write(value: &Value, depth: usize) -> String {
        let (open, parts, close): (_, Vec<String>, _) = match value {
            Value::Object(map) if depth < 2 && !map.is_empty() => {
                let field = |(key, value)| format!("{}: {}", json!(key), write(value, depth + 1));
                ('{', map.iter().map(field).collect(), '}')
            }
            Value::Array(items) if depth < 3 && items.len() > 1 => {
                ('[', items.iter().map(Value::to_string).collect(), ']')
            }
            _ => return value.to_string(),
        };
        let indent = "  ".repeat(depth);
        format!("{open}\n{indent}  {}\n{indent}{close}", parts.join(&format!(",\n{indent}  ")))
    }
    write(fields, 0) + "\n"
}

/// JSON's strings and numbers are TOML's too.
fn toml_hook(event: &str, handler: &Value) -> String {
    let fields = handler.as_object().into_iter().flatten();
    let fields: String = fields.map(|(key, value)| format!("{key} = {value}\n")).collect();
    format!("[[hooks.{event}]]\n[[hooks.{event}.hooks]]\n{fields}")
}

/// Whether a managed line does nothing but call the dispatcher, so that running it is harmless.
pub(crate) fn is_plain(line: &str, tool: &str) -> bool {
    let words = shlex::split(line).unwrap_or_default();
    let is_teamai =
        |word: &str| word.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("teamai"));
    [hook::posix, hook::powershell].iter().any(|own| line == own(Event::PRE_TOOL_USE, tool))
        || (words.len() == 5 && is_teamai(&words[0]) && words[1] == "hook-dispatch")
}
