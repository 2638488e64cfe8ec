//! `votes/<username>.yaml`, in the npm release's two forms, and what is added to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::files::{self, count, time, written};
use super::journal::{Batch, Stream};

/// A line of `recalls.jsonl`.
#[derive(Serialize, Deserialize)]
pub(super) struct Recall {
    pub(super) at: i64,
    pub(super) ids: Vec<String>,
}

/// A line of `votes.jsonl` or `by-hand.jsonl`.
#[derive(Serialize, Deserialize)]
pub(super) struct Vote {
    pub(super) at: i64,
    pub(super) id: String,
    pub(super) by: i64,
}

/// What one member did with one document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub(super) recalled: i64,
    /// Up less down.
    pub(super) net: i64,
    pub(super) last_recalled: Option<i64>,
    pub(super) last_upvoted: Option<i64>,
}

pub(super) type Tallies = BTreeMap<String, Tally>;

impl Tally {
    fn of(entry: &Value) -> Self {
        // The older form has only the time of its one recall.
        let older = entry.get("at").filter(|_| entry.get("recalled_count").is_none());
        Self {
            recalled: older.map_or_else(|| count(&entry["recalled_count"]), |_| 1),
            net: count(&entry["upvoted_count"]) - count(&entry["downvoted_count"]),
            last_recalled: time(older.unwrap_or(&entry["last_recalled_at"])),
            last_upvoted: time(&entry["last_upvoted_at"]),
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.recalled = self.recalled.saturating_add(other.recalled);
        self.net = self.net.saturating_add(other.net);
        self.last_recalled = self.last_recalled.max(other.last_recalled);
        self.last_upvoted = self.last_upvoted.max(other.last_upvoted);
    }

    fn write(self, entry: &mut Map<String, Value>) {
        entry.shift_remove("at");
        let last_recalled = self.last_recalled.map(written).unwrap_or_default();
        let last_upvoted = self.last_upvoted.filter(|_| self.net > 0).map(written);
        let fields = [
            ("recalled_count", Some(json!(self.recalled.max(0)))),
            // The npm release allows nothing below zero here, and keeps keys that it does not know.
            ("upvoted_count", Some(json!(self.net.max(0)))),
            ("downvoted_count", (self.net < 0).then(|| json!(self.net.saturating_neg()))),
            ("last_recalled_at", Some(json!(last_recalled))),
            ("last_upvoted_at", last_upvoted.map(Value::from)),
        ];
        for (key, value) in fields {
            match value {
                Some(value) => entry.insert(key.to_owned(), value),
                None => entry.shift_remove(key),
            };
        }
    }
}

/// One member's file.
pub(super) struct VoteFile(pub(super) Map<String, Value>);

impl VoteFile {
    pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Self, String> {
        let file = files::parse(path, bytes, &["votes", "deltas"])?;
        match file.get("version").and_then(Value::as_u64) {
            Some(version @ 3..) => {
                Err(format!("{path} has version {version}, from a newer teamai"))
            }
            _ => Ok(Self(file)),
        }
    }

    pub(super) fn tallies(&self) -> Tallies {
        files::entries(&self.0, "votes").map(|(id, entry)| (id.clone(), Tally::of(entry))).collect()
    }

    /// What the npm release has yet to send, in its file on a member's machine.
    pub(super) fn deltas(&self) -> Tallies {
        let tallies = self.tallies();
        let delta = |(id, delta): (&String, &Value)| {
            let number = |key| delta[key].as_i64().unwrap_or(0).clamp(-1 << 32, 1 << 32);
            let (recalled, net) = (number("recalled_delta"), number("upvoted_delta"));
            let tally = Tally { recalled, net, ..tallies.get(id).copied().unwrap_or_default() };
            (recalled != 0 || net != 0).then(|| (id.clone(), tally))
        };
        files::entries(&self.0, "deltas").filter_map(delta).collect()
    }

    /// The file's bytes, in the newer form, with `more` added.
    pub(super) fn with(mut self, more: &Tallies) -> Result<Vec<u8>, String> {
        self.add(more);
        files::section(&mut self.0, "deltas");
        files::bytes(&self.0)
    }

    pub(super) fn add(&mut self, more: &Tallies) {
        let mut tallies = self.tallies();
        merge(&mut tallies, more.clone());
        self.0.insert("version".to_owned(), 2.into());
        let votes = files::section(&mut self.0, "votes");
        for (id, tally) in tallies {
            tally.write(files::section(votes, &id));
        }
    }
}

pub(super) fn merge(all: &mut Tallies, more: impl IntoIterator<Item = (String, Tally)>) {
    more.into_iter().for_each(|(id, tally)| all.entry(id).or_default().add(tally));
}

/// What these batches add up to.
pub(super) fn sum<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Tallies {
    let mut all = Tallies::new();
    for batch in batches {
        match batch.stream {
            Stream::Recalls => {
                for Recall { at, ids } in batch.lines() {
                    let one = Tally { recalled: 1, last_recalled: Some(at), ..Tally::default() };
                    merge(&mut all, ids.into_iter().map(|id| (id, one)));
                }
            }
            Stream::Votes | Stream::ByHand => {
                for Vote { at, id, by } in batch.lines() {
                    let last_upvoted = (by > 0).then_some(at);
                    merge(&mut all, [(id, Tally { net: by, last_upvoted, ..Tally::default() })]);
                }
            }
            Stream::OldVotes => {
                let file = VoteFile::parse("", &std::fs::read(&batch.path).unwrap_or_default());
                merge(&mut all, file.map(|file| file.deltas()).unwrap_or_default());
            }
            Stream::Uses => {}
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(text: &str, net: i64) -> Value {
        let more = [("a/b".to_owned(), Tally { net, last_upvoted: Some(0), ..Tally::default() })];
        let bytes = VoteFile::parse("f", text.as_bytes()).unwrap().with(&more.into()).unwrap();
        serde_yaml::from_slice(&bytes).unwrap()
    }

    #[test]
    fn the_older_form_is_one_recall_and_is_rewritten() {
        let file = added("\u{feff}votes:\r\n  2024:\r\n    at: 2026-01-02T03:04:05.000Z\r\n", 1);
        let old = json!({"recalled_count": 1, "upvoted_count": 0, "last_recalled_at": "2026-01-02T03:04:05.000Z"});
        assert_eq!((&file["version"], &file["votes"]["2024"]), (&json!(2), &old));
        assert_eq!(file["votes"]["a/b"]["last_upvoted_at"], "1970-01-01T00:00:00.000Z");
    }

    #[test]
    fn a_vote_against_takes_back_an_upvote_first_and_other_keys_stay() {
        let text = "version: 2\nnote: x\nvotes:\n  a/b: {upvoted_count: 1, why: y}\n";
        let file = added(text, -3);
        let entry = &file["votes"]["a/b"];
        assert_eq!((&entry["upvoted_count"], &entry["downvoted_count"]), (&json!(0), &json!(2)));
        assert_eq!((&file["note"], &entry["why"]), (&json!("x"), &json!("y")));
    }

    #[test]
    fn what_is_not_a_file_of_votes_is_refused() {
        for text in ["votes: [", "votes: [a]", "- a", "version: 3"] {
            assert!(VoteFile::parse("f", text.as_bytes()).is_err(), "{text}");
        }
        assert!(VoteFile::parse("f", b"").unwrap().tallies().is_empty());
    }
}
