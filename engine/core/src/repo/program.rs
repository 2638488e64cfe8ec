//! Runs the `git` program.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use teamai_base::Machine;
use teamai_base::process::{output_within, own_group};
use teamai_schemas::redact;

use super::remote::Remote;
use super::settings::GitSettings;

/// How git may use the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// A person is at the terminal: git may ask for credentials, and take its time.
    Attended,
    /// No prompts, and a time limit.
    Unattended,
}

/// What a call of git gives, or its reason for failing.
pub type GitResult<T = ()> = Result<T, String>;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Set by git for its own hooks, where they would point us at the wrong repo.
const OTHER_REPO: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// One call, which no variable of an outer git can point at another repo.
pub struct Git {
    command: Command,
    pub folder: PathBuf,
    limit: Option<Duration>,
    settings: Vec<(String, String)>,
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").stdin(Stdio::null());
        Self { command, folder: folder.to_owned(), limit: None, settings: Vec::new() }
            .without(OTHER_REPO)
    }

    /// In a bare repo of teamai's own. It is named to git, as `safe.bareRepository` demands, and the
    /// member's hooks stay out, since they expect a work tree.
    pub fn in_clone(clone: &Path) -> Self {
        let hooks = clone.join("hooks");
        Self::in_folder(clone).env("GIT_DIR", clone).set("core.hooksPath", &hooks.to_string_lossy())
    }

    /// The same call in a work tree of that repo, with the hooks in `hooks`.
    pub(super) fn in_work_tree(mut self, folder: &Path, hooks: &Path) -> Self {
        self.command.current_dir(folder).env_remove("GIT_DIR");
        self.set("core.hooksPath", &hooks.to_string_lossy())
    }

    /// For a call from our own bare clone to a remote, with the member's settings for it.
    pub fn towards(remote: &Remote, clone: &Path, machine: &Machine, network: Network) -> Self {
        // For `includeIf "hasconfig:remote.*.url:…"`.
        let mut git = Self::in_clone(clone).set("remote.teamai.url", remote.as_str());
        let settings = LazyCell::new(|| Self::settings_for(remote, clone));
        if remote.project().is_some() {
            git.settings.extend(settings.to_pass_on());
        }
        git.limit = time_limit(machine, network);
        if network == Network::Unattended {
            git.command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
            let ssh = remote.is_ssh().then(|| settings.ssh(machine)).flatten();
            if let Some(ssh) = ssh {
                git.command.env("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes"));
            }
            // In a group of its own, git can be stopped together with its helpers.
            own_group(&mut git.command);
        }
        git
    }

    /// What git makes of the member's config in the remote's project, or else in `clone`.
    pub(crate) fn settings_for(remote: &Remote, clone: &Path) -> GitSettings {
        let git = match remote.project() {
            Some(project) => Self::in_folder(project),
            None => Self::in_folder(clone).env("GIT_DIR", clone),
        };
        let asked = ["config", "--list", "--show-scope", "--null"];
        let listed = git.set("remote.teamai.url", remote.as_str()).text(&asked);
        GitSettings::parse(&listed.unwrap_or_default(), remote)
    }

    /// Sets a key of git's config. It goes by the environment, since a value may be a token.
    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.settings.push((key.to_owned(), value.to_owned()));
        self
    }

    /// Stops git after this long.
    pub fn within(mut self, limit: Duration) -> Self {
        self.limit = Some(limit);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, variables: &[&str]) -> Self {
        variables.iter().for_each(|name| _ = self.command.env_remove(name));
        self
    }

    /// Keeps a partial clone from fetching what it lacks.
    pub fn offline(self) -> Self {
        self.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "file")
    }

    fn start(&mut self, arguments: &[&str]) -> std::io::Result<Child> {
        tracing::debug!(folder = %self.folder.display(), ?arguments, "git");
        const COUNT: &str = "GIT_CONFIG_COUNT";
        let is_kept = self.command.get_envs().all(|(name, _)| name != COUNT);
        let given = std::env::var(COUNT).ok().filter(|_| is_kept).and_then(|it| it.parse().ok());
        for (at, (key, value)) in (given.unwrap_or(0_usize)..).zip(&self.settings) {
            self.command
                .env(format!("GIT_CONFIG_KEY_{at}"), key)
                .env(format!("GIT_CONFIG_VALUE_{at}"), value);
            self.command.env(COUNT, (at + 1).to_string());
        }
        self.command.args(arguments).stdout(Stdio::piped()).spawn()
    }

    /// All that git said, however it ended.
    pub(super) fn output(mut self, arguments: &[&str]) -> GitResult<Output> {
        self.command.stderr(Stdio::piped());
        let child = self
            .start(arguments)
            .map_err(|error| format!("cannot run the git program: {error}"))?;
        let output = match self.limit {
            None => child.wait_with_output(),
            Some(limit) => output_within(child, limit)
                .ok_or_else(|| format!("no answer within {} s", limit.as_secs()))?,
        };
        output.map_err(|error| error.to_string())
    }

    /// Git's output, or what it said went wrong.
    pub fn run(self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let output = self.output(arguments)?;
        if output.status.success() { Ok(output.stdout) } else { Err(complaint(&output)) }
    }

    /// The output of `git ls-files`. No monitor that the repo's config names is started.
    pub(crate) fn ls_files(self, arguments: &[&str]) -> Result<String, String> {
        let listed =
            self.run(&[&["-c", "core.fsmonitor=false", "ls-files"], arguments].concat())?;
        Ok(String::from_utf8_lossy(&listed).into_owned())
    }

    /// Starts git with pipes to and from it.
    pub(crate) fn converse(mut self, arguments: &[&str]) -> std::io::Result<Child> {
        self.command.stdin(Stdio::piped()).stderr(Stdio::null());
        self.start(arguments)
    }

    pub fn text(self, arguments: &[&str]) -> Result<String, String> {
        self.run(arguments).map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
    }
}

