//! What the agent remembers between runs.

mod files;
mod rank;
mod tool;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use teamai_base::Error;

use crate::Setup;
use crate::tools::Tool;

/// In characters.
const LONGEST: usize = 2_000;

/// Where a memory is kept, and who shares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryTier {
    /// Committed with the project.
    Project,
    /// The member's, in every project.
    Personal,
    /// The agent's own notes on this checkout.
    Auto,
}

impl fmt::Display for MemoryTier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&teamai_base::json::name(self))
    }
}

/// One remembered fact. Its texts are masked.
#[derive(Clone, Debug, Serialize)]
pub struct Memory {
    pub id: String,
    pub tier: MemoryTier,
    pub text: String,
    pub tags: Vec<String>,
    /// `None` for the agent's own notes.
    pub created_at: Option<String>,
    pub path: PathBuf,
}

impl Memory {
    /// One that could be added. It writes nothing.
    pub fn new(
        setup: &Setup,
        tier: MemoryTier,
        text: &str,
        tags: &[String],
    ) -> Result<Self, Error> {
        let text = if tier == MemoryTier::Auto {
            one_line(text)
        } else {
            text.trim().replace("\r\n", "\n")
        };
        if text.is_empty() {
            let help = "Give one fact, in a sentence or two.";
            return Err(Error::failed("the memory is empty", help));
        }
        if text.chars().count() > LONGEST {
            let message = format!("the memory is over {LONGEST} characters");
            return Err(Error::failed(message, "Split it, or make it a skill."));
        }
        let tags = tags.iter().map(|tag| tag.trim().to_owned());
        let mut tags: Vec<String> = tags.filter(|tag| !tag.is_empty()).collect();
        tags.sort();
        tags.dedup();
        if tags.iter().chain([&text]).any(|text| setup.scrub(text) != *text) {
            let help = "Say where the value is kept, and leave the value out.";
            return Err(Error::refused("the memory holds what looks like a credential", help));
        }
        let created_at =
            (tier != MemoryTier::Auto).then(|| format!("{:.0}", jiff::Timestamp::now()));
        let (id, path) = (files::id(tier, &text, &tags), files::path(setup, tier)?);
        Ok(Self { id, tier, text, tags, created_at, path })
    }

    /// Appends it to its file. `false` if it was there already.
    pub fn save(&self) -> Result<bool, Error> {
        files::append(self).map_err(Error::io("write", &self.path))
    }
}

/// All that is remembered for a project.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Memories {
    /// By tier, and in each the oldest first.
    pub memories: Vec<Memory>,
    /// The files and lines that were passed over.
    pub warnings: Vec<String>,
}

impl Memories {
    pub fn read(setup: &Setup) -> Self {
        let mut all = Self::default();
        for tier in [MemoryTier::Project, MemoryTier::Personal, MemoryTier::Auto] {
            match files::path(setup, tier)
                .and_then(|path| files::read(tier, &path, &mut all.warnings))
            {
                Ok(memories) => all.memories.extend(memories),
                Err(error) => {
                    all.warnings.push(format!("The {tier} memories are left out: {error}."))
                }
            }
        }
        // Anyone may have edited the files.
        for memory in &mut all.memories {
            memory.tags.iter_mut().chain([&mut memory.text]).for_each(|it| *it = setup.scrub(it));
        }
        all
    }

    /// Those that a task of these words would be given, the best first, and then those that hold
    /// the words just as they are.
    pub fn search(&self, words: &str) -> Vec<&Memory> {
        let (mut found, words) = (rank::best(&self.memories, words), words.trim().to_lowercase());
        let holds = |it: &&Memory| {
            it.tags.iter().chain([&it.text]).any(|it| it.to_lowercase().contains(&words))
        };
        let mut more: Vec<&Memory> = self.memories.iter().filter(holds).collect();
        more.retain(|it| found.iter().all(|other| other.id != it.id));
        found.extend(more);
        found
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The texts of at most `most` memories that match the task, the best first.
pub(crate) fn matching(setup: &Setup, task: &str, most: usize) -> Vec<String> {
    let (all, mut seen) = (Memories::read(setup), std::collections::HashSet::new());
    let texts = rank::best(&all.memories, task).into_iter().map(|memory| one_line(&memory.text));
    let texts = texts.map(|text| text.chars().take(LONGEST).collect::<String>());
    texts.filter(|text| seen.insert(text.clone())).take(most).collect()
}

/// The tool with which the agent appends to its own `MEMORY.md`.
pub(crate) fn tools() -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(tool::Remember::new())]
}
