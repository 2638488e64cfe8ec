//! The part of the contract that says: what is delivered works in that tool, or the plan names the loss.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};
use teamai_plans::{Claim, Content};
use teamai_providers::{MEMBERS_KEYS, provider};
use teamai_schemas::Kind;

use crate::machine::{Machine, all_tools};

/// Each tool alone, in both scopes.
fn members(team: &[(&str, &str)]) -> Vec<(&'static str, Machine)> {
    let both = |tool| [(tool, Machine::new(&[tool])), (tool, Machine::new(&[tool]).in_project())];
    all_tools().into_iter().flat_map(both).map(|(tool, it)| (tool, it.pulled(team))).collect()
}

fn text(claim: &Claim) -> String {
    match &claim.content {
        Content::Bytes { bytes, .. } => String::from_utf8(bytes.to_vec()).unwrap(),
        Content::Entry { value, .. } => value.as_str().map_or(value.to_string(), str::to_owned),
        Content::Blob { .. } => String::new(),
    }
}

fn of<'a>(member: &'a Machine, address: &'a str) -> impl Iterator<Item = &'a Claim> {
    member.claims().filter(move |claim| claim.resource.to_string() == address)
}

fn followed(folder: &Path, link: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.join(link.replace("~/", "/home/").replace("%20", " ")).components() {
        if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
    }
    path
}

#[test]
fn every_link_leads_to_a_delivered_file() {
    let links = |up: &str| {
        format!(
            "See [a]({up}/docs/api.md#v2), [b](<{up}/docs/a b.md>), [c]({up}/skills/ns/b/x.md) and [d]({up}/team-scripts/s.sh)."
        )
    };
    let (near, far) = (links(".."), links("../.."));
    let team = [
        ("docs/api.md", "A.\n"),
        ("docs/a b.md", "B.\n"),
        ("team-scripts/s.sh", "true\n"),
        ("skills/ns/b/SKILL.md", "---\nname: b\ndescription: d\n---\nB.\n"),
        ("skills/ns/b/x.md", "X.\n"),
        ("skills/a/SKILL.md", &format!("---\nname: a\ndescription: d\n---\n{far}\n")),
        ("rules/r.md", &near),
        ("rules/web/deep.md", &far),
        ("claudemd/stack.md", &near),
        ("commands/c.md", &format!("Do it.\n\n{near}")),
        ("agents/lint.yaml", &format!("name: lint\ndescription: d\ninstructions: '{near}'\n")),
    ];
    let mut seen = 0;
    for (tool, member) in members(&team) {
        for claim in member.claims().filter(|claim| text(claim).contains("See [a]")) {
            let is_prompt = matches!(claim.resource.kind(), Kind::Agent | Kind::Command)
                || claim.place.path.starts_with("/home/.teamai");
            let folder =
                if is_prompt { Path::new("/home/app") } else { claim.place.path.parent().unwrap() };
            let text = text(claim);
            // A tool that takes no skills here has that named instead.
            let has_skills = of(&member, "skill.b").next().is_some();
            for rest in text.split("](").skip(1).filter(|it| has_skills || !it.contains("/x.md")) {
                let link = rest.trim_start_matches('<').split([')', '>', '#']).next().unwrap();
                assert!(
                    member.files.contains_key(&followed(folder, link)),
                    "{tool}: {link} in {:?}",
                    claim.place
                );
                seen += 1;
            }
        }
    }
    assert!(seen > 1000, "{seen}");
}

