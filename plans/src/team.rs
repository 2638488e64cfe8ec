//! What a change of the team repo does to the whole team. Its JSON form is public, and text and
//! Markdown are views of the same value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teamai_schemas::{Address, Problem, Source};

use crate::{Action, Notice, Reason};

/// A pull-request plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TeamPlan {
    pub format_version: u32,
    pub team: String,
    /// The base as it was named, and the merge base that was compared.
    pub base: Revision,
    pub head: Revision,
    /// The roles, projects and tools that were planned for.
    pub roles: Vec<String>,
    pub projects: Vec<String>,
    pub tools: Vec<String>,
    /// How many people the team's roster has. Absent if the checkout has no roster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub people: Option<usize>,
    /// Of all audiences, those that nobody has among them.
    pub summary: TeamSummary,
    /// Whom any of the changes reaches.
    #[serde(default)]
    pub affected: Reach,
    /// Those of them who lose something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub losing: Option<Reach>,
    /// What a reviewer should read first, the gravest first.
    pub risks: Vec<Risk>,
    /// One for each distinct effect on a resource.
    pub changes: Vec<TeamChange>,
    /// What members must newly set.
    pub secrets: Vec<NeededSecret>,
    /// What else members must do.
    #[serde(default)]
    pub steps: Vec<MemberStep>,
    /// Resources of this change that no role, project or tag receives.
    pub unreached: Vec<Unreached>,
    /// For each audience whose always-on context changes.
    pub context: Vec<ContextSize>,
    /// What tools skip or lose of the changed resources.
    pub notices: Vec<Notice>,
    pub problems: Vec<Problem>,
    /// What `--deny` refuses.
    pub denied: Vec<Denial>,
}

/// One of the two versions of the team repo that are compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// `None` for the working tree.
    #[serde(rename = "ref")]
    pub name: Option<String>,
    pub commit: Option<String>,
}

/// Whom something reaches.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Reach {
    /// Every role and project, and members who have none.
    pub everyone: bool,
    pub roles: Vec<String>,
    pub projects: Vec<String>,
    /// Members who have no role and no project.
    pub no_role: bool,
    /// Members who subscribe to one of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Members whose roles `manifest/members.yaml` changes. `*` stands for all that it does not list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// A role and a project that have it only together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub combinations: Vec<Combination>,
    /// Other sets of roles, projects and tags that have it only together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mixes: Vec<Mix>,
    /// How many people on the roster it reaches. Absent if the checkout has no roster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub people: Option<usize>,
    /// Whether some of them have no role and no project.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub people_with_no_role: bool,
    /// Their names, when they are five or fewer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

/// Roles, projects and tags that one member has at once.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Mix {
    pub roles: Vec<String>,
    pub projects: Vec<String>,
    pub tags: Vec<String>,
}

/// Something that members must do for the change to take effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MemberStep {
    /// Such as "run `teamai packages`".
    pub what: String,
    /// The resources that wait for it.
    pub resources: Vec<Address>,
    #[serde(flatten)]
    pub reach: Reach,
}

/// A role together with a project.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Combination {
    pub role: String,
    pub project: String,
}

/// What happens to one resource for the members that it reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TeamChange {
    pub resource: Address,
    /// `create`, `update`, `delete` or `hold`.
    pub action: Action,
    pub reason: Reason,
    /// Empty for what belongs to no tool, such as docs.
    pub tools: Vec<String>,
    #[serde(flatten)]
    pub reach: Reach,
    pub runs_code: bool,
    /// Where the resource is defined, from the top of the repo.
    pub source: Option<Source>,
    /// Why, when the cause is not an edit of the resource itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// A rename is a `create` with this, and a `delete` with `renamed_to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<Address>,
    /// The estimated change in what every session loads, in the tool where it is largest.
    pub context_tokens: i64,
    /// The tools that load it always, where the others load it only when it is needed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context_tools: Vec<String>,
    /// For a source's new pin, the forge's page of the commits in between.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<FileDiff>,
}

/// How one file of a resource changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// The file of a skill, or the tools that this form is for. Empty for the resource as a whole.
    pub name: String,
    /// Unified, with credential-shaped text masked.
    pub diff: String,
}

