//! The plan for a terminal. The text carries ANSI colours, which the caller strips where unwanted.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use teamai_schemas::{Address, Kind};
use unicode_width::UnicodeWidthStr;

use super::paint::{self, BOLD, CYAN, DIM, GREEN, PLAIN, Paint, RED, YELLOW};
use super::{
    Item, Note, Section, Style, closing, files, group, heading, join, notes, some_of, tool_words,
};
use crate::{Approval, Notice, Plan, Reason};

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
    page.line(0, &[(BOLD, &heading(plan)), (DIM, &format!("({tools})"))]);
    for alike in plan.approvals.chunk_by(|a, b| a.held == b.held) {
        page.title(if alike[0].held { "Waits for you" } else { "You approve" });
        page.approvals(alike);
    }
    page.out += &super::effects::text(plan, style, crate::EffectKind::RunScript);

    let (code, rest): (Vec<&Item<'_>>, Vec<&Item<'_>>) =
        items.iter().partition(|item| item.runs_code());
    if !code.is_empty() {
        page.title("Runs on this machine");
        page.changed(&code);
    }
    for items in rest.chunk_by(|a, b| a.section == b.section) {
        page.title(items[0].section.title());
        if items[0].section <= Section::Adopt { page.changed(items) } else { page.staying(items) }
    }
    page.out += &super::effects::text(plan, style, crate::EffectKind::InstallPackage);
    let is_news = is_news(&items);
    let (shown, old): (Vec<&Notice>, Vec<&Notice>) =
        plan.notices.iter().partition(|notice| style.verbose || is_news(notice));
    let notes = notes(shown);
    for notes in notes.chunk_by(|a, b| a.skipped == b.skipped) {
        page.title(if notes[0].skipped { "Skipped" } else { "Notes" });
        page.notes(notes, "-v shows all");
    }
    page.out.push('\n');
    page.line(0, &[(BOLD, &closing(plan))]);
    match (page.shortened, old.is_empty()) {
        (true, _) => page.line(0, &[(DIM, "Add -v to see every resource, file and diff.")]),
        (false, false) => {
            page.line(0, &[(DIM, "Add -v to see the notes on what does not change.")])
        }
        (false, true) => {}
    }
    page.out
}

/// A loss is worth a line when its resource arrives or changes, not at every plan after that.
fn is_news<'a>(items: &[Item<'a>]) -> impl Fn(&Notice) -> bool + use<'a> {
    let written: HashSet<_> = items
        .iter()
        .filter(|item| matches!(item.section, Section::Add | Section::Change | Section::Adopt))
        .map(|item| item.resource)
        .collect();
    // A variable is never written itself, so it comes up with the servers that it may fill in.
    let servers = written.iter().any(|resource| resource.kind() == Kind::Mcp);
    move |notice| {
        let concerned = |resource: &Address| {
            written.contains(resource) || (servers && resource.kind() == Kind::Env)
        };
        !notice.repeated && (notice.skipped || notice.resource.as_ref().is_none_or(concerned))
    }
}

/// The closing line for a plan that was applied. With `account`, for one that was not shown first,
/// also what was written and what needs the member's eye.
pub fn outcome(plan: &Plan, style: &Style, account: bool) -> String {
    let items = group(if account { &plan.changes } else { &[] });
    let mut page = Page::new(plan, style, &items);
    let scope = format!("[{}]", plan.target.scope);
    let mut done: BTreeMap<(bool, bool, Kind), Vec<&str>> = BTreeMap::new();
    for item in items.iter().filter(|item| item.section <= Section::Remove) {
        let key = (item.inherited, item.section == Section::Remove, item.resource.kind());
        done.entry(key).or_default().push(item.resource.name());
    }
    for ((inherited, removed, kind), mut names) in done {
        names.sort_unstable();
        let (scope, verb) =
            (if inherited { "[user]" } else { &scope }, if removed { "Removed" } else { "Synced" });
        let what = if kind == Kind::Builtin {
            "entries of teamai's own".to_owned()
        } else {
            kind.counted(names.len())
        };
        let words = format!("✔ {scope} {verb} {what}:");
        let room = page.room(words.chars().count() + 1);
        page.line(0, &[(GREEN, &words), (DIM, &some_of(&names, room))]);
    }
    let staying: Vec<&Item<'_>> =
        items.iter().filter(|item| item.section > Section::Adopt).collect();
    for items in staying.chunk_by(|a, b| a.section == b.section) {
        page.line(0, &[(YELLOW, &format!("⚠ {scope} {}:", items[0].section.title()))]);
        page.staying(items);
    }
    for alike in plan.approvals.chunk_by(|a, b| a.held == b.held).filter(|_| account) {
        let title = if alike[0].held { "Waits for you" } else { "You approved" };
        page.line(0, &[(YELLOW, &format!("⚠ {scope} {title}:"))]);
        page.approvals(alike);
    }
    let is_news = is_news(&items);
    let shown = |notice: &&Notice| account && is_news(notice);
    for notes in notes(plan.notices.iter().filter(shown)).chunk_by(|a, b| a.skipped == b.skipped) {
        let (paint, title) =
            if notes[0].skipped { (YELLOW, "⚠ Skipped:") } else { (PLAIN, "ℹ Notes:") };
        page.line(0, &[(paint, title)]);
        page.notes(notes, "`teamai plan -v` shows all");
    }

    let at = plan
        .target
        .commit
        .as_ref()
        .map(|id| format!(" at {}", id.get(..7).unwrap_or(id)))
        .unwrap_or_default();
    let counts = format!("{}{}", plan.summary.words(true), files(plan.summary.files));
    match (plan.incomplete(), plan.summary.pending()) {
        (true, _) => page.line(0, &[(RED, &format!("✖ {scope} Incomplete{at}: {counts}"))]),
        (false, true) => {
            page.line(0, &[(GREEN.bold(), &format!("✔ {scope} Applied{at}: {counts}"))])
        }
        // A removal is planned from no commit, so there is nothing to be in step with.
        (false, false) if at.is_empty() => {
            page.line(0, &[(GREEN, &format!("✔ {scope} Nothing to change"))])
        }
        (false, false) if plan.approvals.iter().any(|it| !it.held) => {
            page.line(0, &[(GREEN, &format!("✔ {scope} Approved{at}; no file changed"))])
        }
        (false, false) => {
            page.line(0, &[(GREEN, &format!("✔ {scope} Already synced{at}, skipping"))])
        }
    }
    page.out
}

