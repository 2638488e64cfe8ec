//! The host behind a name that only the member's own git or ssh knows, such as `github.com-work`.

use std::process::Command;
use std::time::Duration;

use teamai_base::{Machine, process};
use url::Url;

use super::program::Git;
use super::remote::Remote;

/// An address as the forge knows it, for its API and its pages. `project` is where git would use it.
pub fn unaliased(address: &str, project: Option<&std::path::Path>, machine: &Machine) -> String {
    let own = Remote::unchecked(address).used_in(project);
    if !own.is_ssh() {
        return address.to_owned();
    }
    let settings = Git::settings_for(&own, &machine.home);
    // With a dot it names a host already, and git may only have been told of a mirror.
    let is_bare = host(address).is_some_and(|host| !host.contains('.'));
    let address = if is_bare { settings.rewritten(address) } else { address.to_owned() };
    let real = || {
        let alias = host(&address).filter(|_| Remote::unchecked(&address).is_ssh())?;
        let words = shlex::split(settings.ssh(machine)?)?;
        let words = words
            .iter()
            .map(|it| it.strip_prefix("~/").map_or(it.into(), |rest| machine.home.join(rest)));
        let words = Vec::from_iter(words);
        let mut ssh = Command::new(words.first()?);
        ssh.args(&words[1..]).args(["-G", "--", &alias]);
        let said = process::finish(&mut ssh, b"", Duration::from_secs(10)).ok()??.stdout;
        let said = String::from_utf8_lossy(&said);
        let name = said.lines().find_map(|line| line.strip_prefix("hostname "))?.trim();
        let at = address.find(&alias)?;
        let at = address[at..].find(&format!("@{alias}")).map_or(at, |more| at + more + 1);
        stands_for(&alias, name)
            .then(|| [&address[..at], name, &address[at + alias.len()..]].concat())
    };
    real().unwrap_or(address)
}

fn host(address: &str) -> Option<String> {
    match address.contains("://") {
        true => Url::parse(address).ok()?.host_str().map(str::to_owned),
        false => address.split_once(':')?.0.rsplit('@').next().map(str::to_owned),
    }
}

/// Whether `alias` is a nickname of `name`. A real host may have its ssh at another address than
/// its pages, and then keeps its name.
fn stands_for(alias: &str, name: &str) -> bool {
    let site = name.trim_start_matches("altssh.").trim_start_matches("ssh.");
    let is_public = ["github.com", "gitlab.com", "gitea.com", "codeberg.org"].contains(&site);
    !alias.contains('.')
        || is_public
        || alias.strip_prefix(name).is_some_and(|rest| !rest.is_empty())
}
