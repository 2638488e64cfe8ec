//! Commits that lose a limit by a slip, and the deliberate ones that look like them.

use teamai_schemas::{About, Kind};

use crate::repo::*;

const MANIFEST: &str = "manifest/roles.yaml";
const POLICY: &str = "permissions/intern/permissions.yaml";
const OVERRIDE: &str = "agents/intern/helper.yaml";
const HOOKS: &str = "hooks/hooks.yaml";
const AGENT: &str = "name: helper\ndescription: d\ninstructions: i\n";

fn roles(intern: &str) -> String {
    format!(
        "roles:\n- {{id: intern, resources: {{{intern}}}}}\n\
         - {{id: ops, resources: {{permissions: [ops, later], agents: [ops, later]}}}}\n"
    )
}

fn guard(matcher: &str) -> String {
    format!("hooks:\n- {{id: g, event: PreToolUse, command: x, matcher: '{matcher}'}}\n")
}

fn settings(sharing: &str) -> String {
    format!("team: t\nsharing:\n  {sharing}\n")
}

/// A team with limits of each kind, and with namespaces that have no folder yet.
fn team() -> Repo {
    let limits = "mcp: {allowedCommands: [npx]}\n  hooks: {requireTeamScripts: true}";
    Repo::new()
        .file("teamai.yaml", settings(limits))
        .file(MANIFEST, roles("permissions: [intern], agents: [intern]"))
        .file(POLICY, "deny: [Bash]\nask: [Edit]\nmaxMode: plan\nagent: {maxTokens: 9}\n")
        .file("permissions/ops/permissions.yaml", "deny: [Write]\n")
        .file("agents/helper.yaml", AGENT)
        .file(OVERRIDE, format!("{AGENT}tools: [Read]\n"))
        .file("agents/intern/tutor.yaml", AGENT.replace("helper", "tutor"))
        .file(HOOKS, guard("Bash"))
        .commit()
}

/// The team's one error is in `path`, and holds `about`.
#[track_caller]
fn holds(repo: Repo, path: &str, about: About) {
    let team = repo.read();
    let errors = team.problems.iter().filter(|problem| problem.is_error());
    let errors: Vec<_> = errors.map(|it| (it.source.path.as_str(), &it.about)).collect();
    assert_eq!(errors, [(path, &about)], "{:#?}", report(&team));
}

#[test]
fn a_role_that_no_longer_names_its_folder_holds() {
    let with = |permissions: &str| {
        team().file(MANIFEST, roles(&format!("agents: [intern], {permissions}")))
    };
    for name in ["itnern", "trainee"] {
        let repo = with(&format!("permissions: [{name}]"));
        holds(repo, MANIFEST, list(Kind::Permission, Some(name)));
    }
    holds(with("perms: [intern]"), MANIFEST, About::Team);
    holds(with("permissions: "), MANIFEST, About::Team);

    let shared = team().file(MANIFEST, roles("permissions: [ops]")).commit();
    let mistyped = shared.file(MANIFEST, roles("permissions: [osp]"));
    holds(mistyped, MANIFEST, list(Kind::Permission, Some("osp")));
}

#[test]
fn a_renamed_folder_or_file_holds() {
    let (denies, agents) =
        (|| list(Kind::Permission, Some("intern")), || list(Kind::Agent, Some("intern")));
    let renamed = team().rename(POLICY, "permissions/juniors/permissions.yaml");
    holds(renamed, "permissions/juniors", denies());
    let renamed = team()
        .rename(OVERRIDE, "agents/juniors/helper.yaml")
        .rename("agents/intern/tutor.yaml", "agents/juniors/tutor.yaml");
    holds(renamed, "agents/juniors", agents());
    for name in ["policy.txt", "deny", "policy.conf"] {
        let path = format!("permissions/intern/{name}");
        holds(team().rename(POLICY, &path), &path, denies());
    }
    for name in ["helper.yam", "helper", "helper.yaml.bak", "helpr.yaml", "new/helper.yaml"] {
        let path = format!("agents/intern/{name}");
        holds(team().rename(OVERRIDE, &path), &path, agents());
    }
}

#[test]
fn a_key_that_has_lost_its_value_holds() {
    for text in
        ["deny:", "allow:", "deny:\nask: [Edit]", "deny: [Bash]\nmaxMode:", "agent: {maxTokens: }"]
    {
        holds(team().file(POLICY, text), POLICY, list(Kind::Permission, Some("intern")));
    }
    holds(team().file(HOOKS, "hooks:"), HOOKS, list(Kind::Hook, None));
    for (sharing, kind) in [
        ("mcp: {allowedCommands: []}", Kind::Mcp),
        ("mcp:", Kind::Mcp),
        ("hooks: {requireTeamScripts: }", Kind::Hook),
    ] {
        holds(team().file("teamai.yaml", settings(sharing)), "teamai.yaml", list(kind, None));
    }
    let (path, servers) =
        ("mcp/mcp.yaml", "servers:\n- name: a\n  transport: stdio\n  command: a\n");
    let blocked = team().file(path, format!("{servers}  blocked_tools: [drop]\n")).commit();
    holds(blocked.file(path, format!("{servers}  blocked_tools:\n")), path, list(Kind::Mcp, None));
    let path = "manifest/members.yaml";
    let assigned = team().file(path, "members: {ana: [intern]}").commit();
    holds(assigned.file(path, "members: {ana: }"), path, About::Team);
}

