//! What holds for every file: encodings, limits, links, paths and excerpts.

use miette::Diagnostic;
use teamai_schemas::{BlobId, FileMode, Kind, Problem};

use crate::repo::*;

pub(crate) const SAMPLE: &[(&str, &str)] = &[
    ("teamai.yaml", "team: 团队\nsharing:\n  rules: { enforced: [风格] }\n"),
    ("manifest/roles.yaml", "roles:\n  - id: web\n    resources: { skills: [web] }\n"),
    ("tags.yaml", "skills:\n  db: [data]\n"),
    ("rules/风格.md", "---\npaths: [src/**]\nrelated:\n  REFERENCES: docs/a\n---\n\n一\n二\n"),
    ("agents/a.yaml", "name: a\ndescription: d\ninstructions: |\n  One\n  Two\n"),
    ("agents/b.md", "---\ndescription: >-\n  d\ntools: Read\n---\nOne\n"),
    ("culture.md", "---\nteam:\n  name: T\n---\nOne\nTwo\n"),
    ("hooks/hooks.yaml", "hooks:\n  - id: a\n    event: Stop\n    command: |\n      a\n      b\n"),
    (
        "mcp/mcp.yaml",
        "x: &x { transport: stdio }\nservers:\n  - <<: *x\n    name: s\n    command: c\n",
    ),
    ("env/env.yaml", "variables:\n  - { key: A, value: 1.0 }\n"),
    ("models/aliases.yaml", "aliases:\n  fast:\n    claude: haiku\n"),
];

