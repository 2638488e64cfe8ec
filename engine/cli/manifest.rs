//! What `roles` and `projects` share: proposing a change of a manifest.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::Install;
use teamai_documents::Entry;
use teamai_publish::ChangeRequest;
use teamai_schemas::{Axis, Kind};

use crate::propose;
use crate::context::{Context, Outcome};
use crate::execute::Consent;
use crate::selection::unknown;
use crate::words::distinct;
use crate::yaml::{self, spells};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Add {
    /// Its id, which members give to `set`
    id: String,
    /// The namespaces whose skills, rules and agents it gets
    #[arg(long, value_name = "NS", required = true, value_delimiter = ',')]
    namespaces: Vec<String>,
    /// What it is for
    #[arg(short, long, value_name = "TEXT")]
    description: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Update {
    /// Its id in the manifest
    id: String,
    /// Namespaces whose skills, rules and agents it gets from now on
    #[arg(long, value_name = "NS", value_delimiter = ',')]
    add_namespaces: Vec<String>,
    /// Namespaces of which it gets nothing any more
    #[arg(long, value_name = "NS", value_delimiter = ',')]
    remove_namespaces: Vec<String>,
    /// What it is for
    #[arg(short, long, value_name = "TEXT")]
    description: Option<String>,
}

/// The namespace that `roles init` gives to every role.
const COMMON: &str = "common";

/// One manifest, as the member's open offer of it would leave it.
pub(crate) struct Manifest<'a> {
    install: &'a Install,
    context: &'a Context<'a>,
    /// `role` or `project`.
    noun: &'static str,
    path: String,
    bytes: Option<Vec<u8>>,
    groups: Vec<Value>,
}

impl<'a> Manifest<'a> {
    pub(crate) fn fetch(
        noun: &'static str,
        install: &'a Install,
        context: &'a Context<'a>,
    ) -> Result<Self, Error> {
        propose::fetch(install, context)?;
        let path = format!("manifest/{noun}s.yaml");
        let bytes = teamai_publish::as_offered(install, context.machine, &path)?;
        let value = teamai_publish::read_yaml(&path, bytes.as_deref())?;
        let groups = value[format!("{noun}s")].as_array().cloned().unwrap_or_default();
        Ok(Self { install, context, noun, path, bytes, groups })
    }

    /// One role for each namespace that the team has.
    pub(crate) fn init(&self, consent: Consent) -> Outcome {
        let (repo, commit) = teamai_publish::upstream(self.install, self.context.machine)?;
        let snapshot = repo.at(&commit)?;
        let by_hand = "Add a role with `teamai roles add ID --namespaces NS`.";
        let mut resources = snapshot.team().resources;
        resources.retain(|it| matches!(it.address.kind(), Kind::Skill | Kind::Rule | Kind::Agent));
        let mut ids: BTreeSet<String> =
            resources.into_iter().filter_map(|it| it.namespace).collect();
        if ids.is_empty() {
            return Err(Error::refused("the team has no namespaces to make roles from", by_hand));
        }
        let common = (ids.len() > 1).then(|| ids.take(COMMON)).flatten();
        let role = |id: &String| self.group(id, common.iter().chain([id]).cloned().collect(), None);
        let roles: Vec<Value> = ids.iter().map(role).collect();
        // The same roles in an open offer are an earlier run, which may have been cut short.
        let merged = snapshot.files.iter().any(|file| file.path == self.path);
        if merged || self.bytes.is_some() && roles != self.groups {
            let help = format!("`teamai roles update` changes a role. {by_hand}");
            return Err(Error::refused(format!("{} exists already", self.path), help));
        }
        self.propose("Add roles", vec![(Entry::Key(self.list()), Some(json!(roles)))], consent)
    }

    pub(crate) fn add(&self, add: &Add, name: Option<&String>) -> Outcome {
        let namespaces = names(&add.namespaces);
        if namespaces.is_empty() {
            return Err(Error::failed("--namespaces names none", "Write it as in common,backend."));
        }
        let mut group = self.group(&add.id, namespaces, name);
        if let (Some(text), Some(fields)) = (&add.description, group.as_object_mut()) {
            fields.shift_insert(fields.len() - 1, "description".to_owned(), json!(text));
        }
        if self.find(&add.id).is_ok_and(|old| *old != group) {
            let (noun, id) = (self.noun, &add.id);
            let help = format!("Change it with `teamai {noun}s update`.");
            return Err(Error::refused(format!("the {noun} `{id}` exists already"), help));
        }
        self.set("Add", &add.id, Some(group))
    }