#[test]
fn a_link_to_what_is_not_delivered_is_named_and_one_into_the_project_stays() {
    let rule = "[a](../notes/x.md) [b](src/main.rs) @../docs/api.md, and @alice.\n";
    let team = [("rules/r.md", rule), ("notes/x.md", "X.\n"), ("docs/api.md", "A.\n")];
    let member = Machine::new(&["claude", "gemini"]).pulled(&team);
    let delivered = "[a](../notes/x.md) [b](src/main.rs) @~/.teamai/docs/api.md, and @alice.\n";
    assert_eq!(member.text("~/.claude/rules/r.md"), delivered);
    assert!(member.text("~/.gemini/GEMINI.md").contains("and \\@alice."));
    let notices = member.outputs.iter().flat_map(|own| &own.output.notices);
    let lost = Vec::from_iter(notices.filter(|it| it.message.contains("its link")));
    assert!(matches!(lost[..], [one] if one.message.contains("notes/x.md")), "{lost:?}");
}

#[test]
fn no_server_is_left_a_tilde_that_nothing_expands() {
    let server = "servers:\n- {name: s, transport: stdio, command: ~/s.sh, args: [--db=~/db], env: {A: ~/a}}\n";
    for (tool, member) in members(&[("mcp/mcp.yaml", server)]) {
        for claim in of(&member, "mcp.s") {
            let (text, is_shared) = (text(claim), claim.place.path.starts_with("/home/app"));
            assert_eq!(text.contains("~/"), text.contains("mcp-launch"), "{tool}: {text}");
            assert_eq!(text.contains("/home/"), !is_shared, "{tool}: {text}");
        }
    }
}

#[test]
fn a_members_choices_in_a_server_are_no_edit() {
    let servers = "servers:\n- {name: s, transport: stdio, command: s, timeout: 5000}\n";
    for (tool, member) in members(&[("mcp/mcp.yaml", servers)]) {
        for Claim { content, .. } in of(&member, "mcp.s") {
            let Content::Entry { value: value @ Value::Object(_), .. } = content else { continue };
            let (mut plain, mut saved) = (value.clone(), value.clone());
            // Goose saves nothing in a project's plugin.
            let keys = MEMBERS_KEYS.iter().filter(|_| tool != "goose" || value["enabled"] == true);
            keys.for_each(|key| saved[*key] = json!(["look"]));
            [&mut plain, &mut saved]
                .into_iter()
                .for_each(|it| provider(tool).unwrap().normalize(Kind::Mcp, it));
            assert_eq!(plain, saved, "{tool}");
            // Or the fingerprints in members' ledgers would no longer fit.
            let mut written = MEMBERS_KEYS.iter().filter(|key| value.get(**key).is_some());
            assert!(written.all(|key| plain[*key] == value[*key]), "{tool}");
        }
    }
}

#[test]
fn a_manual_skill_is_kept_from_the_model_or_the_loss_is_named() {
    let skill =
        "---\nname: a\ndescription: d\ndisable-model-invocation: true\n---\nShip $ARGUMENTS.\n";
    let own = "interface:\n  display_name: A # ours\n";
    for (tool, member) in
        members(&[("skills/a/SKILL.md", skill), ("skills/a/agents/openai.yaml", own)])
    {
        let notes = member.notices("skill.a", tool);
        let policy = String::from_iter(of(&member, "skill.a").map(text));
        if of(&member, "skill.a").next().is_none() {
            continue;
        }
        assert_eq!(notes.contains("$ARGUMENTS"), !tool.contains("claude"), "{tool}");
        if tool.contains("codex") {
            assert_eq!(policy, format!("{own}policy:\n  allow_implicit_invocation: false\n"));
        }
        let hides =
            ["claude", "codex", "copilot", "cursor", "factory", "omp", "openclaw", "pi", "qwen"];
        let hides = hides
            .iter()
            .any(|it| tool.trim_start_matches('t').trim_end_matches("-internal") == *it);
        assert_eq!(notes.contains("can start it too"), !hides, "{tool}");
    }
}

#[test]
fn no_prompt_becomes_a_template() {
    let agent = "name: lint\ndescription: d\ninstructions: Run git diff ${BASE} and ${a.b}.\n";
    for (tool, member) in members(&[("agents/lint.yaml", agent)]) {
        for text in of(&member, "agent.lint").map(text) {
            assert_eq!(text.contains("${BASE}"), !["gemini", "qwen"].contains(&tool), "{tool}");
            let back = teamai_providers::unescaped(&text, &[tool.to_owned()]);
            assert!(
                back.contains("diff ${BASE} and ${a.b}.") && !back.contains("backslash"),
                "{tool}"
            );
        }
    }
}

