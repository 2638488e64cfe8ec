//! Plans the reverse of the last apply. What that run wrote takes the place of the record, and its
//! before-images take the place of the team, so later edits are respected like any others.

use teamai_plans::{Action, Content, Found, Reason};
use teamai_providers::Files;

use super::judge::{Brief, Judge, Texts};
use super::observe::{Observer, bytes_value};
use super::proposal::{Part, Proposal, change};
use super::site::{Site, Want};
use super::step::{Step, observe};
use super::sync::target;
use super::{moves, together};
use crate::ledger::{Image, Logged, Record, Source};
use crate::{Error, Session};

impl Session<'_> {
    pub fn plan_undo(&self) -> Result<Proposal, Error> {
        let holders = self.ledger.holders()?;
        let site = Site::new(self.machine, &self.install, &holders);
        let runs = self.ledger.runs(site.local.id)?;
        let run = runs.iter().find(|run| !run.undone && run.reverts.is_none());
        let run = run.ok_or_else(|| {
            Error::failed("there is nothing to undo here", "`teamai history` lists past applies.")
        })?;
        let too_old = || {
            Error::failed(
                format!("run {} is too old to undo", run.id),
                "Only recent runs keep what they replaced.",
            )
        };
        let mut logged = self.ledger.steps(run.id)?.ok_or_else(too_old)?;
        moves::follow(&site, &self.ledger, &mut logged)?;

        let mut steps = logged
            .iter()
            .map(|logged| self.reverse(logged))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(too_old)?;
        let mut observer = Observer::default();
        observe(&mut steps, &mut observer);
        crate::takeover::free_the_link(&site, &self.ledger, &mut steps);
        crate::models::displace::overlook_choices(&mut steps);
        let mut own = site.holder_ids();
        own.extend(steps.iter().map(|step| step.subject().holder));
        own.sort_unstable();
        own.dedup();
        let texts = Texts { ledger: &self.ledger, blobs: None };
        let judge = Judge {
            texts,
            own: &own,
            holders: &holders,
            team: &site.shared.team,
            tracked: &|path| site.tracked(path),
        };
        for (step, _) in steps.iter_mut().zip(&logged).filter(|(_, logged)| logged.write.is_some())
        {
            judge.judge(step, Brief::default(), &mut observer)?;
            if matches!(step.action(), Some(Action::Merge | Action::Keep)) && step.before.is_some()
            {
                // As a conflict, it keeps the rest of its skill from going back without it.
                step.stay(Some((Action::Keep, Reason::Conflict)));
            }
        }
        together::settle(&mut steps, &self.ledger, &mut observer)?;

        for (step, logged) in steps.iter_mut().zip(&logged) {
            let restored = step
                .want
                .as_ref()
                .map_or(Found::Nothing, |want| Found::Content(want.0.fingerprint));
            step.decision = match step.decision {
                Some((action, Reason::TeamChanged)) if action != Action::Update => {
                    Some((action, Reason::TeamChanged))
                }
                Some((action, _)) if action.writes() => Some((action, Reason::Undo)),
                Some((Action::Adopt, _)) => None,
                // The team still delivers it, so the record stays as the base of later merges.
                Some((_, Reason::Conflict | Reason::Edited)) => {
                    Some((Action::Keep, Reason::Edited))
                }
                Some((_, Reason::RestOfSkill)) => Some((Action::Keep, Reason::RestOfSkill)),
                other => other,
            };
            // An undo that was cut short may have put a folder where the run had put a file.
            let gone = restored == Found::Nothing && step.sight.found == Found::Obstacle;
            if gone {
                step.decision = None;
            }
            let reverted = match logged.write {
                Some(_) => step.writes() || step.sight.found == restored || gone,
                // Adopting changed no file, and what it learnt of who came first cannot be learnt again.
                None => logged.before.is_some(),
            };
            // The judge saw what the run meant to write; the journal needs the record as it stands.
            let standing = self.ledger.owners(&step.place)?.remove(&step.subject().holder);
            step.after = match step.action() {
                _ if reverted => logged.before.clone(),
                Some(Action::Forget) => None,
                _ => standing.clone(),
            };
            step.inferred = standing.is_none() && step.after.is_some() && !step.writes();
            step.before = standing.or(step.before.take());
        }

        let name = self
            .install
            .team()
            .ok()
            .map(|revision| revision.team.settings.name)
            .filter(|name| !name.is_empty());
        let changes = steps.iter().filter_map(change).map(|mut change| {
            change.detail =
                (change.reason == Reason::TeamChanged).then(|| Reason::Undo.words().to_owned());
            change
        });
        let changes = changes.collect();
        let mut part = Part::new(&site, steps);
        if let Some(local) = part.holders.last_mut() {
            local.undone = true;
        }
        let problems = observer.problems.into_values().collect();
        let notices = [&self.notices[..], &observer.notices].concat();
        let proposal = Proposal::new(target(&site, name), vec![part], changes, notices, problems);
        Ok(Proposal { reverts: Some(run.id), ..proposal })
    }

    /// `None` if a before-image is gone.
    fn reverse(&self, logged: &Logged) -> Option<Step> {
        let subject = logged.subject()?;
        let Some(write) = &logged.write else {
            return Some(Step::recorded(logged.place.clone(), subject.clone(), None));
        };
        let written = write.now.map(|fingerprint| Record {
            fingerprint,
            members_first: false,
            ..subject.clone()
        });
        let Some(image) = &write.was else {
            return Some(Step::recorded(logged.place.clone(), written?, None));
        };
        let record = Record {
            fingerprint: image.fingerprint,
            source: Source::Content(image.content),
            ..subject.clone()
        };
        let content = self.restored(logged, image, subject)?;
        let mut step =
            Step::wanted(Want { place: logged.place.clone(), record, content, contested: false });
        step.before = written;
        Some(step)
    }

    fn restored(&self, logged: &Logged, image: &Image, subject: &Record) -> Option<Content> {
        let bytes = self.ledger.content(image.content).ok()??;
        Some(match &subject.document {
            Some(document) => Content::Entry {
                value: bytes_value(&logged.place, &bytes)?,
                document: document.clone(),
            },
            None => Content::Bytes { bytes: bytes.into(), executable: image.executable },
        })
    }
}
