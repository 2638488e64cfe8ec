//! `claude -p`. It takes the team's rules as they are, and keeps to a turn limit and a cost limit.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use teamai_agent::text::joined;
use teamai_agent::{AgentMode, Category, private_paths, protected_paths};
use teamai_base::Cancel;
use teamai_base::json::{items, text};
use teamai_schemas::{Anchor, Limit, Permission, RuleEffect, Subject, listed};

use super::headless::{Launch, Tool};
use super::policy::JobPolicy;
use super::stream::{Outcome, Stream, category, sum};

/// Its modes would still run a command that a rule of the member's allows. A tool that is not
/// there cannot run.
const READING: [&str; 4] = ["Read", "Glob", "Grep", "Skill"];

pub(super) const TOOL: Tool =
    Tool { prepare, session: |id| Vec::from_iter(id.map(|id| format!("--resume={id}"))), read };

fn prepare(policy: &mut JobPolicy<'_>, launch: &mut Launch, _: &Cancel) {
    launch.add(&["--print", "--output-format=stream-json", "--verbose"]);
    let mode = match policy.mode {
        AgentMode::ReadOnly | AgentMode::Prompt => "dontAsk",
        // Its own `auto` needs a certain plan, and leaves the decision to a model.
        AgentMode::WorkspaceWrite | AgentMode::Allow => "acceptEdits",
        AgentMode::DangerFullAccess => "bypassPermissions",
    };
    launch.flag("permission-mode", mode);
    launch.flag("settings", settings(policy));
    if policy.untrusted.is_some() {
        launch.flag("setting-sources", "user");
    }
    if policy.mode == AgentMode::ReadOnly {
        let tools: Vec<&str> = READING.into_iter().filter(|it| policy.lists(it)).collect();
        launch.flag("tools", tools.join(","));
    } else if let Some(list) = policy.tools {
        let names = list.iter().filter_map(|entry| entry.split('(').next());
        let names: Vec<&str> = names.filter(|name| !name.starts_with("mcp__")).collect();
        launch.flag("tools", names.join(","));
    }
    if let Some(model) = &policy.model {
        launch.flag("model", &model.id);
        model.effort.iter().for_each(|effort| launch.flag("effort", effort));
    }
    policy.budget.max_iterations.iter().for_each(|turns| launch.flag("max-turns", turns));
    if let Some(cents) = policy.budget.max_cost_cents {
        launch.flag("max-budget-usd", format!("{}.{:02}", cents / 100, cents % 100));
    }
    if policy.setup.root() != policy.setup.machine().cwd {
        launch.flag("add-dir", policy.setup.root().display());
    }
}

fn read(line: &Value, stream: &mut Stream<'_>) {
    let blocks = items(&line["message"]["content"]);
    match (text(&line["type"]), text(&line["subtype"])) {
        ("system", "init") => {
            stream.model = line["model"].as_str().map(str::to_owned).or(stream.model.take());
            stream.start(text(&line["session_id"]));
        }
        ("system", "api_retry") => stream.retrying(text(&line["error"])),
        // One with an `error` is Claude Code's own report of it, which the result repeats.
        ("assistant", _) if line["error"].is_null() => {
            let (id, is_own) = (text(&line["message"]["id"]), line["parent_tool_use_id"].is_null());
            // Each block of a message comes as a line of its own.
            if stream.turn.replace(id.to_owned()).as_deref() != Some(id) {
                if is_own {
                    stream.iteration();
                }
                stream.charge(tokens(&line["message"]["usage"]), None);
            }
            for block in blocks {
                match text(&block["type"]) {
                    "text" if is_own => stream.text(text(&block["text"])),
                    "tool_use" => stream.call(text(&block["id"]), text(&block["name"])),
                    _ => {}
                }
            }
        }
        ("user", _) => {
            for block in blocks.iter().filter(|block| block["type"] == "tool_result") {
                stream.call_ended(text(&block["tool_use_id"]), block["is_error"] != true);
            }
        }
        ("result", kind) => result(line, kind, stream),
        _ => {}
    }
}

