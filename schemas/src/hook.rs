//! Team hooks, and the built-in hooks that a team may adjust.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A hook as the team wrote it. The dispatcher reads this form back from the applied state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hook {
    #[serde(skip)]
    pub description: String,
    pub event: Event,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    pub command: String,
    /// In seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
    /// Tool ids. `None` means every tool.
    #[serde(skip)]
    pub tools: Option<Vec<String>>,
    /// Role ids. `None` means every member.
    #[serde(skip)]
    pub roles: Option<Vec<String>>,
}

impl Hook {
    /// The default timeout in seconds, as in Claude Code, and also the longest.
    pub const LONGEST: u64 = 600;
}

/// One of Claude Code's hook events, under the name it has there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Event(&'static str);

impl Event {
    pub const SESSION_START: Event = Event("SessionStart");
    pub const PROMPT_SUBMIT: Event = Event("UserPromptSubmit");
    pub const PRE_TOOL_USE: Event = Event("PreToolUse");
    pub const POST_TOOL_USE: Event = Event("PostToolUse");
    pub const STOP: Event = Event("Stop");
    pub const SESSION_END: Event = Event("SessionEnd");
    pub const POST_TOOL_USE_FAILURE: Event = Event("PostToolUseFailure");
    pub const PERMISSION_REQUEST: Event = Event("PermissionRequest");

    /// The events that every tool with hooks has. They lead [`Self::ALL`].
    pub const PORTABLE: &[Event] = Self::ALL.split_at(5).0;

    /// Three of Claude Code's are left out, since one entry for all teams cannot serve them: any
    /// hook on `WorktreeCreate` or `WorktreeRemove` replaces git's worktrees in every project, and
    /// the matcher of `FileChanged` is the list of files to watch.
    pub const ALL: &[Event] = &[
        Self::SESSION_START,
        Self::PROMPT_SUBMIT,
        Self::PRE_TOOL_USE,
        Self::POST_TOOL_USE,
        Self::STOP,
        Self::SESSION_END,
        Self::POST_TOOL_USE_FAILURE,
        Event("PostToolBatch"),
        Self::PERMISSION_REQUEST,
        Event("PermissionDenied"),
        Event("PreSkillShellCommand"),
        Event("UserPromptExpansion"),
        Event("Notification"),
        Event("MessageDisplay"),
        Event("Setup"),
        Event("StopFailure"),
        Event("Interrupt"),
        Event("SubagentStart"),
        Event("SubagentStop"),
        Event("TeammateIdle"),
        Event("TaskCreated"),
        Event("TaskCompleted"),
        Event("PreCompact"),
        Event("PostCompact"),
        Event("PreModelSwitch"),
        Event("PostModelSwitch"),
        Event("Elicitation"),
        Event("ElicitationResult"),
        Event("ConfigChange"),
        Event("InstructionsLoaded"),
        Event("CwdChanged"),
        Event("DirectoryAdded"),
    ];

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn from_name(name: &str) -> Option<Event> {
        Self::ALL.iter().copied().find(|event| event.0 == name)
    }

    /// The fields of the payload that a matcher is tried on. With none, the matcher is ignored.
    pub fn matched_fields(self) -> &'static [&'static str] {
        match self.0 {
            "PreToolUse"
            | "PostToolUse"
            | "PostToolUseFailure"
            | "PermissionRequest"
            | "PermissionDenied"
            | "PreSkillShellCommand" => &["tool_name"],
            "SessionStart" | "ConfigChange" | "DirectoryAdded" => &["source"],
            "SessionEnd" => &["reason"],
            "Interrupt" => &["source", "reason"],
            "Setup" | "PreCompact" | "PostCompact" => &["trigger"],
            "SubagentStart" | "SubagentStop" => &["agent_type"],
            "PreModelSwitch" | "PostModelSwitch" => &["to_model"],
            "Elicitation" | "ElicitationResult" => &["mcp_server_name"],
            "Notification" => &["notification_type"],
            "StopFailure" => &["error"],
            "InstructionsLoaded" => &["load_reason"],
            "UserPromptExpansion" => &["command_name"],
            _ => &[],
        }
    }

    /// How `hook-dispatch` spells the event: `pre-tool-use`, `prompt-submit`.
    pub fn argument(self) -> String {
        let name = if self == Self::PROMPT_SUBMIT { "PromptSubmit" } else { self.0 };
        let dash = |letter: char| letter.is_ascii_uppercase().then_some('-').into_iter();
        let dashed = name.chars().flat_map(|it| dash(it).chain([it.to_ascii_lowercase()]));
        dashed.skip(1).collect()
    }

    pub fn from_argument(argument: &str) -> Option<Event> {
        Self::ALL.iter().copied().find(|event| event.argument() == argument)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name)
            .ok_or_else(|| serde::de::Error::custom(format!("unknown event `{name}`")))
    }
}

/// A hook's `matcher`, with Claude Code's meaning: everything, a list of names, or a regex.
#[derive(Debug)]
pub enum Matcher {
    Any,
    Names(Vec<String>),
    Regex(regex_lite::Regex),
}

impl Matcher {
    /// Fails with the reason when `text` is meant as a regex and is not one.
    pub fn new(text: Option<&str>) -> Result<Self, String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-|, ".contains(c);
        Ok(match text.map(str::trim) {
            None | Some("" | "*") => Self::Any,
            Some(text) if text.chars().all(plain) => {
                Self::Names(text.split(['|', ',']).map(|name| name.trim().to_owned()).collect())
            }
            Some(text) => Self::Regex(regex_lite::Regex::new(text).map_err(|e| e.to_string())?),
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Names(names) => names.iter().any(|known| known == name),
            Self::Regex(regex) => regex.is_match(name),
        }
    }
}

/// A job of teamai's own that runs on a hook event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Builtin {
    /// Its name under `builtin:` in hooks.yaml.
    pub key: &'static str,
    pub event: Event,
    /// The one tool name that it runs for, if any.
    pub matcher: Option<&'static str>,
    pub job: &'static str,
}

impl Builtin {
    pub const ALL: &[Builtin] = &[
        Self::new("Hook dispatch session-start", Event::SESSION_START, "pull; record the start"),
        Self::new("Hook dispatch prompt-submit", Event::PROMPT_SUBMIT, "record the prompt"),
        Self::new("Hook dispatch post-tool-use wildcard", Event::POST_TOOL_USE, "record tool use"),
        Self::after("Hook dispatch post-tool-use Skill", "Skill", "record skill use"),
        Self::after("Hook dispatch post-tool-use TodoWrite", "TodoWrite", "record planning"),
        Self::new("Hook dispatch stop", Event::STOP, "check for a newer teamai; record the end"),
        Self::new("Hook dispatch session-end", Event::SESSION_END, "record the end"),
    ];

    const fn new(key: &'static str, event: Event, job: &'static str) -> Self {
        Self { key, event, matcher: None, job }
    }

    /// One that runs after each call of `tool`.
    const fn after(key: &'static str, tool: &'static str, job: &'static str) -> Self {
        Self { key, event: Event::POST_TOOL_USE, matcher: Some(tool), job }
    }
}

/// What a team changed about one built-in hook.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BuiltinSetting {
    pub disabled: bool,
    /// In seconds.
    pub timeout: Option<u64>,
}
