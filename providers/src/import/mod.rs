//! From what a tool holds to what a team would write, for `teamai import`.
//!
//! [`places`] says where to look, and [`ImportPlace::read`] turns one file found there into [`Item`]s.

mod agent;
mod command;
mod hook;
mod permission;
mod places;
mod rule;
mod secret;
mod server;

use std::path::PathBuf;

use serde_json::{Map, Value};
use teamai_documents::{Entry, Format};
use teamai_schemas::{Kind, listed, read_markdown};
use teamai_secrets::decode;

use crate::Facts;
use crate::shapes::command::CommandFile;
use crate::shapes::frontmatter::{ending_in_newline, one_line, with_fields};

pub use self::hook::TOOL_NAMES;
pub use self::places::{NESTED, PEERS, peer_places, places};
pub use self::secret::ServerSecrets;

/// The keys and values of frontmatter, or of an entry.
type Fields = Map<String, Value>;

/// A file's fields and its text.
type Parts = (Fields, String);
/// A tool's id, or one of [`PEERS`].
type ToolId = &'static str;
/// An item, or why it stays behind.
type Reading = Result<Item, String>;

/// A file, or a folder of files, that may hold resources.
#[derive(Clone, Debug)]
pub struct ImportPlace {
    pub path: PathBuf,
    pub tool: ToolId,
    shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
enum Shape {
    Skills,
    Rules,
    Instructions,
    Agents,
    Commands(CommandFile),
    Hooks,
    /// With the keys of their map.
    Servers(Vec<String>),
    /// The keys of a settings file that no other shape reads.
    OtherSettings,
    PermissionLists,
    PermissionMap,
    /// Permissions in a grammar that is not read back.
    OtherPermissions,
    /// Something that stays behind, and why.
    Left(&'static str),
}

/// One resource, in the team's terms.
#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// Its frontmatter, or its entry in a list, without the name.
    pub fields: Fields,
    pub text: String,
    /// What changed or was lost on the way.
    pub notes: Vec<String>,
    tool: ToolId,
}

/// What one file, or one entry of it, turned out to be.
#[derive(Debug)]
pub enum Imported {
    /// With the entry that the ledger would know it by.
    Item(Item, Option<Entry>),
    /// What it is called, why a team cannot have it, and its entry.
    Left(String, String, Option<Entry>),
    /// teamai put it there.
    Delivered,
}

impl Imported {
    /// Something with no name or entry that stays behind.
    fn left(why: impl Into<String>) -> Self {
        Self::Left(String::new(), why.into(), None)
    }

    /// The item that was read, or why the resource of this kind and name stays behind.
    fn of(kind: Kind, name: &str, read: Reading, entry: Option<Entry>) -> Self {
        match read {
            Ok(item) => Self::Item(item, entry),
            Err(why) => Self::Left(label(kind, name), why, entry),
        }
    }
}

impl ImportPlace {
    pub fn holds_skills(&self) -> bool {
        self.shape == Shape::Skills
    }

    /// Whether a file in the folder that is not read is worth a word. In the others, a tool keeps
    /// scripts and other kinds too.
    pub fn holds_only_its_kind(&self) -> bool {
        matches!(self.shape, Shape::Skills | Shape::Rules | Shape::Agents | Shape::Commands(_))
            && !matches!(self.tool, "ruler" | "cline")
    }

    /// Whether both would find the same things in a file.
    pub fn reads_like(&self, other: &ImportPlace) -> bool {
        self.shape == other.shape
    }

