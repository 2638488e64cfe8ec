//! The mock's pull requests.

use serde_json::{Value, json};

use super::mock::{Api, Reply};

/// A user's id is their place here.
const USERS: [&str; 3] = ["robot", "bo", "cy"];

#[derive(Clone, Default)]
pub(super) struct Pull {
    pub(super) branch: String,
    pub(super) base: String,
    pub(super) title: String,
    pub(super) body: String,
    pub(super) reviewers: Vec<String>,
    pub(super) closed: bool,
}

/// `None` for a request that is about something else. A pull request's number is its place, from 1.
pub(super) fn answer(
    pulls: &mut Vec<Pull>,
    api: Api,
    request: &str,
    sent: &Value,
) -> Option<Reply> {
    if let Some(name) = request.strip_prefix("GET /api/v4/users?username=") {
        let id = USERS.iter().position(|user| *user == name);
        return Some(Reply::json(200, id.map(|id| json!({"id": id})).into_iter().collect()));
    }
    let (list, update, [branch, base, body]) = match api {
        Api::GitHub => ("/api/v3/repos/acme/team/pulls", "PATCH", ["head", "base", "body"]),
        Api::GitLab => (
            "/api/v4/projects/acme%2Ftools%2Fteam/merge_requests",
            "PUT",
            ["source_branch", "target_branch", "description"],
        ),
    };
    let (method, path) = request.split('?').next()?.split_once(' ')?;
    let parts: Vec<&str> = path.strip_prefix(list)?.split('/').skip(1).collect();
    let text = |key: &str| sent[key].as_str().map(str::to_owned);
    let at = match (method, &parts[..]) {
        ("GET", []) => {
            let open = pulls.iter().enumerate().filter(|(_, pull)| !pull.closed);
            return Some(Reply::json(200, open.map(|(at, pull)| pull.json(api, at)).collect()));
        }
        ("POST", []) => {
            let (branch, base, title) = (text(branch)?, text(base)?, text("title")?);
            pulls.push(Pull { branch, base, title, body: text(body)?, ..Pull::default() });
            pulls.len() - 1
        }
        (_, [number, rest @ ..]) => {
            let at = number.parse::<usize>().ok()? - 1;
            let pull = pulls.get_mut(at)?;
            match (method, rest) {
                ("GET", []) => {}
                ("POST", ["requested_reviewers"]) if api == Api::GitHub => {
                    let name = sent["reviewers"][0].as_str()?;
                    if !USERS[1..].contains(&name) {
                        return Some(Reply::new(422, "Not a collaborator"));
                    }
                    pull.reviewers.push(name.to_owned());
                }
                (_, []) if method == update => {
                    pull.body = text(body).unwrap_or(pull.body.clone());
                    if let Some(ids) = sent["reviewer_ids"].as_array() {
                        let name = |id: &Value| USERS[id.as_u64().unwrap() as usize].to_owned();
                        pull.reviewers = ids.iter().map(name).collect();
                    }
                }
                _ => return None,
            }
            at
        }
        _ => return None,
    };
    Some(Reply::json(200, pulls[at].json(api, at)))
}

impl Pull {
    fn json(&self, api: Api, at: usize) -> Value {
        let (number, url) = (at + 1, format!("http://forge.invalid/{}", at + 1));
        let state = |open| if self.closed { "closed" } else { open };
        match api {
            Api::GitHub => json!({
                "number": number, "html_url": url, "state": state("open"), "body": self.body,
                "head": {"ref": self.branch, "repo": {"id": 1}}, "base": {"repo": {"id": 1}},
            }),
            Api::GitLab => json!({
                "iid": number, "web_url": url, "state": state("opened"), "description": self.body,
                "source_branch": self.branch, "source_project_id": 1, "target_project_id": 1,
            }),
        }
    }
}
