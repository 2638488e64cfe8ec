//! Skills against the Agent Skills standard, and what links and `related:` blocks point at.

use crate::read::check::{Field, suggestion_or};
use crate::read::frontmatter::Markdown;
use crate::read::page::{Page, quoted};
use crate::read::repo::Repo;
use crate::read::{related, size};
use crate::{Address, Body, CheckName, Kind, Problem, Team};

const LONGEST_NAME: usize = 64;
const SHORTEST_DESCRIPTION: usize = 15;
const LONGEST_COMPATIBILITY: usize = 500;

pub(super) struct RepoPaths<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub(super) has_other: &'a dyn Fn(&str) -> bool,
}

impl RepoPaths<'_> {
    fn has(&self, path: &str) -> bool {
        self.repo.file(path).is_some()
            || self.repo.under(path).next().is_some()
            || (self.has_other)(path)
    }
}

pub(super) fn check(team: &Team, tree: &RepoPaths<'_>) {
    let repo = tree.repo;
    for resource in &team.resources {
        let kind = resource.address.kind();
        let path = match &resource.body {
            Body::Rule(rule) if rule.related.is_empty() => continue,
            Body::Doc(doc) if doc.related.is_empty() => continue,
            _ if kind == Kind::Skill => format!("{}/SKILL.md", resource.source.path),
            _ if matches!(kind, Kind::Rule | Kind::Doc) => resource.source.path.clone(),
            _ => continue,
        };
        // The reader has reported a file that does not parse.
        let Some(Ok(markdown)) = repo.file(&path).map(|file| repo.markdown(file)) else { continue };
        if kind == Kind::Skill {
            standard(markdown.root(), resource.address.name());
            links(&markdown, &resource.source.path, tree);
            outward_links(&resource.source.path, tree);
        } else {
            targets(markdown.root(), &path, team, tree);
        }
    }
}

fn standard(root: Field<'_>, folder: &str) {
    let fits = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
    };
    if folder.chars().count() > LONGEST_NAME || !folder.split('-').all(fits) {
        let message = format!("some tools refuse a skill named {}", quoted(folder));
        let help = format!("use up to {LONGEST_NAME} lowercase letters, digits and single hyphens");
        root.get("name").unwrap_or(root).warn(message, help);
    }
    let length =
        |key| root.get(key).and_then(|node| Some((node, node.text()?.trim().chars().count())));
    if let Some((node, 1..SHORTEST_DESCRIPTION)) = length("description") {
        let message = format!(
            "`description` is under {SHORTEST_DESCRIPTION} characters, too few to choose a skill by"
        );
        node.warn(message, "say what it does and when to use it");
    }
    let compatibility = length("compatibility");
    if let Some((node, _)) = compatibility.filter(|it| it.1 > LONGEST_COMPATIBILITY) {
        let message = format!("`compatibility` is over {LONGEST_COMPATIBILITY} characters");
        node.warn(message, "move the detail into the body");
    }
}

fn links(markdown: &Markdown, folder: &str, tree: &RepoPaths<'_>) {
    for link in crate::read::links::local(markdown.body()) {
        if link.from(folder).is_some_and(|path| tree.has(&path)) {
            continue;
        }
        let files: Vec<&str> = tree.repo.under(folder).map(|(path, _)| path).collect();
        let path = link.path.trim_start_matches("./");
        let help = suggestion_or(path, &files, "add the file, or correct the link");
        let message = format!("the link {} leads to no file", quoted(&link.written));
        let source = markdown.document.page.source(markdown.in_file(link.offset));
        tree.repo.found.report(Problem::warning(source, message, help));
    }
}

/// A skill's other pages are delivered as they are, so they reach only the skills beside it.
fn outward_links(skill: &str, tree: &RepoPaths<'_>) {
    let beside = skill.trim_end_matches(|c| c != '/');
    let pages =
        tree.repo.under(skill).filter(|(path, _)| path.ends_with(".md") && *path != "SKILL.md");
    let read = |file: &crate::TreeFile| {
        Page::decode(&file.path, &tree.repo.blobs.read(&file.id).ok()?, size::MARKDOWN).ok()
    };
    for page in pages.filter_map(|(_, file)| read(file)).filter(|page| page.text.contains("../")) {
        let folder = page.path.rsplit_once('/').unwrap_or_default().0;
        let leaves = |target: String| !target.starts_with(beside) && tree.has(&target);
        for link in
            crate::read::links::local(&page.text).filter(|it| it.from(folder).is_some_and(leaves))
        {
            let message = format!(
                "the link {} leads nowhere once the skill is delivered",
                quoted(&link.written)
            );
            let help = "link to it from SKILL.md, whose links are rewritten, or move the file into the skill";
            tree.repo.found.report(Problem::warning(page.source(link.offset), message, help));
        }
    }
}

fn targets(root: Field<'_>, own_path: &str, team: &Team, tree: &RepoPaths<'_>) {
    for entry in root.get("related").into_iter().flat_map(Field::entries) {
        for node in entry.one_or_more() {
            let Ok(target) = related::target(node, &entry.key.to_uppercase(), own_path) else {
                continue;
            };
            let (folder, name) = target.split_once('/').unwrap_or_default();
            let is_skill =
                || team.resources.iter().any(|it| it.address == Address::new(Kind::Skill, name));
            // Learnings live on a branch of their own.
            let is_there = || tree.has(&format!("{target}.md")) || tree.has(&target);
            if folder == "learnings" || is_there() || (folder == "skills" && is_skill()) {
                continue;
            }
            let files = tree.repo.under(folder).map(|(_, file)| file.path.as_str());
            let known = Vec::from_iter(files.filter(|it| it.ends_with(".md")).map(related::stem));
            let help = suggestion_or(&target, &known, "add it, or correct the path");
            let message = format!("`related` names {}, which the repo lacks", quoted(&target));
            node.warn(message, help).under(CheckName::Related);
        }
    }
}
