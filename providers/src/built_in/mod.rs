//! The resources that come with teamai: the recall agent, the rule that says when to call it, and
//! the `teams` skill. They join a team's resources before selection, and are then like any other.

use teamai_schemas::{
    Address, Agent, BUILT_IN_SOURCE, BlobId, Body, Kind, RECALL, Resource, Rule, Settings, Skill,
    SkillFile, Source, Team,
};

use crate::shapes::agent::plain_agent;
use crate::shapes::rule::plain_rule;
use crate::{Delivery, Facts, Output, ToolOutput, gates, provider};

const TEAMS: &str = "teams";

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

/// Adds them to a team that was read. Whether anyone receives them is for the selection to say.
pub fn add_built_ins(team: &mut Team) {
    let text = [RULE, if team.settings.english_only { "" } else { RULE_ZH }].concat();
    let description = Some("When to look up the team's knowledge".to_owned());
    let rule = Rule { description, ..plain_rule(text) };
    insert(team, Address::new(Kind::Rule, RECALL), Body::Rule(rule));
    let agent = recall_agent(&team.settings, false);
    insert(team, Address::new(Kind::Agent, RECALL), Body::Agent(agent));
    // A skill or a command that the team has under this name keeps it, broken or not.
    let own = [Kind::Skill, Kind::Command].map(|kind| Address::new(kind, TEAMS));
    let has_own = team.resources.iter().any(|resource| own.contains(&resource.address));
    if let (true, Some(skill)) = (team.settings.crews && !has_own, teams_skill()) {
        insert(team, Address::new(Kind::Skill, TEAMS), Body::Skill(skill));
    }
}

/// Keeps the resources in order, and adds nothing twice.
fn insert(team: &mut Team, address: Address, body: Body) {
    let (identity, source) = (address.name().to_owned(), Source::file(BUILT_IN_SOURCE));
    let order = |old: &Resource| (&old.address, &old.source).cmp(&(&address, &source));
    if let Err(at) = team.resources.binary_search_by(order) {
        team.resources.insert(at, Resource { address, identity, namespace: None, source, body });
    }
}

/// The skill through which `/teams` starts a crew. No repo holds its file, so the text is all there
/// is, and the blob's id names nothing.
fn teams_skill() -> Option<Skill> {
    let text = include_str!("teams.md").replace("\r\n", "\n");
    let description = text.lines().find_map(|line| line.strip_prefix("description: "))?.to_owned();
    let blob = BlobId::new(&[0; 20])?;
    let file = SkillFile { path: "SKILL.md".to_owned(), blob, executable: false, runs_code: false };
    Some(Skill { description, files: vec![file], repaired: Some(text.into()), ..Skill::default() })
}

/// The recall agent. It names no absolute path, since a project may commit its copy.
pub(crate) fn recall_agent(settings: &Settings, in_project: bool) -> Agent {
    let codebase = match in_project {
        true => format!("`{}/codebase.md`, from the project's root folder", settings.docs_dir),
        false => format!("`~/{}/codebase.md`", settings.docs_dir),
    };
    let (description, keywords) = match settings.english_only {
        true => (DESCRIPTION.to_owned(), KEYWORDS),
        false => (format!("{DESCRIPTION} {DESCRIPTION_ZH}"), KEYWORDS_ZH),
    };
    let text = include_str!("recall.md").replace("\r\n", "\n").replace("{keywords}", keywords);
    let tools = Some(["Bash", "Read", "Grep", "Glob"].map(str::to_owned).into());
    Agent { tools, ..plain_agent(description, text.replace("{codebase}", &codebase)) }
}

/// Takes its own copy of the rule from each tool that would load a second one: from the user scope,
/// or from a file that is written for another tool.
pub(crate) fn load_rule_once(outputs: &mut [ToolOutput], all: &Delivery<'_>, facts: &Facts<'_>) {
    let rule = Address::new(Kind::Rule, RECALL);
    let own = |output: &Output| output.claims.iter().position(|claim| claim.resource == rule);
    let holders = |outputs: &[ToolOutput]| -> Vec<(usize, usize)> {
        outputs.iter().enumerate().filter_map(|(at, s)| Some((at, own(&s.output)?))).collect()
    };
    for (at, claim) in holders(outputs) {
        let ToolOutput { tools, output } = &mut outputs[at];
        // Cursor reads the member's rules only in projects under the home.
        let reads_home = tools[0] != "cursor" || facts.root().starts_with(facts.home);
        // Teammates may need a copy that the project has committed.
        let is_tracked = || facts.files.tracked(&output.claims[claim].place.path);
        if all.recall_in_user_scope.contains(tools[0]) && reads_home && !is_tracked() {
            output.claims.remove(claim);
            output.lack(&rule, "already loads it from your user scope");
            output.notices.last_mut().into_iter().for_each(|it| it.tools.push(tools[0].to_owned()));
        }
    }
    let holders = holders(outputs);
    for &(at, claim) in &holders {
        let Some(tool) = provider(outputs[at].tools[0]) else { continue };
        let also_read = gates::other_rules(tool, &rule, facts);
        let mut all = holders.iter().map(|&(at, claim)| &outputs[at].output.claims[claim]);
        let other = all.find(|it| also_read.iter().any(|read| it.place.path.starts_with(read)));
        if let Some(other) = other.cloned() {
            outputs[at].output.claims[claim] = other;
        }
    }
}
