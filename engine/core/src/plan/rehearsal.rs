//! Holds each write that could not be carried out, so that the plan promises only what apply can
//! do. Documents are edited here, in memory, exactly as they will be.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use teamai_base::access::is_read_only_folder;
use teamai_base::lists::grouped;
use teamai_base::{Result, file_problem, real_path};
use teamai_documents::{Edit, Format, Marks, edit, edit_in_place};
use teamai_plans::{Content, Found, Notice, Reason};
use teamai_providers::MEMBERS_KEYS;
use teamai_schemas::{Kind, redact};

use super::displace;
use super::observe::{Observer, SharedBytes, document_problem, entry_value, strictest};
use super::step::Step;
use crate::ledger::{Ledger, Owner, Record};

pub(super) fn rehearse(steps: &mut [Step], ledger: &Ledger, observer: &mut Observer) -> Result<()> {
    let is_removal = steps.iter().all(|step| step.want.is_none());
    let is_new = |step: &Step| step.place.entry.is_none() && step.observed.found == Found::Nothing;
    // New files are many, so they are judged by their root.
    let place = |step: &Step| {
        if is_new(step) { step.subject().root.to_path_buf() } else { step.place.path.clone() }
    };
    let (mut folders, mut homes, owners) = (HashMap::new(), HashMap::new(), ledger.owners()?);
    for (path, steps) in
        grouped(steps.iter_mut().filter(|it| it.writes()).map(|it| (place(it), it)))
    {
        let insists =
            |it: &&mut Step| matches!(it.decision, Some((_, Reason::Enforced | Reason::Replaced)));
        let folder = if is_new(steps[0]) { &path } else { path.parent().unwrap_or(&path) };
        let is_read_only =
            *folders.entry(folder.to_owned()).or_insert_with(|| is_read_only_folder(folder))
                || !steps.iter().all(insists)
                    && path.metadata().is_ok_and(|it| it.is_file() && it.permissions().readonly());
        let inside: Vec<&Step> = steps.iter().map(|step| &**step).collect();
        let home =
            homes.entry(folder.to_owned()).or_insert_with(|| other_home(folder, ledger, &owners));
        let held = if let Some(home) = home {
            let message = format!("is in another home, {}, so it is left alone", home.display());
            Err(file_problem(
                &path,
                &message,
                "Point the link or the variable that leads there at this home.",
            ))
        } else if is_read_only {
            // A dotfile manager keeps files so, and then nothing is wrong. But what is to be taken
            // back must not pass for gone.
            let has_value =
                inside.iter().any(|it| it.before.as_ref().is_some_and(Record::holds_secret));
            let is_state = path.iter().skip_while(|it| *it != ".teamai").any(|it| it == "applied");
            let help = "Make it writable, then run the command again.";
            match is_removal || has_value || is_state {
                true => Err(file_problem(&path, "is read-only, so it is left alone", help)),
                false => Ok(read_only(&path, &inside)),
            }
        } else if inside[0].place.entry.is_some() {
            let mut marks = ledger.marks(&path)?;
            match SharedBytes::take(&path).map(|snapshot| edited(&snapshot, &inside, &mut marks)) {
                Ok(Ok(_)) => continue,
                Ok(Err(error)) if error.by_hand => Ok(format!(
                    "{}: {}. By hand:\n{}",
                    path.display(),
                    error.message,
                    redact(&error.help)
                )),
                Ok(Err(error)) => Err(document_problem(&path, error)),
                Err(problem) => Err(problem),
            }
        } else {
            continue;
        };
        let reason = match held {
            Ok(message) => {
                observer.notices.push(Notice {
                    tools: inside[0].subject().tools.to_vec(),
                    ..Notice::new(message)
                });
                Reason::ByHand
            }
            Err(problem) => {
                observer.problems.insert(path, *problem);
                Reason::Unreadable
            }
        };
        steps.into_iter().for_each(|step| step.hold(reason));
    }
    Ok(())
}

/// The home with a ledger of its own that the folder is in. A copied home's links may lead there. A
/// project that was joined from here does not count, and nor does a home around this one.
fn other_home(folder: &Path, ledger: &Ledger, owners: &[Owner]) -> Option<PathBuf> {
    let home = folder.ancestors().find(|it| it.join(".teamai/ledger.db").exists())?;
    let own = real_path(ledger.path()?);
    let is_joined =
        owners.iter().filter_map(|it| it.checkout.as_ref()).any(|it| folder.starts_with(it));
    let is_own = own.starts_with(home) || own == real_path(&home.join(".teamai/ledger.db"));
    (!is_own && !is_joined).then(|| home.to_owned())
}

/// What to tell the member, with the entries that they can add where the file comes from.
fn read_only(path: &Path, steps: &[&Step]) -> String {
    let is_shown = |step: &&Step| {
        step.place.entry.is_some() && step.desired().is_some_and(|it| !it.holds_secret())
    };
    let shown = Vec::from_iter(steps.iter().copied().filter(is_shown));
    let empty = SharedBytes { bytes: None, file: None };
    let message = format!("{} is read-only, so it lacks the team's changes", path.display());
    match edited(&empty, &shown, &mut Marks::default()) {
        Ok(Some(lines)) if !shown.is_empty() => {
            format!(
                "{message}. Make it writable, or add by hand:\n{}",
                redact(String::from_utf8_lossy(&lines).trim_end())
            )
        }
        _ => format!("{message} until you make it writable"),
    }
}

/// A document with these steps' entries set and removed. `None` if nothing is left of it.
pub(crate) fn edited(
    snapshot: &SharedBytes,
    steps: &[&Step],
    marks: &mut Marks,
) -> Result<Option<Vec<u8>>, teamai_documents::Error> {
    let subjects = || steps.iter().map(|step| step.subject());
    let (format, bytes) = (strictest(subjects()), snapshot.bytes.as_deref());
    let values = Vec::from_iter(steps.iter().map(|step| written(step, format, bytes)));
    let edits = Vec::from_iter(steps.iter().zip(&values).filter_map(|(step, value)| {
        Some(Edit { entry: step.place.entry.as_ref()?, value: value.as_deref() })
    }));
    let documents = subjects().filter_map(|record: &Record| record.document.as_ref());
    let required: Map<_, _> = documents.flat_map(|document| document.required.clone()).collect();
    match subjects().find_map(|record| record.document.as_ref()?.filler.as_ref()) {
        Some(filler) => edit_in_place(format, bytes, &edits, &required, marks, filler),
        None => edit(format, bytes, &edits, &required, marks),
    }
    .map(|bytes| Some(displace::respelt(bytes?, format, steps)))
}

/// The value that a step writes. A server keeps the member's choices that the tool saved in it.
fn written<'a>(step: &'a Step, format: Format, bytes: Option<&[u8]>) -> Option<Cow<'a, Value>> {
    let Content::Entry { value, .. } = step.content()? else { return None };
    let is_update = step.kind() == Kind::Mcp && step.observed.found != Found::Nothing;
    let now = || entry_value(format, bytes.filter(|_| is_update)?, step.place.entry.as_ref()?);
    let (Value::Object(new), Some(Value::Object(now))) = (value, now()) else {
        return Some(Cow::Borrowed(value));
    };
    let saved = now.into_iter().filter(|(key, _)| MEMBERS_KEYS.contains(&key.as_str()));
    Some(Cow::Owned(new.clone().into_iter().chain(saved).collect()))
}
