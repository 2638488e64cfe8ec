//! Seatbelt, the sandbox of macOS.

use std::ffi::OsString;
use std::path::Path;

use super::Reach;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

/// With the services that look up names and check certificates.
const NETWORK: &str = r#"(allow network* system-socket)
(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))
"#;

pub(super) fn works() -> bool {
    cfg!(target_os = "macos") && Path::new(PROGRAM).is_file()
}

/// A later rule overrides an earlier one. Paths are parameters, so none is read as a rule.
pub(super) fn launcher(reach: &Reach) -> Vec<OsString> {
    let mut profile = [BASE, if reach.network { NETWORK } else { "" }].concat();
    let mut words: Vec<OsString> = vec![PROGRAM.into()];
    let rules = [
        ("allow file-write*", &reach.writable),
        ("deny file-write*", &reach.read_only),
        ("deny file-read*", &reach.hidden),
    ];
    for (rule, paths) in rules {
        for path in paths {
            let name = format!("PATH{}", words.len());
            profile += &format!("({rule} (subpath (param \"{name}\")))\n");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            words.push(definition);
        }
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}
