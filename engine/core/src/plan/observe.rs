//! Looks at the disk. A place whose stat is unchanged costs one `stat`.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use teamai_base::{FileStat, file_problem, io_help, is_executable};
use teamai_documents::{Entry, Format};
use teamai_plans::{Fingerprint, Found, Place};
use teamai_providers::provider;
use teamai_schemas::{Kind, Problem, Source};

use crate::ledger::Record;

/// A member's file of more than this is not read: no team file is as large.
const LARGEST: u64 = 256 << 20;

/// What was seen at a place.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub found: Found,
    /// While the file has this stat, `found` is still true.
    pub stat: Option<FileStat>,
}

impl From<Found> for Observed {
    fn from(found: Found) -> Self {
        Self { found, stat: None }
    }
}

/// A place to look at.
pub(crate) struct Probe<'a> {
    pub place: &'a Place,
    /// Names the place's root, document and tools.
    pub subject: &'a Record,
    /// What the place held when it had this stat.
    pub known: Option<(FileStat, Fingerprint)>,
}

/// Reads places, and collects the problems of those that it cannot read.
#[derive(Default)]
pub(crate) struct Observer {
    /// What stands at each folder between a root and its files. `None` is a real folder.
    folders: HashMap<PathBuf, Option<Found>>,
    /// One for each file that could not be read.
    pub problems: BTreeMap<PathBuf, Problem>,
    /// One for each file that the member must edit by hand.
    pub notices: Vec<teamai_plans::Notice>,
}

impl Observer {
    /// One observation for each probe. A document is parsed once for all its entries.
    pub(crate) fn look(&mut self, probes: &[Probe<'_>]) -> Vec<Observed> {
        let mut observations = vec![Observed::from(Found::Nothing); probes.len()];
        let mut documents: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
        for (index, probe) in probes.iter().enumerate() {
            let path = &probe.place.path;
            if probe.place.entry.is_some() {
                documents.entry(path).or_default().push(index);
            } else {
                let seen = self.file(probe);
                observations[index] = seen.unwrap_or_else(|it| self.failed(*io_problem(path, &it)));
            }
        }
        for indices in documents.into_values() {
            let inside: Vec<&Probe<'_>> = indices.iter().map(|&index| &probes[index]).collect();
            let seen = entries(&inside).unwrap_or_else(|it| vec![self.failed(*it); indices.len()]);
            for (index, observed) in indices.into_iter().zip(seen) {
                observations[index] = observed;
            }
        }
        observations
    }

    fn failed(&mut self, problem: Problem) -> Observed {
        self.problems.insert(problem.source.path.clone().into(), problem);
        Found::Unreadable.into()
    }

    fn file(&mut self, probe: &Probe<'_>) -> io::Result<Observed> {
        let path = &probe.place.path;
        if let Some((stat, fingerprint)) = probe.known
            && path.symlink_metadata().is_ok_and(|file| FileStat::of(&file) == stat)
        {
            return Ok(Observed { found: Found::Content(fingerprint), stat: Some(stat) });
        }
        match self.way_to(path, &probe.subject.root) {
            Some(found) => Ok(found.into()),
            None => read_file(path).map(|(observed, _)| observed),
        }
    }

    /// What stands between `root` and the file at `path`, unless it is all plain folders.
    pub(crate) fn way_to(&mut self, path: &Path, root: &Path) -> Option<Found> {
        let folder =
            path.parent().filter(|folder| folder.as_os_str().len() >= root.as_os_str().len())?;
        if let Some(known) = self.folders.get(folder) {
            return *known;
        }
        let found = self.way_to(folder, root).or_else(|| match folder.symlink_metadata() {
            Ok(entry) if entry.is_dir() => None,
            Ok(entry) if entry.is_symlink() => Some(Found::Link),
            Ok(_) => Some(Found::Obstacle),
            Err(error) => absence(&error),
        });
        self.folders.insert(folder.to_owned(), found);
        found
    }
}

fn absence(error: &io::Error) -> Option<Found> {
    match error.kind() {
        ErrorKind::NotFound => Some(Found::Nothing),
        ErrorKind::NotADirectory => Some(Found::Obstacle),
        _ => None,
    }
}

/// A whole file, with its bytes and whether it is executable.
pub fn read_file(path: &Path) -> io::Result<(Observed, (Vec<u8>, bool))> {
    let found = match path.symlink_metadata() {
        Err(error) => absence(&error).ok_or(error)?,
        Ok(file) if file.is_symlink() => Found::Link,
        Ok(file) if !file.is_file() || file.len() > LARGEST => Found::Obstacle,
        Ok(file) => {
            let (stat, bytes, executable) =
                (FileStat::before_reading(&file), fs::read(path)?, is_executable(&file));
            let found = Found::Content(Fingerprint::of_file(&bytes).executable(executable));
            return Ok((Observed { found, stat }, (bytes, executable)));
        }
    };
    Ok((found.into(), Default::default()))
}

/// The value of each of some entries, where the document has it.
type Values = Vec<Option<Value>>;

/// The value of one entry. `None` also if the document cannot be read.
pub(crate) fn entry_value(format: Format, bytes: &[u8], entry: &Entry) -> Option<Value> {
    teamai_documents::read(format, bytes, &[entry]).ok()?.pop()?
}

/// A shared file as it is now. Only a missing file counts as empty.
pub struct SharedBytes {
    pub bytes: Option<Vec<u8>>,
    pub file: Option<Metadata>,
}

impl SharedBytes {
    pub fn take(path: &Path) -> Result<Self, Box<Problem>> {
        let read = || match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Self { bytes: None, file: None })
            }
            Ok(file) if !file.is_file() => Err(io::Error::other("it is not a plain text file")),
            Ok(file) if file.len() > LARGEST => {
                let message =
                    format!("it is {} MB, and the limit is {} MB", file.len() >> 20, LARGEST >> 20);
                Err(io::Error::new(ErrorKind::FileTooLarge, message))
            }
            file => Ok(Self { file: Some(file?), bytes: Some(fs::read(path)?) }),
        };
        let mut seen = read();
        for _ in 0..100 {
            if !seen.as_ref().is_ok_and(Self::is_being_saved) {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
            seen = read();
        }
        seen.map_err(|error| io_problem(path, &error))
    }

    /// A tool that saves in place empties its file first. Replacing it then would lose all of it.
    fn is_being_saved(&self) -> bool {
        let (Some([]), Some(file)) = (self.bytes.as_deref(), &self.file) else { return false };
        let age = file.modified().ok().and_then(|time| time.elapsed().ok());
        file.len() > 0 || age.is_some_and(|age| age < Duration::from_millis(250))
    }

    pub fn values(
        &self,
        path: &Path,
        format: Format,
        entries: &[&Entry],
    ) -> Result<Values, Box<Problem>> {
        let Some(bytes) = &self.bytes else { return Ok(vec![None; entries.len()]) };
        teamai_documents::read(format, bytes, entries).map_err(|it| document_problem(path, it))
    }

    /// The values at these places of the document, each of which comes with its record.
    pub(crate) fn values_at(&self, places: &[(&Place, &Record)]) -> Result<Values, Box<Problem>> {
        let entries = Vec::from_iter(places.iter().filter_map(|(place, _)| place.entry.as_ref()));
        self.values(&places[0].0.path, strictest(places.iter().map(|it| it.1)), &entries)
    }
}

