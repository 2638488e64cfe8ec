//! What teamai has delivered, and what it did to get there. One SQLite file for the whole home.

mod contents;
mod journal;
mod mask;
mod record;
mod relocate;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, Params, params};
use serde::de::DeserializeOwned;
use teamai_base::{Error, Result, disk};
use teamai_documents::Marks;
use teamai_plans::Fingerprint;
use teamai_schemas::Address;

use self::contents::ALL_MASKED;

pub use self::journal::PastApply;
pub(crate) use self::journal::{Image, Intent, Logged, RunState};
pub(crate) use self::mask::{Masked, Stored, TELLING, blank, escaped};
pub(crate) use self::record::{Displaced, Earlier, Owner, OwnerId, Record, Records, TextRef};
pub(crate) use self::relocate::{Relocation, rebase};

const FORMAT_VERSION: i64 = 3;
const SCHEMA: &str = concat!(include_str!("schema.sql"), include_str!("version_3.sql"));

/// A resource, with a digest of the member's files of that name that history was searched for.
pub(crate) type Search = (Address, Fingerprint);

/// The ledger, for reading. It is all that planning gets.
pub struct Ledger {
    db: Connection,
    /// The roots of records that were found to have moved, with where each is now.
    pub moved: RefCell<HashMap<Arc<Path>, Arc<Path>>>,
}

/// The ledger, for whoever holds the home's lock.
pub(crate) struct LedgerWriter(Ledger);

impl Deref for LedgerWriter {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.0
    }
}

thread_local! {
    /// Whether a query of the open ledger has met damage, even one whose caller went on without it.
    static MET_DAMAGE: Cell<bool> = const { Cell::new(false) };
}

/// The extension of an empty file that tells the next run to set the ledger aside.
const SUSPECT: &str = "suspect";

impl Drop for Ledger {
    fn drop(&mut self) {
        if let (true, Some(path)) = (MET_DAMAGE.take(), self.db.path().filter(|p| !p.is_empty())) {
            let _ = disk::touch_private(&Path::new(path).with_extension(SUSPECT));
        }
    }
}

fn damage(cause: impl Into<teamai_base::Cause>) -> Error {
    MET_DAMAGE.set(true);
    Error::DamagedLedger(cause.into())
}

fn is_damage(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        || matches!(
            error,
            FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..)
        )
}

/// An error of SQLite's, worded for the member.
fn failure(error: rusqlite::Error) -> Error {
    if is_damage(&error) {
        return damage(error);
    }
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    let help = match error.sqlite_error_code() {
        Some(DiskFull | SystemIoFailure | CannotOpen | ReadOnly) => {
            "Check that the disk has room and that ~/.teamai is writable, then run the command again."
        }
        _ => "Delete ~/.teamai/ledger.db; the next pull rebuilds it from the team's history.",
    };
    Error::caused("cannot use the ledger", error, help)
}

/// Rows hold JSON that we wrote, so text that does not parse is damage like any other.
fn from_json<T: DeserializeOwned>(text: &[u8]) -> rusqlite::Result<T> {
    serde_json::from_slice(text).map_err(unreadable)
}

fn unreadable(cause: impl ToString) -> rusqlite::Error {
    let cause = cause.to_string().into();
    rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, cause)
}

fn to_json<T: serde::Serialize>(value: &T) -> Result<String> {
    let unwritable = |error| failure(rusqlite::Error::ToSqlConversionFailure(Box::new(error)));
    serde_json::to_string(value).map_err(unwritable)
}

fn text(path: &Path) -> std::borrow::Cow<'_, str> {
    path.to_string_lossy()
}

impl Ledger {
    /// The caller holds the home's lock. A damaged ledger is set aside, and reads as empty.
    pub fn open(path: &Path) -> Result<Self> {
        LedgerWriter::open(path).map(|(writer, _)| writer.0)
    }

    /// The ledger if it is there and sound. The caller holds the home's lock, and only reads.
    pub fn peek(path: &Path) -> Option<Self> {
        path.is_file().then(|| Connection::open(path).and_then(Self::prepare).ok()?)?
    }

    /// The ledger as the last run that ended left it, for a reader that holds no lock. While a run
    /// ends, a query may fail.
    pub(crate) fn glance(path: &Path) -> Option<Self> {
        Some(Self { db: glance(path)?, moved: RefCell::default() })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.db.path().filter(|path| !path.is_empty()).map(Path::new)
    }

