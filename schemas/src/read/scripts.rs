//! Lists `team-scripts/`, without opening a file.

use super::found::{Collector, Name};
use super::paths;
use super::repo::Repo;
use crate::{About, Body, FileMode, Kind};

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    for (path, file) in repo.under("team-scripts") {
        if paths::file_name(path) == ".gitkeep"
            || paths::is_left_out(path)
            || found.skips_folder(repo, file, About::list(Kind::Script, None))
        {
            continue;
        }
        found.add(Name::new(Kind::Script, path, None), &file.path, |_, _| {
            let target = repo.resolve(file)?;
            Ok(Body::Script { blob: target.id, executable: target.mode == FileMode::Executable })
        });
    }
}
