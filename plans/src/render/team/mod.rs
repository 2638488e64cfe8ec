//! Views of a pull-request plan. Both use these words, which put a team's names in backticks.

mod markdown;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
pub use markdown::team_markdown;
use teamai_schemas::Kind;
pub use text::team_text;

use super::{Note, around, counted, join, join_filled, notes, short, some_of};
use crate::{Action, Notice, Reach, Risk, RiskKind, TeamChange, TeamPlan, TeamSummary};

/// More resources than this, with nothing to tell them apart, share a row.
const LISTED: usize = 5;
/// In a plan of more changes than this, three already do.
const LONG: usize = 25;
/// More names than this end in a count.
const NAMED: usize = 6;

/// "1 to add, 1 to change, 0 to remove"
fn totals(plan: &TeamPlan) -> String {
    let TeamSummary { add, change, remove, rename, hold } = plan.summary;
    let more = [(rename, "to rename"), (hold, "held")].into_iter().filter(|(count, _)| *count > 0);
    let more: String = more.map(|(count, words)| format!(", {count} {words}")).collect();
    match plan.changes[..] {
        [] if plan.incomplete() => "errors, and no changes".to_owned(),
        [] if plan.risks.is_empty() => "no changes".to_owned(),
        [] => "no resource changes, but see below".to_owned(),
        _ => format!("{add} to add, {change} to change, {remove} to remove{more}"),
    }
}

/// "`main` (1a2b3c4) → working tree; 3 roles, 2 projects, 5 tools"
fn compared(plan: &TeamPlan) -> String {
    let [base, head] = [&plan.base, &plan.head].map(|revision| {
        let commit = revision.commit.as_deref().map(short);
        match (revision.name.as_deref(), commit) {
            (Some(name), Some(id)) if !name.starts_with(id) => format!("`{name}` (`{id}`)"),
            (_, Some(id)) => format!("`{id}`"),
            (_, None) => "the working tree".to_owned(),
        }
    });
    let counts =
        [(plan.roles.len(), "role"), (plan.projects.len(), "project"), (plan.tools.len(), "tool")];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(n, noun)| counted(*n, noun));
    format!("From {base} to {head}, for {}", join(counts, ", "))
}

fn quoted<T: std::fmt::Display>(names: &[T]) -> String {
    let shown = if names.len() > NAMED + 1 { NAMED } else { names.len() };
    let text = join(names[..shown].iter().map(|name| format!("`{name}`")), ", ");
    if shown < names.len() { format!("{text} and {} more", names.len() - shown) } else { text }
}

/// "roles `a`, `b`"
fn named(noun: &str, names: &[String]) -> Option<String> {
    let plural = if names.len() > 1 { "s" } else { "" };
    (!names.is_empty()).then(|| format!("{noun}{plural} {}", quoted(names)))
}

fn who(plan: &TeamPlan, reach: &Reach) -> String {
    if reach.everyone {
        return "everyone".to_owned();
    }
    let without = |all: &[String], having: &[String]| -> Vec<String> {
        all.iter().filter(|id| !having.contains(id)).cloned().collect()
    };
    let missing = [without(&plan.roles, &reach.roles), without(&plan.projects, &reach.projects)];
    let (lacking, having) = (missing.concat().len(), reach.roles.len() + reach.projects.len());
    if reach.no_role && (1..having).contains(&lacking) && having > 2 {
        let missing = [named("role", &missing[0]), named("project", &missing[1])];
        return format!("everyone except {}", join(missing.iter().flatten(), " and "));
    }
    let pairs = reach.combinations.iter().take(NAMED);
    let pairs = pairs.map(|both| format!("role `{}` with project `{}`", both.role, both.project));
    let more_pairs = reach.combinations.len().checked_sub(NAMED).filter(|more| *more > 0);
    let (unlisted, listed): (Vec<String>, Vec<String>) =
        reach.members.iter().cloned().partition(|name| name == "*");
    let every_role =
        (reach.roles.len() > 2 && missing[0].is_empty()).then(|| "every role".to_owned());
    let parts = [
        every_role.or_else(|| named("role", &reach.roles)),
        named("project", &reach.projects),
        Some(join(pairs, "; ")),
        more_pairs.map(|more| format!("{more} more combinations")),
        named("tag", &reach.tags).map(|tags| format!("subscribers of {tags}")),
        named("member", &listed),
        unlisted.first().map(|_| "members who are not listed".to_owned()),
    ];
    let parts = join_filled(parts.iter().flatten(), "; ");
    // They get all that any role gets, so they are worth naming only when it is they alone.
    if parts.is_empty() { "members with no role".to_owned() } else { parts }
}

