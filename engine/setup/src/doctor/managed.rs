//! Whether the machine's managed policy lets each tool load what the team shares.

use teamai_base::CheckFailure;
use teamai_providers::gates::managed::{Delivered, Policy};
use teamai_schemas::{Address, Body, Transport, listed};

use super::CheckContext;
use super::report::{Diagnosis, NoteKind};

pub(super) fn check(context: &CheckContext<'_>, report: &mut Diagnosis) {
    let url = |address: &Address| {
        let resource = context.selection.delivered().find(|own| own.address == *address)?;
        let Body::Server(server) = &resource.body else { return None };
        let Transport::Remote { url, .. } = &server.transport else { return None };
        Some(url.clone())
    };
    for &tool in context.tools {
        let (id, policy) = (tool.id(), Policy::of(tool, context.facts));
        if !policy.exists() {
            continue;
        }
        let copies = context.steps_of(id).filter_map(|step| {
            let (record, content) = step.want.as_ref()?;
            Some((&record.resource, &step.place, content))
        });
        let copies: Vec<Delivered<'_>> = copies.collect();
        let mut faults = Vec::new();
        for (name, why) in &policy.unreadable {
            let fix = "Ask IT to correct it, and to let all users read it.";
            faults.push(CheckFailure::new(format!("{name} cannot be read: {why}"), fix));
        }
        for block in policy.blocks(&copies, &url, context.facts) {
            let message = format!("{} shuts out {}", block.cause, listed(&block.resources));
            let fault = CheckFailure::new(message, format!("Ask IT to {}:", block.request));
            faults.push(CheckFailure { lines: Some(block.lines), ..fault });
        }
        if let Some(source) = policy.helper() {
            let message = format!(
                "takes its managed policy from the program that `policyHelper` in {source} names, \
                 which teamai does not run"
            );
            let fix = "Ask IT whether that policy allows teamai's hooks and the team's servers.";
            report.note(NoteKind::UnseenStep, Some(id), message, Some(fix));
            if faults.is_empty() {
                continue;
            }
        }
        report.check(&format!("the managed policy of {id} lets the team's setup load"), faults);
    }
}
