//! Permissions. Each rule is written in the tool's own grammar where that says the same, and the
//! dispatcher enforces the denies besides.

use std::collections::HashSet;

use teamai_documents::Entry;
use teamai_schemas::{Address, Body, Event, Mode, Permission, RuleEffect};

use super::Recipient;
use crate::Output;
use crate::applied::{DENY, OWN_ASKS, hooks_file};
use crate::facts::family;
use crate::output::SharedFile;
use crate::shapes::permission::{Entries, ModeSwitches, NativeRules};

/// The families that put a hook's `ask` to the member. Any other would run the call unasked.
const ASKING: &[&str] = &["claude", "copilot"];

/// Claims the tool's own settings. Returns the claims in the applied state of the denies and asks
/// that the dispatcher must know.
pub(super) fn claim(to: Recipient<'_>, out: &mut Output) -> Output {
    let Recipient { provider, layout, delivery, facts } = to;
    let (mut rules, mut cap, mut guards) = (Vec::new(), None, Output::default());
    for (address, body) in delivery.bodies() {
        match body {
            Body::Permission(rule) => rules.push((address, rule)),
            &Body::MaxMode(mode) if mode < Mode::BypassPermissions => cap = Some((address, mode)),
            _ => {}
        }
    }
    if rules.is_empty() && cap.is_none() {
        return guards;
    }
    rules.sort_by_key(|(_, rule)| rule.effect);
    let native = (provider.permissions)(provider, facts);
    if let Some((address, mode)) = cap {
        match native.as_ref().ok().and_then(|native| native.modes.as_ref()) {
            Some(modes) => claim_cap(address, mode, modes, out),
            None => out.lack(address, "has no setting that limits its modes"),
        }
    }
    let hooked = layout.hooks.is_ok() && provider.events().contains(&Event::PRE_TOOL_USE);
    let team: Vec<&Permission> = rules.iter().map(|(_, rule)| *rule).collect();
    let is_complete = |rule| native.as_ref().is_ok_and(|own| (own.is_complete)(rule));
    let mut writer = native.as_ref().map(|native| {
        // The tool's rules are the member's own, but for those that are or were the team's.
        let known = team.iter().copied().chain(&delivery.earlier_permissions);
        let known: Vec<Entries> = known.filter_map(|rule| (native.entries)(rule).ok()).collect();
        let mut own = native.present.clone();
        own.retain(|rule| !(native.entries)(rule).is_ok_and(|entries| known.contains(&entries)));
        RuleWriter { native, team: &team, own, hooked, taken: HashSet::new() }
    });
    let asks = ASKING.contains(&family(provider.id));
    let state = SharedFile::applied(hooks_file(facts.data, provider.id));
    for &(address, rule) in &rules {
        let writer = writer.as_mut().map_err(|why| why.to_string());
        match (rule.effect, writer.and_then(|writer| writer.write(address, rule, out))) {
            (RuleEffect::Allow, Ok(())) => {}
            (RuleEffect::Allow, Err(why)) => out.lack(address, &why),
            (_, Ok(())) if is_complete(rule) => {}
            // The dispatcher would refuse the call before the tool could ask.
            (RuleEffect::Ask, Ok(())) if !asks || !hooked => {
                guards.list(address, &state, &[OWN_ASKS], &rule.listed());
            }
            (effect, _) if hooked => {
                guards.list(address, &state, &[DENY], &rule.listed());
                let hole = (provider.deny_loss)(rule);
                hole.into_iter().for_each(|hole| out.note(address, hole));
                let is_off = hole.is_some_and(|hole| hole.starts_with("is not enforced"));
                if effect == RuleEffect::Ask && !asks && !is_off {
                    out.note(address, "cannot ask about this, so the call is refused");
                }
            }
            (_, Ok(())) => {
                out.note(address, "has no hooks, so only its own, simpler matching applies");
            }
            (_, Err(why)) => {
                out.lack(address, &format!("is not enforced: it has no hooks, and {why}"))
            }
        }
    }
    guards
}

/// One tool's grammar, beside all the rules that will meet in it.
struct RuleWriter<'a> {
    native: &'a NativeRules,
    team: &'a [&'a Permission],
    /// The member's own rules.
    own: Vec<Permission>,
    hooked: bool,
    /// The entries so far. Two spellings of one rule share theirs.
    taken: HashSet<Entry>,
}

impl RuleWriter<'_> {
    fn write(&mut self, of: &Address, rule: &Permission, out: &mut Output) -> Result<(), String> {
        let grammar = self.native;
        let entries = (grammar.entries)(rule)?;
        let limits = |other: &&Permission| other.effect > rule.effect && other.overlaps(rule);
        for other in self.team.iter().copied().filter(limits) {
            let theirs = (grammar.entries)(other);
            let holds = match &theirs {
                Ok(_) => !grammar.is_ordered,
                Err(_) => other.effect == RuleEffect::Deny && self.hooked,
            };
            let same_place = |theirs: Entries| theirs[0].0 == entries[0].0;
            if (rule.effect == RuleEffect::Allow && !holds) || theirs.is_ok_and(same_place) {
                return Err(format!("would undo the team's {}", named(other)));
            }
        }
        if let Some(other) = self.own.iter().find(limits) {
            if grammar.is_ordered {
                return Err(format!("would undo your own {}", named(other)));
            }
            out.note(of, format!("your own {} stays, and wins where both apply", named(other)));
        }
        let is_laxer = |other: &&Permission| other.effect < rule.effect && other.overlaps(rule);
        let mut laxer = self.own.iter().filter(is_laxer);
        if let Some(other) = laxer.find(|own| grammar.is_ordered || own.subject == rule.subject) {
            let outcome = match grammar.is_ordered && rule.effect == RuleEffect::Ask {
                true => "and the later of the two wins",
                false => "but the team's rule wins",
            };
            out.note(of, format!("your own {} stays, {outcome}", named(other)));
        }
        for (entry, value) in entries.into_iter().filter(|it| self.taken.insert(it.0.clone())) {
            out.entry(of, &grammar.file, entry, value);
        }
        Ok(())
    }
}

fn named(rule: &Permission) -> String {
    format!("{} of `{}`", rule.effect.key(), teamai_schemas::redact(&rule.to_string()))
}

/// Switches off the modes above `mode`.
fn claim_cap(address: &Address, mode: Mode, modes: &ModeSwitches, out: &mut Output) {
    for (_, keys, value) in modes.switches.iter().filter(|(above, ..)| *above > mode) {
        out.set(address, &modes.file, keys, value.clone());
    }
    // No tool has a switch for this mode or a lower one.
    let lowest = Mode::AcceptEdits;
    if lowest > mode {
        out.note(address, format!("can switch off only the modes above `{}`", lowest.name()));
    }
    if let Some(own) = modes.own.filter(|own| *own > mode) {
        out.note(address, format!("your own default mode `{}` is higher, and stays", own.name()));
    }
}
