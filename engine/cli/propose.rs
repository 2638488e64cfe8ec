//! Proposes a change to the team: shows it, asks, pushes its branch and opens its pull request.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::{Fetched, Install};
use teamai_flows::workflow::PullRequest;
use teamai_forge::{Error as ForgeError, Forge, Hosted, PullRequestState};
use teamai_plans::{team_markdown, team_text};
use teamai_publish::{ChangeRequest, ChangeRequestState, Prepared, PushedBranch};
use teamai_schemas::Settings;

use crate::context::{Context, Exit, Outcome};
use crate::execute::{self, Consent};
use crate::fetch::unreachable_remote;
use crate::words::short;

/// False in a dry run that has only an earlier fetch to go by.
pub(crate) fn fetch_default_branch(
    install: &Install,
    context: &Context<'_>,
) -> Result<bool, Error> {
    let (ui, machine) = (context.ui, context.machine);
    ui.working(&format!("Fetching {}", install.remote));
    let fetched = teamai_publish::fetch_upstream(install, machine, ui.network());
    ui.clear_progress();
    match fetched? {
        Fetched::Current => Ok(true),
        Fetched::Empty => Err(unreachable_remote(install, "it has no commits")),
        Fetched::Failed(why) => {
            let last = teamai_publish::upstream(install, machine).ok().filter(|_| context.dry_run);
            let (_, commit) = last.ok_or_else(|| unreachable_remote(install, &why))?;
            ui.warn(format!("Cannot fetch ({why}). Comparing with commit {}.", short(&commit)));
            Ok(false)
        }
    }
}

/// Brings `Install::upstream` and `Install::offers` up to date. Call it before making an offer.
pub(crate) fn fetch(install: &Install, context: &Context<'_>) -> Result<(), Error> {
    let (ui, machine) = (context.ui, context.machine);
    if !fetch_default_branch(install, context)? {
        return Ok(());
    }
    // These record only what happened on the remote, so a dry run does too.
    teamai_publish::review_offers(install, machine, ui.network())?;
    let mut open = teamai_publish::offers(install, machine)?;
    open.retain(|sent| sent.state == ChangeRequestState::Open && sent.number.is_some());
    if !open.is_empty() {
        refresh_states(install, &open, context)?;
    }
    Ok(())
}

/// Asks the forge what became of these. One that cannot be asked stays open.
fn refresh_states(
    install: &Install,
    open: &[PushedBranch],
    context: &Context<'_>,
) -> Result<(), Error> {
    let Ok(Some(hosted)) = hosted(install, &settings(install, context)?, context) else {
        return Ok(());
    };
    let Ok(token) = hosted.token(&context.machine.variables) else { return Ok(()) };
    let on_wait = |text: &str| context.ui.info(text);
    let Ok(forge) = Forge::new(&hosted.repo, &token, &on_wait) else { return Ok(()) };
    for sent in open {
        match sent.number.map(|number| forge.request(number)) {
            Some(Ok(request)) if !request.open => {
                let state = if request.merged {
                    ChangeRequestState::Merged
                } else {
                    ChangeRequestState::Closed
                };
                teamai_publish::settle_offer(install, &sent.branch, state)?;
            }
            Some(Err(ForgeError::Unavailable(_))) => break,
            _ => {}
        }
    }
    Ok(())
}

/// The default branch's word, since an offer must not choose where the token is sent.
fn settings(install: &Install, context: &Context<'_>) -> Result<Settings, Error> {
    let (repo, commit) = teamai_publish::upstream(install, context.machine)?;
    let mut snapshot = repo.at(&commit)?;
    snapshot.files.retain(|file| file.path == "teamai.yaml");
    Ok(snapshot.team().settings)
}

fn hosted(
    install: &Install,
    settings: &Settings,
    context: &Context<'_>,
) -> Result<Option<Hosted>, ForgeError> {
    let provider = install.config.provider.as_deref().or(settings.provider.as_deref());
    Hosted::at(install.remote.as_str(), provider, &context.machine.variables)
}

/// Previews, asks, pushes, and opens or updates the pull request. Under `--json` it prints the report.
pub(crate) fn send(
    install: &Install,
    offer: &ChangeRequest,
    consent: Consent,
    context: &Context<'_>,
) -> Outcome {
    let (exit, report) = propose(install, offer, consent, false, context)?;
    if context.ui.json {
        context.ui.print_report(report)?;
    }
    Ok(exit)
}

