//! The JSON Schemas and the reader agree on what a file may hold.

use serde_json::Value;
use teamai_schemas::Schema;

use crate::repo::Repo;
use crate::validate::Findings;

/// A schema, a file, and a text with `@` where each sample goes: first the good, then the bad.
type Samples =
    (&'static str, &'static str, &'static str, &'static [&'static str], &'static [&'static str]);

#[rustfmt::skip]
const SAMPLES: &[Samples] = &[
    ("teamai", "teamai.yaml", "team: t\n@",
        &["repo: a/b\nprovider: gitlab\nmode: self\nreviewers: [a]\nlanguage: en", "sharing:", "description: 1.10",
          "sessions: {publish: {attended: off}}", "sharing: {webhooks: [1], recall: {enabled: true}}",
          "toolPaths: {claude: {skills: a, userScope: {mcp: b}}}", "sources: [{name: a, repo: b}]",
          "packages: {npm: [{name: a, version: 3, global: true}], claude: {marketplaces: [{name: m, repo: a/b, ref: v1}], plugins: [{name: p@m, scope: user}]}}"],
        &["ours: 1", "provider: githb", "reviewers: a", "submodules: yes", "sessions: {publish: {attended: false}}",
          "sharing: {recall: {enable: true}}", "toolPaths: {claud: {}}", "sources: [{name: a}]", "scripts: {postPull: {}}",
          "packages: {pip: []}", "packages: {npm: [{name: a b}]}", "packages: {npm: [{name: a, registry: 'ftp://a'}]}",
          "packages: {claude: {plugins: [{name: p}]}}"]),
    ("roles", "manifest/roles.yaml", "@",
        &["version: 1\ndefaults: {}\nroles: [{id: web, name: Web, resources: {skills: [a], wiki: }}]"],
        &["", "version: 1", "roles: {}", "roles: [{name: a}]", "roles: [{id: a, owner: b}]",
          "roles: [{id: a, resources: {rules: [a]}}]", "roles: [{id: a, resources: {skills: [a/b]}}]"]),
    ("projects", "manifest/projects.yaml", "projects: @", &["[]", "[{id: a.b}]"], &["[{id: a b}]", "[a]"]),
    ("members", "manifest/members.yaml", "@", &["members: {a: [web], b: web, c: }", "default: []"], &["version: 1", "members: [a]"]),
    ("tags", "tags.yaml", "@", &["", "rules: {r: [a]}"], &["rules: {r: a}", "rule: {}"]),
    ("agent", "agents/a.yaml", "name: a\ndescription: d\n@",
        &["instructions: i\nmodel: [m]\ntools: Read, Grep\ntargets: [codex]\ntool_extras: {codex: {a: [1]}}"],
        &["", "instructions: ' '", "instructions: i\ntools:", "instructions: i\ncolour: red", "instructions: i\ntool_extras: {codx: {}}"]),
    ("hooks", "hooks/hooks.yaml", "hooks: [{command: x, @}]",
        &["id: a, event: Stop, timeout: 5, roles: [web]", "id: 1, event: Stop, timeout: '5', tools: 'claude, codex'"],
        &["id: A, event: Stop", "id: a", "id: a, event: stop", "id: a, event: Stop, timeout: 0", "id: a, event: Stop, tools: claud",
          "id: a, event: Stop, tools: ", "id: a, event: Stop, matcher: {a: b}", "id: a, event: Stop, async: true"]),
    ("hooks", "hooks/hooks.yaml", "@",
        &["", "builtin: {disabled: [Hook dispatch stop], overrides: {Hook dispatch stop: {timeout: 3}}}"],
        &["hook: []", "hooks: []\nnotes: a", "builtin: {disabled: [stop]}", "builtin: {overrides: {Hook dispatch stop: {command: a}}}"]),
    ("mcp", "mcp/mcp.yaml", "servers: [{name: a, @}]",
        &["transport: stdio, command: x, args: [1], env: {a.b: c}, requires: x", "transport: sse, url: 'https://a', headers: {a: b}"],
        &["command: x", "transport: stdio", "transport: http", "transport: http, url: a", "transport: ws, url: 'https://a'",
          "transport: stdio, command: x, args: a", "transport: stdio, command: x, env: {a: [b]}"]),
    ("env", "env/env.yaml", "variables: [{@}]", &["key: A, value: 1", "key: _a, value: '', description: d"], &["key: A", "key: 1A, value: a", "key: A, value: "]),
    ("secrets", "env/secrets.yaml", "secrets: [{@}]", &["key: A, url: 'https://a'"], &["key: A, value: b", "url: a"]),
    ("aliases", "models/aliases.yaml", "aliases: @",
        &["{fast: {claude: a, codex: {model: b, effort: low}, cursor: [c, d]}}"],
        &["{Fast: {claude: a}}", "{fast: a}", "{fast: {claud: a}}", "{fast: {claude: {effort: low}}}", "{fast: {claude: }}"]),
    ("models", "models/models.yaml", "profiles: [{id: a, model_groups: [{protocols: [gemini], models: [m]}], @}]",
        &["base_url: 'https://a/b', api_key: '${API_KEY}', name: A"],
        &["name: A", "base_url: 'https://a/v1/'", "base_url: 'https://a?b'", "base_url: 'https://u@a'", "base_url: 'https://a', api_key: k", "base_url: 'https://a', a: b"]),
    ("skill", "skills/web/s/SKILL.md", "---\nname: s\n@\n---\n", &["description: Says when to use it\nversion: 2"], &["", "description: Short"]),
    ("rule", "rules/r.md", "---\n@\n---\n", &["", "paths: a, b\nowner: c", "paths: [a]"], &["paths: {a: b}", "related: [a]"]),
];

#[test]
fn a_schema_accepts_exactly_the_samples_that_validate_has_nothing_to_say_about() {
    let pin = format!("{{a: {{repo: b, commit: {}}}}}", "f".repeat(40));
    let mut disagreements = Vec::new();
    for (name, path, frame, good, bad) in SAMPLES {
        let schema = Schema::TEAM_FILES.iter().find(|schema| schema.name == *name).unwrap();
        let schema = jsonschema::validator_for(&schema.to_json()).unwrap();
        for sample in good.iter().chain(*bad) {
            let text = frame.replace('@', sample);
            let repo = Repo::new()
                .file("manifest/roles.yaml", "roles: [{id: web, resources: {skills: [web]}}]\n")
                .file("rules/r.md", "A rule.\n")
                .file("teamai.lock", format!("version: 1\nsources: {pin}\n"))
                .file(path, &text);
            let value: Value = serde_yaml::from_str(text.trim_end_matches("---\n")).unwrap();
            let (verdict, findings) = (schema.validate(&value), Findings::of(&repo).0);
            if [verdict.is_ok(), findings.is_empty()] != [good.contains(sample); 2] {
                disagreements.push(format!("{path} {sample:?}: {verdict:?}, but {findings:?}"));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
