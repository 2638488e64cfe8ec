//! Agents in each tool's form, the built-in one among them.

use crate::machine::{Machine, all_tools};

const AGENT: &str = "~/.claude/agents/teamai-recall.md";
const RULE: &str = "~/.claude/rules/teamai-recall.md";
const RECALL_ON: &[(&str, &str)] =
    &[("teamai.yaml", "team: a\nrepo: a/b\nsharing: {recall: {enabled: true}}\n")];

#[test]
fn no_tool_gets_an_agent_without_its_limit() {
    let agent = |name: &str, tools: &str| {
        format!(
            "name: {name}\ndescription: Looks\ninstructions: Look at the code.\ntools: {tools}\n"
        )
    };
    let reader = agent("reader", "[Read, Grep]");
    let odd = agent("odd", "[mcp__db__query, 'Bash(git diff:*)']");
    let member = Machine::new(&all_tools())
        .pulled(&[("agents/reader.yaml", &reader), ("agents/odd.yaml", &odd)]);
    let mut copies = 0;
    for (entry, bytes) in &member.files {
        let text = String::from_utf8_lossy(bytes);
        if !text.contains("Look at the code.") {
            continue;
        }
        copies += 1;
        let limits = ["tools", "\"*\": deny", "readonly: true", "sandbox_mode = \"read-only\""];
        assert!(limits.iter().any(|limit| text.contains(limit)), "{entry:?}: {text}");
        let wider = ["tools: []", "write", "edit", "shell", "exec", "bash", "command", "\"*\"]"];
        assert!(!wider.iter().any(|word| text.contains(word)), "{entry:?}: {text}");
    }
    assert!(copies > 25, "{copies}");
    assert!(member.text("~/.codex/agents/reader.toml").contains("sandbox_mode = \"read-only\""));
    assert!(member.notices("agent.reader", "goose").contains("left out"));
}

#[test]
fn the_recall_agent_keeps_its_contract_in_each_tools_form() {
    let member = Machine::new(&["claude", "codex", "opencode", "pi"]).pulled(RECALL_ON);
    let agent = member.text(AGENT);
    for part in [
        "name: teamai-recall\n",
        "tools: Bash, Read, Grep, Glob\n",
        "`~/.teamai/docs/codebase.md`",
        "teamai recall --caller teamai-recall \"<keywords>\"",
        "## Team Knowledge Recall\n\n> Repos: <one line>\n\n1. **[<type>] <doc_id>** — <file path>\n",
        "<!-- teamai:recalled-doc-ids: [<id1>, <id2>] -->",
        "No relevant team knowledge found for: <query>",
        "teamai CLI not available",
        "关键词",
    ] {
        assert!(agent.contains(part), "{part}\n{agent}");
    }

    let codex: toml_edit::DocumentMut =
        member.text("~/.codex/agents/teamai-recall.toml").parse().unwrap();
    assert!(
        codex["developer_instructions"]
            .as_str()
            .unwrap()
            .starts_with("You look up what this team already knows")
    );
    assert!(member.text("~/.config/opencode/agents/teamai-recall.md").contains("mode: subagent"));
    assert!(member.text("~/.pi/agent/AGENTS.md").contains("run `teamai recall \""));
    assert!(member.text(RULE).len() < 450);
}

#[test]
fn the_recall_text_follows_the_docs_folder_the_scope_and_the_language() {
    let settings = "team: a\nrepo: a/b\nlanguage: en\nsharing: {recall: {enabled: true}, docs: {localDir: ~/kb}}\n";
    let team = [("teamai.yaml", settings), ("docs/codebase.md", "# Repos\n")];
    let member = Machine::new(&["claude"]).pulled(&team);
    assert!(member.text(AGENT).contains("`~/kb/codebase.md`") && member.has("~/kb/codebase.md"));
    for path in [AGENT, RULE] {
        assert!(member.text(path).replace('—', "").is_ascii());
    }
    let project = Machine::new(&["claude"]).in_project().pulled(&team);
    assert!(project.text(&AGENT[2..]).contains("`kb/codebase.md`, from the project's root"));
    assert!(project.has("kb/codebase.md"));
}

#[test]
fn tools_that_read_one_file_get_one_recall_rule() {
    let project = Machine::new(&["amp", "cursor", "codex"]).in_project().pulled(RECALL_ON);
    assert_eq!(project.text("AGENTS.md").matches("## Team knowledge\n").count(), 1);
    assert!(!project.has(".cursor/rules"));
    let before = project.files.clone();
    assert_eq!(project.pulled(RECALL_ON).files, before);
}
