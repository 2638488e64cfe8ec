//! The member's git config, as git reads it in their project.
//!
//! teamai's clone is not in the project, so git would miss an `includeIf gitdir:` there, and the
//! project's own config. What says who the member is, and how to reach a host, is passed on.

use std::path::{Path, PathBuf};

use teamai_base::Machine;

use super::remote::Remote;

/// The keys that are passed on. One that ends in a dot is a section.
const PASSED: &[&str] = &[
    "author.",
    "commit.gpgsign",
    "committer.",
    "core.askpass",
    "core.sshcommand",
    "credential.",
    "gpg.",
    "http.",
    "protocol.",
    "push.gpgsign",
    "ssh.",
    "url.",
    "user.",
];

/// Keys and values, in git's order: the last one counts.
pub(crate) struct GitSettings(Vec<(String, String)>);

impl GitSettings {
    /// `listed` is the output of `git config --list --show-scope --null`.
    pub(super) fn parse(listed: &str, remote: &Remote) -> Self {
        let fields = Vec::from_iter(listed.split('\0'));
        let entries = fields
            .chunks_exact(2)
            .map(|it| (it[0], it[1].split_once('\n').unwrap_or((it[1], "true"))));
        let is_origin = entries.clone().any(|(_, it)| it == ("remote.origin.url", remote.as_str()));
        // The project's hooks are for its own tree, and so is the token that a CI job leaves in it.
        let is_for_project =
            |key: &str| key == "core.hookspath" || key.ends_with(".extraheader") && !is_origin;
        let kept = entries.filter(|(scope, (key, _))| {
            !(["local", "worktree"].contains(scope) && is_for_project(key))
        });
        Self(kept.map(|(_, (key, value))| (key.to_owned(), value.to_owned())).collect())
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| git2::Config::parse_bool(value) == Ok(true))
    }

    /// Git reads the global config in the clone too, so each list is first emptied.
    pub(super) fn to_pass_on(&self) -> Vec<(String, String)> {
        let is_passed = |key: &str| {
            PASSED.iter().any(|it| key == *it || it.ends_with('.') && key.starts_with(it))
        };
        let passed = self.0.iter().filter(|(key, _)| is_passed(key));
        let lists = passed
            .clone()
            .filter(|(key, _)| key.ends_with(".helper") || key.ends_with(".extraheader"));
        lists.map(|(key, _)| (key.clone(), String::new())).chain(passed.cloned()).collect()
    }

    /// The command with which git runs ssh. `None` for a wrapper, whose options we do not know.
    pub(super) fn ssh<'a>(&'a self, machine: &'a Machine) -> Option<&'a str> {
        let command = machine.variable("GIT_SSH_COMMAND").or(self.get("core.sshcommand"));
        let command = command.or_else(|| machine.variable("GIT_SSH").is_none().then_some("ssh"))?;
        let program = shlex::split(command)?.into_iter().next()?;
        (Path::new(&program).file_stem()? == "ssh").then_some(command)
    }

    /// The folder of the hooks that git would run in a new clone, if it has one of these. A relative
    /// one would be the team's own code, which runs only once it is approved.
    pub(super) fn hooks(&self, names: &[&str], machine: &Machine) -> Option<PathBuf> {
        let path = |text: &str| {
            text.strip_prefix("~/").map_or(text.into(), |rest| machine.home.join(rest))
        };
        let template = machine.variable("GIT_TEMPLATE_DIR").or(self.get("init.templatedir"));
        let folder =
            self.get("core.hookspath").map(path).or(template.map(|it| path(it).join("hooks")))?;
        let has_one = names.iter().any(|name| teamai_base::is_program(&folder.join(name)));
        (has_one && folder.is_absolute() && !machine.switched_on("TEAMAI_NO_VERIFY"))
            .then_some(folder)
    }

    /// The address after `url.BASE.insteadOf`.
    pub(super) fn rewritten(&self, address: &str) -> String {
        let rules = self.0.iter().filter_map(|(key, start)| {
            Some((
                key.strip_prefix("url.")?.strip_suffix(".insteadof")?,
                address.strip_prefix(start)?,
            ))
        });
        rules
            .min_by_key(|(_, rest)| rest.len())
            .map_or(address.to_owned(), |(base, rest)| [base, rest].concat())
    }
}
