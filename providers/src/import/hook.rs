//! Hooks, under Claude Code's names for events and tools.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};
use teamai_schemas::{Event, Hook, Kind, redact};

use super::{Imported, Item, Reading, ToolId, slug};

/// Claude Code's name for a tool, and those of other hosts. No two disagree on a name.
#[rustfmt::skip]
pub const TOOL_NAMES: &[(&str, &[&str])] = &[
    ("Bash", &[
        "bash", "shell", "Shell", "powershell", "exec", "terminal", "run_shell_command",
        "run_command", "run_commands", "RunCommand", "execute_command", "execute_bash",
        "execute_cmd", "execute_pwsh", "shell_command", "developer__shell", "run_in_terminal",
        "exec_command",
    ]),
    ("Read", &["read", "view", "read_file", "read_files", "read_many_files", "view_file", "fs_read"]),
    ("Write", &[
        "write", "create", "write_file", "write_to_file", "create_file", "fs_write", "fs_append",
        "developer__write",
    ]),
    ("Edit", &[
        "edit", "multiedit", "StrReplace", "patch", "apply_patch", "ApplyPatch", "replace",
        "edit_file", "editor", "str_replace", "replace_in_file", "replace_file_content",
        "multi_replace_file_content", "developer__edit", "replace_string_in_file",
        "multi_replace_string_in_file", "insert_edit_into_file", "edit_notebook_file", "Delete",
        "delete_file", "smart_relocate",
    ]),
    ("Grep", &["grep", "rg", "grep_search", "search", "search_files", "search_codebase"]),
    ("Glob", &["glob", "find", "find_by_name", "file_search"]),
    ("WebFetch", &[
        "webfetch", "web_fetch", "read_url_content", "read_web_page", "Fetch", "fetch_webpage",
        "fetch_web_content", "web_extract",
    ]),
    ("WebSearch", &["websearch", "web_search", "google_web_search", "search_web"]),
    ("Agent", &[
        "task", "Task", "agent", "subagent", "spawn_agent", "invoke_agent", "invoke_subagent",
        "subagent_spawn", "sessions_spawn", "delegate_task", "runSubagent",
    ]),
    ("Skill", &["skill", "skills", "read_skill", "skill_view", "activate_skill"]),
    ("TodoWrite", &["todowrite", "todo_write", "write_todos", "update_plan", "manage_todo_list"]),
];

/// Other names of events, each with the tools that it is limited to.
const EVENTS: &[(&[&str], Event, Option<&str>)] = &[
    (&["beforeSubmitPrompt", "userPromptSubmitted"], Event::PROMPT_SUBMIT, None),
    (&["BeforeAgent", "pre_llm_call"], Event::PROMPT_SUBMIT, None),
    (&["BeforeTool", "pre_tool_call"], Event::PRE_TOOL_USE, None),
    (&["AfterTool", "post_tool_call"], Event::POST_TOOL_USE, None),
    (&["AfterAgent", "agentStop", "post_llm_call"], Event::STOP, None),
    (&["on_session_start"], Event::SESSION_START, None),
    (&["beforeShellExecution"], Event::PRE_TOOL_USE, Some("Bash")),
    (&["afterShellExecution"], Event::POST_TOOL_USE, Some("Bash")),
    (&["beforeReadFile"], Event::PRE_TOOL_USE, Some("Read")),
    (&["afterFileEdit"], Event::POST_TOOL_USE, Some("Edit|Write")),
    (&["beforeMCPExecution"], Event::PRE_TOOL_USE, Some("mcp__.*")),
    (&["afterMCPExecution"], Event::POST_TOOL_USE, Some("mcp__.*")),
];

/// The tools whose hooks get another payload than Claude Code's.
const OWN_PAYLOAD: &[&str] = &["cursor", "copilot", "gemini", "agy", "hermes"];
const READ_KEYS: &[&str] = &[
    "type",
    "command",
    "bash",
    "args",
    "matcher",
    "timeout",
    "timeoutSec",
    "timeoutMs",
    "name",
    "description",
    "enabled",
    "cwd",
];

pub(super) fn read(document: &Value, tool: ToolId) -> Vec<Imported> {
    let mut found = Vec::new();
    let maps: Vec<&Value> = match (tool, document.get("hooks")) {
        ("kiro", Some(Value::Array(hooks))) => {
            for hook in hooks {
                let mut handler = hook["action"].as_object().cloned().unwrap_or_default();
                for key in ["timeout", "enabled", "description"] {
                    handler.insert(key.to_owned(), hook[key].clone());
                }
                let event = hook["trigger"].as_str().unwrap_or_default();
                found.push(one(event, &hook["matcher"], &handler.into(), tool));
            }
            Vec::new()
        }
        ("zcode", Some(hooks)) => vec![&hooks["events"]],
        ("agy", _) => document.as_object().into_iter().flat_map(|all| all.values()).collect(),
        ("windsurf", None) => vec![document],
        (_, hooks) => hooks.into_iter().collect(),
    };
    for (event, groups) in maps.into_iter().filter_map(Value::as_object).flatten() {
        for group in groups.as_array().into_iter().flatten().filter(|group| group.is_object()) {
            let handlers = group["hooks"].as_array().map_or(std::slice::from_ref(group), |h| h);
            found.extend(handlers.iter().map(|own| one(event, &group["matcher"], own, tool)));
        }
    }
    found.extend(sections(document, "hooks", tool));
    found
}

/// The parts of a rulesync file that are for one tool alone.
pub(super) fn sections(document: &Value, key: &str, tool: &str) -> Vec<Imported> {
    let all = document.as_object().into_iter().flatten().filter(|_| tool == "rulesync");
    let left = |name| Imported::left(format!("its section `{name}` is for one tool alone"));
    all.filter(|(name, part)| *name != key && part.is_object()).map(|it| left(it.0)).collect()
}

