//! Proposes a change to the team: shows it, asks, pushes its branch and opens its pull request.

use teamai_core::Fetched;
use teamai_plans::team_text;
use teamai_publish::{ChangeRequest, PreparedChangeRequest, PullRequests, prepare_change_request};

use crate::execute::{self, Confirm};
use crate::fetch::unreachable_remote;
use crate::prelude::*;

/// Fetches the default branch. False in a dry run that has only an earlier fetch to go by.
pub(crate) fn fetch_default_branch(install: &Install, context: &Context<'_>) -> Result<bool> {
    let (ui, machine) = (context.ui, context.machine);
    ui.working(&format!("Fetching {}", install.remote));
    let fetched = teamai_publish::fetch_upstream(install, machine, ui.network());
    ui.clear_progress();
    match fetched? {
        Fetched::Current => Ok(true),
        Fetched::Empty => Err(unreachable_remote(install, "it has no commits")),
        Fetched::Failed(why) => {
            let last =
                teamai_publish::open_upstream(install, machine).ok().filter(|_| context.dry_run);
            let (_, commit) = last.ok_or_else(|| unreachable_remote(install, &why))?;
            ui.warn(format!("Cannot fetch ({why}). Comparing with commit {}.", short(&commit)));
            Ok(false)
        }
    }
}

/// Fetches the default branch, and what became of the member's pull requests. Call it before `send`.
pub(crate) fn fetch(install: &Install, context: &Context<'_>) -> Result<()> {
    let (ui, machine) = (context.ui, context.machine);
    if !fetch_default_branch(install, context)? {
        return Ok(());
    }
    // These record only what happened on the remote, so a dry run does too.
    teamai_publish::refresh_change_requests(install, machine, ui.network())?;
    on_forge(context, |forge| forge.refresh(install))
}

/// Does `work` with the member's access to forges.
pub(crate) fn on_forge<T>(context: &Context<'_>, work: impl FnOnce(PullRequests<'_>) -> T) -> T {
    let Context { machine, ui, .. } = context;
    work(PullRequests { machine, info: &|text| ui.info(text), warn: &|text| ui.warn(text) })
}

/// Adds a plain file to a change request.
pub(crate) fn put(offer: &mut ChangeRequest, path: &str, bytes: Vec<u8>) {
    offer.files.insert(path.to_owned(), Some((bytes, false)));
    offer.subjects.insert(path.to_owned());
}

/// Previews, asks, pushes, and opens or updates the pull request. Under `--json` it prints the report.
pub(crate) fn send(
    install: &Install,
    offer: &ChangeRequest,
    consent: Confirm,
    context: &Context<'_>,
) -> Outcome {
    let (exit, report) = propose(install, offer, consent, false, context)?;
    context.finish_as(exit, report)
}

/// The same, returning the report. With `more`, the yes covers more than the offer, so it is asked
/// for even if there is nothing to send.
pub(crate) fn propose(
    install: &Install,
    offer: &ChangeRequest,
    consent: Confirm,
    more: bool,
    context: &Context<'_>,
) -> Result<(Exit, Value)> {
    let &Context { machine, ui, dry_run } = context;
    let stamp = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string();
    let prepared = prepare_change_request(install, machine, ui.network(), offer, &stamp, dry_run)?;
    let Some(prepared) = prepared else {
        ui.done("Nothing to propose: the team has all of it");
        return Ok((Exit::Done, report(None, None, false)));
    };
    let earlier = prepared.earlier.as_ref().and_then(|sent| sent.url.as_deref());
    if prepared.unchanged {
        ui.done(format!("Already proposed: {}", earlier.unwrap_or(&prepared.branch)));
    } else if !ui.json && (consent != Confirm::Brief || context.dry_run) {
        preview(&prepared, context);
    }
    if context.dry_run {
        ui.info("Dry run: nothing was sent.");
        return Ok((Exit::Done, report(Some(&prepared), earlier, false)));
    }
    // An unchanged offer was agreed to when it was pushed.
    if let (Confirm::Ask(flag), false) = (consent, prepared.unchanged && !more) {
        if !ui.interactive && ui.json {
            ui.print_report(report(Some(&prepared), earlier, false))?;
        }
        execute::ask(ui, "Propose this to the team?", flag, "nothing was sent")?;
    }
    teamai_publish::push_change_request(install, machine, ui.network(), &prepared)?;
    if !prepared.unchanged {
        ui.done(format!("Pushed {}", prepared.branch));
    }

    let announce = |opened: Option<(String, bool)>| {
        let (url, is_new) = opened?;
        ui.done(format!("{} {url}", if is_new { "Opened" } else { "Updated" }));
        Some(url)
    };
    let opened = match earlier.filter(|_| prepared.described) {
        Some(url) => Ok(Some(url.to_owned())),
        None => {
            on_forge(context, |forge| forge.open(install, &offer.title, &prepared)).map(announce)
        }
    };
    let url = opened.as_ref().ok().and_then(Option::as_deref).or(earlier);
    let report = report(Some(&prepared), url, !prepared.unchanged);
    let exit = match opened {
        Ok(Some(_)) => Exit::Done,
        Ok(None) => {
            ui.warn(format!(
                "No pull request was opened: teamai knows no forge at {}. Open one from {} into {}.",
                install.remote,
                prepared.branch,
                prepared.base.as_deref().unwrap_or_default()
            ));
            Exit::done_if(prepared.unchanged)
        }
        Err(error) => {
            ui.error(&error);
            Exit::Incomplete
        }
    };
    Ok((exit, report))
}

fn preview(prepared: &PreparedChangeRequest, context: &Context<'_>) {
    let ui = context.ui;
    ui.problems(&prepared.plan.problems);
    ui.print(&team_text(&prepared.plan, &ui.style));
    ui.heading(match &prepared.earlier {
        Some(sent) => format!("Files, to update {}", sent.url.as_ref().unwrap_or(&sent.branch)),
        None => format!("Files, for {}", prepared.branch),
    });
    for (path, action) in &prepared.files {
        let sign = match *action {
            "add" => '+',
            "delete" => '-',
            _ => '~',
        };
        ui.line(format!("  {sign} {path}"));
    }
}

fn report(prepared: Option<&PreparedChangeRequest>, url: Option<&str>, pushed: bool) -> Value {
    let files = prepared.iter().flat_map(|prepared| &prepared.files);
    let files = files.map(|(path, action)| json!({"path": path, "action": action}));
    json!({
        "branch": prepared.map(|prepared| &prepared.branch),
        "url": url,
        "pushed": pushed,
        "files": Value::from_iter(files),
        "plan": prepared.map(|prepared| &prepared.plan),
    })
}
