//! Where one tool reads each kind of resource in one scope.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_documents::{Entry, Format, Select};
use teamai_plans::Content;
use teamai_schemas::ToolPaths;

use crate::output::{SharedFile, keys};
use crate::shapes::rule::RuleFile;
use crate::{Facts, Output, Slot, Support};

/// Skill folders that several tools read, from the home or the project.
pub(crate) const AGENTS_SKILLS: &str = ".agents/skills";
pub(crate) const CLAUDE_SKILLS: &str = ".claude/skills";
pub(crate) const CODEX_SKILLS: &str = ".codex/skills";

pub(crate) const NO_AGENTS: &str = "has no subagents";
pub(crate) const NO_HOOKS: &str = "has no hooks";
pub(crate) const NO_RULES: &str = "has no permission rules that teamai can write";
pub(crate) const UNKNOWN: &str = "it is not known where it reads these, so nothing is written";

/// Each place of one tool in one scope, or why it has none.
pub(crate) struct Layout {
    pub(crate) skills: Slot<SkillDirs>,
    pub(crate) rules: Slot<RulePlace>,
    /// The member's instruction file. Without one, instruction text travels as a rule.
    pub(crate) instructions: Option<PathBuf>,
    /// A folder, or the one file that lists them.
    pub(crate) agents: Slot<Arc<Path>>,
    pub(crate) servers: Slot<ServerMap>,
    pub(crate) hooks: Slot<()>,
}

/// The folders from which a tool loads skills.
pub(crate) struct SkillDirs {
    pub(crate) own: PathBuf,
    /// Other folders that it loads skills from. One copy there may serve it too.
    pub(crate) also: Vec<PathBuf>,
}

impl SkillDirs {
    pub(crate) fn folders(self) -> Vec<PathBuf> {
        [vec![self.own], self.also].concat()
    }

    /// `also` counts from the home or the project.
    pub(crate) fn at(own: PathBuf, also: &[&str], facts: &Facts<'_>) -> Slot<Self> {
        Ok(Self { own, also: also.iter().map(|folder| facts.under(folder)).collect() })
    }
}

/// How rules reach a tool.
pub(crate) enum RulePlace {
    Folder(Arc<Path>, RuleFile),
    /// One marked block for each rule, in this file.
    Blocks(PathBuf),
    /// Added to the context by the dispatcher, so that the project's own files stay untouched. If
    /// another tool needs blocks in this file, which the tool reads too, they serve instead.
    SessionStart(Option<PathBuf>),
}

impl RulePlace {
    pub(crate) fn folder(path: PathBuf, form: RuleFile) -> Slot<Self> {
        Ok(Self::Folder(path.into(), form))
    }

    /// For a tool with no rules folder: blocks in the member's `file`, and a project's rules by hook.
    pub(crate) fn inline(file: PathBuf, facts: &Facts<'_>) -> Slot<Self> {
        let by_hook = |root: &Path| Self::SessionStart(Some(root.join("AGENTS.md")));
        Ok(facts.project().map_or(Self::Blocks(file), by_hook))
    }
}

/// The map of MCP servers.
pub(crate) struct ServerMap {
    pub(crate) file: SharedFile,
    /// With no keys, the file is a list, and each server's item has [`ServerMap::item_id`] in it.
    pub(crate) keys: Vec<String>,
}

impl ServerMap {
    pub(crate) fn new(file: SharedFile, map: &[&str]) -> Slot<Self> {
        Ok(Self { file, keys: keys(map) })
    }

    /// The usual `mcpServers` map.
    pub(crate) fn usual(path: PathBuf, format: Format, facts: &Facts<'_>) -> Slot<Self> {
        Self::at(path, format, &["mcpServers"], facts)
    }

    /// A new file is private in the tool's home, where members keep their tokens.
    pub(crate) fn at(path: PathBuf, format: Format, map: &[&str], facts: &Facts<'_>) -> Slot<Self> {
        let file = if facts.project().is_none() { SharedFile::private } else { SharedFile::plain };
        Self::new(file(path, format), map)
    }

    /// The servers that the map holds now.
    pub(crate) fn names(&self, facts: &Facts<'_>) -> Vec<String> {
        let file = facts.parse(&self.file.path, self.file.document.format);
        let map = self.keys.iter().fold(&file, |value, key| &value[key]);
        map.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect()
    }

    /// A server's name has no dot, so no id is the start of another.
    pub(crate) fn item_id(name: &str) -> String {
        format!("teamai.{name}.mcp")
    }

