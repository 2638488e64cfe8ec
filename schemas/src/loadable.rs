//! Which files count as code: all that a script can load, which is all but the prose and
//! pictures that no code names.

use crate::{BlobId, Blobs, FileMode, SOURCES_FOLDER, TreeFile};

const RUN_BY_NAME: &[&str] = &[
    ".lsp.json",
    ".mcp.json",
    "dockerfile",
    "gemfile",
    "gnumakefile",
    "hooks.json",
    "justfile",
    "makefile",
    "mcp.json",
    "monitors.json",
    "package.json",
    "plugin.json",
    "pyproject.toml",
    "rakefile",
    "requirements.txt",
    "taskfile.yml",
];
const SCRIPT_EXTENSIONS: &[&str] = &[
    "sh",
    "bash",
    "zsh",
    "fish",
    "ksh",
    "py",
    "js",
    "mjs",
    "cjs",
    "ts",
    "mts",
    "cts",
    "rb",
    "pl",
    "php",
    "lua",
    "ps1",
    "psm1",
    "bat",
    "cmd",
    "vbs",
    "exe",
    "jar",
    "pyc",
    "pyz",
    "wasm",
    "tsx",
    "jsx",
    "go",
    "ipynb",
    "applescript",
];
const INERT_ENDINGS: &[&str] = &[
    "md", "markdown", "rst", "adoc", "pdf", "png", "jpg", "jpeg", "gif", "webp", "svg", "ico",
    "ttf", "otf", "woff", "woff2", "mp3", "mp4",
];
const INERT_NAMES: &[&str] = &[
    ".gitattributes",
    ".gitignore",
    ".gitkeep",
    ".removed",
    "authors",
    "changelog",
    "codeowners",
    "contributors",
    "copying",
    "license",
    "license.txt",
    "notice",
    "readme",
    crate::LOCK_FILE,
];

/// Whether it is a script, or a file that tells a tool or a build what to run. A shell runs a file
/// that is not executable too, so one with no extension counts.
pub(crate) fn is_script(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let name = lower.rsplit('/').next().unwrap_or_default();
    let is_placed =
        lower.starts_with("scripts/") || lower.starts_with("bin/") || !name.contains('.');
    lower.split('/').any(is_plugin_folder)
        || RUN_BY_NAME.contains(&name)
        || name.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_EXTENSIONS.contains(&ending))
        || is_placed && !is_inert(name)
}

/// Such as `.claude-plugin`, with which a tool loads a skill as a plugin.
pub(crate) fn is_plugin_folder(name: &str) -> bool {
    name.starts_with('.') && name.ends_with("plugin")
}

/// Whether it is prose, a picture or git's own.
pub(crate) fn is_inert(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    INERT_NAMES.contains(&&*name)
        || name.rsplit_once('.').is_some_and(|(_, ending)| INERT_ENDINGS.contains(&ending))
}

/// A search of code for the names of files that it may load.
pub(crate) struct Search<'a> {
    blobs: &'a dyn Blobs,
    /// How many more bytes may be read. Code beyond that counts as naming every file.
    room: usize,
}

impl<'a> Search<'a> {
    pub(crate) fn new(blobs: &'a dyn Blobs) -> Self {
        Self { blobs, room: 64 << 20 }
    }

    /// A file's lines without the comments, which load nothing.
    fn code_of(&mut self, blob: BlobId) -> Option<String> {
        let bytes = (self.room > 0).then(|| self.blobs.read(&blob).unwrap_or_default())?;
        self.room = self.room.saturating_sub(bytes.len());
        let is_code =
            |line: &&str| !["# ", "// "].iter().any(|it| line.trim_start().starts_with(it));
        Some(
            teamai_secrets::decode(&bytes)
                .0
                .split_inclusive(['\n', '\r'])
                .filter(is_code)
                .collect(),
        )
    }

    /// Takes from `files` those that `commands` or `scripts` name, and those that they name in turn.
    pub(crate) fn take_named<T>(
        &mut self,
        commands: &str,
        mut scripts: Vec<BlobId>,
        files: &mut Vec<T>,
        blob: impl Fn(&T) -> BlobId,
        is_named: impl Fn(&str, &T) -> bool,
    ) -> Vec<T> {
        let (mut text, mut named) = (Some(commands.to_owned()), Vec::new());
        loop {
            for file in
                files.extract_if(.., |file| text.as_ref().is_none_or(|it| is_named(it, file)))
            {
                scripts.push(blob(&file));
                named.push(file);
            }
            let Some(script) = scripts.pop().filter(|_| !files.is_empty()) else { return named };
            text = self.code_of(script);
        }
    }
}

/// A file of the team repo that runs on members' machines, in a copy of the repo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TeamScript {
    /// From the team root.
    pub path: String,
    pub blob: BlobId,
}

impl TeamScript {
    /// The script, and what is in or below its folder, unless that is the whole repo.
    pub fn is_beside(&self, file: &TreeFile) -> bool {
        let folder = self.path.rfind('/').map(|at| &self.path[..=at]);
        file.path == self.path || folder.is_some_and(|folder| file.path.starts_with(folder))
    }

    /// The files that it can load. Node runs a file of any name, so YAML and inert files are left
    /// out only while none of its code names them or their folder.
    pub fn code<'a>(&self, files: &'a [TreeFile], blobs: &dyn Blobs) -> Vec<&'a TreeFile> {
        let is_data =
            |path: &str| is_inert(path) || path.ends_with(".yaml") || path.ends_with(".yml");
        let own = files.iter().filter(|file| !file.path.starts_with(SOURCES_FOLDER));
        let (mut code, mut data): (Vec<_>, Vec<_>) = own.partition(|file| {
            self.is_beside(file) || file.mode != FileMode::Regular || !is_data(&file.path)
        });
        // A skill's script names its skill's files, and the repo is full of those.
        let readers = code.iter().filter(|file| {
            self.is_beside(file)
                || !file.path.starts_with("skills/") && !file.path.starts_with("docs/")
        });
        let readers = Vec::from_iter(readers.map(|file| file.id).chain([self.blob]));
        let is_named = |text: &str, file: &&TreeFile| {
            let mut parts = file.path.rsplit('/');
            // A script names the team's own folders to copy them, and any other to load it.
            let is_teams = |top: &str| top.starts_with('.') || crate::folders::is_team_folder(top);
            let is_own = !file.path.split('/').next().is_some_and(is_teams);
            parts.next().is_some_and(|name| text.contains(name))
                || is_own && parts.any(|folder| text.contains(folder))
        };
        let mut search = Search::new(blobs);
        code.extend(search.take_named("", readers, &mut data, |file| file.id, is_named));
        code.sort_by_key(|file| &file.path);
        code
    }
}
