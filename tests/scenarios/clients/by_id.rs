//! A real program by its id, for the scenarios that need its transcript.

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
