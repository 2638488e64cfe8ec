//! `validate` and `review --branch`.

use serde_json::Value;

use crate::support::{Member, Output, Team, assert_same, skill};

const ROLES: &str = "roles:\n  - id: web\n    resources: { skills: [web], knowledge: [web] }\n";
const MISSPELT_HOOK: &str = "hooks:\n  - id: a\n    event: PreToolUze\n    command: 'true'\n";

/// Someone whose working directory is the team's checkout.
fn author(team: &Team) -> Member {
    team.member(&[]).at(team.work.to_str().unwrap())
}

/// Each finding as "level check path:line:column".
fn places(output: &Output) -> Vec<String> {
    let place = |finding: &Value| {
        let [level, check, path] =
            ["level", "check", "path"].map(|key| finding[key].as_str().unwrap());
        let numbers = ["line", "column"].iter().filter_map(|key| finding[key].as_u64());
        format!(
            "{level} {check} {path}{}",
            numbers.map(|number| format!(":{number}")).collect::<String>()
        )
    };
    output.json()["findings"].as_array().unwrap().iter().map(place).collect()
}

#[track_caller]
fn finds(files: &[(&str, &str)], expected: &[&str]) -> Output {
    let output = author(&Team::with(files)).run(&["validate", "--json"]);
    assert_eq!(places(&output), expected, "\n{output}");
    output.exits(expected.iter().any(|place| place.starts_with("fail")).into())
}

#[test]
fn the_example_team_is_clean_and_nothing_is_written() {
    let team = Team::empty();
    let member = team.member(&[]);
    let before = member.tree();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/example-team");
    assert_eq!(
        member.run(&["validate", "--repo", example]).ok().stdout,
        "The team repo is valid.\n"
    );
    assert_same(&before, &member.tree(), "validate");
}

#[test]
fn every_slip_is_an_error_with_its_place_and_a_suggestion() {
    let output = finds(
        &[
            (
                "teamai.yaml",
                "team: t\nsharing:\n  hooks: { autoAply: false }\n  rules: { enforced: [stlye, style] }\nsessions:\n  publish: { attended: aks }\n",
            ),
            ("manifest/roles.yaml", ROLES),
            ("rules/web/style.md", "Be brief.\n"),
            ("skills/web/deploy/SKILL.md", &skill("deploy", "Go.")),
            ("tags.yaml", "skills:\n  depoly: [ops]\n"),
            (
                "hooks/hooks.yaml",
                &format!(
                    "{MISSPELT_HOOK}    tools: [cluade]\n    roles: [wbe]\n  - {{ id: b, event: PreToolUse, matcher: Bsah, command: x }}\n"
                ),
            ),
            ("mcp/mcp.yml", "servers: []\n"),
        ],
        &[
            "fail spelling hooks/hooks.yaml:3:12",
            "fail spelling hooks/hooks.yaml:5:13",
            "fail spelling hooks/hooks.yaml:6:13",
            "fail spelling hooks/hooks.yaml:7:42",
            "fail structure mcp/mcp.yml",
            "fail references tags.yaml:2:3",
            "fail spelling teamai.yaml:3:12",
            "fail references teamai.yaml:4:23",
            "fail sessions teamai.yaml:6:24",
        ],
    );
    ["PreToolUse", "claude", "web", "Bash", "deploy", "autoApply", "style", "ask"]
        .iter()
        .fold(output, |output, word| output.says(&format!("did you mean `{word}`?")));
}

