//! The files of a member's skill that stay on their machine: credentials, litter, and what git would
//! ignore.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use teamai_schemas::listed;
use teamai_secrets::holds_only_credentials;

const LIST: &str = ".gitignore";
/// A repo's own list, which is not committed.
const EXCLUDE: &str = ".git/info/exclude";
/// A member's logins, histories and personal settings, as a script that ran there leaves them.
const PERSONAL_NAMES: &[&str] = &[
    ".aws",
    ".bash_history",
    ".gnupg",
    ".ssh",
    ".zsh_history",
    "claude.local.md",
    "settings.local.json",
];
/// What editors, merges, file managers and language tools leave behind.
const LITTER_NAMES: &[&str] = &[
    ".direnv",
    ".history",
    ".idea",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "desktop.ini",
    "nohup.out",
    "thumbs.db",
];
const LITTER_STARTS: &[&str] = &[".#", "._", "~$", ".~lock."];
const LITTER_ENDS: &[&str] = &["~", ".swp", ".swo", ".swn", ".orig", ".rej", ".bak", ".tmp"];

pub(crate) fn is_litter(path: &str) -> bool {
    path.to_lowercase().split('/').any(|name| {
        LITTER_NAMES.contains(&name)
            || PERSONAL_NAMES.contains(&name)
            || LITTER_STARTS.iter().any(|start| name.starts_with(start))
            || LITTER_ENDS.iter().any(|end| name.ends_with(end))
            || (name.len() > 2 && name.starts_with('#') && name.ends_with('#'))
    })
}

/// Decides which files of one skill stay on this machine.
pub(crate) struct PrivateFiles<'a> {
    folder: &'a Path,
    /// The lists above the skill, nearest first, each with the skill's path from it.
    outer: Vec<(Gitignore, String)>,
}

impl<'a> PrivateFiles<'a> {
    /// `in_team` is the skill's folder in the team repo, whose files `read_team` gives.
    pub(crate) fn of(
        folder: &'a Path,
        in_team: &str,
        read_team: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Self {
        let (mut outer, in_team) = (Vec::new(), format!("{in_team}/"));
        for at in in_team.rmatch_indices('/').skip(1).map(|(at, _)| at + 1).chain([0]) {
            let bytes = read_team(&format!("{}{LIST}", &in_team[..at]));
            outer.extend(bytes.map(|bytes| (parse(&bytes), in_team[at..].to_owned())));
        }
        let top = folder.ancestors().find(|it| it.join(".git").exists()).unwrap_or(folder);
        let around = folder.ancestors().skip(1).take_while(|it| it.starts_with(top));
        for (above, list) in around.map(|it| (it, LIST)).chain([(top, EXCLUDE)]) {
            let inside = folder.strip_prefix(above).unwrap_or(folder).iter();
            let path = inside.map(|name| format!("{}/", name.to_string_lossy())).collect();
            outer.extend(std::fs::read(above.join(list)).ok().map(|bytes| (parse(&bytes), path)));
        }
        outer.push((GitignoreBuilder::new("").build_global().0, String::new()));
        // A list that has the whole skill, as that of a repo of dotfiles does, says nothing of its files.
        outer.retain(|(list, path)| !list.matched(format!("{path}SKILL.md"), false).is_ignore());
        Self { folder, outer }
    }

    /// The file, or the folder above it, that stays. A folder's name ends in `/`, here and in `name`.
    pub(crate) fn stays<'n>(&self, name: &'n str) -> Option<&'n str> {
        let folders = name.match_indices('/').map(|(at, _)| &name[..=at]);
        folders.chain([name]).find(|name| *name != "SKILL.md" && self.is_private(name))
    }

    fn is_private(&self, name: &str) -> bool {
        let (path, is_folder) = (name.trim_end_matches('/'), name.ends_with('/'));
        let ignores = |list: &Gitignore, path: &str| {
            let matched = list.matched(path, is_folder);
            (!matched.is_none()).then(|| matched.is_ignore())
        };
        let list_in = |at: &str| Some(parse(&std::fs::read(self.folder.join(at).join(LIST)).ok()?));
        let starts = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let own = starts.filter_map(|at| ignores(&list_in(&path[..at])?, &path[at..]));
        let outer = self.outer.iter().filter_map(|(it, at)| ignores(it, &format!("{at}{path}")));
        is_litter(path)
            || (!is_folder && holds_only_credentials(path))
            || (is_folder && self.folder.join(path).join("pyvenv.cfg").exists())
            || own.chain(outer).next().unwrap_or(false)
    }
}

/// The sentence that names what stays. `None` if nothing does.
pub(crate) fn staying(names: &std::collections::BTreeSet<String>) -> Option<String> {
    let verb = if names.len() == 1 { "stays" } else { "stay" };
    let why = "credentials, litter and ignored files are not shared";
    (!names.is_empty()).then(|| format!("{} {verb} on this machine: {why}", listed(names)))
}

fn parse(bytes: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new("");
    // As in git, a line that is no pattern matches nothing.
    teamai_secrets::decode(bytes).0.lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_counts_as_in_git() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join(".claude/skills/a");
        for (path, text) in [
            (".git/info/exclude", "/.claude/skills/a/mine.txt\n"),
            (".gitignore", "*\n"),
            (".claude/.gitignore", "local.json\n"),
            (".claude/skills/a/.gitignore", "\u{feff}out/\r\n!keep.log\r\n!.env\r\n"),
            (".claude/skills/a/data/.gitignore", "/raw.csv\n"),
            (".claude/skills/a/py/pyvenv.cfg", ""),
        ] {
            let path = home.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let team = |path: &str| (path == LIST).then(|| b"*.log\n/skills/a/notes.txt\n".to_vec());
        let private = PrivateFiles::of(&folder, "skills/a", &team);
        for name in [
            ".env",
            "local.json",
            "mine.txt",
            "CLAUDE.local.md",
            "x/run.log",
            "notes.txt",
            "data/raw.csv",
            "SKILL.md~",
            ".a.md.swp",
            "#a#",
        ] {
            assert_eq!(private.stays(name), Some(name));
        }
        for (name, folder) in [
            ("out/a/b", "out/"),
            (".ssh/config", ".ssh/"),
            ("py/bin/python", "py/"),
            ("x/.venv/", "x/.venv/"),
        ] {
            assert_eq!(private.stays(name), Some(folder));
        }
        for name in
            ["SKILL.md", "keep.log", "x/notes.txt", "raw.csv", ".env.example", ".gitignore", "out"]
        {
            assert_eq!(private.stays(name), None);
        }
    }
}
