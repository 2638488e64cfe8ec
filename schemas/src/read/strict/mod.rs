//! What `validate` looks for beyond reading. None of it holds anything back on a member's machine,
//! so a pull does not pay for it. Files are parsed again here, for the places of their parts.

mod content;
mod form;
mod markdown;
mod names;

use std::collections::BTreeSet;

use teamai_secrets::Gate;

pub(super) use self::content::leaks;
use super::check::Field;
use super::repo::Repo;
use super::size::Total;
use crate::{Blobs, Problem, Schema, Team, TreeFile};

/// The problems of single files that `team`, as read from `files`, does not already list.
///
/// `has_other` says whether the repo has a path that `files` leaves out, such as a wiki page.
pub fn check_files(
    team: &Team,
    files: &[TreeFile],
    blobs: &dyn Blobs,
    has_other: &dyn Fn(&str) -> bool,
    gate: &Gate,
) -> Vec<Problem> {
    let repo = &Repo::new(files, blobs);
    if team.problems.iter().any(Total::is_refusal) {
        return Vec::new();
    }
    for schema in Schema::TEAM_FILES {
        let mut described = described_by(schema, repo).peekable();
        let form = described.peek().map(|_| schema.to_json()).unwrap_or_default();
        for document in described.filter_map(|file| repo.open(&file.path)) {
            yaml_file(schema.name, &form, document.root(), team);
        }
    }
    // The reader has the better words for a fault that both find.
    let known: BTreeSet<_> = team.problems.iter().map(|problem| &problem.source).collect();
    repo.found.problems.borrow_mut().retain(|problem| !known.contains(&problem.source));

    markdown::check(team, &markdown::RepoPaths { repo, has_other });
    content::check(files, repo, gate);
    repo.found.problems.take()
}

/// Credentials and hidden characters in learnings and wiki pages.
pub fn check_knowledge(files: &[TreeFile], blobs: &dyn Blobs, gate: &Gate) -> Vec<Problem> {
    let repo = &Repo::new(files, blobs);
    content::check(files, repo, gate);
    repo.found.problems.take()
}

fn yaml_file(name: &str, form: &serde_json::Value, root: Field<'_>, team: &Team) {
    let depth = match name {
        "models" => form::Depth::Closed,
        "teamai" => form::Depth::Values,
        _ => form::Depth::Keys,
    };
    form::check(root, form, depth);
    match name {
        "teamai" => names::settings(root, team),
        "tags" => names::tags(root, team),
        "hooks" => names::matchers(root),
        "agent" => names::agent_tools(root),
        "env" => names::variables(root, "variables"),
        "secrets" => names::variables(root, "secrets"),
        _ => {}
    }
}

/// The YAML files of one schema, at the root of their folder or in a namespace.
fn described_by<'a>(schema: &Schema, repo: &Repo<'a>) -> impl Iterator<Item = &'a TreeFile> {
    let globs = schema.files.iter().filter(|glob| glob.ends_with(".yaml"));
    globs.flat_map(|glob| match glob.split_once("/**/") {
        None => Vec::from_iter(repo.file(glob)),
        Some((folder, name)) => {
            let fits = |path: &str| {
                let last = path.split_once('/').map_or(path, |(_, last)| last);
                let named = name.strip_prefix('*').map_or(last == name, |end| last.ends_with(end));
                named && !last.contains('/') && !super::paths::is_hidden(path)
            };
            repo.under(folder).filter(|(path, _)| fits(path)).map(|(_, file)| file).collect()
        }
    })
}
