//! `opencode run`. It has no sandbox and allows nearly everything, so the job runs as an agent that
//! exists only in its environment, and whose permissions are the mode.

use serde_json::{Map, Value, json};
use teamai_agent::{AgentMode, Category};
use teamai_base::Cancel;
use teamai_base::json::text;
use teamai_schemas::{Limit, Permission, RuleEffect, Subject};

use super::headless::{Launch, Tool};
use super::policy::JobPolicy;
use super::stream::{Outcome, Stream, category, sum};

const AGENT: &str = "teamai-job";
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

/// Its tools, and Claude Code's names for them.
const TOOLS: [(&str, &str); 12] = [
    ("bash", "Bash"),
    ("read", "Read"),
    ("edit", "Edit"),
    ("write", "Write"),
    ("apply_patch", "Edit"),
    ("grep", "Grep"),
    ("glob", "Glob"),
    ("webfetch", "WebFetch"),
    ("websearch", "WebSearch"),
    ("task", "Task"),
    ("skill", "Skill"),
    ("todowrite", "TodoWrite"),
];

/// The reasons for the end of a step that are failures, unless another step follows.
const FAILURES: [(&str, Category, &str); 3] = [
    // It has then ended at a question, and with exit code 0.
    ("tool-calls", Category::Permission, "a call needed approval, and no one can be asked"),
    ("length", Category::ModelLogic, "the answer was cut off by the output limit"),
    ("content-filter", Category::ModelLogic, "the model refused to answer"),
];

pub(super) const TOOL: Tool =
    Tool { prepare, session: |id| Vec::from_iter(id.map(|id| format!("--session={id}"))), read };

fn prepare(policy: &mut JobPolicy<'_>, launch: &mut Launch, _: &Cancel) {
    // With a title it spends no model call on finding one.
    launch.add(&["run", "--format=json", "--title=teamai"]);
    launch.flag("agent", AGENT);
    if policy.mode == AgentMode::DangerFullAccess {
        launch.add(&["--auto"]);
    }
    if let Some(model) = &policy.model {
        launch.flag("model", &model.id);
        model.effort.iter().for_each(|effort| launch.flag("variant", effort));
    }
    if policy.untrusted.is_some() {
        launch.variables.insert("OPENCODE_DISABLE_PROJECT_CONFIG".to_owned(), "1".to_owned());
    }
    // The member may keep their whole configuration in that variable.
    let own = launch.variables.get(CONFIG).and_then(|it| serde_json::from_str(it).ok());
    let mut config = own.filter(Value::is_object).unwrap_or_else(|| json!({}));
    let mut put = |key: &str, name: &str, value: Value| {
        if !config[key].is_object() {
            config[key] = json!({});
        }
        config[key][name] = value;
    };
    put("agent", AGENT, json!({"mode": "primary", "permission": permissions(policy)}));
    policy.withheld.iter().for_each(|name| put("mcp", name, json!({"enabled": false})));
    launch.variables.insert(CONFIG.to_owned(), config.to_string());

    if policy.mode == AgentMode::Allow && policy.lists("Bash") && !policy.allows(Limit::Unsandboxed)
    {
        let text = "OpenCode has no sandbox, so it runs only the commands that the team allows. \
            `agent.unsandboxed: true` in permissions.yaml lifts that.";
        policy.warnings.push(text.to_owned());
    }
    let all = launch.folder("XDG_CONFIG_HOME");
    let all = all.unwrap_or_else(|| policy.setup.machine().home.join(".config"));
    let home = launch.folder("OPENCODE_CONFIG_DIR").unwrap_or_else(|| all.join("opencode"));
    let rest: Vec<_> = policy.refusals().filter(|it| place(it).is_none()).collect();
    policy.rely_on_dispatcher(home.join("plugins/teamai-hooks.js").is_file(), &rest);
}

