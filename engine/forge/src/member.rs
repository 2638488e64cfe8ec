//! The forge of a member's remote, and a token that they have stored for it.

use std::process::Command;
use std::time::Duration;

use teamai_base::process;
use url::Url;

use crate::ci::CiVariables;
use crate::repo::below;
use crate::token::{OF_GITHUB, names, site_of};
use crate::{ForgeKind, Repo, Result, Variables};

/// A keychain may ask the member to unlock it.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A repo as a member knows it: by the address that git uses.
#[derive(Clone, Debug)]
pub struct Hosted {
    pub repo: Repo,
    /// Where the forge's pages start.
    site: Url,
    /// The account that an https address names.
    user: Option<String>,
}

impl Hosted {
    /// `None` for a local repo, and on a host that neither its name nor `provider` explains.
    pub fn at(remote: &str, provider: Option<&str>, variables: &Variables) -> Result<Option<Self>> {
        let found = ForgeKind::of(remote, provider).zip(split(remote));
        let Some((kind, (site, path))) = found else { return Ok(None) };
        let parts: Vec<&str> = path.trim_matches('/').trim_end_matches(".git").split('/').collect();
        let found = kind.locate(&site, &parts, CiVariables(variables).given_api()?);
        let url =
            Url::parse(remote).ok().filter(|it| it.scheme() != "ssh" && it.password().is_none());
        let user = url.map(|it| it.username().replace("%40", "@")).filter(|it| !it.is_empty());
        Ok(found.map(|(repo, site)| Self { repo, site, user }))
    }

    /// The page on which a person opens the pull request of `branch`.
    pub fn page_to_open(&self, branch: &str, base: &str) -> String {
        let mut page = below(&self.site, self.repo.path.split('/'));
        if self.repo.kind != ForgeKind::GitLab {
            return below(&page, format!("compare/{base}...{branch}").split('/')).into();
        }
        page = below(&page, ["-", "merge_requests", "new"]);
        page.query_pairs_mut().append_pair("merge_request[source_branch]", branch);
        page.into()
    }

    /// Whether the repo at `remote` is on the same host.
    pub fn also_serves(&self, remote: &str) -> bool {
        split(remote).is_some_and(|(site, _)| site.origin() == self.site.origin())
    }

    /// From the variables, else from git's credential helper, else from `gh`. Each is asked about
    /// the host that the token goes to, which need not be the remote's.
    pub fn token(&self, variables: &Variables) -> Result<String> {
        let (scheme, host) = match names(self.site.as_str(), &self.repo.api) {
            true => (self.site.scheme(), self.site.authority()),
            false => (self.repo.api.scheme(), site_of(&self.repo.api)),
        };
        let from_git = || {
            let user = String::from_iter(self.user.iter().map(|user| format!("username={user}\n")));
            let asked =
                format!("protocol={scheme}\nhost={host}\npath={}.git\n{user}\n", self.repo.path);
            let quiet = ["-c", "core.askPass=", "-c", "credential.interactive=false"];
            let said = ask("git", &[&quiet[..], &["credential", "fill"]].concat(), &asked)?;
            said.lines().find_map(|line| line.strip_prefix("password=")).map(str::to_owned)
        };
        let from_gh = || {
            let said = (self.repo.kind == ForgeKind::GitHub)
                .then(|| ask("gh", &["auth", "token", "--hostname", host], ""));
            Some(said??.trim().to_owned())
        };
        let usable = |token: &String| !token.is_empty() && !token.contains(char::is_whitespace);
        let stored = || from_git().filter(usable).or_else(|| from_gh().filter(usable));
        crate::token(variables, &self.repo).map(str::to_owned).or_else(|none| stored().ok_or(none))
    }
}

/// The site and the path of a git address. The port of an ssh address is not the site's.
fn split(remote: &str) -> Option<(Url, String)> {
    let url = match remote.split_once(':')? {
        (host, path) if host.len() > 1 && !host.contains('/') && !path.starts_with("//") => {
            Url::parse(&format!("ssh://{host}/{path}"))
        }
        _ => Url::parse(remote),
    };
    let url = url.ok()?;
    let site = match (url.scheme(), url.host_str()?.to_ascii_lowercase().as_str()) {
        ("http" | "https", _) => url.origin().ascii_serialization(),
        ("ssh", "ssh.github.com") => "https://github.com".to_owned(),
        ("ssh", "altssh.gitlab.com") => "https://gitlab.com".to_owned(),
        ("ssh", host) => format!("https://{host}"),
        _ => return None,
    };
    Some((Url::parse(&site).ok()?, url.path().to_owned()))
}

/// What a program prints, if it succeeds without asking anything.
fn ask(program: &str, arguments: &[&str], input: &str) -> Option<String> {
    let mut command = Command::new(program);
    command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
    command.env("GIT_ASKPASS", "").env_remove("SSH_ASKPASS");
    if program == "gh" {
        OF_GITHUB.iter().for_each(|name| _ = command.env_remove(name));
    }
    let output = process::finish(&mut command, input.as_bytes(), TIME_LIMIT).ok()??;
    output.status.success().then(|| teamai_secrets::decode(&output.stdout).0.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_gives_the_api_and_the_repo() {
        for (remote, provider, api) in [
            ("git@github.com:a/b.git", None, "https://api.github.com/repos/a/b"),
            ("ssh://git@ssh.github.com:443/a/b", None, "https://api.github.com/repos/a/b"),
            ("https://gitlab.com/a/b/c.git/", None, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
            ("ssh://git@x.example:2222/a/b", Some("github"), "https://x.example/api/v3/repos/a/b"),
            ("http://[::1]:3/git/a/b.git", Some("gitea"), "http://[::1]:3/git/api/v1/repos/a/b"),
            ("https://x.example/a/b", None, ""),
            ("/srv/a/b.git", Some("gitea"), ""),
            ("file:///srv/a/b.git", Some("gitea"), ""),
        ] {
            let hosted = Hosted::at(remote, provider, &Variables::new()).unwrap();
            assert_eq!(hosted.map(|at| at.repo.url(&[]).to_string()).unwrap_or_default(), api);
        }
    }
}
