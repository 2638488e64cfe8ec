//! Serves tools to another agent, under the same mode, policy, hooks and audit as a run.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use teamai_base::{Cancel, Result};
use teamai_secrets::each_text;

use super::{Run, Watcher};
use crate::conversation::Call;
use crate::skills::Skills;
use crate::tools::{Output, Tool, Workspace};
use crate::{Options, Setup};

/// The task of such a run. It has no conversation to resume.
pub(crate) const TASK: &str = "(teamai mcp serve)";

/// A run with no model, whose calls come from an MCP client. They may come from several threads at once.
pub(crate) struct ToolServer<'a> {
    run: Run<'a>,
    pub(crate) skills: Skills,
    pub(crate) tools: Vec<Tool>,
    calls: AtomicU64,
}

impl<'a> ToolServer<'a> {
    pub(crate) fn open(
        setup: &'a Setup,
        options: &Options,
        watcher: &'a dyn Watcher,
    ) -> Result<Self> {
        let skills = Skills::find(setup)?.unpacked(setup)?;
        let run = Run::new(setup, TASK, options, watcher, &Cancel::default())?;
        skills.grant(&run.common.shared);
        run.warn_of_options()?;
        setup.resources.warnings.iter().chain(&skills.warnings).for_each(|it| run.warn(it));
        let fields = json!({"task": TASK, "root": setup.root, "mode": run.options.mode});
        run.audit("run_started", fields)?;
        let tools = [crate::tools::workspace_tools(), crate::tools::lookups(setup)].concat();
        Ok(Self { run, skills, tools, calls: AtomicU64::new(0) })
    }

    pub(crate) fn run_id(&self) -> &str {
        self.run.stored().id()
    }

    /// A refusal is an error result. One that needs approval names its token, and the same call
    /// made again after `runs approve` goes through, once.
    pub(crate) fn call(&self, tool: &Tool, input: Value, cancel: &Cancel) -> Output {
        let id = format!("call_{}", self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        let call = Call { id, name: tool.spec.name.clone(), input, fault: None };
        let output = self.try_call(&call, tool, cancel);
        let mut output = output.unwrap_or_else(|error| Output::error(error.to_string()));
        let mut mask = |text: &mut String, _: &str| *text = self.run.setup.mask(text);
        mask(&mut output.text, "");
        output.structured.iter_mut().for_each(|value| each_text(value, "", &mut mask));
        output
    }

    fn try_call(&self, call: &Call, tool: &Tool, cancel: &Cancel) -> Result<Output> {
        let (run, stored) = (&self.run, self.run.stored());
        let passed = match run.screen(call, tool) {
            Ok(passed) => passed,
            Err(why) => return run.refuse(call, why),
        };
        if passed.ask.is_some() {
            let known = stored.unspent_for(&call.name, &passed.input).into_iter().next();
            let approval = known.map_or_else(|| run.ask(call, tool, &passed), Ok)?;
            let waits = Output::error(format!(
                "This call needs a person's approval, since {}. Once they have run \
                 `teamai runs approve {} {}`, make the same call again.",
                approval.reason, approval.run_id, approval.token
            ));
            if let Err(refusal) = run.verdict(call, &approval)?.unwrap_or(Err(waits)) {
                return Ok(refusal);
            }
        }
        run.meter().0.tool_calls += 1;
        run.begin(call, &passed.input)?;
        let output =
            tool.call(&passed.input, &Workspace { cancel: cancel.clone(), ..run.workspace() });
        run.finish(call, tool, passed, output)
    }
}

impl Drop for ToolServer<'_> {
    fn drop(&mut self) {
        self.run.end(Ok(String::new()));
    }
}
