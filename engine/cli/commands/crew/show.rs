//! A plan, a crew and the list of crews, for people.

use teamai_agent::{Budget, Setup, Status};
use teamai_flows::Engine;
use teamai_flows::crew::{CheckedPlan, Overview, Roster, StoredCrew, TaskStatus};

use crate::agent::{cost, totals};
use crate::prelude::*;

/// Without `-v`.
const LAST_MESSAGES: usize = 5;

pub(super) fn plan(setup: &Setup, plan: &CheckedPlan, roster: &Roster, ui: &Ui) {
    let shown = |text: &str| one_line(&setup.scrub(text));
    plan.goal.iter().for_each(|goal| ui.line(format!("Goal: {}", shown(goal))));
    ui.line(format!("Pattern: {}", plan.pattern.as_deref().unwrap_or("none named")));
    let both = || plan.teammates.iter().zip(&roster.members);

    let rows = both().map(|(teammate, member)| {
        let tool = (member.tool != Engine::BuiltIn).then(|| member.tool.id().to_owned());
        let engine: Vec<String> = tool.into_iter().chain(member.model.clone()).collect();
        let role = match (&member.agent, teammate.role.as_str()) {
            (Some(agent), role) if role.is_empty() || role == agent => format!("agent.{agent}"),
            (Some(agent), role) => format!("agent.{agent}: {role}"),
            (None, role) => role.to_owned(),
        };
        vec![member.name.clone(), engine.join(" "), member.mode.to_string(), shown(&role)]
    });
    ui.headed_table("Teammates", rows);
    let rows = both().map(|(teammate, member)| {
        let mut owns = teammate.owns.join(", ");
        if owns.is_empty() {
            owns += "no files";
        } else if !teammate.excludes.is_empty() {
            owns += &format!(", except {}", teammate.excludes.join(", "));
        }
        vec![member.name.clone(), owns, if member.worktree { "in a worktree" } else { "" }.into()]
    });
    ui.headed_table("Ownership", rows);
    let rows = plan.tasks.iter().map(|task| {
        let owner = if task.owner.is_empty() { "anyone".into() } else { task.owner.join(" or ") };
        let needs = clause("needs ", (!task.needs.is_empty()).then(|| listed(&task.needs)), "");
        vec![task.id.clone(), owner, needs, shown(&task.prompt)]
    });
    ui.headed_table("Tasks", rows);

    // They are commands, so none is cut short.
    let checks = plan.tasks.iter().filter_map(|task| Some((&task.id, task.check.as_ref()?)));
    let rows = checks.map(|(id, check)| cells(&[id, &setup.scrub(check.trim()), &""]));
    if rows.clone().next().is_some() {
        ui.headed_table("Checks", rows);
    }
    ui.print("\n");
}

pub(super) fn budget(budget: &Budget) -> String {
    let limits = [
        budget.max_cost_cents.map(|cents| format!("${}.{:02}", cents / 100, cents % 100)),
        budget.max_iterations.map(|most| counted(most, "model call")),
        budget.max_tool_calls.map(|most| counted(most, "tool call")),
        budget.max_tokens.map(|most| counted(most, "token")),
        budget.timeout.map(|most| counted(most, "second")),
    ];
    format!("{} for the whole crew", listed(limits.into_iter().flatten()))
}

fn completed(overview: &Overview) -> usize {
    overview.tasks.iter().filter(|task| task.status == TaskStatus::Completed).count()
}

/// Such as "1 of 2 tasks".
fn progress(overview: &Overview) -> String {
    format!("{} of {}", completed(overview), counted(overview.tasks.len(), "task"))
}

/// The lead's report, or else the results that no other task took up.
pub(super) fn results(overview: &Overview, plan: &CheckedPlan, ui: &Ui) {
    ui.table(overview.tasks.iter().map(|task| {
        cells(&[&task.id, &task.status, &task.owner.as_deref().unwrap_or_default(), &task.detail()])
    }));
    let is_last = |id: &String| plan.tasks.iter().all(|task| !task.needs.contains(id));
    for task in &overview.tasks {
        // The table has a short one in full.
        let is_long = |text: &&String| text.contains('\n') || text.chars().count() > 30;
        let is_wanted = ui.style.verbose || (overview.summary.is_none() && is_last(&task.id));
        if let Some(result) = task.result.as_ref().filter(is_long).filter(|_| is_wanted) {
            ui.heading(&task.id);
            ui.passage(result.trim_end());
        }
    }
    if let Some(summary) = &overview.summary {
        ui.heading("The lead's report");
        ui.passage(summary.trim_end());
    }
}

