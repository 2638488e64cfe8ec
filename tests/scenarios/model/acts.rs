//! What a member does to their own machine between two runs of teamai.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use teamai_providers::provider;

use super::World;
use super::pieces::{
    DOTFILES, EDIT, OWN, TEAM, is_backup, is_shared, is_temporary, marks, name_in, parse_json,
    snapshot, texts,
};
use super::repo::{NAMES, NAMESPACES, ROLES, SKILL_FILES, kind};
use crate::support::{Node, TOOLS};

/// A tool, and a config of it in the user scope and in a workspace.
const CONFIGS: [(&str, &str, &str); 10] = [
    ("claude", ".claude.json", ".mcp.json"),
    ("claude", ".claude/settings.json", "~/.claude/settings.json"),
    ("claude", ".claude/CLAUDE.md", "CLAUDE.md"),
    ("codex", ".codex/config.toml", ".codex/config.toml"),
    ("codex", ".codex/hooks.json", "~/.codex/hooks.json"),
    ("codex", ".codex/AGENTS.md", "AGENTS.md"),
    ("copilot", ".copilot/mcp-config.json", ".github/mcp.json"),
    ("copilot", ".copilot/copilot-instructions.md", ".github/copilot-instructions.md"),
    ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
    ("opencode", ".config/opencode/opencode.json", "opencode.json"),
];

impl World {
    pub(super) fn act(&mut self) {
        let done = match self.dice.below(20) {
            0..6 => self.edit(),
            6..8 => self.delete(),
            8..10 => self.add_to_skill(),
            10..12 => self.take_a_name(),
            12..16 => self.add_to_config(),
            16 => self.link(),
            17..19 => self.save_with_crlf(),
            _ => self.install_tool(),
        };
        let home = self.member.home.to_str().unwrap();
        self.steps.extend(done.map(|what| format!("member: {}", what.replace(home, "~"))));
        self.note_touched();
    }

    /// Any file outside teamai's own state that is `wanted`.
    fn file(&mut self, wanted: impl Fn(&Path, &str) -> bool) -> Option<(PathBuf, String)> {
        let tree = snapshot(&self.member);
        let files = texts(&tree).filter(|(path, text)| {
            let hidden = ["/applied/", "/.git/", "README", "/.agents/.teamai"];
            let hidden = hidden.iter().any(|part| path.to_str().unwrap().contains(part));
            !hidden && !is_backup(path) && !is_temporary(path) && wanted(path, text)
        });
        self.dice.any(files).map(|(path, text)| (path.to_owned(), text.to_owned()))
    }

    /// A file or, half of the time, the whole skill that it is the head of.
    fn file_or_skill(&mut self) -> Option<PathBuf> {
        let (path, _) = self.file(|path, _| !path.to_str().unwrap().contains(DOTFILES))?;
        let whole = path.ends_with("SKILL.md") && self.dice.chance(50);
        Some(if whole { path.parent()?.to_owned() } else { path })
    }

    /// Changes a line of the team's, in a file or in an entry.
    fn edit(&mut self) -> Option<String> {
        let (path, text) = self.file(|_, text| text.contains(TEAM))?;
        let (old, mark) = (self.dice.any(marks(&text, TEAM))?, self.dice.mark(EDIT));
        let at = old.as_ptr().addr() - text.as_ptr().addr();
        fs::write(&path, format!("{}{mark} {}", &text[..at], &text[at..])).unwrap();
        Some(format!("puts {mark} before {old} in {}", path.display()))
    }

    fn delete(&mut self) -> Option<String> {
        let path = self.file_or_skill()?;
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        Some(format!("deletes {}", path.display()))
    }

    fn create(&mut self, path: &Path, author: &str) -> Option<String> {
        let free = path.ancestors().all(|it| !it.is_symlink() && !it.is_file()) && !path.exists();
        let mark = free.then(|| self.dice.mark(author))?;
        self.member.write(path.to_str()?, format!("{mark}\n"));
        Some(format!("writes {mark} to the new {}", path.display()))
    }

    fn add_to_skill(&mut self) -> Option<String> {
        let (head, _) = self.file(|path, _| path.ends_with("SKILL.md"))?;
        let (name, author) = match self.dice.chance(50) {
            true => (self.dice.pick(&SKILL_FILES), EDIT),
            false => ("notes.md", OWN),
        };
        self.create(&head.with_file_name(name), author)
    }

    /// A file of their own where the team's goes, now or later.
    fn take_a_name(&mut self) -> Option<String> {
        let homes = ["claude", "codex", "cursor"].into_iter();
        let tool = self.dice.any(homes.filter(|tool| self.tools.contains(tool)))?;
        let (name, namespace) = (self.dice.pick(&NAMES), self.dice.pick(&NAMESPACES));
        let path = match kind(name) {
            "skill" => format!(".{tool}/skills/{name}/SKILL.md"),
            "rule" => format!(".{tool}/rules/{namespace}{name}.md"),
            "doc" => format!(".teamai/docs/{namespace}{name}.md"),
            kind @ ("agent" | "command") => format!(".{tool}/{kind}s/{name}.md"),
            _ => return None,
        };
        self.create(&self.member.path(&path), EDIT)
    }

