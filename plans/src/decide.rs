//! Decides what happens to one place. Reads and writes nothing: `teamai-core` supplies the facts
//! and carries out the answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Fingerprint;

/// What an apply does at one place.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Merge,
    Delete,
    /// Start tracking what is already there.
    Adopt,
    /// Stop tracking, and leave what is there.
    Forget,
    /// The member's content stays.
    Keep,
    /// Whatever is there stays, until something else is put right.
    Hold,
}

impl Action {
    /// Whether it changes the disk.
    pub fn writes(self) -> bool {
        matches!(self, Action::Create | Action::Update | Action::Merge | Action::Delete)
    }
}

/// Why a change has its action.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    New,
    Missing,
    TeamChanged,
    EarlierVersion,
    AlreadyThere,
    BothChanged,
    Enforced,
    Replaced,
    Displaced,
    Restored,
    NotDelivered,
    Requested,
    Undo,
    Withdrawn,
    Edited,
    Conflict,
    NotOurs,
    Symlink,
    RestOfSkill,
    MembersFirst,
    Tracked,
    Shared,
    Broken,
    Unreadable,
    Contested,
    NeedsApproval,
    AutoApplyOff,
    Unavailable,
    NoGateway,
    WriteFailed,
    TakenOver,
    NotJoined,
    Moved,
    ByHand,
}

impl Reason {
    pub fn words(self) -> &'static str {
        match self {
            Reason::New => "new",
            Reason::Missing => "your copy is gone",
            Reason::TeamChanged => "the team changed it",
            Reason::EarlierVersion => "your copy is an earlier team version",
            Reason::AlreadyThere => "already there",
            Reason::BothChanged => "merged with your edit",
            Reason::Enforced => "the team enforces it; your edit goes to a backup",
            Reason::Replaced => "replaced as you asked; yours goes to a backup",
            Reason::Displaced => "takes the place of your value, until `teamai models restore`",
            Reason::Restored => "your earlier value comes back",
            Reason::NotDelivered => "no longer delivered",
            Reason::Requested => "removed as you asked",
            Reason::Withdrawn => "your stored value may not stay there",
            Reason::Undo => "undone",
            Reason::Edited => "you edited it",
            Reason::Conflict => "conflict: you and the team both changed it",
            Reason::NotOurs => "you have your own of this name",
            Reason::Symlink => "it is a symbolic link of yours",
            Reason::RestOfSkill => "it belongs to a skill that stays as it is",
            Reason::MembersFirst => "it was yours before teamai",
            Reason::Tracked => "git tracks it",
            Reason::Shared => "another install still uses it",
            Reason::Broken => "its source in the team repo has a problem",
            Reason::Unreadable => "the file cannot be read or edited",
            Reason::Contested => "two owners want different content there",
            Reason::NeedsApproval => "you have not approved it",
            Reason::AutoApplyOff => "the team turned autoApply off",
            Reason::Unavailable => "a variable, program or repo that it needs is missing",
            Reason::TakenOver => "taken over from the npm release",
            Reason::NotJoined => "it waits until you join with `teamai init .`",
            Reason::NoGateway => "its gateway cannot be set up anew",
            Reason::WriteFailed => "it could not be written",
            Reason::Moved => "moves to another place that its tools read",
            Reason::ByHand => "the file must be edited by hand",
        }
    }
}

/// What is at a place now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Nothing,
    Content(Fingerprint),
    /// A symbolic link, at the place or between it and its root.
    Link,
    /// A folder where a file should be, or the reverse.
    Obstacle,
    Unreadable,
}

/// What else bears on a decision. Most are costly to learn, so the planner first decides without
/// them, and looks up only those that could change that answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecisionInputs {
    /// What was found is a version from the team's history.
    pub earlier_version: bool,
    /// The member's edit and the team's change merge cleanly.
    pub merges: bool,
    pub enforced: bool,
    /// The member asked for the team's version.
    pub replace: bool,
    /// It was adopted with no evidence that teamai put it there.
    pub members_first: bool,
    pub tracked: bool,
    /// Another install or worktree also owns the place.
    pub shared: bool,
    /// Another owner wants something else there.
    pub contested: bool,
}

/// What to do at one place, and why.
pub type Decision = (Action, Reason);

