//! Where the npm release writes for each tool.

use std::path::{Path, PathBuf};

use teamai_base::Machine;

use crate::install::Install;

/// Where the npm release writes for one tool. Paths are from the home or the project, and `""`
/// stands for a file that the tool does not get.
pub(super) struct Tool {
    pub id: &'static str,
    /// Holds `skills/`, `agents/` and the rules folder: in the home, and in a project.
    folder: [&'static str; 2],
    pub rules: &'static str,
    /// Files in that folder.
    instructions: &'static str,
    hooks: &'static str,
    /// In the home, and in a project.
    servers: [&'static str; 2],
}

const fn tool(id: &'static str, folder: &'static str) -> Tool {
    Tool { id, folder: [folder; 2], rules: "rules", instructions: "", hooks: "", servers: [""; 2] }
}

const fn claude(id: &'static str, folder: &'static str, servers: [&'static str; 2]) -> Tool {
    Tool { instructions: "CLAUDE.md", hooks: "settings.json", servers, ..tool(id, folder) }
}

const fn codex(id: &'static str, folder: &'static str, servers: &'static str) -> Tool {
    Tool { hooks: "hooks.json", servers: [servers, ""], ..tool(id, folder) }
}

pub(super) const TOOLS: &[Tool] = &[
    claude("claude", ".claude", [".claude.json", ".mcp.json"]),
    claude("claude-internal", ".claude-internal", [""; 2]),
    claude("tclaude", ".tclaude", [".tclaude/.claude.json", ""]),
    codex("codex", ".codex", ".codex/config.toml"),
    codex("codex-internal", ".codex-internal", ""),
    codex("tcodex", ".tcodex", ""),
    Tool { hooks: "hooks.json", servers: [".cursor/mcp.json"; 2], ..tool("cursor", ".cursor") },
    Tool {
        id: "copilot",
        folder: [".copilot", ".github"],
        rules: "instructions",
        instructions: "copilot-instructions.md",
        hooks: "hooks/teamai.json",
        servers: [".copilot/mcp-config.json", ".github/mcp.json"],
    },
    Tool {
        instructions: "CODEBUDDY.md",
        ..claude("codebuddy", ".codebuddy", [".codebuddy/mcp.json", ".mcp.json"])
    },
    Tool { instructions: "", ..claude("workbuddy", ".workbuddy", [".workbuddy/mcp.json"; 2]) },
    Tool { instructions: "", ..claude("qoder", ".qoder", [".qoder/settings.json"; 2]) },
    Tool { rules: "steering", servers: [".kiro/settings/mcp.json"; 2], ..tool("kiro", ".kiro") },
    Tool { hooks: "cli/config.json", servers: [".agents/mcp.json", ""], ..tool("zcode", ".zcode") },
    Tool {
        folder: [".omp/agent", ".omp"],
        instructions: "AGENTS.md",
        servers: [".omp/agent/mcp.json", ".omp/mcp.json"],
        ..tool("omp", "")
    },
    Tool {
        folder: [".config/opencode", ".opencode"],
        servers: [".config/opencode/opencode.json", "opencode.json"],
        ..tool("opencode", "")
    },
    Tool { instructions: "workspace/AGENTS.md", ..tool("openclaw", ".openclaw") },
    tool("hermes", ".hermes"),
    tool("joycode", ".joycode"),
    tool("dsh", ".dsh"),
];

/// The home, or a project's checkout.
#[derive(Clone, Copy)]
pub(super) enum Base<'a> {
    Home(&'a Machine),
    Project(&'a Path),
}

impl<'a> Base<'a> {
    pub(super) fn of(machine: &'a Machine, install: &'a Install) -> Self {
        install.workspace.as_ref().map_or(Self::Home(machine), |own| Self::Project(&own.root))
    }

    pub(super) fn path(self) -> &'a Path {
        match self {
            Self::Home(machine) => &machine.home,
            Self::Project(root) => root,
        }
    }

    fn pick(self, paths: [&'static str; 2]) -> &'static str {
        paths[usize::from(matches!(self, Self::Project(_)))]
    }
}

impl Tool {
    pub(super) fn named(id: &str) -> Option<&'static Tool> {
        TOOLS.iter().find(|tool| tool.id == id)
    }

    pub(super) fn folder(&self, base: Base<'_>) -> PathBuf {
        let moved = match (base, self.id) {
            (Base::Home(machine), "copilot") => machine.variable("COPILOT_HOME"),
            (Base::Home(machine), "hermes") => machine.variable("HERMES_HOME"),
            _ => None,
        };
        base.path().join(moved.unwrap_or(base.pick(self.folder)))
    }

    fn file(&self, base: Base<'_>, name: &str) -> Option<PathBuf> {
        (!name.is_empty()).then(|| self.folder(base).join(name))
    }

    pub(super) fn instructions(&self, base: Base<'_>) -> Option<PathBuf> {
        self.file(base, self.instructions)
    }

    pub(super) fn hooks(&self, base: Base<'_>) -> Option<PathBuf> {
        self.file(base, self.hooks)
    }

    pub(super) fn servers(&self, base: Base<'_>) -> Option<PathBuf> {
        match (base, base.pick(self.servers)) {
            (_, "") => None,
            (Base::Home(_), _) if self.id == "copilot" => self.file(base, "mcp-config.json"),
            (_, path) => Some(base.path().join(path)),
        }
    }

    /// The files that call teamai for a tool without a hook file. They are in the home alone.
    pub(super) fn bridges(&self, machine: &Machine) -> Vec<PathBuf> {
        let names: &[&str] = match self.id {
            "opencode" => &["plugin/teamai-hooks.ts"],
            "omp" => &["extensions/teamai-hooks.ts"],
            "hermes" => &["hooks/teamai-status-report.sh"],
            "openclaw" => &[
                "hooks/teamai-status-report/HOOK.md",
                "hooks/teamai-status-report/handler.ts",
                "workspace/hooks/teamai-status-report/HOOK.md",
                "workspace/hooks/teamai-status-report/handler.ts",
            ],
            _ => &[],
        };
        names.iter().filter_map(|name| self.file(Base::Home(machine), name)).collect()
    }
}
