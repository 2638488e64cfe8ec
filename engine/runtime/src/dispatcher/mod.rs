//! Answers one call from a tool: finds the scope, runs what applies there, and words the reply.

use std::path::{Path, PathBuf};
use std::time::Instant;

use teamai_core::Machine;
use teamai_schemas::Event;

use crate::builtin::Builtins;
use crate::process::Output;
use crate::reply::{Own, reply};
use crate::request::Request;
use crate::run::{Place, run};
use crate::state::State;
use crate::{held, payload};

/// `program` finds teamai itself, for the jobs that go on in the background.
pub(crate) fn answer(
    machine: &Machine,
    request: &Request,
    input: &[u8],
    program: &dyn Fn() -> PathBuf,
) -> Output {
    if request.redundant {
        return Output::default();
    }
    let (event, fields) = (request.event, payload::parse(input));
    let guests = request.tool.guests(machine, &fields);
    let host = guests.first().copied().unwrap_or(request.tool);
    let fields = payload::renamed(host, fields);
    let session = payload::directory(host, &fields, machine);
    let workspace = session.as_deref().and_then(|directory| machine.workspace_of(directory));
    if guests.iter().any(|&guest| State::exists(machine, workspace.as_ref(), guest)) {
        return Output::default();
    }
    // An entry that calls teamai by its bare name gives way to the tool's own, once there is one.
    if !request.by_link
        && State::exists(machine, workspace.as_ref(), request.tool)
        && machine.has_bare_hook(workspace.as_ref(), request.tool.id())
    {
        return Output::default();
    }
    let mut state = State::read(machine, workspace.as_ref(), request.tool);
    let session = session.unwrap_or_else(|| machine.home.clone());

    // The agent may have deleted the directory that it is in, and the guards must still run.
    let directory = session.ancestors().find(|path| path.is_dir()).unwrap_or(&machine.home);
    let root = workspace.as_ref().map(|workspace| workspace.root.as_path());
    // In any other host, the variable is left over from a Claude Code session around it.
    let given = machine.variable("CLAUDE_PROJECT_DIR").filter(|_| host.native);
    let project = given.map(Path::new).or(root).unwrap_or(directory);
    let place = Place { machine, directory, project, deadline: Instant::now() + host.limit(event) };

    let events = payload::events(host, event, &fields);
    let mut own = Own::default();
    if events.contains(&Event::SESSION_START) {
        own.context = state.context();
    }
    let id = fields.get("session_id").and_then(|id| id.as_str()).filter(|_| host.holds_start);
    match (event, id.and_then(|id| held::file(machine, id))) {
        (Event::SESSION_START, file) => own.hold_in = file,
        (Event::PROMPT_SUBMIT, Some(file)) => own.context.extend(held::take(&file)),
        _ => {}
    }
    own.faults = std::mem::take(&mut state.faults);
    let disabled = machine.switched_on("TEAMAI_HOOKS_DISABLED");
    let mut outcomes = Vec::new();
    for event in events {
        let calls = payload::calls(host, event, fields.clone(), input, &session, &machine.home);
        let refusal = || crate::deny::refusal(&state, &calls, &place);
        if let Some(refusal) = (event == Event::PRE_TOOL_USE).then(refusal).flatten() {
            outcomes.push(refusal);
            break;
        }
        let builtins = Builtins { state: &state, place: &place, host, program };
        if let Some(call) = calls.first() {
            builtins.run(event, call, &mut own);
        }
        builtins.credit(event, &calls, &mut own);
        let hooks = if disabled { Vec::new() } else { state.hooks(event) };
        outcomes.extend(run(&hooks, &calls, &place));
    }
    // Cursor takes Claude Code's replies from an entry in Claude Code's settings.
    let listener = if host.id() == "cursor" { request.tool } else { host };
    reply(listener, event, outcomes, own)
}

#[cfg(all(test, unix))]
mod tests;
