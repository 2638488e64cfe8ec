//! What `roles` and `projects` share: proposing a change of a manifest.

use std::collections::BTreeSet;

use teamai_documents::Entry;
use teamai_publish::ChangeRequest;
use teamai_schemas::Axis;

use crate::execute::Confirm;
use crate::prelude::*;
use crate::propose;
use crate::selection::{groups, unknown};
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

/// manifest/roles.yaml or projects.yaml, as the member's open pull request would leave it.
#[derive(Default)]
pub(crate) struct Manifest {
    /// `role` or `project`.
    noun: &'static str,
    path: String,
    bytes: Option<Vec<u8>>,
    groups: Vec<Value>,
    /// The ids on the default branch. `None` if the file is not there.
    merged: Option<Vec<String>>,
    /// Those of the team's skills, rules and agents.
    namespaces: BTreeSet<String>,
}

type Edit = Result<ChangeRequest>;

/// Fetches a manifest, and proposes what `edit` makes of it.
pub(crate) fn propose(
    noun: &'static str,
    consent: Confirm,
    context: &Context<'_>,
    edit: impl FnOnce(&Manifest) -> Edit,
) -> Outcome {
    let (install, path) = (context.install()?, format!("manifest/{noun}s.yaml"));
    propose::fetch(&install, context)?;
    let mut manifest =
        Manifest::parse(noun, teamai_publish::read_as_proposed(&install, context.machine, &path)?)?;
    let (repo, commit) = teamai_publish::open_upstream(&install, context.machine)?;
    let snapshot = repo.at(&commit)?;
    let mut team = snapshot.team();
    let ids = groups(noun, &team).iter().map(|it| it.id.clone());
    manifest.merged = snapshot.files.iter().any(|file| file.path == path).then(|| ids.collect());
    team.resources.retain(|it| matches!(it.address.kind(), Kind::Skill | Kind::Rule | Kind::Agent));
    manifest.namespaces = team.resources.into_iter().filter_map(|it| it.namespace).collect();
    propose::send(&install, &edit(&manifest)?, consent, context)
}

impl Manifest {
    fn parse(noun: &'static str, bytes: Option<Vec<u8>>) -> Result<Self> {
        let path = format!("manifest/{noun}s.yaml");
        let value = teamai_publish::read_yaml(&path, bytes.as_deref())?;
        let groups = value[format!("{noun}s")].as_array().cloned().unwrap_or_default();
        Ok(Self { noun, path, bytes, groups, ..Self::default() })
    }

    /// One role for each namespace that the team has.
    pub(crate) fn init(&self) -> Edit {
        let by_hand = "Add a role with `teamai roles add ID --namespaces NS`.";
        let mut ids = self.namespaces.clone();
        if ids.is_empty() {
            return Err(Error::refused("the team has no namespaces to make roles from", by_hand));
        }
        let common = (ids.len() > 1).then(|| ids.take(COMMON)).flatten();
        let role = |id: &String| self.group(id, common.iter().chain([id]).cloned().collect(), None);
        let roles: Vec<Value> = ids.iter().map(role).collect();
        // The same roles in an open offer are an earlier run, which may have been cut short.
        if self.merged.is_some() || self.bytes.is_some() && roles != self.groups {
            let help = format!("`teamai roles update` changes a role. {by_hand}");
            return Err(Error::refused(format!("{} exists already", self.path), help));
        }
        self.edit("Add roles", Entry::Key(vec![self.list()]), Some(json!(roles)))
    }

    pub(crate) fn add(&self, add: &Add, name: Option<&String>) -> Edit {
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

    pub(crate) fn update(&self, update: &Update, name: Option<&String>, ui: &Ui) -> Edit {
        let (added, removed) = (names(&update.add_namespaces), names(&update.remove_namespaces));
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
            ui.warn(format!("{} does not have the namespace {name}.", update.id));
        }
        self.set("Update", &update.id, Some(group))
    }

