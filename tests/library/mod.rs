//! A team and its members, for the tests of the crates above the kernel. A member calls the library
//! where one of `tests/scenarios` would start the binary.
// Each crate's tests use a part of this.
#![allow(dead_code, unused_imports)]

mod member;
#[path = "../scenarios/support/team.rs"]
mod team;

use std::fmt::Display;
use std::process::Command;

pub(crate) use self::member::Member;
pub(crate) use self::team::{Team, skill};

/// Runs the calling test in a process of its own, with a cleared environment and an empty home. The
/// library starts git, which would otherwise read the developer's configuration.
pub(crate) fn isolated(test: impl FnOnce()) {
    const INSIDE: &str = "TEAMAI_TEST_IS_ISOLATED";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let (home, thread) = (tempfile::tempdir().unwrap(), std::thread::current());
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread.name().unwrap()]).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path());
    // With these, insta finds its snapshots without cargo, and can be told to write them.
    command.envs(std::env::vars().filter(|(name, _)| name.starts_with("INSTA_")));
    command.env("INSTA_WORKSPACE_ROOT", concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let output = command.env("GIT_CONFIG_NOSYSTEM", "1").env(INSIDE, "1").output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}

/// Checks on a report or an error, as text.
pub(crate) trait Says: Display + Sized {
    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.to_string().contains(text), "no {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    fn omits(self, text: &str) -> Self {
        assert!(!self.to_string().contains(text), "{text:?} in:\n{self}");
        self
    }
}

impl<T: Display> Says for T {}
