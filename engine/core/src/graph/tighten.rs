//! Tells a change that only tightens from one that runs, loosens or redirects something.

use teamai_schemas::{
    Address, Agent, Body, Kind, Publish, Resource, RuleEffect, Settings, Subscription, Team,
    Transport, printable, redact,
};

use super::desire::code::{Runs, extras, grants};
use super::desire::policy::host_of;

/// Keys of an agent's `tool_extras` that take something away from it.
const AGENT_LIMITS: &[&str] = &["tools", "disallowedTools", "readonly"];

/// All of a resource that is more than text for a model. `None` if nothing is.
pub(crate) fn power(team: &Team, resource: &Resource) -> Option<String> {
    let code = || (Runs::of(resource).map(|runs| runs.version.0), grants(resource));
    match &resource.body {
        Body::Rule(_) | Body::Instructions(_) | Body::Package(_) => None,
        Body::Skill(_) | Body::Doc(_) | Body::Command(_) | Body::Workflow(_) => {
            Some(code()).filter(|it| *it != (None, None)).map(|it| format!("{it:?}"))
        }
        Body::Agent(agent) => Some(format!("{:?}", (code(), &agent.tools, limits(agent)))),
        body => Some(format!("{:?}", (body, team.tool_filter(resource)))),
    }
}

fn limits(agent: &Agent) -> Vec<String> {
    extras(agent, AGENT_LIMITS).map(|(tool, key, value)| format!("{tool} {key} {value}")).collect()
}

/// How much a mode or a limit allows. The lowest is the strictest.
pub(super) fn level(resource: &Resource) -> Option<u64> {
    match resource.body {
        Body::MaxMode(mode) => Some(mode as u64),
        Body::Limit(_, value) => Some(value),
        _ => None,
    }
}

/// Whether doing without a resource of this name could loosen or redirect anything.
pub(crate) fn may_guard(address: &Address) -> bool {
    matches!(address.kind(), Kind::Permission | Kind::Hook | Kind::Script | Kind::Env)
}

/// Whether `new` allows no more than `old`. Both are the definitions of one address.
pub(crate) fn tightens(new: &[&Resource], old: &[&Resource]) -> bool {
    let Some(first) = new.first() else {
        return old.iter().all(|it| match &it.body {
            Body::Permission(rule) => rule.effect == RuleEffect::Allow,
            Body::Limit(limit, _) => limit.is_switch(),
            _ => false,
        });
    };
    let lowest = |all: &[&Resource]| all.iter().copied().filter_map(level).min();
    let code_of = |it: &Resource| Runs::of(it).map(|runs| runs.version);
    let before = old.first().copied();
    let adds_nothing = || {
        code_of(first).is_none_or(|code| Some(code) == before.and_then(code_of))
            && grants(first).is_none_or(|more| Some(more) == before.and_then(grants))
    };
    match (&first.body, before.map(|it| &it.body)) {
        (Body::Permission(rule), _) => rule.effect != RuleEffect::Allow,
        (Body::Limit(limit, _), None) if limit.is_switch() => lowest(new) == Some(0),
        (Body::MaxMode(_) | Body::Limit(..), _) => old.is_empty() || lowest(new) <= lowest(old),
        (Body::Agent(agent), Some(Body::Agent(was))) => {
            let within = |all: &Vec<String>| {
                agent.tools.as_ref().is_some_and(|own| own.iter().all(|tool| all.contains(tool)))
            };
            // Dropping a grant such as `sandbox_mode: read-only` can widen too.
            adds_nothing()
                && grants(first) == before.and_then(grants)
                && was.tools.as_ref().is_none_or(within)
                && limits(was).iter().all(|limit| limits(agent).contains(limit))
        }
        (Body::Agent(_) | Body::Skill(_) | Body::Command(_) | Body::Doc(_), _) => adds_nothing(),
        _ => false,
    }
}

/// What it would do, for a person, to go on a sentence.
pub(crate) fn about(resource: &Resource) -> String {
    let text = match &resource.body {
        Body::Server(server) => match &server.transport {
            Transport::Remote { url, .. } => host_of(url),
            local => Runs::of_server(local).map(|runs| runs.what),
        },
        Body::Variable(value) => Some(format!("{}={value}", resource.address.name())),
        Body::Profile(profile) => Some(profile.base_url.clone()),
        Body::Limit(limit, value) => Some(limit.show(*value)),
        _ => Runs::of(resource).map(|runs| runs.what).or_else(|| grants(resource)),
    };
    let line = text.as_deref().and_then(|text| text.lines().next());
    line.map(|line| format!(": {}", printable(&redact(line)))).unwrap_or_default()
}