    pub(crate) fn remove(&self, id: &str) -> Edit {
        if let Err(unknown) = self.find(id) {
            // An earlier run may have pushed the removal, and been cut short.
            self.merged.iter().flatten().find(|merged| *merged == id).ok_or(unknown)?;
        } else if self.groups.len() == 1 && self.noun == "role" {
            let help = format!("Add another first. To do without roles, delete {}.", self.path);
            return Err(Error::refused(format!("`{id}` is the team's last role"), help));
        } else if self.groups.len() == 1 {
            // The npm release takes an empty list, but not a key with nothing after it.
            let list = Entry::Key(vec![self.list()]);
            return self.edit(&format!("Remove project {id}"), list, Some(json!([])));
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

    fn list(&self) -> String {
        format!("{}s", self.noun)
    }

    fn find(&self, id: &str) -> Result<&Value> {
        let known = self.groups.iter().filter_map(|group| group["id"].as_str());
        let found = self.groups.iter().find(|group| spells(&group["id"], id));
        found.ok_or_else(|| unknown(self.noun, id, known))
    }

    fn set(&self, verb: &str, id: &str, group: Option<Value>) -> Edit {
        let entry = yaml::item(&[&self.list()], "id", id);
        self.edit(&format!("{verb} {} {id}", self.noun), entry, group)
    }

    fn edit(&self, what: &str, entry: Entry, value: Option<Value>) -> Edit {
        let old = self.bytes.as_deref().unwrap_or(b"version: 1\n");
        let new = teamai_publish::edit_yaml(&self.path, old, &[(entry, value)])?;
        let mut offer = ChangeRequest { title: format!("[teamai] {what}"), ..Default::default() };
        propose::put(&mut offer, &self.path, new);
        Ok(offer)
    }
}

/// Each once, in the order given.
fn names(given: &[String]) -> Vec<String> {
    distinct(given.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROLES: &str = "# Who gets what\nversion: 1\nroles:\n  # The apps\n  - id: mobile\n    resources:\n      knowledge: [base, mobile] # keep base\n      skills: [base, mobile]\n      env: [mobile]\n  - id: web\n    resources: {knowledge: [web], skills: [web], mcp: [web]}\n";

    fn manifest(noun: &'static str, text: &str) -> Manifest {
        Manifest::parse(noun, Some(text.into())).unwrap()
    }

    fn text(edit: Edit) -> String {
        String::from_utf8(edit.unwrap().files.pop_first().unwrap().1.unwrap().0).unwrap()
    }

    fn value(text: &str) -> Value {
        serde_yaml::from_str(text).unwrap()
    }

    /// The exit code, the message and the fix.
    fn refusal(edit: Edit) -> String {
        let error = edit.err().unwrap();
        format!(
            "{} {error}. {}",
            if matches!(error, Error::Refused { .. }) { 2 } else { 1 },
            error.fix()
        )
    }

    fn words(list: &str) -> Vec<String> {
        list.split_terminator(',').map(str::to_owned).collect()
    }

    fn new(id: &str, namespaces: &str, about: Option<&str>) -> Add {
        Add { id: id.into(), namespaces: words(namespaces), description: about.map(Into::into) }
    }

    fn update(
        manifest: &Manifest,
        id: &str,
        [add, remove]: [&str; 2],
        about: Option<&str>,
    ) -> Edit {
        let update = Update {
            id: id.into(),
            add_namespaces: words(add),
            remove_namespaces: words(remove),
            description: about.map(Into::into),
        };
        manifest.update(&update, None, &Ui::new(false, false, None))
    }

    #[test]
    fn an_update_keeps_comments_version_and_axes() {
        let edit = update(&manifest("role", ROLES), "mobile", ["ios", "mobile"], None);
        assert_eq!(text(edit), ROLES.replace(", mobile]", ", ios]").replace("[mobile]", "[]"));
    }

    #[test]
    fn names_that_look_like_other_values_stay_text() {
        let added = text(manifest("role", ROLES).add(&new("no", "base,1.0", None), None));
        let described = text(update(&manifest("role", &added), "no", ["", ""], Some("Norway")));
        let both = json!(["base", "1.0"]);
        let resources = json!({"knowledge": both, "skills": both, "agents": both});
        assert_eq!(
            value(&described)["roles"][2],
            json!({"id": "no", "resources": resources, "description": "Norway"})
        );
    }

    #[test]
    fn a_taken_id_a_misspelt_one_and_an_empty_update_are_named() {
        let roles = manifest("role", ROLES);
        assert!(
            refusal(roles.add(&new("web", "x", None), None))
                .starts_with("2 the role `web` exists already")
        );
        assert_eq!(
            refusal(update(&roles, "mobil", ["", ""], Some("x"))),
            "1 there is no role `mobil`. Did you mean `mobile`?"
        );
        assert!(
            refusal(update(&roles, "mobile", ["", ""], None))
                .starts_with("1 there is nothing to update")
        );
    }

    #[test]
    fn the_last_role_stays() {
        let one = manifest("role", &text(manifest("role", ROLES).remove("web")));
        assert!(refusal(one.remove("mobile")).starts_with("2 `mobile` is the team's last role"));
    }

    #[test]
    fn first_roles_come_from_the_namespaces_and_only_once() {
        let mut none = Manifest::parse("role", None).unwrap();
        assert!(refusal(none.init()).starts_with("2 the team has no namespaces"));
        none.namespaces.extend(words("common,web"));
        let both = json!(["common", "web"]);
        let role =
            json!({"id": "web", "resources": {"knowledge": both, "skills": both, "agents": both}});
        assert_eq!(value(&text(none.init())), json!({"version": 1, "roles": [role]}));
        none.merged = Some(words("web"));
        assert!(refusal(none.init()).starts_with("2 manifest/roles.yaml exists already"));
    }

    #[test]
    fn a_project_has_what_the_npm_release_needs_from_first_to_last() {
        let (none, name) = (Manifest::parse("project", None).unwrap(), "Atlas".to_owned());
        let added = text(none.add(&new("atlas", "atlas", Some("Maps")), Some(&name)));
        let updated = text(update(&manifest("project", &added), "atlas", ["web", ""], None));
        let project = &value(&updated)["projects"][0];
        assert_eq!([&project["name"], &project["description"]], ["Atlas", "Maps"]);
        assert_eq!(project["resources"]["learnings"], json!(["atlas", "web"]));
        let removed = text(manifest("project", &updated).remove("atlas"));
        assert_eq!(value(&removed), json!({"version": 1, "projects": []}));
    }
}
