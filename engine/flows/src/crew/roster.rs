//! A plan's teammates as they would work on this machine, under this team's policy.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::Serialize;
use teamai_agent::text::choices;
use teamai_agent::{AgentMode, Budget, ContextProfile, ModelAccess, Options, Setup};
use teamai_base::{Error, Result};
use teamai_schemas::Teammate;

use super::checkout::Checkout;
use super::memory::Notes;
use super::scope::WriteScope;
use super::{CheckedPlan, RunOptions};
use crate::{Engine, worker};

/// A limit that no flag sets is that of so many runs.
const RUNS: u64 = 10;

/// A mode, or Claude Code's `dontAsk`: `prompt`, with every question answered no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PermissionMode {
    pub(super) mode: AgentMode,
    pub(super) never_asks: bool,
}

impl FromStr for PermissionMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "dontAsk" => Ok(Self { mode: AgentMode::Prompt, never_asks: true }),
            _ => text.parse().map(|mode| Self { mode, never_asks: false }).map_err(|_| {
                format!("`{text}` is no mode; choose from {}", Teammate::MODES.join(", "))
            }),
        }
    }
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_own_name = self.never_asks && self.mode == AgentMode::Prompt;
        f.write_str(if is_own_name { "dontAsk" } else { self.mode.name() })
    }
}

impl Serialize for PermissionMode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl PermissionMode {
    /// No higher than the team's policy allows.
    pub fn capped(self, setup: &Setup) -> Self {
        Self { mode: setup.capped_mode(self.mode), ..self }
    }
}

/// One teammate, with its tool, model and mode decided.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub name: String,
    pub tool: Engine,
    /// The team's agent that it runs as.
    pub agent: Option<String>,
    /// `None` leaves the choice to its tool.
    pub model: Option<String>,
    pub mode: PermissionMode,
    pub worktree: bool,
    #[serde(skip)]
    pub(super) options: Options,
    #[serde(skip)]
    pub(super) scope: WriteScope,
    #[serde(skip)]
    pub(super) notes: Option<Notes>,
    #[serde(skip)]
    pub(super) teammate: Teammate,
}

/// The teammates and the budget that a plan gets here.
pub struct Roster {
    /// In the order of the plan.
    pub members: Vec<Member>,
    /// For the whole crew.
    pub budget: Budget,
    pub warnings: Vec<String>,
    /// What this machine lacks for the plan, such as a key or a program. Each is a refusal.
    pub obstacles: Vec<Error>,
    /// The lead's, and that of a teammate who has none. It is never full access.
    pub(super) mode: AgentMode,
    pub(super) checkout: Option<Checkout>,
}

impl Member {
    pub(super) fn is_built_in(&self) -> bool {
        self.tool == Engine::BuiltIn
    }
    /// Whether only a diff can hold it to its files, in this mode.
    pub(super) fn needs_worktree(&self, mode: AgentMode, setup: &Setup) -> bool {
        let is_unconfined = match mode {
            AgentMode::ReadOnly | AgentMode::WorkspaceWrite => false,
            AgentMode::Prompt | AgentMode::Allow => !teamai_agent::has_sandbox(setup),
            AgentMode::DangerFullAccess => true,
        };
        self.teammate.isolation.is_some() || !self.is_built_in() || is_unconfined
    }
}

fn budget(setup: &Setup, asked: &Options) -> Result<Budget> {
    let budget =
        setup.resolve_options(&Options::default())?.0.budget.map(|most| most.saturating_mul(RUNS));
    // The team's caps hold for the whole crew, or a crew would be a way around them.
    Ok(setup.resolve_options(&asked.or(&Options { budget, ..Options::default() }))?.0.budget)
}

fn refusal(name: &str, error: Error) -> Error {
    Error::refused(format!("the teammate `{name}` cannot start: {error}"), error.fix())
}

/// The team's agent that a teammate runs as, and the model that the plan or that agent names.
pub(super) fn own_options(setup: &Setup, teammate: &Teammate) -> Options {
    let agents = &setup.resources().agents;
    let role = agents.contains_key(&teammate.role).then(|| teammate.role.clone());
    let agent = teammate.agent.clone().or(role);
    let model = teammate.model.clone().or_else(|| agents.get(agent.as_ref()?)?.model.clone());
    Options { agent, model: model.filter(|model| model != "inherit"), ..Options::default() }
}

/// The agent and the servers that it names must be the team's.
fn check_names(setup: &Setup, teammate: &Teammate) -> Result<()> {
    setup.resolve_options(&Options { agent: teammate.agent.clone(), ..Options::default() })?;
    let known = || setup.resources().servers.iter().map(|it| &it.name);
    let mut asked = teammate.mcp_servers.iter().flatten();
    let Some(name) = asked.find(|name| known().all(|it| it != *name)) else { return Ok(()) };
    let help = choices(name, known(), "servers");
    Err(Error::failed(format!("there is no MCP server `{name}`"), help))
}

