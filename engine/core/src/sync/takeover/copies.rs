//! Finds the npm release's copies of skills, rules, agents and docs. A name proves nothing: a copy
//! is that release's only if it is what some version of the team's file was rendered to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_base::{Result, disk, lists};
use teamai_plans::{Fingerprint, Found, Place};
use teamai_providers::folders;
use teamai_schemas::{Address, BlobId, Blobs, Body, FileMode, Kind, Resource, Team, TreeFile};

use super::{Holding, Leftover, State, Survey, renderings};
use crate::graph::{Graph, RecallSwitch};
use crate::install::read_json;
use crate::ledger::TextRef;
use crate::plan::read_file;
use crate::repo::{Revision, Store, TreeMemo};

const MOST_COMMITS: usize = 5_000;
const DEEPEST: usize = 40;
/// The longest first.
const ENDINGS: &[&str] = &[".instructions.md", ".agent.md", ".toml", ".json", ".mdc", ".md"];
/// What programs leave in a skill's folder.
const LITTER: &[&str] = &[".DS_Store", ".git", "__pycache__", "node_modules"];

/// A resource, and for a skill the path of one file in it.
type Key = (Address, String);

/// The contents that the team's file has had, for each copy.
type Versions = HashMap<Key, BTreeSet<BlobId>>;

/// A file in a tool's folder that has the name of something that the npm release may have written.
struct Candidate {
    key: Key,
    path: PathBuf,
    root: Arc<Path>,
    tool: Option<&'static str>,
    found: Fingerprint,
    bytes: Vec<u8>,
    recognised: bool,
}

impl Survey<'_> {
    pub(super) fn copies(&mut self, store: &Store, now: &Revision) -> Result<()> {
        let state = read_json(&self.data.join("state.json"));
        let last = state["lastPullRev"].as_str().and_then(|short| store.commit_named(short));
        let then = last.and_then(|commit| Revision::read(store, commit).ok());
        // Single-repo mode records the product's commit, which this clone lacks.
        let then = then.as_ref().unwrap_or(now);
        let pulled = state["lastPull"].is_string();

        let mut commits = vec![then.commit.clone(), now.commit.clone()];
        commits.extend(store.commits(&now.commit, None, MOST_COMMITS));
        commits.extend(store.commits(&then.commit, Some(&now.commit), MOST_COMMITS));
        let mut copies = self.candidates(&now.team);
        let blobs = store.blobs()?;
        // Nearly every copy is of the last pull, so only the rest is looked for further back.
        let recent = versions(store, &commits[..2], &copies);
        recognise(&mut copies, &recent, &blobs);
        let older = versions(store, &commits[2..], &copies);
        recognise(&mut copies, &older, &blobs);

        // That release's own agent and rule are known by their text alone, with recall on or off.
        let is_teams = |resource: &&Resource| !resource.is_built_in();
        let delivered = |team: &Team| -> HashSet<Address> {
            let audience = self.context.install.audience(team);
            let selection = Graph::new(team).select_with(&audience, false, RecallSwitch::ON);
            selection.delivered().filter(is_teams).map(|it| it.address.clone()).collect()
        };
        let (given, wanted) = (delivered(&then.team), delivered(&now.team));
        let offered: HashSet<&Address> =
            now.team.resources.iter().filter(is_teams).map(|it| &it.address).collect();
        let unit = |copy: &Candidate| (copy.root.clone(), copy.key.0.clone());
        let proven: HashSet<_> = copies.iter().filter(|it| it.recognised).map(unit).collect();
        let [base, head] = [then, now].map(|at| versions_at(store, &at.commit));

        for copy in copies {
            let resource = &copy.key.0;
            let reached = given.contains(resource) || wanted.contains(resource);
            let its_own = resource.is_recall() && renderings::is_built_in(resource, &copy.bytes);
            // Its author has the team's text without ever having been sent it.
            if !reached && offered.contains(resource) && !its_own {
                continue;
            }
            // Each pull overwrote what it delivered, so any other text there is an edit since.
            let overwritten = pulled && given.contains(resource);
            let state = match (base.get(&copy.key), head.get(&copy.key)) {
                _ if copy.recognised => State::AsWritten,
                _ if !overwritten && !proven.contains(&unit(&copy)) => continue,
                (None, _) => State::Added,
                (Some(old), Some(new)) if old == new => State::Edited,
                (Some(old), _) => State::BothChanged(as_it_was(&copy, old, &blobs)),
            };
            let Candidate { key: (resource, _), path, root, tool, found, .. } = copy;
            let (place, holds) = (Place { path, entry: None }, Holding::File(found));
            self.add(Leftover { place, root, resource, tool, holds, state });
        }
        Ok(())
    }

    /// Every file in the folders that the npm release writes to.
    fn candidates(&self, team: &Team) -> Vec<Candidate> {
        let (context, mut roots) = (self.context, BTreeMap::new());
        let facts = context.facts(&team.settings, &[]);
        for tool in &self.tools {
            let folder = tool.folder(self.base);
            let mut all = vec![
                (Kind::Skill, folder.join("skills")),
                (Kind::Rule, folder.join(tool.rules)),
                (Kind::Agent, folder.join("agents")),
            ];
            // Both releases follow `toolPaths`, and OpenClaw's workspace.
            if team.settings.tool_paths.is_some() || tool.id == "openclaw" {
                let own = teamai_providers::provider(tool.id).map(|own| folders(own, &facts));
                let own = own.into_iter().flatten();
                all.extend(own.map(|(kind, path)| (kind, path.to_path_buf())));
                all.retain(|(_, path)| path.starts_with(context.root()));
            }
            for (kind, path) in all {
                roots.entry((kind, context.real_root(&path.into()))).or_insert(Some(tool.id));
            }
        }
        let docs: PathBuf = context.root().join(&team.settings.docs_dir).components().collect();
        // A folder of docs may be anywhere, even the whole home, so it is not searched.
        let docs = context.real_root(&docs.into());
        let named = team.resources.iter().filter_map(|resource| match &resource.body {
            Body::Doc(doc) => Some((Kind::Doc, docs.clone(), None, doc.path.clone())),
            _ => None,
        });
        let listed = roots.into_iter().flat_map(|((kind, root), tool)| {
            files_in(&root, 0).into_iter().map(move |name| (kind, root.clone(), tool, name))
        });
        let copy = |(kind, root, tool, name): (Kind, Arc<Path>, _, String)| {
            let path: PathBuf = root.iter().chain(name.split('/').map(AsRef::as_ref)).collect();
            let key = key_of(kind, &name).filter(|_| !context.install.is_source(&path))?;
            let (observed, (bytes, _)) = read_file(&path).ok()?;
            let Found::Content(found) = observed.found else { return None };
            let recognised = renderings::is_built_in(&key.0, &bytes);
            Some(Candidate { key, path, root, tool, found, bytes, recognised })
        };
        listed.chain(named).filter_map(copy).collect()
    }
}

