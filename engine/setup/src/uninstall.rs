//! Forgets an install, and removes teamai's own files for it.

use std::fs;

use serde_json::Value;
use teamai_base::{Error, Result, disk};
use teamai_core::{Config, Install, LockedState};

/// The keys of config.yaml that make an install, as opposed to the member's settings.
const INSTALL_KEYS: &[&str] = &[
    "formatVersion",
    "repo",
    "username",
    "scope",
    "projectRoot",
    "primaryRole",
    "additionalRoles",
    "projects",
    "subscribedTags",
    "excludedSkills",
    "enabledAgents",
    "disabledAgents",
    "inheritUserScope",
];

/// Forgets the install, once all that it delivered is gone. Only teamai's own files are removed,
/// by name: the data folder may also hold backups, edited docs and the member's settings.
pub fn forget_install(state: LockedState<'_>) -> Result<()> {
    let (machine, install) = (state.machine, state.install.clone());
    // Drafts stay, but not those that the team has taken in.
    let _ = teamai_publish::Drafts::of(&install).discard(&[]);
    teamai_knowledge::Credit::of(machine, &install).leave(&install.remote)?;
    teamai_knowledge::LearningQueue::of(&install).tidy();
    let lock = state.forget()?;

    let (data, mut others) = (machine.data(), Install::all(machine));
    others.retain(|other| !other.as_ref().is_ok_and(|other| other.data == install.data));
    let mut own = vec![
        install.data.join("applied"),
        install.data.join(teamai_knowledge::NOTES_FOLDER),
        install.data.join(teamai_core::ATTENTION_FILE),
        install.data.join(teamai_knowledge::INDEX_FOLDER),
        install.data.join(teamai_core::sync::LOCK_FILE),
    ];
    install.workspace.iter().for_each(|it| machine.locations().forget(&it.main));
    if others.iter().all(|other| other.as_ref().is_ok_and(|other| other.clone != install.clone)) {
        let endings = ["git", "new", "old", "lock", "drafts-lock"];
        own.extend(endings.map(|ending| install.clone.with_extension(ending)));
    }
    if others.is_empty() {
        let ledger = ["ledger.db", "ledger.db-wal", "ledger.damaged", "ledger.suspect"];
        let folders = ["repos", "usage", "held", "locations", "cache"];
        own.extend(ledger.iter().chain(&folders).map(|name| data.join(name)));
        own.extend([machine.program_link(), data.join("bin").join("hooks")]);
    }
    for path in own {
        disk::own_write().map_err(Error::io("remove", &path))?;
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
    // The config goes last: until then, an uninstall that was cut short can be run again.
    let config = install.config_file();
    if install.workspace.is_some() {
        fs::remove_file(&config).map_err(Error::io("remove", &config))?;
    } else {
        let unset = Vec::from_iter(INSTALL_KEYS.iter().map(|key| (*key, Value::Null)));
        Config::write(&config, &unset)?;
    }
    let _ = fs::remove_file(install.data.join("anchor"));
    if others.is_empty() {
        let _ = fs::remove_file(data.join("lock"));
    }
    drop(lock);
    for folder in
        [install.data, data.join("projects"), data.join("locations"), data.join("bin"), data]
    {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}
