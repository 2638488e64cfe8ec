//! Finds what a reviewer must not miss in one resource that arrives or changes.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use teamai_core::graph::{ROUTING, host_of, is_listed, origin_of};
use teamai_plans::{Risk, RiskKind, diff};
use teamai_schemas::{Agent, Body, Kind, RuleEffect, Transport, hidden_characters, redact};
use teamai_secrets::decode;

use super::effect::cut;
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
    let mut risks = Vec::from_iter(hidden_text(new, files));
    let address = &new.resource.address;
    // The whole of a short text, or on an update the lines that change.
    let with_text = |risk: Risk| match (old, files.first()) {
        (None, Some(file)) => risk.showing(&redact(&String::from_utf8_lossy(file.bytes(1)))),
        (Some(_), Some(file)) => risk.showing_diff(&without_hunks(&file.diff())),
        (_, None) => risk,
    };
    let policy = |message: String| Risk::new(RiskKind::Policy, message);
    match (old.map(|old| &old.resource.body), &new.resource.body) {
        (_, Body::Hook(_)) => risks.extend(command(RiskKind::Hook, old, new)),
        _ if let Filled::Server(server) = &new.filled => match &server.transport {
            Transport::Stdio { .. } => risks.extend(command(RiskKind::McpCommand, old, new)),
            remote => risks.extend(host(old, remote)),
        },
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
        (_, Body::Skill(_)) => risks.extend(skill(new, files)),
        (was, Body::Agent(agent)) => {
            let was = if let Some(Body::Agent(was)) = was { Some(was) } else { None };
            risks.extend(changed_code(old, new));
            risks.extend(was.and_then(|was| widened(was, agent)));
            risks.extend(powers(was, agent));
        }
        (_, Body::Command(_)) => {
            risks.extend(changed_code(old, new));
            risks.extend(files.first().and_then(unasked));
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
        Body::MaxMode(_) => "members may use any permission mode",
        _ => return None,
    };
    Some(Risk::new(RiskKind::Policy, message))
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

/// What an agent or a slash command runs, if that has changed.
fn changed_code(old: Option<&Item<'_>>, new: &Item<'_>) -> Option<Risk> {
    let version = |item: &Item<'_>| item.runs.as_ref().map(|runs| runs.version);
    command(RiskKind::Script, old, new).filter(|_| old.and_then(version) != version(new))
}

fn host(old: Option<&Item<'_>>, new: &Transport) -> Option<Risk> {
    let Transport::Remote { url, .. } = new else { return None };
    let before = match old.map(|old| &old.filled) {
        Some(Filled::Server(server)) => Some(&server.transport),
        _ => None,
    };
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

fn scripts<'a>(files: impl Iterator<Item = &'a Pair<'a>>) -> String {
    let one = |file: &Pair<'_>| match file.name {
        "" => file.diff(),
        name => format!("=== {name}\n{}", file.diff()),
    };
    cut(files.map(one).collect())
}

fn skill(new: &Item<'_>, files: &[Pair<'_>]) -> Vec<Risk> {
    let mut risks = Vec::new();
    let running = new.runs.as_ref().map_or(&[][..], |runs| &runs.files);
    let changed = || files.iter().filter(|file| running.iter().any(|name| name == file.name));
    let names: Vec<String> = changed().map(|file| format!("`{}`", file.name)).collect();
    if let Some(first) = names.first() {
        let message = match names.len() {
            1..=3 => format!("the agent may run {}", names.join(", ")),
            count => format!("the agent may run {first} and {} more scripts", count - 1),
        };
        risks.push(Risk::new(RiskKind::Script, message).showing_diff(&scripts(changed())));
    }
    risks.extend(files.iter().find(|file| file.name == "SKILL.md").and_then(unasked));
    risks
}

fn unasked(file: &Pair<'_>) -> Option<Risk> {
    let [was, is] = [0, 1].map(|at| allowed_tools(&String::from_utf8_lossy(file.bytes(at))));
    (!is.is_empty() && was != is).then(|| {
        Risk::new(RiskKind::AgentTools, "lets the agent use tools without asking")
            .showing_diff(&without_hunks(&diff(was.as_bytes(), is.as_bytes())))
    })
}

/// The lines of `allowed-tools:` in the frontmatter of a skill or a command.
fn allowed_tools(text: &str) -> String {
    let head = text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    let starts =
        |line: &&str| line.trim_start_matches(['"', '\'', ' ']).starts_with("allowed-tools");
    let mut lines = head.skip_while(|line| !starts(line));
    let first = lines.next();
    let rest = lines.take_while(|line| line.starts_with([' ', '\t', '-']));
    first.into_iter().chain(rest).map(|line| format!("{line}\n")).collect()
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

/// Characters that a reviewer cannot see and a model can, on the lines that are new.
fn hidden_text(item: &Item<'_>, files: &[Pair<'_>]) -> Option<Risk> {
    const SHOWN: usize = 5;
    let name = item.resource.address.name();
    let mut hidden = hidden_characters(name);
    let mut lines = Vec::from_iter(hidden.first().map(|_| format!("its name: {name}")));
    for file in files {
        let (text, false) = decode(file.bytes(1)) else { continue };
        if text.is_ascii() || text.contains('\0') {
            continue;
        }
        let before = decode(file.bytes(0)).0;
        let known: HashSet<&str> = before.lines().collect();
        for (index, line) in text.lines().enumerate() {
            // The space keeps a mark at the start of a line from passing as a byte order mark.
            let found = hidden_characters(&format!(" {line}"));
            let Some(&(first, _)) = found.first().filter(|_| !known.contains(line)) else {
                continue;
            };
            hidden.extend(found);
            if lines.len() < SHOWN {
                let masked = redact(line);
                let start = masked.floor_char_boundary(first.saturating_sub(60));
                let part: String = masked[start..].chars().take(120).collect();
                let place = if file.name.is_empty() { "line " } else { &format!("{}:", file.name) };
                lines.push(format!("{place}{}: {part}", index + 1));
            }
        }
    }
    let (count, kinds) = (hidden.len(), BTreeSet::from_iter(hidden.iter().map(|it| it.1)));
    let codes = kinds.iter().take(4).map(|c| format!("`U+{:04X}`", *c as u32)).join(", ");
    let more = if kinds.len() > 4 { " and others" } else { "" };
    let noun = if count == 1 { "character" } else { "characters" };
    let message = format!("has {count} hidden {noun}: {codes}{more}");
    (count > 0).then(|| Risk::new(RiskKind::HiddenText, message).showing(&lines.join("\n")))
}
