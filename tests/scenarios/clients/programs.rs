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
    /// Reads the file at an absolute path.
    pub(crate) read: fn(&str) -> Call,
    /// Calls a tool of the MCP server `team`.
    pub(crate) mcp: fn(&str) -> Call,
    /// What the program takes from no project.
    pub(crate) user_only: &'static [&'static str],
}

const SLASH: &str = "/mark-command ticket-7";

const fn npm(name: &'static str) -> (&'static str, &'static str) {
    ("package.json", name)
}

fn prefixed(prefix: &str, tool: &str) -> Call {
    (format!("{prefix}{tool}").leak(), json!({"text": "t"}))
}

/// OpenCode's config, which Kilo CLI shares.
fn opencode_config() -> String {
    let options = json!({"baseURL": format!("{URL}/v1"), "apiKey": "dummy"});
    let provider =
        json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
    json!({"model": "mock/m", "provider": {"mock": provider}}).to_string()
}

/// Pi's form of a model provider, which Oh My Pi and OpenClaw share.
fn chat_provider() -> Value {
    json!({"mock": {
        "baseUrl": format!("{URL}/v1"), "api": "openai-completions", "apiKey": "dummy",
        "models": [{"id": "m", "name": "m"}],
    }})
}

const OPENCODE: Client = Client {
    id: "opencode",
    pin: npm(r#""opencode-ai": ""#),
    configure: |member| member.write("~/.config/opencode/opencode.json", opencode_config()),
    command: r#"OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 \
        npm_config_offline=true opencode run $PROMPT"#,
    slash: "--command mark-command ticket-7",
    shell: |command| ("bash", json!({"command": command, "description": "d"})),
    write: |path| ("write", json!({"filePath": path, "content": "text\n"})),
    read: |path| ("read", json!({"filePath": path})),
    mcp: |tool| prefixed("team_", tool),
    user_only: &[],
};

pub(crate) const CLIENTS: &[Client] = &[
    Client {
        id: "claude",
        pin: npm(r#""@anthropic-ai/claude-code": ""#),
        configure: |_| {},
        command: r#"ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=dummy ENABLE_TOOL_SEARCH=false \
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p "$PROMPT" \
            --allowedTools Bash Write Read mcp__team"#,
        slash: SLASH,
        shell: |command| ("Bash", json!({"command": command})),
        write: |path| ("Write", json!({"file_path": path, "content": "text\n"})),
        read: |path| ("Read", json!({"file_path": path})),
        mcp: |tool| prefixed("mcp__team__", tool),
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
        read: |path| ("exec_command", json!({"cmd": format!("cat '{path}'")})),
        mcp: |tool| prefixed("mcp__team.", tool),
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
        read: |path| ("view", json!({"path": path})),
        mcp: |tool| prefixed("team-", tool),
        user_only: &[],
    },
    OPENCODE,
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
        read: |path| ("read_file", json!({"file_path": path})),
        mcp: |tool| prefixed("mcp_team_", tool),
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
        read: |path| ("read_file", json!({"file_path": path})),
        mcp: |tool| ("tool_call", json!({"name": format!("mcp__team__{tool}"), "arguments": {}})),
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
        read: |path| ("read", json!({"path": path})),
        mcp: |_| unreachable!("it has no MCP client"),
        user_only: &[],
    },
    Client {
        id: "hermes",
        pin: ("hermes/requirements.txt", "hermes-agent=="),
        configure: |member| {
            let model = format!("  provider: custom\n  default: m\n  base_url: {URL}/v1\n");
            // After ten calls it would start a second turn of its own, which races with its exit.
            let rest = "  api_key: dummy\n  context_length: 200000\nskills:\n  creation_nudge_interval: 0\n";
            member.write("~/.hermes/config.yaml", format!("model:\n{model}{rest}"));
        },
        // Without `--accept-hooks`: the pull has to leave the entries approved.
        command: r#""$CLIENTS/hermes/venv/bin/hermes" chat -Q --yolo -q "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("terminal", json!({"command": command})),
        write: |path| ("write_file", json!({"path": path, "content": "text\n"})),
        read: |path| ("read_file", json!({"path": path})),
        mcp: |tool| prefixed("mcp__team__", tool),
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
        read: |path| ("read", json!({"path": path})),
        mcp: |tool| prefixed("team__", tool),
        user_only: &["skills", "rules", "mcp"],
    },
    Client {
        id: "cline",
        pin: ("cline/package.json", r#""cline": ""#),
        configure: |_| {},
        // A refusal ends the task, so it starts again until the model has no call left.
        command: r#"PATH="$CLIENTS/cline/node_modules/.bin:$PATH"
            cline auth -p openai-compatible -k dummy -m m -b $URL/v1
            for _ in {1..12}; do
                CLINE_SESSION_BACKEND_MODE=local cline --act "$PROMPT"
                grep '^{"api": "chat"' ~/turn.jsonl | tail -1 | grep -q '"called": null}$' && break
            done"#,
        slash: SLASH,
        shell: |command| ("run_commands", json!({"commands": [command]})),
        write: |path| ("editor", json!({"path": path, "new_text": "text\n"})),
        read: |path| ("read_files", json!({"files": [{"path": path}]})),
        mcp: |tool| prefixed("team__", tool),
        user_only: &["mcp"],
    },
    Client {
        id: "kilo",
        pin: ("kilo/package.json", r#""@kilocode/cli": ""#),
        configure: |member| {
            member.write("~/.config/kilo/kilo.json", opencode_config());
            // As after its first start, which would otherwise rewrite the config's `permission`.
            member.write("~/.config/kilo/.bash-permission-migrated", "");
        },
        // On a busy machine it would stop to ask whether to wait for its snapshot.
        command: r#"KILO_CONFIG_CONTENT='{"snapshot": false}' \
            KILO_DISABLE_MODELS_FETCH=1 KILO_DISABLE_AUTOUPDATE=1 npm_config_offline=true \
            "$CLIENTS/kilo/node_modules/.bin/kilo" run --auto $PROMPT"#,
        ..OPENCODE
    },
    Client {
        id: "omp",
        pin: ("omp/package.json", r#""@oh-my-pi/pi-coding-agent": ""#),
        configure: |member| {
            let models = json!({"providers": chat_provider()});
            member.write("~/.omp/agent/models.yml", models.to_string());
        },
        command: r#"bun=("$CLIENTS"/omp/node_modules/@oven/bun-*/bin/bun)
            export MOCK_MCP_LISTED=~/listed
            "$bun" "$CLIENTS/omp/node_modules/.bin/omp" --model mock/m -p "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("bash", json!({"command": command})),
        write: |path| ("write", json!({"path": path, "content": "text\n"})),
        // It has no other way to ask for some lines of a file.
        read: |path| ("read", json!({"path": format!("{path}:1-9")})),
        mcp: |tool| ("write", json!({"path": format!("xd://mcp__team_{tool}"), "content": "{}"})),
        user_only: &[],
    },
    Client {
        id: "factory",
        pin: ("droid/package.json", r#""droid": ""#),
        configure: |member| {
            let model = json!({
                "model": "m", "displayName": "m", "baseUrl": format!("{URL}/v1"), "apiKey": "dummy",
                "provider": "generic-chat-completion-api",
            });
            member.write("~/.factory/settings.json", json!({"customModels": [model]}).to_string());
        },
        command: r#""$CLIENTS/droid/node_modules/.bin/droid" exec -m custom:m-0 "$PROMPT""#,
        slash: SLASH,
        shell: |command| ("Execute", json!({"command": command})),
        write: |path| ("Create", json!({"file_path": path, "content": "text\n"})),
        read: |path| ("Read", json!({"file_path": path})),
        mcp: |_| unreachable!("teamai gives it no servers"),
        user_only: &[],
    },
];