fn saved_as(save: impl Fn(&str) -> Vec<u8>) -> Repo {
    SAMPLE.iter().fold(Repo::new(), |repo, (path, text)| repo.file(path, save(text)))
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = saved_as(|text| text.into()).read();
    assert_clean(&clean);
    for repo in [
        saved_as(|text| format!("\u{feff}{text}").into()),
        saved_as(|text| text.replace('\n', "\r\n").into()),
        saved_as(|text| text.replace('\n', "\r").into()),
        saved_as(|text| text.replace("---\n", "--- \t\n").into()),
        saved_as(|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
        saved_as(|text| utf16(text, u16::to_be_bytes)),
    ] {
        assert_eq!(format!("{:?}", repo.read()), format!("{clean:?}"));
    }
}

#[test]
fn a_skill_is_repaired_for_utf16_and_cr_but_not_for_crlf() {
    let repaired =
        |bytes: Vec<u8>| body!(one("skills/db/SKILL.md", bytes), Skill, "skill.db").repaired;
    assert_eq!(repaired(utf16(SKILL, u16::to_le_bytes)).as_deref(), Some(SKILL));
    assert_eq!(repaired(SKILL.replace('\n', "\r").into()).as_deref(), Some(SKILL));
    assert_eq!(repaired(SKILL.replace('\n', "\r\n").into()), None);
}

#[test]
fn the_order_of_files_does_not_matter() {
    let mut repo = saved_as(|text| text.into())
        .file("rules/a.md", "")
        .file("rules/A.md", "")
        .file("agents/a.md", "");
    let forward = format!("{:?}", repo.read());
    repo.files.reverse();
    assert_eq!(format!("{:?}", repo.read()), forward);
}

#[test]
fn invalid_utf8_names_the_encoding_and_line() {
    only(&one("rules/a.md", b"ok\ncaf\xe9\n"), "error rules/a.md:2:4: the file is not valid UTF-8");
    only(&one("rules/a.md", b"o\0k\0"), "error rules/a.md:1:2: the file is not UTF-8");
}

#[test]
fn limits_are_refused_by_name() {
    let wide = format!("a: &a [{}]\nb: [{}]", "x,".repeat(2000), "*a,".repeat(900));
    let nested = (1..12).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    for (text, limit) in [
        ("#".repeat((2 << 20) + 1), "limit of 2 MB"),
        (format!("a: &a x\nb: [{}]", "*a, ".repeat(1001)), "limit of 1000 aliases"),
        (wide, "limit of 200000 values"),
        (nested, "limit"),
        ("a: &a [*a]".to_owned(), "limit of 64 levels"),
        ("[".repeat(100_000), "limit of 64 levels"),
        ("- ".repeat(100_000), "limit of 64 levels"),
    ] {
        let team = one("mcp/mcp.yaml", text);
        assert!(only(&team, "error mcp/mcp.yaml").message.contains(limit), "{:?}", report(&team));
    }
    assert!(only(&one("rules/a.md", "x".repeat((8 << 20) + 1)), "error").message.contains("8 MB"));
}

#[test]
fn markdown_inside_yaml_does_not_count_towards_a_limit() {
    let lines = "  * **bold** *it* [link & more\n".repeat(300) + &"  * [x] {y} *z*\n".repeat(2000);
    assert_clean(&one(
        "agents/a.yaml",
        format!("name: a\ndescription: d\ninstructions: |\n{lines}"),
    ));
}

#[test]
fn only_parsed_files_and_code_are_opened() {
    let others = ["skills/db/notes.md", "team-scripts/a.sh", "docs/a.png", "learnings/a.md"];
    let repo = others
        .iter()
        .fold(Repo::new().file("skills/db/SKILL.md", SKILL), |repo, path| repo.file(path, ""));
    repo.read();
    assert_eq!(*repo.opened.borrow(), ["teamai.yaml", "skills/db/SKILL.md", "team-scripts/a.sh"]);
}

#[test]
fn a_blob_that_cannot_be_read_is_an_error() {
    let mut repo = Repo::new().file("hooks/hooks.yaml", "");
    repo.files[1].id = BlobId::new(&[9; 20]).unwrap();
    assert_eq!(
        only(&repo.read(), "error hooks/hooks.yaml: cannot read").about,
        list(Kind::Hook, None)
    );
}

#[test]
fn a_link_to_a_file_in_the_repo_works_for_any_resource() {
    let team = Repo::new()
        .file("AGENTS.md", "Text\n")
        .link("CLAUDE.md", "AGENTS.md")
        .link("rules/a.md", "../CLAUDE.md")
        .read();
    assert_eq!(body!(team, Rule, "rule.a").body, "Text\n");
    for path in ["rules/a.md", "docs/a.pdf", "team-scripts/a", "agents/a.yaml", "env/env.yaml"] {
        let team = Repo::new().link(path, "../../outside").read();
        only(&team, &format!("error {path}: the symlink leads out"));
        assert_eq!(addresses(&team), unusable(&team));
    }
}

#[test]
fn links_to_folders_and_submodules_are_skipped_with_a_warning() {
    for path in [
        "rules",
        "rules/web",
        "skills/db",
        "skills/web/db",
        "docs/web",
        "env/web",
        "team-scripts/lib",
    ] {
        for repo in [Repo::new().link(path, "."), Repo::new().with(path, "", FileMode::Submodule)] {
            let team = repo.read();
            only(&team, &format!("warning {path}: a s"));
            assert!(team.resources.is_empty());
        }
    }
}

#[test]
fn unsafe_paths_are_refused_by_name() {
    for path in [
        "rules/../a.md",
        "rules/./a.md",
        "rules//a.md",
        "rules/a\\b.md",
        "docs/.GIT/config",
        "team-scripts/a\x1b[2J",
        "skills/../SKILL.md",
        "hooks/../hooks.yaml",
    ] {
        let team = one(path, SKILL);
        assert!(only(&team, "error").message.starts_with("the path has"), "{path}");
        assert_eq!(addresses(&team), unusable(&team));
        assert!(!format!("{}{}", report(&team)[0], addresses(&team).concat()).contains('\x1b'));
    }
}

#[test]
fn names_that_differ_only_by_case_are_both_unusable() {
    let team = [
        "rules/a.md",
        "rules/A.md",
        "skills/db/SKILL.md",
        "skills/DB/SKILL.md",
        "skills/web/Db/SKILL.md",
    ]
    .iter()
    .fold(Repo::new(), |repo, path| repo.file(path, SKILL))
    .read();
    assert_eq!(unusable(&team), ["skill.DB", "skill.db", "rule.A", "rule.a"]);
    assert_eq!(team.problems.iter().filter(|problem| problem.is_error()).count(), 4);
}

/// The line's number, its text, and the part that is underlined.
pub(crate) fn excerpt(problem: &Problem) -> Option<(usize, String, String)> {
    let label = problem.labels()?.next().unwrap();
    let contents = problem.source_code().unwrap().read_span(label.inner(), 1, 1).unwrap();
    let text = std::str::from_utf8(contents.data()).unwrap();
    Some((
        contents.line() + 1,
        text.trim_end().to_owned(),
        text[label.offset()..][..label.len()].to_owned(),
    ))
}

#[test]
fn an_excerpt_is_masked_and_underlines_the_fault() {
    let text = "servers:\n- { name: s, description: 说明\u{202e}, env: { API_TOKEN: hunter2hunter2 }, transport: stdo }\n";
    let team = one("mcp/mcp.yaml", text);
    let shown =
        "- { name: s, description: 说明\\u{202e}, env: { API_TOKEN: **** }, transport: stdo }";
    assert_eq!(
        excerpt(only(&team, "error mcp/mcp.yaml:2:79:")),
        Some((2, shown.into(), "stdo".into()))
    );
    let team = one("mcp/mcp.yaml", "servers:\n- name: \x1b[2J\n");
    assert_eq!(excerpt(only(&team, "error mcp/mcp.yaml:2:9:")).unwrap().1, "- name: \\u{1b}[2J");
}
