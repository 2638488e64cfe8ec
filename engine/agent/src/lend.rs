//! What a [`Setup`] lends to workflows and crews, which work in other folders and with other tools.

use std::collections::BTreeMap;
use std::path::Path;

use teamai_base::{Error, Machine, real_path};
use teamai_core::AgentResources;

use crate::budget::Next;
use crate::model::{Endpoint, Usage, list_price};
use crate::{Budget, Category, Clarification, Failure, Options, Setup, Spent, sandbox};

impl Setup {
    /// The same team, policy and settings, at work in a clone, a worktree or a scratch folder.
    /// The agent may write there even if it is inside `~/.teamai`.
    pub fn moved_to(&self, root: impl AsRef<Path>) -> Result<Self, Error> {
        let root = real_path(&self.machine.cwd.join(root));
        if !root.is_dir() {
            let message = format!("the folder to work in, {}, does not exist", root.display());
            return Err(Error::failed(message, "Start the work again."));
        }
        let mut machine = Machine { cwd: root.clone(), ..self.machine.clone() };
        // Inside a git hook, these would point git at the member's own checkout.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            machine.variables.remove(name);
        }
        Ok(Self {
            machine,
            root,
            moved_from: self.moved_from.clone().or_else(|| Some(self.machine.cwd.clone())),
            ..self.clone()
        })
    }

    /// Whether teamai made the root, inside its own folder, for an agent to work in.
    pub(crate) fn has_lent_root(&self) -> bool {
        self.moved_from.is_some() && !sandbox::work_folders(self).is_empty()
    }

    /// The same, with only these of the team's MCP servers.
    pub fn with_servers(&self, names: &[String]) -> Self {
        Self { servers: Some(names.to_vec()), ..self.clone() }
    }

    pub fn outfit(&self) -> &AgentResources {
        &self.outfit
    }

    /// The whole environment for a command or a tool: the member's, with the team's variables and
    /// secrets. Unlike that of the agent's own commands, it has the keys of model providers.
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.with_team_variables().variables
    }

    /// Masks the team's secrets, the member's keys, and variables that are named like credentials.
    pub fn mask(&self, text: &str) -> String {
        self.redactor.text(text)
    }

    /// Why one more call, of a tool or else of the model, is over the budget.
    pub fn over_budget(&self, budget: Budget, spent: &Spent, is_tool: bool) -> Option<Failure> {
        let next = if is_tool { Next::Tool } else { Next::Model };
        let (what, hint) = budget.exceeded(spent, next, &self.outfit.policy)?;
        Some(Failure::new(Category::Permission, what, hint))
    }

    /// The model that a run with these options would call, and what it asks in US cents for the
    /// tokens of one request: all that is sent, the cached part of that, and what is received.
    pub fn quote(&self, asked: &Options, tokens: [u64; 3]) -> Result<(String, Option<f64>), Error> {
        let endpoint = Endpoint::resolve(self, &self.settle(asked)?.0)?;
        let cents = endpoint.cost_cents(&usage(tokens));
        Ok((endpoint.model, cents))
    }

    /// The same for a model by its id, if teamai knows its price.
    pub fn list_price(model: &str, tokens: [u64; 3]) -> Option<f64> {
        list_price(model, &usage(tokens))
    }
}

impl Clarification {
    /// As `--clarify` scores a task.
    pub fn of(task: &str) -> Self {
        crate::clarify::score(task)
    }
}

fn usage([input, cached, output]: [u64; 3]) -> Usage {
    Usage { input, cached: cached.min(input), output }
}
