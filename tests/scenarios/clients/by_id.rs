//! A real program by its id, for the scenarios that need its transcript.

use super::programs::Client;
use super::{Turn, client};
use crate::support::Member;

pub(crate) fn configure(member: &Member, id: &str) {
    (client(id).configure)(member);
}

/// One turn, in which the model runs these shell commands.
pub(crate) fn shell_turn(member: &Member, id: &str, prompt: &str, commands: &[&str]) {
    let calls: Vec<_> = commands.iter().map(|command| (client(id).shell)(command)).collect();
    Turn::run(member, client(id), prompt, &calls);
}

/// Runs a script whose commands may start the program. Gives how often the model was sent `text`.
pub(crate) fn script(member: &Member, id: &str, script: &str, text: &str) -> usize {
    // A token, and no key, so that the built-in agent has no model.
    let command = format!(
        "export ANTHROPIC_BASE_URL=$URL ANTHROPIC_AUTH_TOKEN=dummy MOCK_KEY=dummy \
         CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 OPENCODE_DISABLE_MODELS_FETCH=1 \
         OPENCODE_DISABLE_AUTOUPDATE=1 npm_config_offline=true\n{script}"
    );
    Turn::run(member, &Client { command: command.leak(), ..*client(id) }, "", &[]).count(text)
}
