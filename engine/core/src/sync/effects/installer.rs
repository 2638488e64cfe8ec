//! How npm and Claude Code are asked to install or remove a package, and where each says that it did.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Map, Value};
use teamai_base::Machine;
use teamai_base::access::replace_file;
use teamai_documents::{Edit, Entry, Format, Marks};
use teamai_plans::{Effect, EffectKind, Fingerprint};
use teamai_schemas::{Address, Package};

use super::fingerprint;
use super::lock::{InstalledPackage, PackageLock};
use crate::install::Install;

const MANIFEST: &str = "package.json";
pub(super) const MARKETPLACES: &str = "known_marketplaces.json";
const PLUGINS: &str = "installed_plugins.json";

/// One package, as it would be installed from the current directory.
pub(super) struct PackageJob {
    pub address: Address,
    pub package: Package,
    pub command: Vec<String>,
    /// `None` for a package that is for the whole machine.
    pub project: Option<PathBuf>,
    pub(super) removes: bool,
}

impl PackageJob {
    /// The team's text comes after `--` or an `=`, so it is never an option.
    pub(super) fn new(
        machine: &Machine,
        install: &Install,
        address: &Address,
        package: &Package,
    ) -> Self {
        let root = || match &install.workspace {
            Some(workspace) => workspace.root.clone(),
            None => machine.new_workspace(&machine.cwd).root,
        };
        let mut options = Vec::new();
        let (program, subject, project) = match package {
            Package::Npm { name, version, global, registry } => {
                options.extend(global.then(|| "--global".to_owned()));
                options.extend(registry.iter().map(|url| format!("--registry={url}")));
                let spec = if version == "*" { name.clone() } else { format!("{name}@{version}") };
                let project = (!global).then(|| node_project(root(), &machine.cwd));
                (&["npm", "install", "--no-audit", "--no-fund"][..], spec, project)
            }
            Package::Marketplace { repo, git_ref, .. } => {
                let is_url = repo.contains(':') || repo.ends_with(".git");
                let pin =
                    git_ref.iter().map(|name| format!("{}{name}", if is_url { '#' } else { '@' }));
                let source = repo.clone() + &pin.collect::<String>();
                (&["claude", "plugin", "marketplace", "add"][..], source, None)
            }
            Package::Plugin { name, scope, .. } => {
                let usual = if install.workspace.is_some() { "project" } else { "user" };
                let scope = scope.as_deref().unwrap_or(usual);
                options.push(format!("--scope={scope}"));
                (&["claude", "plugin", "install"][..], name.clone(), (scope != "user").then(root))
            }
        };
        let words = program.iter().map(|word| (*word).to_owned());
        let command = words.chain(options).chain(["--".to_owned(), subject]).collect();
        Self {
            address: address.clone(),
            package: package.clone(),
            command,
            project,
            removes: false,
        }
    }

    /// The job that takes back a plugin or a marketplace, if teamai installed it and it is still there.
    pub(super) fn removal(record: &InstalledPackage) -> Option<Self> {
        let (address, project) = (record.package.clone(), record.project.clone());
        let witness = record.witness.as_ref().filter(|_| !record.was_there)?;
        let name = address.name().trim_start_matches("marketplace/").to_owned();
        let (package, command) = match witness.file_name()?.to_str()? {
            PLUGINS => (Package::Plugin { name: name.clone(), version: None, scope: None }, vec![]),
            MARKETPLACES => {
                let command =
                    ["claude", "plugin", "marketplace", "remove", "--", &name].map(str::to_owned);
                (
                    Package::Marketplace { name: name.clone(), repo: String::new(), git_ref: None },
                    command.into(),
                )
            }
            _ => return None,
        };
        let mut job = Self { address, package, command, project, removes: true };
        let entry =
            job.entry_in(witness).filter(|_| job.project.as_ref().is_none_or(|it| it.is_dir()))?;
        if job.command.is_empty() {
            job.command = job.plugin_command("uninstall", &entry);
        }
        Some(job)
    }

    /// `claude plugin VERB`, for the copy that `entry` describes. The plugin's data stays.
    fn plugin_command(&self, verb: &str, entry: &Value) -> Vec<String> {
        let scope = format!("--scope={}", entry["scope"].as_str().unwrap_or("user"));
        let keep = (verb == "uninstall").then_some("--keep-data");
        let words = ["claude", "plugin", verb, &scope].into_iter().chain(keep);
        words.chain(["--", self.address.name()]).map(str::to_owned).collect()
    }

