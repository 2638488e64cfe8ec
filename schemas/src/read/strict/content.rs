//! Looks through every file for credentials, and every text for characters that a reviewer cannot see.

use std::io::ErrorKind;

use teamai_secrets::Gate;

use crate::read::check::Field;
use crate::read::document::Document;
use crate::read::page::Page;
use crate::read::repo::Repo;
use crate::read::{env, paths, size};
use crate::{CheckName, FileMode, Problem, Source, TreeFile, hidden_characters};

const LEAK_HELP: &str = "declare it in env/secrets.yaml and write `${NAME}` here; if it is real, replace it, since git history keeps it; if it is made up, put EXAMPLE in it";
/// How PNG, JPEG, GIF, zip and gzip files start. They are often large, and show no text.
const COMPRESSED: [&[u8]; 5] = [b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b"];
/// For each file and check. The rest are counted.
const MOST_SHOWN: usize = 20;

pub(super) fn check(files: &[TreeFile], repo: &Repo<'_>, gate: &Gate) {
    for file in files {
        if let Some(&(_, c)) = hidden_characters(&file.path).first() {
            let message = format!("the file's name holds the invisible character {}", code(c));
            let problem = Problem::warning(Source::file(&file.path), message, "rename it");
            repo.found.report(problem.under(CheckName::Hidden));
        }
        if !matches!(file.mode, FileMode::Regular | FileMode::Executable) {
            continue;
        }
        let bytes = match repo.blobs.read(&file.id) {
            Ok(bytes) if COMPRESSED.iter().any(|start| bytes.starts_with(start)) => continue,
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                let message = format!("the file is too large for teamai to read: {error}");
                let help = "make it smaller, or take it out of the team repo";
                repo.found.report(Problem::warning(Source::file(&file.path), message, help));
                continue;
            }
            Err(_) => continue,
        };
        // A script in a legacy encoding can still hold a token.
        let (text, _) = teamai_secrets::decode(&bytes);
        let page = Page::new(&file.path, &text);
        let mut found = leaks(&page, &file.path, gate, LEAK_HELP);
        if paths::file_name(&file.path) == env::VARIABLES.file_name
            && let Ok(document) = Document::read(&file.path, &bytes)
        {
            for entry in document.root().items_of("variables") {
                found.extend(leaking_variable(entry, gate, &found));
            }
        }
        add_some(found.into_iter(), &mut repo.found.problems.borrow_mut());
        if text.contains('\0') || size::MARKDOWN.check(&file.path, bytes.len()).is_err() {
            continue;
        }

        let hidden: Vec<_> =
            hidden_characters(&page.text).into_iter().map(|(at, c)| (page.source(at), c)).collect();
        let lines = hidden.chunk_by(|a, b| a.0.line == b.0.line).map(|line| {
            let (source, first) = (line[0].0.clone(), code(line[0].1));
            let message = match line.len() {
                1 => format!("the line holds the invisible character {first}"),
                n => format!("the line holds {n} invisible characters, starting with {first}"),
            };
            let help = "remove what is not meant: a model reads it, and a reviewer does not see it";
            Problem::warning(source, message, help).under(CheckName::Hidden)
        });
        add_some(lines, &mut repo.found.problems.borrow_mut());
    }
}

/// One problem for each line with a secret. `path` says what kind of file the page is.
pub(in crate::read) fn leaks(page: &Page, path: &str, gate: &Gate, help: &str) -> Vec<Problem> {
    let leaks = gate.leaks(path, &page.text).into_iter();
    let errors = leaks.map(|leak| Problem::error(page.source(leak.range.start), leak.what(), help));
    errors.map(|error| error.under(CheckName::Leaks)).collect()
}

/// The gate knows a value by the key before it, and an entry may have its key anywhere.
fn leaking_variable(entry: Field<'_>, gate: &Gate, known: &[Problem]) -> Option<Problem> {
    let (key, value) = (entry.text_of("key")?, entry.text_of("value")?);
    let leak = gate.leaks(entry.path(), &format!("- key: {key}\n  value: {value}\n")).pop()?;
    let source = entry.get("value")?.source();
    let lines = source.line?..=source.line? + value.matches('\n').count();
    let is_new = !known.iter().filter_map(|it| it.source.line).any(|line| lines.contains(&line));
    is_new.then(|| Problem::error(source, leak.what(), LEAK_HELP).under(CheckName::Leaks))
}

fn add_some(mut found: impl Iterator<Item = Problem>, problems: &mut Vec<Problem>) {
    problems.extend(found.by_ref().take(MOST_SHOWN));
    if let Some(mut next) = found.next() {
        next.message += &match found.count() {
            0 => String::new(),
            more => format!(" (and {more} more in this file)"),
        };
        problems.push(next);
    }
}

fn code(c: char) -> String {
    format!("U+{:04X}", u32::from(c))
}
