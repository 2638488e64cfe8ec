//! `plan --comment`: puts the plan on the pull request, or else where a reviewer can find it.

use std::io::Write;

use teamai_forge::{Error as ForgeError, Forge, Posted, PullRequest};
use teamai_secrets::Cleared;

use crate::prelude::*;

/// Keeps one comment on the job's pull request. `provider` is teamai.yaml's. The caller prints the
/// plan, so the log has it whatever happens here.
///
/// A job that may not comment, as a fork's may not, is no failure. One that should have been able
/// to is: an older plan may still stand on the pull request.
pub(crate) fn post(context: &Context<'_>, provider: Option<&str>, markdown: &str) -> Result<()> {
    let (ui, variables) = (context.ui, &context.machine.variables);
    let markdown = &teamai_core::masking_gate(context.machine).mask_page(markdown);
    let instead = |why: &str| {
        let place = if summarise(context, markdown) { "the job summary" } else { "this log only" };
        let is = if context.dry_run { "would be" } else { "is" };
        ui.warn(format!("No comment: {why}. The plan {is} in {place}."));
        Ok(())
    };
    let failed = |error: ForgeError| {
        summarise(context, markdown);
        Error::failed(format!("the plan was not posted: {error}"), error.help())
    };

    let Some(request) = PullRequest::from_ci(variables, provider).map_err(failed)? else {
        return instead("this job does not run for a pull request");
    };
    let token = match teamai_forge::token(variables, &request.repo) {
        Ok(token) => token,
        Err(none) => return instead(&format!("{none}. {}", none.help().trim_end_matches('.'))),
    };
    let on_wait = |text: &str| ui.info(text);
    let forge = Forge::new(&request.repo, token, &on_wait).map_err(failed)?;
    if context.dry_run {
        let kind = request.repo.kind;
        ui.info(format!("Would create or update the plan's comment on {request} ({kind})"));
        return Ok(());
    }
    match forge.comment(request.number, markdown) {
        Ok(Posted::Created) => ui.info(format!("Commented on {request}")),
        Ok(Posted::Updated) => ui.info(format!("Updated the comment on {request}")),
        Ok(Posted::Unchanged) => ui.info(format!("The comment on {request} is up to date")),
        Err(ForgeError::Denied(why)) => {
            return instead(&format!(
                "the token may not comment on {request}, as is usual for a fork ({why})"
            ));
        }
        Err(error) => return Err(failed(error)),
    }
    Ok(())
}

/// Adds the plan to the job summary. False where there is none.
fn summarise(context: &Context<'_>, markdown: &Cleared<String>) -> bool {
    let Some(path) = context.machine.variable("GITHUB_STEP_SUMMARY") else { return false };
    if context.dry_run {
        return true;
    }
    let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| writeln!(file, "\n{}", **markdown))
        .inspect_err(|error| {
            context.ui.warn(format!("Cannot write the job summary {path}: {error}"))
        })
        .is_ok()
}
