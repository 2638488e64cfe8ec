//! Counts the skills below each folder that have a suspicious line, and shows each such line.
//!
//! `cargo run --release -p teamai-suspicious --example false_alarms -- FOLDER...`

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, slice};

use teamai_suspicious::{Suspicion, scan};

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

fn timed_scan(text: &str) -> (Vec<Suspicion>, Duration) {
    let start = Instant::now();
    (scan(text, slice::from_ref(&(0..usize::MAX))), start.elapsed())
}

fn main() -> io::Result<()> {
    println!("start-up: {:.1?}", timed_scan("Run it.").1);
    let (mut bytes, mut time) = (0, Duration::ZERO);
    for folder in std::env::args_os().skip(1).map(PathBuf::from) {
        let (mut files, mut flagged) = (Vec::new(), Vec::new());
        files_below(&folder, &mut files)?;
        files.sort();
        let skills = files.iter().filter(|it| it.ends_with("SKILL.md"));
        let skills = Vec::from_iter(skills.filter_map(|it| it.parent()));
        for path in files.iter().filter(|file| skills.iter().any(|it| file.starts_with(it))) {
            let Ok(text) = String::from_utf8(fs::read(path)?) else { continue };
            let (found, took) = timed_scan(&text);
            (bytes, time) = (bytes + text.len(), time + took);
            for Suspicion { lines, threats, at } in found {
                let shown = text.floor_char_boundary(at.saturating_sub(40))
                    ..text.floor_char_boundary(at + 130);
                println!("{}:{} {threats:?} {:?}", path.display(), lines.start + 1, &text[shown]);
                flagged.push(path);
            }
        }
        let count =
            skills.iter().filter(|skill| flagged.iter().any(|it| it.starts_with(skill))).count();
        println!("{}: {count} of {} skills flagged", folder.display(), skills.len());
    }
    let megabytes = bytes as f64 / 1e6;
    println!("{megabytes:.1} MB at {:.1} MB a second", megabytes / time.as_secs_f64());
    Ok(())
}
