//! Reads the roster that `init` keeps on `teamai-reports`.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};
use teamai_base::{Error, Machine, Result};
use teamai_core::{Install, Network};
use teamai_schemas::{Problem, read_yaml};

use super::{Upstream, damaged};

const BRANCH: &str = "teamai-reports";

/// What a member said of themselves when they joined. It grants nothing.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RosterEntry {
    pub username: String,
    pub display_name: Option<String>,
    pub registered_at: Option<String>,
    pub roles: Vec<String>,
    pub projects: Vec<String>,
}

/// Fetches the roster, after [`fetch_upstream`](super::fetch_upstream). A file that cannot be read is a
/// problem, and still names its member.
pub fn fetch_roster(
    install: &Install,
    machine: &Machine,
    network: Network,
) -> Result<(Vec<RosterEntry>, Vec<Problem>)> {
    let upstream = Upstream::of(install, machine)?;
    let tip = upstream.fetch_branch(network, BRANCH).map_err(|why| {
        let message = format!("cannot fetch {BRANCH} from {}: {why}", install.remote);
        Error::failed(message, "Try again while the remote can be reached.")
    })?;
    let (repo, mut members, mut problems) = (&upstream.repo, Vec::new(), Vec::new());
    let root = tip.map(|tip| repo.find_commit(tip)?.tree()).transpose().map_err(damaged)?;
    let folder = root.and_then(|root| root.get_path(Path::new("members")).ok());
    let folder = folder.and_then(|folder| repo.find_tree(folder.id()).ok());
    for entry in folder.iter().flatten() {
        let file = String::from_utf8_lossy(entry.name_bytes());
        let stem = file.strip_suffix(".yaml").or(file.strip_suffix(".yml"));
        let (Some(stem), Ok(blob)) = (stem, repo.find_blob(entry.id())) else { continue };
        let fields: Map<String, Value> =
            read_yaml(&format!("{BRANCH}:members/{file}"), blob.content())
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
            roles: texts("role"),
            projects: texts("projects"),
        });
    }
    Ok((members, problems))
}

fn text(value: &Value) -> Option<String> {
    let text = value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string));
    text.filter(|text| !text.is_empty())
}
