//! The plan for a terminal. The text carries ANSI colours, which the caller strips where unwanted.

use std::collections::HashSet;

use itertools::Itertools;
use teamai_schemas::Kind;
use unicode_width::UnicodeWidthStr;

use super::paint::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, Screen, YELLOW, of_mark};
use super::*;
use crate::change::{Item, Section, group};
use crate::{Approval, EffectKind, Reason};

/// More resources of one kind than this, with nothing to tell apart, share a line.
const LISTED: usize = 6;
/// More tools than this are counted, not named.
const NAMED_TOOLS: usize = 8;
/// More notes than this are left to `-v`. What is skipped is always shown.
const NOTES: usize = 8;
/// Diff lines shown for each resource, and in all, without `-v`. Code that runs is always shown.
const DIFF_LINES: usize = 30;
const DIFF_BUDGET: usize = 150;

const APPROVE: &str = "To review and allow it: teamai approve";

const REPLACE: &str =
    "To take the team's version, with a backup of yours: teamai apply --replace ADDRESS";
/// What the built-in entries in a tool's config run.
const DISPATCHER: &str = "~/.teamai/bin/hooks/teamai hook-dispatch EVENT --tool TOOL";

/// The whole plan, before it is applied.
pub fn text(plan: &Plan, style: &Style) -> String {
    let items = group(&plan.changes);
    let mut page = Page::new(plan, style, &items);
    let tools = match plan.target.tools.len() {
        0 => "no tools".to_owned(),
        count if count > NAMED_TOOLS && !style.verbose => format!("{count} tools"),
        _ => plan.target.tools.join(", "),
    };
    page.out.line(0, &[(BOLD, &heading(plan)), (DIM, &format!("({tools})"))]);
    for alike in plan.approvals.chunk_by(|a, b| a.held == b.held) {
        page.out.title(if alike[0].held { "Waits for you" } else { "You approve" });
        page.approvals(alike);
    }
    effects::text(&mut page.out, plan, style, EffectKind::RunScript);

    let (code, rest): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.runs_code());
    if !code.is_empty() {
        page.out.title("Runs on this machine");
        page.changed(&code);
    }
    for items in rest.chunk_by(|a, b| a.section == b.section) {
        page.out.title(items[0].section.title());
        if items[0].section <= Section::Adopt { page.changed(items) } else { page.staying(items) }
    }
    effects::text(&mut page.out, plan, style, EffectKind::RemovePackage);
    effects::text(&mut page.out, plan, style, EffectKind::InstallPackage);
    let is_news = is_news(&items);
    let (shown, old): (Vec<&Notice>, Vec<&Notice>) =
        plan.notices.iter().partition(|notice| style.verbose || is_news(notice));
    let notes = notes(shown);
    for notes in notes.chunk_by(|a, b| a.skipped == b.skipped) {
        page.out.title(if notes[0].skipped { "Skipped" } else { "Notes" });
        page.notes(notes, "-v shows all");
    }
    page.out.title(&closing(plan));
    if page.out.shortened {
        page.out.line(0, &[(DIM, "Add -v to see every resource, file and diff.")]);
    } else if !old.is_empty() {
        page.out.line(0, &[(DIM, "Add -v to see the notes on what does not change.")]);
    }
    page.out.text
}

/// A loss is worth a line when its resource arrives or changes, not at every plan after that.
fn is_news<'a>(items: &[Item<'a>]) -> impl Fn(&Notice) -> bool + use<'a> {
    let is_written = |it: &&Item<'_>| it.section <= Section::Adopt && it.section != Section::Remove;
    let written: HashSet<_> = items.iter().filter(is_written).map(|item| item.resource).collect();
    // A variable is never written itself, so it comes up with the servers that it may fill in.
    let servers = written.iter().any(|resource| resource.kind() == Kind::Mcp);
    move |notice| {
        let concerned = |resource: &Address| {
            written.contains(resource) || (servers && resource.kind() == Kind::Env)
        };
        !notice.repeated
            && (notice.skipped || notice.lasting || notice.resource.as_ref().is_none_or(concerned))
    }
}

