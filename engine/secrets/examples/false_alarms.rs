//! Counts the skills below each folder that the gate would refuse, and names each line.
//!
//! `cargo run -p teamai-secrets --example false_alarms -- FOLDER...`

use std::path::{Path, PathBuf};
use std::{fs, io};

use teamai_secrets::{Gate, Outgoing, OutgoingPart, Written};

struct File(String, Vec<u8>);

impl Outgoing for File {
    fn parts(&self) -> Vec<OutgoingPart<'_>> {
        vec![OutgoingPart {
            path: &self.0,
            bytes: &self.1,
            earlier: vec![],
            written: Written::ByPeople,
        }]
    }
}

fn files_below(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() && entry.file_name() != ".git" => {
                files_below(&entry.path(), found)?
            }
            kind if kind.is_file() => found.push(entry.path()),
            _ => {}
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    for folder in std::env::args_os().skip(1).map(PathBuf::from) {
        let (mut files, mut refused) = (Vec::new(), Vec::new());
        files_below(&folder, &mut files)?;
        for path in &files {
            let file = File(path.to_string_lossy().into_owned(), fs::read(path)?);
            if let Err(leaks) = Gate::default().clear(file) {
                leaks.iter().for_each(|leak| {
                    println!("{}:{} (bytes {:?})", leak.path, leak.line, leak.range)
                });
                refused.push(path);
            }
        }
        let skills =
            files.iter().filter(|it| it.ends_with("SKILL.md")).filter_map(|it| it.parent());
        let is_refused = |skill: &&Path| refused.iter().any(|file| file.starts_with(skill));
        println!(
            "{}: {} of {} skills refused, and {} of {} files",
            folder.display(),
            skills.clone().filter(is_refused).count(),
            skills.count(),
            refused.len(),
            files.len()
        );
    }
    Ok(())
}
