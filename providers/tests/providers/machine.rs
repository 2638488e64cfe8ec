//! A member's machine in memory, and a pull that writes each claim to it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;
use teamai_documents::{Edit, Format, Marks};
use teamai_plans::{Claim, Content, Place};
use teamai_providers::{
    Delivery, Facts, Files, PROVIDERS, PolicyFile, PolicySource, Scope, ToolOutput, add_built_ins,
    deliver, provider,
};
use teamai_schemas::{BlobId, Blobs, Body, FileMode, Settings, Team, TreeFile, read_team};

pub(crate) const PERMISSIONS: &str = "permissions/permissions.yaml";

/// A team's files, as paths with their text.
struct Repo<'a>(&'a [(&'a str, &'a str)]);

impl Blobs for Repo<'_> {
    fn read(&self, id: &BlobId) -> io::Result<Vec<u8>> {
        Ok(self.0[usize::from(id.as_bytes()[0])].1.into())
    }
}

pub(crate) fn team(files: &[(&str, &str)]) -> Team {
    let file = |(number, (path, _)): (u8, &(&str, &str))| TreeFile {
        path: (*path).to_owned(),
        id: BlobId::new(&[number; 20]).unwrap(),
        mode: FileMode::Regular,
    };
    let mut tree: Vec<TreeFile> = (0..).zip(files).map(file).collect();
    tree.sort_by(|a, b| a.path.cmp(&b.path));
    let mut team = read_team(&tree, &Repo(files));
    if team.settings.recall == Some(true) {
        add_built_ins(&mut team);
    }
    team
}

pub(crate) fn all_tools() -> Vec<&'static str> {
    PROVIDERS.iter().map(|tool| tool.id()).collect()
}

/// The home is `/home`, and the project `/home/app`.
pub(crate) struct Machine {
    pub(crate) tools: Vec<&'static str>,
    pub(crate) files: BTreeMap<PathBuf, Vec<u8>>,
    pub(crate) system: &'static str,
    /// What the last pull delivered.
    pub(crate) outputs: Vec<ToolOutput>,
    scope: Scope,
    variables: BTreeMap<String, String>,
    marks: BTreeMap<PathBuf, Marks>,
    /// The entries that the member had already, and so keeps.
    theirs: Vec<Place>,
}

