//! Tools of which nothing is known but where they keep skills.

use super::prelude::*;

pub(super) const fn named(id: &'static str, name: &'static str, home: &'static str) -> Provider {
    Provider { events: &[], ..Provider::new(id, name, home, layout) }
}

fn layout(tool: &Provider, facts: &Facts<'_>) -> Layout {
    Layout::skills_only(&facts.under(tool.usual_home), "gets only skills from teamai")
}

/// It is listed so that a plan can say that it gets nothing.
pub(super) const AIDER: Provider = Provider {
    layout: |_, facts| Layout {
        skills: Err("reads no skills"),
        ..Layout::skills_only(facts.home, UNKNOWN)
    },
    ..named("aider", "Aider", ".aider")
};