    /// Whether a permission rule is recorded in this file. A failure is no sign of damage.
    pub(crate) fn has_permissions_in(&self, path: &Path) -> rusqlite::Result<bool> {
        let sql = "SELECT 1 FROM records WHERE holder IN (SELECT id FROM holders) AND path = ?
                   AND resource GLOB 'permission.*'";
        self.db.prepare(sql)?.exists([text(path)])
    }

    /// `None` for a newer format, which is left exactly as it is.
    fn prepare(db: Connection) -> rusqlite::Result<Option<Self>> {
        // An exclusive lock lets WAL work without shared memory, and so on network homes.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;")?;
        let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version == 0 {
            db.execute_batch(&format!(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; PRAGMA application_id = {ALL_MASKED}; COMMIT;"
            ))?;
        }
        if version == 1 {
            // It named a hook entry by the program's whole path. Under a name that fits either
            // path, the entry is updated where it stands, and so keeps its place and its owners.
            let rename = |(table, column): (&str, &str)| {
                format!(
                    r#"UPDATE OR REPLACE {table} SET {column} = replace({column},
                       '"mentions":"/.teamai/bin/teamai hook-', '"mentions":"/teamai hook-')
                       WHERE instr({column}, '"mentions":');"#
                )
            };
            let columns = [
                ("records", "entry"),
                ("journals", "steps"),
                ("documents", "marks"),
                ("documents", "next"),
            ];
            let renames = columns.map(rename).concat();
            db.execute_batch(&format!("BEGIN; {renames} PRAGMA user_version = 2; COMMIT;"))?;
        }
        if (1..3).contains(&version) {
            db.execute_batch(concat!(
                "BEGIN;",
                include_str!("version_3.sql"),
                "PRAGMA user_version = 3; COMMIT;"
            ))?;
        }
        if (1..=FORMAT_VERSION).contains(&version) {
            // Meets damage now, while the ledger can still be set aside. Every plan reads these pages.
            db.execute_batch("SELECT count(*) FROM holders; SELECT count(*) FROM records;")?;
        }
        Ok((version <= FORMAT_VERSION).then_some(Self { db, moved: RefCell::default() }))
    }

    fn rows<T, All: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<All> {
        let mut query = self.db.prepare_cached(sql).map_err(failure)?;
        query.query_map(params, read).and_then(Iterator::collect).map_err(failure)
    }

    /// The first column of the only row.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.rows(sql, params, |row| row.get(0)).map(|mut all: Vec<T>| all.pop())
    }

    /// The JSON in the first column of each row.
    fn json<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| from_json(row.get_ref(0)?.as_bytes()?))
    }

    /// What edits have added around a document's entries.
    pub fn marks(&self, path: &Path) -> Result<Marks> {
        let sql = "SELECT marks FROM documents WHERE path = ? AND marks IS NOT NULL";
        Ok(self.json(sql, [text(path)])?.pop().unwrap_or_default())
    }

    /// Whether teamai created the folder, and so may remove it once it is empty.
    pub(crate) fn made_folder(&self, path: &Path) -> Result<bool> {
        Ok(self.value::<u8>("SELECT 1 FROM folders WHERE path = ?", [text(path)])?.is_some())
    }

    /// The tools to which an install has delivered a resource.
    pub(crate) fn tools_with(&self, install: &str, resource: &Address) -> Result<BTreeSet<String>> {
        let sql = "SELECT tools FROM records
                   WHERE holder IN (SELECT id FROM holders WHERE install = ?) AND resource = ?";
        let lists: Vec<String> =
            self.rows(sql, params![install, resource.to_string()], |row| row.get(0))?;
        Ok(lists.iter().flat_map(|list| list.split_terminator(',')).map(str::to_owned).collect())
    }

    /// Every home and config path that each tool has had, and whether a move from it was named.
    pub fn anchors(&self, install: &str) -> Result<Vec<ToolHome>> {
        self.rows("SELECT tool, path, named FROM anchors WHERE install = ?", [install], |row| {
            let path = row.get::<_, String>(1)?.into();
            Ok(ToolHome { tool: row.get(0)?, path, named: row.get(2)? })
        })
    }

    /// The version of each resource's code that the member last let through.
    pub fn approvals(&self, install: &str) -> Result<HashMap<String, Fingerprint>> {
        let sql = "SELECT resource, version FROM approvals WHERE install = ?";
        self.rows(sql, [install], |row| Ok((row.get(0)?, Fingerprint(row.get(1)?))))
    }

    /// The commit up to which history is known not to hold the member's files of this name.
    pub fn searched(&self, owner: OwnerId, (resource, files): &Search) -> Result<Option<String>> {
        let sql = "SELECT tip FROM searches WHERE holder = ? AND resource = ? AND files = ?";
        self.value(sql, params![owner, resource.to_string(), files.0])
    }
}

