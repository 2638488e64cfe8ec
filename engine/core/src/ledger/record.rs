//! Who owns which place, and what was last delivered there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teamai_base::{FileStat, Result};
use teamai_documents::Spelling;
use teamai_plans::{Document, Fingerprint, Place};
use teamai_schemas::{Address, BlobId};

use super::{Ledger, LedgerWriter, failure, from_json, text, to_json};

/// The key of an [`Owner`] in the ledger.
pub(crate) type OwnerId = i64;

/// An owner of places: an install, or one checkout of a workspace install.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub id: OwnerId,
    pub install: String,
    pub checkout: Option<PathBuf>,
    pub team: String,
    /// The last commit that was applied whole.
    pub applied: Option<String>,
    pub undone: bool,
}

impl Owner {
    /// The id follows from the names, so that planning needs no row.
    pub(crate) fn new(install: String, checkout: Option<PathBuf>, team: String) -> Self {
        let name = format!("{install}\0{}", checkout.as_deref().map(text).unwrap_or_default());
        let [a, b, c, d, e, f, ..] = Fingerprint::of_bytes(name.as_bytes()).0;
        let id = i64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
        Self { id, install, checkout, team, applied: None, undone: false }
    }

    /// Whether its checkout was deleted. A missing parent folder may only be a disk that is not
    /// mounted.
    pub(crate) fn is_gone(&self) -> bool {
        let root = self.checkout.as_ref();
        root.is_some_and(|root| !root.exists() && root.parent().is_some_and(Path::exists))
    }
}

/// Where the exact text that was delivered can be read again, as the base of a merge or a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextRef {
    Blob(BlobId),
    Content(Fingerprint),
}

/// What one owner last delivered at one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "holder")]
    pub owner: OwnerId,
    pub root: Arc<Path>,
    pub resource: Address,
    pub tools: Arc<[String]>,
    pub fingerprint: Fingerprint,
    pub source: TextRef,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub members_first: bool,
    /// What this owner would have written, had another team not wanted the place as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wants: Option<Fingerprint>,
    /// Set for an entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<Arc<Document>>,
    /// What of the member's it stands in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) displaced: Option<Box<Displaced>>,
}

/// A record, with its place and the stat that the place had when it last matched.
pub(crate) type Row = (Place, Record, Option<FileStat>);
pub(crate) type Records = Vec<Row>;

const COLUMNS: &str = "holder, path, entry, root_length, resource, tools, fingerprint, blob, content, members_first, wants, document, stamp, displaced";

/// Neighbouring rows mostly agree on root, resource and tools, so those come from `last` if they can.
fn read(row: &rusqlite::Row<'_>, last: Option<&Record>) -> rusqlite::Result<Row> {
    let damaged = || super::unreadable("a damaged record");
    let string = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
    let bytes = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_bytes_or_null()?);
    let (path, entry, resource, tools) = (string(1)?, string(2)?, string(4)?, string(5)?);
    let root = path.get(..row.get::<_, u32>(3)? as usize).ok_or_else(damaged)?;
    let same_resource = |r: &&Record| {
        resource.split_once('.') == Some((r.resource.kind().prefix(), r.resource.name()))
    };
    let same_root = last.filter(|last| last.root.as_os_str() == root);
    let record = Record {
        owner: row.get(0)?,
        root: same_root.map_or_else(|| Path::new(root).into(), |last| last.root.clone()),
        resource: match last.filter(same_resource) {
            Some(last) => last.resource.clone(),
            None => resource.parse().map_err(|_| damaged())?,
        },
        tools: match last.filter(|last| last.tools.iter().eq(tools.split_terminator(','))) {
            Some(last) => last.tools.clone(),
            None => tools.split_terminator(',').map(str::to_owned).collect(),
        },
        fingerprint: Fingerprint(row.get(6)?),
        source: match bytes(7)? {
            Some(id) => TextRef::Blob(BlobId::new(id).ok_or_else(damaged)?),
            None => TextRef::Content(Fingerprint(row.get(8)?)),
        },
        members_first: row.get(9)?,
        wants: row.get::<_, Option<_>>(10)?.map(Fingerprint),
        document: bytes(11)?.map(from_json).transpose()?,
        displaced: bytes(13)?.map(from_json).transpose()?,
    };
    let entry = (!entry.is_empty()).then(|| from_json(entry.as_bytes())).transpose()?;
    Ok((Place { path: path.into(), entry }, record, row.get::<_, Option<_>>(12)?.map(FileStat)))
}

