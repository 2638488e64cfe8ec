//! Finds what a reviewer must not miss in one resource that arrives or changes.

use std::collections::HashSet;

use itertools::Itertools;
use teamai_core::graph::{ROUTING, grants, host_of, is_enforced, is_listed, origin_of};
use teamai_plans::{Risk, RiskKind, diff};
use teamai_schemas::{Agent, Body, Embedded, Event, Kind, RuleEffect, Server, Transport, redact};

use super::effect::cut;
use super::lines;
use super::received::{Filled, Item};
use super::texts::Pair;

/// Keys of `tool_extras` that decide what an agent may do without asking.
const AGENT_POWERS: &[&str] = &[
    "tools",
    "disallowedTools",
    "permission",
    "permissionMode",
    "sandbox_mode",
    "approval_policy",
    "readonly",
];

/// `old` is `None` when the resource is new to its audience. `files` are those that differ.
pub(super) fn of(old: Option<&Item<'_>>, new: &Item<'_>, files: &[Pair<'_>]) -> Vec<Risk> {
    let mut risks = lines::of_item(new, files);
    // A typo fix in a skill or an agent is no occasion to speak of the server that it always had.
    let is_prose = matches!(new.resource.address.kind(), Kind::Skill | Kind::Agent | Kind::Command);
    risks.extend(
        unpinned(new).filter(|risk| !is_prose || old.and_then(unpinned).as_ref() != Some(risk)),
    );
    let (address, had) =
        (&new.resource.address, old.map(|old| old.resource.embedded()).unwrap_or_default());
    for embedded in new.resource.embedded().iter().filter(|it| !had.contains(it)) {
        risks.extend(if let Embedded::Server(remote) = embedded {
            host(None, remote)
        } else {
            None
        });
    }
    // The whole of a short text, or on an update the lines that change.
    let with_text = |risk: Risk| match (old, files.first()) {
        (None, Some(file)) => risk.showing(&redact(&String::from_utf8_lossy(file.bytes(1)))),
        (Some(_), Some(file)) => risk.showing_diff(&without_hunks(&file.diff())),
        (_, None) => risk,
    };
    let policy = |message: String| Risk::new(RiskKind::Policy, message);
    match (old.map(|old| &old.resource.body), &new.resource.body) {
        (_, Body::Hook(_)) => risks.extend(changed_code(RiskKind::Hook, old, new)),
        _ if let Filled::Server(is) = &new.filled => risks.extend(server(old, new, is)),
        (_, Body::Doc(_)) if let Some(runs) = &new.runs => {
            risks
                .push(Risk::new(RiskKind::Script, &runs.when).showing_diff(&scripts(files.iter())));
        }
        (_, Body::Script { .. }) => {
            let hooks = new.side.team.resources.iter().map(|hook| &hook.address).filter(|hook| {
                hook.kind() == Kind::Hook && new.side.graph.required_by(hook).contains(address)
            });
            let message = match hooks.map(|hook| format!("`{hook}`")).sorted().dedup().join(", ") {
                hooks if hooks.is_empty() => "a script for hooks to call".to_owned(),
                hooks => format!("called by {hooks}"),
            };
            risks.push(Risk::new(RiskKind::Script, message).showing_diff(&scripts(files.iter())));
        }
        (_, Body::Workflow(_)) => risks.extend(command(RiskKind::Workflow, old, new)),
        (_, Body::Skill(_)) => risks.extend(skill(old, new, files)),
        (was, Body::Agent(agent)) => {
            let was = if let Some(Body::Agent(was)) = was { Some(was) } else { None };
            risks.extend(changed_code(RiskKind::Script, old, new));
            risks.extend(was.and_then(|was| widened(was, agent)));
            risks.extend(powers(was, agent));
        }
        (_, Body::Command(_)) => {
            risks.extend(changed_code(RiskKind::Script, old, new));
            risks.extend(unasked(old, new));
        }
        (None, Body::Permission(rule)) if rule.effect == RuleEffect::Allow => {
            risks.push(policy("agents may do this without asking".into()));
        }
        (was, &Body::Limit(limit, value)) => {
            let unset = limit.is_switch().then_some(0);
            let was = if let Some(Body::Limit(_, was)) = was { Some(*was) } else { unset };
            if let Some(was) = was.filter(|was| *was < value) {
                let (was, now) = (limit.show(was), limit.show(value));
                risks.push(policy(format!("loosens teamai's own agent from `{was}` to `{now}`")));
            }
        }
        (Some(Body::MaxMode(was)), Body::MaxMode(mode)) if was < mode => {
            let (was, now) = (was.name(), mode.name());
            risks.push(policy(format!("raises the highest mode from `{was}` to `{now}`")));
        }
        (_, Body::Variable(_)) if new.runs.is_some() => {
            risks.push(with_text(Risk::new(RiskKind::Env, "decides which code runs")));
        }
        (_, Body::Variable(_)) if is_listed(address.name(), ROUTING) => {
            risks.push(with_text(Risk::new(RiskKind::Policy, "decides where traffic goes")));
        }
        (_, Body::Variable(_)) if is_listed(address.name(), &["TEAMAI_*"]) => {
            risks.push(with_text(policy("changes what teamai itself does".into())));
        }
        (was, Body::Profile(profile)) => risks.extend(gateway(was, &profile.base_url)),
        (_, Body::Package(_)) => {
            risks.push(with_text(Risk::new(RiskKind::Package, "installed by `teamai packages`")));
        }
        _ => {}
    }
    risks
}

/// The risk in a resource that no longer reaches its audience.
pub(super) fn of_removal(old: &Item<'_>) -> Option<Risk> {
    let message = match &old.resource.body {
        Body::Permission(rule) if rule.effect == RuleEffect::Deny => "is no longer refused",
        Body::Permission(rule) if rule.effect == RuleEffect::Ask => "no longer needs confirmation",
        Body::Limit(limit, _) if !limit.is_switch() => "teamai's own agent loses this limit",
        Body::Hook(hook) if hook.event == Event::PRE_TOOL_USE => "no longer checks tool calls",
        _ if is_enforced(&old.resource.address, &old.side.team.settings) => "was an enforced rule",
        Body::MaxMode(_) => "members may use any permission mode",
        _ => return None,
    };
    Some(Risk::new(RiskKind::Policy, message))
}

fn unpinned(item: &Item<'_>) -> Option<Risk> {
    let transport =
        if let Filled::Server(server) = &item.filled { Some(&server.transport) } else { None };
    let specs =
        crate::unpinned::fetched_by(item.resource, transport, item.side.team, item.side.snapshot);
    Some(Risk::new(RiskKind::Unpinned, format!("fetches {}", added(&[], &specs)?)))
}

fn without_hunks(diff: &str) -> String {
    diff.split_inclusive('\n').filter(|line| !line.starts_with("@@")).collect()
}

fn command(kind: RiskKind, old: Option<&Item<'_>>, new: &Item<'_>) -> Option<Risk> {
    let (was, runs) = (old.and_then(|old| old.runs.as_ref()), new.runs.as_ref()?);
    let message = match was.filter(|was| was.when != runs.when) {
        Some(was) => format!("{} (was: {})", runs.when, was.when),
        None => runs.when.clone(),
    };
    let risk = Risk::new(kind, message);
    Some(match was.filter(|was| was.what != runs.what) {
        // Each in full: a line that stays can give a new one its meaning.
        Some(was) => {
            let old = was.what.lines().map(|line| format!("-{line}"));
            risk.showing_diff(&old.chain(runs.what.lines().map(|it| format!("+{it}"))).join("\n"))
        }
        None => risk.showing(&runs.what),
    })
}

/// What it runs, if that has changed.
fn changed_code(kind: RiskKind, old: Option<&Item<'_>>, new: &Item<'_>) -> Option<Risk> {
    let version = |item: &Item<'_>| item.runs.as_ref().map(|runs| runs.version);
    command(kind, old, new).filter(|_| old.and_then(version) != version(new))
}

fn server(old: Option<&Item<'_>>, new: &Item<'_>, is: &Server) -> Vec<Risk> {
    let was =
        old.and_then(|old| if let Filled::Server(was) = &old.filled { Some(was) } else { None });
    // A server that needs fewer programs is new to whoever lacked one.
    let was = was.filter(|was| was.requires.iter().all(|program| is.requires.contains(program)));
    let mut risks = Vec::from_iter(changed_code(RiskKind::McpCommand, was.and(old), new));
    risks.extend(host(was.map(|was| &was.transport), &is.transport));
    if old.and_then(Item::tool_filter).is_some_and(|filter| Some(filter) != new.tool_filter()) {
        risks.push(Risk::new(
            RiskKind::AgentTools,
            "changes which of its tools teamai's own agent may use",
        ));
    }
    risks
}

fn host(before: Option<&Transport>, new: &Transport) -> Option<Risk> {
    let Transport::Remote { url, .. } = new else { return None };
    let was = if let Some(Transport::Remote { url, .. }) = before { Some(url) } else { None };
    let (secrets, sent) = (new.variables(), before.map(Transport::variables).unwrap_or_default());
    if was == Some(url) && secrets.iter().all(|name| sent.contains(name)) {
        return None;
    }
    let named = |url: &str| format!("`{}`", host_of(url).unwrap_or_else(|| redact(url).into()));
    let mut message = format!("connects to {}", named(url));
    if let Some(was) = was.map(|was| named(was)).filter(|was| *was != named(url)) {
        message += &format!(" (was: {was})");
    }
    if !secrets.is_empty() {
        message += &format!(" and sends it `{}`", secrets.join("`, `"));
    }
    Some(Risk::new(RiskKind::McpHost, message).showing(&redact(url)))
}

fn gateway(old: Option<&Body>, url: &str) -> Option<Risk> {
    let was = match old {
        Some(Body::Profile(old)) if old.base_url == url => return None,
        Some(Body::Profile(old)) => Some(origin_of(&old.base_url)),
        _ => None,
    };
    let origin = origin_of(url);
    let mut message = format!("members who switch to it send their prompts and code to `{origin}`");
    if let Some(was) = was.filter(|was| *was != origin) {
        message += &format!(" (was: `{was}`); each must set a new key");
    }
    Some(Risk::new(RiskKind::Gateway, message).showing(&redact(url)))
}

pub(super) fn scripts<'a>(files: impl Iterator<Item = &'a Pair<'a>>) -> String {
    let one = |file: &Pair<'_>| match file.name {
        "" => file.diff(),
        name => format!("=== {name}\n{}", file.diff()),
    };
    cut(files.map(one).collect())
}

