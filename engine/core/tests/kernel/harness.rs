//! A team and its members. No program is started: each member's clone is a link to the team's repo.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_base::{Error, Machine};
use teamai_core::repo::HEAD_REF;
use teamai_core::{Config, Install, LockedState, PlanFilter, PreparedPlan, Removal, Request};
use teamai_plans::{Plan, Style};

pub(crate) use crate::tree::{Tree, assert_same};

pub(crate) const TOOLS: [&str; 5] = ["claude", "codex", "copilot", "cursor", "opencode"];

pub(crate) fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill of the team\n---\n\n{body}\n")
}

fn write(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub(crate) struct Team {
    folder: tempfile::TempDir,
    pub(crate) work: PathBuf,
    repo: git2::Repository,
}

impl Team {
    /// A team with a `teamai.yaml` and these files, pushed.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path().canonicalize().unwrap().join("work");
        let mut options = git2::RepositoryInitOptions::new();
        let repo = git2::Repository::init_opts(&work, options.external_template(false)).unwrap();
        repo.set_config(&git2::Config::new().unwrap()).unwrap();
        let team = Self { folder, work, repo };
        files.iter().fold(team.settings(""), |team, (path, text)| team.write(path, text)).push();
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

    /// Commits all changes, as every member's last fetched commit.
    pub(crate) fn push(&self) {
        let (repo, mut index) = (&self.repo, self.repo.index().unwrap());
        index.clear().unwrap();
        index.add_all(["*"], git2::IndexAddOption::FORCE, None).unwrap();
        let tree = repo.find_tree(index.write_tree().unwrap()).unwrap();
        let parent = repo.find_reference(HEAD_REF).and_then(|tip| tip.peel_to_commit()).ok();
        let author = git2::Signature::now("Test", "test@example.invalid").unwrap();
        let parents = Vec::from_iter(&parent);
        repo.commit(Some(HEAD_REF), &author, &author, "Change", &tree, &parents).unwrap();
    }

    /// Someone who has these tools installed and has not joined yet.
    pub(crate) fn member(&self, tools: &[&str]) -> Member {
        let home = tempfile::tempdir_in(&self.folder).unwrap().keep().canonicalize().unwrap();
        for tool in tools {
            let folder = teamai_providers::provider(tool).unwrap().usual_home();
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        let member = Member { home, variables: BTreeMap::new(), repo: self.repo.path().to_owned() };
        let system = member.path("system");
        member
            .with("TEAMAI_LINK_PROGRAM", "1")
            .with("TEAMAI_TEST_SYSTEM_ROOT", system.to_str().unwrap())
    }
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) home: PathBuf,
    variables: BTreeMap<String, String>,
    repo: PathBuf,
}

/// What an apply came to.
pub(crate) struct Outcome {
    text: String,
    is_complete: bool,
    /// The text of each backup that it made.
    pub(crate) backups: Vec<String>,
}

impl Outcome {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert!(self.is_complete, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn fails(self) -> Self {
        assert!(!self.is_complete, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn omits(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "{text:?} in:\n{}", self.text);
        self
    }
}

impl Member {
    /// The same member with one more variable.
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut member = self.clone();
        member.variables.insert(name.to_owned(), value.to_owned());
        member
    }

    fn machine(&self) -> Machine {
        Machine {
            home: self.home.clone(),
            cwd: self.home.clone(),
            variables: self.variables.clone(),
        }
    }

    /// Sets one key of the member's config.
    pub(crate) fn set(&self, key: &str, value: Value) -> &Self {
        Config::write(&self.path(".teamai/config.yaml"), &[(key, value)]).unwrap();
        self
    }

    /// Joins in the user scope, and pulls.
    pub(crate) fn join(&self) -> Outcome {
        self.set("repo", json!({"remote": self.repo, "kind": "git"})).set("username", json!("ana"));
        let clone = Install::find(&self.machine()).unwrap().clone;
        fs::create_dir_all(clone.parent().unwrap()).unwrap();
        symlink(&self.repo, clone).unwrap();
        self.request(Request { joining: true, ..Request::default() })
    }

    pub(crate) fn joined(self) -> Self {
        self.join().ok();
        self
    }

    fn locked<T>(
        &self,
        work: impl FnOnce(LockedState<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let machine = self.machine();
        work(LockedState::open(&machine, &Install::find(&machine)?, &|_| {})?)
    }

    fn outcome(&self, plan: &Plan) -> Outcome {
        let style = Style { verbose: false, width: 120, home: self.home.clone() };
        let problems: String = plan.problems.iter().map(|it| format!("{it}\n")).collect();
        let text = (problems + &teamai_plans::text(plan, &style))
            .replace(self.home.to_str().unwrap(), "~");
        // The renderer colours its text.
        let plain = text.split('\x1b').enumerate().map(|(index, part)| match index {
            0 => part,
            _ => part.split_once('m').map_or(part, |(_, rest)| rest),
        });
        Outcome { text: plain.collect(), is_complete: !plan.incomplete(), backups: Vec::new() }
    }

    fn apply(&self, plan: impl FnOnce(&LockedState<'_>) -> Result<PreparedPlan, Error>) -> Outcome {
        match self.locked(|state| state.apply(plan(&state)?, "test")) {
            Ok(applied) => {
                let backups =
                    applied.backups.iter().map(|(_, copy)| fs::read_to_string(copy).unwrap());
                Outcome { backups: backups.collect(), ..self.outcome(&applied.plan) }
            }
            Err(error) => {
                let text = format!("{error}\n{}", error.fix());
                Outcome { text, is_complete: false, backups: Vec::new() }
            }
        }
    }

    fn request(&self, mut request: Request) -> Outcome {
        request.diffs = true;
        self.apply(|state| state.plan(&request))
    }

    /// A pull that must be complete.
    #[track_caller]
    pub(crate) fn pull(&self) -> Outcome {
        self.try_pull().ok()
    }

    pub(crate) fn try_pull(&self) -> Outcome {
        self.request(Request::default())
    }

    /// The pull of a session start.
    pub(crate) fn automatic_pull(&self) {
        if !self.locked(|state| state.paused()).unwrap() {
            self.request(Request { automatic: true, ..Request::default() }).ok();
        }
    }

    pub(crate) fn replace(&self, address: &str) -> Outcome {
        self.request(Request { replace: vec![address.parse().unwrap()], ..Request::default() })
    }

    pub(crate) fn approve(&self) {
        self.request(Request { filter: PlanFilter::Waiting(None), ..Request::default() }).ok();
    }

    pub(crate) fn undo(&self) -> Outcome {
        self.apply(|state| state.plan_undo())
    }

    /// Removes all that was delivered.
    pub(crate) fn remove_all(&self) -> Outcome {
        self.apply(|state| state.plan_removal(&Removal::Everything))
    }

    /// Removes what one tool has, and stops serving it.
    pub(crate) fn remove_tool(&self, tool: &str) {
        let tools = vec![tool.to_owned()];
        self.apply(|state| state.plan_removal(&Removal::Tools(tools.clone()))).ok();
        self.locked(|mut state| state.turn_off(&tools)).unwrap();
    }

    pub(crate) fn plan(&self) -> Plan {
        self.locked(|state| state.plan(&Request::default())).unwrap().plan
    }

    /// The plan, as a person reads it.
    pub(crate) fn shown(&self) -> Outcome {
        self.outcome(&self.plan())
    }

    /// The plan as sorted, distinct lines of "action resource reason".
    pub(crate) fn changes(&self) -> Vec<String> {
        let line = |change| {
            let change = json!(change);
            ["action", "resource", "reason"].map(|key| change[key].as_str().unwrap()).join(" ")
        };
        Vec::from_iter(BTreeSet::from_iter(self.plan().changes.iter().map(line)))
    }

    /// From the home, with or without `~/`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.home.join(path.trim_start_matches("~/"))
    }

    /// Installs a tool by creating its folder.
    pub(crate) fn install(&self, folder: &str) {
        fs::create_dir_all(self.path(folder)).unwrap();
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.path(path), content.as_ref());
    }

    pub(crate) fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Makes `path` a symbolic link to `target`.
    pub(crate) fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(self.path(target), self.path(path)).unwrap();
    }

    pub(crate) fn tree(&self) -> Tree {
        Tree::of(&self.home)
    }
}
