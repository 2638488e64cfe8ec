//! Seatbelt, the sandbox of macOS.

use std::ffi::OsString;
use std::path::Path;

use super::Reach;
use super::reach::Access;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
; Apple's git and cc ask for the user's temporary folder, and keep a cache there.
(allow mach-lookup (global-name "com.apple.bsd.dirhelper"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db[^/]*$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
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
    for (path, access) in &reach.layers {
        let name = format!("PATH{}", words.len());
        let [all, itself] = ["subpath", "literal"].map(|it| format!("({it} (param \"{name}\"))"));
        // What is hidden can still be passed through, on the way to what is shown.
        let reading = if *access == Access::Hidden { "deny" } else { "allow" };
        profile += &format!("({reading} file-read-data file-read-xattr {all})\n");
        profile += &match access {
            // Like a mount, the folder itself cannot be moved away.
            Access::Write if path.is_dir() => {
                format!("(allow file-write* {all})\n(deny file-write-unlink {itself})\n")
            }
            Access::Write => format!("(allow file-write* {all})\n"),
            Access::Read | Access::Hidden => format!("(deny file-write* {all})\n"),
        };
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        words.push(definition);
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_a_folder_comes_before_those_for_what_is_in_it() {
        let layers = [
            ("/h/.teamai/docs", Access::Read),
            ("/h/.teamai", Access::Hidden),
            ("/h/a \"b/.git", Access::Read),
            ("/", Access::Write),
        ];
        let layers = layers.map(|(path, access)| (path.into(), access)).into();
        let words = launcher(&Reach { layers, ..Reach::default() });
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        assert_eq!(
            words[1..5],
            ["-DPATH1=/", "-DPATH2=/h/.teamai", "-DPATH3=/h/.teamai/docs", "-DPATH4=/h/a \"b/.git"]
        );
        let rules = [
            r#"(allow file-write* (subpath (param "PATH1")))"#,
            r#"(deny file-write-unlink (literal (param "PATH1")))"#,
            r#"(deny file-read-data file-read-xattr (subpath (param "PATH2")))"#,
            r#"(deny file-write* (subpath (param "PATH2")))"#,
            r#"(allow file-read-data file-read-xattr (subpath (param "PATH3")))"#,
            r#"(deny file-write* (subpath (param "PATH4")))"#,
        ];
        assert!(rules.map(|rule| words[6].find(rule).expect(rule)).is_sorted());
        assert!(!words[6].contains("/h/") && !words[6].contains("network*"));
    }
}
