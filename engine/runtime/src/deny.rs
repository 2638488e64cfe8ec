//! Refuses the tool calls that the team's permissions deny, and asks about those that they ask about.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_base::real_path;
use teamai_core::install::MachineFiles;
use teamai_providers::gates::rules_unread;
use teamai_providers::{Scope, provider, vs_code_servers};
use teamai_schemas::{Effect, Permission, Subject, ToolCall};

use crate::glob_scan::swept;
use crate::host::Host;
use crate::output::HookOutput;
use crate::payload::{self, Call, Origin};
use crate::run::{HookResult, HookSite};
use crate::state::Applied;
use crate::stdin::LARGEST;

/// The answer of a hook that blocks if a deny covers any of `calls`, or else asks if an ask does.
pub(crate) fn refusal(
    state: &Applied,
    host: Host,
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Option<HookResult<'static>> {
    let rules = state.denies().filter_map(|text| Permission::from_listed(text));
    let (denies, asks): (Vec<_>, Vec<_>) = rules.partition(|rule| rule.effect == Effect::Deny);
    let covering = |rules: &[Permission]| {
        covering(rules, host, calls, place).or_else(|| of_unnamed_server(rules, host, calls, place))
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
        state.own_asks().find_map(|(root, asks)| {
            let asks = Vec::from_iter(asks.iter().filter_map(|it| Permission::from_listed(it)));
            let ((rule, _), why) = (covering(&asks)?, unread(root, host, place)?);
            Some(HookOutput::blocking(format!(
                "The team's permissions ask before {rule}. This tool cannot ask here, since {why}. \
                 Leave the call to the member.\n"
            )))
        })?
    };
    Some(HookResult { id: "permissions", result: Ok(output) })
}

/// Why this session has not loaded the tool's own rules in the project at `root`.
fn unread(
    root: &Path,
    host: Host,
    HookSite { machine, directory, .. }: &HookSite<'_>,
) -> Option<&'static str> {
    let (tool, start) =
        (provider(host.id())?, real_path(host.project(machine).unwrap_or(directory)));
    let scope = Scope::Workspace { root: root.to_owned(), main: machine.workspace_at(root).main };
    MachineFiles { machine, assumed: None }.facts(&scope, |facts| rules_unread(tool, facts, &start))
}

/// VS Code names an MCP call after what its server calls itself. So a call that names none of the
/// servers in its configs may be any one's, and falls under a rule about the whole of one.
fn of_unnamed_server(
    rules: &[Permission],
    host: Host,
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Option<(Permission, Option<String>)> {
    let is_mcp = |call: &&Call<'_>| {
        call.origin == Origin::Host && call.subjects.iter().any(|it| payload::is_unnamed(it))
    };
    let call = calls.iter().find(is_mcp).filter(|_| host.id() == "copilot")?;
    let root = place.machine.new_workspace(place.directory).root;
    let servers = LazyCell::new(|| {
        let files = MachineFiles { machine: place.machine, assumed: None };
        files.facts(&Scope::User, |facts| vs_code_servers(&[place.directory, &root], facts))
    });
    let names =
        |server: &str| call.subjects.iter().any(|it| payload::respelled(it, server, "*").is_some());
    rules.iter().find_map(|rule| {
        let Subject::Mcp { server, tool } = &rule.subject else { return None };
        let covers = |name: &str| {
            let tool = format!("mcp__{name}__x");
            let call = tool_call(&tool, &Value::Null, place.directory, place);
            call.judge(std::slice::from_ref(rule)).is_some() || payload::respelled(&tool, server, "*").is_some()
        };
        let (name, file) = (tool == "*").then(|| servers.iter().find(|it| covers(&it.0)))??;
        let advice = format!(
            "VS Code does not say which server this call is for. Ask the member to take `{name}` out of {}.",
            file.display()
        );
        (!servers.iter().any(|it| names(&it.0))).then(|| (rule.clone(), Some(advice)))
    })
}

/// The first of `rules` that covers any of `calls`, with advice if the call can be narrowed.
fn covering(
    rules: &[Permission],
    host: Host,
    calls: &[Call<'_>],
    place: &HookSite<'_>,
) -> Option<(Permission, Option<String>)> {
    if rules.is_empty() {
        return None;
    }
    // Outside a workspace, a session may have started in a subfolder of its project.
    let is_top = |folder: &&Path| *folder != place.machine.home && folder.join(".git").exists();
    let top = place.project.ancestors().find(is_top).filter(|top| *top != place.project);
    let projects = [Some(place.project), top];
    let judge = |rules: &[Permission], tool: &str, input: &Value| {
        let directory = &directory_of(tool, input, place);
        let mut projects = projects.into_iter().flatten();
        projects.find_map(|project| {
            let call = ToolCall { project, ..tool_call(tool, input, directory, place) };
            let named = call.judge(rules).map(|rule| (rule.clone(), None));
            named.or_else(|| {
                let (rule, advice) = swept(&call, rules, host.search_skips_ignored)?;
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
            let directory = directory_of(tool, input, place);
            let mut folders = tool_call(tool, input, &directory, place).folders();
            folders.push(directory);
            let files = payload::patched(patch);
            let mut paths = files.flat_map(|file| folders.iter().map(move |it| it.join(file)));
            paths.find_map(|path| judge("Edit", &json!({"file_path": path.to_string_lossy()})))
        })
    })
}

/// The folders and files that `calls` name, each of which may be in a project of its own.
pub(crate) fn places(calls: &[Call<'_>], place: &HookSite<'_>) -> BTreeSet<PathBuf> {
    let of = |call: &Call<'_>| {
        let (tool, input) = (call.text("tool_name")?, call.fields.get("tool_input")?);
        Some(tool_call(tool, input, &directory_of(tool, input, place), place).places())
    };
    calls.iter().filter_map(of).flatten().collect()
}

fn directory_of(tool: &str, input: &Value, place: &HookSite<'_>) -> PathBuf {
    let own = ["workdir", "dir_path", "cwd"].into_iter().find_map(|key| input[key].as_str());
    place.directory.join(own.filter(|_| tool == "Bash").unwrap_or_default())
}

fn tool_call<'a>(
    tool: &'a str,
    input: &'a Value,
    directory: &'a Path,
    place: &HookSite<'a>,
) -> ToolCall<'a> {
    let (project, home) = (place.project, &place.machine.home);
    ToolCall { tool, input, directory, project, home, real: &real_path }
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
