//! `teamai memory`: adds, lists and searches the built-in agent's memories.

use teamai_agent::{Memories, Memory, MemoryTier, Setup};

use crate::agent::Root;
use crate::prelude::*;

/// Save facts for the built-in agent to use in related tasks
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a memory to the project, to be committed
    Add {
        /// One fact, in a sentence or two
        #[arg(required = true)]
        text: Vec<String>,
        /// A further word to find it by. Repeat it, or use commas
        #[arg(long, value_name = "TAG", value_delimiter = ',')]
        tag: Vec<String>,
        /// Keep it for yourself, in every project
        #[arg(long)]
        personal: bool,
        #[command(flatten)]
        root: Root,
    },
    /// List the project's memories, yours and the agent's own
    List(Root),
    /// Find memories, the best first
    Search {
        /// Words, or a task
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        root: Root,
    },
    /// Print a memory, and where it is kept
    Show {
        /// Its id, or the start of that
        id: String,
        #[command(flatten)]
        root: Root,
    },
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let load = |root: &Root| root.load(context.machine);
    match command.unwrap_or(&Command::List(Root::default())) {
        Command::Add { text, tag, personal, root } => {
            let tier = if *personal { MemoryTier::Personal } else { MemoryTier::Project };
            let setup = &load(root)?;
            add(setup, &Memory::new(setup, tier, &text.join(" "), tag)?, context)
        }
        Command::Search { words, root } => list(&load(root)?, Some(&words.join(" ")), context),
        Command::Show { id, root } => show(&load(root)?, id, context),
        Command::List(root) => list(&load(root)?, None, context),
    }
}

/// What follows `/memory`: nothing, `add TEXT`, or words to search for.
pub(super) fn in_chat(setup: &Setup, words: &str, context: &Context<'_>) -> Outcome {
    let words = words.trim();
    match words.split_once(char::is_whitespace).unwrap_or((words, "")) {
        ("" | "list", "") => list(setup, None, context),
        ("add", text) => add(setup, &Memory::new(setup, MemoryTier::Project, text, &[])?, context),
        ("search", words) => list(setup, Some(words), context),
        _ => list(setup, Some(words), context),
    }
}

fn add(setup: &Setup, memory: &Memory, context: &Context<'_>) -> Outcome {
    let (ui, tier) = (context.ui, memory.tier);
    let is_new = match context.dry_run {
        true => Memories::read(setup).memories.iter().all(|other| other.id != memory.id),
        false => memory.save()?,
    };
    if ui.json {
        return context
            .finish(json!({"memory": memory, "new": is_new, "dry_run": context.dry_run}));
    }
    let (id, path) = (&memory.id, ui.path(&memory.path));
    let to_share = if tier == MemoryTier::Project { " Commit its folder to share it." } else { "" };
    match (is_new, context.dry_run) {
        (false, _) => ui.line(format!("That is in {path} already.")),
        (true, true) => ui.line(format!("Would add {id} to {path}.")),
        (true, false) => ui.done(format!("Added {id} to {path}.{to_share}")),
    }
    Ok(Exit::Done)
}

fn read(setup: &Setup, context: &Context<'_>) -> Memories {
    let all = Memories::read(setup);
    all.warnings.iter().for_each(|warning| context.ui.warn(context.ui.prose(warning)));
    all
}

fn list(setup: &Setup, words: Option<&str>, context: &Context<'_>) -> Outcome {
    let (ui, all) = (context.ui, read(setup, context));
    let found = words.map_or_else(|| all.memories.iter().collect(), |words| all.search(words));
    let row = |it: &&Memory| cells(&[&it.id, &it.tier, &it.tags.join(","), &it.text]);
    match (all.memories.is_empty(), found.is_empty()) {
        _ if ui.json => ui.print_report(json!({"memories": found, "warnings": all.warnings}))?,
        (true, _) => ui.line("No memories yet. Add one with `teamai memory add \"TEXT\"`."),
        (_, true) => ui.line("No memory matches. `teamai memory list` shows them all."),
        _ => ui.table(found.iter().map(row)),
    }
    Ok(Exit::Done)
}

fn show(setup: &Setup, id: &str, context: &Context<'_>) -> Outcome {
    let (ui, all) = (context.ui, read(setup, context));
    let found: Vec<&Memory> = all.memories.iter().filter(|it| it.id.starts_with(id)).collect();
    let help = "`teamai memory list` shows their ids.";
    let memory = match found[..] {
        [memory] => memory,
        [] => return Err(Error::failed(format!("there is no memory `{id}`"), help)),
        _ => return Err(Error::failed(format!("`{id}` fits {} memories", found.len()), help)),
    };
    if ui.json {
        return context.finish(json!({"memory": memory}));
    }
    ui.title(format!("{} ({})", memory.id, memory.tier));
    ui.line(format!("In {}", ui.path(&memory.path)));
    memory.created_at.iter().for_each(|time| ui.line(format!("Added {time}")));
    ui.labelled("Tags: ", memory.tags.join(", "));
    ui.passage(&format!("\n{}", memory.text));
    Ok(Exit::Done)
}
