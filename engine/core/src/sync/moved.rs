//! Carries teamai's state over to where the home, a project or a worktree was moved or copied.
//!
//! Each step can be done twice, and the step that hides a move comes last, so the next command
//! finishes one that was cut short.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;
use teamai_base::{Error, Machine, Move, Result, Workspace, disk, hard_links, real_path, runs};

use crate::install::{Config, FOUND_FILE, project_root};
use crate::ledger::{Ledger, LedgerWriter, Owner, Relocation};
use crate::plan::Receipt;

/// Follows each move that concerns the home or the current directory, and returns those moves.
/// It writes nothing but teamai's own state, and nothing at all unless something has moved.
pub fn follow_moves(machine: &Machine) -> Result<Vec<Move>> {
    let config = real_path(&machine.data().join("config.yaml"));
    hard_links::finish(&config).map_err(Error::io("finish writing", &config))?;
    let mut done = Vec::new();
    while next_move(machine).is_some_and(|next| !done.contains(&next)) {
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        // Whoever held the lock may have followed it.
        let Some(next) = next_move(machine) else { break };
        let shared = real_path(&machine.data());
        let is_original =
            next.to == machine.home && shared == real_path(&next.from.join(".teamai"));
        if is_original && next.from.exists() && real_path(&next.from) != machine.home {
            let message = format!(
                "{} is shared with another home, {}",
                machine.data().display(),
                next.from.display()
            );
            return Err(Error::failed(message, "Replace the link with a copy of the folder."));
        }
        tracing::debug!(?next, "following a move");
        follow(machine, &next)?;
        done.push(next);
    }
    Ok(done)
}

/// The home's first, then each project's from the outside in.
fn next_move(machine: &Machine) -> Option<Move> {
    let home = machine.locations().home().or_else(|| home_of_ledger(machine));
    if let Some(from) = home.filter(|old| *old != machine.home) {
        return Some(Move { from, to: machine.home.clone(), is_copy: false });
    }
    let mut projects = machine.workspaces_of(&machine.cwd).into_iter().rev();
    projects.find_map(|project| project.moved.clone().or_else(|| moved_checkout(machine, &project)))
}

fn home_of_ledger(machine: &Machine) -> Option<PathBuf> {
    let usual = |tool: &str| Some(teamai_providers::provider(tool)?.usual_home().into());
    let home =
        Ledger::glance(&machine.data().join("ledger.db"))?.former_home(&machine.home, usual)?;
    // The state may be on another disk, behind a link.
    let is_link = home.join(".teamai") == real_path(&machine.data());
    (!is_link).then_some(home)
}

/// How a checkout that has had no apply came from another of the same project.
fn moved_checkout(machine: &Machine, project: &Workspace) -> Option<Move> {
    let has_receipt = |root: &Path| receipt(&project.data, root).exists();
    (!has_receipt(&project.root))
        .then(|| machine.locations().earlier(&project.root, has_receipt))?
}

