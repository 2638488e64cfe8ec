//! Which forge a repo is on, and where its API is.

use std::fmt;

use url::Url;

use crate::{Error, Result};

/// The kinds of forge that teamai can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    /// Forgejo too.
    Gitea,
}

impl ForgeKind {
    /// The forge of a URL or an scp-style address. A public host's name decides; for any other,
    /// `provider` does, as teamai.yaml spells it.
    pub fn of(address: &str, provider: Option<&str>) -> Option<Self> {
        let url = match address.split_once(':') {
            Some((host, path)) if !path.starts_with("//") => Url::parse(&format!("ssh://{host}")),
            _ => Url::parse(address),
        };
        let host = url.ok().and_then(|url| url.host_str().map(str::to_ascii_lowercase));
        match (host.as_deref().unwrap_or_default(), provider) {
            ("github.com" | "ssh.github.com", _) => Some(Self::GitHub),
            (host, _) if host.ends_with(".ghe.com") => Some(Self::GitHub),
            ("gitlab.com" | "altssh.gitlab.com", _) => Some(Self::GitLab),
            ("gitea.com" | "codeberg.org", _) => Some(Self::Gitea),
            (_, Some("github")) => Some(Self::GitHub),
            (_, Some("gitlab")) => Some(Self::GitLab),
            (_, Some("gitea")) => Some(Self::Gitea),
            _ => None,
        }
    }

    /// The repo at the path `parts` of `host`, and where the forge's pages start. The first parts may
    /// be a path below which it is served. GitLab nests groups, so there only a given `api` can tell.
    pub(crate) fn locate(
        self,
        host: &Url,
        parts: &[&str],
        api: Option<Url>,
    ) -> Option<(Repo, Url)> {
        let (prefix, path) = parts.split_at(match (self, &api) {
            (Self::GitLab, Some(api)) => {
                let root = api.path().split('/').skip(1).take_while(|part| *part != "api");
                root.zip(parts).take_while(|(ours, theirs)| ours == *theirs).count()
            }
            (Self::GitLab, None) => 0,
            _ => parts.len().saturating_sub(2),
        });
        let site = below(host, prefix.iter().copied());
        let api = api.unwrap_or_else(|| self.api_of(&site));
        (path.len() >= 2).then(|| (Repo { kind: self, api, path: path.join("/") }, site))
    }

    /// Where the API is, for a forge whose pages start at `site`.
    fn api_of(self, site: &Url) -> Url {
        let host = site.host_str().unwrap_or_default();
        match self {
            Self::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                Url::parse(&format!("https://api.{host}")).unwrap_or_else(|_| site.clone())
            }
            Self::GitHub => below(site, ["api", "v3"]),
            Self::GitLab => below(site, ["api", "v4"]),
            Self::Gitea => below(site, ["api", "v1"]),
        }
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// One repo on a forge, with the address of that forge's API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    pub kind: ForgeKind,
    pub(crate) api: Url,
    /// `owner/name`. On GitLab it may have more parts.
    pub(crate) path: String,
}

impl Repo {
    /// The address of something of this repo's in the API.
    pub(crate) fn url(&self, parts: &[&str]) -> Url {
        let repo = match self.kind {
            // One segment, with its slashes encoded.
            ForgeKind::GitLab => below(&self.api, ["projects", &self.path]),
            _ => below(&self.api, ["repos"].into_iter().chain(self.path.split('/'))),
        };
        below(&repo, parts.iter().copied())
    }
}

pub(crate) fn below<'a>(base: &Url, parts: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(parts);
    }
    url
}

/// The value of the variable `name`, which is never repeated because it may hold a token.
pub(crate) fn web_address(name: &str, text: &str) -> Result<Url> {
    let no_url = || Error::failed(format!("{name} is not a URL"), "Start it with https://.");
    let url = Url::parse(text).map_err(|error| no_url().because(error))?;
    let mut url =
        Some(url).filter(|it| matches!(it.scheme(), "http" | "https")).ok_or_else(no_url)?;
    if !url.username().is_empty() || url.password().is_some() {
        let help = "Leave them out, and put the token in TEAMAI_FORGE_TOKEN.";
        return Err(Error::failed(format!("{name} holds credentials"), help));
    }
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_host_picks_the_forge_and_provider_names_any_other() {
        for (address, provider, kind) in [
            ("https://github.com/a/b.git", Some("gitlab"), Some(ForgeKind::GitHub)),
            ("git@GitLab.com:a/b/c.git", None, Some(ForgeKind::GitLab)),
            ("ssh://git@codeberg.org:22/a/b", Some("tgit"), Some(ForgeKind::Gitea)),
            ("https://acme.ghe.com/a/b", None, Some(ForgeKind::GitHub)),
            ("git@git.example:a/b", Some("gitea"), Some(ForgeKind::Gitea)),
            ("https://github.com.example/a/b", Some("git"), None),
            ("/srv/github.com/a", None, None),
        ] {
            assert_eq!(ForgeKind::of(address, provider), kind, "{address}");
        }
    }
}
