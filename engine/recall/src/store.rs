//! The index's database: its errors, its items and its few named values.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, ToSql, params};
use teamai_base::Error;

use crate::entry::Metadata;

/// Why the index could not be read or updated.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum IndexError {
    Database(#[from] rusqlite::Error),
    Other(#[from] Error),
}

pub(crate) type Result<T, E = IndexError> = std::result::Result<T, E>;

/// A row of `items`.
pub(crate) struct ItemRow {
    pub(crate) number: u32,
    pub(crate) length: u32,
    pub(crate) entry: Metadata,
}

/// In order of their numbers.
pub(crate) fn entries(db: &Connection) -> rusqlite::Result<Vec<ItemRow>> {
    let mut query = db.prepare("SELECT number, length, entry FROM items ORDER BY number")?;
    let rows = query.query_map([], |row| {
        Ok(ItemRow { number: row.get(0)?, length: row.get(1)?, entry: parse(row, 2)? })
    });
    rows?.collect()
}

pub(crate) fn parse(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Metadata> {
    serde_json::from_slice(row.get_ref(column)?.as_bytes()?)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(crate) fn state<T: FromSql>(db: &Connection, name: &str) -> rusqlite::Result<Option<T>> {
    let mut query = db.prepare_cached("SELECT value FROM state WHERE name = ?")?;
    query.query_row([name], |row| row.get(0)).optional()
}

pub(crate) fn set_state(db: &Connection, name: &str, value: impl ToSql) -> rusqlite::Result<()> {
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", params![name, value]).map(drop)
}
