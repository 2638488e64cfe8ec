//! Takes secrets and local paths out of a transcript.

mod paths;

use std::collections::{BTreeMap, HashMap};

use teamai_secrets::Scrubber;

pub(crate) use self::paths::Paths;
use super::message::{Block, Transcript};

/// Scrubs the texts of one session.
pub(crate) struct TranscriptScrubber<'a> {
    secrets: Scrubber<'a>,
    paths: Paths,
    /// By the id of a tool call, the file of credentials that it reads or writes.
    files: HashMap<String, String>,
}

impl<'a> TranscriptScrubber<'a> {
    pub(crate) fn new(secrets: Scrubber<'a>, paths: Paths) -> Self {
        Self { secrets, paths, files: HashMap::new() }
    }

    /// Reads the transcript once, to learn the secrets that it gives away.
    pub(crate) fn learn(&mut self, transcript: &Transcript) {
        let Self { secrets, files, .. } = self;
        transcript.title.iter().for_each(|title| secrets.learn(title, None));
        for block in transcript.blocks() {
            match block {
                Block::ToolCall { call_id, arguments, .. } => {
                    let file = Scrubber::file_in(arguments);
                    secrets.learn_arguments(arguments, file.as_deref());
                    files.extend(file.map(|file| (call_id.clone(), file)));
                }
                Block::ToolResult { call_id, content, .. } => {
                    secrets.learn(content, files.get(call_id).map(String::as_str))
                }
                other => other.body().into_iter().for_each(|text| secrets.learn(text, None)),
            }
        }
    }

    pub(crate) fn text(&mut self, text: &str) -> String {
        self.paths.replace(&self.secrets.text(text, None))
    }

    pub(crate) fn id(&mut self, id: &str) -> String {
        self.secrets.id(id)
    }

    /// Gives how often each label was written.
    pub(crate) fn transcript(&mut self, transcript: &mut Transcript) -> BTreeMap<String, usize> {
        transcript.title = transcript.title.take().map(|title| self.text(&title));
        for message in &mut transcript.messages {
            for value in message.metadata.values_mut() {
                self.secrets.value(value, None, |text| self.paths.replace(text));
            }
            message.content.iter_mut().for_each(|block| self.block(block));
        }
        std::mem::take(&mut self.secrets.masked)
    }

    fn block(&mut self, block: &mut Block) {
        match block {
            Block::Text { text } | Block::Thinking { text } => *text = self.text(text),
            Block::ToolCall { call_id, name, arguments } => {
                let file = self.files.get(call_id).map(String::as_str);
                self.secrets.value(arguments, file, |text| self.paths.replace(text));
                (*call_id, *name) = (self.secrets.id(call_id), self.text(name));
            }
            Block::ToolResult { call_id, content, .. } => {
                let file = self.files.get(call_id).map(String::as_str);
                *content = self.paths.replace(&self.secrets.text(content, file));
                *call_id = self.secrets.id(call_id);
            }
            Block::Image { media_type } => media_type.iter_mut().for_each(|it| *it = self.text(it)),
        }
    }
}
