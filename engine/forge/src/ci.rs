//! The pull request and the token of a CI job, from its variables.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use teamai_base::Cause;
use url::Url;

use crate::repo::web_address;
use crate::{Error, ForgeKind, Repo, Result};

/// The environment, by name.
pub type Variables = BTreeMap<String, String>;

pub(crate) const PR_URL: &str = "TEAMAI_PR_URL";
pub(crate) const API_URL: &str = "TEAMAI_FORGE_API_URL";
/// The fix for a job whose variables do not give its pull request.
const UNUSABLE: &str =
    "Pass the CI's own variables on, or set TEAMAI_PR_URL to the pull request's page.";

/// The pull request that a CI job runs for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    /// The repo that it is to be merged into, never a fork.
    pub repo: Repo,
    pub number: u64,
}

impl PullRequest {
    /// `None` in a job that runs for something else, such as a push. `provider` is teamai.yaml's.
    pub fn from_ci(variables: &Variables, provider: Option<&str>) -> Result<Option<Self>> {
        let job = CiVariables(variables);
        if let Some(page) = job.get(PR_URL) {
            job.page(&web_address(PR_URL, page)?, provider).map(Some)
        } else if job.on("GITLAB_CI") {
            job.gitlab()
        } else if job.on_gitea() {
            job.actions(ForgeKind::Gitea)
        } else if job.on("GITHUB_ACTIONS") {
            job.actions(ForgeKind::GitHub)
        } else {
            let known = "GitHub Actions, GitLab CI and Gitea Actions";
            let help = format!("Outside {known}, set {PR_URL} to the address of its page.");
            Err(Error::failed("cannot tell which pull request to comment on", help))
        }
    }
}

impl fmt::Display for PullRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.repo.kind == ForgeKind::GitLab { '!' } else { '#' };
        write!(f, "{}{sign}{}", self.repo.path, self.number)
    }
}

/// The variables of a CI job, or of a member.
#[derive(Clone, Copy)]
pub(crate) struct CiVariables<'a>(pub(crate) &'a Variables);

impl<'a> CiVariables<'a> {
    /// A secret that a fork may not read is set, and empty.
    pub(crate) fn get(self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn need(self, name: &str) -> Result<&'a str> {
        self.get(name).ok_or_else(|| Error::failed(format!("{name} is not set"), UNUSABLE))
    }

