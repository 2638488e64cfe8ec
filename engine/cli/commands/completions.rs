//! `teamai completions`: prints a shell's completion script.

use clap_complete::Shell;

use super::public_tree;
use crate::prelude::*;

/// Print a shell's completion script
///
/// To try it in bash, run `source <(teamai completions bash)`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell that will load it
    #[arg(value_enum)]
    shell: Shell,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    if context.ui.json {
        return Err(Error::failed("`completions` has no JSON form", "Leave out --json."));
    }
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut public_tree(), "teamai", &mut script);
    context.ui.print_exactly(&teamai_secrets::decode(&script).0);
    Ok(Exit::Done)
}
