//! Managed policy is read, and doctor proves each deny.
#![cfg(unix)]

use serde_json::{Value, json};
use teamai_providers::PROVIDERS;

use crate::support::{Member, Team, assert_same};

const RULES: &str = "deny: ['Bash(terraform destroy*)', 'Read(./secrets.yml)', 'Edit(/db/[a-c]*.{sql,rs})', \
                     'WebFetch(domain:*.example.com)', mcp__db__drop]\nask: ['Bash(npm publish *)']\n";
const DESTROY: &str = "Bash(terraform destroy*)";

const FETCH: &str = "WebFetch(domain:far.invalid)";

/// In the user scope, Claude Code needs no dispatcher for it.
fn with_a_deny_of_claudes_own() -> (Team, Member) {
    let team = Team::with(&[("permissions/permissions.yaml", &format!("deny: ['{FETCH}']\n"))]);
    let member = team.member(&["claude"]).joined();
    (team, member)
}

fn team() -> Team {
    Team::with(&[
        ("permissions/permissions.yaml", RULES),
        (
            "hooks/hooks.yaml",
            "hooks: [{id: a, description: d, event: PreToolUse, command: touch ~/ran}]\n",
        ),
    ])
}

#[track_caller]
fn report(member: &Member, code: i32) -> Value {
    member.run(&["doctor", "--offline", "--json"]).exits(code).json()
}

/// The rule's standing in the tool, whether it was seen, and why.
#[track_caller]
fn hold<'a>(report: &'a Value, rule: &str, tool: &str) -> (&'a str, bool, &'a str) {
    let guard = report["guards"].as_array().unwrap().iter().find(|guard| guard["rule"] == rule);
    let hold = &guard.unwrap_or_else(|| panic!("no {rule} in {report:#}"))["tools"][tool];
    (hold["standing"].as_str().unwrap(), hold["seen"] == true, hold["why"].as_str().unwrap_or(""))
}

fn edit(member: &Member, path: &str, change: impl Fn(&mut Value)) {
    let mut value = member.json(path);
    change(&mut value);
    member.write(path, value.to_string());
}

