//! All that a directory offers the agent. Loading it calls no model and writes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_base::{Error, Machine, real_path};
use teamai_core::{AgentResources, Loaded};
use teamai_schemas::{Agent, did_you_mean, listed};

use crate::redact::Redactor;
use crate::tools::Tool;
use crate::{Mode, Options, Settings};

#[derive(Clone)]
pub struct Setup {
    /// Its working directory is inside the root, and its variables are as the member gave them.
    pub(crate) machine: Machine,
    pub(crate) root: PathBuf,
    pub(crate) outfit: Arc<AgentResources>,
    pub(crate) settings: Settings,
    pub(crate) chosen: Options,
    pub(crate) redactor: Arc<Redactor>,
    /// The directory that it was loaded for, once it has been moved to another root.
    pub(crate) moved_from: Option<PathBuf>,
    /// Only these of the team's servers are started. `None` for all.
    pub(crate) servers: Option<Vec<String>>,
    /// Tools that the program around the agent adds.
    pub(crate) extra_tools: Vec<Arc<dyn Tool>>,
    pub(crate) ties: Option<Arc<dyn crate::RunConstraints>>,
}

impl Setup {
    /// Without a `root`, that is the checkout around the working directory, or else that directory.
    pub fn load(machine: &Machine, root: Option<&Path>) -> Result<Self, Error> {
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
            return Err(Error::failed(
                message,
                "Give --root the folder that the agent is to work in.",
            ));
        }
        let cwd = if here.starts_with(&root) { here } else { root.clone() };
        let machine = Machine { cwd, ..machine.clone() };
        let (chosen, settings) = Settings::read(&machine, &root)?;
        let mut outfit = AgentResources::here(&machine)?;
        outfit.warnings.extend(settings.untrusted.iter().map(crate::Untrusted::warning));
        let outfit = Arc::new(outfit);
        let redactor = Arc::new(Redactor::new(&machine, outfit.secrets.values()));
        Ok(Self {
            machine,
            root,
            outfit,
            settings,
            chosen,
            redactor,
            moved_from: None,
            servers: None,
            extra_tools: Vec::new(),
            ties: None,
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

    /// The model and the mode that a run with these options would have.
    pub fn describe(&self, asked: &Options) -> Result<String, Error> {
        let (options, _) = self.settle(asked)?;
        let endpoint = crate::model::Endpoint::resolve(self, &options);
        let model = endpoint.map_or_else(
            |failure| format!("No model ({})", failure.message),
            |it| format!("{} at {}", it.model, it.provider),
        );
        let (mode, cap) = (options.mode.unwrap_or_default(), asked.mode > options.mode);
        Ok(format!("{model}, mode {mode}{}", if cap { " (the team's highest)" } else { "" }))
    }

    /// `asked`, completed from the agent that it names and the settings, and capped by the policy.
    /// Its mode is set. Also gives what the member should know.
    pub fn settle(&self, asked: &Options) -> Result<(Options, Vec<String>), Error> {
        let agent = asked.agent.as_deref().map(|name| self.agent(name)).transpose()?;
        let model =
            asked.model.clone().or_else(|| agent?.model.clone().filter(|it| it != "inherit"));
        let mut options = Options { model, ..asked.clone() }.or(&self.chosen);
        let (policy, mut warnings) = (&self.outfit.policy, Vec::new());
        let (mode, cap) = (options.mode.unwrap_or_default(), policy.max_mode.map(Mode::of_team));
        if let Some(cap) = cap.filter(|cap| *cap < mode) {
            warnings.push(format!("The team's policy caps the mode {mode} at {cap}."));
        }
        options.mode = Some(mode.min(cap.unwrap_or(mode)));
        warnings.extend(options.mode.and_then(|mode| self.sandbox_warning(mode)));
        options.budget = options.budget.capped(policy, &mut warnings);
        Ok((options, warnings))
    }

    pub(crate) fn agent(&self, name: &str) -> Result<&Agent, Error> {
        let agents = &self.outfit.agents;
        agents.get(name).ok_or_else(|| {
            let help = match did_you_mean(name, agents.keys().map(String::as_str)) {
                Some(near) => format!("Did you mean `{near}`?"),
                None if agents.is_empty() => "You receive no agents from a team here.".to_owned(),
                None => format!("Choose from {}.", listed(agents.keys())),
            };
            Error::failed(format!("there is no agent `{name}`"), help)
        })
    }

    /// The machine as hooks and commands see it: with this team's variables and secrets, and
    /// without those that the shell loaded for another project.
    pub(crate) fn with_team_variables(&self) -> Machine {
        let (mut machine, loaded) = (self.machine.clone(), Loaded::of(&self.machine));
        for key in loaded.keys().filter(|key| loaded.holds(key)) {
            match loaded.own(key) {
                Some(own) => machine.variables.insert(key.to_owned(), own.to_owned()),
                None => machine.variables.remove(key),
            };
        }
        machine
            .variables
            .retain(|key, _| key != Loaded::VARIABLE && !key.starts_with(Loaded::EARLIER));
        let team = self.outfit.variables.iter().chain(&self.outfit.secrets);
        machine.variables.extend(team.map(|(key, value)| (key.clone(), value.clone())));
        machine
    }
}
