//! The npm release's blocks in instruction files and shell profiles, and the files that those load.

use std::path::Path;

use teamai_documents::{Edit, Entry, Format, Select};
use teamai_providers::Support;
use teamai_schemas::{Address, Kind, Settings};

use super::places::Base;
use super::{Opened, State, Survey, own_address};
use crate::install::edit_unmarked;
use crate::plan::entry_value;

/// teamai's own blocks of the first two names lack this line.
const SIGNATURE: &str = "DO NOT EDIT: This section is auto-managed by teamai";
const BLOCKS: &[&str] = &["culture", "claudemd", "recall-rules", "rules", "team-rules"];
const PROFILES: &[&str] =
    &[".zshrc", ".zshenv", ".zprofile", ".bashrc", ".bash_profile", ".bash_login", ".profile"];

impl Opened {
    fn block(&self, name: &str) -> Option<(Entry, String)> {
        let entry = Entry::Block(name.to_owned());
        let value = entry_value(self.format, &self.bytes, &entry)?;
        Some((entry, value.as_str()?.to_owned()))
    }
}

impl Survey<'_> {
    pub(super) fn texts(&mut self, settings: &Settings) {
        let home = Base::Home(self.context.machine);
        self.instructions(&self.base.path().join("AGENTS.md"), None);
        for tool in self.tools.clone() {
            let soul = (tool.id == "hermes").then(|| tool.folder(home).join("SOUL.md"));
            if let Some(path) = tool.instructions(self.base).or(soul) {
                self.instructions(&path, Some(tool.id));
            }
            if let Some(config) = tool.servers(self.base).filter(|_| tool.id == "opencode") {
                self.opencode_rules(&config);
            }
        }

        // The block loads one scope in every shell, so it goes with the first that is taken over.
        let zsh =
            self.context.machine.variable("ZDOTDIR").map(|folder| Path::new(folder).join(".zshrc"));
        let names = PROFILES.iter().copied().chain(settings.shell_profile.as_deref());
        for path in names.map(|name| home.path().join(name)).chain(zsh) {
            let Some(file) = self.document(&path, Format::Lines) else { continue };
            let old = |text: &str| text.contains(SIGNATURE) && text.contains("/env.sh");
            if let Some((entry, _)) = file.block("env").filter(|(_, text)| old(text)) {
                self.entry(&file, entry, Support::Shell.address(), None, State::AsWritten);
            }
        }
        let exports = |text: &str| text.trim().is_empty() || text.starts_with("export ");
        self.own_file(&self.data.join("env.sh"), Support::Shell.address(), None, exports);
    }

    fn instructions(&mut self, path: &Path, tool: Option<&'static str>) {
        let Some(file) = self.document(path, Format::Markdown) else { return };
        let mut entries = Vec::new();
        for name in BLOCKS {
            let Some((entry, text)) = file.block(name) else { continue };
            let resource = match *name {
                "culture" | "claudemd" if !text.contains(SIGNATURE) => continue,
                "culture" | "claudemd" => Address::new(Kind::Instructions, name),
                _ => own_address(),
            };
            self.entry(&file, entry.clone(), resource, tool, State::AsWritten);
            entries.push(entry);
        }
        let edits = Vec::from_iter(entries.iter().map(|entry| Edit { entry, value: None }));
        let left = edit_unmarked(file.format, Some(&file.bytes), &edits);
        // A link to it would be left dangling.
        if !path.is_symlink()
            && left.is_ok_and(|left| left.unwrap_or_default().trim_ascii().is_empty())
        {
            self.documents.spent.insert(file.path);
        }
    }

    fn opencode_rules(&mut self, config: &Path) {
        let glob = match self.base {
            Base::Home(_) => "rules/*.md",
            Base::Project(_) => ".opencode/rules/*.md",
        };
        let folder = config.with_file_name("").join(glob).with_file_name("");
        let had_rules =
            self.found.values().any(|old| *old.root == *teamai_base::real_path(&folder));
        let file = had_rules.then(|| self.document(config, Format::Jsonc));
        let Some(Some(file)) = file else { return };
        let (array, select) = (vec!["instructions".to_owned()], Select::Equals(glob.to_owned()));
        let entry = Entry::Item { array, group: None, select, front: false };
        self.entry(&file, entry, own_address(), Some("opencode"), State::AsWritten);
    }
}
