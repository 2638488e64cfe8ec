//! Loads what the agent works with in a directory. Loading it calls no model and writes nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use teamai_base::{Error, Machine, Result, real_path};
use teamai_core::{AgentResources, Loaded};
use teamai_runtime::{HookVerdict, run_hooks};
use teamai_schemas::{Agent, Event, Hook, ToolCall};

use crate::memo::Memo;
use crate::redact::Redactor;
use crate::spec::{Class, Spec};
use crate::text::choices;
use crate::{
    AgentMode, AgentSettings, Budget, Failure, NextCall, Options, RunConstraints, Spent, Untrusted,
    trust,
};

/// Inside a git hook, these variables would point git at the member's own checkout.
pub const GIT_PLACES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// Answers a lookup with a text, and the files that it names, which Read may then open.
type Answer = fn(&Machine, &Value) -> Result<(String, Vec<PathBuf>)>;

/// A read-only tool that the program around the agent adds.
#[derive(Clone)]
pub(crate) struct Lookup {
    pub(crate) spec: Spec,
    pub(crate) answer: Answer,
}

/// The team's resources, the member's settings and the folder that runs work in.
#[derive(Clone)]
pub struct Setup {
    /// Its working directory is inside the root, and its variables are as the member gave them.
    pub(crate) machine: Machine,
    pub(crate) root: PathBuf,
    pub(crate) resources: Arc<AgentResources>,
    pub(crate) settings: AgentSettings,
    pub(crate) chosen: Options,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) memo: Memo,
    /// The directory that it was loaded for, once it has been moved to another root.
    pub(crate) moved_from: Option<PathBuf>,
    /// Only these of the team's servers are started. `None` for all.
    pub(crate) servers: Option<Vec<String>>,
    /// Tools that the program around the agent adds.
    pub(crate) lookups: Vec<Lookup>,
    pub(crate) constraints: Option<Arc<dyn RunConstraints>>,
}

