//! What a plan is asked to cover.

use teamai_providers::Support;
use teamai_schemas::{About, Address, Kind, Problem};

/// What to plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub filter: PlanFilter,
    /// Resources of which the member wants the team's version, whatever they have.
    pub replace: Vec<Address>,
    /// Whether no one is there to approve new code.
    pub automatic: bool,
    /// Whether the plan is shown and confirmed before it is applied, if only by a flag.
    pub shown: bool,
    /// Whether the member is joining the team.
    pub joining: bool,
    /// The name of a value that the member has just given.
    pub given: Option<String>,
    /// Whether to work out diffs, which only a reader needs.
    pub diffs: bool,
    /// The commits to plan from, as a saved plan has them. The default is the last fetched.
    pub commit: Option<String>,
    pub inherited_commit: Option<String>,
}

/// Which resources a plan is about. It leaves all others as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PlanFilter {
    #[default]
    Everything,
    /// Hooks and team scripts, whatever `autoApply` says.
    Hooks,
    /// MCP servers, whatever `autoApply` says. With `force`, also over the member's of the same name.
    Servers { force: bool },
    /// Code that waits for approval: all of it, or one resource and what it needs.
    Waiting(Option<Address>),
    /// What a workspace takes from the user scope.
    Inherited,
    /// Model gateways, and the agents whose models depend on them.
    Models(Switch),
    /// The recall agent and its rule, as they are once `recallEnabled` has this value.
    Recall { enabled: bool },
}

impl PlanFilter {
    pub fn covers(&self, address: &Address) -> bool {
        let support = Support::of(address);
        let kind = support.map_or(Some(address.kind()), Support::serves);
        match self {
            // One tool's hooks are in that folder too.
            PlanFilter::Hooks if support == Some(Support::SharedHome) => true,
            PlanFilter::Everything | PlanFilter::Waiting(_) => true,
            PlanFilter::Hooks => matches!(kind, Some(Kind::Hook | Kind::Script)),
            PlanFilter::Servers { .. } => kind == Some(Kind::Mcp),
            PlanFilter::Models(_) => matches!(kind, Some(Kind::Model | Kind::Agent)),
            PlanFilter::Recall { .. } => {
                address.is_recall()
                    || matches!(support, Some(Support::RuleLoader | Support::SharedHome))
            }
            PlanFilter::Inherited => {
                matches!(kind, Some(Kind::Skill | Kind::Command | Kind::Rule | Kind::Agent))
            }
        }
    }
}

/// A broken skill is no reason for `mcp inject` to fail.
pub(crate) fn problem_is_covered(problem: &Problem, filter: &PlanFilter) -> bool {
    let is_recall = matches!(filter, PlanFilter::Recall { .. });
    let served = match (&problem.about, kind_of(problem)) {
        (_, None) => return true,
        (About::Resource { address, .. }, _) if address.is_recall() => {
            return filter.covers(address);
        }
        (About::List { .. }, Some(Kind::Agent | Kind::Rule)) if is_recall => return true,
        (_, Some(Kind::Env | Kind::Secret)) => Kind::Mcp,
        (_, Some(Kind::Alias)) => Kind::Agent,
        (_, Some(kind)) => kind,
    };
    filter.covers(&Address::new(served, ""))
}

/// The kind of resource that a problem is about. `None` is the whole team.
pub(crate) fn kind_of(problem: &Problem) -> Option<Kind> {
    match &problem.about {
        About::Team => None,
        About::Tags => Some(Kind::Skill),
        About::List { kind, .. } => Some(*kind),
        About::Resource { address, .. } => Some(address.kind()),
    }
}

/// What a `models` command asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Switch {
    /// With no `tools`, every served tool that can use the profile.
    To { profile: String, model: Option<String>, tools: Vec<String> },
    /// With no `tools`, every switched one. With `force`, also one whose fields the member changed.
    Back { tools: Vec<String>, force: bool },
    /// What is switched, with its key as it is now.
    Again,
}

impl Request {
    /// Whether it approves new uses of the member's values, and a source's new code. A pull does
    /// not, even a typed one: it shows nothing beforehand, and scripts and agents run it too.
    pub(crate) fn approves(&self) -> bool {
        self.shown || self.joining || matches!(self.filter, PlanFilter::Waiting(_))
    }

    /// Whether the member agrees, with this request, to what only their checkout has. Joining is a
    /// yes to the team, and so to the checkout only where nothing else is known of the team.
    pub(crate) fn overrules(&self, base: &crate::install::Baseline<'_>) -> bool {
        if self.joining { !base.is_default_branch() } else { self.approves() && !self.automatic }
    }
}
