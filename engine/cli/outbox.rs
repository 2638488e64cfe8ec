//! Sends what has waited on this machine for the remote to be in reach.

use teamai_base::Error;
use teamai_core::{Credit, Install, Posted, Queue};

use crate::commands::Context;

impl Context<'_> {
    /// The last step of a pull or an apply. Nothing here fails the command: what is not sent waits.
    pub(crate) fn send_waiting(&self, install: &Install, offline: bool) {
        if self.dry_run {
            return;
        }
        let inherited = install.inherited(self.machine).ok().flatten();
        for install in [install].into_iter().chain(&inherited) {
            if let Err(error) = Queue::of(install).take_over() {
                self.ui.warn(format!("An unpublished learning stays where it is: {error}"));
            }
            if !offline && install.reached_remote() {
                // One line for each thing that is sent.
                self.send_learnings(install);
                self.send_credit(install);
            }
        }
    }

    fn send_credit(&self, install: &Install) {
        match Credit::of(self.machine, install).send(self.ui.network()) {
            Ok(()) => {}
            Err(Error::Failed { message, help, .. }) => self.ui.warn(format!("{message}. {help}")),
            Err(error) => self.ui.warn(format!("Your votes wait for the next pull: {error}")),
        }
    }

    fn send_learnings(&self, install: &Install) {
        let queue = Queue::of(install);
        let posted = queue.send(self.machine, self.ui.network());
        self.tell_of_queue(&posted, None);
        if let Some(why) = &posted.failed {
            self.ui.warn(format!(
                "Cannot publish your learnings ({why}). They wait in {} for the next pull.",
                self.ui.path(queue.folder())
            ));
        }
    }

    /// Names what was sent or held, apart from the learning `known`.
    pub(crate) fn tell_of_queue(&self, posted: &Posted, known: Option<&str>) {
        for name in posted.published.iter().filter(|name| Some(name.as_str()) != known) {
            self.ui.info(format!("Published learnings/{name}, which was waiting"));
        }
        for problem in &posted.held {
            let problem_text = self.ui.prose(&problem.to_string());
            self.ui.warn(format!("Not published: {problem_text}; {}", problem.help));
        }
    }

    pub(crate) fn warn_of_unpublished(&self, install: &Install) {
        let waiting = Queue::of(install).waiting();
        for path in &waiting {
            self.ui.warn(format!("The team does not have your learning {}", self.ui.path(path)));
        }
        if !waiting.is_empty() {
            self.ui.info("Unpublished learnings stay there. `teamai pull` sends them, before you leave or once you have joined again.");
        }
    }
}