    pub(crate) fn entry(&self, name: &str) -> Entry {
        if self.keys.is_empty() {
            return crate::output::item(&[], Select::Mentions(Self::item_id(name)));
        }
        Entry::Key(self.keys.iter().cloned().chain([name.to_owned()]).collect())
    }
}

impl Layout {
    /// `skills/` and `agents/` in one folder.
    pub(crate) fn new(folder: &Path, rules: Slot<RulePlace>, servers: Slot<ServerMap>) -> Self {
        let skills = Ok(SkillDirs { own: folder.join("skills"), also: Vec::new() });
        let agents = Ok(folder.join("agents").into());
        Self { skills, rules, instructions: None, agents, servers, hooks: Ok(()) }
    }

    /// `rules/` in that folder too, as most tools have it.
    pub(crate) fn usual(folder: &Path, rules: RuleFile, servers: Slot<ServerMap>) -> Self {
        Self::new(folder, RulePlace::folder(folder.join("rules"), rules), servers)
    }

    /// Nothing but `skills/` in this folder.
    pub(crate) fn skills_only(folder: &Path, why: &'static str) -> Self {
        Self { agents: Err(why), hooks: Err(why), ..Self::new(folder, Err(why), Err(why)) }
    }

    /// Names the other folders that it loads skills from.
    pub(crate) fn also(self, folders: &[&str], facts: &Facts<'_>) -> Self {
        let skills = self.skills.and_then(|skills| SkillDirs::at(skills.own, folders, facts));
        Self { skills, ..self }
    }

    /// Names the member's instruction file, if the scope has one.
    pub(crate) fn instructions(self, file: Slot<PathBuf>) -> Self {
        Self { instructions: file.ok(), ..self }
    }

    /// If a project's servers get any entry, claims the manifest that makes their folder a plugin.
    pub(crate) fn claim_plugin(&self, name: &str, facts: &Facts<'_>, out: &mut Output) {
        let (Some(_), Ok(ServerMap { file, .. })) = (facts.project(), &self.servers) else {
            return;
        };
        let used = out.claims.iter().any(|claim| claim.place.path == *file.path);
        if let Some(folder) = file.path.parent().filter(|_| used) {
            let manifest = Content::text(&format!("{:#}\n", serde_json::json!({"name": name})));
            out.file(&Support::ServerPlugin.address(), &folder.into(), "plugin.json", manifest);
        }
    }

    /// Applies the team's `toolPaths` for the tool `id`. `home` is its usual home and its real one:
    /// a path that starts in the first follows a variable that moves it.
    pub(crate) fn with_paths(mut self, id: &str, home: (&str, PathBuf), facts: &Facts<'_>) -> Self {
        let table = facts.settings.tool_paths.as_ref();
        let Some(paths) = table.and_then(|table| table.get(id)) else { return self };
        let ((usual, home), in_user_scope) = (home, facts.project().is_none());
        let user = paths.user_scope.as_deref().filter(|_| in_user_scope);
        let pick = |field: fn(&ToolPaths) -> &Option<String>| -> Slot<PathBuf> {
            let named = user.and_then(|user| field(user).as_ref()).or(field(paths).as_ref());
            let path = Path::new(named.ok_or("toolPaths in teamai.yaml gives it no folder")?);
            Ok(match path.strip_prefix(usual) {
                Ok(inside) if in_user_scope => home.join(inside),
                _ => facts.root().join(path),
            })
        };
        self.skills = pick(|paths| &paths.skills).and_then(|own| SkillDirs::at(own, &[], facts));
        self.agents = self.agents.and(pick(|paths| &paths.agents)).map(Arc::from);
        // A tool with no rules folder would not read one that the team names.
        if let Ok(RulePlace::Folder(_, form)) = self.rules {
            self.rules =
                pick(|paths| &paths.rules).and_then(|folder| RulePlace::folder(folder, form));
        }
        if self.instructions.is_some() || matches!(self.rules, Ok(RulePlace::Blocks(_))) {
            self.instructions = pick(|paths| &paths.claudemd).ok().or(self.instructions);
        }
        let named = facts.by_scope(pick(|paths| &paths.mcp), pick(|paths| &paths.mcp_project));
        let moved = in_user_scope && home != facts.home.join(usual);
        if let (Ok(path), Ok(servers), false) = (named, &mut self.servers, moved)
            && servers.keys.len() == 1
        {
            servers.file.path = path.into();
        }
        self
    }
}
