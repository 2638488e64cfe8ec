//! The member's checkout, and the worktrees made from it. Their index, branches, stash and `HEAD`
//! are never touched: work goes through other indexes, and is kept under `refs/teamai/`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use teamai_agent::Setup;
use teamai_base::disk::private_folders;
use teamai_base::{Error, Result, real_path};
use teamai_core::Git;

/// The member's hooks are for their own commits, and a monitor would outlive the crew. A folder
/// that a clone or an agent has laid out as a bare repo could name any program in its config.
const QUIET: [&str; 5] = [
    "safe.bareRepository=explicit",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
];

/// Where agents find a project's instructions, skills, rules and servers. Many projects ignore them.
const AGENT_FILES: [&str; 15] = [
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
    ".agents",
    ".codex",
    ".opencode",
    ".claude/agents",
    ".claude/commands",
    ".claude/rules",
    ".claude/skills",
    ".claude/settings.json",
    ".claude/settings.local.json",
];

#[derive(Clone, Debug)]
pub(super) struct Checkout {
    pub(super) top: PathBuf,
    /// From `top` to the crew's root.
    pub(super) prefix: PathBuf,
    /// Has a folder for each crew's worktrees.
    worktrees: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Worktree {
    pub(super) folder: PathBuf,
    /// Named in each call. The teammate can change or remove the `.git` file, and git would then
    /// act on another repo.
    pub(super) git_dir: PathBuf,
}

pub(super) fn run(git: Git, arguments: &[&str]) -> Result<Vec<u8>> {
    let settings = QUIET.map(|setting| ["-c", setting]);
    git.run(&[settings.as_flattened(), arguments].concat()).map_err(|said| {
        Error::failed(format!("git {} failed: {said}", arguments[0]), "Mend that, then resume.")
    })
}

fn text(git: Git, arguments: &[&str]) -> Result<String> {
    let bytes = run(git, arguments)?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned())
}

impl Checkout {
    /// `None` outside git, in a folder that git ignores, and in a home that is itself a repo.
    pub(super) fn around(setup: &Setup) -> Option<Self> {
        let (root, home) = (setup.root(), real_path(&setup.machine().home));
        let top = text(Git::in_folder(root), &["rev-parse", "--show-toplevel"]).ok()?;
        let top = real_path(Path::new(&top));
        let prefix = root.strip_prefix(&top).ok()?.to_owned();
        let is_ignored = || run(Git::in_folder(root), &["check-ignore", "--quiet", "."]).is_ok();
        let worktrees = real_path(&setup.machine().data()).join("worktrees");
        (top != home && (top == root || !is_ignored())).then_some(Self { top, prefix, worktrees })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run(Git::in_folder(&self.top), arguments)
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        text(Git::in_folder(&self.top), arguments)
    }

