//! Tells whether a step with no workspace changed the checkout. Nothing is put back: the change may
//! be the member's own.

use std::collections::BTreeSet;
use std::fs;

use teamai_agent::Setup;
use teamai_core::Git;
use teamai_schemas::listed;

use crate::workflow::stop::Stop;

/// Each path that git lists, and `HEAD`, with all that can be told of it without reading it.
pub(super) struct CheckoutState(BTreeSet<(String, String)>);

impl CheckoutState {
    /// `None` outside a checkout. A home under git is none, since every tool writes there.
    pub(super) fn of(setup: &Setup) -> Option<Self> {
        let root = setup.root();
        if root == setup.machine().home || !root.join(".git").exists() {
            return None;
        }
        let git = || Git::in_folder(root).env("GIT_OPTIONAL_LOCKS", "0");
        let asked =
            ["-c", "core.fsmonitor=false", "status", "--porcelain", "-z", "--no-renames", "-uall"];
        let status = git().run(&asked).ok()?;
        let status = String::from_utf8_lossy(&status);
        let files = status.split_terminator('\0').filter_map(|line| {
            let (state, path) = line.split_at_checked(3)?;
            let found = fs::symlink_metadata(root.join(path)).ok();
            let stamp = found.map(|it| (it.len(), it.modified().ok(), it.permissions()));
            Some((path.to_owned(), format!("{state}{stamp:?}")))
        });
        let head = git().text(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]);
        Some(Self(files.chain([("HEAD".to_owned(), head.unwrap_or_default())]).collect()))
    }

    pub(super) fn check(&self, setup: &Setup) -> Result<(), Stop> {
        let now = Self::of(setup).map(|now| now.0).unwrap_or_default();
        let changed: BTreeSet<_> =
            self.0.symmetric_difference(&now).map(|(path, _)| path).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let message = format!("the checkout changed while the step ran: {}", listed(changed));
        let help = "It is left as it is. Give the step `workspace: new`, or have it write to $TEAMAI_RUN_DIR.";
        Err(Stop::failed("read_only_dirty", message, help))
    }
}
