//! Input that is too large or too deep, paths that leave their root, and text that a terminal obeys.

use std::os::unix::fs::symlink;

use crate::support::{Member, Output, Team, Tree, assert_same, skill};

/// Runs with 512 MiB of memory, and 60 s of processor time to end a run that would never finish.
fn capped(member: &Member, arguments: &[&str]) -> Output {
    let mut command = member.program("sh");
    let script = "ulimit -d 524288 && ulimit -t 60 && exec \"$0\" \"$@\"";
    command.args(["-c", script, env!("CARGO_BIN_EXE_teamai")]).args(arguments);
    member.finish(command, None)
}

fn author(team: &Team) -> Member {
    team.member(&[]).at(team.work.to_str().unwrap())
}

fn wide_aliases() -> String {
    format!("a: &a [{}]\nb: [{}]\n", "x,".repeat(5000), "*a,".repeat(999))
}

fn nested_aliases() -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    "a0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>()
}

#[track_caller]
fn assert_names(output: &Output, path: &str, cause: &str) {
    let names = |line: &str| line.contains(path) && line.contains(cause);
    assert!(output.to_string().lines().any(names), "no {path} with {cause:?} in:\n{output}");
}

#[test]
fn a_team_file_over_a_limit_is_named_and_the_rest_is_delivered() {
    let rule = |globs: String| format!("---\npaths: ['{globs}']\n---\nDo.\n");
    let hook = |matcher: &str| {
        format!("hooks: [{{id: a, event: PreToolUse, command: c, matcher: '{matcher}'}}]")
    };
    let cases = [
        ("mcp/mcp.yaml", wide_aliases(), "200000 values"),
        ("agents/nested.yaml", nested_aliases(), "limit"),
        ("rules/long.md", rule("{a,".repeat(50_000) + &"}".repeat(50_000)), "1000 bytes"),
        ("hooks/hooks.yaml", hook("((a{999}){999}){999}"), "size limit"),
        ("docs/huge.bin", "\0".repeat(65 << 20), "64 MB"),
    ];
    let team = Team::empty();
    team.settings("").write("commands/fine.md", "Do.\n");
    team.write("teamwiki/evidence/code/app/page.md", "---\nsource: [a]\n---\n");
    team.write("learnings/a.md", "Zebra\n");
    cases.iter().for_each(|(path, text, _)| _ = team.write(path, text));
    team.push();
    let member = team.member(&["claude"]);
    member.join(&["--no-apply"]);

    for output in [capped(&member, &["pull"]), capped(&author(&team), &["validate"])] {
        let output = output.exits(1);
        cases.iter().for_each(|(path, _, cause)| assert_names(&output, path, cause));
    }
    assert!(member.has(".claude/commands/fine.md"));
    capped(&member, &["recall", "zebra"]).ok().says("1 result");
}

#[test]
fn a_config_over_a_limit_is_named_and_left() {
    let team =
        Team::with(&[("mcp/mcp.yaml", "servers: [{name: s, transport: stdio, command: c}]")]);
    let member = team.member(&["claude", "codex", "cursor", "hermes"]);
    member.join(&["--no-apply"]).ok();
    let (json, toml, yaml) = (".cursor/mcp.json", ".codex/config.toml", ".hermes/config.yaml");
    let deep = "[".repeat(1_000_000);
    let flat = format!("[{}0]", "0,".repeat(3_000_000));
    for (path, text, cause) in [
        (json, format!("{{\"a\": {flat}}}"), "more than the limit"),
        (toml, format!("a = {deep}"), "128 levels"),
        (yaml, wide_aliases(), "aliases"),
        (".teamai/models/aliases.yaml", wide_aliases(), "200000 values"),
        (".teamai/config.yaml", wide_aliases(), "200000 values"),
    ] {
        member.write(path, &text);
        assert_names(&capped(&member, &["pull"]).exits(1), path, cause);
        assert!(member.read(path) == text, "{path} changed");
        std::fs::remove_file(member.path(path)).unwrap();
    }
    assert_eq!(member.json(".claude.json")["mcpServers"]["s"]["command"], "c");
}

/// Makes a tree from lines such as `ls-tree` prints.
fn tree(team: &Team, lines: &str) -> String {
    let author = author(team);
    let mut command = author.program("git");
    command.arg("mktree");
    author.finish(command, Some(lines)).ok().stdout.trim().to_owned()
}

/// Pushes the checkout's commit with more entries at its top, which no checkout need hold.
fn push_with(team: &Team, lines: &str) {
    let top = tree(team, &format!("{}\n{lines}", team.git(&["ls-tree", "HEAD"])));
    let commit = team.git(&["commit-tree", &top, "-p", "HEAD", "-m", "More"]);
    team.git(&["push", "--quiet", "--force", "../team.git", &format!("{commit}:refs/heads/main")]);
}

