//! Rules and agents as people write them, and the form in which each tool gets them.

use serde_json::{Value, json};
use teamai_documents::{Format, parse};

use crate::machine::Machine;

const TOOLS: [&str; 5] = ["claude", "codex", "cursor", "copilot", "opencode"];

/// A delivered file's frontmatter, as a strict reader sees it.
#[track_caller]
fn head(member: &Machine, path: &str) -> Value {
    let text = member.text(&format!("~/{path}"));
    let (head, _) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    parse(Format::Yaml, head.as_bytes()).expect(&text)
}

fn agent(name: &str, more: &str) -> String {
    format!("name: {name}\ndescription: Helps\ninstructions: Help.\n{more}\n")
}

#[test]
fn a_rule_keeps_its_scope_in_each_tools_form() {
    let team: &[(&str, &str)] = &[
        (
            "rules/c.md",
            "---\ndescription: |\n  Two\n  lines\npaths: src/**, lib/*.{c,h}\n---\nFree it.\n",
        ),
        ("rules/ts.md", "---\r\nglobs: *.ts\r\n---\r\nNo any.\r\n"),
        ("rules/plain.md", "Be brief.\n\n---\n\nVery.\n"),
    ];
    let member = Machine::new(&TOOLS).pulled(team);
    for tool in ["codex", "opencode"] {
        assert!(member.notices("rule.", tool).contains("ignores `paths:`"));
    }

    assert_eq!(head(&member, ".claude/rules/c.md")["paths"], json!(["src/**", "lib/*.{c,h}"]));
    assert_eq!(head(&member, ".claude/rules/ts.md")["paths"], json!(["*.ts"]));
    assert_eq!(member.text("~/.claude/rules/plain.md"), "Be brief.\n\n---\n\nVery.\n");
    assert_eq!(
        member.text("~/.cursor/rules/c.mdc"),
        "---\ndescription: Two lines\nglobs: src/**,lib/*.c,lib/*.h\nalwaysApply: false\n---\n\nFree it.\n"
    );
    assert!(member.text("~/.cursor/rules/ts.mdc").contains("\nglobs: *.ts\n"));
    assert_eq!(head(&member, ".cursor/rules/plain.mdc"), json!({"alwaysApply": true}));
    assert_eq!(
        head(&member, ".copilot/instructions/c.instructions.md")["applyTo"],
        "src/**,lib/*.{c,h}"
    );
    assert_eq!(head(&member, ".copilot/instructions/plain.instructions.md")["applyTo"], "**");
    assert!(
        member.text("~/.codex/AGENTS.md").contains("matching `src/**`, `lib/*.{c,h}`.\n\nFree it.")
    );
    let listed = &member.json("~/.config/opencode/opencode.json")["instructions"];
    assert_eq!(*listed, json!(["/home/.config/opencode/rules/*.md"]));
}

#[test]
fn an_agents_tool_limit_is_translated_or_made_stricter() {
    let team: &[(&str, &str)] = &[
        ("agents/list.yaml", &agent("list", "tools: [Read, Grep]")),
        ("agents/text.yaml", &agent("text", "tools: Read, Grep")),
        ("agents/none.yaml", &agent("none", "tools: []")),
        ("agents/free.yaml", &agent("free", "targets: [claude, opencode]")),
    ];
    let member = Machine::new(&TOOLS).pulled(team);
    for tool in ["codex", "cursor"] {
        assert_eq!(member.notices("agent.", tool).matches("has no list of tools").count(), 3);
    }

    for name in ["list", "text"] {
        assert_eq!(head(&member, &format!(".claude/agents/{name}.md"))["tools"], "Read, Grep");
        assert_eq!(
            head(&member, &format!(".copilot/agents/{name}.agent.md"))["tools"],
            json!(["read", "search"])
        );
        assert_eq!(head(&member, &format!(".cursor/agents/{name}.md"))["readonly"], true);
        let opencode = head(&member, &format!(".config/opencode/agents/{name}.md"));
        assert_eq!(
            opencode["permission"].to_string(),
            r#"{"*":"deny","read":"allow","grep":"allow"}"#
        );
    }
    assert_eq!(head(&member, ".claude/agents/none.md")["tools"], json!([]));
    assert_eq!(
        head(&member, ".config/opencode/agents/none.md")["permission"],
        json!({"*": "deny"})
    );
    assert_eq!(head(&member, ".claude/agents/free.md").get("tools"), None);
    assert!(!member.has("~/.codex/agents/free.toml"));
}

#[test]
fn an_agents_text_survives_toml_and_yaml() {
    let text = "Match \\d+ in \"\"\" and ''' with ${HOME} and {{ x }}.\n---\nEnd \\\n";
    let source =
        json!({"name": "odd", "description": "Use when: it # breaks", "instructions": text});
    let team: &[(&str, &str)] = &[("agents/odd.yaml", &source.to_string())];
    let member = Machine::new(&["claude", "codex"]).pulled(team);

    let toml = parse(Format::Toml, member.text("~/.codex/agents/odd.toml").as_bytes()).unwrap();
    assert_eq!(toml["developer_instructions"].as_str(), Some(text));
    assert_eq!(head(&member, ".claude/agents/odd.md")["description"], "Use when: it # breaks");
    assert!(member.text("~/.claude/agents/odd.md").ends_with(text));
}

#[test]
fn a_markdown_agent_is_named_after_its_file() {
    let source = "---\nname: DB Review Expert\ndescription: Reviews\nmodel: [Big Model, small]\n---\nLook.\n";
    let team: &[(&str, &str)] = &[("agents/db-review.agent.md", source)];
    let member = Machine::new(&["claude", "codex"]).pulled(team);
    assert!(
        member
            .notices("agent.db-review", "codex")
            .contains("a .md agent is in Claude Code's own form")
    );
    assert_eq!(member.text("~/.claude/agents/db-review.md"), source);
}
