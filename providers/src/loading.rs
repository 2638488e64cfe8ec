//! What a tool puts into the context of every session.

use teamai_schemas::{Body, Resource, Skill};

use crate::facts::family;
use crate::layout::RulePlace;
use crate::shapes::command::CommandFile;
use crate::{Facts, Provider};

/// The families that keep a skill with `disable-model-invocation` from the model.
const HIDE_MANUAL_SKILLS: &[&str] =
    &["claude", "copilot", "cursor", "factory", "omp", "openclaw", "pi", "qwen"];

/// Whether the tool keeps this manual skill from the model.
pub(crate) fn hides_manual(tool: &Provider, skill: &Skill) -> bool {
    match family(tool.id) {
        "codex" => skill.codex_policy.is_some(),
        family => HIDE_MANUAL_SKILLS.contains(&family),
    }
}

/// How one tool loads each kind of text, in one scope.
pub struct Loading {
    provider: &'static Provider,
    takes_skills: bool,
    takes_agents: bool,
    takes_instructions: bool,
    /// Whether a rule with `paths:` waits until it is needed. `None` if the tool takes no rules.
    keeps_scope: Option<bool>,
    commands: Option<CommandFile>,
}

impl Loading {
    pub fn of(provider: &'static Provider, facts: &Facts<'_>) -> Self {
        let layout = provider.team_layout(facts);
        let keeps_scope =
            |place: &_| matches!(place, RulePlace::Folder(_, form) if form.keeps_scope());
        Self {
            provider,
            takes_skills: layout.skills.is_ok(),
            takes_agents: layout.agents.is_ok(),
            takes_instructions: layout.instructions.is_some() || layout.rules.is_ok(),
            keeps_scope: layout.rules.as_ref().ok().map(keeps_scope),
            commands: (provider.commands)(provider, facts).ok().map(|commands| commands.form),
        }
    }

    /// Whether a skill takes the place of a command that has its name.
    pub fn skills_hide_commands(&self) -> bool {
        self.commands.is_some_and(CommandFile::yields_to_skills)
    }

    /// Whether the tool always loads the resource's [`standing_text`].
    pub fn always_loads(&self, resource: &Resource) -> bool {
        match &resource.body {
            Body::Rule(rule) => {
                self.keeps_scope.is_some_and(|keeps| !keeps || rule.paths.is_empty())
            }
            Body::Instructions(_) => self.takes_instructions,
            Body::Skill(skill) => {
                self.takes_skills && !(skill.is_manual && hides_manual(self.provider, skill))
            }
            Body::Agent(agent) => self.takes_agents && self.provider.is_among(&agent.targets),
            Body::Command(command) => match self.commands {
                Some(CommandFile::Claude | CommandFile::Qwen) => {
                    command.fields.get("disable-model-invocation") != Some(&true.into())
                }
                form => form == Some(CommandFile::OpenSkill),
            },
            _ => false,
        }
    }
}

/// What a model is shown of a resource before it is used: its name and description, or all of it.
pub fn standing_text(resource: &Resource) -> [&str; 2] {
    let name = resource.address.name();
    match &resource.body {
        Body::Rule(rule) => ["", &rule.body],
        Body::Instructions(text) => ["", text],
        Body::Skill(skill) => [name, &skill.description],
        Body::Agent(agent) => [name, &agent.description],
        Body::Command(command) => [name, &command.description],
        _ => ["", ""],
    }
}