/// They are laid over the member's, whose own denies stay.
fn settings(policy: &JobPolicy<'_>) -> Value {
    let rules = |effect| policy.rules(effect).map(|rule| spelled(rule, policy)).collect::<Vec<_>>();
    let (mut allow, mut deny) = (rules(RuleEffect::Allow), rules(RuleEffect::Deny));
    deny.extend(policy.withheld.iter().map(|name| format!("mcp__{name}")));
    if policy.untrusted.is_some() {
        deny.extend(project_refusals(policy));
    }
    if policy.mode != AgentMode::DangerFullAccess {
        // These also bind the commands in its sandbox.
        let rule = |tool: &str, path: &Path| {
            format!("{tool}(//{}{})", literal(path), if path.is_dir() { "/**" } else { "" })
        };
        deny.extend(private_paths(policy.setup).iter().map(|path| rule("Read", path)));
        deny.extend(protected_paths(policy.setup).iter().map(|path| rule("Edit", path)));
    }
    let commands = policy.narrowed("Bash");
    let mut sandbox = json!({"autoAllowBashIfSandboxed": false});
    if policy.mode == AgentMode::Allow {
        // Where its sandbox does not work, a command needs an allow rule, or the policy's consent.
        sandbox = json!({
            "enabled": true,
            "autoAllowBashIfSandboxed": commands.is_none(),
            "allowUnsandboxedCommands": false,
        });
        if policy.allows(Limit::Unsandboxed) {
            allow.extend(commands.is_none().then(|| "Bash".to_owned()));
            allow.extend(commands.iter().flatten().map(Permission::to_string));
        }
        if policy.allows(Limit::Network) {
            allow.extend(["WebFetch", "WebSearch"].map(str::to_owned));
        }
        match policy.tools {
            Some(list) => allow.extend(list.iter().filter(|it| it.starts_with("mcp__")).cloned()),
            None => allow.extend(policy.servers.iter().map(|name| format!("mcp__{name}"))),
        }
    }
    let denied: Vec<Value> = policy.withheld.iter().map(|it| json!({"serverName": it})).collect();
    json!({
        "permissions": {"allow": allow, "ask": rules(RuleEffect::Ask), "deny": deny},
        "sandbox": sandbox,
        "deniedMcpServers": denied,
    })
}

/// In settings that come from no file of the project, `/PATH` would not count from the project.
fn spelled(rule: &Permission, policy: &JobPolicy<'_>) -> String {
    match &rule.subject {
        Subject::Read(path) | Subject::Edit(path) if path.anchor == Anchor::Project => {
            format!("{}(//{}/{})", rule.tool(), literal(policy.setup.root()), path.glob)
        }
        _ => rule.to_string(),
    }
}

/// An absolute path as a rule has it after `//`.
fn literal(path: &Path) -> String {
    let path = path.to_string_lossy();
    // On Windows it wants `//c/work` for `C:\work`.
    let path = if cfg!(windows) { path.replace('\\', "/").replace(':', "") } else { path.into() };
    let escape = |it: char| if "[]*?\\".contains(it) { format!("\\{it}") } else { it.to_string() };
    path.trim_matches('/').chars().map(escape).collect()
}

/// The denies and asks of the project's settings, which hold even while the rest of those does not.
fn project_refusals(policy: &JobPolicy<'_>) -> Vec<String> {
    let folder = policy.setup.machine().cwd.join(".claude");
    let files = ["settings.json", "settings.local.json"].map(|name| folder.join(name));
    let files = files.iter().filter(|file| file.is_file());
    let texts = files.filter_map(|file| teamai_base::state::read_text(file).ok()?);
    let all: Vec<Value> = texts.filter_map(|text| serde_json::from_str(&text).ok()).collect();
    let lists = all.iter().flat_map(|it| ["deny", "ask"].map(|key| &it["permissions"][key]));
    let own = |rule: &str| Permission::parse(RuleEffect::Deny, rule).map(|it| spelled(&it, policy));
    lists.flat_map(items).map(text).map(|rule| own(rule).unwrap_or(rule.to_owned())).collect()
}

fn tokens(usage: &Value) -> [u64; 3] {
    let cached = &usage["cache_read_input_tokens"];
    let input = sum(&[&usage["input_tokens"], &usage["cache_creation_input_tokens"], cached]);
    [input, sum(&[cached]), sum(&[&usage["output_tokens"]])]
}

fn result(line: &Value, kind: &str, stream: &mut Stream<'_>) {
    let [input, _, output] = tokens(&line["usage"]);
    stream.spent.input_tokens = stream.spent.input_tokens.max(input);
    stream.spent.output_tokens = stream.spent.output_tokens.max(output);
    stream.session_total.cost_cents = line["total_cost_usd"].as_f64().map(|it| it * 100.0);

    let denials = items(&line["permission_denials"]).iter();
    let refused: BTreeSet<&str> = denials.map(|it| text(&it["tool_name"])).collect();
    if !refused.is_empty() {
        stream.policy.warn(&format!(
            "Claude Code was refused calls of {}, by its mode, a rule, or for want of a sandbox.",
            listed(refused)
        ));
    }
    let why = joined(items(&line["errors"]).iter().chain([&line["result"]]).map(text), " ");
    stream.outcome = Some(match kind {
        "success" if line["is_error"] != true => {
            if let Some(answer) = line["result"].as_str() {
                answer.clone_into(&mut stream.answer);
            }
            Outcome::Done
        }
        "error_max_turns" | "error_max_budget_usd" => Outcome::OverBudget(why),
        _ if why.is_empty() => Outcome::Failed(Category::System, kind.to_owned()),
        _ => Outcome::Failed(category(&format!("{} {why}", line["api_error_status"])), why),
    });
}
