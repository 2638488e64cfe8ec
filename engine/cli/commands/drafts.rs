//! `teamai drafts`: lists and discards drafts. Commands that edit a draft report through here.

use teamai_publish::{Draft, Drafts, FileEdit};
use teamai_schemas::printable;

use crate::prelude::*;

/// Show or discard your edits of team files that the team does not have yet
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each draft as a diff
    List,
    /// Drop drafts, and the edits in them
    Discard {
        /// Files of the team repo, such as env/env.yaml
        #[arg(required_unless_present = "all")]
        paths: Vec<String>,
        /// Drop every draft
        #[arg(long, conflicts_with = "paths")]
        all: bool,
    },
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    let (ui, install) = (context.ui, context.install()?);
    let mut drafts = Drafts::of(&install).list()?;
    if let Some(Command::Discard { paths, all }) = command {
        let drafted = |path: &&String| drafts.iter().any(|draft| draft.path == **path);
        if let Some(path) = paths.iter().find(|path| !drafted(path)) {
            let message = format!("you have no draft of {path}");
            return Err(Error::failed(message, "`teamai drafts` lists those that you have."));
        }
        drafts.retain(|draft| *all || paths.contains(&draft.path));
        if !context.dry_run {
            let paths: Vec<&str> = drafts.iter().map(|draft| draft.path.as_str()).collect();
            Drafts::of(&install).discard(&paths)?;
        }
    }
    if ui.json {
        let entry =
            |it: &Draft| extended(as_json(it), json!({"diff": diff(&it.base, &it.content)}));
        return context.finish(json!({"drafts": drafts.iter().map(entry).collect::<Vec<_>>()}));
    }
    for draft in &drafts {
        ui.title(label(draft));
        ui.print(&printable(&diff(&draft.base, &draft.content)));
    }
    match (command, context.dry_run) {
        _ if drafts.is_empty() => ui.done("You have no drafts"),
        (Some(Command::Discard { .. }), true) => ui.info("Dry run: nothing was dropped."),
        (Some(Command::Discard { .. }), false) => ui.done("Discarded"),
        _ => ui.info("`teamai push` proposes them. `teamai drafts discard PATH` drops one."),
    }
    Ok(Exit::Done)
}

fn diff(before: &Option<Vec<u8>>, after: &Option<Vec<u8>>) -> String {
    teamai_plans::diff(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default())
}

fn label(draft: &Draft) -> String {
    match (&draft.conflict, &draft.content) {
        (Some(what), _) => format!("{} (conflict: the team changed {what} too)", draft.path),
        (None, None) => format!("{} (deleted)", draft.path),
        (None, Some(_)) => draft.path.clone(),
    }
}

/// The member's drafts, or none after printing why they cannot be read.
pub(super) fn listed(install: &Install, context: &Context<'_>) -> Vec<Draft> {
    Drafts::of(install).list().inspect_err(|error| context.ui.error(error)).unwrap_or_default()
}

pub(super) fn as_json(draft: &Draft) -> Value {
    json!({"path": draft.path, "conflict": draft.conflict})
}

pub(super) fn in_words(drafts: &[Draft]) -> String {
    drafts.iter().map(label).collect::<Vec<_>>().join(", ")
}

pub(super) fn warn_on_leaving(install: &Install, context: &Context<'_>) {
    let drafts = listed(install, context);
    if !drafts.is_empty() {
        context.ui.warn(format!(
            "The team does not have your drafts of {}. They stay in {}, and return if you join again.",
            in_words(&drafts),
            context.ui.path(&Drafts::of(install).file())
        ));
    }
}

pub(super) fn edit_as_json(edited: &FileEdit) -> Value {
    json!({
        "path": edited.path,
        "changed": edited.before != edited.after,
        "file": edited.in_checkout,
        "diff": diff(&edited.before, &edited.after),
    })
}

/// Says what an edit did. `what` is such as "Added env.API_URL".
pub(super) fn report(edited: &FileEdit, what: &str, context: &Context<'_>) -> Outcome {
    let (ui, path) = (context.ui, &edited.path);
    if ui.json {
        return context.finish(edit_as_json(edited));
    }
    if edited.before == edited.after {
        ui.done(format!("{path} already says so"));
    } else if context.dry_run {
        ui.title(path);
        ui.print(&printable(&diff(&edited.before, &edited.after)));
        ui.info("Dry run: nothing was changed.");
    } else if let Some(file) = &edited.in_checkout {
        ui.done(format!("{what} in {}", ui.path(file)));
        ui.info("Commit it, or run `teamai push`, to share it.");
    } else {
        ui.done(format!("{what} in your draft of {path}"));
        ui.info("`teamai push` proposes it. It takes effect once the team has merged it.");
    }
    Ok(Exit::Done)
}
