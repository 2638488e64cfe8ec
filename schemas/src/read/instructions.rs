//! Reads `culture.md` and `claudemd/`. Each text ends in one newline.

use super::check::Field;
use super::frontmatter::{Markdown, without_blank_lines};
use super::repo::Repo;
use super::{paths, size};
use crate::{About, Body, Kind, Resource, Severity};

pub(super) fn read(repo: &Repo<'_>) {
    if let Some(file) = repo.file("culture.md") {
        let resource = Resource::at(&file.path, Kind::Instructions, "culture", None);
        repo.found.add(resource, || Ok(culture(&repo.markdown(file)?)));
    }
    for (path, file) in repo.under("claudemd") {
        let (namespace, name) = paths::split_namespace(path);
        let about = || About::list(Kind::Instructions, namespace);
        if !name.ends_with(".md") || paths::is_ignored(path) {
            repo.pass_over(file, about());
        } else if name.contains('/') {
            let help = "move it to claudemd/ or claudemd/<namespace>/";
            repo.found.warn(about(), &file.path, "a file this deep is not read", help);
        } else if !repo.skips_folder(file, about()) {
            let mut resource = Resource::at(&file.path, Kind::Instructions, "claudemd", namespace);
            resource.identity = name.to_owned();
            repo.found.add(resource, || Ok(instructions(&repo.page(file, size::MARKDOWN)?.text)));
        }
    }
}

/// Blank text stays empty. It is still a resource, so that a namespace can blank a root file.
fn instructions(text: &str) -> Body {
    let text = without_blank_lines(text).trim_end();
    Body::Instructions(if text.is_empty() { String::new() } else { format!("{text}\n") })
}

fn culture(markdown: &Markdown) -> Body {
    let root = markdown.root();
    root.near_misses(Severity::Warning, &["company", "team"]);
    let mut parts = Vec::new();
    if let Some(company) = root.get("company") {
        let mut lines = section(company, "Company", &["name", "mission", "vision", "values"]);
        lines.extend(line(company, "vision", "Vision"));
        let values = company.texts("values");
        lines.extend((!values.is_empty()).then(|| format!("**Values:** {}", values.join(", "))));
        parts.push(lines.join("\n"));
    }
    if let Some(team) = root.get("team") {
        let mut lines = section(team, "Team", &["name", "mission", "goals"]);
        let goals = team.texts("goals");
        lines.extend((!goals.is_empty()).then(|| "**Goals:**".to_owned()));
        lines.extend(goals.iter().map(|goal| format!("- {}", goal.trim())));
        parts.push(lines.join("\n"));
    }
    parts.extend(Some(markdown.body().to_owned()).filter(|body| !body.is_empty()));
    let heading = if parts.is_empty() { "" } else { "## Team Culture (teamai)\n\n" };
    instructions(&format!("{heading}{}", parts.join("\n\n")))
}

/// The heading and the mission, which both sections start with.
fn section(node: Field<'_>, title: &str, known: &[&str]) -> Vec<String> {
    if node.must_be_map("put `name:` and `mission:` under it").is_none() {
        return Vec::new();
    }
    let name = node.required("name").unwrap_or_default();
    node.near_misses(Severity::Warning, known);
    let heading = format!("## {title}: {}", name.trim());
    [heading].into_iter().chain(line(node, "mission", "Mission")).collect()
}

fn line(node: Field<'_>, key: &str, label: &str) -> Option<String> {
    node.trimmed(key).map(|text| format!("**{label}:** {text}"))
}
