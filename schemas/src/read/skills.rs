//! Reads `skills/[<ns>/]<name>/`. Only its `SKILL.md` is opened, unless it is a plugin.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Map;
use teamai_documents::{Edit, Entry, Format, Marks, edit};

use super::check::Field;
use super::found::case_collision;
use super::frontmatter::{self, Markdown};
use super::page::quoted;
use super::paths;
use super::repo::Repo;
use super::{links, skill_code};
use crate::loadable::is_script;
use crate::{
    About, Body, CODEX_POLICY, CheckName, CommandPiece, FileMode, Kind, Problem, Resource, Skill,
    SkillFile, Source, TreeFile,
};

const MAIN: &str = "SKILL.md";
const LONGEST_DESCRIPTION: usize = 1024;

/// Files with their paths from one folder, in order.
type Files<'a> = Vec<(&'a str, &'a TreeFile)>;

pub(super) fn read(repo: &Repo<'_>, declared: &[&str]) {
    let (strays, folders) = split(files_of(repo, "skills"));
    pass_over(repo, &strays, None);
    for (name, files) in folders {
        if !is_namespace(name, &files, declared) {
            folder(repo, name, None, &format!("skills/{name}"), &files);
            continue;
        }
        let (strays, folders) = split(files);
        pass_over(repo, &strays, Some(name));
        for (skill, files) in folders {
            folder(repo, skill, Some(name), &format!("skills/{name}/{skill}"), &files);
        }
    }
}

/// One skill of a source.
pub(super) fn read_folder(repo: &Repo<'_>, name: &str, path: &str) {
    folder(repo, name, None, path, &files_of(repo, path));
}

fn files_of<'a>(repo: &Repo<'a>, folder: &str) -> Files<'a> {
    repo.under(folder).filter(|(path, _)| !paths::is_left_out(path)).collect()
}

/// The files directly in a folder, and those of each folder in it.
fn split<'a>(files: Files<'a>) -> (Files<'a>, BTreeMap<&'a str, Files<'a>>) {
    let (mut direct, mut folders) = (Files::new(), BTreeMap::<_, Files<'a>>::new());
    for (path, file) in files {
        match path.split_once('/') {
            Some((folder, rest)) => folders.entry(folder).or_default().push((rest, file)),
            None => direct.push((path, file)),
        }
    }
    (direct, folders)
}

/// A folder with content of its own and no skill inside is a skill that lacks its `SKILL.md`.
fn is_namespace(name: &str, files: &Files<'_>, declared: &[&str]) -> bool {
    let is_content = |&(path, file): &(&str, &TreeFile)| {
        matches!(file.mode, FileMode::Regular | FileMode::Executable)
            && !(path.contains('/') || paths::is_hidden(path) || paths::is_readme(path))
    };
    let holds_skill =
        |(path, _): &(&str, _)| path.split_once('/').is_some_and(|(_, rest)| rest == MAIN);
    files.iter().all(|(path, _)| *path != MAIN)
        && (declared.contains(&name)
            || files.iter().any(holds_skill)
            || !files.iter().any(is_content))
}

fn pass_over(repo: &Repo<'_>, strays: &Files<'_>, namespace: Option<&str>) {
    let about = || About::list(Kind::Skill, namespace);
    for &(name, file) in strays {
        if name == MAIN {
            let help = "move it to skills/<name>/SKILL.md";
            repo.found.misplaced(about(), &file.path, "a skill needs a folder of its own", help);
        } else {
            repo.pass_over(file, about());
        }
    }
}

fn folder(repo: &Repo<'_>, name: &str, namespace: Option<&str>, path: &str, files: &Files<'_>) {
    let main = files.iter().find(|(path, _)| *path == MAIN);
    let is_placeholder = || files.iter().all(|(path, _)| paths::file_name(path) == ".gitkeep");
    if main.is_none() && (name.starts_with('.') || is_placeholder()) {
        return;
    }
    repo.found.add(Resource::at(path, Kind::Skill, name, namespace), || {
        let Some(&(_, main)) = main else {
            let help = match files.iter().find(|(path, _)| path.eq_ignore_ascii_case(MAIN)) {
                Some((near, _)) => format!("rename `{near}` to `{MAIN}`"),
                None => format!("add a `{MAIN}`, or remove the folder"),
            };
            let message = format!("the folder has no `{MAIN}`, so it is not delivered");
            let problem = Problem::warning(Source::file(path), message, help);
            return Err(problem.failing(CheckName::Structure).into());
        };
        let mut files = skill_files(repo, files);
        let markdown = repo.markdown(main)?;
        let embedded = skill_code::read(&mut files, &markdown, repo.blobs);
        markdown.warn_of_repairs(&[]);
        let description = describe(&markdown, name);
        let needs_repair = markdown.document.page.was_odd || markdown.was_loose();
        let has_links = links::note(repo, path, &main.path, markdown.body());
        let repaired = (needs_repair || has_links).then(|| markdown.strict().into());
        let allowed_tools = markdown.root().get("allowed-tools").map(Field::to_json);
        let manual = markdown.root().get("disable-model-invocation").map(Field::to_json);
        let is_manual = manual.is_some_and(|value| crate::yes_or_no(&value) == Some(true));
        let codex_policy = is_manual.then(|| codex_policy(repo, path)).flatten();
        let claude_only = claude_only(&markdown);
        Ok(Body::Skill(Skill {
            description,
            files,
            repaired,
            allowed_tools,
            is_manual,
            codex_policy,
            claude_only,
            embedded,
        }))
    });
}

/// `None` if the skill's own file cannot be edited, and so stays as it is.
fn codex_policy(repo: &Repo<'_>, folder: &str) -> Option<Arc<str>> {
    let own = repo.file(&format!("{folder}/{CODEX_POLICY}")).map(|file| repo.bytes(file));
    let entry = &Entry::Key(vec!["policy".to_owned(), "allow_implicit_invocation".to_owned()]);
    let (own, edits) = (own.transpose().ok()?, [Edit { entry, value: Some(&false.into()) }]);
    let new = edit(Format::Yaml, own.as_deref(), &edits, &Map::new(), &mut Marks::default());
    Some(String::from_utf8(new.ok()??).ok()?.into())
}

fn claude_only(markdown: &Markdown) -> Vec<&'static str> {
    let (root, body) = (markdown.root(), markdown.body());
    let runs_shell =
        || CommandPiece::of_prompt(body).iter().any(|it| matches!(it, CommandPiece::Shell(_)));
    let has = |word: &str| body.match_indices('$').any(|(at, _)| body[at..].starts_with(word));
    let uses = [
        ("`$ARGUMENTS`", has("$ARGUMENTS")),
        ("`${CLAUDE_…}`", has("${CLAUDE_")),
        ("inline shell", body.contains('!') && runs_shell()),
        ("`hooks`", root.get("hooks").is_some()),
        ("`context: fork`", root.text_of("context") == Some("fork")),
    ];
    uses.into_iter().filter_map(|(what, is_used)| is_used.then_some(what)).collect()
}

