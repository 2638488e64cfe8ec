//! What a tool should hold ([`Claim`]), what to do about it ([`decide`]), and how that reads
//! ([`Plan`]). Nothing here reads or writes a file.

mod change;
mod claim;
mod decide;
mod deny;
mod diff;
mod effect;
mod fingerprint;
mod plan;
mod render;
mod team;

pub use change::Change;
pub use claim::{Claim, Content, Document, Place};
pub use decide::{Action, Decision, DecisionInputs, Found, Reason, decide};
pub use deny::Deny;
pub use diff::{diff, merge, merge_lines};
pub use effect::{Effect, EffectKind, EffectState, shell_word};
pub use fingerprint::Fingerprint;
pub use plan::{Approval, Code, Notice, Plan, Summary, Target};
pub use render::{Style, effects_outcome, markdown, outcome, team_markdown, team_text, text};
pub use team::{
    Combination, ContextSize, Denial, FileDiff, MemberStep, Mix, NeededSecret, Reach, Revision,
    Risk, RiskKind, TeamChange, TeamPlan, TeamSummary, Unreached,
};
