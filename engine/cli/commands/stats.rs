//! `teamai stats`: shows which resources and documents are used.

use std::collections::BTreeSet;

use serde::Serialize;
use teamai_knowledge::{Credit, DocumentUse, Knowledge, Reporting, ResourceUse, Usage};
use teamai_providers::provider;
use teamai_recall::Index;
use teamai_schemas::{Builtin, Event};

use crate::fetch;
use crate::prelude::*;

/// How many documents are listed without `-v`.
const MOST_DOCUMENTS: usize = 10;
/// In days. A resource that no one has used for longer is marked.
const IDLE: i64 = 30;
const OBSERVED: [Kind; 4] = [Kind::Skill, Kind::Command, Kind::Agent, Kind::Mcp];

/// Show which of the team's resources are used, and which never are
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Use the reports that were last fetched
    #[arg(long)]
    offline: bool,
}

/// Its type and its id.
type Document = (&'static str, String);

/// Where a count of zero proves nothing.
#[derive(Serialize)]
struct NotObserved {
    /// The team has resources of these kinds, and no call shows their use.
    kinds: Vec<Kind>,
    /// The member's tools that have no hook after a tool call.
    tools: Vec<&'static str>,
    /// The built-in hooks that would record uses, and that the team turned off.
    hooks_off: Vec<&'static str>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    let team = fetch::online(context, &install, args.offline, || install.team())?.team;
    let usage = Credit::of(context.machine, &install).usage(&team);
    let unseen = NotObserved::of(&team, context.tools(&install)?);
    let never_recalled = unrecalled(&usage, &install, context.machine).unwrap_or_else(|error| {
        ui.warn(format!("Cannot tell which documents were never recalled: {error}"));
        Vec::new()
    });
    usage.unreadable.iter().for_each(|why| ui.warn(format!("Not counted: {why}")));
    if ui.json {
        let never = never_recalled.iter().map(|(kind, id)| json!({"type": kind, "id": id}));
        let more = json!({"never_recalled": Value::from_iter(never), "not_observed": unseen});
        return context.finish(extended(usage, more));
    }
    resources(ui, &usage);
    documents(ui, &usage.documents, &never_recalled);
    ui.section("What this cannot see", limits(&usage, &unseen));
    Ok(Exit::Done)
}

/// Skills and rules are left out: they do their work without a recall.
fn unrecalled(usage: &Usage, install: &Install, machine: &Machine) -> Result<Vec<Document>> {
    let recalled = usage.documents.iter().filter(|one| one.recalls > 0);
    let recalled: BTreeSet<&String> = recalled.map(|one| &one.id).collect();
    let mut all = Index::of(&Knowledge::of(machine, install)?).ids()?;
    all.retain(|(kind, id)| ["docs", "learnings"].contains(kind) && !recalled.contains(id));
    all.sort();
    Ok(all)
}

impl NotObserved {
    fn of(team: &Team, mut tools: Vec<&'static str>) -> Self {
        tools.retain(|id| {
            provider(id).is_some_and(|tool| !tool.events().contains(&Event::POST_TOOL_USE))
        });
        let hidden = |kind: &Kind| {
            let mut own = team.resources.iter().filter(|one| !one.is_built_in());
            !OBSERVED.contains(kind)
                && *kind != Kind::Doc
                && own.any(|it| it.address.kind() == *kind)
        };
        let off = |builtin: &&Builtin| {
            [Event::POST_TOOL_USE, Event::PROMPT_SUBMIT].contains(&builtin.event)
                && builtin.matcher.is_none_or(|name| name == "Skill")
                && team.builtins.get(builtin.key).is_some_and(|setting| setting.disabled)
        };
        Self {
            kinds: Kind::ALL.iter().copied().filter(hidden).collect(),
            tools,
            hooks_off: Builtin::ALL.iter().filter(off).map(|builtin| builtin.key).collect(),
        }
    }
}

fn resources(ui: &Ui, usage: &Usage) {
    let (used, unused): (Vec<_>, Vec<_>) = usage.resources.iter().partition(|one| one.uses > 0);
    let (total, reporting) = (usage.resources.len(), usage.members_reporting);
    if total == 0 {
        return ui.line("The team has no skills, commands, agents or MCP servers to count.");
    }
    if reporting == 0 {
        return ui.line(format!(
            "No use has been recorded yet, so it is too early to call any of {total} resources unused."
        ));
    }
    let whose = format!("counts from {reporting} of {} members", usage.members);
    ui.title(format!("Used: {} of {total} ({whose})", used.len()));
    let row = |one: &&ResourceUse| {
        let mine = match one.my_uses {
            0 => "-".to_owned(),
            uses => format!("{uses}, last {}", day(one.my_last_used.as_deref())),
        };
        cells(&[&one.resource, &one.uses, &one.members, &aged(one.last_used.as_deref()), &mine])
    };
    table(ui, ["RESOURCE", "USES", "MEMBERS", "LAST USED", "YOU"], used.iter().map(row));
    let heading = format!("Never used, as far as reported: {}", unused.len());
    ui.section(&heading, unused.iter().map(|one| one.resource.to_string()));
}

fn documents(ui: &Ui, all: &[DocumentUse], never: &[Document]) {
    if all.is_empty() {
        return;
    }
    let shown = all.len().min(ui.at_most(MOST_DOCUMENTS));
    let top =
        clause(", of which the top ", (shown < all.len()).then_some(shown), " (-v lists all)");
    ui.heading(format!("Found by recall: {}{top}", all.len()));
    let row = |one: &DocumentUse| {
        let mine = match (one.my_recalls, one.my_votes) {
            (0, 0) => "-".to_owned(),
            (recalls, votes) => format!("{recalls}, votes {votes}"),
        };
        let last = aged(one.last_recalled.as_deref());
        cells(&[&one.id, &one.recalls, &one.votes, &one.members, &last, &mine])
    };
    let heads = ["DOCUMENT", "RECALLS", "VOTES", "MEMBERS", "LAST RECALLED", "YOU"];
    table(ui, heads, all[..shown].iter().map(row));
    let shown = never.len().min(ui.at_most(MOST_DOCUMENTS));
    let more =
        (shown < never.len()).then(|| format!("and {} more (-v lists all)", never.len() - shown));
    let heading =
        format!("Never recalled, of the docs and learnings that you receive: {}", never.len());
    let names = never[..shown].iter().map(|(kind, id)| format!("{kind}/{id}"));
    ui.section(&heading, names.chain(more));
}

fn table<const N: usize>(ui: &Ui, heads: [&str; N], rows: impl Iterator<Item = Vec<String>>) {
    let rows: Vec<_> = [heads.map(str::to_owned).to_vec()].into_iter().chain(rows).collect();
    if rows.len() > 1 {
        ui.table(rows);
    }
}

/// Times are in UTC, and start with the date.
fn day(time: Option<&str>) -> &str {
    time.and_then(|time| time.get(..10)).unwrap_or("-")
}

fn aged(time: Option<&str>) -> String {
    let then = time.and_then(|time| time.parse::<jiff::Timestamp>().ok());
    match then.map(|then| (jiff::Timestamp::now().as_second() - then.as_second()) / 86_400) {
        Some(days) if days > IDLE => format!("{} ({days} days ago)", day(time)),
        _ => day(time).to_owned(),
    }
}

fn limits(usage: &Usage, unseen: &NotObserved) -> Vec<String> {
    let reporting = match usage.reporting {
        Reporting::OffByTeam => {
            "Others' use since the team set `usageReport: false`. Your own counts stay on this machine."
        }
        Reporting::OffByMember => {
            "The team does not see your counts, since you set `usageReportEnabled: false`."
        }
        Reporting::Unknown => {
            "Your counts wait, since a file that may turn reporting off cannot be read. `teamai doctor` names it."
        }
        _ => "",
    };
    let silent = match usage.members.saturating_sub(usage.members_reporting) {
        count if count == 0 || usage.reporting == Reporting::OffByTeam => None,
        1 => Some("1 member has".to_owned()),
        count => Some(format!("{count} members have")),
    };
    let kinds = listed(unseen.kinds.iter().map(|kind| kind.plural()));
    let [kinds, tools, hooks] = [kinds, listed(&unseen.tools), listed(&unseen.hooks_off)]
        .map(|list| Some(list).filter(|it| !it.is_empty()));
    let tools = clause(" such as your ", tools, ",");
    let lines = [
        reporting.to_owned(),
        clause("", silent, " reported nothing: no use yet, no pull since, or reporting is off."),
        clause("The effect of ", kinds, ", which apply without being called."),
        format!(
            "Use in a tool that runs no hooks,{tools} and docs that are opened without a recall."
        ),
        clause("What the hooks that the team turned off would record: ", hooks, "."),
    ];
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}
