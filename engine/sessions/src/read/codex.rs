//! Codex: `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl` in its home.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_base::Machine;

use super::{SessionFile, files, home, items, joined_text, jsonl_stem, lines, read_lines};
use crate::message::{Block, Role, Transcript};

/// How the context starts that Codex sends in the user's name.
const CONTEXT: &[&str] = &[
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<turn_aborted>",
];

pub(super) fn entries(machine: &Machine) -> Vec<SessionFile> {
    let home = home(machine, "CODEX_HOME", ".codex");
    let found = ["sessions", "archived_sessions"].map(|folder| files(&home.join(folder), 3));
    let entry = |file: &PathBuf| {
        let id = jsonl_stem(file)?.strip_prefix("rollout-")?.get("2026-01-31T23-59-59-".len()..)?;
        Some(SessionFile::of_file(id, file.clone()))
    };
    found.iter().flatten().filter_map(entry).collect()
}

pub(super) fn folder(file: &Path) -> Option<PathBuf> {
    let first = lines(file).ok()?.map_while(Result::ok).find(Value::is_object)?;
    let is_own = first["payload"]["source"].get("subagent").is_none();
    first["payload"]["cwd"].as_str().filter(|_| is_own).map(PathBuf::from)
}

pub(super) fn read(file: &Path) -> io::Result<Transcript> {
    let mut model = Value::Null;
    read_lines(file, |transcript, line| {
        let payload = &line["payload"];
        match line["type"].as_str() {
            Some("session_meta") if transcript.cwd.is_none() => {
                transcript.cwd = payload["cwd"].as_str().map(PathBuf::from);
            }
            Some("turn_context") => model = payload["model"].clone(),
            Some("response_item") => {
                if let Some((role, blocks)) = item(payload) {
                    transcript.push(role, blocks, &line["timestamp"], &model);
                }
            }
            _ => {}
        }
    })
}

fn item(item: &Value) -> Option<(Role, Vec<Block>)> {
    let (id, name) = (&item["call_id"], &item["name"]);
    let called =
        |name: &Value, arguments| (Role::Assistant, vec![Block::call(id, name, arguments)]);
    Some(match item["type"].as_str()? {
        "message" if item["role"] == "user" => (Role::User, parts(item, true)),
        "message" if item["role"] == "assistant" => (Role::Assistant, parts(item, false)),
        "reasoning" => {
            let texts = items(&item["summary"]).iter().chain(items(&item["content"]));
            let thoughts = texts.filter_map(|it| Block::thinking(it["text"].as_str()?));
            (Role::Assistant, thoughts.collect())
        }
        "function_call" => {
            let parsed =
                item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
            called(name, parsed.unwrap_or_else(|| item["arguments"].clone()))
        }
        "custom_tool_call" => called(name, json!({"input": item["input"]})),
        "local_shell_call" => called(&json!("shell"), item["action"].clone()),
        "web_search_call" => called(&json!("web_search"), item["action"].clone()),
        "function_call_output" | "custom_tool_call_output" => {
            let output = joined_text(item["output"].get("content").unwrap_or(&item["output"]));
            let failed = item["output"]["success"] == false
                || exit_code(&output).is_some_and(|it| it != "0");
            (Role::User, vec![Block::result(id, output, failed)])
        }
        _ => return None,
    })
}

fn parts(message: &Value, of_user: bool) -> Vec<Block> {
    let kinds = &message["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
    let part = |(at, part): (usize, &Value)| {
        let Some(text) = part["text"].as_str() else {
            return (part["type"] == "input_image").then(|| Block::image(&Value::Null));
        };
        // Newer versions say whose each part is.
        let is_others =
            kinds[at].as_str().is_some_and(|it| !it.starts_with("user.") && it != "unknown");
        let is_context =
            is_others || CONTEXT.iter().any(|start| text.trim_start().starts_with(start));
        Block::text(text).filter(|_| !(of_user && is_context))
    };
    items(&message["content"]).iter().enumerate().filter_map(part).collect()
}

/// From the lines above a command's output.
fn exit_code(output: &str) -> Option<&str> {
    output.lines().take_while(|line| *line != "Output:").take(6).find_map(|line| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
    })
}
