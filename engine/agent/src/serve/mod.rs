//! `teamai mcp serve`. The protocol runs on one thread, and each call on a thread of its own.

mod handler;
mod http;
mod stdio;

use std::net::SocketAddr;
use std::sync::{Mutex, mpsc};

use teamai_base::{Cancel, Error, Result};

use self::handler::{Handler, Job};
use crate::run::ToolServer;
use crate::spec::Class;
use crate::{Options, Setup, Watcher, mcp};

pub use self::http::Http;

/// Serves the tools and skills over `http`, or else on stdin and stdout, until `cancel` is set or
/// the input ends. `ready` is told the id of the run that logs the calls, and the address.
pub fn serve(
    setup: &Setup,
    options: &Options,
    http: Option<&Http>,
    watcher: &dyn Watcher,
    cancel: &Cancel,
    ready: &dyn Fn(&str, Option<SocketAddr>),
) -> Result<()> {
    let bound = http.map(|http| http.bind(setup)).transpose()?;
    let failed = |error: std::io::Error| Error::caused("cannot serve", error, "Try again.");
    let runtime = mcp::runtime().map_err(failed)?;
    let server = &ToolServer::open(setup, options, watcher)?;
    let (sender, jobs) = mpsc::channel::<Job>();
    let handler = Handler::new(server, setup, sender);
    ready(server.run_id(), bound.as_ref().map(|bound| bound.address));

    // Two edits of one file at once would lose one.
    let writing = &Mutex::new(());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for job in jobs {
                scope.spawn(move || {
                    let _turn = (job.tool.spec.class == Class::Write).then(|| writing.lock());
                    if !job.cancel.is_due() {
                        _ = job.reply.send(server.call(&job.tool, job.input, &job.cancel));
                    }
                });
            }
        });
        let served = runtime.block_on(async {
            let serving = async {
                match bound {
                    Some(bound) => bound.serve(handler).await,
                    None => stdio::serve(handler).await,
                }
            };
            tokio::select! {
                result = serving => result,
                () = mcp::due(cancel) => Ok(()),
            }
        });
        // This drops every request, which cancels its call, and every sender of jobs.
        drop(runtime);
        served.map_err(failed)
    })
}