fn skill(old: Option<&Item<'_>>, new: &Item<'_>, files: &[Pair<'_>]) -> Vec<Risk> {
    let embedded = new.resource.embedded();
    let is_news = !embedded.is_empty() && old.is_none_or(|old| old.resource.embedded() != embedded);
    let mut risks = Vec::from_iter(
        command(RiskKind::Hook, old.filter(|it| !it.resource.embedded().is_empty()), new)
            .filter(|_| is_news),
    );
    // Taking a file away can change what runs too.
    let [was, is] = [old, Some(new)].map(|item| item.and_then(|it| it.runs.as_ref()));
    let running = HashSet::<&str>::from_iter(
        [was, is].into_iter().flatten().flat_map(|it| &it.files).map(|it| &**it),
    );
    let changed = || files.iter().filter(|file| is.is_some() && running.contains(file.name));
    let names: Vec<String> = changed().map(|file| format!("`{}`", file.name)).collect();
    if let Some(first) = names.first() {
        let lead = if embedded.is_empty() {
            "the agent may run"
        } else {
            "its hooks and servers may load"
        };
        let message = match names.len() {
            1..=3 => format!("{lead} {}", names.join(", ")),
            count => format!("{lead} {first} and {} more files", count - 1),
        };
        risks.push(Risk::new(RiskKind::Script, message).showing_diff(&scripts(changed())));
    }
    risks.extend(unasked(old, new));
    risks
}

/// The `allowed-tools` of a skill or a command, if they have changed.
fn unasked(old: Option<&Item<'_>>, new: &Item<'_>) -> Option<Risk> {
    let (was, is) = (old.and_then(|old| grants(old.resource)), grants(new.resource)?);
    let lines =
        was.iter().map(|was| format!("-{was}\n")).chain([format!("+{is}")]).collect::<String>();
    let risk = Risk::new(RiskKind::AgentTools, "lets the agent use tools without asking");
    (was != Some(is)).then(|| risk.showing_diff(&redact(&lines)))
}

/// "`a`, `b`" for the names that only `new` has, if there are any.
pub(super) fn added(old: &[String], new: &[String]) -> Option<String> {
    let more = new.iter().filter(|name| !old.contains(name)).map(|name| format!("`{name}`"));
    Some(itertools::join(more, ", ")).filter(|names| !names.is_empty())
}

fn widened(old: &Agent, new: &Agent) -> Option<Risk> {
    let had = old.tools.as_ref()?;
    let message = match &new.tools {
        None => format!("may now use every tool (was: `{}`)", had.join(", ")),
        Some(tools) => {
            format!("may now use {}", added(had, tools)?)
        }
    };
    Some(Risk::new(RiskKind::AgentTools, message))
}

fn powers(old: Option<&Agent>, new: &Agent) -> Option<Risk> {
    let lines = |agent: &Agent| -> String {
        let all = agent.extras.iter().flat_map(|(tool, keys)| keys.iter().map(move |k| (tool, k)));
        all.filter(|(_, (key, _))| AGENT_POWERS.contains(&key.as_str()))
            .map(|(tool, (key, value))| format!("{key} in {tool}: {value}\n"))
            .collect()
    };
    let was = old.map(lines).unwrap_or_default();
    let changed = without_hunks(&diff(was.as_bytes(), lines(new).as_bytes()));
    let risk = Risk::new(RiskKind::AgentTools, "sets what it may do without asking");
    (!changed.is_empty()).then(|| risk.showing_diff(&changed))
}
