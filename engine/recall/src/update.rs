//! Brings the index up to what the member holds. Only files that changed are read.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, ToSql, params};
use teamai_base::Error;
use teamai_schemas::read_article;

use crate::entry::Metadata;
use crate::library::{IndexSource, SourceText, Stamps};
use crate::postings::Counter;
use crate::store::{ItemRow, Result, entries, set_state, state};
use crate::{copies, query, rank, relations};

pub(crate) fn run(
    db: &Connection,
    library: &dyn IndexSource,
    folder: &Path,
    texts_too: bool,
    mut stamps: Stamps,
) -> Result<()> {
    let mut changed = false;
    if texts_too {
        let (documents, is_final) = library.documents()?;
        changed = items(db, &documents, folder)?;
        if !is_final {
            stamps.texts.clear();
        }
    }
    if changed || state::<String>(db, "votes")?.as_ref() != Some(&stamps.votes) {
        let entries = entries(db)?;
        relations::store(db, &entries)?;
        set_state(db, "census", rank::census(&entries))?;
        db.execute("DELETE FROM votes", [])?;
        let (votes, mut insert) = (library.votes(), db.prepare("INSERT INTO votes VALUES (?, ?)")?);
        for ItemRow { number, entry, .. } in entries {
            let count = votes.get(&(entry.inherited, entry.id)).filter(|count| **count != 0);
            count.map(|count| insert.execute(params![number, count])).transpose()?;
        }
    }
    set_state(db, "texts", stamps.texts)?;
    Ok(set_state(db, "votes", stamps.votes)?)
}

/// Whether any item came or went.
fn items(db: &Connection, documents: &[SourceText], folder: &Path) -> Result<bool> {
    let mut query = db.prepare("SELECT copy, version, place, number FROM items")?;
    let rows =
        query.query_map([], |row| Ok(((row.get(0)?, row.get(1)?, row.get(2)?), row.get(3)?)));
    let mut old: HashMap<(String, String, Option<String>), u32> =
        rows?.collect::<Result<_, _>>()?;
    let key = |item: &SourceText| (copy_name(item), item.version.clone(), item.place.clone());
    let new: Vec<_> = documents.iter().filter(|item| old.remove(&key(item)).is_none()).collect();
    tracing::debug!(added = new.len(), removed = old.len(), "update the search index");

    let execute = |sql: &str, values: &[&dyn ToSql]| db.prepare_cached(sql)?.execute(values);
    for ((copy, ..), number) in &old {
        for table in ["items", "texts", "search"] {
            execute(&format!("DELETE FROM {table} WHERE rowid = ?"), &[number])?;
        }
        copies::remove(folder, copy);
    }
    let mut counter = Counter::default();
    for item in &new {
        let article = read_article(&item.path, &(item.read)()?);
        let (entry, length) = Metadata::read(item, &article, &mut counter);
        let entry = serde_json::to_string(&entry).unwrap_or_default();
        let row = params![copy_name(item), item.version, item.place, length, entry];
        let number =
            db.prepare_cached("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)")?.insert(row)?;
        execute("INSERT INTO texts VALUES (?, ?)", &[&number, &article.text])?;
        execute("INSERT INTO search (rowid, tokens) VALUES (?, ?)", &[&number, &counter.take()])?;
        if item.place.is_none() {
            // Now, because a search may run where it cannot write.
            let path = folder.join(copy_name(item));
            copies::write(&path, &article.text).map_err(Error::io("write", &path))?;
        }
    }
    let mut words: Vec<&str> = counter.words().filter(|word| query::allows_typos(word)).collect();
    words.sort_unstable();
    for word in words {
        execute("INSERT OR IGNORE INTO words VALUES (length(?1), ?1)", &[&word])?;
    }
    Ok(!old.is_empty() || !new.is_empty())
}

fn copy_name(item: &SourceText) -> String {
    format!("{}{}", if item.inherited { "user/" } else { "" }, item.path)
}