#[test]
fn every_tools_own_hook_is_seen_to_refuse_and_nothing_else_happens() {
    let team = team();
    let ids: Vec<&str> = PROVIDERS.iter().map(|tool| tool.id()).collect();
    let member = team.member(&ids).in_project("app");
    member.at("~/Documents/Cline/Hooks");
    member.write("~/.gemini/settings.json", r#"{"security": {"folderTrust": {"enabled": false}}}"#);
    let member = member.joined();
    let before = member.tree().delivered();
    let report = report(&member, 0);
    let has_node = member.program("node").arg("-v").output().is_ok();
    let served = report["guards"][0]["tools"].as_object().unwrap();
    assert!(served.len() + 2 >= ids.len(), "{served:?}");
    for id in served.keys().map(String::as_str) {
        let (standing, seen, why) = hold(&report, DESTROY, id);
        let is_plugin = ["opencode", "kilo", "pi", "omp", "openclaw", "amp"].contains(&id);
        assert_eq!(seen, standing == "dispatcher" && (has_node || !is_plugin), "{id}: {why}");
    }
    for id in ["claude", "copilot", "cursor", "gemini", "cline", "agy", "kiro"] {
        for rule in [
            "Read(./secrets.yml)",
            "Edit(/db/[a-c]*.{sql,rs})",
            "WebFetch(domain:*.example.com)",
            "mcp__db__drop",
        ] {
            assert!(hold(&report, rule, id).1, "{id} {rule}: {report:#}");
        }
    }
    let (standing, _, why) = hold(&report, "WebFetch(domain:*.example.com)", "codex");
    assert_eq!((standing, why), ("not_enforced", "its web search passes no hook"));
    assert_same(&before, &member.tree().delivered(), "doctor");
    assert!(!member.has("~/ran") && !member.has("~/.teamai/usage"));
}

#[test]
fn two_hundred_rules_take_a_few_lines() {
    let rules: Vec<String> = (0..200).map(|n| format!("Bash(tool{n} *)")).collect();
    let team = Team::with(&[("permissions/permissions.yaml", &json!({"deny": rules}).to_string())]);
    let member = team.member(&["claude", "codex", "aider"]).joined();
    let output = (member.run(&["doctor"]).ok())
        .says("✔ claude, codex: enforced through the dispatcher\n    all 200 rules\n")
        .says("⚠ aider: not enforced (it has no hooks, and")
        .says("200 rules are not enforced in some tools.");
    assert!(output.stdout.lines().count() < 30, "{output}");
}

#[test]
fn a_hook_that_lets_the_call_through_fails_and_runs_no_team_hook() {
    let team = team();
    let member = team.member(&["copilot"]).joined();
    edit(&member, "~/.teamai/applied/copilot.json", |state| {
        state["deny"] = json!(["mcp__db__drop"])
    });
    let report = report(&member, 1);
    let (standing, _, why) = hold(&report, DESTROY, "copilot");
    assert!(standing == "not_enforced" && why.contains("forbidden call through"), "{why}");
    assert!(hold(&report, "mcp__db__drop", "copilot").1 && !member.has("~/ran"));
}

#[test]
fn a_refusal_of_every_call_is_no_proof() {
    let team = team();
    let member = team.member(&["copilot"]).joined();
    member.write("~/.teamai/applied/copilot.json", "{\"format_version\": 1, \"deny\": [");
    assert!(!hold(&report(&member, 1), DESTROY, "copilot").1);
}

#[test]
fn a_hook_that_is_switched_off_fails() {
    let team = team();
    let member = team.member(&["codex"]).joined();
    let config = member.read("~/.codex/config.toml").replace("sha256:", "sha256:0");
    member.write("~/.codex/config.toml", config);
    let report = report(&member, 1);
    let (standing, _, why) = hold(&report, "Read(./secrets.yml)", "codex");
    assert!(standing == "not_enforced" && why.contains("until they are trusted"), "{why}");
}

#[test]
fn a_repos_switch_fails_a_team_in_the_user_scope() {
    let team = team();
    let member = team.member(&["claude"]).in_project("app");
    member.at("~/").run(&["init", team.remote.to_str().unwrap(), "--scope", "user"]).ok();
    assert!(hold(&report(&member, 0), DESTROY, "claude").1);
    member.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    member
        .run(&["doctor"])
        .exits(1)
        .says("app/.claude/settings.json")
        .omits("through the dispatcher");
}

#[test]
fn what_waits_for_trust_says_so_and_fails_no_check() {
    let team = team();
    let member = team.member(&["codex", "gemini"]).in_project("app").joined();
    let found = report(&member, 0);
    for (rule, tool, expected) in
        [("Bash(npm publish *)", "codex", "dispatcher"), (DESTROY, "gemini", "not_enforced")]
    {
        let (standing, _, why) = hold(&found, rule, tool);
        assert!(standing == expected && why.contains("you trust"), "{tool}: {why}");
    }
}

#[test]
fn a_rule_that_was_taken_out_of_the_tools_file_is_not_enforced() {
    let (_team, member) = with_a_deny_of_claudes_own();
    assert_eq!(hold(&report(&member, 0), FETCH, "claude"), ("enforced", false, ""));
    member.run(&["doctor"]).ok().says("? claude: enforced by the tool's own rule");
    edit(&member, "~/.claude/settings.json", |file| file["permissions"]["deny"] = json!([]));
    assert_eq!(hold(&report(&member, 1), FETCH, "claude").0, "not_enforced");
}

#[test]
fn the_table_has_the_rules_of_scopes_around_and_those_that_are_held() {
    let (company, squad) =
        (team(), Team::with(&[("permissions/permissions.yaml", "deny: ['Bash(rm *)']")]));
    let member = squad.member(&["copilot"]).in_project("app");
    member.at("~/").run(&["init", company.remote.to_str().unwrap(), "--scope", "user"]).ok();
    let member = member.joined();
    member.write("secrets.yml", "key\n");
    member.git(&["add", "secrets.yml"]);
    let found = report(&member, 0);
    assert!(hold(&found, DESTROY, "copilot").1 && hold(&found, "Bash(rm *)", "copilot").1);
    member.run(&["doctor"]).ok().says("git tracks secrets.yml, or").says("git show");
    member.git(&["commit", "--quiet", "--message", "Add"]);
    member.git(&["rm", "--quiet", "--cached", "secrets.yml"]);
    member.git(&["commit", "--quiet", "--message", "Clean up"]);
    member.run(&["doctor"]).ok().says("git tracks secrets.yml, or once did");
    squad.write("permissions/permissions.yaml", "deny: [\n").push();
    member.run(&["pull"]).exits(1);
    assert!(hold(&report(&member, 1), "Bash(rm *)", "copilot").1);
}

/// Only a debug build reads policy from another root.
#[cfg(debug_assertions)]
mod managed {
    use teamai_documents::{Format, parse};

    use super::*;
    use crate::clients::programs::{CLIENTS, Client};
    use crate::clients::turn::Turn;
    use crate::support::skill;

    const CLAUDE: &str = "/etc/claude-code/managed-settings.json";
    const CODEX: &str = "/etc/codex/requirements.toml";

    fn member(tool: &str) -> (Team, Member) {
        let team = team();
        let servers = json!({"servers": [
            {"name": "fmt", "transport": "stdio", "command": "true", "args": ["-x"]},
            {"name": "web", "transport": "http", "url": "https://mcp.example/v1"},
        ]});
        team.write("mcp/mcp.yaml", servers.to_string());
        team.write("agents/helper.yaml", "name: helper\ndescription: d\ninstructions: i\n");
        team.write("skills/deploy/SKILL.md", skill("deploy", "Go.")).push();
        let member = team.member(&[tool]).joined();
        (team, member)
    }

    fn policy(member: &Member, path: &str, text: impl ToString) {
        member.write(&format!("~/system{path}"), text.to_string());
    }

    fn faults(report: &Value) -> Vec<&Value> {
        let checks = report["checks"].as_array().unwrap().iter();
        let own = checks.filter(|check| check["name"].as_str().unwrap().contains("managed policy"));
        own.flat_map(|check| check["faults"].as_array().unwrap()).collect()
    }

    /// Does as IT is asked, in the file that each fix names.
    fn send_to_it(member: &Member) {
        let report = report(member, 1);
        assert!(!faults(&report).is_empty(), "{report:#}");
        for fault in faults(&report) {
            let (fix, lines) = (fault["fix"].as_str().unwrap(), fault["lines"].as_str().unwrap());
            let file = fix.split([' ', ',', ':']).find(|word| word.starts_with("/etc/")).unwrap();
            let own = format!("~/system{file}");
            let old = if member.has(&own) { member.read(&own) } else { "{}".to_owned() };
            if file.ends_with(".toml") {
                policy(member, file, old + lines);
                continue;
            }
            let [mut old, new] =
                [&old, lines].map(|text| parse(Format::Json, text.as_bytes()).unwrap());
            old.as_object_mut().unwrap().extend(new.as_object().unwrap().clone());
            policy(member, file, old);
        }
    }

    #[test]
    fn the_plan_says_what_will_not_load_and_doctors_lines_mend_it() {
        let cases = [
            (
                "claude",
                CLAUDE,
                r#"{"allowManagedHooksOnly": true, "allowedMcpServers": []}"#,
                "hook.a mcp.web",
            ),
            (
                "codex",
                CODEX,
                "allow_managed_hooks_only = true\n",
                "hook.a permission.deny.Read(./secrets.yml)",
            ),
        ];
        for (tool, path, text, lost) in cases {
            let (_team, member) = member(tool);
            policy(&member, path, text);
            let plan = member.plan();
            let notices = plan["notices"].as_array().unwrap().iter();
            let about: Vec<_> =
                notices.filter(|own| own["message"].as_str().unwrap().contains(path)).collect();
            for address in lost.split(' ') {
                assert!(about.iter().any(|own| own["resource"] == address), "{text}: {address}");
            }
            // Also where the plan changes nothing.
            member.pull();
            member.run(&["plan"]).says("will not load").says(path);
            member.run(&["doctor"]).exits(1).says("Ask IT to").says(path);
            send_to_it(&member);
            assert!(hold(&report(&member, 0), "Edit(/db/[a-c]*.{sql,rs})", tool).1, "{text}");
            assert!(!member.plan()["notices"].to_string().contains(path), "{text}");
        }
    }

    #[test]
    fn where_only_managed_rules_count_the_dispatcher_takes_the_denies() {
        let (_team, member) = with_a_deny_of_claudes_own();
        policy(&member, CLAUDE, json!({"allowManagedPermissionRulesOnly": true}));
        assert_eq!(hold(&report(&member, 1), FETCH, "claude").0, "not_enforced");
        member.pull();
        let found = member.run(&["doctor", "--json"]).json();
        assert_eq!(hold(&found, FETCH, "claude"), ("dispatcher", true, ""));
    }

    #[test]
    fn only_json_drop_ins_count_and_an_unreadable_one_fails() {
        let (_team, member) = member("claude");
        let drop_in = |name| format!("/etc/claude-code/managed-settings.d/{name}");
        policy(&member, &drop_in("10-a.json"), json!({"allowManagedHooksOnly": true}));
        policy(&member, &drop_in("20-b.json"), json!({"allowManagedHooksOnly": false}));
        policy(&member, &drop_in("30-c.json.off"), "{ oops");
        member.run(&["doctor"]).ok().says("✔ the managed policy of claude");
        policy(&member, "/C:/Program Files/ClaudeCode/managed-settings.d/a.json", "{ oops");
        let windows = member.with("TEAMAI_TEST_SYSTEM", "windows");
        windows.run(&["doctor"]).exits(1).says("managed-settings.d/a.json cannot be read");
    }

    #[test]
    fn the_lines_for_it_hold_no_secret() {
        let (team, member) = member("claude");
        team.write("env/secrets.yaml", "secrets: [{key: KEY}]\n");
        let server =
            json!({"name": "web", "transport": "http", "url": "https://mcp.example/${KEY}"});
        team.write("mcp/mcp.yaml", json!({"servers": [server]}).to_string()).push();
        member.pull();
        member.finish(member.command(&["env", "set", "KEY", "--stdin"]), Some("MY_SECRET")).ok();
        member.run(&["pull"]);
        policy(&member, CLAUDE, json!({"allowedMcpServers": []}));
        member.run(&["doctor"]).exits(1).says("https://mcp.example/*").omits("MY_SECRET");
    }

    /// The program sees the policy in `/etc` through an overlay, in a mount namespace of its own.
    fn restores_the_deny(id: &str, path: &str, lock: &str) {
        let team =
            Team::with(&[("permissions/permissions.yaml", "deny: ['Read(./hidden.txt)']\n")]);
        let member = team.member(&[id]).in_project("app");
        let usual = CLIENTS.iter().find(|client| client.id == id).unwrap();
        (usual.configure)(&member);
        policy(&member, path, lock);
        let member = member.joined();
        member.write("hidden.txt", "MARK_HIDDEN\n");
        let mount =
            r#"mount -t overlay overlay -o "lowerdir=$HOME/system/etc:/etc" /etc || exit 9"#;
        let member = member.with("TURN", format!("{mount}\n{}", usual.command));
        let client = Client { command: r#"URL=$URL unshare -m bash -c "$TURN""#, ..*usual };
        let calls = [(client.shell)("cat hidden.txt")];
        assert!(Turn::run(&member, &client, "hi", &calls).count("MARK_HIDDEN") > 0);
        send_to_it(&member);
        assert!(hold(&report(&member, 0), "Read(./hidden.txt)", id).1);
        let turn = Turn::run(&member, &client, "hi", &calls);
        assert_eq!(turn.count("MARK_HIDDEN"), 0, "{}", turn.results());
        assert!(turn.count("Read(./hidden.txt)") > 0, "{}", turn.results());
    }

    #[test]
    #[ignore = "needs tests/clients/install"]
    fn doctors_lines_restore_the_deny_in_claude_code() {
        let lock = r#"{"allowManagedHooksOnly": true, "allowManagedPermissionRulesOnly": true}"#;
        restores_the_deny("claude", CLAUDE, lock);
    }

    #[test]
    #[ignore = "needs tests/clients/install"]
    fn doctors_lines_restore_the_deny_in_codex() {
        restores_the_deny("codex", CODEX, "allow_managed_hooks_only = true\n");
    }
}

#[test]
fn a_folder_that_gemini_does_not_trust_is_a_step_in_the_user_scope_too() {
    let team = team();
    let member = team.member(&["gemini"]).joined().in_project("app");
    let output = member.run(&["doctor", "--offline"]).ok();
    output.says("choose to trust the folder").says("1 step is left for you");
}
