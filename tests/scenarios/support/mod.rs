//! A team repo and its members, in a temporary folder.

mod gitea;
mod member;
pub(crate) mod model;
mod output;
mod team;
mod tree;

pub(crate) use gitea::Gitea;
pub(crate) use member::{Member, TOOLS};
pub(crate) use output::Output;
pub(crate) use team::{Team, skill};
pub(crate) use tree::{Node, Tree, assert_same, changed_files};

/// Waits for work in the background. The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, done: impl Fn() -> bool) {
    for _ in 0..3000 {
        if done() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("{what} never happened");
}
