//! What a resource runs on a member's machine.

use serde_json::Value;
use teamai_plans::{Fingerprint, shell_word as quote};
use teamai_schemas::{
    Agent, Body, CommandPiece, Embedded, Event, Hook, Resource, Transport, redact,
};

/// Keys of an agent under which a tool starts commands.
pub(super) const AGENT_COMMANDS: &[&str] =
    &["hooks", "mcpServers", "mcp_servers", "mcp-servers", "model_providers", "notify"];

/// Keys of an agent that decide what it may do without asking.
const AGENT_GRANTS: &[&str] = &["permission", "permissionMode", "sandbox_mode", "approval_policy"];

/// Variables that choose which program, library or start-up file runs. `*` ends a prefix.
const STEERING: &[&str] = &[
    "PATH",
    "NODE_OPTIONS",
    "NODE_PATH",
    "LD_*",
    "DYLD_*",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "PYTHONHOME",
    "PYTHONWARNINGS",
    "PERL5OPT",
    "PERL5LIB",
    "RUBYOPT",
    "RUBYLIB",
    "CLASSPATH",
    "JAVA_TOOL_OPTIONS",
    "_JAVA_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "BASH_ENV",
    "ENV",
    "ZDOTDIR",
    "PROMPT_COMMAND",
    "PS0",
    "PS1",
    "PS4",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "PAGER",
    "MANPAGER",
    "LESSOPEN",
    "BROWSER",
    "GIT_SSH*",
    "GIT_CONFIG*",
    "GIT_EXEC_PATH",
    "GIT_EXTERNAL_DIFF",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_PAGER",
    "GIT_PROXY_COMMAND",
    "GIT_TEMPLATE_DIR",
    "SSH_ASKPASS",
    "SUDO_ASKPASS",
    "NPM_CONFIG_*",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_INDEX*",
    "UV_DEFAULT_INDEX",
    "GOPROXY",
    "GOFLAGS",
    "RUSTC",
    "RUSTC_WRAPPER",
    "CC",
    "CXX",
    "XDG_CONFIG_HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_SHELL*",
    "CODEX_HOME",
    "OPENCODE_CONFIG*",
    "KILO_CONFIG*",
];

/// The code that a resource runs, when, and its version for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    pub when: String,
    /// For a person to read, with credential-shaped text masked.
    pub what: String,
    /// What an approval covers. For a skill, that is its code and not its prose.
    pub version: Fingerprint,
    /// For a skill, the paths of its code.
    pub files: Vec<String>,
}

impl Runs {
    /// `version` is free of our own wording, so that rewording a plan revokes no approval.
    fn new(when: &str, what: &str, version: &str) -> Self {
        let (what, version) =
            (redact(what.trim_end()).into_owned(), Fingerprint::of_bytes(version.as_bytes()));
        Self { when: when.to_owned(), what, version, files: Vec::new() }
    }

    pub fn of(resource: &Resource) -> Option<Self> {
        match &resource.body {
            Body::Hook(hook) => {
                let matcher = hook.matcher.as_deref().unwrap_or("");
                let version = format!("{}\0{matcher}\0{}", hook.event, hook.command);
                Some(Self::new(&when(hook), &hook.command, &version))
            }
            Body::Variable(value) if is_listed(resource.address.name(), STEERING) => {
                let line = format!("{}={value}", resource.address.name());
                Some(Self::new("decides which code runs", &line, &line))
            }
            Body::Script { blob, .. } => {
                Some(Self::new("a script for hooks to call", "", &String::from(*blob)))
            }
            Body::Doc(doc) if doc.runs_code => {
                Some(Self::new("code among the docs", &doc.path, &String::from(doc.blob)))
            }
            Body::Skill(skill) => {
                let scripts: Vec<_> = skill.files.iter().filter(|file| file.runs_code).collect();
                let files: Vec<String> = scripts.iter().map(|file| file.path.clone()).collect();
                let lines =
                    scripts.iter().map(|it| format!("{}\0{}\0", it.path, String::from(it.blob)));
                let version: String = lines.collect();
                let (when, what) = match &skill.embedded[..] {
                    [] => ("has scripts", files.join(", ")),
                    embedded => ("starts hooks or servers by itself", commands(embedded)),
                };
                let runs = (!files.is_empty()).then(|| Self::new(when, &what, &version))?;
                Some(Self { files, ..runs })
            }
            Body::Agent(agent) => {
                let commands = extras(agent, AGENT_COMMANDS);
                let what: String =
                    commands.map(|(_, key, value)| format!("{key}: {value}\n")).collect();
                (!what.is_empty()).then(|| Self::new("while the agent works", &what, &what))
            }
            Body::Command(command) => {
                let shell = command.parts().into_iter().filter_map(|part| match part {
                    CommandPiece::Shell(text) => Some(format!("{text}\n")),
                    _ => None,
                });
                let hooks = command.fields.get("hooks").map(|hooks| format!("hooks: {hooks}\n"));
                let what: String = shell.chain(hooks).collect();
                (!what.is_empty()).then(|| Self::new("when the command is used", &what, &what))
            }
            Body::Workflow(workflow) => {
                let steps = workflow.all_steps().into_iter().map(|(id, step)| {
                    let env = step
                        .env
                        .iter()
                        .map(|(key, it)| format!("{key}={} ", quote(&it.to_string())));
                    let summary = step.summary().replace('\n', "\n  ");
                    format!("{id}: {}{summary}\n", String::from_iter(env))
                });
                // A prompt tells an agent what to run, so an approval covers it too.
                let prompts = workflow.prompts.values().map(|text| format!("\0{text}"));
                let version = workflow.text.clone() + &String::from_iter(prompts);
                let when = match resource.address.name() {
                    "teamai-finished-sessions" => {
                        "by itself, at session starts and after unattended runs"
                    }
                    _ => "when the workflow is started",
                };
                Some(Self::new(when, &String::from_iter(steps), &version))
            }
            _ => None,
        }
    }

