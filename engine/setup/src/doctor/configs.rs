//! The tools' own config files: whether they parse, and whether they are where the tools look.

use std::path::{Path, PathBuf};

use teamai_base::{CheckFailure, Result, real_path};
use teamai_core::plan::SharedBytes;
use teamai_providers::{Facts, PROVIDERS, Provider, moved_by};
use teamai_schemas::{Kind, Problem, listed};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

const NAME: &str = "the tools' configs can be read";

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) -> Result<()> {
    let own =
        |problem: &&Problem| problem.is_error() && Path::new(&problem.source.path).is_absolute();
    let mut problems: Vec<Problem> = context.plan.problems.iter().filter(own).cloned().collect();
    // The plan reads only the files that it has something for.
    for (path, format) in context.tools.iter().filter_map(|tool| tool.server_file(context.facts)) {
        let path = context.real(path);
        if !problems.iter().any(|problem| Path::new(&problem.source.path) == path) {
            let read = SharedBytes::take(&path).and_then(|file| file.values(&path, format, &[]));
            problems.extend(read.err().map(|problem| *problem));
        }
    }
    report.check(NAME, problems.iter().map(CheckFailure::from));
    context.tools.iter().for_each(|tool| _ = mapping(context, tool, report));
    moved(context, report)
}

/// An MCP path in the team's `toolPaths` that the tool does not read.
fn mapping(
    context: &CheckContext<'_>,
    tool: &'static Provider,
    report: &mut Diagnosis,
) -> Option<()> {
    let (id, facts) = (tool.id(), context.facts);
    let paths = facts.settings.tool_paths.as_ref()?.get(id)?;
    let (key, named) = match &context.install.workspace {
        Some(_) => ("mcpProject", paths.mcp_project.as_ref()?),
        None => {
            let user = paths.user_scope.as_ref().and_then(|user| user.mcp.as_ref());
            user.map(|path| ("userScope.mcp", path)).or(Some("mcp").zip(paths.mcp.as_ref()))?
        }
    };
    let mut settings = facts.settings.clone();
    settings.tool_paths = None;
    // As the team meant it: with no home moved, and with or without gitExclude.
    let own = |git_exclude| {
        let variables = &Default::default();
        tool.server_file(&Facts { settings: &settings, git_exclude, variables, ..*facts })
    };
    let path = context.site.root().join(named);
    if [false, true].into_iter().filter_map(own).any(|(own, _)| own == path) {
        return None;
    }
    let verdict = if own(false).is_some() { "does not" } else { "is not known to" };
    let message =
        format!("toolPaths.{id}.{key} in teamai.yaml names {named}, which {id} {verdict} read");
    let fix =
        format!("Remove `{key}` there; teamai then uses the tool's own file, if one is known.");
    let path = context.real(path);
    let mut written = context.steps_of(id).filter(|step| step.want.is_some());
    if written.any(|step| step.place.path == path && step.subject().resource.kind() == Kind::Mcp) {
        report.receives(id, Kind::Mcp.plural(), vec![CheckFailure::new(message, fix)]);
    } else {
        report.note(NoteKind::Note, None, message, Some(&fix));
    }
    Some(())
}

/// Homes and configs that were served before a variable moved them, and that still exist.
fn moved(context: &CheckContext<'_>, report: &mut Diagnosis) -> Result<()> {
    let known = context.state.ledger().anchors(&context.site.shared.install)?;
    for tool in PROVIDERS {
        let now: Vec<PathBuf> =
            tool.anchors(context.facts).iter().map(|path| real_path(path)).collect();
        let earlier = known.iter().filter(|old| {
            old.tool == tool.id() && old.path.exists() && !now.contains(&real_path(&old.path))
        });
        let earlier = listed(earlier.map(|old| old.path.display()));
        if earlier.is_empty() {
            continue;
        }
        let variables = listed(moved_by(tool, context.facts));
        let cause = if variables.is_empty() { variables } else { format!(" (set by {variables})") };
        let message = format!(
            "has moved, and now reads {}{cause}; the copies in {earlier} stay there, and get no updates",
            listed(now.iter().map(|path| path.display())),
        );
        report.note(NoteKind::Note, Some(tool.id()), message, None);
    }
    Ok(())
}
