//! Opens the index, brings it up to date, and replaces it when it is damaged.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::ErrorCode::{DatabaseBusy, DiskFull, ReadOnly};
use rusqlite::{Connection, OpenFlags};
use teamai_base::{Error, disk};
use teamai_knowledge::Knowledge;

use crate::library::{IndexSource, Stamps};
use crate::store::{self, IndexError, Result};
use crate::{Search, SearchResults, rank, update};

/// Raise it with any change to the tables or to how text becomes terms. An index of another
/// version is made again.
const FORMAT_VERSION: i64 = 1;
const FILE: &str = "index.db";

/// What one member can search.
pub struct Index<'a> {
    pub(crate) library: &'a dyn IndexSource,
    pub(crate) folder: PathBuf,
}

impl<'a> Index<'a> {
    pub fn of(knowledge: &'a Knowledge<'a>) -> Self {
        Self { library: knowledge, folder: knowledge.folder() }
    }

    /// Whether the member has searched here before.
    pub fn exists(&self) -> bool {
        self.folder.join(FILE).exists()
    }

    pub fn search(&self, search: &Search) -> Result<SearchResults, Error> {
        let (found, stale) = self.read(&|db| rank::search(db, &self.folder, search))?;
        Ok(SearchResults { stale, ..found })
    }

    /// Every item's type and the id that votes use.
    pub fn ids(&self) -> Result<Vec<(&'static str, String)>, Error> {
        let ids = |db: &Connection| {
            let entries = store::entries(db)?.into_iter();
            Ok(entries.map(|kept| (crate::hit::type_of(kept.entry.shelf), kept.entry.id)).collect())
        };
        self.read(&ids).map(|(ids, _)| ids)
    }

    /// Does now the work that the next search would have to.
    pub fn refresh(&self) -> Result<(), Error> {
        self.read(&|_| Ok(())).map(drop)
    }

    /// Also gives the reason, if the index is out of date and could not be updated.
    fn read<T>(
        &self,
        work: &dyn Fn(&Connection) -> Result<T>,
    ) -> Result<(T, Option<String>), Error> {
        let path = self.folder.join(FILE);
        let attempt = |wanted: Option<&Stamps>| -> Result<Option<T>> {
            let db = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            // One transaction, so that an update beside it is seen whole or not at all.
            db.execute_batch("BEGIN")?;
            let kept = stamps(&db)?.filter(|kept| wanted.is_none_or(|wanted| kept == wanted));
            kept.map(|_| work(&db)).transpose()
        };
        if let Ok(Some(result)) = attempt(Some(&self.library.stamps())) {
            return Ok((result, None));
        }
        // Damage is judged under the lock, which is kept for the read: what looked lost a moment
        // ago may be an index that another search has just made.
        let updated = |anew| self.update(&path, anew).and_then(|()| attempt(None));
        let lock = disk::lock(&self.folder.join("lock"), || {}).map_err(IndexError::from);
        let result = lock.and_then(|_lock| match updated(false) {
            Err(IndexError::Database(error)) if is_damage(&error) => {
                tracing::debug!(%error, "the search index is damaged; make it again");
                updated(true)
            }
            result => result,
        });
        match result {
            Ok(Some(result)) => Ok((result, None)),
            Ok(None) => Err(Error::failed("the search index is being replaced", "Search again.")),
            // In a tool's sandbox the home is often read-only, and what is known is worth giving.
            Err(fault) => {
                let help = "Check that its folder can be written and the disk has room, then search again.";
                let error = match fault {
                    IndexError::Database(cause) => {
                        Error::caused(format!("cannot update {}", path.display()), cause, help)
                    }
                    IndexError::Other(error) => error,
                };
                let old = attempt(None).ok().flatten();
                let why = error.to_string();
                old.map(|result| (result, Some(why))).ok_or(error)
            }
        }
    }

    /// The caller holds the lock.
    fn update(&self, path: &Path, anew: bool) -> Result<()> {
        let open = || connect(path, OpenFlags::default());
        let mut kept = if anew { None } else { stamps(&open()?)? };
        if kept.is_none() {
            self.clear();
            let schema = include_str!("schema.sql");
            open()?.execute_batch(&format!(
                "BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            ))?;
        }
        let (db, kept, now) = (open()?, kept.get_or_insert_default(), self.library.stamps());
        // Whoever held the lock may have done the work.
        if *kept != now {
            // Nothing is lost with it, and damage is noticed.
            db.execute_batch("PRAGMA synchronous = OFF; BEGIN IMMEDIATE")?;
            update::run(&db, self.library, &self.folder, kept.texts != now.texts, now)?;
            db.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// Copies go too, since no index names them any more.
    fn clear(&self) {
        for path in disk::paths_in(&self.folder).filter(|path| !path.ends_with("lock")) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let flags = (flags - OpenFlags::SQLITE_OPEN_URI) | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(Duration::from_secs(30)).map(|()| db)
}

/// `None` for an index that is empty or of another version.
fn stamps(db: &Connection) -> rusqlite::Result<Option<Stamps>> {
    if db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? != FORMAT_VERSION {
        return Ok(None);
    }
    let (texts, votes) = (store::state(db, "texts")?, store::state(db, "votes")?);
    Ok(Option::zip(texts, votes).map(|(texts, votes)| Stamps { texts, votes }))
}

/// Whether making the index again could help.
fn is_damage(error: &rusqlite::Error) -> bool {
    !matches!(error.sqlite_error_code(), Some(DatabaseBusy | DiskFull | ReadOnly))
}