/// The closing line for a plan that was applied. With `account`, for one that was not shown first,
/// also what was written and what needs the member's eye.
pub fn outcome(plan: &Plan, style: &Style, account: bool) -> String {
    let items = group(if account { &plan.changes } else { &[] });
    let mut page = Page::new(plan, style, &items);
    let scope = format!("[{}]", plan.target.scope);
    let written = items.iter().filter(|item| item.section <= Section::Remove);
    let keyed =
        |it: &'_ Item<'_>| (it.inherited, it.section == Section::Remove, it.resource.kind());
    let done = written.map(|item| (keyed(item), item.resource.name())).into_group_map();
    for ((inherited, removed, kind), mut names) in done.into_iter().sorted() {
        names.sort_unstable();
        let scope = if inherited { "[user]" } else { &scope };
        let verb = if removed { "Removed" } else { "Synced" };
        let what = match kind {
            Kind::Builtin => "entries of teamai's own".to_owned(),
            _ => kind.counted(names.len()),
        };
        let words = format!("✔ {scope} {verb} {what}:");
        let room = page.room(words.chars().count() + 1);
        page.out.line(0, &[(GREEN, &words), (DIM, &some_of(&names, room))]);
    }
    let staying = items.iter().filter(|item| item.section > Section::Adopt).collect_vec();
    for items in staying.chunk_by(|a, b| a.section == b.section) {
        page.out.line(0, &[(YELLOW, &format!("⚠ {scope} {}:", items[0].section.title()))]);
        page.staying(items);
    }
    for alike in plan.approvals.chunk_by(|a, b| a.held == b.held).filter(|_| account) {
        let title = if alike[0].held { "Waits for you" } else { "You approved" };
        page.out.line(0, &[(YELLOW, &format!("⚠ {scope} {title}:"))]);
        page.approvals(alike);
    }
    let is_news = is_news(&items);
    let shown = |notice: &&Notice| account && is_news(notice);
    for notes in notes(plan.notices.iter().filter(shown)).chunk_by(|a, b| a.skipped == b.skipped) {
        let (paint, title) =
            if notes[0].skipped { (YELLOW, "⚠ Skipped:") } else { (PLAIN, "ℹ Notes:") };
        page.out.line(0, &[(paint, title)]);
        page.notes(notes, "`teamai plan -v` shows all");
    }

    let (at, totals) = (at_commit(plan), totals(plan, true));
    let (paint, sign, words) = match (plan.incomplete(), plan.summary.pending()) {
        (true, _) => (RED, '✖', format!("Incomplete{at}: {totals}")),
        (_, true) => (GREEN.bold(), '✔', format!("Applied{at}: {totals}")),
        // A removal is planned from no commit, so there is nothing to be in step with.
        _ if at.is_empty() => (GREEN, '✔', "Nothing to change".to_owned()),
        _ if plan.approvals.iter().any(|it| !it.held) => {
            (GREEN, '✔', format!("Approved{at}; no file changed"))
        }
        _ if !plan.approvals.is_empty() => (YELLOW, '⚠', format!("Nothing applied{at}")),
        _ if plan.target.tools.is_empty() => {
            (YELLOW, '⚠', format!("No tool is installed, so nothing is delivered{at}"))
        }
        _ if plan.summary.hold > 0 => (YELLOW, '⚠', format!("Nothing more can be applied{at}")),
        _ => (GREEN, '✔', format!("Already synced{at}, skipping")),
    };
    page.out.line(0, &[(paint, &format!("{sign} {scope} {words}"))]);
    page.out.text
}

struct Page<'a> {
    plan: &'a Plan,
    style: &'a Style,
    out: Screen,
    /// The width of the address column.
    column: usize,
    diff_budget: usize,
}

