//! An item as text to compare. It is the team's own form, with aliases and variables filled in:
//! thirty tools' spellings of one edit would tell a reviewer nothing more.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;
use teamai_plans::Content;
use teamai_schemas::{
    Agent, BlobId, Blobs, Body, FileMode, Hook, Package, Server, Skill, Transport, TreeFile,
};

use super::received::{Filled, Item};

/// By the name of a file within the item. An item that is one text has the empty name.
pub(super) fn of<'a>(item: &Item<'a>) -> BTreeMap<&'a str, Content> {
    let blob = |id, executable| Content::Blob { id, executable };
    let whole = match (&item.resource.body, &item.filled) {
        (Body::Skill(Skill { repaired: Some(text), .. }), _) if item.resource.is_built_in() => {
            return [("SKILL.md", Content::text(text))].into();
        }
        (Body::Skill(skill), _) => {
            return skill.files.iter().map(|f| (&*f.path, blob(f.blob, f.executable))).collect();
        }
        (_, Filled::Texts(_, parts)) => {
            return parts.iter().map(|(path, text)| (*path, Content::text(text))).collect();
        }
        (Body::Workflow(own), _) => {
            let prompts = own.prompts.iter().map(|(path, text)| (&**path, Content::text(text)));
            return prompts.chain([("", Content::text(&own.text))]).collect();
        }
        (Body::Doc(doc), _) => return [("", blob(doc.blob, doc.executable))].into(),
        (&Body::Script { blob: id, executable }, _) => return [("", blob(id, executable))].into(),
        (Body::Rule(rule), _) => rule.text.to_string(),
        (Body::Agent(own), filled) => agent(own, filled),
        (Body::Command(own), _) => own.text.to_string(),
        (Body::Limit(limit, value), _) => format!("{}: {}\n", limit.key(), limit.show(*value)),
        (Body::MaxMode(mode), _) => format!("maxMode: {}\n", mode.name()),
        (Body::Hook(own), _) => hook(own),
        (_, Filled::Server(own)) => server(own, item),
        (Body::Variable(value), _) => format!("{}={value}\n", item.resource.address.name()),
        (Body::Secret(own), _) => {
            fields([("description", own.description.clone()), ("url", own.url.clone())])
        }
        (Body::Permission(_), _) if let Some(text) = item.message() => format!("message: {text}\n"),
        (Body::Profile(own), _) => profile(own),
        (Body::Package(own), _) => package(own),
        _ => return BTreeMap::new(),
    };
    BTreeMap::from([("", Content::text(&whole))])
}

/// What teamai reads of an item itself, and no tool's copy need show.
pub(super) fn for_teamai(item: &Item<'_>) -> Option<String> {
    match (&item.resource.body, &item.filled) {
        (body @ (Body::MaxMode(_) | Body::Limit(..) | Body::Secret(_)), _) => {
            Some(format!("{body:?}"))
        }
        (_, Filled::Server(own)) => {
            Some(format!("{:?}", (&own.description, &own.requires, item.tool_filter())))
        }
        _ => item.message().cloned(),
    }
}

fn profile(profile: &teamai_schemas::Profile) -> String {
    let mut text = format!("name: {}\nbase_url: {}\n", profile.name, profile.base_url);
    for model in &profile.models {
        let protocols: Vec<&str> = model.protocols.iter().map(|own| own.name()).collect();
        text += &format!("model: {} ({})\n", model.id, protocols.join(", "));
    }
    text
}

/// One file of an item, before and after.
pub(super) struct Pair<'a> {
    pub(super) name: &'a str,
    /// `None` where it does not exist. With whether it is executable.
    pub(super) sides: [Option<(Vec<u8>, bool)>; 2],
}

fn read(blobs: &dyn Blobs, id: &BlobId) -> Vec<u8> {
    blobs.read(id).unwrap_or_else(|error| format!("(cannot be read: {error})\n").into_bytes())
}

/// The files that differ.
pub(super) fn pairs<'a>(items: [Option<&Item<'a>>; 2]) -> Vec<Pair<'a>> {
    let texts = items.map(|item| item.map(of).unwrap_or_default());
    let names = texts.iter().flat_map(BTreeMap::keys).copied();
    let names = names.sorted_by_key(|name| (*name != "SKILL.md", *name)).dedup();
    let side = |at: usize, name: &str| {
        Some(match texts[at].get(name)? {
            Content::Blob { id, executable } => (read(items[at]?.side.snapshot, id), *executable),
            Content::Bytes { bytes, executable } => (bytes.to_vec(), *executable),
            Content::Entry { .. } => return None,
        })
    };
    let differing = names.filter(|name| texts[0].get(name) != texts[1].get(name));
    differing.map(|name| Pair { name, sides: [side(0, name), side(1, name)] }).collect()
}

