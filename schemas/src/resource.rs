//! One thing that a team shares.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::SOURCES_FOLDER;
use crate::workflow::StepAction;
use crate::{
    About, Address, BlobId, Command, CommandPiece, Embedded, Hook, Kind, Mode, Package, Permission,
    Profile, Server, Source,
};

/// Stands for the path of a resource that no repo holds.
pub const BUILT_IN_SOURCE: &str = "(built in)";

/// The file of a skill in which Codex looks for its policy.
pub const CODEX_POLICY: &str = "agents/openai.yaml";

/// One thing that a team shares, such as a skill or a hook, with the place where it is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub address: Address,
    /// What a namespace's resource must share with a root one to replace it. It is the address's
    /// name, except for `rules/<ns>/x.md` (`x`) and `claudemd/` files (the file name).
    pub identity: String,
    /// `None` at the shared root. For a doc: the declared namespace that its folder matches.
    pub namespace: Option<String>,
    pub source: Source,
    pub body: Body,
}

impl Resource {
    /// What is known of a resource before its content is read.
    pub(crate) fn unread(kind: Kind, name: &str, namespace: Option<&str>, source: Source) -> Self {
        // Such a name is refused, but is still shown.
        let is_plain = !name.contains(char::is_control);
        let identity = if is_plain { name.to_owned() } else { name.escape_debug().to_string() };
        let (address, namespace) = (Address::new(kind, &identity), namespace.map(str::to_owned));
        Self { address, identity, namespace, source, body: Body::Unusable }
    }

    /// The same for one that has a file or a folder to itself.
    pub(crate) fn at(path: &str, kind: Kind, name: &str, namespace: Option<&str>) -> Self {
        Self::unread(kind, name, namespace, Source::file(path))
    }

    /// What its problems are about.
    pub(crate) fn about(&self) -> About {
        About::Resource { address: self.address.clone(), namespace: self.namespace.clone() }
    }

    /// The name of the source that it comes from.
    pub fn origin(&self) -> Option<&str> {
        self.source.path.strip_prefix(SOURCES_FOLDER)?.split('/').next()
    }

    /// The hooks and servers that come inside it.
    pub fn embedded(&self) -> Vec<Embedded> {
        match &self.body {
            Body::Skill(skill) => skill.embedded.clone(),
            Body::Agent(agent) => agent.extras.values().flat_map(Embedded::of_fields).collect(),
            Body::Command(command) => Embedded::of_fields(&command.fields),
            _ => Vec::new(),
        }
    }

    /// All the command lines and servers that it holds: its own, and those inside it.
    pub fn launches(&self) -> Vec<Embedded> {
        let mut own = match &self.body {
            Body::Server(server) => vec![Embedded::Server(server.transport.clone())],
            Body::Hook(hook) => vec![Embedded::Hook(hook.command.clone())],
            Body::Workflow(workflow) => {
                let steps = workflow.all_steps().into_iter().map(|(_, step)| step);
                let commands = steps.filter(|step| !matches!(step.action, StepAction::Prompt(_)));
                commands.map(|step| Embedded::Hook(step.summary())).collect()
            }
            Body::Command(command) => {
                Vec::from_iter(command.parts().iter().filter_map(|part| match part {
                    CommandPiece::Shell(text) => Some(Embedded::Hook(text.to_string())),
                    _ => None,
                }))
            }
            _ => Vec::new(),
        };
        own.extend(self.embedded());
        own
    }

    /// Whether it comes with teamai, and so has no file in the team repo.
    pub fn is_built_in(&self) -> bool {
        self.source.path == BUILT_IN_SOURCE
    }
}

/// The content of a resource, by its kind.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Skill(Skill),
    Rule(Rule),
    /// Ready Markdown: the rendered `culture.md`, or one `claudemd/` file.
    Instructions(String),
    Agent(Agent),
    Command(Command),
    Permission(Permission),
    /// The highest permission mode that members may use.
    MaxMode(Mode),
    /// A limit on the built-in agent.
    Limit(crate::Limit, u64),
    Hook(Hook),
    /// A file of `team-scripts/`. The address's name is its path there.
    Script {
        blob: BlobId,
        executable: bool,
    },
    Server(Server),
    Package(Package),
    Doc(Doc),
    /// The value of an `env.yaml` entry.
    Variable(String),
    Secret(Secret),
    Alias(Alias),
    Profile(Profile),
    /// Its name is known and its content is not. A [`Problem`](crate::Problem) says why.
    Unusable,
    Workflow(Arc<crate::Workflow>),
}

/// A folder with a `SKILL.md`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skill {
    pub description: String,
    /// Sorted by path. Holds `SKILL.md`.
    pub files: Vec<SkillFile>,
    /// What to deliver as `SKILL.md`, when some tool would skip the team's bytes. One with links
    /// to other folders has it too, so that they can be rewritten.
    pub repaired: Option<Arc<str>>,
    /// Its `allowed-tools`, which Claude Code uses without asking while the skill is active.
    pub allowed_tools: Option<Value>,
    /// `disable-model-invocation`: only the member starts it.
    pub is_manual: bool,
    /// For a manual one: its [`CODEX_POLICY`], with the key that tells Codex so.
    pub codex_policy: Option<Arc<str>>,
    /// The syntax in it that Claude Code alone acts on.
    pub claude_only: Vec<&'static str>,
    pub embedded: Vec<Embedded>,
}

/// One file of a skill.
#[derive(Clone, Debug, PartialEq)]
pub struct SkillFile {
    /// Relative to the skill's folder.
    pub path: String,
    pub blob: BlobId,
    pub executable: bool,
    /// A script, or what one can load. In a skill that starts anything by itself, every file.
    pub runs_code: bool,
}

/// Instructions that apply always, or to some paths.
/// All text has LF line endings and no byte order mark.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The whole file, with frontmatter that is strict YAML and holds `paths:` as a list.
    pub text: Arc<str>,
    /// The text after the frontmatter, without leading blank lines.
    pub body: String,
    pub description: Option<String>,
    /// Empty when the rule always applies.
    pub paths: Vec<String>,
    pub related: Vec<Relation>,
}

/// A file of `docs/`, which is delivered as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Doc {
    /// Relative to `docs/`. The address's name is this, without `.md`.
    pub path: String,
    pub blob: BlobId,
    pub executable: bool,
    /// A script, or a file that code names. Docs have a known place, so a hook can run one.
    pub runs_code: bool,
    pub related: Vec<Relation>,
}

/// One target of a `related:` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// In upper case, such as `SUPERSEDES`.
    pub name: String,
    /// A path from the team root, without `.md`.
    pub target: String,
}

/// A subagent, in a form that each tool's copy is rendered from.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub description: String,
    pub instructions: String,
    /// A model id or an alias.
    pub model: Option<String>,
    /// Claude Code's tool names. `None` grants every tool, and an empty list none.
    pub tools: Option<Vec<String>>,
    /// Tool ids. `None` means every tool.
    pub targets: Option<Vec<String>>,
    /// Extra keys by tool id, in the order written.
    pub extras: BTreeMap<String, Map<String, Value>>,
    /// For a `.md` source: the whole file, with frontmatter that is strict YAML.
    pub legacy: Option<Arc<str>>,
}

/// A variable that the team declares, and each member sets for themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Secret {
    pub description: Option<String>,
    /// Where a member gets a value.
    pub url: Option<String>,
}

/// The model that an alias stands for, by tool id. `None` says "no model", as a member may.
pub type Alias = BTreeMap<String, Option<Model>>;

/// A model's id in one tool, and how hard it reasons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub effort: Option<String>,
}
