//! Opens the pull request of a branch, and keeps its text current.

use serde_json::{Value, json};
use teamai_secrets::Cleared;
use ureq::http::Method;
use url::Url;

use crate::repo::below;
use crate::{Error, Forge, ForgeKind, Result};

/// What people write before and after these stays. No forge shows them.
const START: &str = "<!-- teamai:offer:v1 -->";
const END: &str = "<!-- /teamai:offer -->";

/// A pull request, as the forge has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequestState {
    pub number: u64,
    /// The address of its page.
    pub url: String,
    pub open: bool,
    pub merged: bool,
    body: String,
}

impl Forge<'_> {
    pub fn request(&self, number: u64) -> Result<PullRequestState> {
        let url = self.request_url(number);
        self.retrying(|| self.read(&url, &self.call(Method::GET, &url, None)?.body))
    }

    /// Makes the open pull request of `branch` say `markdown`, or else opens one into `base`, which
    /// the `true` beside it tells. A title is set only then.
    pub fn propose(
        &self,
        branch: &str,
        base: &str,
        title: &Cleared<String>,
        markdown: &Cleared<String>,
    ) -> Result<(PullRequestState, bool)> {
        let title = title.as_str();
        let (requests, gitlab) = (self.requests(), self.repo.kind == ForgeKind::GitLab);
        let ours = format!("{START}\n\n{}\n\n{END}", markdown.trim_end());
        let tried = std::cell::Cell::new(false);
        self.retrying(|| {
            let Some(old) = self.open_on(branch)? else {
                let new = if gitlab {
                    json!({"source_branch": branch, "target_branch": base, "title": title, "description": ours})
                } else {
                    json!({"head": branch, "base": base, "title": title, "body": ours})
                };
                tried.set(true);
                let answer = self.call(Method::POST, &requests, Some(&new))?;
                return Ok((self.read(&requests, &answer.body)?, true));
            };
            let text = with_ours(&old.body, &ours);
            if text != old.body {
                let (method, key) =
                    if gitlab { (Method::PUT, "description") } else { (Method::PATCH, "body") };
                self.call(method, &self.request_url(old.number), Some(&json!({key: text})))?;
            }
            Ok((old, tried.get()))
        })
    }

    /// Asks for reviews from accounts, or on GitHub and Gitea from teams written `org/team`.
    /// Returns each name that could not be asked, and why.
    pub fn ask_reviews(&self, number: u64, names: &[String]) -> Vec<(String, Error)> {
        let url = self.request_url(number);
        let me = self.login().ok();
        let mut ids = Vec::new();
        // One at a time, since a forge refuses a whole list for one wrong name.
        let mut ask = |name: &str| {
            if self.repo.kind != ForgeKind::GitLab {
                let body = match name.split_once('/') {
                    Some((_, team)) => json!({"team_reviewers": [team]}),
                    None => json!({"reviewers": [name]}),
                };
                let url = below(&url, ["requested_reviewers"]);
                return self.call(Method::POST, &url, Some(&body)).map(drop);
            }
            let mut users = below(&self.repo.api, ["users"]);
            users.query_pairs_mut().append_pair("username", name);
            let id = self.call(Method::GET, &users, None)?.body[0]["id"].as_u64();
            ids.push(id.ok_or_else(|| Error::failed("GitLab has no such user", ""))?);
            self.call(Method::PUT, &url, Some(&json!({"reviewer_ids": ids}))).map(drop)
        };
        let names = names.iter().map(|name| name.trim().trim_start_matches('@'));
        let others =
            names.filter(|name| me.as_ref().is_none_or(|me| !me.eq_ignore_ascii_case(name)));
        others.filter_map(|name| Some((name.to_owned(), ask(name).err()?))).collect()
    }

    fn requests(&self) -> Url {
        let is_gitlab = self.repo.kind == ForgeKind::GitLab;
        self.repo.url(&[if is_gitlab { "merge_requests" } else { "pulls" }])
    }

    fn request_url(&self, number: u64) -> Url {
        below(&self.requests(), [number.to_string().as_str()])
    }

    fn open_on(&self, branch: &str) -> Result<Option<PullRequestState>> {
        let mut url = self.requests();
        let owner = self.repo.path.split('/').next().unwrap_or_default();
        let head = format!("{owner}:{branch}");
        let query: &[_] = match self.repo.kind {
            ForgeKind::GitLab => &[("state", "opened"), ("source_branch", branch)],
            ForgeKind::GitHub => &[("state", "open"), ("head", &head)],
            ForgeKind::Gitea => &[("state", "open")],
        };
        url.query_pairs_mut().extend_pairs(query);
        let [name, from, to] = match self.repo.kind {
            ForgeKind::GitLab => ["/source_branch", "/source_project_id", "/target_project_id"],
            ForgeKind::GitHub => ["/head/ref", "/head/repo/id", "/base/repo/id"],
            ForgeKind::Gitea => ["/head/ref", "/head/repo_id", "/base/repo_id"],
        };
        // A fork may have a branch of the same name.
        let found = self.list(&url)?.into_iter().find(|request| {
            request.pointer(name).is_some_and(|name| name == branch)
                && request.pointer(from) == request.pointer(to)
        });
        found.map(|request| self.read(&url, &request)).transpose()
    }

    fn read(&self, from: &Url, request: &Value) -> Result<PullRequestState> {
        let [number, url, body] = match self.repo.kind {
            ForgeKind::GitLab => ["iid", "web_url", "description"],
            _ => ["number", "html_url", "body"],
        }
        .map(|key| &request[key]);
        let state = request["state"].as_str().ok_or_else(|| self.unexpected(from))?;
        Ok(PullRequestState {
            number: number.as_u64().ok_or_else(|| self.unexpected(from))?,
            url: url.as_str().ok_or_else(|| self.unexpected(from))?.to_owned(),
            open: !matches!(state, "closed" | "merged"),
            merged: state == "merged" || request["merged"] == true,
            body: body.as_str().unwrap_or_default().replace('\r', ""),
        })
    }
}

/// `body` with our part replaced, or added at its end.
fn with_ours(body: &str, ours: &str) -> String {
    let around = body.split_once(START).and_then(|(a, rest)| Some((a, rest.rsplit_once(END)?.1)));
    match around {
        Some((before, after)) => format!("{before}{ours}{after}"),
        None if body.trim().is_empty() => ours.to_owned(),
        None => format!("{}\n\n{ours}", body.trim_end()),
    }
}
