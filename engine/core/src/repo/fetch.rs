//! Brings teamai's bare clone up to the remote's default branch and its data branches.

use std::fs;
use std::path::Path;
use std::time::Duration;

use teamai_base::{Error, Machine, Result, disk};

use super::clone::{HEAD_REF, Store, damaged};
use super::data::{DataRefs, note_unreached};
use super::program::{Git, Network, time_limit};
use super::remote::Remote;

/// How a fetch went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fetched {
    Current,
    /// The remote has no commits.
    Empty,
    /// The remote could not be reached, for this reason.
    Failed(String),
}

/// What git says when the fault is in our clone and not on the way to the remote.
const DAMAGE: &[&str] = &[
    ".lock",
    "corrupt",
    "bad object",
    "bad config",
    "not a git repository: '",
    "unable to read",
    "unable to unpack",
    "is empty",
    "reference broken",
    "did not send all necessary objects",
    "unresolved deltas",
];

/// How long a run that has a commit to work from waits for another run's call to the remote.
const PATIENCE: Duration = Duration::from_secs(10);
/// In the clone. It is there while git runs, and so after a kill.
const RUNNING_FILE: &str = "teamai-fetching";

/// With `anew`, or when the clone turns out damaged, it is replaced by a fresh one.
pub fn fetch(
    remote: &Remote,
    clone: &Path,
    machine: &Machine,
    network: Network,
    anew: bool,
) -> Result<Fetched> {
    let usable = || !anew && clone.join("HEAD").is_file();
    // Without a limit, every session start would add a process to the queue for a silent remote.
    let limit = time_limit(machine, network).unwrap_or(Duration::MAX);
    let patience = if usable() { limit.min(PATIENCE) } else { limit };
    let Some(_lock) = disk::lock_within(&clone.with_extension("lock"), patience)? else {
        let why = "another run of teamai is still waiting for it";
        note_unreached(clone, why);
        return Ok(Fetched::Failed(why.to_owned()));
    };
    let fresh = clone.with_extension("new");
    let _ = [&fresh, &clone.with_extension("old")].map(fs::remove_dir_all);
    if usable() {
        let mut fetched = fetch_into(remote, clone, machine, network);
        // A fresh clone would lack the commits that a force push took away, which merges need.
        if matches!(&fetched, Fetched::Failed(why) if why.contains(".lock")) {
            tidy(clone, true);
            fetched = fetch_into(remote, clone, machine, network);
        }
        match fetched {
            Fetched::Failed(why) if DAMAGE.iter().any(|sign| why.contains(sign)) => {}
            fetched => return Ok(fetched),
        }
    }
    // The old clone goes only once the new one is whole.
    let fetched = Store::create(&fresh).map(|()| fetch_into(remote, &fresh, machine, network));
    if matches!(fetched, Err(_) | Ok(Fetched::Failed(_))) {
        let _ = fs::remove_dir_all(&fresh);
    } else {
        replace(clone, &fresh)?;
    }
    fetched
}

/// By two renames, so that neither a kill nor a reader meets half a clone.
fn replace(clone: &Path, fresh: &Path) -> Result<()> {
    let old = clone.with_extension("old");
    let _ = fs::remove_dir_all(&old);
    let _ = fs::rename(clone, &old);
    fs::rename(fresh, clone).map_err(Error::io("create", clone))?;
    let _ = fs::remove_dir_all(&old).or_else(|_| fs::remove_file(&old));
    Ok(())
}

/// Removes what a git that failed was still writing, and with `locks` what a killed one held. The
/// caller holds the clone's lock.
fn tidy(clone: &Path, locks: bool) {
    let unfinished = ["tmp_pack_", "tmp_idx_", "tmp_rev_", "tmp_obj_"];
    disk::remove_litter(clone, &|name| {
        unfinished.iter().any(|start| name.starts_with(start))
            || (locks && (name.ends_with(".lock") || name.ends_with(".keep")))
    });
}

/// Takes the default branch from another clone on this machine, unless ours is as new. One that
/// cannot be read only leaves the work to the next fetch.
pub fn seed(other: &Path, clone: &Path) -> Result<()> {
    const SEED_REF: &str = "refs/teamai/seed";
    let _lock = disk::lock(&clone.with_extension("lock"), || {})?;
    let new = !clone.join("HEAD").is_file();
    let target = if new { clone.with_extension("new") } else { clone.to_owned() };
    if new {
        let _ = fs::remove_dir_all(&target);
        Store::create(&target)?;
    }
    // Its own HEAD may be on a branch that the team has not merged.
    let taken = ["origin/HEAD", "origin/main", "origin/master"].iter().any(|branch| {
        let (from, wanted) =
            (other.to_string_lossy(), format!("+refs/remotes/{branch}:{SEED_REF}"));
        let fetch = ["fetch", "--quiet", "--no-tags", "--update-shallow", "--"];
        Git::in_clone(&target).offline().run(&[&fetch[..], &[&from, &wanted]].concat()).is_ok()
    });
    if let (true, Ok(Store { repo, .. })) = (taken, Store::open(&target)) {
        let [theirs, ours] = [SEED_REF, HEAD_REF].map(|name| repo.refname_to_id(name).ok());
        let is_newer =
            |new: &_| ours.is_none_or(|old| repo.graph_descendant_of(*new, old) == Ok(true));
        if let Some(theirs) = theirs.filter(is_newer) {
            repo.reference(HEAD_REF, theirs, true, "").map_err(damaged)?;
        }
    }
    if new && taken {
        replace(clone, &target)?;
    } else if new {
        let _ = fs::remove_dir_all(&target);
    }
    Ok(())
}