    /// The name of the marketplace that it is, or is from.
    pub(super) fn marketplace(&self) -> Option<&str> {
        match &self.package {
            Package::Npm { .. } => None,
            Package::Marketplace { name, .. } => Some(name),
            Package::Plugin { name, .. } => Some(name.split_once('@')?.1),
        }
    }

    pub(super) fn is_marketplace(&self) -> bool {
        matches!(self.package, Package::Marketplace { .. })
    }

    /// How many copies of plugins from this marketplace are installed. Removing it would take them along.
    pub(super) fn plugins_in_use(&self, machine: &Machine) -> usize {
        let file = read_json(&claude_file(machine, PLUGINS)).unwrap_or_default();
        let own = file["plugins"].as_object().into_iter().flatten();
        let own = own.filter(|(name, _)| name.split_once('@').map(|it| it.1) == self.marketplace());
        own.filter_map(|(_, copies)| copies.as_array()).map(Vec::len).sum()
    }

    pub(super) fn effect(&self) -> Effect {
        let kind =
            if self.removes { EffectKind::RemovePackage } else { EffectKind::InstallPackage };
        let mut effect = Effect::new(self.address.clone(), kind, &self.command);
        effect.directory = self.project.clone();
        effect
    }

    pub(super) fn is_for_claude(&self) -> bool {
        !matches!(self.package, Package::Npm { .. })
    }

    /// Without one, npm would install into whatever folder above has one.
    pub(super) fn lacks_manifest(&self) -> bool {
        !self.is_for_claude()
            && self.project.as_ref().is_some_and(|at| !at.join(MANIFEST).is_file())
    }

