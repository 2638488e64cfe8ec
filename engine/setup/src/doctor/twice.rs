//! Skills and rules that a tool finds in two places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use teamai_base::lists::grouped;
use teamai_core::plan::Step;
use teamai_providers::gates::{other_rules, skill_winner};
use teamai_providers::{Facts, Provider, Scope, SkillFolder, folders, skill_folders};
use teamai_schemas::{Address, Kind, listed};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let written = skill_folders(context.facts);
    let wanted = || context.steps.iter().filter(|step| step.want.is_some());
    let addresses = wanted().map(|step| &step.subject().resource);
    let skills: BTreeSet<&Address> = addresses.filter(|own| own.kind() == Kind::Skill).collect();
    let texts = wanted().map(|step| (&step.subject().resource, step));
    let texts = grouped(texts.filter(|it| matches!(it.0.kind(), Kind::Rule | Kind::Instructions)));
    for &tool in context.tools {
        if !skills.is_empty() {
            same_skills(context, tool, &written, &skills, report);
        }
        let is_own = |step: &&Step| step.subject().tools.iter().any(|id| id == tool.id());
        let mut again: BTreeMap<PathBuf, Vec<&Address>> = BTreeMap::new();
        for (address, copies) in texts.iter().filter(|(_, all)| all.iter().any(is_own)) {
            for other in other_rules(tool, address, context.facts) {
                let other = context.real(other);
                if copies.iter().any(|step| step.place.path.starts_with(&other) && !is_own(step)) {
                    again.entry(other).or_default().push(address);
                }
            }
        }
        for (path, rules) in again {
            let (rules, path) = (listed(rules), path.display());
            let message = format!("reads {rules} twice: also in {path}, which another tool needs");
            report.note(NoteKind::Note, Some(tool.id()), message, None);
        }
    }
}

fn same_skills(
    context: &CheckContext<'_>,
    tool: &'static Provider,
    written: &[SkillFolder],
    skills: &BTreeSet<&Address>,
    report: &mut Diagnosis,
) {
    let id = tool.id();
    let Some(own) = written.iter().find(|folder| folder.tools.contains(&id)) else { return };
    let twins = written.iter().filter(|folder| folder.also_seen_by.contains(&id));
    if twins.clone().next().is_some() {
        let seen = written.iter().filter(|f| *f == own || f.also_seen_by.contains(&id));
        let message = format!(
            "sees {} twice, in {}; other tools need each copy",
            listed(skills),
            listed(seen.map(|folder| folder.path.display()))
        );
        report.note(NoteKind::Note, Some(id), message, None);
    }

    let mut seen: Vec<PathBuf> = twins.chain([own]).map(|f| context.real(f.path.clone())).collect();
    let in_project = *context.facts.scope != Scope::User;
    for scope in scopes(context) {
        // The team's toolPaths say where teamai writes, and not what else the tool reads.
        let facts = Facts { scope: &scope, settings: &Default::default(), ..*context.facts };
        for (_, folder) in
            folders(tool, &facts).into_iter().filter(|(kind, _)| *kind == Kind::Skill)
        {
            let real = context.real(folder.to_path_buf());
            if seen.contains(&real) {
                continue;
            }
            let there = |skill: &&&Address| real.join(skill.name()).join("SKILL.md").is_file();
            let names = listed(skills.iter().filter(there));
            seen.push(real);
            if names.is_empty() {
                continue;
            }
            let rivals = [(&*own.path, in_project), (&*folder, scope != Scope::User)];
            let outcome = match skill_winner(tool, rivals) {
                Ok(winner) if winner == own.path => "the team's wins",
                Ok(_) => "that one wins over the team's",
                Err(otherwise) => otherwise,
            };
            let message = format!("also finds {names} in {}; {outcome}", folder.display());
            report.note(NoteKind::Note, Some(id), message, None);
        }
    }
}

/// The scopes that a session started here would load: the user's, and a project's even if it has
/// joined no team.
fn scopes(context: &CheckContext<'_>) -> Vec<Scope> {
    let machine = context.machine;
    let here =
        context.install.workspace.clone().unwrap_or_else(|| machine.new_workspace(&machine.cwd));
    let project = (here.root != machine.home)
        .then_some(Scope::Workspace { root: here.root, main: here.main });
    [Scope::User].into_iter().chain(project).collect()
}
