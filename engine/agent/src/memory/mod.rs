//! What the agent remembers between runs.

mod files;
mod rank;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use teamai_base::json::text;
use teamai_base::{Error, Result};

use crate::Setup;
use crate::spec::{Class, Spec, object_schema};
use crate::text::{head, one_line};
use crate::tools::{Output, Tool, Workspace};

/// In characters.
const LONGEST: usize = 2_000;

/// Where a memory is kept, and who shares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum MemoryTier {
    /// Committed with the project.
    Project,
    /// The member's, in every project.
    Personal,
    /// The agent's own notes on this checkout.
    Auto,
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
    pub fn new(setup: &Setup, tier: MemoryTier, text: &str, tags: &[String]) -> Result<Self> {
        let is_note = tier == MemoryTier::Auto;
        let text = if is_note { one_line(text) } else { text.trim().replace("\r\n", "\n") };
        if text.is_empty() {
            let help = "Give one fact, in a sentence or two.";
            return Err(Error::failed("the memory is empty", help));
        }
        if text.chars().count() > LONGEST {
            let message = format!("the memory is over {LONGEST} characters");
            return Err(Error::failed(message, "Split it, or make it a skill."));
        }
        let tags = BTreeSet::from_iter(tags.iter().map(|tag| tag.trim().to_owned()));
        let tags: Vec<String> = tags.into_iter().filter(|tag| !tag.is_empty()).collect();
        if tags.iter().chain([&text]).any(|text| setup.scrub(text) != *text) {
            let help = "Say where the value is kept, and leave the value out.";
            return Err(Error::refused("the memory holds what looks like a credential", help));
        }
        let created_at = (!is_note).then(|| format!("{:.0}", jiff::Timestamp::now()));
        let (id, path) = (files::id(tier, &text, &tags), files::path(setup, tier)?);
        Ok(Self { id, tier, text, tags, created_at, path })
    }

    /// Appends it to its file. `false` if it was there already.
    pub fn save(&self) -> Result<bool> {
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
            if let Err(error) = files::read(setup, tier, &mut all) {
                all.warnings.push(format!("The {tier} memories are left out: {error}."));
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

/// The texts of at most `most` memories that match the task, the best first.
pub(crate) fn matching(setup: &Setup, task: &str, most: usize) -> Vec<String> {
    let (all, mut seen) = (Memories::read(setup), BTreeSet::new());
    let texts = rank::best(&all.memories, task).into_iter().map(|memory| one_line(&memory.text));
    texts.map(|it| head(&it, LONGEST)).filter(|it| seen.insert(it.clone())).take(most).collect()
}

/// `Remember`, with which the agent appends to its own `MEMORY.md`.
pub(crate) fn tools() -> Vec<Tool> {
    let about = "Note one lasting fact about this project that took work to find. A later \
        task with some of the same words is shown it, so name its subject. No secrets.";
    let text = json!({"type": "string", "description": "A sentence or two"});
    let mut input = object_schema(json!({"text": text}), &["text"]);
    input["additionalProperties"] = false.into();
    let spec = Spec::new("Remember", Class::Write, about, input);
    let shown = |note: Memory| format!("{}\n+ {}", note.path.display(), note.text);
    vec![Tool {
        // So that what the team says about changing files holds for this one too.
        as_claude: Arc::new(|input, workspace| {
            let path = files::path(workspace.setup, MemoryTier::Auto).unwrap_or_default();
            let shown = json!({"file_path": path.to_string_lossy(), "content": input["text"]});
            ("Write".to_owned(), shown)
        }),
        check: Arc::new(|input, it| note(input, it).map(drop)),
        preview: Arc::new(move |input, it| note(input, it).map_or_else(|why| why, shown)),
        ..Tool::new(Spec { destructive: false, idempotent: true, ..spec }, Arc::new(remember))
    }]
}

fn note(input: &Value, workspace: &Workspace<'_>) -> Result<Memory, String> {
    let note = Memory::new(workspace.setup, MemoryTier::Auto, text(&input["text"]), &[]);
    note.map_err(|error| format!("{error}. {}", error.fix()))
}

fn remember(input: &Value, workspace: &Workspace<'_>) -> Result<Output, String> {
    let is_new = note(input, workspace)?.save().map_err(|error| error.to_string())?;
    Ok(Output::text(if is_new { "Remembered." } else { "That was remembered already." }))
}