/// Takes over the settings that decide nothing but what text says. The post-pull script is asked
/// about together with the files that it can load.
fn take_text(settings: &mut Settings, from: &Settings) {
    settings.name.clone_from(&from.name);
    settings.description.clone_from(&from.description);
    settings.enforced_rules.clone_from(&from.enforced_rules);
    settings.correction_keywords.clone_from(&from.correction_keywords);
    settings.reviewers.clone_from(&from.reviewers);
    settings.public_skills.clone_from(&from.public_skills);
    settings.tools.clone_from(&from.tools);
    settings.post_pull.clone_from(&from.post_pull);
    (settings.contribute_hint, settings.auto_update) = (from.contribute_hint, from.auto_update);
    (settings.recall, settings.crews) = (from.recall, from.crews);
    (settings.english_only, settings.single_repo) = (from.english_only, from.single_repo);
}

pub(crate) fn without_text(settings: &Settings) -> Settings {
    let mut bare = settings.clone();
    take_text(&mut bare, &Settings::default());
    bare.sources.iter_mut().for_each(|it| it.source = teamai_schemas::Source::file(""));
    bare
}

/// `old`, with each change of `new` that only tightens, and the keys of the others. A setting that
/// this does not know stays as `old` has it.
pub(crate) fn settings(new: &Settings, old: &Settings) -> (Settings, Vec<&'static str>) {
    let mut safe = old.clone();
    take_text(&mut safe, new);
    safe.git_exclude |= new.git_exclude;
    safe.inject_shell_profile &= new.inject_shell_profile;
    safe.submodules &= new.submodules;
    for (list, wanted) in [
        (&mut safe.allowed_commands, &new.allowed_commands),
        (&mut safe.allowed_hosts, &new.allowed_hosts),
    ] {
        if !wanted.is_empty() && (list.is_empty() || wanted.iter().all(|it| list.contains(it))) {
            list.clone_from(wanted);
        }
    }
    for (mode, wanted) in [
        (&mut safe.publish.attended, new.publish.attended),
        (&mut safe.publish.unattended, new.publish.unattended),
    ] {
        if wanted == Some(Publish::Off)
            || (wanted == Some(Publish::Ask) && *mode != Some(Publish::Off))
        {
            *mode = wanted;
        }
    }
    let [was, is] = [old, new].map(|it| it.opt_outs.clone().unwrap_or_default());
    let mut opt_outs = is.clone();
    opt_outs.publish = safe.publish;
    opt_outs.usage = was.usage.filter(|reports| !reports).or(is.usage);
    // A slip stops publishing, so mending one loosens.
    let mended =
        was.slips.iter().filter(|slip| is.slips.iter().all(|it| it.setting != slip.setting));
    opt_outs.slips.extend(mended.cloned());
    let reports_more = opt_outs.usage != is.usage;
    safe.opt_outs = new.opt_outs.as_ref().map(|_| opt_outs);
    let is_old = |it: &Subscription| {
        old.sources.iter().any(|was| {
            (&was.repo, &was.path, &was.skills, &was.reference, &was.pin)
                == (&it.repo, &it.path, &it.skills, &it.reference, &it.pin)
        })
    };
    if new.sources.iter().all(is_old) {
        safe.sources.clone_from(&new.sources);
    }

    let auto_apply = |it: &Settings| (it.hooks_auto_apply, it.mcp_auto_apply);
    let differing = [
        ("autoApply", auto_apply(&safe) != auto_apply(new)),
        ("requireTeamScripts", safe.require_team_scripts != new.require_team_scripts),
        ("allowedCommands", safe.allowed_commands != new.allowed_commands),
        ("allowedHosts", safe.allowed_hosts != new.allowed_hosts),
        ("gitExclude", safe.git_exclude != new.git_exclude),
        ("injectShellProfile", safe.inject_shell_profile != new.inject_shell_profile),
        ("shellProfilePath", safe.shell_profile != new.shell_profile),
        ("localDir", safe.docs_dir != new.docs_dir),
        ("toolPaths", safe.tool_paths != new.tool_paths),
        ("releases", safe.releases != new.releases),
        ("usageReport", reports_more),
        ("sessions.publish", safe.publish != new.publish),
        ("provider", safe.provider != new.provider),
        ("sources", safe.sources != new.sources),
        ("submodules", safe.submodules != new.submodules),
    ];
    let mut keys: Vec<_> = differing.iter().filter(|it| it.1).map(|it| it.0).collect();
    if keys.is_empty() && safe != *new {
        keys.push("other settings");
    }
    (safe, keys)
}

