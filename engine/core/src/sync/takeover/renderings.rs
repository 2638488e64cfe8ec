//! Says whether a file is what the npm release made of a team file. It compares meaning, since that
//! release's YAML and TOML writers have their own ways to quote and fold.

use std::path::Path;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use teamai_documents::Format;
use teamai_schemas::{Address, Kind};

/// The start of the SHA-256 of each file of 0.25.0's own skills, and of each form of its recall
/// rule and agent.
const BUILT_IN: &str = "\
    0def02a71642c9ce 10a97318e8bc6a94 1142cf6b1d2e5dc3 296c15c827ae7798 2a6a8c3eeee7424f \
    4d7e728e0c821404 4e1ab336bfa6d780 4e58bae91bcb3831 62eee3e3290cbc1a 676da346cf38c3d4 \
    6a34738c2933f1b4 6ef190b7ac41d953 78ad122c14f1c508 89caa5e6e5135b19 8dc1f1ef5e5d2702 \
    9730b13827c1a44f 9d709e09a30ca198 a48bde31603a04ff a523cfc79aca5870 a7b536ab120a8c4b \
    a941f3ac9a260c86 c6e08b03b80a6004 cbd0e97b90f75755 d79e52cfec1e1318 d8fa22a7b6a5cc34 \
    df7faedb8beeafeb ed2ab1c92680b341 efe1536f1ea4a2ff fd31d78724fb35d3 \
    ";

/// Copilot's name for each group of tools.
const COPILOT_TOOLS: &[(&str, &[&str])] = &[
    ("execute", &["shell", "bash", "powershell"]),
    ("read", &["notebookread"]),
    ("edit", &["multiedit", "write", "notebookedit"]),
    ("search", &["grep", "glob"]),
    ("agent", &["custom-agent", "task"]),
    ("web", &["websearch", "webfetch"]),
    ("todo", &["todowrite"]),
];

type Fields = Map<String, Value>;

pub(super) fn is_built_in(resource: &Address, bytes: &[u8]) -> bool {
    let named = resource.name().starts_with("teamai") || resource.name() == "team-wiki-codebase";
    named && BUILT_IN.contains(&hex::encode(&Sha256::digest(bytes)[..8]))
}

pub(super) fn is_rendering(
    (resource, file): &(Address, String),
    tool: Option<&str>,
    path: &Path,
    copy: &[u8],
    team: &[u8],
) -> bool {
    let [copy, team] =
        [copy, team].map(|bytes| teamai_secrets::decode(bytes).0.replace("\r\n", "\n"));
    let name = path.to_string_lossy();
    match resource.kind() {
        Kind::Skill if file == "SKILL.md" => skill(resource.name(), &copy, &team),
        Kind::Rule if name.ends_with(".mdc") => rule(&copy, &team, true),
        Kind::Rule if name.ends_with(".instructions.md") => rule(&copy, &team, false),
        Kind::Agent => agent(tool.unwrap_or_default(), &name, &copy, &team).unwrap_or(false),
        _ => false,
    }
}

fn yaml(text: &str) -> Option<Fields> {
    teamai_schemas::read_yaml("", text.as_bytes()).ok()
}

/// The frontmatter, which is `None` if it does not parse, and the trimmed body.
fn split(text: &str) -> (Option<Fields>, &str) {
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---").map(str::len);
    let mut at = start.unwrap_or_default();
    for line in lines.filter(|_| start.is_some()) {
        if line.trim_end() == "---" {
            return (yaml(&text[start.unwrap_or_default()..at]), text[at + line.len()..].trim());
        }
        at += line.len();
    }
    (Some(Fields::new()), text.trim())
}

/// A missing name or description was filled in.
fn skill(name: &str, copy: &str, team: &str) -> bool {
    let (Some(mut fields), body) = split(team) else { return false };
    let described = body.lines().map(str::trim).find_map(|line| {
        let heading = line.trim_start_matches('#');
        match line.encode_utf16().count() {
            _ if heading != line && heading.starts_with(char::is_whitespace) => {
                Some(heading.trim().to_owned())
            }
            ..=10 => None,
            11..=80 => Some(line.to_owned()),
            _ => Some(line.chars().take(77).collect::<String>() + "..."),
        }
    });
    let missing = !fields.contains_key("name") || !fields.contains_key("description");
    fields.entry("name").or_insert(json!(name));
    fields.entry("description").or_insert(json!(described.unwrap_or(format!("{name} skill"))));
    missing && split(copy) == (Some(fields), body)
}

