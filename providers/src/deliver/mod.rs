//! The walk over a delivery that asks each served tool what it should hold.

mod hooks;
mod overlaps;
mod permissions;
mod rules;
mod servers;
mod skill_files;
pub(crate) mod skills;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_plans::Content;
use teamai_schemas::{Address, Body, Kind, Resource};

use self::skills::{SkillFolder, choose};
use crate::facts::family;
use crate::gates::managed::Policy;
use crate::layout::{Layout, RulePlace, SkillDirs};
use crate::shapes::agent::AgentCopy;
use crate::shapes::frontmatter::ending_in_newline;
use crate::shapes::rule::{RuleFile, plain_rule};
use crate::tools::MADE_BY_TEAMAI;
use crate::{
    Delivery, Facts, Links, Output, Provider, Relink, Support, ToolOutput, built_in, provider,
};

/// A served tool, with its layout.
type Served = (&'static Provider, Layout);

/// One served tool, with all that its claims are made from.
#[derive(Clone, Copy)]
struct Recipient<'a> {
    provider: &'a Provider,
    layout: &'a Layout,
    delivery: &'a Delivery<'a>,
    facts: &'a Facts<'a>,
}

/// The layout of each served tool, beside all the others.
fn layouts(facts: &Facts<'_>) -> Vec<Served> {
    let served = facts.tools.iter().filter_map(|id| provider(id));
    let mut layouts: Vec<_> = served.map(|tool| (tool, tool.team_layout(facts))).collect();
    for at in 0..layouts.len() {
        let Ok(RulePlace::SessionStart(Some(file))) = &layouts[at].1.rules else { continue };
        let writes =
            |(_, other): &Served| matches!(&other.rules, Ok(RulePlace::Blocks(it)) if it == file);
        if layouts.iter().any(writes) {
            layouts[at].1.rules = Ok(RulePlace::Blocks(file.clone()));
        }
    }
    layouts
}

/// The folders that get the skills, for all served tools.
pub fn skill_folders(facts: &Facts<'_>) -> Vec<SkillFolder> {
    choose(&layouts(facts), &[], facts)
}

/// How the links of one copy of a resource are rewritten. `folder` is where the tool takes them to start.
pub fn relink(links: &Links, of: &Address, folder: &Path, facts: &Facts<'_>) -> Relink {
    links.from(of, folder, || Some(skill_folders(facts).into_iter().next()?.path), facts)
}

/// The folders from which a tool loads skills, rules and agents, the member's own among them.
pub fn folders(provider: &Provider, facts: &Facts<'_>) -> Vec<(Kind, Arc<Path>)> {
    let Layout { skills, rules, agents, .. } = provider.team_layout(facts);
    let rules = if let Ok(RulePlace::Folder(folder, _)) = rules { Some(folder) } else { None };
    (skills.into_iter().flat_map(SkillDirs::folders).map(|folder| (Kind::Skill, folder.into())))
        .chain(rules.map(|folder| (Kind::Rule, folder)))
        .chain(agents.map(|folder| (Kind::Agent, folder)))
        .collect()
}

/// Whether a file in the tool's rules folder has the team's own form.
pub fn takes_plain_rules(provider: &Provider, facts: &Facts<'_>) -> bool {
    use RuleFile::{Flat, Unscoped, Verbatim};
    let rules = provider.team_layout(facts).rules;
    matches!(rules, Ok(RulePlace::Folder(_, Verbatim | Flat | Unscoped)))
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
        for folder in choose(&layouts, staying, facts) {
            let (path, mut output) = (Arc::<Path>::from(folder.path), Output::default());
            let has_codex =
                folder.tools.iter().chain(&folder.also_seen_by).any(|id| family(id) == "codex");
            for (address, skill) in &skills {
                let links = relink(&delivery.links, address, &path.join(address.name()), facts);
                skill_files::claim(address, skill, &path, (&links, has_codex), &mut output);
            }
            outputs.push(ToolOutput { tools: folder.tools, output });
        }
    }
    for (provider, layout) in &layouts {
        outputs.push(claims(Recipient { provider, layout, delivery, facts }).for_tool(provider.id));
    }
    if delivery.bodies().any(|(address, _)| address.is_recall()) {
        built_in::load_rule_once(&mut outputs, delivery, facts);
    }
    overlaps::hidden_files(&mut outputs, facts);
    for (provider, layout) in &layouts {
        overlaps::uninvited_reader(Recipient { provider, layout, delivery, facts }, &mut outputs);
    }
    for (tool, _) in &layouts {
        outputs.extend(Policy::of(tool, facts).notices(&outputs, facts));
    }
    let mut output = team_claims(delivery, facts);
    crate::shell::claim(delivery, facts, &mut output);
    mark_shared_home(&outputs, facts, &mut output);
    outputs.push(ToolOutput { tools: Vec::new(), output });
    outputs
}

