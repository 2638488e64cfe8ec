//! The team repo that is imported into. Nothing in it is replaced, and lists only grow.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};
use serde_json::Map;
use teamai_base::{Error, Machine, disk, real_path};
use teamai_core::TeamRepo;
use teamai_documents::{Edit, Entry, Format, Marks};
use teamai_plans::Fingerprint;
use teamai_review::Level;
use teamai_schemas::{
    BlobId, Blobs, Body, CheckName, FileMode, Kind, Resource, Team, TreeFile, check_files,
    read_team,
};
use teamai_secrets::Gate;

use super::Status;
use super::files::{self, Content};
use super::piece::{Listed, Piece, SECRETS_FILE};

const SETTINGS: &str = "teamai.yaml";
const NEW_SETTINGS: &str = "team: my-team\nsharing:\n  gitExclude:\n    enabled: true\n";
/// Those that a tool could be reading under the same name.
pub(super) const FOLDERS: &[&str] = &["skills", "rules", "agents", "commands", "hooks"];

type Files = BTreeMap<String, Content>;

#[derive(Debug)]
pub(super) struct Target {
    pub(super) root: PathBuf,
    team: Team,
    /// `None` in a folder that holds no team yet.
    settings: Option<Content>,
    /// The new files.
    files: Files,
    /// The lists that grow, as they will be.
    lists: BTreeMap<&'static str, Vec<u8>>,
}

impl Target {
    pub(super) fn open(folder: &Path, machine: &Machine) -> Result<Self, Error> {
        let mut root = real_path(folder);
        if root.exists() && !root.is_dir() {
            let message = format!("{} is not a folder", root.display());
            return Err(Error::refused(message, "Name another with --into DIR."));
        }
        // A project that holds its own team.
        let inside = root.join(".teamai");
        if !root.join(SETTINGS).exists() && inside.join(SETTINGS).is_file() && root != machine.home
        {
            root = inside;
        }
        let path = root.join(SETTINGS);
        let settings = path.symlink_metadata().ok().map(|_| files::read(&path)).transpose();
        let settings = settings.map_err(Error::io("read", &path))?;
        let team = match settings {
            Some(_) => TeamRepo::open(&root)?.working_tree()?.team(),
            None => Team::default(),
        };
        Ok(Self { root, team, settings, files: Files::new(), lists: BTreeMap::new() })
    }

    /// Takes the piece whole or not at all, and says where the team has it. Fails with the reason.
    pub(super) fn add(&mut self, piece: &Piece, gate: &Gate) -> Result<(Status, String), String> {
        let new = self.checked(piece, gate)?;
        let is_own = |other: &&Resource| match piece.address.kind() {
            Kind::Instructions => other.source.path == piece.path,
            _ => other.address == piece.address,
        };
        let is_equal = |other: &&Resource| is_same(&other.body, &new.body, is_own(other));
        let known = &self.team.resources;
        if let Some(equal) = known.iter().find(is_equal) {
            let mut scripts = piece.files.iter().filter(|_| piece.address.kind() == Kind::Hook);
            if let Some((name, _)) = scripts.find(|(name, own)| !holds(&self.root.join(name), own))
            {
                return Ok((Status::Differs, name.clone()));
            }
            return Ok((Status::Present, equal.source.path.clone()));
        }
        if let Some(rival) = known.iter().find(is_own) {
            // An interrupted run may have left a part of a skill.
            if rival.address.kind() != Kind::Skill || rival.source.path != piece.path {
                return Ok((Status::Differs, rival.source.path.clone()));
            }
        }
        if self.team.tombstones.iter().any(|gone| gone.address == piece.address) {
            return Err("the team has retired that name, in a .removed file".to_owned());
        }
        let mut missing = Files::new();
        for (name, content) in &piece.files {
            let path = self.inside(name)?;
            if path.symlink_metadata().is_err() {
                missing.insert(name.clone(), content.clone());
            } else if !holds(&path, content) {
                return Ok((Status::Differs, name.clone()));
            }
        }
        // `SKILL.md` is written last, so a skill that has one is whole, and the team's.
        let main = format!("{}/SKILL.md", piece.path);
        if piece.files.contains_key(&main) && !missing.contains_key(&main) && !missing.is_empty() {
            return Ok((Status::Differs, piece.path.clone()));
        }
        let mut lists = BTreeMap::new();
        for entry in &piece.entries {
            let is_declared = |other: &Resource| {
                matches!(other.address.kind(), Kind::Env | Kind::Secret)
                    && other.namespace.is_none()
                    && entry.value["key"] == other.address.name()
            };
            if entry.file == SECRETS_FILE && known.iter().any(is_declared) {
                continue;
            }
            let path = self.inside(entry.file)?;
            let old = match lists.get(entry.file).or(self.lists.get(entry.file)) {
                Some(bytes) => Vec::clone(bytes),
                None if !path.exists() => Vec::new(),
                None => files::read(&path).map_err(|e| format!("{}: {e}", entry.file))?.0,
            };
            match with_entry(&old, entry)? {
                Ok(bytes) => _ = lists.insert(entry.file, bytes),
                Err(own) if own == entry.value || entry.file == SECRETS_FILE => {}
                Err(_) => return Ok((Status::Differs, piece.path.clone())),
            }
        }
        let status =
            if missing.is_empty() && lists.is_empty() { Status::Present } else { Status::Added };
        self.files.extend(missing);
        self.lists.extend(lists);
        Ok((status, piece.path.clone()))
    }

