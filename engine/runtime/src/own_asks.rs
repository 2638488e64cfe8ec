//! Decides whether a tool that cannot ask through a hook will ask by a rule of its own.
//!
//! It does only if it loaded the rule when it started, is in a mode that asks, and can see the match.
//! Any other call under such an ask is refused.

use std::io;
use std::path::Path;

use serde_json::{Value, json};
use teamai_base::real_path;
use teamai_core::install::MachineFiles;
use teamai_providers::{EnforcedBy, Facts, Scope, enforcement};
use teamai_schemas::{Address, Body, Kind, Permission, Resource, Source, Subject};

use crate::bookmark::Bookmark;
use crate::payload::{Call, Origin};
use crate::run::HookSite;
use crate::state::Applied;

/// The asks that the tool has loaded. `None` until that is known.
type Loaded = Bookmark<Option<Vec<String>>>;
const READER: &str = "asks";

/// At a session's start, notes which asks are in the files that the tool has just read. That comes
/// before the pull, which may add more.
pub(crate) fn note_loaded(
    state: &Applied,
    call: &Call<'_>,
    place: &HookSite<'_>,
) -> io::Result<()> {
    if state.own_asks().next().is_none() {
        return Ok(());
    }
    let start = real_path(place.host.project(place.machine).unwrap_or(place.directory));
    let of_folder = format!("{} in {}", place.host.id, start.display());
    let folder = Loaded::of_session(place.machine, &of_folder, READER)?;
    let (Some(mut folder), Some(mut session)) =
        (folder, Loaded::open(place.machine, call, READER)?)
    else {
        return Ok(());
    };
    let is_set = |key| call.fields.get(key) == Some(&Value::Bool(true));
    // A further session of a running tool has the rules with which the tool last started here.
    if is_set("repeat")
        || is_set("reused")
        || matches!(call.text("source"), Some("clear" | "compact"))
    {
        session.notes.get_or_insert_with(|| folder.notes.take().unwrap_or_default());
        return session.save();
    }
    let loaded = state.own_asks().flat_map(|scope| in_files(scope, &start, place));
    session.notes = Some(loaded.collect());
    folder.notes = session.notes.clone();
    folder.save().and(session.save())
}

/// Those of one scope's asks that are in a file which a session in `start` loads.
fn in_files(
    (data, root, asks): (&Path, Option<&Path>, &[String]),
    start: &Path,
    HookSite { machine, host, .. }: &HookSite<'_>,
) -> Vec<String> {
    let resource = |listed: &String| {
        let (address, identity) = (Address::new(Kind::Permission, listed), listed.clone());
        let body = Body::Permission(Permission::from_listed(listed)?);
        Some(Resource { address, identity, namespace: None, source: Source::file(""), body })
    };
    let resources = Vec::from_iter(asks.iter().filter_map(resource));
    let project = |root: &Path| Scope::Workspace {
        root: root.to_owned(),
        main: machine.workspace_at(root).main,
    };
    let scope = root.map_or(Scope::User, project);
    let rows = MachineFiles { machine, assumed: None }.facts(&scope, |facts| {
        enforcement(
            &Vec::from_iter(&resources),
            &Facts { tools: &[host.id], data, ..*facts },
            start,
        )
    });
    let rows = rows.into_values().flatten();
    let enforced = rows.filter(|it| it.standing == EnforcedBy::Enforced && it.in_place);
    enforced.map(|it| it.rule.listed()).collect()
}

/// Why the tool would make these calls without asking, though `rule` covers them, and what to do.
pub(crate) fn unasked(
    rule: &Permission,
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Option<&'static str> {
    let first = calls.first()?;
    let loaded = Loaded::peek(place.machine, first, READER).flatten();
    let is_shell = first.text("tool_name") == Some("Bash");
    let mode_asks = match first.text("permission_mode") {
        None | Some("default" | "plan") => true,
        Some("acceptEdits" | "auto_edit") => is_shell,
        Some(_) => false,
    };
    if !loaded.is_some_and(|all| all.contains(&rule.listed())) {
        Some(
            "it had not loaded that rule when this session began. Leave the call to the member; `teamai doctor` says more",
        )
    } else if !mode_asks {
        Some("its mode approves calls without asking. Leave the call to the member")
    } else if !calls.iter().all(|call| is_seen(rule, call, place)) {
        Some(
            "its own rule would miss the call in this form. Make it plainly, with no variable, wrapper or redirection",
        )
    } else {
        None
    }
}

/// Whether a tool's own matching finds what the dispatcher does. All know a command by its start.
fn is_seen(rule: &Permission, call: &Call<'_>, place: &HookSite<'_>) -> bool {
    let tool = call.text("tool_name").unwrap_or_default();
    let covers = |input: &Value| {
        place.call(tool, input, place.directory).judge(std::slice::from_ref(rule)).is_some()
    };
    match (&rule.subject, call.input()["command"].as_str().filter(|_| tool == "Bash")) {
        _ if call.origin != Origin::Host => !covers(call.input()),
        (Subject::Command(pattern), Some(line)) => {
            let start = pattern.split('*').next().unwrap_or_default().trim_end();
            let is_seen =
                |it: &&str| it.trim_start().starts_with(start) || !covers(&json!({"command": it}));
            plain_commands(line).is_some_and(|all| all.iter().all(is_seen))
        }
        (Subject::Tool(name), Some(_)) => name == "Bash",
        (_, command) => command.is_none(),
    }
}

/// The commands of a list or a pipe. `None` if it has anything but words and quoted text.
fn plain_commands(line: &str) -> Option<Vec<&str>> {
    let (mut commands, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in line.char_indices() {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`' | '\\') => return None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '<' | '>' | '(' | ')' | '{' | '}' | '*' | '?' | '\n') => return None,
            (None, '&') if !line[..at].ends_with('&') && !line[at..].starts_with("&&") => {
                return None;
            }
            (None, '&' | '|' | ';') => {
                commands.push(&line[std::mem::replace(&mut start, at + 1)..at])
            }
            (None, _) => {}
        }
    }
    commands.push(&line[start..]);
    // One variable before any command makes Codex take the whole line for one.
    let sets_variable =
        |it: &&str| it.split_whitespace().next().is_some_and(|word| word.contains('='));
    (!commands.iter().any(sets_variable)).then_some(commands)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_line_has_only_words_and_quoted_text() {
        let line = "cd a && git commit -m 'fix ($x); y' --tag=\"a b\" | tee";
        assert_eq!(
            plain_commands(line).unwrap(),
            ["cd a ", "", " git commit -m 'fix ($x); y' --tag=\"a b\" ", " tee"]
        );
        for line in
            ["a 2>/dev/null", "CI=1 a", "a; B=1 c", "a \"$b\"", "(a)", "a &", "a *.rs", "a\nb"]
        {
            assert_eq!(plain_commands(line), None, "{line}");
        }
    }
}
