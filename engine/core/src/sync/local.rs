//! Lists the skills, rules and agents that the tools hold, the member's own among them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use teamai_base::{Result, disk};
use teamai_providers::folders;
use teamai_schemas::{Address, Kind, Settings};

use super::Planner;
use crate::plan::ids;

/// The longest first, so that `x.agent.md` is named `x`.
const ENDINGS: &[&str] = &[".instructions.md", ".agent.md", ".toml", ".mdc", ".md"];
const DEEPEST: usize = 8;

/// A skill, rule or agent that one tool holds.
#[derive(Clone, Debug, Serialize)]
pub struct Local {
    pub resource: Address,
    pub tool: &'static str,
    pub path: PathBuf,
    /// Whether teamai keeps it up to date. If not, it is the member's own.
    pub delivered: bool,
}

impl Planner<'_> {
    pub(crate) fn local(&self, settings: &Settings) -> Result<Vec<Local>> {
        let context = self.context()?;
        let records = self.ledger.records(&context.owner_ids())?;
        let recorded: HashSet<PathBuf> =
            records.into_iter().map(|(place, ..)| place.path).collect();
        let providers = context.served_tools(settings);
        let ids = ids(&providers);
        let mut found = Vec::new();
        for provider in providers {
            for (kind, folder) in folders(provider, &context.facts(settings, &ids)) {
                for (name, path, file) in entries(kind, &context.real_root(&folder), "", 0) {
                    let (resource, delivered) =
                        (Address::new(kind, &name), recorded.contains(&file));
                    found.push(Local { resource, tool: provider.id(), path, delivered });
                }
            }
        }
        found.retain(|local| !local.resource.name().starts_with("teamai-context"));
        found.sort_by(|a, b| (&a.resource, a.tool).cmp(&(&b.resource, b.tool)));
        Ok(found)
    }
}

/// A resource's name, its path, and the file that stands for it.
type Listed = (String, PathBuf, PathBuf);

/// Each resource in a folder.
fn entries(kind: Kind, folder: &Path, prefix: &str, depth: usize) -> Vec<Listed> {
    let mut found = Vec::new();
    for entry in disk::entries(folder) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        match kind {
            _ if name.starts_with('.') => {}
            Kind::Skill if path.join("SKILL.md").is_file() => {
                found.push((name, path.clone(), path.join("SKILL.md")))
            }
            Kind::Skill => {}
            Kind::Rule if path.is_dir() && depth < DEEPEST => {
                found.extend(entries(kind, &path, &format!("{prefix}{name}/"), depth + 1))
            }
            _ => {
                let stem = ENDINGS.iter().find_map(|ending| name.strip_suffix(ending));
                found.extend(stem.map(|stem| (format!("{prefix}{stem}"), path.clone(), path)));
            }
        }
    }
    found
}
