//! The walk over a delivery that asks each served tool what it should hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use teamai_documents::Format;
use teamai_plans::Content;
use teamai_schemas::{Address, Body, Kind, Skill};

use crate::layout::{Layout, Rules};
use crate::output::Shared;
use crate::provider::is_for;
use crate::shapes::server::{Launcher, with_values};
use crate::shapes::{agent, command, hook, retired, rule};
use crate::sharing::{SkillFolder, choose};
use crate::tools::MADE_BY_TEAMAI;
use crate::{Delivery, Facts, Output, Provider, Support, overlaps, permissions, provider, recall};

/// What these tools should hold. With no tools, what belongs to none.
#[derive(Debug)]
pub struct ToolOutput {
    pub tools: Vec<&'static str>,
    pub output: Output,
}

fn layout(provider: &dyn Provider, facts: &Facts<'_>) -> Layout {
    let layout = provider.layout(facts);
    match facts.settings.tool_paths.as_ref().and_then(|table| table.get(provider.id())) {
        Some(paths) => {
            layout.with_paths(paths, facts, provider.usual_home(), &provider.home(facts))
        }
        None => layout,
    }
}

/// The layout of each served tool, beside all the others.
fn layouts(facts: &Facts<'_>) -> Vec<(&'static dyn Provider, Layout)> {
    let served = facts.tools.iter().filter_map(|id| provider(id));
    let mut layouts: Vec<_> = served.map(|tool| (tool, layout(tool, facts))).collect();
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
    layouts: &[(&'static dyn Provider, Layout)],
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
pub fn folders(provider: &dyn Provider, facts: &Facts<'_>) -> Vec<(Kind, Arc<Path>)> {
    let Layout { skills, rules, agents, .. } = layout(provider, facts);
    let skills = skills.into_iter().flat_map(|skills| [skills.own].into_iter().chain(skills.also));
    let rules = if let Ok(Rules::Folder(folder, _)) = rules { Some(folder) } else { None };
    (skills.map(|folder| (Kind::Skill, folder.into())))
        .chain(rules.map(|folder| (Kind::Rule, folder)))
        .chain(agents.map(|folder| (Kind::Agent, folder)))
        .collect()
}

/// Whether a file in the tool's rules folder has the team's own form.
pub fn takes_plain_rules(provider: &dyn Provider, facts: &Facts<'_>) -> bool {
    use rule::RuleFile::{Flat, Unscoped, Verbatim};
    matches!(layout(provider, facts).rules, Ok(Rules::Folder(_, Verbatim | Flat | Unscoped)))
}

/// The file in which a tool keeps its MCP servers.
pub fn server_file(provider: &dyn Provider, facts: &Facts<'_>) -> Option<(PathBuf, Format)> {
    let servers = layout(provider, facts).servers.ok()?;
    Some((servers.path, servers.document.format))
}

/// Everything that the served tools should hold.
pub fn deliver(delivery: &Delivery<'_>, facts: &Facts<'_>) -> Vec<ToolOutput> {
    let layouts = layouts(facts);
    let mut shares = Vec::new();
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
            shares.push(ToolOutput { tools: folder.tools, output });
        }
    }
    for (tool, layout) in &layouts {
        shares.push(ToolOutput {
            tools: vec![tool.id()],
            output: claims(*tool, layout, delivery, facts),
        });
    }
    if delivery.bodies().any(|(address, _)| address.is_recall()) {
        recall::load_rule_once(&mut shares, &delivery.recall_in_user_scope, facts);
    }
    overlaps::hidden_files(&mut shares, facts);
    overlaps::uninvited_readers(&mut shares, &layouts, delivery, facts);
    crate::gates::managed::notices(&mut shares, facts);
    let mut output = team_claims(delivery, facts);
    crate::shell::claim(delivery, facts, &mut output);
    mark_shared_home(&shares, facts, &mut output);
    shares.push(ToolOutput { tools: Vec::new(), output });
    shares
}

/// All of one tool's share but its skills.
fn claims(
    provider: &dyn Provider,
    layout: &Layout,
    delivery: &Delivery<'_>,
    facts: &Facts<'_>,
) -> Output {
    let mut out = Output::default();
    for resource in &delivery.resources {
        let address = &resource.address;
        match (&resource.body, layout) {
            (Body::Rule(rule), Layout { rules: Ok(rules), .. }) => {
                rule::claim(address, rule, rules, provider.id(), facts, &mut out);
            }
            (Body::Command(own), _) => {
                command::claim(address, own, &provider.commands(facts), delivery, &mut out);
            }
            (Body::Agent(agent), _) if !is_for(&agent.targets, provider) => {}
            (Body::Agent(agent), Layout { agents: Ok(place), .. }) => {
                // Where the docs are depends on the scope.
                let in_project = facts.project().is_some();
                let own = resource.is_built_in().then(|| recall::agent(facts.settings, in_project));
                let agent = own.as_ref().unwrap_or(agent);
                agent::claim(address, agent, &delivery.models, provider, place, facts, &mut out);
            }
            (Body::Skill(_), Layout { skills: Err(why), .. })
            | (Body::Rule(_), Layout { rules: Err(why), .. })
            | (Body::Agent(_), Layout { agents: Err(why), .. }) => out.lack(address, why),
            _ => {}
        }
    }
    for (address, text) in &delivery.instructions {
        rule::claim_instructions(address, text, layout, provider.id(), facts, &mut out);
    }
    claim_servers(provider, delivery, layout, facts, &mut out);
    if let (Some(old), Ok(new)) = (provider.retired_servers(facts), &layout.servers)
        && facts.files.real(&old.path) != facts.files.real(&new.path)
    {
        retired::servers(provider, &old, delivery, facts, &mut out);
    }
    let denies = permissions::claim(provider, layout, delivery, facts, &mut out);
    hook::claim(provider, layout, delivery, &denies, facts, &mut out);
    provider.finish(layout, facts, &mut out);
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
                let text = Content::text(&workflow.text);
                out.file(address, &folder, &format!("{name}/{name}.yaml"), text);
                for (path, text) in &workflow.prompts {
                    out.file(
                        address,
                        &folder,
                        &format!("{name}/prompts/{path}"),
                        Content::text(text),
                    );
                }
            }
            _ => {}
        }
    }
    out
}

