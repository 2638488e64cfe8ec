//! What runs inside an AI coding tool: the hook dispatcher, and the launcher of MCP servers.
//!
//! A hook call goes through `request` and `stdin`, `payload` (into Claude Code's form), `scopes` and
//! `state` (which hooks apply), `deny`, `builtin` and `run`, and back out through
//! `reply`. `dispatcher` joins them.

mod bookmark;
mod builtin;
mod deny;
mod direct;
mod dispatcher;
mod host;
mod launcher;
mod output;
mod own_asks;
mod payload;
mod post_pull;
mod session_files;

mod glob_scan;
mod reply;
mod request;
mod run;
mod scopes;
mod shell;
mod state;
mod stdin;
#[cfg(test)]
mod testing;

use std::io::{IsTerminal, Write};
use std::panic;

use teamai_base::Machine;
use teamai_core::{Environment, Loaded};
use teamai_schemas::printable;

use crate::request::Arguments;

pub use crate::builtin::friction::note_contribution;
pub use crate::direct::{HookVerdict, run_hooks};
pub use crate::glob_scan::swept;
pub use crate::launcher::{launch, start};
pub use crate::post_pull::run_post_pull;
pub use crate::shell::Shell;

/// Runs `teamai hook-dispatch` with the arguments after that word, and returns the exit code.
///
/// A fault of teamai's own is one line on stderr and exit code 0, so it blocks the tool only
/// where denies are in force. To that end this replaces the process's panic hook.
pub fn dispatch(machine: &Machine, arguments: &[String]) -> u8 {
    panic::set_hook(Box::new(|fault| complain(&format!("hook-dispatch: {fault}"))));
    let answer = || {
        if let [word, url, seconds] = arguments
            && word == builtin::release::CHECK
        {
            builtin::release::check(machine, url, seconds);
            return 0;
        }
        let wrong = |why: &String| complain(&format!("hook-dispatch: {why}"));
        let Ok(request) = Arguments::parse(arguments).inspect_err(wrong) else { return 0 };
        let input = stdin::payload(request.stdin_file.as_deref());
        let program = || std::env::current_exe().unwrap_or_else(|_| machine.program_copy());
        // The payload itself may be what caused a panic.
        let reply = panic::catch_unwind(|| dispatcher::answer(machine, &request, &input, &program))
            .or_else(|_| panic::catch_unwind(|| dispatcher::after_panic(machine, &request, &input)))
            .unwrap_or_else(|_| dispatcher::after_panic(machine, &request, &[]));
        let reply =
            if machine.is_windows() { reply::without_exit_2(&request, reply) } else { reply };
        // A tool that stopped listening needs no answer.
        let mut stdout = std::io::stdout();
        _ = stdout.write_all(reply.stdout.as_bytes()).and_then(|()| stdout.flush());
        _ = std::io::stderr().write_all(reply.stderr.as_bytes());
        reply.code
    };
    panic::catch_unwind(answer).unwrap_or(0)
}

/// Runs `teamai shell-env SHELL [--again]`: prints the code that gives a shell this directory's
/// variables. With `--again` it does so even if they were loaded before.
pub fn switch_shell(machine: &Machine, arguments: &[String]) -> u8 {
    let shell = arguments.first().and_then(|name| Shell::named(name));
    let Some(shell) = shell.filter(|_| !std::io::stdout().is_terminal()) else {
        complain("shell-env is for the shell's loader; use `teamai env export`");
        return 1;
    };
    let again = arguments.iter().any(|word| word == "--again");
    // With its state unreadable, a project still must not keep another's variables.
    let found = Environment::for_shell(machine).unwrap_or_else(|error| {
        // A script's stderr is not ours to write on.
        if again {
            complain(&format!("no variables are loaded: {error}"));
        }
        Environment::default()
    });
    let (loaded, wanted) = (Loaded::of(machine), found.values());
    if again || !loaded.is(&wanted) {
        _ = std::io::stdout().write_all(shell.switch(&loaded, &wanted).as_bytes());
    }
    0
}

fn complain(message: &str) {
    _ = writeln!(std::io::stderr(), "{}", own_line(message));
}

/// A message from teamai itself, as one line that is safe in a terminal.
fn own_line(message: &str) -> String {
    format!("teamai: {}", printable(&message.replace(['\r', '\n'], " ")))
}
