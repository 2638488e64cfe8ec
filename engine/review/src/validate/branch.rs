//! The joined team's repo, for a member who has no checkout of it.

use teamai_base::{Error, Machine, disk};
use teamai_core::install::Publisher;
use teamai_core::{Install, Network, TeamRepo};

/// teamai's clone and a commit in it: the last one fetched, or that of `branch`. The clone
/// follows the default branch alone, so any other is fetched now. Nothing is delivered from it.
pub fn fetch_for_review(
    install: &Install,
    branch: Option<&str>,
    machine: &Machine,
    network: Network,
) -> Result<(TeamRepo, String), Error> {
    let head = install.store()?.head()?;
    let repo =
        TeamRepo::in_clone(&install.clone).fetching_for(install.origin(machine), machine, network);
    let Some(branch) = branch else { return Ok((repo, head)) };

    let unknown = || {
        let message = format!("{} has no branch `{branch}`", install.remote);
        let help = "Check the name and push the branch, or name a checkout with --repo DIR.";
        Error::failed(message, help)
    };
    let name = format!("refs/heads/{}", branch.strip_prefix("origin/").unwrap_or(branch));
    if !git2::Reference::is_valid_name(&name) {
        return Err(unknown());
    }
    let _lock = disk::lock(&install.clone.with_extension("lock"), || {})?;
    match (Publisher { install, clone: &install.clone, machine, network }).fetch(&name) {
        Ok(tip) => tip.map(|tip| (repo, tip.to_string())).ok_or_else(unknown),
        Err(why) => Err(Error::failed(
            format!("cannot fetch `{branch}` from {}: {why}", install.remote),
            format!("{} Or name a checkout with --repo DIR.", teamai_core::repo::git_fix(&why)),
        )),
    }
}
