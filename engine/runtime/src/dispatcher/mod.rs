//! Answers one call from a tool: finds the scopes, runs what applies there, and words the reply.

use std::path::PathBuf;
use std::time::Instant;

use teamai_base::Machine;
use teamai_schemas::Event;

use crate::builtin::Builtins;
use crate::deny::{self, Unjudged};
use crate::host::Host;
use crate::output::HookOutput;
use crate::payload::{self, Call, Object};
use crate::reply::{Additions, reply};
use crate::request::Arguments;
use crate::run::{HookResult, HookSite, run};
use crate::state::Applied;
use crate::{own_asks, scopes, session_files};

/// Who calls, and from where.
struct Caller {
    host: Host,
    /// The tool in whose form the reply must be.
    listener: Host,
    fields: Object,
    /// `None` if an editor names no folder.
    session: Option<PathBuf>,
    /// The root of the nearest project.
    root: Option<PathBuf>,
    state: Applied,
}

impl Caller {
    /// `None` if another entry answers this call.
    fn find(machine: &Machine, request: &Arguments, input: &[u8]) -> Option<Self> {
        if request.redundant {
            return None;
        }
        let fields = payload::parse(input);
        let guests = request.tool.guests(machine, &fields);
        let host = guests.first().copied().unwrap_or(request.tool);
        let fields = payload::renamed(host, fields);
        let session = payload::directory(host, &fields, machine);
        let directory = session.as_ref().unwrap_or(&machine.home);
        let folders = scopes::folders(&fields, directory, host.project(machine));
        let around = |folder: PathBuf| {
            let workspaces = machine.workspaces_of(&folder);
            (folder, workspaces)
        };
        let around: Vec<_> = folders.into_iter().map(around).collect();
        if guests.iter().any(|&guest| Applied::exists(machine, &around, guest)) {
            return None;
        }
        let workspace = around.iter().find_map(|(_, workspaces)| workspaces.first());
        // An entry that calls teamai by its bare name gives way to the tool's own, once there is one.
        if !request.by_link
            && Applied::exists(machine, &around, request.tool)
            && teamai_core::has_bare_hook(machine, workspace, request.tool.id)
        {
            return None;
        }
        let state = Applied::read(machine, &around, request.tool);
        // Cursor takes Claude Code's replies from an entry in Claude Code's settings.
        let listener = if host.id == "cursor" { request.tool } else { host };
        let root = workspace.map(|workspace| workspace.root.clone());
        Some(Self { host, listener, fields, session, root, state })
    }

    /// Whether denies are in force. If the call does not say where it is, any project's count.
    fn is_guarded(&self, machine: &Machine) -> bool {
        let guards = |state: &Applied| {
            state.denies().next().is_some() || state.lost_denies(machine).is_some()
        };
        guards(&self.state)
            || (self.session.is_none()
                && self.fields.is_empty()
                && guards(&Applied::everywhere(machine, self.state.tool)))
    }

    /// What the permissions of all scopes say against a tool call.
    fn judge(&self, input: &[u8], calls: &[Call<'_>], place: &HookSite<'_>) -> Vec<HookResult<'_>> {
        let reached = self.state.reaching(place.machine, deny::places(calls, place));
        let state = reached.as_ref().unwrap_or(&self.state);
        if let Some(why) = state.lost_denies(place.machine) {
            return vec![Unjudged::State(&why).refusal()];
        }
        if calls.iter().all(|call| call.text("tool_name").is_none_or(str::is_empty)) {
            let refuses = self.is_guarded(place.machine);
            return Vec::from_iter(refuses.then(|| Unjudged::Payload(input).refusal()));
        }
        let refusal =
            |(project, state)| deny::refusal(&state, calls, &HookSite { project, ..*place });
        state.by_anchor(place.project).into_iter().filter_map(refusal).collect()
    }
}

/// The reply once [`answer`] has panicked.
pub(crate) fn after_panic(machine: &Machine, request: &Arguments, input: &[u8]) -> HookOutput {
    let event = request.event;
    let Some(caller) = Caller::find(machine, request, input) else { return HookOutput::default() };
    let refuses = event == Event::PRE_TOOL_USE && caller.is_guarded(machine);
    let outcomes = Vec::from_iter(refuses.then(|| Unjudged::Panic.refusal()));
    reply(caller.listener, event, outcomes, Additions::default())
}

/// `program` finds teamai itself, for the jobs that go on in the background.
pub(crate) fn answer(
    machine: &Machine,
    request: &Arguments,
    input: &[u8],
    program: &dyn Fn() -> PathBuf,
) -> HookOutput {
    let Some(mut caller) = Caller::find(machine, request, input) else {
        return HookOutput::default();
    };
    // Release builds have no such switch.
    debug_assert!(machine.variable("TEAMAI_FAULT") != Some("panic"), "a test asked for this");
    let (event, host, fields) = (request.event, caller.host, &caller.fields);
    let session = caller.session.as_ref().unwrap_or(&machine.home);

    // The agent may have deleted the directory that it is in, and the guards must still run.
    let directory = session.ancestors().find(|path| path.is_dir()).unwrap_or(&machine.home);
    let given = host.project(machine).filter(|_| host.native);
    let project = given.or(caller.root.as_deref()).unwrap_or(directory);
    let deadline = Instant::now() + host.limit(event);
    let place = HookSite { machine, host, directory, project, deadline };

    let events = payload::events(host, event, fields);
    tracing::debug!(?events, host = host.id, ?directory, ?project, "answer a hook call");
    let mut own = Additions::default();
    if events.contains(&Event::SESSION_START) {
        own.context = caller.state.context();
        caller.state.faults.extend(scopes::lost(machine, session));
    }
    let id = fields.get("session_id").and_then(|id| id.as_str()).filter(|_| host.holds_start);
    match (event, id.and_then(|id| session_files::file(machine, id))) {
        (Event::SESSION_START, file) => own.hold_in = file,
        (Event::PROMPT_SUBMIT, Some(file)) => own.context.extend(session_files::take(&file)),
        _ => {}
    }
    own.faults = std::mem::take(&mut caller.state.faults);
    let state = &caller.state;
    let disabled = machine.switched_on("TEAMAI_HOOKS_DISABLED");
    let mut outcomes = Vec::new();
    for event in events {
        let calls = payload::calls(host, event, fields.clone(), input, session, &machine.home);
        if event == Event::PRE_TOOL_USE {
            outcomes.extend(caller.judge(input, &calls, &place));
            // After an ask, a hook may still refuse.
            if outcomes.iter().any(|it| it.result.as_ref().is_ok_and(|output| output.code == 2)) {
                break;
            }
        }
        let builtins = Builtins { state, place: &place, program };
        if let Some(call) = calls.first() {
            if event == Event::SESSION_START {
                own.report("note the tool's asks", own_asks::note_loaded(state, call, &place));
            }
            builtins.run(event, call, &mut own);
        }
        own.report("record a use or a vote", builtins.credit(event, &calls));
        let hooks = if disabled { Vec::new() } else { state.hooks(event) };
        outcomes.extend(run(&hooks, &calls, &place));
    }
    reply(caller.listener, event, outcomes, own)
}

#[cfg(all(test, unix))]
mod tests;