#[test]
fn skills_follow_the_standard_and_must_reach_someone() {
    let links = "[a](notes.md#top) [b](<my notes.md>) [c](my%20notes.md) [d](https://a.example)\n`[e](code.md)` [f](ntoes.md)";
    finds(
        &[
            ("manifest/roles.yaml", ROLES),
            ("skills/lonely/SKILL.md", &skill("lonely", "Go.")),
            ("skills/tagged/SKILL.md", &skill("tagged", "Go.")),
            ("tags.yaml", "skills: { tagged: [ops] }\n"),
            ("skills/ops/deploy/SKILL.md", &skill("deploy", "Go.")),
            ("skills/web/Odd_name/SKILL.md", "---\nname: Odd_name\ndescription: Short\n---\n"),
            ("skills/web/bare/SKILL.md", "Go.\n"),
            ("skills/web/empty/notes.md", "Go.\n"),
            ("skills/web/links/SKILL.md", &skill("links", links)),
            ("skills/web/links/notes.md", ""),
            ("skills/web/links/my notes.md", ""),
            ("skills/web/pg/SKILL.md", &skill("pg-tuning", "Go.")),
        ],
        &[
            "warn reach skills/lonely/SKILL.md",
            "fail structure skills/ops/deploy/SKILL.md",
            "warn format skills/web/Odd_name/SKILL.md:2:7",
            "warn format skills/web/Odd_name/SKILL.md:3:14",
            "fail format skills/web/bare/SKILL.md:1:1",
            "fail structure skills/web/empty",
            "warn format skills/web/links/SKILL.md:7:16",
            "fail naming skills/web/pg/SKILL.md:2:7",
        ],
    )
    .says("did you mean `notes.md`?");
}

#[test]
fn a_clash_fails_within_one_role_and_warns_for_a_mix() {
    let variable = "variables: [{ key: A, value: b }]\n";
    finds(
        &[
            (
                "manifest/roles.yaml",
                "roles: [{ id: web, resources: { skills: [a, b], env: [a] } }]\n",
            ),
            ("manifest/projects.yaml", "projects: [{ id: shop, resources: { env: [b] } }]\n"),
            ("skills/a/x/SKILL.md", &skill("x", "Go.")),
            ("skills/b/x/SKILL.md", &skill("x", "Go.")),
            ("env/env.yaml", variable),
            ("env/a/env.yaml", variable),
            ("env/b/env.yaml", variable),
        ],
        &["warn duplicates env/a/env.yaml:1:13", "fail duplicates skills/a/x/SKILL.md"],
    )
    .says("role `web` and project `shop` gets both");
}

#[test]
fn a_bad_relation_fails_and_a_missing_target_warns() {
    let team = Team::with(&[
        ("teamwiki/evidence/code/shop/cart.md", "Cart\n"),
        (
            "rules/a.md",
            "---\nrelated:\n  maps_to: [teamwiki/evidence/code/shop/cart, teamwiki/gone.md]\n  REFERENCES: [rules/a.md, docs/b, docs/gone, learnings/any]\n---\nA\n",
        ),
        ("docs/b.md", "B\n"),
    ]);
    let mut expected = vec![
        "warn related rules/a.md:3:47",
        "warn related rules/a.md:4:16",
        "warn related rules/a.md:4:36",
    ];
    assert_eq!(places(&author(&team).run(&["validate", "--json"]).ok()), expected);

    team.write(
        "docs/b.md",
        "---\nrelated:\n  SUPERSEDES: rules/a.md\n  REPLACES: docs/c.md\n---\n",
    )
    .push();
    expected.splice(0..0, ["fail related docs/b.md:3:15", "fail related docs/b.md:4:3"]);
    assert_eq!(
        places(&author(&team).run(&["review", "--branch", "main", "--json"]).exits(1)),
        expected
    );
    team.member(&["claude"]).joined();
}

