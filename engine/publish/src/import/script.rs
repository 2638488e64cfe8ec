//! Brings a hook's script along to `team-scripts/`, where it will still work there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use teamai_base::{dashed, real_path};
use teamai_plans::Fingerprint;
use teamai_providers::import::Item;
use teamai_providers::{Facts, Scope};
use teamai_schemas::redact;

use super::files::{self, Content};

/// The words that may come before a script.
const RUNNERS: &[&str] = &[
    "sh", "bash", "zsh", "fish", "python", "python3", "node", "bun", "deno", "ruby", "perl",
    "pwsh", "uv", "run", "npx", "tsx", "env", "exec",
];
const ENDINGS: &[&str] =
    &["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "ps1"];
/// A script with one of these looks for files beside itself.
const NEIGHBOURS: &[&str] = &[
    "dirname",
    "BASH_SOURCE",
    "${0%",
    "__file__",
    "import.meta",
    "__dir__",
    "require_relative",
    "PSScriptRoot",
    "require('.",
    "require(\".",
    "from '.",
    "from \".",
    "from .",
];

/// The scripts that have a name so far.
pub(super) type Names = BTreeMap<String, Fingerprint>;

/// Points the hook at the team's copy, and returns that. Fails if the hook cannot be shared.
pub(super) fn bring(
    hook: &mut Item,
    config: &Path,
    facts: &Facts<'_>,
    names: &mut Names,
) -> Result<BTreeMap<String, Content>, String> {
    let mut command = hook.fields["command"].as_str().unwrap_or_default().to_owned();
    let project = match facts.scope {
        Scope::Workspace { root, .. } => Some(root.as_path()),
        Scope::User => None,
    };
    let folder = config.parent().unwrap_or(config);
    let Some((range, word)) = script_word(&command) else { return Ok(BTreeMap::new()) };
    let mut stays = |why: &str| {
        hook.notes.push(format!("{word} does not come along: {why}"));
        Ok(BTreeMap::new())
    };
    let Some(path) = locate(&word, facts.home, project, folder) else {
        return if word.contains('/') { stays("it was not found") } else { Ok(BTreeMap::new()) };
    };
    let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    let is_tools = path.starts_with(real_path(folder));
    if !is_tools && project.is_some_and(|root| path.starts_with(root)) {
        return stays("it is the project's, and a team's hook runs in every project");
    }
    if !is_tools && !path.starts_with(facts.home) {
        return stays("it is outside your home, so each member needs it");
    }
    let Ok((bytes, executable)) = files::read(&path) else { return stays("it cannot be read") };
    let is_script = ENDINGS.contains(&ending) || (is_tools && bytes.starts_with(b"#!"));
    let Some(text) = str::from_utf8(&bytes).ok().filter(|_| is_script) else {
        return stays("it is no script, so each member needs it");
    };
    if redact(text) != text {
        return Err(format!("{word} holds a credential; use a variable there"));
    }
    let is_beside = |module: &str| {
        let beside = path.with_file_name(module.split(['.', ' ', ',']).next().unwrap_or_default());
        beside.with_extension("py").is_file() || beside.is_dir()
    };
    let mut modules = (text.lines().map(str::trim).filter(|_| ending == "py"))
        .filter_map(|line| line.strip_prefix("import ").or(line.strip_prefix("from ")));
    if NEIGHBOURS.iter().any(|sign| text.contains(sign)) || modules.any(is_beside) {
        return stays("it may use files beside it; copy those to team-scripts/ with it");
    }
    let file = dashed(&path.file_name().unwrap_or_default().to_string_lossy());
    let (file, own) = (file.trim_start_matches('.'), Fingerprint::of_file(&bytes));
    let mut free = [file.to_owned()].into_iter().chain((2..).map(|n| format!("{n}-{file}")));
    let name = free.find(|name| *names.entry(name.to_lowercase()).or_insert(own) == own);
    let name = name.unwrap_or_default();
    command.replace_range(range, &format!("~/.teamai/team-scripts/{name}"));
    hook.fields["command"] = command.into();
    Ok(BTreeMap::from([(name, (bytes, executable))]))
}

/// The first word that is no interpreter or option, without its quotes.
fn script_word(command: &str) -> Option<(Range<usize>, String)> {
    let (mut start, mut quote, mut word) = (None, None, String::new());
    for (at, c) in command.char_indices().chain([(command.len(), ' ')]) {
        match quote {
            Some(open) if open == c => quote = None,
            Some(_) => word.push(c),
            None if c.is_whitespace() || ";|&<>".contains(c) => {
                let Some(from) = start.take() else { continue };
                // What follows `-c` is a command, and no file.
                if word == "-c" || word == "-e" {
                    return None;
                }
                let program = word.rsplit('/').next().unwrap_or_default();
                if !RUNNERS.contains(&program) && !word.starts_with('-') && !word.contains('=') {
                    return Some((from..at, word));
                }
                word.clear();
                continue;
            }
            None if c == '"' || c == '\'' => quote = Some(c),
            None => word.push(c),
        }
        start.get_or_insert(at);
    }
    None
}

/// Some tools run a hook in the project, and others in the folder of its config.
fn locate(word: &str, home: &Path, project: Option<&Path>, folder: &Path) -> Option<PathBuf> {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    let paths = match first.trim_matches(['$', '{', '}']) {
        "~" | "HOME" => vec![home.join(rest)],
        name if name.ends_with("_PROJECT_DIR") => vec![project?.join(rest)],
        _ => project.into_iter().chain([folder]).map(|base| base.join(word)).collect(),
    };
    paths.iter().find(|path| path.is_file()).map(|path| real_path(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_the_first_word_that_is_no_interpreter() {
        let word = |command| script_word(command).map(|(_, word)| word);
        assert_eq!(word("A=1 /bin/sh -u \"$HOME\"/'my x.sh' --all").unwrap(), "$HOME/my x.sh");
        assert_eq!(word("uv run a.py|tee log").unwrap(), "a.py");
        assert_eq!(word("bash -c 'a.sh'"), None);
    }
}
