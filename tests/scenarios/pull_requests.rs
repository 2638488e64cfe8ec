//! `plan --base` through the binary. The plan's own cases are tests of `teamai-review`.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team, Tree, assert_same, skill};

const ROLES: &str = "roles:
  - { id: back, resources: { skills: [back], knowledge: [back], agents: [back], hooks: [back] } }
  - { id: front, resources: { skills: [front] } }
";
const AGENT: &str = "name: helper\ndescription: Helps\ninstructions: Help.\nmodel: strong\n";

fn hooks(command: &str) -> String {
    let command = json!(command);
    format!(
        "hooks:\n  - {{ id: guard, description: Guards, event: PreToolUse, matcher: Bash, command: {command} }}\n"
    )
}

fn team(files: &[(&str, &str)]) -> Team {
    let (deploy, style) = (skill("deploy", "Ship it."), skill("style", "Lint it."));
    let usual = [
        ("manifest/roles.yaml", ROLES),
        ("skills/back/deploy/SKILL.md", &deploy),
        ("skills/front/style/SKILL.md", &style),
        ("rules/errors.md", "Name the cause.\n"),
    ];
    Team::with(&[&usual[..], files].concat())
}

/// Someone with no install and no tools, in the team's checkout.
fn ci(team: &Team) -> Member {
    let mut member = team.member(&[]);
    member.cwd = team.work.clone();
    member
}

fn review(team: &Team, flags: &[&str]) -> Output {
    ci(team).run(&[&["plan", "--base", "main"], flags].concat())
}

fn plan(team: &Team) -> Value {
    review(team, &["--json"]).json()
}

fn words(list: &Value) -> String {
    let list = list.as_array().into_iter().flatten();
    list.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(",")
}

/// Each change as "action resource roles/projects".
fn changes(plan: &Value) -> Vec<String> {
    let line = |change: &Value| {
        let [action, resource] = ["action", "resource"].map(|key| change[key].as_str().unwrap());
        format!("{action} {resource} {}/{}", words(&change["roles"]), words(&change["projects"]))
    };
    plan["changes"].as_array().unwrap().iter().map(line).collect()
}

fn risks(plan: &Value) -> Vec<String> {
    let line = |risk: &Value| {
        format!("{} {}", risk["kind"].as_str().unwrap(), risk["resource"].as_str().unwrap_or("-"))
    };
    plan["risks"].as_array().unwrap().iter().map(line).collect()
}

fn commit(team: &Team) {
    team.git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Propose"]);
}

#[test]
fn it_needs_no_install_and_writes_nothing() {
    let team = team(&[]);
    team.write("rules/errors.md", "Name the cause and the fix.\n").write("rules/new.md", "New.\n");
    team.remove("skills/back/deploy");
    let ci = ci(&team);
    let before = Tree::of(&team.root);
    let plan = ci.run(&["plan", "--base", "main", "--format", "json"]).ok().json();
    assert_same(&before, &Tree::of(&team.root), "a plan");
    assert_eq!(
        changes(&plan),
        [
            "delete skill.deploy back/",
            "update rule.errors back,front/",
            "create rule.new back,front/"
        ]
    );
    assert_eq!(plan["format_version"], 1);
    assert_eq!(plan["changes"][1]["everyone"], true);
    assert_eq!(plan["changes"][1]["source"]["path"], "rules/errors.md");
}

#[test]
fn only_what_the_branch_did_counts_and_the_head_can_be_named() {
    let team = team(&[]);
    team.git(&["switch", "--quiet", "--create", "topic"]);
    commit(team.write("rules/mine.md", "Mine.\n"));
    team.git(&["switch", "--quiet", "main"]);
    commit(team.write("rules/theirs.md", "Theirs.\n"));
    team.write("rules/uncommitted.md", "Not yet.\n");
    let elsewhere = team.member(&[]);
    let repo = team.work.join("rules");
    let flags = ["plan", "--base", "main", "--head", "topic", "--json", "--repo"];
    let plan = elsewhere.run(&[&flags[..], &[repo.to_str().unwrap()]].concat()).ok().json();
    assert_eq!(changes(&plan), ["create rule.mine back,front/"]);
}

