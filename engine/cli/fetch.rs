//! Fetches the team before a command reads it, and says so when the remote is out of reach.

use teamai_core::Fetched;

use crate::prelude::*;

/// Fetches the team, and an inherited one, then does `work`. An unreachable remote is only a
/// warning while an earlier commit is at hand, and a damaged clone is replaced.
pub(crate) fn online<T>(
    context: &Context<'_>,
    install: &Install,
    offline: bool,
    work: impl Fn() -> Result<T>,
) -> Result<T> {
    let work = || despite_damage(&work);
    if offline {
        context.ui.info("Offline: using the last fetched commit.");
        return work();
    }
    let inherited =
        install.inherited(context.machine)?.filter(|user| user.remote != install.remote);
    let installs = || [install].into_iter().chain(&inherited);
    installs().try_for_each(|install| team(context, install, false))?;
    match work() {
        Err(Error::DamagedClone(cause)) => {
            context.ui.warn(format!(
                "teamai's copy of the team repo is damaged ({cause}); fetching it anew."
            ));
            installs().try_for_each(|install| team(context, install, true)).and_then(|()| work())
        }
        result => result,
    }
}

pub(crate) fn team(context: &Context<'_>, install: &Install, anew: bool) -> Result<()> {
    let why = match attempt(context, install, anew)? {
        Fetched::Current => return Ok(()),
        Fetched::Empty => "it has no commits".to_owned(),
        Fetched::Failed(why) => why,
    };
    let Some(commit) = install.last_fetched() else {
        return Err(unreachable_remote(install, &why));
    };
    context.ui.warn(format!(
        "Cannot fetch {} ({why}). Working offline, from the last fetched commit {}.",
        install.remote,
        short(&commit)
    ));
    Ok(())
}

pub(crate) fn attempt(context: &Context<'_>, install: &Install, anew: bool) -> Result<Fetched> {
    tracing::debug!(remote = %install.remote, anew, "fetch the team");
    context.ui.working(&format!("Fetching {}", install.remote));
    let fetch = if anew { Install::fetch_anew } else { Install::fetch };
    let fetched = fetch(install, context.machine, context.ui.network());
    if matches!(fetched, Ok(Fetched::Current)) {
        sources(context, install);
    }
    context.ui.clear_progress();
    fetched
}

pub(crate) fn sources(context: &Context<'_>, install: &Install) {
    // A clone that cannot be read is reported, or replaced, by whatever reads it next.
    for what in install.fetch_sources(context.machine, context.ui.network()).unwrap_or_default() {
        context.ui.warn(format!("Cannot fetch {what}. The next pull tries again."));
    }
}

/// Does `work` once more if it meets damage in the ledger, which has been set aside by then.
pub(crate) fn despite_damage<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    match work() {
        Err(Error::DamagedLedger(_)) => work(),
        result => result,
    }
}

pub(crate) fn unreachable_remote(install: &Install, why: &str) -> Error {
    Error::failed(
        format!("cannot fetch the team repo {}: {why}", install.remote),
        teamai_core::repo::git_fix(why),
    )
}