/// "all 5", "24 of 27", or a few names.
fn tools(plan: &TeamPlan, named: &[impl AsRef<str>]) -> String {
    match named.len() {
        count if count > 2 && count == plan.tools.len() => format!("all {count}"),
        count if count > 3 => format!("{count} of {}", plan.tools.len()),
        _ => join(named.iter().map(AsRef::as_ref), ", "),
    }
}

fn tokens(change: i64) -> String {
    if change == 0 { String::new() } else { format!("{change:+} tokens") }
}

fn mark(action: Action) -> char {
    match action {
        Action::Create => '+',
        Action::Delete => '-',
        Action::Hold => '!',
        _ => '~',
    }
}

/// A change's section: its place among the others, its title, and the verb for it. Removals come
/// first: they are what a member cannot get back.
fn section(change: &TeamChange) -> (u8, &'static str, &'static str) {
    match change.action {
        Action::Delete => (0, "Remove", "removed"),
        _ if change.renamed_from.is_some() => (1, "Rename", "renamed"),
        Action::Create => (2, "Add", "added"),
        Action::Hold => (4, "Held", "held"),
        _ => (3, "Change", "changed"),
    }
}

/// One change, or several of one kind that fare alike.
struct Row<'a> {
    changes: Vec<&'a TeamChange>,
}

impl<'a> Row<'a> {
    fn first(&self) -> &'a TeamChange {
        self.changes[0]
    }

    fn mark(&self) -> char {
        if self.first().renamed_from.is_some() { '→' } else { mark(self.first().action) }
    }

    /// "`skill.deploy`" or "40 skills"
    fn subject(&self) -> String {
        match (&self.changes[..], &self.first().renamed_from) {
            ([only], None) => format!("`{}`", only.resource),
            ([only], Some(old)) => format!("`{}` (was `{old}`)", only.resource),
            (many, _) => self.first().resource.kind().counted(many.len()),
        }
    }

    fn names(&self) -> Vec<String> {
        let name = |change: &&TeamChange| match &change.renamed_from {
            Some(old) => format!("{} (was {})", change.resource.name(), old.name()),
            None => change.resource.name().to_owned(),
        };
        self.changes.iter().map(name).collect()
    }

    fn detail(&self) -> &'a str {
        match self.first().action {
            Action::Hold => "stays as members have it, until the error is fixed",
            _ => self.first().detail.as_deref().unwrap_or_default(),
        }
    }

    fn tokens(&self, plan: &TeamPlan) -> i64 {
        let old_name = |change: &TeamChange| {
            let from = change.renamed_from.as_ref()?;
            let left = |old: &&TeamChange| old.resource == *from && old.reach == change.reach;
            plan.changes.iter().find(left).map(|old| old.context_tokens)
        };
        self.changes.iter().map(|c| c.context_tokens + old_name(c).unwrap_or(0)).sum()
    }
}

fn rows(plan: &TeamPlan, fold: bool) -> Vec<Row<'_>> {
    let mut alike: BTreeMap<_, Vec<&TeamChange>> = BTreeMap::new();
    for it in plan.changes.iter().filter(|change| change.renamed_to.is_none()) {
        let key = (section(it), it.resource.kind(), &it.reach, &it.tools, &it.detail);
        alike.entry(key).or_default().push(it);
    }
    let listed = if plan.changes.len() > LONG { 2 } else { LISTED };
    let mut rows = Vec::new();
    for changes in alike.into_values() {
        let size = if fold && changes.len() > listed { changes.len() } else { 1 };
        rows.extend(changes.chunks(size).map(|changes| Row { changes: changes.to_vec() }));
    }
    rows.sort_by_key(|row| {
        let it = row.first();
        (section(it), it.resource.kind(), std::cmp::Reverse(row.changes.len()), &it.resource)
    });
    rows
}

/// The heading under which a kind of risk is listed. Kinds of one heading sort together.
fn heading(kind: RiskKind) -> &'static str {
    match kind {
        RiskKind::HiddenText => "Hidden text",
        RiskKind::Clash => "Clashes",
        kind if kind.runs() => "Runs on members' machines",
        _ => "Reaches further than before",
    }
}

/// One risk, or the scripts of several skills that fare alike.
struct Warning<'a> {
    risks: Vec<&'a Risk>,
    /// "+ hook.guard" or "+ 12 skills"
    subject: String,
    /// "everyone; before each Bash call. Not in: joycode (has no hooks)"
    words: String,
}

impl Warning<'_> {
    fn names(&self) -> Vec<&str> {
        self.risks.iter().filter_map(|risk| Some(risk.resource.as_ref()?.name())).collect()
    }
}

/// ". Not in: joycode (has no hooks)". The reason is given if there is only one.
fn not_in(skips: &[&Notice]) -> String {
    let tools = skips.iter().flat_map(|skip| &skip.tools).map(String::as_str).collect();
    match skips.iter().map(|skip| &skip.message).all_equal_value() {
        Ok(why) => format!(". Not in: {} ({why})", some_tools(&tools)),
        Err(_) => format!(". Not in: {}", some_tools(&tools)),
    }
}

