//! Reads a team repo's files.
//!
//! There is one module for each kind of file. They share these stages: `repo` gives a file's bytes,
//! `page` its text, `yaml` or `frontmatter` its nodes, and `check` the typed values in those. What
//! they read and what they find wrong both end in `found`.

mod agents;
mod aliases;
mod article;
mod check;
mod commands;
mod crew;
mod docs;
mod document;
mod env;
mod found;
mod frontmatter;
mod history;
mod hooks;
mod instructions;
mod limits;
mod links;
mod list;
mod loose;
mod manifests;
mod mcp;
mod member;
mod misplaced;
mod namespaces;
mod node;
mod opt_outs;
mod packages;
mod page;
mod paths;
mod permissions;
mod profiles;
mod related;
mod repo;
mod rules;
mod scorers;
mod scripts;
mod settings;
mod size;
mod skills;
mod slips;
mod sources;
mod spans;
mod strict;
mod submission;
mod submodules;
mod tombstones;
mod workflows;
mod yaml;

pub use self::aliases::read_member_aliases;
pub use self::article::{Article, read_article};
use self::check::Check;
pub use self::check::split_commas;
pub use self::crew::read_crew_plan;
use self::document::Document;
use self::found::Collector;
pub use self::member::{read_member_slips, tool_meant};
use self::node::Node;
pub use self::opt_outs::read_member_opt_outs;
use self::page::Page;
pub use self::paths::is_left_out;
pub use self::profiles::read_member_profiles;
use self::repo::Repo;
pub use self::strict::{check_files, check_knowledge};
pub use self::submission::check_learning;
pub use self::workflows::read_workflow;
use crate::{About, Axis, Blobs, Kind, Problem, Team, TreeFile};

const FOLDERS: &[(&str, Kind)] = &[
    ("skills", Kind::Skill),
    ("rules", Kind::Rule),
    ("claudemd", Kind::Instructions),
    ("agents", Kind::Agent),
    ("commands", Kind::Command),
    ("permissions", Kind::Permission),
    ("models", Kind::Alias),
    ("env", Kind::Env),
    ("hooks", Kind::Hook),
    ("team-scripts", Kind::Script),
    ("mcp", Kind::Mcp),
    ("docs", Kind::Doc),
    ("workflows", Kind::Workflow),
];

/// Reads a whole team. The order of `files` does not matter.
pub fn read_team(files: &[TreeFile], blobs: &dyn Blobs) -> Team {
    let repo = &Repo::new(files, blobs);
    let mut found = Collector::default();
    check_folders(repo, &mut found);

    let settings = settings::read(repo, &mut found);
    let (roles, projects) = manifests::groups(repo, &mut found);
    let mut team = Team { settings, roles, projects, ..Team::default() };
    team.members = manifests::members(repo, &team.roles, &mut found);
    team.tags = manifests::tags(repo, &mut found);
    let declared = |wanted: Axis| -> Vec<&str> {
        let namespaces = team.roles.iter().chain(&team.projects).flat_map(|it| &it.namespaces);
        namespaces.filter(|(axis, _)| *axis == wanted).map(|(_, name)| name.as_str()).collect()
    };

    misplaced::check(repo, &mut found);
    namespaces::check(repo, &team.roles, &team.projects, &mut found);
    skills::read(repo, &declared(Axis::Skills), &mut found);
    sources::read(repo, &team.settings.sources, &mut found);
    rules::read(repo, &mut found);
    instructions::read(repo, &mut found);
    agents::read(repo, &mut found);
    commands::read(repo, &mut found);
    team.rule_messages = permissions::read(repo, &mut found);
    aliases::read(repo, &mut found);
    profiles::read(repo, &mut found);
    env::read(repo, &mut found);
    team.scoring = scorers::read(repo, &mut found);
    team.builtins = hooks::read(repo, &team.roles, &mut found);
    scripts::read(repo, &mut found);
    team.tool_filters = mcp::read(repo, &team.roles, &mut found);
    docs::read(repo, &declared(Axis::Docs), &mut found);
    workflows::read(repo, &mut found);
    team.tombstones = tombstones::read(repo, &mut found);

    // Which files were read before the limit is chance, so none of them counts.
    if let Err(problem) = repo.total.check("teamai.yaml") {
        found = Collector { problems: vec![*problem], ..Collector::default() };
    }
    found.refuse_collisions();
    if team.settings.submodules {
        submodules::gaps(repo, &mut found);
    }
    let mounted = repo.mounted.iter().filter(|folder| !folder.starts_with(crate::SOURCES_FOLDER));
    let submodules = mounted.map(|folder| (*folder).to_owned()).collect();

    let Collector { mut resources, mut problems, gaps } = found;
    resources.sort_by(|a, b| (&a.address, &a.source).cmp(&(&b.address, &b.source)));
    tidy(&mut problems);
    tracing::debug!(files = files.len(), problems = problems.len(), "read the team's files");
    Team { resources, submodules, gaps, problems, ..team }
}

