//! Brings the index up to what the member holds. Only files that changed are read.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, ToSql, params};
use teamai_base::Error;
use teamai_knowledge::{Corpus, Credit, Item, Knowledge};
use teamai_schemas::read_article;

use crate::entry::Entry;
use crate::index::{Fault, Stamps};
use crate::postings::Counter;
use crate::{copies, query, rank, relations};

/// A row of `items`.
pub(crate) struct Kept {
    pub(crate) number: u32,
    pub(crate) length: u32,
    pub(crate) entry: Entry,
}

pub(crate) fn run(
    db: &Connection,
    knowledge: &Knowledge<'_>,
    folder: &Path,
    texts_too: bool,
    mut stamps: Stamps,
) -> Result<(), Fault> {
    let mut changed = false;
    if texts_too {
        let holdings = knowledge.holdings()?;
        changed = items(db, &holdings, folder)?;
        if !holdings.settled {
            stamps.texts.clear();
        }
    }
    if changed || state::<String>(db, "votes")?.as_ref() != Some(&stamps.votes) {
        let entries = entries(db)?;
        relations::store(db, &entries)?;
        set_state(db, "census", rank::census(&entries))?;
        votes(db, knowledge, &entries)?;
    }
    set_state(db, "texts", stamps.texts)?;
    Ok(set_state(db, "votes", stamps.votes)?)
}

/// Whether any item came or went.
fn items(db: &Connection, holdings: &Corpus, folder: &Path) -> Result<bool, Fault> {
    let mut query = db.prepare("SELECT copy, version, place, number FROM items")?;
    let rows =
        query.query_map([], |row| Ok(((row.get(0)?, row.get(1)?, row.get(2)?), row.get(3)?)));
    let mut old: HashMap<(String, String, Option<String>), u32> =
        rows?.collect::<Result<_, _>>()?;
    let mut new: Vec<&Item> = holdings.items.iter().collect();
    new.retain(|item| old.remove(&(copy_name(item), item.version.clone(), place(item))).is_none());

    for ((copy, ..), number) in &old {
        for table in ["items", "texts", "search"] {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?
                .execute([number])?;
        }
        copies::remove(folder, copy);
    }
    let mut counter = Counter::default();
    for item in &new {
        let article = read_article(&item.path, &holdings.read(item)?);
        let (entry, length) = Entry::read(item, &article, &mut counter);
        let entry = serde_json::to_string(&entry).unwrap_or_default();
        let number = db
            .prepare_cached("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)")?
            .insert(params![copy_name(item), item.version, place(item), length, entry])?;
        db.prepare_cached("INSERT INTO texts VALUES (?, ?)")?
            .execute(params![number, article.text])?;
        db.prepare_cached("INSERT INTO search (rowid, tokens) VALUES (?, ?)")?
            .execute(params![number, counter.take()])?;
        if item.place.is_none() {
            // Now, because a search may run where it cannot write.
            let path = folder.join(copy_name(item));
            copies::write(&path, &article.text).map_err(Error::io("write", &path))?;
        }
    }
    let mut words: Vec<&str> = counter.words().filter(|word| query::can_be_meant(word)).collect();
    words.sort_unstable();
    for word in words {
        db.prepare_cached("INSERT OR IGNORE INTO words VALUES (length(?1), ?1)")?
            .execute([word])?;
    }
    Ok(!old.is_empty() || !new.is_empty())
}

fn copy_name(item: &Item) -> String {
    format!("{}{}", if item.inherited { "user/" } else { "" }, item.path)
}

fn place(item: &Item) -> Option<String> {
    item.place.as_ref().map(|path| path.to_string_lossy().into_owned())
}

fn votes(db: &Connection, knowledge: &Knowledge<'_>, entries: &[Kept]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM votes", [])?;
    for (install, inherited) in knowledge.installs() {
        let totals = Credit::of(knowledge.machine(), install).totals();
        for kept in entries.iter().filter(|kept| kept.entry.inherited == inherited) {
            if let Some(count) = totals.get(&kept.entry.id).filter(|count| **count != 0) {
                db.prepare_cached("INSERT INTO votes VALUES (?, ?)")?
                    .execute(params![kept.number, count])?;
            }
        }
    }
    Ok(())
}

/// In order of their numbers.
pub(crate) fn entries(db: &Connection) -> rusqlite::Result<Vec<Kept>> {
    let mut query = db.prepare("SELECT number, length, entry FROM items ORDER BY number")?;
    let rows = query.query_map([], |row| {
        Ok(Kept { number: row.get(0)?, length: row.get(1)?, entry: parse(row, 2)? })
    });
    rows?.collect()
}

pub(crate) fn parse(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Entry> {
    serde_json::from_slice(row.get_ref(column)?.as_bytes()?)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(crate) fn state<T: FromSql>(db: &Connection, name: &str) -> rusqlite::Result<Option<T>> {
    let mut query = db.prepare_cached("SELECT value FROM state WHERE name = ?")?;
    query.query_row([name], |row| row.get(0)).optional()
}

fn set_state(db: &Connection, name: &str, value: impl ToSql) -> rusqlite::Result<()> {
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", params![name, value]).map(drop)
}
