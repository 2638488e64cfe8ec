//! The limits that are watched for slips, in each kind of file, and what a slip in each holds.

use self::Held::{Everything, List, Nothing, Section};
use super::check::{Field, meant};
use super::history;
use super::repo::Repo;
use super::slips::{Watched, is_near};
use crate::Kind::{Env, Hook, Mcp, Rule};
use crate::{About, CheckName, Kind, Settings, Slip, TOOL_IDS, redact};

/// The keys of `teamai.yaml` that are read as limits, and those below which anything may stand.
const TEAM_KEYS: &[&str] = &[
    "autoUpdate",
    "submodules",
    "toolPaths",
    "sharing.env.injectShellProfile",
    "sharing.gitExclude",
    "sharing.hooks.autoApply",
    "sharing.hooks.requireTeamScripts",
    "sharing.mcp.allowedCommands",
    "sharing.mcp.allowedHosts",
    "sharing.mcp.autoApply",
    "sharing.rules.enforced",
    "sharing.autoCompact",
    "sharing.mrHint",
    "sharing.skills",
    "sharing.webhooks",
    "workflows",
];

/// What a slip in `teamai.yaml` holds back.
enum Held {
    List(Kind),
    /// Hooks or servers, by where it stands, and else everything.
    Section,
    Everything,
    /// The cautious value is enough.
    Nothing,
}

impl Held {
    /// `key` has dots between its levels.
    fn about(&self, key: &str) -> About {
        let is_under = |section| key.split('.').any(|part| part == section);
        match self {
            Self::List(kind) => About::list(*kind, None),
            Self::Section if is_under("hooks") => About::list(Hook, None),
            Self::Section if is_under("mcp") => About::list(Mcp, None),
            Self::Section | Self::Everything => About::Team,
            Self::Nothing => About::nothing_held(),
        }
    }
}

/// One limit of `teamai.yaml`.
struct TeamLimit {
    watched: Watched,
    holds: Held,
}

impl TeamLimit {
    /// Gives the setting its cautious value, if it has one.
    fn make_cautious(&self, settings: &mut Settings) {
        match self.watched.words[0] {
            "injectshellprofile" => settings.inject_shell_profile = false,
            "gitexclude" => settings.git_exclude = true,
            "autoupdate" => settings.auto_update = Some(false),
            _ => {}
        }
    }
}

const fn team(holds: Held, words: &'static [&'static str], example: &'static str) -> TeamLimit {
    TeamLimit { watched: Watched { setting: Slip::LIMIT, known: TEAM_KEYS, words, example }, holds }
}

const TEAMS: [TeamLimit; 10] = [
    team(List(Env), &["injectshellprofile"], "sharing: {env: {injectShellProfile: false}}"),
    team(List(Mcp), &["allowedcommands", "allowlist"], "sharing: {mcp: {allowedCommands: [...]}}"),
    team(
        List(Mcp),
        &["allowedhosts", "alloweddomains", "allowedurls"],
        "sharing: {mcp: {allowedHosts: [...]}}",
    ),
    team(List(Hook), &["requireteamscripts"], "sharing: {hooks: {requireTeamScripts: true}}"),
    team(Section, &["autoapply"], "sharing: {hooks: {autoApply: false}, mcp: {autoApply: false}}"),
    team(List(Rule), &["enforced", "enforcedrules"], "sharing: {rules: {enforced: [...]}}"),
    team(Everything, &["toolpaths"], "toolPaths: {...}"),
    team(Everything, &["submodules"], "submodules: true"),
    team(Nothing, &["gitexclude", "gitexcludeenabled"], "sharing: {gitExclude: {enabled: true}}"),
    team(Nothing, &["autoupdate"], "autoUpdate: false"),
];

const MEMBER_KEYS: &[&str] = &[
    "additionalRoles",
    "approvals",
    "disabledAgents",
    "enabledAgents",
    "excluded",
    "excludedSkills",
    "gitExcludeEnabled",
    "primaryRole",
    "projects",
    "projectRoot",
    "ai",
    "sessions",
];

const fn member(
    setting: &'static str,
    words: &'static [&'static str],
    example: &'static str,
) -> Watched {
    Watched { setting, known: MEMBER_KEYS, words, example }
}

pub(super) const MEMBERS: [Watched; 8] = [
    member(Slip::APPROVALS, &["approvals", "approve", "requireapproval"], "approvals: executables"),
    member(Slip::GIT_EXCLUDE, &["gitexclude", "gitexcludeenabled"], "gitExcludeEnabled: true"),
    member(
        Slip::LIMIT,
        &["disabledagents", "disabledtools", "excludedagents"],
        "disabledAgents: [...]",
    ),
    member(Slip::LIMIT, &["enabledagents", "enabledtools"], "enabledAgents: [...]"),
    member(Slip::LIMIT, &["excludedskills", "disabledskills"], "excludedSkills: [...]"),
    member(Slip::EXCLUDED, &["excluded", "exclusions"], "excluded: [...]"),
    member(Slip::LIMIT, &["primaryrole", "additionalroles", "role"], "primaryRole: ROLE"),
    member(Slip::LIMIT, &["projects"], "projects: [...]"),
];

