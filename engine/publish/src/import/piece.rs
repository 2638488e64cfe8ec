//! Names each resource, and writes it as the team's files and list entries.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};
use teamai_base::json::{merged, text};
use teamai_documents::Entry;
use teamai_providers::import::{Item, ServerSecrets};
use teamai_providers::yaml_scalar;
use teamai_review::USUAL_VARIABLES;
use teamai_schemas::{
    Address, Kind, Segment, is_reserved_variable, redact, segments, split_frontmatter,
};

use super::Skipped;
use super::files::Content;
use super::gather::Copies;
use crate::push::filled_in;
use crate::team_yaml::list_item;

pub(super) const SECRETS_FILE: &str = "env/secrets.yaml";

/// All that one resource adds to a team repo.
pub(super) struct Piece {
    pub(super) address: Address,
    /// Its own file or folder, or the file that lists it.
    pub(super) path: String,
    pub(super) files: BTreeMap<String, Content>,
    pub(super) entries: Vec<Listed>,
    pub(super) secrets: BTreeSet<String>,
    pub(super) from: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
}

/// An element of a list in a YAML file.
pub(super) struct Listed {
    pub(super) file: &'static str,
    pub(super) entry: Entry,
    pub(super) value: Value,
}

pub(super) fn all(
    copies: Vec<Copies>,
    secrets: &ServerSecrets,
    skipped: &mut Vec<Skipped>,
) -> Vec<Piece> {
    // Some file systems do not tell upper from lower case.
    let key = |kind: Kind, name: &str| match kind {
        Kind::Permission => (kind, name.to_owned()),
        _ => (kind, name.to_lowercase()),
    };
    let mut taken: HashSet<_> = copies.iter().map(|c| key(c.item.kind, &c.item.name)).collect();
    let (mut used, mut pieces) = (HashSet::new(), Vec::new());
    for mut own in copies {
        let Item { kind, name, notes, .. } = &mut own.item;
        if !used.insert(key(*kind, name)) {
            let numbered = (2..).map(|number| format!("{name}-{}-{number}", own.tool));
            let mut names = [format!("{name}-{}", own.tool)].into_iter().chain(numbered);
            let free = names.find(|free| taken.insert(key(*kind, free))).unwrap_or_default();
            // These names are made up, so a second one tells of no disagreement.
            if !matches!(kind, Kind::Hook | Kind::Instructions) {
                let first = Address::new(*kind, name);
                notes.push(format!("differs from {first}; keep one, or both"));
            }
            *name = free;
        }
        let piece = Piece::of(own);
        let has_secret = |entry: &Listed| secrets.are_in(entry.value.to_string().as_bytes());
        let is_in_file = piece.files.values().any(|(bytes, _)| secrets.are_in(bytes));
        if is_in_file || piece.entries.iter().any(has_secret) {
            let why = "it holds the credential of one of your MCP servers";
            skipped.push(Skipped::new(&piece.from[0], &piece.address, why));
        } else {
            pieces.push(piece);
        }
    }
    pieces
}

impl Piece {
    fn of(Copies { mut item, tool, from, mut files }: Copies) -> Self {
        // Its frontmatter is rulesync's own, so the file is written anew.
        if tool == "rulesync" {
            files.remove("SKILL.md");
        }
        let name = item.name.clone();
        let mut piece = Self {
            address: Address::new(item.kind, &name),
            path: String::new(),
            files: BTreeMap::new(),
            entries: Vec::new(),
            secrets: BTreeSet::new(),
            from,
            notes: item.notes.iter().map(|note| redact(note).into_owned()).collect(),
        };
        let named = |key: &str| merged(json!({key: name}), item.fields.clone().into());
        match item.kind {
            Kind::Skill => piece.skill(&mut item, files),
            Kind::Rule => piece.file(format!("rules/{name}.md"), item.markdown()),
            Kind::Command => piece.file(format!("commands/{name}.md"), item.markdown()),
            Kind::Instructions => {
                piece.address = Address::new(Kind::Instructions, "claudemd");
                piece.file(format!("claudemd/{name}.md"), format!("{}\n", item.text));
            }
            Kind::Agent => {
                let fields = merged(named("name"), json!({"instructions": item.text}));
                let yaml = serde_yaml::to_string(&fields).unwrap_or_default();
                piece.file(format!("agents/{name}.yaml"), yaml);
            }
            Kind::Hook => {
                let scripts = files.into_iter();
                piece.files = scripts.map(|(n, own)| (format!("team-scripts/{n}"), own)).collect();
                piece.list("hooks/hooks.yaml", "hooks", Some("id"), named("id"));
            }
            Kind::Mcp => piece.server(named("name")),
            _ => {
                let (list, rule) = name.split_once('.').unwrap_or_default();
                piece.list("permissions/permissions.yaml", list, None, rule.into());
            }
        }
        piece
    }

    fn file(&mut self, path: String, text: String) {
        self.files.insert(path.clone(), (text.into_bytes(), false));
        self.path = path;
    }

    /// Adds `value` to the list under `key`, whose items are named by their field `id`, if any.
    fn list(&mut self, file: &'static str, key: &str, id: Option<&str>, value: Value) {
        let entry = list_item(vec![key.to_owned()], id, text(id.map_or(&value, |id| &value[id])));
        self.entries.push(Listed { file, entry, value });
        self.path = file.to_owned();
    }

    fn server(&mut self, server: Value) {
        for part in segments(&server.to_string()) {
            if let Segment::Variable(key, None) = part
                && !USUAL_VARIABLES.contains(&key)
                && !is_reserved_variable(key)
                && self.secrets.insert(key.to_owned())
            {
                let description = format!("For the MCP server {}", self.address.name());
                let secret = json!({"key": key, "description": description});
                self.list(SECRETS_FILE, "secrets", Some("key"), secret);
            }
        }
        self.list("mcp/mcp.yaml", "servers", Some("name"), server);
    }

    /// `SKILL.md` keeps its bytes, but for a name that is not its folder's and a missing field.
    fn skill(&mut self, item: &mut Item, mut files: BTreeMap<String, Content>) {
        let name = item.name.clone();
        let is_misnamed = item.fields.get("name").is_some_and(|own| *own != *name);
        if is_misnamed {
            self.notes.push(format!("its `name` is now {name}, like its folder"));
            item.fields["name"] = name.as_str().into();
        }
        let own = files.remove("SKILL.md").and_then(|(bytes, _)| String::from_utf8(bytes).ok());
        let renamed = |text: String| {
            let (head, body) = split_frontmatter(&text);
            let line = head.lines().find(|line| line.starts_with("name:"))?;
            let new = format!("\nname: {}", yaml_scalar(&name));
            Some(head.replacen(&format!("\n{line}"), &new, 1) + body)
        };
        let text = if is_misnamed { own.and_then(renamed) } else { own };
        let text = text.unwrap_or_else(|| item.markdown());
        let text = filled_in(&name, text.as_bytes()).unwrap_or(text);
        files.insert("SKILL.md".to_owned(), (text.into_bytes(), false));
        self.path = format!("skills/{name}");
        self.files =
            files.into_iter().map(|(n, own)| (format!("{}/{n}", self.path), own)).collect();
    }
}
