//! What the lead is told before it looks for itself. It calls no model, and of files it has only
//! the names, so the team's rules about reading hold.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use teamai_agent::text::{bullets, joined, one_line};
use teamai_agent::{AgentMode, Options, Setup};
use teamai_core::Git;
use teamai_schemas::RuleEffect;

use crate::crew::checkout;
use crate::{Engine, worker};

/// Where a walk outside git stops.
const MOST_FILES: usize = 50_000;
const MOST_LAYOUT_LINES: usize = 120;
/// Of each other list.
const MOST_LISTED: usize = 40;

const INSTRUCTIONS: [&str; 6] =
    ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "ARCHITECTURE.md", "CODEOWNERS", "README.md"];

/// A file at the root, and the check that it suggests.
const BUILDS: [(&str, &str); 9] = [
    ("Cargo.toml", "cargo test"),
    ("package.json", "npm test"),
    ("go.mod", "go test ./..."),
    ("pyproject.toml", "pytest"),
    ("pom.xml", "mvn test"),
    ("build.gradle", "gradle test"),
    ("build.gradle.kts", "gradle test"),
    ("Gemfile", "bundle exec rake"),
    ("Makefile", "make"),
];

/// Words of a task that are in the names of too many files to mean any.
const COMMON: &str = "add and the for with from into that this all new src test tests file files \
    code make use fix index main";

/// What the lead is told of the project, and what its plan may name.
pub(super) struct ProjectSurvey<'a> {
    pub(super) setup: &'a Setup,
    pub(super) task: &'a str,
    /// Lists in Markdown.
    pub(super) notes: String,
    pub(super) is_empty: bool,
    pub(super) servers: Vec<&'a str>,
    /// The headless tools that are installed.
    pub(super) tools: Vec<&'static str>,
    pub(super) has_commit: bool,
    /// The highest that a teammate is given.
    pub(super) mode: AgentMode,
}

impl<'a> ProjectSurvey<'a> {
    pub(super) fn of(setup: &'a Setup, task: &'a str, options: &Options) -> Self {
        let (root, resources) = (setup.root(), setup.resources());
        let git = |words: &[&str]| checkout::run(Git::in_folder(root), words).ok();
        let names = |bytes: Vec<u8>| -> Vec<String> {
            let text = String::from_utf8_lossy(&bytes);
            let names: BTreeSet<&str> = text.split('\0').filter(|it| !it.is_empty()).collect();
            names.into_iter().map(shown).collect()
        };
        let untracked = git(&["ls-files", "-z", "--others", "--exclude-standard"]);
        let files = git(&["ls-files", "-z"]).zip(untracked.clone());
        let files = files.map_or_else(|| walk(root), |(a, b)| names([a, b].concat()));
        // Unlike `status` and `diff`, this never writes the index.
        let staged =
            git(&["diff-index", "-z", "--name-only", "--relative", "--cached", "HEAD", "--"]);
        let changed = [git(&["ls-files", "-z", "--modified"]), staged.clone(), untracked];

        // Without a word from the member, teammates may edit their own files and no more.
        let mode = options.mode.or(setup.saved_options().mode).unwrap_or(AgentMode::WorkspaceWrite);

        let rules = resources.policy.rules.iter().filter(|rule| rule.effect != RuleEffect::Allow);
        let agents = resources.agents.iter();
        let agents = agents.map(|(name, it)| format!("{name}: {}", one_line(&it.description)));
        let mut instructions: Vec<&String> =
            files.iter().filter(|file| INSTRUCTIONS.contains(&file_name(file))).collect();
        instructions.sort_by_key(|file| file.matches('/').count());
        let builds = BUILDS.iter().filter(|(file, _)| files.iter().any(|it| it == file));
        let tools = Engine::ALL[1..].iter().filter(|it| worker::check(**it, setup).is_ok());
        let uncommitted = names(changed.into_iter().flatten().flatten().collect());
        let rules = rules.map(|rule| format!("{} {rule}", rule.effect.key()));
        let notes = [
            bullets("Layout", layout(&files)),
            capped("Files with instructions", instructions.into_iter().cloned()),
            capped("Files that the task may touch, going by their names", touched(&files, task)),
            capped("Files with uncommitted work, which must not be lost", uncommitted),
            bullets("Builds", builds.map(|(file, check)| format!("{file} (as with `{check}`)"))),
            capped("The team's rules, which bind every teammate", rules),
            capped("The team's agents. A teammate's `agent` may name one", agents),
        ];
        Self {
            setup,
            task,
            notes: joined(notes, "\n\n"),
            is_empty: files.is_empty(),
            servers: resources.servers.iter().map(|server| server.name.as_str()).collect(),
            tools: tools.map(|engine| engine.id()).collect(),
            has_commit: staged.is_some(),
            mode: setup.capped_mode(mode.min(AgentMode::Allow)),
        }
    }
}

