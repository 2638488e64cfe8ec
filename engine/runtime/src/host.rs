//! The tools that call the dispatcher, and how each differs from Claude Code.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};
use teamai_base::Machine;
use teamai_schemas::{Event, Hook};

/// One tool's dialect of hook payloads and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Host {
    /// The id of its provider.
    pub(crate) id: &'static str,
    /// It is Claude Code: payloads and replies pass untouched.
    pub(crate) native: bool,
    /// A JSON pointer into its payload, and Claude Code's key for the value there.
    pub(crate) fields: &'static [(&'static str, &'static str)],
    pub(crate) folder: Folder,
    /// The variable in which it names its session's project. The other tools keep that folder as
    /// the payload's directory, wherever a shell goes.
    pub(crate) project: Option<&'static str>,
    pub(crate) prompts: Prompts,
    pub(crate) mcp: Mcp,
    /// It reads the path `@a` as `a`.
    pub(crate) mentions: bool,
    /// A path may be a list, and may end in a choice of lines.
    pub(crate) selectors: bool,
    /// It reports every edit as `Write`.
    pub(crate) edits_by_write: bool,
    /// Its search tool has been seen to leave out what git ignores.
    pub(crate) search_skips_ignored: bool,
    pub(crate) refusal: RefusalForm,
    pub(crate) context: ContextForm,
    /// The context of a session's start is sent with its first prompt.
    pub(crate) holds_start: bool,
    /// It can put a hook's `ask` to the member.
    pub(crate) asks: bool,
    /// In bytes. The host cuts or drops a longer reply.
    pub(crate) longest_reply: usize,
    /// How long hooks may take, in seconds: before a tool call, and on any other event.
    seconds: (u64, u64),
}

