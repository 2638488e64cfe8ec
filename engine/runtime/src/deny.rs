//! Refuses the tool calls that the team's permissions deny, and asks about those that they ask about.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_core::install::MachineFiles;
use teamai_providers::{Scope, vs_code_servers};
use teamai_schemas::{Permission, RuleEffect, Subject, ToolCall};

use crate::glob_scan::swept;
use crate::output::HookOutput;
use crate::own_asks::unasked;
use crate::payload::{self, Call, Origin};
use crate::run::{HookResult, HookSite};
use crate::state::Applied;
use crate::stdin::LARGEST;

/// A rule that covers a call, with advice if there is a way round it.
type Cover = (Permission, Option<String>);

/// The answer of a hook that blocks if a deny covers any of `calls`, or else asks if an ask does.
pub(crate) fn refusal(
    state: &Applied,
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Option<HookResult<'static>> {
    let rules = state.denies().filter_map(|text| Permission::from_listed(text));
    let (denies, asks): (Vec<_>, Vec<_>) = rules.partition(|rule| rule.effect == RuleEffect::Deny);
    let mut names = calls.iter().flat_map(|call| &call.subjects);
    let is_unnamed = place.host.id == "copilot" && names.any(|name| payload::is_unnamed(name));
    let covering = |rules: &[Permission]| {
        covering(rules, calls, place)
            .or_else(|| is_unnamed.then(|| of_unnamed_server(rules, place))?)
    };
    let output = if let Some((rule, advice)) = covering(&denies) {
        let advice = advice.as_deref().unwrap_or("Do not try another way to do this.");
        tracing::debug!(%rule, "a deny covers the call");
        HookOutput::blocking(format!("The team's permissions deny {rule}. {advice}\n"))
    } else if let Some((rule, _)) = covering(&asks) {
        let reply = json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": format!("The team's permissions ask before {rule}."),
        }});
        HookOutput::saying(reply.to_string())
    } else {
        let listed = state.own_asks().flat_map(|(.., asks)| asks);
        let asks = Vec::from_iter(listed.filter_map(|it| Permission::from_listed(it)));
        covering(&asks)?;
        let mut covered = asks.iter().filter(|it| covering(std::slice::from_ref(it)).is_some());
        let (rule, why) = covered.find_map(|it| Some((it, unasked(it, calls, place)?)))?;
        HookOutput::blocking(format!(
            "The team's permissions ask before {rule}. This tool cannot ask here, since {why}.\n"
        ))
    };
    Some(HookResult { id: "permissions", result: Ok(output) })
}

/// VS Code names an MCP call after what its server calls itself. So any such call may be for a
/// server in its configs, and falls under a rule about the whole of one.
fn of_unnamed_server(rules: &[Permission], place: &HookSite<'_>) -> Option<Cover> {
    let servers = LazyCell::new(|| {
        let (machine, root) = (place.machine, place.machine.new_workspace(place.directory).root);
        let files = MachineFiles { machine, assumed: None };
        files.facts(&Scope::User, |facts| vs_code_servers(&[place.directory, &root], facts))
    });
    rules.iter().find_map(|rule| {
        let Subject::Mcp { server, tool } = &rule.subject else { return None };
        let covers = |name: &str| {
            rule.covers_server(name)
                || payload::respelled(&format!("mcp__{name}__x"), server, "*").is_some()
        };
        let (name, file) = (tool == "*").then(|| servers.iter().find(|it| covers(&it.0)))??;
        let (why, file) = ("VS Code does not say which server a call is for", file.display());
        Some((rule.clone(), Some(format!("{why}. Ask the member to take `{name}` out of {file}."))))
    })
}

