//! Reads one step.

use std::time::Duration;

use super::flow::Reader;
use super::values::{self, Scope, known_keys};
use crate::forms::{keys, workflow as form};
use crate::is_reserved_variable;
use crate::read::check::{Check, meant};
use crate::read::node::Node;
use crate::read::paths;
use crate::workflow::{Action, Approve, Choose, Place, Prompt, Step, Template};

const ACTIONS: &[&str] = &["command", "prompt", "prompt_file", "workflow"];
const PROMPTS: &[&str] = &["prompt", "prompt_file"];
const WORK: &[&str] = &["command", "prompt", "prompt_file"];
/// The keys that have a meaning only beside one of some actions.
const COMPANIONS: &[(&str, &[&str])] = &[
    ("env", &["command"]),
    ("agent", PROMPTS),
    ("model", PROMPTS),
    ("mode", PROMPTS),
    ("with", &["prompt", "prompt_file", "workflow"]),
    ("output", ACTIONS),
    ("timeout", ACTIONS),
    ("workspace", WORK),
    ("deliver", WORK),
];

pub(super) fn read(
    reader: &mut Reader<'_>,
    check: &mut Check<'_>,
    node: &Node,
    (id, needs): &(&str, Vec<String>),
    scope: Scope<'_>,
) -> Option<Step> {
    known_keys(check, node, keys::<form::Step>());
    let action = only_action(check, node, id);
    let with = scope.values(check, node.get("with"));
    let own = node.get("with").map_or(&[][..], Node::entries).iter().map(|it| it.key.clone());
    let names = Vec::from_iter(scope.with.iter().cloned().chain(own));
    let action = match action {
        Some(action) => read_action(reader, check, node, action, Scope { with: &names, ..scope }),
        None => Some(Action::None),
    };
    let place = node.get("workspace").map_or(Some(Place::Checkout), |it| place(check, it, scope));
    let delivers = check.one_of(node, "deliver", &["pr"]).is_some();
    if delivers && matches!(place, Some(Place::Checkout | Place::Scratch)) {
        let help = "add `workspace: new`, or `workspace: { team: { branch: NAME } }`";
        check.error(node.get("deliver")?, "a step with no workspace has nothing to deliver", help);
    }
    Some(Step {
        id: id.to_string(),
        source: check.source(node.get("id")?),
        description: check.optional(node, "description"),
        needs: needs.clone(),
        condition: node.get("if").and_then(|node| scope.condition(check, node)),
        approve: node.get("approve").and_then(|node| approve(check, node, scope)),
        choose: node.get("choose").and_then(|node| choose(check, node, scope)),
        env: node.get("env").map(|node| env(check, node, scope)).unwrap_or_default(),
        output: node.get("output").map(|node| values::kind(check, node)),
        timeout: check.timeout(node, "seconds").map(Duration::from_secs),
        end: check.optional(node, "end"),
        with,
        delivers,
        place: place?,
        action: action?,
    })
}

fn read_action(
    reader: &mut Reader<'_>,
    check: &mut Check<'_>,
    step: &Node,
    node: &Node,
    scope: Scope<'_>,
) -> Option<Action> {
    if node.key == "workflow" && node.is_map() {
        known_keys(check, node, &["steps", "ends", "outputs"]);
        return Some(Action::Inline(reader.flow(check, node, scope.with)?.into()));
    }
    let written = check.required(step, &node.key)?;
    let text = match node.key.as_str() {
        "workflow" => return Some(Action::Named(written.to_owned())),
        "command" => return command(check, node, written),
        "prompt" => scope.template(check, node, written),
        _ => {
            let text = prompt_file(reader, written).map_err(|why| {
                let help = "name a file under prompts/, at the root of the team repo";
                check.error(node, format!("the prompt `{written}` cannot be used: {why}"), help);
            });
            scope.template(check, node, &text.ok()?)
        }
    };
    Some(Action::Prompt(Prompt {
        agent: check.optional(step, "agent"),
        model: check.optional(step, "model"),
        mode: check.one_of(step, "mode", form::MODES),
        text: text?,
    }))
}

fn prompt_file(reader: &mut Reader<'_>, written: &str) -> Result<String, String> {
    let path = written.strip_prefix("prompts/").unwrap_or(written);
    if let Some(why) = paths::refusal(path) {
        return Err(why);
    }
    let text = reader.files.get(path).cloned().map_or_else(|| (reader.prompts)(path), Ok)?;
    if text.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    reader.files.insert(path.to_owned(), text.clone());
    Ok(text)
}

