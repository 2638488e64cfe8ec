//! Says why an audience gains, loses or sees a change in a resource that was not itself edited.

use teamai_core::graph::{Verdict, definitions};
use teamai_schemas::{Axis, Body, Kind, Resource};

use super::received::{Filled, Item, Received};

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

/// Why an audience gains the item, or else loses it. `sides` are the base and the head.
pub(super) fn presence(item: &Item<'_>, gains: bool, sides: [&Received<'_>; 2]) -> Option<String> {
    let (with, without) = if gains { (sides[1], sides[0]) } else { (sides[0], sides[1]) };
    let say = |gain, loss| if gains { gain } else { loss };
    let Resource { address, namespace, .. } = item.resource;
    let verdict = match verdict_in(item.resource, without) {
        Ok(verdict) => verdict,
        Err(moved) => return moved.map(|path| format!("moved {} `{path}`", say("from", "to"))),
    };
    let namespace = Axis::of(address.kind()).zip(namespace.as_deref());
    Some(match (verdict, namespace.filter(|own| with.selection.namespaces.contains(own))) {
        _ if gains && without.holds(address) => "the base could not deliver it".to_owned(),
        (Verdict::Unreached, _) if !with.selection.filtered => {
            let widened = "no role or project narrows what they get any more";
            say(widened, "roles or projects now narrow what they get").to_owned()
        }
        (Verdict::Unreached, Some((_, name))) => {
            format!("they {} namespace `{name}`", say("gain", "lose"))
        }
        (Verdict::Unreached | Verdict::OtherTags, _) => "its tags changed".to_owned(),
        (Verdict::Replaced(other), _) => {
            let path = &without.side.team.resources[other].source.path;
            format!("`{path}` {} overrides it", say("no longer", "now"))
        }
        (Verdict::RecallOff, _) => format!("recall is turned {}", say("on", "off")),
        (Verdict::OtherRoles, _) => {
            format!("its `roles:` {} include them", say("now", "no longer"))
        }
        _ => format!("{}{}", say("refused until now: ", ""), without.refusal(address)?),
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
        _ if old.message() != new.message() || old.tool_filter() != new.tool_filter() => {
            return None;
        }
        _ if old.filled == new.filled => "`teamai.yaml` changes where it goes".to_owned(),
        _ if let (Filled::Rivals(was), Filled::Rivals(is)) = (&old.filled, &new.filled) => {
            let (rival, when) = match is.iter().find(|it| !was.contains(it)) {
                Some(rival) => (rival, "now"),
                None => (was.iter().find(|it| !is.contains(it))?, "no longer"),
            };
            format!("`{rival}` {when} stands in its way")
        }
        Body::Agent(agent) => format!("the alias `{}` changed", agent.model.as_ref()?),
        _ => "a variable that it uses changed".to_owned(),
    })
}
