//! Reads a team repo's files.
//!
//! There is one module for each kind of file. They share these stages: `repo` gives a file's bytes,
//! `page` its text, `yaml` or `frontmatter` its document, and `check` the typed values in that.
//! What they read and what they find wrong both end in the repo's collector: see `found`.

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
mod loaded;
mod loose;
mod manifests;
mod mcp;
mod member;
mod misplaced;
mod namespaces;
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
mod skill_code;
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
use self::check::Field;
pub use self::check::split_commas;
pub use self::crew::read_crew_plan;
use self::document::Document;
pub use self::member::{read_member_slips, tool_meant};
pub use self::opt_outs::read_member_opt_outs;
use self::page::Page;
pub use self::paths::is_left_out;
pub use self::profiles::read_member_profiles;
use self::repo::Repo;
pub use self::strict::{check_files, check_knowledge};
pub use self::submission::check_learning;
pub use self::workflows::read_workflow;
use crate::folders::FOLDERS;
use crate::{About, Axis, Blobs, Fallible, Problem, Team, TreeFile};

/// Reads a whole team. The order of `files` does not matter.
pub fn read_team(files: &[TreeFile], blobs: &dyn Blobs) -> Team {
    let repo = &Repo::new(files, blobs);
    let found = &repo.found;
    check_folders(repo);

    let settings = settings::read(repo);
    let (roles, projects) = manifests::groups(repo);
    let mut team = Team { settings, roles, projects, ..Team::default() };
    team.members = manifests::members(repo, &team.roles);
    team.tags = found.concerning(About::Tags, || manifests::tags(repo)).unwrap_or_default();
    let declared = |wanted: Axis| -> Vec<&str> {
        let namespaces = team.roles.iter().chain(&team.projects).flat_map(|it| &it.namespaces);
        namespaces.filter(|(axis, _)| *axis == wanted).map(|(_, name)| name.as_str()).collect()
    };

    misplaced::check(repo);
    namespaces::check(repo, &team.roles, &team.projects);
    skills::read(repo, &declared(Axis::Skills));
    sources::read(repo, &team.settings.sources);
    rules::read(repo);
    instructions::read(repo);
    agents::read(repo);
    commands::read(repo);
    team.rule_messages = permissions::read(repo);
    aliases::read(repo);
    profiles::read(repo);
    env::read(repo);
    team.scoring = scorers::read(repo);
    team.builtins = hooks::read(repo, &team.roles);
    scripts::read(repo);
    team.tool_filters = mcp::read(repo, &team.roles);
    docs::read(repo, &declared(Axis::Docs));
    workflows::read(repo);
    team.tombstones = tombstones::read(repo);

    // Which files were read before the limit is chance, so none of them counts.
    if let Err(problem) = found.total.check("teamai.yaml") {
        found.resources.take();
        found.gaps.take();
        found.problems.replace(vec![*problem]);
    }
    found.refuse_collisions();
    if team.settings.submodules {
        submodules::gaps(repo);
    }
    let mounted = repo.mounted.iter().filter(|folder| !folder.starts_with(crate::SOURCES_FOLDER));
    let submodules = mounted.map(|folder| (*folder).to_owned()).collect();

    let (mut resources, problems) = (found.resources.take(), tidy(found.problems.take()));
    loaded::mark(&mut resources, blobs);
    links::note_all(repo, &resources);
    team.references = found.references.take();
    resources.sort_by(|a, b| (&a.address, &a.source).cmp(&(&b.address, &b.source)));
    tracing::debug!(files = files.len(), problems = problems.len(), "read the team's files");
    Team { resources, submodules, gaps: found.gaps.take(), problems, ..team }
}

/// Reads a YAML file that is no part of a team. The value is the default if it does not parse.
fn read_alone<T: Default>(
    path: &str,
    bytes: &[u8],
    about: About,
    read: impl FnOnce(Field<'_>) -> T,
) -> (T, Vec<Problem>) {
    let document = match Document::read(path, bytes) {
        Ok(document) => document,
        Err(problem) => return (T::default(), vec![problem.about(about)]),
    };
    let found = &document.page.found;
    (found.concerning(about, || read(document.root())), tidy(found.problems.take()))
}

/// Reads any YAML file into a type. An empty file is an empty mapping.
pub fn read_yaml<T: serde::de::DeserializeOwned>(path: &str, bytes: &[u8]) -> Fallible<T> {
    let page = Page::decode(path, bytes, size::YAML)?;
    yaml::parse_as(&page.text).map_err(|fault| page.fault(fault))
}

/// Names each top-level folder that is a symlink or a submodule, whose files are not seen.
fn check_folders(repo: &Repo<'_>) {
    for &(folder, kind) in FOLDERS {
        if let Some(file) = repo.file(folder) {
            repo.pass_over(file, About::list(kind, None));
        }
    }
    // With its manifests unseen, a team would give everything to everyone.
    if let Some(Err(mut problem)) = repo.file("manifest").map(|file| repo.resolve(file)) {
        problem.severity = crate::Severity::Error;
        repo.found.report(*problem);
    }
}

fn tidy(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by(|a, b| {
        (&a.source, a.severity, &a.message).cmp(&(&b.source, b.severity, &b.message))
    });
    // A misspelt key is found twice: as unknown, and in the search for the key that is missing.
    problems
        .dedup_by(|a, b| (&a.source, &a.message, &a.about) == (&b.source, &b.message, &b.about));
    problems
}

/// Reads any Markdown file as its frontmatter, leniently, and its body.
pub fn read_markdown(
    path: &str,
    bytes: &[u8],
) -> Fallible<(serde_json::Map<String, serde_json::Value>, String)> {
    let markdown = frontmatter::Markdown::parse(Page::decode(path, bytes, size::MARKDOWN)?)?;
    Ok((markdown.root().to_object(), markdown.body().to_owned()))
}

/// A Markdown text as all that comes before its body, byte for byte, and that body.
pub fn split_frontmatter(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches('\u{feff}');
    let end = frontmatter::closing_fence(rest).map_or(0, |fence| fence.end);
    let body = frontmatter::without_blank_lines(&rest[end..]);
    text.split_at(text.len() - body.len())
}
