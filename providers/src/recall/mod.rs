//! The built-in recall agent, and the rule that says when to call it. Both join a team's resources
//! before selection, and from there take the road of any other.

use std::collections::BTreeSet;

use teamai_schemas::{
    Address, Agent, BUILT_IN_SOURCE, Body, Kind, RECALL, Resource, Rule, Settings, Source, Team,
};

use crate::{Facts, Output, ToolOutput, gates, provider};

const DESCRIPTION: &str = "Searches the team's skills, learnings, docs and rules, and returns a \
    short summary with file paths. Call it before changing code, troubleshooting or designing, \
    with the task in plain words.";
const DESCRIPTION_ZH: &str = "改代码、排查问题或做设计之前，先用它检索团队知识。";

/// One text for all tools, since those with and without subagents share files such as `AGENTS.md`.
const RULE: &str = "## Team knowledge\n\n\
    Before you change code, troubleshoot or design, give the task to the `teamai-recall` subagent \
    and wait for its answer. If you have no such subagent, run `teamai recall \"<3 to 6 keywords>\"` yourself and read the \
    files that fit. Once for each task is enough. Skip it for trivial edits, and if you are that \
    subagent.\n";
const RULE_ZH: &str = "\n改代码、排查问题或做设计之前，先检索团队知识。\n";

const KEYWORDS: &str = "Keep each in the language that\n   the task uses.";
const KEYWORDS_ZH: &str = "Keep both the English and the\n   \
    Chinese ones, since the team may write in either (中英文关键词都要保留).";

/// Adds both to a team that was read. Whether anyone receives them is for the selection to say.
pub fn add_recall(team: &mut Team) {
    let text = [RULE, if team.settings.english_only { "" } else { RULE_ZH }].concat();
    let rule = Rule {
        text: text.as_str().into(),
        body: text,
        description: Some("When to look up the team's knowledge".to_owned()),
        paths: Vec::new(),
        related: Vec::new(),
    };
    let agent = agent(&team.settings, false);
    for (kind, body) in [(Kind::Rule, Body::Rule(rule)), (Kind::Agent, Body::Agent(agent))] {
        let new = Resource {
            address: Address::new(kind, RECALL),
            identity: RECALL.to_owned(),
            namespace: None,
            source: Source::file(BUILT_IN_SOURCE),
            body,
        };
        let place = (team.resources)
            .binary_search_by(|old| (&old.address, &old.source).cmp(&(&new.address, &new.source)));
        if let Err(at) = place {
            team.resources.insert(at, new);
        }
    }
}

/// It names no absolute path, since a project may commit its copy.
pub(crate) fn agent(settings: &Settings, in_project: bool) -> Agent {
    let codebase = match in_project {
        true => format!("`{}/codebase.md`, from the project's root folder", settings.docs_dir),
        false => format!("`~/{}/codebase.md`", settings.docs_dir),
    };
    let (description, keywords) = match settings.english_only {
        true => (DESCRIPTION.to_owned(), KEYWORDS),
        false => (format!("{DESCRIPTION} {DESCRIPTION_ZH}"), KEYWORDS_ZH),
    };
    let text = include_str!("agent.md").replace("\r\n", "\n").replace("{keywords}", keywords);
    Agent {
        description,
        instructions: text.replace("{codebase}", &codebase),
        model: None,
        tools: Some(["Bash", "Read", "Grep", "Glob"].map(str::to_owned).into()),
        targets: None,
        extras: Default::default(),
        legacy: None,
    }
}

/// Takes its own copy of the rule from each tool that would load a second one: from the user scope,
/// or from a file that is written for another tool.
pub(crate) fn load_rule_once(
    shares: &mut [ToolOutput],
    in_user_scope: &BTreeSet<String>,
    facts: &Facts<'_>,
) {
    let rule = Address::new(Kind::Rule, RECALL);
    let own = |output: &Output| output.claims.iter().position(|claim| claim.resource == rule);
    let holders = |shares: &[ToolOutput]| -> Vec<(usize, usize)> {
        shares.iter().enumerate().filter_map(|(at, s)| Some((at, own(&s.output)?))).collect()
    };
    for (at, claim) in holders(shares) {
        let ToolOutput { tools, output } = &mut shares[at];
        // Cursor reads the member's rules only in projects under the home.
        let reads_home = tools[0] != "cursor" || facts.root().starts_with(facts.home);
        // Teammates may need a copy that the project has committed.
        if in_user_scope.contains(tools[0])
            && reads_home
            && !facts.files.tracked(&output.claims[claim].place.path)
        {
            output.claims.remove(claim);
            output.lack(&rule, "already loads it from your user scope");
            output.notices.last_mut().into_iter().for_each(|it| it.tools.push(tools[0].to_owned()));
        }
    }
    let holders = holders(shares);
    for &(at, claim) in &holders {
        let Some(tool) = provider(shares[at].tools[0]) else { continue };
        let also_read = gates::other_rules(tool, &rule, facts);
        let mut all = holders.iter().map(|&(at, claim)| &shares[at].output.claims[claim]);
        let other = all.find(|it| also_read.iter().any(|read| it.place.path.starts_with(read)));
        if let Some(other) = other.cloned() {
            shares[at].output.claims[claim] = other;
        }
    }
}
