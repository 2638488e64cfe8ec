//! Reads a repo with no login, or asks whether that can be done.

use std::path::Path;
use std::time::Duration;

use teamai_base::Machine;
use url::Url;

use super::causes::is_refusal;
use super::fetch::{Fetched, fetch_with};
use super::program::{Git, Network, time_limit};
use super::remote::Remote;

const PATIENCE: Duration = Duration::from_secs(20);
/// The settings of git that say how to reach a host, and not who is asking.
const ROUTE: &[&str] =
    &["http.proxy", "http.sslbackend", "http.sslcainfo", "http.sslcapath", "http.sslverify"];
/// Where git and curl would find a login.
const LOGINS: &[&str] = &[
    "GIT_ASKPASS",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_PARAMETERS",
    "GIT_SSL_CERT",
    "NETRC",
    "SSH_ASKPASS",
    "XDG_CONFIG_HOME",
];

/// Whether anyone who can reach its host can read the repo at `address`, which git is given in
/// `folder`. Fails with the reason where the host does not tell.
pub fn is_public(address: &str, folder: &Path, machine: &Machine) -> Result<bool, String> {
    let address = Git::in_folder(folder).text(&["ls-remote", "--get-url", "--", address])?;
    let address = super::alias::unaliased(&address, Some(folder), machine);
    let Some(url) = web_address(&address) else { return Ok(false) };
    let home = tempfile::tempdir().map_err(|error| error.to_string())?;
    let git = stranger(home.path(), home.path(), &route(&url, folder))
        .within(time_limit(machine, Network::Attended).unwrap_or(PATIENCE));
    match git.run(&["ls-remote", "--", &url, "HEAD"]) {
        Ok(_) => Ok(true),
        Err(why) if is_refusal(&why) => Ok(false),
        Err(why) => Err(why),
    }
}

/// Fetches the remote's `from` as our `to`, with no login. An ssh address is asked over https.
pub(crate) fn fetch_public(
    remote: &Remote,
    clone: &Path,
    machine: &Machine,
    from: &str,
    to: &str,
) -> Result<Fetched, String> {
    let web = web_address(remote.as_str()).and_then(|url| Remote::parse(&url, machine).ok());
    let web = web.ok_or("it is on this machine")?;
    let home = tempfile::tempdir().map_err(|error| error.to_string())?;
    let (route, limit) = (route(web.as_str(), clone), time_limit(machine, Network::Unattended));
    let git = || stranger(clone, home.path(), &route).within(limit.unwrap_or(PATIENCE));
    Ok(fetch_with(&git, &web, from, to, &[]))
}

/// The settings that git has in `folder` for the way to `url`.
fn route(url: &str, folder: &Path) -> Vec<(String, String)> {
    let settings = Git::in_folder(folder).text(&["config", "--get-urlmatch", "http", url]);
    let settings = settings.unwrap_or_default();
    let all = settings.lines().filter_map(|line| line.split_once(' '));
    all.filter(|(key, _)| ROUTE.contains(key)).map(|(key, it)| (key.into(), it.into())).collect()
}

/// Git in the bare `repo`, with an empty `home` and no settings but `route`.
fn stranger(repo: &Path, home: &Path, route: &[(String, String)]) -> Git {
    let git = Git::in_folder(repo)
        .without(LOGINS)
        .env("HOME", home)
        .env("USERPROFILE", home)
        .env("GIT_DIR", repo)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_COUNT", "0")
        .env("GIT_TERMINAL_PROMPT", "0");
    route.iter().fold(git, |git, (key, value)| git.set(key, value))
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
