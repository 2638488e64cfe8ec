//! Every finding about a team repo, in one run. Reading is lenient, and this is strict.
//!
//! `teamai-schemas` checks each file by itself. The checks here need the whole team, or an audience.

mod audiences;
mod branch;
mod needs;
mod risks;

use std::collections::HashSet;

use teamai_core::{Snapshot, TeamRepo};
use teamai_schemas::{About, CheckName, Kind, Problem, Source, Team, check_files, check_knowledge};
use teamai_secrets::Gate;

pub use self::branch::fetch_for_review;
pub use self::needs::{USUAL_VARIABLES, check_needs};

/// How serious a finding is. Only `Fail` makes `validate` exit 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Fail,
    Warn,
    Info,
}

/// One thing that `validate` reports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// With a path from the top of the repo.
    pub source: Source,
    pub level: Level,
    pub check: CheckName,
    pub message: String,
    pub help: String,
}

impl Finding {
    fn fail(check: CheckName, source: &Source, message: String, help: &str) -> Self {
        Self { source: source.clone(), level: Level::Fail, check, message, help: help.to_owned() }
    }

    fn at(self, level: Level) -> Self {
        Self { level, ..self }
    }

    fn of(problem: &Problem) -> Self {
        let level = if problem.fails_validation() { Level::Fail } else { Level::Warn };
        let is_about_models =
            problem.source.path.starts_with("models/") && problem.check == CheckName::Format;
        let check = if is_about_models { CheckName::Models } else { problem.check };
        Self::fail(check, &problem.source, problem.message.clone(), &problem.help).at(level)
    }
}

/// The findings for one of this repo's snapshots, by file and line.
pub fn validate(repo: &TeamRepo, snapshot: &Snapshot<'_>, gate: &Gate) -> Vec<Finding> {
    let mut findings = Vec::new();
    let in_knowledge = match repo.knowledge(snapshot) {
        Ok(knowledge) => {
            findings
                .extend(risks::in_files(&knowledge, &knowledge.files.iter().collect::<Vec<_>>()));
            check_knowledge(&knowledge.files, &knowledge, gate)
        }
        Err(error) => {
            let message = format!("learnings and wiki pages are not checked: {error}");
            let help = "remove what does not belong in learnings/ and teamwiki/";
            vec![Problem::warning(Source::file("teamai.yaml"), message, help)]
        }
    };
    let (team, more) = check(repo, snapshot, gate, in_knowledge);
    findings.extend(more.into_iter().chain(risks::check(snapshot, &team)));
    findings.sort();
    findings.dedup();
    findings
}

/// Those that can keep members from pulling the files that are delivered from.
pub fn validate_resources(repo: &TeamRepo, snapshot: &Snapshot<'_>) -> Vec<Finding> {
    check(repo, snapshot, &Gate::default(), Vec::new()).1
}

fn check(
    repo: &TeamRepo,
    snapshot: &Snapshot<'_>,
    gate: &Gate,
    more: Vec<Problem>,
) -> (Team, Vec<Finding>) {
    let mut own = snapshot.files.clone();
    own.retain(|file| !file.path.starts_with(teamai_schemas::SOURCES_FOLDER));
    let team = teamai_schemas::read_team(&own, snapshot);
    let mut in_files =
        check_files(&team, &own, snapshot, &|path| has_unlisted(repo, snapshot, path), gate);
    in_files.extend(teamai_core::graph::validate(snapshot, &team));
    in_files.extend(more);
    let mut findings: Vec<Finding> =
        team.problems.iter().chain(&in_files).map(Finding::of).collect();
    // With a manifest unread, every namespace would seem undeclared.
    let in_manifest = |it: &Problem| it.is_error() && it.source.path.starts_with("manifest");
    if !team.problems.iter().any(in_manifest) {
        audiences::check(&team, &mut findings);
    }
    findings.extend(check_needs(&team));

    let files: HashSet<&str> = snapshot.files.iter().map(|file| file.path.as_str()).collect();
    for Finding { source, .. } in &mut findings {
        // An annotation needs a file, and a skill's source is its folder.
        let main = format!("{}/SKILL.md", source.path);
        if files.contains(main.as_str()) {
            source.path = main;
        }
        source.path.insert_str(0, &snapshot.prefix);
    }
    tracing::debug!(files = own.len(), findings = findings.len(), "validated");
    (team, findings)
}

/// A snapshot leaves out the folders that nothing is delivered from, and a link may lead there.
fn has_unlisted(repo: &TeamRepo, snapshot: &Snapshot<'_>, path: &str) -> bool {
    if !path.starts_with("teamwiki/") && !path.starts_with("learnings/") {
        return false;
    }
    let path = format!("{}{path}", snapshot.prefix);
    match &snapshot.commit {
        Some(commit) => repo.git().run(&["cat-file", "-e", &format!("{commit}:{path}")]).is_ok(),
        None => repo.top().join(path).exists(),
    }
}

/// Whether a file that lists this kind is broken, so that a name may only seem to be missing.
fn is_unread(team: &Team, wanted: Kind) -> bool {
    let mut errors = team.problems.iter().filter(|problem| problem.is_error());
    errors.any(|problem| matches!(problem.about, About::List { kind, .. } if kind == wanted))
}

fn hint<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    teamai_schemas::did_you_mean(word, known).map(|meant| format!("did you mean `{meant}`?"))
}
