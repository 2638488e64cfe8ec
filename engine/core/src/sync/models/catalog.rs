//! The profiles that a member can switch to, the team's and their own, and their keys.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use teamai_base::{Error, Machine, Result, disk, file_problem, io_help, state, words};
use teamai_documents::{Edit, Entry, Format, Marks, Select};
use teamai_providers::gateways::Gateway;
use teamai_schemas::{
    About, Address, Body, Kind, Problem, Profile, Resource, read_member_profiles,
};

use super::switched::Switched;
use crate::graph::{Selection, origin_of};
use crate::install::{SecretStorage, Secrets};
use crate::plan::document_problem;

/// The model profiles that a member can use.
pub struct Catalog {
    /// The member's own, from `~/.teamai/models/models.yaml`. One hides the team's of that id.
    pub own: Vec<Resource>,
    pub team: Vec<Resource>,
    /// Those of the member's file.
    pub problems: Vec<Problem>,
}

/// A profile of the member's own.
pub struct NewProfile<'a> {
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub base_url: &'a str,
    pub protocols: &'a [String],
    pub models: &'a [String],
}

/// Where a key comes from.
pub enum NewKey {
    Value(String),
    Variable(String),
}

fn own_file(machine: &Machine) -> PathBuf {
    machine.data().join("models").join("models.yaml")
}

impl Catalog {
    /// What a profile's key is called among the member's secrets. No variable has such a name, so
    /// no server or shell can ask for it.
    pub fn key_name(id: &str, profile: &Profile) -> String {
        format!("model:{id}:{}", origin_of(&profile.base_url))
    }

    pub fn new(machine: &Machine, selection: &Selection<'_>) -> Self {
        let path = own_file(machine);
        let (own, problems) = match std::fs::read(&path) {
            Err(it) if it.kind() != ErrorKind::NotFound => {
                (Vec::new(), vec![*file_problem(&path, it.to_string(), io_help(&it))])
            }
            read => read_member_profiles(&path.to_string_lossy(), &read.unwrap_or_default()),
        };
        let team = selection.delivered().filter(|resource| {
            let address = &resource.address;
            address.kind() == Kind::Model && own.iter().all(|own| own.address != *address)
        });
        Self { team: team.cloned().collect(), own, problems }
    }

    pub fn is_own(&self, id: &str) -> bool {
        self.own.iter().any(|own| own.address.name() == id)
    }

    /// Whether a fault in the member's file may hide or spoil this profile.
    pub(super) fn is_unsure_of(&self, id: &str) -> bool {
        self.problems.iter().filter(|problem| problem.is_error()).any(|problem| {
            !matches!(&problem.about, About::Resource { address, .. } if address.name() != id)
        })
    }

    /// Each usable profile with its id.
    pub fn profiles(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.team.iter().chain(&self.own).filter_map(|resource| match &resource.body {
            Body::Profile(profile) => Some((resource.address.name(), profile)),
            _ => None,
        })
    }

    pub fn get(&self, id: &str) -> Result<&Profile> {
        let found = self.profiles().find(|(own, _)| *own == id);
        found.map(|(_, profile)| profile).ok_or_else(|| {
            let other = || format!("See `teamai models list` and `teamai why model.{id}`.");
            let help =
                words::suggestion(id, self.profiles().map(|(id, _)| id)).unwrap_or_else(other);
            Error::failed(format!("you have no usable model profile `{id}`"), help)
        })
    }

    /// How the key for the profile's present address is kept, if there is one.
    pub fn key(&self, secrets: &Secrets, id: &str) -> Result<Option<SecretStorage>> {
        Ok(secrets.kept(&Self::key_name(id, self.get(id)?)))
    }

    pub fn set_key(&self, secrets: &mut Secrets, id: &str, key: &NewKey) -> Result<SecretStorage> {
        let name = Self::key_name(id, self.get(id)?);
        match key {
            NewKey::Value(value) => secrets.set(&name, value),
            NewKey::Variable(variable) => {
                secrets.refer(&name, variable).map(|()| SecretStorage::Variable(variable.clone()))
            }
        }
    }

