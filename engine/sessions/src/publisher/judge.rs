//! Prepares archived sessions for a judge, and records what it says. The judge itself is a step of a
//! workflow, and sees only what the archive has.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_base::{Error, Result};
use teamai_core::Network;
use teamai_knowledge::SessionNote;
use teamai_schemas::listed;
use teamai_secrets::{Scrubber, decode};

use super::SessionPublisher;
use crate::index::{StagedFiles, VERSION, beside};
use crate::message::{ArchivedMessage, shorten};
use crate::package::hash;
use crate::scrub::{Paths, TranscriptScrubber};
use crate::{Engine, digest};

/// How many sessions one request holds, and how many characters of each.
const AT_ONCE: usize = 5;
const LONGEST_SESSION: usize = 30_000;
const LONGEST_REASON: usize = 600;
const BEST: f64 = 10.0;

/// What a judge is given.
#[derive(Debug, Default, Serialize)]
pub struct ScoringBatch {
    pub count: usize,
    pub scorers: String,
    pub sessions: String,
}

/// What was taken from a judge's answer.
#[derive(Debug, Default)]
pub struct Recorded {
    /// How many sessions have all their scores.
    pub scored: usize,
    /// What is wrong with the rest of the answer.
    pub faults: Vec<String>,
}

/// Which versions of this machine's sessions are archived, and which are scored.
pub struct ArchiveProgress {
    archived: BTreeSet<(String, String)>,
    scored: BTreeSet<(String, String)>,
}

impl ArchiveProgress {
    /// How many were archived and how many were scored after `earlier`.
    pub fn since(&self, earlier: &Self) -> [usize; 2] {
        let archived = self.archived.difference(&earlier.archived).count();
        [archived, self.scored.difference(&earlier.scored).count()]
    }
}

/// One score in a judge's answer.
#[derive(Deserialize)]
struct Score {
    session: String,
    scorer: String,
    score: f64,
    #[serde(default)]
    reason: String,
}

