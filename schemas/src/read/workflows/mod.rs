//! Reads `workflows/<name>.yaml`, with the files of `prompts/` that it names.

mod calls;
mod flow;
mod step;
mod values;

use std::sync::Arc;

use serde_json::Map;

use self::flow::Reader;
use super::check::Field;
use super::document::Document;
use super::page::Page;
use super::repo::Repo;
use super::{paths, size};
use crate::forms::{keys, workflow as form};
use crate::workflow::Type;
use crate::{
    About, Body, CheckName, Fallible, FileMode, Kind, Problem, Resource, Severity, Workflow,
};

/// Gives the text of a file under `prompts/`, or says why not.
type Prompts<'a> = &'a dyn Fn(&str) -> Result<String, String>;

const NO_PROMPT: &str = "there is no such file";

pub(super) fn read(repo: &Repo<'_>) {
    let ((), mut problems) = repo.found.during(|| read_all(repo));
    for problem in problems.iter_mut().filter(|it| matches!(it.about, About::Resource { .. })) {
        (problem.check, problem.strict) = (CheckName::Workflows, true);
    }
}

fn read_all(repo: &Repo<'_>) {
    let first = repo.found.resources.borrow().len();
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
                repo.found.misplaced(about(), &file.path, "this is not read as a workflow", help);
            }
            None => repo.pass_over(file, about()),
            Some(_) if repo.skips_folder(file, about()) => {}
            Some(stem) => {
                repo.found.add(Resource::at(&file.path, Kind::Workflow, stem, None), || {
                    let read = workflow(&repo.yaml(file)?, &prompts);
                    Ok(read.map_or(Body::Unusable, |workflow| Body::Workflow(Arc::new(workflow))))
                });
            }
        }
    }
    calls::check(&mut repo.found.resources.borrow_mut()[first..], &repo.found);
}

/// Reads one workflow in order to run it, so that a key which is not known is a fault too.
/// `prompts` gives a file by its path under `prompts/`.
pub fn read_workflow(
    path: &str,
    bytes: &[u8],
    prompts: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Fallible<Workflow> {
    let document = Document::read(path, bytes)?;
    let prompts = |path: &str| {
        let page = Page::decode(path, &prompts(path).ok_or(NO_PROMPT)?, size::MARKDOWN);
        page.map(|page| page.text).map_err(|problem| problem.message)
    };
    let read = workflow(&document, &prompts);
    if let Some(mut problem) = super::tidy(document.page.found.problems.take()).into_iter().next() {
        problem.severity = Severity::Error;
        return Err(problem.into());
    }
    read.ok_or_else(|| Problem::in_file(path, "this is no workflow", "add `steps:`").into())
}

fn workflow(document: &Document, prompts: Prompts<'_>) -> Option<Workflow> {
    let root = document.root();
    root.must_be_map("give it `schemaVersion`, `name`, `description` and `steps`")?;
    values::known_keys(root, keys::<form::Workflow>());
    if let Some(version) = root.present("schemaVersion") {
        version.choice(Severity::Error, form::VERSIONS);
    }
    let file = paths::file_name(&document.page.path);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    if let Some((name, node)) = root.located("name") {
        if name != stem {
            node.error("`name` differs from the file's name", format!("write `{stem}`"));
        } else if !values::is_name(name) {
            node.error("the name cannot be typed in a command", values::NAME_HELP);
        }
    }
    let description = root.required("description").map(|text| text.trim().to_owned());
    let inputs = root.get("inputs").map(values::fields).unwrap_or_default();
    let (mut defaults, mut model) = (Map::new(), None);
    if let Some(node) = root.get("defaults") {
        _ = node.expect_map();
        values::known_keys(node, keys::<form::Defaults>());
        model = node.optional("model");
        for entry in node.mapping("inputs") {
            defaults.extend(default(entry, &inputs).map(|it| (entry.key.to_owned(), it)));
        }
    }
    let reader = Reader { prompts, files: Default::default(), inputs: &inputs, steps: 0.into() };
    let flow = reader.flow(root, &[])?;
    let (text, prompts) = (document.page.text.clone(), reader.files.take());
    let (name, description) = (stem.to_owned(), description?);
    Some(Workflow { name, description, inputs, defaults, model, flow, text, prompts })
}

fn default(entry: Field<'_>, inputs: &[(String, Type)]) -> Option<serde_json::Value> {
    let Some((name, kind)) = inputs.iter().find(|(name, _)| *name == entry.key) else {
        return entry.at_key().refuse(format!("`{}` is no input", entry.key), "add it to `inputs`");
    };
    // `1.10` is text where text is wanted.
    let as_text =
        |fault| entry.text().and_then(|it| kind.admit(&it.into(), name).ok()).ok_or(fault);
    let value = kind.admit(&entry.to_json(), name).or_else(as_text);
    value.map_err(|fault| _ = entry.error(fault, "change the value, or the input's type")).ok()
}
