//! Collects what a provider has to say.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use teamai_documents::{Entry, Format, Select};
use teamai_plans::{Claim, Content, Document, Notice, Place};
use teamai_schemas::Address;

use crate::Support;

#[derive(Debug, Default)]
pub struct Output {
    pub claims: Vec<Claim>,
    pub notices: Vec<Notice>,
    pub retired: Vec<Retired>,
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
pub(crate) struct Shared {
    pub(crate) path: Arc<Path>,
    document: Arc<Document>,
}

impl Shared {
    pub(crate) fn new(path: PathBuf, document: Document) -> Self {
        Self { path: path.into(), document: Arc::new(document) }
    }

    pub(crate) fn plain(path: PathBuf, format: Format) -> Self {
        Self::new(path, Document::new(format))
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
    /// Claims the file at `relative`, a path with `/` between its parts.
    pub(crate) fn file(
        &mut self,
        resource: &Address,
        folder: &Arc<Path>,
        relative: &str,
        content: Content,
    ) {
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + relative.len() + 1);
        path.push(folder);
        path.extend(relative.split('/'));
        let place = Place { path, entry: None };
        self.claims.push(Claim {
            resource: resource.clone(),
            place,
            root: folder.clone(),
            content,
        });
    }

    pub(crate) fn entry(&mut self, resource: &Address, file: &Shared, entry: Entry, value: Value) {
        self.claims.push(Claim {
            resource: resource.clone(),
            place: Place { path: file.path.to_path_buf(), entry: Some(entry) },
            root: file.path.clone(),
            content: Content::Entry { value, document: file.document.clone() },
        });
    }

    /// An entry that makes the tool call the dispatcher.
    pub(crate) fn dispatcher(&mut self, file: &Shared, entry: Entry, value: Value) {
        self.entry(&Support::Hooks.address(), file, entry, value);
    }

    /// If `servers` gets any entry, claims the manifest that makes its folder a plugin.
    pub(crate) fn plugin_of(&mut self, servers: &Path, name: &str) {
        let used = self.claims.iter().any(|claim| claim.place.path == servers);
        if let Some(folder) = servers.parent().filter(|_| used) {
            let manifest = Content::text(&format!("{:#}\n", serde_json::json!({"name": name})));
            self.file(&Support::ServerPlugin.address(), &folder.into(), "plugin.json", manifest);
        }
    }

    /// Says what is lost of a resource that is delivered.
    pub(crate) fn note(&mut self, resource: &Address, message: impl Into<String>) {
        self.notices.push(Notice::on(resource, message));
    }

    pub(crate) fn retire(&mut self, resource: Address, path: PathBuf, forms: Vec<Claim>) {
        self.retired.push(Retired { resource, path, forms });
    }

    /// Says why the tool takes nothing of a resource's kind. That is news only once.
    pub(crate) fn lack(&mut self, resource: &Address, message: &str) {
        let mut notice = Notice::skipping(resource, message);
        notice.lacking = true;
        self.notices.push(notice);
    }

    /// Says why a resource is not delivered.
    pub(crate) fn skip(&mut self, resource: &Address, message: impl Into<String>) {
        self.notices.push(Notice::skipping(resource, message));
    }
}
