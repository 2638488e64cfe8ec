//! Permissions. Each rule is written in the tool's own grammar where that says the same, and the
//! dispatcher enforces the denies besides. Each grammar is one file here.

pub(crate) mod agy;
pub(crate) mod amp;
pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod cursor;
pub(crate) mod devin;
pub(crate) mod gemini;
pub(crate) mod hermes;
pub(crate) mod junie;
pub(crate) mod kiro;
pub(crate) mod omp;
pub(crate) mod opencode;
mod write;
pub(crate) mod zed;

use std::collections::HashSet;

use serde_json::Value;
use teamai_documents::Entry;
use teamai_schemas::{Address, Body, Effect, Event, Mode, Permission};

use self::write::Entries;
use crate::layout::{Layout, Slot};
use crate::output::Shared;
use crate::{Delivery, Facts, Output, Provider};

pub(crate) const NO_RULES: &str = "has no permission rules that teamai can write";

/// The tools that put a hook's `ask` to the member. Any other would run the call unasked.
const ASKING: &[&str] = &["claude", "claude-internal", "tclaude", "copilot"];

/// A tool's grammar, with the file that takes it.
pub struct Permissions {
    pub(crate) file: Shared,
    grammar: Box<dyn Grammar>,
}

trait Grammar {
    /// What says the rule, or why nothing does. Only an ask may come to cover more than it did.
    fn entries(&self, rule: &Permission) -> Slot<Entries>;

    /// Whether a rule's place decides between it and another, and not which is stricter.
    fn is_ordered(&self) -> bool {
        false
    }

    /// Whether its denies need no help from the dispatcher.
    fn is_complete(&self, _deny: &Permission) -> bool {
        false
    }

    /// The rules that the tool has now, the member's among them.
    fn present(&self, _facts: &Facts<'_>) -> Vec<Permission> {
        Vec::new()
    }

    fn cap(&self, _mode: Mode, _facts: &Facts<'_>) -> Option<Cap> {
        None
    }
}

/// The settings that switch off modes.
struct Cap {
    /// `None` is the file of the rules.
    file: Option<Shared>,
    entries: Entries,
    /// The highest mode that is left.
    leaves: Mode,
    /// The mode that the member's own settings start in.
    own: Option<Mode>,
}

impl Permissions {
    fn new(file: Shared, grammar: impl Grammar + 'static) -> Slot<Self> {
        Ok(Self { file, grammar: Box::new(grammar) })
    }
}

