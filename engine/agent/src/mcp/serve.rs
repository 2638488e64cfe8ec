//! `teamai mcp serve`. The protocol runs on one thread, and each call on a thread of its own.

use std::net::SocketAddr;
use std::sync::{Mutex, mpsc};

use teamai_base::Error;

use super::handler::{Handler, Job};
use super::{Http, stdio};
use crate::run::Desk;
use crate::tools::Class;
use crate::{Cancel, Options, Setup, Watcher};

/// Serves the tools and skills over `http`, or else on stdin and stdout, until `cancel` is set or
/// the input ends. `ready` is told the id of the run that logs the calls, and the address.
pub fn serve(
    setup: &Setup,
    options: &Options,
    http: Option<&Http>,
    watcher: &dyn Watcher,
    cancel: &Cancel,
    ready: &dyn Fn(&str, Option<SocketAddr>),
) -> Result<(), Error> {
    let bound = http.map(|http| http.bind(setup)).transpose()?;
    let failed =
        |error: std::io::Error| Error::failed(format!("cannot serve: {error}"), "Try again.");
    let runtime = super::runtime().map_err(failed)?;
    let desk = &Desk::open(setup, options, watcher)?;
    let (sender, jobs) = mpsc::channel::<Job>();
    let handler = Handler::new(desk, setup, sender);
    ready(desk.run_id(), bound.as_ref().map(|bound| bound.address));

    // Two edits of one file at once would lose one.
    let writing = &Mutex::new(());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for job in jobs {
                scope.spawn(move || {
                    let _turn = (job.tool.spec().class == Class::Write).then(|| writing.lock());
                    if job.cancel.is_due() {
                        return;
                    }
                    let mut output = desk.call(&*job.tool, job.input, &job.cancel);
                    if output.is_error {
                        output.text = setup.redactor.text(&output.text);
                    }
                    let _ = job.reply.send(output);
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
                () = super::due(cancel) => Ok(()),
            }
        });
        // This drops every request, which cancels its call, and every sender of jobs.
        drop(runtime);
        served.map_err(failed)
    })
}
