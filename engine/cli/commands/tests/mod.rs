//! Tests of the command tree: its help, its parsing, and the manuals that are made from it.

mod reference;

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap::error::ErrorKind;
use teamai_base::Machine;

use super::{Cli, Command, public_tree};
use crate::context::Context;
use crate::help::{GROUPS, command_of};
use crate::ui::Ui;

fn parse(line: &str) -> Result<Cli, clap::Error> {
    let words = shlex::split(&format!("teamai {line}")).unwrap();
    Cli::read(words.into_iter().map(Into::into).collect())
}

/// Help, or the complaint about wrong usage.
fn answer(line: &str) -> clap::Error {
    parse(line).err().unwrap_or_else(|| panic!("`{line}` parses"))
}

/// What a command prints, with its error if it fails.
fn run(home: &Path, line: &str) -> String {
    let machine = &Machine { home: home.into(), cwd: home.into(), variables: Default::default() };
    let (cli, mut ui) = (parse(line).unwrap(), Ui::capturing(machine));
    ui.json = cli.global.json;
    let outcome = cli.command.run(&Context { machine, ui: &ui, dry_run: cli.global.dry_run });
    outcome.err().inspect(|error| ui.error(error));
    ui.into_captured()
}

#[test]
fn clap_accepts_the_tree() {
    Cli::command().debug_assert();
}

#[test]
fn help_lists_each_command_once_in_a_small_group() {
    let help = answer("--help").to_string();
    for command in public_tree().get_subcommands() {
        let start = format!("  {} ", command.get_name());
        assert_eq!(
            help.lines().filter(|line| line.starts_with(&start)).count(),
            1,
            "{start}\n{help}"
        );
    }
    for (heading, examples) in GROUPS {
        let names = crate::words::distinct(examples.iter().map(|example| command_of(example)));
        assert!(
            names.len() <= 12 && help.contains(&format!("\n\n{heading}:\n  {} ", names[0])),
            "{help}"
        );
    }
    assert!(help.contains("\n\nGlobal options:\n") && help.contains("--dry-run"), "{help}");
    assert!(!help.contains("hook-dispatch"));
    assert_eq!(answer("help").to_string(), help);
}

#[test]
fn each_command_has_examples_that_parse() {
    for command in public_tree().get_subcommands() {
        let help = command.clone().render_help().to_string();
        let (_, examples) = help.split_once("\nExamples:\n").unwrap_or_else(|| panic!("{help}"));
        for example in examples.lines() {
            let line = example.strip_prefix("  teamai ").unwrap();
            // `Cli::read` would take a wrong flag of `recall` for a word of the query.
            let words = shlex::split(example).unwrap();
            Cli::command()
                .try_get_matches_from(words)
                .unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
    assert!(answer("push --help").to_string().contains("Examples:\n  teamai push "));
}

/// Each command that asks, with the arguments that it needs.
const ASKING: &[&str] = &[
    "apply",
    "crew task",
    "init repo",
    "packages",
    "packages install",
    "push",
    "remove skills a",
    "roles init",
    "run --setup",
    "run --trust-project",
    "session push",
    "source add repo",
    "source remove a",
    "source update",
    "undo",
    "uninstall",
    "workflow resume id",
    "workflow start name",
];

#[test]
fn every_command_that_asks_takes_yes() {
    for line in ASKING {
        for flag in ["--yes", "-y"] {
            parse(&format!("{line} {flag}")).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
        assert!(answer(&format!("{line} --help")).to_string().contains("--yes"), "{line}");
    }
    let mut paths = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("engine/cli/commands")];
    let root = paths[0].clone();
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        let source = fs::read_to_string(&path).unwrap_or_default();
        if [".confirm(", ".ask(", "::ask(", ".ask_until(", "Confirm::by(", "Confirm::Ask("]
            .iter()
            .any(|it| source.contains(it))
        {
            let module = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap());
            let name = module.file_stem().unwrap();
            assert!(
                name == "tests" || ASKING.iter().any(|line| name == command_of(line)),
                "{} asks",
                path.display()
            );
        }
    }
}

#[test]
fn wrong_usage_goes_to_stderr_and_help_does_not() {
    for line in [
        "nope",
        "list nope",
        "roles set",
        "",
        "completions csh",
        "run task --yes",
        "run --setup --trust-project",
    ] {
        assert!(answer(line).use_stderr(), "{line}");
    }
    assert_eq!(answer("--version").kind(), ErrorKind::DisplayVersion);
    assert!(!answer("recall --help").use_stderr());
    assert!(answer("completions csh").to_string().contains("possible values"));
}

#[test]
fn a_query_may_hold_words_that_look_like_flags_or_commands() {
    for line in ["recall git push --force", "recall status page", "-C recall recall rm -rf"] {
        assert!(matches!(parse(line).unwrap().command, Command::Recall(_)), "{line}");
    }
    assert!(parse("recall git --force --json").unwrap().global.json);
    assert!(answer("recall status --force").use_stderr());
}

#[test]
fn each_shell_gets_a_script_without_the_commands_that_only_tools_call() {
    let home = tempfile::tempdir().unwrap();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(home.path(), &format!("completions {shell}"));
        assert!(script.contains("detailed-exitcode"), "{shell}");
        assert!(!script.contains("hook-dispatch") && !script.contains("mcp-launch"), "{shell}");
    }
    assert!(run(home.path(), "completions bash --json").contains("no JSON form"));
    assert!(!home.path().join(".teamai").exists());
}

#[test]
fn man_prints_one_page_or_writes_them_all() {
    let folder = tempfile::tempdir().unwrap();
    let (home, page) =
        (folder.path(), |name| fs::read_to_string(folder.path().join("man1").join(name)));
    assert!(run(home, "man --out man1 --dry-run").contains("Would write"));
    assert!(!home.join("man1").exists());
    assert!(run(home, "man --out man1").contains("man pages to ~"));
    assert_eq!(run(home, "man"), page("teamai.1").unwrap());
    assert!(page("teamai-skill-exclude-add.1").unwrap().contains("Stop receiving"));
    assert!(page("teamai-hook-dispatch.1").is_err());
    fs::write(home.join("taken"), "").unwrap();
    let failure = run(home, "man --out taken");
    assert!(failure.starts_with("✖ cannot write") && failure.contains("taken"), "{failure}");
}

#[test]
fn without_a_team_each_report_says_so_and_a_pull_writes_nothing() {
    let home = tempfile::tempdir().unwrap();
    for line in [
        "status",
        "status --all",
        "list",
        "why deploy",
        "graph",
        "roles",
        "projects",
        "tags",
        "skill",
        "skill show deploy",
        "skill exclude",
        "hooks",
        "mcp",
    ] {
        assert!(run(home.path(), line).starts_with("✖ no team is set up here"), "{line}");
    }
    assert!(run(home.path(), "pull").starts_with("ℹ No team is set up here"));
    assert!(!home.path().join(".teamai").exists());
}
