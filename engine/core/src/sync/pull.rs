//! Plans the delivery of a team commit: that of the install, and of a user scope that it inherits from.

use std::collections::BTreeSet;

use teamai_base::words::suggestion;
use teamai_base::{Error, Machine, Result};
use teamai_plans::Target;
use teamai_schemas::Settings;

use super::Planner;
use super::prepared::PreparedPlan;
use crate::install::Install;
use crate::plan::{Observer, PlanContext, PlanFilter, Request, SharedBytes, Step, ids};

impl Planner<'_> {
    /// What it would take to bring this machine to the team's commit.
    pub(crate) fn plan(&self, request: &Request) -> Result<PreparedPlan> {
        let user = self.install.inherited(self.machine)?;
        let inherited = user.filter(|_| request.filter == PlanFilter::Everything).map(|user| {
            let request = Request {
                filter: PlanFilter::Inherited,
                joining: false,
                commit: request.inherited_commit.clone(),
                ..request.clone()
            };
            self.plan_scope(&user, &request, None)
        });
        let inherited = inherited.transpose()?;
        let mut install = self.install.clone();
        if let PlanFilter::Recall { enabled } = request.filter {
            install.config.recall_enabled = Some(enabled);
        }
        let mut prepared = self.plan_scope(&install, request, inherited.as_ref())?;
        if let Some(user) = inherited {
            prepared.inherit(user);
        }
        for address in &request.replace {
            let steps =
                || prepared.parts.iter().flat_map(|part| &part.steps).filter_map(Step::desired);
            if !steps().any(|record| record.resource == *address) {
                let names = BTreeSet::from_iter(steps().map(|record| record.resource.to_string()));
                let near = suggestion(&address.to_string(), names.iter().map(String::as_str));
                let help = near.unwrap_or_else(|| format!("`teamai why {address}` says more."));
                let message =
                    format!("{address} is not delivered here, so there is nothing to replace");
                return Err(Error::failed(message, help));
            }
        }
        prepared.plan.notices.extend_from_slice(self.notices);
        prepared.bind_approvals();
        self.add_effects(&mut prepared, request).map(|()| prepared)
    }
}

/// What a plan is for, as yet with no tools. A `team` with no name goes by its repo's.
pub(super) fn target(machine: &Machine, install: &Install, team: &str) -> Target {
    Target {
        team: if team.is_empty() { install.remote.name() } else { team }.to_owned(),
        scope: install.scope_name().to_owned(),
        root: install.workspace.as_ref().map_or(&machine.home, |it| &it.root).clone(),
        ..Target::default()
    }
}

/// A command about MCP servers reports a broken config even where it has nothing to change.
pub(super) fn check_server_files(
    context: &PlanContext<'_>,
    settings: &Settings,
    observer: &mut Observer,
) {
    let providers = context.served_tools(settings);
    let ids = ids(&providers);
    let facts = context.facts(settings, &ids);
    for (path, format) in providers.iter().filter_map(|tool| tool.server_file(&facts)) {
        let path = context.real_root(&path.into());
        if let Err(problem) = SharedBytes::take(&path).and_then(|it| it.values(&path, format, &[]))
        {
            observer.problems.entry(path.to_path_buf()).or_insert(*problem);
        }
    }
}
