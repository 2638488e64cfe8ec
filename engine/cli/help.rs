//! The groups of `teamai --help`, and each command's examples.

use clap::Command;

use crate::ui::HEADING;

/// Each group's heading and examples. An example starts with its command, and so places it.
pub(crate) const GROUPS: &[(&str, &[&str])] = &[
    (
        "Every day",
        &[
            "pull",
            "status",
            "recall \"api timeout\" --type learnings",
            "push skill.deploy",
            "contribute --file notes.md --title \"Retry on a 409\"",
            "list skills",
            "why rule.api-errors",
            "doctor --offline",
        ],
    ),
    (
        "Set up and change this machine",
        &[
            "init acme/team-repo --role backend",
            "plan --out plan.json",
            "plan --base main --format markdown",
            "apply",
            "apply --replace skill.deploy",
            "approve --dry-run",
            "undo",
            "history",
            "tools claude",
            "uninstall --agent cursor",
            "demo",
        ],
    ),
    (
        "Choose what you receive",
        &[
            "roles set backend --add frontend",
            "projects set checkout",
            "tags subscribe testing",
            "exclude mcp.tickets",
            "skill show deploy",
            "env set TICKETS_TOKEN",
            "env exec -- make test",
            "hooks list",
            "mcp list",
            "models switch gateway --agent claude",
            "packages list",
        ],
    ),
    (
        "Maintain the team (leads and reviewers)",
        &[
            "import --from claude --into team-repo",
            "validate --format github",
            "review --branch add-deploy-skill",
            "remove skills old-deploy",
            "drafts discard env/env.yaml",
            "source add acme/shared-skills --skill deploy",
            "members",
            "stats",
            "graph --format mermaid",
            "schema hooks",
        ],
    ),
    (
        "Run agents",
        &[
            "run \"Explain src/main.rs\" --permission-mode read-only",
            "chat --provider ollama",
            "runs list --limit 5",
            "daily \"Add a search page\"",
            "memory add \"Staging is reset every night\"",
            "skills check",
            "workflow start triage --input issue=42",
            "crew \"Add a search page\" --dry-run",
            "session push --limit 1 --dry-run",
            "score --drain",
        ],
    ),
    ("Shell and manual", &["completions zsh", "man --out ~/.local/share/man/man1"]),
];

/// The command of an example.
pub(crate) fn command_of(example: &str) -> &str {
    example.split(' ').next().unwrap_or(example)
}

/// Adds the groups and the examples to the command tree. Only help needs them.
pub(crate) fn documented(tree: Command) -> Command {
    let groups = GROUPS.iter().map(|(heading, examples)| {
        format!("{HEADING}{heading}:{HEADING:#}\n{}\n", listing(&tree, examples))
    });
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\
         {HEADING}Global options:{HEADING:#}\n{{options}}{{after-help}}",
        groups.collect::<String>()
    );
    tree.help_template(template).mut_subcommands(with_examples)
}

/// The commands of one group, as clap lists them: it has no groups of its own.
fn listing(tree: &Command, examples: &[&'static str]) -> String {
    let mut names: Vec<&str> = examples.iter().map(|example| command_of(example)).collect();
    names.dedup();
    let entry =
        |name| Some(Command::new(name).about(tree.find_subcommand(name)?.get_about()?.clone()));
    let group = Command::new("").subcommands(names.into_iter().filter_map(entry));
    let mut group = group.disable_help_subcommand(true).help_template("{subcommands}");
    group.render_help().ansi().to_string()
}

fn with_examples(command: Command) -> Command {
    let all = GROUPS.iter().flat_map(|(_, examples)| *examples);
    let own = all.filter(|example| command_of(example) == command.get_name());
    let lines: String = own.map(|example| format!("\n  teamai {example}")).collect();
    if lines.is_empty() {
        return command;
    }
    let notes = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
    command.after_help(format!("{notes}{HEADING}Examples:{HEADING:#}{lines}"))
}