fn skill_files(repo: &Repo<'_>, files: &Files<'_>) -> Vec<SkillFile> {
    let mut kept = Vec::with_capacity(files.len());
    let mut places: HashMap<String, &str> = HashMap::with_capacity(files.len());
    for &(path, file) in files {
        match repo.resolve(file) {
            Ok(target) => {
                let executable = target.mode == FileMode::Executable;
                let runs_code = executable || is_script(path) || is_script(&target.path);
                let blob = target.id;
                kept.push(SkillFile { path: path.to_owned(), blob, executable, runs_code });
                if let Some(other) = places.insert(path.to_lowercase(), &file.path) {
                    repo.found.report(case_collision(&file.path, other));
                }
            }
            // Reading it will fail, and say why.
            Err(_) if path == MAIN => {}
            Err(problem) => repo.found.report(problem.into_warning()),
        }
    }
    // A file `notes` collides with a folder `Notes` too.
    for (place, path) in &places {
        let mut folders = place.match_indices('/').map(|(at, _)| &place[..at]);
        let other = folders.find_map(|folder| places.get(folder));
        repo.found.problems.borrow_mut().extend(other.map(|other| case_collision(path, other)));
    }
    kept
}

/// Gives the description, and warns of what some tools would skip the skill for.
fn describe(markdown: &Markdown, folder: &str) -> String {
    let root = markdown.root();
    if !markdown.has_frontmatter() {
        let message = "the skill has no frontmatter, so no name or description";
        root.warn(message, frontmatter::help_to_add(folder)).failing(CheckName::Format);
        return String::new();
    }
    let text = |key: &str| {
        let node = root.get(key)?;
        Some((node.text()?.trim(), node)).filter(|(text, _)| !text.is_empty())
    };
    let place = |key: &str| root.entry(key).unwrap_or(root).at_key();
    match text("name") {
        None => {
            place("name").warn("the skill has no `name`", format!("write `name: {folder}`"));
        }
        Some((name, node)) if name != folder => {
            let help = format!("write `name: {folder}`, or rename the folder");
            let (name, folder) = (quoted(name), quoted(folder));
            let message = format!(
                "the skill is named {name}, but is delivered as {folder}, after its folder"
            );
            node.warn(message, help).failing(CheckName::Naming);
        }
        Some(_) => {}
    }
    let Some((description, node)) = text("description") else {
        let help = "say in `description:` what it does and when to use it";
        place("description").warn("the skill has no `description`", help);
        return String::new();
    };
    if description.chars().count() > LONGEST_DESCRIPTION {
        let message = format!(
            "`description` is over {LONGEST_DESCRIPTION} characters, which some tools refuse"
        );
        node.warn(message, "move the detail into the body");
    }
    description.to_owned()
}
