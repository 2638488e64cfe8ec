//! Fetches the roster that members keep on `teamai-reports`.

use teamai_base::{Error, Machine};
use teamai_core::{Install, Network, TeamRepo};
use teamai_review::{RosterEntry, read_roster};
use teamai_schemas::Problem;

use super::Upstream;

const BRANCH: &str = "teamai-reports";

/// Fetches the roster, after [`fetch_upstream`](super::fetch_upstream).
pub fn fetch_roster(
    install: &Install,
    machine: &Machine,
    network: Network,
) -> Result<(Vec<RosterEntry>, Vec<Problem>), Error> {
    let upstream = Upstream::of(install, machine)?;
    let tip = upstream.fetch_branch(network, BRANCH).map_err(|why| {
        let message = format!("cannot fetch {BRANCH} from {}: {why}", install.remote);
        Error::failed(message, "Try again while the remote can be reached.")
    })?;
    let Some(tip) = tip else { return Ok(Default::default()) };
    read_roster(&TeamRepo::in_clone(&upstream.clone), &tip.to_string())
}
