//! The notes that a teammate keeps from one crew to the next, under its name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use teamai_agent::Setup;
use teamai_base::Error;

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
    pub(super) fn of(setup: &Setup, name: &str, tier: &str) -> Result<Self, Error> {
        let own = Path::new("teammates").join(format!("{name}.md"));
        if tier == "user" {
            let file = setup.machine().data().join("memory").join(own);
            return Ok(Self { file, untracked: None });
        }
        let folder = setup.root().join(".teamai").join("memory");
        let untracked = (tier == "local").then(|| folder.join("auto"));
        let file = untracked.as_ref().unwrap_or(&folder).join(own);
        // A link in a checkout could have any file read out or appended to.
        let mut way = file.ancestors().take_while(|at| *at != setup.root());
        if let Some(link) = way.find(|at| at.is_symlink()) {
            let message = format!("{} is a link", link.display());
            return Err(Error::refused(message, "Replace it with a real file or folder."));
        }
        Ok(Self { file, untracked })
    }

    pub(super) fn read(&self) -> String {
        let bytes = fs::read(&self.file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
        let text: Vec<&str> =
            lines.filter(|it| !it.is_empty() && !it.starts_with("<!--")).collect();
        let text = text.join("\n");
        text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN))..].to_owned()
    }

    /// `text` has been masked.
    pub(super) fn add(&self, text: &str) -> Result<(), Error> {
        let line = format!("- {}", text.split_whitespace().collect::<Vec<_>>().join(" "));
        if !(3..=LONGEST).contains(&line.len()) {
            let message = format!("a note has from 1 to {LONGEST} bytes");
            return Err(Error::failed(message, "Give one fact, in a sentence or two."));
        }
        let append = || -> io::Result<()> {
            fs::create_dir_all(self.file.parent().unwrap_or(&self.file))?;
            let ignore = self.untracked.as_ref().map(|folder| folder.join(".gitignore"));
            if let Some(ignore) = ignore.filter(|it| it.symlink_metadata().is_err()) {
                fs::write(ignore, "*\n")?;
            }
            let mut file = File::options().append(true).create(true).open(&self.file)?;
            let before = fs::read(&self.file)?;
            if String::from_utf8_lossy(&before).lines().any(|known| known == line) {
                return Ok(());
            }
            let start =
                before.last().map_or(HEADING, |last| if *last == b'\n' { "" } else { "\n" });
            file.write_all(format!("{start}{line}\n").as_bytes())
        };
        append().map_err(Error::io("write", &self.file))
    }
}
