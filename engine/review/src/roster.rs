//! The roster: what members said of themselves, under `members/` on `teamai-reports`.

use serde::Serialize;
use serde_json::{Map, Value};
use teamai_base::Error;
use teamai_core::TeamRepo;
use teamai_core::repo::REPORTS_REF;
use teamai_schemas::{Blobs, Problem, read_yaml};

/// The accounts under which CI systems run. An older `init` registered them like anyone else.
const RUNNERS: &[&str] = &[
    "buildkite-agent",
    "circleci",
    "github-actions",
    "gitlab-runner",
    "jenkins",
    "runner",
    "runneradmin",
    "vsts",
];

/// One member on the roster. It grants nothing.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RosterEntry {
    pub username: String,
    pub display_name: Option<String>,
    pub registered_at: Option<String>,
    /// The primary role first.
    pub roles: Vec<String>,
    pub projects: Vec<String>,
}

/// The roster at a commit of `teamai-reports`. A file that cannot be read is a problem, and still
/// names its member.
pub fn read_roster(
    repo: &TeamRepo,
    commit: &str,
) -> Result<(Vec<RosterEntry>, Vec<Problem>), Error> {
    let (snapshot, mut members, mut problems) = (repo.roster(commit)?, Vec::new(), Vec::new());
    for file in &snapshot.files {
        let stem = file.path.strip_suffix(".yaml").or(file.path.strip_suffix(".yml"));
        let (Some(stem), Ok(bytes)) = (stem, snapshot.read(&file.id)) else { continue };
        let fields: Map<String, Value> =
            read_yaml(&format!("teamai-reports:members/{}", file.path), &bytes)
                .map_err(|problem| problems.push(*problem))
                .unwrap_or_default();
        let texts = |key: &str| match fields.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(text).collect(),
            one => Vec::from_iter(one.and_then(text)),
        };
        members.push(RosterEntry {
            username: texts("username").pop().unwrap_or_else(|| stem.to_owned()),
            display_name: texts("displayName").pop(),
            registered_at: texts("registeredAt").pop(),
            roles: [texts("role"), texts("additionalRoles")].concat(),
            projects: texts("projects"),
        });
    }
    members.retain(|member| {
        !RUNNERS.contains(&member.username.trim_end_matches('-').trim_end_matches("-bot"))
    });
    Ok((members, problems))
}

/// The newest roster that the repo has fetched. Empty if it has none.
pub(crate) fn at_hand(repo: &TeamRepo) -> Vec<RosterEntry> {
    let newest = ["for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(objectname)"];
    let names = ["refs/remotes/*/teamai-reports", "refs/heads/teamai-reports", REPORTS_REF];
    let commit = repo.git().text(&[&newest[..], &names].concat()).ok().filter(|id| !id.is_empty());
    commit.and_then(|commit| read_roster(repo, &commit).ok()).unwrap_or_default().0
}

fn text(value: &Value) -> Option<String> {
    let text = value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string));
    text.filter(|text| !text.is_empty())
}
