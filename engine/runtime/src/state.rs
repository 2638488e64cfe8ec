//! The applied state that governs a call: that of every project around its folders, and the user
//! scope's.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use teamai_base::state::read_text;
use teamai_base::{Machine, Workspace, disk, real_path};
use teamai_providers::PROVIDERS;
use teamai_providers::applied::{self, Hooks};
use teamai_schemas::{Event, Hook};

use crate::host::Host;

/// The hooks and denies of every scope that governs one call.
pub(crate) struct Applied {
    pub(crate) tool: Host,
    /// Nearer ones come first, and the user scope's last.
    scopes: Vec<AppliedScope>,
    /// Each folder of the call, with the indices of the scopes around it, the nearest first.
    chains: Vec<(PathBuf, Vec<usize>)>,
    /// Why a scope's hooks do not run. The other scopes' still do.
    pub(crate) faults: Vec<String>,
}

/// One install's part of that.
#[derive(Clone)]
struct AppliedScope {
    data: PathBuf,
    /// The checkouts through which it governs. The user scope has none.
    roots: Vec<PathBuf>,
    /// `None` if there is no file. An unreadable one holds no hooks.
    hooks: Option<Rc<Hooks>>,
    /// What is wrong with the file, after its name.
    damage: Option<String>,
}

/// Each folder of a call, with the workspaces that it lies in.
type Around = [(PathBuf, Vec<Workspace>)];

