//! What stands between a written file and the tool that should load it.
//!
//! `trust` and `state` read the tools' own records of trust and approval, `switches` the settings that
//! turn hooks off, and `managed` a company's policy. `known` lists what no file shows, and `twice` has
//! what a tool reads of another's.

mod known;
pub mod managed;
mod state;
mod switches;
#[cfg(all(test, unix))]
mod tests;
mod trust;
mod twice;

use std::path::Path;

use teamai_documents::Entry;
use teamai_plans::Place;
use teamai_schemas::{Address, Kind};

pub(crate) use known::rule_limit;
pub use switches::hooks_in_doubt;
pub(crate) use switches::hooks_switched_off;
pub use trust::{hooks_await_trust, rules_unread};
pub use twice::{other_rules, skill_winner};

use crate::{Facts, Provider};

/// The kinds of thing that keep a copy from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A setting turns the tool's hooks off.
    HooksOff,
    /// The tool's own state shows that the member has yet to trust or approve something.
    Waiting,
    /// The same kind of step, which no file shows.
    Unseen,
    /// The tool reads it only in some circumstances.
    Limit,
}

/// One step or limit that stands between a delivered copy and its tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustGate {
    pub obstacle: Obstacle,
    /// It follows the tool's name in a sentence.
    pub message: String,
    pub fix: Option<String>,
}

impl TrustGate {
    fn new(obstacle: Obstacle, message: impl Into<String>, fix: Option<&str>) -> Self {
        Self { obstacle, message: message.into(), fix: fix.map(str::to_owned) }
    }
}

/// A delivered copy: its resource, and its place.
type Placed<'a> = (&'a Address, &'a Place);

/// One tool, and what is delivered to it.
struct ToolCopies<'a> {
    tool: &'a Provider,
    facts: &'a Facts<'a>,
    copies: &'a [Placed<'a>],
}

impl<'a> ToolCopies<'a> {
    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        self.copies.iter().copied().filter(move |(address, _)| address.kind() == kind)
    }

    /// Whether the tool is set up to call the dispatcher.
    fn has_hooks(&self) -> bool {
        let own = crate::Support::Hooks.address();
        self.copies.iter().any(|(address, _)| **address == own)
    }
}

/// What may keep these copies from loading in the tool, for a member who stands in `directory`.
pub fn gates(
    tool: &'static Provider,
    facts: &Facts<'_>,
    directory: &Path,
    copies: &[(&Address, &Place)],
) -> Vec<TrustGate> {
    let subject = ToolCopies { tool, facts, copies };
    let off =
        hooks_switched_off(&managed::Policy::of(tool, facts), tool.events(), directory, facts);
    let off = off.filter(|_| subject.has_hooks());
    let untrusted = || {
        let why = hooks_await_trust(tool, facts, directory).filter(|_| subject.has_hooks())?;
        let fix = format!("Start `{}` there, and choose to trust the folder.", tool.id());
        Some(TrustGate::new(Obstacle::Waiting, why, Some(&fix)))
    };
    let waiting = state::gate(&subject).or_else(untrusted);
    off.into_iter().chain(waiting).chain(known::gates(&subject)).collect()
}

/// If this is one of teamai's entries that let a tool run the dispatcher: what follows while it is
/// missing or changed.
pub fn without_consent(place: &Place) -> Option<&'static str> {
    Some(match place.entry.as_ref()? {
        Entry::Key(keys) if keys.starts_with(&["hooks", "state"].map(String::from)) => {
            "it skips teamai's hook entries until they are trusted"
        }
        Entry::Key(keys) if keys == &["hooks", "enabled"] => {
            "it runs no hooks unless `hooks.enabled` is true"
        }
        Entry::Item { array, .. } if array == &["approvals"] => {
            "it skips teamai's hook entries until they are on its allowlist"
        }
        _ => return None,
    })
}

/// The fix, if this reason for giving a tool nothing is one that the member can remove.
pub fn remedy(reason: &str) -> Option<&'static str> {
    reason.contains(".workbuddy-ai").then_some(
        "Start the edition of WorkBuddy that creates ~/.workbuddy, then run `teamai pull`. To serve \
         WorkBuddy no longer, run `teamai uninstall --agent workbuddy`.",
    )
}