    pub fn add(&mut self, machine: &Machine, new: &NewProfile<'_>, dry_run: bool) -> Result<()> {
        if self.team.iter().chain(&self.own).any(|taken| taken.address.name() == new.id) {
            let message = format!("there is a profile `{}` already", new.id);
            return Err(Error::refused(message, "Choose another id."));
        }
        let profile = json!({
            "id": new.id, "name": new.name.unwrap_or(new.id), "base_url": new.base_url,
            "model_groups": [{"protocols": new.protocols, "models": new.models}],
        });
        // By itself first, so that a fault is not blamed on a line that the file does not have.
        let (_, faults) =
            read_member_profiles("", json!({"profiles": [profile]}).to_string().as_bytes());
        if let Some(fault) = faults.into_iter().find(Problem::is_error) {
            return Err(Error::failed(fault.message, fault.help));
        }
        self.edit(machine, new.id, Some(&profile), dry_run)
    }

    /// Also forgets its keys.
    pub fn remove(&mut self, machine: &Machine, id: &str, dry_run: bool) -> Result<()> {
        if !self.is_own(id) {
            let message = format!("`{id}` is not a profile of your own");
            return Err(Error::failed(message, "`teamai models list` shows whose each is."));
        }
        let mut secrets = Secrets::global(machine)?;
        self.edit(machine, id, None, dry_run)?;
        let start = format!("model:{id}:");
        let names = secrets.keys().filter(|name| !dry_run && name.starts_with(&start));
        let names: Vec<String> = names.map(str::to_owned).collect();
        names.iter().try_for_each(|name| secrets.unset(name).map(drop))
    }

    fn edit(
        &mut self,
        machine: &Machine,
        id: &str,
        value: Option<&Value>,
        dry_run: bool,
    ) -> Result<()> {
        let _lock = disk::lock(&machine.data().join("lock"), || {})?;
        let path = own_file(machine);
        let bytes = state::read_bytes(&path)?;
        let select = Select::Field { key: "id".to_owned(), value: id.to_owned() };
        let entry =
            Entry::Item { array: vec!["profiles".to_owned()], group: None, select, front: false };
        let (edits, marks) = ([Edit { entry: &entry, value }], &mut Marks::default());
        let version = Map::from_iter([("version".to_owned(), json!(1))]);
        let edited =
            teamai_documents::edit(Format::Yaml, bytes.as_deref(), &edits, &version, marks)
                .map_err(|error| document_problem(&path, error))?
                .unwrap_or_default();
        (self.own, self.problems) = read_member_profiles(&path.to_string_lossy(), &edited);
        if dry_run { Ok(()) } else { disk::save(&path, &edited).map_err(Error::io("write", &path)) }
    }
}

/// A member's key for one profile at one origin.
pub(crate) struct Key {
    value: Option<String>,
    variable: Option<String>,
}

impl Key {
    pub(crate) fn of(secrets: &Secrets, id: &str, profile: &Profile) -> Result<Self, String> {
        let name = Catalog::key_name(id, profile);
        match (secrets.kept(&name), secrets.get(&name)) {
            (None, _) => {
                let origin = origin_of(&profile.base_url);
                Err(format!("needs a key for {origin}; run `teamai models configure {id}`"))
            }
            (Some(SecretStorage::Variable(it)), value) => Ok(Self { value, variable: Some(it) }),
            (Some(_), None) => Err("needs its key from the keychain; unlock that".to_owned()),
            (Some(_), value) => Ok(Self { value, variable: None }),
        }
    }

    pub(crate) fn gateway<'a>(&'a self, address: &'a Address, of: &'a Switched) -> Gateway<'a> {
        let [model, key, variable] = [&of.model, &self.value, &self.variable].map(Option::as_deref);
        Gateway { address, profile: &of.profile, model, key, variable }
    }
}
