//! Whether a pull at session start can reach the team. One that cannot log in tells no one.

use teamai_base::{CheckFailure, Machine};
use teamai_core::{Git, Install, Network};

use super::report::Diagnosis;

const TIMEOUT: (&str, &str) = ("TEAMAI_FETCH_TIMEOUT", "20");

pub(super) fn check(machine: &Machine, install: &Install, report: &mut Diagnosis) {
    let mut machine = machine.clone();
    machine.variables.entry(TIMEOUT.0.to_owned()).or_insert(TIMEOUT.1.to_owned());
    let remote = &install.remote;
    let folder = if install.clone.is_dir() { &install.clone } else { &install.data };
    let git = Git::towards(remote, folder, &machine, Network::Unattended);
    let answer = git.text(&["ls-remote", "--", remote.as_str(), "HEAD"]);

    let fault = |why: &String| {
        let login = if remote.is_ssh() {
            "add your key to an ssh agent, and accept the host's key once"
        } else {
            "set up a git credential helper"
        };
        let fix = format!(
            "`git ls-remote {remote}` must work without asking for anything. If it asks, {login}."
        );
        CheckFailure::new(format!("pulls at session start cannot fetch: {why}"), fix)
    };
    report.check("the team repo answers without a prompt", answer.as_ref().err().map(fault));

    let head = answer.as_deref().ok().and_then(|text| text.split_whitespace().next());
    if head.zip(install.last_fetched()).is_some_and(|(head, fetched)| head != fetched) {
        report.remark("the team has moved on since the last fetch; `teamai plan` shows how");
    }
}
