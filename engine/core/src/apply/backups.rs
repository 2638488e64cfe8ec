//! Keeps the member's values out of the whole files that teamai sets aside.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use teamai_base::access::replace_file;
use teamai_base::{Error, Machine, Result, disk};
use teamai_documents::Edit;
use teamai_plans::{Found, Place};

use crate::install::edit_unmarked;
use crate::ledger::{Record, Stored, TELLING, blank, escaped};
use crate::plan::{bytes_value, found_value, strictest, value_bytes};

/// Where a backup of `path` is, in the folder of one run's backups.
pub(crate) fn backup_of(path: &Path, folder: &Path, machine: &Machine) -> PathBuf {
    let inside = path.strip_prefix(&machine.home).unwrap_or(path).components();
    folder.join(inside.filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
}

/// The text of the config at `path`, less the values in the entries that were `given` one. An entry
/// that is as delivered goes whole, since nothing in it is the member's.
pub(crate) fn without_values(
    mut bytes: Vec<u8>,
    path: &Path,
    given: &[(Place, Record)],
    stored: &Stored,
) -> Vec<u8> {
    for (place, record) in given.iter().filter(|(place, _)| place.path == path) {
        let (Some(entry), format) = (&place.entry, strictest([record])) else { continue };
        let edit = || {
            let found = teamai_documents::read(format, &bytes, &[entry])?.pop().flatten();
            let Some(value) = found else { return Ok(None) };
            let masked = stored.mask(&value_bytes(place, &value), "");
            let is_delivered =
                found_value(Some(&value), record) == Found::Content(record.fingerprint);
            let value = match is_delivered {
                true => None,
                false if masked.has_values() => bytes_value(place, &masked.blanked()),
                false => return Ok(None),
            };
            edit_unmarked(format, Some(&bytes), &[Edit { entry, value: value.as_ref() }])
        };
        bytes = match edit() {
            Ok(edited) => edited.unwrap_or(bytes),
            Err(_) => stored.values().fold(bytes, |bytes, it| without(&bytes, it).unwrap_or(bytes)),
        };
    }
    bytes
}

/// The bytes with a blank for this value. `None` if they lack it, or it is too short to tell.
pub(crate) fn without(bytes: &[u8], (name, value): (&str, &str)) -> Option<Vec<u8>> {
    let forms = [escaped(value), value.to_owned()];
    let (mut rest, mut clean, mut is_found) = (bytes, Vec::new(), false);
    while let Some((first, tail)) = rest.split_first().filter(|_| value.len() >= TELLING) {
        if let Some(after) = forms.iter().find_map(|form| rest.strip_prefix(form.as_bytes())) {
            clean.extend(blank(name).bytes());
            (rest, is_found) = (after, true);
        } else {
            clean.push(*first);
            rest = tail;
        }
    }
    is_found.then_some(clean)
}

/// Gives the file at `path`, or each one below it, the content that `clean` makes of it, if any.
pub(crate) fn rewrite(path: &Path, clean: &dyn Fn(&[u8]) -> Option<Vec<u8>>) -> Result<()> {
    let Ok(about) = path.symlink_metadata() else { return Ok(()) };
    if about.is_dir() {
        return disk::entries(path).try_for_each(|entry| rewrite(&entry.path(), clean));
    }
    let work = || -> io::Result<()> {
        let cleaned = if about.is_file() { clean(&fs::read(path)?) } else { None };
        cleaned.map_or(Ok(()), |bytes| replace_file(path, &bytes, 0o600))
    };
    work().map_err(Error::io("take your value out of", path))
}
