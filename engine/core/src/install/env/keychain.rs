//! The system's keychain, through its own program: `security` on macOS and `secret-tool` on Linux.
//! A value travels on stdin, never as an argument.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use teamai_base::Machine;

/// Long enough for a person to unlock it.
const PATIENCE: Duration = Duration::from_secs(30);
const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

/// How to reach it. This is stored, since tools start MCP servers with hardly any environment.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Keychain {
    program: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bus: Option<String>,
}

impl Keychain {
    pub(super) fn find(machine: &Machine) -> Option<Self> {
        if machine.variable("TEAMAI_SECRET_STORE") == Some("file") {
            return None;
        }
        if cfg!(target_os = "macos") {
            return Some(Self { program: "/usr/bin/security".into(), bus: None });
        }
        let bus = machine.variable(BUS)?.to_owned();
        let folders = std::env::split_paths(machine.variable("PATH")?).filter(|f| f.is_absolute());
        let program =
            folders.map(|folder| folder.join("secret-tool")).find(|path| path.is_file())?;
        Some(Self { program, bus: Some(bus) })
    }

    /// Whether the value can be read back. It is stored in hex, which both programs return as it is.
    pub(super) fn put(&self, account: &str, value: &str) -> bool {
        let encoded = hex::encode(value);
        if self.bus.is_some() {
            let label = format!("--label=teamai {account}");
            self.run(&["store", &label, "service", "teamai", "account", account], &encoded);
        } else if let Ok(account) = shlex::try_quote(account) {
            let command = format!("add-generic-password -U -s teamai -a {account} -w {encoded}\n");
            self.run(&["-i"], &command);
        }
        self.get(account).as_deref() == Some(value)
    }

    pub(super) fn get(&self, account: &str) -> Option<String> {
        let encoded = match self.bus {
            Some(_) => self.run(&["lookup", "service", "teamai", "account", account], ""),
            None => self.run(&["find-generic-password", "-s", "teamai", "-a", account, "-w"], ""),
        };
        String::from_utf8(hex::decode(encoded?.trim_ascii()).ok()?).ok()
    }

    pub(super) fn clear(&self, account: &str) {
        match self.bus {
            Some(_) => self.run(&["clear", "service", "teamai", "account", account], ""),
            None => self.run(&["delete-generic-password", "-s", "teamai", "-a", account], ""),
        };
    }

    fn run(&self, arguments: &[&str], input: &str) -> Option<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let bus = self.bus.as_ref().filter(|_| std::env::var_os(BUS).is_none());
        command.envs(bus.map(|bus| (BUS, bus)));
        let mut child = command.spawn().ok()?;
        child.stdin.take()?.write_all(input.as_bytes()).ok()?;
        let output = teamai_base::process::output_within(child, PATIENCE)?.ok()?;
        output.status.success().then_some(output.stdout)
    }
}
