//! The note that a pull leaves for the next session start to show.

use teamai_core::{ATTENTION_FILE, Install};
use teamai_plans::{EffectState, Plan, Reason};

pub(crate) const PACKAGES_NOTE: &str = "the team has packages that you lack; run `teamai packages`";
const ALSO: &str = ". Also, ";

/// One line that says all of these.
pub(crate) fn note_of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let parts: Vec<&str> = parts.into_iter().collect();
    (!parts.is_empty()).then(|| format!("teamai: {}.", parts.join(ALSO)))
}

/// Takes one part out of the line that the next session start shows.
pub(crate) fn drop_note(install: &Install, part: &str) {
    let note = std::fs::read_to_string(install.data.join(ATTENTION_FILE)).unwrap_or_default();
    let parts = note.strip_prefix("teamai: ").and_then(|rest| rest.strip_suffix(".\n"));
    if let Some(parts) = parts {
        leave_note(install, note_of(parts.split(ALSO).filter(|other| *other != part)));
    }
}

/// Leaves a line for the next session start to show, or takes it away. Failing to fails nothing.
pub(crate) fn leave_note(install: &Install, note: Option<String>) {
    let path = install.data.join(ATTENTION_FILE);
    let _ =
        note.map_or_else(|| std::fs::remove_file(&path), |note| std::fs::write(&path, note + "\n"));
}

/// No one reads a hook's output, so the next session start shows this line.
pub(crate) fn after_pull(plan: &Plan, restored: bool, cut_off: bool) -> Option<String> {
    let any = |reason| plan.changes.iter().any(|change| change.reason == reason);
    let effect = |state| plan.effects_that(state).next().is_some();
    let code_waits = any(Reason::NeedsApproval) || effect(EffectState::NeedsApproval);
    let asks = plan.approvals.iter().any(|it| it.held);
    let error = plan.problems.iter().find(|it| it.is_error());
    let error = error.map(|it| format!("the last pull was incomplete ({it}); run `teamai plan`"));
    let slip = plan.problems.iter().find(|it| !it.is_error() && it.is_cautious());
    let slip = slip.map(|it| format!("a setting has a slip ({it}); run `teamai doctor`"));
    let notes = [
        (cut_off, "automatic pulls cannot fetch the team repo; run `teamai doctor` to see why"),
        (error.is_some(), error.as_deref().unwrap_or_default()),
        (slip.is_some(), slip.as_deref().unwrap_or_default()),
        (any(Reason::NotJoined), "this repo's team code waits until you run `teamai init .`"),
        (code_waits && !asks, "new team code waits for you; see `teamai approve --dry-run`"),
        (asks, "a team change waits for your approval; see `teamai approve --dry-run`"),
        (any(Reason::Conflict), "a team change conflicts with an edit of yours; see `teamai plan`"),
        (restored, "an enforced rule was restored; your edit is in ~/.teamai/backups"),
        (effect(EffectState::Failed), "the team's script failed; `teamai pull` runs it again"),
        (effect(EffectState::Deferred), PACKAGES_NOTE),
    ];
    note_of(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note))
}
