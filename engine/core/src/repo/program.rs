//! Runs the `git` program.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use teamai_base::Machine;
use teamai_base::process::{output_within, own_group};
use teamai_schemas::redact;

use super::remote::Remote;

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
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").stdin(Stdio::null());
        Self { command, folder: folder.to_owned(), limit: None }.without(OTHER_REPO)
    }

    /// For a call from our own bare clone to the team's remote.
    pub fn towards(remote: &Remote, clone: &Path, machine: &Machine, network: Network) -> Self {
        let mut git = Self::in_folder(clone);
        git.command.arg("--git-dir=.");
        git.limit = time_limit(machine, network);
        if network == Network::Unattended {
            git.command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
            if let Some(ssh) = remote.is_ssh().then(|| silent_ssh(clone, machine)).flatten() {
                git.command.env("GIT_SSH_COMMAND", ssh);
            }
            // In a group of its own, git can be stopped together with its helpers.
            own_group(&mut git.command);
        }
        git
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

    /// Git's output, or what it said went wrong.
    pub fn run(mut self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        tracing::debug!(folder = %self.folder.display(), ?arguments, "git");
        let child =
            self.command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.map_err(|error| format!("cannot run the git program: {error}"))?;
        let output = match self.limit {
            None => child.wait_with_output(),
            Some(limit) => output_within(child, limit)
                .ok_or_else(|| format!("no answer within {} s", limit.as_secs()))?,
        };
        let output = output.map_err(|error| error.to_string())?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let first_paragraph = said.lines().take_while(|line| !line.trim().is_empty());
        let lines = first_paragraph.filter(|line| !line.starts_with("hint:")).take(4);
        let lines = Vec::from_iter(lines.map(|line| line.trim().trim_start_matches("fatal: ")));
        if lines.is_empty() {
            return Err(format!("git ended with {}", output.status));
        }
        // Git has words of its own for a full disk, when it is writing a pack.
        Err(redact(&lines.join("; ")).replace("Out of diskspace", "No space left on device"))
    }

    /// The output of `git ls-files`. No monitor that the repo's config names is started.
    pub(crate) fn ls_files(self, arguments: &[&str]) -> Result<String, String> {
        let listed =
            self.run(&[&["-c", "core.fsmonitor=false", "ls-files"], arguments].concat())?;
        Ok(String::from_utf8_lossy(&listed).into_owned())
    }

    /// Starts git with pipes to and from it.
    pub(crate) fn converse(mut self, arguments: &[&str]) -> std::io::Result<Child> {
        let command = self.command.args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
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

/// The member's ssh command with its prompts turned off. `None` for a wrapper of their own, whose
/// options we do not know.
fn silent_ssh(clone: &Path, machine: &Machine) -> Option<String> {
    let configured =
        || Git::in_folder(clone).text(&["--git-dir=.", "config", "core.sshCommand"]).ok();
    let command = machine.variable("GIT_SSH_COMMAND").map(str::to_owned).or_else(configured);
    let command =
        command.or_else(|| machine.variable("GIT_SSH").is_none().then(|| "ssh".to_owned()))?;
    let program = Path::new(command.split_whitespace().next()?).file_stem()?;
    (program == "ssh").then(|| format!("{command} -o BatchMode=yes"))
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