pub(super) fn is_dispatcher(text: &str) -> bool {
    text.contains("teamai") && text.contains("hook-dispatch")
}

fn one(event: &str, matcher: &Value, handler: &Value, tool: ToolId) -> Imported {
    if is_dispatcher(&handler.to_string()) {
        return Imported::Delivered;
    }
    Imported::of(Kind::Hook, &lower_slug(event), hook(event, matcher, handler, tool), None)
}

fn hook(name: &str, matcher: &Value, handler: &Value, tool: ToolId) -> Reading {
    let plain = Event::ALL.iter().find(|event| event.name().eq_ignore_ascii_case(name));
    let (event, limit) = (plain.map(|event| (*event, None)))
        .or_else(|| EVENTS.iter().find(|row| row.0.contains(&name)).map(|row| (row.1, row.2)))
        .ok_or(format!("a team has no event like `{name}`"))?;
    let mut command = (handler["bash"].as_str().or(handler["command"].as_str()))
        .filter(|command| !command.trim().is_empty())
        .ok_or("it runs no shell command")?
        .to_owned();
    if let Some(args) = handler["args"].as_array() {
        let words = [&*command].into_iter().chain(args.iter().filter_map(Value::as_str));
        command = shlex::try_join(words).map_err(|_| "its arguments hold a NUL")?;
    }
    if handler["enabled"] == false {
        return Err("it is turned off".to_owned());
    }
    let changes =
        |key: &&str| !handler[key].is_null() && handler[key] != "." && handler[key] != json!({});
    if let Some(key) = ["if", "env", "cwd"].into_iter().find(changes) {
        return Err(format!("a team's hook has no `{key}`, and it would act differently"));
    }
    if redact(&command) != command {
        return Err("its command holds a credential; use a variable there".to_owned());
    }
    if !matcher.is_null() && !matcher.is_string() {
        return Err("its matcher is not text".to_owned());
    }
    let given = matcher.as_str().map(str::trim).filter(|text| !["", "*", ".*"].contains(text));
    let is_claudes = tool.contains("claude") || tool == "rulesync";
    let matcher = match (given, limit) {
        (Some(_), Some(_)) => return Err(format!("a team has no matcher for `{name}`")),
        (Some(text), None) if event.matched_fields() == ["tool_name"] && !is_claudes => {
            Some(claude_names(text)?)
        }
        _ => given.or(limit).map(str::to_owned),
    };
    let number = |key: &str| handler[key].as_f64().filter(|number| *number > 0.0);
    let in_ms = |time: &f64| tool == "gemini" || (tool == "qwen" && *time >= 1000.0);
    let seconds = (number("timeoutMs").or(number("timeout").filter(in_ms)).map(|ms| ms / 1000.0))
        .or(number("timeoutSec").or(number("timeout")));

    // A script often opens with a comment that says what it is for.
    let lines =
        || command.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("#!"));
    let comment = lines()
        .next()
        .and_then(|line| line.strip_prefix('#'))
        .map(|it| it.trim_matches([' ', '#']));
    let comment = comment.filter(|text| text.contains(|c: char| c.is_ascii_alphabetic()));
    let program = program(lines().find(|line| !line.starts_with('#')).unwrap_or_default());
    let words = comment.map(|text| lower_slug(text).split('-').take(5).join("-"));
    let id = format!("{}-{}", event.argument(), words.as_ref().unwrap_or(&program));
    let mut item = Item::new(Kind::Hook, &id, tool);
    let described = handler["description"].as_str().filter(|text| !text.trim().is_empty());
    item.set("description", described.or(comment).map_or(format!("Runs {program}"), Into::into));
    item.set("event", event.name());
    item.set("matcher", matcher);
    item.set("command", command.replace("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"));
    item.set("timeout", seconds.map(|seconds| (seconds.ceil() as u64).min(Hook::LONGEST)));
    let keys = handler.as_object().into_iter().flat_map(|all| all.keys());
    item.lose(keys.filter(|key| !READ_KEYS.contains(&key.as_str())));
    if OWN_PAYLOAD.contains(&tool) {
        item.notes.push(format!(
            "was written for {tool}, and now gets Claude Code's input: check what it reads and prints"
        ));
    }
    Ok(item)
}

fn claude_names(matcher: &str) -> Result<String, String> {
    let mut names: Vec<&str> = Vec::new();
    for own in matcher.split('|').map(|name| name.trim_matches([' ', '^', '$', '(', ')'])) {
        let known = TOOL_NAMES.iter().find(|(name, others)| *name == own || others.contains(&own));
        match known {
            _ if own == "apply_patch" => names.extend(["Edit", "Write"]),
            Some((name, _)) => names.push(name),
            None if own.starts_with("mcp__") || own.ends_with("Edit") => names.push(own),
            None => return Err(format!("Claude Code has no name for the tool `{own}`")),
        }
    }
    Ok(names.into_iter().unique().join("|"))
}

/// A word for what the command runs: its first file, or else its program.
fn program(command: &str) -> String {
    let words = || command.split_whitespace().filter(|word| !word.contains(['=', ':']));
    let word = words().take(3).find(|word| word.contains('/')).or(words().next());
    let file = word.unwrap_or_default().rsplit('/').next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    lower_slug(stem)
}

fn lower_slug(text: &str) -> String {
    slug(&text.to_lowercase(), |c| c.is_ascii_alphanumeric())
}

/// The matcher's alternatives, in any order.
pub(super) fn matched(item: &Item) -> BTreeSet<&str> {
    let matcher = item.fields.get("matcher").and_then(Value::as_str);
    matcher.into_iter().flat_map(|text| text.split('|')).collect()
}
