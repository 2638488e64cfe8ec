//! One turn of a real program, with the mock model as its only company on the network.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::programs::{Call, Client};
use crate::support::{Member, Output};

pub(crate) fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

pub(crate) struct Turn {
    pub(crate) printed: Output,
    /// Everything that the mock model was sent, as it logs it.
    pub(crate) requests: Vec<Value>,
}

impl Turn {
    pub(crate) fn run(member: &Member, client: &Client, prompt: &str, calls: &[Call]) -> Self {
        let clients = tests_folder().join("clients");
        let programs = clients.join("node_modules/.bin");
        assert!(programs.exists(), "run tests/clients/install first");
        let script = format!(
            r#"ip link set lo up
            exec 3< <(exec "$MOCK" --port 8099 --log "$HOME/turn.jsonl" "$@")
            trap "kill $!" EXIT; read -r URL <&3
            {}"#,
            client.command
        );
        let mut command = member.program("timeout");
        command.args(["400", "unshare", "-rn", "bash", "-c", &script, "turn"]);
        for (tool, arguments) in calls {
            command.args(["--call", tool, &arguments.to_string()]);
        }
        // A project's MCP file is one that git would add, so it calls teamai by its bare name.
        let path = format!(
            "{}:{}:{}:/usr/sbin",
            programs.display(),
            member.path("~/.teamai/bin").display(),
            std::env::var("PATH").unwrap()
        );
        command.env("PATH", path).env("MOCK", tests_folder().join("tools/mock_model.py"));
        command.env("CLIENTS", clients).env("PROMPT", prompt);
        member.write("~/turn.jsonl", "");
        let printed = member.finish(command, None).ok();
        let log = member.read("~/turn.jsonl");
        let requests = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { printed, requests }
    }

    /// How often the text occurs in the request that holds it most.
    pub(crate) fn count(&self, text: &str) -> usize {
        let count = |request: &Value| request["body"].to_string().matches(text).count();
        self.requests.iter().map(count).max().unwrap_or(0)
    }

    /// Whether a request to this path had this header.
    pub(crate) fn called(&self, path: &str, header: &str, value: &str) -> bool {
        self.requests.iter().any(|sent| sent["path"] == path && sent["headers"][header] == value)
    }

    /// What the program made of each call, for the message of a failure.
    pub(crate) fn results(&self) -> String {
        let last = self.requests.iter().rfind(|sent| sent["tools"][0].is_string());
        last.map(|sent| format!("{}\n{:#}", sent["tools"], sent["results"])).unwrap_or_default()
    }
}
