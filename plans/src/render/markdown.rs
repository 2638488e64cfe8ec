//! A machine's plan as Markdown.

use super::gfm::{Part, Rank, cell, code, details, fenced, fit, html_code, indented};
use super::{Item, Section, Style, closing, group, heading, join, notes, some_of, tool_words};
use crate::Plan;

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
        let block = indented(&fenced("", &found.runs));
        Some(format!(
            "- {name}: {}\n{}",
            code(&found.when),
            if found.runs.is_empty() { "" } else { &block }
        ))
    });
    let approvals = plan.approvals.iter().map(|it| {
        let state = if it.held { " (waits)" } else { "" };
        Rank::First.entry(format!(
            "- {}{state}: {}\n",
            code(&it.resource.to_string()),
            code(&it.what)
        ))
    });
    let rows = items.iter().map(|item| row(plan, style, item));
    let notes = notes(&plan.notices).into_iter().map(|note| {
        let subject = [some_of(&note.resources, 200), tool_words(plan, note.tools)];
        let subject =
            join(subject.iter().filter(|part| !part.is_empty()).map(|part| code(part)), " in ");
        let lead = join(
            [if note.skipped { "Skipped" } else { "" }, &subject].iter().filter(|w| !w.is_empty()),
            " ",
        );
        format!("- {lead}{}{}\n", if lead.is_empty() { "" } else { ": " }, code(note.message))
    });
    let diffs = items.iter().filter_map(|item| folded_diffs(plan, style, item));

    let parts = [
        Part::new("**Problems**\n", "problems", problems.map(|text| Rank::First.entry(text))),
        Part::new("**Needs your approval**\n", "approvals", approvals),
        super::effects::markdown(plan, style, crate::EffectKind::RunScript),
        Part::new(
            "**Runs on this machine**\n",
            "commands",
            runs.map(|text| Rank::First.entry(text)),
        ),
        Part::new(
            "| | Resource | Tools | Why |\n|---|---|---|---|\n",
            "resources",
            rows.map(|text| Rank::Third.entry(text)),
        ),
        super::effects::markdown(plan, style, crate::EffectKind::InstallPackage),
        Part::new("**Notes**\n", "notes", notes.map(|text| Rank::Third.entry(text))),
        Part::new("", "diffs", diffs.map(|text| Rank::Last.entry(text))),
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
    let cells = [item.resource.to_string(), item.tools(plan), why];
    format!(
        "| `{}` | {} |\n",
        item.section.mark(),
        join(cells.iter().map(|text| cell(&code(text))), " | ")
    )
}

fn folded_diffs(plan: &Plan, style: &Style, item: &Item<'_>) -> Option<String> {
    let blocks = item.diffs().into_iter().map(|diff| {
        let place = diff.file.unwrap_or_else(|| style.place(plan, diff.change));
        format!("{}\n\n{}\n", code(&place), fenced("diff", diff.text))
    });
    let body = join(blocks, "");
    (!body.is_empty()).then(|| details(&html_code(&item.resource.to_string()), &body))
}
