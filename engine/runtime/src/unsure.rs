//! Refuses a tool call that cannot be judged, where denies are in force. Where none is, a fault of
//! teamai's blocks nothing.

use crate::process::Output;
use crate::run::Outcome;
use crate::stdin::LARGEST;

/// Why a call cannot be judged.
#[derive(Clone, Copy)]
pub(crate) enum Doubt<'a> {
    /// What is wrong with which file of the applied state.
    State(&'a str),
    /// What arrived in place of a tool call.
    Payload(&'a [u8]),
    Panic,
}

impl Doubt<'_> {
    /// The answer of a hook that blocks.
    pub(crate) fn refusal(self) -> Outcome<'static> {
        const ASK: &str = "ask the member to run `teamai pull` in a terminal";
        let again = || format!("Try again. If that fails, {ASK}, and then `teamai doctor`.");
        let (why, fix) = match self {
            Doubt::State(why) => (why, format!("To mend it, {ASK}, in this folder.")),
            Doubt::Payload(input) if input.len() >= LARGEST => {
                ("it is larger than 64 MiB", format!("Make it smaller. {}", again()))
            }
            Doubt::Payload(_) => ("it arrived late, cut short or without a tool's name", again()),
            Doubt::Panic => ("teamai met a fault of its own", again()),
        };
        let stderr =
            format!("teamai cannot check this call against the team's denies: {why}. {fix}\n");
        Outcome { id: "permissions", result: Ok(Output { code: 2, stdout: String::new(), stderr }) }
    }
}
