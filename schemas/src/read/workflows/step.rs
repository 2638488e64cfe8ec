//! Reads one step.

use std::time::Duration;

use super::flow::Reader;
use super::values::{self, Scope, known_keys};
use crate::forms::{keys, workflow as form};
use crate::is_reserved_variable;
use crate::read::check::{Field, meant};
use crate::read::paths;
use crate::workflow::{Approve, Choose, Prompt, Step, StepAction, StepPlace, Template};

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

pub(super) fn read(node: Field<'_>, id: &str, needs: &[String], scope: Scope<'_>) -> Option<Step> {
    known_keys(node, keys::<form::Step>());
    let action = only_action(node, id);
    let with = scope.values(node.get("with"));
    let own = node.get("with").into_iter().flat_map(Field::entries).map(|it| it.key.to_owned());
    let names = Vec::from_iter(scope.with.iter().cloned().chain(own));
    let action = match action {
        Some(action) => read_action(node, action, Scope { with: &names, ..scope }),
        None => Some(StepAction::None),
    };
    let place = node.get("workspace").map_or(Some(StepPlace::Checkout), |it| place(it, scope));
    let delivers = node.one_of("deliver", &["pr"]).is_some();
    if delivers && matches!(place, Some(StepPlace::Checkout | StepPlace::Scratch)) {
        let help = "add `workspace: new`, or `workspace: { team: { branch: NAME } }`";
        node.get("deliver")?.error("a step with no workspace has nothing to deliver", help);
    }
    Some(Step {
        id: id.to_owned(),
        source: node.get("id")?.source(),
        description: node.optional("description"),
        needs: needs.to_vec(),
        condition: node.get("if").and_then(|node| scope.condition(node)),
        approve: node.get("approve").and_then(|node| approve(node, scope)),
        choose: node.get("choose").and_then(|node| choose(node, scope)),
        env: node.get("env").map(|node| env(node, scope)).unwrap_or_default(),
        output: node.get("output").map(values::kind),
        timeout: node.timeout("seconds").map(Duration::from_secs),
        end: node.optional("end"),
        with,
        delivers,
        place: place?,
        action: action?,
    })
}

fn read_action(step: Field<'_>, node: Field<'_>, scope: Scope<'_>) -> Option<StepAction> {
    if node.key == "workflow" && node.is_map() {
        known_keys(node, &["steps", "ends", "outputs"]);
        return Some(StepAction::Inline(scope.reader.flow(node, scope.with)?.into()));
    }
    let written = step.required(node.key)?;
    let text = match node.key {
        "workflow" => return Some(StepAction::Named(written.to_owned())),
        "command" => return command(node, written),
        "prompt" => scope.template(node, written),
        _ => {
            let text = prompt_file(scope.reader, written).map_err(|why| {
                let help = "name a file under prompts/, at the root of the team repo";
                node.error(format!("the prompt `{written}` cannot be used: {why}"), help);
            });
            scope.template(node, &text.ok()?)
        }
    };
    Some(StepAction::Prompt(Prompt {
        agent: step.optional("agent"),
        model: step.optional("model"),
        mode: step.one_of("mode", form::MODES),
        text: text?,
    }))
}

fn prompt_file(reader: &Reader<'_>, written: &str) -> Result<String, String> {
    let path = written.strip_prefix("prompts/").unwrap_or(written);
    if let Some(why) = paths::refusal(path) {
        return Err(why);
    }
    let text =
        reader.files.borrow().get(path).cloned().map_or_else(|| (reader.prompts)(path), Ok)?;
    if text.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    reader.files.borrow_mut().insert(path.to_owned(), text.clone());
    Ok(text)
}