/// Of several readers of one file, the one that accepts least decides.
pub(crate) fn strictest<'a>(subjects: impl IntoIterator<Item = &'a Record>) -> Format {
    let formats = subjects.into_iter().filter_map(|record| Some(record.document.as_ref()?.format));
    formats.min().unwrap_or(Format::Json)
}

fn entries(probes: &[&Probe<'_>]) -> Result<Vec<Observed>, Box<Problem>> {
    let path = &probes[0].place.path;
    let file = path.metadata().ok();
    let (current, lasting) =
        (file.as_ref().map(FileStat::of), file.as_ref().and_then(FileStat::before_reading));
    let cached = |probe: &&Probe<'_>| {
        let (stat, fingerprint) = probe.known.filter(|(stat, _)| Some(*stat) == current)?;
        Some(Observed { found: Found::Content(fingerprint), stat: Some(stat) })
    };
    if let Some(observations) = probes.iter().map(cached).collect() {
        return Ok(observations);
    }
    let places = Vec::from_iter(probes.iter().map(|probe| (probe.place, probe.subject)));
    let values = SharedBytes::take(path)?.values_at(&places)?;
    let observed = |(probe, value): (&&Probe<'_>, &Option<Value>)| Observed {
        found: found_value(value.as_ref(), probe.subject),
        stat: lasting,
    };
    Ok(probes.iter().zip(&values).map(observed).collect())
}

pub(crate) fn found_value(value: Option<&Value>, subject: &Record) -> Found {
    value.map_or(Found::Nothing, |value| {
        Found::Content(value_fingerprint(value, subject.resource.kind(), &subject.tools))
    })
}

pub(crate) fn value_fingerprint(value: &Value, kind: Kind, tools: &[String]) -> Fingerprint {
    let mut value = value.clone();
    if let Some(provider) = tools.first().and_then(|tool| provider(tool)) {
        provider.normalize(kind, &mut value);
    }
    Fingerprint::of_value(&value)
}

/// An entry as the ledger keeps it, and as diffs show it: a block's text, or else indented JSON.
pub(crate) fn value_bytes(place: &Place, value: &Value) -> Vec<u8> {
    match (&place.entry, value) {
        (Some(Entry::Block(_)), Value::String(text)) => text.clone().into_bytes(),
        _ => format!("{value:#}\n").into_bytes(),
    }
}

pub(crate) fn bytes_value(place: &Place, bytes: &[u8]) -> Option<Value> {
    match place.entry {
        Some(Entry::Block(_)) => String::from_utf8(bytes.to_vec()).ok().map(Value::String),
        _ => serde_json::from_slice(bytes).ok(),
    }
}

/// What a place holds now, and whether it is executable.
pub fn current_bytes(place: &Place, subject: &Record) -> Option<(Vec<u8>, bool)> {
    if place.entry.is_none() {
        let (observed, content) = read_file(&place.path).ok()?;
        return matches!(observed.found, Found::Content(_)).then_some(content);
    }
    let value =
        SharedBytes::take(&place.path).ok()?.values_at(&[(place, subject)]).ok()?.pop()??;
    Some((value_bytes(place, &value), false))
}

fn io_problem(path: &Path, error: &io::Error) -> Box<Problem> {
    file_problem(path, format!("cannot be read, so it is left alone: {error}"), io_help(error))
}

/// It has no excerpt, since the lines around a fault may hold the member's tokens.
pub(crate) fn document_problem(path: &Path, error: teamai_documents::Error) -> Box<Problem> {
    let (line, column) = error.position.unzip();
    let source = Source { path: path.to_string_lossy().into_owned(), line, column };
    let message = format!("{}; the file is left alone", error.message);
    Box::new(Problem::error(source, message, error.help))
}
