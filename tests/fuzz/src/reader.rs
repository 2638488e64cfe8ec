//! An input is the content of a team's file.

use std::io;

use serde_yaml::Value;
use teamai_schemas::{
    About, BlobId, Blobs, Body, FileMode, Team, TreeFile, check_files, check_learning,
    read_article, read_markdown, read_team, split_frontmatter,
};

const YAML_FILES: &[&str] = &[
    "teamai.yaml",
    "tags.yaml",
    "manifest/roles.yaml",
    "manifest/projects.yaml",
    "agents/a.yaml",
    "env/env.yaml",
    "env/secrets.yaml",
    "hooks/hooks.yaml",
    "mcp/mcp.yaml",
    "models/aliases.yaml",
    "models/models.yaml",
    "permissions/permissions.yaml",
    "workflows/w.yaml",
];

/// A `teamai.yaml`, and one file with these bytes.
struct Repo<'a>(&'a [u8]);

impl Blobs for Repo<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        Ok(if id.as_bytes()[0] == 0 { b"team: t\n" } else { self.0 }.to_vec())
    }
}

fn files(path: &str) -> Vec<TreeFile> {
    let file = |path: &str, id| TreeFile {
        path: path.to_owned(),
        id: BlobId::new(&[id; 20]).unwrap(),
        mode: FileMode::Regular,
    };
    let settings = (path != "teamai.yaml").then(|| file("teamai.yaml", 0));
    settings.into_iter().chain([file(path, 1)]).collect()
}

/// Reads a team, in which nothing may be unusable without a problem that says why.
fn read(path: &str, bytes: &[u8]) -> Team {
    let team = read_team(&files(path), &Repo(bytes));
    for problem in &team.problems {
        assert!(!problem.message.is_empty() && !problem.help.is_empty());
        assert!(!problem.to_string().contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    }
    for resource in team.resources.iter().filter(|resource| resource.body == Body::Unusable) {
        assert!(team.problems.iter().any(|problem| match &problem.about {
            About::Resource { address, .. } => *address == resource.address,
            about => matches!(about, About::List { .. }),
        }));
    }
    team
}

/// The same text as Windows saves it, if it has no CR or byte order mark yet.
fn from_windows(bytes: &[u8]) -> Option<Vec<u8>> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(['\r', '\0']))?;
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
}

fn assert_same_from_windows(path: &str, bytes: &[u8], team: &Team) {
    if let Some(saved) = from_windows(bytes) {
        assert_eq!(format!("{:?}", read(path, &saved)), format!("{team:?}"));
    }
}

/// The frontmatter of a delivered text, as a strict reader sees it.
fn strict(text: &str) -> Value {
    let Some(rest) = split_frontmatter(text).0.strip_prefix("---\n") else { return Value::Null };
    let lines = rest.split_inclusive('\n').take_while(|line| line.trim_end() != "---");
    let head = format!("---\n{}", lines.collect::<String>());
    serde_yaml::from_str(&head).unwrap_or_else(|error| panic!("{error} in {text:?}"))
}

pub fn frontmatter(bytes: &[u8]) {
    let article = read_article("learnings/a.md", bytes);
    if let Ok((_, body)) = read_markdown("a.md", bytes) {
        assert_eq!(article.text[article.body_start..], body);
        assert_eq!(check_learning("a.md", bytes, &Default::default()).unwrap().0, article.text);
    }

    let team = read("rules/a.md", bytes);
    assert_same_from_windows("rules/a.md", bytes, &team);
    if let Body::Rule(rule) = &team.resources[0].body {
        let again = read("rules/a.md", rule.text.as_bytes());
        assert_eq!(again.resources[0].body, team.resources[0].body, "delivered {:?}", rule.text);
        let head = strict(&rule.text);
        let listed = head["paths"].as_sequence().map_or(0, Vec::len);
        assert!(listed == rule.paths.len() || head.get("<<").is_some(), "{:?}", rule.text);
    }

    if let Body::Skill(skill) = &read("skills/a/SKILL.md", bytes).resources[0].body {
        let text = skill.repaired.as_deref().unwrap_or(&article.text);
        let Body::Skill(again) = &read("skills/a/SKILL.md", text.as_bytes()).resources[0].body
        else {
            panic!("the delivered skill is unusable: {text:?}")
        };
        assert_eq!(again.repaired, None, "a repair needs another: {text:?}");
        assert!(matches!(strict(text), Value::Mapping(_) | Value::Null), "{text:?}");
    }
    for path in ["agents/a.md", "commands/a.md", "culture.md"] {
        read(path, bytes);
    }
}

/// The first line names the file, as in `# tags.yaml`, or else picks one by its length.
pub fn yaml_file(bytes: &[u8]) {
    let first = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let named = YAML_FILES.iter().find(|path| first.ends_with(path.as_bytes()));
    let path = named.unwrap_or(&YAML_FILES[first.len() % YAML_FILES.len()]);
    let team = read(path, bytes);
    assert_same_from_windows(path, bytes, &team);
    let strictly = check_files(&team, &files(path), &Repo(bytes), &|_| false, &Default::default());
    assert!(strictly.iter().all(|problem| !problem.help.is_empty()));
}