#[test]
fn hooks_servers_and_agents_need_what_they_name_and_the_policy_on_their_side() {
    finds(
        &[
            ("teamai.yaml", "sharing:\n  hooks: { requireTeamScripts: true }\n  mcp: { allowedHosts: ['*.corp'] }\n"),
            ("team-scripts/guard.sh", "exit 0\n"),
            ("hooks/hooks.yaml", "hooks:\n- { id: a, event: Stop, command: sh ~/.teamai/team-scripts/guard.sh }\n- { id: b, event: Stop, command: sh ~/.teamai/team-scripts/gaurd.sh }\n- { id: c, event: Stop, command: echo hi }\n- { id: d, event: Stop, command: ~/.teamai/team-scripts/guard.sh }\n"),
            ("env/env.yaml", "variables:\n- { key: HOST, value: mcp.corp }\n- { key: bash_env, value: x }\n"),
            ("env/secrets.yaml", "secrets: [{ key: TOKEN }]\n"),
            ("mcp/mcp.yaml", "servers:\n- { name: a, transport: http, url: 'https://${HOST}/${TOKEN}' }\n- { name: b, transport: http, url: 'https://other.example' }\n- { name: c, transport: stdio, command: x, args: ['${HOME}', '${TOKNE}'] }\n"),
            ("agents/a.yaml", "name: a\ndescription: d\ninstructions: i\nmodel: fast\n"),
        ],
        &[
            "fail models agents/a.yaml",
            "fail env env/env.yaml:3:10",
            "fail references hooks/hooks.yaml:3:3",
            "fail policy hooks/hooks.yaml:4:3",
            "warn references hooks/hooks.yaml:5:3",
            "fail policy mcp/mcp.yaml:3:3",
            "fail references mcp/mcp.yaml:4:3",
        ],
    )
    .says("did you mean `guard.sh`?")
    .says("did you mean `TOKEN`?");
}

#[test]
fn model_profiles_are_checked() {
    let profiles = "profiles:\n- id: a\n  base_url: https://llm.corp/v1\n  api_key: hunter\n  colour: red\n  model_groups:\n  - { protocols: [antropic], models: [m, m] }\n";
    finds(
        &[("models/models.yaml", profiles)],
        &[
            "fail models models/models.yaml:3:13",
            "fail models models/models.yaml:4:12",
            "fail spelling models/models.yaml:5:3",
            "fail spelling models/models.yaml:7:19",
            "fail duplicates models/models.yaml:7:42",
        ],
    )
    .omits("hunter");
}

#[test]
fn a_credential_fails_without_being_shown_and_an_example_passes() {
    let random = "q7Rw2LmZ9xTb4KpV8nYc3HdJ6sFg1AeU5oXi";
    let key = format!(
        "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\n",
        "PRIVATE KEY",
        &random.repeat(2)[..64]
    );
    let harmless = "API_KEY=your-key-here\npassword: hunter2\nghp_xxxxxxxxxxxxxxxxxxxxxxxx\npostgres://app:secret@10.0.0.5/db at db.internal\ntoken = response.data.oauth2_token\n";
    let team = Team::with(&[
        ("docs/a.md", &format!("Use\nghp_{random} to log in.\n")),
        ("docs/certificate.pem", &key.replace("PRIVATE KEY", "CERTIFICATE")),
        ("docs/examples.md", harmless),
        ("docs/key.pem", &key),
        ("env/env.yaml", &format!("variables:\n- key: DB_PASSWORD\n  value: {random}\n")),
    ]);
    let author = author(&team);
    assert_eq!(
        places(&author.run(&["validate", "--json"])),
        ["fail leaks docs/a.md:2:1", "fail leaks docs/key.pem:2:1", "fail leaks env/env.yaml:3:10"]
    );
    for format in ["text", "json", "github", "sarif"] {
        author.run(&["validate", "--format", format]).exits(1).omits(&random[..8]);
    }
}

#[test]
fn what_pasting_adds_is_named() {
    let team = Team::with(&[
        ("agents/a.md", "---\ndescription: Reviews\ntools:\u{a0}Read\n---\nGo.\n"),
        ("env/env.yaml", "variables:\n  - key:\u{a0}A\n    value: b\n"),
        ("tags.yaml", "```yaml\nskills: {}\n```\n"),
    ]);
    author(&team)
        .run(&["validate"])
        .exits(1)
        .says("line 3 has U+00A0")
        .says("line 2 has U+00A0")
        .says("a Markdown code fence")
        .says("3 errors");
}

#[test]
fn hidden_characters_warn_and_emoji_do_not() {
    let text = "\u{feff}👩\u{200d}💻 ⚠\u{fe0f}\r\né\u{200b}b\u{202e}\r\n";
    finds(&[("rules/a.md", text)], &["warn hidden rules/a.md:2:2"])
        .says("2 invisible characters, starting with U+200B");
}