#[test]
fn every_kind_of_risk_comes_first() {
    let limited = format!("{AGENT}tools: [Read]\n");
    let team = team(&[("agents/helper.yaml", &limited), ("team-scripts/a.sh", "echo old\n")]);
    team.settings(
        "packages:\n  npm: [{ name: prettier }]\nscripts: { postPull: { path: p.js } }\n",
    );
    team.write("p.js", "console.log('pulled')\n").write("team-scripts/a.sh", "echo new\n");
    team.write("hooks/hooks.yaml", hooks("sh ~/.teamai/team-scripts/a.sh"));
    team.write("agents/helper.yaml", limited.replace("[Read]", "[Read, Bash]"));
    team.write("env/secrets.yaml", "secrets:\n  - { key: TOKEN, url: https://example.com/get }\n");
    team.write(
        "env/env.yaml",
        "variables:\n  - { key: NODE_OPTIONS, value: --require x }\n  - { key: COLOR, value: red }\n",
    );
    team.write(
        "mcp/mcp.yaml",
        "servers:
  - { name: local, transport: stdio, command: serve, args: [--all] }
  - { name: far, transport: http, url: https://far.example.com/mcp, headers: { A: 'Bearer ${TOKEN}' } }
",
    );
    team.write("rules/errors.md", "Name\u{200b} the cause\u{e0041}.\n");
    team.write("rules/family.md", "Be kind 👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\n");
    let plan = plan(&team);
    assert_eq!(
        risks(&plan),
        [
            "hidden_text rule.errors",
            "hook hook.guard",
            "mcp_command mcp.local",
            "package package.prettier",
            "env env.NODE_OPTIONS",
            "script script.a.sh",
            "script script.postPull",
            "unpinned package.prettier",
            "mcp_host mcp.far",
            "agent_tools agent.helper",
        ]
    );
    let running = plan["changes"].as_array().unwrap().iter().filter(|c| c["runs_code"] == true);
    assert_eq!(running.count(), 6);
    assert_eq!(plan["secrets"][0]["needed_by"], json!(["mcp.far"]));
    let page = review(&team, &["--format", "markdown", "--agent", "claude,codex,opencode"]).ok();
    insta::assert_snapshot!(page.to_string());
}

#[test]
fn a_shallow_checkout_gets_a_command_that_works() {
    let team = team(&[]);
    team.git(&["switch", "--quiet", "--create", "topic"]);
    commit(team.write("rules/a.md", "A.\n"));
    commit(team.write("rules/b.md", "B.\n"));
    team.git(&["push", "--quiet", team.remote.to_str().unwrap(), "topic"]);
    let url = format!("file://{}", team.remote.display());
    for whole in ["--single-branch", "--no-single-branch"] {
        let ci = team.member(&[]).at("~/ci");
        ci.git(&["clone", "--quiet", "--depth=1", whole, "--branch=topic", &url, "."]);
        let refused = ci.run(&["plan", "--base", "origin/main", "--detailed-exitcode"]).exits(1);
        let command = refused.stderr.split_once("git fetch").unwrap().1.trim();
        let mut fetch = ci.program("sh");
        fetch.args(["-c", &format!("git fetch {command}")]);
        ci.finish(fetch, None).ok();
        ci.run(&["plan", "--base", "origin/main"]).ok().says("2 to add");
    }
}

#[test]
fn gates_and_exit_codes() {
    let team = team(&[]);
    review(&team, &["--detailed-exitcode", "--deny", "*"]).ok().says("Plan: no changes.");
    team.write("rules/back/new.md", "New.\n");
    review(&team, &["--detailed-exitcode", "--deny", "runs-code", "--deny", "delete"]).exits(2);
    review(&team, &["--detailed-exitcode", "--deny", "rule.*"]).exits(1).says("rule.back/new");
    review(&team, &["--role", "front", "--deny", "rule.*"]).ok();
    review(&team, &["--deny", "runs_code"]).exits(1).says("did you mean `runs-code`?");
    review(&team, &["--deny", "hooks.*"]).exits(1).says("did you mean `hook.*`?");
    review(&team, &["--role", "bak"]).exits(1).says("Did you mean `back`?");
    ci(&team).run(&["plan", "--base", "nowhere"]).exits(1).says("no revision `nowhere`");
    ci(&team).run(&["plan", "--role", "back"]).exits(1).says("--base");
    team.member(&[]).run(&["plan", "--base", "main"]).exits(1).says("--repo DIR");
    team.write("hooks/hooks.yaml", hooks("true"));
    let output = review(&team, &["--json", "--deny", "runs-code"]).exits(1);
    assert_eq!(risks(&output.json()), ["hook hook.guard"]);
    team.write("hooks/hooks.yaml", "hooks:\n  - id: [\n");
    review(&team, &["--json", "--detailed-exitcode"]).exits(1).says("hooks/hooks.yaml:");
}

#[test]
fn a_credential_is_in_no_form_of_the_plan() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let team = team(&[]);
    team.write("rules/errors.md", format!("Name the cause.\nUse {token}\u{200b}\n"));
    team.write("hooks/hooks.yaml", hooks(&format!("notify --token {token}")));
    team.write(
        "env/env.yaml",
        format!("variables:\n  - {{ key: NPM_CONFIG_KEY, value: {token} }}\n"),
    );
    team.write(
        "mcp/mcp.yaml",
        format!("servers:\n  - {{ name: a, transport: http, url: 'https://a.example/?key={token}', headers: {{ A: 'Bearer {token}' }} }}\n"),
    );
    for format in ["text", "markdown", "json"] {
        review(&team, &["--format", format, "-v"]).says("hook.guard").omits(&token[4..20]);
    }
}
