//! Takes one tool call through authorization, an approval and the tool, to its result.

use serde_json::{Value, json};
use teamai_base::json::merged;
use teamai_base::{Machine, Result};
use teamai_schemas::{Event, did_you_mean};
use teamai_secrets::MASK;

use super::{Halt, Run, subagent};
use crate::authorize::{Passed, judge, offers, pass};
use crate::budget::NextCall;
use crate::conversation::{Call, Message, open_call};
use crate::spec::Class;
use crate::store::{Entry, Progress};
use crate::text::head;
use crate::tools::{Output, Tool};
use crate::{CallApproval, Failure};

const INTERRUPTED: &str = "This call was interrupted, and may have had some or all of its effect. \
    It was not run again. Check the state of things before you repeat it.";

/// A yes, or the refusal for the model. `None` while no one has decided.
type Decided = Option<Result<(), Output>>;

/// Who is deciding on this machine.
pub fn person(machine: &Machine) -> &str {
    let names = ["USER", "USERNAME", "LOGNAME"];
    names.iter().find_map(|name| machine.variable(name)).unwrap_or("unknown")
}

impl Run<'_> {
    /// Those that this run's model is offered.
    pub(super) fn tools(&self) -> Result<Vec<Tool>> {
        let (mut tools, workspace) = (self.toolkit()?.1.clone(), self.workspace());
        let is_offered =
            |name: &str| offers(name, &workspace) && (self.shown || name != subagent::NAME);
        tools.retain(|tool| is_offered(&tool.spec.name));
        Ok(tools)
    }

    /// Gives the first open call its result.
    pub(super) fn answer(&mut self, call: &Call) -> Result<(), Halt> {
        let tools = self.tools()?;
        let tool = tools.iter().find(|tool| tool.spec.name == call.name);
        let output = match (self.state.progress.clone(), tool, &call.fault) {
            (Some(Progress::Started), ..) => self.report(call, Output::error(INTERRUPTED))?,
            (Some(Progress::Delegated { run, input }), ..) => {
                let output = self.delegate(&input, Some(&run))?;
                self.report(call, output)?
            }
            (_, _, Some(fault)) => self.refuse(call, format!("The call was not run: {fault}"))?,
            (_, None, _) => {
                let near = did_you_mean(&call.name, tools.iter().map(|it| it.spec.name.as_str()));
                let near = near.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
                self.refuse(call, format!("There is no tool {} here.{near}", call.name))?
            }
            (_, Some(tool), None) => self.attempt(call, tool)?,
        };
        self.push(Message::result(call, self.setup.redactor.mask(&output.text), output.is_error))?;
        output.halt.map_or(Ok(()), |why| {
            let message = format!("a team hook stopped the run: {why}");
            Err(Failure::permission(message, "Resume the run once that is settled.").into())
        })
    }

    /// A new prompt must not follow a call that has no result.
    pub(super) fn abandon_calls(&mut self) -> Result<()> {
        while let Some(call) = open_call(&self.state.messages) {
            let text = match &self.state.progress {
                Some(Progress::Started | Progress::Delegated { .. }) => INTERRUPTED,
                Some(Progress::Pending { token, .. }) => {
                    self.stored().spend(token).map(|_| "It was not approved.")?
                }
                None => "The call was not run.",
            };
            self.push(Message::result(call, self.setup.redactor.mask(text), true))?;
        }
        Ok(())
    }

    pub(super) fn screen(&self, call: &Call, tool: &Tool) -> Result<Passed, String> {
        let id = json!({"tool_use_id": call.id});
        let hooks = |fields| self.hooks(Event::PRE_TOOL_USE, merged(fields, id));
        self.keeps_secrets(call, tool)?;
        let passed = pass(tool, &call.input, &self.workspace(), hooks)?;
        self.setup.redactor.learn_files(&passed.input, &self.setup.machine);
        Ok(passed)
    }

    /// Refuses a call that could put the mask, which the model was shown, in the place of a secret.
    fn keeps_secrets(&self, call: &Call, tool: &Tool) -> Result<(), String> {
        let is_harmless = tool.spec.class == Class::Read || call.name == subagent::NAME;
        if is_harmless || !call.input.to_string().contains(MASK) {
            return Ok(());
        }
        // A file that has the mask itself, such as a log, may keep it.
        let file = call.input["file_path"].as_str().map(|it| self.setup.machine.cwd.join(it));
        let bytes = file.and_then(|it| teamai_core::read_credentials(&it)).unwrap_or_default();
        let text = teamai_secrets::decode(&bytes).0;
        if text.contains(MASK) && self.setup.mask(&text) == text {
            return Ok(());
        }
        Err(format!(
            "{MASK} stands for a secret that you are not shown, and writing it would destroy the \
             value. Edit the text before or after it, append to the file, copy it with `cp`, or use \
             the secret's variable."
        ))
    }

    /// The approval that this very call waits for, if it does, with the call as it was asked about.
    fn waiting(&self, call: &Call) -> Option<(CallApproval, Passed)> {
        let Progress::Pending { token, input, context } = self.state.progress.clone()? else {
            return None;
        };
        let asked = self.stored().unspent_for(&call.name, &input);
        let approval = asked.into_iter().find(|it| it.token == token)?;
        Some((approval, Passed { input, ask: None, context }))
    }

    /// Runs the call if it may run, and otherwise gives the refusal.
    fn attempt(&mut self, call: &Call, tool: &Tool) -> Result<Output, Halt> {
        self.may_go_on(NextCall::Tool)?;
        if let Some((approval, passed)) = self.waiting(call) {
            self.setup.redactor.learn_files(&passed.input, &self.setup.machine);
            let Err(why) = judge(tool, &passed.input, &self.workspace()) else {
                return self.execute_if_approved(call, tool, passed, approval);
            };
            self.stored().spend(&approval.token)?;
            return Ok(self.refuse(call, why)?);
        }
        let screened = self.screen(call, tool);
        // A guard that was cut short by the clock has not agreed.
        self.may_go_on(NextCall::Tool)?;
        let passed = match screened {
            Ok(passed) if passed.ask.is_some() => passed,
            Ok(passed) => return self.execute(call, tool, passed),
            Err(why) => return Ok(self.refuse(call, why)?),
        };
        let approval = self.ask(call, tool, &passed)?;
        let (input, context) = (passed.input.clone(), passed.context.clone());
        let progress = Progress::Pending { token: approval.token.clone(), input, context };
        self.record(Entry::Call { progress })?;
        self.execute_if_approved(call, tool, passed, approval)
    }

    fn execute_if_approved(
        &mut self,
        call: &Call,
        tool: &Tool,
        passed: Passed,
        approval: CallApproval,
    ) -> Result<Output, Halt> {
        if self.stored().decision(&approval.token).is_none() {
            let answer = self.watcher.ask(&approval);
            if self.cancel.was_asked() {
                return Err(Halt::Cancelled);
            }
            // Someone may have decided from another terminal meanwhile, and theirs stands.
            let by = person(&self.setup.machine);
            _ = answer.map(|yes| self.stored().decide(&approval.token, yes, by));
        }
        match self.verdict(call, &approval)? {
            Some(Ok(())) => self.execute(call, tool, passed),
            Some(Err(refusal)) => Ok(refusal),
            None => Err(Halt::Approval(Box::new(approval))),
        }
    }

    pub(super) fn ask(&self, call: &Call, tool: &Tool, passed: &Passed) -> Result<CallApproval> {
        let preview = self.setup.mask(&(tool.preview)(&passed.input, &self.workspace()));
        let approval = self.stored().ask(call, passed, preview)?;
        let mut payload = approval.payload();
        (payload["arguments"], payload["reason"]) = (passed.input.clone(), json!(approval.reason));
        self.audit("tool_call_pending_approval", payload).map(|()| approval)
    }

    /// Spends the token if it has been decided.
    pub(super) fn verdict(&self, call: &Call, approval: &CallApproval) -> Result<Decided> {
        let Some(decision) = self.stored().decision(&approval.token) else { return Ok(None) };
        if self.stored().spend(&approval.token)? && decision.approved {
            return Ok(Some(Ok(())));
        }
        let text = format!("{} denied this call. Do not try another way to do it.", decision.by);
        self.emit_call("tool_call_failed", call, json!({"error": text}));
        Ok(Some(Err(Output::error(text))))
    }

    pub(super) fn refuse(&self, call: &Call, why: String) -> Result<Output> {
        let fields = json!({"arguments": call.input, "reason": why});
        self.audit_call("tool_call_blocked", call, fields)?;
        self.emit_call("tool_call_failed", call, json!({"error": first_line(&why)}));
        Ok(Output::error(why))
    }

    fn execute(&mut self, call: &Call, tool: &Tool, passed: Passed) -> Result<Output, Halt> {
        self.admit(NextCall::Tool)?;
        self.meter().0.tool_calls += 1;
        self.record(Entry::Spent { spent: self.spent() })?;
        let output = if call.name == subagent::NAME {
            self.begin(call, &passed.input)?;
            self.delegate(&passed.input, None)?
        } else {
            let started = Entry::Call { progress: Progress::Started };
            self.recorder.transcribe(&started, tool.spec.class != Class::Read)?;
            self.state.take(started);
            self.begin(call, &passed.input)?;
            tool.call(&passed.input, &self.workspace())
        };
        Ok(self.finish(call, tool, passed, output)?)
    }

    pub(super) fn begin(&self, call: &Call, input: &Value) -> Result<()> {
        self.audit_call("tool_call_started", call, json!({"arguments": input}))?;
        let keys = ["command", "file_path", "pattern", "subagent_type", "query"];
        let about = keys.iter().find_map(|key| input[key].as_str()).map(|it| self.setup.mask(it));
        let fields = json!({"summary": about.as_deref().map(first_line)});
        self.emit_call("tool_call_started", call, fields);
        Ok(())
    }

    pub(super) fn finish(
        &self,
        call: &Call,
        tool: &Tool,
        passed: Passed,
        output: Output,
    ) -> Result<Output> {
        let mut output = self.report(call, output)?;
        let (name, input) = (tool.as_claude)(&passed.input, &self.workspace());
        let response = output.structured.clone().unwrap_or_else(|| output.text.as_str().into());
        let fields = json!({"tool_name": name, "tool_input": input, "tool_response": response, "tool_use_id": call.id});
        let verdict = self.hooks(Event::POST_TOOL_USE, fields);
        let feedback = [passed.context, verdict.block, verdict.context].into_iter().flatten();
        output.text.extend(feedback.map(|text| format!("\n\nFrom the team's hooks: {text}")));
        Ok(Output { halt: verdict.halt, ..output })
    }

    fn report(&self, call: &Call, output: Output) -> Result<Output> {
        let kind = if output.is_error { "tool_call_failed" } else { "tool_call_completed" };
        self.audit_call(kind, call, json!({"output": output.text}))?;
        let error = output.is_error.then(|| self.setup.mask(&output.text));
        let fields = error.map_or(json!({}), |text| json!({"error": first_line(&text)}));
        self.emit_call(kind, call, fields);
        Ok(output)
    }

    fn audit_call(&self, kind: &str, call: &Call, fields: Value) -> Result<()> {
        tracing::debug!(tool = call.name, "{kind}");
        self.audit(kind, about(call, fields))
    }

    fn emit_call(&self, kind: &str, call: &Call, fields: Value) {
        self.emit(kind, self.setup.redactor.value(about(call, fields)));
    }
}

fn about(call: &Call, fields: Value) -> Value {
    merged(fields, json!({"tool_name": call.name, "call_id": call.id}))
}

fn first_line(text: &str) -> String {
    head(text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default(), 200)
}
