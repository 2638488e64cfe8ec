//! Gemini CLI's policy files. It ignores those of a project.

use crate::tools::gemini::TOOLS;
use crate::tools::prelude::*;

const SHELL: &str = "run_shell_command";

pub(crate) fn permissions(tool: &Provider, facts: &Facts<'_>) -> Slot<NativeRules> {
    let file = SharedFile::plain(tool.path("policies", facts).join("teamai.toml"), Format::Lines);
    let scope = facts.in_user_scope();
    let modes = Some(ModeSwitches {
        file: SharedFile::plain(tool.path("settings.json", facts), Format::Jsonc),
        switches: vec![(Mode::BypassPermissions, ["security", "disableYoloMode"], json!(true))],
        own: None,
    });
    let entries = Box::new(move |rule: &Permission| scope.and(rule_entries(rule)));
    Ok(NativeRules { modes, ..NativeRules::new(file, entries) })
}

fn rule_entries(rule: &Permission) -> Slot<Entries> {
    // A JSON string or list is TOML too.
    let subject = match &rule.subject {
        Subject::Tool(tool) => {
            let names = match &**tool {
                "Read" => vec!["read_file", "read_many_files"],
                "Edit" => vec!["write_file", "replace"],
                _ => vec![TOOLS.iter().find(|(name, _)| name == tool).ok_or(NO_FORM)?.1],
            };
            format!("toolName = {}", json!(names))
        }
        Subject::Command(_) => {
            let pattern = glob(rule)?;
            let test = match pattern.strip_suffix(" *").filter(|words| !words.contains('*')) {
                Some(words) => format!("commandPrefix = {}", json!(words)),
                // It is tried on the arguments as JSON, where a quote ends the command.
                None => format!("commandRegex = {}", json!(regex(pattern, "[^\"]*") + "\"")),
            };
            format!("toolName = \"{SHELL}\"\n{test}")
        }
        _ => {
            let (server, tool) = mcp(rule)?;
            format!("mcpName = {}\ntoolName = {}", json!(server), json!(tool))
        }
    };
    let decision = word(rule, ["allow", "ask_user", "deny"]);
    // The highest wins, and no rule of the member's may be loosened.
    let priority = word(rule, ["0", "1", "999"]);
    block(rule, format!("[[rule]]\n{subject}\ndecision = \"{decision}\"\npriority = {priority}\n"))
}