impl<'a> Page<'a> {
    fn new(plan: &'a Plan, style: &'a Style, items: &[Item<'_>]) -> Self {
        let widths = items.iter().map(|item| item.resource.to_string().width());
        let column = widths.filter(|width| *width <= 28).max().unwrap_or(0);
        Self { plan, style, out: Screen::default(), column, diff_budget: DIFF_BUDGET }
    }

    fn room(&self, used: usize) -> usize {
        if self.style.verbose { usize::MAX } else { self.style.width.saturating_sub(used) }
    }

    fn head(&mut self, section: Section, name: &str, words: &str, tools: &str) {
        let paint = of_mark(section.mark());
        let width = if words.is_empty() && tools.is_empty() { 0 } else { self.column + 1 };
        let padding = width.saturating_sub(name.width());
        let name = format!("{} {name}{:padding$}", section.mark(), "");
        self.out.line(2, &[(paint, &name), (PLAIN, words), (DIM, &around("(", tools, ")"))]);
    }

    /// All of them are held, or none is.
    fn approvals(&mut self, approvals: &[Approval]) {
        for it in approvals {
            self.out.line(2, &[(BOLD, &format!("{}:", it.resource)), (PLAIN, &it.what)]);
        }
        if approvals[0].held {
            self.out.line(2, &[(DIM, APPROVE)]);
        }
    }

    /// Resources that are written or adopted.
    fn changed(&mut self, items: &[&Item<'_>]) {
        let sort = |item: &Item<'_>| (item.section, item.resource.kind());
        for items in items.chunk_by(|a, b| sort(a) == sort(b)) {
            let (section, kind) = sort(items[0]);
            // A command is never folded away: reading it is the point of a plan.
            let commands = items[0].runs_code() && kind != Kind::Skill && kind != Kind::Script;
            let folds = !self.style.verbose && !commands && section != Section::Change;
            let mut sorted: Vec<_> =
                items.iter().map(|item| (item.reasons(), self.tools_of(item), *item)).collect();
            if folds && items.len() > LISTED {
                sorted.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
            }
            for alike in sorted.chunk_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1)) {
                let (reasons, tools, first) = &alike[0];
                if folds && alike.len() > LISTED {
                    let has_scripts = first.runs_code() && reasons.is_empty();
                    let words = if has_scripts { "with scripts" } else { reasons };
                    self.head(section, &kind.counted(alike.len()), words, tools);
                    let names = Vec::from_iter(alike.iter().map(|it| it.2.resource.name()));
                    self.out.abridged(&some_of(&names, self.room(6)));
                } else {
                    alike.iter().for_each(|(why, tools, item)| self.resource(item, why, tools));
                }
            }
        }
    }

    fn resource(&mut self, item: &Item<'_>, reasons: &str, tools: &str) {
        let code =
            self.plan.code.iter().find(|code| item.runs_code() && &code.resource == item.resource);
        let when = code.map_or("", |code| &code.when);
        let own = item.resource.kind() == Kind::Builtin;
        let explained = own && item.changes.iter().any(|change| change.detail.is_some());
        let follows = explained && item.section == Section::Change;
        let reasons = if follows { "teamai's own entries follow the changes" } else { reasons };
        let words = join_filled([when, reasons], "; ");
        self.head(item.section, &item.resource.to_string(), &words, tools);
        let runs = code.into_iter().flat_map(|code| code.runs.lines());
        for line in runs.chain((own && item.runs_code()).then_some(DISPATCHER)) {
            self.out.detail(CYAN, line);
        }
        if self.style.verbose {
            for change in &item.changes {
                let verb = format!("{:?}", change.action).to_lowercase();
                self.out.line(6, &[(DIM, &verb), (DIM, &self.style.place(self.plan, change))]);
            }
        }
        if self.style.verbose || (item.section == Section::Change && (!own || item.runs_code())) {
            self.diffs(item);
        } else if !item.diffs().is_empty() {
            // The text of a new script, or a list that only repeats the plan.
            self.out.shortened = true;
        }
    }

    fn diffs(&mut self, item: &Item<'_>) {
        let whole = self.style.verbose || (item.runs_code() && item.resource.kind() != Kind::Skill);
        let mut room = if whole { usize::MAX } else { DIFF_LINES.min(self.diff_budget) };
        let diffs = item.diffs();
        let mut files = BTreeSet::new();
        let (mut hidden, mut forms) = (0, 0);
        for diff in &diffs {
            // Another tool's form of the same change adds little.
            if !files.insert(&diff.file) && !self.style.verbose {
                forms += 1;
                continue;
            }
            let total = diff.text.lines().count();
            let shown = total.min(room);
            hidden += total - shown;
            room -= shown;
            self.diff_budget = self.diff_budget.saturating_sub(shown);
            if let Some(file) = &diff.file {
                self.out.detail(BOLD, file);
            } else if shown > 0 && diffs.len() > 1 {
                self.out.detail(BOLD, &self.style.place(self.plan, diff.change));
            }
            self.out.diff(diff.text.lines().take(shown));
        }
        if hidden > 0 {
            self.out.abridged(&format!("({hidden} more diff lines)"));
        }
        if forms > 0 {
            self.out.abridged(&format!("({}, in other places)", counted(forms, "more diff")));
        }
    }

