//! Limits what a clone delivers that has set itself up, until the member joins it.

use std::path::Path;

use teamai_plans::{Notice, Reason};
use teamai_providers::Support;
use teamai_schemas::{Body, Kind, RuleEffect};

use crate::graph::{DesiredState, grants};
use crate::install::Install;
use crate::plan::{PlanContext, Step};

/// What a clone delivers before the member has joined it, unless it runs code or grants tools.
const HARMLESS: &[Kind] =
    &[Kind::Skill, Kind::Command, Kind::Agent, Kind::Rule, Kind::Instructions, Kind::Builtin];

/// Holds all that needs the member's agreement.
pub(crate) fn withhold(install: &Install, desired: &mut DesiredState<'_>) {
    if install.agreed() {
        return;
    }
    for kind in Kind::ALL.iter().filter(|it| !HARMLESS.contains(it) && **it != Kind::Permission) {
        desired.holds.kinds.entry(*kind).or_insert(Reason::NotJoined);
    }
    // A deny only tightens. In some tools a project's ask would outrank the member's own deny.
    for it in desired.delivery.resources.iter().filter(|it| it.address.kind() == Kind::Permission) {
        if !matches!(&it.body, Body::Permission(rule) if rule.effect == RuleEffect::Deny) {
            desired.holds.resources.entry(it.address.clone()).or_insert(Reason::NotJoined);
        }
    }
    let granting = desired.delivery.resources.iter().filter(|it| grants(it).is_some());
    let powerful = desired.runs.keys().chain(granting.map(|it| &it.address));
    for address in powerful.filter(|address| HARMLESS.contains(&address.kind())) {
        desired.holds.resources.entry(address.clone()).or_insert(Reason::NotJoined);
    }
    desired.delivery.releases = None;
    desired.delivery.env = Default::default();
    desired.notices.push(Notice::new(
        "this clone set itself up and gets only the team's text and denies; `teamai init .` joins it",
    ));
}

/// Keeps a team that the member has not joined inside its own checkout, whatever `toolPaths` says.
pub(crate) fn confine(context: &PlanContext<'_>, steps: &mut [Step]) {
    if context.install.agreed() {
        return;
    }
    let inside = |path: &Path| {
        let inside = path.strip_prefix(context.root());
        inside.is_ok_and(|path| !path.iter().any(|part| part.eq_ignore_ascii_case(".git")))
    };
    for step in steps.iter_mut().filter(|step| step.writes() && step.want.is_some()) {
        let own = Support::of(step.resource());
        let allowed = matches!(own, Some(Support::Hooks | Support::GitExclude))
            || inside(&step.place.path)
            || step.place.path.starts_with(&context.install.data);
        if !allowed {
            step.hold(Reason::NotJoined);
        }
    }
}
