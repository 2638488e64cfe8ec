//! What every provider must do, swept over all of them, both scopes, and configs as people save them.
//!
//! The shared files are found by looking at a plan, so a new provider is covered as it is.
//! The providers' own tests try each tool alone with each way of saving each of its files.

#[path = "../../providers/tests/providers/saved.rs"]
mod saved;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_providers::PROVIDERS;

use self::saved::{Config, Saved, WAYS, own_config};
use crate::support::{Member, Team, Tree, assert_same, changed_files, skill};

/// One of each kind of resource.
pub(crate) fn full_team() -> Team {
    let team = Team::empty();
    first_version(&team);
    team
}

fn first_version(team: &Team) {
    team.settings("sharing: {gitExclude: {enabled: false}}\n")
        .write("skills/deploy/SKILL.md", skill("deploy", "Ship it."))
        .write("skills/deploy/scripts/run.sh", "#!/bin/sh\necho run\n")
        .executable("skills/deploy/scripts/run.sh")
        .write("skills/deploy/logo.png", b"\x89PNG\0\r\n")
        .write("rules/errors.md", "Return typed errors.\n")
        .write("rules/web/style.md", "---\npaths: [\"src/*.{ts,js}\"]\n---\nUse tabs.\n")
        .write("agents/lint.yaml", "name: lint\ndescription: Lints\ninstructions: Lint the code.\ntools: [Read]\n")
        .write("commands/fix.md", "---\ndescription: Fixes\n---\nFix $ARGUMENTS: !`git diff`\n")
        .write("permissions/permissions.yaml", "deny: [Bash(rm *), Read(./.env)]\nask: [Bash(git push *)]\nallow: [Bash(make *)]\n")
        .write("culture.md", "Be kind.\n")
        .write("claudemd/stack.md", "We use Rust.\n")
        .write("docs/onboarding.md", "Welcome.\n")
        .write("team-scripts/guard.sh", "exit 0\n")
        .write("hooks/hooks.yaml", "hooks:\n- {id: guard, description: g, event: PreToolUse, command: sh ~/.teamai/team-scripts/guard.sh}\n")
        .write("mcp/mcp.yaml", "servers:\n- {name: fmt, transport: stdio, command: fmt, env: {A.B: c}}\n- {name: api, transport: http, url: 'https://example.com/mcp'}\n")
        .push();
}

/// Adds, changes and removes something of each shape: file, entry and block.
pub(crate) fn second_version(team: &Team) {
    team.write("skills/deploy/SKILL.md", skill("deploy", "Ship it slowly."))
        .remove("skills/deploy/scripts")
        .write("skills/review/SKILL.md", skill("review", "Read it."))
        .remove("rules/web")
        .write("rules/errors.md", "Return typed errors, always.\n")
        .write("rules/logs.md", "Log once.\n")
        .remove("agents/lint.yaml")
        .remove("commands/fix.md")
        .write("commands/plan-it.md", "Plan it.\n")
        .write("permissions/permissions.yaml", "deny: [Bash(git push *)]\nallow: [Bash(make *), Bash(ls *)]\n")
        .write("culture.md", "Be very kind.\n")
        .write("hooks/hooks.yaml", "hooks:\n- {id: hello, description: h, event: SessionStart, command: echo hi}\n")
        .write("mcp/mcp.yaml", "servers:\n- {name: fmt, transport: stdio, command: fmt, args: [-q]}\n- {name: db, transport: stdio, command: db}\n")
        .push();
}

/// The configs that a member has before teamai.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Own {
    None,
    /// Saved in every way but with comments, the ways dealt out in turn.
    Mixed,
    Commented,
    Symlinked,
}

pub(crate) fn all_tools() -> Vec<&'static str> {
    PROVIDERS.iter().map(|tool| tool.id()).collect()
}

fn member(team: &Team, tools: &[&str], workspace: bool) -> Member {
    let mut member = team.member(tools);
    // Beside Antigravity, it takes the program to show that Gemini CLI is installed.
    if tools.contains(&"gemini") && tools.contains(&"agy") {
        member.write("~/bin/gemini", "");
        let path = format!("{}:{}", member.path("~/bin").display(), std::env::var("PATH").unwrap());
        member = member.with("PATH", path);
    }
    if workspace { member.in_project("app") } else { member }
}

fn list<'a>(plan: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    plan[key].as_array().unwrap().iter()
}

/// The shared files that an applied plan wrote, from the home.
fn shared_files(member: &Member, plan: &Value) -> BTreeMap<PathBuf, Config> {
    let mut files = BTreeMap::new();
    for change in list(plan, "changes") {
        let path = Path::new(change["path"].as_str().unwrap());
        let inside = path.strip_prefix(&member.home).unwrap();
        let Some(entry) = change["entry"].as_str().filter(|_| !inside.starts_with(".teamai"))
        else {
            continue;
        };
        let text = || std::fs::read_to_string(path).unwrap();
        let config = || Config::like(path, &text(), entry.starts_with("block "));
        files.entry(inside.to_owned()).or_insert_with(config);
    }
    files
}

/// One member, and their home as it was before teamai.
struct Case {
    member: Member,
    original: Tree,
    own: Own,
    name: String,
}

impl Case {
    fn join(member: Member, own: Own, name: &str) -> Self {
        let original = member.tree();
        member.join(&["--no-apply"]).ok();
        Self { member, original, own, name: format!("{name}, {own:?}") }
    }