impl Setup {
    /// Without a `root`, that is the checkout around the working directory, or else that directory.
    pub fn load(machine: &Machine, root: Option<&Path>) -> Result<Self> {
        let here = real_path(&machine.cwd);
        // While Codex runs a command, its sandbox keeps an empty `.git` in /tmp.
        let is_git = |at: PathBuf| at.is_file() || at.join("HEAD").symlink_metadata().is_ok();
        let is_top = |folder: &&Path| *folder != machine.home && is_git(folder.join(".git"));
        let root = root.map(|root| real_path(&here.join(root))).unwrap_or_else(|| {
            let joined = machine.workspace_of(&here).map(|workspace| workspace.root);
            here.ancestors().find(is_top).map(Path::to_owned).or(joined).unwrap_or(here.clone())
        });
        if !root.is_dir() {
            let message = format!("the root {} is not a folder", root.display());
            let help = "Give --root the folder that the agent is to work in.";
            return Err(Error::failed(message, help));
        }
        let cwd = if here.starts_with(&root) { here } else { root.clone() };
        let machine = Machine { cwd, ..machine.clone() };
        let (chosen, settings) = AgentSettings::read(&machine, &root)?;
        let mut resources = AgentResources::here(&machine)?;
        resources.warnings.extend(settings.untrusted.iter().map(Untrusted::warning));
        let redactor = Arc::new(Redactor::new(&machine, resources.secrets.values()));
        Ok(Self {
            machine,
            root,
            resources: Arc::new(resources),
            settings,
            chosen,
            redactor,
            memo: Memo::default(),
            moved_from: None,
            servers: None,
            lookups: Vec::new(),
            constraints: None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The provider, model and mode that the settings choose.
    pub fn saved_options(&self) -> Options {
        let Options { provider, model, mode, .. } = self.chosen.clone();
        Options { provider, model, mode, ..Options::default() }
    }

    /// `asked`, completed from the agent that it names and the settings, and capped by the policy.
    /// Its mode is set. Also gives what the member should know.
    pub fn resolve_options(&self, asked: &Options) -> Result<(Options, Vec<String>)> {
        let agent = asked.agent.as_deref().map(|name| self.agent(name)).transpose()?;
        let model =
            asked.model.clone().or_else(|| agent?.model.clone().filter(|it| it != "inherit"));
        let mut options = Options { model, ..asked.clone() }.or(&self.chosen);
        let (policy, mut warnings) = (&self.resources.policy, Vec::new());
        let asked = options.mode.unwrap_or_default();
        let mode = *options.mode.insert(self.capped_mode(asked));
        if mode < asked {
            warnings.push(format!("The team's policy caps the mode {asked} at {mode}."));
        }

        options.budget = options.budget.capped(policy, &mut warnings);
        Ok((options, warnings))
    }

    /// `mode`, or the highest that the team's policy allows.
    pub fn capped_mode(&self, mode: AgentMode) -> AgentMode {
        self.resources.policy.max_mode.map_or(mode, |cap| mode.min(AgentMode::of_team(cap)))
    }

    /// The same team, policy and settings, at work in a clone, a worktree or a scratch folder.
    /// The agent may write there even if it is inside `~/.teamai`.
    pub fn moved_to(&self, root: impl AsRef<Path>) -> Result<Self> {
        let root = real_path(&self.machine.cwd.join(root));
        if !root.is_dir() {
            let message = format!("the folder to work in, {}, does not exist", root.display());
            return Err(Error::failed(message, "Start the work again."));
        }
        let mut machine = Machine { cwd: root.clone(), ..self.machine.clone() };
        machine.variables.retain(|name, _| !GIT_PLACES.contains(&name.as_str()));
        let moved_from = self.moved_from.clone().or_else(|| Some(self.machine.cwd.clone()));
        Ok(Self { machine, root, moved_from, memo: Memo::default(), ..self.clone() })
    }

    /// Whether teamai made the root, inside its own folder, for an agent to work in.
    pub(crate) fn works_in_own_folder(&self) -> bool {
        self.moved_from.is_some() && !self.work_folders().is_empty()
    }

    /// The same, with only these of the team's MCP servers.
    pub fn with_servers(&self, names: &[String]) -> Self {
        Self { servers: Some(names.to_vec()), ..self.clone() }
    }

    pub fn resources(&self) -> &AgentResources {
        &self.resources
    }

    /// The whole environment for a command or a tool: the member's, with the team's variables and
    /// secrets. Unlike that of the agent's own commands, it has the keys of model providers.
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.with_team_variables().variables
    }

    /// Masks the team's secrets, the member's keys, and variables that are named like credentials.
    pub fn mask(&self, text: &str) -> String {
        self.redactor.mask(text).into_inner()
    }

    /// Whether a joined team governs the directory.
    pub fn has_team(&self) -> bool {
        self.resources.install.is_some()
    }

    /// If the root is in a worktree, a clone or a scratch folder that teamai made: that folder, and
    /// after it a workflow's scratch folder.
    pub(crate) fn work_folders(&self) -> Vec<PathBuf> {
        let data = real_path(&self.machine.data());
        let Ok(inside) = self.root.strip_prefix(&data) else { return Vec::new() };
        let top = |depth| data.join(inside.iter().take(depth).collect::<PathBuf>());
        match inside.iter().map(|name| name.to_str().unwrap_or_default()).collect::<Vec<_>>()[..] {
            ["worktrees", _, _, ..] => vec![top(3)],
            ["workflows", "runs", _, "scratch", ..] => vec![top(4)],
            ["workflows", "runs", _, "work", _, ..] => vec![top(5), top(3).join("scratch")],
            _ => Vec::new(),
        }
    }

    /// The same as [`mask`](Self::mask), and also masks whatever looks like a credential.
    pub fn scrub(&self, text: &str) -> String {
        teamai_schemas::redact(&self.mask(text)).into_owned()
    }

    /// Why one more call is over the budget, if it is.
    pub fn over_budget(&self, budget: Budget, spent: &Spent, next: NextCall) -> Option<Failure> {
        let (limit, flag, most) = budget.used_up(spent, Some(next))?;
        let hint = match self.resources.policy.limit(limit) == Some(most) {
            true => format!("That is the team's cap, `agent.{}` in permissions.yaml.", limit.key()),
            false => format!("Resume the run with a higher {flag}."),
        };
        Some(Failure::permission(format!("the budget is used up: {flag} {most}"), hint))
    }

    /// Adds a read-only tool. `answer` is given arguments that fit the JSON Schema `input`.
    pub fn add_lookup(&mut self, name: &str, description: &str, input: Value, answer: Answer) {
        let spec = Spec::new(name, Class::Read, description, input);
        self.lookups.push(Lookup { spec, answer });
    }

    /// Binds every run that uses this set-up.
    pub fn constrain(&mut self, constraints: Arc<dyn RunConstraints>) {
        self.constraints = Some(constraints);
    }

    pub(crate) fn is_constraint_tool(&self, name: &str) -> bool {
        self.constraints.iter().flat_map(|it| it.tools()).any(|tool| tool.0 == name)
    }

    /// The constraints, if they keep commands to a part of the root.
    pub(crate) fn fence(&self) -> Option<&dyn RunConstraints> {
        self.constraints.as_deref().filter(|constraints| constraints.fences_commands())
    }

    /// A call made here, as the team's rules judge it.
    pub(crate) fn tool_call<'a>(&'a self, tool: &'a str, input: &'a Value) -> ToolCall<'a> {
        let (directory, home) = (&self.machine.cwd, &self.machine.home);
        ToolCall { tool, input, directory, project: &self.root, home, real: &real_path }
    }

