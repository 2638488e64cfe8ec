//! Reads every place, passes over what teamai delivered, and joins the copies of each resource.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_base::{Machine, Result, disk, real_path};
use teamai_core::ledger::Ledger;
use teamai_documents::Entry;
use teamai_plans::Fingerprint;
use teamai_providers::Facts;
use teamai_providers::import::{ImportPlace, Imported, Item, NESTED, ServerSecrets};
use teamai_schemas::{Kind, redact};

use super::files::{self, Content, below, is_hidden};
use super::{Skipped, script};
use crate::private_files::{self, PrivateFiles};
use crate::push::is_teamai_name;

/// The places to read, each with the facts of its scope.
pub(super) type Places<'a> = Vec<(ImportPlace, &'a Facts<'a>)>;

/// A resource, and where its equal copies are.
pub(super) struct Copies {
    pub(super) item: Item,
    /// The tool of the first copy.
    pub(super) tool: &'static str,
    pub(super) from: Vec<PathBuf>,
    /// A skill's files, or a hook's script.
    pub(super) files: BTreeMap<String, Content>,
}

/// What the places hold.
#[derive(Default)]
pub(super) struct Gathered {
    pub(super) copies: Vec<Copies>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) delivered: usize,
    pub(super) secrets: ServerSecrets,
    /// The files and entries that teamai wrote.
    recorded: HashSet<(PathBuf, Option<Entry>)>,
    by_gist: HashMap<String, Vec<usize>>,
    scripts: script::Names,
}

/// Reads one place.
struct Reader<'a> {
    place: &'a ImportPlace,
    facts: &'a Facts<'a>,
    /// The team repo that is imported into.
    team: &'a Path,
    all: &'a mut Gathered,
}

pub(super) fn all(machine: &Machine, places: &Places<'_>, team: &Path) -> Result<Gathered> {
    let mut all = Gathered { recorded: recorded(machine)?, ..Gathered::default() };
    let mut seen: Vec<(PathBuf, &ImportPlace)> = Vec::new();
    // A skill may be one tool's copy of a command, so the commands are read first.
    let (skills, others): (Vec<_>, Vec<_>) = places.iter().partition(|(own, _)| own.holds_skills());
    for (place, facts) in others.into_iter().chain(skills).filter(|(own, _)| own.path.exists()) {
        let real = real_path(&place.path);
        if seen.iter().any(|(path, other)| *path == real && other.reads_like(place)) {
            continue;
        }
        seen.push((real, place));
        if let Err(error) = (Reader { place, facts, team, all: &mut all }).read() {
            all.skipped.push(Skipped::unreadable(&place.path, error));
        }
    }
    Ok(all)
}

/// The instruction files in a project's subfolders, but for what git ignores and the team's own.
pub(super) fn nested_texts(project: &Path, team: &Path) -> impl Iterator<Item = Skipped> {
    let why = "it is about its own folder, so it stays with the project; a rule with `paths:` does that for a team";
    let team = team.to_owned();
    let mut walk = ignore::WalkBuilder::new(project);
    let walk = walk
        .max_depth(Some(8))
        .filter_entry(move |it| it.path() != team && it.file_name() != "node_modules");
    let is_text =
        |it: &ignore::DirEntry| it.depth() > 1 && NESTED.iter().any(|name| it.file_name() == *name);
    walk.build().flatten().filter(is_text).map(move |it| Skipped::new(it.path(), "", why))
}

fn recorded(machine: &Machine) -> Result<HashSet<(PathBuf, Option<Entry>)>> {
    let path = machine.data().join("ledger.db");
    if !path.exists() {
        return Ok(HashSet::new());
    }
    let _lock = disk::lock(&machine.data().join("lock"), || {})?;
    let ledger = Ledger::open(&path)?;
    let holders: Vec<_> = ledger.owners()?.iter().map(|holder| holder.id).collect();
    let records = ledger.records(&holders)?.into_iter().filter(|(_, own, _)| !own.members_first);
    Ok(records.map(|(place, ..)| (place.path, place.entry)).collect())
}

