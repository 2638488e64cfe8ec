//! `teamai hooks`: lists, applies and removes hooks.

use teamai_core::{PlanFilter, Removal, Request};
use teamai_schemas::{Body, Builtin, redact};

use crate::args::Yes;
use crate::execute::{self, Confirm};
use crate::prelude::*;
use crate::survey::Survey;

/// List, apply or remove the team's hooks and teamai's own
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the built-in and team hooks, and where each runs
    List,
    /// Apply the hooks and team scripts of the last fetched commit, whatever autoApply says
    Inject {
        /// Print only a short summary
        #[arg(long)]
        silent: bool,
        #[command(flatten)]
        consent: Yes,
    },
    /// Take this scope's built-in and team hooks out of your tools, until the next pull. Denies stay
    Remove,
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    match command {
        Some(Command::Inject { silent: true, consent }) => {
            let request = Request { shown: consent.yes, ..execute::only(PlanFilter::Hooks) };
            execute::request(context, &context.install()?, "hooks inject", Confirm::Brief, &request)
        }
        Some(Command::Inject { consent, .. }) => {
            execute::inject(context, PlanFilter::Hooks, consent.yes)
        }
        Some(Command::Remove) => execute::removal(context, "hooks remove", &Removal::Hooks),
        Some(Command::List) | None => list(context),
    }
}

fn list(context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, Survey::take(context)?);
    ui.mask_secrets(context.machine);
    let selected = survey.listed();
    let hooks = selected.iter().filter_map(|resource| {
        if let Body::Hook(hook) = &resource.body { Some((*resource, hook)) } else { None }
    });
    let setting = |builtin: &Builtin| {
        survey.revision.team.builtins.get(builtin.key).copied().unwrap_or_default()
    };
    context.errors(&survey.plan.problems);
    if ui.json {
        let builtins = Builtin::ALL.iter().map(|builtin| {
            let (key, event, setting) = (builtin.key, builtin.event, setting(builtin));
            json!({"key": key, "event": event, "job": builtin.job, "enabled": !setting.disabled, "timeout": setting.timeout})
        });
        let hooks = hooks.map(|(resource, hook)| {
            let entry = json!({
                "resource": resource.address, "id": resource.identity, "namespace": resource.namespace, "description": hook.description,
                "event": hook.event, "matcher": hook.matcher, "command": redact(&hook.command), "timeout": hook.timeout,
            });
            survey.with_reach(&resource.address, entry)
        });
        let report =
            json!({"builtin": Value::from_iter(builtins), "hooks": Value::from_iter(hooks)});
        return context.finish_as(Exit::of(&survey.plan), report);
    }

    let own = teamai_providers::Support::Hooks.address();
    ui.title("Built-in hooks");
    let row = |builtin: &Builtin| {
        let setting = setting(builtin);
        let remark = if setting.disabled { "off" } else { &clause("", setting.timeout, " s") };
        cells(&[&builtin.key, &builtin.event, &remark, &builtin.job])
    };
    ui.table(Builtin::ALL.iter().map(row));
    survey.print_reach(&own, "run in", context);
    let has_any = hooks.clone().next().is_some() || survey.plan.incomplete();
    ui.heading(if has_any { "Team hooks" } else { "No team hooks reach you." });
    for (resource, hook) in hooks {
        let matcher = clause(" [", hook.matcher.as_ref(), "]");
        let tools = hook.tools.as_ref().map_or_else(|| "all".to_owned(), |tools| tools.join(", "));
        let (command, from) =
            (redact(hook.command.trim()), resource.namespace.as_deref().unwrap_or("root"));
        ui.line(format!(
            "  [{}] {}{matcher}  →  {command}  (tools: {tools})  from {from}",
            resource.identity, hook.event
        ));
        survey.print_reach(&resource.address, "runs in", context);
    }
    Ok(Exit::of(&survey.plan))
}
