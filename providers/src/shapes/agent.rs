//! Agents: the steps that every tool's copy shares.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value};
use teamai_documents::{Entry, Format};
use teamai_plans::Content;
use teamai_schemas::{Address, Agent, Model, split_frontmatter};

use super::frontmatter::{one_line, with_fields};
use crate::delivery::CLAUDE_FAMILIES;
use crate::facts::family;
use crate::output::SharedFile;
use crate::{Facts, Models, Output};

/// The keys under which tools list what an agent may use.
pub(crate) const TOOL_KEYS: &[&str] = &["tools", "allowed-tools", "permission", "groups"];

/// An agent in a tool's form, or why the tool gets none.
pub(crate) type Rendering = Result<Rendered, String>;

/// One tool's copy of an agent, while its provider fills it in.
pub(crate) struct AgentCopy<'a> {
    pub(crate) name: &'a str,
    /// The tool's id.
    pub(crate) tool: &'static str,
    pub(crate) agent: &'a Agent,
    pub(crate) facts: &'a Facts<'a>,
    /// With any alias resolved for this tool.
    pub(crate) model: Option<Model>,
    /// The team's `tool_extras` for this tool. They are merged in last.
    pub(crate) extras: Map<String, Value>,
    models: &'a Models<'a>,
    /// Whether the alias names no model for the tool, and no one has said why.
    unmapped: bool,
    pub(crate) fields: Map<String, Value>,
    notes: Vec<String>,
    /// Why the copy could do more than the agent's `tools` allow.
    wider: Option<&'static str>,
}

/// An agent in a tool's form.
pub(crate) enum Rendered {
    /// Its name and its text.
    File(String, String),
    /// An entry of the one file that lists them.
    Listed(Format, Entry, Value),
}

/// Claude Code's names for tools, with `|` between them, and the host's name for those.
pub(crate) type ToolNames = &'static [(&'static str, &'static str)];
/// A host's name for a server's tool.
pub(crate) type OfServer = Option<fn(&str, &str) -> String>;

/// How a tool takes an agent's `tools`.
pub(crate) enum ToolList {
    /// It has no limit of any kind.
    Lacking,
    /// It has only this key and value, which keep an agent from changing files.
    ReadOnly(&'static str, Value),
    /// Claude Code's names, in one string.
    Commas,
    /// Claude Code's names.
    List,
    Mapped(ToolNames, OfServer),
}

/// The families in which an empty list is known to grant nothing. Others may take it for no limit.
const EMPTY_IS_NONE: &[&str] = &["claude", "copilot", "kiro", "opencode", "roo", "trae"];

impl<'a> AgentCopy<'a> {
    pub(crate) fn new(
        name: &'a str,
        agent: &'a Agent,
        models: &'a Models<'a>,
        tool: &'static str,
        facts: &'a Facts<'a>,
    ) -> Self {
        let mut copy = Self {
            name,
            tool,
            agent,
            facts,
            models,
            model: None,
            extras: Map::new(),
            unmapped: false,
            fields: Map::new(),
            notes: Vec::new(),
            wider: None,
        };
        copy.take_from(&[tool], &[tool]);
        copy
    }

    pub(crate) fn model_is_alias(&self) -> bool {
        self.agent.model.as_deref().is_some_and(|name| self.models.is_alias(name))
    }

    /// Claims what was rendered in `place`, unless it could do more than the agent may.
    pub(crate) fn claim(self, of: &Address, form: Rendered, place: &Arc<Path>, out: &mut Output) {
        if let Some(why) = self.why_wider() {
            return out.lack(of, &format!("{why}, so the agent is left out"));
        }
        match form {
            Rendered::File(name, text) => out.file(of, place, &name, Content::text(&text)),
            Rendered::Listed(format, entry, value) => {
                out.entry(of, &SharedFile::plain(place.to_path_buf(), format), entry, value)
            }
        }
        if let Some(alias) = self.agent.model.as_ref().filter(|_| self.unmapped) {
            let note =
                format!("the alias `{alias}` names no model for it, so the tool's default is used");
            out.note(of, note);
        }
        self.notes.into_iter().for_each(|note| out.note(of, note));
    }

