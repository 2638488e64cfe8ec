//! Judges each tool call by its schema, the team's rules, the mode, and the PreToolUse hooks.

use serde_json::{Value, json};
use teamai_base::real_path;
use teamai_runtime::{Verdict, swept};
use teamai_schemas::{Effect, Permission, ToolCall};

use crate::sandbox::has_sandbox;
use crate::schema;
use crate::tools::{Tool, Workspace};

/// Decides whether a tool call may run.
pub(crate) struct Authorizer<'a> {
    pub(crate) workspace: &'a Workspace<'a>,
    /// The `tools:` of the agent that is running and of the one above it. A call must be in each.
    pub(crate) tool_lists: &'a [&'a [String]],
}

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
enum Asker {
    Mode,
    /// No hook can answer in the member's place here.
    Policy(String),
}

impl Authorizer<'_> {
    /// Fails with the refusal, for the model. `hooks` runs PreToolUse with these fields.
    pub(crate) fn pass(
        &self,
        tool: &dyn Tool,
        input: &Value,
        hooks: &mut dyn FnMut(Value) -> Verdict,
    ) -> Result<Passed, String> {
        let mut asker = self.judge(tool, input)?;
        let (name, shown) = tool.as_claude(input, self.workspace);
        let verdict = hooks(json!({"tool_name": name, "tool_input": shown}));
        if let Some(why) = verdict.block.or(verdict.halt) {
            return Err(format!("A team hook blocked this call: {why}"));
        }
        let input = verdict.updated_input.as_ref().map_or(input.clone(), |new| {
            // A hook answers in Claude Code's form, which may have keys that this tool lacks.
            let (mut new, known) = (new.clone(), &tool.spec().input["properties"]);
            if let Some(fields) = new.as_object_mut() {
                fields.retain(|key, _| known.get(key).is_some() || shown.get(key).is_none());
            }
            new
        });
        if verdict.updated_input.is_some() {
            asker =
                self.judge(tool, &input).map_err(|why| format!("As a hook changed it: {why}"))?;
        }
        let ask = match (asker, verdict.permission) {
            (Some(Asker::Policy(why)), _) => Some(why),
            (_, Some(Effect::Ask)) => Some("a team hook wants it confirmed".to_owned()),
            (Some(Asker::Mode), None) => Some(format!("the mode is {}", self.workspace.mode)),
            _ => None,
        };
        Ok(Passed { input, ask, context: verdict.context })
    }

    /// For a call that was approved earlier: the policy may have changed since.
    pub(crate) fn pass_again(&self, tool: &dyn Tool, input: &Value) -> Result<(), String> {
        self.judge(tool, input).map(drop)
    }

    fn judge(&self, tool: &dyn Tool, input: &Value) -> Result<Option<Asker>, String> {
        let (spec, workspace) = (tool.spec(), self.workspace);
        let (policy, mode) = (&workspace.setup.resources.policy, workspace.mode);
        schema::check(&spec.input, input, "the arguments")
            .map_err(|fault| format!("Invalid arguments for {}: {fault}.", spec.name))?;

        let rule = self.rule(tool, input, &policy.rules);
        let message = rule.and_then(|rule| policy.message(rule));
        if let Some(rule) = rule.filter(|rule| rule.effect == Effect::Deny) {
            let advice = message.unwrap_or("Do not try another way to do this.");
            return Err(format!("The team's permissions deny {rule}. {advice}"));
        }
        let is_listed = self.tool_lists.iter().all(|list| self.is_listed(tool, input, list));
        if !is_listed && !workspace.setup.is_constraint_tool(&spec.name) {
            return Err(format!("This agent may not use {} for that.", spec.name));
        }
        let by_mode = mode.effect(spec.class);
        if by_mode == Effect::Deny {
            return Err(format!("{} is not allowed in the mode {mode}.", spec.name));
        }
        tool.check(input, workspace)?;
        // A sandbox hides the denied files from a command, and the other tools leave them out.
        let is_exposed = !(mode.is_confined() && has_sandbox(workspace.setup));
        let (name, shown) = tool.as_claude(input, workspace);
        if name == "Bash" {
            let denies = policy.rules.iter().filter(|rule| rule.effect == Effect::Deny);
            let denies = denies.filter(|rule| is_exposed || rule.tool() == "Edit");
            let denies: Vec<Permission> = denies.cloned().collect();
            if let Some((rule, advice)) = swept(&self.call(&name, &shown), &denies, false) {
                return Err(format!("The team's permissions deny {rule}. {advice}"));
            }
        }
        Ok(match rule.map(|rule| (rule, rule.effect)) {
            Some((rule, Effect::Ask)) => Some(Asker::Policy(match message {
                Some(message) => format!("the team's permissions ask about {rule}: {message}"),
                None => format!("the team's permissions ask about {rule}"),
            })),
            _ if tool.needs_a_person(workspace) && by_mode == Effect::Ask => {
                let advice = crate::sandbox::advice(workspace.setup).trim_end_matches('.');
                Some(Asker::Policy(format!("it would run with no sandbox ({advice})")))
            }
            Some(_) => None,
            None => (by_mode == Effect::Ask).then_some(Asker::Mode),
        })
    }

    fn call<'c>(&'c self, tool: &'c str, input: &'c Value) -> ToolCall<'c> {
        let setup = self.workspace.setup;
        let (directory, home) = (&setup.machine.cwd, &setup.machine.home);
        ToolCall { tool, input, directory, project: &setup.root, home, real: &real_path }
    }

    /// The strictest rule about the call, under either of its names.
    fn rule<'r>(
        &self,
        tool: &dyn Tool,
        input: &Value,
        rules: &'r [Permission],
    ) -> Option<&'r Permission> {
        let judge = |tool: &str, input: &Value| self.call(tool, input).judge(rules);
        let (name, shown) = tool.as_claude(input, self.workspace);
        let rules = [judge(&name, &shown), judge(&tool.spec().name, input)];
        rules.into_iter().flatten().max_by_key(|rule| rule.effect)
    }

    fn is_listed(&self, tool: &dyn Tool, input: &Value, list: &[String]) -> bool {
        let (name, _) = tool.as_claude(input, self.workspace);
        let narrow = list.iter().filter(|entry| entry.contains('(') || entry.starts_with("mcp__"));
        let narrow: Vec<_> =
            narrow.filter_map(|entry| Permission::parse(Effect::Allow, entry).ok()).collect();
        list.iter().any(|entry| names(entry, &tool.spec().name) || *entry == name)
            || self.rule(tool, input, &narrow).is_some()
    }

    /// Whether some call of the tool could pass the lists, so that it is worth offering.
    pub(crate) fn offers(&self, tool: &str) -> bool {
        let may = |entry: &String| {
            let head = entry.split(['(', '*']).next().unwrap_or_default();
            names(head, tool) || (head.starts_with("mcp__") && tool.starts_with(head))
        };
        let setup = self.workspace.setup;
        let is_alone =
            setup.constraints.as_ref().is_some_and(|constraints| constraints.has_no_other_tools());
        setup.is_constraint_tool(tool)
            || (!is_alone && self.tool_lists.iter().all(|list| list.iter().any(may)))
    }
}

/// Whether Claude Code's name `entry` stands for this tool of ours.
fn names(entry: &str, tool: &str) -> bool {
    entry == tool
        || matches!(
            (entry, tool),
            ("Bash", "Inspect" | "GitStatus") | ("Edit", "EditAt") | ("Agent", "Task")
        )
}
