//! What each session of a headless tool has been charged so far. Claude Code and Codex report
//! totals over a whole session, and a later prompt must not pay for an earlier one again.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use teamai_agent::Spent;
use teamai_base::Machine;
use teamai_base::disk::paths_in;

use super::Engine;

const FORMAT_VERSION: u32 = 1;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Total {
    format_version: u32,
    spent: Spent,
}

fn folder(machine: &Machine) -> PathBuf {
    machine.data().join("cache").join("spent")
}

/// Nothing, if it cannot be read. That counts too much against a budget, and never too little.
pub(super) fn read(machine: &Machine, engine: Engine, session: &str) -> Spent {
    let bytes = fs::read(folder(machine).join(format!("{}-{session}.json", engine.id())));
    let total = bytes.ok().and_then(|bytes| serde_json::from_slice::<Total>(&bytes).ok());
    total.filter(|it| it.format_version <= FORMAT_VERSION).map(|it| it.spent).unwrap_or_default()
}

pub(super) fn write(machine: &Machine, engine: Engine, session: &str, spent: Spent) {
    let folder = folder(machine);
    let age = |file: &PathBuf| file.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
    for file in paths_in(&folder).filter(|file| age(file) > Some(KEPT_FOR)) {
        _ = fs::remove_file(file);
    }
    let text = serde_json::json!(Total { format_version: FORMAT_VERSION, spent }).to_string();
    let file = folder.join(format!("{}-{session}.json", engine.id()));
    _ = teamai_base::access::replace_file(&file, text.as_bytes(), 0o666);
}
