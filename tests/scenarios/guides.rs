//! Runs the pages of docs/guides as a reader would, in one shell each.
//!
//! A `console` block holds commands after `$ `, each followed by some of the lines that it prints, in
//! order. `…` stands for any text. A command must succeed, unless it ends with `# exits 1`. Any other
//! block is a file, whose path is in backticks just before the colon that introduces it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::Team;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Encloses each step's exit code in the shell's output.
const SEPARATOR: char = '\u{1e}';

/// Shell text to run, and the lines that the page shows for it.
struct Step {
    script: String,
    shown: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let pieces: Vec<&str> = page.split("```").collect();
    for pair in pieces.chunks_exact(2) {
        let (language, block) = pair[1].split_once('\n').unwrap();
        if language != "console" {
            let before = pair[0].trim_end().strip_suffix("`:").expect("a path before each file");
            let path = before.rsplit('`').next().unwrap();
            let script =
                format!("mkdir -p \"$(dirname {path})\" && cat > {path} <<'END'\n{block}END");
            steps.push(Step { script, shown: Vec::new() });
            continue;
        }
        for line in block.lines().filter(|line| !line.is_empty()) {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push(Step { script: command.into(), shown: Vec::new() }),
                None => steps.last_mut().unwrap().shown.push(line.into()),
            }
        }
    }
    steps
}

/// Whether a printed line is the one that the page shows. The width of columns does not count.
fn matches(shown: &str, printed: &str) -> bool {
    let [shown, printed] =
        [shown, printed].map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    match shown.split_once('…') {
        Some((start, end)) => printed.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => shown == printed,
    }
}

/// Follows a guide in a new home with Claude Code and Codex. The team's remote is the placeholder host.
fn follow(guide: &str, team: &Team) {
    let page = fs::read_to_string(format!("{ROOT}/docs/guides/{guide}.md")).unwrap();
    let steps = steps(&page);
    assert!(steps.iter().any(|step| !step.shown.is_empty()), "{guide}.md shows no output");

    let programs = Path::new(env!("CARGO_BIN_EXE_teamai")).parent().unwrap();
    let member = team.member(&["claude", "codex"]).with_first_on_path(programs);
    let member = member.with("GIT_ALLOW_PROTOCOL", "file");
    member.write(
        "~/.gitconfig",
        format!(
            "[user]\nname = ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n\
             [url \"{}\"]\ninsteadOf = git@example.com:acme/team.git\n",
            member.remote
        ),
    );

    let report = format!("printf '{SEPARATOR}%s{SEPARATOR}' $?");
    let lines: Vec<_> = steps.iter().map(|step| format!("{}\n{report}\n", step.script)).collect();
    let mut shell = member.program("sh");
    shell.args(["-c", &format!("exec 2>&1\n{}", lines.concat())]);
    let screen = member.finish(shell, None).ok().to_string();

    let mut pieces = screen.split(SEPARATOR);
    for Step { script, shown } in &steps {
        let (printed, code) = (pieces.next().unwrap(), pieces.next().unwrap());
        let expected = script.split_once("# exits ").map_or("0", |(_, code)| code);
        assert_eq!(code, expected, "{guide}.md: $ {script}\n{printed}");
        let mut rest = printed.lines();
        for line in shown {
            let found = rest.any(|printed| matches(line, printed));
            assert!(found, "{guide}.md: $ {script}\ndoes not print {line:?}, but:\n{printed}");
        }
    }
}

fn example_team() -> Team {
    let team = Team::empty();
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(format!("{ROOT}/docs/example-team/.")).arg(&team.work);
    assert!(copy.status().unwrap().success());
    team.push();
    team
}

#[test]
fn a_leads_first_hour() {
    follow("lead", &Team::empty());
}

#[test]
fn a_members_first_five_minutes() {
    follow("member", &example_team());
}

#[test]
fn reviewing_a_plan() {
    follow("reviewing", &example_team());
}
