//! Rendered texts that were delivered, and before-images. An entry that holds one of the member's
//! values is kept masked, under the hash of its real text.

use rusqlite::params;
use teamai_base::Result;
use teamai_plans::Fingerprint;

use super::mask::Masked;
use super::{Ledger, LedgerWriter, damage, failure, from_json, to_json};

/// Starts a masked row.
const MASKED: &[u8] = b"\0masked\0";
/// The `application_id` of a ledger in which every such entry is masked.
pub(super) const ALL_MASKED: i64 = 1;

impl Ledger {
    /// The row's text if it is plain, or else its mask.
    fn row(&self, hash: Fingerprint) -> Result<Option<Result<Vec<u8>, Masked>>> {
        let sql = "SELECT bytes FROM contents WHERE hash = ?";
        let Some(bytes) = self.value::<Vec<u8>>(sql, [hash.0])? else { return Ok(None) };
        // SQLite has no checksums, and an undo writes these bytes to the member's files.
        if Fingerprint::of_bytes(&bytes) == hash {
            return Ok(Some(Ok(bytes)));
        }
        let masked = bytes.strip_prefix(MASKED).ok_or_else(|| damage("a text has changed"))?;
        Ok(Some(Err(from_json(masked).map_err(failure)?)))
    }

    /// `None` also for one that is masked.
    pub fn content(&self, hash: Fingerprint) -> Result<Option<Vec<u8>>> {
        Ok(self.row(hash)?.and_then(Result::ok))
    }

    pub fn masked(&self, hash: Fingerprint) -> Result<Option<Masked>> {
        Ok(self.row(hash)?.and_then(Result::err))
    }

    pub(crate) fn is_masked(&self) -> Result<bool> {
        Ok(self.value("PRAGMA application_id", [])? == Some(ALL_MASKED))
    }
}

impl LedgerWriter {
    pub(crate) fn keep_content(&self, bytes: &[u8]) -> Result<Fingerprint> {
        let hash = Fingerprint::of_bytes(bytes);
        self.run("INSERT OR IGNORE INTO contents VALUES (?, ?)", params![hash.0, bytes])?;
        Ok(hash)
    }

    pub(crate) fn keep_masked(&self, hash: Fingerprint, masked: &Masked) -> Result<()> {
        let row = [MASKED, to_json(masked)?.as_bytes()].concat();
        self.run("INSERT OR REPLACE INTO contents VALUES (?, ?)", params![hash.0, row])
    }

    pub(crate) fn drop_content(&self, hash: Fingerprint) -> Result<()> {
        self.run("DELETE FROM contents WHERE hash = ?", [hash.0])
    }

    /// Gives up the before-images that `holds_value` picks. An undo leaves their places as they are.
    pub(crate) fn drop_images(&self, holds_value: &dyn Fn(&[u8]) -> bool) -> Result<()> {
        let sql = "SELECT hash, bytes FROM contents
                   WHERE hash NOT IN (SELECT content FROM records WHERE content IS NOT NULL)";
        let picked: Vec<Option<Fingerprint>> = self.rows(sql, [], |row| {
            let hash = Fingerprint(row.get(0)?);
            Ok(holds_value(row.get_ref(1)?.as_bytes()?).then_some(hash))
        })?;
        picked.into_iter().flatten().try_for_each(|hash| self.keep_masked(hash, &Masked::gone()))
    }

    /// Leaves nothing that was deleted in the file's free pages or in its log.
    pub(crate) fn compact(&self) -> Result<()> {
        self.db.execute_batch("PRAGMA temp_store = MEMORY; VACUUM;").map_err(failure)?;
        self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map_err(failure)
    }

    pub(crate) fn set_masked(&self) -> Result<()> {
        self.db.pragma_update(None, "application_id", ALL_MASKED).map_err(failure)
    }
}
