//! Reads `sources` and the lock file, and finds the skills that each source offers.

use std::collections::{BTreeMap, HashSet};

use super::check::Check;
use super::document::Document;
use super::found::Collector;
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{paths, skills};
use crate::forms::{keys, settings as form};
use crate::{
    About, Address, Body, CheckName, FileMode, Gap, Kind, LOCK_FILE, Pin, Problem, SOURCES_FOLDER,
    Severity, Source, Subscription, TreeFile,
};

const LOCK_VERSION: &str = "1";
const MOST_SOURCES: usize = 100;

/// No skill has this name, so an error about it holds none of the team's own. A [`Gap`] holds what
/// came from the source.
fn about() -> About {
    About::Resource { address: Address::new(Kind::Skill, ""), namespace: None }
}

fn gap(folder: String, name: String, version: String, source: Source) -> Gap {
    Gap { folder, name, version, kinds: &[Kind::Skill], within: Vec::new(), source }
}

/// The sound entries of `sources`.
pub(super) fn listed(
    repo: &Repo<'_>,
    document: &Document,
    found: &mut Collector,
) -> Vec<Subscription> {
    let mut problems = Vec::new();
    let mut check = Check::new(document, about(), &mut problems);
    let nodes = check.list(&document.root, "sources");
    if let Some(extra) = nodes.get(MOST_SOURCES) {
        check.error(extra, format!("there are over {MOST_SOURCES} sources"), "remove some");
    }
    let mut sources: Vec<Subscription> = Vec::new();
    for node in nodes.iter().take(MOST_SOURCES) {
        let mut part = check.part(about());
        let source = entry(&mut part, node, &sources);
        sources.extend(source.filter(|_| !part.failed()));
    }
    if let Some(broken) = problems.iter().find(|problem| problem.is_error()) {
        let (folder, name) = (SOURCES_FOLDER.trim_end_matches('/'), "an entry of `sources`");
        found.gaps.push(gap(folder.into(), name.into(), String::new(), broken.source.clone()));
    }
    found.problems.append(&mut problems);
    if !sources.is_empty() {
        pin(repo, &mut sources, &mut found.problems);
    }
    sources
}

fn entry(check: &mut Check<'_>, node: &Node, earlier: &[Subscription]) -> Option<Subscription> {
    if !check.is_map(node, "write `{ name: NAME, repo: URL }`") {
        return None;
    }
    // A misspelt `skills` would take every skill.
    check.near_misses(Severity::Error, node, keys::<form::Source>());
    let (name, repo) = (check.required(node, "name"), check.required(node, "repo"));
    let (name, repo) = (name?.trim(), repo?.trim());
    let twice = earlier.iter().any(|other| other.name == name).then_some("another source has it");
    if let Some(why) = paths::namespace_refusal(name).or(twice) {
        let message = format!("a source cannot be named {}: {why}", quoted(name));
        check.error(node.get("name")?, message, "choose another name");
    }
    let path = check.optional(node, "path");
    let path = path.as_deref().map(|path| path.trim().trim_start_matches("./").trim_matches('/'));
    let path = path.filter(|path| !matches!(*path, "" | "."));
    if let Some(why) = path.and_then(paths::refusal) {
        check.error(node.get("path")?, why, "name a folder of the source, from its top");
    }
    Some(Subscription {
        name: name.to_owned(),
        repo: repo.to_owned(),
        path: path.map(str::to_owned),
        skills: node.entry("skills").map(|_| check.texts(node, "skills")),
        reference: check.optional(node, "ref"),
        pin: Pin::None,
        source: check.source(node),
    })
}

fn pin(repo: &Repo<'_>, sources: &mut [Subscription], problems: &mut Vec<Problem>) {
    let Some(file) = repo.file(LOCK_FILE) else { return };
    let pins = read_whole(repo, file, problems, pins);
    for source in sources {
        source.pin = match pins.as_ref().map(|pins| pins.get(&source.name)) {
            None => Pin::Broken,
            Some(None) => Pin::None,
            Some(Some((repo, commit))) if *repo == source.repo => Pin::Commit(commit.clone()),
            Some(Some(_)) => {
                let name = &source.name;
                let message = format!("{LOCK_FILE} pins source `{name}` in another repo");
                let help =
                    format!("run `teamai source update {name}`, or correct `repo` in {LOCK_FILE}");
                problems.push(Problem::error(source.source.clone(), message, help).about(about()));
                Pin::Broken
            }
        };
    }
}

/// What `read` takes from a YAML file, unless there is an error in it.
fn read_whole<T>(
    repo: &Repo<'_>,
    file: &TreeFile,
    problems: &mut Vec<Problem>,
    read: impl FnOnce(&mut Check<'_>, &Node) -> T,
) -> Option<T> {
    let document = repo.yaml(file).map_err(|problem| problems.push(problem.about(about()))).ok()?;
    let mut check = Check::new(&document, about(), problems);
    Some(read(&mut check, &document.root)).filter(|_| !check.failed())
}

/// The repo and the commit, by the source's name.
fn pins(check: &mut Check<'_>, root: &Node) -> BTreeMap<String, (String, String)> {
    let mut pins = BTreeMap::new();
    let Some(version) = check.present(root, "version") else { return pins };
    if version.text() != Some(LOCK_VERSION) {
        let message = format!("this teamai reads only version {LOCK_VERSION} of the lock file");
        check.error(version, message, "update teamai");
        return pins;
    }
    let Some(sources) = check.present(root, "sources") else { return pins };
    for node in check.map(sources) {
        let (repo, commit) = (check.required(node, "repo"), check.required(node, "commit"));
        let Some((repo, commit)) = repo.zip(commit) else { continue };
        if commit.len() != 40 || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let spot = node.get("commit").unwrap_or(node);
            check.error(spot, "`commit` is not a whole commit id", "write all 40 digits");
        }
        pins.insert(node.key.clone(), (repo.trim().to_owned(), commit.to_ascii_lowercase()));
    }
    pins
}

