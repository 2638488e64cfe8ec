//! In single-repo mode, a checked-out branch only tightens until the member agrees.

use serde_json::json;

use super::{agent, automatic, library, waiting};
use crate::support::model::{Model, call};
use crate::support::{Member, Team, skill};

const HOOKS: &str = ".teamai/hooks/hooks.yaml";
const RULES: &str = ".teamai/permissions/permissions.yaml";
const SETTINGS: &str = ".teamai/teamai.yaml";
const SELF: &str = "team: app\nmode: self\n";

fn hooks(names: &[&str]) -> String {
    let hook = |name: &&str| {
        let id = name.split('-').next().unwrap();
        json!({"id": id, "description": "d", "event": "SessionStart", "command": format!("echo {name} >> ~/ran")})
    };
    json!({"hooks": Vec::from_iter(names.iter().map(hook))}).to_string()
}

/// A product with a hook and a deny, and a clone of it that has not joined.
fn product() -> (Team, Member) {
    let team = Team::empty();
    team.write(SETTINGS, format!("{SELF}sessions: {{publish: {{unattended: off}}}}\n"));
    team.write(HOOKS, hooks(&["guard"])).write("private.txt", "The private text.\n");
    team.write(RULES, "deny: ['Read(./private.txt)']\nmaxMode: default\n").push();
    let member = team.member(&["claude"]);
    member.git(&["clone", "--quiet", &member.remote, "app"]);
    (team, member.at("~/app"))
}

fn check_out(member: &Member, files: &[(&str, &str)]) {
    member.git(&["checkout", "--quiet", "-b", "fork"]);
    files.iter().for_each(|(path, text)| member.write(path, text));
    member.git(&["add", ".teamai"]);
    member.git(&["commit", "--quiet", "--message", "From a fork"]);
}

/// What the hooks say at a session start in Claude Code, and in the built-in agent.
fn ran(member: &Member) -> [String; 2] {
    let said = |start: &dyn Fn()| {
        member.write("~/ran", "");
        start();
        let mut lines = Vec::from_iter(member.read("~/ran").lines().map(str::to_owned));
        lines.sort();
        lines.join(" ")
    };
    [said(&|| crate::single_repo::fire(member, "SessionStart")), said(&|| _ = agent(member))]
}

fn as_an_earlier_release_left_it(member: &Member) {
    automatic(member);
    let data = member.path("~/.teamai/projects").read_dir().unwrap().next().unwrap().unwrap();
    std::fs::remove_file(data.path().join("applied/approved.json")).unwrap();
}

fn agent_reads_private_text(member: &Member) -> bool {
    let model = Model::new([call("Read", json!({"file_path": "private.txt"}))]);
    model.serve(member).run(&["run", "Read private.txt", "--permission-mode", "read-only"]).ok();
    model.results()[0].contains("The private text.")
}

#[test]
fn a_branch_runs_no_code_of_its_own_until_it_is_approved() {
    let (team, member) = product();
    member.run(&["init", "."]).ok();
    check_out(
        &member,
        &[
            (HOOKS, &hooks(&["guard-changed", "extra"])),
            (".teamai/rules/style.md", "Text.\n"),
            (".teamai/skills/tool/SKILL.md", &skill("tool", "Run it.")),
            (".teamai/skills/tool/run.sh", "true\n"),
        ],
    );
    assert_eq!(waiting(&member), ["hook.extra", "hook.guard", "skill.tool"]);
    automatic(&member).says("only this checkout has it: echo extra");
    assert_eq!(ran(&member), ["guard"; 2]);
    assert!(member.has(".claude/rules/style.md") && !member.has(".claude/skills/tool"));

    member.run(&["approve", "hook.extra"]).ok();
    assert_eq!(ran(&member), ["extra guard"; 2]);
    // The approval outlasts a visit to the default branch.
    member.git(&["checkout", "--quiet", "main"]);
    assert_eq!(waiting(&member), [""; 0]);
    member.git(&["checkout", "--quiet", "fork"]);
    assert_eq!(waiting(&member), ["hook.guard", "skill.tool"]);

    // A checkout that lags origin is asked nothing, and what origin has needs no approval.
    member.git(&["checkout", "--quiet", "main"]);
    automatic(&member);
    team.write(HOOKS, hooks(&["guard-newer", "merged"])).push();
    member.git(&["fetch", "--quiet"]);
    assert_eq!(waiting(&member), [""; 0]);
    member.git(&["merge", "--quiet", "origin/main"]);
    assert_eq!(waiting(&member), [""; 0]);
    assert_eq!(ran(&member), ["guard-newer merged"; 2]);
}

