//! Tells a file that a power cut emptied from one that the member did.

use std::time::{Duration, UNIX_EPOCH};

use teamai_base::Result;
use teamai_plans::Fingerprint;

use super::step::Step;
use crate::ledger::{Ledger, Logged, OwnerId};

/// Longer than a run takes to write, and than an editor leaves a file empty while it saves.
const A_WHILE: Duration = Duration::from_secs(60);

/// Whether the step's file is empty because a power cut came before its text reached the disk:
/// a run wrote text there, and nothing has touched the file since that run.
pub(crate) fn lost_its_text(ledger: &Ledger, own: &[OwnerId], step: &Step) -> Result<bool> {
    let (Some(found), None) = (step.found(), &step.place.entry) else { return Ok(false) };
    let empty = Fingerprint::of_file(b"");
    if found != empty.executable(false) && found != empty.executable(true) {
        return Ok(false);
    }
    let modified = step.place.path.symlink_metadata().and_then(|file| file.modified()).ok();
    let at_rest = modified.filter(|time| time.elapsed().is_ok_and(|age| age > A_WHILE));
    let Some(modified) = at_rest.and_then(|time| time.duration_since(UNIX_EPOCH).ok()) else {
        return Ok(false);
    };
    let wrote_text = |logged: &Logged| {
        let now = logged.write.as_ref().and_then(|write| write.now);
        logged.place == step.place && now.is_some_and(|now| now != found)
    };
    for owner in own {
        for run in ledger.runs(*owner)? {
            if modified.as_secs().abs_diff(run.time) <= A_WHILE.as_secs()
                && ledger.steps(run.id)?.iter().flatten().any(wrote_text)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