#[test]
fn codex_has_room_for_the_projects_own_instructions() {
    let team = [("rules/r.md", &*"Word. ".repeat(6000))];
    let config = |member: Machine| member.in_project().pulled(&team);
    let has_room = |member: &Machine| {
        member.text("~/.codex/config.toml").contains("project_doc_max_bytes = 1048576")
    };
    assert!(has_room(&config(Machine::new(&["codex", "amp"]))));
    assert!(!has_room(&config(Machine::new(&["codex"]))));

    let mut member = Machine::new(&["codex", "amp"]);
    member.write("~/.codex/config.toml", "project_doc_max_bytes = 40000\n");
    let member = config(member);
    assert!(
        !has_room(&member)
            && member.notices("builtin.rule-loader", "codex").contains("of the 40000 bytes")
    );
}

#[test]
fn opencodes_list_of_instructions_is_the_one_that_the_member_has() {
    let team = [("rules/r.md", "R.\n")];
    let mut member = Machine::new(&["opencode"]);
    member.write("~/.config/opencode/opencode.jsonc", "{}");
    member.pull(&team);
    member.write("~/.config/opencode/opencode.json", r#"{"instructions": ["mine.md"]}"#);
    member.pull(&team);
    let list = json!(["mine.md", "/home/.config/opencode/rules/*.md"]);
    assert_eq!(member.json("~/.config/opencode/opencode.json")["instructions"], list);
    assert_eq!(member.json("~/.config/opencode/opencode.jsonc"), json!({}));
}

#[test]
fn frontmatter_counts_after_blank_lines_and_a_version_stays_as_written() {
    let extras = "tool_extras: {claude: {version: 1.10, temperature: 0.50, ids: [007, 7]}}";
    let team = [
        ("rules/r.md", "\n \n---\npaths: [a.rs]\n---\nR.\n"),
        ("rules/line.md", "\n---\nText.\n---\nMore.\n"),
        ("skills/a/SKILL.md", "\r\n---\r\nname: a\r\ndescription: d\r\n---\r\nA.\r\n"),
        ("agents/a.yaml", &format!("name: a\ndescription: d\ninstructions: Do.\n{extras}\n")),
    ];
    let member = Machine::new(&["claude", "cursor"]).pulled(&team);
    assert_eq!(member.text("~/.claude/rules/r.md"), "---\npaths: [a.rs]\n---\nR.\n");
    assert!(member.text("~/.cursor/rules/r.mdc").contains("alwaysApply: false"));
    assert!(member.text("~/.claude/rules/line.md").contains("Text.\n---\nMore."));
    assert!(member.text("~/.claude/skills/a/SKILL.md").starts_with("---\nname: a"));
    let (fields, _) =
        teamai_schemas::read_markdown("a.md", member.text("~/.claude/agents/a.md").as_bytes())
            .unwrap();
    assert_eq!(
        [&fields["version"], &fields["temperature"], &fields["ids"]],
        [&json!("1.10"), &json!(0.5), &json!(["007", 7])]
    );
}

#[test]
fn more_skills_than_codex_can_list_are_named() {
    let skill = |n| {
        (
            format!("skills/s{n}/SKILL.md"),
            format!("---\nname: s{n}\ndescription: {}\n---\n", "a".repeat(1000)),
        )
    };
    for (count, is_named) in [(10, false), (30, true)] {
        let files = Vec::from_iter((0..count).map(skill));
        let member = Machine::new(&["codex"])
            .pulled(&Vec::from_iter(files.iter().map(|(a, b)| (&**a, &**b))));
        assert_eq!(member.notices("skill.s1", "codex").contains("too little room"), is_named);
    }
}
