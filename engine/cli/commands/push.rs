//! `teamai push`: chooses which of the member's edits to propose.

use std::collections::BTreeMap;
use std::path::PathBuf;

use teamai_base::real_path;
use teamai_publish::{ChangeRequest, Draft, Pushable, Pushables};

use crate::execute::Confirm;
use crate::prelude::*;
use crate::selection::{check_tools, unknown};
use crate::{placement, propose};

/// Propose your skills, rules, agents and drafts as a pull request
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these, such as skill.deploy. The default is all that is new or edited
    #[arg(value_name = "ADDRESS")]
    resources: Vec<Address>,
    /// Only the skill in this folder
    #[arg(long, value_name = "PATH")]
    skill: Option<PathBuf>,
    /// Do not ask
    #[arg(long, visible_alias = "yes", short = 'y')]
    all: bool,
    /// Take only this tool's copies, where your copies disagree
    #[arg(long, value_name = "TOOL")]
    from: Option<String>,
    /// The branch to push to
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// In single-repo mode: confirm that your copy at the root includes this version of the team's file
    #[arg(long, value_name = "PATH@BLOB")]
    carried: Vec<String>,
    #[command(flatten)]
    placement: placement::Args,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    check_tools(args.from.as_slice(), context)?;
    propose::fetch(&install, context)?;
    let mut outgoing = gather(args, &install, &BTreeMap::new(), context)?;
    let asks = ui.interactive && !ui.json && !args.all;
    let chosen = if asks { choose_copies(&outgoing, ui) } else { BTreeMap::new() };
    if !chosen.is_empty() {
        outgoing = gather(args, &install, &chosen, context)?;
    }
    let Pushables { revision, mut items, drafts, stuck, notices, .. } = outgoing;
    for notice in &notices {
        ui.info(format!("{}: {}", clause("", notice.resource.as_ref(), ""), notice.message));
    }
    for own in &stuck {
        let (resource, tools) = (&own.resource, commas(own.rivals.iter().map(|(_, tool)| tool)));
        let choice = format!(". Choose with `teamai push {resource} --from TOOL`, of {tools}");
        let help = if tools.is_empty() { "" } else { &choice };
        ui.warn(format!("{resource} is not pushed: {}{help}.", own.why));
    }

    if stuck.iter().any(|own| own.stops) {
        return Err(blocked());
    }

    let everything = args.resources.is_empty() && args.skill.is_none();
    let (drafts, conflicts): (Vec<_>, Vec<_>) =
        (drafts.into_iter()).filter(|_| everything).partition(|draft| draft.conflict.is_none());
    for Draft { path, .. } in &conflicts {
        let help = match install.team_folder() {
            Some(_) => "Merge the default branch into your checkout",
            None => "See `teamai drafts`",
        };
        ui.warn(format!("Your edit of {path} is not pushed: the team changed it too. {help}."));
    }
    let incomplete = !stuck.is_empty() || !conflicts.is_empty();
    if everything && asks && items.iter().any(|item| item.is_new) {
        items = pick(items, ui);
    }
    if items.is_empty() && drafts.is_empty() {
        if incomplete {
            return Err(blocked());
        }
        ui.done("Nothing to push");
        return context.finish(json!({"files": []}));
    }
    placement::place(&args.placement, &mut items, &install, &revision.team, ui)?;

    let count = items.len() + drafts.len();
    let title = format!("[teamai] Push {count} resource(s) from {}", install.username());
    let mut proposal = ChangeRequest { title, branch: args.branch.clone(), ..Default::default() };
    for item in &items {
        proposal.subjects.insert(item.resource.to_string());
        proposal.files.extend(item.files.clone());
    }
    for draft in drafts {
        proposal.subjects.insert(draft.path.clone());
        let file = draft.content.map(|bytes| (bytes, draft.executable));
        proposal.files.entry(draft.path).or_insert(file);
    }
    let consent = Confirm::by("--all", args.all);
    let sent = propose::send(&install, &proposal, consent, context);
    // The branch may be out even if no pull request is. A note of one that is not never applies.
    if !context.dry_run && !matches!(sent, Err(Error::Refused { .. })) {
        teamai_publish::remember_pushed(&install, context.machine, &revision.commit, &items)?;
    }
    sent.map(|exit| if incomplete { Exit::Incomplete } else { exit })
}

