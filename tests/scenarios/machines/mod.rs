//! Real machines: homes that move, disks and dotfiles, and git as members have it.

mod disks;
mod git;
mod meaning;
mod moves;
mod windows;

use serde_json::json;

pub(crate) use self::disks::Caseless;
use crate::support::{Member, Output};

/// Runs a line of shell that must succeed.
fn sh(member: &Member, line: &str) -> Output {
    let mut shell = member.program("sh");
    shell.args(["-ec", line]).env("TEAMAI", env!("CARGO_BIN_EXE_teamai"));
    member.finish(shell, None).ok()
}

/// Sends an event through the line that Claude Code has for it.
fn hook(member: &Member, event: &str, command: &str) -> Output {
    let settings = member.json("~/.claude/settings.json");
    let mut shell = member.program("sh");
    shell.args(["-c", settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()]);
    let call = json!({"cwd": member.cwd, "source": "startup", "tool_name": "Bash", "tool_input": {"command": command}});
    member.finish(shell, Some(&call.to_string()))
}

fn is_guarded(member: &Member) -> bool {
    hook(member, "PreToolUse", "terraform destroy").code == 2
}