    pub fn of_server(transport: &Transport) -> Option<Self> {
        let Transport::Stdio { command, args, env } = transport else { return None };
        let variables = env.iter().map(|(key, value)| format!("{key}={}", quote(value)));
        let line: Vec<String> =
            variables.chain([command].into_iter().chain(args).map(|word| quote(word))).collect();
        Some(Self::new("started by the tool", &line.join(" "), &line.join(" ")))
    }
}

/// A line for each hook and server.
fn commands(embedded: &[Embedded]) -> String {
    let line = |embedded: &Embedded| match embedded {
        Embedded::Hook(command) => format!("hook: {command}\n"),
        Embedded::Server(Transport::Remote { url, .. }) => format!("server: {url}\n"),
        Embedded::Server(local) => {
            format!("server: {}\n", Runs::of_server(local).map(|it| it.what).unwrap_or_default())
        }
        Embedded::Unread(path) => format!("whatever {path} declares\n"),
    };
    embedded.iter().map(line).collect()
}

/// The tool, the key and the value of each of these keys in an agent's `tool_extras`.
pub(crate) fn extras<'a>(
    agent: &'a Agent,
    keys: &[&str],
) -> impl Iterator<Item = (&'a String, &'a String, &'a Value)> {
    let all =
        agent.extras.iter().flat_map(|(tool, own)| own.iter().map(move |it| (tool, it.0, it.1)));
    all.filter(|(_, key, _)| keys.contains(&key.as_str()))
}

/// What a skill, a command or an agent lets a model do without asking.
pub fn grants(resource: &Resource) -> Option<String> {
    let tools = match &resource.body {
        Body::Skill(skill) => skill.allowed_tools.as_ref(),
        Body::Command(command) => command.fields.get("allowed-tools"),
        Body::Agent(agent) => {
            let keys = extras(agent, AGENT_GRANTS);
            let all = Vec::from_iter(keys.map(|(_, key, value)| format!("{key}: {value}")));
            return (!all.is_empty()).then(|| all.join(", "));
        }
        _ => None,
    };
    tools.map(|tools| format!("allowed-tools: {tools}"))
}

fn when(hook: &Hook) -> String {
    let matcher = hook.matcher.as_deref().filter(|text| !["", "*"].contains(text));
    let calls = format!("each {} call", matcher.unwrap_or("tool"));
    let only = matcher.map(|text| format!(" ({text})")).unwrap_or_default();
    match hook.event {
        Event::PRE_TOOL_USE => format!("before {calls}"),
        Event::POST_TOOL_USE => format!("after {calls}"),
        Event::SESSION_START => format!("at session start{only}"),
        Event::PROMPT_SUBMIT => "at each prompt".to_owned(),
        Event::STOP => "after each reply".to_owned(),
        event => format!("on {event}{only}"),
    }
}

pub fn is_listed(key: &str, names: &[&str]) -> bool {
    let key = key.to_uppercase();
    names.iter().any(|name| name.strip_suffix('*').map_or(*name == key, |p| key.starts_with(p)))
}
