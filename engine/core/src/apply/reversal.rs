//! The way back from an edited document to its earlier bytes.
//!
//! An undo puts entries back by their values, which says nothing of where they stood or how they
//! were spelt. So a run keeps the text that it replaced, for as long as the document is as it left it.

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use teamai_base::Result;
use teamai_documents::Marks;
use teamai_plans::{Fingerprint, Found};

use crate::ledger::{LedgerWriter, Record};
use crate::plan::{SharedBytes, Step, found_value};

/// What turns a document's new text into its old one.
#[derive(Serialize, Deserialize)]
struct Reversal {
    /// How many entries the run wrote.
    entries: usize,
    marks: Marks,
    /// Ranges of the new text in order, each with the text that stood there.
    splices: Vec<(usize, usize, String)>,
}

fn key(steps: &[&Step], bytes: Option<&[u8]>) -> Fingerprint {
    let path = steps[0].place.path.as_os_str().as_encoded_bytes();
    Fingerprint::of_bytes(&[path, b"\0", bytes.unwrap_or_default()].concat())
}

/// Keeps nothing for mere additions, which marks take back, nor of a document with a stored value.
pub(super) fn keep(
    ledger: &LedgerWriter,
    run: i64,
    steps: &[&Step],
    [old, new]: [Option<&[u8]>; 2],
    marks: Marks,
) -> Result<()> {
    let texts = [old, new].map(|it| str::from_utf8(it.unwrap_or_default()));
    let [Ok(was), Ok(is)] = texts else { return Ok(()) };
    let has_value = |step: &&Step| step.desired().is_some_and(Record::holds_secret);
    if steps.iter().all(|step| step.found().is_none())
        || steps.iter().any(has_value)
        || ledger.records_with_values()?.iter().any(|(it, _)| it.path == steps[0].place.path)
    {
        return Ok(());
    }
    let reversal = Reversal { entries: steps.len(), marks, splices: splices(is, was) };
    ledger.keep_reversal(run, key(steps, new), &serde_json::to_vec(&reversal).unwrap_or_default())
}

/// By lines and commas, so that a document of one line is not kept whole.
fn splices(from: &str, to: &str) -> Vec<(usize, usize, String)> {
    let [from, to] = [from, to].map(|text| Vec::from_iter(text.split_inclusive(['\n', ','])));
    let (mut at, mut splices) = (0, Vec::new());
    for (tag, old, new) in
        capture_diff_slices(Algorithm::Myers, &from, &to).iter().map(|it| it.as_tag_tuple())
    {
        let end = at + from[old].iter().map(|it| it.len()).sum::<usize>();
        splices.extend((tag != DiffTag::Equal).then(|| (at, end, to[new].concat())));
        at = end;
    }
    splices
}

/// The bytes and marks from before `run`, if nothing has changed since and `steps` undo all of it.
pub(super) fn earlier(
    ledger: &LedgerWriter,
    run: i64,
    steps: &[&Step],
    now: Option<&[u8]>,
) -> Result<Option<(Vec<u8>, Marks)>> {
    let kept = ledger.reversal(run, key(steps, now))?;
    let restore = |kept: Vec<u8>| {
        let Reversal { entries, marks, splices } = serde_json::from_slice(&kept).ok()?;
        let (now, mut bytes, mut at) = (now.unwrap_or_default(), Vec::new(), 0);
        for (start, end, text) in splices {
            bytes.extend([now.get(at..start)?, text.as_bytes()].concat());
            at = end;
        }
        bytes.extend(now.get(at..)?);
        let earlier = SharedBytes { bytes: Some(bytes), file: None };
        let places = Vec::from_iter(steps.iter().map(|step| (&step.place, step.subject())));
        let is_planned = |(step, value): (&&Step, Option<_>)| {
            found_value(value.as_ref(), step.subject())
                == step.now.map_or(Found::Nothing, Found::Content)
        };
        let is_whole = entries == steps.len()
            && steps.iter().zip(earlier.values_at(&places).ok()?).all(is_planned);
        Some((earlier.bytes.filter(|_| is_whole)?, marks))
    };
    Ok(kept.and_then(restore))
}
