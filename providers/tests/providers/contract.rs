//! What every provider must do, each alone, in both scopes, on configs as people save them.

use std::collections::{BTreeMap, BTreeSet};

use teamai_documents::{Entry, Format};
use teamai_plans::{Claim, Content};

use crate::machine::{Machine, all_tools};
use crate::saved::{Config, Saved, WAYS, own_config};

/// One of each kind of resource.
const FIRST: &[(&str, &str)] = &[
    ("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: d\n---\nShip it.\n"),
    ("rules/errors.md", "Return typed errors.\n"),
    ("rules/web/style.md", "---\npaths: [\"src/*.{ts,js}\"]\n---\nUse tabs.\n"),
    (
        "agents/lint.yaml",
        "name: lint\ndescription: Lints\ninstructions: Lint the code.\ntools: [Read]\n",
    ),
    ("commands/fix.md", "---\ndescription: Fixes\n---\nFix $ARGUMENTS: !`git diff`\n"),
    (
        "permissions/permissions.yaml",
        "deny: [Bash(rm *), Read(./.env)]\nask: [Bash(git push *)]\nallow: [Bash(make *)]\n",
    ),
    ("culture.md", "Be kind.\n"),
    ("claudemd/stack.md", "We use Rust.\n"),
    (
        "hooks/hooks.yaml",
        "hooks:\n- {id: guard, description: g, event: PreToolUse, command: sh ~/.teamai/team-scripts/guard.sh}\n",
    ),
    (
        "mcp/mcp.yaml",
        "servers:\n- {name: fmt, transport: stdio, command: fmt, env: {A.B: c}}\n- {name: api, transport: http, url: 'https://example.com/mcp'}\n",
    ),
];

/// Adds, changes and removes something of each shape: file, entry and block.
const SECOND: &[(&str, &str)] = &[
    ("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: d\n---\nShip it.\n"),
    ("rules/errors.md", "Return typed errors, always.\n"),
    (
        "permissions/permissions.yaml",
        "deny: [Bash(git push *)]\nallow: [Bash(make *), Bash(ls *)]\n",
    ),
    ("culture.md", "Be very kind.\n"),
    ("claudemd/stack.md", "We use Rust.\n"),
    (
        "hooks/hooks.yaml",
        "hooks:\n- {id: hello, description: h, event: SessionStart, command: echo hi}\n",
    ),
    (
        "mcp/mcp.yaml",
        "servers:\n- {name: fmt, transport: stdio, command: fmt, args: [-q]}\n- {name: db, transport: stdio, command: db}\n",
    ),
    ("rules/logs.md", "Log once.\n"),
    ("commands/plan-it.md", "Plan it.\n"),
];

fn machine(tool: &'static str, workspace: bool) -> Machine {
    if workspace { Machine::new(&[tool]).in_project() } else { Machine::new(&[tool]) }
}

/// Pulls, and checks that each entry reads back as claimed and that a second pull would add nothing.
fn pull_and_check(member: &mut Machine, team: &[(&str, &str)], case: &str) {
    member.pull(team);
    for Claim { place, content, .. } in member.claims() {
        if let (Some(entry), Content::Entry { value, document }) = (&place.entry, content) {
            let found =
                teamai_documents::read(document.format, &member.files[&place.path], &[entry]);
            let found = found.unwrap().remove(0).map(|own| own.to_string().replace("\\r", ""));
            assert_eq!(
                found.map(|text| text.parse()).transpose().unwrap().as_ref(),
                Some(value),
                "{case}: {place:?}"
            );
        }
    }
    let again: Vec<Claim> =
        member.plan(team).into_iter().flat_map(|own| own.output.claims).collect();
    assert_eq!(format!("{again:?}"), format!("{:?}", Vec::from_iter(member.claims())), "{case}");
}

fn keeps_the_contract(workspace: bool) {
    for tool in all_tools() {
        let fresh = machine(tool, workspace).pulled(FIRST);
        let mut shared = BTreeMap::new();
        for Claim { place, content, .. } in fresh.claims() {
            let (path, has_blocks) =
                (place.path.to_str().unwrap(), matches!(place.entry, Some(Entry::Block(_))));
            if let (Content::Entry { document, .. }, false) = (content, path.contains("/.teamai/"))
            {
                shared.entry(path).or_insert_with(|| {
                    (Config::like(&place.path, &fresh.text(path), has_blocks), document.format)
                });
            }
        }
        for way in WAYS {
            let (mut member, case) = (machine(tool, workspace), format!("{tool}, {way:?}"));
            for (path, (config, format)) in &shared {
                // teamai holds back from such a file, which the scenarios show.
                let is_refused =
                    way == Saved::Commented && matches!(format, Format::Json | Format::Json5);
                member.write(path, own_config(config, if is_refused { Saved::Plain } else { way }));
            }
            let original = member.files.clone();
            pull_and_check(&mut member, FIRST, &case);
            pull_and_check(&mut member, SECOND, &case);
            member.uninstall();
            assert!(member.files == original, "{case}: uninstalled");
        }
    }
}

#[test]
fn each_provider_keeps_the_contract_in_the_user_scope() {
    keeps_the_contract(false);
}

#[test]
fn each_provider_keeps_the_contract_in_a_workspace() {
    keeps_the_contract(true);
}

#[test]
fn the_usual_tools_take_every_kind_of_resource() {
    for tool in ["claude", "codex", "copilot", "cursor", "opencode"] {
        for workspace in [false, true] {
            let outputs = machine(tool, workspace).plan(FIRST);
            let claims =
                outputs.iter().filter(|own| own.tools == [tool]).flat_map(|own| &own.output.claims);
            let kinds: BTreeSet<&str> =
                claims.map(|claim| claim.resource.kind().prefix()).collect();
            let all = "agent builtin command hook instructions mcp permission rule skill";
            assert_eq!(Vec::from_iter(kinds).join(" "), all, "{tool}");
        }
    }
}