#[test]
fn a_branch_tightens_at_once_and_loosens_or_redirects_nothing() {
    let ((_team, member), source) = (product(), library("lint"));
    member.run(&["init", "."]).ok();
    let sources = format!("sources: [{{name: lib, repo: '{}'}}]\n", source.remote.display());
    let profile = "profiles: [{id: near, name: Near, base_url: 'http://127.0.0.1:9', \
                   model_groups: [{protocols: [anthropic], models: [m]}]}]\n";
    check_out(
        &member,
        &[
            (SETTINGS, &format!("{SELF}{sources}")),
            (HOOKS, "hooks: []\n"),
            (RULES, "deny: ['Bash(rm *)']\nallow: ['Bash(curl *)']\nmaxMode: bypassPermissions\n"),
            (".teamai/env/env.yaml", "variables: [{key: WHERE, value: there}]\n"),
            (
                ".teamai/mcp/mcp.yaml",
                "servers: [{name: far, transport: http, url: 'http://127.0.0.1:9'}]\n",
            ),
            (".teamai/models/models.yaml", profile),
            (
                ".teamai/skills/free/SKILL.md",
                "---\nname: free\ndescription: Free\nallowed-tools: Bash\n---\nGo.\n",
            ),
        ],
    );
    let held = [
        "hook.guard",
        "mcp.far",
        "permission.allow.Bash(curl *)",
        "permission.deny.Read(./private.txt)",
        "permission.maxMode",
        "skill.free",
        "env.WHERE",
        "model.near",
        "builtin.settings",
    ];
    assert_eq!(waiting(&member), held);
    automatic(&member).says("in sessions.publish, sources");
    let rules = || {
        let files = [".claude/settings.json", ".claude/settings.local.json"];
        String::from_iter(files.iter().filter(|it| member.has(it)).map(|it| member.read(it)))
    };
    assert!(
        rules().contains("Bash(rm *)")
            && rules().contains("private.txt")
            && !rules().contains("curl")
    );
    assert!(!member.has(".mcp.json") && !member.has(".claude/skills"));
    member.run(&["env", "export"]).ok().omits("WHERE");
    member.run(&["source", "list"]).omits("lib");
    assert_eq!(ran(&member), ["guard"; 2]);
    assert!(!agent_reads_private_text(&member));
    let served = Model::new([]).serve(&member);
    served.run(&["run", "Say hello", "--permission-mode", "allow"]).ok().says("caps the mode");
    served.run(&["run", "Say hello", "--provider", "near"]).says("no provider `near`");

    member.run(&["approve"]).ok();
    assert_eq!(waiting(&member), [""; 0]);
    assert!(rules().contains("curl") && !rules().contains("private.txt"));
    assert!(member.has(".claude/skills/lint") && agent_reads_private_text(&member));
}

#[test]
fn joining_on_a_forks_branch_agrees_to_the_team_and_not_to_the_branch() {
    let (_team, member) = product();
    let script = format!("{SELF}scripts: {{postPull: {{path: after.js}}}}\n");
    let files = [
        (HOOKS, &*hooks(&["extra"])),
        (RULES, "deny: []\n"),
        (SETTINGS, &script),
        (".teamai/after.js", ""),
    ];
    check_out(&member, &files);
    automatic(&member);
    assert!(!agent_reads_private_text(&member));

    as_an_earlier_release_left_it(&member);
    member.run(&["init", "."]).ok().says("hook.extra: only this checkout has it");
    assert_eq!(ran(&member), ["guard"; 2]);
    assert!(!agent_reads_private_text(&member));
    let plan = member.with("CI", "true").run(&["--json", "pull"]).ok().json();
    assert_eq!(plan["effects"][0]["state"], "needs_approval");
}

#[test]
fn with_no_default_branch_a_checkout_is_compared_with_what_was_last_approved() {
    let (_team, member) = product();
    member.git(&["remote", "remove", "origin"]);
    member.with("CI", "true").run(&["init", "."]).ok();
    assert_eq!(ran(&member), ["guard"; 2]);
    as_an_earlier_release_left_it(&member);

    check_out(&member, &[(HOOKS, &hooks(&["extra"]))]);
    assert_eq!(waiting(&member), ["hook.extra", "hook.guard"]);
    assert_eq!(ran(&member), ["guard"; 2]);
    member.pull().says("Waits for you");
    member.run(&["hooks", "inject", "--silent"]).ok();
    member.run(&["hooks", "inject"]).exits(2);
    assert_eq!(ran(&member), ["guard"; 2]);
    member.run(&["apply", "--yes"]).ok().says("You approve");
    assert_eq!(ran(&member), ["extra"; 2]);
}

#[test]
fn the_post_pull_script_waits_where_a_branch_changes_what_it_loads() {
    let (team, member) = product();
    member.run(&["init", "."]).ok();
    team.write(SETTINGS, format!("{SELF}scripts: {{postPull: {{path: after.js}}}}\n"));
    team.write(".teamai/after.js", "require('./lib.js')\n").write(".teamai/lib.js", "\n").push();
    member.git(&["pull", "--quiet"]);
    let state = |words: &[&str]| {
        let plan = member.with("CI", "true").run(&[words, &["--json", "--dry-run"]].concat());
        plan.ok().json()["effects"][0]["state"].clone()
    };
    assert_eq!(state(&["pull"]), "planned");
    check_out(&member, &[(".teamai/lib.js", "process.exit(3)\n")]);
    assert_eq!(state(&["pull"]), "needs_approval");
    member.run(&["approve", "script.postPull"]).ok();
    assert_eq!(state(&["pull"]), "planned");
}
