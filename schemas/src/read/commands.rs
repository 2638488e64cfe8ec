//! Reads `commands/[<ns>/]<name>.md`.

use super::paths;
use super::repo::Repo;
use crate::forms::{keys, texts};
use crate::{
    About, Body, CheckName, Command, CommandPiece, Fallible, Kind, Problem, Resource, Severity,
    TreeFile, redact,
};

pub(super) fn read(repo: &Repo<'_>) {
    for (path, file) in repo.under("commands") {
        let (namespace, name) = paths::split_namespace(path);
        let about = || About::list(Kind::Command, namespace);
        let is_ignored = paths::is_ignored(path) || paths::file_name(name) == "README.md";
        match name.strip_suffix(".md").filter(|_| !is_ignored) {
            None => repo.pass_over(file, about()),
            Some(stem) if stem.contains('/') => {
                let help = "move it to commands/ or commands/<namespace>/";
                repo.found.misplaced(about(), &file.path, "a command this deep is not read", help);
            }
            Some(_) if repo.skips_folder(file, about()) => {}
            Some(stem) => {
                let resource = Resource::at(&file.path, Kind::Command, stem, namespace);
                repo.found.add(resource, || command(repo, file, stem));
            }
        }
    }
}

fn command(repo: &Repo<'_>, file: &TreeFile, stem: &str) -> Fallible<Body> {
    if !stem.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        let message = "the name cannot be typed as a slash command";
        let help = "use only letters, digits, `-`, `_` and `.`";
        return Err(Problem::in_file(&file.path, message, help).under(CheckName::Naming).into());
    }
    let markdown = repo.markdown(file)?;
    // Claude Code's own examples write `argument-hint: [file]`.
    markdown.warn_of_repairs(&["argument-hint"]);
    let (root, body) = (markdown.root(), markdown.body());
    let known = keys::<texts::Command>();
    // `mode` is another tool's key, and no slip for `model`.
    root.near_misses(Severity::Error, &[known, &["mode"]].concat());
    let mut fields = root.to_object();
    for key in ["description", "argument-hint", "model"] {
        match root.trimmed(key) {
            Some(text) => fields.insert(key.to_owned(), text.into()),
            None => fields.shift_remove(key),
        };
    }
    root.names_of("allowed-tools");
    if body.is_empty() {
        root.error("the command has no prompt", "write it below the frontmatter");
    }
    let description = fields.get("description").and_then(|text| text.as_str());
    let first = body.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
    let description =
        description.map_or_else(|| redact(first).chars().take(100).collect(), Into::into);
    let command =
        Command { text: markdown.strict().into(), body: body.to_owned(), description, fields };
    let numbers = command.parts().into_iter().filter_map(|part| match part {
        CommandPiece::Argument { index, written } => Some((index, written)),
        _ => None,
    });
    if numbers.min() == Some((1, "$1")) {
        let at = markdown.in_file(body.find("$1").unwrap_or_default());
        let help = "write `$0` for the first, or `$ARGUMENTS[1]` if the second is meant";
        markdown.warn(at..at + 2, "`$1` is the second argument", help);
    }
    Ok(Body::Command(command))
}
