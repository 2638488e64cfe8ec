//! Reads `agents/[<ns>/]<name>.yaml`, and the older form in Claude Code's Markdown.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::check::{Check, error_if, meant, owned};
use super::found::{Collector, Name};
use super::frontmatter::{self, Markdown, closing_fence};
use super::node::Node;
use super::page::{Page, quoted};
use super::repo::Repo;
use super::{limits, misplaced, paths, size};
use crate::forms::{keys, texts};
use crate::{About, Agent, Body, CheckName, Kind, Severity, TOOL_IDS, TreeFile};

/// Of two files with one stem, the earlier ending here wins.
pub(super) const ENDINGS: &[&str] = &[".yaml", ".yml", ".agent.md", ".md"];

/// Other tools' keys that only look like a slip for ours, with the values that tell them apart.
const LOOKALIKES: &[(&str, &[&str])] = &[
    ("mode", &["primary", "subagent", "all", "agent"]),
    ("target", &["vscode", "github-copilot"]),
];

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    let mut candidates: BTreeMap<_, Vec<(usize, &TreeFile)>> = BTreeMap::new();
    for (path, file) in repo.under("agents") {
        let (namespace, name) = paths::split_namespace(path);
        let about = || About::list(Kind::Agent, namespace);
        let mut ranked = ENDINGS.iter().enumerate();
        let stem = ranked.find_map(|(rank, ending)| Some((name.strip_suffix(ending)?, rank)));
        match stem.filter(|_| !paths::is_ignored(path) && !is_readme(repo, file)) {
            None => found.pass_over(repo, file, about()),
            Some((stem, _)) if stem.contains('/') => {
                let help = "move it to agents/ or agents/<namespace>/";
                found.warn(about(), &file.path, "an agent this deep is not read", help);
            }
            Some(_) if found.skips_folder(repo, file, about()) => {}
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
            found.warn(name.about(), &other.path, &message, "remove one of the two");
        }
        if file.path.ends_with(".md") {
            found.add_markdown(name, repo, file, |check, text| {
                Body::Agent(legacy(check, text, stem))
            });
            continue;
        }
        found.add(name, &file.path, |about, problems| {
            let document = repo.yaml(file)?;
            problems.extend(misplaced::of_override(repo, file, namespace, &document.root));
            let check = &mut Check::new(&document, about.clone(), problems);
            Ok(Body::Agent(agent(check, &document.root, stem)))
        });
    }
}

/// The paths at which an agent is read.
pub(super) fn paths_of(namespace: Option<&str>, stem: &str) -> Vec<String> {
    let folder = namespace.map(|name| format!("{name}/")).unwrap_or_default();
    ENDINGS.iter().map(|ending| format!("agents/{folder}{stem}{ending}")).collect()
}

/// With frontmatter, it is an agent that happens to have that name.
fn is_readme(repo: &Repo<'_>, file: &TreeFile) -> bool {
    let has_frontmatter = |page: Page| closing_fence(&page.text).is_some();
    file.path.ends_with(".md")
        && paths::is_readme(paths::file_name(&file.path))
        && !repo.page(file, size::MARKDOWN).is_ok_and(has_frontmatter)
}

fn agent(check: &mut Check<'_>, root: &Node, stem: &str) -> Agent {
    limits::of_agent(check, root, false);
    let has_slip = check.failed();
    for entry in other_keys(check, root, keys::<texts::Agent>()).iter().filter(|_| !has_slip) {
        let message = format!("the unknown key {} is ignored", quoted(&entry.key));
        check.warn(entry.at_key(), message, "remove it, or move it under `tool_extras.<tool>`");
    }
    let mut agent = shared_fields(check, root);
    if !check.is_map(root, "write `name:`, `description:` and `instructions:`") {
        return agent;
    }
    if let Some((name, node)) = check.located(root, "name").filter(|(name, _)| *name != stem) {
        let (name, file) = (quoted(name), quoted(stem));
        let message =
            format!("the agent is named {name}, but is delivered as {file}, after its file");
        let help = format!("write `name: {stem}`, or rename the file");
        check.warn(node, message, help).failing(CheckName::Naming);
    }
    agent.description = check.required(root, "description").unwrap_or_default().trim().to_owned();
    agent.instructions = check.required(root, "instructions").unwrap_or_default().to_owned();
    agent
}

/// Its `name` is often a title for display, so it is not compared with the stem.
fn legacy(check: &mut Check<'_>, markdown: &Markdown, stem: &str) -> Agent {
    markdown.warn_of_repairs(check, &[]);
    let root = &markdown.document.root;
    let mut agent = shared_fields(check, root);
    limits::of_agent(check, root, true);
    // Its instructions are its body.
    let known: Vec<&str> =
        keys::<texts::Agent>().iter().copied().filter(|key| *key != "instructions").collect();
    for entry in other_keys(check, root, &known) {
        let extras = agent.extras.entry("claude".to_owned()).or_default();
        extras.entry(&entry.key).or_insert_with(|| entry.to_json());
    }
    agent.description = check.trimmed(root, "description").unwrap_or_default();
    if !markdown.has_frontmatter() {
        check.error(root, "the agent has no frontmatter", frontmatter::help_to_add(stem));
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
    for entry in root.others(known) {
        let text = entry.text().unwrap_or_default();
        let is_lookalike = LOOKALIKES.iter().any(|it| it.0 == entry.key && it.1.contains(&text));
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
        extras: extras(check, root),
        legacy: None,
    }
}

fn extras(check: &mut Check<'_>, root: &Node) -> BTreeMap<String, Map<String, Value>> {
    let mut extras = BTreeMap::new();
    for tool in check.entries(root, "tool_extras") {
        if TOOL_IDS.contains(&tool.key.as_str()) {
            check.map(tool);
            extras.insert(tool.key.clone(), tool.to_object());
        } else {
            // After a slip, the tool that was meant would run without its sandbox setting.
            let severity = error_if(meant(&tool.key, TOOL_IDS).is_some());
            check.unknown_tool(severity, tool.at_key(), &tool.key);
        }
    }
    extras
}
