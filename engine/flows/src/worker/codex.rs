//! `codex exec`. It has a sandbox and no limits, and tells its usage only at the end.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use teamai_agent::{AgentMode, list_price, private_paths, protected_paths};
use teamai_base::json::{items, text};
use teamai_base::{Cancel, process};
use teamai_schemas::Limit;

use super::headless::{Launch, Tool};
use super::policy::JobPolicy;
use super::stream::{Outcome, Stream, category, sum};

const PROFILE: &str = "teamai-job";

pub(super) const TOOL: Tool = Tool { prepare, session, read };

fn prepare(policy: &mut JobPolicy<'_>, launch: &mut Launch, cancel: &Cancel) {
    launch.add(&["exec", "--json", "--skip-git-repo-check"]);
    let may_write = policy.lists("Edit") || policy.lists("Write") || policy.lists("Bash");
    let sandbox = match policy.mode {
        AgentMode::WorkspaceWrite | AgentMode::Allow if may_write => "workspace-write",
        AgentMode::DangerFullAccess if may_write => "danger-full-access",
        _ => "read-only",
    };
    let home = launch.folder("CODEX_HOME");
    let home = home.unwrap_or_else(|| policy.setup.machine().home.join(".codex"));
    if sandbox == "danger-full-access" {
        launch.flag("sandbox", sandbox);
    } else {
        // That flag would win over a profile. This key loses, and binds a Codex without profiles.
        launch.flag("config", format!("sandbox_mode={}", json!(sandbox)));
        launch.flag("config", format!("default_permissions={}", json!(PROFILE)));
        let profile = profile(policy, sandbox == "workspace-write", &home);
        launch.flag("config", format!("permissions.{PROFILE}={profile}"));
    }
    // A JSON string, or a list of them, is TOML too.
    let mut set = |key: &str, value: Value| launch.flag("config", format!("{key}={value}"));
    set("approval_policy", json!("never"));
    if sandbox == "workspace-write" {
        let network = policy.allows(Limit::Network);
        set("sandbox_workspace_write.network_access", json!(network));
        let roots = [policy.setup.root().to_string_lossy()];
        set("sandbox_workspace_write.writable_roots", json!(roots));
    }
    if let Some(model) = &policy.model {
        model.effort.iter().for_each(|effort| set("model_reasoning_effort", json!(effort)));
        launch.flag("model", &model.id);
    }
    servers(policy, launch, cancel);

    let is_unheld = policy.tools.is_some() && sandbox != "read-only";
    if let Some((name, _)) = policy.role.filter(|_| is_unheld) {
        policy.warnings.push(format!("Codex cannot be limited to the tools of agent.{name}."));
    }
    let hooks = std::fs::read_to_string(home.join("hooks.json")).unwrap_or_default();
    let rules: Vec<_> = policy.refusals().collect();
    policy.rely_on_dispatcher(hooks.contains("hook-dispatch"), &rules);
}

fn session(id: Option<&str>) -> Vec<String> {
    let words = id.into_iter().flat_map(|id| ["resume", id]);
    words.chain(["-"]).map(str::to_owned).collect()
}

fn read(line: &Value, stream: &mut Stream<'_>) {
    match text(&line["type"]) {
        "thread.started" => stream.start(text(&line["thread_id"])),
        "item.started" => item(&line["item"], false, stream),
        "item.completed" => item(&line["item"], true, stream),
        "turn.completed" => {
            let count = |key: &str| sum(&[&line["usage"][key]]);
            let tokens = ["input_tokens", "cached_input_tokens", "output_tokens"].map(count);
            let total = &mut stream.session_total;
            (total.input_tokens, total.output_tokens) = (tokens[0], tokens[2]);
            // Priced as an average request, since a very long one costs more for each token.
            let requests = stream.spent.iterations.max(1);
            let each = tokens.map(|count| count.div_ceil(requests));
            let each = stream.model.as_ref().and_then(|model| list_price(model, each));
            total.cost_cents = each.map(|cents| cents * requests as f64);
            stream.outcome = Some(Outcome::Done);
        }
        "error" if text(&line["message"]).starts_with("Reconnecting") => {
            stream.retrying(text(&line["message"]));
        }
        "error" | "turn.failed" => {
            let why = line["message"].as_str().unwrap_or(text(&line["error"]["message"]));
            stream.outcome = Some(Outcome::Failed(category(why), why.to_owned()));
        }
        _ => {}
    }
}

