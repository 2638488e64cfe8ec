//! Each tool's hook file, payload and reply, as its maker documents them.

use serde_json::{Value, json};

use crate::support::{Member, Output};

/// What happens in a session.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Start,
    /// True for the first.
    Prompt(bool),
    Before,
    After,
    Stop,
}

/// A tool's name, and its arguments.
pub(super) type Call = (&'static str, Value);

#[derive(Clone, Copy)]
pub(super) struct Tools {
    pub(super) shell: fn(&str) -> Call,
    pub(super) write: fn(&str) -> Call,
    pub(super) edit: fn(&str) -> Call,
}

/// The names of the three tools, and of the arguments that hold the command and the path.
macro_rules! tools {
    ($shell:literal, $write:literal, $edit:literal, $command:literal, $path:literal) => {
        Tools {
            shell: |command| ($shell, json!({$command: command})),
            write: |path| ($write, json!({$path: path})),
            edit: |path| ($edit, json!({$path: path})),
        }
    };
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) id: &'static str,
    /// The hook file, from the tool's home.
    pub(super) file: &'static str,
    /// A JSON pointer to the command of an entry, with `{}` for the event's name.
    pub(super) command: &'static str,
    /// For each of the five moments. Empty if there is no such event.
    pub(super) events: [&'static str; 5],
    pub(super) tools: Tools,
    pub(super) payload: fn(Moment, Option<&Call>, &Member) -> Value,
    /// The reason, if the reply blocks a call.
    pub(super) refusal: fn(&Output) -> Option<String>,
    /// What the reply adds to the context. `None` if the tool takes none.
    pub(super) context: Option<fn(&Output) -> Option<String>>,
}

fn at(output: &Output, pointer: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(&output.stdout).ok().filter(|_| output.code == 0)?;
    Some(reply.pointer(pointer)?.as_str()?.to_owned())
}

fn decided(output: &Output, (key, word): (&str, &str), reason: &str) -> Option<String> {
    at(output, reason).filter(|_| at(output, key).as_deref() == Some(word))
}

fn with(mut payload: Value, more: Value) -> Value {
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    payload
}

/// Claude Code's keys for what happens, without those for the session.
fn happening(moment: Moment, call: Option<&Call>) -> Value {
    match (moment, call) {
        (_, Some((name, input))) => json!({"tool_name": name, "tool_input": input}),
        (Moment::Start, _) => json!({"source": "startup"}),
        (Moment::Prompt(_), _) => json!({"prompt": "hi"}),
        _ => json!({}),
    }
}

const fn usual(id: &'static str, file: &'static str) -> Dialect {
    Dialect {
        id,
        file,
        command: "/hooks/{}/0/hooks/0/command",
        events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
        tools: tools!("Bash", "Write", "Edit", "command", "file_path"),
        payload: |moment, call, member| {
            with(happening(moment, call), json!({"session_id": "s1", "cwd": member.cwd}))
        },
        refusal: |output| (output.code == 2).then(|| output.stderr.clone()),
        context: Some(|output| at(output, "/hookSpecificOutput/additionalContext")),
    }
}

/// Claude Code takes plain text as context too.
const fn claude(id: &'static str) -> Dialect {
    Dialect { context: Some(|output| Some(output.stdout.clone())), ..usual(id, "settings.json") }
}

fn patch(verb: &str, path: &str) -> Call {
    let patch = format!("*** Begin Patch\n*** {verb} File: {path}\n+text\n*** End Patch\n");
    ("apply_patch", json!({"command": patch}))
}

const fn codex(id: &'static str) -> Dialect {
    let usual = usual(id, "hooks.json");
    let tools = Tools {
        write: |path| patch("Add", path),
        edit: |path| patch("Update", path),
        ..usual.tools
    };
    Dialect { tools, ..usual }
}

const fn trae(id: &'static str) -> Dialect {
    let tools = tools!("RunCommand", "Write", "Edit", "command", "file_path");
    Dialect { tools, ..usual(id, "hooks.json") }
}

pub(super) const DIALECTS: &[Dialect] = &[
    claude("claude"),
    claude("claude-internal"),
    claude("tclaude"),
    codex("codex"),
    codex("codex-internal"),
    codex("tcodex"),
    trae("trae"),
    trae("trae-cn"),
    usual("qoder", "settings.json"),
    usual("qoder-cn", "settings.json"),
    usual("codebuddy", "settings.json"),
    usual("workbuddy", "settings.json"),
    usual("dsh", "teamai-hooks.json"),
    Dialect { command: "/hooks/events/{}/0/hooks/0/args/1", ..usual("zcode", "cli/config.json") },
    Dialect { context: None, ..usual("junie", "config.json") },
    Dialect {
        tools: tools!("run_shell_command", "write_file", "edit", "command", "file_path"),
        ..usual("qwen", "settings.json")
    },
    Dialect {
        tools: tools!("bash", "write_file", "edit_file", "command", "path"),
        ..usual("muse", "settings.json")
    },
    Dialect {
        tools: tools!("exec", "write", "edit", "command", "file_path"),
        ..usual("windsurf", "config.json")
    },
    Dialect {
        command: "/{}/action/command",
        tools: tools!("execute_bash", "fs_write", "str_replace", "command", "path"),
        context: Some(|output| Some(output.stdout.clone()).filter(|text| !text.starts_with('{'))),
        ..usual("kiro", "hooks/teamai.json")
    },
    Dialect {
        command: "/hooks/{}/0/bash",
        tools: tools!("Bash", "Write", "Edit", "command", "path"),
        refusal: |output| {
            decided(output, ("/permissionDecision", "deny"), "/permissionDecisionReason")
        },
        context: Some(|output| at(output, "/additionalContext")),
        ..usual("copilot", "hooks/teamai.json")
    },
    Dialect {
        command: "/hooks/{}/0/command",
        events: ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"],
        tools: tools!("Shell", "Write", "StrReplace", "command", "file_path"),
        payload: |moment, call, member| {
            let session = json!({"conversation_id": "s1", "workspace_roots": [member.cwd]});
            with(happening(moment, call), session)
        },
        refusal: |output| decided(output, ("/permission", "deny"), "/agent_message"),
        context: Some(|output| at(output, "/additional_context")),
        ..usual("cursor", "hooks.json")
    },
    Dialect {
        events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"],
        tools: tools!("run_shell_command", "write_file", "replace", "command", "file_path"),
        refusal: |output| decided(output, ("/decision", "deny"), "/reason"),
        ..usual("gemini", "settings.json")
    },
    Dialect {
        tools: tools!("shell", "write", "edit", "command", "path"),
        payload: |moment, call, member| {
            let rest = match moment {
                Moment::Prompt(_) => json!({"message": "hi"}),
                _ => happening(moment, call),
            };
            with(rest, json!({"session_id": "s1", "working_dir": member.cwd}))
        },
        context: None,
        ..usual("goose", "../../.agents/plugins/teamai-goose/hooks/hooks.json")
    },
    Dialect {
        command: "",
        events: ["TaskStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "TaskComplete"],
        tools: tools!("execute_command", "write_to_file", "replace_in_file", "command", "path"),
        payload: |moment, call, member| {
            let key = if moment == Moment::Before { "preToolUse" } else { "postToolUse" };
            let rest = match (moment, call) {
                (_, Some((name, input))) => json!({key: {"toolName": name, "parameters": input}}),
                (Moment::Prompt(_), _) => json!({"userPromptSubmit": {"prompt": "hi"}}),
                _ => json!({}),
            };
            with(rest, json!({"taskId": "s1", "workspaceRoots": [member.cwd]}))
        },
        refusal: |output| at(output, "/errorMessage").filter(|_| output.json()["cancel"] == true),
        context: Some(|output| at(output, "/contextModification")),
        ..usual("cline", "../Documents/Cline/Hooks")
    },
    Dialect {
        command: "/teamai/{}/0/command",
        events: ["SessionStart", "PreInvocation", "PreToolUse", "PostToolUse", "Stop"],
        tools: tools!(
            "run_command",
            "write_to_file",
            "replace_file_content",
            "CommandLine",
            "TargetFile"
        ),
        payload: |moment, call, member| {
            let rest = match (moment, call) {
                (_, Some((name, input))) => json!({"toolCall": {"name": name, "args": input}}),
                (Moment::Prompt(_), _) => json!({"invocationNum": 0, "lastUserInput": "hi"}),
                _ => json!({}),
            };
            with(rest, json!({"conversationId": "s1", "workspacePaths": [member.cwd]}))
        },
        refusal: |output| decided(output, ("/decision", "deny"), "/reason"),
        context: Some(|output| {
            let lasting = at(output, "/injectSteps/0/systemMessage/systemMessage");
            lasting.or_else(|| at(output, "/injectSteps/0/ephemeralMessage"))
        }),
        ..usual("agy", "hooks.json")
    },
    Dialect {
        command: "/hooks/{}/0/command",
        events: ["", "pre_llm_call", "pre_tool_call", "post_tool_call", "post_llm_call"],
        tools: tools!("terminal", "write_file", "patch", "command", "path"),
        payload: |moment, call, member| {
            let extra = match moment {
                Moment::Prompt(first) => json!({"user_message": "hi", "is_first_turn": first}),
                _ => json!({}),
            };
            json!({
                "tool_name": call.map(|call| call.0), "tool_input": call.map(|call| &call.1),
                "session_id": "s1", "cwd": member.cwd, "extra": extra,
            })
        },
        refusal: |output| decided(output, ("/decision", "block"), "/reason"),
        context: Some(|output| at(output, "/context")),
        ..usual("hermes", "config.yaml")
    },
];

/// The tools that load a plugin, where it is in their home, and what they call their tools.
pub(super) const PLUGINS: &[(&str, &str, Tools)] = &[
    ("opencode", "plugins/teamai-hooks.js", tools!("bash", "write", "edit", "command", "filePath")),
    ("kilo", "plugins/teamai-hooks.js", tools!("bash", "write", "edit", "command", "filePath")),
    ("pi", "extensions/teamai-hooks.ts", tools!("bash", "write", "edit", "command", "path")),
    ("omp", "extensions/teamai-hooks.ts", tools!("bash", "write", "edit", "command", "path")),
    (
        "openclaw",
        "teamai/teamai-team-hooks.mjs",
        tools!("exec", "write", "edit", "command", "path"),
    ),
    ("amp", "plugins/teamai-hooks.ts", tools!("Bash", "create_file", "edit_file", "cmd", "path")),
];
