//! Lists `team-scripts/`, without opening a file.

use super::paths;
use super::repo::Repo;
use crate::{About, Body, FileMode, Kind, Resource};

pub(super) fn read(repo: &Repo<'_>) {
    for (path, file) in repo.under("team-scripts") {
        let is_litter = paths::file_name(path) == ".gitkeep" || paths::is_left_out(path);
        if is_litter || repo.skips_folder(file, About::list(Kind::Script, None)) {
            continue;
        }
        repo.found.add(Resource::at(&file.path, Kind::Script, path, None), || {
            let target = repo.resolve(file)?;
            Ok(Body::Script { blob: target.id, executable: target.mode == FileMode::Executable })
        });
    }
}