    /// Runs the team's hooks for an event. With no `end`, they get the longest that a hook may.
    pub(crate) fn hooks(&self, event: Event, fields: Value, end: Option<Instant>) -> HookVerdict {
        let fields = fields.as_object().cloned().unwrap_or_default();
        let end = end.unwrap_or_else(|| Instant::now() + Duration::from_secs(Hook::LONGEST));
        let machine = self.with_team_variables();
        run_hooks(&machine, &self.root, &self.resources.hooks, event, fields, end)
    }

    /// The `tools:` of the agent that `options` name, if it has that key.
    pub fn tools_of(&self, options: &Options) -> Option<&[String]> {
        self.resources.agents.get(options.agent.as_ref()?)?.tools.as_deref()
    }

    /// A file in the project's `.teamai/memory`. It refuses a link on the way, with which a checkout
    /// could have any file read out or appended to.
    pub fn memory_file(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(".teamai").join("memory").join(name);
        let mut way = path.ancestors().take_while(|at| *at != self.root);
        if let Some(link) = way.find(|at| at.is_symlink()) {
            let message = format!("{} is a link", link.display());
            return Err(Error::refused(message, "Replace it with a real file or folder."));
        }
        Ok(path)
    }

    /// All that waits for the member's agreement here.
    pub fn untrusted(&self) -> Vec<Untrusted> {
        let of_tools = trust::TOOLS.iter().filter_map(|(id, ..)| self.untrusted_for(id));
        self.settings.untrusted.clone().into_iter().chain(of_tools).collect()
    }

    /// The project's `agent.yaml`, if a part of it is not applied.
    pub fn untrusted_settings(&self) -> Option<&Untrusted> {
        self.settings.untrusted.as_ref()
    }

    /// The project's files that would make this AI tool run or allow something.
    pub fn untrusted_for(&self, tool: &str) -> Option<Untrusted> {
        // A worktree has the agreement of the project that it was made from.
        trust::files_of_tool(tool, &self.machine, &self.root, &self.settings.project)
    }

    /// One of the team's agents.
    pub(crate) fn agent(&self, name: &str) -> Result<&Agent> {
        let agents = &self.resources.agents;
        agents.get(name).ok_or_else(|| {
            let help = choices(name, agents.keys(), "agents");
            Error::failed(format!("there is no agent `{name}`"), help)
        })
    }

    /// The machine as hooks and commands see it: with this team's variables and secrets, and
    /// without those that the shell loaded for another project.
    pub(crate) fn with_team_variables(&self) -> Machine {
        let (mut machine, loaded) = (self.machine.clone(), Loaded::of(&self.machine));
        let variables = &mut machine.variables;
        for key in loaded.keys().filter(|key| loaded.holds(key)) {
            variables.remove(key);
            variables.extend(loaded.own(key).map(|own| (key.to_owned(), own.to_owned())));
        }
        variables.retain(|key, _| key != Loaded::VARIABLE && !key.starts_with(Loaded::EARLIER));
        variables.extend(self.resources.variables.clone());
        variables.extend(self.resources.secrets.clone());
        machine
    }
}