/// Why a change deserves a reviewer's attention, the gravest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RiskKind {
    SuspiciousText,
    HiddenText,
    Hook,
    McpCommand,
    Package,
    Env,
    Script,
    Workflow,
    Unpinned,
    McpHost,
    Gateway,
    AgentTools,
    Policy,
    Clash,
}

impl RiskKind {
    /// Whether it is code that runs on members' machines.
    pub fn runs(self) -> bool {
        (Self::Hook..=Self::Workflow).contains(&self)
    }
}

/// A change that a reviewer should read, such as a new hook's command.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    pub kind: RiskKind,
    /// `None` for a setting of the team.
    pub resource: Option<Address>,
    pub action: Action,
    #[serde(flatten)]
    pub reach: Reach,
    /// Such as "before each Bash call".
    pub message: String,
    /// For suspicious text, its file and line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The command, script or text in question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Whether `code` is a diff from what was there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub code_is_diff: bool,
}

/// A secret that members must newly set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NeededSecret {
    pub key: String,
    /// Where a member gets a value.
    pub url: Option<String>,
    /// The servers that do not start without it.
    pub needed_by: Vec<Address>,
    #[serde(flatten)]
    pub reach: Reach,
}

/// A changed resource that no member receives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unreached {
    pub resource: Address,
    pub source: Source,
    pub message: String,
}

/// Estimated tokens of what every session loads, in the tool where that changes most.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextSize {
    pub role: Option<String>,
    pub project: Option<String>,
    pub before: i64,
    pub after: i64,
    /// The tools where it changes so much, if the others load less of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
}

/// What one `--deny` refuses in a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Denial {
    /// The value of `--deny`.
    pub rule: String,
    /// Addresses, or `teamai.yaml` for a setting.
    pub matches: Vec<String>,
}

/// Counts of resources. One that is added for some and removed for others counts as both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TeamSummary {
    pub add: usize,
    pub change: usize,
    pub remove: usize,
    pub rename: usize,
    pub hold: usize,
}

impl Reach {
    /// Whether the roster shows that nobody is in this audience now.
    pub fn is_vacant(&self) -> bool {
        self.people == Some(0)
    }
}

impl TeamChange {
    pub fn new(resource: Address, action: Action, reason: Reason) -> Self {
        Self {
            resource,
            action,
            reason,
            tools: Vec::new(),
            reach: Reach::default(),
            runs_code: false,
            source: None,
            detail: None,
            renamed_from: None,
            renamed_to: None,
            context_tokens: 0,
            context_tools: Vec::new(),
            link: None,
            diffs: Vec::new(),
        }
    }
}

impl Risk {
    pub fn new(kind: RiskKind, message: impl Into<String>) -> Self {
        let (resource, reach, source, code, code_is_diff) = Default::default();
        let (action, message) = (Action::Update, message.into());
        Self { kind, resource, action, reach, message, source, code, code_is_diff }
    }

    pub fn showing(self, code: &str) -> Self {
        Self { code: Some(code.trim_end().to_owned()).filter(|code| !code.is_empty()), ..self }
    }

    pub fn showing_diff(self, diff: &str) -> Self {
        Self { code_is_diff: true, ..self.showing(diff) }
    }

    /// The address, or the file that holds the team's settings.
    pub fn subject(&self) -> String {
        self.resource.as_ref().map_or_else(|| "teamai.yaml".to_owned(), Address::to_string)
    }
}

impl TeamSummary {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a TeamChange> + Clone) -> Self {
        let count = |wanted: &dyn Fn(&TeamChange) -> bool| {
            let found = changes.clone().into_iter().filter(|change| wanted(change));
            found.map(|change| &change.resource).collect::<std::collections::BTreeSet<_>>().len()
        };
        Self {
            add: count(&|c| c.action == Action::Create && c.renamed_from.is_none()),
            change: count(&|c| c.action == Action::Update),
            remove: count(&|c| c.action == Action::Delete && c.renamed_to.is_none()),
            rename: count(&|c| c.renamed_from.is_some()),
            hold: count(&|c| c.action == Action::Hold),
        }
    }
}

impl TeamPlan {
    pub const FORMAT_VERSION: u32 = 1;

    /// Whether any member's machine would change.
    pub fn pending(&self) -> bool {
        self.changes.iter().any(|change| change.action != Action::Hold)
            || self.risks.iter().any(|risk| risk.kind.runs())
    }

    /// Whether the head is broken, so that members would not get all of it.
    pub fn incomplete(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}
