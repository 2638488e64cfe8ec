//! A row for each setting that differs. The lists here take [`Team`] and [`Settings`] apart field
//! by field, so a new field does not compile until it has a row.

use std::collections::BTreeMap;

use itertools::Itertools;
use teamai_core::TeamRepo;
use teamai_plans::{Risk, RiskKind, TeamChange};
use teamai_providers::Support;
use teamai_schemas::{
    Address, Builtin, Event, Kind, OptOuts, Pin, Publish, Publishing, Scoring, Settings, Slip,
    Subscription, Team, ToolPaths, redact,
};

use super::effect::{Effect, diffs};
use super::received::Side;
use super::risks::added;
use super::texts::Pair;
use super::{files, lines};

const UNSET: &str = "unset";

/// The value of each setting, by its address. One of several lines is shown as a diff.
fn values(team: &Team) -> BTreeMap<Address, String> {
    let Team {
        settings,
        builtins,
        scoring: Scoring { sessions, scorers },
        members,
        tombstones,
        // The audience cases walk these, and the items compare them.
        roles: _,
        projects: _,
        tags: _,
        resources: _,
        rule_messages: _,
        tool_filters: _,
        references: _,
        // These are the plan's problems, or only say where files came from.
        gaps: _,
        problems: _,
        submodules: _,
    } = team;
    let Settings {
        name,
        description,
        enforced_rules,
        hooks_auto_apply,
        require_team_scripts,
        mcp_auto_apply,
        allowed_commands,
        allowed_hosts,
        git_exclude,
        contribute_hint,
        correction_keywords,
        inject_shell_profile,
        shell_profile,
        docs_dir,
        tool_paths,
        tools,
        releases,
        auto_update,
        opt_outs,
        // It has a row of its own, with its code.
        post_pull: _,
        provider,
        reviewers,
        single_repo,
        sources,
        public_skills,
        submodules,
        recall,
        crews,
        english_only,
        publish: Publishing { attended, unattended },
    } = settings;
    // The first two repeat `publish`.
    let OptOuts { publish: _, has_publish: _, usage, slips } = opt_outs.clone().unwrap_or_default();
    fn maybe(value: Option<impl ToString>) -> String {
        value.map_or(UNSET.to_owned(), |value| value.to_string())
    }
    let list = |items: &[String]| format!("[{}]", items.join(", "));
    let mode = |mode: &Option<Publish>| match slips.iter().any(|it| it.setting == Slip::SESSIONS) {
        true => format!("{}, held by a slip", maybe(mode.map(Publish::name))),
        false => maybe(mode.map(Publish::name)),
    };
    let plain = [
        ("team", name.clone()),
        ("description", description.clone()),
        ("provider", maybe(provider.as_ref())),
        ("mode", maybe(single_repo.then_some("self"))),
        ("language", maybe(english_only.then_some("en"))),
        ("reviewers", list(reviewers)),
        ("publicSkills", list(public_skills)),
        ("submodules", submodules.to_string()),
        ("tools", list(tools)),
        (
            "toolPaths",
            tool_paths
                .iter()
                .flatten()
                .map(|(id, it)| format!("{id}: {}\n", paths(it)))
                .collect::<String>()
                + if tool_paths.is_some() { "no other tool is served\n" } else { "" },
        ),
        ("releases", maybe(releases.as_ref())),
        ("autoUpdate", maybe(*auto_update)),
        ("usageReport", maybe(usage)),
        ("sessions.publish.attended", mode(attended)),
        ("sessions.publish.unattended", mode(unattended)),
        ("sharing.rules.enforced", list(enforced_rules)),
        ("sharing.hooks.autoApply", hooks_auto_apply.to_string()),
        ("sharing.hooks.requireTeamScripts", require_team_scripts.to_string()),
        ("sharing.mcp.autoApply", mcp_auto_apply.to_string()),
        ("sharing.mcp.allowedCommands", list(allowed_commands)),
        ("sharing.mcp.allowedHosts", list(allowed_hosts)),
        ("sharing.contributeHint", contribute_hint.to_string()),
        ("sharing.intervention.correctionKeywords", list(correction_keywords)),
        ("sharing.env.injectShellProfile", inject_shell_profile.to_string()),
        ("sharing.env.shellProfilePath", maybe(shell_profile.as_ref())),
        ("sharing.docs.localDir", docs_dir.clone()),
        ("sharing.recall", maybe(*recall)),
        ("sharing.crews", crews.to_string()),
        ("scoring.sessions", sessions.to_string()),
        ("roles", if members.is_some() { "assigned" } else { "self-chosen" }.to_owned()),
        ("removed", tombstones.iter().map(|it| format!("{}\n", it.address)).sorted().collect()),
    ];
    let plain = plain.into_iter().map(|(key, value)| (key.to_owned(), value));
    let scorers =
        scorers.iter().map(|(name, text)| (format!("scorers/{name}"), format!("{text}\n")));
    let sources = sources.iter().map(|it| (format!("sources/{}", it.name), source(it)));
    let all = plain
        .chain(scorers)
        .chain(sources)
        .map(|(key, it)| (Address::new(Kind::Setting, &key), it));
    let hooks = Builtin::ALL.iter().map(|builtin| {
        let setting = builtins.get(builtin.key).copied().unwrap_or_default();
        let timeout = setting.timeout.map(|seconds| format!(", at most {seconds} s"));
        let state = if setting.disabled { "off" } else { "on" };
        format!("{} ({}): {state}{}\n", builtin.key, builtin.job, timeout.unwrap_or_default())
    });
    let excluded = (Support::GitExclude.address(), git_exclude.to_string());
    all.chain([(Support::Hooks.address(), hooks.collect()), excluded]).collect()
}

