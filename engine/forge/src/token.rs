//! Which of the tokens in the environment belongs to a forge's host.

use url::Url;

use crate::ci::{API_URL, CiVariables, PR_URL};
use crate::{Error, ForgeKind, Repo, Result, Variables};

/// The variables from which `gh` takes a token without asking whose it is.
pub(crate) const OF_GITHUB: [&str; 4] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// The token for the host of this repo's API. Fails with why there is none.
pub fn token<'v>(variables: &'v Variables, repo: &Repo) -> Result<&'v str> {
    let job = CiVariables(variables);
    let (get, on) = (|name: &str| job.get(name), |name| job.on(name));
    let is_at = |address: &str| names(address, &repo.api);
    // Whether the first of these that is set names the host.
    let named_by = |variables: &[&str]| variables.iter().find_map(|name| get(name)).map(is_at);
    // Whether a CI job runs on this forge. Its runner may know the forge by a plain http address,
    // for which the job gives another.
    let runs_on = |is_job: bool, name| {
        let own = get(name).filter(|_| is_job)?;
        let is_moved = own.starts_with("http:") && get(PR_URL).is_none();
        Some(is_at(own) || (is_moved && get(API_URL).is_some_and(is_at)))
    };

    let public = ForgeKind::of(&format!("https://{}", site_of(&repo.api)), None);

    let (own, fix): (Vec<(&str, bool)>, _) = match repo.kind {
        ForgeKind::GitHub => {
            let runner = runs_on(on("GITHUB_ACTIONS"), "GITHUB_API_URL");
            let is_cloud = public == Some(ForgeKind::GitHub);
            let is_usual = is_cloud || runner == Some(true);
            let is_server = public.is_none() && named_by(&["GH_HOST"]).unwrap_or(true);
            let goes = [runner.unwrap_or(is_cloud), is_usual, is_server, is_server];
            let mut own = Vec::from_iter(OF_GITHUB.into_iter().zip(goes));
            own.rotate_left(if is_usual { 0 } else { 2 });
            (own, "GH_HOST")
        }
        // CI_JOB_TOKEN cannot write comments.
        ForgeKind::GitLab => {
            let named = named_by(&["GITLAB_HOST", "GL_HOST", "GITLAB_URI"])
                .or(runs_on(on("GITLAB_CI"), "CI_API_V4_URL"))
                .or(named_by(&[PR_URL]));
            let goes = named.unwrap_or(public == Some(ForgeKind::GitLab));
            (vec![("GITLAB_TOKEN", goes)], "GITLAB_HOST")
        }
        ForgeKind::Gitea => {
            let runner = runs_on(job.on_gitea(), "GITHUB_API_URL");
            let named = named_by(&["GITEA_HOST"]).or(runner).or(named_by(&[PR_URL]));
            let goes = named.unwrap_or(false);
            let mut own = vec![("GITEA_TOKEN", goes), ("FORGEJO_TOKEN", goes)];
            // Anywhere else it is GitHub's.
            own.extend((runner == Some(true)).then_some(("GITHUB_TOKEN", true)));
            (own, "GITEA_HOST")
        }
    };
    let mut usable = own.iter().filter(|(_, goes)| *goes).map(|(name, _)| *name);
    if let Some(token) = get("TEAMAI_FORGE_TOKEN").or_else(|| usable.clone().find_map(get)) {
        return Ok(token);
    }
    let host = site_of(&repo.api);
    let help = match usable.next() {
        Some(name) => format!("Set {name} to a token of {host}."),
        None => format!("Set {} to a token of {host}, and {fix} to {host}.", own[0].0),
    };
    let message = match own.iter().find(|(name, _)| get(name).is_some()) {
        Some((name, _)) => format!("{name} is another host's, so {host} does not get it"),
        None => format!("{} is not set", own[0].0),
    };
    Err(Error::failed(message, help))
}

/// The host, with any port, of the forge whose API is at `api`.
pub(crate) fn site_of(api: &Url) -> &str {
    api.authority().strip_prefix("api.").unwrap_or(api.authority())
}

