//! Finds the files that were meant to be read and are not: misnamed or misplaced.
//!
//! Each would read as a removal, so each is an error, which holds what the file governs. Where its
//! name and content leave doubt, as with `examples/hooks.yaml`, it counts only if the repo's history
//! shows that the real file was moved there.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::check::{Field, meant};
use super::history::was_moved;
use super::list::ListFile;
use super::repo::Repo;
use super::{FOLDERS, agents, aliases, env, hooks, mcp, paths, permissions, profiles};
use crate::{About, CheckName, Kind, Problem, SOURCES_FOLDER, TreeFile};

const SETTINGS: &str = "teamai.yaml";
const LISTS: [&ListFile; 7] = [
    &permissions::FILE,
    &hooks::FILE,
    &mcp::FILE,
    &env::VARIABLES,
    &env::SECRETS,
    &aliases::FILE,
    &profiles::FILE,
];
/// Parts of a file's name that mark it as a spare copy.
const SPARE: &[&str] =
    &["bak", "backup", "disabled", "dist", "example", "old", "orig", "sample", "template"];

/// A YAML file that is read under one name.
struct Place {
    /// Empty for the root.
    folder: &'static str,
    name: &'static str,
    /// The top-level keys that it is known by.
    keys: &'static [&'static str],
    /// `None` for a file that says who gets what. It has no namespaces.
    kind: Option<Kind>,
}

