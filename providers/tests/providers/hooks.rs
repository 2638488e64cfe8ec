//! The entries that make a tool call the dispatcher, and what keeps it from doing so.

use std::path::Path;

use serde_json::json;
use teamai_providers::gates::managed::Policy;
use teamai_providers::probe::{Off, Runner, runner};
use teamai_providers::{PROVIDERS, provider};
use teamai_schemas::Event;

use crate::machine::{Machine, PERMISSIONS};

const TEAM: &[(&str, &str)] = &[(PERMISSIONS, "deny: ['Read(./secrets.yml)']\n")];

/// What the machine's one tool runs before each call.
fn installed(member: &Machine) -> Result<Runner, Off> {
    let tool = provider(member.tools[0]).unwrap();
    member.ask(&Default::default(), |facts| {
        runner(tool, &Policy::of(tool, facts), Path::new("/home"), facts)
    })
}

#[test]
fn each_tool_with_hooks_has_one_to_run_after_a_pull_and_none_before() {
    for tool in PROVIDERS.iter().filter(|tool| tool.events().contains(&Event::PRE_TOOL_USE)) {
        let member = Machine::new(&[tool.id()]);
        assert!(installed(&member).is_err(), "{}", tool.id());
        assert_eq!(installed(&member.pulled(TEAM)).err(), None, "{}", tool.id());
    }
}

#[test]
fn each_off_switch_is_named() {
    type Switch = (&'static str, &'static str, fn(&mut Machine));
    const CODEX: &str = "~/.codex/config.toml";
    let switches: [Switch; 5] = [
        ("copilot", "disableAllHooks", |member| {
            member.write("~/.copilot/settings.json", json!({"disableAllHooks": true}));
        }),
        ("copilot", "has no hook entry", |member| {
            let mut file = member.json("~/.copilot/hooks/teamai.json");
            file["hooks"]["PreToolUse"] = json!([]);
            member.write("~/.copilot/hooks/teamai.json", file);
        }),
        ("codex", "until they are trusted", |member| {
            member.write(CODEX, member.text(CODEX).replace("sha256:", "sha256:0"));
        }),
        ("codex", "features.hooks", |member| {
            member.write(CODEX, member.text(CODEX) + "\n[features]\nhooks = false\n");
        }),
        ("gemini", "`matcher`", |member| {
            let mut file = member.json("~/.gemini/settings.json");
            file["hooks"]["BeforeTool"][0]["matcher"] = json!("glob");
            member.write("~/.gemini/settings.json", file);
        }),
    ];
    for (tool, words, switch) in switches {
        let mut member = Machine::new(&[tool]).pulled(TEAM);
        switch(&mut member);
        let (why, _) = installed(&member).unwrap_err();
        assert!(why.contains(words), "{tool}: {why}");
    }
}
