//! What a search gives back. Texts are the team's, with credentials masked and nothing escaped.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, Row};
use serde::Serialize;
use teamai_base::Error;
use teamai_knowledge::KnowledgeKind;
use teamai_schemas::redact;

use crate::entry::{Metadata, listed};
use crate::query::Query;
use crate::store::{self, Result};
use crate::{copies, relations, snippet};

/// The answer to one search.
#[derive(Clone, Debug, Default)]
pub struct SearchResults {
    /// The best first.
    pub hits: Vec<Hit>,
    /// How many items match, whatever the limit.
    pub matching: usize,
    /// How many items the member can search.
    pub indexed: usize,
    /// Why the index could not be brought up to date, if so.
    pub stale: Option<String>,
}

/// One item that matches.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hit {
    /// `skills`, `learnings`, `docs` or `rules`. A wiki page is one of the docs.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// What votes call it.
    pub id: String,
    pub title: String,
    /// About 0 to 10.
    #[serde(serialize_with = "two_places")]
    pub score: f32,
    pub votes: i64,
    /// Whether it comes from the user scope, which this workspace inherits.
    #[serde(skip)]
    pub inherited: bool,
    pub author: Option<String>,
    pub date: Option<String>,
    pub tags: Vec<String>,
    /// The words of the query that it holds in some form, and those that it does not.
    pub matched: Vec<String>,
    pub missing: Vec<String>,
    /// A file that exists.
    pub path: PathBuf,
    /// For a wiki page, the files that it is about.
    pub sources: Vec<String>,
    pub snippet: String,
    pub related: Vec<Related>,
}

/// Another item that a hit has a relation with.
#[derive(Clone, Debug, Serialize)]
pub struct Related {
    /// Such as `SUPERSEDES`.
    pub relation: String,
    /// Whether the hit is the one that supersedes, maps to or references the other.
    pub outgoing: bool,
    pub path: PathBuf,
}

pub(crate) fn type_of(shelf: KnowledgeKind) -> &'static str {
    match shelf {
        KnowledgeKind::Skills => "skills",
        KnowledgeKind::Learnings => "learnings",
        KnowledgeKind::Rules => "rules",
        _ => "docs",
    }
}

fn two_places<S: serde::Serializer>(score: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((f64::from(*score) * 100.0).round() / 100.0)
}

/// The item of this number, without what the ranking says of it.
pub(crate) fn read(db: &Connection, folder: &Path, query: &Query, number: u32) -> Result<Hit> {
    let (entry, text, path) = open(db, folder, number)?;
    let mut related = Vec::new();
    for (relation, outgoing, other) in relations::of(db, number)? {
        related.push(Related { relation, outgoing, path: open(db, folder, other)?.2 });
    }
    Ok(Hit {
        kind: type_of(entry.shelf),
        snippet: snippet::of(&entry, text.get(entry.body_start..).unwrap_or_default(), query),
        title: redact(&entry.title).into_owned(),
        sources: if entry.shelf == KnowledgeKind::Wiki { listed(&entry.sources) } else { vec![] },
        id: entry.id,
        inherited: entry.inherited,
        author: entry.author,
        date: entry.date,
        tags: entry.tags,
        path,
        related,
        ..Hit::default()
    })
}

/// An item, its text, and a file that holds it: the member's own, or else a copy.
fn open(db: &Connection, folder: &Path, number: u32) -> Result<(Metadata, String, PathBuf)> {
    let mut query = db.prepare_cached(
        "SELECT entry, text, copy, place FROM items JOIN texts USING (number) WHERE number = ?",
    )?;
    let columns =
        |row: &Row<'_>| Ok((store::parse(row, 0)?, row.get(1)?, row.get(2)?, row.get(3)?));
    let (entry, text, copy, place): (_, String, String, Option<String>) =
        query.query_row([number], columns)?;
    if let Some(place) = place.map(PathBuf::from).filter(|place| place.is_file()) {
        return Ok((entry, text, place));
    }
    let path: PathBuf = folder.iter().chain(Path::new(&copy)).collect();
    copies::mend(&path, &text).map_err(Error::io("write", &path))?;
    Ok((entry, text, path))
}
