//! The walk over a delivery that asks each served tool what it should hold.

mod hooks;
mod overlaps;
mod permissions;
mod rules;
mod servers;
pub(crate) mod skills;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_plans::Content;
use teamai_schemas::{Address, Body, Kind, Skill};

use self::skills::{SkillFolder, choose};
use crate::gates::managed;
use crate::layout::{Layout, Rules};
use crate::shapes::agent::AgentCopy;
use crate::shapes::command;
use crate::shapes::rule::RuleFile;
use crate::tools::MADE_BY_TEAMAI;
use crate::{Delivery, Facts, Output, Provider, Support, ToolOutput, built_in, provider};

/// The layout of each served tool, beside all the others.
fn layouts(facts: &Facts<'_>) -> Vec<(&'static Provider, Layout)> {
    let served = facts.tools.iter().filter_map(|id| provider(id));
    let mut layouts: Vec<_> = served.map(|tool| (tool, tool.team_layout(facts))).collect();
    let written: Vec<PathBuf> = (layouts.iter())
        .filter_map(|(_, layout)| match &layout.rules {
            Ok(Rules::Blocks(file)) => Some(file.clone()),
            _ => None,
        })
        .collect();
    for (_, layout) in &mut layouts {
        if let Ok(Rules::SessionStart(Some(file))) = &layout.rules
            && written.contains(file)
        {
            layout.rules = Ok(Rules::Blocks(file.clone()));
        }
    }
    layouts
}