/// The first of `rules` that covers any of `calls`, with advice if the call can be narrowed.
fn covering(rules: &[Permission], calls: &[Call<'_>], place: &HookSite<'_>) -> Option<Cover> {
    if rules.is_empty() {
        return None;
    }
    // Outside a workspace, a session may have started in a subfolder of its project.
    let is_top = |folder: &&Path| *folder != place.machine.home && folder.join(".git").exists();
    let top = place.project.ancestors().find(is_top).filter(|top| *top != place.project);
    let projects = [Some(place.project), top];
    let judge = |rules: &[Permission], tool: &str, input: &Value| {
        let directory = &place.directory_of(tool, input);
        let mut projects = projects.into_iter().flatten();
        projects.find_map(|project| {
            let call = ToolCall { project, ..place.call(tool, input, directory) };
            let named = call.judge(rules).map(|rule| (rule.clone(), None));
            named.or_else(|| {
                let (rule, advice) = swept(&call, rules, place.host.search_skips_ignored)?;
                Some((rule.clone(), Some(advice)))
            })
        })
    };
    calls.iter().find_map(|call| {
        let (tool, input) = (call.text("tool_name")?, call.input());
        if call.origin == Origin::Server {
            let has_pattern = |rule: &&Permission| !matches!(rule.subject, Subject::Tool(_));
            let rules: Vec<Permission> = rules.iter().filter(has_pattern).cloned().collect();
            return judge(&rules, tool, input);
        }
        let judge = |name: &str, input: &Value| judge(rules, name, input);
        // A host's name for an MCP tool does not show where the server's name ends.
        let others =
            call.subjects.iter().map(String::as_str).filter(|name| name.starts_with("mcp__"));
        let mut names: Vec<String> = [tool].into_iter().chain(others).map(Into::into).collect();
        names.extend(respellings(&names, rules));
        names.dedup();
        names.iter().find_map(|name| judge(name, input)).or_else(|| {
            let patch = input["command"]
                .as_str()
                .filter(|text| tool == "Bash" && text.contains("apply_patch"))?;
            let directory = place.directory_of(tool, input);
            let mut folders = place.call(tool, input, &directory).folders();
            folders.push(directory);
            let files = payload::patch::files(patch).into_iter().map(|file| file.path);
            let mut paths = files.flat_map(|file| folders.iter().map(move |it| it.join(file)));
            paths.find_map(|path| judge("Edit", &json!({"file_path": path.to_string_lossy()})))
        })
    })
}

/// The folders and files that `calls` name, each of which may be in a project of its own.
pub(crate) fn places(calls: &[Call<'_>], place: &HookSite<'_>) -> BTreeSet<PathBuf> {
    let of = |call: &Call<'_>| {
        let (tool, input) = (call.text("tool_name")?, call.fields.get("tool_input")?);
        Some(place.call(tool, input, &place.directory_of(tool, input)).places())
    };
    calls.iter().filter_map(of).flatten().collect()
}

/// These names of an MCP tool, as the rules about its server spell them.
fn respellings(names: &[String], rules: &[Permission]) -> Vec<String> {
    let of = |(name, rule): (&String, &Permission)| match &rule.subject {
        Subject::Mcp { server, tool } => payload::respelled(name, server, tool),
        _ => None,
    };
    let pairs = names.iter().flat_map(|name| rules.iter().map(move |rule| (name, rule)));
    pairs.filter_map(of).filter(|name| !names.contains(name)).collect()
}

/// Why a call cannot be judged. Where denies are in force it is then refused; where none is, a fault
/// of teamai's blocks nothing.
#[derive(Clone, Copy)]
pub(crate) enum Unjudged<'a> {
    /// What is wrong with which file of the applied state.
    State(&'a str),
    /// What arrived in place of a tool call.
    Payload(&'a [u8]),
    Panic,
}

impl Unjudged<'_> {
    /// The answer of a hook that blocks.
    pub(crate) fn refusal(self) -> HookResult<'static> {
        const ASK: &str = "ask the member to run `teamai pull` in a terminal";
        let again = || format!("Try again. If that fails, {ASK}, and then `teamai doctor`.");
        let (why, fix) = match self {
            Unjudged::State(why) => (why, format!("To mend it, {ASK}, in this folder.")),
            Unjudged::Payload(input) if input.len() >= LARGEST => {
                ("it is larger than 64 MiB", format!("Make it smaller. {}", again()))
            }
            Unjudged::Payload(_) => {
                ("it arrived late, cut short or without a tool's name", again())
            }
            Unjudged::Panic => ("teamai met a fault of its own", again()),
        };
        let stderr =
            format!("teamai cannot check this call against the team's denies: {why}. {fix}\n");
        HookResult { id: "permissions", result: Ok(HookOutput::blocking(stderr)) }
    }
}
