//! Turns an address in a team's text into one that may be fetched.

use teamai_base::Machine;
use url::Url;

use crate::repo::remote::Remote;

/// A checkout's `origin`, without the token that a CI job may have put in it.
pub(crate) fn origin(text: &str, machine: &Machine) -> Option<Remote> {
    match Url::parse(text) {
        Ok(mut url)
            if url.scheme().starts_with("http") && Remote::parse(text, machine).is_err() =>
        {
            url.set_password(None).and(url.set_username("")).ok()?;
            Remote::parse(url.as_str(), machine).ok()
        }
        _ => Remote::parse(text, machine).ok(),
    }
}

/// `owner` is the repo whose file holds `text`. Fails with the reason.
pub fn resolve(text: &str, owner: Option<&Remote>, machine: &Machine) -> Result<Remote, String> {
    let text = match owner {
        _ if !text.starts_with("./") && !text.starts_with("../") => text.to_owned(),
        Some(owner) => beside(owner, text).ok_or("its relative address leads out of the host")?,
        None => return Err("its address is relative, and the team's own is not known".into()),
    };
    // Nothing is found below a file, so `owner/name` never means a folder where the member stands.
    let nowhere = Machine { cwd: machine.data().join("lock"), ..machine.clone() };
    let remote = Remote::parse(&text, &nowhere)
        .map_err(|error| error.to_string().replace("the team repo's address", "its address"))?;
    // Plain http is only ever loopback.
    let is_near = |remote: &Remote| is_on_disk(remote) || scheme(remote).as_deref() == Some("http");
    if is_on_disk(&remote) && !owner.is_some_and(is_on_disk)
        || is_near(&remote) && !owner.is_some_and(is_near)
    {
        return Err("a repo from the network may not name one on this machine".into());
    }
    Ok(remote.used_in(owner.and_then(Remote::project)))
}

fn scheme(remote: &Remote) -> Option<String> {
    let url = Url::parse(remote.as_str()).ok().filter(|_| remote.as_str().contains("://"));
    url.map(|url| url.scheme().to_owned())
}

fn is_on_disk(remote: &Remote) -> bool {
    scheme(remote).map_or_else(|| !remote.is_ssh(), |scheme| scheme == "file")
}

/// As git reads a submodule's relative URL: from the repo itself, as if it were a folder.
fn beside(owner: &Remote, relative: &str) -> Option<String> {
    let text = owner.as_str().trim_end_matches('/');
    let start = match text.find("://") {
        Some(at) => text[at + 3..].find('/').map_or(text.len(), |slash| at + 3 + slash),
        None if owner.is_ssh() => text.find(':')? + 1,
        None => 0,
    };
    let (host, path) = text.split_at(start);
    let rooted = path.starts_with('/') || host.contains("://");
    let mut parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    Some(format!("{host}{}{}", if rooted { "/" } else { "" }, parts.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(owner: &str, text: &str) -> Result<String, String> {
        let machine =
            Machine { home: "/nowhere".into(), cwd: "/".into(), variables: Default::default() };
        resolve(text, origin(owner, &machine).as_ref(), &machine).map(|remote| remote.to_string())
    }

    #[test]
    fn a_relative_address_stays_on_its_host() {
        for (owner, resolved) in [
            ("https://job:tok3n@example.com/a/team.git", "https://example.com/a/b.git"),
            ("git@example.com:a/team.git", "git@example.com:a/b.git"),
            ("ssh://git@example.com:22/a/team/", "ssh://git@example.com:22/a/b.git"),
        ] {
            assert_eq!(from(owner, "../b.git").unwrap(), resolved);
            assert!(from(owner, "../../../b.git").is_err());
        }
    }

    #[test]
    fn a_team_from_the_network_names_nothing_on_this_machine() {
        let team = "https://example.com/a/team";
        for text in ["/srv/a", "file:///srv/a", "FILE:///srv/a", "~/a", "http://localhost/a", "-oX"]
        {
            assert!(from(team, text).is_err(), "{text}");
        }
        assert_eq!(from(team, "usr/bin").unwrap(), "https://github.com/usr/bin.git");
        assert_eq!(from("/srv/team", "file:///srv/a").unwrap(), "file:///srv/a");
    }
}
