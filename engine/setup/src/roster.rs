//! Keeps the member's entry on the roster, which is `members/` on `teamai-reports` and grants nothing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use teamai_base::state::{read_optional, save_json};
use teamai_base::{Machine, dashed};
use teamai_core::repo::DataBranch;
use teamai_core::{Install, Network};

/// What one install last told the roster. A member's machines may differ, so each speaks only when
/// its own choice changes.
#[derive(smart_default::SmartDefault, PartialEq, Serialize, Deserialize)]
struct Choice {
    #[default = 1]
    format_version: u32,
    roles: Vec<String>,
    projects: Vec<String>,
}

impl Choice {
    fn of(install: &Install) -> Self {
        let config = &install.config;
        let roles = config.primary_role.iter().chain(&config.additional_roles).cloned().collect();
        Self { roles, projects: config.projects.clone(), ..Self::default() }
    }

    fn file(install: &Install) -> PathBuf {
        install.data.join("applied").join("roster.json")
    }
}

/// Adds the member to the roster, as of `now`. Fails with git's reason.
pub fn register_member(
    install: &Install,
    machine: &Machine,
    network: Network,
    now: &str,
) -> Result<(), String> {
    publish(install, machine, network, Some(now))
}

/// Brings the member's entry up to date, if they have one and their roles or projects have changed.
/// What cannot be sent now goes with the next pull.
pub fn update_member(install: &Install, machine: &Machine, network: Network) {
    let told: Choice = read_optional(&Choice::file(install)).unwrap_or_default();
    if told != Choice::of(install) && install.agreed() && install.reached_remote() {
        _ = publish(install, machine, network, None);
    }
}

fn publish(
    install: &Install,
    machine: &Machine,
    network: Network,
    joined: Option<&str>,
) -> Result<(), String> {
    if machine.is_ci() {
        return Err("this is a CI job".to_owned());
    }
    let (name, choice) = (install.username(), Choice::of(install));
    let told: Choice = read_optional(&Choice::file(install)).unwrap_or_default();
    let path = format!("members/{}.yaml", dashed(name));
    let message = format!(
        "[teamai] {} member {name}\n",
        if joined.is_some() { "Register" } else { "Update" }
    );
    install.publish(machine, network, DataBranch::Reports, &message, &|read| {
        let old =
            read(&path).map(|bytes| teamai_schemas::read_yaml::<Map<String, Value>>(&path, &bytes));
        // A file that someone broke by hand is theirs to mend.
        let Ok(old) = old.transpose() else { return Vec::new() };
        let mut member = old.clone().unwrap_or_default();
        if let Some(now) = joined {
            for (key, value) in [("username", name), ("displayName", name), ("registeredAt", now)] {
                member.entry(key).or_insert(json!(value));
            }
        }
        let mut set = |key: &str, value: Value| match value == json!([]) || value.is_null() {
            true => _ = member.shift_remove(key),
            false => _ = member.insert(key.to_owned(), value),
        };
        if !choice.roles.is_empty() || !told.roles.is_empty() {
            set("role", json!(choice.roles.first()));
            set("additionalRoles", json!(choice.roles.get(1..)));
        }
        // The member's other workspaces may have projects of their own.
        let listed = old
            .iter()
            .filter_map(|old| old.get("projects")?.as_array())
            .flatten()
            .filter_map(Value::as_str);
        let mut projects = Vec::from_iter(listed.map(str::to_owned));
        projects.retain(|id| choice.projects.contains(id) || !told.projects.contains(id));
        projects.extend(Vec::from_iter(
            choice.projects.iter().filter(|id| !projects.contains(id)).cloned(),
        ));
        set("projects", json!(projects));

        let text: String = member.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        let is_news = (joined.is_some() || old.is_some()) && old != Some(member);
        Vec::from_iter(is_news.then(|| (path.clone(), text.into(), false)))
    })?;
    if told == choice {
        return Ok(());
    }
    save_json(&Choice::file(install), &choice).map_err(|error| error.to_string())
}
