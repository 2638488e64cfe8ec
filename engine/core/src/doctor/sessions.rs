//! What becomes of this member's sessions.

use serde_json::Value;
use teamai_schemas::{Publish, Scoring, redact};

use super::{Diagnosis, Exam, Fault, Weight};
use crate::archive::folder;
use crate::{Error, Machine, SessionNotes, SessionPolicy, SetBy};

pub(super) fn check(exam: &Exam<'_>, report: &mut Diagnosis) -> Result<(), Error> {
    let (machine, install, team) = (exam.site.machine, exam.site.install, exam.selection.team);
    let policy = SessionPolicy::of(machine, install, team.settings.publish);

    let files = [install.config_file(), machine.data().join("config.yaml")];
    let own = files.iter().zip([&install.config.sessions, &install.config.general_sessions]);
    let faults = own.flat_map(|(path, sessions)| {
        settings(sessions, machine).into_iter().map(|(key, value, fix)| {
            let value = value.to_string();
            let message =
                format!("{}: sessions.{key} cannot be {}", path.display(), redact(&value));
            Fault::new(message, fix)
        })
    });
    let faults: Vec<Fault> = faults.collect();
    if !faults.is_empty() {
        report.check("your session settings are valid", faults);
    }

    let broken = team.problems.iter().filter(|it| it.source.path.starts_with(Scoring::FOLDER));
    let broken: Vec<Fault> = broken.filter(|it| it.fails_validation()).map(Fault::from).collect();
    if team.scoring.sessions || !broken.is_empty() {
        report.check("the team's scorers are valid", broken);
    }

    let notes = SessionNotes::of(machine, install);
    let waiting = notes.all().filter_map(|note| {
        let message =
            format!("the {} session {} is unpublished: {}", note.tool, note.id, note.failure?);
        Some(Fault::new(message, "Run `teamai score --drain`; it sends it, or says why not."))
    });
    let waiting: Vec<Fault> = waiting.collect();
    if !waiting.is_empty() {
        report.check("no session waits to be published", waiting);
    }

    let mut say = |message: &str, fix| report.note(Weight::Note, None, message, fix);
    match policy.attended {
        _ if install.lacks_origin() => {
            say("this repo has no origin to hold an archive, so no session is published", None);
        }
        (Publish::Auto, SetBy::Team) if install.workspace.is_none() && policy.folders.is_none() => {
            say(
                "the team archives attended sessions, and yours stay here: the user scope covers your private folders too",
                Some("Name the team's under `sessions.folders` in ~/.teamai/config.yaml."),
            )
        }
        (Publish::Auto, _) if install.workspace.is_none() && policy.folders.is_none() => say(
            "your sessions in every folder go to the team's archive after six idle hours",
            Some("To narrow that, list folders under `sessions.folders` in ~/.teamai/config.yaml."),
        ),
        (Publish::Auto, _) => say(
            "your sessions go to the team's archive, scrubbed, after six idle hours",
            Some(
                "`teamai session list` shows which. `sessions.publish.attended` in your config.yaml overrides the team.",
            ),
        ),
        _ => {}
    }
    Ok(())
}

/// The member's keys beside `publish` that cannot be used, each with its value and the fix.
fn settings<'v>(
    sessions: &'v Value,
    machine: &Machine,
) -> Vec<(&'static str, &'v Value, &'static str)> {
    let folders = sessions.get("folders");
    let folders =
        folders.map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let folders = folders.iter().filter(|path| folder(path, machine).is_none());
    let folders = folders
        .map(|path| ("folders", path, "Write an absolute path, or one that starts with `~/`."));
    let score = sessions.get("score").filter(|score| !score.is_boolean());
    folders.chain(score.map(|score| ("score", score, "Write `true` or `false`."))).collect()
}
