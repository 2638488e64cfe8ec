//! The checks that need the whole team, or an audience.

use teamai_core::TeamRepo;
use teamai_review::Finding;
use teamai_secrets::Gate;

use crate::support::{Says, Team, isolated, skill};

const ROLES: &str = "roles:\n  - id: web\n    resources: { skills: [web], knowledge: [web] }\n";

const AGENT: &str = "---\ndescription: Reviews\n---\nGo.\n";

/// Expects each finding as "level check path:line:column", and returns all that they say.
#[track_caller]
fn finds(files: &[(&str, &str)], expected: &[&str]) -> String {
    let team = Team::with(files);
    let repo = TeamRepo::open(&team.work).unwrap();
    let all = teamai_review::validate(&repo, &repo.working_tree().unwrap(), &Gate::default());
    let place = |it: &Finding| {
        format!("{:?} {:?} ", it.level, it.check).to_lowercase() + &it.source.to_string()
    };
    assert_eq!(Vec::from_iter(all.iter().map(place)), expected);
    all.iter().map(|it| format!("{}: {}\n", it.message, it.help)).collect()
}

#[test]
fn skills_must_reach_someone() {
    isolated(|| {
        finds(
            &[
                ("manifest/roles.yaml", ROLES),
                ("skills/lonely/SKILL.md", &skill("lonely", "Go.")),
                ("skills/tagged/SKILL.md", &skill("tagged", "Go.")),
                ("tags.yaml", "skills: { tagged: [ops] }\n"),
                ("skills/ops/deploy/SKILL.md", &skill("deploy", "Go.")),
                ("skills/web/empty/notes.md", "Go.\n"),
            ],
            &[
                "warn reach skills/lonely/SKILL.md",
                "fail structure skills/ops/deploy/SKILL.md",
                "fail structure skills/web/empty",
            ],
        );
    });
}

#[test]
fn a_clash_fails_within_one_role_and_warns_for_a_mix() {
    isolated(|| {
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
            &[
                "warn duplicates env/a/env.yaml:1:13",
                "info structure env/env.yaml:1:13",
                "fail duplicates skills/a/x/SKILL.md",
            ],
        )
        .says("role `web` and project `shop` gets both");
    });
}

#[test]
fn hooks_servers_and_agents_need_what_they_name_and_the_policy_on_their_side() {
    isolated(|| {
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
    });
}

#[test]
fn a_namespace_that_nothing_leads_to_is_named_once_and_the_root_is_a_remark() {
    isolated(|| {
        finds(
            &[
                ("manifest/roles.yaml", ROLES),
                ("rules/a.md", "A.\n"),
                ("rules/b.md", "B.\n"),
                ("agents/wbe/a.md", AGENT),
                ("agents/wbe/b.md", AGENT),
            ],
            &["fail structure agents/wbe/a.md", "info structure rules/a.md"],
        )
        .says("the agents namespace `wbe`");
    });
}
