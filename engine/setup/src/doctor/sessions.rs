//! What becomes of this member's sessions.

use teamai_base::CheckFailure;
use teamai_knowledge::{SessionNote, SessionNotes, SessionPolicy, SetBy};
use teamai_schemas::{Publish, Scoring};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let (machine, install, team) = (context.machine, context.install, context.selection.team);
    let policy = SessionPolicy::of(machine, install, team);

    let broken = team.problems.iter().filter(|it| it.source.path.starts_with(Scoring::FOLDER));
    let broken: Vec<CheckFailure> =
        broken.filter(|it| it.fails_validation()).map(CheckFailure::from).collect();
    if team.scoring.sessions || !broken.is_empty() {
        report.check("the team's scorers are valid", broken);
    }

    let notes = SessionNotes::of(machine, install);
    let waiting = notes.all().filter_map(|note| {
        let message =
            format!("the {} session {} is unpublished: {}", note.tool, note.id, note.failure?);
        let fix = "Run `teamai score --drain`; it sends it, or says why not.";
        Some(CheckFailure::new(message, fix))
    });
    report.check_quietly("no session waits to be published", waiting);

    let is_judged = team.scoring.is_on() && policy.scores;
    let unscored = notes.all().filter(|note| is_judged && note.lacks_scores());
    let stuck = unscored.filter_map(|note| stuck(&note));
    report.check_quietly("archived sessions get their scores", stuck);

    let is_everywhere = install.workspace.is_none() && policy.folders.is_none();
    let (message, fix) = match policy.attended {
        _ if install.lacks_origin() => {
            ("this repo has no origin to hold an archive, so no session is published", None)
        }
        (Publish::Auto, SetBy::Team) if is_everywhere => (
            "the team archives attended sessions, and yours stay here: the user scope covers your private folders too",
            Some("Name the team's under `sessions.folders` in ~/.teamai/config.yaml."),
        ),
        (Publish::Auto, _) if is_everywhere => (
            "your sessions in every folder go to the team's archive after six idle hours",
            Some("To narrow that, list folders under `sessions.folders` in ~/.teamai/config.yaml."),
        ),
        (Publish::Auto, _) => (
            "your sessions go to the team's archive, scrubbed, after six idle hours",
            Some(
                "`teamai session list` shows which. `sessions.publish.attended` in your config.yaml overrides the team.",
            ),
        ),
        _ => return,
    };
    report.note(NoteKind::Note, None, message, fix);
}

/// Why a session that lacks scores will not get them by itself.
fn stuck(note: &SessionNote) -> Option<CheckFailure> {
    let (why, fix) = match &note.no_judge {
        _ if note.is_given_up() => (
            format!("it was given up after {} failed judgments", note.judgings),
            format!("`teamai session push --session {}` has it judged again.", note.id),
        ),
        Some(why) => (
            format!("no judge could start ({why})"),
            "Mend that, then run `teamai score --drain`, where --judge names another tool.".into(),
        ),
        None => return None,
    };
    Some(CheckFailure::new(
        format!("the {} session {} is unscored: {why}", note.tool, note.id),
        fix + " `sessions: {score: false}` in your config.yaml turns judging off.",
    ))
}
