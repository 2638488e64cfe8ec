//! Brings the index up to what the member holds. Only files that changed are read.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, params};
use teamai_base::Error;
use teamai_schemas::read_article;

use crate::entry::Entry;
use crate::library::{Document, Library, Stamps};
use crate::postings::Counter;
use crate::store::{IndexError, ItemRow, entries, set_state, state};
use crate::{copies, query, rank, relations};

pub(crate) fn run(
    db: &Connection,
    library: &dyn Library,
    folder: &Path,
    texts_too: bool,
    mut stamps: Stamps,
) -> Result<(), IndexError> {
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
            if let Some(count) =
                votes.get(&(entry.inherited, entry.id)).filter(|count| **count != 0)
            {
                insert.execute(params![number, count])?;
            }
        }
    }
    set_state(db, "texts", stamps.texts)?;
    Ok(set_state(db, "votes", stamps.votes)?)
}

/// Whether any item came or went.
fn items(db: &Connection, documents: &[Document], folder: &Path) -> Result<bool, IndexError> {
    let mut query = db.prepare("SELECT copy, version, place, number FROM items")?;
    let rows =
        query.query_map([], |row| Ok(((row.get(0)?, row.get(1)?, row.get(2)?), row.get(3)?)));
    let mut old: HashMap<(String, String, Option<String>), u32> =
        rows?.collect::<Result<_, _>>()?;
    let key = |item: &Document| (copy_name(item), item.version.clone(), item.place.clone());
    let new: Vec<_> = documents.iter().filter(|item| old.remove(&key(item)).is_none()).collect();
    tracing::debug!(added = new.len(), removed = old.len(), "update the search index");

    for ((copy, ..), number) in &old {
        for table in ["items", "texts", "search"] {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?
                .execute([number])?;
        }
        copies::remove(folder, copy);
    }
    let mut counter = Counter::default();
    for item in &new {
        let article = read_article(&item.path, &(item.read)()?);
        let (entry, length) = Entry::read(item, &article, &mut counter);
        let entry = serde_json::to_string(&entry).unwrap_or_default();
        let number = db
            .prepare_cached("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)")?
            .insert(params![copy_name(item), item.version, item.place, length, entry])?;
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
    let mut words: Vec<&str> = counter.words().filter(|word| query::allows_typos(word)).collect();
    words.sort_unstable();
    for word in words {
        db.prepare_cached("INSERT OR IGNORE INTO words VALUES (length(?1), ?1)")?
            .execute([word])?;
    }
    Ok(!old.is_empty() || !new.is_empty())
}

fn copy_name(item: &Document) -> String {
    format!("{}{}", if item.inherited { "user/" } else { "" }, item.path)
}
