//! Binds each of the member's values to the resource and the place that it was given for.

use teamai_plans::Reason;
use teamai_schemas::{Kind, redact};

use super::consent::{Consent, hold};
use crate::graph::{DesiredState, Selection, Use, uses};
use crate::install::ValueOrigin;
use crate::plan::context::PlanContext;
use crate::plan::request::{PlanFilter, Request};

fn uses_at(context: &PlanContext<'_>, selection: &Selection<'_>) -> Vec<Use> {
    uses(selection, &|name| context.values().is_none_or(|values| values.own(name).is_some()))
}

impl Consent<'_> {
    pub(crate) fn adopt_uses(&mut self, selection: &Selection<'_>) {
        for it in uses_at(self.context, selection) {
            self.approved.set(&it.resource, &it.topic, &it.place);
        }
    }

    /// Holds each resource that would take a value where the member has not agreed to.
    pub(crate) fn bind_values(
        &mut self,
        selection: &Selection<'_>,
        desired: &mut DesiredState<'_>,
    ) {
        let (context, mut waiting) = (self.context, Vec::new());
        let approves = |it: &Request| it.joining || matches!(it.filter, PlanFilter::Waiting(_));
        for it in uses_at(context, selection) {
            let (address, before) = (&it.resource, self.approved.get(&it.resource, &it.topic));
            if before == Some(&it.place) {
                continue;
            }
            let is_given = before.is_none()
                && self.request.is_some_and(|r| r.given.as_ref() == Some(&it.topic));
            let agrees = self.agrees(address) || is_given;
            // Whether a value would move as things are.
            let (agrees, moves) = match desired.holds.of(address) {
                None => (agrees, is_at_stake(context, desired, &it)),
                Some(Reason::NeedsApproval) => (false, is_at_stake(context, desired, &it)),
                Some(Reason::Unavailable) => (agrees, false),
                Some(Reason::AutoApplyOff) => (agrees && self.request.is_some_and(approves), false),
                Some(_) => continue,
            };
            // A server's host is worth a line before the member has the value, too.
            if moves || (agrees && address.kind() == Kind::Mcp) {
                let was =
                    before.filter(|place| !place.is_empty() && address.kind() != Kind::Secret);
                let was = was.map(|place| format!(", instead of {place}")).unwrap_or_default();
                let when = if moves { "" } else { ", once it is delivered" };
                self.list(address, redact(&(it.words + &was + when)).into_owned(), !agrees);
            }
            if agrees {
                self.approved.set(address, &it.topic, &it.place);
            } else if moves {
                waiting.push(it.resource);
            }
        }
        waiting.iter().for_each(|address| hold(desired, address));
    }
}

fn is_at_stake(context: &PlanContext<'_>, desired: &DesiredState<'_>, it: &Use) -> bool {
    match it.resource.kind() {
        Kind::Mcp => desired.delivery.servers.iter().any(|(address, _)| *address == it.resource),
        // A value that was stored for this team is meant for its commands.
        Kind::Secret => context.values().is_none_or(|values| {
            let origin = values.origin(&it.topic);
            matches!(origin, Some(ValueOrigin::Global(_) | ValueOrigin::Environment))
        }),
        _ => true,
    }
}
