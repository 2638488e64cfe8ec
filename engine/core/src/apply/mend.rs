//! Puts the applied state back as the ledger has it. It is teamai's own, so what differs there is
//! damage and no edit. A plan alone would not do: it cannot write again what it must hold.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use teamai_base::{Error, Machine, Result, disk, real_path};
use teamai_documents::{Edit, Marks};
use teamai_plans::{Found, Place};
use teamai_providers::{applied, provider};

use super::Applier;
use crate::ledger::{Ledger, Record};
use crate::plan::{Texts, bytes_value, found_value, strictest};

impl Applier<'_> {
    /// Returns the files that it had to mend.
    pub(crate) fn mend(&self) -> Result<Vec<PathBuf>> {
        let folder = self.install.applied_folder();
        let mut files: BTreeMap<PathBuf, BTreeMap<Place, Record>> = BTreeMap::new();
        // The ledger may have been lost too.
        let found = disk::entries(&folder).map(|it| it.path());
        files.extend(found.filter(|path| holds_hooks(path)).map(|path| (path, BTreeMap::new())));
        for (place, record) in self.ledger.entries_in(&folder)? {
            files.entry(place.path.clone()).or_default().insert(place, record);
        }
        let mut mended = Vec::new();
        for (path, records) in files {
            if self.mend_file(&path, &records).map_err(Error::io("mend", &path))? {
                mended.push(path);
            }
        }
        Ok(mended)
    }

    fn mend_file(&self, path: &Path, records: &BTreeMap<Place, Record>) -> std::io::Result<bool> {
        let format = strictest(records.values());
        let entries: Vec<_> = records.keys().filter_map(|place| place.entry.as_ref()).collect();
        let sound = fs::read(path).ok().and_then(|bytes| {
            let values = teamai_documents::read(format, &bytes, &entries).ok()?;
            let is_read = !holds_hooks(path) || applied::Hooks::parse(&bytes).is_ok();
            is_read.then_some((bytes, values))
        });
        let (bytes, found) = sound.unzip();
        let found = found.unwrap_or_else(|| vec![None; entries.len()]);
        let texts = Texts { ledger: self.ledger, blobs: None };
        let mut lost = Vec::new();
        for ((place, record), value) in records.iter().zip(&found) {
            if found_value(value.as_ref(), record) != Found::Content(record.fingerprint) {
                let delivered = texts.delivered(record).and_then(|it| bytes_value(place, &it));
                lost.extend(place.entry.as_ref().zip(delivered));
            }
        }
        if lost.is_empty() && (bytes.is_some() || path.symlink_metadata().is_err()) {
            return Ok(false);
        }
        let edits: Vec<_> =
            lost.iter().map(|(entry, value)| Edit { entry, value: Some(value) }).collect();
        let documents = records.values().filter_map(|record| record.document.as_ref());
        let required = documents.flat_map(|document| document.required.clone()).collect();
        let edit =
            |bytes| teamai_documents::edit(format, bytes, &edits, &required, &mut Marks::default());
        let text = match edits.is_empty() {
            true => None,
            false => edit(bytes.as_deref()).map_err(|it| std::io::Error::other(it.message))?,
        };
        if path.is_dir() {
            fs::remove_dir(path)?;
        }
        match text {
            Some(text) => disk::save_private(path, &text)?,
            None => _ = fs::remove_file(path),
        }
        Ok(true)
    }
}

fn holds_hooks(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.strip_suffix(".json").and_then(provider).is_some()
}

/// Whether the last apply put permission rules in this file of the applied state. `None` if the
/// ledger cannot say. It waits for no pull, and writes nothing.
pub fn applied_permissions_to(machine: &Machine, file: &Path) -> Option<bool> {
    let ledger = Ledger::glance(&machine.data().join("ledger.db"))?;
    ledger.has_permissions_in(&real_path(file)).ok()
}