fn chosen(
    layouts: &[(&'static Provider, Layout)],
    staying: &[PathBuf],
    facts: &Facts<'_>,
) -> Vec<SkillFolder> {
    let readers =
        layouts.iter().filter_map(|(tool, own)| Some((tool.id(), own.skills.as_ref().ok()?)));
    choose(&readers.collect::<Vec<_>>(), staying, facts)
}

/// The folders that get the skills, for all served tools.
pub fn skill_folders(facts: &Facts<'_>) -> Vec<SkillFolder> {
    chosen(&layouts(facts), &[], facts)
}

/// The folders from which a tool loads skills, rules and agents, the member's own among them.
pub fn folders(provider: &Provider, facts: &Facts<'_>) -> Vec<(Kind, Arc<Path>)> {
    let Layout { skills, rules, agents, .. } = provider.team_layout(facts);
    let skills = skills.into_iter().flat_map(|skills| [skills.own].into_iter().chain(skills.also));
    let rules = if let Ok(Rules::Folder(folder, _)) = rules { Some(folder) } else { None };
    (skills.map(|folder| (Kind::Skill, folder.into())))
        .chain(rules.map(|folder| (Kind::Rule, folder)))
        .chain(agents.map(|folder| (Kind::Agent, folder)))
        .collect()
}

/// Whether a file in the tool's rules folder has the team's own form.
pub fn takes_plain_rules(provider: &Provider, facts: &Facts<'_>) -> bool {
    use RuleFile::{Flat, Unscoped, Verbatim};
    matches!(provider.team_layout(facts).rules, Ok(Rules::Folder(_, Verbatim | Flat | Unscoped)))
}

/// Everything that the served tools should hold.
pub fn deliver(delivery: &Delivery<'_>, facts: &Facts<'_>) -> Vec<ToolOutput> {
    let layouts = layouts(facts);
    let mut outputs = Vec::new();
    let mut skills: BTreeMap<&[PathBuf], Vec<_>> = BTreeMap::new();
    for (address, body) in delivery.bodies() {
        if let Body::Skill(skill) = body {
            skills.entry(facts.files.staying_copies(address)).or_default().push((address, skill));
        }
    }
    for (staying, skills) in skills {
        for folder in chosen(&layouts, staying, facts) {
            let (path, mut output) = (Arc::from(folder.path), Output::default());
            for (address, skill) in &skills {
                claim_skill(address, skill, &path, &mut output);
            }
            outputs.push(ToolOutput { tools: folder.tools, output });
        }
    }
    for (tool, layout) in &layouts {
        outputs.push(ToolOutput {
            tools: vec![tool.id()],
            output: claims(tool, layout, delivery, facts),
        });
    }
    if delivery.bodies().any(|(address, _)| address.is_recall()) {
        built_in::load_rule_once(&mut outputs, &delivery.recall_in_user_scope, facts);
    }
    overlaps::hidden_files(&mut outputs, facts);
    overlaps::uninvited_readers(&mut outputs, &layouts, delivery, facts);
    for (tool, _) in &layouts {
        outputs.extend(managed::notices(tool, &outputs, facts));
    }
    let mut output = team_claims(delivery, facts);
    crate::shell::claim(delivery, facts, &mut output);
    mark_shared_home(&outputs, facts, &mut output);
    outputs.push(ToolOutput { tools: Vec::new(), output });
    outputs
}

/// All that one tool should hold, but its skills.
fn claims(
    provider: &Provider,
    layout: &Layout,
    delivery: &Delivery<'_>,
    facts: &Facts<'_>,
) -> Output {
    let mut out = Output::default();
    for resource in &delivery.resources {
        let address = &resource.address;
        match (&resource.body, layout) {
            (Body::Rule(rule), Layout { rules: Ok(rules), .. }) => {
                rules::claim(address, rule, rules, provider.id(), facts, &mut out);
            }
            (Body::Command(own), _) => {
                command::claim(
                    address,
                    own,
                    &(provider.commands)(provider, facts),
                    delivery,
                    &mut out,
                );
            }
            (Body::Agent(agent), _) if !provider.is_among(&agent.targets) => {}
            (Body::Agent(agent), Layout { agents: Ok(place), .. }) => {
                // Where the docs are depends on the scope.
                let in_project = facts.project().is_some();
                let own = resource
                    .is_built_in()
                    .then(|| built_in::recall_agent(facts.settings, in_project));
                let agent = own.as_ref().unwrap_or(agent);
                let copy =
                    AgentCopy::new(address.name(), agent, &delivery.models, provider.id, facts);
                copy.claim(address, provider.agent, place, &mut out);
            }
            (Body::Skill(_), Layout { skills: Err(why), .. })
            | (Body::Rule(_), Layout { rules: Err(why), .. })
            | (Body::Agent(_), Layout { agents: Err(why), .. }) => out.lack(address, why),
            _ => {}
        }
    }
    for (address, text) in &delivery.instructions {
        rules::claim_instructions(address, text, layout, provider.id(), facts, &mut out);
    }
    servers::claim(provider, layout, delivery, facts, &mut out);
    let denies = permissions::claim(provider, layout, delivery, facts, &mut out);
    hooks::claim(provider, layout, delivery, &denies, facts, &mut out);
    (provider.finish)(provider, layout, facts, &mut out);
    for notice in &mut out.notices {
        notice.tools.push(provider.id().to_owned());
    }
    out
}

/// Docs, team scripts and workflows.
fn team_claims(delivery: &Delivery<'_>, facts: &Facts<'_>) -> Output {
    let docs: Arc<Path> = facts.under(&facts.settings.docs_dir).into();
    let scripts: Arc<Path> = facts.home.join(".teamai").join("team-scripts").into();
    let mut out = Output::default();
    for (address, body) in delivery.bodies() {
        match body {
            Body::Doc(doc) => {
                let content = Content::Blob { id: doc.blob, executable: doc.executable };
                out.file(address, &docs, &doc.path, content);
            }
            &Body::Script { blob, executable } => {
                out.file(address, &scripts, address.name(), Content::Blob { id: blob, executable });
            }
            Body::Workflow(workflow) => {
                // Each has its own copy of its prompts, so that it is held or undone as a whole.
                let (folder, name) = (crate::applied::workflows(facts.data).into(), address.name());
                let mut put =
                    |path: String, text| out.file(address, &folder, &path, Content::text(text));
                put(format!("{name}/{name}.yaml"), &workflow.text);
                for (path, text) in &workflow.prompts {
                    put(format!("{name}/prompts/{path}"), text);
                }
            }
            _ => {}
        }
    }
    out
}

/// `~/.agents` is the home of the generic tool. If teamai creates it for others, a file there says
/// so, or that tool would look installed from then on.
fn mark_shared_home(outputs: &[ToolOutput], facts: &Facts<'_>, out: &mut Output) {
    let folder = facts.home.join(".agents");
    let mut claims = outputs.iter().flat_map(|one| &one.output.claims);
    if (!facts.files.exists(&folder) || facts.files.exists(&folder.join(MADE_BY_TEAMAI)))
        && claims.any(|claim| claim.root.starts_with(&folder))
    {
        let text = "teamai created this folder for tools that share it.\n\
                    Delete this file to have it served as the tool `agents` too.\n";
        let own = Support::SharedHome.address();
        out.file(&own, &folder.into(), MADE_BY_TEAMAI, Content::text(text));
    }
}

fn claim_skill(address: &Address, skill: &Skill, folder: &Arc<Path>, out: &mut Output) {
    for file in &skill.files {
        let content = match &skill.repaired {
            Some(text) if file.path == "SKILL.md" => Content::text(text),
            _ => Content::Blob { id: file.blob, executable: file.executable },
        };
        out.file(address, folder, &[address.name(), &file.path].join("/"), content);
    }
}