    /// The name of the resource in a file at this path below the folder, if it can hold one.
    pub fn name_of<'a>(&self, file: &'a str) -> Option<&'a str> {
        let is_in = |folders: &[&str]| folders.iter().any(|start| file.starts_with(start));
        let endings: &[&str] = match self.shape {
            // Ruler and Cline keep other kinds among their rules.
            Shape::Rules => match self.tool {
                "ruler" if is_in(&["skills/", "agents/"]) => &[],
                "ruler" => &[".md", ".mdc"],
                "cline" if is_in(&["skills/", "workflows/", "hooks/"]) => &[],
                "cline" => &[".md"],
                _ => &[".instructions.md", "/RULE.md", ".mdc", ".md"],
            },
            Shape::Agents => &[".agent.md", "/AGENT.md", ".md", ".toml", ".json", ".yaml"],
            Shape::Commands(_) => &[".prompt.md", ".md", ".toml"],
            Shape::Hooks => &[".json"],
            Shape::OtherPermissions => &[".rules", ".toml"],
            Shape::Left(_) => &[""],
            _ => &[],
        };
        let name = endings.iter().find_map(|ending| file.strip_suffix(ending))?;
        (name.rsplit('/').next() != Some("README")).then_some(name)
    }

    /// The ending of `file` says which syntax it has. Fails, with the reason, if it does not parse.
    pub fn read(
        &self,
        name: &str,
        file: &str,
        bytes: &[u8],
        facts: &Facts<'_>,
        secrets: &mut ServerSecrets,
    ) -> Result<Vec<Imported>, String> {
        let tool = self.tool;
        if decode(bytes).0.trim_ascii().is_empty() {
            return Ok(Vec::new());
        }
        Ok(match &self.shape {
            Shape::Skills => Vec::new(),
            Shape::Rules => vec![rule::read(name, markdown(file, bytes)?, tool)],
            Shape::Instructions => rule::instructions(markdown(file, bytes)?.1, tool, facts),
            Shape::Agents if file.ends_with(".roomodes") => {
                agent::modes(&document("modes.yaml", bytes)?, facts)
            }
            Shape::Agents => {
                let name = &file_name(name.rsplit('/').next().unwrap_or(name));
                let read = agent::read(name, agent::form(file, bytes)?, tool, facts);
                vec![Imported::of(Kind::Agent, name, read, None)]
            }
            Shape::Commands(form) => {
                vec![command::read(name, command::parts(file, bytes)?, *form, tool)]
            }
            Shape::Hooks => hook::read(&document(file, bytes)?, tool),
            Shape::Servers(keys) => server::read(&document(file, bytes)?, keys, tool, secrets),
            Shape::OtherSettings => other_settings(&document(file, bytes).unwrap_or_default()),
            Shape::PermissionLists => {
                permission::shared(permission::lists(&document(file, bytes)?, tool), tool, facts)
            }
            Shape::PermissionMap => {
                permission::shared(permission::map(&document(file, bytes)?, tool), tool, facts)
            }
            Shape::OtherPermissions => permission::other(file, bytes, tool),
            Shape::Left(_) if hook::is_dispatcher(&decode(bytes).0) && !name.is_empty() => {
                vec![Imported::Delivered]
            }
            Shape::Left(why) => vec![Imported::left(*why)],
        })
    }

    /// A skill, from its `SKILL.md`.
    pub fn skill(&self, name: &str, bytes: &[u8]) -> Result<Item, String> {
        let (fields, text) = markdown("SKILL.md", bytes)?;
        let mut item = Item { text, ..Item::new(Kind::Skill, name, self.tool) };
        item.fields = item.for_claude(fields, |key, value| {
            key == "metadata" || !(value.is_object() || key == "targets")
        });
        Ok(item)
    }
}

impl Item {
    fn new(kind: Kind, name: &str, tool: ToolId) -> Self {
        let (fields, text, notes) = Default::default();
        Self { kind, name: name.to_owned(), fields, text, notes, tool }
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.fields.insert(key.to_owned(), value);
        }
    }

    fn lose<'a>(&mut self, keys: impl IntoIterator<Item = &'a String>) {
        let keys = listed(keys.into_iter().map(|key| format!("`{key}`")));
        if !keys.is_empty() {
            self.notes.push(format!("a team has no place for {}'s {keys}", self.tool));
        }
    }

    /// The fields as Claude Code would have them. Of rulesync's, those are the ones that
    /// `is_common` accepts and its section for Claude Code. The rest are noted as lost.
    fn for_claude(&mut self, mut fields: Fields, is_common: fn(&str, &Value) -> bool) -> Fields {
        if self.tool != "rulesync" {
            return fields;
        }
        let own = rule::take_claudes(&mut fields);
        let (kept, lost): (Fields, Fields) =
            fields.into_iter().partition(|(key, it)| is_common(key, it));
        self.lose(lost.keys());
        kept.into_iter().chain(own).collect()
    }

    /// The team's Markdown file for it.
    pub fn markdown(&self) -> String {
        if self.fields.is_empty() && !self.text.starts_with("---") {
            return ending_in_newline(&self.text);
        }
        with_fields(&self.fields, &self.text)
    }

    /// Equal for any two items that [`absorb`](Self::absorb) may join, and quick to look up.
    pub fn gist(&self) -> String {
        match self.kind {
            Kind::Rule | Kind::Instructions => format!("text {}", one_line(&self.text)),
            Kind::Hook => format!("hook {}", self.fields["command"]),
            Kind::Permission => format!("permission {}", permission::meaning(self)),
            Kind::Skill | Kind::Command => format!("prompt {}", self.name),
            kind => format!("{} {}", kind.prefix(), self.name),
        }
    }

    /// If `other` is a copy of this, takes what only that says, and returns true.
    pub fn absorb(&mut self, other: &Item, facts: &Facts<'_>) -> bool {
        let same = |key: &str| self.fields.get(key) == other.fields.get(key);
        let mut fields = other.fields.clone();
        let is_copy = match (self.kind, other.kind) {
            (Kind::Rule | Kind::Instructions, _) => rule::scope(self) == rule::scope(other),
            (Kind::Hook, _) => same("event") && hook::matched(self) == hook::matched(other),
            (Kind::Permission, _) => true,
            (Kind::Mcp, _) => server::meaning(self) == server::meaning(other),
            (Kind::Agent, _) => agent::is_copy(self, &mut fields, other, facts),
            // Some tools take a command as a skill.
            (Kind::Command, Kind::Skill) => return command::is_copy(self, other),
            (Kind::Command, _) => command::is_copy(self, other) && agree(&self.fields, &fields),
            _ => {
                let unnamed = |item: &Item| -> Fields {
                    item.fields.clone().into_iter().filter(|(key, _)| key != "name").collect()
                };
                let texts = one_line(&self.text) == one_line(&other.text);
                other.kind == Kind::Skill && texts && unnamed(self) == unnamed(other)
            }
        };
        if !is_copy {
            return false;
        }
        // Inline shell is shorter than the sentence that stands for it where none runs.
        if self.kind == Kind::Command && other.text.len() < self.text.len() {
            self.text.clone_from(&other.text);
        }
        if self.kind != Kind::Instructions {
            fill(&mut self.fields, fields);
        }
        for note in &other.notes {
            self.notes.extend((!self.notes.contains(note)).then(|| note.clone()));
        }
        if self.kind == Kind::Agent {
            agent::add_targets(self, other);
        }
        true
    }
}

