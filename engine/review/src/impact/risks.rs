//! Finds what a reviewer must not miss in one resource that arrives or changes.

use std::collections::{BTreeSet, HashSet};

use teamai_core::graph::{ROUTING, host_of, is_listed, origin_of};
use teamai_plans::{Risk, RiskKind, diff};
use teamai_schemas::{Agent, Body, Effect, Kind, Transport, hidden_characters, redact};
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
    match (&new.resource.body, &new.filled) {
        (Body::Hook(_), _) => risks.extend(command(RiskKind::Hook, old, new)),
        (_, Filled::Server(server)) => match &server.transport {
            Transport::Stdio { .. } => risks.extend(command(RiskKind::McpCommand, old, new)),
            remote => risks.extend(host(old, remote)),
        },
        (Body::Script { .. }, _) => {
            let hooks = new.side.team.resources.iter().map(|hook| &hook.address).filter(|hook| {
                hook.kind() == Kind::Hook && new.side.graph.required_by(hook).contains(address)
            });
            let hooks: BTreeSet<String> = hooks.map(|hook| format!("`{hook}`")).collect();
            let message = match Vec::from_iter(hooks).join(", ") {
                hooks if hooks.is_empty() => "a script for hooks to call".to_owned(),
                hooks => format!("called by {hooks}"),
            };
            risks.push(Risk::new(RiskKind::Script, message).showing_diff(&scripts(files.iter())));
        }
        (Body::Workflow(_), _) => risks.extend(command(RiskKind::Workflow, old, new)),
        (Body::Skill(_), _) => risks.extend(skill(new, files)),
        (Body::Agent(agent), _) => {
            risks.extend(changed_code(old, new));
            if let Some(Body::Agent(before)) = old.map(|old| &old.resource.body) {
                risks.extend(widened(before, agent));
            }
            risks.extend(powers(old, agent));
        }
        (Body::Command(_), _) => {
            risks.extend(changed_code(old, new));
            risks.extend(files.first().and_then(unasked));
        }
        (Body::Permission(rule), _) if rule.effect == Effect::Allow && old.is_none() => {
            risks.push(Risk::new(RiskKind::Policy, "agents may do this without asking"));
        }
        (&Body::Limit(limit, value), _) => {
            let was = match old.map(|old| &old.resource.body) {
                Some(Body::Limit(_, was)) => Some(*was),
                _ => limit.is_switch().then_some(0),
            };
            risks.extend(was.filter(|was| *was < value).map(|was| {
                let (was, now) = (limit.show(was), limit.show(value));
                let message = format!("loosens teamai's own agent from `{was}` to `{now}`");
                Risk::new(RiskKind::Policy, message)
            }));
        }
        (Body::MaxMode(mode), _) => {
            if let Some(Body::MaxMode(was)) = old.map(|old| &old.resource.body)
                && was < mode
            {
                let message =
                    format!("raises the highest mode from `{}` to `{}`", was.name(), mode.name());
                risks.push(Risk::new(RiskKind::Policy, message));
            }
        }
        (Body::Variable(_), _) if new.runs.is_some() => {
            risks.push(with_text(Risk::new(RiskKind::Env, "decides which code runs")));
        }
        (Body::Variable(_), _) if is_listed(address.name(), ROUTING) => {
            risks.push(with_text(Risk::new(RiskKind::Policy, "decides where traffic goes")));
        }
        (Body::Profile(profile), _) => risks.extend(gateway(old, &profile.base_url)),
        (Body::Package(_), _) => {
            risks.push(with_text(Risk::new(RiskKind::Package, "installed by `teamai packages`")));
        }
        _ => {}
    }
    risks
}

/// The risk in a resource that no longer reaches its audience.
pub(super) fn of_removal(old: &Item<'_>) -> Option<Risk> {
    let message = match &old.resource.body {
        Body::Permission(rule) if rule.effect == Effect::Deny => "is no longer refused",
        Body::Permission(rule) if rule.effect == Effect::Ask => "no longer needs confirmation",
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
            let marked = |mark, text: &str| -> String {
                text.lines().map(|line| format!("{mark}{line}\n")).collect()
            };
            risk.showing_diff(&(marked('-', &was.what) + &marked('+', &runs.what)))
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
    let before = old.and_then(|old| match &old.filled {
        Filled::Server(server) => Some(&server.transport),
        _ => None,
    });
    let was = match before {
        Some(Transport::Remote { url, .. }) => Some(url),
        _ => None,
    };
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

fn gateway(old: Option<&Item<'_>>, url: &str) -> Option<Risk> {
    let was = match old.map(|old| &old.resource.body) {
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

fn widened(old: &Agent, new: &Agent) -> Option<Risk> {
    let had = old.tools.as_ref()?;
    let message = match &new.tools {
        None => format!("may now use every tool (was: `{}`)", had.join(", ")),
        Some(tools) => {
            let more: Vec<&str> =
                tools.iter().filter(|tool| !had.contains(tool)).map(String::as_str).collect();
            more.first()?;
            format!("may now use `{}`", more.join("`, `"))
        }
    };
    Some(Risk::new(RiskKind::AgentTools, message))
}

fn powers(old: Option<&Item<'_>>, new: &Agent) -> Option<Risk> {
    let lines = |agent: &Agent| -> String {
        let all = agent.extras.iter().flat_map(|(tool, keys)| keys.iter().map(move |k| (tool, k)));
        all.filter(|(_, (key, _))| AGENT_POWERS.contains(&key.as_str()))
            .map(|(tool, (key, value))| format!("{key} in {tool}: {value}\n"))
            .collect()
    };
    let was = match old.map(|old| &old.resource.body) {
        Some(Body::Agent(old)) => lines(old),
        _ => String::new(),
    };
    let changed = without_hunks(&diff(was.as_bytes(), lines(new).as_bytes()));
    let risk = Risk::new(RiskKind::AgentTools, "sets what it may do without asking");
    (!changed.is_empty()).then(|| risk.showing_diff(&changed))
}

/// Characters that a reviewer cannot see and a model can, on the lines that are new.
fn hidden_text(item: &Item<'_>, files: &[Pair<'_>]) -> Option<Risk> {
    const SHOWN: usize = 5;
    let (mut characters, mut count, mut lines) = (BTreeSet::new(), 0, Vec::new());
    let name = item.resource.address.name();
    for (_, found) in hidden_characters(name) {
        characters.insert(found);
        count += 1;
    }
    lines.extend((count > 0).then(|| format!("its name: {name}")));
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
            characters.extend(found.iter().map(|(_, character)| *character));
            count += found.len();
            if lines.len() < SHOWN {
                let masked = redact(line);
                let start = masked.floor_char_boundary(first.saturating_sub(60));
                let part: String = masked[start..].chars().take(120).collect();
                let place = if file.name.is_empty() { "line " } else { &format!("{}:", file.name) };
                lines.push(format!("{place}{}: {part}", index + 1));
            }
        }
    }
    let codes: Vec<String> =
        characters.iter().take(4).map(|c| format!("`U+{:04X}`", *c as u32)).collect();
    let more = if characters.len() > codes.len() { " and others" } else { "" };
    let noun = if count == 1 { "character" } else { "characters" };
    let message = format!("has {count} hidden {noun}: {}{more}", codes.join(", "));
    (count > 0).then(|| Risk::new(RiskKind::HiddenText, message).showing(&lines.join("\n")))
}