fn blocked() -> Error {
    Error::refused("nothing was pushed", "Resolve what is named above, then push again.")
}

/// What the arguments select. `chosen` names a tool for resources whose copies disagree.
fn gather(
    args: &Args,
    install: &Install,
    chosen: &BTreeMap<Address, String>,
    context: &Context<'_>,
) -> Result<Pushables> {
    let prefers = |address: &Address, tools: &[String]| {
        chosen.get(address).or(args.from.as_ref()).is_none_or(|tool| tools.contains(tool))
    };
    let mut outgoing = context
        .locked(install, |state| teamai_publish::find_outgoing(&state, &prefers, &args.carried))?;
    let mut named = args.resources.clone();
    if let Some(path) = &args.skill {
        let folder = real_path(&context.machine.cwd.join(path));
        let folder =
            if folder.ends_with("SKILL.md") { folder.parent().unwrap_or(&folder) } else { &folder };
        if !folder.join("SKILL.md").is_file() {
            return Err(Error::failed(
                format!("{} has no SKILL.md", folder.display()),
                "Give a skill's folder in one of your tools.",
            ));
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        named.push(Address::new(Kind::Skill, &name));
    }
    if named.is_empty() {
        return Ok(outgoing);
    }
    let Pushables { items, stuck, revision, notices, .. } = &mut outgoing;
    let known: Vec<&Address> = (items.iter().map(|item| &item.resource))
        .chain(stuck.iter().map(|own| &own.resource))
        .chain(revision.team.resources.iter().map(|own| &own.address))
        .chain(notices.iter().filter_map(|notice| notice.resource.as_ref()))
        .collect();
    if let Some(address) = named.iter().find(|address| !known.contains(address)) {
        return Err(unknown("resource", &address.to_string(), known));
    }
    items.retain(|item| named.contains(&item.resource));
    stuck.retain(|own| named.contains(&own.resource));
    notices.retain(|notice| notice.resource.as_ref().is_some_and(|own| named.contains(own)));
    Ok(outgoing)
}

/// Asks which copy counts, wherever a member's copies disagree.
fn choose_copies(outgoing: &Pushables, ui: &Ui) -> BTreeMap<Address, String> {
    let ask = |own: &teamai_publish::Unpushable| {
        ui.title(format!("{}: {}", own.resource, own.why));
        let paths: Vec<String> = own.rivals.iter().map(|(path, _)| ui.path(path)).collect();
        let choices = Vec::from_iter(paths.iter().map(|path| (path.as_str(), "")));
        let index = ui.choose("Push which? (Enter for none)", &choices)?;
        Some((own.resource.clone(), own.rivals[index].1.clone()))
    };
    outgoing.stuck.iter().filter(|own| !own.rivals.is_empty()).filter_map(ask).collect()
}

/// What a member wrote for themselves may not be meant for the team, so they choose.
fn pick(items: Vec<Pushable>, ui: &Ui) -> Vec<Pushable> {
    let row = |(index, item): (usize, &Pushable)| {
        let from = item.from.first().map(|path| ui.path(path)).unwrap_or_default();
        let state = if item.is_new { "new" } else { "edited" };
        cells(&[&(index + 1), &item.resource, &state, &from])
    };
    ui.title("Yours, and not the team's yet");
    ui.table(items.iter().enumerate().map(row));
    while let Some(answer) = ui.ask("Push which? (numbers, `all`, or Enter for the edited ones)") {
        let words = answer.split([' ', ',']).filter(|word| !word.is_empty());
        let numbers: Option<Vec<usize>> = words
            .map(|word| word.parse().ok().filter(|number| (1..=items.len()).contains(number)))
            .collect();
        let wanted = |(index, item): &(usize, Pushable)| match &numbers {
            Some(numbers) if numbers.is_empty() => !item.is_new,
            Some(numbers) => numbers.contains(&(index + 1)),
            None => true,
        };
        if numbers.is_some() || answer == "all" {
            return items.into_iter().enumerate().filter(wanted).map(|(_, item)| item).collect();
        }
    }
    Vec::new()
}