fn paths(own: &ToolPaths) -> String {
    let ToolPaths { skills, rules, agents, claudemd, mcp, mcp_project, user_scope } = own;
    let user = user_scope.as_deref().map(paths);
    let keys = ["skills", "rules", "agents", "claudemd", "mcp", "mcpProject", "userScope"];
    let set = keys.iter().zip([skills, rules, agents, claudemd, mcp, mcp_project, &user]);
    format!(
        "{{{}}}",
        set.filter_map(|(key, path)| Some(format!("{key}: {}", path.as_ref()?))).join(", ")
    )
}

fn source(source: &Subscription) -> String {
    let Subscription { name: _, repo, path, skills, reference, pin, source: _ } = source;
    let pin = match pin {
        Pin::Commit(commit) => commit,
        Pin::None => "none",
        Pin::Broken => "unreadable",
    };
    let skills = skills.as_ref().map(|names| format!("[{}]", names.join(", ")));
    let keys = [("path", path), ("skills", &skills), ("ref", reference)];
    let set = keys.iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value.as_ref()?)));
    format!("repo: {repo}\n{}pin: {pin}\n", String::from_iter(set))
}

/// The settings that differ, with their risks.
pub(super) fn compare<'a>([base, head]: [&Side<'_>; 2], repo: &TeamRepo) -> Vec<Effect<'a>> {
    let [old, new] = [base, head].map(|side| values(side.team));
    let is_unread =
        |file: &str| head.team.problems.iter().any(|it| it.is_error() && it.source.path == file);
    let mut effects = Vec::new();
    for address in old.keys().merge(new.keys()).dedup().filter(|it| old.get(it) != new.get(it)) {
        let (key, texts) = (address.name(), [old.get(address), new.get(address)]);
        let file = match key.split_once('/') {
            Some(("scorers", _)) => format!("{key}.md"),
            _ if key == "scoring.sessions" => "scorers/scoring.yaml".to_owned(),
            _ if key == "hooks" => "hooks/hooks.yaml".to_owned(),
            _ if key == "roles" => "manifest/members.yaml".to_owned(),
            _ => "teamai.yaml".to_owned(),
        };
        // What cannot be read holds what was in force.
        if file != "teamai.yaml" && is_unread(&file) {
            continue;
        }
        let mut change =
            files::change(address.clone(), texts.map(|it| it.is_some()), head.snapshot, &file);
        let pair = Pair::of_texts("", texts);
        let loosened =
            loosened(key, base.team, head.team).map(|it| Risk::new(RiskKind::Policy, it));
        let mut risks = Vec::from_iter(loosened);
        if key.starts_with("scorers/") {
            risks.extend(lines::of_file(&(head.snapshot.prefix.clone() + &file), &pair));
        } else if let Some(name) = key.strip_prefix("sources/") {
            let own = [base, head]
                .map(|side| side.team.settings.sources.iter().find(|it| it.name == name));
            risks.extend(of_source(own, repo, &mut change));
        }
        match texts {
            [Some(was), Some(is)] if !was.contains('\n') && !is.contains('\n') => {
                let [was, is] = [was, is]
                    .map(|it| redact(if it.is_empty() { UNSET } else { it }).replace('`', "'"));
                change.detail = Some(format!("from `{was}` to `{is}`"));
            }
            [_, Some(_)] => change.diffs = diffs(&[pair]),
            [_, None] => {}
        }
        effects.push(Effect::of(change, risks));
    }
    effects
}

