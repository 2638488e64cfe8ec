//! The files of the three tiers. They are only ever appended to.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use teamai_base::access::create_file;
use teamai_base::{Error, Result, jsonl};

use super::{Memories, Memory, MemoryTier};
use crate::Setup;

const FORMAT_VERSION: u32 = 1;
const HEADING: &str =
    "# The agent's notes\n\n<!-- format_version 1: one note to a line. Edit or delete any. -->\n\n";

#[derive(Default, Serialize, Deserialize)]
struct Line {
    format_version: u32,
    id: String,
    created_at: Option<String>,
    text: String,
    #[serde(default)]
    tags: Vec<String>,
}

/// From the content, so that two people who add the same fact give it one id.
pub(super) fn id(tier: MemoryTier, text: &str, tags: &[String]) -> String {
    hex::encode(&Sha256::digest(format!("{tier}\0{text}\0{}", tags.join("\0")))[..5])
}

pub(super) fn path(setup: &Setup, tier: MemoryTier) -> Result<PathBuf> {
    match tier {
        MemoryTier::Personal => Ok(setup.machine.data().join("memory").join("personal.jsonl")),
        MemoryTier::Project => setup.memory_file("project.jsonl"),
        MemoryTier::Auto => setup.memory_file(Path::new("auto").join("MEMORY.md")),
    }
}

/// Adds one tier to `all`.
pub(super) fn read(setup: &Setup, tier: MemoryTier, all: &mut Memories) -> Result<()> {
    let path = path(setup, tier)?;
    if path.is_file() {
        parse(tier, &path, &fs::read(&path).map_err(Error::io("read", &path))?, all);
    }
    Ok(())
}

fn parse(tier: MemoryTier, path: &Path, bytes: &[u8], all: &mut Memories) {
    let (text, mut seen) = (teamai_secrets::decode(bytes).0, std::collections::HashSet::new());
    let lines = text.lines().map(|line| teamai_secrets::without_bom(line).trim());
    for (number, line) in (1_usize..).zip(lines).filter(|(_, line)| !line.is_empty()) {
        let line = match tier {
            MemoryTier::Auto if line.starts_with('#') || line.starts_with("<!--") => continue,
            MemoryTier::Auto => {
                let text = line.strip_prefix("- ").or(line.strip_prefix("* ")).unwrap_or(line);
                Ok(Line { id: id(tier, text, &[]), text: text.to_owned(), ..Line::default() })
            }
            _ => decode(line),
        };
        match line {
            // A merge may leave a line twice.
            Ok(line) if !seen.insert((line.id.clone(), line.text.clone())) => {}
            Ok(Line { id, created_at, text, tags, .. }) => {
                all.memories.push(Memory { id, tier, text, tags, created_at, path: path.into() });
            }
            Err(why) => {
                all.warnings.push(format!("Line {number} of {} is skipped: {why}.", path.display()))
            }
        }
    }
}

fn decode(line: &str) -> Result<Line, &'static str> {
    let fields: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    if fields["format_version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into()) {
        return Err("it is from a newer teamai; upgrade to use it");
    }
    serde_json::from_value(fields).map_err(|_| "it is not a memory; mend or delete it")
}

/// `false` if the file has it already.
pub(super) fn append(memory: &Memory) -> io::Result<bool> {
    let Memory { id, tier, text, tags, created_at, path } = memory.clone();
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let beside = |name, text: &str| create_file(&folder.join(name), text.as_bytes(), 0o666);
    match tier {
        // Two branches that each add a line then merge without a conflict.
        MemoryTier::Project => _ = beside(".gitattributes", "project.jsonl merge=union\n")?,
        // It ignores itself too, so no file of the member's has to change.
        MemoryTier::Auto => _ = beside(".gitignore", "*\n")?,
        MemoryTier::Personal => {}
    }
    let bits = if tier == MemoryTier::Personal { 0o600 } else { 0o666 };
    let (mut file, mut before) = (jsonl::open_shared(&path, bits)?, Vec::new());
    file.lock()?;
    file.read_to_end(&mut before)?;
    let mut known = Memories::default();
    parse(tier, &path, &before, &mut known);
    if known.memories.iter().any(|it| it.text == text && it.tags == tags) {
        return Ok(false);
    }
    let line = match tier {
        MemoryTier::Auto if before.is_empty() => format!("{HEADING}- {text}"),
        MemoryTier::Auto => format!("- {text}"),
        _ => json!(Line { format_version: FORMAT_VERSION, id, created_at, text, tags }).to_string(),
    };
    jsonl::append_lines(&file, &(line + "\n")).map(|()| true)
}