/// Adds each source's skills. It comes after the team's own, which keep their names.
pub(super) fn read(repo: &Repo<'_>, sources: &[Subscription], found: &mut Collector) {
    if sources.is_empty() {
        return;
    }
    let own = found.resources.iter().filter(|own| own.address.kind() == Kind::Skill);
    let own: HashSet<String> = own.map(|own| own.address.name().to_lowercase()).collect();
    let mut taken: BTreeMap<String, usize> = BTreeMap::new();
    for source in sources {
        let folder = source.folder();
        let marked = repo.file(&folder).is_some_and(|file| file.mode == FileMode::Submodule);
        // On its own, so that no symlink leads from it to the team's files.
        let part = repo.only(&folder);
        let offered = (marked || repo.mounted.contains(&folder.as_str()))
            .then(|| offered(&part, source, &mut found.problems));
        let Some(mut offered) = offered.flatten() else {
            let Subscription { name, repo, path, skills, reference, pin, .. } = source;
            let version = format!("{:?}", (repo, path, skills, reference, pin));
            let name = format!("source `{name}`");
            found.gaps.push(gap(folder, name, version, source.source.clone()));
            continue;
        };
        narrow(&mut offered, source, &mut found.problems);
        for (name, folder) in offered {
            if own.contains(&name.to_lowercase()) {
                continue;
            }
            let Some(&first) = taken.get(&name.to_lowercase()) else {
                let index = found.resources.len();
                skills::read_folder(&part, &name, &folder, found);
                if found.resources.len() > index {
                    taken.insert(name.to_lowercase(), index);
                }
                continue;
            };
            let first = &mut found.resources[first];
            first.body = Body::Unusable;
            let (address, other) = (first.address.clone(), first.origin().unwrap_or_default());
            let message =
                format!("the sources `{other}` and `{}` both have {address}", source.name);
            let help = "list the skills to take under `skills:` of one of them, without this one";
            let problem = Problem::error(source.source.clone(), message, help);
            let about = About::Resource { address, namespace: None };
            found.problems.push(problem.under(CheckName::Duplicates).about(about));
        }
    }
}

fn narrow(offered: &mut BTreeMap<String, String>, source: &Subscription, all: &mut Vec<Problem>) {
    let mut warn = |what: String, help: &str| {
        let message = format!("source `{}` offers no {what}", source.name);
        all.push(Problem::warning(source.source.clone(), message, help).about(about()));
    };
    let Some(wanted) = &source.skills else {
        if offered.is_empty() {
            let help =
                "a team lists them under `publicSkills`; any other repo needs SKILL.md folders";
            warn("skills".to_owned(), help);
        }
        return;
    };
    for name in wanted.iter().filter(|name| !offered.contains_key(*name)) {
        warn(format!("skill {}", quoted(name)), "`teamai source browse` lists what it offers");
    }
    offered.retain(|name, _| wanted.contains(name));
}

/// The folder of each skill, by name. `None` if the source's own `teamai.yaml` is broken.
fn offered(
    repo: &Repo<'_>,
    source: &Subscription,
    problems: &mut Vec<Problem>,
) -> Option<BTreeMap<String, String>> {
    let top = source.folder();
    let start = source.path.as_ref().map_or_else(|| top.clone(), |path| format!("{top}/{path}"));
    // A `path` into a team does not get past its `publicSkills`.
    let mut roots: Vec<String> =
        start.match_indices('/').map(|(at, _)| start[..at].into()).collect();
    roots.extend([format!("{start}/.teamai"), start.clone()]);
    let team = (roots.iter().rev())
        .find_map(|root| Some((root, repo.file(&format!("{root}/teamai.yaml"))?)));
    let public = match team {
        None => None,
        Some((root, file)) => {
            let names =
                read_whole(repo, file, problems, |it, root| it.texts(root, "publicSkills"))?;
            Some((format!("{root}/skills/"), names))
        }
    };

    let mains = repo.under(&start).filter(|(path, _)| !paths::is_left_out(path));
    let mut folders: Vec<&str> =
        mains.filter_map(|(_, file)| file.path.strip_suffix("/SKILL.md")).collect();
    // Of two with one name, a tool's hidden copy loses, and then the deeper one.
    folders.sort_by_key(|folder| (folder[top.len()..].contains("/."), folder.matches('/').count()));
    let all: HashSet<&str> = folders.iter().copied().collect();
    let mut offered = BTreeMap::new();
    for folder in folders {
        let name = paths::file_name(folder);
        let is_part = folder.match_indices('/').any(|(at, _)| all.contains(&folder[..at]));
        let is_public = public.as_ref().is_none_or(|(skills, names)| {
            folder.starts_with(skills) && names.iter().any(|public| public == name)
        });
        if is_public && !is_part {
            offered.entry(name.to_owned()).or_insert_with(|| folder.to_owned());
        }
    }
    Some(offered)
}
