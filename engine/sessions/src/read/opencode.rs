//! OpenCode: the tables `session`, `message` and `part` of its database, which is only read.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};
use teamai_base::Machine;
use teamai_base::json::text;

use super::{SessionFile, files, home, object};
use crate::message::{Block, Role, Transcript};

fn open(file: &Path) -> rusqlite::Result<Connection> {
    let path = file.to_string_lossy();
    if Path::new(&format!("{path}-wal")).exists() {
        return Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY);
    }
    // With no log, OpenCode is not running. A reader would make one, and could not remove it.
    let uri = format!("file:{}?immutable=1", utf8_percent_encode(&path, NON_ALPHANUMERIC));
    Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

pub(super) fn entries(machine: &Machine) -> Vec<SessionFile> {
    let folder = home(machine, "XDG_DATA_HOME", ".local/share").join("opencode");
    // Each release channel has its own.
    let mut databases = files(&folder, 0);
    databases.retain(|file| file.extension().is_some_and(|it| it == "db"));
    databases.extend(machine.variable("OPENCODE_DB").map(|name| folder.join(name)));
    databases.sort();
    databases.dedup();
    let listed = |file: &PathBuf| -> rusqlite::Result<Vec<SessionFile>> {
        let query = "SELECT id, directory, time_updated FROM session WHERE parent_id IS NULL";
        let database = open(file)?;
        let mut statement = database.prepare(query)?;
        let rows = statement.query_map([], |row| {
            let (cwd, active) = (row.get::<_, String>(1)?, row.get::<_, i64>(2)?);
            let active = active.try_into().unwrap_or(0);
            Ok(SessionFile { id: row.get(0)?, file: file.clone(), cwd: Some(cwd.into()), active })
        })?;
        Ok(rows.flatten().collect())
    };
    databases.iter().flat_map(listed).flatten().collect()
}

pub(super) fn read(file: &Path, id: &str) -> io::Result<Transcript> {
    let read = || -> rusqlite::Result<Transcript> {
        let (mut database, mut transcript) = (open(file)?, Transcript::default());
        // One view of a session that may be going on.
        let view = database.transaction()?;
        let folder = "SELECT directory FROM session WHERE id = ?";
        transcript.cwd = Some(view.query_row(folder, [id], |row| row.get::<_, String>(0))?.into());
        let mut messages = view.prepare(
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id",
        )?;
        let mut parts = view.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
        let mut rows = messages.query([id])?;
        while let Some(row) = rows.next()? {
            let texts =
                parts.query_map([row.get::<_, String>(0)?], |part| part.get::<_, String>(0))?;
            let parts: Vec<Option<Value>> = texts.map(|text| object(&text.ok()?)).collect();
            transcript.skipped += parts.iter().filter(|part| part.is_none()).count();
            match row.get::<_, String>(1).ok().and_then(|text| object(&text)) {
                Some(message) => add(&mut transcript, &message, parts.iter().flatten()),
                None => transcript.skipped += 1,
            }
        }
        Ok(transcript)
    };
    read().map_err(io::Error::other)
}

fn add<'v>(transcript: &mut Transcript, message: &Value, parts: impl Iterator<Item = &'v Value>) {
    let (mut said, mut results) = (Vec::new(), Vec::new());
    for part in parts.filter(|part| part["synthetic"] != true) {
        let state = &part["state"];
        match part["type"].as_str() {
            Some("text") => said.extend(Block::text(text(&part["text"]))),
            Some("reasoning") => said.extend(Block::thinking(text(&part["text"]))),
            Some("file") if text(&part["mime"]).starts_with("image/") => {
                said.push(Block::image(&part["mime"]));
            }
            Some("tool") => {
                let id = &part["callID"];
                said.push(Block::call(id, &part["tool"], state["input"].clone()));
                let failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
                let (output, failed) = match text(&state["status"]) {
                    "completed" => (&state["output"], failed),
                    "error" => (&state["error"], true),
                    _ => continue,
                };
                results.push(Block::result(id, text(output).to_owned(), failed));
            }
            _ => {}
        }
    }
    let millis = message["time"]["created"].as_i64().filter(|millis| *millis >= 0);
    let time = json!(millis.and_then(|it| Some(Timestamp::from_millisecond(it).ok()?.to_string())));
    let role = if message["role"] == "user" { Role::User } else { Role::Assistant };
    transcript.push(role, said, &time, &message["modelID"]);
    transcript.push(Role::User, results, &time, &Value::Null);
}
