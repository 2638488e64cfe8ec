mod switch;

use self::switch::Switch;
use super::Context;
use crate::Outcome;

/// Turn the recall agent on or off
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Give your tools the recall agent and its rule, whatever the team's default is
    Enable,
    /// Take them out of your tools
    Disable,
    /// Say whether recall is on, which setting decided, and which tools have the agent
    Status,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let switch = match args.command {
        Command::Enable => Switch::Enable,
        Command::Disable => Switch::Disable,
        Command::Status => Switch::Status,
    };
    switch::run(switch, context)
}
