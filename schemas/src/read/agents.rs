//! Reads `agents/[<ns>/]<name>.yaml`, and the older form in Claude Code's Markdown.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::check::{Field, error_if, meant, owned};
use super::frontmatter::{self, Markdown, closing_fence};
use super::page::{Page, quoted};
use super::repo::Repo;
use super::{limits, misplaced, paths, size};
use crate::forms::{keys, texts};
use crate::{About, Agent, Body, CheckName, Kind, Resource, Severity, TOOL_IDS, TreeFile};

/// Of two files with one stem, the earlier ending here wins.
pub(super) const ENDINGS: &[&str] = &[".yaml", ".yml", ".agent.md", ".md"];

/// Other tools' keys that only look like a slip for ours, with the values that tell them apart.
const LOOKALIKES: &[(&str, &[&str])] = &[
    ("mode", &["primary", "subagent", "all", "agent"]),
    ("target", &["vscode", "github-copilot"]),
];

pub(super) fn read(repo: &Repo<'_>) {
    let mut rivals: BTreeMap<_, Vec<(usize, &TreeFile)>> = BTreeMap::new();
    for (path, file) in repo.under("agents") {
        let (namespace, name) = paths::split_namespace(path);
        let about = || About::list(Kind::Agent, namespace);
        let mut ranked = ENDINGS.iter().enumerate();
        let stem = ranked.find_map(|(rank, ending)| Some((name.strip_suffix(ending)?, rank)));
        match stem.filter(|_| !paths::is_ignored(path) && !is_readme(repo, file)) {
            None => repo.pass_over(file, about()),
            Some((stem, _)) if stem.contains('/') => {
                let help = "move it to agents/ or agents/<namespace>/";
                repo.found.warn(about(), &file.path, "an agent this deep is not read", help);
            }
            Some(_) if repo.skips_folder(file, about()) => {}
            Some((stem, rank)) => rivals.entry((namespace, stem)).or_default().push((rank, file)),
        }
    }
    for ((namespace, stem), mut files) in rivals {
        files.sort_by_key(|&(rank, _)| rank);
        let file = files[0].1;
        let resource = Resource::at(&file.path, Kind::Agent, stem, namespace);
        for (_, other) in &files[1..] {
            let message = format!("the file is ignored: {} has the same name", quoted(&file.path));
            repo.found.warn(resource.about(), &other.path, &message, "remove one of the two");
        }
        repo.found.add(resource, || {
            if file.path.ends_with(".md") {
                return Ok(Body::Agent(legacy(&repo.markdown(file)?, stem)));
            }
            let document = repo.yaml(file)?;
            misplaced::of_override(repo, namespace, document.root());
            Ok(Body::Agent(agent(document.root(), stem)))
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

fn agent(root: Field<'_>, stem: &str) -> Agent {
    limits::of_agent(root, false);
    let has_slip = root.has_failed();
    for entry in other_keys(root, keys::<texts::Agent>()).into_iter().filter(|_| !has_slip) {
        let message = format!("the unknown key {} is ignored", quoted(entry.key));
        entry.at_key().warn(message, "remove it, or move it under `tool_extras.<tool>`");
    }
    let mut agent = shared_fields(root);
    if root.must_be_map("write `name:`, `description:` and `instructions:`").is_none() {
        return agent;
    }
    if let Some((name, node)) = root.located("name").filter(|(name, _)| *name != stem) {
        let (name, file) = (quoted(name), quoted(stem));
        let message =
            format!("the agent is named {name}, but is delivered as {file}, after its file");
        let help = format!("write `name: {stem}`, or rename the file");
        node.warn(message, help).failing(CheckName::Naming);
    }
    agent.description = root.required("description").unwrap_or_default().trim().to_owned();
    agent.instructions = root.required("instructions").unwrap_or_default().to_owned();
    agent
}

/// Its `name` is often a title for display, so it is not compared with the stem.
fn legacy(markdown: &Markdown, stem: &str) -> Agent {
    markdown.warn_of_repairs(&[]);
    let root = markdown.root();
    let mut agent = shared_fields(root);
    limits::of_agent(root, true);
    // Its instructions are its body.
    let known: Vec<&str> =
        keys::<texts::Agent>().iter().copied().filter(|key| *key != "instructions").collect();
    for entry in other_keys(root, &known) {
        let extras = agent.extras.entry("claude".to_owned()).or_default();
        extras.entry(entry.key).or_insert_with(|| entry.to_json());
    }
    agent.description = root.trimmed("description").unwrap_or_default();
    if !markdown.has_frontmatter() {
        root.error("the agent has no frontmatter", frontmatter::help_to_add(stem));
    } else if agent.description.is_empty() && !root.has_failed() {
        root.warn("the agent has no `description`", "say in `description:` when to use it");
        // Several tools refuse an agent without one.
        agent.description = format!("{stem} agent");
    }
    agent.instructions = markdown.body().to_owned();
    agent.legacy = Some(markdown.strict().into());
    agent
}

/// The unknown keys that are no slip. A slip is an error: `tool:` would grant every tool.
fn other_keys<'n>(root: Field<'n>, known: &[&str]) -> Vec<Field<'n>> {
    let (slips, others): (Vec<_>, _) = root.others(known).partition(|entry| {
        let text = entry.text().unwrap_or_default();
        let is_lookalike = LOOKALIKES.iter().any(|it| it.0 == entry.key && it.1.contains(&text));
        meant(entry.key, known).is_some() && !is_lookalike
    });
    slips.iter().for_each(|entry| entry.unknown_key(Severity::Error, known));
    others
}

/// An agent with the fields that both forms write alike.
fn shared_fields(root: Field<'_>) -> Agent {
    let model = root.get("model").and_then(|node| node.one_or_more().next());
    let model = model.and_then(Field::expect_text).map(str::trim).filter(|id| !id.is_empty());
    Agent {
        description: String::new(),
        instructions: String::new(),
        model: model.map(str::to_owned),
        tools: root.limit("tools").map(owned).filter(|tools| *tools != ["*"]),
        targets: root.tool_ids("targets"),
        extras: extras(root),
        legacy: None,
    }
}

fn extras(root: Field<'_>) -> BTreeMap<String, Map<String, Value>> {
    // After a slip, the tool that was meant would run without its sandbox setting.
    let severity = |id: &str| error_if(meant(id, TOOL_IDS).is_some());
    let is_tool = |it: &Field<'_>| it.at_key().must_be_tool(severity(it.key), it.key);
    let tools = root.mapping("tool_extras").filter(is_tool).inspect(|tool| _ = tool.expect_map());
    let fields =
        |tool: Field<'_>| tool.entries().map(|it| (it.key.to_owned(), as_written(it))).collect();
    tools.map(|tool| (tool.key.to_owned(), fields(tool))).collect()
}

/// A number that would be written another way, as `1.10` or `007`, is a version or an id and stays
/// text, unless its key takes a quantity.
fn as_written(node: Field<'_>) -> Value {
    const QUANTITIES: &[&str] = &[
        "budget",
        "limit",
        "max",
        "penalty",
        "steps",
        "temperature",
        "threshold",
        "timeout",
        "tokens",
        "top",
        "turns",
    ];
    let is_quantity = || QUANTITIES.iter().any(|word| node.key.to_lowercase().contains(word));
    match (node.to_json(), node.text()) {
        (Value::Number(it), Some(text)) if it.to_string() != text && !is_quantity() => text.into(),
        (Value::Array(_), _) => node.items().map(as_written).collect(),
        (Value::Object(_), _) => node.entries().map(|it| (it.key, as_written(it))).collect(),
        (value, _) => value,
    }
}
