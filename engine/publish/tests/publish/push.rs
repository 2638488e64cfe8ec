//! From a member's edited copies to changes of the team's files.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use teamai_core::Request;
use teamai_providers::PROVIDERS;
use teamai_publish::Pushables;

use crate::support::{Member, Says, Team, isolated, skill};

const RULE: &str = "---\n# Only code.\npaths: [\"src/**\"]\nowner: web\n---\n\nRule one.\n\nRule two.\n\nRule three.\n";

const AGENT: &str = "# Ask before changing.
name: lint
description: Lints the code
model: strong
tools: [Read, Grep] # enough
instructions: |
  Agent one.

  Agent two.

  Agent three.
";

fn team() -> Team {
    Team::with(&[
        ("skills/deploy/SKILL.md", &skill("deploy", "Skill one.\n\nSkill two.\n\nSkill three.")),
        ("skills/deploy/notes.txt", "Notes.\n"),
        ("rules/style.md", RULE),
        ("agents/lint.yaml", AGENT),
        ("models/aliases.yaml", "aliases: { strong: { claude: opus, codex: big } }\n"),
    ])
}

fn theirs(team: &Team, path: &str) -> String {
    std::fs::read_to_string(team.work.join(path)).unwrap()
}

fn edit(member: &Member, path: &str, old: &str, new: &str) {
    let text = member.read(path);
    assert!(text.contains(old), "no {old:?} in {text}");
    member.write(path, text.replacen(old, new, 1));
}

fn to_push(member: &Member) -> Pushables {
    member.fetch();
    teamai_publish::find_outgoing(&member.locked(), &|_, _| true, &[]).unwrap()
}

#[track_caller]
fn has_nothing_to_push(member: &Member) {
    let Pushables { items, stuck, drafts, .. } = to_push(member);
    assert!(items.is_empty() && stuck.is_empty() && drafts.is_empty());
}

/// The team takes in all that the member can push, and the member pulls it.
#[track_caller]
fn push_and_merge(team: &Team, member: &Member) {
    let Pushables { items, revision, .. } = to_push(member);
    teamai_publish::remember_pushed(&member.install(), &member.machine, &revision.commit, &items)
        .unwrap();
    for (path, file) in items.iter().flat_map(|item| &item.files) {
        team.write(path, &file.as_ref().unwrap().0);
    }
    team.push();
    member.pull();
    let changes = member.locked().plan(&Request::default()).unwrap().plan.changes;
    assert!(changes.is_empty(), "{changes:?}");
}

/// The first of the tools' files that has this text.
fn copy_with(member: &Member, text: &str) -> Option<String> {
    fn find(path: &Path, own: &Path, text: &str) -> Option<PathBuf> {
        let Ok(entries) = path.read_dir() else {
            return fs::read_to_string(path).ok()?.contains(text).then(|| path.to_owned());
        };
        let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        paths.sort();
        paths.iter().filter(|path| *path != own).find_map(|path| find(path, own, text))
    }
    Some(find(&member.machine.home, &member.machine.data(), text)?.to_str()?.to_owned())
}

#[test]
fn in_every_tool_an_edit_comes_back_whole_and_the_plan_ends_empty() {
    isolated(|| {
        let mut runner = TestRunner::deterministic();
        let cases =
            (any::<bool>(), any::<bool>(), any::<bool>(), "[a-z]{2}[a-z0-9 é部*$#:]{0,12}[a-z]");
        for tool in PROVIDERS.iter().map(|tool| tool.id()) {
            let (workspace, teammate, crlf, words) = cases.new_tree(&mut runner).unwrap().current();
            let team = team();
            let member = team.member(&[tool]);
            // These two read nothing from a project.
            let workspace = workspace && !["hermes", "openclaw"].contains(&tool);
            let member = if workspace { member.in_project("app") } else { member }.joined();

            let mut edited = Vec::new();
            for (kind, file) in [
                ("Skill", "skills/deploy/SKILL.md"),
                ("Rule", "rules/style.md"),
                ("Agent", "agents/lint.yaml"),
            ] {
                let Some(path) = copy_with(&member, &format!("{kind} one.")) else { continue };
                let mut expected = theirs(&team, file);
                edit(&member, &path, &format!("{kind} one."), &format!("{kind} {words}."));
                if crlf && path.ends_with(".md") {
                    member.write(&path, member.read(&path).replace('\n', "\r\n"));
                }
                if teammate {
                    expected = expected.replace("three", "3");
                    team.write(file, &expected);
                }
                edited.push((
                    kind,
                    file,
                    expected.replace(&format!("{kind} one."), &format!("{kind} {words}.")),
                ));
            }
            team.push();
            assert_eq!(edited.is_empty(), tool == "aider", "{tool}");
            if edited.is_empty() {
                continue;
            }
            push_and_merge(&team, &member);
            for (kind, file, expected) in edited {
                assert_eq!(theirs(&team, file), expected, "{tool}");
                assert!(copy_with(&member, &format!("{kind} {words}.")).is_some(), "{tool}");
            }
        }
    });
}

#[test]
fn an_untouched_or_older_copy_undoes_nothing() {
    isolated(|| {
        let team = team();
        let member = team.member(&["claude"]).joined();
        let old = member.read("~/.claude/rules/style.md");
        team.write("rules/style.md", RULE.replace("two", "2")).push();
        has_nothing_to_push(&member);
        member.pull();
        member.write("~/.claude/rules/style.md", old);
        std::fs::remove_dir_all(member.path("~/.claude/skills/deploy")).unwrap();
        has_nothing_to_push(&member);
    });
}

#[test]
fn an_agents_fields_go_back_in_the_teams_terms() {
    isolated(|| {
        let team = team();
        let member = team.member(&["codex", "opencode"]).joined();
        let (codex, opencode) = ("~/.codex/agents/lint.toml", "~/.config/opencode/agents/lint.md");
        edit(&member, codex, "\"Lints the code\"", "'Lints: all'");
        edit(&member, codex, "model = \"big\"", "model = \"big\"\nmodel_verbosity = \"low\"");
        edit(&member, opencode, "grep: allow", "bash: allow");
        push_and_merge(&team, &member);
        let text = theirs(&team, "agents/lint.yaml");
        let agent: serde_json::Value = serde_yaml::from_str(&text).unwrap();
        assert_eq!(agent["description"], "Lints: all");
        assert_eq!(agent["model"], "strong");
        assert_eq!(agent["tools"], serde_json::json!(["Read", "Bash"]));
        assert_eq!(agent["tool_extras"], serde_json::json!({"codex": {"model_verbosity": "low"}}));
        assert!(
            text.starts_with("# Ask before")
                && text.contains("# enough")
                && text.contains("instructions: |"),
            "{text}"
        );
        has_nothing_to_push(&member);
    });
}

#[test]
fn the_other_trae_editions_keys_are_off_limits() {
    isolated(|| {
        let team = team();
        team.write(
            "agents/lint.yaml",
            format!("{AGENT}tool_extras: {{ trae-cn: {{ color: red }} }}\n"),
        )
        .push();
        let member = team.member(&["trae"]).in_project("app").joined();
        let copy = ".trae/agents/lint.md";
        edit(&member, copy, "Agent one", "Agent 1");
        for (old, new) in [("color: red\n", "color: blue\n"), ("color: blue\n", "")] {
            edit(&member, copy, old, new);
            let Pushables { items, stuck, .. } = to_push(&member);
            assert!(items.is_empty());
            (&stuck[0].why).says("`color` comes from tool_extras.trae-cn");
        }
    });
}