impl Place {
    fn path(&self, namespace: Option<&str>) -> String {
        let parts = [self.folder, namespace.unwrap_or_default(), self.name];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    fn about(&self, namespace: Option<&str>) -> About {
        match self.kind {
            Some(kind) => About::list(kind, namespace),
            None if self.folder.is_empty() => About::Tags,
            None => About::Team,
        }
    }
}

fn places() -> Vec<Place> {
    let lists = LISTS.map(|it| (it.folder, it.file_name, (it.keys)(), Some(it.kind)));
    let others: [(_, _, &[&str], _); 4] = [
        ("manifest", "roles.yaml", &["roles", "defaults"], None),
        ("manifest", "projects.yaml", &["projects"], None),
        ("manifest", "members.yaml", &["members", "default"], None),
        ("", "tags.yaml", &["skills", "rules"], None),
    ];
    let place = |(folder, name, keys, kind)| Place { folder, name, keys, kind };
    lists.into_iter().chain(others).map(place).collect()
}

pub(super) fn check(repo: &Repo<'_>) {
    let places = places();
    let mut folders_told = BTreeSet::new();
    for file in repo.all() {
        let (top, rest) = file.path.split_once('/').unwrap_or(("", &file.path));
        // Anything may be in these.
        if matches!(top, "skills" | "team-scripts") || file.path.starts_with(SOURCES_FOLDER) {
            continue;
        }
        let is_of_texts = matches!(top, "rules" | "docs" | "commands" | "claudemd");
        if is_of_texts && rest.ends_with(".md") {
            continue;
        }
        let problem = of_root(repo, file)
            .or_else(|| of_list(repo, &places, file))
            .or_else(|| of_ending(file, top, rest))
            .or_else(|| of_agent(repo, file, top, rest))
            .or_else(|| of_folder(repo, file, &mut folders_told));
        repo.found.problems.borrow_mut().extend(problem);
    }
}

fn not_read(path: &str, wanted: &str, about: About) -> Problem {
    let message = format!("this is not read, since its path is not `{wanted}`");
    let help = format!("move it, or what it holds, to `{wanted}`");
    Problem::in_file(path, message, help).under(CheckName::Structure).about(about)
}

/// A file's name in lower case, as its stem and its endings.
fn parts(name: &str) -> (String, Vec<String>) {
    let lower = name.trim().trim_start_matches('.').to_lowercase();
    let mut parts = lower.split('.').map(str::to_owned);
    (parts.next().unwrap_or_default(), parts.collect())
}

fn is_yaml(endings: &[String]) -> bool {
    endings.iter().any(|ending| matches!(ending.as_str(), "yaml" | "yml"))
}

fn is_spare(name: &str) -> bool {
    name.to_lowercase().split(['.', '-', '_', '/']).any(|part| SPARE.contains(&part))
}

fn is_like(word: &str, known: &str) -> bool {
    word == known || meant(word, &[known]).is_some()
}

/// `teamai.yaml` and `culture.md` under another name, while the real one is missing.
fn of_root(repo: &Repo<'_>, file: &TreeFile) -> Option<Problem> {
    let (stem, endings) = parts(Some(&file.path).filter(|it| !it.contains('/') && !is_spare(it))?);
    let is_markdown = endings.iter().any(|it| matches!(it.as_str(), "md" | "markdown"));
    let (wanted, about) = match &*stem {
        "culture" if is_markdown => ("culture.md", About::list(Kind::Instructions, None)),
        stem if is_like(stem, "teamai") && is_yaml(&endings) => (SETTINGS, About::Team),
        _ => return None,
    };
    // `teamai.yml` is as lost beside the real file, which `init` may have added since.
    let is_twin = wanted == SETTINGS && stem == "teamai" && endings.len() == 1;
    (file.path != wanted && (is_twin || repo.file(wanted).is_none()))
        .then(|| not_read(&file.path, wanted, about))
}

/// A list file or a manifest at another path.
fn of_list(repo: &Repo<'_>, places: &[Place], file: &TreeFile) -> Option<Problem> {
    let mut folders: Vec<&str> = file.path.split('/').collect();
    let name = folders.pop()?;
    let top = folders.first().copied().unwrap_or_default();
    let is_read = |it: &Place| {
        (it.folder, it.name) == (top, name) && folders.len() <= 1 + usize::from(it.kind.is_some())
    };
    if places.iter().any(is_read) || (top == "agents" && name.ends_with(".yaml")) {
        return None;
    }
    let (stem, endings) = parts(name);
    let document = OnceCell::new();
    places.iter().find_map(|place| {
        let is_home = || !top.is_empty() && is_like(top, place.folder);
        let is_named = || is_like(&stem, place.name.trim_end_matches(".yaml"));
        let namespace = folders.get(1).copied().filter(|_| place.kind.is_some());
        let is_missing = |namespace| repo.file(&place.path(namespace)).is_none();
        let is_candidate = match is_yaml(&endings) {
            true => is_named() || is_home(),
            false => is_home() && (is_named() || is_missing(namespace)),
        };
        if !is_candidate {
            return None;
        }
        let root = document.get_or_init(|| repo.yaml(file).ok()).as_ref()?.root();
        let keys = || root.entries().map(|entry| entry.key);
        keys().find(|key| place.keys.contains(key))?;

        let error =
            |namespace| not_read(&file.path, &place.path(namespace), place.about(namespace));
        let is_only_list = keys().all(|key| key == "version" || place.keys.contains(&key));
        // At the root or in another list's folder, a file of this name may be some other tool's.
        let is_near = (top.is_empty() || places.iter().any(|other| other.folder == top))
            && is_only_list
            && (is_missing(namespace) || matches!(place.kind, Some(Kind::Permission | Kind::Hook)));
        // Another ending, such as `.json`, may be that of another tool's format.
        let is_plain_text = endings.iter().all(|ending| ending == "txt")
            && !paths::is_readme(name)
            && is_only_list
            && is_missing(namespace);
        if (is_yaml(&endings) || is_plain_text) && !is_spare(&file.path) && (is_home() || is_near) {
            // So deep, or outside its folder, it may be meant for anyone.
            let about = place.about(namespace.filter(|_| folders.len() == 2 && is_home()));
            return Some(error(namespace).about(about));
        }
        let was_there = |&namespace: &_| {
            is_missing(namespace) && was_moved(repo, &place.path(namespace), &file.path)
        };
        namespace.map(Some).into_iter().chain([None]).find(was_there).map(error)
    })
}

/// A rule, an agent, a command or an instruction text with an ending such as `.MD` or `.md.txt`.
fn of_ending(file: &TreeFile, top: &str, rest: &str) -> Option<Problem> {
    let (kind, read): (_, &[&str]) = match top {
        "rules" => (Kind::Rule, &["md"]),
        "claudemd" => (Kind::Instructions, &["md"]),
        "commands" => (Kind::Command, &["md"]),
        "agents" => (Kind::Agent, &["yaml", "yml", "md"]),
        _ => return None,
    };
    let (stem, ending) = rest.strip_suffix(".txt").unwrap_or(rest).trim_end().rsplit_once('.')?;
    let ending = ending.to_lowercase().replace("markdown", "md");
    let wanted = format!("{top}/{stem}.{ending}");
    let is_other = paths::is_hidden(rest) || paths::is_readme(paths::file_name(rest));
    let about = About::list(kind, paths::split_namespace(rest).0);
    (read.contains(&ending.as_str()) && wanted != file.path && !is_other)
        .then(|| not_read(&file.path, &wanted, about))
}

/// An agent with any other ending, or too deep to be read.
fn of_agent(repo: &Repo<'_>, file: &TreeFile, top: &str, rest: &str) -> Option<Problem> {
    let namespace = paths::split_namespace(rest).0;
    let name = paths::file_name(rest);
    let is_read =
        rest.matches('/').count() <= 1 && agents::ENDINGS.iter().any(|it| name.ends_with(it));
    // Only an override leaves a wider agent behind when it is put aside.
    if top != "agents" || is_read || paths::is_hidden(rest) || namespace.is_none() && is_spare(name)
    {
        return None;
    }
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let paths = agents::paths_of(namespace, stem);
    if paths.iter().any(|path| repo.file(path).is_some()) {
        return None;
    }
    let is_misspelt = ending != "yml" && meant(ending, &["yaml"]).is_some();
    let wanted = paths.iter().find(|path| is_misspelt || was_moved(repo, path, &file.path))?;
    Some(not_read(&file.path, wanted, About::list(Kind::Agent, namespace)))
}

/// Reports an override whose file was renamed while its `name` stayed. The root's agent would
/// take its place.
pub(super) fn of_override(repo: &Repo<'_>, namespace: Option<&str>, root: Field<'_>) -> Option<()> {
    let name = root.text_of("name")?;
    let paths = agents::paths_of(Some(namespace?), name);
    let has_any = |paths: &[String]| paths.iter().any(|path| repo.file(path).is_some());
    if has_any(&paths) || !has_any(&agents::paths_of(None, name)) {
        return None;
    }
    let wanted = paths.iter().find(|path| was_moved(repo, path, root.path()))?;
    let message =
        format!("this no longer overrides the root's agent, since its path is not `{wanted}`");
    let help = format!("move it to `{wanted}`, or change its `name` too");
    let problem = Problem::in_file(root.path(), message, help);
    repo.found.report(problem.under(CheckName::Naming).about(About::list(Kind::Agent, namespace)));
    Some(())
}

/// The top folders that have been dealt with.
type Seen<'a> = BTreeSet<&'a str>;

/// A top folder such as `Skills/` or `agent/`. One file of each is looked at.
fn of_folder<'a>(repo: &Repo<'_>, file: &'a TreeFile, seen: &mut Seen<'a>) -> Option<Problem> {
    let (top, rest) = file.path.split_once('/')?;
    if top.is_empty() || seen.contains(top) || FOLDERS.iter().any(|(folder, _)| *folder == top) {
        return None;
    }
    let Some(&(folder, kind)) = FOLDERS.iter().find(|(it, _)| meant(top, &[it]).is_some()) else {
        seen.insert(top);
        return None;
    };
    let name = paths::file_name(rest);
    let fits = match kind {
        Kind::Skill => name == "SKILL.md",
        Kind::Rule | Kind::Instructions | Kind::Command => name.ends_with(".md"),
        Kind::Agent | Kind::Workflow => name.ends_with(".md") || name.ends_with(".yaml"),
        Kind::Script | Kind::Doc => true,
        _ => false,
    };
    if !fits || paths::is_readme(name) || paths::is_hidden(&file.path) {
        return None;
    }
    seen.insert(top);
    // `roles/` and `doc/` are ordinary folders too.
    let is_singular = folder.strip_suffix('s') == Some(top) && repo.under(folder).next().is_none();
    let is_plain = matches!(kind, Kind::Skill | Kind::Script)
        || (kind != Kind::Doc && (top.eq_ignore_ascii_case(folder) || is_singular));
    let wanted = format!("{folder}/{rest}");
    (is_plain || (repo.file(&wanted).is_none() && was_moved(repo, &wanted, &file.path)))
        .then(|| not_read(&file.path, &wanted, About::list(kind, None)))
}
