//! The scenarios' team, member and model, for the tests of a crate. They start no `teamai`.

#![allow(dead_code, unused_imports, reason = "each crate uses only a part")]

#[path = "../scenarios/support/agent.rs"]
pub(crate) mod agent;
#[path = "../scenarios/support/member.rs"]
mod member;
#[path = "../scenarios/support/model.rs"]
pub(crate) mod model;
#[path = "../scenarios/support/output.rs"]
mod output;
mod report;
#[path = "../scenarios/support/team.rs"]
mod team;
#[path = "../scenarios/support/tree.rs"]
mod tree;
#[path = "../scenarios/support/wait.rs"]
mod wait;

use teamai_agent::Setup;
use teamai_base::Machine;
use teamai_core::{Fetched, Install, Network, Remote};
use teamai_setup::Joining;

pub(crate) use member::{Member, clients};
pub(crate) use output::Output;
pub(crate) use report::{Report, Seen};
pub(crate) use team::{Team, skill};
pub(crate) use tree::{Tree, assert_same};
pub(crate) use wait::{eventually, lives};

impl Member {
    pub(crate) fn machine(&self) -> Machine {
        let (command, text) =
            (self.program("env"), |it: &std::ffi::OsStr| it.to_str().unwrap().to_owned());
        let variables = command.get_envs().map(|(name, value)| (text(name), text(value.unwrap())));
        Machine { home: self.home.clone(), cwd: self.cwd.clone(), variables: variables.collect() }
    }

    /// Joins and fetches, and applies nothing: in the user scope at home, and elsewhere as a workspace.
    pub(crate) fn joined(self) -> Self {
        let machine = self.machine();
        let remote = Remote::parse(&self.remote, &machine).unwrap();
        let joining = Joining::start(&machine, &remote, self.cwd != self.home, false).unwrap();
        joining.save(&machine).unwrap();
        self.fetch();
        self
    }

    pub(crate) fn fetch(&self) {
        let machine = self.machine();
        let fetched = Install::find(&machine).unwrap().fetch(&machine, Network::Unattended);
        assert!(!matches!(fetched.unwrap(), Fetched::Failed(_)));
    }

    pub(crate) fn setup(&self) -> Setup {
        Setup::load(&self.machine(), None).unwrap()
    }
}