struct Page<'a> {
    plan: &'a Plan,
    style: &'a Style,
    out: String,
    /// The width of the address column.
    column: usize,
    diff_budget: usize,
    shortened: bool,
}

impl<'a> Page<'a> {
    fn new(plan: &'a Plan, style: &'a Style, items: &[Item<'_>]) -> Self {
        let widths = items.iter().map(|item| item.resource.to_string().width());
        let column = widths.filter(|width| *width <= 28).max().unwrap_or(0);
        Self { plan, style, out: String::new(), column, diff_budget: DIFF_BUDGET, shortened: false }
    }

    fn line(&mut self, indent: usize, parts: &[(Paint, &str)]) {
        self.out += &paint::line(indent, parts);
    }

    fn title(&mut self, title: &str) {
        self.out.push('\n');
        self.line(0, &[(BOLD, title)]);
    }

    fn room(&self, used: usize) -> usize {
        if self.style.verbose { usize::MAX } else { self.style.width.saturating_sub(used) }
    }

    fn head(&mut self, section: Section, name: &str, words: &str, aside: &str) {
        let paint = match section {
            Section::Add => GREEN,
            Section::Remove => RED,
            Section::Adopt => CYAN,
            Section::Change | Section::Forget | Section::Keep | Section::Hold => YELLOW,
        };
        let width = if words.is_empty() && aside.is_empty() { 0 } else { self.column + 1 };
        let padding = width.saturating_sub(name.width());
        self.line(
            2,
            &[
                (paint, &format!("{} {name}{:padding$}", section.mark(), "")),
                (PLAIN, words),
                (DIM, aside),
            ],
        );
    }

    /// All of them are held, or none is.
    fn approvals(&mut self, approvals: &[Approval]) {
        for it in approvals {
            self.line(2, &[(BOLD, &format!("{}:", it.resource)), (PLAIN, &it.what)]);
        }
        if approvals[0].held {
            self.line(2, &[(DIM, APPROVE)]);
        }
    }

    /// Resources that are written or adopted.
    fn changed(&mut self, items: &[&Item<'_>]) {
        for items in
            items.chunk_by(|a, b| (a.section, a.resource.kind()) == (b.section, b.resource.kind()))
        {
            let (section, kind) = (items[0].section, items[0].resource.kind());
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
                    let words = if first.runs_code() && reasons.is_empty() {
                        "with scripts"
                    } else {
                        reasons
                    };
                    let names: Vec<&str> =
                        alike.iter().map(|(_, _, item)| item.resource.name()).collect();
                    self.folded(section, &kind.counted(names.len()), words, tools, &names);
                } else {
                    alike
                        .iter()
                        .for_each(|(reasons, tools, item)| self.resource(item, reasons, tools));
                }
            }
        }
    }

    fn folded<T: ToString>(
        &mut self,
        section: Section,
        what: &str,
        words: &str,
        tools: &str,
        names: &[T],
    ) {
        self.head(section, what, words, &in_brackets(tools));
        let room = self.room(6);
        self.line(6, &[(DIM, &some_of(names, room))]);
        self.shortened = true;
    }