/// How long one call to a remote may take.
pub(crate) fn time_limit(machine: &Machine, network: Network) -> Option<Duration> {
    let seconds = machine.variable("TEAMAI_FETCH_TIMEOUT").and_then(|text| text.parse().ok());
    seconds.map(Duration::from_secs).or((network == Network::Unattended).then_some(TIME_LIMIT))
}

/// The start of what a git that failed wrote to stderr, as one line.
pub(super) fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let lines = said.trim_start().lines().take_while(|line| !line.trim().is_empty());
    let lines = lines.filter(|line| !line.starts_with("hint:") && line.trim() != "remote:").take(4);
    let lines = Vec::from_iter(lines.map(|line| line.trim().trim_start_matches("fatal: ")));
    if lines.is_empty() {
        return format!("git ended with {}", output.status);
    }
    // Git has words of its own for a full disk, when it is writing a pack.
    redact(&lines.join("; ")).replace("Out of diskspace", "No space left on device")
}

/// Every file that the checkout's index holds.
pub fn tracked_files(root: &Path) -> Result<HashSet<PathBuf>, String> {
    let listed = Git::in_folder(root).ls_files(&["-z"])?;
    Ok(listed.split_terminator('\0').map(|path| root.join(path)).collect())
}

/// Whether a bare repo in one of the usual places tracks the file, as one for dotfiles does.
fn is_among_dotfiles(path: &Path) -> bool {
    const USUAL: [&str; 5] =
        [".cfg", ".dotfiles", ".dotfiles.git", "dotfiles.git", ".local/share/yadm/repo.git"];
    path.ancestors().skip(1).any(|top| {
        let repos = USUAL.iter().map(|name| top.join(name));
        repos.filter(|repo| repo.join("HEAD").is_file()).any(|repo| {
            let git = Git::in_folder(top).env("GIT_DIR", repo).env("GIT_WORK_TREE", top);
            git.ls_files(&["--error-unmatch", "--", &path.to_string_lossy()]).is_ok()
        })
    })
}

/// Whether git tracks the file or would add it. With `disregard_exclude`, a line in
/// `.git/info/exclude` does not count as keeping it out.
pub(crate) fn would_commit(path: &Path, disregard_exclude: bool) -> bool {
    // Another name of the file could be in any repo.
    if is_among_dotfiles(path) || teamai_base::hard_links::shared_id(path).is_some() {
        return true;
    }
    let Some(root) = path.ancestors().skip(1).find(|root| root.join(".git").exists()) else {
        // Git follows no link to a `.gitignore`, so nothing could keep the file out of a later repo.
        return path.with_file_name(".gitignore").is_symlink();
    };
    // It prints the line that matches a file which is not tracked, and that line may start with `!`.
    let asked =
        ["-c", "core.fsmonitor=false", "check-ignore", "--verbose", "--", &path.to_string_lossy()];
    let ignored = Git::in_folder(root).text(&asked).is_ok_and(|said| {
        let line = said.split('\t').next().unwrap_or_default();
        !(line.contains(":!") || disregard_exclude && line.contains("info/exclude:"))
    });
    !ignored
}