    pub(crate) fn update(&self, update: &Update, name: Option<&String>) -> Outcome {
        let [added, removed] =
            [&update.add_namespaces, &update.remove_namespaces].map(|l| names(l));
        let texts = [("name", name), ("description", update.description.as_ref())];
        if added.is_empty() && removed.is_empty() && texts.iter().all(|(_, text)| text.is_none()) {
            let help = "Give --add-namespaces, --remove-namespaces or --description.";
            return Err(Error::failed("there is nothing to update", help));
        }
        let mut group = self.find(&update.id)?.clone();
        for (key, text) in texts.into_iter().filter(|(_, text)| text.is_some()) {
            group[key] = json!(text);
        }
        if !added.is_empty() && group["resources"].as_object().is_none_or(|axes| axes.is_empty()) {
            group["resources"] = self.group("", Vec::new(), None)["resources"].take();
        }
        let mut unheard_of: BTreeSet<&String> = removed.iter().collect();
        if let Some(axes) = group.get_mut("resources").and_then(Value::as_object_mut) {
            let usual = |key: &str| self.axes().iter().any(|axis| axis.key() == key);
            let has_usual = axes.keys().any(|key| usual(key));
            for (key, value) in axes {
                let old = yaml::items(value);
                let has = |list: &[Value], name: &str| list.iter().any(|item| spells(item, name));
                unheard_of.retain(|name| !has(&old, name));
                let gains =
                    added.iter().filter(|name| (usual(key) || !has_usual) && !has(&old, name));
                let mut new = [old.clone(), gains.map(|name| json!(name)).collect()].concat();
                new.retain(|item| !removed.iter().any(|name| spells(item, name)));
                if new != old {
                    *value = Value::Array(new);
                }
            }
        }
        for name in unheard_of {
            self.context.ui.warn(format!("{} does not have the namespace {name}.", update.id));
        }
        self.set("Update", &update.id, Some(group))
    }

    pub(crate) fn remove(&self, id: &str) -> Outcome {
        if let Err(unknown) = self.find(id) {
            // An earlier run may have pushed the removal, and been cut short.
            let (repo, commit) = teamai_publish::upstream(self.install, self.context.machine)?;
            let team = repo.at(&commit)?.team();
            let groups = if self.noun == "role" { team.roles } else { team.projects };
            groups.iter().find(|group| group.id == id).ok_or(unknown)?;
        } else if self.groups.len() == 1 && self.noun == "role" {
            let help = format!("Add another first. To do without roles, delete {}.", self.path);
            return Err(Error::refused(format!("`{id}` is the team's last role"), help));
        } else if self.groups.len() == 1 {
            // The npm release takes an empty list, but not a key with nothing after it.
            let edits = vec![(Entry::Key(self.list()), Some(json!([])))];
            return self.propose(&format!("Remove project {id}"), edits, Consent::Given);
        }
        self.set("Remove", id, None)
    }

    /// The npm release needs the first two, and rejects any that is not listed here.
    fn axes(&self) -> &'static [Axis] {
        const AXES: [Axis; 4] = [Axis::Knowledge, Axis::Skills, Axis::Agents, Axis::Learnings];
        if self.noun == "role" { &AXES[..3] } else { &AXES }
    }

    fn group(&self, id: &str, namespaces: Vec<String>, name: Option<&String>) -> Value {
        let mut group = json!({"id": id});
        if let Some(name) = name {
            group["name"] = json!(name);
        }
        self.axes().iter().for_each(|axis| group["resources"][axis.key()] = json!(namespaces));
        group
    }

    fn list(&self) -> Vec<String> {
        vec![format!("{}s", self.noun)]
    }

    fn find(&self, id: &str) -> Result<&Value, Error> {
        let known = self.groups.iter().filter_map(|group| group["id"].as_str());
        let found = self.groups.iter().find(|group| spells(&group["id"], id));
        found.ok_or_else(|| unknown(self.noun, id, known))
    }

    fn set(&self, verb: &str, id: &str, group: Option<Value>) -> Outcome {
        let entry = yaml::item(&[&self.list()[0]], "id", id);
        self.propose(&format!("{verb} {} {id}", self.noun), vec![(entry, group)], Consent::Given)
    }

    fn propose(&self, what: &str, edits: Vec<(Entry, Option<Value>)>, consent: Consent) -> Outcome {
        let old = self.bytes.as_deref().unwrap_or(b"version: 1\n");
        let new = teamai_publish::edit_yaml(&self.path, old, &edits)?;
        let mut offer = ChangeRequest { title: format!("[teamai] {what}"), ..Default::default() };
        offer.subjects.insert(self.path.clone());
        offer.files.insert(self.path.clone(), Some((new, false)));
        propose::send(self.install, &offer, consent, self.context)
    }
}

/// Each once, in the order given.
fn names(given: &[String]) -> Vec<String> {
    distinct(given.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()))
}