fn read(line: &Value, stream: &mut Stream<'_>) {
    stream.start(text(&line["sessionID"]));
    let part = &line["part"];
    match text(&line["type"]) {
        "step_start" => {
            stream.outcome = None;
            stream.iteration();
        }
        "text" => stream.text(text(&part["text"])),
        // It tells of a call only once that has ended, which may be after the step's text.
        "tool_use" => {
            let (id, tool) = (text(&part["callID"]), text(&part["tool"]));
            let known = TOOLS.iter().find(|(own, _)| *own == tool);
            stream.call(id, known.map_or(tool, |(_, name)| name));
            stream.call_ended(id, part["state"]["status"] == "completed");
        }
        "step_finish" => {
            let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
            let input = sum(&[&tokens["input"], &cache["read"], &cache["write"]]);
            let output = sum(&[&tokens["output"], &tokens["reasoning"]]);
            // It gives 0 for a model whose price it does not know.
            let cents = part["cost"].as_f64().filter(|it| *it > 0.0).map(|it| it * 100.0);
            stream.charge([input, sum(&[&cache["read"]]), output], cents);
            let reason = text(&part["reason"]);
            let failure = FAILURES.iter().find(|(known, ..)| *known == reason);
            let failure = failure.map(|(_, kind, why)| Outcome::Failed(*kind, (*why).to_owned()));
            stream.outcome.get_or_insert(failure.unwrap_or(Outcome::Done));
        }
        "error" => {
            let error = &line["error"];
            let why = error["data"]["message"].as_str().unwrap_or(text(&error["name"]));
            let kind = category(&format!("{} {why}", error["data"]["statusCode"]));
            stream.outcome = Some(Outcome::Failed(kind, why.to_owned()));
        }
        _ => {}
    }
}

/// The last match wins, and these come after the member's. So they allow only what the team names,
/// in a tool that they have just denied. They never ask, since a question ends the run.
fn permissions(policy: &JobPolicy<'_>) -> Value {
    let (mode, is_free) = (policy.mode, policy.mode == AgentMode::DangerFullAccess);
    let commands = policy.narrowed("Bash");
    let may_run = is_free || (mode == AgentMode::Allow && policy.allows(Limit::Unsandboxed));
    let may_fetch = is_free || (mode == AgentMode::Allow && policy.allows(Limit::Network));
    let may_edit =
        mode >= AgentMode::WorkspaceWrite && (policy.lists("Edit") || policy.lists("Write"));
    let open = [
        // Every tool of an MCP server is `server_tool`.
        ("*_*", mode >= AgentMode::Allow),
        ("external_directory", is_free),
        ("bash", may_run && commands.is_none()),
        ("edit", may_edit),
        ("read", policy.lists("Read")),
        ("grep", policy.lists("Grep")),
        ("glob", policy.lists("Glob")),
        ("skill", policy.lists("Skill")),
        ("webfetch", may_fetch && policy.lists("WebFetch")),
        ("websearch", may_fetch && policy.lists("WebSearch")),
        ("question", false),
    ];
    let closed = open.into_iter().filter(|(_, is_open)| !is_open);
    let mut map: Map<String, Value> = closed.map(|(key, _)| (key.into(), "deny".into())).collect();

    let listed = commands.iter().flatten().filter(|_| may_run);
    let allowed = policy.rules(RuleEffect::Allow).filter(|rule| match rule.subject {
        Subject::Command(_) => map.contains_key("bash") && commands.is_none(),
        Subject::Mcp { .. } => map.contains_key("*_*"),
        _ => false,
    });
    let allowed: Vec<&Permission> = allowed.collect();
    let mut put = |rule: &Permission, word: &str| match place(rule) {
        Some((key, Some(pattern))) => {
            let entry = map.entry(key).or_insert_with(|| json!({}));
            if entry.is_string() {
                *entry = json!({"*": entry.take()});
            }
            entry.as_object_mut().map(|patterns| patterns.shift_remove(&pattern));
            entry[pattern] = word.into();
        }
        Some((key, None)) => {
            map.shift_remove(&key);
            map.insert(key, word.into());
        }
        None => {}
    };
    listed.chain(allowed).for_each(|rule| put(rule, "allow"));
    let mut refused = policy.refusals().peekable();
    let is_bound = !is_free || policy.tools.is_some() || refused.peek().is_some();
    refused.for_each(|rule| put(rule, "deny"));
    // A subagent would have its own permissions, and none of these.
    if is_bound {
        map.insert("task".to_owned(), "deny".into());
    }
    map.into()
}

/// The key of a rule, and its pattern under that. Paths and hosts have no form that means the same.
fn place(rule: &Permission) -> Option<(String, Option<String>)> {
    let key = |tool: &str| match tool {
        "Agent" => Some("task".to_owned()),
        "Write" => Some("edit".to_owned()),
        _ => TOOLS.iter().find(|(_, name)| *name == tool).map(|(own, _)| (*own).to_owned()),
    };
    match &rule.subject {
        Subject::Tool(tool) => Some((key(tool)?, None)),
        // Its `?` is a wildcard, which only an allow cannot afford.
        Subject::Command(pattern) if rule.effect != RuleEffect::Allow || !pattern.contains('?') => {
            Some(("bash".to_owned(), Some(pattern.clone())))
        }
        Subject::Named { tool, name } => Some((key(tool)?, Some(name.clone()))),
        Subject::Mcp { server, tool } => Some((format!("{server}_{tool}"), None)),
        _ => None,
    }
}
