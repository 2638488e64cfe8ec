//! The files of one copy of a skill, and what a tool loses of it.

use std::path::Path;
use std::sync::Arc;

use teamai_plans::Content;
use teamai_schemas::{Address, Body, CODEX_POLICY, Skill, listed};

use crate::facts::family;
use crate::{Delivery, Output, Provider, Relink};

/// `has_codex` says whether Codex reads the folder.
pub(super) fn claim(
    address: &Address,
    skill: &Skill,
    folder: &Arc<Path>,
    (links, has_codex): (&Relink, bool),
    out: &mut Output,
) {
    let policy = skill.codex_policy.as_deref().filter(|_| has_codex);
    let own = skill.files.iter().filter(|file| policy.is_none() || file.path != CODEX_POLICY);
    let own = own.map(|file| match &skill.repaired {
        Some(text) if file.path == "SKILL.md" => (&*file.path, Content::text(&links.text(text))),
        _ => (&*file.path, Content::Blob { id: file.blob, executable: file.executable }),
    });
    for (path, content) in own.chain(policy.map(|text| (CODEX_POLICY, Content::text(text)))) {
        out.file(address, folder, &[address.name(), path].join("/"), content);
    }
}

/// About how many bytes Codex has for its list of skills: 2% of a usual model's context.
const CODEX_SKILL_LIST: usize = 21_000;

/// Whether the tool's list is too short. Each line has a name twice, a description and some words.
pub(super) fn is_crowded(tool: &Provider, delivery: &Delivery<'_>) -> bool {
    let line = |(address, body): (&Address, &Body)| match body {
        Body::Skill(skill) if !skill.is_manual => {
            2 * address.name().len() + skill.description.len() + 26
        }
        _ => 0,
    };
    family(tool.id) == "codex" && delivery.bodies().map(line).sum::<usize>() > CODEX_SKILL_LIST
}

/// Names what is lost of a skill in the tool.
pub(super) fn note(
    tool: &Provider,
    address: &Address,
    skill: &Skill,
    is_crowded: bool,
    out: &mut Output,
) {
    if is_crowded && !skill.is_manual {
        out.note(address, "has too little room to list this many skills, so it cuts descriptions, and then leaves skills out");
    }
    if skill.is_manual && !crate::loading::hides_manual(tool, skill) {
        out.note(address, "ignores `disable-model-invocation`, so the agent can start it too");
    }
    if !skill.claude_only.is_empty() && family(tool.id) != "claude" {
        let what = listed(skill.claude_only.iter().map(|it| (*it).to_owned()));
        out.note(address, format!("is not known to act on {what} in a skill, as Claude Code does"));
    }
}