    /// A commit of the files as they are, uncommitted and untracked ones included, and whether it
    /// differs from `HEAD`. `warn` is told of files that git cannot read.
    pub(super) fn snapshot(&self, warn: &dyn Fn(&str)) -> Result<(String, bool)> {
        let scratch = tempfile::tempdir().map_err(Error::io("create", &std::env::temp_dir()))?;
        let index = scratch.path().join("index");
        // A copy of the member's saves reading every file. Git judges its entries by its own age.
        let own = self.top.join(self.text(&["rev-parse", "--git-path", "index"])?);
        if let Ok(time) = own.metadata().and_then(|about| about.modified()) {
            let copy =
                fs::copy(&own, &index).and_then(|_| File::options().write(true).open(&index));
            copy.and_then(|file| file.set_modified(time)).map_err(Error::io("copy", &own))?;
        }
        let git = || Git::in_folder(&self.top).env("GIT_INDEX_FILE", &index);
        let add = || run(git(), &["add", "--all", "--ignore-errors"]);
        // A teammate may have removed a file just as git came to it.
        if let Err(error) = add().or_else(|_| add()).or_else(|_| add()) {
            warn(&format!("Some uncommitted files are in no snapshot, since {error}."));
        }
        let tree = text(git(), &["write-tree"])?;
        let head = self.text(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
        match head {
            Some(head) if self.text(&["rev-parse", &format!("{head}^{{tree}}")])? == tree => {
                Ok((head, false))
            }
            head => Ok((self.commit(&tree, head.as_deref(), "Uncommitted work")?, true)),
        }
    }

    pub(super) fn commit(&self, tree: &str, parent: Option<&str>, subject: &str) -> Result<String> {
        let mut git = Git::in_folder(&self.top);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), "teamai crew");
            git = git.env(&format!("GIT_{role}_EMAIL"), "crew@teamai.invalid");
        }
        let parent = parent.map_or(Vec::new(), |parent| vec!["-p", parent]);
        text(git, &[&["commit-tree", "--no-gpg-sign", "-m", subject, tree], &parent[..]].concat())
    }

    /// The files among or under `places` that are as the index has them. None if git cannot say.
    pub(super) fn unchanged(&self, places: &[PathBuf]) -> HashSet<PathBuf> {
        let places = places.iter().filter_map(|it| it.to_str());
        let asked = ["ls-files", "-z", "-v", "--cached", "--modified", "--"].into_iter();
        let git = Git::in_folder(&self.top).env("GIT_LITERAL_PATHSPECS", "1");
        let listed = run(git, &asked.chain(places).collect::<Vec<_>>()).unwrap_or_default();
        // Git does not look at a file that is marked skip-worktree or assume-unchanged: not `H`.
        let tagged = |tag: &[u8]| -> HashSet<PathBuf> {
            let names = listed.split(|byte| *byte == 0).filter_map(|it| it.strip_prefix(tag));
            names.filter_map(|name| Some(self.top.join(str::from_utf8(name).ok()?))).collect()
        };
        &tagged(b"H ") - &tagged(b"C ")
    }

    /// The names of untracked files under the crew's root, as `more` options choose them.
    fn others(&self, more: &[&str]) -> Result<Vec<u8>> {
        let asked = ["ls-files", "-z", "--others", "--exclude-standard"];
        run(Git::in_folder(&self.top.join(&self.prefix)), &[&asked, more].concat())
    }

    /// The changed, untracked and ignored files under the crew's root, but no ignored folder.
    pub(super) fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let root = self.top.join(&self.prefix);
        let listed =
            [self.others(&["--modified"])?, self.others(&["--ignored", "--directory"])?].concat();
        let names = listed.split(|byte| *byte == 0).filter_map(|it| str::from_utf8(it).ok());
        Ok(names.map(|name| root.join(name)).filter(|it| it.is_file()).collect())
    }

    pub(super) fn have_same_files(&self, one: &str, other: &str) -> bool {
        self.git(&["diff-tree", "--quiet", one, other, "--"]).is_ok()
    }

    /// Gives the name of the ref that now holds it.
    pub(super) fn keep(&self, crew: &str, label: &str, commit: &str) -> Result<String> {
        let short = commit.get(..7).unwrap_or(commit);
        let name = format!("refs/teamai/crews/{crew}/{}-{short}", label.replace('.', "_"));
        self.git(&["update-ref", &name, commit]).map(|_| name)
    }

    pub(super) fn add_worktree(&self, crew: &str, name: &str, at: &str) -> Result<Worktree> {
        let crew_folder = self.worktrees.join(crew);
        private_folders(&crew_folder).map_err(Error::io("create", &crew_folder))?;
        let folder = crew_folder.join(name);
        // What a kill left of an earlier try.
        _ = fs::remove_dir_all(&folder);
        let path = folder.to_string_lossy().into_owned();
        self.git(&["worktree", "add", "--quiet", "--force", "--force", "--detach", &path, at])?;
        let git_dir = text(Git::in_folder(&folder), &["rev-parse", "--absolute-git-dir"])?.into();
        Ok(Worktree { folder, git_dir })
    }

    /// Copies the [`AGENT_FILES`] that no snapshot has, since git ignores them.
    pub(super) fn lend_agent_files(&self, worktree: &Worktree) -> Result<()> {
        let asked = ["--full-name", "--ignored", "--", ":(exclude,glob)**/node_modules/**"];
        let listed = self.others(&[&asked[..], &AGENT_FILES].concat())?;
        for name in String::from_utf8_lossy(&listed).split_terminator('\0') {
            let (from, to) = (self.top.join(name), worktree.folder.join(name));
            // An earlier task may have left a link, which a copy would follow.
            if from.is_file() && real_path(&to) == to {
                _ = fs::remove_file(&to);
                let made = fs::create_dir_all(to.parent().unwrap_or(&to));
                made.and_then(|()| fs::copy(&from, &to)).map_err(Error::io("copy", &from))?;
            }
        }
        Ok(())
    }

    pub(super) fn remove_worktree(&self, crew: &str, worktree: &Worktree) {
        let (crew_folder, path) = (self.worktrees.join(crew), worktree.folder.to_string_lossy());
        let remove = || self.git(&["worktree", "remove", "--force", "--force", &path]);
        // Git refuses one that was tampered with, and forgets one that is gone.
        if remove().is_err() && worktree.folder.starts_with(&crew_folder) {
            _ = fs::remove_dir_all(&worktree.folder);
            _ = remove();
        }
        _ = fs::remove_dir(&crew_folder).and_then(|()| fs::remove_dir(&self.worktrees));
    }
}

impl Worktree {
    pub(super) fn exists(&self) -> bool {
        self.folder.is_dir() && self.git_dir.is_dir()
    }

    fn program(&self) -> Git {
        let git = Git::in_folder(&self.folder).env("GIT_LITERAL_PATHSPECS", "1");
        git.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.folder)
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        run(self.program(), arguments)
    }

    /// The tree of its files as they are.
    pub(super) fn capture(&self) -> Result<String> {
        // Nothing else works in it now, so a lock is what a kill left.
        for lock in ["index.lock", "HEAD.lock"] {
            _ = fs::remove_file(self.git_dir.join(lock));
        }
        self.git(&["add", "--all"])?;
        text(self.program(), &["write-tree"])
    }

    /// Gives it exactly these files. Those that git ignores stay, such as a build's.
    pub(super) fn reset(&self, tree: &str) -> Result<()> {
        self.capture()?;
        self.git(&["read-tree", "--reset", "-u", tree]).map(drop)
    }

    pub(super) fn move_to(&self, commit: &str) -> Result<()> {
        self.reset(commit)?;
        self.git(&["update-ref", "--no-deref", "HEAD", commit]).map(drop)
    }
}
