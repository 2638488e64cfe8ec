//! Misplaced files and keys that were meant as limits, and the ordinary ones that look like them.

use teamai_schemas::{About, Kind, Slip, read_member_slips, tool_meant};

use crate::repo::*;

const DENY: &str = "deny: [Bash]\n";
const HOOKS: &str = "hooks:\n- {id: a, event: Stop, command: x}\n";
const ROLES: &str = "roles:\n- {id: intern, resources: {permissions: [intern]}}\n";
const AGENT: &str = "name: a\ndescription: d\ninstructions: i\n";

#[test]
fn a_misplaced_file_is_an_error_that_names_its_place() {
    let (policy, hooks) = ("permissions/permissions.yaml", "hooks/hooks.yaml");
    let denies = || list(Kind::Permission, None);
    for (path, text, wanted, about) in [
        ("permissions/permissions.yml", DENY, policy, denies()),
        ("permissions/permissions.yaml.txt", DENY, policy, denies()),
        ("permissions/deny.yaml", DENY, policy, denies()),
        ("permissions/deny", DENY, policy, denies()),
        ("permissions/policy.txt", DENY, policy, denies()),
        ("Permissions/permissions.yaml", DENY, policy, denies()),
        ("permission/Permissions.YAML", DENY, policy, denies()),
        ("permissions.yaml", DENY, policy, denies()),
        ("hooks/permissions.yaml", DENY, policy, denies()),
        ("Hooks/hooks.yaml", HOOKS, hooks, list(Kind::Hook, None)),
        ("hooks.yaml", HOOKS, hooks, list(Kind::Hook, None)),
        ("hooks/x/HOOK.yaml", HOOKS, "hooks/x/hooks.yaml", list(Kind::Hook, Some("x"))),
        ("hooks/x/y/hooks.yaml", HOOKS, "hooks/x/hooks.yaml", list(Kind::Hook, None)),
        ("mcp/servers.yaml", "servers: []", "mcp/mcp.yaml", list(Kind::Mcp, None)),
        ("env/secrets.yml", "secrets: []", "env/secrets.yaml", list(Kind::Secret, None)),
        ("manifests/roles.yaml", ROLES, "manifest/roles.yaml", About::Team),
        ("manifest/roles.yml", ROLES, "manifest/roles.yaml", About::Team),
        ("roles.yaml", ROLES, "manifest/roles.yaml", About::Team),
        ("manifest/tags.yaml", "rules: {}", "tags.yaml", About::Tags),
        ("teamai.yml", "team: t", "teamai.yaml", About::Team),
        ("Skills/a/SKILL.md", SKILL, "skills/a/SKILL.md", list(Kind::Skill, None)),
        ("agent/a.yaml", AGENT, "agents/a.yaml", list(Kind::Agent, None)),
        ("agents/x/a.yaml.txt", AGENT, "agents/x/a.yaml", list(Kind::Agent, Some("x"))),
        ("agents/x/a.yam", AGENT, "agents/x/a.yaml", list(Kind::Agent, Some("x"))),
        ("rules/r.MD", "R.", "rules/r.md", list(Kind::Rule, None)),
        ("CULTURE.md", "C.", "culture.md", list(Kind::Instructions, None)),
    ] {
        let team = one(path, text);
        let problem = only(&team, &format!("error {path}: "));
        assert!(problem.help.ends_with(&format!("`{wanted}`")), "{path}: {}", problem.help);
        assert_eq!(problem.about, about, "{path}");
    }
}

