//! The steps that commands share: fetch, plan, show, ask, apply, report.

use serde_json::{Value, json};
use teamai_base::Error;
use teamai_core::{ATTENTION_FILE, Applied, Fetched, Install, LockedState, PreparedPlan};
use teamai_plans::{EffectKind, EffectState, Plan};

use crate::commands::Context;
use crate::{Exit, Outcome};

/// Makes a plan. It is called again after a question, since the machine may have changed meanwhile.
pub(crate) type Planner<'a> = &'a dyn Fn(&LockedState<'_>) -> Result<PreparedPlan, Error>;

/// Who says yes to a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consent {
    /// Show the plan and ask. Without a terminal, refuse and name this flag.
    Ask(&'static str),
    /// Show the plan and go ahead.
    Given,
    /// Go ahead, and give only a short summary.
    Brief,
}

pub(crate) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

pub(crate) fn exit_of(plan: &Plan) -> Exit {
    if plan.incomplete() { Exit::Incomplete } else { Exit::Done }
}

impl Context<'_> {
    pub(crate) fn session<T>(
        &self,
        install: &Install,
        work: impl FnOnce(LockedState<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let ui = self.ui;
        work(LockedState::open(self.machine, install, &|progress| ui.progress(progress))?)
    }

    /// Fetches the team, and an inherited one, then does `work`. An unreachable remote is only a
    /// warning while an earlier commit is at hand, and a damaged clone is replaced.
    pub(crate) fn online<T>(
        &self,
        install: &Install,
        offline: bool,
        work: impl Fn() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let work = || despite_damage(&work);
        if offline {
            self.ui.info("Offline: using the last fetched commit.");
            return work();
        }
        let inherited =
            install.inherited(self.machine)?.filter(|user| user.remote != install.remote);
        let installs = || [install].into_iter().chain(&inherited);
        installs().try_for_each(|install| self.fetch(install, false))?;
        match work() {
            Err(Error::DamagedClone(cause)) => {
                self.ui.warn(format!(
                    "teamai's copy of the team repo is damaged ({cause}); fetching it anew."
                ));
                installs().try_for_each(|install| self.fetch(install, true)).and_then(|()| work())
            }
            result => result,
        }
    }

    pub(crate) fn fetch(&self, install: &Install, anew: bool) -> Result<(), Error> {
        let why = match self.try_fetch(install, anew)? {
            Fetched::Current => return Ok(()),
            Fetched::Empty => "it has no commits".to_owned(),
            Fetched::Failed(why) => why,
        };
        let Some(commit) = install.last_fetched() else {
            return Err(unreachable_remote(install, &why));
        };
        self.ui.warn(format!(
            "Cannot fetch {} ({why}). Working offline, from the last fetched commit {}.",
            install.remote,
            short(&commit)
        ));
        Ok(())
    }

    pub(crate) fn try_fetch(&self, install: &Install, anew: bool) -> Result<Fetched, Error> {
        self.ui.working(&format!("Fetching {}", install.remote));
        let fetched = if anew { Install::fetch_anew } else { Install::fetch }(
            install,
            self.machine,
            self.ui.network(),
        );
        if matches!(fetched, Ok(Fetched::Current)) {
            self.fetch_sources(install);
        }
        self.ui.clear_progress();
        fetched
    }

    pub(crate) fn fetch_sources(&self, install: &Install) {
        // A clone that cannot be read is reported, or replaced, by whatever reads it next.
        for what in install.fetch_sources(self.machine, self.ui.network()).unwrap_or_default() {
            self.ui.warn(format!("Cannot fetch {what}. The next pull tries again."));
        }
    }

    /// Prints a plan that is not applied, or not yet.
    pub(crate) fn show(&self, plan: &Plan) -> Result<(), Error> {
        self.ui.problems(&plan.problems);
        if self.ui.json {
            return self.ui.print_json(plan);
        }
        self.ui.print(&teamai_plans::text(plan, &self.ui.style));
        Ok(())
    }

    /// Plans and applies, or with `--dry-run` only plans.
    pub(crate) fn carry_out(
        &self,
        install: &Install,
        command: &str,
        consent: Consent,
        planner: Planner<'_>,
    ) -> Outcome {
        self.carry_out_then(install, command, consent, planner, |_| Ok(()))
    }

    /// `then` runs under the same lock, if all went well.
    pub(crate) fn carry_out_then(
        &self,
        install: &Install,
        command: &str,
        consent: Consent,
        planner: Planner<'_>,
        then: impl FnOnce(LockedState<'_>) -> Result<(), Error>,
    ) -> Outcome {
        if !self.dry_run {
            self.session(install, |session| self.mend(&session))?;
        }
        let mut agreed = None;
        // The lock is not held while a person reads: every session start would queue behind them.
        if self.dry_run || matches!(consent, Consent::Ask(_)) {
            let plan = self.session(install, |session| planner(&session))?.plan;
            if self.dry_run {
                return self.show(&plan).map(|()| exit_of(&plan));
            }
            if let (Consent::Ask(flag), true) = (consent, plan.pending()) {
                self.show(&plan)?;
                if !self.ui.interactive {
                    return Err(Error::refused(
                        "nothing was changed: there is no terminal to ask on",
                        format!("Add {flag} to go ahead."),
                    ));
                }
                if !self.ui.confirm("Apply this plan?") {
                    return Err(Error::refused(
                        "nothing was changed",
                        format!("Run `teamai {command}` again when you are ready."),
                    ));
                }
            }
            agreed = Some(plan);
        }
        self.session(install, |session| {
            let proposal = planner(&session)?;
            if agreed.as_ref().is_some_and(|agreed| agreed.digest != proposal.plan.digest) {
                let message = "nothing was changed: the team or this machine changed while you were reading the plan";
                return Err(Error::refused(message, format!("Run `teamai {command}` again for the current plan.")));
            }
            if consent == Consent::Given && proposal.plan.pending() && !self.ui.json {
                self.show(&proposal.plan)?;
                agreed = Some(proposal.plan.clone());
            }
            let mut applied = session.apply(proposal, command)?;
            let session = self.post_pull(session, &mut applied);
            self.report(install, &applied, agreed.as_ref().filter(|shown| shown.pending()))?;
            session.filter(|_| !applied.plan.incomplete()).map_or(Ok(()), then)?;
            Ok(exit_of(&applied.plan))
        })
    }

    /// Mends the applied state, and says whether any of it was damaged.
    pub(crate) fn mend(&self, session: &LockedState<'_>) -> Result<bool, Error> {
        let mended = session.mend()?;
        for path in &mended {
            self.ui.warn(format!("{} was damaged or missing, and is mended.", self.ui.path(path)));
        }
        Ok(!mended.is_empty())
    }

    /// Runs the team's script if it is due. That ends the session, since the script may call teamai.
    pub(crate) fn post_pull<'s>(
        &self,
        session: LockedState<'s>,
        applied: &mut Applied,
    ) -> Option<LockedState<'s>> {
        let effect = applied.plan.effects.iter_mut().find(|it| it.kind == EffectKind::RunScript);
        let Some((script, effect)) = applied.post_pull.take().zip(effect) else {
            return Some(session);
        };
        drop(session);
        self.ui.working(&format!("Running {}", effect.resource));
        teamai_runtime::run_post_pull(self.machine, script, effect);
        None
    }

    /// Says what an apply did, without repeating the plan that was `shown`.
    pub(crate) fn report(
        &self,
        install: &Install,
        applied: &Applied,
        shown: Option<&Plan>,
    ) -> Result<(), Error> {
        self.tell(install, applied, shown).map_or(Ok(()), |value| self.ui.print_json(&value))
    }

    /// The same, but JSON is returned and not printed.
    pub(crate) fn tell(
        &self,
        install: &Install,
        applied: &Applied,
        shown: Option<&Plan>,
    ) -> Option<Value> {
        let plan = &applied.plan;
        // The member is here and reads this. Packages are mentioned until they are installed.
        let missing = plan.effects_that(EffectState::Deferred).next();
        leave_note(install, note_of(missing.map(|_| PACKAGES_NOTE)));
        let unseen = plan.problems.iter().skip(shown.map_or(0, |shown| shown.problems.len()));
        // A warning about the team's files is news when something arrives, not at every pull after.
        let worth_telling = |problem: &&teamai_schemas::Problem| {
            problem.is_error() || plan.summary.pending() || self.ui.style.verbose
        };
        self.ui.problems(&unseen.filter(worth_telling).cloned().collect::<Vec<_>>());
        if self.ui.json {
            let backups: Vec<_> = applied
                .backups
                .iter()
                .map(|(path, backup)| json!({"path": path, "backup": backup}))
                .collect();
            let mut value = json!(plan);
            value["backups"] = json!(backups);
            return Some(value);
        }
        for (path, backup) in &applied.backups {
            self.ui.line(format!(
                "ℹ Your version of {} is saved as {}",
                self.ui.path(path),
                self.ui.path(backup)
            ));
        }
        self.ui.print(&teamai_plans::outcome(plan, &self.ui.style, shown.is_none()));
        self.ui.print(&teamai_plans::effects_outcome(plan, &self.ui.style));
        None
    }
}

