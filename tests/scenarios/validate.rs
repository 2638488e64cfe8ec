//! `validate` and `review --branch`.

use serde_json::Value;

use crate::support::{Member, Output, Team, assert_same};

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
fn a_bad_relation_fails_and_a_missing_target_warns() {
    let team = Team::with(&[
        ("teamwiki/evidence/code/shop/cart.md", "Cart\n"),
        (
            "rules/a.md",
            "---\nrelated:\n  maps_to: [teamwiki/evidence/code/shop/cart, teamwiki/gone.md]\n---\nA\n",
        ),
        ("docs/b.md", "B\n"),
    ]);
    let expected = ["warn related rules/a.md:3:47"];
    assert_eq!(places(&author(&team).run(&["validate", "--json"]).ok()), expected);

    team.write("docs/b.md", "---\nrelated:\n  REPLACES: docs/c.md\n---\n").push();
    let review = author(&team).run(&["review", "--branch", "main", "--json"]).exits(1);
    assert_eq!(places(&review), ["fail related docs/b.md:3:3", expected[0]]);
    team.member(&["claude"]).joined();
}

#[test]
fn a_credential_fails_without_being_shown_in_any_format() {
    let random = "q7Rw2LmZ9xTb4KpV8nYc3HdJ6sFg1AeU5oXi";
    let team = Team::with(&[("docs/a.md", &format!("Use\nghp_{random} to log in.\n"))]);
    let author = author(&team);
    for format in ["text", "json", "github", "sarif"] {
        author.run(&["validate", "--format", format]).exits(1).omits(&random[..8]);
    }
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
