//! How each real program is pointed at the mock model, started, and asked to use its tools.

use serde_json::{Value, json};

use crate::support::Member;

/// Fixed, since each run has a network of its own.
pub(crate) const URL: &str = "http://127.0.0.1:8099";

/// A tool's name, and its arguments.
pub(crate) type Call = (&'static str, Value);

pub(crate) struct Client {
    pub(crate) id: &'static str,
    /// The file that pins its version, and the text there that the version follows.
    pub(crate) pin: (&'static str, &'static str),
    /// Writes the member's own config.
    pub(crate) configure: fn(&Member),
    /// Runs one turn on `$PROMPT`.
    pub(crate) command: &'static str,
    /// The prompt that starts the team's slash command.
    pub(crate) slash: &'static str,
    pub(crate) shell: fn(&str) -> Call,
    /// Writes the line `text` to an absolute path.
    pub(crate) write: fn(&str) -> Call,
    /// What the program takes from no project.
    pub(crate) user_only: &'static [&'static str],
}

const SLASH: &str = "/mark-command ticket-7";

const fn npm(name: &'static str) -> (&'static str, &'static str) {
    ("package.json", name)
}

/// Pi's form of a model provider, which OpenClaw shares.
fn chat_provider() -> Value {
    json!({"mock": {
        "baseUrl": format!("{URL}/v1"), "api": "openai-completions", "apiKey": "dummy",
        "models": [{"id": "m", "name": "m"}],
    }})
}

pub(crate) const CLIENTS: &[Client] = &[
    Client {
        id: "claude",
        pin: npm(r#""@anthropic-ai/claude-code": ""#),
        configure: |_| {},
        command: r#"ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=dummy ENABLE_TOOL_SEARCH=false \
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p "$PROMPT" --allowedTools Bash Write"#,
        slash: SLASH,
        shell: |command| ("Bash", json!({"command": command})),
        write: |path| ("Write", json!({"file_path": path, "content": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "codex",
        pin: npm(r#""@openai/codex": ""#),
        configure: |member| {
            // Its sandbox would keep a `/tmp/.git` for a while, which other tests would find.
            let model = "model = 'mock-model'\nmodel_provider = 'mock'\nanalytics.enabled = false\n\
                         sandbox_workspace_write.exclude_slash_tmp = true";
            let provider = format!(
                "name = 'mock'\nbase_url = '{URL}/v1'\nenv_key = 'MOCK_KEY'\nwire_api = 'responses'"
            );
            let trust = format!("[projects.'{}']\ntrust_level = 'trusted'", member.cwd.display());
            member.write(
                "~/.codex/config.toml",
                format!("{model}\n[model_providers.mock]\n{provider}\n{trust}\n"),
            );
        },
        command: r#"MOCK_KEY=dummy codex exec -s workspace-write "$PROMPT""#,
        slash: "$mark-command ticket-7",
        shell: |command| ("exec_command", json!({"cmd": command})),
        write: |path| {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n");
            // A model that is not in its catalog has no tool for patches, and is told to do this.
            ("exec_command", json!({"cmd": format!("apply_patch <<'EOF'\n{patch}EOF\n")}))
        },
        user_only: &[],
    },
    Client {
        id: "copilot",
        pin: npm(r#""@github/copilot": ""#),
        configure: |_| {},
        command: r#"COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=$URL/v1 COPILOT_MODEL=m \
            copilot -p "$PROMPT" -s --allow-all-tools --trust-folder"#,
        slash: SLASH,
        shell: |command| ("bash", json!({"command": command, "description": "d"})),
        write: |path| ("create", json!({"path": path, "file_text": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "opencode",
        pin: npm(r#""opencode-ai": ""#),
        configure: |member| {
            let options = json!({"baseURL": format!("{URL}/v1"), "apiKey": "dummy"});
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
            let config = json!({"model": "mock/m", "provider": {"mock": provider}});
            member.write("~/.config/opencode/opencode.json", config.to_string());
        },
        command: r#"OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 \
            npm_config_offline=true opencode run $PROMPT"#,
        slash: "--command mark-command ticket-7",
        shell: |command| ("bash", json!({"command": command, "description": "d"})),
        write: |path| ("write", json!({"filePath": path, "content": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "gemini",
        pin: npm(r#""@google/gemini-cli": ""#),
        configure: |member| {
            let settings = json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
            });
            member.write("~/.gemini/settings.json", settings.to_string());
        },
        // A member has to acknowledge each agent of a project.
        command: r#"agent=.gemini/agents/mark-agent.md; mkdir -p ~/.gemini/acknowledgments
            [ ! -f $agent ] || printf '{"%s": {"mark-agent": "%.64s"}}' "$PWD" "$(sha256sum $agent)" \
                > ~/.gemini/acknowledgments/agents.json
            GEMINI_API_KEY=dummy GOOGLE_GEMINI_BASE_URL=$URL GEMINI_CLI_TRUST_WORKSPACE=true \
            gemini -m m --yolo -p "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("run_shell_command", json!({"command": command})),
        write: |path| ("write_file", json!({"file_path": path, "content": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "qwen",
        pin: npm(r#""@qwen-code/qwen-code": ""#),
        configure: |_| {},
        command: r#"OPENAI_API_KEY=dummy OPENAI_BASE_URL=$URL/v1 OPENAI_MODEL=m \
            qwen --auth-type openai --yolo -p "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("run_shell_command", json!({"command": command})),
        write: |path| ("write_file", json!({"file_path": path, "content": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "pi",
        pin: npm(r#""@mariozechner/pi-coding-agent": ""#),
        configure: |member| {
            let models = json!({"providers": chat_provider()});
            member.write("~/.pi/agent/models.json", models.to_string());
        },
        command: r#"PI_OFFLINE=1 pi --model mock/m -p "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("bash", json!({"command": command})),
        write: |path| ("write", json!({"path": path, "content": "text\n"})),
        user_only: &[],
    },
    Client {
        id: "hermes",
        pin: ("hermes/requirements.txt", "hermes-agent=="),
        configure: |member| {
            let model = format!("  provider: custom\n  default: m\n  base_url: {URL}/v1\n");
            let rest = "  api_key: dummy\n  context_length: 200000\n";
            member.write("~/.hermes/config.yaml", format!("model:\n{model}{rest}"));
        },
        // Without `--accept-hooks`: the pull has to leave the entries approved.
        command: r#""$CLIENTS/hermes/venv/bin/hermes" chat -Q --yolo -q "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("terminal", json!({"command": command})),
        write: |path| ("write_file", json!({"path": path, "content": "text\n"})),
        user_only: &["skills", "mcp"],
    },
    Client {
        id: "openclaw",
        pin: ("openclaw/package.json", r#""openclaw": ""#),
        configure: |member| {
            let defaults = json!({"model": {"primary": "mock/m"}, "workspace": member.cwd});
            let config = json!({
                "models": {"providers": chat_provider()},
                "agents": {"defaults": defaults},
                // Or MCP tools are left out of the request.
                "tools": {"toolSearch": false},
            });
            member.write("~/.openclaw/openclaw.json", config.to_string());
        },
        command: r#"PATH="$CLIENTS/openclaw/conda/bin:$CLIENTS/openclaw/node_modules/.bin:$PATH" \
            openclaw agent --local --agent main -m "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("exec", json!({"command": command})),
        write: |path| ("write", json!({"path": path, "content": "text\n"})),
        user_only: &["skills", "rules", "mcp"],
    },
];
