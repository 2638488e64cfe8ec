//! The built-in agent: `transcript.jsonl` in each run's folder.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_agent::{AgentRuns, StoredRun};
use teamai_base::Machine;

use super::{SessionFile, items, read_lines};
use crate::message::{Block, Role, Transcript};

pub(crate) fn transcript_of(run: &StoredRun) -> PathBuf {
    run.folder().join("transcript.jsonl")
}

pub(super) fn entries(machine: &Machine) -> Vec<SessionFile> {
    let own = AgentRuns::of(machine).runs().filter(|run| run.parent().is_none());
    let entry = |run: StoredRun| SessionFile {
        cwd: Some(run.cwd().to_owned()),
        ..SessionFile::of_file(run.id(), transcript_of(&run))
    };
    own.map(entry).collect()
}

pub(super) fn read(file: &Path) -> io::Result<Transcript> {
    let header = std::fs::read(file.with_file_name("run.json"))?;
    let header: Value = serde_json::from_slice(&header).unwrap_or_default();
    // Only the start has a time.
    let mut time = header["created_at"].clone();
    let transcript = read_lines(file, |transcript, line| {
        if let Some((role, blocks)) = message(&line["message"]) {
            transcript.push(role, blocks, &time.take(), &header["options"]["model"]);
        }
    })?;
    Ok(Transcript { cwd: header["cwd"].as_str().map(PathBuf::from), ..transcript })
}

fn message(message: &Value) -> Option<(Role, Vec<Block>)> {
    let text = message["text"].as_str()?;
    Some(match message["role"].as_str()? {
        "user" => (Role::User, Block::text(text).into_iter().collect()),
        "result" => {
            let failed = message["is_error"] == true;
            (Role::User, vec![Block::result(&message["call_id"], text.to_owned(), failed)])
        }
        _ => {
            // The turn as its provider gave it: a list of blocks, or one message.
            let wire = &message["wire"][1];
            let thoughts = items(wire).iter().map(|block| &block["thinking"]);
            let thoughts = thoughts.chain([&wire["reasoning_content"]]);
            let thoughts = thoughts.filter_map(|thought| Block::thinking(thought.as_str()?));
            let calls = items(&message["calls"]).iter();
            let calls =
                calls.map(|call| Block::call(&call["id"], &call["name"], call["input"].clone()));
            (Role::Assistant, thoughts.chain(Block::text(text)).chain(calls).collect())
        }
    })
}
