//! Reads `docs/`. A doc is delivered as it is, so only Markdown is opened, and only for `related:`.

use std::collections::HashMap;

use super::check::Check;
use super::found::{Collector, Name};
use super::frontmatter::{Markdown, closing_fence};
use super::page::Page;
use super::repo::Repo;
use super::{paths, related, size};
use crate::{About, Body, CheckName, Doc, FileMode, Kind, Problem, Relation, TreeFile};

pub(super) fn read(repo: &Repo<'_>, declared: &[&str], found: &mut Collector) {
    let declared: HashMap<String, &str> =
        declared.iter().map(|&name| (name.to_lowercase(), name)).collect();
    for (path, file) in repo.under("docs") {
        let (folder, _) = paths::split_namespace(path);
        let namespace = folder.and_then(|folder| declared.get(&folder.to_lowercase()).copied());
        if paths::is_ignored(path)
            || found.skips_folder(repo, file, About::list(Kind::Doc, namespace))
        {
            continue;
        }
        let stem = path.strip_suffix(".md");
        let name = Name::new(Kind::Doc, stem.unwrap_or(path), namespace);
        found.add(name, &file.path, |about, problems| {
            let target = repo.resolve(file)?;
            let related = stem.map_or(Ok(Vec::new()), |_| relations(repo, file, about, problems));
            let related = related.unwrap_or_else(|problem| {
                problems.push(problem.into_warning().about(about.clone()));
                Vec::new()
            });
            let executable = target.mode == FileMode::Executable;
            Ok(Body::Doc(Doc { path: path.to_owned(), blob: target.id, executable, related }))
        });
    }
}

fn relations(
    repo: &Repo<'_>,
    file: &TreeFile,
    about: &About,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Relation>, Box<Problem>> {
    let bytes = repo.bytes(file)?;
    let (text, _) = teamai_secrets::decode(&bytes);
    if !text.trim_start_matches('\u{feff}').starts_with("---") {
        return Ok(Vec::new());
    }
    let page = Page::decode(&file.path, &bytes, size::MARKDOWN)?;
    // Other frontmatter is some other program's business, however it is written.
    if closing_fence(&page.text).is_none_or(|it| !page.text[..it.start].contains("related")) {
        return Ok(Vec::new());
    }
    let document =
        Markdown::parse(page).map_err(|problem| problem.failing(CheckName::Related))?.document;
    let mut check = Check::new(&document, about.clone(), problems);
    Ok(related::read(&mut check, &document.root, &file.path))
}