/// `~/.agents` is the home of the generic tool. If teamai creates it for others, a file there says
/// so, or that tool would look installed from then on.
fn mark_shared_home(shares: &[ToolOutput], facts: &Facts<'_>, out: &mut Output) {
    let folder = facts.home.join(".agents");
    let mut claims = shares.iter().flat_map(|share| &share.output.claims);
    if (!facts.files.exists(&folder) || facts.files.exists(&folder.join(MADE_BY_TEAMAI)))
        && claims.any(|claim| claim.root.starts_with(&folder))
    {
        let text = "teamai created this folder for tools that share it.\n\
                    Delete this file to have it served as the tool `agents` too.\n";
        out.file(
            &Support::SharedHome.address(),
            &folder.into(),
            MADE_BY_TEAMAI,
            Content::text(text),
        );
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

fn claim_servers(
    provider: &dyn Provider,
    delivery: &Delivery<'_>,
    layout: &Layout,
    facts: &Facts<'_>,
    out: &mut Output,
) {
    for (address, server) in delivery.servers.iter().filter(|(_, own)| is_for(&own.tools, provider))
    {
        let elsewhere = layout.servers.as_ref().ok().and(provider.server_place(server, facts));
        let servers = match elsewhere.as_ref().unwrap_or(&layout.servers) {
            Ok(servers) => servers,
            Err(why) if elsewhere.is_some() => {
                out.skip(address, *why);
                continue;
            }
            Err(why) => {
                out.lack(address, why);
                continue;
            }
        };
        let filled = with_values(server, &delivery.env, &servers.path, facts);
        let server = filled.as_ref().unwrap_or(server);
        let document = servers.document.clone();
        let file = Shared::new(
            servers.path.clone(),
            if filled.is_some() { document.secret() } else { document },
        );
        let mut launcher = Launcher::new(address.name(), server, &file.path, &delivery.env, facts);
        match provider.server(server, &mut launcher) {
            Ok(value) => {
                if filled.is_some() {
                    out.note(
                        address,
                        "holds your stored value, so its file is readable by you alone",
                    );
                }
                out.entry(address, &file, servers.entry(address.name()), value);
                launcher.notes.into_iter().for_each(|note| out.note(address, note));
            }
            Err(reason) => out.skip(address, reason),
        }
    }
}
