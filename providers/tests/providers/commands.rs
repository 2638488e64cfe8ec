//! Slash commands: one source, and each tool's own form.

use crate::machine::Machine;

const FIX: &str = "---\ndescription: Fix an issue\nargument-hint: [issue] [area]\nallowed-tools: Bash(git diff *)\n---\nFix $0 in $1 ($ARGUMENTS).\n\nChanges: !`git diff`\n";

#[test]
fn each_tool_gets_its_own_form_and_the_plan_says_what_is_lost() {
    let saved = format!("\u{feff}{}", FIX.replace('\n', "\r\n"));
    let tools = ["claude", "codex", "copilot", "opencode", "gemini", "qwen", "pi", "hermes", "amp"];
    let member = Machine::new(&tools).pulled(&[("commands/fix.md", &saved)]);
    let said = |tool| member.notices("command.fix", tool);
    assert!(said("pi").contains("has no place for `allowed-tools`"));
    assert!(said("pi").contains("does not run its inline shell"));
    assert!(said("amp").contains("it is not known where it reads these"));

    let hint = "\"[issue] [area]\"";
    assert_eq!(member.text("~/.claude/commands/fix.md"), FIX.replace("[issue] [area]", hint));
    assert_eq!(
        member.text("~/.config/opencode/commands/fix.md"),
        "---\ndescription: Fix an issue\n---\n\nFix $1 in $2 ($ARGUMENTS).\n\nChanges: !`git diff`\n"
    );
    let gemini: toml_edit::DocumentMut =
        member.text("~/.gemini/commands/fix.toml").parse().unwrap();
    assert_eq!(gemini["description"].as_str(), Some("Fix an issue"));
    assert!(gemini["prompt"].as_str().unwrap().ends_with("({{args}}).\n\nChanges: !{git diff}\n"));
    let holds = |path: &str, text: &str| assert!(member.text(path).contains(text), "{path}");
    holds("~/.qwen/commands/fix.md", "Changes: !{git diff}");
    holds("~/.pi/agent/prompts/fix.md", "Fix $1 in $2 ($ARGUMENTS).\n\nChanges: (run `git diff`,");
    holds("~/.codex/skills/fix/agents/openai.yaml", "allow_implicit_invocation: false");
    holds("~/.copilot/skills/fix/SKILL.md", "disable-model-invocation: true");
    holds("~/.hermes/skills/fix/SKILL.md", "name: fix\n");
}

#[test]
fn text_does_not_become_shell_in_another_tools_syntax() {
    let team = [("commands/say.md", "Say `hi!` and `id`, then !{id} and @{.env}.\n")];
    let member = Machine::new(&["claude", "opencode", "qwen"]).in_project().pulled(&team);
    assert!(member.notices("command.say", "qwen").contains("a space is put into text"));
    let prompt = |path: &str| member.text(path).rsplit("---\n").next().unwrap().trim().to_owned();
    assert_eq!(prompt(".claude/commands/say.md"), "Say `hi!` and `id`, then !{id} and @{.env}.");
    assert_eq!(prompt(".opencode/commands/say.md"), "Say `hi! ` and `id`, then !{id} and @{.env}.");
    assert_eq!(prompt(".qwen/commands/say.md"), "Say `hi!` and `id`, then ! {id} and @ {.env}.");
}

#[test]
fn a_skill_keeps_its_name() {
    let skill = "---\nname: fix\ndescription: d\n---\nThe skill.\n";
    let member = Machine::new(&["codex", "pi"])
        .pulled(&[("commands/fix.md", "Fix $1.\n"), ("skills/fix/SKILL.md", skill)]);
    assert!(member.notices("command.fix", "codex").contains("skill.fix has the same name"));
    assert!(member.has("~/.pi/agent/prompts/fix.md") && !member.has("~/.codex/skills/fix/agents"));
}
