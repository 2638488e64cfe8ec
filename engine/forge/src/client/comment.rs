//! The one comment that teamai keeps on a pull request.

use serde_json::{Value, json};
use teamai_secrets::Cleared;
use ureq::http::Method;

use crate::repo::below;
use crate::{Error, Forge, ForgeKind, Result};

/// Starts the comment, and no forge shows it.
const MARKER: &str = "<!-- teamai:plan:v1 -->";

/// What became of the comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posted {
    Created,
    Updated,
    /// It already said this, so nothing was written.
    Unchanged,
}

impl Forge<'_> {
    /// Makes our comment on pull request `number` say `markdown`. Ours is the oldest that starts
    /// with the marker and that the token's own account wrote.
    pub fn comment(&self, number: u64, markdown: &Cleared<String>) -> Result<Posted> {
        let (repo, number) = (self.repo, number.to_string());
        let text = format!("{MARKER}\n\n{}", **markdown);
        let body = json!({"body": text});
        let (comments, author) = match repo.kind {
            ForgeKind::GitLab => {
                (repo.url(&["merge_requests", &number, "notes"]), "/author/username")
            }
            _ => (repo.url(&["issues", &number, "comments"]), "/user/login"),
        };
        let me = self.retrying(|| self.login())?;
        let ours = |comment: &Value| {
            let (id, old) = (comment["id"].as_u64()?, comment["body"].as_str()?);
            (old.starts_with(MARKER) && comment.pointer(author)? == &me)
                .then(|| (id, as_stored(old) == as_stored(&text)))
        };
        self.retrying(|| match self.list(&comments)?.iter().filter_map(ours).min() {
            None => self.call(Method::POST, &comments, Some(&body)).map(|_| Posted::Created),
            Some((_, true)) => Ok(Posted::Unchanged),
            Some((id, false)) => {
                let id = id.to_string();
                let (method, url) = match repo.kind {
                    ForgeKind::GitLab => (Method::PUT, below(&comments, [id.as_str()])),
                    _ => (Method::PATCH, repo.url(&["issues", "comments", &id])),
                };
                self.call(method, &url, Some(&body)).map(|_| Posted::Updated)
            }
        })
    }

    /// The name under which the token writes.
    pub(crate) fn login(&self) -> Result<String> {
        let url = below(&self.repo.api, ["user"]);
        let user = match self.call(Method::GET, &url, None) {
            Err(Error::Denied(why)) if self.repo.kind == ForgeKind::GitHub => {
                return self.app_login()?.ok_or(Error::Denied(why));
            }
            answer => answer?.body,
        };
        let key = if self.repo.kind == ForgeKind::GitLab { "username" } else { "login" };
        user[key].as_str().map(str::to_owned).ok_or_else(|| self.unexpected(&url))
    }

    /// The token of a GitHub App, which a workflow's is too, learns its name only from GraphQL.
    fn app_login(&self) -> Result<Option<String>> {
        let mut url = self.repo.api.clone();
        let root = self.repo.api.path().trim_end_matches('/').trim_end_matches("/v3");
        url.set_path(&format!("{root}/graphql"));
        let query = json!({"query": "query { viewer { login } }"});
        let answer = self.call(Method::POST, &url, Some(&query))?.body;
        let login = answer["data"]["viewer"]["login"].as_str();
        Ok(login.map(|login| format!("{}[bot]", login.trim_end_matches("[bot]"))))
    }
}

/// Forges trim a comment, and may change its line endings.
fn as_stored(text: &str) -> String {
    text.trim_end().replace('\r', "")
}
