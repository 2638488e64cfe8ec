//! Asks whether a repo can be read with no login.

use std::path::Path;
use std::time::Duration;

use url::Url;

use super::{Git, data};
use crate::Machine;

const PATIENCE: Duration = Duration::from_secs(20);
/// The settings of git that say how to reach a host, and not who is asking.
const ROUTE: &[&str] =
    &["http.proxy", "http.sslbackend", "http.sslcainfo", "http.sslcapath", "http.sslverify"];
/// Where git and curl would find a login.
const LOGINS: &[&str] = &[
    "GIT_ASKPASS",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_PARAMETERS",
    "GIT_SSL_CERT",
    "NETRC",
    "SSH_ASKPASS",
    "XDG_CONFIG_HOME",
];

/// Whether anyone who can reach its host can read the repo at `address`, which git is given in
/// `folder`. Fails with the reason where the host does not tell.
pub(crate) fn is_public(address: &str, folder: &Path, machine: &Machine) -> Result<bool, String> {
    let address = Git::in_folder(folder).text(&["ls-remote", "--get-url", "--", address])?;
    let Some(url) = web_address(&address) else { return Ok(false) };
    let settings = Git::in_folder(folder).text(&["config", "--get-urlmatch", "http", &url]);
    let settings = settings.unwrap_or_default();
    let route = settings.lines().filter_map(|line| line.split_once(' '));
    let route = route.filter(|(key, _)| ROUTE.contains(key));
    let route: Vec<String> = route.map(|(key, value)| format!("{key}={value}")).collect();

    let home = tempfile::tempdir().map_err(|error| error.to_string())?;
    let git = Git::in_folder(home.path())
        .within(super::program::time_limit(machine, super::Network::Attended).unwrap_or(PATIENCE))
        .without(LOGINS)
        .env("HOME", home.path())
        .env("USERPROFILE", home.path())
        .env("GIT_DIR", home.path())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_TERMINAL_PROMPT", "0");
    let mut arguments: Vec<&str> = route.iter().flat_map(|setting| ["-c", setting]).collect();
    arguments.extend(["ls-remote", "--", &url, "HEAD"]);
    match git.run(&arguments) {
        Ok(_) => Ok(true),
        Err(why) if data::is_refusal(&why) => Ok(false),
        Err(why) => Err(why),
    }
}

/// Where a stranger would ask for the repo. `None` for one on this machine.
fn web_address(address: &str) -> Option<String> {
    if !address.contains("://") {
        let (host, path) = address.split_once(':')?;
        let host =
            host.rsplit('@').next().filter(|it| it.len() > 1 && !it.contains(['/', '\\']))?;
        return Some(format!("https://{host}/{}", path.trim_start_matches('/')));
    }
    let url = Url::parse(address).ok()?;
    let (host, path) = (url.host_str().filter(|_| url.scheme() != "file")?, url.path());
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(match url.scheme() {
        scheme @ ("http" | "https" | "git") => format!("{scheme}://{host}{port}{path}"),
        _ => format!("https://{host}{path}"),
    })
}

#[cfg(test)]
mod tests {
    use super::web_address;

    #[test]
    fn a_stranger_asks_the_same_host_with_no_login() {
        for address in [
            "git@example.com:acme/app.git",
            "ssh://git@example.com:2222/acme/app.git",
            "https://ana:token@example.com/acme/app.git?private_token=x",
        ] {
            assert_eq!(web_address(address).unwrap(), "https://example.com/acme/app.git");
        }
        for local in ["/srv/app.git", "../a:b", "file:///srv/app.git", r"C:\app"] {
            assert_eq!(web_address(local), None);
        }
    }
}
