//! `teamai mcp serve`: runs teamai as an MCP server.

use std::net::SocketAddr;

use teamai_agent::{AgentMode, CallApproval, Http, Options, Watcher, serve};

use crate::agent::{Root, interrupt, lookups};
use crate::prelude::*;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    root: Root,
    /// read-only, prompt (the default), workspace-write, allow or danger-full-access
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<AgentMode>,
    /// Serve Streamable HTTP at /mcp, and not stdio
    #[arg(long, help_heading = "HTTP")]
    http: bool,
    /// The address to listen on. Any but loopback needs a token of your own
    #[arg(long, default_value = "127.0.0.1", requires = "http", help_heading = "HTTP")]
    host: String,
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 7330, requires = "http", help_heading = "HTTP")]
    port: u16,
    /// The Bearer token that clients must send. TEAMAI_MCP_TOKEN keeps it off the command line
    /// [default: one that teamai makes, in ~/.teamai/mcp-token]
    #[arg(long, value_name = "TOKEN", requires = "http", help_heading = "HTTP")]
    auth_token: Option<String>,
    /// A web origin that may make requests, such as http://localhost:6274; repeat it for more
    #[arg(long, value_name = "ORIGIN", requires = "http", help_heading = "HTTP")]
    allowed_origin: Vec<String>,
}

pub(super) fn run(args: &Args, context: &Context<'_>) -> Outcome {
    let (mut setup, ui) = (args.root.load(context.machine)?, context.ui);
    if !setup.has_team() {
        // A client is better told why they find nothing than left to wonder where they are.
        lookups::add(&mut setup);
    }
    let root = ui.path(setup.root());
    if context.dry_run {
        ui.info(format!("Would serve {root}."));
        return Ok(Exit::Done);
    }
    let options = Options { mode: args.permission_mode, ..Options::default() };
    let variable = context.machine.variables.get("TEAMAI_MCP_TOKEN");
    let http = args.http.then(|| Http {
        host: args.host.clone(),
        port: args.port,
        token: args.auth_token.as_ref().or(variable).cloned(),
        origins: args.allowed_origin.clone(),
    });
    let announce = |run: &str, address: Option<SocketAddr>| {
        if http.as_ref().is_some_and(|http| http.token.is_none()) {
            let file = ui.path(&Http::token_file(context.machine));
            ui.info(format!(
                "Clients must send `Authorization: Bearer TOKEN`, with the token in {file}."
            ));
        }
        let place = address.map_or("on stdio".to_owned(), |it| format!("at http://{it}/mcp"));
        ui.info(format!("Serving {root} as run {run} {place}"));
    };
    serve(&setup, &options, http.as_ref(), &StderrWatcher(ui), interrupt(), &announce)?;
    Ok(Exit::Done)
}

/// Prints only warnings, since stdin and stdout are the client's.
struct StderrWatcher<'a>(&'a Ui);

impl Watcher for StderrWatcher<'_> {
    fn event(&self, _: &Value) {}

    fn warn(&self, text: &str) {
        self.0.warn(text);
    }

    fn ask(&self, _: &CallApproval) -> Option<bool> {
        None
    }
}
