//! Reads `teamai.yaml`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::check::Field;
use super::document::Document;
use super::page::quoted;
use super::repo::Repo;
use super::{history, limits, opt_outs, packages, paths, sources};
use crate::forms::values::PROVIDERS;
use crate::forms::{keys, settings as form};
use crate::{
    About, CheckName, Kind, Publish, Settings, Severity, Slip, TeamScript, ToolPaths, yes_or_no,
};

const PATH: &str = "teamai.yaml";

pub(super) fn read(repo: &Repo<'_>) -> Settings {
    let mut settings = Settings::default();
    let document = repo.open(PATH);
    let Some(root) = document.as_ref().map(Document::root).filter(|root| !root.is_blank()) else {
        let state = match (repo.file(PATH), document.is_some()) {
            (None, _) => "missing",
            (Some(_), true) => "empty",
            (Some(_), false) => return settings,
        };
        if !history::is_lost(repo, PATH, state, "team: <name>") {
            let message = format!("the file is {state}, so the defaults apply");
            let help = "write `team: <name>` in teamai.yaml, at the root of the team repo";
            repo.found.misplaced(About::Team, PATH, &message, help);
        }
        return settings;
    };
    top_level(root, &mut settings);
    respellings(root);
    settings.post_pull = repo.found.leniently(|| post_pull(root, repo));
    let read_packages = || root.get("packages").map(packages::read);
    repo.found.concerning(About::list(Kind::Package, None), read_packages);
    settings.sources = sources::listed(repo, root);
    limits::of_team(root, &mut settings);
    limits::emptied(repo, root, &mut settings);
    let opt_outs = opt_outs::of_team(root);
    opt_outs.slips.iter().for_each(|slip| report(slip, repo));
    settings.publish = opt_outs.publish;
    settings.opt_outs = Some(opt_outs).filter(|_| root.is_map());
    settings
}

/// A slip fails `validate`, and holds back nothing but what it is close to.
fn report(slip: &Slip, repo: &Repo<'_>) {
    let (check, held) = match slip.setting {
        Slip::SESSIONS => (CheckName::Sessions, "no session is published automatically"),
        _ => (CheckName::Spelling, "no usage is published"),
    };
    let mut problem = slip.problem().into_warning().about(About::nothing_held());
    problem.message += &format!(", so {held}");
    repo.found.supersede(problem.failing(check));
}

/// These mean what they say, but an editor's schema knows only the usual spelling.
fn respellings(root: Field<'_>) {
    let publish = root.get("sessions").and_then(|sessions| sessions.get("publish"));
    let modes = ["attended", "unattended"].into_iter().filter_map(|mode| {
        let node = publish?.get(mode)?;
        Some((node, Publish::read(&node.to_json())?.name().into()))
    });
    let usage = root.get("usageReport").and_then(|it| Some((it, yes_or_no(&it.to_json())?.into())));
    for (node, usual) in modes.chain(usage) {
        check_spelling(node, &usual);
    }
}

/// Warns of a value that means the `usual` one, and is written otherwise.
pub(super) fn check_spelling(node: Field<'_>, usual: &serde_json::Value) {
    if node.to_json() != *usual {
        let usual = usual.to_string().replace('"', "");
        let message = format!("`{}` is taken as `{usual}`", node.key);
        node.warn(message, format!("write `{usual}`")).under(CheckName::Spelling);
    }
}

fn top_level(root: Field<'_>, settings: &mut Settings) {
    _ = root.expect_map();
    root.near_misses(Severity::Warning, keys::<form::Settings>());
    settings.name = root.optional("team").unwrap_or_default();
    settings.description = root.optional("description").unwrap_or_default();
    settings.releases = root.optional("releases");
    settings.auto_update = root.switch("autoUpdate");
    let choice = |key, known| root.get(key)?.choice(Severity::Warning, known);
    settings.provider = choice("provider", PROVIDERS).map(str::to_owned);
    settings.single_repo = choice("mode", &["self"]).is_some();
    settings.english_only = choice("language", &["en", "zh"]) == Some("en");
    settings.reviewers = root.found().leniently(|| root.texts("reviewers"));
    settings.public_skills = root.found().leniently(|| root.texts("publicSkills"));
    let tools = root.found().leniently(|| root.names_of("tools"));
    let tools = tools.into_iter().filter(|(id, node)| node.must_be_tool(Severity::Warning, id));
    settings.tools = tools.map(|(id, _)| id.to_owned()).collect();
    settings.submodules = root.switch("submodules").unwrap_or(false);
    settings.tool_paths = root.get("toolPaths").map(tool_paths);
    if let Some(node) = section::<form::Sharing>(root, "sharing") {
        sharing(node, settings);
    }
}

