//! Reads a home without the product's help: as whole files, and as the entries of shared ones.
//!
//! Each text of a history holds a mark that names its author, so no record of owners is needed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::repo::NAMES;
use crate::support::{Member, Node, Tree};

pub(super) const TEAM: &str = "TEAM_";
/// The member's, where the team may want something else. It may move to a backup.
pub(super) const EDIT: &str = "EDIT_";
/// The member's, where the team never writes. It stays in place.
pub(super) const OWN: &str = "OWN_";
/// Stands for the content of a link.
pub(super) const LINK: &str = "LINK_";
/// Where the member keeps what their links point to.
pub(super) const DOTFILES: &str = "dotfiles";

/// The meaning of each file, entry and block, by a key that is the same in every home.
pub(super) type Pieces = BTreeMap<String, String>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

pub(super) fn marks<'a>(text: &'a str, author: &'a str) -> impl Iterator<Item = &'a str> {
    words(text).filter(move |word| word.starts_with(author))
}

/// The resource that a path or a key belongs to. The instruction texts are joined into one.
pub(super) fn name_in(key: &str) -> Option<&'static str> {
    let joined = key.contains("claudemd") || key.contains("teamai-context");
    let named = words(key).find_map(|word| NAMES.into_iter().find(|name| *name == word));
    named.or(joined.then_some("text1"))
}

pub(super) fn is_temporary(path: &Path) -> bool {
    path.file_name().unwrap().to_str().unwrap().starts_with(".teamai-")
}

pub(super) fn is_backup(path: &Path) -> bool {
    path.to_str().unwrap().contains("/.teamai/backups/")
}

/// Whether it is a file of which teamai owns only parts.
pub(super) fn is_shared(path: &Path) -> bool {
    let path = path.to_str().unwrap();
    let endings = [".json", ".toml", "S.md", "E.md", "-instructions.md", ".context.md", "/exclude"];
    name_in(path).is_none() && endings.iter().any(|ending| path.ends_with(ending))
}

/// The home without git's files and teamai's bookkeeping.
pub(super) fn snapshot(member: &Member) -> Tree {
    let mut tree = member.tree().delivered();
    tree.0.retain(|path, _| {
        let of_git = path.to_str().unwrap().contains("/.git/") && !path.ends_with("info/exclude");
        !of_git && !["attention.txt", "config.yaml", "anchor"].iter().any(|it| path.ends_with(it))
    });
    tree
}

pub(super) fn texts(tree: &Tree) -> impl Iterator<Item = (&Path, &str)> {
    tree.0.iter().filter_map(|(path, node)| match node {
        Node::File { bytes, .. } => Some((path.as_path(), str::from_utf8(bytes).unwrap())),
        _ => None,
    })
}

/// JSON, and its lines of comment.
pub(super) fn parse_json(text: &str) -> (Value, Vec<&str>) {
    let (comments, rest): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("//"));
    let value = serde_json::from_str(&rest.concat());
    (value.unwrap_or_else(|error| panic!("{error} in:\n{text}")), comments)
}

pub(super) fn pieces(member: &Member, tree: &Tree) -> Pieces {
    let mut all = Pieces::new();
    for (path, node) in &tree.0 {
        let key = path.strip_prefix(&member.home).unwrap().to_str().unwrap();
        if key.starts_with(DOTFILES) || is_backup(path) || is_temporary(path) {
            continue;
        }
        // A project's folder is named after its path.
        let key = match key.strip_prefix(".teamai/projects/").and_then(|it| it.split_once('/')) {
            Some((_, inside)) => format!(".teamai/project/{inside}"),
            None => key.to_owned(),
        };
        let text = match node {
            Node::Folder => continue,
            Node::File { bytes, .. } => String::from_utf8(bytes.clone()).unwrap(),
            Node::Link(_) if is_shared(path) => fs::read_to_string(path)
                .unwrap_or_else(|_| panic!("the link {key} leads nowhere now")),
            Node::Link(_) => LINK.to_owned(),
        };
        let text = text.replace(member.home.to_str().unwrap(), "~").replace("\r\n", "\n");
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if !is_shared(path) => _ = all.insert(key, text),
            Some("json") => json(key + " ", &parse_json(&text).0, &mut all),
            Some("toml") => toml(&key, &text, &mut all),
            _ => blocks(&key, &text, &mut all),
        }
    }
    all
}

fn json(key: String, value: &Value, all: &mut Pieces) {
    match value {
        Value::Object(entries) if name_in(&key).is_none() && !key.contains(OWN) => {
            entries.iter().for_each(|(name, value)| json(format!("{key}/{name}"), value, all));
        }
        // An item has no key but its content. One that is there twice must show.
        Value::Array(items) => {
            for item in items {
                all.entry(format!("{key}/{item}")).or_default().push_str("item ");
            }
        }
        _ => {
            let mut value = value.clone();
            value.sort_all_objects();
            all.insert(key, value.to_string());
        }
    }
}

fn toml(key: &str, text: &str, all: &mut Pieces) {
    text.parse::<toml_edit::DocumentMut>().unwrap_or_else(|error| panic!("{key}: {error}"));
    let mut table = String::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            // Codex's trust in a hook names its position, which the member's own hooks shift.
            table = line.rsplitn(3, ':').last().unwrap().to_owned();
        } else {
            all.entry(format!("{key} {table}")).or_default().push_str(line);
        }
    }
}

fn blocks(key: &str, text: &str, all: &mut Pieces) {
    let mut open = None;
    for line in text.lines() {
        match open {
            None if line.contains("teamai") && line.contains(":start]") => open = Some(line),
            Some(_) if line.contains(":end]") => open = None,
            Some(start) => {
                *all.entry(format!("{key} {start}")).or_default() += &format!("{line}\n")
            }
            None => {}
        }
    }
    assert_eq!(open, None, "a block of {key} has no end");
}
