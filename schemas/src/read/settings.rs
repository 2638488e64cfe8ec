//! Reads `teamai.yaml`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::check::Check;
use super::found::Collector;
use super::node::Node;
use super::page::quoted;
use super::repo::Repo;
use super::{history, limits, opt_outs, packages, paths, sources};
use crate::forms::values::PROVIDERS;
use crate::forms::{keys, settings as form};
use crate::{
    About, CheckName, Kind, Publish, Settings, Severity, Slip, TOOL_IDS, TeamScript, ToolPaths,
    yes_or_no,
};

const PATH: &str = "teamai.yaml";

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) -> Settings {
    let mut settings = Settings::default();
    let help = "write `team: <name>` in teamai.yaml, at the root of the team repo";
    let mut absent = |state: &str| match history::lost(repo, PATH, state, "team: <name>") {
        Some(problem) => found.problems.push(problem),
        None => {
            let message = format!("the file is {state}, so the defaults apply");
            found.misplaced(About::Team, PATH, &message, help);
        }
    };
    match repo.file(PATH).map(|file| repo.yaml(file)) {
        None => absent("missing"),
        Some(Ok(document)) if document.root.is_blank() => absent("empty"),
        Some(Err(problem)) => found.problems.push(*problem),
        Some(Ok(document)) => {
            let mut check = Check::new(&document, About::Team, &mut found.problems);
            top_level(&mut check, &document.root, &mut settings);
            respellings(&mut check, &document.root);
            settings.post_pull = post_pull(&mut check, &document.root, repo);
            if let Some(node) = document.root.get("packages") {
                let mut check = check.part(About::list(Kind::Package, None));
                found.resources.extend(packages::read(&mut check, node));
            }
            settings.sources = sources::listed(repo, &document, found);
            limits::of_team(&document, &mut settings, found);
            limits::emptied(repo, &document, &mut settings, found);
            let opt_outs = opt_outs::of_team(&document);
            opt_outs.slips.iter().for_each(|slip| report(slip, found));
            settings.publish = opt_outs.publish;
            settings.opt_outs = Some(opt_outs).filter(|_| !document.root.entries().is_empty());
        }
    }
    settings
}

/// A slip fails `validate`, and holds back nothing but what it is close to.
fn report(slip: &Slip, found: &mut Collector) {
    let (check, held) = match slip.setting {
        Slip::SESSIONS => (CheckName::Sessions, "no session is published automatically"),
        _ => (CheckName::Spelling, "no usage is published"),
    };
    let mut problem = slip.problem().into_warning().about(About::nothing_held());
    problem.message += &format!(", so {held}");
    found.problems.retain(|other| other.source != slip.source || other.is_error());
    found.problems.push(problem.failing(check));
}

/// These mean what they say, but an editor's schema knows only the usual spelling.
fn respellings(check: &mut Check<'_>, root: &Node) {
    let publish = root.get("sessions").and_then(|sessions| sessions.get("publish"));
    let modes = ["attended", "unattended"].into_iter().filter_map(|mode| {
        let node = publish?.get(mode)?;
        Some((node, Publish::read(&node.to_json())?.name().into()))
    });
    let usage = root.get("usageReport").and_then(|it| Some((it, yes_or_no(&it.to_json())?.into())));
    for (node, usual) in modes.chain(usage) {
        check_spelling(check, node, &usual);
    }
}

/// Warns of a value that means the `usual` one, and is written otherwise.
pub(super) fn check_spelling(check: &mut Check<'_>, node: &Node, usual: &serde_json::Value) {
    if node.to_json() != *usual {
        let usual = usual.to_string().replace('"', "");
        let message = format!("`{}` is taken as `{usual}`", node.key);
        check.warn(node, message, format!("write `{usual}`")).under(CheckName::Spelling);
    }
}

fn top_level(check: &mut Check<'_>, root: &Node, settings: &mut Settings) {
    check.map(root);
    check.near_misses(Severity::Warning, root, keys::<form::Settings>());
    settings.name = check.optional(root, "team").unwrap_or_default();
    settings.description = check.optional(root, "description").unwrap_or_default();
    settings.releases = check.optional(root, "releases");
    settings.auto_update = check.switch(root, "autoUpdate");
    let mut choice = |key, known| check.choice(Severity::Warning, root.get(key)?, known);
    settings.provider = choice("provider", PROVIDERS).map(str::to_owned);
    settings.single_repo = choice("mode", &["self"]).is_some();
    settings.english_only = choice("language", &["en", "zh"]) == Some("en");
    settings.reviewers = check.leniently(|check| check.texts(root, "reviewers"));
    settings.public_skills = check.leniently(|check| check.texts(root, "publicSkills"));
    settings.submodules = check.switch(root, "submodules").unwrap_or(false);
    settings.tool_paths = root.get("toolPaths").map(|node| tool_paths(check, node));
    if let Some(node) = section::<form::Sharing>(check, root, "sharing") {
        sharing(check, node, settings);
    }
}