/// The same, returning the report. With `more`, the yes covers more than the offer, so it is asked
/// for even if there is nothing to send.
pub(crate) fn propose(
    install: &Install,
    offer: &ChangeRequest,
    consent: Consent,
    more: bool,
    context: &Context<'_>,
) -> Result<(Exit, Value), Error> {
    let (ui, machine) = (context.ui, context.machine);
    let stamp = jiff::Zoned::now().strftime("%Y%m%d-%H%M%S").to_string();
    let prepared = teamai_publish::prepare_offer(
        install,
        machine,
        ui.network(),
        offer,
        &stamp,
        context.dry_run,
    )?;
    let Some(prepared) = prepared else {
        ui.done("Nothing to propose: the team has all of it");
        return Ok((Exit::Done, report(None, None, false)));
    };
    let earlier = prepared.earlier.as_ref().and_then(|sent| sent.url.as_deref());
    if prepared.unchanged {
        ui.done(format!("Already proposed: {}", earlier.unwrap_or(&prepared.branch)));
    } else if !ui.json && (consent != Consent::Brief || context.dry_run) {
        preview(&prepared, context);
    }
    if context.dry_run {
        ui.info("Dry run: nothing was sent.");
        return Ok((Exit::Done, report(Some(&prepared), earlier, false)));
    }
    // An unchanged offer was agreed to when it was pushed.
    if let (Consent::Ask(flag), false) = (consent, prepared.unchanged && !more) {
        if !ui.interactive && ui.json {
            ui.print_report(report(Some(&prepared), earlier, false))?;
        }
        execute::ask(context, "Propose this to the team?", flag, "nothing was sent")?;
    }
    teamai_publish::push_offer(install, machine, ui.network(), &prepared)?;
    if !prepared.unchanged {
        ui.done(format!("Pushed {}", prepared.branch));
    }

    let opened = match earlier.filter(|_| prepared.described) {
        Some(url) => Ok(Some(url.to_owned())),
        None => open(install, &offer.title, &prepared, context),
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

fn preview(prepared: &Prepared, context: &Context<'_>) {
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

/// The address of the pull request. `None` on a host that is no known forge.
fn open(
    install: &Install,
    title: &str,
    prepared: &Prepared,
    context: &Context<'_>,
) -> Result<Option<String>, Error> {
    let (ui, branch) = (context.ui, &prepared.branch);
    let (base, settings) =
        (prepared.base.as_deref().unwrap_or_default(), settings(install, context)?);
    let found = hosted(install, &settings, context);
    let Some(hosted) = found.map_err(|error| Error::failed(error.to_string(), error.help()))?
    else {
        return Ok(None);
    };
    let failed =
        |why: String, help: &str| match prepared.earlier.iter().find_map(|s| s.url.as_ref()) {
            Some(url) => Error::failed(
                format!("{url} has the new commit, and still shows the old plan: {why}"),
                format!("{help} Then run the command again."),
            ),
            None => Error::failed(
                format!("the branch is pushed, but no pull request was opened: {why}"),
                format!(
                    "{help} Then run the command again, or open it at {}",
                    hosted.page_to_open(branch, base)
                ),
            ),
        };
    let words = [branch.as_str(), base, title, &team_markdown(&prepared.plan)];
    let opened = on_forge(&hosted, words, &settings.reviewers, context);
    let (request, is_new) = opened.map_err(|(why, help)| failed(why, &help))?;
    teamai_publish::link_offer(install, branch, request.number, &request.url)?;
    ui.done(format!("{} {}", if is_new { "Opened" } else { "Updated" }, request.url));
    Ok(Some(request.url))
}

/// The same for a branch that a step has pushed, to the team's repo or to the checkout's own.
pub(crate) fn open_for_workflow(
    request: &PullRequest<'_>,
    context: &Context<'_>,
) -> Result<Option<String>, Error> {
    let (variables, found) = (&context.machine.variables, context.install().ok());
    let (mut reviewers, mut team) = (Vec::new(), None);
    if let Some(install) = request.team.or(found.as_ref()) {
        let settings = settings(install, context)?;
        team = Some(hosted(install, &settings, context));
        reviewers.extend(settings.reviewers.into_iter().filter(|_| request.team.is_some()));
    }
    let found = match team {
        Some(team) if request.team.is_some() => team,
        // The team's `provider` speaks for its own host alone, or its token would go elsewhere.
        Some(Ok(Some(team))) if team.also_serves(request.remote) => {
            Hosted::at(request.remote, Some(&team.repo.kind.to_string().to_lowercase()), variables)
        }
        _ => Hosted::at(request.remote, None, variables),
    };
    let Some(hosted) = found.map_err(|error| Error::failed(error.to_string(), error.help()))?
    else {
        return Ok(None);
    };
    let &PullRequest { branch, base, title, markdown, .. } = request;
    let opened = on_forge(&hosted, [branch, base, title, markdown], &reviewers, context);
    opened.map(|(request, _)| Some(request.url)).map_err(|(why, help)| {
        Error::failed(
            format!("{branch} is pushed, but its pull request was not opened or updated: {why}"),
            format!("{help} Then resume the run, or open {}", hosted.page_to_open(branch, base)),
        )
    })
}

/// The pull request, and whether it is new. Fails with the reason and the fix.
fn on_forge(
    hosted: &Hosted,
    [branch, base, title, markdown]: [&str; 4],
    reviewers: &[String],
    context: &Context<'_>,
) -> Result<(PullRequestState, bool), (String, String)> {
    let token = hosted.token(&context.machine.variables).map_err(|none| {
        (format!("there is no token for {}: {none}", hosted.repo.kind), none.help().to_owned())
    })?;
    let refused = |error: ForgeError| (error.to_string(), error.help().to_owned());
    let on_wait = |text: &str| context.ui.info(text);
    let forge = Forge::new(&hosted.repo, &token, &on_wait).map_err(refused)?;
    let gate = teamai_core::masking_gate(context.machine);
    let (title, markdown) = (gate.mask_page(title), gate.mask_page(markdown));
    let (request, is_new) = forge.propose(branch, base, &title, &markdown).map_err(refused)?;
    if is_new && !reviewers.is_empty() {
        for (name, why) in forge.ask_reviews(request.number, reviewers) {
            context.ui.warn(format!("{name} was not asked to review: {why}"));
        }
    }
    Ok((request, is_new))
}

fn report(prepared: Option<&Prepared>, url: Option<&str>, pushed: bool) -> Value {
    let files = prepared.iter().flat_map(|prepared| &prepared.files);
    let files: Vec<_> =
        files.map(|(path, action)| json!({"path": path, "action": action})).collect();
    json!({
        "branch": prepared.map(|prepared| &prepared.branch),
        "url": url,
        "pushed": pushed,
        "files": files,
        "plan": prepared.map(|prepared| &prepared.plan),
    })
}