/// Whether a URL, or a host with any port, is that of the forge whose API is at `api`.
pub(crate) fn names(address: &str, api: &Url) -> bool {
    let scheme = if address.contains("://") { "" } else { "https://" };
    Url::parse(&format!("{scheme}{address}")).is_ok_and(|url| site_of(&url) == site_of(api))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each token's value is its name.
    fn sent(kind: ForgeKind, api: &str, job: &str) -> String {
        let pair = |word: &str| {
            let (name, value) = word.split_once('=').unwrap_or((word, word));
            (name.to_owned(), value.to_owned())
        };
        let repo =
            Repo { kind, api: format!("https://{api}").parse().unwrap(), path: "a/b".into() };
        token(&job.split(' ').map(pair).collect(), &repo).unwrap_or_default().to_owned()
    }

    #[test]
    fn a_token_goes_only_to_its_own_host() {
        use ForgeKind::*;
        let on_server = "GITHUB_TOKEN GITHUB_ACTIONS=true GITHUB_API_URL=https://x.example/api/v3";
        let on_gitea =
            "GITHUB_TOKEN GITEA_ACTIONS=true GITHUB_ACTIONS=true GITHUB_API_URL=http://in:3000";
        let on_gitlab = "GITLAB_TOKEN GITLAB_CI=true CI_API_V4_URL=https://x.example/api/v4";
        let moved = |job| format!("{job} TEAMAI_FORGE_API_URL=https://y.example/api");
        for (kind, api, job, expected) in [
            (GitHub, "api.github.com", "GH_TOKEN GH_ENTERPRISE_TOKEN", "GH_TOKEN"),
            (GitHub, "api.acme.ghe.com", "GITHUB_TOKEN", "GITHUB_TOKEN"),
            (GitHub, "api.github.com", "GH_ENTERPRISE_TOKEN", ""),
            (GitHub, "x.example", "GITHUB_TOKEN GH_TOKEN GH_HOST=x.example", ""),
            (GitHub, "github.com.example", "GITHUB_TOKEN", ""),
            (GitHub, "x.example", "GITHUB_TOKEN GH_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"),
            (GitHub, "x.example", "GH_ENTERPRISE_TOKEN GH_HOST=y.example", ""),
            (GitHub, "x.example", "GITHUB_TOKEN TEAMAI_PR_URL=https://x.example/a/b/pull/1", ""),
            (GitHub, "y.example", &moved("GITHUB_TOKEN"), ""),
            (GitHub, "x.example", on_server, "GITHUB_TOKEN"),
            (GitHub, "api.github.com", on_server, ""),
            (GitHub, "y.example", &moved(on_server), ""),
            (GitHub, "api.github.com", on_gitea, ""),
            (GitLab, "gitlab.com", "GITLAB_TOKEN", "GITLAB_TOKEN"),
            (GitLab, "gitlab.com", "GITHUB_TOKEN GITLAB_TOKEN=", ""),
            (GitLab, "x.example", "GITLAB_TOKEN", ""),
            (GitLab, "x.example", "GITLAB_TOKEN GITLAB_HOST=https://X.example/", "GITLAB_TOKEN"),
            (GitLab, "x.example:8443", "GITLAB_TOKEN GITLAB_HOST=x.example", ""),
            (GitLab, "gitlab.com", "GITLAB_TOKEN GITLAB_HOST=x.example", ""),
            (GitLab, "x.example", on_gitlab, "GITLAB_TOKEN"),
            (GitLab, "gitlab.com", on_gitlab, ""),
            (Gitea, "x.example", "GITHUB_TOKEN", ""),
            (Gitea, "x.example", "GITEA_TOKEN FORGEJO_TOKEN", ""),
            (Gitea, "x.example", "FORGEJO_TOKEN GITEA_HOST=x.example", "FORGEJO_TOKEN"),
            (Gitea, "x.example", "GITEA_TOKEN GITEA_HOST=codeberg.org", ""),
            (Gitea, "codeberg.org", "GITEA_TOKEN", ""),
            (Gitea, "x.example", on_gitea, ""),
            (Gitea, "y.example", &moved(on_gitea), "GITHUB_TOKEN"),
        ] {
            assert_eq!(sent(kind, api, job), expected, "{api}: {job}");
        }
    }
}