impl SessionPublisher<'_> {
    pub fn judges(&self) -> bool {
        self.team.scoring.is_on() && self.policy.scores
    }

    pub(super) fn awaits_judge(&self, note: &SessionNote) -> bool {
        self.judges() && note.lacks_scores() && !note.is_given_up()
    }

    fn awaiting_judge(&self) -> impl Iterator<Item = SessionNote> {
        self.notes.all().filter(|note| self.awaits_judge(note))
    }

    /// The ids of the sessions whose judgments have failed too often.
    pub fn given_up(&self) -> Vec<String> {
        let notes = self.notes.all().filter(|note| self.judges() && note.is_given_up());
        BTreeSet::from_iter(notes.map(|note| note.id)).into_iter().collect()
    }

    /// How many of this machine's archived sessions have no scores yet.
    pub fn unscored(&self) -> usize {
        self.awaiting_judge().count()
    }

    /// The tool of the latest session that has no scores yet.
    pub fn last_unscored_tool(&self) -> Option<Engine> {
        Engine::from_id(&self.awaiting_judge().max_by_key(|note| note.active)?.tool)
    }

    pub fn progress(&self) -> ArchiveProgress {
        let notes: Vec<SessionNote> = self.notes.all().collect();
        let sent = notes.iter().filter(|note| note.scores.is_none());
        ArchiveProgress {
            archived: notes.iter().filter_map(|note| note.archived.clone()).collect(),
            scored: sent.filter_map(|note| Some((note.id.clone(), note.scored.clone()?))).collect(),
        }
    }

    pub fn has_unsent_scores(&self) -> bool {
        self.notes.all().any(|note| note.scores.is_some())
    }

    /// The next sessions to judge. With `record`, that counts as an attempt at each.
    pub fn scoring_batch(&self, record: bool) -> Result<ScoringBatch> {
        let was_tried = |note: &SessionNote| note.on_docket || note.no_judge.is_some();
        for note in self.notes.all().filter(|note| record && was_tried(note)) {
            self.change(&note, |it| (it.on_docket, it.no_judge) = (false, None))?;
        }
        let mut notes = Vec::from_iter(self.awaiting_judge());
        notes.sort_by_key(|note| (note.judgings, note.active));
        // After a failure each goes alone, so that one session cannot spoil it for the others.
        let most = if notes.first().is_some_and(|note| note.judgings > 0) { 1 } else { AT_ONCE };
        let (archive, mut sessions) = (self.archive(), Vec::new());
        for note in &notes {
            let Some((path, id)) = note.archived.as_ref().filter(|_| sessions.len() < most) else {
                break;
            };
            // The team may have taken it out of the archive.
            let text = archive.read(path).filter(|bytes| hash(bytes) == *id);
            if record {
                self.change(note, |it| {
                    it.on_docket = text.is_some();
                    let next = it.judgings.saturating_add(1);
                    it.judgings = if it.on_docket { next } else { SessionNote::WITHDRAWN };
                })?;
            }
            let Some(text) = text else { continue };
            let messages: Vec<ArchivedMessage> = teamai_base::jsonl::parse(&text).collect();
            sessions.push(digest::of(id, &messages, LONGEST_SESSION));
        }
        if sessions.is_empty() {
            return Ok(ScoringBatch::default());
        }
        let scorer = |(name, text)| format!("<scorer name=\"{name}\">\n{text}\n</scorer>");
        let scorers = Vec::from_iter(self.team.scoring.scorers.iter().map(scorer)).join("\n\n");
        Ok(ScoringBatch { count: sessions.len(), scorers, sessions: sessions.join("\n\n") })
    }

    /// Takes back the latest batch's attempts, which were no fault of its sessions and cost nothing.
    pub(crate) fn cancel_attempts(&self, why: &str) -> Result<()> {
        for note in self.notes.all().filter(SessionNote::lacks_scores) {
            self.change(&note, |it| {
                it.judgings = it.judgings.saturating_sub(std::mem::take(&mut it.on_docket).into());
                it.no_judge = Some(why.to_owned());
            })?;
        }
        self.update_owing();
        Ok(())
    }

    /// Takes a judge's answer: a JSON list of `{session, scorer, score, reason}`. A session counts
    /// once it has a valid score from every scorer. With `record`, those wait to be sent.
    pub fn take_scores(&self, answer: &str, record: bool) -> Result<Recorded> {
        let help = "Give a JSON list of {session, scorer, score, reason}.";
        let verdicts: Vec<Score> = serde_json::from_str(&decode(answer.as_bytes()).0)
            .map_err(|error| Error::caused("the scores cannot be read", error, help))?;
        let secrets = Scrubber::new(self.gate()?, &[], "");
        let mut scrubber = TranscriptScrubber::new(secrets, Paths::new(self.machine, &[]));
        let (scorers, mut scored, mut faults) = (&self.team.scoring.scorers, 0, Vec::new());
        if verdicts.is_empty() {
            faults.push("the judge gave no scores".to_owned());
        }
        let mut by_session = BTreeMap::<String, BTreeMap<String, Value>>::new();
        for Score { session, scorer, score, reason } in verdicts {
            let scores = by_session.entry(session).or_default();
            if !scorers.contains_key(&scorer) {
                faults.push(format!("the team has no scorer `{scorer}`"));
            } else if !(0.0..=BEST).contains(&score) {
                faults.push(format!("{score} for `{scorer}` is not between 0 and {BEST}"));
            } else {
                let mut reason = scrubber.text(reason.trim());
                shorten(&mut reason, LONGEST_REASON);
                scores.insert(scorer, json!({"score": score.round() as u8, "reason": reason}));
            }
        }
        let notes: Vec<SessionNote> = self.notes.all().collect();
        for (id, scores) in by_session {
            let is_meant = |note: &&SessionNote| note.archived.iter().any(|(_, hash)| *hash == id);
            let meant: Vec<&SessionNote> = notes.iter().filter(is_meant).collect();
            let missing = listed(scorers.keys().filter(|name| !scores.contains_key(*name)));
            match meant.first() {
                None => faults.push(format!("no archived session has the id `{id}`")),
                Some(note) if !missing.is_empty() => {
                    faults.push(format!("the session {} has no score for {missing}", note.id));
                }
                Some(_) => scored += meant.len(),
            }
            for note in meant.into_iter().filter(|_| record && missing.is_empty()) {
                self.change(note, |it| {
                    (it.scored, it.scores) = (Some(id.clone()), Some(json!(scores)))
                })?;
            }
        }
        Ok(Recorded { scored, faults })
    }

    /// Publishes the scores that wait, beside their sessions and in the index. Gives their number.
    pub fn send_scores(&self, network: Network) -> Result<usize> {
        let waiting = Vec::from_iter(self.notes.all().filter(|note| note.scores.is_some()));
        if waiting.is_empty() {
            return Ok(0);
        }
        let (archive, unlisted) = (self.archive(), RefCell::new(Ok(())));
        let message = format!("[teamai] Score sessions of {}\n", archive.author());
        let pushed = archive.publish(network, &message, |read| {
            let mut staged = StagedFiles::on(read);
            let results = Vec::from_iter(waiting.iter().map(|note| add_scores(note, &mut staged)));
            *unlisted.borrow_mut() = results.into_iter().collect();
            staged.files.into_iter().collect()
        });
        let sent = pushed.and(unlisted.into_inner());
        for note in waiting.iter().filter(|_| sent.is_ok()) {
            self.change(note, |stored| {
                _ = stored.scores.take_if(|it| Some(&*it) == note.scores.as_ref())
            })?;
        }
        self.update_owing();
        sent.map(|()| waiting.len()).map_err(|why| {
            let what = format!("cannot publish the scores to {} ({why})", self.install.remote);
            Error::failed(what, "They are kept, and the next `teamai score --drain` tries again.")
        })
    }
}

fn add_scores(note: &SessionNote, staged: &mut StagedFiles<'_>) -> Result<(), String> {
    let (Some((path, id)), Some(Value::Object(scores))) = (&note.archived, &note.scores) else {
        return Ok(());
    };
    let Some((slash, _)) = path.rmatch_indices('/').nth(1) else { return Ok(()) };
    if staged.bytes(path).is_none_or(|bytes| hash(bytes) != *id) {
        return Ok(());
    }
    let (meta, file) = (staged.json(&beside(path, "meta")), beside(path, "scores"));
    let old = staged.json(&file);
    if old["scores"].as_object() != Some(scores) || old["syncVersion"] != meta["sync"]["version"] {
        let fields = json!({
            "version": VERSION, "sessionId": meta["origin"]["sessionId"],
            "syncVersion": meta["sync"]["version"], "scoredAt": staged.now, "scores": scores,
        });
        staged.write_json(file, &fields);
    }
    let numbers: serde_json::Map<String, Value> =
        scores.iter().map(|(name, it)| (name.clone(), it["score"].clone())).collect();
    staged.change_index(&path[..slash], &meta["origin"]["repoIdentity"], |sessions| {
        if let Some(entry) = sessions.iter_mut().find(|entry| entry["file"] == path[slash + 1..]) {
            entry["scores"] = numbers.into();
        }
    })
}