/// The step's action, if it has one. Reports a second one, and the keys that do not go with it.
fn only_action<'n>(check: &mut Check<'_>, step: &'n Node, id: &str) -> Option<&'n Node> {
    // A value that is left out would otherwise switch a guard off.
    for key in ["if", "approve", "choose", "workspace", "deliver"] {
        if let Some(blank) = step.entry(key).filter(|entry| entry.is_null()) {
            check.error(blank, format!("`{key}` is blank"), "give it a value, or remove it");
        }
    }
    let mut actions = step.entries().iter().filter(|entry| ACTIONS.contains(&entry.key.as_str()));
    let action = actions.next();
    let name = action.map_or("", |action| &action.key);
    if let Some(second) = actions.next() {
        let message = format!("the step `{id}` has both `{name}` and `{}`", second.key);
        check.error(second.at_key(), message, "split it into two steps");
        return action;
    }
    if action.is_none() && step.entries().iter().any(|entry| meant(&entry.key, ACTIONS).is_some()) {
        return None;
    }
    if action.is_none() && ["end", "approve", "choose"].iter().all(|key| step.entry(key).is_none())
    {
        let help = "give it a `command`, a `prompt`, a `prompt_file` or a `workflow`";
        check.error(step.get("id")?, format!("the step `{id}` does nothing"), help);
        return None;
    }
    for (key, actions) in COMPANIONS.iter().filter(|(_, actions)| !actions.contains(&name)) {
        if let Some(entry) = step.entry(key) {
            let message = format!("`{key}` goes only with `{}`", actions.join("` or `"));
            check.error(entry.at_key(), message, "remove it");
        }
    }
    action
}

fn command(check: &mut Check<'_>, node: &Node, text: &str) -> Option<Action> {
    match Template::parse(text) {
        Ok(template) if template.expressions().is_empty() => {
            Some(Action::Command(template.to_string()))
        }
        _ => {
            let help = "pass the value through `env`, as in `env: { NAME: \"{{ inputs.name }}\" }`, \
                        and write \"$NAME\"";
            let message = "a command cannot hold `{{ }}`: the value would be run as shell";
            check.error(node, message, help);
            None
        }
    }
}

fn env(check: &mut Check<'_>, map: &Node, scope: Scope<'_>) -> Vec<(String, Template)> {
    let mut variables = Vec::new();
    for entry in check.map(map) {
        let name = &entry.key;
        if !crate::variable::is_variable_name(name) {
            let help = "use letters, digits and `_`, and start with no digit";
            check.error(entry.at_key(), format!("`{name}` cannot name a variable"), help);
        }
        let Some(value) = scope.text(check, entry) else { continue };
        // The shell runs or expands what these hold.
        if !value.expressions().is_empty() && (is_reserved_variable(name) || name == "PS4") {
            let message = format!("`{name}` controls the shell, so it cannot take `{{{{ }}}}`");
            check.error(entry.at_key(), message, "give the variable another name");
        }
        variables.push((name.clone(), value));
    }
    variables
}

fn place(check: &mut Check<'_>, node: &Node, scope: Scope<'_>) -> Option<Place> {
    match (node.text(), node.get("team").filter(|team| team.is_map())) {
        (Some("new"), _) => Some(Place::Worktree),
        (Some("none"), _) => Some(Place::Scratch),
        (_, Some(team)) => {
            known_keys(check, node, &["team"]);
            known_keys(check, team, &["branch"]);
            let branch = check.present(team, "branch")?;
            scope.text(check, branch).map(Place::Team)
        }
        _ => {
            let help = "write `new`, `none`, or `{ team: { branch: NAME } }`";
            check.error(node, "this is no workspace", help);
            None
        }
    }
}

fn approve(check: &mut Check<'_>, node: &Node, scope: Scope<'_>) -> Option<Approve> {
    let (message, required) = match node.to_json().as_bool() {
        Some(true) => {
            return Some(Approve { message: Template::of_value("Go on?".into()), required: false });
        }
        Some(false) => return None,
        None if node.is_map() => {
            known_keys(check, node, &["message", "required"]);
            (check.present(node, "message")?, check.flag(node, "required") == Some(true))
        }
        None => (node, false),
    };
    Some(Approve { message: scope.text(check, message)?, required })
}

fn choose(check: &mut Check<'_>, node: &Node, scope: Scope<'_>) -> Option<Choose> {
    if !check.is_map(node, "give it a `message` and `options`") {
        return None;
    }
    known_keys(check, node, &["message", "options"]);
    let (message, list) = (check.present(node, "message")?, check.present(node, "options")?);
    let nodes = list.one_or_more();
    if nodes.is_empty() {
        check.error(list, "there is nothing to choose from", "list the options");
    }
    let options = nodes.iter().filter_map(|node| scope.text(check, node)).collect();
    Some(Choose { message: scope.text(check, message)?, options })
}