/// A name must not start a line of its own in the prompt.
fn shown(name: &str) -> String {
    name.replace(char::is_control, "?")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn capped(title: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > MOST_LISTED {
        let more = items.split_off(MOST_LISTED).len();
        items.push(format!("and {more} more"));
    }
    bullets(title, items)
}

/// Outside git. It follows no link, and leaves out hidden folders and those that builds fill.
fn walk(root: &Path) -> Vec<String> {
    let (mut files, mut open) = (Vec::new(), VecDeque::from([(root.to_owned(), String::new())]));
    let mut room = MOST_FILES;
    while let Some((folder, prefix)) = open.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
            let name = shown(&entry.file_name().to_string_lossy());
            room -= 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push(format!("{prefix}{name}"));
            } else if !name.starts_with('.')
                && !["node_modules", "target", "venv", "__pycache__"].contains(&name.as_str())
            {
                open.push_back((entry.path(), format!("{prefix}{name}/")));
            }
        }
    }
    files.sort();
    files
}

/// As deep as fits: files by name, and the folders at that depth with their sizes.
fn layout(files: &[String]) -> Vec<String> {
    let at_depth = |depth: usize| {
        let mut entries: BTreeMap<&str, usize> = BTreeMap::new();
        for file in files {
            let end = file.match_indices('/').nth(depth).map_or(file.len(), |(at, _)| at + 1);
            *entries.entry(&file[..end]).or_default() += 1;
        }
        entries
    };
    let fitting = (0..6).map(at_depth).take_while(|it| it.len() <= MOST_LAYOUT_LINES).last();
    let mut entries: Vec<(&str, usize)> =
        fitting.unwrap_or_else(|| at_depth(0)).into_iter().collect();
    let more = entries.len().saturating_sub(MOST_LAYOUT_LINES);
    if more > 0 {
        entries.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    }
    let line = |(name, count): (&str, usize)| match name.ends_with('/') {
        true => format!("{name} ({count} {})", if count == 1 { "file" } else { "files" }),
        false => name.to_owned(),
    };
    let lines = entries.into_iter().take(MOST_LAYOUT_LINES).map(line);
    lines.chain((more > 0).then(|| format!("and {more} more"))).collect()
}

fn touched(files: &[String], task: &str) -> Vec<String> {
    let is_of_path = |it: char| it.is_ascii_alphanumeric() || "/._-".contains(it);
    let paths = task.split(|it| !is_of_path(it)).map(|it| it.trim_start_matches("./"));
    let paths: BTreeSet<&str> = paths.map(|it| it.trim_end_matches(['.', '/'])).collect();
    let words = |text: &str| -> BTreeSet<String> {
        let words = text.split(|it: char| !it.is_alphanumeric()).map(str::to_lowercase);
        let words =
            words.filter(|it| it.len() > 2 && COMMON.split_whitespace().all(|own| own != it));
        words.map(|word| word.trim_end_matches('s').to_owned()).collect()
    };
    let wanted = words(task);
    let score = |file: &str| {
        let is_named = paths.contains(file) || paths.contains(file_name(file));
        let mut folders = file.match_indices('/').map(|(at, _)| &file[..at]);
        let is_under = folders.any(|folder| folder.contains('/') && paths.contains(folder));
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let is_named = is_named || (!file.is_ascii() && task.contains(file));
        let shared = words(stem).intersection(&wanted).count();
        100 * usize::from(is_named) + 10 * usize::from(is_under) + shared
    };
    let mut scored: Vec<(usize, &String)> = files.iter().map(|file| (score(file), file)).collect();
    scored.retain(|(score, _)| *score > 0);
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, file)| file.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_project_is_summed_up_by_folder() {
        let files: Vec<String> =
            (0..3000).map(|n| format!("src/m{}/f{n}.rs", n % 3)).chain(["a.md".into()]).collect();
        let folders = ["src/m0/ (1000 files)", "src/m1/ (1000 files)", "src/m2/ (1000 files)"];
        assert_eq!(layout(&files), [&["a.md"][..], &folders].concat());
        let flat: Vec<String> = (0..200).map(|n| format!("{n}.txt")).chain(files).collect();
        let lines = layout(&flat);
        assert_eq!((&*lines[0], &*lines[MOST_LAYOUT_LINES]), ("src/ (3000 files)", "and 82 more"));
    }

    #[test]
    fn a_named_file_comes_before_one_that_shares_a_word() {
        let files = ["api/order.rs", "db/x.sql", "src/main.rs", "文档/说明.md"].map(str::to_owned);
        let found =
            touched(&files, "Add Orders to the main page, as in ./db/x.sql. 见文档/说明.md");
        assert_eq!(found, ["文档/说明.md", "db/x.sql", "api/order.rs"]);
    }
}