/// The risks, under their headings.
fn warnings(plan: &TeamPlan, fold: bool) -> Vec<(&'static str, Vec<Warning<'_>>)> {
    let skips = plan.notices.iter().filter(|notice| notice.skipped && notice.resource.is_some());
    let skips = skips.into_group_map_by(|notice| &notice.resource);
    let one = |risk: &Risk| {
        let skips = skips.get(&risk.resource).filter(|_| risk.kind.runs()).map(|it| not_in(it));
        format!("{}; {}{}", who(plan, &risk.reach), risk.message, skips.unwrap_or_default())
    };
    let mut sections = Vec::new();
    for risks in plan.risks.chunk_by(|a, b| heading(a.kind) == heading(b.kind)) {
        let mut alike: BTreeMap<_, Vec<&Risk>> = BTreeMap::new();
        for (index, risk) in risks.iter().enumerate() {
            let skill = risk.resource.as_ref().is_some_and(|own| own.kind() == Kind::Skill);
            let apart =
                if fold && skill && risk.kind == RiskKind::Script { usize::MAX } else { index };
            alike.entry((apart, risk.action, &risk.reach)).or_default().push(risk);
        }
        let mut warnings = Vec::new();
        for risks in alike.into_values() {
            let (mark, first) = (mark(risks[0].action), risks[0]);
            if risks.len() > 2 {
                let subject = format!("{mark} {}", Kind::Skill.counted(risks.len()));
                let words = format!("{}; the agent may run their scripts", who(plan, &first.reach));
                warnings.push(Warning { risks, subject, words });
                continue;
            }
            for risk in risks {
                let subject = format!("{mark} {}", risk.subject());
                warnings.push(Warning { risks: vec![risk], subject, words: one(risk) });
            }
        }
        sections.push((heading(risks[0].kind), warnings));
    }
    sections
}

/// "a, b, c and 9 more"
fn some_tools(named: &BTreeSet<&str>) -> String {
    some_of(&named.iter().collect::<Vec<_>>(), 60)
}

/// Each secret that members must set, with who needs it and where to get it.
fn secrets(plan: &TeamPlan) -> impl Iterator<Item = (String, String)> {
    plan.secrets.iter().map(|secret| {
        let servers = around(", for ", &quoted(&secret.needed_by), "");
        let url = around(". Get one at `", secret.url.as_deref().unwrap_or_default(), "`");
        (secret.key.clone(), format!("{}{servers}{url}", who(plan, &secret.reach)))
    })
}

fn unreached(plan: &TeamPlan) -> impl Iterator<Item = (String, String)> {
    plan.unreached.iter().map(|lost| (lost.resource.to_string(), lost.message.clone()))
}

fn denials(plan: &TeamPlan) -> impl Iterator<Item = (String, String)> {
    plan.denied.iter().map(|denial| (format!("--deny {}", denial.rule), quoted(&denial.matches)))
}

fn context(plan: &TeamPlan) -> impl Iterator<Item = String> {
    plan.context.iter().map(|size| {
        let [role, project] = [("role", &size.role), ("project", &size.project)]
            .map(|(noun, id)| id.as_ref().map(|id| format!("{noun} `{id}`")));
        let who = Some(join([role, project].iter().flatten(), " with ")).filter(|w| !w.is_empty());
        let (change, after) = (tokens(size.after - size.before), size.after);
        format!("{}: {change}, to about {after}", who.as_deref().unwrap_or("everyone"))
    })
}

/// What tools skip or lose, each as "codex: cannot limit an agent's tools (`agent.a`)".
fn losses(plan: &TeamPlan) -> impl Iterator<Item = String> {
    let line = |note: Note<'_>| {
        let everywhere = note.tools.len() > 2 && note.tools.len() == plan.tools.len();
        let tools = if everywhere { "every tool".to_owned() } else { some_tools(&note.tools) };
        let lead = if note.skipped { "skipped in" } else { "in" };
        format!("{} {lead} {tools}: {}", quoted(&note.resources), note.message)
    };
    notes(plan.notices.iter().filter(|notice| notice.resource.is_some())).into_iter().map(line)
}

/// What concerns the plan as a whole.
fn remarks(plan: &TeamPlan) -> impl Iterator<Item = String> {
    plan.notices.iter().filter(|it| it.resource.is_none()).map(|it| it.message.clone())
}

/// Whether the change's diff says more than its risk has shown.
fn has_diff(change: &TeamChange) -> bool {
    let shown = match change.resource.kind() {
        Kind::Script => true,
        Kind::Hook | Kind::Mcp | Kind::Package | Kind::Env => {
            change.runs_code && change.action == Action::Create
        }
        _ => false,
    };
    !shown && !change.diffs.is_empty()
}
