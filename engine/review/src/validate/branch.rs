//! The joined team's repo, for a member who has no checkout of it.

use teamai_base::{Error, Machine, disk};
use teamai_core::{Git, Install, Network, TeamRepo};

const REVIEWED: &str = "refs/teamai/review";

/// teamai's clone and a commit in it: the last one fetched, or that of `branch`. The clone
/// follows the default branch alone, so any other is fetched now. Nothing is delivered from it.
pub fn repo_at(
    install: &Install,
    branch: Option<&str>,
    machine: &Machine,
    network: Network,
) -> Result<(TeamRepo, String), Error> {
    let head = install.store()?.head()?;
    let repo =
        TeamRepo::open(&install.clone)?.fetching_for(install.origin(machine), machine, network);
    let Some(branch) = branch else { return Ok((repo, head)) };

    let unknown = || {
        let message = format!("{} has no branch `{branch}`", install.remote);
        Error::failed(
            message,
            "Check the name and push the branch, or name a checkout with --repo DIR.",
        )
    };
    let name = format!("refs/heads/{}", branch.strip_prefix("origin/").unwrap_or(branch));
    if !git2::Reference::is_valid_name(&name) {
        return Err(unknown());
    }
    let _lock = disk::lock(&install.clone.with_extension("lock"), || {})?;
    let wanted = format!("+{name}:{REVIEWED}");
    let fetch = [
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-recurse-submodules",
        "--",
        install.remote.as_str(),
        &wanted,
    ];
    match Git::towards(&install.remote, &install.clone, machine, network).run(&fetch) {
        Ok(_) => repo.resolve(REVIEWED).map(|commit| (repo, commit)),
        Err(why) if why.contains("couldn't find remote ref") => Err(unknown()),
        Err(why) => Err(Error::failed(
            format!("cannot fetch `{branch}` from {}: {why}", install.remote),
            "Try again while the remote can be reached, or name a checkout with --repo DIR.",
        )),
    }
}