/// Reads a YAML file that is no part of a team. The value is the default if it does not parse.
fn read_alone<T: Default>(
    path: &str,
    bytes: &[u8],
    about: About,
    read: impl FnOnce(&mut Check<'_>, &Node) -> T,
) -> (T, Vec<Problem>) {
    let document = match Document::read(path, bytes) {
        Ok(document) => document,
        Err(problem) => return (T::default(), vec![problem.about(about)]),
    };
    let mut problems = Vec::new();
    let value = read(&mut Check::new(&document, about, &mut problems), &document.root);
    tidy(&mut problems);
    (value, problems)
}

/// Reads any YAML file into a type. An empty file is an empty mapping.
pub fn read_yaml<T: serde::de::DeserializeOwned>(
    path: &str,
    bytes: &[u8],
) -> Result<T, Box<Problem>> {
    let page = Page::decode(path, bytes, size::YAML)?;
    yaml::parse_as(&page.text).map_err(|fault| page.fault(fault))
}

/// Names each top-level folder that is a symlink or a submodule, whose files are not seen.
fn check_folders(repo: &Repo<'_>, found: &mut Collector) {
    for &(folder, kind) in FOLDERS {
        if let Some(file) = repo.file(folder) {
            found.pass_over(repo, file, About::list(kind, None));
        }
    }
    // With its manifests unseen, a team would give everything to everyone.
    if let Some(Err(mut problem)) = repo.file("manifest").map(|file| repo.resolve(file)) {
        problem.severity = crate::Severity::Error;
        found.problems.push(problem.about(About::Team));
    }
}

fn tidy(problems: &mut Vec<Problem>) {
    problems.sort_by(|a, b| {
        (&a.source, a.severity, &a.message).cmp(&(&b.source, b.severity, &b.message))
    });
    // A misspelt key is found twice: as unknown, and in the search for the key that is missing.
    problems
        .dedup_by(|a, b| (&a.source, &a.message, &a.about) == (&b.source, &b.message, &b.about));
}

/// Reads any Markdown file as its frontmatter, leniently, and its body.
pub fn read_markdown(
    path: &str,
    bytes: &[u8],
) -> Result<(serde_json::Map<String, serde_json::Value>, String), Box<Problem>> {
    let markdown = frontmatter::Markdown::parse(Page::decode(path, bytes, size::MARKDOWN)?)?;
    Ok((markdown.document.root.to_object(), markdown.body().to_owned()))
}

/// A Markdown text as all that comes before its body, byte for byte, and that body.
pub fn split_frontmatter(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches('\u{feff}');
    let end = frontmatter::closing_fence(rest).map_or(0, |fence| fence.end);
    let body = frontmatter::without_blank_lines(&rest[end..]);
    text.split_at(text.len() - body.len())
}