#[test]
fn an_ordinary_repo_has_no_slip() {
    let files = [
        ("README.md", "Hello"),
        ("scripts/hooks.sh", "true"),
        ("examples/hooks.yaml", HOOKS),
        ("examples/permissions/permissions.yaml", DENY),
        ("examples/teamai.yaml", "team: t"),
        ("docs/permissions.yaml", DENY),
        ("doc/guide.md", "Guide"),
        ("roles/web/NOTES.md", "Ansible"),
        ("env.yaml", "name: conda\nvariables: {A: b}\n"),
        ("env/dev.yaml", "a: b"),
        ("hooks/README.md", "About"),
        ("hooks/hooks.json", "{\"hooks\": {}}"),
        ("hooks/hooks.example.yaml", HOOKS),
        ("hooks/hooks.yaml", "# none yet\n"),
        ("mcp/mcp.yaml", "x: &x {tools: [claude]}\nservers: []\n"),
        (".pre-commit-hooks.yaml", "- id: a"),
        ("team.yaml", "people: []"),
        ("rules/a.md", "---\ntargets: ['*']\ntools: [eslint]\ntarget: es2020\n---\nA.\n"),
        ("rules/diagram.png", ""),
        ("agents/b.md", "---\ndescription: d\ndisallowedTools: Bash\n---\nB.\n"),
    ];
    assert_clean(
        &files.iter().fold(Repo::new(), |repo, (path, text)| repo.file(path, text)).read(),
    );
}

#[test]
fn a_renamed_folder_of_limits_is_not_a_removal() {
    let repo = Repo::new().file("manifest/roles.yaml", ROLES);
    let team = repo.file("permissions/interns/permissions.yaml", DENY).read();
    let problem = only(&team, "error permissions/interns: ");
    assert_eq!(problem.about, list(Kind::Permission, Some("intern")));
}

#[test]
fn a_slip_in_a_limit_holds_what_it_governs() {
    let (servers, hooks) = (|| list(Kind::Mcp, None), || list(Kind::Hook, None));
    let agent = |key: &str| ("agents/a.yaml", format!("{AGENT}{key}"), about("agent.a", None));
    let rule = |key: &str| ("rules/r.md", format!("---\n{key}\n---\nR."), about("rule.r", None));
    let settings = |text: &str, about| ("teamai.yaml", text.to_owned(), about);
    let roles = |text: &str| ("manifest/roles.yaml", format!("roles:\n- {text}"), About::Team);
    for (path, text, about) in [
        settings("injectShellProfile: false", list(Kind::Env, None)),
        settings("sharing: {mcp: {allowed_commands: [a]}}", servers()),
        settings("mcp: {allowedHosts: [a]}", servers()),
        settings("sharing.mcp.allowedHosts: [a]", servers()),
        settings("sharing: {requireTeamScripts: true}", hooks()),
        settings("sharing: {rules: {enforce: [a]}}", list(Kind::Rule, None)),
        settings("permissions: {deny: [Bash]}", list(Kind::Permission, None)),
        settings("toolPath: {claude: }", About::Team),
        settings("gitExclude: {enabled: true}", About::nothing_held()),
        ("hooks/hooks.yaml", format!("{HOOKS}roles: [a]"), hooks()),
        ("mcp/mcp.yaml", "servers: []\nallowedHosts: [a]".to_owned(), servers()),
        settings("sharing: {mcp: {allowedCommands: }}", servers()),
        settings("sharing: {mcp: {allowedHosts: }}", servers()),
        roles("{id: a, grants: {permissions: [a]}}"),
        roles("{id: a, permissions: [a]}"),
        roles("{id: a, resources: {permission: [a]}}"),
        rule("targets: [claude]"),
        rule("tools: cursor, codex"),
        rule("roles: [web]"),
        agent("allowed-tools: [Read]"),
        agent("disallowedTools: [Bash]"),
        agent("sandbox_mode: read-only"),
    ] {
        assert_eq!(only(&one(path, &text), &format!("error {path}:")).about, about, "{text}");
    }
}

#[test]
fn a_plain_respelling_of_a_switch_means_what_it_says() {
    let team = one("teamai.yaml", "sharing: {hooks: {autoApply: Off, requireTeamScripts: 'yes'}}");
    assert_clean(&team);
    assert!(!team.settings.hooks_auto_apply && team.settings.require_team_scripts);
}

