//! Refuses a commit that members could not pull.

use git2::Oid;
use teamai_base::{Error, Result};
use teamai_core::TeamRepo;
use teamai_plans::TeamPlan;
use teamai_review::{Comparison, Level};
use teamai_schemas::{CheckName, Problem};

use super::Upstream;
use super::upstream::Files;

/// The plan of `commit`, if it may be sent. `mine` are the member's own files in it.
pub(super) fn plan(upstream: &Upstream<'_>, commit: Oid, mine: &Files) -> Result<TeamPlan> {
    let repo = TeamRepo::in_clone(&upstream.clone);
    let (base, head) = (upstream.head.to_string(), commit.to_string());
    let findings = |commit: &String| {
        let snapshot = repo.at_commit(commit.clone());
        snapshot.map(|it| teamai_review::validate_resources(&repo, &it))
    };
    let mut clashes = findings(&head)?;

    let comparison = Comparison { base: base.clone(), head: Some(head), ..Comparison::default() };
    let versions = teamai_review::read_versions(&repo, &comparison)?;
    let in_team = mine.keys().filter_map(|path| path.strip_prefix(upstream.prefix));
    if let Some(holder) = in_team.filter_map(|path| versions.base.other_repo_of(path)).next() {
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
    clashes.retain(|found| found.check == CheckName::Duplicates && found.level == Level::Fail);
    let old = if clashes.is_empty() { Vec::new() } else { findings(&base)? };
    if let Some(new) = clashes.iter().find(|new| old.iter().all(|old| old.message != new.message)) {
        return Err(unpullable(&format!("{}: {}", new.source, new.message), &new.help));
    }
    Ok(versions.plan(&comparison))
}

fn unpullable(what: &str, help: &str) -> Error {
    Error::refused(format!("nothing was sent, since members could not pull it: {what}"), help)
}
