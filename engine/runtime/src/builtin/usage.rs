//! The usage log: one JSON line for each event, kept on this machine.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};
use teamai_base::jsonl;

use crate::payload::Call;
use crate::run::HookSite;

/// At this size the log replaces the one before it.
const ROTATE_AT: u64 = 5 << 20;
/// In characters. A payload can hold anything.
const LONGEST_FIELD: usize = 512;

pub(super) fn append(place: &HookSite<'_>, call: &Call<'_>, records: Vec<Value>) -> io::Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut lines = String::new();
    for record in records {
        let common = json!({
            "v": 1,
            "at": super::now(),
            "tool": place.host.id,
            "session": call.text("session_id"),
            "project": place.project.to_string_lossy(),
        });
        let mut line = teamai_base::json::merged(common, record);
        line.as_object_mut().into_iter().flat_map(|it| it.values_mut()).for_each(shorten);
        lines += &format!("{line}\n");
    }
    write(&place.machine.data().join("usage"), &lines)
}

fn shorten(value: &mut Value) {
    if let Value::String(text) = value
        && let Some((end, _)) = text.char_indices().nth(LONGEST_FIELD)
    {
        text.truncate(end);
    }
}

/// Appends the lines, and starts a new log once this one is full.
fn write(folder: &Path, lines: &str) -> io::Result<()> {
    let path = folder.join("events.jsonl");
    let file = jsonl::open_shared(&path, 0o600)?;
    jsonl::append_lines(&file, lines)?;
    // Of several writers that see it full, the first rotates, and the rest then find a new file.
    let full = |metadata: io::Result<fs::Metadata>| metadata.is_ok_and(|m| m.len() >= ROTATE_AT);
    if full(file.metadata()) && file.try_lock().is_ok() && full(path.metadata()) {
        fs::rename(&path, folder.join("events.1.jsonl"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_one_older_log() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        for letter in ["a", "b"] {
            write(folder.path(), &letter.repeat(ROTATE_AT as usize)).unwrap();
        }
        write(folder.path(), "c\n").unwrap();
        assert_eq!(read("events.jsonl"), "c\n");
        assert!(read("events.1.jsonl").starts_with('b'));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
