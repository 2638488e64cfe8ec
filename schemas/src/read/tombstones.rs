//! Reads the `.removed` files.

use super::page::quoted;
use super::repo::Repo;
use super::{paths, size};
use crate::{About, Address, Kind, Problem, Tombstone};

const FILES: &[(Kind, &str)] = &[
    (Kind::Mcp, "mcp/.removed"),
    (Kind::Skill, "skills/.removed"),
    (Kind::Agent, "agents/.removed"),
    (Kind::Rule, "rules/.removed"),
];

/// A tombstone that cannot be read only leaves a file in place, so each problem is a warning.
pub(super) fn read(repo: &Repo<'_>) -> Vec<Tombstone> {
    let mut tombstones = Vec::new();
    for &(kind, path) in FILES {
        let warn =
            |it: Problem| repo.found.report(it.into_warning().about(About::list(kind, None)));
        let Some(file) = repo.file(path) else { continue };
        let Ok(page) = repo.page(file, size::MARKDOWN).map_err(|problem| warn(*problem)) else {
            continue;
        };
        let lines = page.text.split('\n').map(str::trim).enumerate();
        for (number, written) in lines.filter(|(_, line)| !line.is_empty()) {
            let name = match kind {
                Kind::Rule => written.strip_suffix(".md").unwrap_or(written),
                _ => paths::file_name(written),
            };
            let range = page.line(number);
            if paths::refusal(written).or_else(|| paths::refusal(name)).is_some() {
                let message = format!("{} is ignored: it is not a safe name", quoted(written));
                warn(page.error(range, &message, "correct or remove the line"));
            } else {
                let source = page.source(range.start);
                tombstones.push(Tombstone { address: Address::new(kind, name), source });
            }
        }
    }
    tombstones
}
