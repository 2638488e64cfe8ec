//! Reads `scorers/scoring.yaml` and `scorers/<name>.md`. No delivery depends on them, so a fault
//! fails `validate` and holds nothing back.

use super::check::Check;
use super::found::{Found, as_warning};
use super::frontmatter::Markdown;
use super::repo::Repo;
use super::{encoding, paths};
use crate::forms::{keys, settings as form};
use crate::{About, CheckName, Problem, Scoring, Severity, Source, TreeFile};

const SETTINGS: &str = "scorers/scoring.yaml";
/// In characters. Every scorer is part of every request to the judge.
const LONGEST: usize = 20_000;

pub(super) fn read(repo: &Repo<'_>, found: &mut Found) -> Scoring {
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
            let (mut check, root) =
                (Check::new(&document, About::Team, &mut problems), &document.root);
            check.map(root);
            check.near_misses(Severity::Error, root, keys::<form::Scoring>());
            scoring.sessions = check.flag(root, "sessions").unwrap_or(false);
            if let Some(node) =
                root.get("sessions").filter(|_| scoring.sessions && !scoring.is_on())
            {
                let help = "add scorers/<name>.md, which says what a good session does";
                check.note(CheckName::Sessions, node, "there is no scorer to judge by", help);
            }
        }
    }
    found.problems.extend(problems.into_iter().map(|problem| match problem.is_error() {
        true => as_warning(problem.failing(CheckName::Sessions)),
        false => problem,
    }));
    scoring
}

fn scorer<'a>(repo: &Repo<'a>, file: &'a TreeFile, name: &str) -> Result<String, Box<Problem>> {
    let fault =
        |message: &str, help| Box::new(Problem::error(Source::file(&file.path), message, help));
    if !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(fault(
            "a scorer cannot have this name",
            "use only letters, digits, `-`, `_` and `.`",
        ));
    }
    let markdown = Markdown::parse(repo.page(file, encoding::MARKDOWN)?)?;
    let text = markdown.body().trim().replace("\r\n", "\n");
    if text.is_empty() {
        return Err(fault(
            "the scorer is empty",
            "say what a good session does, and what a bad one",
        ));
    }
    if text.chars().count() > LONGEST {
        let message = format!("the scorer is over the limit of {LONGEST} characters");
        return Err(fault(&message, "shorten it, or split it in two"));
    }
    Ok(text)
}
