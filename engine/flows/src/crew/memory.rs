//! The notes that a teammate keeps from one crew to the next, under its name.

use std::path::{Path, PathBuf};
use std::{fs, io};

use teamai_agent::Setup;
use teamai_agent::text::{joined, one_line, tail};
use teamai_base::access::create_file;
use teamai_base::{Error, Result, jsonl};

/// In bytes: of one note, and of the newest notes that a brief holds.
const LONGEST: usize = 2_000;
const SHOWN: usize = 16_000;
const HEADING: &str = "<!-- format_version 1: one note to a line. Edit or delete any. -->\n\n";

#[derive(Clone, Debug)]
pub(super) struct Notes {
    file: PathBuf,
    /// The folder that must ignore itself.
    untracked: Option<PathBuf>,
}

impl Notes {
    /// `tier` is `user`, `project` or `local`.
    pub(super) fn of(setup: &Setup, name: &str, tier: &str) -> Result<Self> {
        let own = Path::new("teammates").join(format!("{name}.md"));
        if tier == "user" {
            let file = setup.machine().data().join("memory").join(own);
            return Ok(Self { file, untracked: None });
        }
        let untracked = (tier == "local").then(|| setup.memory_file("auto")).transpose()?;
        let file = setup.memory_file(untracked.as_ref().map_or(own.clone(), |it| it.join(own)))?;
        Ok(Self { file, untracked })
    }

    pub(super) fn read(&self) -> String {
        let bytes = fs::read(&self.file).unwrap_or_default();
        let text = teamai_secrets::decode(&bytes).0;
        let lines = text.lines().map(|line| teamai_secrets::without_bom(line).trim());
        tail(&joined(lines.filter(|it| !it.starts_with("<!--")), "\n"), SHOWN).to_owned()
    }

    /// `text` has been masked.
    pub(super) fn add(&self, text: &str) -> Result<()> {
        let line = format!("- {}", one_line(text));
        if !(3..=LONGEST).contains(&line.len()) {
            let message = format!("a note has from 1 to {LONGEST} bytes");
            return Err(Error::failed(message, "Give one fact, in a sentence or two."));
        }
        let append = || -> io::Result<()> {
            fs::create_dir_all(self.file.parent().unwrap_or(&self.file))?;
            if let Some(folder) = &self.untracked {
                create_file(&folder.join(".gitignore"), b"*\n", 0o666)?;
            }
            let file = jsonl::open_shared(&self.file, 0o666)?;
            let before = fs::read(&self.file)?;
            if teamai_secrets::decode(&before).0.lines().any(|known| known == line) {
                return Ok(());
            }
            let heading = if before.is_empty() { HEADING } else { "" };
            jsonl::append_lines(&file, &format!("{heading}{line}\n"))
        };
        append().map_err(Error::io("write", &self.file))
    }
}
