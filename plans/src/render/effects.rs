//! Renders the programs that a plan runs.

use super::gfm::{Part, Rank, code, fenced, indented};
use super::paint::{CYAN, DIM, GREEN, PLAIN, RED, Screen, YELLOW};
use super::{Style, around, counted, join, some_of};
use crate::{Effect, EffectKind, EffectState, Plan};

/// Diff lines shown without `-v`.
const DIFF_LINES: usize = 60;

fn title(effect: &Effect) -> &'static str {
    match (effect.kind, effect.state) {
        (EffectKind::RunScript, _) => "Runs after the apply (not reversible)",
        (EffectKind::RemovePackage, EffectState::Deferred) => "To remove with `teamai packages`",
        (EffectKind::RemovePackage, _) => "Removes",
        (_, EffectState::Deferred) => "To install with `teamai packages` (not reversible)",
        _ => "Installs (not reversible)",
    }
}

/// The command as one would type it.
fn command(effect: &Effect) -> String {
    join(effect.command.iter().map(|word| crate::shell_word(word)), " ")
}

fn words(effect: &Effect, style: &Style) -> String {
    let place = effect.directory.as_ref().map(|folder| format!("in {}", style.with_tilde(folder)));
    let state = match effect.state {
        EffectState::NeedsApproval => Some("waits for `teamai approve`".to_owned()),
        EffectState::Held => effect.detail.as_ref().map(|why| format!("held: {why}")),
        _ => effect.detail.clone(),
    };
    join(place.into_iter().chain(state), "; ")
}

/// "> package.eslint"
fn name(effect: &Effect) -> String {
    let runs = matches!(effect.state, EffectState::Planned | EffectState::Deferred);
    format!("{} {}", if runs { '>' } else { '!' }, effect.resource)
}

/// Shows the section for the effects of one kind.
pub(super) fn text(out: &mut Screen, plan: &Plan, style: &Style, kind: EffectKind) {
    let effects = || plan.effects.iter().filter(|effect| effect.kind == kind);
    effects().take(1).for_each(|first| out.title(title(first)));
    for effect in effects() {
        out.line(2, &[(YELLOW, &name(effect)), (PLAIN, &words(effect, style))]);
        out.detail(CYAN, &command(effect));
        let mut lines = effect.diff.iter().flat_map(|diff| diff.lines());
        out.diff(lines.by_ref().take(if style.verbose { usize::MAX } else { DIFF_LINES }));
        if let more @ 1.. = lines.count() {
            out.detail(DIM, &format!("({more} more diff lines; add -v)"));
        }
    }
}

/// What came of each effect, and what is left for the member to do.
pub fn effects_outcome(plan: &Plan, style: &Style) -> String {
    let mut out = Screen::default();
    for effect in plan.effects.iter().filter(|effect| effect.state != EffectState::Deferred) {
        let (name, script) = (&effect.resource, effect.kind == EffectKind::RunScript);
        // A script's failure is no failure of the pull.
        let done = if effect.kind == EffectKind::RemovePackage { "Removed" } else { "Installed" };
        let (paint, head) = match (effect.state, script) {
            (EffectState::Done, true) => (GREEN, format!("✔ Ran {name}")),
            (EffectState::Done, false) => (GREEN, format!("✔ {done} {name}")),
            (EffectState::Failed, true) => (YELLOW, format!("⚠ {name} failed:")),
            (_, true) => (YELLOW, format!("⚠ {name} did not run:")),
            (_, false) => (RED, format!("✖ {name} is not {}:", done.to_lowercase())),
        };
        out.line(0, &[(paint, &head), (PLAIN, &words(effect, style))]);
        let shown = script || style.verbose || effect.state == EffectState::Failed;
        for line in effect.output.iter().filter(|_| shown).flat_map(|output| output.lines()) {
            out.line(4, &[(DIM, line)]);
        }
    }
    for (kind, verb) in
        [(EffectKind::RemovePackage, "remove"), (EffectKind::InstallPackage, "install")]
    {
        let waiting = plan.effects_that(EffectState::Deferred).filter(|it| it.kind == kind);
        let names = Vec::from_iter(waiting.map(|it| it.resource.name()));
        if !names.is_empty() {
            out.line(
                0,
                &[(PLAIN, &format!("ℹ Run `teamai packages` to {verb} {}", some_of(&names, 60)))],
            );
        }
    }
    out.text
}

pub(super) fn markdown(plan: &Plan, style: &Style, kind: EffectKind) -> Part {
    let effects = || plan.effects.iter().filter(|effect| effect.kind == kind);
    let entry = |effect: &Effect| {
        let words = around(": ", &code(&words(effect, style)), "");
        format!("- {}{words}\n{}", code(&name(effect)), indented(&fenced("", &command(effect))))
    };
    Rank::First.part(effects().next().map_or("", title), "commands", effects().map(entry))
}

/// "1 command to run, 2 packages for `teamai packages`", or nothing.
pub(super) fn counts(plan: &Plan) -> String {
    let part = |states: &[EffectState], noun: &str, rest: &str| {
        let count = plan.effects.iter().filter(|effect| states.contains(&effect.state)).count();
        (count > 0).then(|| format!("{} {rest}", counted(count, noun)))
    };
    let parts = [
        part(&[EffectState::Planned], "command", "to run"),
        part(&[EffectState::Held, EffectState::NeedsApproval], "command", "held"),
        part(&[EffectState::Deferred], "package", "left to `teamai packages`"),
    ];
    join(parts.into_iter().flatten(), ", ")
}