#[test]
fn a_members_slips_are_filed_by_setting() {
    let settings = |text: &str| -> Vec<&str> {
        read_member_slips("config.yaml", text.as_bytes()).iter().map(|it| it.setting).collect()
    };
    for (text, setting) in [
        ("approval: executables", Slip::APPROVALS),
        ("repo:\n  approvals: executables", Slip::APPROVALS),
        ("gitExclude: true", Slip::GIT_EXCLUDE),
        ("disabled_agents: [claude]", Slip::LIMIT),
        ("excludeSkills: [a]", Slip::LIMIT),
        ("role: intern", Slip::LIMIT),
        ("enabledAgents: [claude, openai]", Slip::LIMIT),
        ("enabledAgents: [claude-code]", Slip::TOOL),
        ("disabledAgents: [emacs]", Slip::TOOL),
        ("disabledAgents: [codex, claude-code]", Slip::TOOL),
    ] {
        assert_eq!(settings(text), [setting], "{text}");
    }
    let plain = "projectRoot: /a\nprimaryRole: a\nresourceProfileVersion: 1\ntoolRoots: {claude: a}\n\
                 recallEnabled: true\nenabledAgents: [claude]\napprovals: none\n";
    assert_eq!(settings(plain), [""; 0]);
    let names = ["Claude Code", "claudecode", "github-copilot", "open-code", "cluade", "emacs"];
    let ids = ["claude", "claude", "copilot", "opencode", "claude", ""];
    assert_eq!(names.map(|name| tool_meant(name).unwrap_or_default()), ids);
}

#[test]
fn a_rule_that_is_not_the_one_meant_holds_its_file() {
    const POLICY: &str = "permissions/permissions.yaml";
    for (items, fix) in [
        ("- Bash(terraform destroy*)\n  - Bash(kubectl *)", "a line of its own"),
        ("- Bash(a)\n  Bash(b)", "a line of its own"),
        ("- Bash(echo don't)\n  - Read(b)", "a line of its own"),
        ("- Bash(a\n  - Bash(b)", "a line of its own"),
        ("- Read(./.env), Read(./secrets/**)", "a line of its own"),
        ("- {rule: 'Bash(a);Bash(b)', message: No}", "a line of its own"),
        ("- Bash(a) - bash(b)", "on each line"),
        ("- Bash(terraform  destroy*)", "one space"),
        ("- Bash(a *))", "on each line"),
        ("- Read(./.env, ./secrets/**)", "one rule for each"),
        ("- Bash(terraform destroy*, kubectl *)", "one rule for each"),
        ("- Bash(\"terraform destroy*\")", "remove the quotes"),
        ("- Bash('rm -rf /':*)", "remove the quotes"),
        ("- Read(“./.env”)", "remove the quotes"),
    ] {
        for effect in ["deny", "ask"] {
            let team = one(POLICY, format!("{effect}:\n{items}\n"));
            let problem = only(&team, &format!("error {POLICY}:2:"));
            assert!(problem.help.contains(fix), "{items}: {}", problem.help);
            assert_eq!(problem.about, list(Kind::Permission, None));
        }
    }
    only(&one(POLICY, "allow:\n- Bash(\"ls *\")\n"), "warning ");
    for rule in [
        "Bash(:(){ :|:& };:)",
        "Bash(*$(*)",
        "Bash(echo \":)\")",
        "Bash(grep \"Read(\" *)",
        "Bash(python -c \"a(); Task()\")",
        "Bash(\"/opt/my tool/run\" *)",
        "Bash(git commit -m \"a, b\")",
        "Bash(cut -d, *)",
        "Read(./{a,.b}/**)",
        "Edit(app/(auth)/**)",
    ] {
        assert_clean(&one(POLICY, format!("deny:\n- |\n  {rule}\n")));
    }
}