/// What it means for members, if this setting gives the team more say over their machines or data.
fn loosened(key: &str, base: &Team, head: &Team) -> Option<String> {
    let (old, new) = (&base.settings, &head.settings);
    let allowed = |key: &str, old: &[String], new: &[String]| match (old, new) {
        ([], _) => None,
        (_, []) => Some(format!("`{key}` no longer limits MCP servers")),
        _ => added(old, new).map(|more| format!("`{key}` now allows {more}")),
    };
    let when = |is: bool, words: &str| is.then(|| words.to_owned());
    let published = |sessions: &str, [was, is]: [Publish; 2]| match is {
        _ if is as u8 <= was as u8 => None,
        Publish::Ask => Some(format!("members are now asked to archive {sessions} sessions")),
        _ => Some(format!("members' {sessions} sessions are now archived without a question")),
    };
    // A slip keeps sessions at home, so mending one publishes.
    let mode = |of: fn(&Publishing) -> Publish| {
        [old, new].map(|it| {
            match it.opt_outs.iter().flat_map(|it| &it.slips).any(|it| it.setting == Slip::SESSIONS)
            {
                true if of(&it.publish) == Publish::Auto => Publish::Ask,
                _ => of(&it.publish),
            }
        })
    };
    let reports = |it: &Settings| it.opt_outs.as_ref().is_some_and(|it| it.usage != Some(false));
    let pulls = |team: &Team| {
        let start = Builtin::ALL.iter().filter(|it| it.event == Event::SESSION_START);
        !start.filter_map(|it| team.builtins.get(it.key)).any(|it| it.disabled)
    };
    match key {
        "sharing.hooks.requireTeamScripts" => when(
            !new.require_team_scripts,
            "`requireTeamScripts` is off, so a hook may run any command",
        ),
        "sharing.mcp.allowedCommands" => {
            allowed("allowedCommands", &old.allowed_commands, &new.allowed_commands)
        }
        "sharing.mcp.allowedHosts" => {
            allowed("allowedHosts", &old.allowed_hosts, &new.allowed_hosts)
        }
        "sharing.hooks.autoApply" => {
            when(new.hooks_auto_apply, "`autoApply` is on, so every pull now applies hooks")
        }
        "sharing.mcp.autoApply" => {
            when(new.mcp_auto_apply, "`autoApply` is on, so every pull now applies MCP servers")
        }
        "sharing.rules.enforced" => {
            let more = added(&old.enforced_rules, &new.enforced_rules)
                .map(|more| format!("now enforces {more}, so a member's edit of it is undone"));
            let fewer = added(&new.enforced_rules, &old.enforced_rules).map(|fewer| {
                format!("no longer enforces {fewer}, so a member may edit or drop it")
            });
            more.into_iter().chain(fewer).reduce(|more, fewer| format!("{more}; {fewer}"))
        }
        "sessions.publish.attended" => {
            published("attended", mode(|it| it.attended.unwrap_or(Publish::Ask)))
        }
        "sessions.publish.unattended" => {
            published("unattended", mode(|it| it.unattended.unwrap_or(Publish::Auto)))
        }
        "usageReport" => when(
            reports(new) && old.opt_outs.is_some() && !reports(old),
            "members' usage counts are now published",
        ),
        "publicSkills" => added(&old.public_skills, &new.public_skills)
            .map(|more| format!("other teams may now take {more}")),
        "toolPaths" => when(true, "`toolPaths` changes where files are written"),
        "submodules" => when(new.submodules, "members now take the files of submodules"),
        "sharing.env.injectShellProfile" => {
            when(new.inject_shell_profile, "members' shells now load the team's variables")
        }
        "sharing.env.shellProfilePath" => {
            new.shell_profile.as_ref().map(|path| format!("the shell block is written to `{path}`"))
        }
        "sharing.docs.localDir" => Some(format!("docs are written to `{}`", new.docs_dir)),
        "releases" => new
            .releases
            .as_ref()
            .map(|url| format!("members ask `{}` for new versions", redact(url))),
        "roles" => when(head.members.is_none(), "members may now choose any role, or none"),
        "hooks" => when(
            pulls(base) && !pulls(head),
            "session starts no longer pull, so later guards do not arrive",
        ),
        _ if key.starts_with("scor") && head.scoring.is_on() && !base.scoring.is_on() => {
            when(true, "members' machines now call a model to score archived sessions")
        }
        _ => None,
    }
}

/// The risks of a source's entry. A new pin gets the page of the commits that it brings.
fn of_source(
    [old, new]: [Option<&Subscription>; 2],
    repo: &TeamRepo,
    change: &mut TeamChange,
) -> Vec<Risk> {
    let Some(new) = new else { return Vec::new() };
    let (old, shown) = (old.filter(|old| old.repo == new.repo), redact(&new.repo));
    let mut risks = Vec::new();
    match (old.map(|old| &old.pin), &new.pin) {
        (Some(Pin::Commit(from)), Pin::Commit(to)) if from != to => {
            change.detail = Some(format!("`{shown}` from `{from:.7}` to `{to:.7}`"));
            change.link = repo.address_of(new).and_then(|remote| remote.compare_page(from, to));
        }
        (None, _) => {
            risks.push(Risk::new(RiskKind::Policy, format!("members take skills from `{shown}`")))
        }
        (Some(Pin::Commit(_)), Pin::None) => {
            risks.push(Risk::new(RiskKind::Policy, format!("source `{}` loses its pin", new.name)));
        }
        _ => {}
    }
    let message = format!("`{shown}` is a source with no pin, so its changes arrive unreviewed");
    risks.extend((new.pin == Pin::None).then(|| Risk::new(RiskKind::Unpinned, message)));
    risks
}