    pub(crate) fn on(self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    /// These runners set GitHub's variables too.
    pub(crate) fn on_gitea(self) -> bool {
        self.on("GITEA_ACTIONS") || self.on("FORGEJO_ACTIONS")
    }

    /// The API's address, if the job names one of its own.
    pub(crate) fn given_api(self) -> Result<Option<Url>> {
        self.get(API_URL).map(|api| web_address(API_URL, api)).transpose()
    }

    /// The repo whose path and API these two variables give.
    fn repo(self, kind: ForgeKind, path: &str, api: &str) -> Result<Repo> {
        let path = self.need(path)?.to_owned();
        let api = self.given_api()?.map_or_else(|| web_address(api, self.need(api)?), Ok)?;
        Ok(Repo { kind, api, path })
    }

    fn gitlab(self) -> Result<Option<PullRequest>> {
        let Some(number) = self.get("CI_MERGE_REQUEST_IID") else { return Ok(None) };
        let message = "CI_MERGE_REQUEST_IID is not a number";
        let number =
            number.parse().map_err(|error| Error::failed(message, UNUSABLE).because(error))?;
        // CI_PROJECT_PATH would be the fork's.
        let repo =
            self.repo(ForgeKind::GitLab, "CI_MERGE_REQUEST_PROJECT_PATH", "CI_API_V4_URL")?;
        Ok(Some(PullRequest { repo, number }))
    }

    fn actions(self, kind: ForgeKind) -> Result<Option<PullRequest>> {
        let in_ref = self.get("GITHUB_REF").and_then(|name| name.strip_prefix("refs/pull/"));
        let number = match in_ref.and_then(|rest| rest.split('/').next()?.parse().ok()) {
            // Under pull_request_target the ref is a branch, and only the event has the number.
            None => self.event()?["pull_request"]["number"].as_u64(),
            number => number,
        };
        let Some(number) = number else { return Ok(None) };
        let repo = self.repo(kind, "GITHUB_REPOSITORY", "GITHUB_API_URL")?;
        Ok(Some(PullRequest { repo, number }))
    }

    /// The event that started a job of Actions. Null in any other.
    pub(crate) fn event(self) -> Result<Value> {
        let Some(file) = self.get("GITHUB_EVENT_PATH") else { return Ok(Value::Null) };
        let read = || -> Result<_, Cause> { Ok(serde_json::from_slice(&std::fs::read(file)?)?) };
        let what = format!("cannot read GITHUB_EVENT_PATH {file}");
        Ok(read().map_err(|error| teamai_base::Error::caused(what, error, UNUSABLE))?)
    }

    /// From the address of a pull request's page.
    fn page(self, page: &Url, provider: Option<&str>) -> Result<PullRequest> {
        let help =
            "It ends in /pull/N on GitHub, /-/merge_requests/N on GitLab and /pulls/N on Gitea.";
        let not_a_page =
            || Error::failed(format!("{PR_URL} is not the address of a pull request"), help);
        let parts: Vec<&str> = page.path().split('/').filter(|part| !part.is_empty()).collect();
        let split = |at: usize| {
            let kind = match parts[at] {
                "pull" => ForgeKind::GitHub,
                "merge_requests" => ForgeKind::GitLab,
                "pulls" => ForgeKind::Gitea,
                _ => return None,
            };
            Some((&parts[..at], parts.get(at + 1)?.parse().ok()?, kind))
        };
        let (before, number, looks_like) =
            (2..parts.len()).rev().find_map(split).ok_or_else(not_a_page)?;
        let kind = ForgeKind::of(page.as_str(), provider).unwrap_or(looks_like);
        let mut site = page.clone();
        site.set_path("");
        let parts = before.strip_suffix(&["-"]).unwrap_or(before);
        let (repo, _) = kind.locate(&site, parts, self.given_api()?).ok_or_else(not_a_page)?;
        Ok(PullRequest { repo, number })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    fn found(pairs: &[(&str, &str)], provider: Option<&str>) -> String {
        match PullRequest::from_ci(&variables(pairs), provider) {
            Ok(Some(PullRequest { repo, number })) => {
                format!("{} {} {number}", repo.kind, repo.url(&[]))
            }
            Ok(None) => "none".to_owned(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_address_of_a_page_gives_forge_api_repo_and_number() {
        for (page, expected) in [
            (
                "https://github.com/a/b/pull/7/files?w=1",
                "GitHub https://api.github.com/repos/a/b 7",
            ),
            ("https://x.ghe.com/a/b/pull/7", "GitHub https://api.x.ghe.com/repos/a/b 7"),
            ("https://x.example/a/b/pull/7", "GitHub https://x.example/api/v3/repos/a/b 7"),
            (
                "https://gitlab.com/a/pull/1/-/merge_requests/7#note_1",
                "GitLab https://gitlab.com/api/v4/projects/a%2Fpull%2F1 7",
            ),
            (
                "https://x.example:3000/git/a/b/pulls/7/",
                "Gitea https://x.example:3000/git/api/v1/repos/a/b 7",
            ),
            ("https://x.example/a/b", "TEAMAI_PR_URL is not the address of a pull request"),
            ("https://tok3n@x.example/a/b/pull/7", "TEAMAI_PR_URL holds credentials"),
            ("7", "TEAMAI_PR_URL is not a URL"),
        ] {
            assert_eq!(found(&[(PR_URL, page)], None), expected);
        }
        assert_eq!(
            found(&[(PR_URL, "https://x.example/a/b/pull/7")], Some("gitea")),
            "Gitea https://x.example/api/v1/repos/a/b 7"
        );
    }

    #[test]
    fn gitlab_below_a_path_is_found_through_its_api() {
        let pairs = [
            (PR_URL, "https://x.example/lab/a/b/-/merge_requests/7"),
            (API_URL, "https://x.example/lab/api/v4/"),
        ];
        assert_eq!(found(&pairs, None), "GitLab https://x.example/lab/api/v4/projects/a%2Fb 7");
    }

    #[test]
    fn a_runner_knows_its_forge_better_than_the_pull_request_does() {
        let pairs = [
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_API_URL", "https://x.example/api/v1"),
            ("GITHUB_REPOSITORY", "a/b"),
            ("GITHUB_REF", "refs/pull/7/head"),
            ("FORGEJO_ACTIONS", "true"),
        ];
        assert_eq!(found(&pairs, Some("gitlab")), "Gitea https://x.example/api/v1/repos/a/b 7");
        assert_eq!(found(&[("GITLAB_CI", "true")], None), "none");
    }
}
