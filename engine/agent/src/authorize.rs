//! Judges each tool call by its schema, the team's rules, the mode, and the PreToolUse hooks.

use serde_json::{Value, json};
use teamai_runtime::{HookVerdict, swept};
use teamai_schemas::{Permission, RuleEffect};

use crate::sandbox::has_sandbox;
use crate::schema;
use crate::tools::{Tool, Workspace};

/// A call that may go ahead, at once or when someone agrees.
pub(crate) struct Passed {
    /// As the hooks left it.
    pub(crate) input: Value,
    /// Why it needs approval, if it does.
    pub(crate) ask: Option<String>,
    /// What the hooks add for the model.
    pub(crate) context: Option<String>,
}

/// Who wants a call to be confirmed.
pub(crate) enum Asker {
    Mode,
    /// No hook can answer in the member's place here.
    Policy(String),
}

/// Who wants a call confirmed, if anyone, or else the refusal.
type Judged = Result<Option<Asker>, String>;

/// Decides whether a call may run, and fails with the refusal, for the model. `hooks` runs
/// PreToolUse with these fields.
pub(crate) fn pass(
    tool: &Tool,
    input: &Value,
    workspace: &Workspace<'_>,
    hooks: impl FnOnce(Value) -> HookVerdict,
) -> Result<Passed, String> {
    let (mut asker, mut input) = (judge(tool, input, workspace)?, input.clone());
    let (name, shown) = (tool.as_claude)(&input, workspace);
    let verdict = hooks(json!({"tool_name": name, "tool_input": shown}));
    if let Some(why) = verdict.block.or(verdict.halt) {
        return Err(format!("A team hook blocked this call: {why}"));
    }
    if let Some(new) = verdict.updated_input {
        input = new;
        // A hook answers in Claude Code's form, which may have keys that this tool lacks.
        if let Some(fields) = input.as_object_mut() {
            let known = &tool.spec.input["properties"];
            fields.retain(|key, _| known.get(key).is_some() || shown.get(key).is_none());
        }
        asker =
            judge(tool, &input, workspace).map_err(|why| format!("As a hook changed it: {why}"))?;
    }
    let ask = match (asker, verdict.permission) {
        (Some(Asker::Policy(why)), _) => Some(why),
        (_, Some(RuleEffect::Ask)) => Some("a team hook wants it confirmed".to_owned()),
        (Some(Asker::Mode), None) => Some(format!("the mode is {}", workspace.mode)),
        _ => None,
    };
    Ok(Passed { input, ask, context: verdict.context })
}

/// The same without the hooks. A call that was approved earlier is judged again, since the policy
/// may have changed.
pub(crate) fn judge(tool: &Tool, input: &Value, workspace: &Workspace<'_>) -> Judged {
    let (spec, setup, mode) = (&tool.spec, workspace.setup, workspace.mode);
    schema::check(&spec.input, input, "the arguments")
        .map_err(|fault| format!("Invalid arguments for {}: {fault}.", spec.name))?;

    let (policy, (name, shown)) = (&setup.resources.policy, (tool.as_claude)(input, workspace));
    // Rules may be about the call under either of its names.
    let calls = [setup.tool_call(&name, &shown), setup.tool_call(&spec.name, input)];
    let rule = calls.iter().filter_map(|it| it.judge(&policy.rules)).max_by_key(|it| it.effect);
    let message = rule.and_then(|rule| policy.message(rule));
    if let Some(rule) = rule.filter(|rule| rule.effect == RuleEffect::Deny) {
        let advice = message.unwrap_or("Do not try another way to do this.");
        return Err(format!("The team's permissions deny {rule}. {advice}"));
    }
    let is_listed = |list: &&[String]| {
        let narrow = list.iter().filter(|entry| entry.contains('(') || entry.starts_with("mcp__"));
        let narrow = Vec::from_iter(narrow.flat_map(|it| Permission::parse(RuleEffect::Allow, it)));
        list.iter().any(|entry| names(entry, &spec.name) || *entry == name)
            || calls.iter().any(|call| call.judge(&narrow).is_some())
    };
    if !workspace.tool_lists.iter().all(is_listed) && !setup.is_constraint_tool(&spec.name) {
        return Err(format!("This agent may not use {} for that.", spec.name));
    }
    let by_mode = mode.effect(spec.class);
    if by_mode == RuleEffect::Deny {
        return Err(format!("{} is not allowed in the mode {mode}.", spec.name));
    }
    (tool.check)(input, workspace)?;
    // A sandbox hides the denied files from a command, and the other tools leave them out.
    let is_exposed = !(mode.is_confined() && has_sandbox(setup));
    if name == "Bash" {
        let denies = policy.rules.iter().filter(|rule| rule.effect == RuleEffect::Deny);
        let denies = denies.filter(|rule| is_exposed || rule.tool() == "Edit");
        let denies: Vec<Permission> = denies.cloned().collect();
        if let Some((rule, advice)) = swept(&calls[0], &denies, false) {
            return Err(format!("The team's permissions deny {rule}. {advice}"));
        }
    }
    Ok(match rule.map(|rule| (rule, rule.effect)) {
        Some((rule, RuleEffect::Ask)) => Some(Asker::Policy(match message {
            Some(message) => format!("the team's permissions ask about {rule}: {message}"),
            None => format!("the team's permissions ask about {rule}"),
        })),
        _ if (tool.needs_a_person)(workspace) && by_mode == RuleEffect::Ask => {
            let advice = crate::sandbox::advice(setup).trim_end_matches('.');
            Some(Asker::Policy(format!("it would run with no sandbox ({advice})")))
        }
        Some(_) => None,
        None => (by_mode == RuleEffect::Ask).then_some(Asker::Mode),
    })
}

/// Whether some call of the tool could pass the lists, so that it is worth offering.
pub(crate) fn offers(tool: &str, Workspace { setup, tool_lists, .. }: &Workspace<'_>) -> bool {
    let may = |entry: &String| {
        let head = entry.split(['(', '*']).next().unwrap_or_default();
        names(head, tool) || (head.starts_with("mcp__") && tool.starts_with(head))
    };
    let is_alone = setup.constraints.as_ref().is_some_and(|it| it.has_no_other_tools());
    setup.is_constraint_tool(tool) || (!is_alone && tool_lists.iter().all(|it| it.iter().any(may)))
}

/// Whether Claude Code's name `entry` stands for this tool of ours.
fn names(entry: &str, tool: &str) -> bool {
    let others =
        [("Bash", "Inspect"), ("Bash", "GitStatus"), ("Edit", "EditAt"), ("Agent", "Task")];
    entry == tool || others.contains(&(entry, tool))
}