#[test]
fn a_matcher_that_misses_its_tool_holds_the_hook() {
    for matcher in ["Bahs", "Edit|Bas", "bash", "^(Bahs)$", "Bash(git push *)", "Bash Edit"] {
        holds(team().file(HOOKS, guard(matcher)), HOOKS, about("hook.g", None));
    }
    holds(Repo::new().file(HOOKS, guard("Bahs")), HOOKS, about("hook.g", None));
    for matcher in ["Ask", "Monitor", "read", "Bash|bash", "Task(Create|Update)", "Bash(Output)?"] {
        assert_clean(&team().file(HOOKS, guard(matcher)).read());
    }
}

#[test]
fn a_deliberate_removal_and_a_placeholder_hold_nothing() {
    let generated = settings("mcp: {allowedCommands: [], allowedHosts: []}\n  hooks:");
    for repo in [
        team(),
        team().remove(POLICY).remove(OVERRIDE).remove(HOOKS),
        team().file(POLICY, "deny: []").file(HOOKS, "hooks: []").file("teamai.yaml", "team: t"),
        team().file(POLICY, "deny: [Bash]\nallow:"),
        team().file(MANIFEST, roles("permissions: [], agents: [intern]")),
        team().file(MANIFEST, roles("permissions: [intern, soon], agents: [intern], hooks: ")),
        team().remove(OVERRIDE).rename("agents/intern/tutor.yaml", "agents/ops/tutor.yaml"),
        team()
            .rename(POLICY, "permissions/juniors/permissions.yaml")
            .file(MANIFEST, roles("permissions: [juniors], agents: [intern]")),
        team()
            .file("permissions/later/permissions.yaml", "deny:")
            .file("agents/ops/notes.txt", "A"),
        Repo::new().file(HOOKS, "hooks: []").commit().file(HOOKS, "hooks:"),
        Repo::new().file("teamai.yaml", &generated).commit(),
    ] {
        assert_clean(&repo.read());
    }
}

#[test]
fn a_broken_file_is_an_error_about_what_it_defines() {
    let cases: [(&str, &[u8]); 9] = [
        ("hooks/hooks.yaml", b"hooks:\n- {id: guard"),
        ("hooks/hooks.yaml", b"hook: []\n"),
        ("hooks/hooks.yaml", b"hooks:\n- {id: guard, description: g, event: Stop, command: x, matcher: {tool: Bash}}\n"),
        ("mcp/mcp.yaml", b"<<<<<<< HEAD\nservers: []\n=======\n>>>>>>> theirs\n"),
        ("mcp/mcp.yaml", b"servers:\n- {name: fmt, transport: stdio, comand: x}\n- {name: api, transport: htp}\n"),
        ("agents/lint.yaml", b"name: [lint\n"),
        ("rules/errors.md", b"\xff\0\xfe\0"),
        ("skills/deploy/SKILL.md", b"\0\0\xff"),
        ("culture.md", b"\xff\0\xfe\0"),
    ];
    for (path, bytes) in cases {
        let team = Repo::new().file(OVERRIDE, AGENT).file(path, bytes).read();
        assert_eq!(body!(team, Agent, "agent.helper").instructions, "i");
        assert!(team.problems.iter().any(|it| it.is_error()), "{path}");
        assert!(team.problems.iter().all(|it| it.source.path == path && it.about != About::Team));
        assert_eq!(addresses(&team).len(), unusable(&team).len() + 1, "{path}");
    }
}

#[test]
fn lost_settings_hold_everything() {
    let blank = team().file("teamai.yaml", "\u{feff}# later\r\n");
    holds(blank, "teamai.yaml", About::Team);
    holds(team().remove("teamai.yaml"), "teamai.yaml", About::Team);
    let renamed = team().rename("teamai.yaml", "Teamai.yml").read();
    assert!(renamed.problems.iter().all(|it| it.is_error() && it.about == About::Team));
    assert!(report(&renamed)[0].contains("its path is not `teamai.yaml`"));
}

#[test]
fn a_list_that_is_moved_or_emptied_holds() {
    let (path, denies) = ("permissions/permissions.yaml", || list(Kind::Permission, None));
    let before = || {
        let example = Repo::new().file("examples/permissions.yaml", "deny: [Bash]");
        example.file(path, "deny: [Bash]").commit()
    };
    for moved in
        ["permissions/permissions.yml", "permissions/permissions.yaml.bak", "etc/permissions.yaml"]
    {
        holds(before().rename(path, moved), moved, denies());
    }
    holds(before().file(path, "# none\n"), path, denies());
    assert_clean(&before().remove(path).read());
}

#[test]
fn limits_that_are_moved_to_a_namespace_of_nobodys_hold() {
    let (root, moved) = ("permissions/permissions.yaml", "permissions/prod/permissions.yaml");
    let with_root = |repo: Repo| repo.file(root, "deny: [Bash]").commit();
    for repo in [Repo::new(), team()] {
        holds(with_root(repo).rename(root, moved), moved, list(Kind::Permission, None));
    }
    let hooks = "hooks/prod/hooks.yaml";
    holds(team().rename(HOOKS, hooks), hooks, list(Kind::Hook, None));
    let folder_stays = team().file("permissions/intern/README.md", "x").commit();
    holds(folder_stays.rename(POLICY, moved), moved, list(Kind::Permission, Some("intern")));

    let declared = roles("permissions: [intern, prod], agents: [intern]");
    assert_clean(&with_root(team()).rename(root, moved).file(MANIFEST, declared).read());
    assert_clean(&with_root(team()).file(moved, "deny: [Edit]").read());
}
