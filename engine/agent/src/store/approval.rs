//! Approvals. A token stands for one call: a run, a tool and the SHA-256 of its final arguments.
//!
//! Asking, deciding and using are each a file that can be created only once.

use std::fs;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_base::access::create_file;
use teamai_base::disk::private_folders;
use teamai_base::runs::{now, random_hex};
use teamai_base::{Error, Result};

use super::StoredRun;
use super::audit::{Audit, sha256};
use crate::authorize::Passed;
use crate::conversation::Call;

/// A call that someone is asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallApproval {
    pub token: String,
    /// The run that wants to make it, which may be a subagent of the one that waits.
    pub run_id: String,
    pub call_id: String,
    pub tool_name: String,
    pub arguments_sha256: String,
    pub reason: String,
    /// The command or the diff, with secrets masked.
    pub preview: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Decision {
    pub(crate) approved: bool,
    pub(crate) by: String,
    at: String,
}

fn digest(input: &Value) -> String {
    let mut input = input.clone();
    input.sort_all_objects();
    sha256(input.to_string().as_bytes())
}

impl CallApproval {
    /// What the audit log says of it.
    pub(crate) fn payload(&self) -> Value {
        json!({"call_id": self.call_id, "tool_name": self.tool_name, "arguments_sha256": self.arguments_sha256})
    }
}

impl StoredRun {
    /// A subagent's are kept with its parent's, so that either id serves to decide them.
    fn approvals(&self) -> PathBuf {
        self.folder.with_file_name(self.parent().unwrap_or(self.id())).join("approvals")
    }

    fn step<T: DeserializeOwned>(&self, token: &str, step: &str) -> Option<T> {
        token.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(())?;
        teamai_base::state::read_optional(&self.approvals().join(format!("{token}.{step}")))
    }

    /// False if that step was taken before.
    fn take_step(&self, token: &str, step: &str, value: &impl Serialize) -> Result<bool> {
        let (folder, name) = (self.approvals(), format!("{token}.{step}"));
        let create =
            |()| create_file(&folder.join(name), json!(value).to_string().as_bytes(), 0o600);
        private_folders(&folder).and_then(create).map_err(Error::io("write", &folder))
    }

    /// Records that `call` waits for approval, with the arguments that it has `passed` with.
    pub(crate) fn ask(
        &self,
        call: &Call,
        passed: &Passed,
        preview: String,
    ) -> Result<CallApproval> {
        let approval = CallApproval {
            token: random_hex(),
            run_id: self.id().to_owned(),
            call_id: call.id.clone(),
            tool_name: call.name.clone(),
            arguments_sha256: digest(&passed.input),
            reason: passed.ask.clone().unwrap_or_default(),
            preview,
        };
        self.take_step(&approval.token, "asked", &approval).map(|_| approval)
    }

    pub(crate) fn decision(&self, token: &str) -> Option<Decision> {
        self.step(token, "decided")
    }

    /// Spends the token. False if it was spent before.
    pub(crate) fn spend(&self, token: &str) -> Result<bool> {
        self.take_step(token, "used", &now())
    }

    /// Those that have not been spent, whether decided or not.
    fn unspent(&self) -> impl Iterator<Item = CallApproval> {
        let entries = fs::read_dir(self.approvals()).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let asked = names.filter_map(|name| self.step(name.strip_suffix(".asked")?, "asked"));
        asked.filter(|asked: &CallApproval| self.step::<String>(&asked.token, "used").is_none())
    }

    /// Those of them that stand for this very call of this run.
    pub(crate) fn unspent_for(&self, tool: &str, input: &Value) -> Vec<CallApproval> {
        let call = (self.id(), tool, &*digest(input));
        let mut asked = Vec::from_iter(self.unspent());
        asked.retain(|it| call == (&it.run_id, &it.tool_name, &it.arguments_sha256));
        asked
    }

    /// The calls that wait for a decision.
    pub fn pending(&self) -> Vec<CallApproval> {
        self.unspent().filter(|asked| self.decision(&asked.token).is_none()).collect()
    }

    /// Records the decision and who made it. It runs nothing.
    pub fn decide(&self, token: &str, approved: bool, by: &str) -> Result<CallApproval> {
        let help = format!("`teamai runs show {}` lists what waits.", self.id());
        let unknown = || Error::failed(format!("run {} has no such token", self.id()), &help);
        let asked: CallApproval = self.step(token, "asked").ok_or_else(unknown)?;
        let decision = Decision { approved, by: by.to_owned(), at: now() };
        if !self.take_step(token, "decided", &decision)? {
            let message = "that token has been used: each decides one call, once";
            return Err(Error::failed(message, help));
        }
        let asker = self.store.read(&asked.run_id)?;
        let mut payload = asked.payload();
        payload["decided_by"] = by.into();
        let event = if approved { "tool_call_approved" } else { "tool_call_denied" };
        let logged = Audit::open(&asker).and_then(|mut audit| audit.append(event, payload));
        logged.map(|()| asked).map_err(Error::io("write", &asker.folder))
    }
}
