//! The questions that each tool answers.

use std::path::PathBuf;

use serde_json::Value;
use teamai_schemas::{Event, Kind, Permission, Server};

use crate::layout::{Layout, NO_AGENTS, Servers, Slot, UNKNOWN};
use crate::permissions::{NO_RULES, Permissions};
use crate::shapes::agent::{AgentCopy, Rendered};
use crate::shapes::command::Commands;
use crate::shapes::server::{Launcher, common};
use crate::{Facts, Output};

/// One AI coding tool. Only this crate can implement it.
pub trait Provider: Sync {
    fn id(&self) -> &'static str;

    fn name(&self) -> &'static str;

    /// The tool's folder in the member's home, when no variable moves it.
    fn usual_home(&self) -> &'static str;

    /// teamai never creates this folder for the tool.
    fn home(&self, facts: &Facts<'_>) -> PathBuf {
        facts.home.join(self.usual_home())
    }

    fn is_installed(&self, facts: &Facts<'_>) -> bool {
        facts.files.is_folder(&self.home(facts))
    }

    /// The paths that a variable can move. Copies under an earlier one are left where they are.
    fn anchors(&self, facts: &Facts<'_>) -> Vec<PathBuf> {
        vec![self.home(facts)]
    }

    /// The hook events that it has.
    fn events(&self) -> &'static [Event] {
        Event::PORTABLE
    }

    /// Drops from an entry whatever makes no difference to the tool.
    fn normalize(&self, kind: Kind, entry: &mut Value) {
        if kind == Kind::Model {
            crate::gateways::normalize(self.id(), entry);
        }
        if let (Kind::Mcp, Value::Object(server)) = (kind, entry) {
            server.retain(|key, value| match (key.as_str(), value) {
                ("type", value) => value != "stdio",
                // Cline notes a failed connection in the server's own entry.
                ("oauth", Value::Object(state)) if self.id() == "cline" => {
                    state.keys().any(|key| key != "lastError")
                }
                ("args", Value::Array(args)) => !args.is_empty(),
                ("env" | "environment" | "headers", Value::Object(map)) => !map.is_empty(),
                _ => true,
            });
        }
    }

    fn layout(&self, facts: &Facts<'_>) -> Layout;

    /// The agent in the tool's form, or why the tool gets none.
    fn agent(&self, _agent: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        Err(NO_AGENTS.to_owned())
    }

    fn commands(&self, _facts: &Facts<'_>) -> Slot<Commands> {
        Err(UNKNOWN)
    }

    /// Its own permission rules. Without any, the dispatcher still enforces the denies.
    fn permissions(&self, _facts: &Facts<'_>) -> Slot<Permissions> {
        Err(NO_RULES)
    }

    /// The server's entry, or why the tool gets none.
    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        launcher.lose_timeout(server);
        Ok(common(launcher.without_references(server)?).into_value())
    }

    /// Another place than the layout's for this one server.
    fn server_place(&self, _server: &Server, _facts: &Facts<'_>) -> Option<Slot<Servers>> {
        None
    }

    /// Where an earlier teamai put its servers, if that is no longer the place for them.
    fn retired_servers(&self, _facts: &Facts<'_>) -> Option<Servers> {
        None
    }

    /// Claims whatever makes the tool call the dispatcher on these events.
    fn dispatch(&self, _events: &[Event], _facts: &Facts<'_>, _out: &mut Output) {}

    /// What a hook on this event cannot do here.
    fn hook_loss(&self, _event: Event) -> Option<&'static str> {
        None
    }

    /// What not even the dispatcher can refuse here.
    fn deny_loss(&self, _deny: &Permission) -> Option<&'static str> {
        None
    }

    /// Claims whatever else the tool needs, given the claims so far.
    fn finish(&self, _layout: &Layout, _facts: &Facts<'_>, _out: &mut Output) {}
}

pub(crate) fn is_for(tools: &Option<Vec<String>>, provider: &dyn Provider) -> bool {
    tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool == provider.id()))
}
