//! The team repo that is imported into. Nothing in it is replaced, and lists only grow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use teamai_base::{Error, Machine, Result, real_path};
use teamai_core::TeamRepo;
use teamai_core::repo::SETTINGS;
use teamai_documents::Format;
use teamai_plans::Fingerprint;
use teamai_review::Level;
use teamai_schemas::{Body, CheckName, Kind, Resource, Team};
use teamai_secrets::Gate;

use super::ImportStatus::{self, Added, Differs, Present};
use super::files::{self, Content};
use super::piece::{Listed, Piece, SECRETS_FILE};
use crate::overlay::Overlay;
use crate::team_yaml::set_entries;
use crate::working_tree::{create, write_in_checkout};

const NEW_SETTINGS: &str = "team: my-team\nsharing:\n  gitExclude:\n    enabled: true\n";
/// Those that a tool could be reading under the same name.
pub(super) const FOLDERS: &[&str] = &["skills", "rules", "agents", "commands", "hooks"];

type Files = BTreeMap<String, Content>;

/// The team repo, with what the import will write to it.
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
    pub(super) fn open(folder: &Path, machine: &Machine) -> Result<Self> {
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
    pub(super) fn add(
        &mut self,
        piece: &Piece,
        gate: &Gate,
    ) -> Result<(ImportStatus, String), String> {
        let new = self.checked(piece, gate)?;
        let is_own = |other: &&Resource| match piece.address.kind() {
            Kind::Instructions => other.source.path == piece.path,
            _ => other.address == piece.address,
        };
        let is_equal = |other: &&Resource| is_same(&other.body, &new.body, is_own(other));
        let known = &self.team.resources;
        if let Some(equal) = known.iter().find(is_equal) {
            let mut scripts = piece.files.iter().filter(|_| piece.address.kind() == Kind::Hook);
            return Ok(match scripts.find(|(name, own)| !holds(&self.root.join(name), own)) {
                Some((name, _)) => (Differs, name.clone()),
                None => (Present, equal.source.path.clone()),
            });
        }
        // An interrupted run may have left a part of a skill.
        if let Some(rival) = known.iter().find(is_own)
            && (rival.address.kind() != Kind::Skill || rival.source.path != piece.path)
        {
            return Ok((Differs, rival.source.path.clone()));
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
                return Ok((Differs, name.clone()));
            }
        }
        // `SKILL.md` is written last, so a skill that has one is whole, and the team's.
        let main = format!("{}/SKILL.md", piece.path);
        if piece.files.contains_key(&main) && !missing.contains_key(&main) && !missing.is_empty() {
            return Ok((Differs, piece.path.clone()));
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
                Err(_) => return Ok((Differs, piece.path.clone())),
            }
        }
        let status = if missing.is_empty() && lists.is_empty() { Present } else { Added };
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
        let mut overlay = Overlay::default();
        all.iter().for_each(|(path, (bytes, executable))| overlay.add(path, bytes, *executable));
        let (team, problems) = overlay.validate(gate);
        let needs = teamai_review::check_needs(&team);
        if let Some(fault) = problems.iter().find(|problem| problem.source.path != SETTINGS) {
            let leak = || format!("{} would hold a credential; take it out", fault.source);
            let other = || format!("{}; {}", fault.message, fault.help);
            return Err(if fault.check == CheckName::Leaks { leak() } else { other() });
        }
        if let Some(fault) = needs.iter().find(|it| it.level == Level::Fail) {
            return Err(format!("{}; {}", fault.message, fault.help));
        }
        let own = team.resources.into_iter().find(|own| own.address.kind() == piece.address.kind());
        own.ok_or("a team repo does not read a file of that name".to_owned())
    }

    pub(super) fn write(&self) -> Result<()> {
        if self.files.is_empty() && self.lists.is_empty() {
            return Ok(());
        }
        if self.settings.is_none() {
            create(&self.root.join(SETTINGS), NEW_SETTINGS.as_bytes(), false)?;
        }
        let (main, rest): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(name, _)| name.ends_with("/SKILL.md"));
        for (name, (bytes, executable)) in rest.into_iter().chain(main) {
            create(&self.root.join(name), bytes, *executable)?;
        }
        // By name, the secrets come before the servers that need them.
        let mut lists = self.lists.iter();
        lists.try_for_each(|(name, bytes)| write_in_checkout(&self.root.join(name), Some(bytes)))
    }
}

fn holds(path: &Path, (bytes, _): &Content) -> bool {
    files::read(path)
        .is_ok_and(|(own, _)| Fingerprint::of_file(&own) == Fingerprint::of_file(bytes))
}

/// The list with one more element, or else the element that has its name.
fn with_entry(yaml: &[u8], new: &Listed) -> Result<Result<Vec<u8>, serde_json::Value>, String> {
    let fault = |error: teamai_documents::Error| {
        let line = error.position.map(|(line, _)| format!(":{line}")).unwrap_or_default();
        format!("the team's {}{line} cannot be added to: {error}", new.file)
    };
    let present = teamai_documents::read(Format::Yaml, yaml, &[&new.entry]).map_err(fault)?;
    if let Some(own) = present.into_iter().flatten().next() {
        return Ok(Err(own));
    }
    let edited = set_entries(Some(yaml), &[(new.entry.clone(), Some(new.value.clone()))]);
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
