//! Renders earlier versions of resources, to tell an old copy of the team's from the member's own.

use std::collections::{BTreeSet, HashSet};

use teamai_base::Result;
use teamai_plans::Fingerprint;
use teamai_providers::Links;
use teamai_schemas::{Address, FileMode, Kind, LOCK_FILE, Team, TreeFile, read_team};

use super::context::{DesiredEntry, PlanContext, Wants};
use crate::graph::{Graph, RecallSwitch};
use crate::repo::{Store, TreeMemo, Wanted};

/// An older copy than this counts as the member's own, which only ever keeps a file.
const MOST_COMMITS: usize = 5_000;

/// What this member would have been given of `resources`, in each commit after `seen` up to `tip`.
pub fn earlier_wants(
    context: &PlanContext<'_>,
    store: &Store,
    resources: &BTreeSet<Address>,
    tip: &str,
    seen: Option<&str>,
) -> Result<Wants> {
    let blobs = store.blobs()?;
    let now = store.files(tip)?;
    let takes = Wanted::of(&now, &blobs).is_some();
    let links: Vec<_> = now.iter().filter(|f| takes && f.mode == FileMode::Submodule).collect();
    let targets = link_targets(&read_team(&now, &blobs), resources);
    let keep = |path: &str| {
        let folder = path.strip_suffix("SKILL.md").unwrap_or(path);
        bears_on(path, resources)
            || links.iter().any(|link| link.path.starts_with(path))
            || targets.iter().any(|target| target.starts_with(folder) || path.starts_with(target))
    };
    let (mut memo, mut states, mut versions) =
        (TreeMemo::default(), HashSet::new(), HashSet::new());
    let mut wants = Wants::default();
    for commit in store.commits(tip, seen, MOST_COMMITS) {
        let Ok(mut files) = store.some_files(&commit, &keep, Some(&mut memo)) else { continue };
        // Most commits change nothing that these resources depend on.
        let line =
            |it: &TreeFile| [it.path.as_bytes(), it.id.as_bytes(), &[it.mode as u8]].concat();
        if !states.insert(Fingerprint::of_bytes(&Vec::from_iter(files.iter().flat_map(line)))) {
            continue;
        }
        if let Some(wanted) = takes.then(|| Wanted::of(&files, &blobs)).flatten() {
            wanted.add_to(&mut files, store);
        }
        let mut team = read_team(&files, &blobs);
        teamai_providers::add_built_ins(&mut team);
        // No history says when the member had recall on.
        let audience = context.install.audience(&team);
        let selection = Graph::new(&team).select_with(&audience, false, RecallSwitch::ON);
        let mut desired = context.desire(&selection, &|_| false);
        let asked = |address: &Address| resources.contains(address);
        // A copy that was made by hand has its links as they are written.
        for _ in 0..=usize::from(!targets.is_empty()) {
            let found = context.wants(&desired.delivery, &team.settings, &blobs, &asked);
            let mut new = |want: &DesiredEntry| {
                versions.insert((want.place.clone(), want.record.fingerprint))
            };
            wants.wants.extend(found.wants.into_iter().filter(&mut new));
            wants.retired.forms.extend(found.retired.forms.into_iter().filter(&mut new));
            desired.delivery.links = Links::default();
        }
    }
    Ok(wants)
}

/// What `resources` link to. A link is rewritten only where its target is there too.
fn link_targets(team: &Team, resources: &BTreeSet<Address>) -> BTreeSet<String> {
    let asked = team.resources.iter().filter(|it| resources.contains(&it.address));
    let links = asked.filter_map(|it| team.references.get(&it.source.path)).flatten();
    links.map(|link| link.target.clone()).collect()
}

/// Whether a file, or a folder ending in `/`, can change what is delivered of `resources`.
fn bears_on(path: &str, resources: &BTreeSet<Address>) -> bool {
    let (top, rest) = path.split_once('/').unwrap_or((path, ""));
    let any = |kind: Kind| {
        resources.range(Address::new(kind, "")..).next().is_some_and(|first| first.kind() == kind)
    };
    let has = |kind: Kind, name: &str| resources.contains(&Address::new(kind, name));
    let folder = path.ends_with('/');
    match top {
        "teamai.yaml" | LOCK_FILE | "tags.yaml" | "manifest" => true,
        "skills" if folder && rest.matches('/').count() < 2 => any(Kind::Skill),
        "skills" => rest.split('/').take(2).any(|name| has(Kind::Skill, name)),
        "rules" if folder => any(Kind::Rule),
        "rules" => rest.strip_suffix(".md").is_some_and(|name| has(Kind::Rule, name)),
        "docs" if folder => any(Kind::Doc),
        "docs" => has(Kind::Doc, rest.strip_suffix(".md").unwrap_or(rest)),
        "agents" | "models" => any(Kind::Agent),
        "commands" => any(Kind::Command),
        "permissions" => any(Kind::Permission),
        "team-scripts" => any(Kind::Script),
        "workflows" | "prompts" => any(Kind::Workflow),
        "hooks" => any(Kind::Hook),
        "mcp" => any(Kind::Mcp),
        "env" => any(Kind::Mcp) || any(Kind::Env) || any(Kind::Secret),
        "culture.md" | "claudemd" => any(Kind::Instructions),
        _ => false,
    }
}
