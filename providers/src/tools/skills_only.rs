//! Tools of which nothing is known but where they keep skills.

use super::prelude::*;

pub(super) const fn named(id: &'static str, name: &'static str, home: &'static str) -> Provider {
    Provider { events: &[], ..Provider::new(id, name, home, layout) }
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    Layout::skills_only(&facts.under(tool.usual_home), "gets only skills from teamai")
}