impl Reader<'_> {
    fn skip(&mut self, path: &Path, name: String, why: String) {
        self.all.skipped.push(Skipped::new(path, name, why));
    }

    /// Counts it if so. teamai's own names prove it even without a ledger.
    fn is_delivered(&mut self, name: &str, file: &Path) -> bool {
        let is_ours = is_teamai_name(name) || self.all.recorded.contains(&(real_path(file), None));
        self.all.delivered += usize::from(is_ours);
        is_ours
    }

    fn read(&mut self) -> std::io::Result<()> {
        let place = self.place;
        if !place.path.is_dir() {
            self.file("", &place.path);
            return Ok(());
        }
        let is_skill = |path: &Path| place.holds_skills() && path.join("SKILL.md").is_file();
        let found = below(&place.path, &|path| !is_hidden(path) && !is_skill(path))?;
        for (name, path) in found.into_iter().filter(|(_, path)| !is_hidden(path)) {
            if is_skill(&path) {
                let name = name.rsplit('/').next().unwrap_or_default();
                if let Err(why) = self.skill(name, &path) {
                    self.all.skipped.push(Skipped::unreadable(&path, why));
                }
            } else if let Some(name) = place.name_of(&name) {
                self.file(name, &path);
            } else if place.holds_only_its_kind()
                && !name.ends_with("README.md")
                && !self.is_delivered("", &path)
            {
                let why = "it is not in a form that this folder's resources have";
                self.skip(&path, String::new(), why.to_owned());
            }
        }
        Ok(())
    }

    fn file(&mut self, name: &str, path: &Path) {
        if self.is_delivered(name, path) {
            return;
        }
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let read = files::read(path).map_err(|error| error.to_string());
        let (place, facts, secrets) = (self.place, self.facts, &mut self.all.secrets);
        let found = match read.and_then(|own| place.read(name, &file, &own.0, facts, secrets)) {
            Ok(found) => found,
            Err(why) => return self.all.skipped.push(Skipped::unreadable(path, why)),
        };
        let real = real_path(path);
        for one in found {
            match one {
                Imported::Item(_, Some(entry)) | Imported::Left(_, _, Some(entry))
                    if self.all.recorded.contains(&(real.clone(), Some(entry.clone()))) =>
                {
                    self.all.delivered += 1;
                }
                Imported::Delivered => self.all.delivered += 1,
                Imported::Left(name, why, _) => self.skip(path, name, why),
                Imported::Item(mut item, _) if item.kind == Kind::Hook => {
                    match script::bring(&mut item, path, facts, &mut self.all.scripts) {
                        Ok(files) => self.add(item, files, path),
                        Err(why) => self.skip(path, format!("hook.{}", item.name), why),
                    }
                }
                Imported::Item(item, _) => self.add(item, BTreeMap::new(), path),
            }
        }
    }

    fn skill(&mut self, name: &str, folder: &Path) -> Result<(), String> {
        if self.is_delivered(name, &folder.join("SKILL.md")) {
            return Ok(());
        }
        let (mut kept, mut notes, real) = (BTreeMap::new(), Vec::new(), real_path(folder));
        // A link may lead to anything of the member's. A dotfile manager links each file, though.
        let main = real_path(&folder.join("SKILL.md"));
        let is_inside = |path: &Path| {
            let path = real_path(path);
            path.starts_with(&real)
                || main.parent().is_some_and(|own| own.ends_with(name) && path.starts_with(own))
                || path == main
        };
        let in_team = |path: &str| std::fs::read(self.team.join(path)).ok();
        let (private, mut staying) =
            (PrivateFiles::of(folder, &format!("skills/{name}"), &in_team), BTreeSet::new());
        let stays_from = |folder: &Path, path: &Path| {
            let name = path.strip_prefix(folder).ok()?.to_string_lossy().replace('\\', "/");
            private.stays(&(name + if path.is_dir() { "/" } else { "" })).map(str::to_owned)
        };
        // A link is copied as the file that it leads to.
        let stays = |path: &Path| {
            stays_from(folder, path).or_else(|| stays_from(&real_path(folder), &real_path(path)))
        };
        let opened = |path: &Path| is_inside(path) && stays(path).is_none();
        for (file, path) in below(folder, &opened).map_err(|error| error.to_string())? {
            if let Some(name) = stays(&path) {
                staying.insert(name);
            } else if !is_inside(&path) {
                notes.push(format!("{file} is left out: it is a link out of the skill"));
            } else {
                let content = files::read(&path).map_err(|error| format!("{file}: {error}"))?;
                kept.insert(file, content);
            }
        }
        notes.extend(private_files::staying(&staying));
        let (main, _) = kept.get("SKILL.md").ok_or("its file must be named SKILL.md")?;
        let mut item = self.place.skill(name, main)?;
        item.notes.extend(notes.iter().map(|note| redact(note).into_owned()));
        self.add(item, kept, folder);
        Ok(())
    }

    fn add(&mut self, mut item: Item, files: BTreeMap<String, Content>, path: &Path) {
        let Self { place, facts, all, .. } = self;
        let names_home = |own: &Value| own.to_string().contains(&*facts.home.to_string_lossy());
        if matches!(item.kind, Kind::Mcp | Kind::Hook) && item.fields.values().any(names_home) {
            item.notes.push("names a path in your home, which other members lack".to_owned());
        }
        let alike = all.by_gist.entry(item.gist()).or_default();
        for &index in alike.iter() {
            let known = &mut all.copies[index];
            let is_command = known.item.kind == Kind::Command;
            if attached(&known.files, is_command) == attached(&files, is_command)
                && known.item.absorb(&item, facts)
            {
                if !known.from.iter().any(|own| own == path) {
                    known.from.push(path.to_owned());
                }
                return;
            }
        }
        alike.push(all.copies.len());
        all.copies.push(Copies { item, tool: place.tool, from: vec![path.to_owned()], files });
    }
}

/// The files that make two copies differ. Codex needs one beside a command.
fn attached(files: &BTreeMap<String, Content>, is_command: bool) -> Vec<(&str, Fingerprint)> {
    let counts = |name: &str| {
        !(["SKILL.md", "CONTRIBUTORS"].contains(&name)
            || is_command && name == "agents/openai.yaml")
    };
    let files = files.iter().filter(|(name, _)| counts(name));
    files.map(|(name, (bytes, _))| (name.as_str(), Fingerprint::of_file(bytes))).collect()
}
