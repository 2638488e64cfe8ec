//! The team's files, and what they ask of this member.

use std::path::Path;

use teamai_base::CheckFailure;
use teamai_core::graph::Verdict;
use teamai_core::repo::SETTINGS;
use teamai_core::{PublishingConsent, Values};
use teamai_knowledge::SessionPolicy;
use teamai_schemas::{Body, Problem, Slip, listed};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    // The member's files are named by absolute paths, and the team's from its root.
    let problems = context.plan.problems.iter().filter(|p| Path::new(&p.source.path).is_relative());
    let (errors, warnings): (Vec<&Problem>, Vec<&Problem>) = problems.partition(|p| p.is_error());
    let faults = |in_settings: bool| -> Vec<CheckFailure> {
        let own = errors.iter().filter(|problem| (problem.source.path == SETTINGS) == in_settings);
        own.map(|problem| CheckFailure::from(*problem)).collect()
    };
    let is_missing = context.selection.team.settings.opt_outs.is_none() && faults(true).is_empty();
    let missing = is_missing.then(|| {
        let message = "the team repo has no teamai.yaml, or an empty one";
        CheckFailure::new(message, "Add one at its root, with `team: NAME`.")
    });
    report.check("teamai.yaml is valid", faults(true).into_iter().chain(missing));
    report.check("the team's files are valid", faults(false));
    if !warnings.is_empty() {
        let mut paths: Vec<&String> = warnings.iter().map(|problem| &problem.source.path).collect();
        paths.dedup();
        report.remark(format!("`teamai plan` has warnings about {}", listed(paths)));
    }

    opt_outs(context, report);
    notes(context, report);
}

/// Checks the opt-outs, where a slip may have been meant as a no.
fn opt_outs(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let (machine, install) = (context.machine, context.install);
    let consent = PublishingConsent::of(machine, install, context.selection.team);
    let fault = |slip: &Slip| CheckFailure::new(slip.message(), &slip.fix);
    let (publish, others): (Vec<&Slip>, Vec<&Slip>) =
        consent.slips(Slip::SESSIONS).partition(|slip| slip.key.starts_with("sessions.publish"));
    if !publish.is_empty()
        || consent.member.iter().chain([&consent.team]).any(|file| file.has_publish)
    {
        report.check("sessions.publish is valid", publish.into_iter().map(fault));
    }
    let folders = SessionPolicy::unusable_folders(machine, install);
    let others = others.into_iter().map(fault).chain(folders);
    report.check_quietly("the session settings are valid", others);
    report.check_quietly("the usage settings are valid", consent.slips(Slip::USAGE).map(fault));
    let limits = install.config.slips.iter();
    let limits = limits.filter(|slip| ![Slip::SESSIONS, Slip::USAGE].contains(&slip.setting));
    report.check_quietly("the limits in your config are valid", limits.map(fault));
    let unknown = consent.member_unknown.iter().map(CheckFailure::from);
    report.check_quietly("your opt-outs can be read", unknown);
}

/// Overrides, unset secrets, and whatever else the plan leaves out for every tool.
fn notes(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let selection = context.selection;
    let overrides = selection.team.resources.iter().zip(&selection.verdicts).filter_map(|pair| {
        let (replaced, Verdict::Replaced(by)) = pair else { return None };
        let namespace = selection.team.resources.get(*by)?.namespace.as_deref()?;
        Some(format!("{} (by {namespace})", replaced.address))
    });
    let overrides = listed(overrides);
    if !overrides.is_empty() {
        report.remark(format!("a namespace overrides {overrides}"));
    }

    let general = || context.plan.notices.iter().filter(|notice| notice.tools.is_empty());
    for notice in general() {
        match &notice.resource {
            None => report.remark(&notice.message),
            Some(address) if notice.skipped => {
                report.remark(format!("{address} is not delivered: {}", notice.message));
            }
            Some(_) => {}
        }
    }
    // A store that cannot be read is a problem in the plan, if anything needs it.
    let Ok(values) = Values::of(context.machine, &context.install.remote) else { return };
    for resource in selection.delivered() {
        let (Body::Secret(secret), name) = (&resource.body, resource.address.name()) else {
            continue;
        };
        let said = general().any(|notice| notice.message.starts_with(&format!("needs {name},")));
        if !said && values.origin(name).is_none() {
            let url = secret.url.as_ref().map(|url| format!("; get one at {url}"));
            let message = format!("the secret {name} is not set{}", url.unwrap_or_default());
            let fix = format!("Run `teamai env set {name}`.");
            report.note(NoteKind::Note, None, message, Some(&fix));
        }
    }
}
