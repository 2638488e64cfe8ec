//! Tells the member of a newer teamai. A detached process reads the tags of a git repo at most
//! once a day, and a later Stop shows what it found.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use teamai_base::{Machine, process};
use teamai_providers::applied::BuiltinHook;
use teamai_schemas::Hook;

/// `hook-dispatch release-check URL SECONDS` is the detached process.
pub(crate) const CHECK: &str = "release-check";

const DAY: u64 = 24 * 60 * 60;
const USUAL_SECONDS: u64 = 30;

type Version = [u64; 3];

/// What is known of one URL. The times are in seconds since 1970.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct ReleaseCheck {
    checked: u64,
    hinted: u64,
    latest: Option<Version>,
}

impl ReleaseCheck {
    /// A file for each URL, so that two teams do not reset each other's day. A URL may hold a
    /// password, so it is not written.
    fn path(machine: &Machine, url: &str) -> PathBuf {
        let name = format!("release-{}.json", hex::encode(&Sha256::digest(url)[..8]));
        machine.data().join("usage").join(name)
    }

    fn read(machine: &Machine, url: &str) -> Self {
        teamai_base::state::read_optional(&Self::path(machine, url)).unwrap_or_default()
    }

    fn write(&self, machine: &Machine, url: &str) -> io::Result<()> {
        let path = Self::path(machine, url);
        // An uninstall may just have removed the folder, which must not come back.
        path.parent().map(fs::metadata).transpose()?;
        teamai_base::access::replace_file(&path, &serde_json::to_vec(self)?, 0o666)
    }
}

/// The hint, if one is due. Starts the check through `teamai`, if that is due.
pub(super) fn hint(
    machine: &Machine,
    url: &str,
    job: BuiltinHook,
    now: u64,
    teamai: impl FnOnce() -> Command,
) -> io::Result<Option<String>> {
    let mut known = ReleaseCheck::read(machine, url);
    // A clock that was set back must not put off the next check for years.
    let due = |last: u64| now.abs_diff(last) >= DAY;
    let running = env!("CARGO_PKG_VERSION");
    let newer = known.latest.filter(|&latest| Some(latest) > version(running) && due(known.hinted));
    let check = due(known.checked);
    if newer.is_some() {
        known.hinted = now;
    }
    if check {
        known.checked = now;
    }
    // Written before the check, so that one that fails is not tried again at every turn.
    if check || newer.is_some() {
        known.write(machine, url)?;
    }
    if check {
        let seconds = job.timeout.unwrap_or(USUAL_SECONDS).to_string();
        teamai_base::system::detach(
            machine,
            teamai().args(["hook-dispatch", CHECK, url, &seconds]),
        )?;
    }
    Ok(newer.map(|[major, minor, patch]| {
        format!("version {major}.{minor}.{patch} is available; this is {running}.")
    }))
}

/// Asks git for the tags and notes the latest. Nobody is there to be told of a failure.
pub(crate) fn check(machine: &Machine, url: &str, seconds: &str) {
    let limit = Duration::from_secs(seconds.parse().unwrap_or(USUAL_SECONDS).min(Hook::LONGEST));
    let mut git = process::command("git", machine, &machine.data());
    git.args(["ls-remote", "--tags", "--refs", "--", url]).envs([
        ("GIT_ALLOW_PROTOCOL", "file:ssh:https"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", ""),
        ("GCM_INTERACTIVE", "never"),
        // Fails ssh's prompts, and unlike GIT_SSH_COMMAND leaves the member's own command alone.
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ]);
    if let Ok(Some(output)) = process::finish(&mut git, b"", limit)
        && output.status.success()
    {
        let (text, _) = teamai_secrets::decode(&output.stdout);
        let tags = text.lines().filter_map(|line| line.split_once("refs/tags/"));
        let latest = tags.filter_map(|(_, tag)| version(tag)).max();
        _ = ReleaseCheck { latest, ..ReleaseCheck::read(machine, url) }.write(machine, url);
    }
}

/// `1.2.3` or `v1.2.3`. A pre-release is not announced.
fn version(tag: &str) -> Option<Version> {
    let numbers = tag.strip_prefix('v').unwrap_or(tag).split('.').map(|part| part.parse().ok());
    numbers.collect::<Option<Vec<u64>>>()?.try_into().ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::testing::Home;

    fn home_with_tags(tags: &str) -> (Home, String) {
        let home = Home::new();
        fs::create_dir_all(home.machine.data().join("usage")).unwrap();
        let script = format!(
            "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a \
             && for tag in {tags}; do git tag $tag; done"
        );
        let made =
            process::command("sh", &home.machine, &home.project).args(["-c", &script]).status();
        assert!(made.unwrap().success());
        let url = format!("file://{}", home.project.display());
        (home, url)
    }

    /// The hint, and whether a check was started.
    fn stop(home: &Home, url: &str, now: u64) -> (Option<String>, bool) {
        let mut started = false;
        let teamai = || {
            started = true;
            process::command("true", &home.machine, &home.project)
        };
        (hint(&home.machine, url, BuiltinHook::default(), now, teamai).unwrap(), started)
    }

    #[test]
    fn checks_and_hints_once_a_day() {
        let (home, url) = home_with_tags("v90.9.0 v90.10.0 v91.0.0-rc.1 nightly");
        assert_eq!(stop(&home, &url, DAY), (None, true));
        check(&home.machine, &url, "600");
        let (hint, started) = stop(&home, &url, DAY + 1);
        assert!(hint.unwrap().starts_with("version 90.10.0 is available") && !started);
        assert_eq!(stop(&home, &url, DAY + 2), (None, false));
        assert!(matches!(stop(&home, &url, 2 * DAY + 1), (Some(_), true)));
    }

    #[test]
    fn the_running_version_is_no_news() {
        let (home, url) = home_with_tags(concat!("v0.0.1 v", env!("CARGO_PKG_VERSION")));
        check(&home.machine, &url, "600");
        assert!(ReleaseCheck::read(&home.machine, &url).latest.is_some());
        assert_eq!(stop(&home, &url, DAY).0, None);
    }

    #[test]
    fn a_url_cannot_run_a_command() {
        let (home, _) = home_with_tags("v1.0.0");
        fs::write(home.machine.home.join(".gitconfig"), "[protocol]\nallow = always\n").unwrap();
        for url in ["ext::touch ran", "--upload-pack=touch ran"] {
            check(&home.machine, url, "600");
            assert!(!home.machine.data().join("ran").exists(), "{url}");
        }
    }
}
