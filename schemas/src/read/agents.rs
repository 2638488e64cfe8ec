//! Reads `agents/[<ns>/]<name>.yaml`, and the older form in Claude Code's Markdown.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::check::{Check, meant, owned};
use super::document::Document;
use super::found::{Found, Name, about_list};
use super::frontmatter::{Markdown, closing_fence};
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{encoding, limits, misplaced, paths};
use crate::forms::{keys, texts};
use crate::{About, Agent, Body, CheckName, Kind, Problem, Severity, TOOL_IDS, TreeFile};

/// Of two files with one stem, the earlier ending here wins.
pub(super) const ENDINGS: &[&str] = &[".yaml", ".yml", ".agent.md", ".md"];

/// Other tools' keys that only look like a slip for ours, with the values that tell them apart.
const LOOKALIKES: &[(&str, &[&str])] = &[
    ("mode", &["primary", "subagent", "all", "agent"]),
    ("target", &["vscode", "github-copilot"]),
];

pub(super) fn read(repo: &Repo<'_>, found: &mut Found) {
    let mut candidates: BTreeMap<_, Vec<(usize, &TreeFile)>> = BTreeMap::new();
    for (path, file) in repo.under("agents") {
        let (namespace, name) =
            path.split_once('/').map_or((None, path), |(ns, name)| (Some(ns), name));
        let about = || about_list(Kind::Agent, namespace);
        let stem = ENDINGS
            .iter()
            .enumerate()
            .find_map(|(rank, ending)| Some((name.strip_suffix(ending)?, rank)));
        let is_ignored =
            (paths::is_hidden(path) && paths::refusal(path).is_none()) || is_readme(repo, file);
        match stem.filter(|_| !is_ignored) {
            None => found.pass_over(repo, file, about),
            Some((stem, _)) if stem.contains('/') => {
                found.warn(
                    about(),
                    &file.path,
                    "an agent this deep is not read",
                    "move it to agents/ or agents/<namespace>/",
                );
            }
            Some(_) if found.skips_folder(repo, file, about) => {}
            Some((stem, rank)) => {
                candidates.entry((namespace, stem)).or_default().push((rank, file))
            }
        }
    }
    for ((namespace, stem), mut files) in candidates {
        files.sort_by_key(|&(rank, _)| rank);
        let (name, file) = (Name::new(Kind::Agent, stem, namespace), files[0].1);
        for (_, other) in &files[1..] {
            let message = format!("the file is ignored: {} has the same name", quoted(&file.path));
            found.warn(name.about(), &other.path, message, "remove one of the two");
        }
        found.add(name, &file.path, |about, problems| {
            Ok(Body::Agent(if file.path.ends_with(".md") {
                legacy(
                    &Markdown::parse(repo.page(file, encoding::MARKDOWN)?)?,
                    stem,
                    about,
                    problems,
                )
            } else {
                let document = repo.yaml(file)?;
                problems.extend(misplaced::of_override(repo, file, namespace, &document.root));
                agent(&document, stem, about, problems)
            }))
        });
    }
}

/// The paths at which an agent is read.
pub(super) fn paths_of(namespace: Option<&str>, stem: &str) -> Vec<String> {
    let folder = namespace.map(|name| format!("{name}/")).unwrap_or_default();
    ENDINGS.iter().map(|ending| format!("agents/{folder}{stem}{ending}")).collect()
}

/// With frontmatter, it is an agent that happens to have that name.
fn is_readme<'a>(repo: &Repo<'a>, file: &'a TreeFile) -> bool {
    file.path.ends_with(".md")
        && paths::is_readme(paths::file_name(&file.path))
        && !repo
            .page(file, encoding::MARKDOWN)
            .is_ok_and(|page| closing_fence(&page.text).is_some())
}

