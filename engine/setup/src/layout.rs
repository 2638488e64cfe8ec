//! Makes a product repo its own team repo. These files are the team's, and go into a commit.

use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use teamai_base::Result;
use teamai_core::repo::FOLDER;
use teamai_core::{Git, Install};
use teamai_documents::{Edit, Entry, Format, Marks, Select};
use teamai_publish::write_in_checkout;

const FOLDERS: &[&str] = &["skills", "rules", "docs", "learnings", "env", "agents", "hooks", "mcp"];

/// teamai keeps nothing here. Teammates who use the npm release get all of these.
const IGNORED: &str = "# Files of one machine\n\
    /config.yaml\n/state.json\n/token\n/env.sh\nenv.local\n/*.lock\n/.*-lock\n/*.jsonl\n\
    /known-skills.json\n/search-index.json\n/managed-*.json\n/workspaces/\n/dashboard/\n\
    /members/\n/sessions/\n/stats/\n/votes/\n\
    # The npm release adds these again unless they are spelled just so.\n\
    teamai.lock\n.learnings-lock\nreports-wt/\nlearnings-wt/\nknowledge-wt/\npending-learnings/\n";

/// The tools that read hooks from a project: each one's file, and whether it has Claude Code's shape.
const HOOK_FILES: &[(&str, &str, bool)] = &[
    ("claude", ".claude/settings.json", true),
    ("codex", ".codex/hooks.json", true),
    ("codebuddy", ".codebuddy/settings.json", true),
    ("cursor", ".cursor/hooks.json", false),
];

/// The files that a checkout lacks to hold a team.
pub struct SingleRepoLayout {
    root: PathBuf,
    /// From the top of the checkout.
    files: Vec<(String, Vec<u8>)>,
}

impl SingleRepoLayout {
    /// `settings` is the new `teamai.yaml`. Each of `tools` that reads a project's hooks gets one
    /// that sets a fresh clone up. `None` if the checkout has its team already.
    pub fn missing(install: &Install, settings: &[u8], tools: &[&str]) -> Option<Self> {
        let folder = install.team_folder().filter(|folder| !folder.join("teamai.yaml").exists())?;
        let root = folder.parent()?.to_owned();
        let mut files: Vec<(String, Vec<u8>)> =
            FOLDERS.iter().map(|name| (format!("{FOLDER}/{name}/.gitkeep"), Vec::new())).collect();
        files.push((format!("{FOLDER}/.gitignore"), IGNORED.into()));
        files.retain(|(path, _)| root.join(path).symlink_metadata().is_err());
        for &(tool, path, grouped) in HOOK_FILES.iter().filter(|(tool, ..)| tools.contains(tool)) {
            // A file with anything uncommitted may hold what the member does not mean to share.
            let status =
                ["status", "--porcelain", "--ignored", "--untracked-files=all", "--", path];
            let status =
                Git::in_folder(&root).text(&[&["--no-optional-locks"], &status[..]].concat());
            let file = root.join(path);
            if status.is_ok_and(|said| said.is_empty()) && teamai_base::real_path(&file) == file {
                let old = fs::read(file).ok();
                files
                    .extend(with_hook(old.as_deref(), tool, grouped).map(|new| (path.into(), new)));
            }
        }
        // Last, so that a run that is cut short is taken up again.
        files.push((format!("{FOLDER}/teamai.yaml"), settings.to_vec()));
        Some(Self { root, files })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(path, _)| path.as_str())
    }

    pub fn write(&self) -> Result<()> {
        let mut files = self.files.iter();
        files.try_for_each(|(path, bytes)| write_in_checkout(&self.root.join(path), Some(bytes)))
    }

    /// Commits these files alone: whatever else is staged stays staged. Fails with git's reason.
    pub fn commit(&self) -> Result<(), String> {
        let git = |words: &[&str]| {
            let arguments: Vec<&str> = words.iter().copied().chain(self.paths()).collect();
            Git::in_folder(&self.root).run(&arguments).map(drop)
        };
        git(&["add", "--"])
            .and_then(|()| git(&["commit", "--quiet", "--only", "-m", "Set up teamai", "--"]))
            .inspect_err(|_| _ = git(&["reset", "--quiet", "--"]))
    }
}

/// `None` if the file does not parse.
fn with_hook(old: Option<&[u8]>, tool: &str, grouped: bool) -> Option<Vec<u8>> {
    // By its bare name, since teammates share the file. One who lacks teamai notices nothing.
    let call = format!("teamai hook-dispatch session-start --tool {tool}");
    let command = format!("{call} 2>/dev/null || true");
    let (event, value, required) = match grouped {
        true => ("SessionStart", json!({"type": "command", "command": command}), Map::new()),
        false => {
            let version = Map::from_iter([("version".to_owned(), Value::from(1))]);
            ("sessionStart", json!({"command": command}), version)
        }
    };
    let entry = Entry::Item {
        array: vec!["hooks".to_owned(), event.to_owned()],
        group: grouped.then(|| "hooks".to_owned()),
        select: Select::Mentions(call),
        front: false,
    };
    let edits = [Edit { entry: &entry, value: Some(&value) }];
    teamai_documents::edit(Format::Json, old, &edits, &required, &mut Marks::default()).ok()?
}
