//! Reads a crew's plan. It is run as written, so whatever is unclear in it is an error.

use super::check::{Check, choices, owned};
use super::node::Node;
use super::page::quoted;
use crate::forms::crew as form;
use crate::{About, CrewPlan, CrewTask, Problem, Teammate};

const MOST_TEAMMATES: usize = 50;
const MOST_TASKS: usize = 2000;
/// Each is compared with every other.
const MOST_GLOBS: usize = 1000;

/// `is_folder` says whether a path without wildcards stands for all that is under it, and
/// `witness` gives a path that two globs both match.
pub fn read_crew_plan(
    path: &str,
    bytes: &[u8],
    is_folder: &dyn Fn(&str) -> bool,
    witness: &dyn Fn(&str, &str) -> Option<String>,
) -> Result<CrewPlan, Vec<Problem>> {
    let read = |check: &mut Check<'_>, root: &Node| plan(check, root, is_folder, witness);
    let (plan, problems) = super::read_alone(path, bytes, About::Team, read);
    plan.filter(|_| problems.is_empty()).ok_or(problems)
}

fn plan(
    check: &mut Check<'_>,
    root: &Node,
    is_folder: &dyn Fn(&str) -> bool,
    witness: &dyn Fn(&str, &str) -> Option<String>,
) -> Option<CrewPlan> {
    if !check.is_map(root, "start the plan with `teammates:`, then give `tasks:`") {
        return None;
    }
    if let Some(node) = root.get("version").filter(|it| it.text() != Some("1")) {
        let message = format!("this teamai reads only version {} of a plan", CrewPlan::VERSION);
        check.error(node, message, "upgrade teamai, or write `version: 1`");
        return None;
    }
    check.only_keys_of::<form::Plan>(root);
    let people = entries(check, root, "teammates", MOST_TEAMMATES);
    let (teammates, globs): (Vec<_>, Vec<_>) =
        people.iter().map(|node| teammate(check, node, is_folder)).unzip();
    let names: Vec<&str> = teammates.iter().map(|it| it.name.as_str()).collect();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        // Each gets a folder, and some file systems ignore case.
        if names[..at].iter().any(|other| other.eq_ignore_ascii_case(name)) {
            check.error(people[at], format!("two teammates are called `{name}`"), "rename one");
        }
    }
    if globs.iter().map(Vec::len).sum::<usize>() > MOST_GLOBS {
        let message = format!("the teammates own more than {MOST_GLOBS} globs");
        check.error(people[0], message, "own folders, as in `api/**`");
    } else {
        overlaps(check, &teammates, &globs, witness);
    }
    let work = entries(check, root, "tasks", MOST_TASKS);
    let tasks = work.iter().map(|node| task(check, node, &names)).collect();
    let plan = CrewPlan {
        goal: filled(check, root, "goal"),
        pattern: check.one_of(root, "pattern", CrewPlan::PATTERNS),
        teammates,
        tasks,
    };
    if let (true, Err(fault)) = (plan.tasks.iter().all(|it| !it.id.is_empty()), plan.needs()) {
        let node = work[fault.step];
        check.error(node.get("needs").unwrap_or(node), fault.message, fault.help);
    }
    Some(plan)
}

/// The mappings of a list that must have some.
fn entries<'n>(check: &mut Check<'_>, root: &'n Node, key: &str, most: usize) -> Vec<&'n Node> {
    let items = check.filled_list(root, key);
    if let Some(list) = root.get(key).filter(|_| items.len() > most) {
        check.error(list.at_key(), format!("there are more than {most} {key}"), "split the plan");
        return Vec::new();
    }
    check.maps(items, "write it as `key: value` lines")
}

fn filled(check: &mut Check<'_>, map: &Node, key: &str) -> Option<String> {
    check.optional(map, key).filter(|text| !text.trim().is_empty())
}

/// Empty if it is missing.
fn name(check: &mut Check<'_>, map: &Node, key: &str) -> String {
    let Some((text, node)) = check.located(map, key) else { return String::new() };
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    if !is_plain || text.chars().count() > 64 {
        let help = "use up to 64 letters, digits, `_`, `.` and `-`, with a letter or digit first";
        check.error(node, format!("`{key}` cannot be {}", quoted(text)), help);
    }
    text.to_owned()
}