/// The one table. `None` means that the disk is already right and there is nothing to tell.
pub fn decide(
    desired: Option<Fingerprint>,
    recorded: Option<Fingerprint>,
    found: Found,
    also: DecisionInputs,
) -> Option<Decision> {
    use Action::*;
    use Found::{Content, Link, Nothing, Obstacle};
    use Reason::*;

    Some(match (desired, recorded, found) {
        (None, None, _) => return None,
        (_, _, Found::Unreadable) => (Hold, Unreadable),

        (Some(d), Some(_), Content(f)) if f == d => return None,
        (Some(d), None, Content(f)) if f == d => (Adopt, AlreadyThere),
        (Some(_), _, Link) => (Keep, Symlink),
        (Some(_), _, Obstacle) => (Keep, NotOurs),
        (Some(_), _, Content(_)) if also.contested && !also.replace => (Hold, Contested),

        (Some(_), None, Nothing) => (Create, New),
        (Some(_), Some(_), Nothing) => (Create, Missing),
        (Some(_), Some(r), Content(f)) if f == r => (Update, TeamChanged),
        (Some(_), _, Content(_)) if also.replace => (Update, Replaced),

        (Some(_), None, Content(_)) if also.earlier_version => (Update, EarlierVersion),
        (Some(_), None, Content(_)) => (Keep, NotOurs),

        (Some(_), Some(_), Content(_)) if also.enforced => (Update, Enforced),
        (Some(d), Some(r), Content(_)) if d == r => (Keep, Edited),
        (Some(_), Some(_), Content(_)) if also.merges => (Merge, BothChanged),
        (Some(_), Some(_), Content(_)) => (Keep, Conflict),

        (None, Some(_), Nothing) => return None,
        (None, Some(_), _) if also.shared => (Forget, Shared),
        (None, Some(_), Link) => (Forget, Symlink),
        (None, Some(_), Obstacle) => (Forget, Edited),
        (None, Some(r), Content(f)) if f != r => (Forget, Edited),
        (None, Some(_), Content(_)) if also.tracked => (Forget, Tracked),
        (None, Some(_), Content(_)) if also.members_first => (Forget, MembersFirst),
        (None, Some(_), Content(_)) => (Delete, NotDelivered),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every combination of three contents and every circumstance.
    fn cases() -> Vec<(Option<Fingerprint>, Option<Fingerprint>, Found, DecisionInputs)> {
        let prints = [b"a", b"b", b"c"].map(|bytes| Fingerprint::of_bytes(bytes));
        let states: Vec<_> = prints.iter().copied().map(Some).chain([None]).collect();
        let others = [Found::Nothing, Found::Link, Found::Obstacle, Found::Unreadable];
        let mut cases = Vec::new();
        for &desired in &states {
            for &recorded in &states {
                for found in prints.map(Found::Content).into_iter().chain(others) {
                    cases.extend((0..=255u8).map(|bits| {
                        let bit = |n: u8| bits >> n & 1 == 1;
                        let also = DecisionInputs {
                            earlier_version: bit(0),
                            merges: bit(1),
                            enforced: bit(2),
                            replace: bit(3),
                            members_first: bit(4),
                            tracked: bit(5),
                            shared: bit(6),
                            contested: bit(7),
                        };
                        (desired, recorded, found, also)
                    }));
                }
            }
        }
        cases
    }

    #[test]
    fn the_members_content_is_overwritten_only_with_a_backup_or_a_merge() {
        for (desired, recorded, found, also) in cases() {
            let Some((action, reason)) = decide(desired, recorded, found, also) else { continue };
            let ours = found == Found::Nothing || recorded.map(Found::Content) == Some(found);
            let excused = match reason {
                Reason::Replaced => also.replace,
                Reason::Enforced => also.enforced && recorded.is_some(),
                Reason::EarlierVersion => also.earlier_version,
                Reason::BothChanged => also.merges,
                _ => false,
            };
            let is_content = matches!(found, Found::Content(_));
            assert!(
                !action.writes() || ours || (excused && is_content),
                "{action:?} {reason:?} {found:?} {also:?}"
            );
        }
    }

    #[test]
    fn only_an_unshared_untouched_delivery_is_deleted() {
        for (desired, recorded, found, also) in cases() {
            let deletes =
                matches!(decide(desired, recorded, found, also), Some((Action::Delete, _)));
            let untouched = recorded.map(Found::Content) == Some(found);
            let free = !(also.shared || also.members_first || also.tracked);
            assert_eq!(deletes, desired.is_none() && untouched && free);
        }
    }
}