impl Machine {
    /// One on which these tools are installed.
    pub(crate) fn new(tools: &[&'static str]) -> Self {
        let (files, outputs, variables, marks, theirs) = Default::default();
        let (tools, scope) = (tools.to_vec(), Scope::User);
        Self { tools, files, system: "linux", outputs, scope, variables, marks, theirs }
    }

    pub(crate) fn in_project(self) -> Self {
        let scope = Scope::Workspace { root: "/home/app".into(), main: "/home/app".into() };
        Self { scope, ..self }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// `~/x` is under the home, and a relative path under the project.
    fn path(path: &str) -> PathBuf {
        Path::new("/home/app").join(path.replace("~/", "/home/"))
    }

    pub(crate) fn write(&mut self, path: &str, text: impl ToString) {
        self.files.insert(Self::path(path), text.to_string().into());
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.exists(&Self::path(path))
    }

    #[track_caller]
    pub(crate) fn text(&self, path: &str) -> String {
        String::from_utf8(self.read(&Self::path(path)).expect(path)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, path: &str) -> Value {
        teamai_documents::parse(Format::Jsonc, self.text(path).as_bytes()).unwrap()
    }

    pub(crate) fn ask<T>(&self, settings: &Settings, question: impl FnOnce(&Facts<'_>) -> T) -> T {
        question(&Facts {
            home: Path::new("/home"),
            variables: &self.variables,
            scope: &self.scope,
            data: Path::new("/home/.teamai"),
            tools: &self.tools,
            settings,
            git_exclude: false,
            files: self,
        })
    }

    /// What the tools should hold of a team with these files.
    pub(crate) fn plan(&self, files: &[(&str, &str)]) -> Vec<ToolOutput> {
        let (team, mut delivery) = (team(files), Delivery::default());
        for resource in &team.resources {
            let address = resource.address.clone();
            match &resource.body {
                Body::Server(server) => delivery.servers.push((address, server.clone())),
                Body::Instructions(text) => delivery.instructions.push((address, text.clone())),
                Body::Alias(alias) => {
                    delivery.models.known.insert(resource.address.name());
                    delivery.models.team.insert(resource.address.name(), alias);
                }
                _ => delivery.resources.push(resource),
            }
        }
        delivery.links = teamai_providers::Links::of(&team, &Vec::from_iter(&team.resources));
        let earlier = self.claims().filter_map(|it| teamai_schemas::Permission::at(&it.resource));
        delivery.earlier_permissions = earlier.collect();
        self.ask(&team.settings, |facts| deliver(&delivery, facts))
    }

    /// Takes away what is no longer claimed, and writes the rest.
    pub(crate) fn pull(&mut self, files: &[(&str, &str)]) {
        let outputs = self.plan(files);
        // Tools that share a file may claim the same entry.
        let mut new: Vec<&Claim> = Vec::new();
        for claim in outputs.iter().flat_map(|own| &own.output.claims) {
            new.extend(new.iter().all(|other| other.place != claim.place).then_some(claim));
        }
        let gone = self.claims().filter(|old| new.iter().all(|it| it.place != old.place));
        for claim in gone.cloned().collect::<Vec<_>>() {
            self.apply(&claim, false);
        }
        for claim in new {
            let (is_new, before) =
                (self.claims().all(|old| old.place != claim.place), self.read(&claim.place.path));
            self.apply(claim, true);
            if is_new && claim.place.entry.is_some() && before == self.read(&claim.place.path) {
                self.theirs.push(claim.place.clone());
            }
        }
        self.outputs = outputs;
    }

    pub(crate) fn pulled(mut self, files: &[(&str, &str)]) -> Self {
        self.pull(files);
        self
    }

    pub(crate) fn uninstall(&mut self) {
        let outputs = std::mem::take(&mut self.outputs);
        outputs.iter().flat_map(|own| &own.output.claims).for_each(|it| self.apply(it, false));
    }

    fn apply(&mut self, claim: &Claim, is_wanted: bool) {
        let path = &claim.place.path;
        let old = self.files.remove(path);
        let new = match &claim.content {
            Content::Blob { .. } => is_wanted.then(Vec::new),
            Content::Bytes { bytes, .. } => is_wanted.then(|| bytes.to_vec()),
            Content::Entry { .. }
                if !is_wanted && (old.is_none() || self.theirs.contains(&claim.place)) =>
            {
                old
            }
            Content::Entry { value, document } => {
                let entry = claim.place.entry.as_ref().unwrap();
                let edits = [Edit { entry, value: is_wanted.then_some(value) }];
                let (format, required) = (document.format, &document.required);
                let marks = self.marks.entry(path.clone()).or_default();
                teamai_documents::edit(format, old.as_deref(), &edits, required, marks)
                    .unwrap_or_else(|error| panic!("{path:?}: {error}"))
            }
        };
        self.files.extend(new.map(|bytes| (path.clone(), bytes)));
    }

    pub(crate) fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.outputs.iter().flat_map(|own| &own.output.claims)
    }

    /// The messages of the last pull about the resources whose address starts so, in one tool.
    pub(crate) fn notices(&self, address: &str, tool: &str) -> String {
        let all = self.outputs.iter().flat_map(|own| &own.output.notices);
        let own = all.filter(|notice| {
            notice.resource.as_ref().is_some_and(|own| own.to_string().starts_with(address))
                && notice.tools.iter().any(|own| own == tool)
        });
        own.map(|notice| notice.message.as_str()).collect()
    }
}

impl Files for Machine {
    fn exists(&self, path: &Path) -> bool {
        self.files.contains_key(path) || self.is_folder(path)
    }

    fn is_folder(&self, path: &Path) -> bool {
        let is_home = |id: &&str| path.ends_with(provider(id).unwrap().usual_home());
        // Windsurf's old home counts only where the new one is missing.
        let is_replaced = path.ends_with(".config/devin") && self.has("~/.codeium/windsurf");
        (!path.starts_with("/home/app") && !is_replaced && self.tools.iter().any(is_home))
            || self.files.keys().any(|file| file != path && file.starts_with(path))
    }

    fn has_program(&self, _: &str) -> bool {
        false
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.files.get(path).cloned()
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn tracked(&self, _: &Path) -> bool {
        false
    }

    fn may_hold_secret(&self, _: &Path) -> bool {
        true
    }

    fn system(&self) -> &str {
        self.system
    }

    fn policy(&self, source: &PolicySource) -> Vec<PolicyFile> {
        let is_in = |file: &Path| match source {
            PolicySource::File(path) => file == Path::new("/").join(path),
            PolicySource::Folder(path) => {
                file.starts_with(Path::new("/").join(path))
                    && file.extension().is_some_and(|ending| ending == "json")
            }
            _ => false,
        };
        let found = self.files.iter().filter(|(file, _)| is_in(file));
        found.map(|(file, bytes)| (file.display().to_string(), Ok(bytes.clone()))).collect()
    }
}