    /// Resources that stay as they are, each with the files that made it so.
    fn staying(&mut self, items: &[&Item<'_>]) {
        let mut sorted: Vec<_> = items.iter().map(|item| (item.causes(), *item)).collect();
        sorted.sort_by_key(|(causes, _)| causes[0].why());
        for alike in sorted.chunk_by(|a, b| a.0[0].why() == b.0[0].why()) {
            let (causes, first) = &alike[0];
            // The member's edits are few and each matters; holds come by the hundred, for one cause.
            if !self.style.verbose && alike.len() > LISTED && first.section != Section::Keep {
                let names: Vec<_> = alike.iter().map(|(_, item)| item.resource).collect();
                self.head(first.section, &counted(names.len(), "resource"), causes[0].why(), "");
                self.out.abridged(&some_of(&names, self.room(6)));
                continue;
            }
            for (causes, item) in alike {
                let reasons: BTreeSet<&str> = causes.iter().map(|change| change.why()).collect();
                let held = item.section == Section::Hold && !self.style.verbose;
                let tools = if held { self.tools_of(item) } else { String::new() };
                self.head(item.section, &item.resource.to_string(), &join(reasons, "; "), &tools);
                let shown =
                    if self.style.verbose { causes.len() } else { usize::from(!held) * LISTED };
                for change in causes.iter().take(shown) {
                    self.out.detail(DIM, &self.style.place(self.plan, change));
                }
                if !held && causes.len() > shown {
                    self.out.abridged(&format!("and {} more files", causes.len() - shown));
                }
            }
        }
        let has = |section, reasons: &[Reason]| {
            let items = items.iter().filter(|item| item.section == section);
            items.flat_map(|item| &item.changes).any(|change| reasons.contains(&change.reason))
        };
        if has(Section::Keep, &[Reason::Edited, Reason::Conflict, Reason::NotOurs]) {
            self.out.line(2, &[(DIM, REPLACE)]);
        }
        let is_said = self.plan.approvals.iter().any(|it| it.held);
        if has(Section::Hold, &[Reason::NeedsApproval]) && !is_said {
            self.out.line(2, &[(DIM, APPROVE)]);
        }
    }

    fn tools_of(&self, item: &Item<'_>) -> String {
        self.tools(item.tools()) + item.scope()
    }

    /// The tools by name, by those that are missing, or by their number.
    fn tools(&self, named: BTreeSet<&str>) -> String {
        let served = &self.plan.target.tools;
        let missing: Vec<_> = served.iter().filter(|id| !named.contains(id.as_str())).collect();
        match missing.len() {
            _ if self.style.verbose || named.len() <= NAMED_TOOLS => tool_words(self.plan, named),
            _ if named.len() + missing.len() != served.len() => format!("{} tools", named.len()),
            0 => tool_words(self.plan, named),
            1..=3 => format!("all but {}", join(missing, ", ")),
            _ => format!("{} of {} tools", named.len(), served.len()),
        }
    }

    /// Notes on one resource give way first: those on the machine may ask for something.
    fn notes(&mut self, notes: &[Note<'_>], hint: &str) {
        let all = self.style.verbose || notes[0].skipped || notes.len() <= NOTES + 1;
        let urgent = |note: &Note<'_>| note.resources.iter().all(|r| r.kind() == Kind::Builtin);
        let mut order: Vec<&Note<'_>> = notes.iter().collect();
        let mut shown = order.len();
        if !all {
            order.sort_by_key(|note| (!urgent(note), std::cmp::Reverse(note.tools.len())));
            shown = NOTES.max(order.iter().filter(|note| urgent(note)).count());
        }
        order[..shown].iter().for_each(|note| self.note(note));
        if shown < order.len() {
            self.out.line(2, &[(DIM, &format!("and {} more; {hint}", order.len() - shown))]);
        }
    }

    fn note(&mut self, note: &Note<'_>) {
        // What a tool does not get at all is always worth its name.
        let tools = match note.skipped {
            true => tool_words(self.plan, note.tools.clone()),
            false => self.tools(note.tools.clone()),
        };
        let subject = match note.resources[..] {
            [] => String::new(),
            [resource] => resource.to_string(),
            [first, ..] if note.resources.iter().all(|other| other.kind() == first.kind()) => {
                first.kind().counted(note.resources.len())
            }
            _ => format!("{} resources", note.resources.len()),
        };
        let head = around("", &join_filled([subject, tools], " in "), ":");
        let mut lines = note.message.lines();
        self.out.line(2, &[(BOLD, &head), (PLAIN, lines.next().unwrap_or_default())]);
        lines.for_each(|line| self.out.detail(CYAN, line));
        if note.resources.len() > 1 {
            self.out.detail(DIM, &some_of(&note.resources, self.room(6)));
        }
    }
}