/// A permission profile, in TOML: its usual sandbox, less what the built-in agent may not read or write.
fn profile(policy: &JobPolicy<'_>, may_write: bool, home: &Path) -> String {
    let entry =
        |path: &Path, access: &str| format!("{}={}", json!(path.to_string_lossy()), json!(access));
    let hidden = private_paths(policy.setup);
    let mut files: Vec<String> = hidden.iter().map(|path| entry(path, "deny")).collect();
    if !may_write {
        return format!(r#"{{extends=":read-only",filesystem={{{}}}}}"#, files.join(","));
    }
    // It takes a wildcard for an error here.
    let is_plain = |path: &&PathBuf| !path.to_string_lossy().contains(['*', '?', '[', ']']);
    let mut protected = protected_paths(policy.setup);
    protected.retain(|path| !hidden.iter().any(|it| path.starts_with(it)));
    files.extend(protected.iter().filter(is_plain).map(|path| entry(path, "read")));
    // A profile knows nothing of the member's own narrowing of the older sandbox.
    let own =
        std::fs::read_to_string(home.join("config.toml")).unwrap_or_default().replace(' ', "");
    for (key, place) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")]
    {
        let is_set = |line: &str| !line.starts_with('#') && line.contains(&format!("{key}=true"));
        files.extend(own.lines().any(is_set).then(|| entry(place.as_ref(), "read")));
    }
    format!(
        r#"{{extends=":workspace",workspace_roots={{{}=true}},network={{enabled={}}},filesystem={{{}}}}}"#,
        json!(policy.setup.root().to_string_lossy()),
        policy.allows(Limit::Network),
        files.join(",")
    )
}

/// Codex refuses a setting for a server that it does not have, so it is asked for its own first.
fn servers(policy: &mut JobPolicy<'_>, launch: &mut Launch, cancel: &Cancel) {
    let approved = if policy.mode >= AgentMode::Allow { &policy.servers[..] } else { &[] };
    if approved.is_empty() && policy.withheld.is_empty() {
        return;
    }
    let mut command = launch.command();
    command.args(["mcp", "list", "--json"]);
    let ran = process::run(command, b"", cancel).ok();
    let known = ran.and_then(|ran| serde_json::from_str::<Value>(&ran.stdout).ok());
    // Without the list, a withheld server is better a failure than there.
    let is_known = |name: &str, otherwise: bool| {
        known.as_ref().map_or(otherwise, |all| items(all).iter().any(|it| it["name"] == name))
    };
    let off =
        policy.withheld.iter().filter(|it| is_known(it, true)).map(|it| (it, "enabled=false"));
    let on = approved.iter().filter(|it| is_known(it, false));
    let on = on.map(|name| (name, r#"default_tools_approval_mode="approve""#));
    let entries: Vec<String> =
        off.chain(on).map(|(name, setting)| format!("{}={{{setting}}}", json!(name))).collect();
    if !entries.is_empty() {
        launch.flag("config", format!("mcp_servers={{{}}}", entries.join(",")));
    }
}

fn item(item: &Value, has_ended: bool, stream: &mut Stream<'_>) {
    let id = text(&item["id"]);
    let tool = match text(&item["type"]) {
        "agent_message" if has_ended => None,
        "command_execution" => Some("Bash".to_owned()),
        "file_change" => Some("Edit".to_owned()),
        "web_search" => Some("WebSearch".to_owned()),
        "collab_tool_call" => Some("Task".to_owned()),
        "mcp_tool_call" => Some(format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"]))),
        _ => return,
    };
    // It does not say when it calls the model. It must have, if all earlier calls have ended.
    if stream.turn.replace(id.to_owned()).is_none() {
        stream.iteration();
    }
    let Some(tool) = tool else {
        stream.text(text(&item["text"]));
        // Only its last message is the answer. The others say what it is about to do.
        return text(&item["text"]).clone_into(&mut stream.answer);
    };
    stream.call(id, &tool);
    if has_ended {
        stream.call_ended(id, !["failed", "declined"].contains(&text(&item["status"])));
        if stream.calls.is_empty() {
            stream.turn = None;
        }
    }
}