    fn inside(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.root.join(name);
        let is_inside = real_path(&path).starts_with(&self.root);
        is_inside.then_some(path).ok_or(format!("{name} is behind a link out of the team repo"))
    }

    /// The resource as the team will read it, if `validate` would let it through.
    fn checked(&self, piece: &Piece, gate: &Gate) -> Result<Resource, String> {
        let mut all = piece.files.clone();
        all.extend(self.settings.clone().map(|own| (SETTINGS.to_owned(), own)));
        for entry in &piece.entries {
            let (bytes, _) = all.entry(entry.file.to_owned()).or_default();
            if let Ok(more) = with_entry(bytes, entry)? {
                *bytes = more;
            }
        }
        let (mut files, mut blobs) = (Vec::new(), InMemory(HashMap::new()));
        for (path, (bytes, executable)) in all {
            let id = Oid::hash_object(ObjectType::Blob, &bytes).map_err(|e| e.to_string())?;
            let id = BlobId::new(id.as_bytes()).ok_or("git gives it no id")?;
            let mode = if executable { FileMode::Executable } else { FileMode::Regular };
            files.push(TreeFile { path, id, mode });
            blobs.0.insert(id, bytes);
        }
        let team = read_team(&files, &blobs);
        let strict = check_files(&team, &files, &blobs, &|_| true, gate);
        let mut faults = (team.problems.iter().chain(&strict))
            .filter(|problem| problem.fails_validation() && problem.source.path != SETTINGS);
        if let Some(fault) = faults.next() {
            return Err(match fault.check {
                CheckName::Leaks => {
                    format!("{} would hold a credential; take it out", fault.source)
                }
                _ => format!("{}; {}", fault.message, fault.help),
            });
        }
        let mut findings = Vec::new();
        teamai_review::check(&team, &mut findings);
        if let Some(fault) = findings.iter().find(|finding| finding.level == Level::Fail) {
            return Err(format!("{}; {}", fault.message, fault.help));
        }
        let own = team.resources.into_iter().find(|own| own.address.kind() == piece.address.kind());
        own.ok_or("a team repo does not read a file of that name".to_owned())
    }

    pub(super) fn write(&self) -> Result<(), Error> {
        if self.files.is_empty() && self.lists.is_empty() {
            return Ok(());
        }
        let create = |name: &str, bytes: &[u8], executable| {
            let path = self.root.join(name);
            create(&path, bytes, executable).map_err(Error::io("write", &path))
        };
        if self.settings.is_none() {
            create(SETTINGS, NEW_SETTINGS.as_bytes(), false)?;
        }
        let (main, rest): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(name, _)| name.ends_with("/SKILL.md"));
        for (name, (bytes, executable)) in rest.into_iter().chain(main) {
            create(name, bytes, *executable)?;
        }
        // By name, the secrets come before the servers that need them.
        for (name, bytes) in &self.lists {
            match self.root.join(name) {
                path if path.exists() => {
                    disk::save(&path, bytes).map_err(Error::io("write", &path))?
                }
                _ => create(name, bytes, false)?,
            }
        }
        Ok(())
    }
}

fn holds(path: &Path, (bytes, _): &Content) -> bool {
    files::read(path)
        .is_ok_and(|(own, _)| Fingerprint::of_file(&own) == Fingerprint::of_file(bytes))
}

/// The list with one more element, or else the element that has its name.
fn with_entry(yaml: &[u8], new: &Listed) -> Result<Result<Vec<u8>, serde_json::Value>, String> {
    let (array, select) = (vec![new.key.clone()], new.select.clone());
    let entry = Entry::Item { array, group: None, select, front: false };
    let fault = |error: teamai_documents::Error| {
        let line = error.position.map(|(line, _)| format!(":{line}")).unwrap_or_default();
        format!("the team's {}{line} cannot be added to: {error}", new.file)
    };
    let present = teamai_documents::read(Format::Yaml, yaml, &[&entry]).map_err(fault)?;
    if let Some(own) = present.into_iter().flatten().next() {
        return Ok(Err(own));
    }
    let edits = [Edit { entry: &entry, value: Some(&new.value) }];
    let edited = teamai_documents::edit(
        Format::Yaml,
        Some(yaml),
        &edits,
        &Map::new(),
        &mut Marks::default(),
    );
    Ok(Ok(edited.map_err(fault)?.unwrap_or_default()))
}

/// Texts, hooks and permissions are the same under any name.
fn is_same(a: &Body, b: &Body, has_its_name: bool) -> bool {
    match (a, b) {
        (Body::Rule(a), Body::Rule(b)) => a.body.trim() == b.body.trim() && a.paths == b.paths,
        (Body::Instructions(a), Body::Instructions(b)) => a == b,
        (Body::Permission(a), Body::Permission(b)) => {
            a.effect == b.effect && a.subject == b.subject
        }
        (Body::Hook(a), Body::Hook(b)) => {
            (a.event, &a.matcher, &a.command) == (b.event, &b.matcher, &b.command)
        }
        (Body::Server(a), Body::Server(b)) => has_its_name && a.transport == b.transport,
        _ => has_its_name && a == b,
    }
}

fn create(path: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match executable {
        true => 0o777,
        false => 0o666,
    }));
    #[cfg(not(unix))]
    let _ = (&mut builder, executable);
    let mut staged = builder.tempfile_in(folder)?;
    staged.write_all(bytes)?;
    staged.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

struct InMemory(HashMap<BlobId, Vec<u8>>);

impl Blobs for InMemory {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        self.0.get(id).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}
