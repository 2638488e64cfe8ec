//! Whether a CI job checks the work of someone who cannot write to the repo.

use crate::ci::{CiVariables, Variables};

/// The job's own word, for a CI system that does not say.
const FORK: &str = "TEAMAI_FORK";
/// The events of Actions that run on the repo's own commits.
const OWN_EVENTS: &[&str] = &["push", "schedule", "workflow_dispatch", "merge_group", "release"];
/// Any of these marks a CI job.
const SIGNS: &[&str] =
    &["CI", "GITHUB_ACTIONS", "GITLAB_CI", "TEAMAI_PR_URL", "JENKINS_URL", "TF_BUILD"];

/// For a job that may check a fork, the revisions that may be its base, the surest first. `None`
/// outside CI, and where the job shows that the work is the repo's own.
pub fn fork_bases(variables: &Variables) -> Option<Vec<String>> {
    let get = |name: &str| CiVariables(variables).get(name);
    let is_no = |text: &str| ["0", "false", "no", "off"].contains(&text.to_lowercase().as_str());
    let is_on = |name: &str| get(name).is_some_and(|text| !is_no(text));
    let event = CiVariables(variables).event().unwrap_or_default();
    let side = |name: &str| event["pull_request"][name]["repo"]["full_name"].as_str();
    let same = |a: Option<&str>, b: Option<&str>| a.is_some() && a == b;
    let gitlab = |key: &str| {
        let [from, to] =
            ["SOURCE_", ""].map(|side| format!("CI_MERGE_REQUEST_{side}PROJECT_{key}"));
        same(get(&from), get(&to))
    };

    let is_own = match get(FORK) {
        Some(word) => is_no(word),
        None if is_on("GITLAB_CI") => {
            let is_request =
                ["CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"].map(get) != [None; 2];
            !is_request || gitlab("ID") || gitlab("PATH")
        }
        None if is_on("GITHUB_ACTIONS") => {
            same(side("head"), side("base").or(get("GITHUB_REPOSITORY")))
                || get("GITHUB_EVENT_NAME").is_some_and(|name| OWN_EVENTS.contains(&name))
        }
        None => !SIGNS.iter().any(|name| is_on(name)),
    };
    let target =
        ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"].into_iter().find_map(get);
    let branches = target.into_iter().chain(["HEAD", "main", "master"]);
    (!is_own).then(|| branches.map(|name| format!("refs/remotes/origin/{name}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_counts_as_a_forks_unless_it_shows_that_it_is_not() {
        let gitlab = "GITLAB_CI=true CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_PROJECT_ID=1";
        for (job, is_fork) in [
            ("", false),
            ("CI=false", false),
            ("CI=true", true),
            ("CI=true TEAMAI_FORK=No", false),
            ("TEAMAI_FORK=true", true),
            ("GITHUB_ACTIONS=true GITHUB_EVENT_NAME=push", false),
            ("GITHUB_ACTIONS=true GITHUB_EVENT_NAME=issue_comment", true),
            ("GITHUB_ACTIONS=true GITHUB_EVENT_NAME=pull_request GITHUB_EVENT_PATH=/none", true),
            ("GITLAB_CI=true", false),
            (&format!("{gitlab} CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1"), false),
            (&format!("{gitlab} CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2"), true),
            (gitlab, true),
        ] {
            let pairs = job.split(' ').filter_map(|pair| pair.split_once('='));
            let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
            assert_eq!(fork_bases(&variables).is_some(), is_fork, "{job}");
        }
    }
}
