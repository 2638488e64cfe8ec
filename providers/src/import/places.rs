//! Where each tool, and each other sync tool, keeps what people write for it.

use std::path::PathBuf;

use super::{ImportPlace, Shape};
use crate::facts::family;
use crate::layout::{RulePlace, SkillDirs};
use crate::output::keys;
use crate::provider::HookEntries;
use crate::shapes::command::CommandFile;
use crate::{Facts, Provider};

/// The other sync tools whose folders can be read.
pub const PEERS: [&str; 2] = ["rulesync", "ruler"];

/// Instruction files that a tool also reads in a project's subfolders.
pub const NESTED: &[&str] =
    &["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"];

/// Files that hold a tool's other settings too.
const SETTINGS: &[&str] = &["settings.json", "config.toml", "opencode.json", "opencode.jsonc"];

const PERSONAL: Shape =
    Shape::Left("it is for you alone; move what the team should have out of it");
const IGNORES: Shape = Shape::Left("a team has no ignore file; write `Read(PATH)` denies");
const CODE: Shape = Shape::Left("these hooks are programs for one tool; write them as team hooks");

/// For one tool in one scope. Folders that it only borrows from other tools come last.
pub fn places(provider: &Provider, facts: &Facts<'_>) -> Vec<ImportPlace> {
    let (tool, layout) = (provider.id(), (provider.layout)(provider, facts));
    let mut found: Vec<(PathBuf, Shape)> = Vec::new();
    let texts = match layout.rules {
        Ok(RulePlace::Folder(folder, _)) => {
            found.push((folder.to_path_buf(), Shape::Rules));
            None
        }
        Ok(RulePlace::Blocks(file) | RulePlace::SessionStart(Some(file))) => Some(file),
        _ => None,
    };
    // Hermes writes that file itself, to give the agent a character.
    let texts = texts.into_iter().chain(layout.instructions).filter(|f| !f.ends_with("SOUL.md"));
    found.extend(texts.map(|file| (file, Shape::Instructions)));
    found.extend(layout.agents.map(|place| (place.to_path_buf(), Shape::Agents)));
    let commands = (provider.commands)(provider, facts).ok().filter(|own| !own.form.is_skill());
    found.extend(commands.map(|own| (own.folder.to_path_buf(), Shape::Commands(own.form))));
    // A project's servers are in either of two files in some tools.
    for git_exclude in [false, true] {
        let servers = (provider.layout)(provider, &Facts { git_exclude, ..*facts }).servers;
        found.extend(servers.map(|own| (own.file.path.to_path_buf(), Shape::Servers(own.keys))));
    }
    if let Ok(permissions) = (provider.permissions)(provider, facts) {
        let path = permissions.file.path.to_path_buf();
        let is_teamais = path.file_stem().is_some_and(|stem| stem == "teamai");
        found.push(match (family(tool), path.parent()) {
            ("opencode" | "kilo", _) => (path, Shape::PermissionMap),
            ("claude" | "codebuddy" | "qwen" | "qoder", _) => (path, Shape::PermissionLists),
            (_, Some(folder)) if is_teamais => (folder.to_owned(), Shape::OtherPermissions),
            _ => (path, Shape::OtherPermissions),
        });
    }
    let (root, others) = match facts.project() {
        None => (provider.home(facts), in_home(provider)),
        Some(root) => (root.to_owned(), in_project(tool)),
    };
    found.extend(others.into_iter().map(|(path, shape)| (root.join(path), shape)));
    let is_settings = |path: &&PathBuf| SETTINGS.iter().any(|name| path.ends_with(name));
    let settings = Vec::from_iter(found.iter().map(|(path, _)| path).filter(is_settings).cloned());
    found.extend(settings.into_iter().map(|path| (path, Shape::OtherSettings)));
    let skills = layout.skills.into_iter().flat_map(SkillDirs::folders);
    found.extend(skills.map(|folder| (folder, Shape::Skills)));
    // `.clinerules` may be one file in place of the folder.
    found.retain(|(path, shape)| *shape != Shape::Rules || facts.files.is_folder(path));
    found.into_iter().map(|(path, shape)| ImportPlace { path, tool, shape }).collect()
}

/// What a tool reads in its home, and teamai does not write.
fn in_home(tool: &Provider) -> Vec<(&'static str, Shape)> {
    let hooks = |file| (file, Shape::Hooks);
    match family(tool.id) {
        "windsurf" => vec![hooks("config.json"), ("AGENTS.md", Shape::Instructions)],
        _ if let HookEntries::Usual(file, _) = tool.hooks => vec![hooks(file)],
        "gemini" | "muse" => vec![hooks("settings.json")],
        "codex" => vec![hooks("hooks.json"), ("prompts", Shape::Commands(CommandFile::Template))],
        "cursor" | "agy" | "trae" => vec![hooks("hooks.json")],
        "copilot" | "kiro" => vec![hooks("hooks")],
        "hermes" => vec![hooks("config.yaml")],
        "zcode" => vec![hooks("cli/config.json")],
        "opencode" | "kilo" => vec![
            ("AGENTS.md", Shape::Instructions),
            ("agent", Shape::Agents),
            ("command", Shape::Commands(CommandFile::OpenCode)),
            ("plugin", CODE),
            ("plugins", CODE),
        ],
        "pi" | "omp" => vec![("extensions", CODE)],
        "amp" => vec![("plugins", CODE)],
        "cline" => vec![("hooks", CODE)],
        _ => Vec::new(),
    }
}