/// On stderr: all that needs the member's attention, and the next step.
pub(super) fn conclusion(overview: &Overview, ui: &Ui) {
    let id = &overview.crew_id;
    for task in &overview.tasks {
        let (name, owner) = (&task.id, task.owner.as_deref().unwrap_or_default());
        if let Some(error) = &task.error {
            let (first, rest) = error.split_once('\n').unwrap_or((error, ""));
            ui.warn(format!("{name} failed: {first}"));
            ui.quote(rest);
        }
        if !task.refused.is_empty() {
            let files = listed(&task.refused);
            ui.warn(format!("{name}: {owner} does not own {files}, so that change was refused."));
        }
        if !task.ignored.is_empty() {
            let files = listed(&task.ignored);
            ui.warn(format!("{name}: git ignores {files}, so that was not merged."));
        }
        for kept in task.kept.iter() {
            ui.info(format!("{name}: `git show {kept}` has its work, merged or not."));
        }
    }
    let has_ended = matches!(overview.status, Status::Completed | Status::Failed);
    for teammate in overview.teammates.iter().filter(|it| has_ended && it.unread > 0) {
        let (name, mail) = (&teammate.name, counted(teammate.unread, "message"));
        ui.info(format!("{name} had no turn left in which to read {mail}."));
    }
    if let Some(folder) = overview.copies.as_ref().map(|folder| ui.path(folder)) {
        ui.info(format!("Uncommitted versions of files that it changed are in {folder}."));
    }
    for request in &overview.approvals {
        let (who, what) = (&request.teammate, &request.subject);
        ui.warn(format!("The {what} of {who} waits for approval, since {}:", request.reason));
        ui.quote(&request.preview);
        ui.info(format!("teamai crew approve {id} {}", request.short_id()));
    }
    let resume = format!("`teamai crew resume {id}`");
    let next_step = match overview.status {
        Status::Completed | Status::Running => String::new(),
        Status::BudgetExceeded => format!(" Continue with {resume} and a higher limit."),
        Status::Failed => format!(" {resume} tries again."),
        _ => format!(" Continue with {resume}."),
    };
    overview.reason.iter().for_each(|reason| ui.warn(format!("It stopped, since {reason}.")));
    let (status, totals) = (overview.status, totals(&overview.spent));
    ui.info(format!("Crew {id}: {status}; {}, {totals}.{next_step}", progress(overview)));
}

pub(super) fn status(id: Option<&str>, context: &Context<'_>) -> Outcome {
    let (ui, machine) = (context.ui, context.machine);
    let stored = match id {
        Some(id) => StoredCrew::open(machine, id)?,
        None => StoredCrew::all(machine).next().unwrap_or_else(|| {
            Err(Error::failed("there are no crews", "Start one with `teamai crew \"TASK\"`."))
        })?,
    };
    let overview = stored.overview();
    if ui.json {
        return context.finish(&overview);
    }
    let Overview { crew_id, status, root, .. } = &overview;
    ui.title(format!("Crew {crew_id}: {status}, in {}", ui.path(root)));
    overview.goal.iter().for_each(|goal| ui.line(format!("Goal: {goal}")));
    ui.line(format!("Budget: {}", budget(&overview.budget)));
    overview.backups.iter().for_each(|name| ui.line(format!("Your uncommitted work: {name}")));
    let rows = overview.teammates.iter().map(|it| {
        let task = it.task.as_ref().map_or("idle".to_owned(), |task| format!("on {task}"));
        let unread = if it.unread > 0 { format!("{} unread", it.unread) } else { String::new() };
        let mode = it.mode.clone().unwrap_or_default();
        vec![it.name.clone(), it.tool.clone(), mode, task, unread, it.owns.join(", ")]
    });
    ui.headed_table("Teammates", rows);
    let (count, shown) = (overview.messages.len(), ui.at_most(LAST_MESSAGES));
    let letters = overview.messages.iter().skip(count.saturating_sub(shown));
    let rows = letters.map(|it| vec![format!("{} → {}", it.from, it.to), it.text.clone()]);
    if count > 0 {
        let part = if count > shown { format!(", the last {shown} of {count}") } else { "".into() };
        ui.headed_table(&format!("Mail{part}"), rows);
    }
    ui.heading("Tasks");
    results(&overview, stored.plan(), ui);
    ui.print("\n");
    conclusion(&overview, ui);
    Ok(Exit::Done)
}

pub(super) fn list(context: &Context<'_>) -> Outcome {
    let overviews = StoredCrew::all(context.machine).map(|it| it.map(|stored| stored.overview()));
    let (ui, (crews, exit)) = (context.ui, context.readable(overviews, usize::MAX));
    if ui.json {
        let entry = |it: &Overview| {
            json!({
                "crew_id": it.crew_id, "status": it.status, "goal": it.goal, "root": it.root,
                "created_at": it.created_at, "tasks": it.tasks.len(), "completed": completed(it),
                "spent": it.spent,
            })
        };
        ui.print_report(json!({"crews": crews.iter().map(entry).collect::<Vec<_>>()}))?;
    } else if crews.is_empty() && exit == Exit::Done {
        ui.info("There are no crews. `teamai crew \"TASK\"` starts one.");
    } else {
        let row = |it: &Overview| {
            let about = it.goal.clone().unwrap_or_else(|| listed(it.tasks.iter().map(|it| &it.id)));
            let root = ui.path(&it.root);
            cells(&[&it.crew_id, &it.status, &progress(it), &cost(&it.spent), &root, &about])
        };
        ui.table(crews.iter().map(row));
    }
    Ok(exit)
}