#[test]
fn annotations_and_sarif_escape_paths_and_carry_the_prefix() {
    let team = Team::empty();
    let member = team.member(&[]).in_project("shop");
    member.write(".teamai/teamai.yaml", "team: t\nmode: self\n");
    member.write(".teamai/rules/a, 100%: b.md", "---\nrelated:\n  \"x\\n::y%[{\": docs/a\n---\n");
    member.write("docs/product.md", "Not the team's\u{200b}.\n");
    let inside = member.at("src");

    assert_eq!(
        inside.run(&["validate", "--format", "github"]).exits(1).stdout,
        "::error file=.teamai/rules/a%2C 100%25%3A b.md,line=3,col=3,title=teamai related::\
         .teamai/rules/a, 100%25: b.md:3:3: `related` has the unknown relation `x\\n::y%25[{`%0A\
         help: use one of `MAPS_TO`, `REFERENCES`, `SUPERSEDES`, `CONFLICTS_WITH`\n1 error, 0 warnings.\n"
    );
    let sarif = inside.run(&["validate", "--format", "sarif"]).exits(1).json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!((&sarif["version"], &result["level"]), (&"2.1.0".into(), &"error".into()));
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], result["ruleId"]);
    assert!(result["message"]["text"].as_str().unwrap().contains("%\\[{{"));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], ".teamai/rules/a%2C%20100%25%3A%20b.md");
    assert_eq!(place["region"]["startLine"], 3);
}

#[test]
fn review_reads_the_branch_and_validate_the_working_tree() {
    let team = Team::with(&[]);
    team.git(&["switch", "--quiet", "--create", "topic"]);
    team.write("hooks/hooks.yaml", MISSPELT_HOOK).git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Add a hook"]);
    team.git(&["push", "--quiet", team.remote.to_str().unwrap(), "topic"]);
    team.git(&["switch", "--quiet", "main"]);
    let report = "[review] branch topic: 1 fail, 0 warn, 0 info\n\
                  ✖ [spelling] hooks/hooks.yaml:3:12: unknown event `PreToolUze`\n  help: did you mean `PreToolUse`?\n";

    let author = author(&team);
    assert_eq!(author.run(&["review", "--branch", "topic"]).exits(1).stdout, report);
    author.run(&["review", "--branch", "nope"]).exits(1).says("has no revision `nope`");
    author.run(&["validate"]).ok();
    team.write("hooks/hooks.yaml", MISSPELT_HOOK);
    author.run(&["validate"]).exits(1).says("1 error, 0 warnings.");
    author.run(&["review", "--branch", "main"]).ok();

    let member = team.member(&["claude"]);
    member.run(&["validate"]).exits(1).says("--repo DIR");
    assert_eq!(
        member.run(&["review", "--branch", "topic", "--repo", &member.remote]).stdout,
        report
    );
    let member = member.joined();
    assert_eq!(member.run(&["review", "--branch", "topic"]).exits(1).stdout, report);
    member.run(&["review", "--branch", "nope"]).exits(1).says("has no branch `nope`");
    member.run(&["validate"]).ok().says("as last fetched");
    member.run(&["plan", "--offline", "--detailed-exitcode"]).ok();
}

#[test]
fn a_credential_in_a_learning_or_a_wiki_page_fails_too() {
    let token = format!("ghp_{}", "aB3dE5gH7jK9".repeat(3));
    let text = format!("Log in\nwith {token}\n");
    let files =
        ["learnings/stats/a.md", "teamwiki/b.md", "sessions/c.md"].map(|path| (path, &*text));
    let expected = ["fail leaks learnings/stats/a.md:2:6", "fail leaks teamwiki/b.md:2:6"];
    finds(&files, &expected).omits(&token);
    let team = Team::with(&files);
    let committed = team.member(&[]).run(&["validate", "--json", "--repo", "../team.git"]).exits(1);
    assert_eq!(places(&committed), expected);
}