#[test]
fn a_small_repo_that_stands_for_a_huge_one_holds_everything() {
    let team = Team::with(&[("rules/kept.md", "Kept.\n")]);
    let member = team.member(&["claude"]).joined();
    let remote = team.remote.to_str().unwrap();
    let refused = |cause: &str| {
        capped(&member, &["pull"]).exits(1).says(cause);
        capped(&member, &["validate", "--repo", remote]).exits(1).says(cause);
        capped(&member, &["plan", "--repo", remote, "--base", "main~", "--head", "main"])
            .exits(1)
            .says(cause);
        assert!(member.has(".claude/rules/kept.md"));
    };

    // A million million empty folders.
    let repeated = (0..12).fold(tree(&team, ""), |inner, _| {
        tree(&team, &(0..10).map(|n| format!("040000 tree {inner}\t{n}\n")).collect::<String>())
    });
    push_with(&team, &format!("040000 tree {repeated}\tdocs\n"));
    refused("over 200000 files");

    team.write("long.md", "x".repeat(7 << 20));
    (0..100).for_each(|n| symlink("../long.md", team.work.join(format!("rules/{n}.md"))).unwrap());
    team.push();
    refused("128 MB in all");
}

#[test]
fn nothing_outside_a_root_is_read_written_or_removed() {
    let team = Team::empty();
    let outside = team.root.join("outside");
    std::fs::create_dir(&outside).unwrap();
    for name in ["a.md", "SKILL.md"] {
        std::fs::write(outside.join(name), skill("out", "Zebra")).unwrap();
    }
    let (before, absolute) = (Tree::of(&outside), outside.to_str().unwrap());
    team.settings("").write("skills/s/SKILL.md", skill("s", "Do.")).write("docs/d.md", "Doc.\n");
    team.write("rules/.removed", format!("../../../outside/a\n{absolute}/a.md\n"));
    team.write("skills/.removed", "..\n../../../outside\n").write("culture.md", "Be kind.\n");
    for (link, target) in [
        ("rules/up.md", "../../outside/a.md"),
        ("rules/absolute.md", &format!("{absolute}/a.md")),
        ("skills/folder", absolute),
        ("skills/s/file.md", "../../../outside/a.md"),
        ("docs/folder", "../../outside"),
        ("learnings", absolute),
        ("teamwiki", "../outside"),
    ] {
        symlink(target, team.work.join(link)).unwrap();
    }
    team.push();
    let file = tree(
        &team,
        &format!("100644 blob {}\tnew.md\n", team.git(&["rev-parse", "HEAD:culture.md"])),
    );
    let climbing = ["outside", "..", "..", ".."]
        .iter()
        .fold(file, |inner, name| tree(&team, &format!("040000 tree {inner}\t{name}\n")));
    push_with(&team, &format!("040000 tree {climbing}\tteam-scripts\n"));

    let member = team.member(&["claude", "codex"]);
    member.join(&["--no-apply"]);
    let pull = member.run(&["pull", "-v"]).exits(1).says("unsafe part `..`");
    assert_names(&pull, "rules/up.md", "leads out of the team repo");
    member.run(&["recall", "zebra"]).ok().omits("Zebra");
    author(&team).run(&["validate"]).exits(1).says("leads out").omits("Zebra");

    team.settings("sharing: {docs: {localDir: ../outside}}").push();
    assert_names(&member.run(&["pull"]).exits(1), "teamai.yaml", "leaves the home");

    // The bytes of each file show as numbers.
    let copied = format!("{:?}", b"Zebra");
    assert!(!format!("{:?}", member.tree().delivered()).contains(copied.trim_matches(['[', ']'])));
    member.run(&["uninstall", "--force"]).ok();
    assert_same(&before, &Tree::of(&outside), "outside");
}

/// It sets the title, clears the screen in two ways, and reverses what follows.
const RAW: &str = "\x1b]0;T\x07\x1b[2J\u{9b}2J\u{202e}";
const IN_YAML: &str = r"\e]0;T\a\e[2J\x9b2J\r\u202e";

