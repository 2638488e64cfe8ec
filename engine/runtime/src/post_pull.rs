//! Runs the team's script after a pull.

use std::path::Path;
use std::time::Duration;

use teamai_base::{Machine, process};
use teamai_core::PostPull;
use teamai_plans::{Effect, EffectState};

use crate::output::HookOutput;

/// The member's limit in seconds. The script gets it too.
const LIMIT: &str = "TEAMAI_POSTPULL_TIMEOUT_SEC";
const USUAL_LIMIT: u64 = 90;

/// Runs it, and says in `effect` how that went.
pub fn run_post_pull(machine: &Machine, post_pull: PostPull, effect: &mut Effect) {
    let seconds = machine.variable(LIMIT).and_then(|text| text.parse().ok()).unwrap_or(USUAL_LIMIT);
    effect.set(EffectState::Held, "another teamai has just run it");
    let start = |folder: &Path, script: &str| {
        let mut node = process::command("node", machine, folder);
        node.arg("--").arg(folder.join(script)).env("TEAMAI_REPO", folder).env("PWD", folder);
        node.env(LIMIT, seconds.to_string()).env(PostPull::RUNNING, "1");
        let failure = match process::finish(&mut node, &[], Duration::from_secs(seconds)) {
            Ok(Some(output)) => {
                let output = HookOutput::from(output);
                let text = format!("{}\n{}", output.stdout, output.stderr);
                effect.printed(&text, &teamai_core::masking_gate(machine));
                (output.code != 0).then(|| format!("it exited with code {}", output.code))
            }
            Ok(None) => Some(format!("it was stopped after {seconds} s; {LIMIT} sets the limit")),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Some("`node` is not on your PATH. Install Node.js".to_owned())
            }
            Err(error) => Some(format!("cannot start `node`: {error}")),
        };
        let state = if failure.is_some() { EffectState::Failed } else { EffectState::Done };
        effect.set(state, failure.unwrap_or_default());
        state == EffectState::Done
    };
    if let Err(error) = post_pull.run(start) {
        effect.set(EffectState::Failed, error.to_string());
    }
}
