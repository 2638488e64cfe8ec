//! Has the built-in agent make calls, and checks their results.

use crate::support::agent::{Call, assert_results};
pub(crate) use crate::support::agent::{POLICY, UNSANDBOXED, bash, inspect, read, write};
use crate::support::model::{Model, calls};
use crate::support::{Member, Output, Team};

pub(crate) fn project(files: &[(&str, &str)]) -> (Team, Member) {
    super::project(files, &Model::new([]))
}

pub(crate) fn attempt(member: &Member, mode: &str, all: &[Call]) -> (Output, Model) {
    let model = Model::new([calls(all)]);
    let arguments = ["run", "Work", "--permission-mode", mode, "--max-tool-calls", "99"];
    (model.serve(member).run(&arguments), model)
}

/// What the model is told of each call. An error starts with `!`.
pub(crate) fn results(member: &Member, mode: &str, all: &[Call]) -> Vec<String> {
    let (output, model) = attempt(member, mode, all);
    output.ok();
    model.results()
}

/// Makes the calls in one run. Each result must hold its text, and be an error if that starts with `!`.
#[track_caller]
pub(crate) fn expect(member: &Member, mode: &str, cases: &[(Call, &str)]) -> Vec<String> {
    let all: Vec<Call> = cases.iter().map(|(call, _)| call.clone()).collect();
    let results = results(member, mode, &all);
    assert_results(mode, cases, &results);
    results
}