/// A path at which a tool has had its home or its config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolHome {
    pub tool: String,
    pub path: PathBuf,
    pub named: bool,
}

impl LedgerWriter {
    /// Runs `work` as one transaction.
    pub(crate) fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = self.db.unchecked_transaction().map_err(failure)?;
        let result = work()?;
        disk::own_write().map_err(Error::io("write", Path::new("the ledger")))?;
        transaction.commit().map_err(failure)?;
        Ok(result)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db.prepare_cached(sql).and_then(|mut it| it.execute(params)).map(drop).map_err(failure)
    }

    /// Stores the marks that will hold once the document's new text is in place.
    pub(crate) fn expect_marks(&self, path: &Path, marks: &Marks) -> Result<()> {
        let sql = "INSERT INTO documents (path, next) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET next = ?2";
        self.run(sql, params![text(path), to_json(marks)?])
    }

    /// Makes the expected marks the real ones if the document was `written`, and drops them if not.
    /// Marks go with the last record: from then on, all of the file is the member's.
    pub(crate) fn confirm_marks(&self, path: &Path, written: bool) -> Result<()> {
        let sql = "UPDATE documents SET marks = iif(?2, next, marks), next = NULL WHERE path = ?1 AND next IS NOT NULL";
        self.run(sql, params![text(path), written])?;
        let sql = "DELETE FROM documents WHERE path = ?1 AND (coalesce(marks, ?2) = ?2 OR NOT EXISTS (
                       SELECT 1 FROM records WHERE holder IN (SELECT id FROM holders) AND path = ?1))";
        self.run(sql, params![text(path), to_json(&Marks::default())?])
    }

    pub(crate) fn add_folder(&self, path: &Path) -> Result<()> {
        self.run("INSERT OR IGNORE INTO folders VALUES (?)", [text(path)])
    }

    pub(crate) fn drop_folder(&self, path: &Path) -> Result<()> {
        self.run("DELETE FROM folders WHERE path = ?", [text(path)])
    }

    /// Notes a folder that should have gone and could not, in a second row with a prefix.
    pub(crate) fn add_stuck_folder(&self, path: &Path) -> Result<()> {
        self.run("INSERT OR IGNORE INTO folders VALUES ('stuck:' || ?)", [text(path)])
    }

    /// Those folders, which are no longer noted afterwards.
    pub(crate) fn take_stuck_folders(&self) -> Result<BTreeSet<PathBuf>> {
        const STUCK: &str = "FROM folders WHERE path BETWEEN 'stuck:' AND 'stuck;'";
        let read = |row: &rusqlite::Row<'_>| row.get::<_, String>(0).map(PathBuf::from);
        let stuck: BTreeSet<_> = self.rows(&format!("SELECT substr(path, 7) {STUCK}"), [], read)?;
        if !stuck.is_empty() {
            self.run(&format!("DELETE {STUCK}"), [])?;
        }
        Ok(stuck)
    }

    /// Follows a folder or document that the member moved and left a link to.
    pub(crate) fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        // A document that is the target of a link is the member's to keep, whoever created it.
        if from.is_symlink() && self.marks(from)?.created_file() {
            self.run("DELETE FROM documents WHERE path = ?", [text(from)])?;
        }
        let inside = format!("{}{}", text(from), std::path::MAIN_SEPARATOR);
        for table in ["documents", "folders"] {
            let sql = format!(
                "UPDATE OR REPLACE {table} SET path = ?2 || substr(path, length(?1) + 1)
                 WHERE path = ?1 OR substr(path, 1, length(?3)) = ?3"
            );
            self.run(&sql, params![text(from), text(to), inside])?;
        }
        Ok(())
    }

    pub(crate) fn put_anchor(&self, install: &str, anchor: &ToolHome) -> Result<()> {
        let values = params![install, anchor.tool, text(&anchor.path), anchor.named];
        self.run("INSERT OR REPLACE INTO anchors VALUES (?, ?, ?, ?)", values)
    }

    pub(crate) fn approve(&self, install: &str, code: &(Address, Fingerprint)) -> Result<()> {
        let (resource, version) = code;
        let values = params![install, resource.to_string(), version.0];
        self.run("INSERT OR REPLACE INTO approvals VALUES (?, ?, ?)", values)
    }

    pub(crate) fn revoke(&self, install: &str, resource: &Address) -> Result<()> {
        let sql = "DELETE FROM approvals WHERE install = ? AND resource = ?";
        self.run(sql, params![install, resource.to_string()])
    }

    pub(crate) fn put_search(&self, owner: OwnerId, search: &Search, tip: &str) -> Result<()> {
        let (resource, files) = search;
        let values = params![owner, resource.to_string(), files.0, tip];
        self.run("INSERT OR REPLACE INTO searches VALUES (?, ?, ?, ?)", values)
    }

    /// Drops all that is known of an install.
    pub(crate) fn drop_install(&self, install: &str) -> Result<()> {
        for owner in self.owners()?.iter().filter(|owner| owner.install == install) {
            self.drop_owner(owner.id)?;
        }
        self.run("DELETE FROM anchors WHERE install = ?", [install])?;
        self.run("DELETE FROM approvals WHERE install = ?", [install])?;
        self.sweep()
    }

    /// The caller holds the home's lock. A damaged ledger is set aside, and its new path returned.
    pub(crate) fn open(path: &Path) -> Result<(Self, Option<PathBuf>)> {
        let connect = || {
            // It holds the member's earlier versions of files.
            disk::touch_private(path).map_err(Error::io("open", path))?;
            Ok::<_, Error>(Connection::open(path).and_then(Ledger::prepare))
        };
        let suspect = path.with_extension(SUSPECT);
        let anew = || {
            let aside = path.with_extension("damaged");
            std::fs::rename(path, &aside).map_err(Error::io("move", path))?;
            let _ = std::fs::remove_file(path.with_extension("db-wal"));
            let _ = std::fs::remove_file(&suspect);
            Ok::<_, Error>((connect()?.map_err(failure)?, Some(aside)))
        };
        let (ledger, aside) = match connect()? {
            Err(error) if is_damage(&error) => anew()?,
            Ok(Some(ledger)) if suspect.exists() => {
                drop(ledger);
                anew()?
            }
            opened => (opened.map_err(failure)?, None),
        };
        Ok((Self(ledger.ok_or_else(|| teamai_base::state::newer(path))?), aside))
    }

    /// For a dry run in a home that has no ledger yet.
    pub(crate) fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory().map_err(failure)?;
        db.execute_batch(SCHEMA).map_err(failure)?;
        let ledger = Self(Ledger { db, moved: RefCell::default() });
        ledger.set_masked().map(|()| ledger)
    }
}