/// Also gives where each glob of `owns` is written.
fn teammate<'n>(
    check: &mut Check<'_>,
    map: &'n Node,
    is_folder: &dyn Fn(&str) -> bool,
) -> (Teammate, Vec<&'n Node>) {
    check.only_keys_of::<form::Teammate>(map);
    let name = name(check, map, "name");
    if Teammate::RESERVED.contains(&name.to_lowercase().as_str()) {
        let message = format!("no teammate can be called `{name}`, which messages use");
        check.error(map.get("name").unwrap_or(map), message, "rename it");
    }
    let agent = filled(check, map, "agent");
    let role = match agent {
        Some(_) => filled(check, map, "role"),
        None => check.required(map, "role").map(str::to_owned),
    };
    let mut globs = |key| -> (Vec<String>, Vec<&Node>) {
        let written = check.names_of(map, key).into_iter();
        written.filter_map(|(text, at)| Some((glob(check, text, at, is_folder)?, at))).unzip()
    };
    let ((owns, places), (excludes, _)) = (globs("owns"), globs("excludes"));
    let teammate = Teammate {
        name,
        role: role.unwrap_or_default(),
        tool: check.one_of(map, "tool", Teammate::TOOLS),
        agent,
        model: filled(check, map, "model"),
        owns,
        excludes,
        context: owned(check.names_of(map, "context")),
        isolation: check.one_of(map, "isolation", &["worktree"]),
        max_turns: check.positive(map, "maxTurns", "write one, such as 20"),
        memory: check.one_of(map, "memory", Teammate::MEMORIES),
        mcp_servers: check.limit(map, "mcpServers").map(owned),
        mode: check.one_of(map, "mode", Teammate::MODES),
    };
    (teammate, places)
}

/// In the one spelling that is matched: no `./`, no doubled `/`, and a folder with `/**`.
fn glob(
    check: &mut Check<'_>,
    text: &str,
    node: &Node,
    is_folder: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let mut parts: Vec<&str> = text.split('/').filter(|it| !["", "."].contains(it)).collect();
    let (fault, help) = if text.starts_with(['/', '~']) || parts.contains(&"..") {
        ("leaves the project".to_owned(), "write it from the project's root, as in `api/**`")
    } else if text.starts_with('!') {
        ("is a negation".to_owned(), "put it under `excludes`, without the `!`")
    } else if text.split('\\').skip(1).any(|it| !it.starts_with(['[', ']', '{', '}', '?'])) {
        ("has a backslash".to_owned(), "separate folders with `/`, on every system")
    } else if text.len() > 1000 {
        ("is too long".to_owned(), "shorten it to 1000 bytes")
    } else {
        let is_whole = text.ends_with('/') || parts.is_empty() || is_folder(&parts.join("/"));
        if is_whole && parts.last() != Some(&"**") {
            parts.push("**");
        }
        // In a folder that exists, such as Next.js's `app/[id]`, brackets are no wildcard.
        let spelled = |(at, part): (usize, &&str)| {
            let is_literal = part.contains('[') && is_folder(&parts[..=at].join("/"));
            if is_literal { part.replace('[', "\\[").replace(']', "\\]") } else { part.to_string() }
        };
        let parts: Vec<String> = parts.iter().enumerate().map(spelled).collect();
        match Teammate::glob(&parts.join("/")) {
            Ok(glob) => return Some(glob.glob().to_owned()),
            Err(error) => (format!("is no glob: {}", error.kind()), "write it as in `api/**/*.rs`"),
        }
    };
    check.error(node, format!("{} {fault}", quoted(text)), help);
    None
}

/// Reports the first overlap of each pair of teammates.
fn overlaps(
    check: &mut Check<'_>,
    teammates: &[Teammate],
    places: &[Vec<&Node>],
    witness: &dyn Fn(&str, &str) -> Option<String>,
) {
    for (at, second) in teammates.iter().enumerate() {
        for first in &teammates[..at] {
            let own = second.owns.iter().zip(&places[at]);
            let found = own.filter(|(b, _)| !first.excludes.contains(b)).find_map(|(b, node)| {
                let mut others = first.owns.iter().filter(|a| !second.excludes.contains(a));
                others.find_map(|a| Some((a, b, *node, witness(a, b)?)))
            });
            let Some((a, b, node, path)) = found else { continue };
            let (one, other) = (&first.name, &second.name);
            let message = format!(
                "`{one}` owns `{a}` and `{other}` owns `{b}`, which overlap: both match `{path}`"
            );
            let help = "narrow one of them, or list the narrower under the other's `excludes`";
            check.error(node, message, help);
        }
    }
}

fn task(check: &mut Check<'_>, map: &Node, teammates: &[&str]) -> CrewTask {
    check.only_keys_of::<form::Task>(map);
    let (id, owner) = (name(check, map, "id"), check.names_of(map, "owner"));
    // With no teammates at all, that is the one thing to say.
    let is_unknown = |name| !teammates.contains(name) && !teammates.is_empty();
    for (name, node) in owner.iter().filter(|(name, _)| is_unknown(name)) {
        let message = format!("the task `{id}` is for {}, who is no teammate", quoted(name));
        check.error(*node, message, choices(name, teammates));
    }
    CrewTask {
        id,
        owner: owned(owner),
        prompt: check.required(map, "prompt").unwrap_or_default().to_owned(),
        deliverable: filled(check, map, "deliverable"),
        needs: owned(check.names_of(map, "needs")),
        check: filled(check, map, "check"),
    }
}
