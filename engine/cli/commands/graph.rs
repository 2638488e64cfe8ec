//! `teamai graph`: prints the team's graph.

use clap::ValueEnum;
use teamai_core::Graph;

use crate::prelude::*;

/// Print the team's graph. What you do not receive is dashed
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Graphviz's language, or Mermaid's
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let install = context.install()?;
    let team = install.team()?.team;
    let graph = Graph::new(&team);
    let drawing = graph.draw(&install.select(context.machine, &graph, &team));
    match args.format {
        _ if context.ui.json => context.ui.print_report(&drawing)?,
        Format::Dot => context.ui.print(&drawing.dot()),
        Format::Mermaid => context.ui.print(&drawing.mermaid()),
    }
    Ok(context.errors(&team.problems))
}
