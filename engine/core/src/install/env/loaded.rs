//! What a shell's loader has exported, as it tells its children.

use std::collections::BTreeMap;

use teamai_base::Machine;

/// The variables that teamai has set in this environment, as opposed to the member's own.
pub struct Loaded<'a> {
    machine: &'a Machine,
    /// Stands for all that was loaded.
    stamp: &'a str,
    /// A hash of each value, which shows whether the member has changed it since.
    hashes: BTreeMap<&'a str, &'a str>,
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

impl<'a> Loaded<'a> {
    /// Holds "STAMP KEY:HASH KEY:HASH". Running shells outlive an upgrade, so the form stays.
    pub const VARIABLE: &'static str = "__TEAMAI_LOADED";
    /// With a key after it, holds the value that the member had exported before.
    pub const EARLIER: &'static str = "__TEAMAI_WAS_";

    pub fn of(machine: &'a Machine) -> Self {
        let mut words = machine.variable(Self::VARIABLE).unwrap_or_default().split(' ');
        let stamp = words.next().unwrap_or_default();
        // Keys end up in shell code.
        let is_name = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let hashes = words.filter_map(|word| word.split_once(':')).filter(|(key, _)| is_name(key));
        Self { machine, stamp, hashes: hashes.collect() }
    }

    /// The value of [`Self::VARIABLE`] once these are loaded.
    pub fn describe(values: &BTreeMap<&str, &str>) -> String {
        let keys: String =
            values.iter().map(|(key, value)| format!(" {key}:{}", hash(value))).collect();
        hash(&keys) + &keys
    }

    /// Whether exactly these were loaded.
    pub fn is(&self, values: &BTreeMap<&str, &str>) -> bool {
        match self.stamp {
            "" => values.is_empty(),
            stamp => Self::describe(values).starts_with(stamp),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.hashes.keys().copied()
    }

    /// Whether the key was loaded, and the member has not given it a value of their own since.
    pub fn holds(&self, key: &str) -> bool {
        let now = self.machine.variables.get(key);
        self.hashes.get(key).is_some_and(|loaded| now.is_none_or(|value| hash(value) == *loaded))
    }

    /// What the member has exported under this name, even if it is empty.
    pub fn exported(&self, key: &str) -> Option<&'a str> {
        let name = if self.holds(key) { format!("{}{key}", Self::EARLIER) } else { key.to_owned() };
        self.machine.variables.get(&name).map(String::as_str)
    }

    /// Gives a command the member's own environment.
    pub fn unload(&self, command: &mut std::process::Command) {
        for key in self.keys() {
            match self.exported(key) {
                Some(own) => command.env(key, own),
                None => command.env_remove(key),
            };
            command.env_remove(format!("{}{key}", Self::EARLIER));
        }
        command.env_remove(Self::VARIABLE);
    }

    /// The member's own value.
    pub fn own(&self, key: &str) -> Option<&'a str> {
        self.exported(key).filter(|value| !value.is_empty())
    }
}