fn post_pull(root: Field<'_>, repo: &Repo<'_>) -> Option<TeamScript> {
    let scripts = section::<form::Scripts>(root, "scripts")?;
    let script = section::<form::Script>(scripts, "postPull")?;
    let (written, node) = Some(script).filter(|it| it.is_map())?.located("path")?;
    let path = written.trim().trim_start_matches("./");
    let file = repo.file(path).and_then(|file| repo.resolve(file).ok());
    if file.is_none() {
        let message = format!("the script {} is not a file in the team repo", quoted(written));
        let help = "write its path from the team root";
        node.warn(message, help).failing(CheckName::References);
    }
    Some(TeamScript { path: path.to_owned(), blob: file?.id })
}

/// The mapping under `key`, after warning of the slips for a key of its form `T`.
fn section<'n, T: DeserializeOwned>(map: Field<'n>, key: &str) -> Option<Field<'n>> {
    let node = map.get(key)?;
    _ = node.expect_map();
    node.near_misses(Severity::Warning, keys::<T>());
    Some(node)
}

fn sharing(node: Field<'_>, settings: &mut Settings) {
    if let Some(rules) = section::<form::RuleSettings>(node, "rules") {
        let bare = |name: &String| name.strip_suffix(".md").unwrap_or(name).to_owned();
        settings.enforced_rules = rules.texts("enforced").iter().map(bare).collect();
    }
    if let Some(hooks) = section::<form::HookSettings>(node, "hooks") {
        settings.hooks_auto_apply = hooks.switch("autoApply").unwrap_or(true);
        settings.require_team_scripts = hooks.switch("requireTeamScripts").unwrap_or(false);
    }
    if let Some(mcp) = section::<form::McpSettings>(node, "mcp") {
        settings.mcp_auto_apply = mcp.switch("autoApply").unwrap_or(true);
        settings.allowed_commands = mcp.texts("allowedCommands");
        settings.allowed_hosts = mcp.texts("allowedHosts");
    }
    if let Some(exclude) = section::<form::Switch>(node, "gitExclude") {
        // Any other key there is a slip for this one.
        let has_slip = exclude.entries().any(|entry| entry.key != "enabled");
        settings.git_exclude = exclude.switch("enabled").unwrap_or(has_slip);
    }
    // A fault in these is no reason to hold the team's resources.
    node.found().leniently(|| {
        let enabled = |switch: Option<Field<'_>>| switch?.switch("enabled");
        settings.contribute_hint = enabled(node.get("contributeHint")).unwrap_or(true);
        settings.recall = enabled(section::<form::Switch>(node, "recall"));
        settings.crews = enabled(section::<form::Switch>(node, "crews")).unwrap_or(false);
        let keywords = node.get("intervention").map(|it| it.texts("correctionKeywords"));
        settings.correction_keywords = keywords.unwrap_or_default();
    });
    node.found().concerning(About::list(Kind::Env, None), || {
        let Some(env) = node.get("env") else { return };
        env.near_misses(Severity::Warning, keys::<form::EnvSettings>());
        settings.inject_shell_profile = env.switch("injectShellProfile").unwrap_or(true);
        settings.shell_profile = destination(env, "shellProfilePath");
    });
    let docs = section::<form::DocSettings>(node, "docs");
    let local_dir = || destination(docs?, "localDir");
    if let Some(dir) = node.found().concerning(About::list(Kind::Doc, None), local_dir) {
        settings.docs_dir = dir;
    }
}

fn tool_paths(node: Field<'_>) -> BTreeMap<String, ToolPaths> {
    let mut tools = BTreeMap::new();
    for entry in node.expect_map() {
        let mut paths = paths_of(entry);
        paths.user_scope = entry.get("userScope").map(|node| Box::new(paths_of(node)));
        if entry.at_key().must_be_tool(Severity::Warning, entry.key) {
            tools.insert(entry.key.to_owned(), paths);
        }
    }
    tools
}

fn paths_of(node: Field<'_>) -> ToolPaths {
    _ = node.expect_map();
    node.near_misses(Severity::Warning, keys::<form::ToolPaths>());
    // These two are not used, but an unsafe path is worth refusing wherever it stands.
    destination(node, "settings");
    destination(node, "hooks");
    ToolPaths {
        skills: destination(node, "skills"),
        rules: destination(node, "rules"),
        agents: destination(node, "agents"),
        claudemd: destination(node, "claudemd"),
        mcp: destination(node, "mcp"),
        mcp_project: destination(node, "mcpProject"),
        user_scope: None,
    }
}

fn destination(map: Field<'_>, key: &str) -> Option<String> {
    let node = map.get(key)?;
    let written = node.expect_text()?;
    let refuse = |reason| {
        let help = "name a place of its own, relative to the home or the project";
        node.error(format!("the `{key}` path {} {reason}", quoted(written)), help);
    };
    paths::destination(written.trim()).map_err(refuse).ok()
}