/// All that one tool should hold, but its skills.
fn claims(to: Recipient<'_>) -> Output {
    let Recipient { provider, layout, delivery, facts } = to;
    let mut out = Output::default();
    let is_crowded = skill_files::is_crowded(provider, delivery);
    for resource @ Resource { address, body, .. } in &delivery.resources {
        // A prompt is run from the project, wherever its file is.
        let folder = || {
            if address.kind() == Kind::Rule {
                rules::folder_of(to, address)
            } else {
                facts.root().into()
            }
        };
        let is_text = matches!(body, Body::Rule(_) | Body::Agent(_) | Body::Command(_));
        let body = match is_text && delivery.links.has(address) {
            true => relink(&delivery.links, address, &folder(), facts).body(body),
            false => Cow::Borrowed(body),
        };
        match (&*body, layout) {
            (Body::Rule(rule), _) => rules::claim(to, address, rule, &mut out),
            (Body::Command(own), _) => match (provider.commands)(provider, facts) {
                Ok(commands) => commands.claim(address, own, delivery, &mut out),
                Err(why) => out.lack(address, why),
            },
            (Body::Agent(agent), _) if !provider.is_among(&agent.targets) => {}
            (Body::Agent(agent), Layout { agents: Ok(place), .. }) => {
                // Where the docs are depends on the scope.
                let recall = || built_in::recall_agent(facts.settings, facts.project().is_some());
                let agent = if resource.is_built_in() { &recall() } else { agent };
                let mut copy =
                    AgentCopy::new(address.name(), agent, &delivery.models, provider.id, facts);
                match (provider.agent)(&mut copy) {
                    Ok(form) => copy.claim(address, form, place, &mut out),
                    Err(why) => out.skip(address, why),
                }
            }
            (Body::Skill(_), Layout { skills: Err(why), .. })
            | (Body::Agent(_), Layout { agents: Err(why), .. }) => out.lack(address, why),
            (Body::Skill(skill), _) => {
                skill_files::note(provider, address, skill, is_crowded, &mut out)
            }
            _ => {}
        }
    }
    for (address, text) in &delivery.instructions {
        let folder = layout.instructions.as_deref().and_then(Path::parent).map(Path::to_owned);
        let folder = folder.unwrap_or_else(|| rules::folder_of(to, address));
        let text = &*relink(&delivery.links, address, &folder, facts).text(text);
        match &layout.instructions {
            Some(file) => rules::claim_block(address, text, file, facts, &mut out),
            None => rules::claim(to, address, &plain_rule(ending_in_newline(text)), &mut out),
        }
    }
    servers::claim(to, &mut out);
    let guards = permissions::claim(to, &mut out);
    hooks::claim(to, guards, &mut out);
    (provider.finish)(provider, layout, facts, &mut out);
    out
}

/// Docs, team scripts and workflows.
fn team_claims(delivery: &Delivery<'_>, facts: &Facts<'_>) -> Output {
    let docs: Arc<Path> = facts.under(&facts.settings.docs_dir).into();
    let scripts: Arc<Path> = facts.home.join(".teamai").join("team-scripts").into();
    let mut out = Output::default();
    for address in
        delivery.bodies().map(|it| it.0).chain(delivery.instructions.iter().map(|it| &it.0))
    {
        for target in delivery.links.lost(address) {
            let why = "only links to a doc, skill or team script that the member gets are kept";
            out.note(address, format!("its link to {target} may lead nowhere: {why}"));
        }
    }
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
                let text = Content::text(&workflow.text);
                out.file(address, &folder, &format!("{name}/{name}.yaml"), text);
                for (path, text) in &workflow.prompts {
                    let path = format!("{name}/prompts/{path}");
                    out.file(address, &folder, &path, Content::text(text));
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