    /// Why the rendered copy could do more than the agent may.
    fn why_wider(&self) -> Option<&'static str> {
        let is_empty = |key: &&str| self.fields.get(*key) == Some(&Value::Array(Vec::new()));
        let mut own = TOOL_KEYS.iter().filter(|key| !self.extras.contains_key(**key));
        let denies_tools = |text: &str| split_frontmatter(text).0.contains("\ndisallowedTools:");
        if self.tool == "omp" && self.agent.legacy.as_deref().is_some_and(denies_tools) {
            return Some("ignores `disallowedTools`");
        }
        let is_risky = !EMPTY_IS_NONE.contains(&family(self.tool)) && own.any(is_empty);
        let why = "would get an empty list of tools, which it may take for all";
        is_risky.then_some(why).or(self.wider)
    }

    /// Takes the extras and the alias's model of these tools. Of each list, the first has the say.
    pub(crate) fn take_from(&mut self, extras: &[&str], aliases: &[&str]) {
        let all = extras.iter().rev().filter_map(|tool| self.agent.extras.get(*tool)).flatten();
        self.extras = all.map(|(key, value)| (key.clone(), value.clone())).collect();
        // An alias's effort would not suit the model of the extras.
        let open = !self.extras.contains_key("model");
        self.model = self.models.of(self.agent, aliases).filter(|_| open);
        self.unmapped = self.model_is_alias() && open && self.model.is_none();
        let tool = aliases.first().copied().unwrap_or_default();
        // A gateway need not serve the model, but Claude Code maps its families to those that it does.
        if self.model_is_alias() && self.models.switched.contains(tool) {
            self.model.take_if(|model| tool != "claude" || !CLAUDE_FAMILIES.contains(&&*model.id));
        }
    }

    /// Starts a copy with its name and description. Only a `.yaml` source can have one, since a
    /// `.md` source is written in Claude Code's own dialect.
    pub(crate) fn start(&mut self) -> Result<&mut Self, String> {
        let why =
            "a .md agent is in Claude Code's own form; write it as .yaml to reach other tools";
        if self.agent.legacy.is_some() { Err(why.to_owned()) } else { Ok(self.describe()) }
    }

    /// The description is on one line, since several tools read frontmatter line by line.
    fn describe(&mut self) -> &mut Self {
        self.set("name", self.name);
        self.set("description", one_line(&self.agent.description));
        self
    }

    /// The whole copy for a tool that speaks that dialect, and so takes a `.md` source as it is.
    pub(crate) fn in_claudes_dialect(&mut self, tools: ToolList, effort_key: &str) -> Rendered {
        match self.agent.legacy.as_ref().filter(|_| !self.model_is_alias()) {
            Some(text) => Rendered::File(format!("{}.md", self.name), text.to_string()),
            None => self.describe().set_usual(tools, Some(effort_key)).markdown("md"),
        }
    }

