//! Finds commits in a [`TeamRepo`], and says what to fetch when a CI checkout lacks them.

use teamai_base::{Error, Result};

use super::team_repo::{Form, TeamRepo};

impl TeamRepo {
    /// The commit that `revision` names. A branch that only the remote has counts too.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        if let Form::Folder(why) = &self.form {
            return Err(self.unreadable(why));
        }
        let verify = |name: String| {
            let name = format!("{name}^{{commit}}");
            self.git().text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok()
        };
        let found = verify(revision.to_owned())
            .or_else(|| verify(format!("refs/remotes/{}/{revision}", self.remote_of(revision)?)));
        found.ok_or_else(|| {
            let help = match self.fetch_command(revision) {
                Some(command) => format!("Check the name, or fetch it: {command}"),
                None => "Give a branch, a tag or a commit. `git branch --all` lists the branches."
                    .to_owned(),
            };
            Error::failed(format!("{} has no revision `{revision}`", self.top.display()), help)
        })
    }

    /// The commit at which `head` left `base`. What `base` gained since is no part of the change.
    pub fn merge_base(&self, base: &str, head: &str) -> Result<String> {
        let commits = [self.resolve(base)?, self.resolve(head)?];
        self.git().text(&["merge-base", &commits[0], &commits[1]]).map_err(|_| {
            let Some(command) = self.fetch_command(base).filter(|_| self.is_shallow()) else {
                let help = "Give as --base the branch that this change is to be merged into.";
                return Error::failed(format!("{base} and {head} have no commit in common"), help);
            };
            let message =
                format!("this checkout is shallow, and lacks the commit at which it left {base}");
            Error::failed(message, format!("Fetch the history: {command}"))
        })
    }

    /// The commits before `commit` on its own line that changed the team, newest first.
    pub fn earlier(&self, commit: &str, prefix: &str, most: usize) -> Vec<String> {
        let (most, folder) = (format!("--max-count={most}"), format!("./{prefix}"));
        let arguments = ["rev-list", "--first-parent", &most, commit, "--", &folder];
        let listed = self.git().text(&[&["--literal-pathspecs"][..], &arguments].concat());
        listed.unwrap_or_default().lines().skip(1).map(str::to_owned).collect()
    }

    fn is_shallow(&self) -> bool {
        self.git().text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|said| said == "true")
    }

    /// The remote that `revision` starts with, or else the usual one.
    fn remote_of(&self, revision: &str) -> Option<String> {
        let listed = self.git().text(&["remote"]).ok()?;
        let name = revision.trim_start_matches("refs/remotes/");
        let starts = |remote: &&str| name.strip_prefix(remote).is_some_and(|r| r.starts_with('/'));
        let usual = || listed.lines().min_by_key(|remote| *remote != "origin");
        listed.lines().find(starts).or_else(usual).map(str::to_owned)
    }

    /// The command after which `revision` and its history are at hand.
    fn fetch_command(&self, revision: &str) -> Option<String> {
        let remote = self.remote_of(revision)?;
        let name = revision.split(['~', '^']).next()?;
        let name = name.trim_start_matches("refs/remotes/").trim_start_matches("refs/heads/");
        let branch = name.strip_prefix(&format!("{remote}/")).unwrap_or(name);
        let is_id = branch.len() >= 40 && branch.chars().all(|c| c.is_ascii_hexdigit());
        let wanted = match branch {
            "HEAD" | "@" => None,
            id if is_id => Some(id.to_owned()),
            branch => Some(format!("+refs/heads/{branch}:refs/remotes/{remote}/{branch}")),
        };
        let mut words = vec!["git", "fetch"];
        words.extend(self.is_shallow().then_some("--unshallow"));
        words.extend([remote.as_str()].into_iter().chain(wanted.as_deref()));
        shlex::try_join(words).ok()
    }
}
