//! Reads `scorers/scoring.yaml` and `scorers/<name>.md`. No delivery depends on them, so a fault
//! fails `validate` and holds nothing back.

use super::paths;
use super::repo::Repo;
use crate::forms::{keys, settings as form};
use crate::{About, CheckName, Fallible, Problem, Scoring, Severity, TreeFile};

const SETTINGS: &str = "scorers/scoring.yaml";
/// In characters. Every scorer is part of every request to the judge.
const LONGEST: usize = 20_000;

pub(super) fn read(repo: &Repo<'_>) -> Scoring {
    let (scoring, mut problems) = repo.found.during(|| scoring(repo));
    for problem in problems.iter_mut().filter(|it| it.is_error()) {
        *problem = problem.clone().into_warning().failing(CheckName::Sessions);
    }
    scoring
}

fn scoring(repo: &Repo<'_>) -> Scoring {
    let mut scoring = Scoring::default();
    for (path, file) in repo.under("scorers") {
        let warn = |message, help| repo.found.warn(About::Team, &file.path, message, help);
        match path.strip_suffix(".md") {
            _ if paths::is_hidden(path) || paths::is_readme(paths::file_name(path)) => {}
            None if path == "scoring.yml" => {
                warn("this file is not read", "rename it to scoring.yaml")
            }
            None => {}
            Some(name) if name.contains('/') => {
                warn("a scorer in a folder is not read", "move it to scorers/")
            }
            Some(name) => {
                let text = repo.found.ok(scorer(repo, file, name));
                scoring.scorers.extend(text.map(|text| (name.to_owned(), text)));
            }
        }
    }
    let Some(document) = repo.open(SETTINGS) else { return scoring };
    let root = document.root();
    _ = root.expect_map();
    root.near_misses(Severity::Error, keys::<form::Scoring>());
    scoring.sessions = root.flag("sessions").unwrap_or(false);
    if let Some(node) = root.get("sessions").filter(|_| scoring.sessions && !scoring.is_on()) {
        let help = "add scorers/<name>.md, which says what a good session does";
        node.warn("there is no scorer to judge by", help).under(CheckName::Sessions);
    }
    scoring
}

fn scorer(repo: &Repo<'_>, file: &TreeFile, name: &str) -> Fallible<String> {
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
