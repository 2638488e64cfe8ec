//! `teamai man`: generates the man pages.

use std::path::PathBuf;

use clap_mangen::Man;

use super::{descendants, public_tree};
use crate::prelude::*;

/// Print the man page teamai(1), or write a page for each command into a folder
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write every page into this folder, such as ~/.local/share/man/man1
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (ui, tree) = (context.ui, public_tree());
    if ui.json {
        return Err(Error::failed("`man` has no JSON form", "Leave out --json."));
    }
    let Some(out) = &args.out else {
        ui.print_exactly(&page(&tree).1);
        return Ok(Exit::Done);
    };
    let (folder, commands) = (context.machine.cwd.join(out), descendants(&tree));
    for (name, text) in commands.iter().copied().map(page) {
        context.write(&folder.join(name), text)?;
    }
    let verb = if context.dry_run { "Would write" } else { "Wrote" };
    ui.done(format!("{verb} {} man pages to {}", commands.len(), ui.path(&folder)));
    Ok(Exit::Done)
}

/// Its file name, and its roff.
fn page(command: &clap::Command) -> (String, String) {
    let source = concat!("teamai ", env!("CARGO_PKG_VERSION"));
    // An empty date would be left out, and the fields after it would each move up a place.
    let page = Man::new(command.clone()).date(r#""""#).source(source).manual("teamai manual");
    let mut roff = Vec::new();
    // Writing to memory cannot fail.
    let _ = page.render(&mut roff);
    (page.get_filename(), teamai_secrets::decode(&roff).0.into_owned())
}
