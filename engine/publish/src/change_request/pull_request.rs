//! Opens and updates the pull requests of pushed branches, on the forge that hosts the repo.

use teamai_base::{Error, Machine, Result};
use teamai_core::Install;
use teamai_forge::{Error as ForgeError, Forge, Hosted, PullRequestState};
use teamai_plans::team_markdown;
use teamai_schemas::Settings;

use super::records::Records;
use super::{ChangeRequestState, PreparedChangeRequest, open_upstream, pushed_branches};

/// The member's access to forges, and where its messages go.
pub struct PullRequests<'a> {
    pub machine: &'a Machine,
    /// Told why a call waits.
    pub info: &'a dyn Fn(&str),
    pub warn: &'a dyn Fn(&str),
}

/// What a pull request says.
pub struct PullRequestText<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub markdown: &'a str,
}

impl PullRequests<'_> {
    /// Records which of the member's were merged or closed. One that cannot be asked about stays open.
    pub fn refresh(&self, install: &Install) -> Result<()> {
        let mut open = pushed_branches(install, self.machine)?;
        open.retain(|sent| sent.state == ChangeRequestState::Open && sent.number.is_some());
        if open.is_empty() {
            return Ok(());
        }
        let Ok(Some(hosted)) = self.hosted(install, &self.settings(install)?) else {
            return Ok(());
        };
        let Ok(token) = hosted.token(&self.machine.variables) else { return Ok(()) };
        let Ok(forge) = Forge::new(&hosted.repo, &token, self.info) else { return Ok(()) };
        for sent in open {
            let state = match sent.number.map(|number| forge.request(number)) {
                Some(Ok(request)) if !request.open && request.merged => ChangeRequestState::Merged,
                Some(Ok(request)) if !request.open => ChangeRequestState::Closed,
                Some(Err(ForgeError::Unavailable(_))) => break,
                _ => continue,
            };
            Records::of(install).change(&sent.branch, |record| record.state = state)?;
        }
        Ok(())
    }

    /// The address of a pushed change's pull request, and whether it is new. `None` on a host that
    /// is no known forge.
    pub fn open(
        &self,
        install: &Install,
        title: &str,
        prepared: &PreparedChangeRequest,
    ) -> Result<Option<(String, bool)>> {
        let settings = self.settings(install)?;
        let Some(hosted) = self.hosted(install, &settings).map_err(failed)? else {
            return Ok(None);
        };
        let (branch, base) = (&prepared.branch, prepared.base.as_deref().unwrap_or_default());
        let text =
            PullRequestText { branch, base, title, markdown: &team_markdown(&prepared.plan) };
        let unsent = |error: Error| {
            let help = format!("{} Then run the command again", error.fix());
            if let Some(url) = prepared.earlier.as_ref().and_then(|sent| sent.url.as_ref()) {
                let what = format!("{url} has the new commit, and still shows the old plan");
                return Error::caused(what, error, help + ".");
            }
            let help = format!("{help}, or open it at {}", hosted.page_to_open(branch, base));
            Error::caused("the branch is pushed, but no pull request was opened", error, help)
        };
        let (request, is_new) = self.send(&hosted, &text, &settings.reviewers).map_err(unsent)?;
        Records::of(install).change(branch, |record| {
            (record.number, record.url) = (Some(request.number), Some(request.url.clone()));
            record.described = true;
        })?;
        Ok(Some((request.url, is_new)))
    }

    /// The same for a branch that a workflow has pushed to `remote`, which is the repo of `team` or
    /// else the checkout's own.
    pub fn open_for_workflow(
        &self,
        team: Option<&Install>,
        remote: &str,
        text: &PullRequestText<'_>,
    ) -> Result<Option<String>> {
        let (variables, found) = (&self.machine.variables, Install::find(self.machine).ok());
        let remote = &teamai_core::repo::unaliased(remote, Some(&self.machine.cwd), self.machine);
        let (mut reviewers, mut teams) = (Vec::new(), None);
        if let Some(install) = team.or(found.as_ref()) {
            let settings = self.settings(install)?;
            teams = Some(self.hosted(install, &settings));
            reviewers.extend(settings.reviewers.into_iter().filter(|_| team.is_some()));
        }
        let hosted = match teams {
            Some(hosted) if team.is_some() => hosted,
            // The team's `provider` speaks for its own host alone, or its token would go elsewhere.
            Some(Ok(Some(teams))) if teams.also_serves(remote) => {
                Hosted::at(remote, Some(&teams.repo.kind.to_string().to_lowercase()), variables)
            }
            _ => Hosted::at(remote, None, variables),
        };
        let Some(hosted) = hosted.map_err(failed)? else { return Ok(None) };
        let (request, _) = self.send(&hosted, text, &reviewers).map_err(|error| {
            let (branch, page) = (text.branch, hosted.page_to_open(text.branch, text.base));
            let what =
                format!("{branch} is pushed, but its pull request was not opened or updated");
            let help = format!("{} Then resume the run, or open {page}", error.fix());
            Error::caused(what, error, help)
        })?;
        Ok(Some(request.url))
    }

    /// Those of the default branch, since a proposed change must not choose where the token is sent.
    fn settings(&self, install: &Install) -> Result<Settings> {
        let (repo, commit) = open_upstream(install, self.machine)?;
        let mut snapshot = repo.at(&commit)?;
        snapshot.files.retain(|file| file.path == "teamai.yaml");
        Ok(snapshot.team().settings)
    }

    fn hosted(&self, install: &Install, settings: &Settings) -> Result<Option<Hosted>, ForgeError> {
        let provider = install.config.provider.as_deref().or(settings.provider.as_deref());
        Hosted::at(&install.forge_address(self.machine), provider, &self.machine.variables)
    }

    /// The pull request, and whether it is new.
    fn send(
        &self,
        hosted: &Hosted,
        text: &PullRequestText<'_>,
        reviewers: &[String],
    ) -> Result<(PullRequestState, bool)> {
        let token = hosted.token(&self.machine.variables).map_err(|none| {
            let message = format!("there is no token for {}: {none}", hosted.repo.kind);
            Error::failed(message, none.help())
        })?;
        let forge = Forge::new(&hosted.repo, &token, self.info).map_err(failed)?;
        let gate = teamai_core::masking_gate(self.machine);
        let (title, body) = (gate.mask_page(text.title), gate.mask_page(text.markdown));
        let (request, is_new) =
            forge.propose(text.branch, text.base, &title, &body).map_err(failed)?;
        tracing::debug!(url = request.url, is_new, "pull request");
        if is_new && !reviewers.is_empty() {
            for (name, why) in forge.ask_reviews(request.number, reviewers) {
                (self.warn)(&format!("{name} was not asked to review: {why}"));
            }
        }
        Ok((request, is_new))
    }
}

fn failed(error: ForgeError) -> Error {
    let (message, help) = (error.to_string(), error.help().to_owned());
    Error::Failed { message, help, cause: Some(error.into()) }
}
