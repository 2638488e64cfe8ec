//! The skills as the built-in agent finds them. `skill` holds the command line of both spellings.

use teamai_agent::{Setup, SkillCopy, SkillPlace, SkillStatus, SkillSurvey};

use crate::prelude::*;
use crate::selection::unknown;

/// With a path for each skill, unless nothing may be written.
fn survey(setup: &Setup, context: &Context<'_>) -> Result<SkillSurvey> {
    let mut survey = SkillSurvey::take(setup)?;
    if !context.dry_run
        && let Err(error) = survey.unpack(setup)
    {
        survey.warnings.push(format!("Some skills have no path: {error}."));
    }
    Ok(survey)
}

fn path(copy: &SkillCopy, context: &Context<'_>) -> String {
    copy.path.as_deref().map_or_else(|| "(not unpacked yet)".to_owned(), |it| context.ui.path(it))
}

pub(super) fn list(setup: &Setup, context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, survey(setup, context)?);
    setup.untrusted_settings().iter().for_each(|it| ui.warn(it.warning()));
    if ui.json {
        return context.finish(&survey);
    }
    for (status, title) in [
        (SkillStatus::Active, "The agent's skills"),
        (SkillStatus::Shadowed, "Shadowed by one of the same name"),
        (SkillStatus::Skipped, "Skipped"),
    ] {
        // The last column is cut to fit, which a path must not be.
        let row = |copy: &SkillCopy| cells(&[&copy.name, &copy.origin, &path(copy, context), &""]);
        ui.titled_table(title, survey.skills.iter().filter(|copy| copy.status == status).map(row));
    }
    if survey.skills.is_empty() {
        ui.line("No skills. `teamai skills paths` shows where they are looked for.");
    }
    warn(&survey, context);
    Ok(Exit::Done)
}

fn warn(survey: &SkillSurvey, context: &Context<'_>) {
    let remarks =
        survey.skills.iter().flat_map(SkillCopy::remarks).chain(survey.warnings.iter().cloned());
    remarks.for_each(|remark| context.ui.warn(context.ui.prose(&remark)));
}

pub(super) fn show(setup: &Setup, name: &str, context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, survey(setup, context)?);
    let named = survey.skills.iter().filter(|copy| copy.name == name);
    let (active, others): (Vec<&SkillCopy>, Vec<&SkillCopy>) =
        named.partition(|it| it.status == SkillStatus::Active);
    let Some(skill) = active.first() else {
        return Err(match others.iter().flat_map(|copy| copy.remarks()).next() {
            Some(why) => Error::failed(format!("the skill `{name}` is invalid"), why),
            None => unknown("skill", name, survey.skills.iter().map(|copy| copy.name.as_str())),
        });
    };
    let body = SkillSurvey::body(setup, skill)?;
    if ui.json {
        return context.finish(json!({"skill": skill, "body": body, "others": others}));
    }
    ui.title(format!("{name} ({})", skill.origin));
    ui.line(&skill.description);
    ui.line(path(skill, context));
    for other in others.iter().filter(|other| other.status == SkillStatus::Shadowed) {
        ui.line(format!("Shadows {} ({})", path(other, context), other.origin));
    }
    ui.passage(&format!("\n{}", body.trim()));
    let remarks = active.iter().chain(&others).flat_map(|copy| copy.remarks());
    remarks.for_each(|it| ui.warn(ui.prose(&it)));
    Ok(Exit::Done)
}

pub(super) fn paths(setup: &Setup, context: &Context<'_>) -> Outcome {
    let (ui, places) = (context.ui, SkillPlace::all(setup)?);
    if ui.json {
        return context.finish(json!({"paths": places}));
    }
    let row = |place: &SkillPlace| {
        let path = place.path.as_deref().map(|it| ui.path(it));
        let path = path.unwrap_or_else(|| format!("the {} skills", place.origin));
        vec![place.origin.to_string(), path, if place.exists { "" } else { "absent" }.to_owned()]
    };
    ui.title("The first skill of a name wins");
    ui.table(places.iter().map(row));
    Ok(Exit::Done)
}

pub(super) fn check(setup: &Setup, context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, SkillSurvey::take(setup)?);
    let invalid = survey.skills.iter().filter(|copy| copy.status == SkillStatus::Skipped).count();
    let all = Kind::Skill.counted(survey.skills.len());
    if ui.json {
        let SkillSurvey { skills, warnings, .. } = &survey;
        ui.print_report(json!({"valid": invalid == 0, "skills": skills, "warnings": warnings}))?;
    } else {
        warn(&survey, context);
        match invalid {
            0 => ui.done(format!("{all}, none invalid.")),
            _ => ui.line(format!("{all}, {invalid} invalid.")),
        }
    }
    Ok(Exit::done_if(invalid == 0))
}