/// The same in a project.
fn in_project(tool: &str) -> Vec<(&'static str, Shape)> {
    let text = |file| (file, Shape::Instructions);
    let hooks = |file| (file, Shape::Hooks);
    let servers = |file, key| (file, Shape::Servers(keys(&[key])));
    match tool {
        "claude" => vec![
            text("CLAUDE.md"),
            text(".claude/CLAUDE.md"),
            hooks(".claude/settings.json"),
            ("CLAUDE.local.md", PERSONAL),
            (".claude/settings.local.json", PERSONAL),
        ],
        "codex" => vec![hooks(".codex/hooks.json")],
        "copilot" => vec![
            text(".github/copilot-instructions.md"),
            hooks(".github/hooks"),
            (".github/prompts", Shape::Commands(CommandFile::Described)),
            servers(".github/mcp.json", "mcpServers"),
            servers(".vscode/mcp.json", "servers"),
        ],
        "cursor" => vec![
            text(".cursorrules"),
            text("AGENTS.md"),
            hooks(".cursor/hooks.json"),
            (".cursorignore", IGNORES),
        ],
        "opencode" => vec![
            text("AGENTS.md"),
            ("opencode.json", Shape::PermissionMap),
            ("opencode.jsonc", Shape::PermissionMap),
            (".opencode/agent", Shape::Agents),
            (".opencode/command", Shape::Commands(CommandFile::OpenCode)),
            (".opencode/plugin", CODE),
            (".opencode/plugins", CODE),
        ],
        "gemini" => vec![text("GEMINI.md"), hooks(".gemini/settings.json")],
        "agy" => {
            vec![hooks(".agents/hooks.json"), servers(".agents/mcp_config.json", "mcpServers")]
        }
        "qwen" => vec![text("QWEN.md"), hooks(".qwen/settings.json")],
        "codebuddy" => vec![text("CODEBUDDY.md"), hooks(".codebuddy/settings.json")],
        "qoder" | "qoder-cn" => vec![hooks(".qoder/settings.json")],
        "kiro" => vec![hooks(".kiro/hooks")],
        "muse" => vec![hooks(".muse/hooks.json")],
        "trae" | "trae-cn" => vec![hooks(".trae/hooks.json")],
        "windsurf" => vec![
            text(".windsurfrules"),
            (".windsurf/rules", Shape::Rules),
            (".windsurf/workflows", Shape::Commands(CommandFile::Described)),
            hooks(".devin/hooks.v1.json"),
        ],
        "cline" => vec![
            text(".clinerules"),
            (".clinerules", Shape::Rules),
            (".cline/rules", Shape::Rules),
            (".clinerules/hooks", CODE),
        ],
        "junie" => vec![text(".junie/guidelines.md"), (".junie/rules", Shape::Rules)],
        "zed" => vec![text(".rules")],
        _ => Vec::new(),
    }
}

/// The folder of one of [`PEERS`] in this scope, and the places in it.
pub fn peer_places(tool: &'static str, facts: &Facts<'_>) -> (PathBuf, Vec<ImportPlace>) {
    let servers = |key| Shape::Servers(keys(&[key]));
    let mut inside = vec![("skills", Shape::Skills), ("mcp.json", servers("mcpServers"))];
    let folder = if tool == "ruler" {
        let config = ("ruler.toml", servers("mcp_servers"));
        inside.extend([("", Shape::Rules), ("agents", Shape::Agents), config]);
        facts.by_scope(facts.config_home().join("ruler"), facts.root().join(".ruler"))
    } else {
        inside.extend([
            ("rules", Shape::Rules),
            ("subagents", Shape::Agents),
            ("commands", Shape::Commands(CommandFile::Claude)),
            ("mcp.jsonc", servers("mcpServers")),
            (".mcp.json", servers("mcpServers")),
            ("hooks.json", Shape::Hooks),
            ("hooks.jsonc", Shape::Hooks),
            ("permissions.json", Shape::PermissionMap),
            ("permissions.jsonc", Shape::PermissionMap),
            (".aiignore", IGNORES),
            ("checks", Shape::Left("a team has no review checks")),
        ]);
        facts.under(".rulesync")
    };
    let place = |(path, shape): (&str, Shape)| ImportPlace { path: folder.join(path), tool, shape };
    let mut places: Vec<ImportPlace> = inside.into_iter().map(place).collect();
    if tool == "rulesync" {
        places.push(ImportPlace { path: facts.under(".rulesyncignore"), tool, shape: IGNORES });
    }
    (folder, places)
}