    fn resource(&mut self, item: &Item<'_>, reasons: &str, tools: &str) {
        let code =
            self.plan.code.iter().find(|code| item.runs_code() && &code.resource == item.resource);
        let when = code.map_or("", |code| &code.when);
        let own = item.resource.kind() == Kind::Builtin;
        let explained = own && item.changes.iter().any(|change| change.detail.is_some());
        let reasons = match item.section {
            Section::Change if explained => "teamai's own entries follow the changes",
            _ => reasons,
        };
        let words = join([when, reasons].into_iter().filter(|words| !words.is_empty()), "; ");
        self.head(item.section, &item.resource.to_string(), &words, &in_brackets(tools));
        for line in code.iter().flat_map(|code| code.runs.lines()) {
            self.line(6, &[(CYAN, line)]);
        }
        if own && item.runs_code() {
            self.line(6, &[(CYAN, DISPATCHER)]);
        }
        if self.style.verbose {
            for change in &item.changes {
                let verb = format!("{:?}", change.action).to_lowercase();
                self.line(6, &[(DIM, &verb), (DIM, &self.style.place(self.plan, change))]);
            }
        }
        if self.style.verbose || (item.section == Section::Change && (!own || item.runs_code())) {
            self.diffs(item);
        } else if !item.diffs().is_empty() {
            // The text of a new script, or a list that only repeats the plan.
            self.shortened = true;
        }
    }

    fn diffs(&mut self, item: &Item<'_>) {
        let whole = self.style.verbose || (item.runs_code() && item.resource.kind() != Kind::Skill);
        let mut room = if whole { usize::MAX } else { DIFF_LINES.min(self.diff_budget) };
        let diffs = item.diffs();
        let mut files = BTreeSet::new();
        let (mut hidden, mut forms) = (0, 0);
        for diff in &diffs {
            let lines: Vec<&str> = diff.text.lines().collect();
            // Another tool's form of the same change adds little.
            let again = !files.insert(&diff.file) && !self.style.verbose;
            let shown = if again { 0 } else { lines.len().min(room) };
            if again {
                forms += 1
            } else {
                hidden += lines.len() - shown
            }
            room -= shown;
            self.diff_budget = self.diff_budget.saturating_sub(shown);
            match &diff.file {
                Some(file) if !again => self.line(6, &[(BOLD, file)]),
                None if shown > 0 && diffs.len() > 1 => {
                    self.line(6, &[(BOLD, &self.style.place(self.plan, diff.change))])
                }
                _ => {}
            }
            for line in &lines[..shown] {
                self.line(6, &[(paint::of_diff_line(line), line)]);
            }
        }
        if hidden > 0 {
            self.line(6, &[(DIM, &format!("({hidden} more diff lines)"))]);
            self.shortened = true;
        }
        if forms > 0 {
            let plural = if forms == 1 { "" } else { "s" };
            self.line(6, &[(DIM, &format!("({forms} more diff{plural}, in other places)"))]);
            self.shortened = true;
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
                self.folded(
                    first.section,
                    &format!("{} resources", names.len()),
                    causes[0].why(),
                    "",
                    &names,
                );
                continue;
            }
            for (causes, item) in alike {
                let reasons: BTreeSet<&str> = causes.iter().map(|change| change.why()).collect();
                let held = item.section == Section::Hold && !self.style.verbose;
                let tools = if held { in_brackets(&self.tools_of(item)) } else { String::new() };
                self.head(item.section, &item.resource.to_string(), &join(reasons, "; "), &tools);
                let shown =
                    if self.style.verbose { causes.len() } else { usize::from(!held) * LISTED };
                for change in causes.iter().take(shown) {
                    self.line(6, &[(DIM, &self.style.place(self.plan, change))]);
                }
                if !held && causes.len() > shown {
                    self.line(6, &[(DIM, &format!("and {} more files", causes.len() - shown))]);
                    self.shortened = true;
                }
            }
        }
        let hints = [
            (
                &[Reason::Edited, Reason::Conflict, Reason::NotOurs][..],
                Section::Keep,
                "To take the team's version, with a backup of yours: teamai apply --replace ADDRESS",
            ),
            (&[Reason::NeedsApproval], Section::Hold, APPROVE),
        ];
        let is_said = self.plan.approvals.iter().any(|it| it.held);
        let hints = hints.into_iter().filter(|hint| hint.2 != APPROVE || !is_said);
        for (reasons, section, hint) in hints {
            let mut changes =
                items.iter().filter(|item| item.section == section).flat_map(|item| &item.changes);
            if changes.any(|change| reasons.contains(&change.reason)) {
                self.line(2, &[(DIM, hint)]);
            }
        }
    }

    fn tools_of(&self, item: &Item<'_>) -> String {
        let named = item.changes.iter().flat_map(|change| change.tools.iter());
        self.tools(named.map(String::as_str).collect())
            + if item.inherited { "; user scope" } else { "" }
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
            self.line(2, &[(DIM, &format!("and {} more; {hint}", order.len() - shown))]);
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
        let head = join([subject, tools].into_iter().filter(|part| !part.is_empty()), " in ");
        let head = if head.is_empty() { head } else { head + ":" };
        let mut lines = note.message.lines();
        self.line(2, &[(BOLD, &head), (PLAIN, lines.next().unwrap_or_default())]);
        lines.for_each(|line| self.line(6, &[(CYAN, line)]));
        if note.resources.len() > 1 {
            let room = self.room(6);
            self.line(6, &[(DIM, &some_of(&note.resources, room))]);
        }
    }
}

fn in_brackets(tools: &str) -> String {
    if tools.is_empty() { String::new() } else { format!("({tools})") }
}
