//! What to do about a failure of git, by the cause that its words name.

/// What git, ssh and the forges say when they were reached and did not let the member in.
const REFUSALS: &[&str] = &[
    "could not read username",
    "could not read password",
    "authentication failed",
    "permission denied (",
    "access denied",
    "host key verification failed",
    "returned error: 401",
    "returned error: 403",
    "repository not found",
    "' not found",
];

/// Signs in lower case, each group with its fix. The first that fits counts.
const FIXES: &[(&[&str], &str)] = &[
    (&["no space left on device", "quota exceeded"], "Free some disk space."),
    (
        &["uses sha-256"],
        "Keep the team in a SHA-1 repo, or under .teamai/ in a project (`teamai init .`).",
    ),
    (
        &["hook refused it"],
        "Mend what your hook objects to. TEAMAI_NO_VERIFY=1 skips your hooks, as git's --no-verify does.",
    ),
    (
        &[
            "failed to sign",
            "failed to write commit object",
            "load public key",
            "signingkey",
            "cannot run gpg",
        ],
        "Your git config has `commit.gpgsign`. Unlock your key, or mend `user.signingKey`.",
    ),
    (&["'lfs' is not a git command"], "Install git-lfs."),
    (
        &["dubious ownership"],
        "If you trust its owner, list it under safe.directory in your git config.",
    ),
    (
        &["safe.barerepository"],
        "Your git config has `safe.bareRepository`. Use a checkout of that repo.",
    ),
    (&["bad config", "bad boolean", "bad numeric"], "Mend that line of your git config."),
    (
        &["' not allowed"],
        "Your git config forbids that transport with `protocol.allow`. Use another address.",
    ),
    (&["cannot run the git program"], "Install git, and put it on your PATH."),
    (&["host key verification failed"], "Connect once with ssh, and accept the host's key."),
    (&["permission denied ("], "Add your key to an ssh agent, and to your account on the host."),
    (
        &["terminal prompts disabled"],
        "It needs a login. Set up a git credential helper, or use its ssh address: pulls at session start cannot ask.",
    ),
    (
        &["certificate"],
        "Git does not trust the host's certificate. Name your company's in `http.sslCAInfo`.",
    ),
    (
        &["does not appear to be a git repository", "not found"],
        "Check the address, and that your account may read the repo.",
    ),
    (REFUSALS, "Check your login, and that your account has access."),
    (&["[remote rejected]"], "The remote has a rule against it. Ask whoever looks after the repo."),
    (&["[rejected]"], "The branch has changed meanwhile."),
    (
        &[
            "resolve host",
            "connect",
            "timed out",
            "no answer within",
            "unreachable",
            "hung up",
            "early eof",
        ],
        "Check the address and your network.",
    ),
];

/// Whether the remote was reached and did not let the member in.
pub(crate) fn is_refusal(why: &str) -> bool {
    let why = why.to_lowercase();
    REFUSALS.iter().any(|sign| why.contains(sign))
}

/// One or two sentences for git's reason `why`.
pub fn git_fix(why: &str) -> &'static str {
    let why = why.to_lowercase();
    let known = FIXES.iter().find(|(signs, _)| signs.iter().any(|sign| why.contains(sign)));
    known.map_or("Mend what git reports.", |(_, fix)| fix)
}

#[cfg(test)]
mod tests {
    use super::git_fix;

    #[test]
    fn only_a_failure_of_the_network_blames_it() {
        for (why, word) in [
            ("unable to access 'https://a/': Could not resolve host: a", "network"),
            ("ssh: connect to host a port 22: Connection refused", "network"),
            (
                "git@a: Permission denied (publickey).; Could not read from remote repository.",
                "agent",
            ),
            ("[remote rejected] (protected branch hook declined)", "rule"),
            ("your pre-push hook refused it: cannot connect", "hook"),
            ("error: gpg failed to sign the data", "gpgsign"),
            ("unable to access 'https://a/': SSL certificate problem", "sslCAInfo"),
            ("something new", "what git reports"),
        ] {
            assert!(git_fix(why).contains(word), "{why}");
        }
    }
}
