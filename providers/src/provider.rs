//! What teamai knows of one tool: where it reads each kind of resource, and in which form.

use std::path::PathBuf;

use serde_json::{Map, Value};
use teamai_documents::Format;
use teamai_schemas::{Event, Kind, Permission, Server};

use crate::layout::{Layout, NO_AGENTS, NO_RULES, ServerMap, UNKNOWN};
use crate::output::SharedFile;
use crate::shapes::agent::{AgentCopy, Rendering};
use crate::shapes::command::Commands;
use crate::shapes::hook;
use crate::shapes::permission::NativeRules;
use crate::shapes::server::{ServerRenderer, common};
use crate::{Facts, Output, Slot};

/// The keys in which tools save a member's choices about a server: whether it is on, and which of
/// its tools are shown or need no asking. They are no edit of the team's entry, and outlast its
/// updates.
pub const MEMBERS_KEYS: &[&str] = &[
    "alwaysAllow",
    "autoApprove",
    "available_tools",
    "default_tools_approval_mode",
    "disabled",
    "disabledTools",
    "disabled_tools",
    "enabled",
    "enabled_tools",
    "excludeTools",
    "includeTools",
    "tools",
    "trust",
];

/// A fact about a tool that depends on the machine and the scope.
type Lookup<T> = fn(&Provider, &Facts<'_>) -> T;

/// One AI coding tool, as a table of facts and pure functions. [`Provider::new`] has the defaults.
#[derive(Clone, Copy)]
pub struct Provider {
    pub(crate) id: &'static str,
    pub(crate) name: &'static str,
    pub(crate) usual_home: &'static str,
    /// Its folder in a project. By default it has the name of its home.
    pub(crate) project_folder: &'static str,
    /// Every variable that moves its home or a config. By default the first names its home.
    pub(crate) variables: &'static [&'static str],
    pub(crate) home: Lookup<PathBuf>,
    /// The paths besides its home that a variable can move.
    pub(crate) configs: Lookup<Vec<PathBuf>>,
    pub(crate) installed: Lookup<bool>,
    pub(crate) layout: Lookup<Layout>,
    pub(crate) commands: Lookup<Slot<Commands>>,
    /// Its own permission rules. Without any, the dispatcher still enforces the denies.
    pub(crate) permissions: Lookup<Slot<NativeRules>>,
    pub(crate) agent: fn(&mut AgentCopy<'_>) -> Rendering,
    pub(crate) server: ServerRenderer,
    /// Another place than the layout's for this one server.
    pub(crate) server_place: fn(&Provider, &Server, &Facts<'_>) -> Option<Slot<ServerMap>>,
    /// Where an earlier teamai put its servers, if that is no longer the place for them.
    pub(crate) retired_servers: Lookup<Option<ServerMap>>,
    pub(crate) events: &'static [Event],
    pub(crate) hooks: HookEntries,
    /// What a hook on each of these events cannot do here.
    pub(crate) hook_loss: &'static [(Event, &'static str)],
    /// What not even the dispatcher can refuse here.
    pub(crate) deny_loss: fn(&Permission) -> Option<&'static str>,
    /// Claims whatever else the tool needs, given the claims so far.
    pub(crate) finish: fn(&Provider, &Layout, &Facts<'_>, &mut Output),
    /// The one of [`MEMBERS_KEYS`] that teamai writes, and its value.
    pub(crate) first_choice: (&'static str, fn() -> Value),
    /// Drops what the tool adds to an entry by itself.
    pub(crate) normalize: fn(Kind, &mut Map<String, Value>),
}

/// What makes a tool call the dispatcher. Paths start at the tool's home.
#[derive(Clone, Copy)]
pub(crate) enum HookEntries {
    /// Entries in a file that has Claude Code's shape and event names.
    Usual(&'static str, Format),
    /// The same, for a file that needs more than a name and a format.
    UsualIn(Lookup<SharedFile>),
    /// A plugin's file and its text, in which `__TOOL__` stands for the tool's id.
    Plugin(&'static str, &'static str),
    Own(fn(&Provider, &[Event], &Facts<'_>, &mut Output)),
}

impl Provider {
    /// A tool that takes only what its layout has a place for.
    pub(crate) const fn new(
        id: &'static str,
        name: &'static str,
        home: &'static str,
        layout: Lookup<Layout>,
    ) -> Self {
        Self {
            id,
            name,
            usual_home: home,
            project_folder: home,
            variables: &[],
            home: |tool, facts| tool.moved_home(facts).unwrap_or(facts.home.join(tool.usual_home)),
            configs: |_, _| Vec::new(),
            installed: Self::has_home,
            layout,
            commands: |_, _| Err(UNKNOWN),
            permissions: |_, _| Err(NO_RULES),
            agent: |_| Err(NO_AGENTS.to_owned()),
            server: |copy| Ok(common(copy.lose_timeout().without_references()?)),
            server_place: |_, _, _| None,
            retired_servers: |_, _| None,
            events: Event::PORTABLE,
            hooks: HookEntries::Own(|_, _, _, _| {}),
            hook_loss: &[],
            deny_loss: |_| None,
            finish: |_, _, _, _| {},
            first_choice: ("", Value::default),
            normalize: |_, _| {},
        }
    }

    /// Another build of this tool, with folders of its own that no variable moves.
    pub(crate) const fn edition(
        self,
        id: &'static str,
        name: &'static str,
        home: &'static str,
    ) -> Self {
        Self { id, name, usual_home: home, project_folder: home, variables: &[], ..self }
    }

    pub fn id(&self) -> &'static str {
        self.id
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The tool's folder in the member's home, when no variable moves it.
    pub fn usual_home(&self) -> &'static str {
        self.usual_home
    }

    /// The variables that can move the tool's home, or a config of its own.
    pub fn variables(&self) -> &'static [&'static str] {
        self.variables
    }

    /// The hook events that it has.
    pub fn events(&self) -> &'static [Event] {
        self.events
    }

    /// The tool's folder on this machine. No pull creates it.
    pub fn home(&self, facts: &Facts<'_>) -> PathBuf {
        (self.home)(self, facts)
    }

    pub fn is_installed(&self, facts: &Facts<'_>) -> bool {
        (self.installed)(self, facts)
    }

    /// The paths that a variable can move. Copies under an earlier one are left where they are.
    pub fn anchors(&self, facts: &Facts<'_>) -> Vec<PathBuf> {
        [vec![self.home(facts)], (self.configs)(self, facts)].concat()
    }

    /// Drops from an entry whatever makes no difference to the tool.
    pub fn normalize(&self, kind: Kind, entry: &mut Value) {
        let Value::Object(fields) = entry else { return };
        fields.retain(|key, value| match (key.as_str(), value) {
            _ if kind != Kind::Mcp => true,
            (key, value) if key == self.first_choice.0 => {
                *value = self.first_choice.1();
                true
            }
            (key, _) if MEMBERS_KEYS.contains(&key) => false,
            ("type", value) => value != "stdio",
            ("args", Value::Array(args)) => !args.is_empty(),
            ("env" | "environment" | "headers", Value::Object(map)) => !map.is_empty(),
            _ => true,
        });
        (self.normalize)(kind, fields);
    }

    /// The file in which it keeps its MCP servers.
    pub fn server_file(&self, facts: &Facts<'_>) -> Option<(PathBuf, Format)> {
        let file = self.team_layout(facts).servers.ok()?.file;
        Some((file.path.to_path_buf(), file.document.format))
    }

    /// The path in its first variable.
    pub(crate) fn moved_home(&self, facts: &Facts<'_>) -> Option<PathBuf> {
        facts.path_in(self.variables.first()?)
    }

    pub(crate) fn has_home(&self, facts: &Facts<'_>) -> bool {
        facts.files.is_folder(&self.home(facts))
    }

    /// Its home, or in a workspace its folder in the project.
    pub(crate) fn folder(&self, facts: &Facts<'_>) -> PathBuf {
        facts.project().map_or_else(|| self.home(facts), |root| root.join(self.project_folder))
    }

    /// A path in that folder.
    pub(crate) fn path(&self, name: &str, facts: &Facts<'_>) -> PathBuf {
        self.folder(facts).join(name)
    }

    /// The same, for what the tool does not read from a project.
    pub(crate) fn user_path(&self, name: &str, facts: &Facts<'_>) -> Slot<PathBuf> {
        facts.in_user_scope().map(|()| self.path(name, facts))
    }

    /// The usual `mcpServers` map, in a file of that folder.
    pub(crate) fn servers(&self, name: &str, format: Format, facts: &Facts<'_>) -> Slot<ServerMap> {
        ServerMap::usual(self.path(name, facts), format, facts)
    }

    /// One of its own files in its home, as it is now. Null if it is missing or does not parse.
    pub(crate) fn read(&self, name: &str, format: Format, facts: &Facts<'_>) -> Value {
        facts.parse(&self.home(facts).join(name), format)
    }

    /// Its layout, with the team's `toolPaths` applied.
    pub(crate) fn team_layout(&self, facts: &Facts<'_>) -> Layout {
        (self.layout)(self, facts).with_paths(self.id, (self.usual_home, self.home(facts)), facts)
    }

    /// Claims whatever makes the tool call the dispatcher on these events.
    pub(crate) fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let at = |file| self.home(facts).join(file);
        match self.hooks {
            _ if events.is_empty() => {}
            HookEntries::Usual(file, format) => {
                hook::claim_usual(self.id, &SharedFile::plain(at(file), format), events, facts, out)
            }
            HookEntries::Plugin(file, text) => {
                hook::claim_bridge(at(file), &text.replace("__TOOL__", self.id), out)
            }
            HookEntries::UsualIn(file) => {
                hook::claim_usual(self.id, &file(self, facts), events, facts, out)
            }
            HookEntries::Own(claim) => claim(self, events, facts, out),
        }
    }

    /// Whether a resource's list of tools takes this one in. No list is every tool.
    pub(crate) fn is_among(&self, tools: &Option<Vec<String>>) -> bool {
        tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool == self.id))
    }
}
