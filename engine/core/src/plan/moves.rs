//! Notices folders that the member has moved and linked, and tools whose home has changed.

use std::path::Path;

use teamai_base::{Result, real_path};
use teamai_plans::Notice;
use teamai_providers::PROVIDERS;
use teamai_schemas::Settings;

use super::context::PlanContext;
use crate::ledger::{Ledger, Logged, OwnerId, Record, Records, ToolHome};

/// The records of these owners. Notes each folder or document that has moved and left a link, so
/// that its records are moved too and the plan is made again.
pub(crate) fn records(
    context: &PlanContext<'_>,
    ledger: &Ledger,
    owners: &[OwnerId],
) -> Result<Records> {
    let records = ledger.records(owners)?;
    let mut roots: Vec<_> = records.iter().map(|(_, record, _)| &record.root).collect();
    roots.dedup_by(|a, b| std::sync::Arc::ptr_eq(a, b));
    let moved = roots.into_iter().map(|root| (root.clone(), context.real_root(root)));
    ledger.moved.borrow_mut().extend(moved.filter(|(root, real)| root != real));
    Ok(records)
}

/// Moves the steps of an earlier run to where their places are now, so that no link is written over.
pub(crate) fn follow(
    context: &PlanContext<'_>,
    ledger: &Ledger,
    steps: &mut [Logged],
) -> Result<()> {
    records(context, ledger, &context.owner_ids())?;
    for step in steps {
        let place = step.place.clone();
        for record in step.before.iter_mut().chain(&mut step.after) {
            step.place = place.clone();
            context.follow_links(&mut step.place, &mut record.root);
        }
    }
    Ok(())
}

/// Where each tool's home and config are, and where a variable had them before.
///
/// Copies in an earlier home keep their records but take no part in a plan. They come back to life
/// if the member returns to that home, as those with a work and a private account do all day.
#[derive(Default)]
pub(crate) struct Homes {
    current: Vec<ToolHome>,
    earlier: Vec<ToolHome>,
    /// What the ledger must learn.
    pub(crate) news: Vec<ToolHome>,
    pub notices: Vec<Notice>,
    /// Tools that are not installed as this environment has it, but are where they were before.
    elsewhere: Vec<String>,
}

impl Homes {
    /// `known` are the homes that the ledger has of this install.
    pub(crate) fn new(context: &PlanContext<'_>, settings: &Settings, known: &[ToolHome]) -> Self {
        let facts = context.facts(settings, &[]);
        let mut homes = Self::default();
        for provider in PROVIDERS {
            let tool = provider.id().to_owned();
            let home = provider.home(&facts);
            let known = || known.iter().filter(|anchor| anchor.tool == provider.id());
            let installed = provider.is_installed(&facts);
            if !installed && known().next().is_none() {
                continue;
            }
            let paths: Vec<_> =
                provider.anchors(&facts).iter().map(|path| real_path(path)).collect();
            for path in &paths {
                let anchor = ToolHome { tool: tool.clone(), path: path.clone(), named: false };
                if installed && !known().any(|known| known.path == *path) {
                    homes.news.push(anchor.clone());
                }
                homes.current.push(anchor);
            }
            let is_left = |path: &Path| path.exists() && !paths.contains(&real_path(path));
            let earlier: Vec<&ToolHome> = known().filter(|old| is_left(&old.path)).collect();
            let is_inside_another = |inner: &ToolHome| {
                let mut outer = earlier.iter().filter(|old| !old.named && old.path != inner.path);
                outer.any(|old| inner.path.starts_with(&old.path))
            };
            let fresh = earlier.iter().filter(|old| !old.named && !is_inside_another(old));
            let fresh: Vec<String> = fresh.map(|old| old.path.display().to_string()).collect();
            if !fresh.is_empty() {
                let new = paths.iter().find(|path| !known().any(|known| known.path == **path));
                let (new, old) = (new.unwrap_or(&home).display(), fresh.join(" and "));
                let message = format!("now reads {new}; the copies in {old} stay there");
                homes.notices.push(Notice::new(message).in_tool(&tool));
                let named = earlier.iter().map(|&old| ToolHome { named: true, ..old.clone() });
                homes.news.extend(named);
            }
            if !earlier.is_empty() && !installed {
                homes.elsewhere.push(tool);
            }
            homes.earlier.extend(earlier.into_iter().cloned());
        }
        homes
    }

    /// Whether a record that nothing claims belongs to an earlier home.
    pub(crate) fn is_dormant(&self, path: &Path, record: &Record) -> bool {
        let nearest = |anchors: &[ToolHome]| {
            let own = anchors.iter().filter(|anchor| record.tools.contains(&anchor.tool));
            let over = own.filter(|anchor| path.starts_with(&anchor.path));
            over.map(|anchor| anchor.path.as_os_str().len()).max()
        };
        record.tools.iter().any(|tool| self.elsewhere.contains(tool))
            || nearest(&self.earlier) > nearest(&self.current)
    }
}