/// Does `work` once more if it meets damage in the ledger, which has been set aside by then.
pub(crate) fn despite_damage<T>(work: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    match work() {
        Err(Error::DamagedLedger(_)) => work(),
        result => result,
    }
}

pub(crate) fn unreachable_remote(install: &Install, why: &str) -> Error {
    let message = format!("cannot fetch the team repo: {why}");
    if ["No space left on device", "quota exceeded"].iter().any(|sign| why.contains(sign)) {
        return Error::failed(message, "Free some disk space, then run the command again.");
    }
    let help = format!(
        "Check the address, your network and your access: `git ls-remote {}` must work.",
        install.remote
    );
    Error::failed(message, help)
}

pub(crate) const PACKAGES_NOTE: &str = "the team has packages that you lack; run `teamai packages`";
const ALSO: &str = ". Also, ";

/// One line that says all of these.
pub(crate) fn note_of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let parts: Vec<&str> = parts.into_iter().collect();
    (!parts.is_empty()).then(|| format!("teamai: {}.", parts.join(ALSO)))
}

/// Takes one part out of the line that the next session start shows.
pub(crate) fn drop_note(install: &Install, part: &str) {
    let note = std::fs::read_to_string(install.data.join(ATTENTION_FILE)).unwrap_or_default();
    let parts = note.strip_prefix("teamai: ").and_then(|rest| rest.strip_suffix(".\n"));
    if let Some(parts) = parts {
        leave_note(install, note_of(parts.split(ALSO).filter(|other| *other != part)));
    }
}

/// Leaves a line for the next session start to show, or takes it away. Failing to fails nothing.
pub(crate) fn leave_note(install: &Install, note: Option<String>) {
    let path = install.data.join(ATTENTION_FILE);
    let _ =
        note.map_or_else(|| std::fs::remove_file(&path), |note| std::fs::write(&path, note + "\n"));
}
