//! Reads `sources` and the lock file, and finds the skills that each source offers.

use std::collections::{BTreeMap, HashSet};

use super::check::Field;
use super::page::quoted;
use super::repo::Repo;
use super::{paths, skills};
use crate::forms::{keys, settings as form};
use crate::{
    About, Address, Body, CheckName, FileMode, Gap, Kind, LOCK_FILE, Pin, Problem, Resource,
    SOURCES_FOLDER, Severity, Source, Subscription,
};

const LOCK_VERSION: &str = "1";
const MOST_SOURCES: usize = 100;

/// Folders whose skills a source does not mean to offer. One of them is taken only by name.
const SAMPLES: &[&str] = &[
    "deprecated",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "sample",
    "samples",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

/// No skill has this name, so an error about it holds none of the team's own. A [`Gap`] holds what
/// came from the source.
fn about() -> About {
    About::Resource { address: Address::new(Kind::Skill, ""), namespace: None }
}

fn add_gap(repo: &Repo<'_>, folder: String, name: String, version: String, source: Source) {
    let gap = Gap { folder, name, version, kinds: &[Kind::Skill], within: Vec::new(), source };
    repo.found.gaps.borrow_mut().push(gap);
}

/// The sound entries of `sources`.
pub(super) fn listed(repo: &Repo<'_>, root: Field<'_>) -> Vec<Subscription> {
    let (mut sources, problems) =
        repo.found.during(|| repo.found.concerning(about(), || entries(root)));
    let broken = problems.iter().find(|it| it.is_error()).map(|it| it.source.clone());
    drop(problems);
    if let Some(source) = broken {
        let (folder, name) = (SOURCES_FOLDER.trim_end_matches('/'), "an entry of `sources`");
        add_gap(repo, folder.into(), name.into(), String::new(), source);
    }
    if !sources.is_empty() && repo.file(LOCK_FILE).is_some() {
        pin(repo, &mut sources);
    }
    sources
}

fn entries(root: Field<'_>) -> Vec<Subscription> {
    if let Some(extra) = root.list("sources").nth(MOST_SOURCES) {
        extra.error(format!("there are over {MOST_SOURCES} sources"), "remove some");
    }
    let mut sources = Vec::new();
    for node in root.items_of("sources").take(MOST_SOURCES) {
        sources.extend(root.found().if_sound(|| entry(node, &sources)));
    }
    sources
}

fn entry(node: Field<'_>, earlier: &[Subscription]) -> Option<Subscription> {
    node.must_be_map("write `{ name: NAME, repo: URL }`")?;
    // A misspelt `skills` would take every skill.
    node.near_misses(Severity::Error, keys::<form::Subscription>());
    let (name, repo) = node.required("name").map(str::trim).zip(node.required("repo"))?;
    let twice = earlier.iter().any(|other| other.name == name).then_some("another source has it");
    if let Some(why) = paths::namespace_refusal(name).or(twice) {
        let message = format!("a source cannot be named {}: {why}", quoted(name));
        node.get("name")?.error(message, "choose another name");
    }
    let path = node.optional("path");
    let path = path.as_deref().map(|path| path.trim().trim_start_matches("./").trim_matches('/'));
    let path = path.filter(|path| !matches!(*path, "" | "."));
    if let Some(why) = path.and_then(paths::refusal) {
        node.get("path")?.error(why, "name a folder of the source, from its top");
    }
    Some(Subscription {
        name: name.to_owned(),
        repo: repo.trim().to_owned(),
        path: path.map(str::to_owned),
        skills: node.entry("skills").map(|_| node.texts("skills")),
        reference: node.optional("ref"),
        pin: Pin::None,
        source: node.source(),
    })
}

fn pin(repo: &Repo<'_>, sources: &mut [Subscription]) {
    let pins = read_whole(repo, LOCK_FILE, pins).flatten();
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
                let problem = Problem::error(source.source.clone(), message, help);
                repo.found.report(problem.about(about()));
                Pin::Broken
            }
        };
    }
}

/// What `read` takes from a YAML file, unless there is an error in it.
fn read_whole<T>(repo: &Repo<'_>, path: &str, read: impl FnOnce(Field<'_>) -> T) -> Option<T> {
    repo.found.concerning(about(), || repo.found.if_sound(|| Some(read(repo.open(path)?.root()))))
}

/// The repo and the commit, by the source's name.
fn pins(root: Field<'_>) -> Option<BTreeMap<String, (String, String)>> {
    let version = root.present("version")?;
    if version.text() != Some(LOCK_VERSION) {
        let message = format!("this teamai reads only version {LOCK_VERSION} of the lock file");
        return version.refuse(message, "update teamai");
    }
    let pin = |node: Field<'_>| {
        let (repo, (commit, at)) = node.required("repo").zip(node.located("commit"))?;
        if commit.len() != 40 || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            at.error("`commit` is not a whole commit id", "write all 40 digits");
        }
        Some((node.key.to_owned(), (repo.trim().to_owned(), commit.to_ascii_lowercase())))
    };
    Some(root.present("sources")?.expect_map().filter_map(pin).collect())
}

