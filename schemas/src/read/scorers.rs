//! Reads `scorers/scoring.yaml` and `scorers/<name>.md`. No delivery depends on them, so a fault
//! fails `validate` and holds nothing back.

use super::check::Check;
use super::found::Collector;
use super::paths;
use super::repo::Repo;
use crate::forms::{keys, settings as form};
use crate::{About, CheckName, Problem, Scoring, Severity, Source, TreeFile};

const SETTINGS: &str = "scorers/scoring.yaml";
/// In characters. Every scorer is part of every request to the judge.
const LONGEST: usize = 20_000;

pub(super) fn read(repo: &Repo<'_>, found: &mut Collector) -> Scoring {
    let (mut scoring, mut problems) = (Scoring::default(), Vec::new());
    for (path, file) in repo.under("scorers") {
        let unread = |message: &str, help: &str| {
            Problem::warning(Source::file(&file.path), message, help).under(CheckName::Structure)
        };
        match path.strip_suffix(".md") {
            _ if paths::is_hidden(path) || paths::is_readme(paths::file_name(path)) => {}
            None if path == "scoring.yml" => {
                problems.push(unread("this file is not read", "rename it to scoring.yaml"));
            }
            None => {}
            Some(name) if name.contains('/') => {
                problems.push(unread("a scorer in a folder is not read", "move it to scorers/"));
            }
            Some(name) => match scorer(repo, file, name) {
                Ok(text) => _ = scoring.scorers.insert(name.to_owned(), text),
                Err(problem) => problems.push(*problem),
            },
        }
    }
    match repo.file(SETTINGS).map(|file| repo.yaml(file)) {
        None => {}
        Some(Err(problem)) => problems.push(*problem),
        Some(Ok(document)) => {
            let root = &document.root;
            let mut check = Check::new(&document, About::Team, &mut problems);
            check.map(root);
            check.near_misses(Severity::Error, root, keys::<form::Scoring>());
            scoring.sessions = check.flag(root, "sessions").unwrap_or(false);
            let is_idle = scoring.sessions && !scoring.is_on();
            if let Some(node) = root.get("sessions").filter(|_| is_idle) {
                let help = "add scorers/<name>.md, which says what a good session does";
                check.warn(node, "there is no scorer to judge by", help).under(CheckName::Sessions);
            }
        }
    }
    found.problems.extend(problems.into_iter().map(|problem| match problem.is_error() {
        true => problem.into_warning().failing(CheckName::Sessions),
        false => problem,
    }));
    scoring
}

fn scorer(repo: &Repo<'_>, file: &TreeFile, name: &str) -> Result<String, Box<Problem>> {
    let refuse = |message: &str, help| Err(Problem::in_file(&file.path, message, help).into());
    if !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        let help = "use only letters, digits, `-`, `_` and `.`";
        return refuse("a scorer cannot have this name", help);
    }
    let text = repo.markdown(file)?.body().trim().to_owned();
    let too_long = format!("the scorer is over the limit of {LONGEST} characters");
    match text.chars().count() {
        0 => refuse("the scorer is empty", "say what a good session does, and what a bad one"),
        1..=LONGEST => Ok(text),
        _ => refuse(&too_long, "shorten it, or split it in two"),
    }
}