/// Opens a database as it is on the disk, with no lock and no write.
pub(crate) fn glance(path: &Path) -> Option<Connection> {
    use rusqlite::OpenFlags as Flags;
    let name = text(path).replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let flags = Flags::SQLITE_OPEN_READ_ONLY | Flags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{name}?immutable=1"), flags).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_ledger_gets_the_new_names_of_hook_entries() {
        let named = |program: &str| {
            let select =
                teamai_documents::Select::Mentions(format!("{program} hook-dispatch stop"));
            to_json(&select).unwrap()
        };
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(&format!("{SCHEMA} PRAGMA user_version = 1;")).unwrap();
        for sql in [
            "INSERT INTO records VALUES (1, 'p', ?, 0, '', '', '', '', '', 0, '', '', '', '')",
            "INSERT INTO journals VALUES (1, ?)",
            "INSERT INTO documents VALUES ('p', ?1, ?1)",
        ] {
            db.execute(sql, [named("/.teamai/bin/teamai")]).unwrap();
        }
        let sql = "SELECT entry FROM records UNION SELECT steps FROM journals
                   UNION SELECT marks FROM documents UNION SELECT next FROM documents";
        let ledger = Ledger::prepare(db).unwrap().unwrap();
        let names: Vec<String> = ledger.rows(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(names, [named("/teamai")]);
    }
}
