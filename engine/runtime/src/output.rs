//! What a hook, or the dispatcher itself, answers.

use std::process::ExitStatus;

use teamai_secrets::decode;

/// An exit code and the text of both streams.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct HookOutput {
    pub(crate) code: u8,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl HookOutput {
    /// The answer that lets the tool go on.
    pub(crate) fn saying(stdout: String) -> Self {
        Self { stdout, ..Self::default() }
    }

    /// The answer that blocks a call.
    pub(crate) fn blocking(stderr: String) -> Self {
        Self { code: 2, stderr, ..Self::default() }
    }
}

impl From<std::process::Output> for HookOutput {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|it| decode(&it).0.into_owned());
        Self { code: code_of(output.status), stdout, stderr }
    }
}

/// 1 for a death by signal, and for a Windows code that does not fit.
pub(crate) fn code_of(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
