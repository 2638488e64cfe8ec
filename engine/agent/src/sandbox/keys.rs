//! Keeps the keys of model providers from commands.

use std::collections::BTreeMap;

use crate::Setup;
use crate::model::key_variables;

/// By the end of the name, so that a copy under a prefix counts too.
fn is_key(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let others = ["ANTHROPIC_AUTH_TOKEN", "_EXTRA_HEADERS"];
    key_variables().any(|key| name.ends_with(&key)) || others.iter().any(|it| name.ends_with(it))
}

/// The environment of a command, in every mode.
pub(crate) fn variables(setup: &Setup) -> BTreeMap<String, String> {
    let mut variables = setup.with_team_variables().variables;
    variables.retain(|name, _| !is_key(name));
    variables
}

/// Closes this process's entry in `/proc` to its user. Root could still read the environment there,
/// so the keys in it are blanked first. The `Machine` has its own copy.
pub(super) fn conceal() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{DumpableBehavior, set_dumpable_behavior};

        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| {
            _ = blank_keys();
            _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        });
    }
}

#[cfg(target_os = "linux")]
fn blank_keys() -> Option<()> {
    use std::fs;
    use std::os::unix::fs::FileExt;

    // `env_start` is field 50, and field 3 is the first after the program's name.
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let mut address: u64 = stat.rsplit_once(')')?.1.split_whitespace().nth(47)?.parse().ok()?;
    let memory = fs::File::options().write(true).open("/proc/self/mem").ok()?;
    for entry in fs::read("/proc/self/environ").ok()?.split(|byte| *byte == 0) {
        if let Some(sign) = entry.iter().position(|byte| *byte == b'=')
            && is_key(&String::from_utf8_lossy(&entry[..sign]))
        {
            let blank = vec![0; entry.len() - sign - 1];
            memory.write_all_at(&blank, address + sign as u64 + 1).ok()?;
        }
        address += entry.len() as u64 + 1;
    }
    Some(())
}
