//! Claude Code: `projects/<folder>/<id>.jsonl` in its home.

use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::Machine;

use super::{SessionFile, files, home, items, joined_text, jsonl_stem, lines};
use crate::message::{Block, Role, Transcript};

const REMINDER: &str = "<system-reminder>";

pub(super) fn entries(machine: &Machine) -> Vec<SessionFile> {
    let found = files(&home(machine, "CLAUDE_CONFIG_DIR", ".claude").join("projects"), 1);
    let entry = |file: &PathBuf| {
        // Older versions keep subagents beside the sessions.
        let id = jsonl_stem(file).filter(|name| !name.starts_with("agent-"))?;
        Some(SessionFile::of_file(id, file.clone()))
    };
    found.iter().filter_map(entry).collect()
}

pub(super) fn folder(file: &Path) -> Option<PathBuf> {
    lines(file).ok()?.map_while(Result::ok).find_map(|line| line["cwd"].as_str().map(PathBuf::from))
}

pub(super) fn add(transcript: &mut Transcript, line: &Value) {
    transcript.cwd = transcript.cwd.take().or_else(|| line["cwd"].as_str().map(PathBuf::from));
    let (role, content) = match line["type"].as_str() {
        _ if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|key| line[key] == true) => {
            return;
        }
        Some("user") => (Role::User, &line["message"]["content"]),
        Some("assistant") => (Role::Assistant, &line["message"]["content"]),
        // What the person typed while the agent was working.
        Some("attachment") if line["attachment"]["type"] == "queued_command" => {
            (Role::User, &line["attachment"]["prompt"])
        }
        Some("custom-title") => {
            return transcript.title = line["customTitle"].as_str().map(str::to_owned);
        }
        _ => return,
    };
    let blocks =
        content.as_str().and_then(said).into_iter().chain(items(content).iter().filter_map(block));
    transcript.push(role, blocks.collect(), &line["timestamp"], &line["message"]["model"]);
}

fn said(text: &str) -> Option<Block> {
    Block::text(&without_reminders(text)).filter(|_| !text.trim_start().starts_with(REMINDER))
}

/// A reminder holds the member's own instruction files and memories.
fn without_reminders(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once(REMINDER) {
        let Some((_, after)) = inside.split_once("</system-reminder>") else {
            // One that was cut off starts a line, unlike a mention of the tag.
            rest = rest.split_once(&format!("\n{REMINDER}")).map_or(rest, |(it, _)| it);
            rest = if before.is_empty() { "" } else { rest };
            break;
        };
        kept += before.trim_end_matches('\n');
        rest = after;
    }
    kept + rest
}

fn block(block: &Value) -> Option<Block> {
    match block["type"].as_str()? {
        "text" => said(block["text"].as_str()?),
        "thinking" => Block::thinking(block["thinking"].as_str()?),
        "tool_use" | "server_tool_use" => {
            Some(Block::call(&block["id"], &block["name"], block["input"].clone()))
        }
        "tool_result" => {
            let content = without_reminders(&joined_text(&block["content"]));
            Some(Block::result(&block["tool_use_id"], content, block["is_error"] == true))
        }
        "image" | "document" => Some(Block::image(&block["source"]["media_type"])),
        _ => None,
    }
}
