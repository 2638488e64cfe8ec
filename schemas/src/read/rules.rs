//! Reads `rules/**.md`.

use std::collections::HashSet;

use super::check::{Field, owned};
use super::document::Document;
use super::frontmatter::Markdown;
use super::loose::{GLOB_KEYS, in_quotes, split_key};
use super::page::Page;
use super::repo::Repo;
use super::{limits, paths, related};
use crate::forms::{keys, texts};
use crate::{About, Body, Kind, Resource, Rule, Severity};

/// Tools and search spell out or compile each glob, at a cost that grows faster than its length.
pub(super) const LONGEST_GLOB: usize = 1000;
pub(super) const MOST_GLOBS: usize = 1000;

pub(super) fn read(repo: &Repo<'_>) {
    // Each is one rule with its attachments, in a form that is not supported. It is no namespace.
    let folder_rules: HashSet<&str> =
        repo.under("rules").filter_map(|(path, _)| path.strip_suffix("/RULE.md")).collect();
    for (path, file) in repo.under("rules") {
        let (namespace, inside) = paths::split_namespace(path);
        let about = || About::list(Kind::Rule, namespace);
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        if let Some(folder) = folders.find(|folder| folder_rules.contains(folder)) {
            if &path[folder.len()..] == "/RULE.md" {
                let message = "a rule in a folder of its own is not read";
                let help = format!("move it to rules/{folder}.md");
                repo.found.warn(About::list(Kind::Rule, None), &file.path, message, &help);
            }
            continue;
        }
        if paths::is_ignored(path) || path.eq_ignore_ascii_case("README.md") {
            continue;
        }
        let Some(name) = path.strip_suffix(".md") else {
            if path.ends_with(".mdc") {
                let help = "rename it to end in `.md`";
                repo.found.warn(about(), &file.path, "an `.mdc` file is not read", help);
            }
            repo.pass_over(file, about());
            continue;
        };
        let lower = name.to_ascii_lowercase();
        if lower == crate::RECALL || lower.starts_with("teamai-context") {
            let message = "the rule is not delivered: its name is reserved for teamai";
            repo.found.warn(about(), &file.path, message, "rename it");
        } else if !repo.skips_folder(file, about()) {
            let stem = inside.strip_suffix(".md").filter(|stem| !stem.contains('/'));
            let mut resource = Resource::at(&file.path, Kind::Rule, name, namespace);
            resource.identity = stem.unwrap_or(name).to_owned();
            repo.found.add(resource, || Ok(rule(&repo.markdown(file)?)));
        }
    }
}

fn rule(markdown: &Markdown) -> Body {
    markdown.warn_of_repairs(&[]);
    let root = markdown.root();
    // With `path:` for `paths:`, the rule would apply everywhere.
    root.near_misses(Severity::Error, keys::<texts::Rule>());
    limits::of_rule(root);
    let paths = globs(root);
    let text = match root.entry("paths") {
        Some(node) if lists(node, &paths) => markdown.strict(),
        None if paths.is_empty() => markdown.strict(),
        _ => markdown.with_head(&with_paths(markdown.document.yaml(), root, &paths)),
    };
    Body::Rule(Rule {
        text: text.into(),
        body: markdown.body().to_owned(),
        description: root.trimmed("description"),
        paths,
        related: related::read(root, root.path()),
    })
}

/// The globs of `paths:` or, if it has none, of Cursor's or Copilot's key for the same thing.
fn globs(root: Field<'_>) -> Vec<String> {
    let mut globs = Vec::new();
    for node in GLOB_KEYS.iter().filter_map(|key| root.get(key)) {
        if globs.is_empty() && (node.key == "paths" || root.flag("alwaysApply") != Some(true)) {
            globs = node.names();
        }
    }
    for &(_, node) in globs.iter().filter(|(glob, _)| glob.contains(char::is_control)) {
        let message = "the glob holds a line break or a control character";
        node.error(message, "write one glob in each item");
    }
    if let Some(&(_, node)) = globs.iter().find(|(glob, _)| glob.len() > LONGEST_GLOB) {
        let message = format!("the glob is longer than the limit of {LONGEST_GLOB} bytes");
        node.error(message, "write several shorter ones");
    }
    if let Some(&(_, node)) = globs.get(MOST_GLOBS) {
        let message = format!("the rule has more than the limit of {MOST_GLOBS} globs");
        node.error(message, "cover them with `*`, or split the rule");
    }
    owned(globs)
}

fn lists(node: Field<'_>, globs: &[String]) -> bool {
    let wanted = globs.iter().map(|glob| Some(glob.as_str()));
    node.is_list() && node.items().map(Field::text).eq(wanted)
}

/// The frontmatter with `paths:` as a list, or without it if there are no globs. Other lines stay.
fn with_paths(head: &str, root: Field<'_>, globs: &[String]) -> String {
    let items: String = globs.iter().map(|glob| format!("  - {}\n", in_quotes(glob))).collect();
    let block = if globs.is_empty() { items } else { format!("paths:\n{items}") };
    let mut lines: Vec<&str> = head.split_inclusive('\n').collect();
    let is_paths = |line: &&str| split_key(line.trim_end()).is_some_and(|(key, _)| key == "paths");
    let start = lines.iter().position(is_paths).unwrap_or(lines.len());
    let continues = |line: &&&str| line.starts_with([' ', '-', '\n']);
    let length = lines.iter().skip(start + 1).take_while(continues).count() + 1;
    lines.splice(start..lines.len().min(start + length), [block.as_str()]);
    let edited = lines.concat();
    let others = other_entries(root);
    let is_faithful = |new: Field<'_>| {
        (new.is_map() || new.is_null())
            && new.entry("paths").map_or(globs.is_empty(), |node| lists(node, globs))
            && other_entries(new) == others
    };
    // Braces, anchors or quoted keys defeat an edit by lines.
    if Document::parse(Page::new("", &edited)).is_ok_and(|new| is_faithful(new.root())) {
        edited
    } else {
        format!("---\n{others}{block}")
    }
}

/// Every entry but `paths`, with its value as JSON, which is YAML too.
fn other_entries(root: Field<'_>) -> String {
    let others = root.entries().filter(|entry| entry.key != "paths");
    others.map(|entry| format!("{}: {}\n", in_quotes(entry.key), entry.to_json())).collect()
}