impl AppliedScope {
    fn read(data: PathBuf, roots: Vec<PathBuf>, tool: Host) -> Self {
        let hooks = match std::fs::read(applied::hooks_file(&data, tool.id)) {
            Ok(bytes) => Some(Hooks::parse(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(Err(format!("cannot be read ({error})"))),
        };
        let damage = hooks.as_ref().and_then(|hooks| hooks.as_ref().err().cloned());
        tracing::debug!(?data, exists = hooks.is_some(), ?damage, "read the applied hooks");
        Self { data, roots, hooks: hooks.map(|hooks| hooks.unwrap_or_default().into()), damage }
    }

    /// What is wrong with the file, if it had denies and cannot show them.
    fn lost_denies(&self, machine: &Machine, tool: Host) -> Option<String> {
        let is_blank =
            |it: &Rc<Hooks>| it.deny.is_empty() && it.hooks.is_empty() && it.builtin.is_empty();
        let mentions = |path: &Path, word| {
            read_text(path).is_ok_and(|it| it.is_some_and(|it| it.contains(word)))
        };
        // The user scope's config may hold only settings, and then costs no look at the ledger.
        let is_joined =
            || !self.roots.is_empty() || mentions(&self.data.join("config.yaml"), "repo");
        if !self.hooks.as_ref().map_or_else(is_joined, is_blank) {
            return None;
        }
        let file = applied::hooks_file(&self.data, tool.id);
        let shows_denies = |id| mentions(&applied::hooks_file(&self.data, id), "\"deny\"");
        let had = match teamai_core::applied_permissions_to(machine, &file) {
            Some(true) => true,
            _ if self.damage.is_none() => false,
            Some(false) => shows_denies(tool.id),
            None => PROVIDERS.iter().any(|other| shows_denies(other.id())),
        };
        let blank = if self.hooks.is_some() { "has been emptied" } else { "is missing" };
        had.then(|| format!("{} {}", file.display(), self.damage.as_deref().unwrap_or(blank)))
    }
}

impl Applied {
    /// `around` has each folder of the call, with the projects around it.
    pub(crate) fn read(machine: &Machine, around: &Around, tool: Host) -> Self {
        let (mut scopes, mut chains) = (Vec::<AppliedScope>::new(), Vec::new());
        for (folder, workspaces) in around {
            let index = |Workspace { data, root, .. }: &Workspace| {
                let index =
                    scopes.iter().position(|scope| scope.data == *data).unwrap_or_else(|| {
                        scopes.push(AppliedScope::read(data.clone(), Vec::new(), tool));
                        scopes.len() - 1
                    });
                scopes[index].roots.push(root.clone());
                index
            };
            chains.push((folder.clone(), workspaces.iter().map(index).collect::<Vec<_>>()));
        }
        chains.iter_mut().for_each(|(_, chain)| chain.push(scopes.len()));
        scopes.push(AppliedScope::read(machine.data(), Vec::new(), tool));
        let fault = |scope: &AppliedScope| {
            let (file, why) = (applied::hooks_file(&scope.data, tool.id), scope.damage.as_ref()?);
            Some(format!("{} {why}, so its hooks are skipped; run `teamai pull`", file.display()))
        };
        let faults = scopes.iter().filter_map(fault).collect();
        Self { tool, scopes, chains, faults }
    }

    /// This state with that of the projects around `places`, if they are any others.
    pub(crate) fn reaching(&self, machine: &Machine, places: BTreeSet<PathBuf>) -> Option<Self> {
        let mut scopes = self.scopes.clone();
        let mut seen = BTreeSet::new();
        // The places that do not exist are many names for a few folders.
        let folders = places.iter().filter_map(|place| place.ancestors().find(|it| it.is_dir()));
        let folders = folders.filter(|folder| seen.insert(*folder));
        for Workspace { data, root, .. } in folders.flat_map(|it| machine.workspaces_of(it)) {
            if !scopes.iter().any(|scope| scope.roots.contains(&root)) {
                scopes.push(AppliedScope::read(data, vec![root], self.tool));
            }
        }
        let is_more = scopes.len() > self.scopes.len();
        is_more.then(|| Self { tool: self.tool, scopes, chains: Vec::new(), faults: Vec::new() })
    }

    /// That of every project on the machine, for a call that does not say where it is.
    pub(crate) fn everywhere(machine: &Machine, tool: Host) -> Self {
        let folders = disk::paths_in(&machine.data().join("projects")).chain([machine.data()]);
        let scopes = folders.map(|data| AppliedScope::read(data, Vec::new(), tool)).collect();
        Self { tool, scopes, chains: Vec::new(), faults: Vec::new() }
    }

    pub(crate) fn exists(machine: &Machine, around: &Around, tool: Host) -> bool {
        let projects = around.iter().flat_map(|(_, all)| all).map(|it| it.data.clone());
        projects.chain([machine.data()]).any(|data| applied::hooks_file(&data, tool.id).exists())
    }

    /// Names a file whose denies are in force and cannot be read, and says what is wrong with it.
    pub(crate) fn lost_denies(&self, machine: &Machine) -> Option<String> {
        self.scopes.iter().find_map(|scope| scope.lost_denies(machine, self.tool))
    }

    /// Each folder that a rule's `/path` can start from, with the scopes whose rules start there: a
    /// project's from its own root, the nearest one's also from the session's `project`, and the
    /// user scope's from all of these.
    pub(crate) fn by_anchor<'a>(&'a self, project: &'a Path) -> Vec<(&'a Path, Applied)> {
        let roots = || self.scopes.iter().flat_map(|scope| &scope.roots).map(PathBuf::as_path);
        let anchors = teamai_base::lists::distinct([project].into_iter().chain(roots()));
        let nearest = (anchors.len() > 1).then(|| real_path(project)).and_then(|real| {
            roots().filter(|root| real.starts_with(root)).max_by_key(|it| it.as_os_str().len())
        });
        let state = |anchor: &'a Path| {
            let root = nearest.filter(|_| anchor == project).unwrap_or(anchor);
            let starts =
                |it: &&AppliedScope| it.roots.is_empty() || it.roots.iter().any(|it| it == root);
            let scopes = self.scopes.iter().filter(starts).cloned().collect();
            (anchor, Applied { tool: self.tool, scopes, chains: Vec::new(), faults: Vec::new() })
        };
        anchors.into_iter().map(state).collect()
    }

