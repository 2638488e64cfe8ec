//! Reads `culture.md` and `claudemd/`. Each text ends in one newline.

use super::check::Check;
use super::found::{Collector, Name};
use super::frontmatter::{Markdown, without_blank_lines};
use super::node::Node;
use super::repo::Repo;
use super::{paths, size};
use crate::{About, Body, Kind, Severity};

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    if let Some(file) = repo.file("culture.md") {
        found.add_markdown(Name::new(Kind::Instructions, "culture", None), repo, file, culture);
    }
    for (path, file) in repo.under("claudemd") {
        let (namespace, name) = paths::split_namespace(path);
        let about = || About::list(Kind::Instructions, namespace);
        if !name.ends_with(".md") || paths::is_ignored(path) {
            found.pass_over(repo, file, about());
        } else if name.contains('/') {
            let help = "move it to claudemd/ or claudemd/<namespace>/";
            found.warn(about(), &file.path, "a file this deep is not read", help);
        } else if !found.skips_folder(repo, file, about()) {
            let name = Name::new(Kind::Instructions, "claudemd", namespace).with_identity(name);
            found.add(name, &file.path, |_, _| {
                Ok(instructions(&repo.page(file, size::MARKDOWN)?.text))
            });
        }
    }
}

/// Blank text stays empty. It is still a resource, so that a namespace can blank a root file.
fn instructions(text: &str) -> Body {
    let text = without_blank_lines(text).trim_end();
    Body::Instructions(if text.is_empty() { String::new() } else { format!("{text}\n") })
}

fn culture(check: &mut Check<'_>, markdown: &Markdown) -> Body {
    let root = &markdown.document.root;
    check.near_misses(Severity::Warning, root, &["company", "team"]);
    let mut parts = Vec::new();
    if let Some(company) = root.get("company") {
        let mut lines =
            section(check, company, "Company", &["name", "mission", "vision", "values"]);
        lines.extend(line(check, company, "vision", "Vision"));
        let values = check.texts(company, "values");
        lines.extend((!values.is_empty()).then(|| format!("**Values:** {}", values.join(", "))));
        parts.push(lines.join("\n"));
    }
    if let Some(team) = root.get("team") {
        let mut lines = section(check, team, "Team", &["name", "mission", "goals"]);
        let goals = check.texts(team, "goals");
        lines.extend((!goals.is_empty()).then(|| "**Goals:**".to_owned()));
        lines.extend(goals.iter().map(|goal| format!("- {}", goal.trim())));
        parts.push(lines.join("\n"));
    }
    parts.extend(Some(markdown.body().to_owned()).filter(|body| !body.is_empty()));
    let heading = if parts.is_empty() { "" } else { "## Team Culture (teamai)\n\n" };
    instructions(&format!("{heading}{}", parts.join("\n\n")))
}

/// The heading and the mission, which both sections start with.
fn section(check: &mut Check<'_>, node: &Node, title: &str, known: &[&str]) -> Vec<String> {
    if !check.is_map(node, "put `name:` and `mission:` under it") {
        return Vec::new();
    }
    let name = check.required(node, "name").unwrap_or_default();
    check.near_misses(Severity::Warning, node, known);
    let heading = format!("## {title}: {}", name.trim());
    [heading].into_iter().chain(line(check, node, "mission", "Mission")).collect()
}

fn line(check: &mut Check<'_>, node: &Node, key: &str, label: &str) -> Option<String> {
    check.trimmed(node, key).map(|text| format!("**{label}:** {text}"))
}
