//! CodeBuddy, and WorkBuddy, which runs on its engine.

use super::claude;
use super::prelude::*;

pub(super) struct Buddy(Edition);

pub(super) const CODEBUDDY: Buddy =
    Buddy(Edition { id: "codebuddy", name: "CodeBuddy", home: ".codebuddy" });
pub(super) const WORKBUDDY: Buddy =
    Buddy(Edition { id: "workbuddy", name: "WorkBuddy", home: ".workbuddy" });

/// The folder of WorkBuddy's international edition, of which only `skills/` is known to be read.
const INTERNATIONAL: &str = ".workbuddy-ai";
const ONLY_SKILLS: &str = "only `.workbuddy-ai/` exists, and all but skills need `.workbuddy/`";

/// Both apps share it.
fn state_file(facts: &Facts<'_>) -> PathBuf {
    facts.path_in("CODEBUDDY_CONFIG_DIR").as_deref().unwrap_or(facts.home).join(".codebuddy.json")
}

fn local_scope(root: &std::path::Path, facts: &Facts<'_>) -> Slot<Servers> {
    let map = ["projects", &root.to_string_lossy(), "mcpServers"];
    Ok(Servers::new(state_file(facts), Format::Jsonc, &map).private())
}

impl Buddy {
    fn is_work(&self) -> bool {
        self.id() == WORKBUDDY.id()
    }

    /// Only the first file that exists is read, so creating an earlier one would hide a later one.
    fn servers(&self, facts: &Facts<'_>) -> Slot<Servers> {
        let files = match facts.project() {
            Some(root)
                if facts.files.has_repos()
                    || (facts.git_exclude && !claude::uses_project_file(facts)) =>
            {
                return local_scope(root, facts);
            }
            Some(root) if claude::uses_project_file(facts) => vec![root.join(".mcp.json")],
            Some(root) => vec![root.join(".mcp.json"), root.join("mcp.json")],
            None => {
                let home = self.home(facts);
                vec![home.join(".mcp.json"), home.join("mcp.json"), state_file(facts)]
            }
        };
        let file = files.iter().find(|file| facts.files.exists(file)).unwrap_or(&files[0]);
        Servers::usual(file.clone(), Format::Jsonc, facts)
    }

    fn workbuddy(&self, layout: Layout, facts: &Facts<'_>) -> Layout {
        let exists = |name: &str| {
            [facts.home.join(name), facts.under(name)].iter().any(|f| facts.files.is_folder(f))
        };
        let skills = if exists(INTERNATIONAL) { INTERNATIONAL } else { self.usual_home() };
        let held = Layout::skills_only(&facts.under(skills), ONLY_SKILLS);
        if !exists(self.usual_home()) {
            return held;
        }
        let shared_rules =
            |root: &std::path::Path| Rules::folder(root.join(".codebuddy/rules"), RuleFile::Buddy);
        Layout {
            skills: held.skills,
            rules: facts.project().map_or(layout.rules, shared_rules),
            hooks: if facts.files.is_folder(&self.home(facts)) { Ok(()) } else { held.hooks },
            ..layout
        }
    }
}

impl Provider for Buddy {
    edition!();

    fn home(&self, facts: &Facts<'_>) -> PathBuf {
        let moved = facts.path_in("CODEBUDDY_CONFIG_DIR").filter(|_| !self.is_work());
        moved.unwrap_or_else(|| facts.home.join(self.usual_home()))
    }

    fn is_installed(&self, facts: &Facts<'_>) -> bool {
        facts.files.is_folder(&self.home(facts))
            || (self.is_work() && facts.files.is_folder(&facts.home.join(INTERNATIONAL)))
    }

    fn anchors(&self, facts: &Facts<'_>) -> Vec<PathBuf> {
        vec![self.home(facts), state_file(facts)]
    }

    fn layout(&self, facts: &Facts<'_>) -> Layout {
        let folder = facts.folder(self, self.usual_home());
        let layout = Layout::usual(&folder, RuleFile::Buddy, self.servers(facts));
        if self.is_work() {
            return self.workbuddy(layout, facts);
        }
        Layout {
            instructions: facts.project().is_none().then(|| folder.join("CODEBUDDY.md")),
            ..layout
        }
    }

    fn commands(&self, facts: &Facts<'_>) -> Slot<Commands> {
        if self.is_work() {
            return Err(UNKNOWN);
        }
        Commands::at(facts.folder(self, self.usual_home()).join("commands"), CommandFile::Described)
    }

    fn permissions(&self, facts: &Facts<'_>) -> Slot<Permissions> {
        if self.is_work() {
            return Err(UNKNOWN);
        }
        permissions::claude::alike(facts.folder(self, self.usual_home()).join("settings.json"))
    }

    fn agent(&self, copy: &mut AgentCopy<'_>) -> Result<Rendered, String> {
        if self.is_work() {
            return copy.usual(ToolList::Commas, None);
        }
        copy.require_name(|c| is_lower_word(c) && c != '_', "lower-case letters, digits and `-`")?;
        Ok(copy.as_written().unwrap_or_else(|| {
            copy.set_usual(ToolList::Commas, Some("effort"));
            copy.markdown("md")
        }))
    }

    fn server(&self, server: &Server, launcher: &mut Launcher) -> Result<Value, String> {
        let remote = matches!(server.transport, Transport::Remote { .. });
        match launcher.secrets.iter().find(|name| remote && name.contains(char::is_lowercase)) {
            Some(name) => Err(format!("fills in only upper-case variables, and not `{name}`")),
            None => Ok(claude::server_entry(server, launcher)),
        }
    }

    fn server_place(&self, server: &Server, facts: &Facts<'_>) -> Option<Slot<Servers>> {
        Some(local_scope(facts.project().filter(|_| claude::upsets_muse(server, facts))?, facts))
    }

    fn retired_servers(&self, facts: &Facts<'_>) -> Option<Servers> {
        let file = facts.project().filter(|_| self.is_work())?.join(".workbuddy/mcp.json");
        Servers::usual(file, Format::Jsonc, facts).ok()
    }

    fn dispatch(&self, events: &[Event], facts: &Facts<'_>, out: &mut Output) {
        let settings = Shared::plain(self.home(facts).join("settings.json"), Format::Jsonc);
        hook::claim_usual(self, &settings, events, out);
    }
}
