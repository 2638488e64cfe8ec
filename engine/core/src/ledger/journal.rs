//! Past applies. A run's steps are stored before its first write, so the same list serves to finish
//! an interrupted run and, later, to undo it.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::params;
use serde::{Deserialize, Serialize};
use teamai_base::{Result, json};
use teamai_plans::{Fingerprint, Place, Summary};

use super::record::{OwnerId, Record};
use super::{Ledger, LedgerWriter, from_json, to_json};

/// For each checkout: how many runs are listed, and how many of them can be undone.
const LISTED: u32 = 200;
const UNDOABLE: u32 = 20;
/// Before-images of all runs but the newest are dropped, oldest first, beyond this many bytes.
const IMAGE_BYTES: i64 = 128 << 20;

/// One past apply, as `teamai history` lists it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PastApply {
    pub id: i64,
    /// Seconds since 1970.
    pub time: u64,
    pub command: String,
    pub commit: Option<String>,
    pub summary: Summary,
    /// For an undo, the run that it reverted.
    pub reverts: Option<i64>,
    pub undone: bool,
    pub interrupted: bool,
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunState {
    /// Writes are under way, or were when the process died.
    Started,
    /// It was cut short. The records are right again, but temporary files may remain.
    Settled,
    /// It was cut short, and nothing of that remains.
    Swept,
    Done,
}

/// One step of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Logged {
    pub place: Place,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Record>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Record>,
    /// `None` if only the record changes. A step has at least one of the two records.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) write: Option<Intent>,
}

/// What a place held, and what it is to hold. `None` is nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Image>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub now: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

/// What a place held before a write, which an undo puts back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Image {
    pub fingerprint: Fingerprint,
    /// The key of its bytes among the ledger's contents.
    pub content: Fingerprint,
    pub executable: bool,
    /// That of its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}

impl Logged {
    /// A record that names the place's resource, root and document.
    pub(crate) fn subject(&self) -> Option<&Record> {
        self.after.as_ref().or(self.before.as_ref())
    }

    /// Where step `index` of `run` stages its new content: beside its target, so that a rename
    /// can finish it, and under a name that recovery can work out again.
    pub(crate) fn staging_path(place: &Place, run: i64, index: usize) -> PathBuf {
        place.path.with_file_name(format!(".teamai-{run}-{index}.tmp"))
    }
}

impl Ledger {
    pub(crate) fn runs_in(&self, state: RunState) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM runs WHERE state = ? ORDER BY id";
        self.rows(sql, [json::name(&state)], |row| row.get(0))
    }

    /// The newest first.
    pub fn runs(&self, owner: OwnerId) -> Result<Vec<PastApply>> {
        let sql = "SELECT id, state, undone, about FROM runs WHERE holder = ? ORDER BY id DESC";
        self.rows(sql, [owner], |row| {
            let run: PastApply = from_json(row.get_ref(3)?.as_bytes()?)?;
            let interrupted = row.get_ref(1)?.as_str()? != json::name(&RunState::Done);
            Ok(PastApply { id: row.get(0)?, undone: row.get(2)?, interrupted, ..run })
        })
    }

    /// `None` once the run is too old to undo.
    pub fn steps(&self, run: i64) -> Result<Option<Vec<Logged>>> {
        Ok(self.json("SELECT steps FROM journals WHERE run = ?", [run])?.pop())
    }

    /// What [`LedgerWriter::keep_reversal`] kept.
    pub(crate) fn reversal(&self, run: i64, document: Fingerprint) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM reversals WHERE run = ? AND document = ?";
        let hash = self.value(sql, params![run, document.0])?;
        hash.map_or(Ok(None), |hash| self.content(Fingerprint(hash)))
    }

    /// Those of all runs that can be undone.
    pub fn all_steps(&self) -> Result<Vec<Logged>> {
        Ok(self.json::<Vec<Logged>>("SELECT steps FROM journals", [])?.concat())
    }
}