impl Roster {
    /// It calls no model, and writes nothing.
    pub fn of(setup: &Setup, plan: &CheckedPlan, run_options: &RunOptions) -> Result<Self> {
        let (resolved, mut warnings) = setup.resolve_options(&run_options.options)?;
        let mode = resolved.mode.unwrap_or_default();
        warnings.extend(teamai_agent::sandbox_warning(setup, mode));
        let mut roster = Self {
            members: Vec::new(),
            budget: budget(setup, &run_options.options)?,
            warnings,
            obstacles: Vec::new(),
            mode: mode.min(AgentMode::Allow),
            checkout: Checkout::around(setup),
        };
        if mode > roster.mode {
            let text = "No one inherits danger-full-access: a teammate with no `mode` gets allow.";
            roster.warnings.push(text.to_owned());
        }
        for teammate in &plan.teammates {
            check_names(setup, teammate).map_err(|error| refusal(&teammate.name, error))?;
            let member = roster.enlist(setup, teammate, run_options);
            roster.members.push(member);
        }
        Ok(roster)
    }

    fn refuse(&mut self, name: &str, error: Error) {
        self.obstacles.push(refusal(name, error));
    }

    fn enlist(&mut self, setup: &Setup, teammate: &Teammate, run_options: &RunOptions) -> Member {
        let (name, mut options) = (&teammate.name, own_options(setup, teammate));
        let tool = teammate.tool.as_deref().and_then(Engine::from_id).unwrap_or_default();
        let mut model = options.model.clone();
        if tool == Engine::BuiltIn {
            let given = &run_options.options;
            options.provider = given.provider.clone();
            options.model = options.model.or_else(|| given.model.clone());
            options.heartbeat = given.heartbeat;
            // A fuller profile recalls other runs in this root, which are other teammates'.
            options.context_profile = given.context_profile.or(Some(ContextProfile::Lean));
            match setup.resolve_options(&options).and_then(|(resolved, _)| {
                ModelAccess::of(setup, resolved.provider.as_deref(), resolved.model.as_deref())
            }) {
                Ok(access) => {
                    access.obstacle.into_iter().for_each(|it| self.refuse(name, it.into()));
                    model = access.model;
                }
                Err(error) => self.refuse(name, error),
            }
        } else if let Err(error) = worker::check(tool, setup) {
            self.refuse(name, error);
        }
        let notes = teammate.memory.as_deref().map(|tier| Notes::of(setup, name, tier)).transpose();
        let mut member = Member {
            name: name.clone(),
            tool,
            agent: options.agent.clone(),
            model,
            mode: self.permission(setup, teammate, run_options.is_led),
            worktree: false,
            options,
            scope: WriteScope::of(teammate),
            notes: notes.map_err(|error| self.refuse(name, error)).unwrap_or_default(),
            teammate: teammate.clone(),
        };
        self.place(setup, &mut member);
        // A folder that is yet to be made would otherwise have each write refused.
        for glob in teammate.owns.iter().filter(|it| !it.contains(['*', '?', '[', '{'])) {
            let is_new = Path::new(glob).extension().is_none() && !setup.root().join(glob).exists();
            if is_new && !teammate.owns.contains(&format!("{glob}/**")) {
                let help = format!("For a folder, write `{glob}/`.");
                self.warnings.push(format!("`{name}` owns `{glob}` as one new file. {help}"));
            }
        }
        member
    }

    fn permission(&mut self, setup: &Setup, teammate: &Teammate, is_led: bool) -> PermissionMode {
        let inherited = PermissionMode { mode: self.mode, never_asks: false };
        let mut asked =
            teammate.mode.as_deref().and_then(|it| it.parse().ok()).unwrap_or(inherited);
        if is_led {
            asked.mode = asked.mode.min(AgentMode::Allow);
        }
        let permission = asked.capped(setup);
        if permission != asked {
            let what = format!("the mode {asked} of `{}`", teammate.name);
            self.warnings.push(format!("The team's policy caps {what} at {permission}."));
        }
        permission
    }

    fn place(&mut self, setup: &Setup, member: &mut Member) {
        let Teammate { name, owns, isolation, .. } = &member.teammate;
        let (tool, is_external, writes) =
            (member.tool.name(), !member.is_built_in(), !owns.is_empty());
        member.worktree = self.checkout.is_some() && member.needs_worktree(member.mode.mode, setup);
        if self.checkout.is_none() && (isolation.is_some() || (is_external && writes)) {
            let why = match isolation.is_some() {
                true => "it has `isolation: worktree`".to_owned(),
                false => format!("{tool} is held to its files in a git worktree"),
            };
            let message = format!("{why}, and {} is in no git project", setup.root().display());
            let help = "Run `git init` there, or use the built-in agent with no `isolation`.";
            self.refuse(name, Error::failed(message, help));
        } else if self.checkout.is_none() && is_external {
            member.mode.mode = AgentMode::ReadOnly;
        } else if writes && is_external && member.mode.mode == AgentMode::Prompt {
            self.warnings.push(format!(
                "{tool} cannot ask while it is headless, so `{name}` changes only what the team's \
                 rules allow. Give it `mode: acceptEdits`."
            ));
        }
    }
}
