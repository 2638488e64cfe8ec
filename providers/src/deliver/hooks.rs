//! Claims a tool's hooks and denies in the applied state, and the entries that make it ask teamai.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use teamai_schemas::{Body, Builtin, Event, Hook};

use super::Recipient;
use crate::applied::{self, BuiltinHook, is_own_ask};
use crate::output::SharedFile;
use crate::{Output, Support};

/// `guards` has the claims of the permission rules that the dispatcher enforces.
pub(super) fn claim(to: Recipient<'_>, guards: Output, out: &mut Output) {
    let Recipient { provider, layout, delivery, facts } = to;
    let state = SharedFile::applied(applied::hooks_file(facts.data, provider.id));
    let mut events = BTreeSet::new();

    for (address, body) in delivery.bodies() {
        let hook = match body {
            Body::Hook(hook) if provider.is_among(&hook.tools) => hook,
            _ => continue,
        };
        if let Err(why) = layout.hooks {
            out.lack(address, why);
            continue;
        }
        if !provider.events.contains(&hook.event) {
            out.skip(address, format!("no {} hook there", hook.event));
            continue;
        }
        let losses = provider.hook_loss.iter().filter(|(event, _)| *event == hook.event);
        losses.for_each(|(_, loss)| out.note(address, *loss));
        if hook.timeout.is_some_and(|seconds| seconds > Hook::LONGEST) {
            let note = format!("a hook is stopped after {} s, whatever its timeout", Hook::LONGEST);
            out.note(address, note);
        }
        events.extend((!delivery.waiting.contains(address)).then_some(hook.event));
        out.set(address, &state, &["hooks", address.name()], json!(hook));
    }

    if layout.hooks.is_err() {
        return;
    }

    events.extend(guards.claims.first().map(|_| Event::PRE_TOOL_USE));
    // The start of a session shows which of its own asks the tool has loaded.
    let has_own_ask = guards.claims.iter().any(|it| is_own_ask(&it.place));
    events.extend(has_own_ask.then_some(Event::SESSION_START));
    out.claims.extend(guards.claims);

    let mut jobs = Map::new();
    for builtin in Builtin::ALL {
        let setting = delivery.builtins.get(builtin.key).copied().unwrap_or_default();
        // Only Copilot needs its own event to notice that a session ended.
        let needed = builtin.event != Event::SESSION_END || provider.id() == "copilot";
        if needed && !setting.disabled && provider.events().contains(&builtin.event) {
            events.insert(builtin.event);
            jobs.insert(builtin.key.to_owned(), json!(BuiltinHook { timeout: setting.timeout }));
        }
    }
    let own = Support::Hooks.address();
    out.set(&own, &state, &["builtin"], Value::Object(jobs));
    if let Some(url) = &delivery.releases {
        out.set(&own, &state, &["releases"], json!(url));
    }
    if delivery.reminder != applied::Reminder::default() {
        out.set(&own, &state, &["reminder"], json!(delivery.reminder));
    }
    if delivery.sessions.attended.is_some() {
        out.set(&own, &state, &["sessions"], json!(delivery.sessions));
    }

    let context = applied::context_file(facts.data, provider.id());
    if out.claims.iter().any(|claim| claim.place.entry.is_some() && claim.place.path == context) {
        events.insert(Event::SESSION_START);
    }
    let events = provider.events.iter().copied().filter(|event| events.contains(event));
    provider.dispatch(&Vec::from_iter(events), facts, out);
}