    /// Why it cannot run, with the fix.
    pub(super) fn obstacle(&self, machine: &Machine) -> Option<&'static str> {
        match (machine.has_program(&self.command[0]), self.is_for_claude()) {
            (false, true) => Some("`claude` is not on your PATH. Install Claude Code"),
            (false, false) => Some("`npm` is not on your PATH. Install Node.js"),
            _ => self.lacks_manifest().then_some(
                "there is no package.json. Run this in a Node project, or make one with `npm init`",
            ),
        }
    }

    pub(super) fn declared(&self) -> Fingerprint {
        fingerprint(self.command.iter().map(String::as_str).chain(self.wanted_plugin_version()))
    }

    /// Claude Code installs whichever version the marketplace has.
    pub(super) fn wanted_plugin_version(&self) -> Option<&str> {
        match &self.package {
            Package::Plugin { version, .. } => version.as_deref(),
            _ => None,
        }
    }

    /// Its record, if it was installed as it is now declared and is still there.
    pub(super) fn installed<'a>(&self, lock: &'a PackageLock) -> Option<&'a InstalledPackage> {
        lock.of(&self.address, &self.project).filter(|record| {
            record.declared == self.declared()
                && record.witness.as_ref().is_none_or(|file| self.entry_in(file).is_some())
        })
    }

    /// What Claude Code's own files say about it.
    pub(super) fn claude_entry(&self, machine: &Machine) -> Option<Value> {
        let file = if self.is_marketplace() { MARKETPLACES } else { PLUGINS };
        self.entry_in(&claude_file(machine, file)).filter(|_| self.is_for_claude())
    }

    /// What an installer's own file says about it.
    fn entry_in(&self, witness: &Path) -> Option<Value> {
        let file = read_json(witness)?;
        match &self.package {
            Package::Npm { .. } => Some(file),
            Package::Marketplace { name, .. } => file.get(name).cloned(),
            Package::Plugin { name, .. } => {
                let here = |copy: &&Value| {
                    copy["projectPath"].as_str().map(Path::new) == self.project.as_deref()
                };
                file["plugins"][name].as_array()?.iter().find(here).cloned()
            }
        }
    }

    /// With `replaces`, an earlier declaration of it is installed.
    pub(super) fn run(&self, machine: &Machine, replaces: bool) -> io::Result<Output> {
        let run = |command: &[String]| self.program(machine).args(&command[1..]).output();
        let Some(before) = self.claude_entry(machine).filter(|_| replaces) else {
            return run(&self.command);
        };
        if self.is_marketplace() {
            return self.without_declaration(machine, || run(&self.command));
        }
        let updated = run(&self.plugin_command("update", &before))?;
        // `update` goes by the version's number, which new code need not have changed.
        if !updated.status.success() || self.claude_entry(machine).as_ref() != Some(&before) {
            return Ok(updated);
        }
        let removed = run(&self.plugin_command("uninstall", &before))?;
        if removed.status.success() { run(&self.command) } else { Ok(removed) }
    }

    /// Claude Code refuses another source for a marketplace while its settings declare one, and its
    /// own `remove` deletes the data of every plugin from there. So the declaration is taken out
    /// for `add`, which writes the new one, and put back if that fails.
    fn without_declaration(
        &self,
        machine: &Machine,
        add: impl FnOnce() -> io::Result<Output>,
    ) -> io::Result<Output> {
        let file = teamai_base::real_path(&claude_home(machine).join("settings.json"));
        let entry = Entry::Key(
            ["extraKnownMarketplaces", self.marketplace().unwrap_or_default()]
                .map(str::to_owned)
                .into(),
        );
        let set = |value: Option<&Value>| -> io::Result<()> {
            let (bytes, edits) = (std::fs::read(&file)?, [Edit { entry: &entry, value }]);
            let edited = teamai_documents::edit(
                Format::Json,
                Some(&bytes),
                &edits,
                &Map::new(),
                &mut Marks::default(),
            );
            replace_file(
                &file,
                &edited.map_err(io::Error::other)?.unwrap_or_else(|| b"{}\n".into()),
                0o600,
            )
        };
        let declared = read_json(&file)
            .and_then(|it| it["extraKnownMarketplaces"].get(self.marketplace()?).cloned());
        let Some(declared) = declared else { return add() };
        set(None)?;
        let added = add();
        if !added.as_ref().is_ok_and(|output| output.status.success()) {
            set(Some(&declared))?;
        }
        added
    }

    /// It shares teamai's process group, so that Ctrl-C stops it too.
    fn program(&self, machine: &Machine) -> Command {
        let batch = format!("{}.cmd", self.command[0]);
        let program =
            if cfg!(windows) && machine.has_program(&batch) { &batch } else { &self.command[0] };
        let mut command = Command::new(program);
        command.env("NO_COLOR", "1").stdin(Stdio::null());
        command.current_dir(self.project.as_ref().unwrap_or(&machine.home));
        command
    }

    /// The record for a run that succeeded.
    pub(super) fn record(&self, machine: &Machine, was_there: bool) -> InstalledPackage {
        let witness = match (&self.package, &self.project) {
            (Package::Npm { name, .. }, Some(project)) => {
                Some(project.join("node_modules").join(name).join(MANIFEST))
            }
            (Package::Npm { name, .. }, None) => {
                let root = self.program(machine).args(["root", "--global"]).output().ok();
                let root = root.and_then(|output| String::from_utf8(output.stdout).ok());
                let root =
                    root.map(|root| PathBuf::from(root.trim())).filter(|root| root.is_absolute());
                root.map(|root| root.join(name).join(MANIFEST))
            }
            (Package::Marketplace { .. }, _) => Some(claude_file(machine, MARKETPLACES)),
            (Package::Plugin { .. }, _) => Some(claude_file(machine, PLUGINS)),
        };
        let entry = witness.as_ref().and_then(|file| self.entry_in(file));
        InstalledPackage {
            package: self.address.clone(),
            project: self.project.clone(),
            declared: self.declared(),
            was_there,
            witness: witness.filter(|_| entry.is_some()),
            version: entry.and_then(|entry| Some(entry["version"].as_str()?.to_owned())),
        }
    }
}

/// The outermost folder from `root` down to `cwd` that has a package.json, or else `root`.
fn node_project(root: PathBuf, cwd: &Path) -> PathBuf {
    let cwd = teamai_base::real_path(cwd);
    let inside = cwd.ancestors().take_while(|folder| folder.starts_with(&root));
    let found = inside.filter(|folder| folder.join(MANIFEST).is_file()).last();
    found.map(Path::to_owned).unwrap_or(root)
}

fn claude_home(machine: &Machine) -> PathBuf {
    let home = machine.variable("CLAUDE_CONFIG_DIR").unwrap_or(".claude");
    machine.home.join(home.strip_prefix("~/").unwrap_or(home))
}

pub(super) fn claude_file(machine: &Machine, name: &str) -> PathBuf {
    claude_home(machine).join("plugins").join(name)
}

pub(super) fn read_json(file: &Path) -> Option<Value> {
    teamai_documents::parse(Format::Json, &std::fs::read(file).ok()?)
}