/// Adds each source's skills. It comes after the team's own, which keep their names.
pub(super) fn read(repo: &Repo<'_>, sources: &[Subscription]) {
    let resources = &repo.found.resources;
    let skill_name = |own: &Resource| {
        (own.address.kind() == Kind::Skill).then(|| own.address.name().to_lowercase())
    };
    let own: HashSet<String> = resources.borrow().iter().filter_map(skill_name).collect();
    let mut taken: BTreeMap<String, usize> = BTreeMap::new();
    for source in sources {
        let folder = source.folder();
        let marked = repo.file(&folder).is_some_and(|file| file.mode == FileMode::Submodule);
        // On its own, so that no symlink leads from it to the team's files.
        let part = repo.only(&folder);
        let is_there = marked || repo.mounted.contains(&folder.as_str());
        let Some(mut offered) = is_there.then(|| offered(&part, source)).flatten() else {
            let Subscription { name, repo: url, path, skills, reference, pin, .. } = source;
            let version = format!("{:?}", (url, path, skills, reference, pin));
            add_gap(repo, folder, format!("source `{name}`"), version, source.source.clone());
            continue;
        };
        narrow(repo, &mut offered, source);
        offered.retain(|name, _| !own.contains(&name.to_lowercase()));
        for (name, folder) in offered {
            let Some(&first) = taken.get(&name.to_lowercase()) else {
                let index = resources.borrow().len();
                skills::read_folder(&part, &name, &folder);
                if resources.borrow().len() > index {
                    taken.insert(name.to_lowercase(), index);
                }
                continue;
            };
            let first = &mut resources.borrow_mut()[first];
            first.body = Body::Unusable;
            let (address, other) = (&first.address, first.origin().unwrap_or_default());
            let message =
                format!("the sources `{other}` and `{}` both have {address}", source.name);
            let help = "list the skills to take under `skills:` of one of them, without this one";
            let problem = Problem::error(source.source.clone(), message, help);
            repo.found.report(problem.under(CheckName::Duplicates).about(first.about()));
        }
    }
}

fn narrow(repo: &Repo<'_>, offered: &mut BTreeMap<String, String>, source: &Subscription) {
    let warn = |what: String, help: &str| {
        let message = format!("source `{}` offers no {what}", source.name);
        repo.found.report(Problem::warning(source.source.clone(), message, help).about(about()));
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
fn offered(repo: &Repo<'_>, source: &Subscription) -> Option<BTreeMap<String, String>> {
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
            let names = read_whole(repo, &file.path, |root| root.texts("publicSkills"))?;
            Some((format!("{root}/skills/"), names))
        }
    };

    let mains = repo.under(&start).filter(|(path, _)| !paths::is_left_out(path));
    let mut folders: Vec<&str> =
        mains.filter_map(|(_, file)| file.path.strip_suffix("/SKILL.md")).collect();
    // Of two with one name, a sample loses, then a tool's hidden copy, then one outside `skills/`,
    // and then the deeper one.
    let is_sample = |folder: &str| {
        let below = folder.get(start.len()..).unwrap_or_default().to_lowercase();
        // Right under `skills/` is a skill's own name.
        let above = below
            .rsplit_once("/skills/")
            .filter(|it| !it.1.contains('/'))
            .map_or(&*below, |it| it.0);
        above.split('/').any(|part| SAMPLES.contains(&part.trim_matches(['_', '.'])))
    };
    let rank = |folder: &str| {
        let is_listed = folder.get(start.len()..).is_some_and(|it| it.starts_with("/skills/"));
        (
            is_sample(folder),
            folder[top.len()..].contains("/."),
            !is_listed,
            folder.matches('/').count(),
        )
    };
    folders.sort_by_cached_key(|folder| rank(folder));
    let all: HashSet<&str> = folders.iter().copied().collect();
    let mut offered = BTreeMap::new();
    for folder in folders {
        let name = paths::file_name(folder);
        let is_part = folder.match_indices('/').any(|(at, _)| all.contains(&folder[..at]));
        let is_public = public.as_ref().is_none_or(|(skills, names)| {
            folder.starts_with(skills) && names.iter().any(|public| public == name)
        });
        let is_named = source.skills.iter().flatten().any(|wanted| wanted == name);
        if !is_public || is_part || is_sample(folder) && !is_named && public.is_none() {
            continue;
        }
        let first = offered.entry(name.to_owned()).or_insert_with(|| folder.to_owned());
        let text = |folder: &str| repo.file(&format!("{folder}/SKILL.md")).map(|file| file.id);
        let is_taken = is_named || source.skills.is_none();
        if is_taken && rank(first) == rank(folder) && text(first) != text(folder) {
            let [first, other] = [first, folder].map(|it| quoted(&it[top.len() + 1..]));
            let message = format!(
                "source `{}` has both {first} and {other}, and the first is taken",
                source.name
            );
            let help = "name the folder to take skills from, under `path:`";
            repo.found
                .report(Problem::warning(source.source.clone(), message, help).about(about()));
        }
    }
    Some(offered)
}