/// `@` stands for [`IN_YAML`], and `%` for [`RAW`].
const LOUD_TEAM: &[(&str, &str)] = &[
    (
        "teamai.yaml",
        "team: \"t@\"\ndescription: \"@\"\n\"k@\": 1\npackages: {npm: [{name: \"p@\"}]}",
    ),
    ("manifest/roles.yaml", r#"roles: [{id: web, description: "@", resources: {skills: [web]}}]"#),
    ("manifest/projects.yaml", r#"projects: [{id: app, name: "@", resources: {skills: [web]}}]"#),
    ("tags.yaml", r#"skills: {s: ["t@"], "x@": [a]}"#),
    ("skills/s/SKILL.md", "---\nname: s\ndescription: \"word @\"\n---\nword %\n"),
    ("skills/n%/SKILL.md", "x"),
    ("rules/r.md", "---\ndescription: \"word @\"\nrelated: {REFERENCES: \"x@\"}\n---\nword %\n"),
    ("rules/.removed", "a%\n"),
    ("docs/d.md", "# word %\n"),
    (
        "agents/a.yaml",
        r#"{name: a, description: "@", instructions: "@", model: "@", tools: ["@"]}"#,
    ),
    ("commands/c.md", "---\ndescription: \"@\"\n---\n!`echo %`\n"),
    (
        "hooks/hooks.yaml",
        r#"hooks: [{id: h, description: "@", event: Stop, command: "c@"}, {id: i, event: "@"}]"#,
    ),
    ("mcp/mcp.yaml", r#"servers: [{name: m, description: "@", transport: stdio, command: "c@"}]"#),
    ("env/env.yaml", r#"variables: [{key: A, value: "@", description: "@"}]"#),
    ("env/secrets.yaml", r#"secrets: [{key: T, description: "@", url: "https://a.invalid/@"}]"#),
    (
        "models/models.yaml",
        "profiles:\n- {id: o, name: \"@\", base_url: 'https://a.invalid', model_groups: [{protocols: [anthropic], models: [m]}]}",
    ),
    ("learnings/l.md", "---\ntitle: \"word @\"\nauthor: \"@\"\ntags: [\"@\"]\n---\nword %\n"),
];
const LOUD_REPORTS: &[(&str, &str)] = &[
    ("members/b%.yaml", r#"{username: "b@", displayName: "@", role: "@", projects: [app]}"#),
    ("votes/b%.yaml", r#"{version: 2, votes: {"l@": {recalled_count: 1, upvoted_count: 1}}}"#),
    ("votes/c%.yaml", "["),
    ("stats/b%.yaml", r#"{username: "b@", skills: {"s@": {count: 2}, s: {count: 1}}}"#),
];

#[test]
fn no_command_passes_on_a_terminal_escape() {
    let team = Team::with(&[]);
    let write = |files: &[(&str, &str)]| {
        for (path, text) in files {
            team.write(&path.replace('%', RAW), text.replace('@', IN_YAML).replace('%', RAW));
        }
    };
    write(LOUD_TEAM);
    team.push();
    write(LOUD_REPORTS);
    team.git(&["add", "--all"]);
    team.git(&["commit", "--quiet", "--message", "Reports"]);
    team.git(&["push", "--quiet", "../team.git", "HEAD:refs/heads/teamai-reports"]);

    // Without colour, a pipe would have every escape taken out of it.
    let member = team.member(&["claude", "codex"]).with("CLICOLOR_FORCE", "1");
    let commands = "plan; plan --format markdown; pull; status; stats; tools; doctor; list; \
        recall word; why skill.s; why hook.h; why mcp.m; graph; graph --format dot; \
        graph --format mermaid; undo --dry-run; remove rules r --dry-run; members; roles list; \
        projects list; projects members app; tags list; skill list; skill show s; hooks list; \
        mcp list; models list; packages list; env list; uninstall --dry-run; validate; \
        validate --format github; validate --format sarif; review --branch main; \
        plan --repo ../team.git --base main~ --head main; \
        plan --repo ../team.git --base main~ --head main --format markdown";
    let check = |command: &str, output: Output| {
        let all = output.to_string();
        let mut pieces = all.split("\x1b[");
        let first = pieces.next().unwrap_or_default().to_owned();
        let text = pieces.fold(first, |text, piece| {
            let after_colour = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            text + after_colour.strip_prefix('m').unwrap_or("\x1b")
        });
        let is_obeyed = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
        assert!(!text.contains(is_obeyed), "{command}: {text:?}");
        text
    };
    check("init", member.join(&["--role", "web", "--no-apply"]));
    let mut silent = Vec::new();
    for command in commands.split("; ") {
        let run = |flag| member.run(&command.split(' ').chain([flag]).collect::<Vec<_>>());
        silent.extend((!check(command, run("-v")).contains("2J")).then_some(command));
        check(command, run("--json"));
    }
    assert!(silent.is_empty(), "these show none of the text: {silent:?}");
    let exported = member.run(&["env", "export", "--json"]).json().to_string();
    assert!(exported.contains("\u{9b}2J"), "escaping changed a value: {exported}");
}