fn post_pull(check: &mut Check<'_>, root: &Node, repo: &Repo<'_>) -> Option<TeamScript> {
    check.leniently(|check| {
        let scripts = section::<form::Scripts>(check, root, "scripts")?;
        let script = section::<form::Script>(check, scripts, "postPull")?;
        let (written, node) = check.located(Some(script).filter(|it| it.is_map())?, "path")?;
        let path = written.trim().trim_start_matches("./");
        let file = repo.file(path).and_then(|file| repo.resolve(file).ok());
        if file.is_none() {
            let message = format!("the script {} is not a file in the team repo", quoted(written));
            let help = "write its path from the team root";
            check.warn(node, message, help).failing(CheckName::References);
        }
        Some(TeamScript { path: path.to_owned(), blob: file?.id })
    })
}

/// The mapping under `key`, after warning of the slips for a key of its form `T`.
fn section<'n, T: DeserializeOwned>(
    check: &mut Check<'_>,
    map: &'n Node,
    key: &str,
) -> Option<&'n Node> {
    let node = map.get(key)?;
    check.map(node);
    check.near_misses(Severity::Warning, node, keys::<T>());
    Some(node)
}

fn sharing(check: &mut Check<'_>, node: &Node, settings: &mut Settings) {
    if let Some(rules) = section::<form::Rules>(check, node, "rules") {
        let bare = |name: &String| name.strip_suffix(".md").unwrap_or(name).to_owned();
        settings.enforced_rules = check.texts(rules, "enforced").iter().map(bare).collect();
    }
    if let Some(hooks) = section::<form::Hooks>(check, node, "hooks") {
        settings.hooks_auto_apply = check.switch(hooks, "autoApply").unwrap_or(true);
        settings.require_team_scripts = check.switch(hooks, "requireTeamScripts").unwrap_or(false);
    }
    if let Some(mcp) = section::<form::Mcp>(check, node, "mcp") {
        settings.mcp_auto_apply = check.switch(mcp, "autoApply").unwrap_or(true);
        settings.allowed_commands = check.texts(mcp, "allowedCommands");
        settings.allowed_hosts = check.texts(mcp, "allowedHosts");
    }
    if let Some(exclude) = section::<form::Switch>(check, node, "gitExclude") {
        // Any other key there is a slip for this one.
        let has_slip = exclude.entries().iter().any(|entry| entry.key != "enabled");
        settings.git_exclude = check.switch(exclude, "enabled").unwrap_or(has_slip);
    }
    // A fault in these is no reason to hold the team's resources.
    check.leniently(|check| {
        if let Some(hint) = node.get("contributeHint") {
            settings.contribute_hint = check.switch(hint, "enabled").unwrap_or(true);
        }
        if let Some(intervention) = node.get("intervention") {
            settings.correction_keywords = check.texts(intervention, "correctionKeywords");
        }
        let recall = section::<form::Switch>(check, node, "recall");
        settings.recall = recall.and_then(|recall| check.switch(recall, "enabled"));
        let crews = section::<form::Switch>(check, node, "crews");
        settings.crews = crews.and_then(|crews| check.switch(crews, "enabled")).unwrap_or(false);
    });
    if let Some(env) = node.get("env") {
        let mut check = check.part(About::list(Kind::Env, None));
        check.near_misses(Severity::Warning, env, keys::<form::Env>());
        settings.inject_shell_profile = check.switch(env, "injectShellProfile").unwrap_or(true);
        settings.shell_profile = destination(&mut check, env, "shellProfilePath");
    }
    if let Some(docs) = section::<form::Docs>(check, node, "docs")
        && let Some(dir) =
            destination(&mut check.part(About::list(Kind::Doc, None)), docs, "localDir")
    {
        settings.docs_dir = dir;
    }
}

fn tool_paths(check: &mut Check<'_>, node: &Node) -> BTreeMap<String, ToolPaths> {
    let mut tools = BTreeMap::new();
    for entry in check.map(node) {
        let mut paths = paths_of(check, entry);
        paths.user_scope = entry.get("userScope").map(|node| Box::new(paths_of(check, node)));
        if TOOL_IDS.contains(&entry.key.as_str()) {
            tools.insert(entry.key.clone(), paths);
        } else {
            check.unknown_tool(Severity::Warning, entry.at_key(), &entry.key);
        }
    }
    tools
}

fn paths_of(check: &mut Check<'_>, node: &Node) -> ToolPaths {
    check.map(node);
    check.near_misses(Severity::Warning, node, keys::<form::ToolPaths>());
    // These two are not used, but an unsafe path is worth refusing wherever it stands.
    destination(check, node, "settings");
    destination(check, node, "hooks");
    ToolPaths {
        skills: destination(check, node, "skills"),
        rules: destination(check, node, "rules"),
        agents: destination(check, node, "agents"),
        claudemd: destination(check, node, "claudemd"),
        mcp: destination(check, node, "mcp"),
        mcp_project: destination(check, node, "mcpProject"),
        user_scope: None,
    }
}

fn destination(check: &mut Check<'_>, map: &Node, key: &str) -> Option<String> {
    let node = map.get(key)?;
    let written = check.text(node)?;
    let refuse = |reason| {
        let help = "name a place of its own, relative to the home or the project";
        check.error(node, format!("the `{key}` path {} {reason}", quoted(written)), help);
    };
    paths::destination(written.trim()).map_err(refuse).ok()
}