fn list(value: &Value) -> Vec<String> {
    let items: Vec<&str> = match value {
        Value::String(text) => text.split(',').collect(),
        other => other.as_array().into_iter().flatten().filter_map(Value::as_str).collect(),
    };
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// For Cursor, or else for Copilot.
fn rule(copy: &str, team: &str, cursor: bool) -> bool {
    let ((Some(found), text), (fields, body)) = (split(copy), split(team)) else { return false };
    let globs = match &fields {
        Some(fields) => {
            let paths = fields.get("paths").or(fields.get("globs").filter(|_| cursor));
            paths.map(list).unwrap_or_default()
        }
        // Cursor still got the unquoted globs that keep frontmatter from parsing.
        None => (found.get("globs").map(list).unwrap_or_default().into_iter())
            .filter(|glob| team.contains(glob))
            .collect(),
    };
    let expected = match (cursor, globs.is_empty()) {
        (true, true) => json!({"alwaysApply": true}),
        (true, false) => json!({"globs": globs.join(", "), "alwaysApply": false}),
        (false, true) => json!({"applyTo": "**"}),
        (false, false) => json!({"applyTo": globs.join(", ")}),
    };
    text == body && Value::Object(found) == expected
}

fn agent(tool: &str, path: &str, copy: &str, team: &str) -> Option<bool> {
    let source = Value::Object(yaml(team)?);
    let (mut found, prompt) = match path.rsplit('.').next()? {
        "md" => {
            let (fields, body) = split(copy);
            (fields?, body.to_owned())
        }
        ending => {
            let (format, key) = match ending {
                "toml" => (Format::Toml, "developer_instructions"),
                _ => (Format::Json, "prompt"),
            };
            let mut fields = teamai_documents::parse(format, copy.as_bytes())?.as_object()?.clone();
            let prompt = fields.remove(key)?.as_str()?.trim().to_owned();
            (fields, prompt)
        }
    };
    let (keys, extras): (&[&str], _) = match tool {
        "codex" | "tcodex" => (&["name", "description", "model"], "codex"),
        "codex-internal" => (&["name", "description", "model"], tool),
        "cursor" => (&["description", "tools"], tool),
        "opencode" => (&["description", "model"], tool),
        "tclaude" | "qoder" | "zcode" | "omp" => {
            (&["name", "description", "model", "tools"], "claude")
        }
        _ => (&["name", "description", "model", "tools"], tool),
    };
    let given = |key: &&str| Some(((*key).to_owned(), source.get(key)?.clone()));
    let mut expected: Fields = keys.iter().filter_map(given).collect();
    match tool {
        "cursor" => _ = expected.insert("agent_id".into(), source["name"].clone()),
        "opencode" => _ = expected.insert("mode".into(), json!("subagent")),
        "copilot" => _ = expected.get_mut("tools").map(|tools| *tools = copilot_tools(tools)),
        _ => {}
    }
    expected.retain(|_, value| tool == "copilot" || *value != json!([]));
    expected.extend(source["tool_extras"][extras].as_object().cloned().unwrap_or_default());
    if tool == "kiro" {
        let spawn = found.get_mut("hooks")?.get_mut("agentSpawn")?.as_array_mut()?;
        spawn.retain(|hook| !hook["command"].as_str().is_some_and(super::hooks::calls_teamai));
        let hooks = expected.entry("hooks").or_insert(json!({})).as_object_mut()?;
        hooks.entry("agentSpawn").or_insert(json!([]));
    }
    Some(found == expected && prompt == source["instructions"].as_str()?.trim())
}

fn copilot_tools(tools: &Value) -> Value {
    let name = |tool: String| {
        let lower = tool.to_lowercase();
        let mut groups = COPILOT_TOOLS.iter();
        let group = groups.find(|(name, more)| *name == lower || more.contains(&lower.as_str()));
        group.map_or(tool, |(name, _)| (*name).to_owned())
    };
    json!(teamai_base::lists::distinct(list(tools).into_iter().map(name)))
}
