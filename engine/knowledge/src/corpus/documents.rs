//! Lists the files that one member may search, at the commit that they last applied.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use teamai_base::{Error, FileStat, Machine, Result, disk};
use teamai_core::graph::Verdict;
use teamai_core::ledger::Ledger;
use teamai_core::plan::PlanContext;
use teamai_core::repo::{LEARNINGS_REF, Store};
use teamai_core::{Graph, Install, Revision, Selection};
use teamai_schemas::{Address, Axis, BlobId, Blobs, Body, FileMode, Kind, Resource, TreeFile};

use super::{Knowledge, files_on_disk};

const TEXT_ENDINGS: &[&str] = &[".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc"];
/// How long a search waits for a pull to let go of the ledger.
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// The kinds of document that can be searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KnowledgeKind {
    Skills,
    Learnings,
    Docs,
    Rules,
    Wiki,
}

/// One document that can be searched.
#[derive(Clone, Debug)]
pub struct CorpusItem {
    pub kind: KnowledgeKind,
    /// What votes call it: its path in its folder without `.md`, or a skill's name.
    pub id: String,
    /// From the team's root.
    pub path: String,
    /// Whether it comes from the user scope, which this workspace inherits.
    pub inherited: bool,
    /// Differs whenever the content does.
    pub version: String,
    /// Where the member has it as a file, if they do.
    pub place: Option<PathBuf>,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Blob(BlobId),
    File(PathBuf),
    Text(Arc<str>),
}

/// All the documents that one member may search.
pub struct Corpus {
    pub items: Vec<CorpusItem>,
    /// False if a pull held the ledger, so that the list may soon be another.
    pub settled: bool,
    /// The install's, then the inherited one's.
    stores: Vec<Store>,
}

/// What the ledger says of an install.
#[derive(Default)]
struct Delivered {
    commit: Option<String>,
    places: HashMap<Address, PathBuf>,
}

impl Corpus {
    pub(super) fn gather(knowledge: &Knowledge<'_>) -> Result<Self> {
        let machine = knowledge.machine;
        let lock = disk::lock_within(&machine.data().join("lock"), LOCK_WAIT).ok().flatten();
        let ledger = lock.as_ref().and_then(|_| Ledger::peek(&machine.data().join("ledger.db")));
        let of = |install| delivered(machine, install, ledger.as_ref()?);
        let installs: Vec<_> = (knowledge.installs())
            .map(|(install, inherited)| (install, inherited, of(install).unwrap_or_default()))
            .collect();
        let mut corpus = Self { items: Vec::new(), settled: lock.is_some(), stores: Vec::new() };
        drop((ledger, lock));

        for (install, inherited, delivered) in installs {
            let store = install.store()?;
            let commit = delivered.commit.filter(|commit| store.has_commit(commit));
            let revision = Revision::read(&store, commit.map_or_else(|| store.head(), Ok)?)?;
            let graph = Graph::new(&revision.team);
            let selection = install.select(machine, &graph, &revision.team);
            let mut items = resources(&store, &revision.commit, &selection, &delivered.places)?;
            items.extend(undelivered(install, &store, &revision.commit, &selection)?);
            let checkout = install.team_folder();
            corpus.items.extend(items.into_iter().map(|item| {
                let original = checkout.as_ref().map(|folder| folder.join(&item.path));
                let original = original.filter(|path| path.is_file() && !path.is_symlink());
                CorpusItem { inherited, place: original.or(item.place), ..item }
            }));
            corpus.stores.push(store);
        }
        // The first of a name hides the others.
        let mut seen = HashSet::new();
        corpus.items.retain(|item| seen.insert((item.kind, item.id.clone())));
        Ok(corpus)
    }

    pub fn read(&self, item: &CorpusItem) -> Result<Vec<u8>> {
        match &item.content {
            // It may have been sent, or deleted, since it was listed.
            Content::File(path) => Ok(teamai_core::repo::content(path).unwrap_or_default()),
            Content::Text(text) => Ok(text.as_bytes().to_vec()),
            Content::Blob(id) => match self.stores[usize::from(item.inherited)].blobs()?.read(id) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Ok(Vec::new()),
                bytes => bytes.map_err(Error::damaged_clone),
            },
        }
    }
}

fn delivered(machine: &Machine, install: &Install, ledger: &Ledger) -> Option<Delivered> {
    let site = PlanContext::new(machine, install, &ledger.owners().ok()?);
    let mut places = HashMap::new();
    for (place, record, _) in ledger.records(&site.owner_ids()).ok()? {
        let is_the_text = match record.resource.kind() {
            Kind::Skill => place.path.ends_with(format!("{}/SKILL.md", record.resource.name())),
            kind => kind == Kind::Doc,
        };
        if is_the_text && place.entry.is_none() {
            places.entry(record.resource).or_insert_with(|| place.path.to_path_buf());
        }
    }
    Some(Delivered { commit: site.local.applied, places })
}