    /// For a tool that ignores an agent with another name. `rule` ends "a name must be ...".
    pub(crate) fn require_name(&self, allowed: fn(char) -> bool, rule: &str) -> Result<(), String> {
        let fits = self.name.chars().all(allowed);
        fits.then_some(()).ok_or(format!("an agent's name must be {rule} there"))
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key.to_owned(), value.into());
    }

    pub(crate) fn note(&mut self, message: impl Into<String>) {
        self.notes.push(message.into());
    }

    /// Sets `tools` and `model`, as Claude Code has them.
    pub(crate) fn set_usual(&mut self, tools: ToolList, effort_key: Option<&str>) -> &mut Self {
        self.set_tools("tools", tools);
        self.set_model(effort_key);
        self
    }

    /// The whole of a copy that is Markdown with the usual fields.
    pub(crate) fn usual(&mut self, tools: ToolList, effort_key: Option<&str>) -> Rendering {
        Ok(self.start()?.set_usual(tools, effort_key).markdown("md"))
    }

    /// Sets `model`, and the effort under `effort_key` where the tool has one.
    pub(crate) fn set_model(&mut self, effort_key: Option<&str>) {
        let Some(Model { id, effort }) = self.model.take() else { return };
        self.set("model", id);
        match (effort, effort_key) {
            (Some(effort), Some(key)) => self.set(key, effort),
            (Some(_), None) => self.note("has no effort setting, so the alias's effort is dropped"),
            (None, _) => {}
        }
    }

    /// Leaves the model out, unless the tool is sure to know it. `why` ends in "so".
    pub(crate) fn keep_model_if(&mut self, known: impl Fn(&str) -> bool, why: &str) {
        self.unmapped &= known("");
        if let Some(model) = self.model.take_if(|model| !known(&model.id)) {
            self.note(format!("{why} `{}` is dropped", model.id));
        }
    }

    /// Leaves out the extras of which `keep` says no. `why` ends in "so".
    pub(crate) fn keep_extras_if(&mut self, keep: impl Fn(&str, &Value) -> bool, why: &str) {
        let dropped = self.extras.iter().filter(|(key, value)| !keep(key, value));
        let notes = dropped.map(|(key, _)| format!("{why} `{key}` of tool_extras is dropped"));
        self.notes.extend(notes);
        self.extras.retain(|key, value| keep(key, value));
    }

    /// Whether the agent has this tool of Claude Code's, with no pattern.
    pub(crate) fn may_use(&self, tool: &str) -> bool {
        self.agent.tools.as_ref().is_none_or(|tools| tools.iter().any(|own| own == tool))
    }

    pub(crate) fn set_tools(&mut self, key: &str, form: ToolList) {
        let Some(tools) = &self.agent.tools else { return };
        match form {
            // A shell can do all that such a switch would take away.
            ToolList::Lacking | ToolList::ReadOnly(..) if self.may_use("Bash") => self.note(
                "has no list of tools, so the agent has its shell and the session's other tools",
            ),
            ToolList::Lacking => self.wider = Some("cannot limit an agent's tools"),
            ToolList::ReadOnly(key, value) => {
                self.set(key, value);
                self.note("has no list of tools, so the agent is made read-only");
            }
            // An empty string would grant every tool.
            ToolList::Commas if !tools.is_empty() => self.set(key, tools.join(", ")),
            ToolList::Commas | ToolList::List => self.set(key, tools.clone()),
            ToolList::Mapped(names, of_server) => {
                let mapped = self.mapped(names, of_server);
                self.set(key, mapped);
            }
        }
    }

    /// The agent's tools under this tool's names. One with no counterpart is left out, and so is
    /// one with a pattern, such as `Bash(git diff:*)`: the bare tool would allow more. So
    /// would a name that also stands for a stronger tool which the agent lacks.
    pub(crate) fn mapped(&mut self, names: ToolNames, of_server: OfServer) -> Option<Vec<String>> {
        let names_of = |tool: &'a str| {
            let rows = names.iter().filter(move |(claude, _)| claude.split('|').contains(&tool));
            rows.map(|(_, own)| *own)
        };
        let mut mapped = Vec::new();
        for tool in self.agent.tools.as_ref()? {
            // Claude Code has renamed `Task`, and takes both.
            let asked = if tool == "Agent" { "Task" } else { tool };
            let stronger: &[&str] = match asked {
                "Glob" => &["Read", "Grep"],
                "WebSearch" => &["WebFetch"],
                _ => &[],
            };
            let is_wider = |own: &&str| {
                stronger.iter().any(|other| names_of(other).any(|name| name == *own))
                    && !stronger.iter().any(|other| self.may_use(other))
            };
            let before = mapped.len();
            mapped.extend(names_of(asked).filter(|own| !is_wider(own)).map(str::to_owned));
            if let Some((rest, name)) = tool.strip_prefix("mcp__").zip(of_server) {
                let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
                mapped.push(name(server, tool));
            }
            if mapped.len() == before {
                self.note(format!("has nothing like `{tool}`, so the agent goes without it"));
            }
        }
        Some(mapped.into_iter().unique().collect())
    }

    /// The fields, with the extras merged in last.
    pub(crate) fn fields(&self) -> Map<String, Value> {
        let mut fields = self.fields.clone();
        fields.extend(self.extras.clone());
        fields.retain(|_, value| !value.is_null());
        fields
    }

    /// The fields as frontmatter, and the instructions as the body.
    pub(crate) fn markdown(&self, ending: &str) -> Rendered {
        let text = match self.tool {
            "gemini" | "qwen" => &super::escape::template(&self.agent.instructions),
            _ => &self.agent.instructions,
        };
        let text = with_fields(&self.fields(), text);
        Rendered::File(format!("{}.{ending}", self.name), text)
    }
}

/// Whether a character is a lower-case letter, a digit or `-`.
pub(crate) fn is_slug(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'
}

/// For [`ToolList::Mapped`].
pub(crate) fn claudes_mcp_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// An agent with no model, limit or extras.
pub(crate) fn plain_agent(description: String, instructions: String) -> Agent {
    let (model, tools, targets, extras, legacy) = Default::default();
    Agent { description, instructions, model, tools, targets, extras, legacy }
}
