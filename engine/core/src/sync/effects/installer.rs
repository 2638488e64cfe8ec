//! How npm and Claude Code are asked to install a package, and where each says that it did.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use teamai_base::Machine;
use teamai_documents::Format;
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
        Self { address: address.clone(), package: package.clone(), command, project }
    }

    pub(super) fn effect(&self) -> Effect {
        let mut effect =
            Effect::new(self.address.clone(), EffectKind::InstallPackage, &self.command);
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
        lock.installed.iter().find(|record| {
            (&record.package, &record.project) == (&self.address, &self.project)
                && record.declared == self.declared()
                && record.witness.as_ref().is_none_or(|file| self.entry_in(file).is_some())
        })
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

    pub(super) fn run(&self, machine: &Machine) -> std::io::Result<Output> {
        self.program(machine).args(&self.command[1..]).output()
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
    pub(super) fn record(&self, machine: &Machine) -> InstalledPackage {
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

pub(super) fn claude_file(machine: &Machine, name: &str) -> PathBuf {
    let home = machine.variable("CLAUDE_CONFIG_DIR").unwrap_or(".claude");
    machine.home.join(home.strip_prefix("~/").unwrap_or(home)).join("plugins").join(name)
}

pub(super) fn read_json(file: &Path) -> Option<Value> {
    teamai_documents::parse(Format::Json, &std::fs::read(file).ok()?)
}