/// Names them without their values, which may be tokens.
fn other_settings(document: &Value) -> Vec<Imported> {
    let is_read = |key: &str| {
        ["$schema", "hooks", "mcp", "permission", "servers"].iter().any(|word| key.contains(word))
    };
    let left = |key: &str, why: String| {
        Imported::Left(String::new(), why, Some(Entry::Key(vec![key.to_owned()])))
    };
    let mut found = Vec::new();
    for name in document["env"].as_object().into_iter().flat_map(|env| env.keys()) {
        let why = "a value here may be yours alone; put the team's in env/env.yaml, or declare it in env/secrets.yaml";
        let entry = Entry::Key(vec!["env".to_owned(), name.clone()]);
        found.push(Imported::Left(label(Kind::Env, name), why.to_owned(), Some(entry)));
    }
    let keys = document.as_object().into_iter().flat_map(|all| all.keys());
    let others = Vec::from_iter(keys.filter(|key| *key != "env" && !is_read(key)));
    let names = listed(others.iter().map(|key| format!("`{key}`")));
    match others[..] {
        [] => {}
        [key] => found.push(left(key, format!("a team has no place for {names}"))),
        _ => found.push(Imported::left(format!("a team has no place for {names}"))),
    }
    found
}

/// Whether no key that both have differs. A description may: tools make one up, or cut it.
fn agree(a: &Fields, b: &Fields) -> bool {
    a.iter().all(|(key, value)| match (value, b.get(key)) {
        (Value::Object(a), Some(Value::Object(b))) => agree(a, b),
        (_, other) => key == "description" || other.is_none_or(|other| other == value),
    })
}

fn fill(fields: &mut Fields, more: Fields) {
    for (key, value) in more {
        match (fields.get_mut(&key), value) {
            (Some(Value::Object(own)), Value::Object(more)) => fill(own, more),
            (Some(_), _) => {}
            (None, value) => _ = fields.insert(key, value),
        }
    }
}

fn markdown(file: &str, bytes: &[u8]) -> Result<Parts, String> {
    let (mut fields, text) = read_markdown(file, bytes).map_err(|problem| {
        let line = problem.source.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        format!("{line}{}; {}", problem.message, problem.help)
    })?;
    fields.retain(|_, value| !value.is_null());
    Ok((fields, text.trim_end().to_owned()))
}

/// The reason never quotes the file, which may hold tokens.
fn document(file: &str, bytes: &[u8]) -> Result<Value, String> {
    let (format, name) = match file.rsplit('.').next() {
        Some("toml") => (Format::Toml, "TOML"),
        Some("yaml" | "yml") => (Format::Yaml, "YAML"),
        _ => (Format::Json5, "JSON"),
    };
    teamai_documents::parse(format, bytes).ok_or_else(|| {
        let fault = teamai_documents::read(format, bytes, &[]).err();
        let line = fault.and_then(|fault| fault.position).map(|(line, _)| format!("line {line}: "));
        format!("{}it is not {name} in UTF-8; repair it", line.unwrap_or_default())
    })
}

/// `text` with one `-` for each run of characters that do not fit.
fn slug(text: &str, fits: impl Fn(char) -> bool) -> String {
    let words: Vec<&str> = text.split(|c| !fits(c)).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unnamed".to_owned() } else { words.join("-") }
}

/// A name that can be a file's and follow a slash.
fn file_name(text: &str) -> String {
    slug(text, |c| c.is_alphanumeric() || "-_.".contains(c))
}

fn label(kind: Kind, name: &str) -> String {
    format!("{}.{name}", kind.prefix())
}
