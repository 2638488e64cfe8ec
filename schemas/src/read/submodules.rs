//! Names the submodules that a team wants read, and whose files were not supplied.

use super::repo::{Repo, SKIPPED_SUBMODULE};
use crate::{About, Gap, Kind, SOURCES_FOLDER, Source};

pub(super) fn gaps(repo: &Repo<'_>) {
    // The gap says it better. A resource is named when it has a submodule, or links into one.
    let mut within = Vec::new();
    repo.found.problems.borrow_mut().retain(|problem| {
        let skipped = problem.message == SKIPPED_SUBMODULE
            && !problem.source.path.starts_with(SOURCES_FOLDER);
        if let (About::Resource { address, .. }, true) = (&problem.about, skipped) {
            within.push(address.clone());
        }
        !skipped || problem.is_error()
    });
    for file in repo.submodules().filter(|file| !file.path.starts_with(SOURCES_FOLDER)) {
        let kinds: &[Kind] = match file.path.split('/').next().unwrap_or_default() {
            "manifest" => Kind::ALL,
            "env" => &[Kind::Env, Kind::Secret],
            "models" => &[Kind::Alias, Kind::Model],
            top => (super::FOLDERS.iter().find(|(folder, _)| *folder == top))
                .map_or(&[], |(_, kind)| std::slice::from_ref(kind)),
        };
        repo.found.gaps.borrow_mut().push(Gap {
            folder: file.path.clone(),
            name: format!("submodule `{}`", file.path),
            version: file.id.into(),
            kinds,
            within: within.clone(),
            source: Source::file(&file.path),
        });
    }
}
