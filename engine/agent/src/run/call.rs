//! Takes one tool call through authorization, an approval and the tool, to its result.

use std::sync::Arc;

use serde_json::{Value, json};
use teamai_base::{Error, Machine};
use teamai_schemas::{Event, did_you_mean};
use teamai_secrets::MASK;

use super::{Halt, Run, subagent};
use crate::authorize::{Authorizer, Passed};
use crate::budget::NextCall;
use crate::conversation::{Call, Message, open_call};
use crate::spec::Class;
use crate::store::{Entry, Progress};
use crate::tools::{Output, Tool};
use crate::{Approval, Failure};

const INTERRUPTED: &str = "This call was interrupted, and may have had some or all of its effect. \
    It was not run again. Check the state of things before you repeat it.";

/// Who is deciding on this machine.
pub fn person(machine: &Machine) -> &str {
    ["USER", "USERNAME", "LOGNAME"]
        .iter()
        .find_map(|name| machine.variable(name))
        .unwrap_or("unknown")
}

impl Run<'_> {
    fn with_authorizer<T>(&self, work: impl FnOnce(&Authorizer<'_>) -> T) -> T {
        let own =
            self.options.agent.as_ref().and_then(|name| self.setup.resources.agents.get(name));
        let own = own.and_then(|agent| agent.tools.as_deref());
        let tool_lists: Vec<&[String]> = own.into_iter().chain(self.outer_tools).collect();
        work(&Authorizer { workspace: &self.workspace(), tool_lists: &tool_lists })
    }

    /// Those that this run's model is offered.
    pub(super) fn tools(&self) -> Result<Vec<Arc<dyn Tool>>, Error> {
        let mut tools = self.toolkit()?.1.clone();
        self.with_authorizer(|authorizer| {
            tools.retain(|tool| {
                authorizer.offers(&tool.spec().name)
                    && (self.shown || tool.spec().name != subagent::NAME)
            });
        });
        Ok(tools)
    }

    /// Gives the first open call its result.
    pub(super) fn answer(&mut self, call: &Call) -> Result<(), Halt> {
        let tools = self.tools()?;
        let tool = tools.iter().find(|tool| tool.spec().name == call.name).map(Arc::as_ref);
        let (output, halt) = match (self.state.progress.clone(), tool, &call.fault) {
            (Some(Progress::Started), ..) => (self.report(call, Output::error(INTERRUPTED))?, None),
            (Some(Progress::Delegated { run, input }), ..) => {
                let output = self.delegate(&input, Some(&run))?;
                (self.report(call, output)?, None)
            }
            (_, _, Some(fault)) => {
                (self.refuse(call, format!("The call was not run: {fault}"))?, None)
            }
            (_, None, _) => {
                let near =
                    did_you_mean(&call.name, tools.iter().map(|tool| tool.spec().name.as_str()));
                let near = near.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
                (self.refuse(call, format!("There is no tool {} here.{near}", call.name))?, None)
            }
            (progress, Some(tool), None) => {
                self.may_go_on(NextCall::Tool)?;
                match self.permit(call, tool, progress)? {
                    Ok(passed) => self.execute(call, tool, passed)?,
                    Err(refusal) => (refusal, None),
                }
            }
        };
        self.push(Message::result(call, self.setup.redactor.mask(&output.text), output.is_error))?;
        halt.map_or(Ok(()), |why| {
            let message = format!("a team hook stopped the run: {why}");
            Err(Failure::permission(message, "Resume the run once that is settled.").into())
        })
    }

    /// A new prompt must not follow a call that has no result.
    pub(super) fn abandon_calls(&mut self) -> Result<(), Error> {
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

    pub(super) fn screen(&self, call: &Call, tool: &dyn Tool) -> Result<Passed, String> {
        let mut hooks = |mut fields: Value| {
            fields["tool_use_id"] = call.id.as_str().into();
            self.hooks(Event::PRE_TOOL_USE, fields)
        };
        self.keeps_secrets(call, tool)?;
        let passed =
            self.with_authorizer(|authorizer| authorizer.pass(tool, &call.input, &mut hooks))?;
        self.setup.redactor.learn_files(&passed.input, &self.setup.machine);
        Ok(passed)
    }

    /// Refuses a call that could put the mask, which the model was shown, in the place of a secret.
    fn keeps_secrets(&self, call: &Call, tool: &dyn Tool) -> Result<(), String> {
        let is_harmless = tool.spec().class == Class::Read || call.name == subagent::NAME;
        if is_harmless || !call.input.to_string().contains(MASK) {
            return Ok(());
        }
        // A file that has the mask itself, such as a log, may keep it.
        let file = call.input["file_path"].as_str().map(|it| self.setup.machine.cwd.join(it));
        let bytes = file.and_then(|it| teamai_core::read_credentials(&it)).unwrap_or_default();
        let text = teamai_secrets::decode(&bytes).0;
        if text.contains(MASK) && self.setup.redactor.text(&text) == text {
            return Ok(());
        }
        Err(format!(
            "{MASK} stands for a secret that you are not shown, and writing it would destroy the \
             value. Edit the text before or after it, append to the file, copy it with `cp`, or use \
             the secret's variable."
        ))
    }

    /// The call as it may run, or the refusal.
    fn permit(
        &mut self,
        call: &Call,
        tool: &dyn Tool,
        progress: Option<Progress>,
    ) -> Result<Result<Passed, Output>, Halt> {
        let waiting = match progress {
            Some(Progress::Pending { token, input, context }) => {
                let mut unspent = self.stored().unspent().into_iter();
                let own = unspent
                    .find(|it| it.token == token && it.is_for(self.stored(), &call.name, &input));
                own.map(|approval| (approval, Passed { input, ask: None, context }))
            }
            _ => None,
        };
        let (approval, passed) = match waiting {
            Some((approval, passed)) => {
                self.setup.redactor.learn_files(&passed.input, &self.setup.machine);
                match self.with_authorizer(|authorizer| authorizer.pass_again(tool, &passed.input))
                {
                    Ok(()) => (approval, passed),
                    Err(why) => {
                        self.stored().spend(&approval.token)?;
                        return Ok(Err(self.refuse(call, why)?));
                    }
                }
            }
            None => {
                let screened = self.screen(call, tool);
                // A guard that was cut short by the clock has not agreed.
                self.may_go_on(NextCall::Tool)?;
                let passed = match screened {
                    Ok(passed) if passed.ask.is_some() => passed,
                    Ok(passed) => return Ok(Ok(passed)),
                    Err(why) => return Ok(Err(self.refuse(call, why)?)),
                };
                let approval = self.ask(call, tool, &passed)?;
                let (token, input, context) =
                    (approval.token.clone(), passed.input.clone(), passed.context.clone());
                self.record(Entry::Call { progress: Progress::Pending { token, input, context } })?;
                (approval, passed)
            }
        };
        if self.stored().decision(&approval.token).is_none() {
            let answer = self.watcher.ask(&approval);
            if self.cancel.was_asked() {
                return Err(Halt::Cancelled);
            }
            // Someone may have decided from another terminal meanwhile, and theirs stands.
            let _ = answer
                .map(|yes| self.stored().decide(&approval.token, yes, person(&self.setup.machine)));
        }
        match self.verdict(call, &approval)? {
            Some(verdict) => Ok(verdict.map(|()| passed)),
            None => Err(Halt::Approval(Box::new(approval))),
        }
    }

    pub(super) fn ask(
        &self,
        call: &Call,
        tool: &dyn Tool,
        passed: &Passed,
    ) -> Result<Approval, Error> {
        let preview = self.setup.redactor.text(&tool.preview(&passed.input, &self.workspace()));
        let reason = passed.ask.clone().unwrap_or_default();
        let approval =
            Approval::new(self.stored(), &call.id, &call.name, &passed.input, reason, preview);
        self.stored().ask(&approval)?;
        let mut payload = approval.payload();
        (payload["arguments"], payload["reason"]) = (passed.input.clone(), json!(approval.reason));
        self.audit("tool_call_pending_approval", payload).map(|()| approval)
    }

    /// Spends the token if it has been decided.
    pub(super) fn verdict(
        &self,
        call: &Call,
        approval: &Approval,
    ) -> Result<Option<Result<(), Output>>, Error> {
        let Some(decision) = self.stored().decision(&approval.token) else { return Ok(None) };
        if self.stored().spend(&approval.token)? && decision.approved {
            return Ok(Some(Ok(())));
        }
        let text = format!("{} denied this call. Do not try another way to do it.", decision.by);
        self.emit_call("tool_call_failed", call, json!({"error": text}));
        Ok(Some(Err(Output::error(text))))
    }

    pub(super) fn refuse(&self, call: &Call, why: String) -> Result<Output, Error> {
        let fields = json!({"arguments": call.input, "reason": why});
        self.audit_call("tool_call_blocked", call, fields)?;
        self.emit_call("tool_call_failed", call, json!({"error": first_line(&why)}));
        Ok(Output::error(why))
    }

    /// Also gives the reason, if a hook ends the run.
    fn execute(
        &mut self,
        call: &Call,
        tool: &dyn Tool,
        passed: Passed,
    ) -> Result<(Output, Option<String>), Halt> {
        self.admit(NextCall::Tool)?;
        self.meter().0.tool_calls += 1;
        self.record(Entry::Spent { spent: self.spent() })?;
        let output = if call.name == subagent::NAME {
            self.begin(call, &passed.input)?;
            self.delegate(&passed.input, None)?
        } else {
            let started = Entry::Call { progress: Progress::Started };
            self.recorder.transcribe(&started, tool.spec().class != Class::Read)?;
            self.state.take(started);
            self.begin(call, &passed.input)?;
            tool.call(&passed.input, &self.workspace())
        };
        Ok(self.finish(call, tool, passed, output)?)
    }

    pub(super) fn begin(&self, call: &Call, input: &Value) -> Result<(), Error> {
        self.audit_call("tool_call_started", call, json!({"arguments": input}))?;
        let keys = ["command", "file_path", "pattern", "subagent_type", "query"];
        let about =
            keys.iter().find_map(|key| input[key].as_str()).map(|it| self.setup.redactor.text(it));
        let fields = json!({"summary": about.as_deref().map(first_line)});
        self.emit_call("tool_call_started", call, fields);
        Ok(())
    }

    pub(super) fn finish(
        &self,
        call: &Call,
        tool: &dyn Tool,
        passed: Passed,
        output: Output,
    ) -> Result<(Output, Option<String>), Error> {
        let mut output = self.report(call, output)?;
        let (name, input) = tool.as_claude(&passed.input, &self.workspace());
        let response = output.structured.clone().unwrap_or_else(|| output.text.as_str().into());
        let fields = json!({"tool_name": name, "tool_input": input, "tool_response": response, "tool_use_id": call.id});
        let verdict = self.hooks(Event::POST_TOOL_USE, fields);
        let feedback = [passed.context, verdict.block, verdict.context].into_iter().flatten();
        output.text.extend(feedback.map(|text| format!("\n\nFrom the team's hooks: {text}")));
        Ok((output, verdict.halt))
    }

    fn report(&self, call: &Call, output: Output) -> Result<Output, Error> {
        let kind = if output.is_error { "tool_call_failed" } else { "tool_call_completed" };
        self.audit_call(kind, call, json!({"output": output.text}))?;
        let error = output.is_error.then(|| self.setup.redactor.text(&output.text));
        let fields = error.map_or(json!({}), |text| json!({"error": first_line(&text)}));
        self.emit_call(kind, call, fields);
        Ok(output)
    }

    fn audit_call(&self, kind: &str, call: &Call, fields: Value) -> Result<(), Error> {
        tracing::debug!(tool = call.name, "{kind}");
        self.audit(kind, about(call, fields))
    }

    fn emit_call(&self, kind: &str, call: &Call, fields: Value) {
        let mut fields = about(call, fields);
        self.setup.redactor.value(&mut fields);
        self.emit(kind, fields);
    }
}

fn about(call: &Call, mut fields: Value) -> Value {
    (fields["tool_name"], fields["call_id"]) = (json!(call.name), json!(call.id));
    fields
}

fn first_line(text: &str) -> String {
    let line = text.lines().find(|line| !line.trim().is_empty());
    line.unwrap_or_default().chars().take(200).collect()
}