fn agent(document: &Document, stem: &str, about: &About, problems: &mut Vec<Problem>) -> Agent {
    let root = &document.root;
    let mut check = Check::new(document, about.clone(), problems);
    limits::of_agent(&mut check, root, false);
    let has_slip = check.failed();
    for entry in other_keys(&mut check, root, keys::<texts::Agent>()).iter().filter(|_| !has_slip) {
        let help = "remove it, or move it under `tool_extras.<tool>`";
        check.warn(
            entry.at_key(),
            format!("the unknown key {} is ignored", quoted(&entry.key)),
            help,
        );
    }
    let mut agent = shared_fields(&mut check, root);
    if !root.is_map() {
        check.mismatch(root, "a mapping", "write `name:`, `description:` and `instructions:`");
        return agent;
    }
    if let Some((name, node)) = check.required(root, "name").zip(root.entry("name"))
        && name != stem
    {
        let message = format!(
            "the agent is named {}, but is delivered as {}, after its file",
            quoted(name),
            quoted(stem)
        );
        check.fail(
            CheckName::Naming,
            node,
            message,
            format!("write `name: {stem}`, or rename the file"),
        );
    }
    agent.description = check.required(root, "description").unwrap_or_default().trim().to_owned();
    agent.instructions = check.required(root, "instructions").unwrap_or_default().to_owned();
    agent
}

/// Its `name` is often a title for display, so it is not compared with the stem.
fn legacy(markdown: &Markdown, stem: &str, about: &About, problems: &mut Vec<Problem>) -> Agent {
    problems.extend(markdown.warnings(about));
    let root = &markdown.document.root;
    let mut check = Check::new(&markdown.document, about.clone(), problems);
    let mut agent = shared_fields(&mut check, root);
    limits::of_agent(&mut check, root, true);
    // Its instructions are its body.
    let known: Vec<&str> =
        keys::<texts::Agent>().iter().copied().filter(|key| *key != "instructions").collect();
    for entry in other_keys(&mut check, root, &known) {
        let extras = agent.extras.entry("claude".to_owned()).or_default();
        extras.entry(&entry.key).or_insert_with(|| entry.to_json());
    }
    agent.description = check.optional(root, "description").unwrap_or_default().trim().to_owned();
    if !markdown.has_frontmatter() {
        let help = format!(
            "start the file with `name: {stem}` and a `description:`, between two `---` lines"
        );
        check.error(root, "the agent has no frontmatter", help);
    } else if agent.description.is_empty() && !check.failed() {
        check.warn(root, "the agent has no `description`", "say in `description:` when to use it");
        // Several tools refuse an agent without one.
        agent.description = format!("{stem} agent");
    }
    agent.instructions = markdown.body().to_owned();
    agent.legacy = Some(markdown.strict().into());
    agent
}

/// The unknown keys that are no slip. A slip is an error: `tool:` would grant every tool.
fn other_keys<'n>(check: &mut Check<'_>, root: &'n Node, known: &[&str]) -> Vec<&'n Node> {
    let mut others = Vec::new();
    for entry in root.entries().iter().filter(|entry| !known.contains(&entry.key.as_str())) {
        let is_lookalike = LOOKALIKES.iter().any(|(key, values)| {
            entry.key == *key && entry.text().is_some_and(|text| values.contains(&text))
        });
        if meant(&entry.key, known).is_some() && !is_lookalike {
            check.unknown_key(Severity::Error, entry, known);
        } else {
            others.push(entry);
        }
    }
    others
}

/// An agent with the fields that both forms write alike.
fn shared_fields(check: &mut Check<'_>, root: &Node) -> Agent {
    let model = root.get("model").and_then(|node| node.items().map_or(Some(node), <[Node]>::first));
    let model = model.and_then(|node| check.text(node)).map(str::trim).filter(|id| !id.is_empty());
    Agent {
        description: String::new(),
        instructions: String::new(),
        model: model.map(str::to_owned),
        tools: check.limit(root, "tools").map(owned).filter(|tools| *tools != ["*"]),
        targets: check.tool_ids(root, "targets"),
        extras: root.get("tool_extras").map(|node| extras(check, node)).unwrap_or_default(),
        legacy: None,
    }
}

fn extras(check: &mut Check<'_>, node: &Node) -> BTreeMap<String, Map<String, Value>> {
    let mut extras = BTreeMap::new();
    for tool in check.map(node) {
        if TOOL_IDS.contains(&tool.key.as_str()) {
            let keys = check.map(tool).iter().map(|entry| (entry.key.clone(), entry.to_json()));
            extras.insert(tool.key.clone(), keys.collect());
        } else {
            // After a slip, the tool that was meant would run without its sandbox setting.
            let is_slip = meant(&tool.key, TOOL_IDS).is_some();
            let severity = if is_slip { Severity::Error } else { Severity::Warning };
            check.unknown_tool(severity, tool.at_key(), &tool.key);
        }
    }
    extras
}