    /// Plans, applies, and checks the one against the other. Returns the plan.
    fn plan_then_apply(&self, fetch: bool) -> Value {
        let (member, case) = (&self.member, &self.name);
        let offline = || member.run(&["plan", "--offline", "--format", "json"]).json();
        let before = member.tree().delivered();
        let plan = if fetch { member.plan() } else { offline() };
        assert_same(&before, &member.tree().delivered(), &format!("{case}: planning wrote"));
        let paths = |key: &str, values: &[&str]| -> BTreeSet<PathBuf> {
            let changes = list(&plan, "changes").filter(|c| values.iter().any(|v| c[key] == *v));
            changes.map(|change| change["path"].as_str().unwrap().into()).collect()
        };
        let planned = paths("action", &["create", "update", "merge", "delete"]);
        assert!(!planned.is_empty(), "{case}");
        // Only a JSON file with comments may be left, and only for a tool that refuses it too or
        // whose JSON5 is the member's to edit.
        let held = paths("action", &["hold"]);
        let refused = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "json");
        assert!(
            held.iter().all(|path| self.own == Own::Commented && refused(path)),
            "{case}: {held:?} {:#}",
            plan["problems"]
        );

        let fails = held != paths("reason", &["by_hand"]);
        member.run(&["apply", "--yes", "--offline"]).exits(i32::from(fails));
        let written = changed_files(&before, &member.tree().delivered());
        assert_eq!(written, planned, "{case}: written against planned");
        let again = offline();
        let pending: Vec<_> = list(&again, "changes").filter(|c| c["action"] != "hold").collect();
        assert!(pending.is_empty(), "{case}: second plan {:#}", json!(pending));

        assert_eq!(again["tools"], plan["tools"], "{case}: another tool looks installed");
        for home in PROVIDERS.iter().map(|tool| member.home.join(tool.usual_home())) {
            // `~/.agents` is shared, and marked when teamai makes it.
            let made = home.exists() && !self.original.0.contains_key(&home);
            assert!(!made || home.join(".teamai").exists(), "{case}: created {home:?}");
        }
        plan
    }

    /// A member with no configs, after the first apply, and the plan of that.
    fn fresh(team: &Team, tools: &[&str], workspace: bool) -> (Self, Value) {
        let name = if let [tool] = tools { tool } else { "together" };
        let case = Self::join(member(team, tools, workspace), Own::None, name);
        let plan = case.plan_then_apply(false);
        assert_eq!(plan["tools"], json!(tools), "{name}");
        assert_nothing_is_dropped(&plan, name);
        (case, plan)
    }

    fn uninstall(self) {
        self.member.run(&["uninstall", "--force"]).ok();
        assert_same(&self.original, &self.member.tree(), &format!("{}: uninstalled", self.name));
    }
}

/// Each resource of the first version reaches each tool, or the plan says that it does not.
fn assert_nothing_is_dropped(plan: &Value, case: &str) {
    let resources = [
        "skill.deploy",
        "rule.errors",
        "rule.web/style",
        "agent.lint",
        "command.fix",
        "hook.guard",
        "mcp.fmt",
        "mcp.api",
        "instructions.culture",
        "instructions.claudemd",
        "permission.deny.Bash(rm *)",
        "permission.allow.Bash(make *)",
    ];
    for tool in list(plan, "tools") {
        for resource in resources {
            let about = |item: &&Value| {
                item["resource"] == resource && list(item, "tools").any(|other| other == tool)
            };
            let delivered = list(plan, "changes").filter(about).any(|c| c["action"] == "create");
            let named = list(plan, "notices").filter(about).any(|n| n["skipped"] == true);
            assert!(delivered != named, "{case}: {resource} in {tool}: delivered is {delivered}");
        }
    }
}

/// All the tools at once, through two versions of the team, with each kind of configs.
fn together(workspace: bool) {
    let (team, tools) = (full_team(), all_tools());
    let (fresh, plan) = Case::fresh(&team, &tools, workspace);
    let files = shared_files(&fresh.member, &plan);
    let mut cases = vec![fresh];
    for own in [Own::Mixed, Own::Commented, Own::Symlinked] {
        let member = member(&team, &tools, workspace);
        for (index, (path, config)) in files.iter().enumerate() {
            let saved = match own {
                Own::Mixed => WAYS[index % (WAYS.len() - 1)],
                Own::Commented => Saved::Commented,
                Own::None | Own::Symlinked => Saved::Plain,
            };
            let (name, linked) = (format!("~/{}", path.display()), own == Own::Symlinked);
            let real = if linked { format!("~/dotfiles/{index}") } else { name.clone() };
            member.write(&real, own_config(config, saved));
            let mode = std::fs::Permissions::from_mode(0o640);
            std::fs::set_permissions(member.path(&real), mode).unwrap();
            linked.then(|| member.link(&name, &real));
        }
        let case = Case::join(member, own, "together");
        case.plan_then_apply(false);
        cases.push(case);
    }
    if workspace {
        // Here the others share `~/.agents` without it being a tool's home.
        let others: Vec<_> = tools.into_iter().filter(|tool| *tool != "agents").collect();
        cases.push(Case::fresh(&team, &others, workspace).0);
    }
    second_version(&team);
    for mut case in cases {
        case.name += ", second version";
        case.plan_then_apply(true);
        case.uninstall();
    }
}

fn alone(workspace: bool) {
    let team = full_team();
    for tool in all_tools() {
        Case::fresh(&team, &[tool], workspace).0.uninstall();
    }
}

#[test]
fn each_provider_keeps_the_contract_in_the_user_scope() {
    alone(false);
}

#[test]
fn each_provider_keeps_the_contract_in_a_workspace() {
    alone(true);
}

#[test]
fn all_providers_keep_it_together_in_the_user_scope() {
    together(false);
}

#[test]
fn all_providers_keep_it_together_in_a_workspace() {
    together(true);
}
