//! `teamai recall`: searches the team's knowledge, or runs one of its subcommands.

mod feedback;
mod switch;

use std::ffi::OsString;

use teamai_knowledge::Knowledge;
use teamai_recall::Index;

use crate::prelude::*;
use crate::search;

/// Search the team's skills, learnings, docs, rules and wiki
#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    search: search::SearchArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Give your tools the recall agent and its rule, whatever the team's default is
    Enable,
    /// Take them out of your tools
    Disable,
    /// Say whether recall is on, which setting decided, and which tools have the agent
    Status,
    /// Vote for or against a document
    Feedback(feedback::Args),
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let has_options = args.search.has_options();
    let search_for = |word| search::run(&args.search.for_word(word), context);
    match &args.command {
        None => search::run(&args.search, context),
        Some(Command::Feedback(vote)) => feedback::run(vote, context),
        // An agent that searches for "disable" must not turn recall off.
        Some(Command::Enable) if has_options => search_for("enable"),
        Some(Command::Disable) if has_options => search_for("disable"),
        Some(Command::Status) if has_options => search_for("status"),
        Some(Command::Enable) => switch::set(true, context),
        Some(Command::Disable) => switch::set(false, context),
        Some(Command::Status) => switch::status(context),
    }
}

/// Refreshes the index after a pull that no one waits for. An agent's search may run in a sandbox, where it cannot
/// write the index. A search reports whatever goes wrong here.
pub(super) fn prepare(machine: &Machine, install: &Install, is_on: bool) {
    if let Ok(knowledge) = Knowledge::of(machine, install) {
        let index = Index::of(&knowledge);
        let _ = (is_on || index.exists()).then(|| index.refresh());
    }
}

/// For a command line that did not parse. If it is a query with words that look like flags or a
/// subcommand, as in `recall git push --force` or `recall status page`, gives it with a space
/// before each of those.
pub(super) fn as_query(words: &[OsString], mut program: clap::Command) -> Option<Vec<OsString>> {
    let mut words: Vec<String> = words.iter().map(|word| word.to_string_lossy().into()).collect();
    let is_command = |at: &usize| words[at - 1] != "-C" && !words[*at].starts_with('-');
    let start = (1..words.len()).find(is_command).filter(|at| words[*at] == "recall")? + 1;
    program.build();
    let recall = program.find_subcommand("recall")?;
    if let [first, rest @ ..] = &mut words[start..]
        && recall.find_subcommand(&first).is_some()
    {
        rest.first().filter(|second| !second.starts_with('-'))?;
        first.insert(0, ' ');
    }
    let is_flag = |word: &str| {
        let name = word.split('=').next().unwrap_or_default();
        recall.get_arguments().any(|flag| {
            flag.get_long().is_some_and(|long| name == format!("--{long}"))
                || flag.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    let flaglike = words[start..].iter_mut().take_while(|word| *word != "--");
    flaglike.filter(|word| word.starts_with('-') && !is_flag(word)).for_each(|w| w.insert(0, ' '));
    Some(words.into_iter().map(OsString::from).collect())
}
