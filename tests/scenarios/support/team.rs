use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Member;

/// A bare remote, and a checkout in which the test plays the team.
pub(crate) struct Team {
    _folder: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) work: PathBuf,
    pub(crate) remote: PathBuf,
}

pub(crate) fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill of the team\n---\n\n{body}\n")
}

/// Runs git with none of the machine's configuration, and returns its output.
pub(super) fn git(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git")
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "init.defaultBranch=main",
            "-c",
            "maintenance.auto=false",
        ])
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub(super) fn write(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// What `git init` makes, without its process and its sample hooks. Nothing in it starts a `gc`.
fn init(git_dir: &Path, bare: bool) {
    for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks"] {
        fs::create_dir_all(git_dir.join(folder)).unwrap();
    }
    let config = format!(
        "[core]\n\trepositoryformatversion = 0\n\tbare = {bare}\n\tcompression = 1\n[receive]\n\tautogc = false\n"
    );
    write(&git_dir.join("config"), config.as_bytes());
    write(&git_dir.join("HEAD"), b"ref: refs/heads/main\n");
}

/// Links the objects that `to` lacks. Git never changes the file of an object.
fn share_objects(from: &Path, to: &Path) {
    for folder in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(folder.file_name());
        fs::create_dir_all(&target).unwrap();
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            let linked = fs::hard_link(file.path(), target.join(file.file_name()));
            assert!(linked.err().is_none_or(|error| error.kind() == ErrorKind::AlreadyExists));
        }
    }
}

impl Team {
    /// A remote with no commits.
    pub(crate) fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        init(&root.join("team.git"), true);
        init(&root.join("work/.git"), false);
        Self { work: root.join("work"), remote: root.join("team.git"), root, _folder: folder }
    }

    /// A team with a `teamai.yaml` and these files, pushed.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let team = Self::empty();
        team.settings("");
        files.iter().for_each(|(path, text)| _ = team.write(path, text));
        team.push();
        team
    }

    /// Writes `teamai.yaml` with these further lines.
    pub(crate) fn settings(&self, lines: &str) -> &Self {
        self.write("teamai.yaml", format!("team: acme\nrepo: acme/team\n{lines}"))
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        write(&self.work.join(path), content.as_ref());
        self
    }

    pub(crate) fn executable(&self, path: &str) -> &Self {
        fs::set_permissions(self.work.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub(crate) fn remove(&self, path: &str) -> &Self {
        let path = self.work.join(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        self
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        git(&self.work, arguments)
    }

    /// Commits all changes, and makes them the remote's `main`. `git push` would start eight
    /// processes for that, in nearly every test.
    pub(crate) fn push(&self) {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Change"]);
        let own = self.work.join(".git");
        let head = fs::read_to_string(own.join("HEAD")).unwrap();
        let branch = head.strip_prefix("ref: ").map(|name| own.join(name.trim_end()));
        let commit = branch.map_or(head, |file| fs::read_to_string(file).unwrap());
        share_objects(&own.join("objects"), &self.remote.join("objects"));
        // By a rename, since a fetch may be reading it.
        write(&self.remote.join("main.new"), commit.as_bytes());
        fs::rename(self.remote.join("main.new"), self.remote.join("refs/heads/main")).unwrap();
    }

    /// Someone who has these tools installed and has not joined yet.
    pub(crate) fn member(&self, tools: &[&str]) -> Member {
        Member::new(self, tools)
    }
}
