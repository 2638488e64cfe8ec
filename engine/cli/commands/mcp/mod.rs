//! `teamai mcp`: lists, applies and removes the team's MCP servers.

mod serve;

use teamai_core::{PlanFilter, Removal};
use teamai_schemas::{Body, Transport, redact};

use crate::args::Yes;
use crate::execute;
use crate::prelude::*;
use crate::survey::Survey;

/// Manage the team's MCP servers, or run teamai as one
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the servers, and which tools get each
    List,
    /// Apply the servers of the last fetched commit, whatever autoApply says
    Inject {
        /// Also replace servers of yours that have the same name. Their file is backed up
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        consent: Yes,
    },
    /// Take the team's servers out of your tools, until the next pull
    Remove,
    /// Serve the workspace tools, recall, why and the skills to an MCP client
    Serve(serve::Args),
}

pub(super) fn run(command: Option<&Command>, context: &Context<'_>) -> Outcome {
    match command {
        Some(Command::Serve(args)) => serve::run(args, context),
        Some(Command::Inject { force, consent }) => {
            execute::inject(context, PlanFilter::Servers { force: *force }, consent.yes)
        }
        Some(Command::Remove) => execute::removal(context, "mcp remove", &Removal::Servers),
        Some(Command::List) | None => list(context),
    }
}

fn list(context: &Context<'_>) -> Outcome {
    let (ui, survey) = (context.ui, Survey::take(context)?);
    ui.mask_secrets(context.machine);
    context.errors(&survey.plan.problems);
    let mut entries = Vec::new();
    for resource in survey.listed() {
        let Body::Server(server) = &resource.body else { continue };
        let (transport, target) = match &server.transport {
            Transport::Stdio { command, args, .. } => {
                ("stdio", [std::slice::from_ref(command), args].concat().join(" "))
            }
            Transport::Remote { sse, url, .. } => (if *sse { "sse" } else { "http" }, url.clone()),
        };
        let (name, target, variables) =
            (&resource.identity, redact(&target), server.transport.variables());
        let entry = json!({
            "resource": resource.address, "name": name, "namespace": resource.namespace, "description": server.description,
            "transport": transport, "target": target, "variables": variables,
        });
        entries.push(survey.with_reach(&resource.address, entry));
        if !ui.json {
            let from = resource.namespace.as_deref().unwrap_or("root");
            ui.line(format!("  [{name}] {transport}  →  {target}  from {from}"));
            ui.labelled("      uses: ", variables.join(", "));
            survey.print_reach(&resource.address, "in", context);
        }
    }
    if !ui.json && entries.is_empty() && !survey.plan.incomplete() {
        ui.line("No team MCP servers reach you.");
    }
    context.finish_as(Exit::of(&survey.plan), json!({"servers": entries}))
}