/// The keys of one file that belong in another, or in an entry, with the help for each.
const ELSEWHERE: [(&[&str], &str); 3] = [
    (&["deny", "maxMode", "permissions"], "move it to permissions/permissions.yaml"),
    (
        &["allowedCommands", "allowedHosts", "autoApply", "requireTeamScripts"],
        "move it to teamai.yaml, under `sharing.mcp` or `sharing.hooks`",
    ),
    (
        &["allowed_tools", "blocked_tools", "matcher", "roles", "tools"],
        "indent it under the entry that it is for",
    ),
];

/// Reports the slips of `teamai.yaml`, and gives each setting its cautious value.
pub(super) fn of_team(root: Field<'_>, settings: &mut Settings) {
    let found = root.found();
    for limit in &TEAMS {
        for slip in limit.watched.strays(root) {
            limit.make_cautious(settings);
            // The reader has warned of some of them as unknown keys.
            found.supersede(slip.problem().about(limit.holds.about(&slip.key)));
        }
    }
    for map in [root].into_iter().chain(root.get("sharing")) {
        found.concerning(About::list(Kind::Permission, None), || refuse(map, &ELSEWHERE[..1]));
    }
}

/// Reports the limits of `teamai.yaml` that have lost their value, or their whole section.
pub(super) fn emptied(repo: &Repo<'_>, root: Field<'_>, settings: &mut Settings) {
    let values = history::keyed(root);
    let mut empty = Vec::new();
    for limit in TEAM_KEYS.iter().filter(|limit| row_of(limit).is_some()) {
        let keys: Vec<&str> = limit.split('.').collect();
        // An allow list of `[]` allows everything. The npm release writes that by default.
        let is_allow_list = limit.starts_with("sharing.mcp.allowed");
        for &(ref at, node) in values.iter().filter(|(at, _)| keys.starts_with(at)) {
            let is_own = *at == keys;
            if is_own && is_allow_list && node.is_null() {
                let help = "list what is allowed, or remove the key to allow any";
                repo.found.concerning(About::list(Mcp, None), || node.mismatch("a list", help));
            } else if node.is_null()
                || is_own && is_allow_list && !node.has_value()
                || is_own && *limit == "sharing.gitExclude" && node.is_map() && node.is_bare()
            {
                empty.push((keys.clone(), node));
            }
        }
    }
    for (keys, node) in history::emptied(repo, root.path(), empty) {
        let limit = keys.join(".");
        let Some(row) = row_of(&limit) else { continue };
        row.make_cautious(settings);
        let key = node.key;
        let help =
            format!("restore `{limit}` from git, or remove `{key}` if you meant to lift the limit");
        repo.found.concerning(row.holds.about(&limit), || history::report_emptied(node, &help));
    }
}

/// The row of [`TEAMS`] for one of [`TEAM_KEYS`].
fn row_of(limit: &str) -> Option<&'static TeamLimit> {
    let name = limit.rsplit('.').next()?;
    TEAMS.iter().find(|row| row.watched.words[0].eq_ignore_ascii_case(name))
}

/// Reports the limits at the top of a list file, where they limit nothing.
pub(super) fn of_list(root: Field<'_>) {
    refuse(root, &ELSEWHERE);
}

/// An agent's limits under another name. With `passed_on`, Claude Code gets the other keys.
pub(super) fn of_agent(root: Field<'_>, passed_on: bool) {
    let tools = "list what the agent may use under `tools:`";
    if root.entry("tools").is_none() {
        refuse(root, &[(&["allowedTools"], tools)]);
    }
    refuse(root, &[(&["roles"], "put the agent in a namespace that only those roles have")]);
    if !passed_on {
        let of_one_tool: &[&str] = &["permissionMode", "readonly", "sandbox_mode", "permission"];
        refuse(root, &[(&["disallowedTools", "blocked_tools", "deny"], tools)]);
        refuse(root, &[(of_one_tool, "move it under `tool_extras.<tool>`")]);
    }
}

/// A rule goes to every tool and, outside a namespace, to every role.
pub(super) fn of_rule(root: Field<'_>) {
    for entry in root.entries() {
        let names = || entry.one_or_more().filter_map(Field::text).flat_map(super::split_commas);
        let is_key = |keys: &[&str]| keys.contains(&entry.key) || meant(entry.key, keys).is_some();
        let help = match entry.key {
            // As rulesync writes it, for all tools.
            _ if names().eq(["*"]) => continue,
            "roles" => "remove it, and put the rule in a namespace that only those roles have",
            key if key == "targets"
                || is_key(&["targets", "tools", "agents"])
                    && names().any(|name| TOOL_IDS.contains(&name)) =>
            {
                "remove it: a rule goes to every tool, and only an agent has `targets:`"
            }
            _ => continue,
        };
        no_effect(entry, help);
    }
}

fn refuse(map: Field<'_>, limits: &[(&[&str], &str)]) {
    for entry in map.entries() {
        // One slip makes `rules` of `roles`, and three make `disallowedTools` of `allowedTools`.
        let is_it = |key: &&str| {
            let (written, key) = (entry.key.to_lowercase(), key.to_lowercase());
            written == key || key.len() > 6 && written.len() <= 100 && is_near(&written, &key)
        };
        if let Some((_, help)) = limits.iter().find(|(keys, _)| keys.iter().any(is_it)) {
            no_effect(entry, help);
        }
    }
}

fn no_effect(entry: Field<'_>, help: &str) {
    let message = format!("`{}` limits nothing here", redact(entry.key));
    entry.at_key().error(message, help).under(CheckName::Spelling);
}
