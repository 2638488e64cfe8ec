//! Migrates a ledger and backups that hold the member's values, by taking those out.

use std::collections::BTreeSet;

use teamai_base::{Machine, Result, disk, json};

use super::backups::{backup_of, rewrite, without_values};
use crate::install::Secrets;
use crate::ledger::{LedgerWriter, Masked, Stored, TextRef};

pub(crate) fn clean_earlier_release(
    machine: &Machine,
    ledger: &LedgerWriter,
    stored: impl FnOnce() -> Stored,
) -> Result<()> {
    if ledger.is_masked()? {
        return Ok(());
    }
    let (mut stored, owners) = (stored(), ledger.owners()?);
    let team = |owner| owners.iter().find(|it| it.id == owner).map_or("", |it| &it.team);
    let (mut given, mut images) = (ledger.records_with_values()?, Vec::new());
    for step in ledger.all_steps()? {
        let image = step.write.and_then(|write| write.was);
        for record in step.before.into_iter().chain(step.after).filter(|it| it.holds_secret()) {
            images.extend(image.as_ref().map(|image| (image.content, record.owner)));
            given.push((step.place.clone(), record));
        }
    }

    // The texts of the entries whose values are still stored, and of the others.
    let (mut current, mut former) = (BTreeSet::new(), BTreeSet::new());
    ledger.atomically(|| {
        for (_, record) in &given {
            let TextRef::Content(hash) = record.source else { continue };
            let Some(bytes) = ledger.content(hash)? else { continue };
            let masked = stored.mask(&bytes, team(record.owner));
            let texts = if masked.has_values() { &mut current } else { &mut former };
            let entry = serde_json::from_slice(&bytes).unwrap_or_default();
            texts.extend(json::strings(&entry).into_iter().map(str::to_owned));
            match masked {
                masked if masked.has_values() => ledger.keep_masked(hash, &masked)?,
                _ if stored.is_all_in_reach() => ledger.keep_masked(hash, &Masked::gone())?,
                _ => ledger.drop_content(hash)?,
            }
        }
        // One of these holds a value that is gone, and none is the member's own writing.
        stored.add_former(former.difference(&current).cloned());
        for (hash, owner) in images {
            let masked = ledger.content(hash)?.map(|bytes| stored.mask(&bytes, team(owner)));
            masked.filter(Masked::has_values).map_or(Ok(()), |it| ledger.keep_masked(hash, &it))?;
        }
        let paths = BTreeSet::from_iter(given.iter().map(|(place, _)| &place.path));
        for folder in disk::entries(&machine.data().join("backups")) {
            for path in &paths {
                rewrite(&backup_of(path, &folder.path(), machine), &|bytes| {
                    Some(without_values(bytes.to_vec(), path, &given, &stored))
                        .filter(|it| it != bytes)
                })?;
            }
        }
        Secrets::hide_from_git(machine)
    })?;
    ledger.compact()?;
    ledger.set_masked()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;
    use teamai_plans::{Fingerprint, Place};

    use super::*;
    use crate::ledger::Record;
    use crate::plan::value_bytes;

    #[test]
    fn what_an_earlier_release_kept_is_cleaned_and_still_serves_an_undo() {
        let home = tempfile::tempdir().unwrap();
        let variables = [("TEAMAI_SECRET_STORE".to_owned(), "file".to_owned())].into();
        let machine = Machine { home: home.path().into(), cwd: home.path().into(), variables };
        Secrets::global(&machine).unwrap().set("TOKEN", "plum-orchard").unwrap();
        let (path, config) = (machine.data().join("ledger.db"), home.path().join("mcp.json"));
        let (ledger, _) = LedgerWriter::open(&path).unwrap();

        // One value is still stored, and one was forgotten under that release.
        let entries = [("a", "plum-orchard"), ("b", "quince-meadow")].map(|(name, token)| {
            let value = json!({"url": token});
            let entry = Some(teamai_documents::Entry::Key(vec![name.to_owned()]));
            let place = Place { path: config.clone(), entry };
            let hash = ledger.keep_content(&value_bytes(&place, &value)).unwrap();
            let record: Record = serde_json::from_value(json!({
                "holder": 1, "root": config, "resource": "mcp.far", "tools": [],
                "fingerprint": Fingerprint::of_value(&value), "source": TextRef::Content(hash),
                "document": {"format": "json", "secret": true},
            }))
            .unwrap();
            ledger.put_record(&place, None, Some(&record), None).unwrap();
            hash
        });
        ledger.drop_content(ledger.keep_content(b"a free page's plum-orchard").unwrap()).unwrap();
        drop(ledger);
        rusqlite::Connection::open(&path)
            .unwrap()
            .pragma_update(None, "application_id", 0)
            .unwrap();
        let backup = machine.data().join("backups/1/mcp.json");
        let text =
            r#"{"a": {"url": "plum-orchard/mine"}, "b": {"url": "quince-meadow", "x": 2}, "c": 1}"#;
        teamai_base::access::replace_file(&backup, text.as_bytes(), 0o600).unwrap();

        let ((ledger, _), stored) = (LedgerWriter::open(&path).unwrap(), Stored::read(&machine));
        clean_earlier_release(&machine, &ledger, || stored.clone()).unwrap();
        for file in [path.clone(), path.with_extension("db-wal")] {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
            assert!(!text.contains("plum-orchard") && !text.contains("quince-meadow"));
        }
        let cleaned: serde_json::Value =
            serde_json::from_slice(&fs::read(backup).unwrap()).unwrap();
        assert_eq!(
            cleaned,
            json!({"a": {"url": "${TOKEN}/mine"}, "b": {"url": "removed", "x": 2}, "c": 1})
        );
        let filled = |hash| ledger.masked(hash).unwrap().unwrap().fill(|name| stored.get(name));
        assert_eq!(filled(entries[0]).map(|it| Fingerprint::of_bytes(&it)), Some(entries[0]));
        assert_eq!((filled(entries[1]), ledger.is_masked().unwrap()), (None, true));
    }
}
