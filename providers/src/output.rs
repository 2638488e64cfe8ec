//! Collects a provider's claims and notices.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use teamai_documents::{Entry, Format, Select};
use teamai_plans::{Claim, Content, Document, Notice, Place};
use teamai_schemas::Address;

use crate::Support;
use crate::applied::FORMAT_VERSION;

/// The claims and notices of one or more tools.
#[derive(Debug, Default)]
pub struct Output {
    pub claims: Vec<Claim>,
    pub notices: Vec<Notice>,
    pub retired: Vec<Retired>,
}

/// What these tools should hold. With no tools, what belongs to none.
#[derive(Debug)]
pub struct ToolOutput {
    pub tools: Vec<&'static str>,
    pub output: Output,
}

/// Something with a resource's name, in a place where teamai once delivered and no longer does.
#[derive(Debug)]
pub struct Retired {
    pub resource: Address,
    /// The file that it is, or is in.
    pub path: PathBuf,
    /// What teamai would have written there. Anything else is the member's, and stays.
    pub forms: Vec<Claim>,
}

/// A file that others write too.
#[derive(Clone, Debug)]
pub(crate) struct SharedFile {
    pub(crate) path: Arc<Path>,
    pub(crate) document: Arc<Document>,
}

impl SharedFile {
    pub(crate) fn new(path: PathBuf, document: Document) -> Self {
        Self { path: path.into(), document: Arc::new(document) }
    }

    pub(crate) fn plain(path: PathBuf, format: Format) -> Self {
        Self::new(path, Document::new(format))
    }

    /// One that is created for the member's eyes only, since the tool keeps tokens in it.
    pub(crate) fn private(path: PathBuf, format: Format) -> Self {
        Self::new(path, Document { private: true, ..Document::new(format) })
    }

    /// A file of the applied state.
    pub(crate) fn applied(path: PathBuf) -> Self {
        Self::private(path, Format::Json).requiring("format_version", FORMAT_VERSION)
    }

    /// The same file, for a tool that ignores it without this top-level key.
    pub(crate) fn requiring(mut self, key: &str, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.document).required.insert(key.to_owned(), value.into());
        self
    }

    /// The same file, for an entry that holds a secret's value.
    pub(crate) fn secret(&self) -> Self {
        let document = Document { private: true, secret: true, ..Document::clone(&self.document) };
        Self::new(self.path.to_path_buf(), document)
    }
}

pub(crate) fn keys(path: &[&str]) -> Vec<String> {
    path.iter().map(|key| (*key).to_owned()).collect()
}

/// An element of the array at these keys.
pub(crate) fn item(array: &[&str], select: Select) -> Entry {
    Entry::Item { array: keys(array), group: None, select, front: false }
}

impl Output {
    /// All of it as one tool's own.
    pub(crate) fn for_tool(mut self, tool: &'static str) -> ToolOutput {
        self.notices.iter_mut().for_each(|notice| notice.tools.push(tool.to_owned()));
        ToolOutput { tools: vec![tool], output: self }
    }

    /// Claims a file of a resource. Its `name` has `/` between folders.
    pub(crate) fn file(&mut self, of: &Address, folder: &Arc<Path>, name: &str, content: Content) {
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + name.len() + 1);
        path.push(folder);
        path.extend(name.split('/'));
        let (resource, place) = (of.clone(), Place { path, entry: None });
        self.claims.push(Claim { resource, place, root: folder.clone(), content });
    }

    /// Claims an entry of a resource.
    pub(crate) fn entry(&mut self, of: &Address, file: &SharedFile, entry: Entry, value: Value) {
        let place = Place { path: file.path.to_path_buf(), entry: Some(entry) };
        let content = Content::Entry { value, document: file.document.clone() };
        self.claims.push(Claim { resource: of.clone(), place, root: file.path.clone(), content });
    }

    /// Claims the value at these keys.
    pub(crate) fn set(&mut self, of: &Address, file: &SharedFile, path: &[&str], value: Value) {
        self.entry(of, file, Entry::Key(keys(path)), value);
    }

    /// Claims `text` as an element of the array at these keys.
    pub(crate) fn list(&mut self, of: &Address, file: &SharedFile, array: &[&str], text: &str) {
        self.entry(of, file, item(array, Select::Equals(text.to_owned())), text.into());
    }

    /// An entry that makes the tool call the dispatcher.
    pub(crate) fn dispatcher(&mut self, file: &SharedFile, entry: Entry, value: Value) {
        self.entry(&Support::Hooks.address(), file, entry, value);
    }

    /// Says what is lost of a resource that is delivered.
    pub(crate) fn note(&mut self, resource: &Address, message: impl Into<String>) {
        self.notices.push(Notice::on(resource, message));
    }

    /// Tells the member how a resource arrives, where nothing of it is lost.
    pub(crate) fn remark(&mut self, resource: &Address, message: impl Into<String>) {
        self.notices.push(Notice { loses_nothing: true, ..Notice::on(resource, message) });
    }

    /// Says what teamai's own hook entries change in the tool.
    pub(crate) fn note_hooks(&mut self, message: &str) {
        self.note(&Support::Hooks.address(), message);
    }

    /// Says why the tool takes nothing of a resource's kind. That is news only once.
    pub(crate) fn lack(&mut self, resource: &Address, message: &str) {
        self.notices.push(Notice { lacking: true, ..Notice::skipping(resource, message) });
    }

    /// Says why a resource is not delivered.
    pub(crate) fn skip(&mut self, resource: &Address, message: impl Into<String>) {
        self.notices.push(Notice::skipping(resource, message));
    }
}
