//! `votes/<username>.yaml`, in the npm release's two forms, and what is added to it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::files::{self, Fields, count, time, written};
use super::journal::{Batch, Stream};
use super::tally::{Tallies, Tally, merge};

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

/// By document.
pub(super) type Votes = Tallies<String>;

pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Fields, String> {
    let file = files::parse(path, bytes, &["votes", "deltas"])?;
    match file.get("version").and_then(Value::as_u64) {
        Some(version @ 3..) => Err(format!("{path} has version {version}, from a newer teamai")),
        _ => Ok(file),
    }
}

pub(super) fn tallies(file: &Fields) -> Votes {
    let tally = |entry: &Value| {
        // The older form has only the time of its one recall.
        let older = entry.get("at").filter(|_| entry.get("recalled_count").is_none());
        Tally {
            times: older.map_or_else(|| count(&entry["recalled_count"]), |_| 1),
            last: time(older.unwrap_or(&entry["last_recalled_at"])),
            net: count(&entry["upvoted_count"]) - count(&entry["downvoted_count"]),
            last_upvoted: time(&entry["last_upvoted_at"]),
        }
    };
    files::entries(file, "votes").map(|(id, entry)| (id.clone(), tally(entry))).collect()
}

/// What the npm release has yet to send, in its file on a member's machine.
fn deltas(file: &Fields) -> Votes {
    let tallies = tallies(file);
    let delta = |(id, delta): (&String, &Value)| {
        let number = |key| delta[key].as_i64().unwrap_or(0).clamp(-1 << 32, 1 << 32);
        let (times, net) = (number("recalled_delta"), number("upvoted_delta"));
        let tally = Tally { times, net, ..tallies.get(id).copied().unwrap_or_default() };
        (times != 0 || net != 0).then(|| (id.clone(), tally))
    };
    files::entries(file, "deltas").filter_map(delta).collect()
}

/// The file's bytes, in the newer form, with `more` added.
pub(super) fn with(mut file: Fields, more: &Votes) -> Result<Vec<u8>, String> {
    add(&mut file, more);
    files::section(&mut file, "deltas");
    files::bytes(&file)
}

pub(super) fn add(file: &mut Fields, more: &Votes) {
    let mut tallies = tallies(file);
    merge(&mut tallies, more.clone());
    file.insert("version".to_owned(), 2.into());
    let votes = files::section(file, "votes");
    for (id, Tally { times, last, net, last_upvoted }) in tallies {
        let entry = files::section(votes, &id);
        for (key, value) in [
            ("at", None),
            ("recalled_count", Some(json!(times.max(0)))),
            // The npm release allows nothing below zero here, and keeps keys that it does not know.
            ("upvoted_count", Some(json!(net.max(0)))),
            ("downvoted_count", (net < 0).then(|| json!(net.saturating_neg()))),
            ("last_recalled_at", Some(json!(last.map(written).unwrap_or_default()))),
            ("last_upvoted_at", last_upvoted.filter(|_| net > 0).map(|at| json!(written(at)))),
        ] {
            match value {
                Some(value) => entry.insert(key.to_owned(), value),
                None => entry.shift_remove(key),
            };
        }
    }
}

/// What these batches add up to.
pub(super) fn sum<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Votes {
    let mut all = Tallies::new();
    for batch in batches {
        match batch.stream {
            Stream::Recalls => {
                for Recall { at, ids } in batch.lines() {
                    merge(&mut all, ids.into_iter().map(|id| (id, Tally::once(at))));
                }
            }
            Stream::Votes | Stream::ByHand => {
                for Vote { at, id, by } in batch.lines() {
                    let last_upvoted = (by > 0).then_some(at);
                    merge(&mut all, [(id, Tally { net: by, last_upvoted, ..Tally::default() })]);
                }
            }
            Stream::OldVotes => {
                let file = parse("", &std::fs::read(&batch.path).unwrap_or_default());
                merge(&mut all, file.map(|file| deltas(&file)).unwrap_or_default());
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
        let bytes = with(parse("f", text.as_bytes()).unwrap(), &more.into()).unwrap();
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
            assert!(parse("f", text.as_bytes()).is_err(), "{text}");
        }
        assert!(tallies(&parse("f", b"").unwrap()).is_empty());
    }
}
