//! A machine's plan as Markdown.

use super::gfm::Rank::{First, Last, Third};
use super::gfm::{Part, cell, code, details, fenced, fit, html_code, indented};
use super::*;
use crate::EffectKind;
use crate::change::{Item, Section, group};

/// A plan as Markdown that fits in a forge's comment.
pub fn markdown(plan: &Plan, style: &Style) -> String {
    let items = group(&plan.changes);
    let title = if plan.pending() { plan.summary.words(false) } else { "no changes".to_owned() };
    let head = format!("### teamai plan: {title}\n\nTeam {}\n", code(&heading(plan)));

    let problems = plan.problems.iter().map(|problem| {
        let severity = if problem.is_error() { "error" } else { "warning" };
        format!("- {severity}: {}, fix: {}\n", code(&problem.to_string()), code(&problem.help))
    });
    let runs = items.iter().filter(|item| item.runs_code()).filter_map(|item| {
        let found = plan.code.iter().find(|code| &code.resource == item.resource)?;
        let name = code(&format!("{} {}", item.section.mark(), item.resource));
        let block = if found.runs.is_empty() { String::new() } else { fenced("", &found.runs) };
        Some(format!("- {name}: {}\n{}", code(&found.when), indented(&block)))
    });
    let approvals = plan.approvals.iter().map(|it| {
        let state = if it.held { " (waits)" } else { "" };
        format!("- {}{state}: {}\n", code(&it.resource.to_string()), code(&it.what))
    });
    let rows = items.iter().map(|item| Third.entry(row(plan, style, item)));
    let notes = notes(&plan.notices).into_iter().map(|note| {
        let subject = [some_of(&note.resources, 200), tool_words(plan, note.tools)];
        let subject = join_filled(subject.map(|part| code(&part)), " in ");
        let lead = join_filled([if note.skipped { "Skipped" } else { "" }, &subject], " ");
        format!("- {}{}\n", around("", &lead, ": "), code(note.message))
    });
    let diffs = items.iter().filter_map(|item| folded_diffs(plan, style, item));

    let parts = [
        First.part("Problems", "problems", problems),
        First.part("Needs your approval", "approvals", approvals),
        effects::markdown(plan, style, EffectKind::RunScript),
        First.part("Runs on this machine", "commands", runs),
        Part::new("| | Resource | Tools | Why |\n|---|---|---|---|\n", "resources", rows),
        effects::markdown(plan, style, EffectKind::RemovePackage),
        effects::markdown(plan, style, EffectKind::InstallPackage),
        Third.part("Notes", "notes", notes),
        Part::new("", "diffs", diffs.map(|text| Last.entry(text))),
    ];
    fit(head, parts.into(), &format!("\n{}\n", closing(plan)))
}

fn row(plan: &Plan, style: &Style, item: &Item<'_>) -> String {
    let why = if item.section > Section::Adopt {
        let causes = item.causes();
        let places: Vec<String> = causes.iter().map(|change| style.place(plan, change)).collect();
        format!("{}: {}", causes[0].why(), some_of(&places, 120))
    } else {
        item.reasons()
    };
    let cells = [item.resource.to_string(), tool_words(plan, item.tools()) + item.scope(), why];
    let cells = cells.map(|text| cell(&code(&text)));
    format!("| `{}` | {} |\n", item.section.mark(), cells.join(" | "))
}

fn folded_diffs(plan: &Plan, style: &Style, item: &Item<'_>) -> Option<String> {
    let blocks = item.diffs().into_iter().map(|diff| {
        let place = diff.file.unwrap_or_else(|| style.place(plan, diff.change));
        format!("{}\n\n{}\n", code(&place), fenced("diff", diff.text))
    });
    let body = join(blocks, "");
    (!body.is_empty()).then(|| details(&html_code(&item.resource.to_string()), &body))
}
