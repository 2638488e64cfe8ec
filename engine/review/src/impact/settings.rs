//! What a change of the team's settings means for everyone.

use teamai_plans::{Action, FileDiff, Reach, Reason, Risk, RiskKind, TeamChange, TeamPlan, diff};
use teamai_providers::Support;
use teamai_schemas::{Blobs, Builtin, Pin, Publish, Settings};

use super::effect::cut;
use super::received::Side;
use super::risks::added;

pub(super) fn compare(base: &Side<'_>, head: &Side<'_>, all: &Reach, plan: &mut TeamPlan) {
    let (old, new) = (&base.team.settings, &head.team.settings);
    let mut policy = loosened(old, new);
    if head.team.scoring.is_on() && !base.team.scoring.is_on() {
        policy.push("members' machines now call a model to score archived sessions".to_owned());
    }
    let policy = policy.into_iter().map(|words| Risk::new(RiskKind::Policy, words));
    let risks = policy.chain(post_pull(base, head));
    plan.risks.extend(risks.map(|risk| Risk { reach: all.clone(), ..risk }));

    let builtins = [base, head].map(|side| -> String {
        let line = |builtin: &Builtin| {
            let setting = side.team.builtins.get(builtin.key).copied().unwrap_or_default();
            let timeout = setting.timeout.map(|seconds| format!(", at most {seconds} s"));
            let state = if setting.disabled { "off" } else { "on" };
            format!("{} ({}): {state}{}\n", builtin.key, builtin.job, timeout.unwrap_or_default())
        };
        Builtin::ALL.iter().map(line).collect()
    });
    let excluded = [old, new].map(|settings| format!("gitExclude: {}\n", settings.git_exclude));
    let hooks_held = head.team.problems.iter().any(|p| p.source.path == "hooks/hooks.yaml");
    for (own, [was, is]) in [(Support::Hooks, builtins), (Support::GitExclude, excluded)] {
        if was != is && !(own == Support::Hooks && hooks_held) {
            let change = TeamChange::new(own.address(), Action::Update, Reason::TeamChanged);
            let file = FileDiff { name: String::new(), diff: diff(was.as_bytes(), is.as_bytes()) };
            let (reach, tools) = (all.clone(), plan.tools.clone());
            plan.changes.push(TeamChange { reach, tools, diffs: vec![file], ..change });
        }
    }
}

/// The settings that give the team more say over a member's machine than it had.
fn loosened(old: &Settings, new: &Settings) -> Vec<String> {
    let allowed = |key: &str, old: &[String], new: &[String]| match (old, new) {
        ([], _) => None,
        (_, []) => Some(format!("`{key}` no longer limits MCP servers")),
        _ => added(old, new).map(|more| format!("`{key}` now allows {more}")),
    };
    let on = |is: fn(&Settings) -> bool, words: &str| (is(new) && !is(old)).then(|| words.into());
    let archives_attended = |it: &Settings| it.publish.attended == Some(Publish::Auto);
    let archives_unattended =
        |it: &Settings| it.publish.unattended.is_none_or(|it| it == Publish::Auto);
    let runs_any = |it: &Settings| !it.require_team_scripts;
    let changes = [
        on(runs_any, "`requireTeamScripts` is off, so a hook may run any command"),
        allowed("allowedCommands", &old.allowed_commands, &new.allowed_commands),
        allowed("allowedHosts", &old.allowed_hosts, &new.allowed_hosts),
        on(|it| it.hooks_auto_apply, "`autoApply` is on, so every pull now applies hooks"),
        on(|it| it.mcp_auto_apply, "`autoApply` is on, so every pull now applies MCP servers"),
        added(&old.enforced_rules, &new.enforced_rules)
            .map(|more| format!("now enforces {more}, so a member's edit of it is undone")),
        on(archives_attended, "members' attended sessions are now archived without a question"),
        on(archives_unattended, "unattended sessions are now archived"),
        (old.tool_paths != new.tool_paths)
            .then(|| "`toolPaths` changes where files are written".into()),
        on(|it| it.inject_shell_profile, "members' shells now load the team's variables"),
        (new.shell_profile.as_ref().filter(|_| old.shell_profile != new.shell_profile))
            .map(|path| format!("the shell block is written to `{path}`")),
        (old.docs_dir != new.docs_dir).then(|| format!("docs are written to `{}`", new.docs_dir)),
        (new.releases.as_ref().filter(|_| old.releases != new.releases))
            .map(|url| format!("members ask `{}` for new versions", teamai_schemas::redact(url))),
    ];
    let sources = new.sources.iter().map(|source| {
        let was = old.sources.iter().find(|was| was.repo == source.repo);
        let repo = teamai_schemas::redact(&source.repo);
        match source.pin {
            Pin::None if was.is_none_or(|was| was.pin != Pin::None) => {
                Some(format!("`{repo}` is a source with no pin, so its changes arrive unreviewed"))
            }
            _ => was.is_none().then(|| format!("members take skills from `{repo}`")),
        }
    });
    changes.into_iter().chain(sources).flatten().collect()
}

fn post_pull(base: &Side<'_>, head: &Side<'_>) -> Option<Risk> {
    let [old, new] = [base, head].map(|side| side.team.settings.post_pull.as_ref());
    let script = new.filter(|_| old != new)?;
    let was = old.and_then(|old| base.snapshot.read(&old.blob).ok()).unwrap_or_default();
    let changed = diff(&was, &head.snapshot.read(&script.blob).unwrap_or_default());
    let message = format!("runs `{}` after a pull with changes", script.path);
    let action = if old.is_some() { Action::Update } else { Action::Create };
    Some(Risk { action, ..Risk::new(RiskKind::Script, message).showing_diff(&cut(changed)) })
}