/// The step's action, if it has one. Reports a second one, and the keys that do not go with it.
fn only_action<'n>(step: Field<'n>, id: &str) -> Option<Field<'n>> {
    // A value that is left out would otherwise switch a guard off.
    for key in ["if", "approve", "choose", "workspace", "deliver"] {
        if let Some(blank) = step.entry(key).filter(|entry| entry.is_null()) {
            blank.error(format!("`{key}` is blank"), "give it a value, or remove it");
        }
    }
    let mut actions = step.entries().filter(|entry| ACTIONS.contains(&entry.key));
    let action = actions.next();
    let name = action.map_or("", |action| action.key);
    if let Some(second) = actions.next() {
        let message = format!("the step `{id}` has both `{name}` and `{}`", second.key);
        second.at_key().error(message, "split it into two steps");
        return action;
    }
    if action.is_none() && step.entries().any(|entry| meant(entry.key, ACTIONS).is_some()) {
        return None;
    }
    if action.is_none() && ["end", "approve", "choose"].iter().all(|key| step.entry(key).is_none())
    {
        let help = "give it a `command`, a `prompt`, a `prompt_file` or a `workflow`";
        return step.get("id")?.refuse(format!("the step `{id}` does nothing"), help);
    }
    for (key, actions) in COMPANIONS.iter().filter(|(_, actions)| !actions.contains(&name)) {
        if let Some(entry) = step.entry(key) {
            let message = format!("`{key}` goes only with `{}`", actions.join("` or `"));
            entry.at_key().error(message, "remove it");
        }
    }
    action
}

fn command(node: Field<'_>, text: &str) -> Option<StepAction> {
    let help = "pass the value through `env`, as in `env: { NAME: \"{{ inputs.name }}\" }`, \
                and write \"$NAME\"";
    match Template::parse(text) {
        Ok(Template::Value(plain)) => Some(StepAction::Command(Template::show(&plain))),
        _ => node.refuse("a command cannot hold `{{ }}`: the value would be run as shell", help),
    }
}

fn env(map: Field<'_>, scope: Scope<'_>) -> Vec<(String, Template)> {
    let mut variables = Vec::new();
    for entry in map.expect_map() {
        let name = entry.key;
        if !crate::variable::is_variable_name(name) {
            let help = "use letters, digits and `_`, and start with no digit";
            entry.at_key().error(format!("`{name}` cannot name a variable"), help);
        }
        let Some(value) = scope.text(entry) else { continue };
        // The shell runs or expands what these hold.
        if !value.expressions().is_empty() && (is_reserved_variable(name) || name == "PS4") {
            let message = format!("`{name}` controls the shell, so it cannot take `{{{{ }}}}`");
            entry.at_key().error(message, "give the variable another name");
        }
        variables.push((name.to_owned(), value));
    }
    variables
}

fn place(node: Field<'_>, scope: Scope<'_>) -> Option<StepPlace> {
    match (node.text(), node.get("team").filter(|team| team.is_map())) {
        (Some("new"), _) => Some(StepPlace::Worktree),
        (Some("none"), _) => Some(StepPlace::Scratch),
        (_, Some(team)) => {
            known_keys(node, &["team"]);
            known_keys(team, &["branch"]);
            let branch = team.present("branch")?;
            scope.text(branch).map(StepPlace::Team)
        }
        _ => {
            let help = "write `new`, `none`, or `{ team: { branch: NAME } }`";
            node.refuse("this is no workspace", help)
        }
    }
}

fn approve(node: Field<'_>, scope: Scope<'_>) -> Option<Approve> {
    let (message, required) = match node.to_json().as_bool() {
        Some(true) => {
            return Some(Approve { message: Template::Value("Go on?".into()), required: false });
        }
        Some(false) => return None,
        None if node.is_map() => {
            known_keys(node, &["message", "required"]);
            (node.present("message")?, node.flag("required") == Some(true))
        }
        None => (node, false),
    };
    Some(Approve { message: scope.text(message)?, required })
}

fn choose(node: Field<'_>, scope: Scope<'_>) -> Option<Choose> {
    node.must_be_map("give it a `message` and `options`")?;
    known_keys(node, &["message", "options"]);
    let (message, list) = (node.present("message")?, node.present("options")?);
    if list.one_or_more().next().is_none() {
        list.error("there is nothing to choose from", "list the options");
    }
    let options = list.one_or_more().filter_map(|node| scope.text(node)).collect();
    Some(Choose { message: scope.text(message)?, options })
}
