//! `recall enable`, `recall disable` and `recall status`.

use teamai_core::{DecidedBy, PlanFilter};
use teamai_schemas::{About, RECALL};

use crate::execute::{self, Confirm};
use crate::prelude::*;
use crate::survey::Survey;

pub(super) fn set(on: bool, context: &Context<'_>) -> Outcome {
    let (ui, mut install) = (context.ui, context.install()?);
    install.configure(context.machine, context.dry_run, |_| vec![("recallEnabled", json!(on))])?;
    context.saved(if on { "Turned recall on" } else { "Turned recall off" });
    if on && !install.recall_switch(context.machine, &Default::default()).enabled {
        ui.warn("It stays off for as long as TEAMAI_RECALL_DISABLED is set.");
    }
    let request = execute::only(PlanFilter::Recall { enabled: on });
    let command = if on { "recall enable" } else { "recall disable" };
    execute::request(context, &install, command, Confirm::Given, &request)
}

pub(super) fn status(context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, Survey::take(context)?);
    let switch = survey.install.recall_switch(context.machine, &survey.revision.team.settings);
    let [agent, rule] = [Kind::Agent, Kind::Rule].map(|kind| Address::new(kind, RECALL));
    let exit = context.errors(survey.plan.problems.iter().filter(|problem| match &problem.about {
        About::Resource { address, .. } => address.is_recall(),
        About::List { kind, .. } => matches!(kind, Kind::Agent | Kind::Rule),
        about => *about == About::Team,
    }));
    let held = survey.state(&agent) == "held";
    // While it is held, the tools may have another definition than the one that is selected.
    let used = survey.selected().into_iter().find(|own| own.address == agent && !held);
    if ui.json {
        let whose = json!({
            "resource": agent,
            "built_in": used.map(|used| used.is_built_in()),
            "source": used.filter(|used| !used.is_built_in()).map(|used| &used.source),
        });
        ui.print_report(json!({
            "enabled": switch.enabled,
            "decided_by": switch.decided_by,
            "agent": survey.with_reach(&agent, whose),
            "rule": survey.with_reach(&rule, json!({"resource": rule})),
        }))?;
        return Ok(exit);
    }

    let config = |path: &std::path::Path| format!("`recallEnabled` in {}", ui.path(path));
    let setting = match switch.decided_by {
        DecidedBy::Environment => "TEAMAI_RECALL_DISABLED".to_owned(),
        DecidedBy::Config => config(&survey.install.config_file()),
        DecidedBy::UserConfig => config(&context.machine.data().join("config.yaml")),
        DecidedBy::Team => "the team's `sharing.recall.enabled`".to_owned(),
        _ => "default".to_owned(),
    };
    ui.title(format!("Recall is {}, by {setting}", if switch.enabled { "on" } else { "off" }));
    if !switch.enabled {
        let stays = |address| !survey.places(address).is_empty();
        if stays(&agent) || stays(&rule) {
            ui.line("  Your tools still have its agent or rule; `teamai plan` says what becomes of them.");
        }
        ui.line(match switch.decided_by {
            DecidedBy::Environment => "  `teamai recall QUERY` still searches.",
            _ => "  `teamai recall QUERY` still searches. `teamai recall enable` has your tools do so.",
        });
        return Ok(exit);
    }
    ui.line(match used {
        Some(used) if used.is_built_in() => format!("  {agent}: built in"),
        Some(used) => format!("  {agent}: the team's, from {}", used.source),
        None if held => format!("  {agent}: held as it was delivered"),
        None => format!("  {agent}: none; `teamai why {agent}` says why"),
    });
    survey.print_reach(&agent, "in", context);
    ui.line(format!("  {rule}: says when to call it, or else to run `teamai recall`"));
    survey.print_reach(&rule, "in", context);
    Ok(exit)
}
