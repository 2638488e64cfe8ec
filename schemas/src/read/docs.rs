//! Reads `docs/`. A doc is delivered as it is, so only Markdown is opened, and only for `related:`.

use std::collections::HashMap;

use super::frontmatter::{Markdown, closing_fence};
use super::page::Page;
use super::repo::Repo;
use super::{paths, related, size};
use crate::loadable::{is_inert, is_script};
use crate::{About, Body, CheckName, Doc, Fallible, FileMode, Kind, Relation, Resource, TreeFile};

pub(super) fn read(repo: &Repo<'_>, declared: &[&str]) {
    let declared: HashMap<String, &str> =
        declared.iter().map(|&name| (name.to_lowercase(), name)).collect();
    for (path, file) in repo.under("docs") {
        let (folder, _) = paths::split_namespace(path);
        let namespace = folder.and_then(|folder| declared.get(&folder.to_lowercase()).copied());
        if paths::is_ignored(path) || repo.skips_folder(file, About::list(Kind::Doc, namespace)) {
            continue;
        }
        let stem = path.strip_suffix(".md");
        let resource = Resource::at(&file.path, Kind::Doc, stem.unwrap_or(path), namespace);
        repo.found.add(resource, || {
            let target = repo.resolve(file)?;
            let related = stem.map_or(Ok(Vec::new()), |_| relations(repo, file));
            let related = related.map_err(|problem| repo.found.report(problem.into_warning()));
            let related = related.unwrap_or_default();
            let executable = target.mode == FileMode::Executable;
            let runs_code = executable && !is_inert(path) || is_script(path);
            Ok(Body::Doc(Doc {
                path: path.to_owned(),
                blob: target.id,
                executable,
                runs_code,
                related,
            }))
        });
    }
}

fn relations(repo: &Repo<'_>, file: &TreeFile) -> Fallible<Vec<Relation>> {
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
    let mut markdown = Markdown::parse(page).map_err(|it| it.failing(CheckName::Related))?;
    // Only now, so that a doc does not count towards the limit on a team's text.
    markdown.document.page.found = repo.found.clone();
    Ok(related::read(markdown.root(), &file.path))
}