fn fetch_into(remote: &Remote, clone: &Path, machine: &Machine, network: Network) -> Fetched {
    super::past::keep_log(clone);
    let wanted = DataRefs::by(clone);
    let git = || Git::towards(remote, clone, machine, network);
    let fetched = fetch_with(&git, remote, "HEAD", HEAD_REF, &wanted.refspecs);
    wanted.note_outcome(clone, &fetched);
    if fetched == Fetched::Current {
        super::lfs::fetch(clone, HEAD_REF, &git, remote);
    }
    fetched
}

/// One `git fetch`, under the clone's lock. A ref that a pattern brought goes when the remote's does.
pub(crate) fn run(git: Git, remote: &Remote, refspecs: &[String]) -> Result<(), String> {
    let mut words = vec!["fetch", "--quiet", "--no-tags"];
    words.extend(["--no-auto-gc", "--no-recurse-submodules", "--update-shallow"]);
    if refspecs.iter().any(|refspec| refspec.ends_with('*')) {
        // The member's `fetch.pruneTags` is not meant for this clone.
        words.splice(0..0, ["-c", "fetch.pruneTags=false"]);
        words.push("--prune");
    }
    words.extend(["--", remote.as_str()]);
    words.extend(refspecs.iter().map(String::as_str));
    let clone = git.folder.clone();
    let running = clone.join(RUNNING_FILE);
    if fs::File::create_new(&running).is_err() {
        tidy(&clone, true);
    }
    let fetched = git.run(&words).map(drop).inspect_err(|_| tidy(&clone, false));
    let _ = fs::remove_file(running);
    fetched
}

/// Fetches the remote's `from` as our `to`, and the refspecs in `more`. `HEAD` is its default branch.
pub(crate) fn fetch_with(
    git: &dyn Fn() -> Git,
    remote: &Remote,
    from: &str,
    to: &str,
    more: &[String],
) -> Fetched {
    let fetch = |branch: &str| run(git(), remote, &[&[format!("+{branch}:{to}")], more].concat());
    let fetched = fetch(from).map(|_| Fetched::Current).or_else(|why| {
        if from != "HEAD" || !why.contains("couldn't find remote ref") {
            return Err(why);
        }
        match default_branch(git(), remote)? {
            (branch, true) => fetch(&branch).map(|_| Fetched::Current),
            (_, false) => Ok(Fetched::Empty),
        }
    });
    // Each version of git has other words for it.
    let is_sha256 = |why: &str| {
        let has_long_ids =
            |listed: String| listed.split('\t').next().is_some_and(|id| id.len() == 64);
        let may_be =
            ["algorithm", "sha256", "SHA1", "pack", "object"].iter().any(|it| why.contains(it));
        may_be && git().text(&["ls-remote", "--", remote.as_str()]).is_ok_and(has_long_ids)
    };
    fetched.unwrap_or_else(|why| match is_sha256(&why) {
        true => {
            Fetched::Failed("it uses SHA-256 ids, and teamai can fetch only SHA-1 repos".to_owned())
        }
        false => Fetched::Failed(why),
    })
}

/// The remote's default branch, and whether it exists yet. A new bare repo's `HEAD` often names
/// `master` while the team pushed `main`.
pub(crate) fn default_branch(git: Git, remote: &Remote) -> Result<(String, bool), String> {
    let listed =
        git.text(&["ls-remote", "--symref", "--", remote.as_str(), "HEAD", "refs/heads/*"])?;
    let named = listed.lines().find_map(|line| line.strip_prefix("ref: ")?.strip_suffix("\tHEAD"));
    let branches = listed.lines().filter_map(|line| line.split_once('\t')).map(|(_, name)| name);
    let branches: Vec<&str> =
        branches.filter(|name| *name != "HEAD" && !name.starts_with("refs/heads/teamai")).collect();
    let usual =
        ["refs/heads/main", "refs/heads/master"].into_iter().find(|name| branches.contains(name));
    match (named.or(usual), &branches[..]) {
        (Some(branch), _) | (None, &[branch]) => Ok((branch.to_owned(), true)),
        (None, []) => Ok(("refs/heads/main".to_owned(), false)),
        (None, _) => Err("it has several branches, and its HEAD names none of them".to_owned()),
    }
}
