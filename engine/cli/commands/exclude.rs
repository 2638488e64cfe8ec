//! `teamai exclude` and `teamai skill exclude`: what a member does not want of the team's.

use std::collections::BTreeSet;

use teamai_core::Config;
use teamai_core::graph::cannot_exclude;

use crate::prelude::*;
use crate::selection::{check_known, choose_by, toggled, unknown};

/// Keep a skill, rule, agent, command or server off this machine
#[derive(clap::Args)]
#[command(
    after_help = "It holds in every scope. Denies, hooks and enforced rules cannot be excluded."
)]
pub(crate) struct Args {
    /// An address such as mcp.tickets, or a pattern in quotes such as 'rule.web/*'. With none, list what you exclude
    addresses: Vec<String>,
    /// Receive these again
    #[arg(long, requires = "addresses")]
    undo: bool,
    /// List what you exclude
    #[arg(long, conflicts_with = "addresses")]
    list: bool,
}

pub(super) fn run(Args { addresses, undo, .. }: &Args, context: &Context<'_>) -> Outcome {
    if addresses.is_empty() {
        return list(context);
    }
    let check = |team: &Team, config: &Config| {
        let own = config.exclusions();
        addresses
            .iter()
            .try_for_each(|it| if *undo { is_excluded(it, &own) } else { can_be(it, team) })
    };
    change(addresses, !undo, false, check, context)
}

/// `skill exclude add` and `remove`, which take names, and add to this scope alone.
pub(super) fn skills(names: &[String], on: bool, context: &Context<'_>) -> Outcome {
    let check = |team: &Team, config: &Config| {
        let skills = team.resources.iter().filter(|it| it.address.kind() == Kind::Skill);
        let known = Vec::from_iter(skills.map(|skill| skill.address.name()));
        let own = skill_names(&config.exclusions());
        check_known(
            "skill",
            &Vec::from_iter(names.iter().filter(|it| !own.contains(it)).cloned()),
            &known,
        )
    };
    change(
        &Vec::from_iter(names.iter().map(|name| format!("skill.{name}"))),
        on,
        true,
        check,
        context,
    )
}

pub(super) fn skill_names(patterns: &[String]) -> Vec<String> {
    patterns.iter().filter_map(|it| it.strip_prefix("skill.")).map(str::to_owned).collect()
}

/// An undo takes a pattern out of both lists: this scope's and the machine's.
fn change(
    patterns: &[String],
    on: bool,
    is_for_scope: bool,
    check: impl Fn(&Team, &Config) -> Result<()>,
    context: &Context<'_>,
) -> Outcome {
    let (machine, dry_run, names) = (context.machine, context.dry_run, skill_names(patterns));
    let save = |install: &mut Install, team: &Team| {
        let is_listed = install.config.excluded_skills.iter().any(|it| names.contains(it));
        if is_for_scope || !on && is_listed {
            let edit =
                |it: &Config| vec![("excludedSkills", toggled(&it.excluded_skills, &names, on))];
            install.configure(machine, dry_run, edit)?;
        }
        if !(is_for_scope && on) {
            let edit = |old: &[String]| {
                let others = old.iter().filter(|it| !patterns.contains(it));
                others.chain(patterns.iter().filter(|_| on)).cloned().collect()
            };
            install.exclude_everywhere(machine, dry_run, edit)?;
        }
        let fitting = patterns.iter().filter(|_| on).flat_map(|pattern| fitting(pattern, team));
        for (address, why) in
            fitting.filter_map(|it| Some((it, cannot_exclude(it, &team.settings)?)))
        {
            if address.kind() == Kind::Rule {
                context.ui.info(format!("You keep {address}: {why}."));
            }
        }
        Ok(())
    };
    let verb = if on { "Excluded" } else { "No longer excluded" };
    choose_by(
        context,
        &format!("{verb}: {}", commas(if is_for_scope { &names } else { patterns })),
        check,
        save,
    )
}

fn fitting<'a>(pattern: &str, team: &'a Team) -> BTreeSet<&'a Address> {
    team.resources.iter().map(|it| &it.address).filter(|address| address.fits(pattern)).collect()
}

/// Fails unless the pattern covers something that can be excluded.
fn can_be(pattern: &str, team: &Team) -> Result<()> {
    let (all, why) = (fitting(pattern, team), |it: &Address| cannot_exclude(it, &team.settings));
    if all.iter().any(|it| why(it).is_none()) {
        return Ok(());
    }
    if let Some((address, why)) = all.first().and_then(|it| Some((it, why(it)?))) {
        let help = "To change it for everyone, open a pull request in the team repo.";
        return Err(Error::refused(format!("{address} cannot be excluded: {why}"), help));
    }
    match Vec::from_iter(fitting(&format!("*.{pattern}"), team))[..] {
        [] => Err(unknown("resource", pattern, team.resources.iter().map(|it| &it.address))),
        [first, ..] => {
            let help = format!("Start with its kind, as in `{}.{pattern}`.", first.kind().prefix());
            Err(Error::failed(format!("`{pattern}` is no address"), help))
        }
    }
}

fn is_excluded(pattern: &String, own: &[String]) -> Result<()> {
    let address = pattern.parse::<Address>().ok();
    let help = match own.iter().find(|wider| address.as_ref().is_some_and(|it| it.fits(wider))) {
        _ if own.contains(pattern) => return Ok(()),
        Some(wider) => format!("`{wider}` covers it. Undo that, and exclude the others by name."),
        None => "`teamai exclude` lists what is.".to_owned(),
    };
    Err(Error::failed(format!("`{pattern}` is not on your list of exclusions"), help))
}

fn list(context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let (own, team) = (install.config.exclusions(), &install.team()?.team);
    let covered = |pattern: &str| {
        Vec::from_iter(
            fitting(pattern, team)
                .into_iter()
                .filter(|it| cannot_exclude(it, &team.settings).is_none()),
        )
    };
    if context.ui.json {
        let entry = |pattern: &String| json!({"pattern": pattern, "resources": covered(pattern)});
        return context.finish(json!({"excluded": Value::from_iter(own.iter().map(entry))}));
    }
    let row = |pattern: &String| match covered(pattern) {
        all if all.is_empty() => vec![pattern.clone(), "nothing in this team".to_owned()],
        all if pattern.contains('*') => vec![pattern.clone(), commas(all)],
        _ => vec![pattern.clone()],
    };
    context.ui.table(own.iter().map(row));
    if own.is_empty() {
        context.ui.line("You exclude nothing.");
    }
    Ok(Exit::Done)
}