/// Skills, rules and docs. One that is held back as broken is still worth finding.
fn resources(
    store: &Store,
    commit: &str,
    selection: &Selection<'_>,
    places: &HashMap<Address, PathBuf>,
) -> Result<Vec<CorpusItem>> {
    let files = teamai_core::repo::files(store, commit)?;
    let files = files.iter().filter(|file| is_plain(file));
    let blobs: HashMap<&str, BlobId> = files.map(|file| (file.path.as_str(), file.id)).collect();
    let item = |resource: &Resource| {
        let (name, source) = (resource.address.name(), &resource.source.path);
        let (kind, path) = match resource.address.kind() {
            Kind::Skill if !resource.is_built_in() => {
                (KnowledgeKind::Skills, format!("{source}/SKILL.md"))
            }
            Kind::Rule if !resource.is_built_in() => (KnowledgeKind::Rules, source.clone()),
            Kind::Doc if is_text(source) => (KnowledgeKind::Docs, source.clone()),
            _ => return None,
        };
        // The reader has followed links inside the repo.
        let content = match &resource.body {
            Body::Doc(doc) => Content::Blob(doc.blob),
            Body::Rule(rule) => Content::Text(rule.text.clone()),
            Body::Skill(skill) => {
                Content::Blob(skill.files.iter().find(|file| file.path == "SKILL.md")?.blob)
            }
            _ => Content::Blob(*blobs.get(path.as_str())?),
        };
        let place = places.get(&resource.address).cloned();
        Some(CorpusItem { place, ..CorpusItem::new(kind, name, path, content) })
    };
    let broken = selection.with(|verdict| verdict == Verdict::Unusable);
    let items = selection.delivered().chain(broken).filter_map(item);
    Ok(items.filter(|item| is_safe(&item.path)).collect())
}

/// Learnings and wiki pages, which are read where they are.
fn undelivered(
    install: &Install,
    store: &Store,
    commit: &str,
    selection: &Selection<'_>,
) -> Result<Vec<CorpusItem>> {
    let in_git = |files: Vec<TreeFile>| -> Vec<(String, Content)> {
        files.into_iter().filter(is_plain).map(|file| (file.path, Content::Blob(file.id))).collect()
    };
    let on_disk = |folder: PathBuf| -> Vec<(String, Content)> {
        files_on_disk(&folder).into_iter().map(|(name, at)| (name, Content::File(at))).collect()
    };
    let on_default_branch = |folder: &str| match install.team_folder() {
        Some(root) => Ok(on_disk(root.join(folder))),
        None => store.files_in(commit, folder).map(in_git),
    };
    let active = |axis, name: &str| selection.namespaces.contains(&(axis, name));
    let team = selection.team;
    let declared = |slug: &str| {
        let mut namespaces = team.roles.iter().chain(&team.projects).flat_map(|g| &g.namespaces);
        namespaces.any(|(axis, name)| *axis == Axis::Wiki && name == slug)
    };

    let queued = on_disk(install.learning_queue());
    let tip = store.commit_at(LEARNINGS_REF);
    let published = tip.map_or(Ok(Vec::new()), |tip| store.files_in(&tip, "learnings"))?;
    let learnings = [queued, in_git(published), on_default_branch("learnings")?].concat();
    let learnings = learnings.into_iter().filter(|(path, _)| match path.split_once('/') {
        Some((namespace, _)) => active(Axis::Learnings, namespace),
        None => !path.eq_ignore_ascii_case("README.md"),
    });
    let pages = on_default_branch("teamwiki")?.into_iter().filter(|(path, _)| {
        let slug = path.strip_prefix("evidence/code/").and_then(|rest| rest.split_once('/'));
        let visible = |slug| !selection.filtered || !declared(slug) || active(Axis::Wiki, slug);
        slug.is_none_or(|(slug, _)| visible(slug))
    });
    let item = |kind, folder: &str, (path, content): (String, Content)| {
        let id = path.strip_suffix(".md").filter(|_| is_safe(&path))?;
        Some(CorpusItem::new(kind, id, format!("{folder}/{path}"), content))
    };
    let learnings = learnings.filter_map(|file| item(KnowledgeKind::Learnings, "learnings", file));
    let pages = pages.filter_map(|file| item(KnowledgeKind::Wiki, "teamwiki", file));
    Ok(learnings.chain(pages).collect())
}

impl CorpusItem {
    fn new(kind: KnowledgeKind, id: &str, path: String, content: Content) -> Self {
        let version = match &content {
            Content::Blob(id) => String::from(*id),
            Content::Text(text) => blake3::hash(text.as_bytes()).to_hex().to_string(),
            Content::File(path) => {
                path.metadata().map(|file| hex::encode(FileStat::of(&file).0)).unwrap_or_default()
            }
        };
        Self { kind, id: id.to_owned(), path, inherited: false, version, place: None, content }
    }
}

fn is_plain(file: &TreeFile) -> bool {
    matches!(file.mode, FileMode::Regular | FileMode::Executable)
}

fn is_text(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    TEXT_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Whether a copy at this path stays inside its folder, and the path can be printed as it is.
fn is_safe(path: &str) -> bool {
    let odd = |c: char| c.is_control() || c == '\\' || (cfg!(windows) && c == ':');
    let ordinary = |part: &str| !["", ".", ".."].contains(&part) && part.len() <= 255;
    path.split('/').all(ordinary) && !path.contains(odd) && teamai_schemas::printable(path) == path
}
