//! What must never reach the remote: a credential, or a commit that members could not pull.

use git2::Oid;
use teamai_plans::TeamPlan;
use teamai_schemas::{CheckName, Problem};

use super::Upstream;
use super::files::Files;
use crate::{Comparison, Error, Finding, Level, TeamRepo};

/// The plan of `commit`, if it may be sent. `mine` are the member's own files in it.
pub(super) fn plan(upstream: &Upstream, commit: Oid, mine: &Files) -> Result<TeamPlan, Error> {
    let repo = TeamRepo::open(&upstream.clone)?;
    let (base, head) = (upstream.head.to_string(), commit.to_string());
    let findings = repo.findings(&repo.at_commit(head.clone())?, Vec::new());

    let leaks = findings.iter().filter(|finding| finding.check == CheckName::Leaks);
    let mut places: Vec<String> = leaks
        .filter(|leak| is_added(upstream, mine, leak))
        .map(|leak| format!("{}:{}", leak.source.path, leak.source.line.unwrap_or(1)))
        .collect();
    places.dedup();
    if !places.is_empty() {
        return Err(leak(&places.join(", ")));
    }

    let comparison = Comparison { base: base.clone(), head: Some(head), ..Comparison::default() };
    let versions = repo.versions(&comparison)?;
    let in_team = mine.keys().filter_map(|path| path.strip_prefix(upstream.prefix));
    if let Some(holder) = in_team.filter_map(|path| versions.base.holder_of(path)).next() {
        let message = format!("nothing was sent: this would change {holder}");
        return Err(Error::refused(message, "Make the change in that repo."));
    }
    let known = |problem: &Problem| {
        let mut old = versions.base.problems.iter();
        old.any(|old| old.source.path == problem.source.path && old.message == problem.message)
    };
    if let Some(new) = versions.head.problems.iter().find(|new| new.is_error() && !known(new)) {
        return Err(unpullable(&format!("{}{new}", upstream.prefix), &new.help));
    }
    // A name that one member would get twice holds its whole type.
    let is_clash =
        |found: &&Finding| found.check == CheckName::Duplicates && found.level == Level::Fail;
    if findings.iter().any(|found| is_clash(&found)) {
        let old = repo.findings(&repo.at_commit(base)?, Vec::new());
        let is_new = |new: &&Finding| old.iter().all(|old| old.message != new.message);
        if let Some(new) = findings.iter().filter(is_clash).find(is_new) {
            return Err(unpullable(&format!("{}: {}", new.source, new.message), &new.help));
        }
    }
    Ok(versions.plan(&comparison))
}

/// Whether the member brings the line. One that the team has already is no news to the remote.
fn is_added(upstream: &Upstream, mine: &Files, leak: &Finding) -> bool {
    let path = &leak.source.path;
    let Some(Some(file)) = mine.get(path) else { return false };
    let tip = upstream.file(upstream.head, path).and_then(|old| upstream.bytes(old).ok());
    let (Some(old), Ok(new), Some(line)) = (tip, upstream.bytes(*file), leak.source.line) else {
        return true;
    };
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    new.lines().nth(line.saturating_sub(1)).is_none_or(|line| old.lines().all(|old| old != line))
}

pub(super) fn leak(places: &str) -> Error {
    Error::refused(
        format!("nothing was sent: this looks like a credential: {places}"),
        "Take it out. A token belongs in a declared secret, written as `${NAME}`.",
    )
}

fn unpullable(what: &str, help: &str) -> Error {
    Error::refused(format!("nothing was sent, since members could not pull it: {what}"), help)
}
