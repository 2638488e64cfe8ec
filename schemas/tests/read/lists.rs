//! Hooks, servers, variables, secrets and aliases.

use miette::Diagnostic;
use teamai_schemas::{BuiltinSetting, Event, Kind, Model, Transport, read_member_aliases};

use crate::repo::*;

const HOOK: &str = "hooks:\n  - id: a\n    event: Stop\n    command: echo \"$(date)\" | cat\n";

#[test]
fn each_entry_has_its_own_line() {
    let team = one(
        "hooks/web/hooks.yaml",
        format!("{HOOK}\n  # next\n  - {{ id: b, event: PreToolUse, command: x, timeout: 5 }}\n"),
    );
    assert_clean(&team);
    assert_eq!(resource(&team, "hook.a").source.to_string(), "hooks/web/hooks.yaml:2:5");
    assert_eq!(resource(&team, "hook.b").source.line, Some(7));
    assert_eq!(body!(team, Hook, "hook.a").command, "echo \"$(date)\" | cat");
    let hook = body!(team, Hook, "hook.b");
    assert_eq!((hook.event, hook.timeout), (Event::PRE_TOOL_USE, Some(5)));
}

#[test]
fn a_bad_hook_is_unusable_and_the_next_is_read() {
    for (line, start) in [
        ("matcher: {tool: Bash}", "5:14: `matcher` must be text, but is a mapping"),
        ("matcher: 'Bash('", "5:14: `matcher` is not a valid regex"),
        ("tool: [claude]", "5:5: unknown key `tool`"),
        ("tools: [claude, cursr]", "5:21: unknown tool `cursr`"),
        ("timeout: 0", "5:14: `timeout` must be"),
    ] {
        let team = one(
            "hooks/hooks.yaml",
            format!("{HOOK}    {line}\n  - {{ id: b, event: Stop, command: x }}\n"),
        );
        assert_eq!(
            only(&team, &format!("error hooks/hooks.yaml:{start}")).about,
            about("hook.a", None)
        );
        assert_eq!((addresses(&team).len(), unusable(&team)), (2, vec!["hook.a".to_owned()]));
    }
}

#[test]
fn every_finding_in_a_file_is_reported_once() {
    let team = one(
        "hooks/hooks.yaml",
        "hooks:\n- id: a\n  event: PreTooluse\n  comand: x\n- id: B\n  event: Stop\n",
    );
    assert_eq!(
        report(&team),
        [
            "error hooks/hooks.yaml:3:10: unknown event `PreTooluse`",
            "error hooks/hooks.yaml:4:3: unknown key `comand`",
            "error hooks/hooks.yaml:5:3: `command` is missing",
            "error hooks/hooks.yaml:5:7: `B` is not a valid `id`",
        ]
    );
    assert_eq!(team.problems[0].help, "did you mean `PreToolUse`?");
}

#[test]
fn a_broken_list_is_never_empty() {
    for (text, start) in [
        ("hooks: [", "1:8: invalid YAML"),
        ("hook: []", "1:1: unknown key `hook`"),
        ("hook: []\nbuiltin:", "1:1: unknown key `hook`"),
        ("version: 1", "1:1: the file has no `hooks` key"),
        ("- id: a", "1:1: the top level must be a mapping"),
        ("hooks: { a: b }", "1:8: `hooks` must be a list"),
        ("hooks:\n- { event: Stop, command: x }", "2:3: `id` is missing"),
        (
            "hooks:\n- { id: a, event: Stop, command: x }\n- { id: a, event: Stop, command: y }",
            "3:9: `a` is listed twice",
        ),
        ("hooks: []\nhooks: []", "2:1: duplicate key `hooks`"),
        ("hooks:\n- id: a\n  command: ! grep x", "3:12: invalid YAML: a leading `!`"),
        ("hooks:\n\t- id: a", "2:1: invalid YAML: the line is indented with a tab"),
        ("hooks: []\n---\nhooks: []", "2:1: the file holds more than one"),
    ] {
        let team = one("hooks/web/hooks.yaml", text);
        assert_eq!(
            only(&team, &format!("error hooks/web/hooks.yaml:{start}")).about,
            list(Kind::Hook, Some("web"))
        );
    }
}

#[test]
fn an_empty_list_file_declares_nothing() {
    for (path, key) in [
        ("hooks/hooks.yaml", "hooks"),
        ("mcp/mcp.yaml", "servers"),
        ("env/env.yaml", "variables"),
        ("env/secrets.yaml", "secrets"),
        ("models/aliases.yaml", "aliases"),
    ] {
        for text in [
            String::new(),
            "# later\n".to_owned(),
            format!("{key}:\n"),
            format!("version: 1\n{key}:\n"),
        ] {
            let team = one(path, text);
            assert_clean(&team);
            assert!(team.resources.is_empty());
        }
    }
}

#[test]
fn built_ins_are_set_in_the_root_file_only() {
    let text = "builtin:\n  disabled: [Hook dispatch stop, Hook dispatch stp]\n  overrides: { Hook dispatch stop: { timeout: 30 } }\n";
    let team = one("hooks/hooks.yaml", text);
    assert_eq!(
        only(&team, "warning hooks/hooks.yaml:2:34:").help,
        "did you mean `Hook dispatch stop`?"
    );
    assert_eq!(
        team.builtins["Hook dispatch stop"],
        BuiltinSetting { disabled: true, timeout: Some(30) }
    );
    let team = one("hooks/web/hooks.yaml", text);
    only(&team, "warning hooks/web/hooks.yaml:1:1:");
    assert!(team.builtins.is_empty());
}