    /// The folders in which a session start pulls, each with the data folders of the scopes around
    /// it that want no such pull. `job` is the key of that built-in hook.
    pub(crate) fn pulls(&self, machine: &Machine, job: &str) -> Vec<(&Path, Vec<&Path>)> {
        let (mut pulls, mut done) = (Vec::new(), Vec::new());
        for (folder, chain) in &self.chains {
            let is_due = |index: &usize| {
                let scope = &self.scopes[*index];
                let is_nearest = chain.first() == Some(index);
                match &scope.hooks {
                    Some(hooks) if hooks.builtin.contains_key(job) => true,
                    None if is_nearest && scope.data.join("config.yaml").exists() => true,
                    _ => scope.damage.is_some() || scope.lost_denies(machine, self.tool).is_some(),
                }
            };
            let due: Vec<usize> =
                chain.iter().copied().filter(|it| !done.contains(it) && is_due(it)).collect();
            if !due.is_empty() || teamai_core::fresh_clone(machine, folder).is_some() {
                // One that does not serve this tool has no say, and is pulled with the others.
                let is_off = |it: &&usize| !due.contains(it) && self.scopes[**it].hooks.is_some();
                let off = chain.iter().filter(is_off).map(|it| self.scopes[*it].data.as_path());
                pulls.push((folder.as_path(), off.collect()));
                done.extend(due);
            }
        }
        pulls
    }

    /// The data folder of each scope, the nearest first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.scopes.iter().map(|scope| scope.data.as_path())
    }

    /// The same, for the scopes that serve this tool.
    pub(crate) fn applied_folders(&self) -> impl Iterator<Item = &Path> {
        self.scopes.iter().filter(|scope| scope.hooks.is_some()).map(|scope| scope.data.as_path())
    }

    /// The file that sets the built-in hooks.
    pub(crate) fn settings(&self) -> Option<&Hooks> {
        self.files().next()
    }

    /// The file of the install that governs here, which may be of another team than the user scope.
    pub(crate) fn own_settings(&self) -> Option<&Hooks> {
        let (_, around_session) = self.chains.first()?;
        self.scopes.get(*around_session.first()?)?.hooks.as_deref()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Hooks> {
        self.scopes.iter().filter_map(|scope| scope.hooks.as_deref())
    }

    /// The denied permission rules of all scopes.
    pub(crate) fn denies(&self) -> impl Iterator<Item = &String> {
        self.files().flat_map(|file| &file.deny)
    }

    /// The asks that are left to the tool's own settings, with their scope's data folder and project.
    pub(crate) fn own_asks(&self) -> impl Iterator<Item = (&Path, Option<&Path>, &[String])> {
        self.scopes.iter().filter_map(|scope| {
            let asks = Some(&*scope.hooks.as_ref()?.own_asks).filter(|it| !it.is_empty())?;
            Some((&*scope.data, scope.roots.first().map(PathBuf::as_path), asks))
        })
    }

    /// The team's hooks on this event, by id. A project's hook replaces that of the same id in the
    /// scopes around it, and no command runs twice for one matcher.
    pub(crate) fn hooks(&self, event: Event) -> Vec<(&str, &Hook)> {
        fn work(hook: &Hook) -> (&str, &str) {
            (hook.matcher.as_deref().filter(|text| *text != "*").unwrap_or(""), &hook.command)
        }
        let mut chosen: Vec<(&str, &Hook)> = Vec::new();
        for (_, chain) in &self.chains {
            // A shell that leaves the project brings back no hook that the project replaced.
            if chain.len() == 1 && self.scopes.len() > 1 {
                continue;
            }
            let files = || chain.iter().filter_map(|index| self.scopes[*index].hooks.as_deref());
            for (rank, file) in files().enumerate() {
                for (id, hook) in file.hooks.iter().filter(|(_, hook)| hook.event == event) {
                    let replaced = files().take(rank).any(|nearer| nearer.hooks.contains_key(id));
                    if !replaced && !chosen.iter().any(|(_, other)| work(other) == work(hook)) {
                        chosen.push((id, hook));
                    }
                }
            }
        }
        chosen
    }

    /// The rules that travel by session-start hook, the user scope's first.
    pub(crate) fn context(&mut self) -> Vec<String> {
        let mut texts = Vec::new();
        for scope in self.scopes.iter().rev() {
            let path = applied::context_file(&scope.data, self.tool.id);
            match read_text(&path) {
                Ok(text) => texts.extend(text.as_deref().map(without_markers)),
                Err(error) => self.faults.push(error.to_string()),
            }
        }
        texts.retain(|text| !text.is_empty());
        texts.dedup();
        texts
    }
}

fn without_markers(text: &str) -> String {
    let marker =
        |line: &str| line.starts_with("<!-- [teamai:") && line.trim_end().ends_with("] -->");
    let lines: Vec<&str> = text.lines().filter(|line| !marker(line)).collect();
    lines.join("\n").trim().to_owned()
}