/// Claims the tool's own settings, and returns the denies and asks that the dispatcher must enforce.
pub(crate) fn claim<'a>(
    provider: &dyn Provider,
    layout: &Layout,
    delivery: &Delivery<'a>,
    facts: &Facts<'_>,
    out: &mut Output,
) -> Vec<(&'a Address, &'a Permission)> {
    let (mut rules, mut cap) = (Vec::new(), None);
    for (address, body) in delivery.bodies() {
        match body {
            Body::Permission(rule) => rules.push((address, rule)),
            &Body::MaxMode(mode) if mode < Mode::BypassPermissions => cap = Some((address, mode)),
            _ => {}
        }
    }
    if rules.is_empty() && cap.is_none() {
        return rules;
    }
    rules.sort_by_key(|(_, rule)| rule.effect);
    let native = provider.permissions(facts);
    if let Some((address, mode)) = cap {
        claim_cap(address, mode, native.as_ref().ok(), facts, out);
    }
    let hooked = layout.hooks.is_ok() && provider.events().contains(&Event::PRE_TOOL_USE);
    let team: Vec<&Permission> = rules.iter().map(|(_, rule)| *rule).collect();
    let tool = native.as_ref().map(|native| Tool::new(native, &team, hooked, delivery, facts));
    let mut taken = HashSet::new();
    let mut enforced = Vec::new();
    for &(address, rule) in &rules {
        let written = match &tool {
            Ok(tool) => tool.write(address, rule, &mut taken, out),
            Err(why) => Err((**why).to_owned()),
        };
        let grammar = native.as_ref().ok().map(|native| &native.grammar);
        let asks = ASKING.contains(&provider.id());
        match (rule.effect, written) {
            (Effect::Allow, Ok(())) => {}
            (Effect::Allow, Err(why)) => out.lack(address, &why),
            (_, Ok(())) if grammar.is_some_and(|own| own.is_complete(rule)) => {}
            // The dispatcher would refuse the call before the tool could ask.
            (Effect::Ask, Ok(())) if !asks || !hooked => {}
            (effect, _) if hooked => {
                enforced.push((address, rule));
                let hole = provider.deny_loss(rule);
                hole.into_iter().for_each(|hole| out.note(address, hole));
                let is_off = hole.is_some_and(|hole| hole.starts_with("is not enforced"));
                if effect == Effect::Ask && !asks && !is_off {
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
    enforced
}

/// One tool's grammar, beside all the rules that will meet in it.
struct Tool<'a> {
    native: &'a Permissions,
    team: &'a [&'a Permission],
    /// The member's own rules.
    own: Vec<Permission>,
    hooked: bool,
}

impl<'a> Tool<'a> {
    fn new(
        native: &'a Permissions,
        team: &'a [&'a Permission],
        hooked: bool,
        delivery: &Delivery<'_>,
        facts: &Facts<'_>,
    ) -> Self {
        let form = |rule: &Permission| native.grammar.entries(rule).ok();
        let known = team.iter().copied().chain(&delivery.earlier_permissions);
        let known: Vec<Entries> = known.filter_map(form).collect();
        let mut own = native.grammar.present(facts);
        own.retain(|rule| form(rule).is_none_or(|entries| !known.contains(&entries)));
        Self { native, team, own, hooked }
    }

    fn write(
        &self,
        address: &Address,
        rule: &Permission,
        taken: &mut HashSet<Entry>,
        out: &mut Output,
    ) -> Result<(), String> {
        let grammar = &self.native.grammar;
        let entries = grammar.entries(rule)?;
        let limits = |other: &&Permission| other.effect > rule.effect && other.overlaps(rule);
        for other in self.team.iter().copied().filter(limits) {
            let theirs = grammar.entries(other);
            let holds = match &theirs {
                Ok(_) => !grammar.is_ordered(),
                Err(_) => other.effect == Effect::Deny && self.hooked,
            };
            let same_place = |theirs: Entries| theirs[0].0 == entries[0].0;
            if (rule.effect == Effect::Allow && !holds) || theirs.is_ok_and(same_place) {
                return Err(format!("would undo the team's {}", named(other)));
            }
        }
        if let Some(other) = self.own.iter().find(limits) {
            if grammar.is_ordered() {
                return Err(format!("would undo your own {}", named(other)));
            }
            out.note(
                address,
                format!("your own {} stays, and wins where both apply", named(other)),
            );
        }
        let is_laxer = |other: &&Permission| other.effect < rule.effect && other.overlaps(rule);
        let mut laxer = self.own.iter().filter(is_laxer);
        if let Some(other) = laxer.find(|own| grammar.is_ordered() || own.subject == rule.subject) {
            let outcome = match grammar.is_ordered() && rule.effect == Effect::Ask {
                true => "and the later of the two wins",
                false => "but the team's rule wins",
            };
            out.note(address, format!("your own {} stays, {outcome}", named(other)));
        }
        // Two spellings of one rule share their entries.
        for (entry, value) in entries.into_iter().filter(|(entry, _)| taken.insert(entry.clone())) {
            out.entry(address, &self.native.file, entry, value);
        }
        Ok(())
    }
}

fn named(rule: &Permission) -> String {
    format!("{} of `{}`", rule.effect.key(), teamai_schemas::redact(&rule.to_string()))
}

fn claim_cap(
    address: &Address,
    mode: Mode,
    native: Option<&Permissions>,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    let Some((native, cap)) = native.and_then(|own| Some((own, own.grammar.cap(mode, facts)?)))
    else {
        return out.lack(address, "has no setting that limits its modes");
    };
    for (entry, value) in cap.entries {
        out.entry(address, cap.file.as_ref().unwrap_or(&native.file), entry, value);
    }
    if cap.leaves > mode {
        out.note(address, format!("can switch off only the modes above `{}`", cap.leaves.name()));
    }
    if let Some(own) = cap.own.filter(|own| *own > mode) {
        out.note(address, format!("your own default mode `{}` is higher, and stays", own.name()));
    }
}

/// The rules in `allow`, `ask` and `deny` lists of Claude Code's grammar.
fn listed(lists: &Value) -> Vec<Permission> {
    let of = |effect: Effect| {
        let texts = lists[effect.key()].as_array().into_iter().flatten().filter_map(Value::as_str);
        texts.filter_map(move |text| Permission::parse(effect, text).ok())
    };
    Effect::ALL.into_iter().flat_map(of).collect()
}
