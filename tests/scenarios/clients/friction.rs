//! The reminder to contribute, from the real Claude Code's own transcript.

use super::programs::Client;
use super::{Turn, client};
use crate::support::Team;

#[test]
#[ignore = "needs tests/clients/install"]
fn claude_shows_the_reminder_and_stops() {
    let claude = client("claude");
    let command = format!("{} --output-format stream-json --verbose", claude.command).leak();
    let claude = Client { command, ..*claude };
    let team = Team::with(&[("permissions/permissions.yaml", "deny: ['Bash(mkdir *)']\n")]);
    let member = team.member(&["claude"]).joined().in_project("app");
    member.write("note.md", "Learnt.\n");
    let turn = |commands: &[&str]| {
        let calls: Vec<_> = commands.iter().map(|command| (claude.shell)(command)).collect();
        let turn = Turn::run(&member, &claude, "hi", &calls);
        assert_eq!(turn.count("had friction"), 0, "the model was asked to go on");
        turn.printed
    };
    turn(&["ls gone", "true"]).omits("had friction");
    turn(&["ls a", "ls b", "ls c", "mkdir d"]).says("(1 denied tool call, 3 tool errors)");
    turn(&["mkdir d", "teamai contribute --file note.md"]).says("Published").omits("had friction");
}
