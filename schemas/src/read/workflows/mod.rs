//! Reads `workflows/<name>.yaml`, with the files of `prompts/` that it names.

mod calls;
mod flow;
mod step;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Map;

use self::flow::Reader;
use super::check::Check;
use super::document::Document;
use super::found::{Collector, Name};
use super::node::Node;
use super::page::Page;
use super::repo::Repo;
use super::{paths, size};
use crate::forms::{keys, workflow as form};
use crate::workflow::Type;
use crate::{About, Body, CheckName, FileMode, Kind, Problem, Severity, Workflow};

/// Gives the text of a file under `prompts/`, or says why not.
type Prompts<'a> = &'a dyn Fn(&str) -> Result<String, String>;

const NO_PROMPT: &str = "there is no such file";

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) {
    let (first_problem, first) = (found.problems.len(), found.resources.len());
    let prompts = |path: &str| {
        let file = repo.file(&format!("prompts/{path}")).ok_or(NO_PROMPT)?;
        if !matches!(file.mode, FileMode::Regular | FileMode::Executable) {
            return Err("it is not a regular file".to_owned());
        }
        repo.page(file, size::MARKDOWN).map(|page| page.text).map_err(|it| it.message)
    };
    for (path, file) in repo.under("workflows") {
        let about = || About::list(Kind::Workflow, None);
        let stem = path.strip_suffix(".yaml").filter(|stem| !stem.contains('/'));
        match stem {
            _ if paths::is_ignored(path) => {}
            None if path.ends_with(".yml") || path.ends_with(".yaml") => {
                let help = "name it workflows/<name>.yaml";
                found.misplaced(about(), &file.path, "this is not read as a workflow", help);
            }
            None => found.pass_over(repo, file, about()),
            Some(_) if found.skips_folder(repo, file, about()) => {}
            Some(stem) => {
                found.add(Name::new(Kind::Workflow, stem, None), &file.path, |about, problems| {
                    let read = workflow(&repo.yaml(file)?, &prompts, about.clone(), problems);
                    Ok(read.map_or(Body::Unusable, |workflow| Body::Workflow(Arc::new(workflow))))
                });
            }
        }
    }
    calls::check(&mut found.resources[first..], &mut found.problems);
    for problem in &mut found.problems[first_problem..] {
        if matches!(problem.about, About::Resource { .. }) {
            (problem.check, problem.strict) = (CheckName::Workflows, true);
        }
    }
}

/// Reads one workflow in order to run it, so that a key which is not known is a fault too.
/// `prompts` gives a file by its path under `prompts/`.
pub fn read_workflow(
    path: &str,
    bytes: &[u8],
    prompts: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Result<Workflow, Box<Problem>> {
    let document = Document::read(path, bytes)?;
    let prompts = |path: &str| {
        let page = Page::decode(path, &prompts(path).ok_or(NO_PROMPT)?, size::MARKDOWN);
        page.map(|page| page.text).map_err(|problem| problem.message)
    };
    let mut problems = Vec::new();
    let read = workflow(&document, &prompts, About::default(), &mut problems);
    super::tidy(&mut problems);
    if let Some(mut problem) = problems.into_iter().next() {
        problem.severity = Severity::Error;
        return Err(problem.into());
    }
    read.ok_or_else(|| Problem::in_file(path, "this is no workflow", "add `steps:`").into())
}

fn workflow(
    document: &Document,
    prompts: Prompts<'_>,
    about: About,
    problems: &mut Vec<Problem>,
) -> Option<Workflow> {
    let (root, check) = (&document.root, &mut Check::new(document, about, problems));
    if !check.is_map(root, "give it `schemaVersion`, `name`, `description` and `steps`") {
        return None;
    }
    values::known_keys(check, root, keys::<form::Workflow>());
    if let Some(version) = check.present(root, "schemaVersion") {
        check.choice(Severity::Error, version, form::VERSIONS);
    }
    let file = paths::file_name(&document.page.path);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    if let Some((name, node)) = check.located(root, "name") {
        if name != stem {
            check.error(node, "`name` differs from the file's name", format!("write `{stem}`"));
        } else if !values::is_name(name) {
            check.error(node, "the name cannot be typed in a command", values::NAME_HELP);
        }
    }
    let description = check.required(root, "description").map(|text| text.trim().to_owned());
    let inputs = root.get("inputs").map(|node| values::fields(check, node)).unwrap_or_default();
    let (mut defaults, mut model) = (Map::new(), None);
    if let Some(node) = root.get("defaults") {
        check.map(node);
        values::known_keys(check, node, keys::<form::Defaults>());
        model = check.optional(node, "model");
        for entry in check.entries(node, "inputs") {
            defaults.extend(default(check, entry, &inputs).map(|it| (entry.key.clone(), it)));
        }
    }
    let mut reader = Reader { prompts, files: BTreeMap::new(), inputs: &inputs, steps: 0 };
    let flow = reader.flow(check, root, &[])?;
    let (text, prompts) = (document.page.text.clone(), reader.files);
    let (name, description) = (stem.to_owned(), description?);
    Some(Workflow { name, description, inputs, defaults, model, flow, text, prompts })
}

fn default(
    check: &mut Check<'_>,
    entry: &Node,
    inputs: &[(String, Type)],
) -> Option<serde_json::Value> {
    let Some((name, kind)) = inputs.iter().find(|(name, _)| *name == entry.key) else {
        check.error(entry.at_key(), format!("`{}` is no input", entry.key), "add it to `inputs`");
        return None;
    };
    // `1.10` is text where text is wanted.
    let as_text =
        |fault| entry.text().and_then(|it| kind.admit(&it.into(), name).ok()).ok_or(fault);
    let value = kind.admit(&entry.to_json(), name).or_else(as_text);
    value
        .map_err(|fault| _ = check.error(entry, fault, "change the value, or the input's type"))
        .ok()
}
