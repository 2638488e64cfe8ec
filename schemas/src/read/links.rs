//! The links of a Markdown text that name files of the repo.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::repo::Repo;
use crate::{Body, Reference, Resource};

pub(super) struct Link {
    /// Without its `#fragment` or `?query`.
    pub(super) written: String,
    pub(super) path: String,
    pub(super) offset: usize,
}

pub(super) fn local(body: &str) -> impl Iterator<Item = Link> {
    Parser::new(body).into_offset_iter().filter_map(|(event, range)| {
        let Event::Start(tag) = event else { return None };
        let (Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = tag
        else {
            return None;
        };
        let written = dest_url.split(['#', '?']).next().unwrap_or_default();
        // Addresses, absolute paths and the blanks of a template name no file of the repo.
        let is_elsewhere =
            written.starts_with(['/', '~']) || written.contains([':', '$', '{', '<']);
        (!written.is_empty() && !is_elsewhere && link_type != LinkType::Email).then(|| Link {
            written: written.to_owned(),
            path: percent_decode_str(written).decode_utf8_lossy().into_owned(),
            offset: range.start,
        })
    })
}

impl Link {
    /// Where it leads from a file in `folder`. `None` if that is outside the repo.
    pub(super) fn from(&self, folder: &str) -> Option<String> {
        let mut parts: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
        for part in self.path.split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                part => parts.push(part),
            }
        }
        Some(parts.join("/"))
    }
}

/// Claude Code's `@../path` imports.
fn imports(body: &str) -> impl Iterator<Item = Link> {
    let starts = body.match_indices("@.").map(|(at, _)| at);
    starts.filter(|at| body[..*at].chars().next_back().is_none_or(char::is_whitespace)).filter_map(
        |offset| {
            let word = body[offset + 1..].split(char::is_whitespace).next()?;
            let written = word.trim_end_matches(['.', ',', ';', ':', ')']).to_owned();
            written.contains("./").then(|| Link { path: written.clone(), written, offset })
        },
    )
}

/// Notes what the text in the file at `path` refers to in the repo, outside the resource at `own`.
/// Says whether there is any. What leads nowhere in the repo may mean a file of the project.
pub(super) fn note(repo: &Repo<'_>, own: &str, path: &str, text: &str) -> bool {
    // Parsing is slow, and a skill can leave its folder only by `../`.
    let signs: &[&str] = if own == path { &["](", "]:", "@."] } else { &["../"] };
    if !signs.iter().any(|sign| text.contains(sign)) {
        return false;
    }
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let found = local(text).chain(imports(text)).filter_map(|link| {
        let target = link.from(folder)?;
        let is_own =
            target.strip_prefix(own).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        let exists = repo.file(&target).is_some() || repo.under(&target).next().is_some();
        (exists && !is_own).then_some(Reference { written: link.written, target })
    });
    let found = BTreeSet::from_iter(found);
    let is_any = !found.is_empty();
    repo.found.references.borrow_mut().extend(is_any.then_some((own.to_owned(), found)));
    is_any
}

/// The same for each text that is read whole.
pub(super) fn note_all(repo: &Repo<'_>, resources: &[Resource]) {
    for Resource { source, body, .. } in resources {
        let text = match body {
            Body::Rule(rule) => &rule.body,
            Body::Instructions(text) => text,
            Body::Agent(agent) => &agent.instructions,
            Body::Command(command) => &command.body,
            _ => continue,
        };
        note(repo, &source.path, &source.path, text);
    }
}