fn entry_key(place: &Place) -> Result<String> {
    place.entry.as_ref().map_or(Ok(String::new()), to_json)
}

fn source_columns(source: &TextRef) -> (Option<&[u8]>, Option<&[u8]>) {
    match source {
        TextRef::Blob(id) => (Some(id.as_bytes()), None),
        TextRef::Content(hash) => (None, Some(&hash.0)),
    }
}

impl Ledger {
    pub fn owners(&self) -> Result<Vec<Owner>> {
        self.rows("SELECT id, install, checkout, team, applied, undone FROM holders", [], |row| {
            let checkout =
                Some(row.get::<_, String>(2)?).filter(|path| !path.is_empty()).map(PathBuf::from);
            let (id, install, team) = (row.get(0)?, row.get(1)?, row.get(3)?);
            Ok(Owner { id, install, checkout, team, applied: row.get(4)?, undone: row.get(5)? })
        })
    }

    /// What these owners own.
    pub fn records(&self, owners: &[OwnerId]) -> Result<Records> {
        let mut records = Records::new();
        let sql = format!("SELECT {COLUMNS} FROM records WHERE holder = ?");
        let mut query = self.db.prepare_cached(&sql).map_err(failure)?;
        for owner in owners {
            let mut rows = query.query([owner]).map_err(failure)?;
            while let Some(row) = rows.next().map_err(failure)? {
                let last = records.last().map(|(_, record, _)| record);
                records.push(read(row, last).map_err(failure)?);
            }
        }
        Ok(records)
    }

    /// What any owner owns.
    pub(crate) fn all_records(&self) -> Result<Records> {
        self.records(&Vec::from_iter(self.owners()?.iter().map(|owner| owner.id)))
    }

    fn records_where(&self, condition: &str, params: impl Params) -> Result<Vec<(Place, Record)>> {
        let sql = format!("SELECT {COLUMNS} FROM records WHERE {condition}");
        self.rows(&sql, params, |row| read(row, None).map(|(place, record, _)| (place, record)))
    }

    /// Each entry, of any owner, that was given one of the member's values.
    pub(crate) fn records_with_values(&self) -> Result<Vec<(Place, Record)>> {
        self.records_where("document ->> 'secret'", [])
    }

    /// Each entry, of any owner, in the documents below a folder.
    pub(crate) fn entries_in(&self, folder: &Path) -> Result<Vec<(Place, Record)>> {
        let condition = "holder IN (SELECT id FROM holders)
            AND path BETWEEN ?1 AND ?1 || char(0x10ffff) AND entry != ''";
        self.records_where(condition, [format!("{}{}", text(folder), std::path::MAIN_SEPARATOR)])
    }

    /// Every owner of one place.
    pub(crate) fn records_at(&self, place: &Place) -> Result<HashMap<OwnerId, Record>> {
        let condition = "holder IN (SELECT id FROM holders) AND path = ? AND entry = ?";
        let found = self.records_where(condition, params![text(&place.path), entry_key(place)?])?;
        Ok(found.into_iter().map(|(_, record)| (record.owner, record)).collect())
    }
}

impl Record {
    /// Stands for content that is not known. No content has this hash, so no diff can show the place.
    pub(crate) const UNKNOWN: Fingerprint = Fingerprint([0; 32]);

