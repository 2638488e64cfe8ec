//! Says why an audience gains, loses or sees a change in a resource that was not itself edited.

use teamai_core::graph::{Verdict, definitions};
use teamai_schemas::{Axis, Body, Kind, Resource};

use super::received::{Item, Received};

/// What became of `resource`'s file in another version. `Err` has the path that it moved to, if any.
fn verdict_in<'a>(resource: &Resource, other: &Received<'a>) -> Result<Verdict, Option<&'a str>> {
    let resources = &other.side.team.resources;
    let mut own = definitions(other.side.team, &resource.address);
    match own.clone().find(|&index| resources[index].source.path == resource.source.path) {
        Some(index) => Ok(other.selection.verdicts[index]),
        None => Err(own
            .find(|&index| resources[index].body == resource.body)
            .map(|index| resources[index].source.path.as_str())),
    }
}

fn active_namespace<'a>(resource: &'a Resource, received: &Received<'_>) -> Option<&'a str> {
    let (axis, name) = Axis::of(resource.address.kind()).zip(resource.namespace.as_deref())?;
    received.selection.namespaces.contains(&(axis, name)).then_some(name)
}

pub(super) fn gained(item: &Item<'_>, base: &Received<'_>, head: &Received<'_>) -> Option<String> {
    let resource = item.resource;
    let verdict = match verdict_in(resource, base) {
        Ok(verdict) => verdict,
        Err(moved) => return moved.map(|path| format!("moved from `{path}`")),
    };
    Some(match (verdict, active_namespace(resource, head)) {
        _ if base.holds(&resource.address) => "the base could not deliver it".to_owned(),
        (Verdict::Unreached, _) if !head.selection.filtered => {
            "no role or project narrows what they get any more".to_owned()
        }
        (Verdict::Unreached, Some(name)) => format!("they gain namespace `{name}`"),
        (Verdict::Unreached | Verdict::OtherTags, _) => "its tags changed".to_owned(),
        (Verdict::Replaced(other), _) => {
            format!("`{}` no longer overrides it", base.side.team.resources[other].source.path)
        }
        (Verdict::RecallOff, _) => "recall is turned on".to_owned(),
        (Verdict::OtherRoles, _) => "its `roles:` now include them".to_owned(),
        _ => format!("refused until now: {}", base.refusal(&resource.address)?),
    })
}

pub(super) fn lost(item: &Item<'_>, base: &Received<'_>, head: &Received<'_>) -> Option<String> {
    let resource = item.resource;
    let verdict = match verdict_in(resource, head) {
        Ok(verdict) => verdict,
        Err(moved) => return moved.map(|path| format!("moved to `{path}`")),
    };
    Some(match (verdict, active_namespace(resource, base)) {
        (Verdict::Unreached, _) if !base.selection.filtered => {
            "roles or projects now narrow what they get".to_owned()
        }
        (Verdict::Unreached, Some(name)) => format!("they lose namespace `{name}`"),
        (Verdict::Unreached | Verdict::OtherTags, _) => "its tags changed".to_owned(),
        (Verdict::Replaced(other), _) => {
            format!("`{}` now overrides it", head.side.team.resources[other].source.path)
        }
        (Verdict::RecallOff, _) => "recall is turned off".to_owned(),
        (Verdict::OtherRoles, _) => "its `roles:` no longer include them".to_owned(),
        _ => head.refusal(&resource.address)?,
    })
}

pub(super) fn changed(old: &Item<'_>, new: &Item<'_>, head: &Received<'_>) -> Option<String> {
    let (was, is) = (&old.resource.source.path, &new.resource.source.path);
    Some(match &new.resource.body {
        _ if new.resource.address.kind() == Kind::Instructions => return None,
        _ if was != is && old.resource.is_built_in() => format!("`{is}` replaces the built-in one"),
        _ if was != is && new.resource.is_built_in() => {
            format!("the built-in one takes the place of `{was}`")
        }
        body if *body != old.resource.body && new.resource.is_built_in() => {
            "`teamai.yaml` changes its text".to_owned()
        }
        _ if was != is => match verdict_in(old.resource, head) {
            Ok(Verdict::Replaced(_)) => format!("`{is}` now overrides `{was}`"),
            _ if new.resource.namespace.is_none() => format!("`{was}` no longer overrides `{is}`"),
            _ => format!("`{is}` takes the place of `{was}`"),
        },
        body if *body != old.resource.body => return None,
        _ if old.filled == new.filled => "`teamai.yaml` changes where it goes".to_owned(),
        Body::Agent(agent) => format!("the alias `{}` changed", agent.model.as_ref()?),
        _ => "a variable that it uses changed".to_owned(),
    })
}