fn name(data: &Path) -> String {
    data.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn receipt(data: &Path, checkout: &Path) -> PathBuf {
    Receipt::path(data, &Owner::new(name(data), Some(checkout.to_owned()), String::new()))
}

/// A joined project in a folder that has moved.
struct Project {
    /// Its main checkout.
    root: Move,
    /// Its data folder, which is named after that.
    data: Move,
}

fn projects_in(machine: &Machine, moved: &Move) -> Vec<Project> {
    let back = Move { from: moved.to.clone(), to: moved.from.clone(), is_copy: false };
    let projects = disk::paths_in(&machine.data().join("projects")).filter_map(|data| {
        // A move that was cut short has noted the new path already.
        let noted = project_root(&data)?;
        let from =
            [back.apply(&noted), noted].into_iter().find(|it| machine.project_data(it) == data)?;
        let root = Move { to: moved.apply(&from), from, ..*moved };
        let data = Move { from: data, to: machine.project_data(&root.to), ..*moved };
        let is_taken = data.to != data.from && data.to.join("config.yaml").exists();
        (root.to != root.from && !is_taken).then_some(Project { root, data })
    });
    projects.collect()
}

fn follow(machine: &Machine, moved: &Move) -> Result<()> {
    let (state, projects) = (machine.data(), projects_in(machine, moved));
    let real = real_path(&state.join("projects"));
    let inside = |data: &Path| real.join(name(data));
    let folders = projects.iter().map(|it| Move {
        from: inside(&it.data.from),
        to: inside(&it.data.to),
        ..*moved
    });
    let folders = Vec::from_iter(folders);
    let path =
        &|path: &Path| folders.iter().fold(moved.apply(path), |path, data| data.apply(&path));
    let renamed = projects.iter().map(|it| (name(&it.data.from), name(&it.data.to)));
    let installs = &HashMap::from_iter(renamed.filter(|(old, new)| old != new));

    let mut owners = Vec::new();
    if state.join("ledger.db").exists() {
        let (ledger, _) = LedgerWriter::open(&state.join("ledger.db"))?;
        let relocation = Relocation { path, installs, is_copy: moved.is_copy };
        owners = ledger.atomically(|| ledger.relocate(&relocation))?;
    }
    // Before the ledger has it, as after its loss, a project's own receipt still counts.
    let owner = |data: &Path, root: &Path| Owner::new(name(data), Some(root.into()), String::new());
    owners.extend(
        projects
            .iter()
            .map(|it| (owner(&it.data.from, &it.root.from), owner(&it.data.to, &it.root.to))),
    );
    for (was, is) in owners {
        let data = state.join("projects").join(&was.install);
        let [old, new] = [was, is].map(|owner| Receipt::path(&data, &owner));
        let _ = if moved.is_copy { fs::copy(old, new).map(drop) } else { fs::rename(old, new) };
    }
    if !moved.is_copy {
        ["runs", "workflows/runs", "crews"]
            .iter()
            .try_for_each(|it| runs::follow(&state.join(it), moved))?;
    }
    projects.iter().try_for_each(|it| move_data(it).map_err(Error::io("move", &it.data.from)))?;
    let locations = machine.locations();
    let noted = locations.follow(moved).and_then(|()| locations.note_home(&machine.home));
    noted.map_err(Error::io("write in", &state))
}

fn move_data(Project { root, data }: &Project) -> io::Result<()> {
    let mut folder = data.from.clone();
    if data.is_copy {
        // What waits to be sent stays with the original, or it would be sent twice.
        folder = data.to.with_extension("new");
        let applied = disk::paths_in(&data.from.join("applied")).filter(|it| it.is_file());
        let files = ["config.yaml", FOUND_FILE].map(|name| data.from.join(name)).into_iter();
        for file in files.filter(|it| it.exists()).chain(applied) {
            let copy = Move { to: folder.clone(), ..data.clone() }.apply(&file);
            disk::save(&copy, &fs::read(&file)?)?;
        }
    }
    disk::save(&folder.join("anchor"), root.to.as_os_str().as_encoded_bytes())?;
    // A config that cannot be read is its project's to report. `anchor` comes before it.
    if folder.join("config.yaml").exists() {
        let _ = Config::write(&folder.join("config.yaml"), &[("projectRoot", json!(root.to))]);
    }
    if folder == data.to {
        return Ok(());
    }
    // A project that has left its team may have kept drafts there.
    merge_into(&data.to, &folder)?;
    fs::rename(folder, &data.to)
}

/// Moves all of `from` into `to`, and removes it. A file whose name is taken gets `.earlier` added.
pub fn merge_into(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(about) = from.symlink_metadata() else { return Ok(()) };
    if to.symlink_metadata().is_err() {
        return fs::rename(from, to);
    }
    if !(about.is_dir() && to.is_dir()) {
        return merge_into(from, &to.with_added_extension("earlier"));
    }
    disk::entries(from).try_for_each(|it| merge_into(&it.path(), &to.join(it.file_name())))?;
    fs::remove_dir(from)
}
