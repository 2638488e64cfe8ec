//! Approvals. A token stands for one call: a run, a tool and the SHA-256 of its final arguments.
//!
//! Asking, deciding and using are each a file that can be created only once.

use std::fs;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teamai_base::Error;
use teamai_base::access::create_file;
use teamai_base::disk::private_folders;
use teamai_base::runs::{now, random_hex};

use super::StoredRun;
use super::audit::{Audit, sha256};

/// A call that someone is asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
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

impl Approval {
    pub(crate) fn new(
        run: &StoredRun,
        call_id: &str,
        tool: &str,
        input: &Value,
        reason: String,
        preview: String,
    ) -> Self {
        Self {
            token: random_hex(),
            run_id: run.id().to_owned(),
            call_id: call_id.to_owned(),
            tool_name: tool.to_owned(),
            arguments_sha256: digest(input),
            reason,
            preview,
        }
    }

    pub(crate) fn is_for(&self, run: &StoredRun, tool: &str, input: &Value) -> bool {
        (&*self.run_id, &*self.tool_name, &self.arguments_sha256)
            == (run.id(), tool, &digest(input))
    }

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
        serde_json::from_slice(&fs::read(self.approvals().join(format!("{token}.{step}"))).ok()?)
            .ok()
    }

    /// False if that step was taken before.
    fn take_step(&self, token: &str, step: &str, value: &impl Serialize) -> Result<bool, Error> {
        let (folder, name) = (self.approvals(), format!("{token}.{step}"));
        let create =
            |()| create_file(&folder.join(name), json!(value).to_string().as_bytes(), 0o600);
        private_folders(&folder).and_then(create).map_err(Error::io("write", &folder))
    }

    pub(crate) fn ask(&self, approval: &Approval) -> Result<(), Error> {
        self.take_step(&approval.token, "asked", approval).map(drop)
    }

    pub(crate) fn asked(&self, token: &str) -> Option<Approval> {
        self.step(token, "asked")
    }

    pub(crate) fn decision(&self, token: &str) -> Option<Decision> {
        self.step(token, "decided")
    }

    /// Spends the token. False if it was spent before.
    pub(crate) fn spend(&self, token: &str) -> Result<bool, Error> {
        self.take_step(token, "used", &now())
    }

    /// Those that have not been spent, whether decided or not.
    pub(crate) fn unspent(&self) -> Vec<Approval> {
        let entries = fs::read_dir(self.approvals()).into_iter().flatten().flatten();
        let asked = entries
            .filter_map(|entry| self.asked(entry.file_name().to_str()?.strip_suffix(".asked")?));
        asked.filter(|asked| self.step::<String>(&asked.token, "used").is_none()).collect()
    }

    /// The calls that wait for a decision.
    pub fn pending(&self) -> Vec<Approval> {
        self.unspent().into_iter().filter(|asked| self.decision(&asked.token).is_none()).collect()
    }

    /// Records the decision and who made it. It runs nothing.
    pub fn decide(&self, token: &str, approved: bool, by: &str) -> Result<Approval, Error> {
        let help = format!("`teamai runs show {}` lists what waits.", self.id());
        let asked = self.asked(token);
        let asked = asked
            .ok_or_else(|| Error::failed(format!("run {} has no such token", self.id()), &help))?;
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