/// Where the session's directory is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Folder {
    /// The payload's `cwd`, else the working directory.
    Cwd,
    /// The same, but the project's variable comes before the working directory.
    CwdOrProject,
    /// This variable comes first of all.
    Variable(&'static str),
    /// An editor lists its open folders under this key, and starts hooks somewhere else.
    Roots(&'static str),
}

/// What a call of the prompt entry stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prompts {
    Each,
    /// It is the start of the session too, if the value at this pointer is true.
    StartIf(&'static str),
    /// It comes before every request, and is a prompt if the count at this pointer is 0.
    Counted(&'static str),
    /// It comes with each tool's result too, and then has no text.
    NotEmpty,
}

/// How the tool `t` of the MCP server `s` is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mcp {
    /// `mcp__s__t`, or in no known way.
    Claude,
    /// A prefix, `s`, a separator and `t`.
    Joined(&'static str, &'static str),
    /// `mcp__s_t`, where `t` has lost any `s_` at its start.
    Flat,
}

/// How a call is blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusalForm {
    /// With the reason on stderr.
    Exit2,
    /// `hookSpecificOutput.permissionDecision`.
    Claude,
    /// The same for VS Code's agent, and those keys at the top level for Copilot CLI.
    Copilot,
    Cursor,
    /// This word as `decision`, beside `reason`.
    Decision(&'static str),
    Cline,
}

/// How text reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContextForm {
    None,
    Plain,
    /// `hookSpecificOutput.additionalContext`. Only this form has room for a message to the member.
    Claude,
    /// The same, with Gemini CLI's name for the event.
    Gemini,
    /// A key at the top level.
    Key(&'static str),
    /// Claude Code's form for VS Code's agent, and its key at the top level for Copilot CLI.
    Copilot,
    Cursor,
    Cline,
    Antigravity,
}

/// The commonest dialect: Claude Code's hook file and payload, with tool names of its own.
const fn like_claude(id: &'static str) -> Host {
    Host {
        id,
        native: false,
        fields: &[],
        folder: Folder::Cwd,
        project: None,
        prompts: Prompts::Each,
        mcp: Mcp::Claude,
        mentions: false,
        selectors: false,
        edits_by_write: false,
        search_skips_ignored: false,
        refusal: RefusalForm::Exit2,
        context: ContextForm::Claude,
        holds_start: false,
        asks: false,
        longest_reply: usize::MAX,
        seconds: (Hook::LONGEST, Hook::LONGEST),
    }
}

/// A tool that runs one of teamai's plugins, which read JSON and no exit code.
const fn bridged(id: &'static str) -> Host {
    Host { refusal: RefusalForm::Claude, ..like_claude(id) }
}

const fn claude(id: &'static str) -> Host {
    Host { native: true, search_skips_ignored: true, ..naming(id, "CLAUDE_PROJECT_DIR") }
}

/// One that names its project in this variable.
const fn naming(id: &'static str, variable: &'static str) -> Host {
    Host { project: Some(variable), ..like_claude(id) }
}

const HOSTS: &[Host] = &[
    claude("claude"),
    claude("claude-internal"),
    claude("tclaude"),
    like_claude("codex"),
    like_claude("codex-internal"),
    like_claude("tcodex"),
    naming("qoder", "QODER_PROJECT_DIR"),
    naming("qoder-cn", "QODER_PROJECT_DIR"),
    naming("codebuddy", "CODEBUDDY_PROJECT_DIR"),
    naming("workbuddy", "CODEBUDDY_PROJECT_DIR"),
    like_claude("dsh"),
    Host { folder: Folder::CwdOrProject, ..naming("trae", "TRAE_PROJECT_DIR") },
    Host { folder: Folder::CwdOrProject, ..naming("trae-cn", "TRAE_PROJECT_DIR") },
    Host { prompts: Prompts::NotEmpty, ..naming("qwen", "QWEN_PROJECT_DIR") },
    Host { longest_reply: 16 << 10, ..like_claude("muse") },
    Host { longest_reply: 32 << 10, ..like_claude("zcode") },
    Host { folder: Folder::CwdOrProject, ..naming("windsurf", "DEVIN_PROJECT_DIR") },
    Host { context: ContextForm::None, ..like_claude("junie") },
    Host { mcp: Mcp::Joined("@", "/"), context: ContextForm::Plain, ..like_claude("kiro") },
    Host {
        fields: &[("/tool_result", "tool_response")],
        mcp: Mcp::Joined("", "-"),
        refusal: RefusalForm::Copilot,
        context: ContextForm::Copilot,
        asks: true,
        ..naming("copilot", "COPILOT_PROJECT_DIR")
    },
    Host {
        fields: &[
            ("/conversation_id", "session_id"),
            ("/tool_output", "tool_response"),
            ("/hook_event_name", "cursor_event"),
        ],
        folder: Folder::Roots("workspace_roots"),
        refusal: RefusalForm::Cursor,
        context: ContextForm::Cursor,
        edits_by_write: true,
        // It drops context of over 10,000 characters whole.
        longest_reply: 10_000,
        ..naming("cursor", "CURSOR_PROJECT_DIR")
    },
    Host {
        mcp: Mcp::Joined("mcp_", "_"),
        refusal: RefusalForm::Decision("deny"),
        context: ContextForm::Gemini,
        // It would put the context in front of `-p /command`, which is then no command.
        holds_start: true,
        ..naming("gemini", "GEMINI_PROJECT_DIR")
    },
    Host {
        fields: &[("/working_dir", "cwd"), ("/message", "prompt")],
        mcp: Mcp::Joined("", "__"),
        context: ContextForm::None,
        ..like_claude("goose")
    },
    Host {
        fields: &[
            ("/taskId", "session_id"),
            // `parameters` is empty if the input is no object, and has each value as text.
            ("/tool_call/input", "tool_input"),
            ("/tool_result/input", "tool_input"),
            ("/preToolUse/toolName", "tool_name"),
            ("/preToolUse/parameters", "tool_input"),
            ("/postToolUse/toolName", "tool_name"),
            ("/postToolUse/parameters", "tool_input"),
            ("/postToolUse/result", "tool_response"),
            ("/userPromptSubmit/prompt", "prompt"),
        ],
        folder: Folder::Roots("workspaceRoots"),
        refusal: RefusalForm::Cline,
        context: ContextForm::Cline,
        // Its extension kills the dispatcher at 30 s, and runs the call.
        seconds: (28, Hook::LONGEST),
        ..like_claude("cline")
    },
    Host {
        fields: &[
            ("/conversationId", "session_id"),
            ("/transcriptPath", "transcript_path"),
            ("/lastUserInput", "prompt"),
            ("/toolCall/name", "tool_name"),
            ("/toolCall/args", "tool_input"),
        ],
        folder: Folder::Roots("workspacePaths"),
        prompts: Prompts::Counted("/invocationNum"),
        refusal: RefusalForm::Decision("deny"),
        context: ContextForm::Antigravity,
        ..like_claude("agy")
    },
    Host {
        fields: &[("/extra/user_message", "prompt"), ("/extra/result", "tool_response")],
        folder: Folder::Variable("TERMINAL_CWD"),
        prompts: Prompts::StartIf("/extra/is_first_turn"),
        refusal: RefusalForm::Decision("block"),
        context: ContextForm::Key("context"),
        // Hermes kills the dispatcher at 300 s, and with it the answers of the quicker hooks.
        seconds: (298, 298),
        ..like_claude("hermes")
    },
    Host { mcp: Mcp::Joined("", "_"), ..bridged("opencode") },
    Host { mcp: Mcp::Joined("", "_"), ..bridged("kilo") },
    Host { mentions: true, ..bridged("pi") },
    // These two block a call whose handler is late: after 30 s, and after 600 s.
    Host {
        mentions: true,
        selectors: true,
        mcp: Mcp::Flat,
        seconds: (25, Hook::LONGEST),
        ..bridged("omp")
    },
    Host { mentions: true, mcp: Mcp::Joined("", "__"), seconds: (590, 590), ..bridged("openclaw") },
    bridged("amp"),
];

/// The tools that also run the hooks in Claude Code's settings: a variable that only they set for
/// a hook, and their editions.
const GUESTS: &[(&str, &[&str])] = &[
    ("CURSOR_VERSION", &["cursor"]),
    ("COPILOT_PROJECT_DIR", &["copilot"]),
    ("TRAE_PROJECT_DIR", &["trae", "trae-cn"]),
    ("DEVIN_PROJECT_DIR", &["windsurf"]),
];

impl Host {
    pub(crate) fn from_id(id: &str) -> Option<Host> {
        HOSTS.iter().copied().find(|host| host.id == id)
    }

    /// The folder in which the session began. Another tool's variable is left over from a session
    /// around this one.
    pub(crate) fn project(self, machine: &Machine) -> Option<&Path> {
        machine.variable(self.project?).map(Path::new)
    }

    /// Whether the name of an MCP tool does not show where the server's name ends.
    pub(crate) fn hides_servers(self) -> bool {
        matches!(self.mcp, Mcp::Joined("", "_") | Mcp::Flat)
    }

    /// How long the hooks of an event may take.
    pub(crate) fn limit(self, event: Event) -> Duration {
        let (before, other) = self.seconds;
        Duration::from_secs(if event == Event::PRE_TOOL_USE { before } else { other })
    }

    /// The editions of the tool that really called this one's entry. Empty if it called itself.
    pub(crate) fn guests(self, machine: &Machine, payload: &Map<String, Value>) -> Vec<Host> {
        let signed = |name: &str| {
            machine.variable(name).is_some() || payload.contains_key(&name.to_lowercase())
        };
        let guest = GUESTS.iter().find(|(name, _)| self.id == "claude" && signed(name));
        guest.iter().flat_map(|(_, ids)| ids.iter().filter_map(|id| Host::from_id(id))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::host;

    #[test]
    fn every_provider_with_hooks_has_a_host() {
        for provider in teamai_providers::PROVIDERS.iter().filter(|p| !p.events().is_empty()) {
            assert!(Host::from_id(provider.id()).is_some(), "{}", provider.id());
        }
    }

    #[test]
    fn hooks_end_before_their_hosts_give_up() {
        assert!(host("cline").limit(Event::PRE_TOOL_USE).as_secs() < 30);
        assert_eq!(host("omp").limit(Event::PRE_TOOL_USE).as_secs(), 25);
        for &event in Event::PORTABLE {
            assert!((295..300).contains(&host("hermes").limit(event).as_secs()));
        }
    }
}