impl LedgerWriter {
    pub(crate) fn start_run(
        &self,
        owner: OwnerId,
        mut run: PastApply,
        steps: &[Logged],
    ) -> Result<i64> {
        run.time = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let values = params![owner, json::name(&RunState::Started), to_json(&run)?];
        self.run("INSERT INTO runs (holder, state, about) VALUES (?, ?, ?)", values)?;
        let id = self.db.last_insert_rowid();
        self.run("INSERT INTO journals VALUES (?, ?)", params![id, to_json(&steps)?])?;
        for step in steps {
            let image = step.write.as_ref().and_then(|write| Some(write.was.as_ref()?.content));
            let base = step.before.as_ref().and_then(Record::content);
            for hash in image.into_iter().chain(base) {
                self.run("INSERT OR IGNORE INTO run_contents VALUES (?, ?)", params![id, hash.0])?;
            }
        }
        Ok(id)
    }

    /// Keeps the way back from what a run made of a document, for as long as the run can be undone.
    pub(crate) fn keep_reversal(
        &self,
        run: i64,
        document: Fingerprint,
        bytes: &[u8],
    ) -> Result<()> {
        let hash = self.keep_content(bytes)?;
        self.run("INSERT OR IGNORE INTO run_contents VALUES (?, ?)", params![run, hash.0])?;
        self.run(
            "INSERT OR REPLACE INTO reversals VALUES (?, ?, ?)",
            params![run, document.0, hash.0],
        )
    }

    pub(crate) fn set_state(&self, run: i64, state: RunState) -> Result<()> {
        self.run("UPDATE runs SET state = ? WHERE id = ?", params![json::name(&state), run])
    }

    /// Corrects the counts of a run in which some writes failed.
    pub(crate) fn set_summary(&self, run: i64, summary: &Summary) -> Result<()> {
        let sql = "UPDATE runs SET about = json_set(about, '$.summary', json(?)) WHERE id = ?";
        self.run(sql, params![to_json(summary)?, run])
    }

    pub(crate) fn mark_undone(&self, run: i64) -> Result<()> {
        self.run("UPDATE runs SET undone = 1 WHERE id = ?", [run])
    }

    pub(crate) fn drop_run(&self, run: i64) -> Result<()> {
        self.run("DELETE FROM runs WHERE id = ?", [run])
    }

    /// Keeps the ledger bounded: drops old runs, and the contents that nothing refers to.
    pub(crate) fn sweep(&self) -> Result<()> {
        let ranked =
            "SELECT id, row_number() OVER (PARTITION BY holder ORDER BY id DESC) AS age FROM runs";
        let sql = format!("DELETE FROM runs WHERE id IN (SELECT id FROM ({ranked}) WHERE age > ?)");
        self.run(&sql, [LISTED])?;
        let undoable = format!("{ranked} WHERE NOT undone AND about ->> 'reverts' IS NULL");
        let recent = format!("SELECT id FROM ({undoable}) WHERE age <= ?");
        self.run(&format!("DELETE FROM journals WHERE run NOT IN ({recent})"), [UNDOABLE])?;
        self.run(
            "DELETE FROM journals WHERE run < (SELECT max(id) FROM runs) AND run IN (
                 SELECT run FROM (
                     SELECT run, sum(sum(length(bytes))) OVER (ORDER BY run DESC) AS total
                     FROM run_contents JOIN contents USING (hash) GROUP BY run)
                 WHERE total > ?)",
            [IMAGE_BYTES],
        )?;
        for table in ["run_contents", "reversals"] {
            self.run(
                &format!("DELETE FROM {table} WHERE run NOT IN (SELECT run FROM journals)"),
                [],
            )?;
        }
        self.run(
            "DELETE FROM contents WHERE hash NOT IN (
                 SELECT content FROM records WHERE content IS NOT NULL UNION ALL SELECT hash FROM run_contents)",
            [],
        )
    }
}