#[test]
fn numbers_and_booleans_read_as_written() {
    let team = one(
        "mcp/mcp.yaml",
        "servers:\n- name: s\n  transport: stdio\n  command: x\n  args: [1.10, 0x1F, True, off, 007]\n  env: { Z.z: 1e3, A: no }\n",
    );
    let Transport::Stdio { args, env, .. } = body!(team, Server, "mcp.s").transport else {
        panic!()
    };
    assert_eq!(args, ["1.10", "0x1F", "True", "off", "007"]);
    assert_eq!(env, [("Z.z".into(), "1e3".into()), ("A".into(), "no".into())]);
    let team =
        one("env/env.yaml", "variables:\n- { key: V, value: 1.10 }\n- { key: E, value: '' }\n");
    assert_eq!(
        (body!(team, Variable, "env.V"), body!(team, Variable, "env.E")),
        ("1.10".into(), "".into())
    );
}

#[test]
fn merge_keys_fill_in_what_an_entry_lacks() {
    let text = "base: &base { transport: http, url: 'https://a', timeout: 5 }\nservers:\n- name: s\n  url: https://b\n  <<: *base\n";
    let server = body!(one("mcp/mcp.yaml", text), Server, "mcp.s");
    assert_eq!(server.timeout, Some(5));
    assert_eq!(
        server.transport,
        Transport::Remote { sse: false, url: "https://b".into(), headers: Vec::new() }
    );
    only(
        &one("mcp/mcp.yaml", text.replace("timeout", "timeot")),
        "error mcp/mcp.yaml:5:3: unknown key `timeot`",
    );
}

#[test]
fn a_server_needs_what_its_transport_needs() {
    for (fields, message) in [
        ("command: x", "`transport` is missing"),
        ("transport: stdio", "`command` is missing"),
        ("transport: sse", "`url` is missing"),
        ("transport: htp", "unknown transport `htp`"),
        ("transport: http, url: example.com", "`url` is not an HTTP address"),
    ] {
        let team = one("mcp/mcp.yaml", format!("servers:\n- {{ name: s, {fields} }}\n"));
        assert_eq!(only(&team, "error mcp/mcp.yaml:2:").message, message);
        assert_eq!(unusable(&team), ["mcp.s"]);
    }
}

#[test]
fn problems_in_env_files_show_no_value() {
    for (path, text) in [
        ("env/env.yaml", "variables:\n- { key: A, value: x,hunter2 }"),
        ("env/env.yaml", "variables:\n- { key: A=hunter2, value: x }"),
        ("env/env.yaml", "variables:\n- A=hunter2"),
        ("env/env.yaml", "variables:\n- key: A\n  value: !hunter2"),
        ("env/env.yaml", "variables:\n- key: A\n  value: !!int hunter2"),
        ("env/env.yaml", "variables:\n- key: A\n  value: hunter2: x"),
        ("env/web/secrets.yaml", "secrets:\n- { key: A, value: hunter2 }"),
    ] {
        let team = one(path, text);
        let problem = only(&team, &format!("error {path}:"));
        assert!(problem.source_code().is_none());
        assert!(!format!("{team:?}").contains("hunter2"), "{team:?}");
        assert_eq!(addresses(&team), unusable(&team));
    }
}

#[test]
fn reads_secrets() {
    let team = one("env/secrets.yaml", "secrets:\n- { key: GH, url: 'https://example.com' }\n");
    assert_eq!(body!(team, Secret, "secret.GH").url.as_deref(), Some("https://example.com"));
}

#[test]
fn aliases_take_a_model_a_mapping_or_the_first_of_a_list() {
    let text = "aliases:\n  fast:\n    claude: [haiku, x]\n    codex: { model: mini, effort: low }\n    cursr: x\n  opus: { claude: x }\n";
    let team = one("models/aliases.yaml", text);
    assert_eq!(addresses(&team), ["alias.fast"]);
    let alias = body!(team, Alias, "alias.fast");
    assert_eq!(alias["claude"], Some(Model { id: "haiku".into(), effort: None }));
    assert_eq!(alias["codex"], Some(Model { id: "mini".into(), effort: Some("low".into()) }));
    assert_eq!((alias.len(), team.problems.iter().filter(|p| !p.is_error()).count()), (2, 2));
}

#[test]
fn only_a_member_may_name_no_model() {
    let text = "aliases:\n  fast: { claude: ~, codex: default }\n";
    let (aliases, problems) = read_member_aliases("aliases.yaml", text.as_bytes());
    assert_eq!(
        (aliases["fast"].values().collect::<Vec<_>>(), problems.len()),
        (vec![&None, &None], 0)
    );
    assert_eq!(unusable(&one("models/aliases.yaml", text)), ["alias.fast"]);
    assert_eq!(
        unusable(&one("models/aliases.yaml", "aliases: { a: { codex: { effort: low } } }")),
        ["alias.a"]
    );
    assert!(read_member_aliases("aliases.yaml", b"fast: {}").1[0].is_error());
}

#[test]
fn another_products_name_for_a_tool_is_told_the_right_one() {
    for (rule, severity, name) in [
        ("Shell(terraform destroy*)", "error", "`Bash`"),
        ("Fetch(domain:a.example)", "error", "`WebFetch`"),
        ("Terminal", "warning", "`Bash`"),
    ] {
        let team = one("permissions/permissions.yaml", format!("deny:\n- {rule}\n"));
        assert!(only(&team, severity).help.contains(name), "{rule}");
    }
}