impl<'a> Pair<'a> {
    /// A file of the repo, as each side has it.
    pub(super) fn of_file(
        name: &'a str,
        files: [Option<&TreeFile>; 2],
        blobs: [&dyn Blobs; 2],
    ) -> Self {
        let side = |at: usize| {
            Some((read(blobs[at], &files[at]?.id), files[at]?.mode == FileMode::Executable))
        };
        Self { name, sides: [side(0), side(1)] }
    }

    pub(super) fn of_texts(name: &'a str, texts: [Option<&String>; 2]) -> Self {
        Self { name, sides: texts.map(|text| Some((text?.clone().into_bytes(), false))) }
    }

    pub(super) fn bytes(&self, at: usize) -> &[u8] {
        self.sides[at].as_ref().map_or(&[], |(bytes, _)| bytes)
    }

    pub(super) fn diff(&self) -> String {
        let note = match self.sides.each_ref().map(|side| side.as_ref().map(|side| side.1)) {
            [_, None] => return "the file is removed\n".to_owned(),
            [Some(false), Some(true)] => "becomes executable\n",
            [Some(true), Some(false)] => "is no longer executable\n",
            [None, _] if self.bytes(1).is_empty() => "an empty file\n",
            _ => "",
        };
        format!("{note}{}", teamai_plans::diff(self.bytes(0), self.bytes(1)))
    }
}

/// Lines of `key: value`, without those that have no value.
fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let line =
        |(key, value): (&str, Option<String>)| Some(format!("{key}: {}\n", value?.trim_end()));
    fields.into_iter().filter_map(line).collect()
}

fn list(names: &Option<Vec<String>>) -> Option<String> {
    names.as_ref().map(|names| format!("[{}]", names.join(", ")))
}

fn agent(agent: &Agent, filled: &Filled<'_>) -> String {
    let mut models = String::new();
    if let Filled::Alias(Some(alias)) = filled {
        for (tool, model) in *alias {
            let Some(model) = model else { continue };
            let effort = model.effort.as_ref().map(|effort| format!(", effort {effort}"));
            let _ = writeln!(models, "model in {tool}: {}{}", model.id, effort.unwrap_or_default());
        }
    }
    if let Some(text) = &agent.legacy {
        return format!("{models}{text}");
    }
    let mut text = fields([
        ("description", Some(agent.description.clone())),
        ("tools", list(&agent.tools)),
        ("targets", list(&agent.targets)),
        ("model", agent.model.clone()),
    ]);
    text += &models;
    for (tool, extras) in &agent.extras {
        extras.iter().for_each(|(key, value)| _ = writeln!(text, "{key} in {tool}: {value}"));
    }
    format!("{text}\n{}\n", agent.instructions.trim_end())
}

fn hook(hook: &Hook) -> String {
    fields([
        ("description", Some(hook.description.clone())),
        ("event", Some(hook.event.to_string())),
        ("matcher", hook.matcher.clone()),
        ("command", Some(hook.command.clone())),
        ("timeout", hook.timeout.map(|seconds| seconds.to_string())),
        ("tools", list(&hook.tools)),
        ("roles", list(&hook.roles)),
    ])
}

fn server(server: &Server, item: &Item<'_>) -> String {
    let transport = match &server.transport {
        Transport::Stdio { .. } => vec![("command", item.runs.as_ref().map(|it| it.what.clone()))],
        Transport::Remote { sse, url, headers } => {
            let headers = headers.iter().map(|(name, value)| (name.as_str(), Some(value.clone())));
            let address = (if *sse { "sse" } else { "url" }, Some(url.clone()));
            [address].into_iter().chain(headers).collect()
        }
    };
    fields(transport.into_iter().chain([
        ("description", server.description.clone()),
        ("timeout", server.timeout.map(|ms| ms.to_string())),
        ("requires", list(&Some(server.requires.clone()).filter(|names| !names.is_empty()))),
        ("tools", list(&server.tools)),
        ("allowed_tools", item.tool_filter().and_then(|filter| list(&filter.allowed))),
        ("blocked_tools", item.tool_filter().and_then(|it| list(&Some(it.blocked.clone())))),
        ("roles", list(&server.roles)),
    ]))
}

fn package(package: &Package) -> String {
    match package {
        Package::Npm { name, version, global, registry } => fields([
            ("npm", Some(format!("{name}@{version}"))),
            ("global", global.then(|| "true".to_owned())),
            ("registry", registry.clone()),
        ]),
        Package::Marketplace { repo, git_ref, .. } => {
            fields([("marketplace", Some(repo.clone())), ("ref", git_ref.clone())])
        }
        Package::Plugin { name, version, scope } => fields([
            ("plugin", Some(name.clone())),
            ("version", version.clone()),
            ("scope", scope.clone()),
        ]),
    }
}
