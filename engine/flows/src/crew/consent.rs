//! The one question before a crew starts, where its plan does more than the member has chosen.

use std::path::Path;

use teamai_agent::{AgentMode, Setup};
use teamai_base::disk::read_plain;
use teamai_base::{Result, real_path};
use teamai_core::Git;
use teamai_schemas::listed;

use super::store::mail::LEAD;
use super::{CheckedPlan, CrewRequest, Member, Roster, RunOptions};

/// The journal's note that holds the question.
pub(super) const NOTE: &str = "consent";

/// The first line of a plan that the lead wrote and a dry run saved.
pub const WRITTEN_BY_MODEL: &str =
    "# A model wrote this plan. Delete this line once you have read each `check`.\n";

impl CheckedPlan {
    /// What the member must approve first, if anything. `file` is where the plan was read from.
    pub fn question(
        &self,
        setup: &Setup,
        run_options: &RunOptions,
        file: Option<&Path>,
    ) -> Result<Option<CrewRequest>> {
        let chosen = run_options.options.mode.or(setup.saved_options().mode);
        let roster = Roster::of(setup, self, run_options)?;
        let mut powers = Vec::new();
        for Member { name, mode, teammate, .. } in &roster.members {
            if mode.mode > chosen.unwrap_or_default() {
                let owns = Some(listed(&teammate.owns)).filter(|_| !teammate.owns.is_empty());
                let owns = owns.unwrap_or_else(|| "no files".to_owned());
                powers.push(format!("{name} works unasked in the mode {mode}, and owns {owns}"));
            }
            if teammate.memory.is_some() && chosen < Some(AgentMode::WorkspaceWrite) {
                powers.push(format!("{name} keeps notes for later crews"));
            }
        }
        let checks = self.tasks.iter().filter_map(|it| Some((&it.id, it.check.as_ref()?.trim())));
        let checks = checks.map(|(id, it)| format!("{id} runs with no sandbox: {it}")).collect();
        let (reason, lines) = match file {
            // The lead's modes are capped by a chosen one, and its checks are asked about as they run.
            None if chosen.is_some() => return Ok(None),
            None => ("you have chosen no mode", powers),
            Some(file) if is_tracked(file) => {
                ("it came with a checkout", [powers, checks].concat())
            }
            Some(file) if Self::is_by_model(file) => ("a model wrote its checks", checks),
            Some(_) => return Ok(None),
        };
        let name = file.and_then(Path::file_name).map_or(LEAD.into(), |it| it.to_string_lossy());
        let text = setup.scrub(&lines.join("\n"));
        Ok((!lines.is_empty())
            .then(|| CrewRequest::new(&name, "", CrewRequest::PLAN, reason, &text)))
    }

    /// Whether the file still has the line [`WRITTEN_BY_MODEL`].
    pub fn is_by_model(file: &Path) -> bool {
        // A pipe cannot be read twice.
        let bytes = read_plain(file).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(WRITTEN_BY_MODEL.trim_end())
    }
}

/// Under its own name, or as the target of a link.
fn is_tracked(file: &Path) -> bool {
    [file.to_owned(), real_path(file)].iter().any(|file| {
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return false };
        let name = format!(":(literal,icase){}", name.to_string_lossy());
        let asked = ["-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", &name];
        Git::in_folder(folder).run(&asked).is_ok()
    })
}