#[cfg(test)]
mod tests {
    use teamai_schemas::{BlobId, Blobs, FileMode, TreeFile, read_team};

    use super::*;

    struct One<'a>(&'a str);

    impl Blobs for One<'_> {
        fn read(&self, _: &BlobId) -> std::io::Result<Vec<u8>> {
            Ok(self.0.into())
        }
    }

    fn team(path: &str, text: &str) -> Team {
        let id = BlobId::new(&[1; 20]).unwrap();
        read_team(&[TreeFile { path: path.into(), id, mode: FileMode::Regular }], &One(text))
    }

    /// Whether the step from one text to the other only tightens, for each address of either.
    fn passes(path: &str, old: &str, new: &str) -> bool {
        let teams = [new, old].map(|text| team(path, text));
        let mut all = teams.iter().flat_map(|team| &team.resources).peekable();
        assert!(all.peek().is_some_and(|it| it.body != Body::Unusable), "{old} {new}");
        all.all(|one| {
            let [new, old] = teams.each_ref().map(|team| {
                Vec::from_iter(team.resources.iter().filter(|it| it.address == one.address))
            });
            tightens(&new, &old)
        })
    }

    #[test]
    fn a_stricter_rule_passes_and_the_way_back_does_not() {
        for (loose, strict) in [
            ("{}", "deny: [Bash]"),
            ("{}", "ask: [Bash]"),
            ("allow: [Bash]", "{}"),
            ("{}", "maxMode: default"),
            ("maxMode: auto", "maxMode: plan"),
            ("{}", "agent: {maxTokens: 5}"),
            ("agent: {maxTokens: 9}", "agent: {maxTokens: 5}"),
            ("agent: {network: true}", "{}"),
            ("agent: {unsandboxed: true}", "agent: {unsandboxed: false}"),
        ] {
            let path = "permissions/permissions.yaml";
            assert!(
                passes(path, loose, strict) && !passes(path, strict, loose),
                "{loose} {strict}"
            );
        }
    }

    #[test]
    fn an_agent_may_lose_tools_and_gain_none() {
        let agent = |more| format!("name: a\ndescription: d\ninstructions: i\n{more}");
        for (loose, strict) in [
            ("", "tools: [Read]"),
            ("tools: [Read, Bash]", "tools: [Read]"),
            ("", "tool_extras: {claude: {disallowedTools: Bash}}"),
        ] {
            let (path, loose, strict) = ("agents/a.yaml", agent(loose), agent(strict));
            assert!(passes(path, &loose, &strict) && !passes(path, &strict, &loose), "{strict}");
        }
        let free = agent("tool_extras: {claude: {permissionMode: bypassPermissions}}");
        assert!(!passes("agents/a.yaml", &agent(""), &free));
    }

    #[test]
    fn a_stricter_setting_passes_and_a_looser_one_is_named_and_undone() {
        let read = |text| team("teamai.yaml", &format!("team: a\n{text}")).settings;
        for (loose, strict, key) in [
            ("", "usageReport: false", "usageReport"),
            ("", "sessions: {publish: {unattended: ask}}", "sessions.publish"),
            ("", "sessions: {publish: {unattended: of}}", "other settings"),
            ("", "sharing: {mcp: {allowedHosts: [a.example]}}", "allowedHosts"),
            ("", "sharing: {gitExclude: {enabled: true}}", "gitExclude"),
            ("sources: [{name: b, repo: a/b}]", "", "sources"),
        ] {
            let (loose, strict) = (read(loose), read(strict));
            assert_eq!(settings(&strict, &loose), (strict.clone(), Vec::new()), "{key}");
            let (safe, keys) = settings(&loose, &strict);
            assert_eq!(keys, [key]);
            assert!(settings(&safe, &strict).1.is_empty(), "{key}");
        }
    }
}
