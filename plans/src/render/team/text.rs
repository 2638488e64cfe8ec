//! A pull-request plan for a terminal or a CI log. Problems are the caller's to show, on stderr.

use super::super::Style;
use super::super::paint::{BOLD, CYAN, DIM, PLAIN, RED, Screen, YELLOW, of_diff_line, of_mark};
use super::*;

/// Lines shown of each script or diff, and of all of them, without `-v`.
const EACH: usize = 20;
const BUDGET: usize = 150;

/// A pull-request plan as text, with colours that the caller strips where they are unwanted.
pub fn team_text(plan: &TeamPlan, style: &Style) -> String {
    let mut page = Page { out: Screen::default(), style, budget: BUDGET };
    page.out.line(0, &[(BOLD, &plan.team), (DIM, &format!("({})", bare(&compared(plan))))]);

    match Answers::of(plan) {
        Some(answers) if let Some(line) = answers.quiet() => {
            page.out.line(2, &[(PLAIN, &bare(&line))]);
        }
        answers => {
            for (question, answer) in answers.iter().flat_map(Answers::lines) {
                page.out.line(
                    2,
                    &[(BOLD, &format!("{:8}", format!("{question}:"))), (PLAIN, &bare(answer))],
                );
            }
        }
    }

    let lines = suspicious(plan);
    lines.iter().take(1).for_each(|_| page.out.title("Suspicious text"));
    for [place, reasons, line] in &lines {
        page.out.line(2, &[(RED, place), (PLAIN, &format!(" {}", bare(reasons)))]);
        page.out.line(6, &[(CYAN, line)]);
    }
    for (title, warnings) in warnings(plan, !style.verbose) {
        page.out.title(title);
        for warning @ Warning { risks, subject, words } in &warnings {
            let words = format!(" {}", bare(words));
            page.out.line(2, &[(of_mark(mark(risks[0].action)), subject), (PLAIN, &words)]);
            if let [risk] = risks[..] {
                // A command is never cut: reading it is the point of a plan.
                let text = risk.code.as_deref().unwrap_or_default();
                page.block(text, risk.code_is_diff, risk.kind != RiskKind::Script);
            } else {
                page.names(&warning.names());
            }
        }
    }
    let rows = rows(plan, !style.verbose);
    let widths = rows.iter().map(|row| bare(&row.subject()).chars().count());
    let column = widths.filter(|width| *width <= 32).max().unwrap_or(0);
    let place = |row: &Row<'_>| (row.first().reach.is_vacant(), row.mark());
    for rows in rows.chunk_by(|a, b| place(a) == place(b)) {
        let (_, title, _) = section(rows[0].first());
        let vacant = if place(&rows[0]).0 { ", for audiences that nobody has now" } else { "" };
        page.out.title(&format!("{title}{vacant}"));
        rows.iter().for_each(|row| page.row(plan, row, column));
    }
    let mut lost = Vec::from_iter(losses(plan));
    if is_for_any_tool(plan) && !style.verbose && !lost.is_empty() {
        lost = vec![format!(
            "{} among {} tools. {NAME_YOUR_TOOLS}",
            counted(lost.len(), "notice"),
            plan.tools.len()
        )];
        page.out.shortened = true;
    }
    for (title, paint, lines) in [
        ("Members must", PLAIN, Vec::from_iter(steps(plan))),
        ("Reaches nobody", YELLOW, unreached(plan).collect()),
        ("Always-on context", PLAIN, context(plan).collect()),
        ("Lost in some tools", PLAIN, lost),
        ("Notes", PLAIN, remarks(plan).collect()),
        ("Denied", RED, denials(plan).collect()),
    ] {
        if !lines.is_empty() {
            page.out.title(title);
        }
        lines.iter().for_each(|words| page.out.line(2, &[(paint, &bare(words))]));
    }

    let is_partial = plan.incomplete() && !plan.changes.is_empty();
    let incomplete = if is_partial { " Incomplete: see the errors." } else { "" };
    page.out.title(&format!("Plan: {}.{incomplete}", totals(plan)));
    if page.out.shortened {
        page.out.line(0, &[(DIM, "Add -v to see every resource and diff.")]);
    }
    page.out.text
}

/// A terminal needs no backticks around a name.
fn bare(words: &str) -> String {
    words.replace('`', "")
}

struct Page<'a> {
    out: Screen,
    style: &'a Style,
    /// How many more lines of scripts and diffs may be shown.
    budget: usize,
}

impl Page<'_> {
    fn names(&mut self, names: &[impl ToString]) {
        self.out.abridged(&some_of(names, self.style.width.saturating_sub(6)));
    }

    fn block(&mut self, text: &str, is_diff: bool, whole: bool) {
        let total = text.lines().count();
        let shown =
            if whole || self.style.verbose { total } else { total.min(EACH).min(self.budget) };
        self.budget = self.budget.saturating_sub(shown);
        for text in text.lines().take(shown) {
            self.out.line(6, &[(if is_diff { of_diff_line(text) } else { CYAN }, text)]);
        }
        self.out.shortened |= shown < total;
        if (1..total).contains(&shown) {
            self.out.detail(DIM, &format!("({} more lines)", total - shown));
        }
    }

    fn row(&mut self, plan: &TeamPlan, row: &Row<'_>, column: usize) {
        let change = row.first();
        let name = format!("{} {:column$} ", row.mark(), bare(&row.subject()));
        let words = bare(&join_filled([&who(plan, &change.reach), row.detail()], ": "));
        let aside =
            around("(", &join_filled([tool_list(plan, &change.tools), row.cost(plan)], "; "), ")");
        self.out.line(2, &[(of_mark(mark(change.action)), &name), (PLAIN, &words), (DIM, &aside)]);
        change.link.iter().for_each(|link| self.out.detail(CYAN, link));
        if row.changes.len() > 1 {
            self.names(&row.names());
        } else if has_diff(change) && (self.style.verbose || row.mark() != '+') {
            for file in &change.diffs {
                if !file.name.is_empty() {
                    self.out.detail(BOLD, &file.name);
                }
                self.block(&file.diff, true, false);
            }
        } else {
            self.out.shortened |= has_diff(change);
        }
    }
}