/// With `/` between parts. Links are the member's, and are not followed.
fn files_in(folder: &Path, depth: usize) -> Vec<String> {
    let mut files = Vec::new();
    for entry in disk::entries(folder) {
        let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
            continue;
        };
        if LITTER.contains(&name.as_str()) || (depth == 0 && name.starts_with('.')) {
        } else if kind.is_file() {
            files.push(name);
        } else if kind.is_dir() && depth < DEEPEST {
            let inside = files_in(&entry.path(), depth + 1);
            files.extend(inside.into_iter().map(|file| format!("{name}/{file}")));
        }
    }
    files
}

/// For a path in a tool's folder.
fn key_of(kind: Kind, path: &str) -> Option<Key> {
    let (name, file) = match kind {
        Kind::Skill => path.split_once('/')?,
        Kind::Doc => (path.strip_suffix(".md").unwrap_or(path), ""),
        _ => (ENDINGS.iter().find_map(|ending| path.strip_suffix(ending))?, ""),
    };
    Some((Address::new(kind, name), file.to_owned()))
}

/// For a path in the team repo. A skill's first folder is its name or its namespace.
fn team_keys(path: &str) -> Vec<Key> {
    let Some((top, rest)) = path.split_once('/') else { return Vec::new() };
    let whole = |kind, name: Option<&str>| Some((Address::new(kind, name?), String::new()));
    let key = match top {
        "skills" => key_of(Kind::Skill, rest),
        "docs" => key_of(Kind::Doc, rest),
        "rules" => whole(Kind::Rule, rest.strip_suffix(".md")),
        "agents" => whole(Kind::Agent, Path::new(rest).file_stem().and_then(|it| it.to_str())),
        _ => None,
    };
    let below = rest.split_once('/').filter(|_| top == "skills");
    key.into_iter().chain(below.and_then(|(_, rest)| key_of(Kind::Skill, rest))).collect()
}

fn may_hold_copies(folder: &str) -> bool {
    ["skills/", "rules/", "agents/", "docs/"].iter().any(|top| folder.starts_with(top))
}

/// The versions that these commits have of the copies that are not recognised yet.
fn versions(store: &Store, commits: &[String], copies: &[Candidate]) -> Versions {
    let open: HashSet<&Key> = copies.iter().filter(|it| !it.recognised).map(|it| &it.key).collect();
    let keep = |path: &str| match path.ends_with('/') {
        true => may_hold_copies(path),
        false => team_keys(path).iter().any(|key| open.contains(key)),
    };
    let (mut memo, mut seen) = (TreeMemo::default(), HashSet::new());
    let mut versions: Versions = HashMap::new();
    let list = |commit: &String| store.some_files(commit, &keep, Some(&mut memo));
    let files = commits.iter().filter(|_| !open.is_empty()).flat_map(list).flatten();
    for file in files.filter(|file| seen.insert((file.path.clone(), file.id))) {
        for key in team_keys(&file.path) {
            versions.entry(key).or_default().insert(file.id);
        }
    }
    versions
}

fn versions_at(store: &Store, commit: &str) -> BTreeMap<Key, Vec<TreeFile>> {
    let files = store.some_files(commit, &may_hold_copies, None).unwrap_or_default();
    let keyed = |file: TreeFile| team_keys(&file.path).into_iter().zip(std::iter::repeat(file));
    lists::grouped(files.into_iter().flat_map(keyed))
}

fn recognise(copies: &mut [Candidate], versions: &Versions, blobs: &dyn Blobs) {
    for copy in copies.iter_mut().filter(|copy| !copy.recognised) {
        let texts = versions.get(&copy.key).into_iter().flatten();
        copy.recognised = texts.filter_map(|id| blobs.read(id).ok()).any(|team| {
            Fingerprint::of_file(&team) == copy.found.executable(false)
                || renderings::is_rendering(&copy.key, copy.tool, &copy.path, &copy.bytes, &team)
        });
    }
}

/// The record of a file that was copied as it is, which is the base of a merge.
fn as_it_was(
    copy: &Candidate,
    old: &[TreeFile],
    blobs: &dyn Blobs,
) -> Option<(Fingerprint, TextRef)> {
    let [file] = old else { return None };
    let name = copy.path.file_name()?.to_str()?;
    let same_form = file.path.rsplit('/').next() == Some(name);
    let bytes = blobs.read(&file.id).ok().filter(|_| same_form)?;
    let print = Fingerprint::of_file(&bytes).executable(file.mode == FileMode::Executable);
    Some((print, TextRef::Blob(file.id)))
}
