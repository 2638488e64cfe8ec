//! Sends what has waited on this machine for the remote to be in reach.

use teamai_knowledge::{Credit, LearningQueue, SendOutcome};

use crate::prelude::*;

/// The last step of a pull or an apply. Nothing here fails the command: what is not sent waits.
pub(crate) fn send_waiting(context: &Context<'_>, install: &Install, offline: bool) {
    if context.dry_run {
        return;
    }
    let inherited = install.inherited(context.machine).ok().flatten();
    for install in [install].into_iter().chain(&inherited) {
        if let Err(error) = LearningQueue::of(install).take_over() {
            context.ui.warn(format!("An unpublished learning stays where it is: {error}"));
        }
        if !offline && install.reached_remote() {
            // One line for each thing that is sent.
            send_learnings(context, install);
            send_credit(context, install);
            teamai_setup::update_member(install, context.machine, context.ui.network());
        }
    }
}

fn send_credit(context: &Context<'_>, install: &Install) {
    match Credit::of(context.machine, install).send(context.ui.network()) {
        Ok(()) => {}
        Err(Error::Failed { message, help, .. }) => context.ui.warn(format!("{message}. {help}")),
        Err(error) => context.ui.warn(format!("Your votes wait for the next pull: {error}")),
    }
}

fn send_learnings(context: &Context<'_>, install: &Install) {
    let queue = LearningQueue::of(install);
    let posted = queue.send(context.machine, context.ui.network());
    report_queue(context, &posted, None);
    if let Some(why) = &posted.failed {
        context.ui.warn(format!(
            "Cannot publish your learnings ({why}). They wait in {} for the next pull.",
            context.ui.path(queue.folder())
        ));
    }
}

/// Names what was sent or held, apart from the learning `known`.
pub(crate) fn report_queue(context: &Context<'_>, posted: &SendOutcome, known: Option<&str>) {
    for name in posted.published.iter().filter(|name| Some(name.as_str()) != known) {
        context.ui.info(format!("Published learnings/{name}, which was waiting"));
    }
    for problem in &posted.held {
        let problem_text = context.ui.prose(&problem.to_string());
        context.ui.warn(format!("Not published: {problem_text}; {}", problem.help));
    }
}

pub(crate) fn warn_of_unpublished(context: &Context<'_>, install: &Install) {
    let waiting = LearningQueue::of(install).waiting();
    for path in &waiting {
        context.ui.warn(format!("The team does not have your learning {}", context.ui.path(path)));
    }
    if !waiting.is_empty() {
        context.ui.info("Unpublished learnings stay there. `teamai pull` sends them, before you leave or once you have joined again.");
    }
}
