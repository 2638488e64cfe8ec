//! Warns of what a pull-request plan would flag, in the whole team: suspicious text, and what is
//! fetched with no fixed version. Both can be meant, so neither fails `validate`.

use teamai_core::Snapshot;
use teamai_schemas::{Blobs, CheckName, Kind, Scoring, Source, Team, TreeFile};

use super::{Finding, Level};
use crate::impact::{Side, suspicious_lines};
use crate::suspicious::added_lines;
use crate::unpinned::fetched_by;

pub(super) fn check(snapshot: &Snapshot<'_>, team: &Team) -> Vec<Finding> {
    let lines = suspicious_lines(&Side::new(snapshot, team)).into_iter();
    let mut findings = Vec::from_iter(
        lines.filter_map(|it| Some(suspicious(&it.source?, &it.message, &it.code?))),
    );
    let code = team.settings.post_pull.iter().flat_map(|it| it.code(&snapshot.files, snapshot));
    let scorers = snapshot.files.iter().filter(|file| file.path.starts_with(Scoring::FOLDER));
    findings.extend(in_files(snapshot, &Vec::from_iter(code.chain(scorers))));

    for resource in &team.resources {
        for spec in fetched_by(resource, None, team, snapshot) {
            let message =
                format!("{} fetches `{spec}`, which has no fixed version", resource.address);
            let help = "name one exact version, so that new code arrives only through a review";
            let main = if resource.address.kind() == Kind::Skill { "/SKILL.md" } else { "" };
            let source = Source {
                path: format!("{}{}{main}", snapshot.prefix, resource.source.path),
                ..resource.source
            };
            findings
                .push(Finding::fail(CheckName::Unpinned, &source, message, help).at(Level::Warn));
        }
    }
    findings
}

/// The suspicious lines of files that belong to no resource.
pub(super) fn in_files(snapshot: &Snapshot<'_>, files: &[&TreeFile]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in files {
        for line in added_lines(b"", &snapshot.read(&file.id).unwrap_or_default()) {
            let source = Source {
                line: Some(line.number),
                ..Source::file(snapshot.prefix.clone() + &file.path)
            };
            findings.push(suspicious(&source, &line.reasons, &line.quote));
        }
    }
    findings
}

fn suspicious(source: &Source, reasons: &str, quote: &str) -> Finding {
    let help = "read it as an agent would, and remove it unless the team means it";
    Finding::fail(CheckName::Suspicious, source, format!("the line {reasons}: {quote}"), help)
        .at(Level::Warn)
}