    /// A comment, a hook, or a server, perhaps with a name that the team uses.
    fn add_to_config(&mut self) -> Option<String> {
        let theirs = CONFIGS.into_iter().filter(|(tool, ..)| self.tools.contains(tool));
        let (tool, user, workspace) = self.dice.any(theirs)?;
        let path = if self.member.cwd == self.member.home { user } else { workspace };
        let old = fs::read_to_string(self.member.path(path)).unwrap_or_default();
        let own = self.dice.mark(OWN);
        let servers = NAMES.into_iter().filter(|name| kind(name) == "mcp" && !old.contains(name));
        let (name, mark) = match self.dice.any(servers).filter(|_| self.dice.chance(30)) {
            Some(name) => (name, self.dice.mark(EDIT)),
            None => (own.as_str(), own.clone()),
        };
        let (before, after) = (format!("# {own}\n{old}"), format!("{old}\n# {own}\n"));
        let new = match (path.rsplit('.').next()?, self.dice.below(4)) {
            ("md" | "toml", 0) => before,
            ("md", _) | ("toml", 1) => after,
            ("toml", _) => format!("{old}\n[mcp_servers.{name}]\ncommand = \"{mark}\"\n"),
            (_, 0) if tool == "opencode" && !old.is_empty() => format!("// {own}\n{old}"),
            _ => {
                let (mut value, comments) = parse_json(if old.is_empty() { "{}" } else { &old });
                if path.ends_with("settings.json") || path.ends_with("hooks.json") {
                    let mut hooks = value["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
                    let hook = json!({"hooks": [{"type": "command", "command": own}]});
                    hooks.insert(self.dice.below(hooks.len() + 1), hook);
                    value["hooks"]["Stop"] = json!(hooks);
                } else {
                    let key = if tool == "opencode" { "mcp" } else { "mcpServers" };
                    value[key][name] = json!({"command": mark});
                }
                comments.iter().flat_map(|line| [line, "\n"]).collect::<String>()
                    + &format!("{value:#}\n")
            }
        };
        let added = if new.contains(&own) { own.clone() } else { format!("{name} as {mark}") };
        self.member.write(path, new);
        Some(format!("adds {added} to {path}"))
    }

    /// Moves something to their dotfiles, and leaves a link.
    fn link(&mut self) -> Option<String> {
        let path = self.file_or_skill()?;
        // teamai's own plugin files are nothing that a member keeps.
        (is_shared(&path) || name_in(path.to_str()?).is_some()).then_some(())?;
        let folder = self.member.home.join(DOTFILES).join(self.dice.mark(""));
        let target = folder.join(path.strip_prefix(&self.member.home).ok()?);
        fs::create_dir_all(target.parent()?).unwrap();
        fs::rename(&path, &target).unwrap();
        self.member.link(path.to_str()?, target.to_str()?);
        Some(format!("turns {} into a link", path.display()))
    }

    fn save_with_crlf(&mut self) -> Option<String> {
        let (path, text) = self.file(|_, text| !text.contains('\r'))?;
        fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        Some(format!("saves {} with CRLF", path.display()))
    }

    fn install_tool(&mut self) -> Option<String> {
        let tool = self.dice.any(TOOLS.into_iter().filter(|tool| !self.tools.contains(tool)))?;
        fs::create_dir_all(self.member.home.join(provider(tool)?.usual_home())).unwrap();
        self.tools.push(tool);
        (self.in_step, self.more_tools) = (false, true);
        Some(format!("installs {tool}"))
    }

    pub(super) fn change_role(&mut self) {
        self.role = self.dice.pick(&ROLES).0;
        self.steps.push(format!("teamai roles set {}", self.role));
        self.member.run(&["roles", "set", self.role]).ok();
        self.in_step = false;
    }

    /// Moves or copies the home, or takes the project to another folder and back.
    pub(super) fn move_house(&mut self) {
        // Only the ledger knows which entries spell the old home, until a pull has rebuilt it.
        if self.lost {
            return;
        }
        let old = self.member.clone();
        if old.cwd != old.home && self.dice.chance(35) {
            self.steps.push(
                "member: renames the project, runs `history` there, and renames it back".into(),
            );
            fs::rename(&old.cwd, old.path("~/shop")).unwrap();
            old.at("~/shop").run(&["history"]).ok();
            fs::rename(old.path("~/shop"), &old.cwd).unwrap();
            old.run(&["history"]).ok();
            return;
        }
        self.member = old.in_home(&format!("home {}", self.dice.mark("")));
        if self.dice.chance(50) {
            self.steps.push("member: copies the home".into());
            let mut copy = old.program("cp");
            copy.arg("-a").args([&old.home, &self.member.home]);
            old.finish(copy, None).ok();
            self.originals.push((old.home.clone(), old.tree()));
        } else {
            self.steps.push("member: renames the home".into());
            fs::rename(&old.home, &self.member.home).unwrap();
        }
        // As their dotfile manager would.
        for (path, node) in self.member.tree().0 {
            let Node::Link(target) = node else { continue };
            if let Ok(inside) = target.strip_prefix(&old.home) {
                fs::remove_file(&path).unwrap();
                std::os::unix::fs::symlink(self.member.home.join(inside), path).unwrap();
            }
        }
        // Any command follows the move, and the next one is to be seen to write nothing.
        self.member.run(&["history"]).ok();
    }

    pub(super) fn lose_ledger(&mut self) {
        self.steps.push("member: loses the ledger".into());
        for ending in ["", "-wal", "-shm", "-journal"] {
            let _ = fs::remove_file(self.member.path(&format!("~/.teamai/ledger.db{ending}")));
        }
        // Only the ledger knew of these, so teamai does not promise to remove them.
        let tree = snapshot(&self.member);
        tree.0.keys().filter(|it| is_temporary(it)).for_each(|it| fs::remove_file(it).unwrap());
        (self.lost, self.ever_lost) = (true, true);
    }
}