    /// That of a whole file whose content is unknown.
    pub(crate) fn new(
        owner: &Owner,
        root: Arc<Path>,
        resource: Address,
        tools: &Arc<[String]>,
    ) -> Self {
        Self {
            owner: owner.id,
            root,
            resource,
            tools: tools.clone(),
            fingerprint: Self::UNKNOWN,
            source: TextRef::Content(Self::UNKNOWN),
            members_first: false,
            wants: None,
            document: None,
            displaced: None,
        }
    }
    /// The hash of the delivered text among the ledger's contents, unless it is a blob of the team's.
    pub(crate) fn content(&self) -> Option<Fingerprint> {
        if let TextRef::Content(hash) = self.source { Some(hash) } else { None }
    }
    /// Whether the delivered entry has the value of a secret in it.
    pub(crate) fn holds_secret(&self) -> bool {
        self.document.as_ref().is_some_and(|document| document.secret)
    }
}

/// What a place and its file were like before a switch.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Displaced {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<Earlier>,
    /// The file's permissions, if a key made teamai close it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
}

/// The member's own entry, with its spelling.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Earlier {
    pub value: Value,
    pub spelling: Option<Spelling>,
}

/// It may hold the member's token.
impl std::fmt::Debug for Displaced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Displaced")
    }
}

impl LedgerWriter {
    pub(crate) fn put_owner(&self, owner: &Owner) -> Result<()> {
        let checkout = owner.checkout.as_deref().map(text).unwrap_or_default();
        let values =
            params![owner.id, owner.install, checkout, owner.team, owner.applied, owner.undone];
        self.run("INSERT OR REPLACE INTO holders VALUES (?, ?, ?, ?, ?, ?)", values)
    }

    pub(crate) fn drop_owner(&self, owner: OwnerId) -> Result<()> {
        for table in ["records", "runs", "searches"] {
            self.run(&format!("DELETE FROM {table} WHERE holder = ?"), [owner])?;
        }
        self.run("DELETE FROM holders WHERE id = ?", [owner])
    }

    /// Replaces `before` with `after`.
    pub(crate) fn put_record(
        &self,
        place: &Place,
        before: Option<&Record>,
        after: Option<&Record>,
        stat: Option<FileStat>,
    ) -> Result<()> {
        let (path, entry) = (text(&place.path), entry_key(place)?);
        if let Some(before) = before.filter(|old| after.is_none_or(|new| new.owner != old.owner)) {
            let sql = "DELETE FROM records WHERE holder = ? AND path = ? AND entry = ?";
            self.run(sql, params![before.owner, path, entry])?;
        }
        let Some(record) = after else { return Ok(()) };
        let (blob, content) = source_columns(&record.source);
        self.run(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                record.owner,
                path,
                entry,
                text(&record.root).len() as u32,
                record.resource.to_string(),
                record.tools.join(","),
                record.fingerprint.0,
                blob,
                content,
                record.members_first,
                record.wants.map(|wants| wants.0),
                record.document.as_ref().map(to_json).transpose()?,
                stat.map(|stat| stat.0),
                record.displaced.as_ref().map(to_json).transpose()?,
            ],
        )
    }

    /// Tells a place's other owners what it holds now, so that they see no edit of the member's.
    pub(crate) fn share_record(&self, place: &Place, record: &Record) -> Result<()> {
        let (blob, content) = source_columns(&record.source);
        self.run(
            "UPDATE records SET fingerprint = ?1, blob = ?2, content = ?3, wants = NULL, stamp = NULL
             WHERE holder IN (SELECT id FROM holders) AND path = ?4 AND entry = ?5 AND holder != ?6",
            params![record.fingerprint.0, blob, content, text(&place.path), entry_key(place)?, record.owner],
        )
    }

    pub(crate) fn update_stat(&self, place: &Place, owner: OwnerId, stat: FileStat) -> Result<()> {
        let sql = "UPDATE records SET stamp = ? WHERE holder = ? AND path = ? AND entry = ?";
        self.run(sql, params![stat.0, owner, text(&place.path), entry_key(place)?])
    }
}
