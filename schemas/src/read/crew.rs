//! Reads a crew's plan. It is run as written, so whatever is unclear in it is an error.

use super::check::{Field, choices, owned};
use super::page::quoted;
use crate::forms::crew as form;
use crate::{About, CrewPlan, CrewTask, Problem, Severity, Teammate};

const MOST_TEAMMATES: usize = 50;
const MOST_TASKS: usize = 2000;
/// Each is compared with every other.
const MOST_GLOBS: usize = 1000;

/// Says whether a path without wildcards stands for all that is under it.
type IsFolder<'a> = &'a dyn Fn(&str) -> bool;
/// Gives a path that two globs both match.
type Witness<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

pub fn read_crew_plan(
    path: &str,
    bytes: &[u8],
    is_folder: IsFolder<'_>,
    witness: Witness<'_>,
) -> Result<CrewPlan, Vec<Problem>> {
    let read = |root: Field<'_>| plan(root, is_folder, witness);
    let (plan, problems) = super::read_alone(path, bytes, About::Team, read);
    plan.filter(|_| problems.is_empty()).ok_or(problems)
}

fn plan(root: Field<'_>, is_folder: IsFolder<'_>, witness: Witness<'_>) -> Option<CrewPlan> {
    root.must_be_map("start the plan with `teammates:`, then give `tasks:`")?;
    if let Some(node) = root.get("version").filter(|it| it.text() != Some("1")) {
        let message = format!("this teamai reads only version {} of a plan", CrewPlan::VERSION);
        return node.refuse(message, "upgrade teamai, or write `version: 1`");
    }
    root.only_keys_of::<form::CrewPlan>(Severity::Error);
    let people = entries(root, "teammates", MOST_TEAMMATES);
    let (teammates, globs): (Vec<_>, Vec<_>) =
        people.iter().map(|&node| teammate(node, is_folder)).unzip();
    let names: Vec<&str> = teammates.iter().map(|it| it.name.as_str()).collect();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        // Each gets a folder, and some file systems ignore case.
        if names[..at].iter().any(|other| other.eq_ignore_ascii_case(name)) {
            people[at].error(format!("two teammates are called `{name}`"), "rename one");
        }
    }
    if globs.iter().map(Vec::len).sum::<usize>() > MOST_GLOBS {
        let message = format!("the teammates own more than {MOST_GLOBS} globs");
        people[0].error(message, "own folders, as in `api/**`");
    } else {
        overlaps(&teammates, &globs, witness);
    }
    let work = entries(root, "tasks", MOST_TASKS);
    let tasks = work.iter().map(|&node| task(node, &names)).collect();
    let plan = CrewPlan {
        goal: filled(root, "goal"),
        pattern: root.one_of("pattern", CrewPlan::PATTERNS),
        teammates,
        tasks,
    };
    if let (true, Err(fault)) = (plan.tasks.iter().all(|it| !it.id.is_empty()), plan.needs()) {
        let node = work[fault.step];
        node.get("needs").unwrap_or(node).error(fault.message, fault.help);
    }
    Some(plan)
}

/// The mappings of a list that must have some.
fn entries<'n>(root: Field<'n>, key: &str, most: usize) -> Vec<Field<'n>> {
    let items: Vec<_> = root.filled_list(key).collect();
    if let Some(list) = root.get(key).filter(|_| items.len() > most) {
        list.at_key().error(format!("there are more than {most} {key}"), "split the plan");
        return Vec::new();
    }
    items.into_iter().filter_map(|it| it.must_be_map("write it as `key: value` lines")).collect()
}

fn filled(map: Field<'_>, key: &str) -> Option<String> {
    map.optional(key).filter(|text| !text.trim().is_empty())
}

/// Empty if it is missing.
fn name(map: Field<'_>, key: &str) -> String {
    let Some((text, node)) = map.located(key) else { return String::new() };
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    if !is_plain || text.chars().count() > 64 {
        let help = "use up to 64 letters, digits, `_`, `.` and `-`, with a letter or digit first";
        node.error(format!("`{key}` cannot be {}", quoted(text)), help);
    }
    text.to_owned()
}

/// Also gives where each glob of `owns` is written.
fn teammate<'n>(map: Field<'n>, is_folder: IsFolder<'_>) -> (Teammate, Vec<Field<'n>>) {
    map.only_keys_of::<form::Teammate>(Severity::Error);
    let name = name(map, "name");
    if Teammate::RESERVED.contains(&name.to_lowercase().as_str()) {
        let message = format!("no teammate can be called `{name}`, which messages use");
        map.get("name").unwrap_or(map).error(message, "rename it");
    }
    let agent = filled(map, "agent");
    let role = match agent {
        Some(_) => filled(map, "role"),
        None => map.required("role").map(str::to_owned),
    };
    let globs = |key| -> (Vec<String>, Vec<Field<'_>>) {
        let written = map.names_of(key).into_iter();
        written.filter_map(|(text, at)| Some((glob(text, at, is_folder)?, at))).unzip()
    };
    let ((owns, places), (excludes, _)) = (globs("owns"), globs("excludes"));
    let teammate = Teammate {
        name,
        role: role.unwrap_or_default(),
        tool: map.one_of("tool", Teammate::TOOLS),
        agent,
        model: filled(map, "model"),
        owns,
        excludes,
        context: owned(map.names_of("context")),
        isolation: map.one_of("isolation", &["worktree"]),
        max_turns: map.positive("maxTurns", "write one, such as 20"),
        memory: map.one_of("memory", Teammate::MEMORIES),
        mcp_servers: map.limit("mcpServers").map(owned),
        mode: map.one_of("mode", Teammate::MODES),
    };
    (teammate, places)
}

/// In the one spelling that is matched: no `./`, no doubled `/`, and a folder with `/**`.
fn glob(text: &str, node: Field<'_>, is_folder: IsFolder<'_>) -> Option<String> {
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
    node.refuse(format!("{} {fault}", quoted(text)), help)
}

/// Reports the first overlap of each pair of teammates.
fn overlaps(teammates: &[Teammate], places: &[Vec<Field<'_>>], witness: Witness<'_>) {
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
            node.error(message, help);
        }
    }
}

fn task(map: Field<'_>, teammates: &[&str]) -> CrewTask {
    map.only_keys_of::<form::CrewTask>(Severity::Error);
    let (id, owner) = (name(map, "id"), map.names_of("owner"));
    // With no teammates at all, that is the one thing to say.
    let is_unknown = |name| !teammates.contains(name) && !teammates.is_empty();
    for (name, node) in owner.iter().filter(|(name, _)| is_unknown(name)) {
        let message = format!("the task `{id}` is for {}, who is no teammate", quoted(name));
        node.error(message, choices(name, teammates));
    }
    CrewTask {
        id,
        owner: owned(owner),
        prompt: map.required("prompt").unwrap_or_default().to_owned(),
        deliverable: filled(map, "deliverable"),
        needs: owned(map.names_of("needs")),
        check: filled(map, "check"),
    }
}
