//! `~/.teamai/bin/teamai`, through which tools call this program.
//!
//! The npm release writes a script to that path, and through a link it would write over the program.
//! So where that release is known to be, a script stands in for the link. Elsewhere the link stays,
//! since it is quicker.

use std::path::Path;
use std::{fs, io};

use super::disk::{Mode, put, write_new};
use crate::Machine;
use crate::machine::real_path;

/// How the script starts that stands in for the link.
const RELAY: &str = "#!/bin/sh\n# Starts teamai. A link here would let teamai-cli overwrite it.\n";

pub(crate) fn is_relay(link: &Path) -> bool {
    link.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 8192)
        && fs::read(link).is_ok_and(|bytes| bytes.starts_with(RELAY.as_bytes()))
}

/// Puts a script that starts this program where the link belongs.
pub(super) fn relay_program(link: &Path) -> io::Result<()> {
    let program = std::env::current_exe().and_then(dunce::canonicalize)?;
    let quoted = program.to_str().and_then(|path| shlex::try_quote(path).ok());
    let Some(quoted) = quoted.filter(|_| cfg!(unix)) else { return link_anew(link, &program) };
    let script =
        format!("{RELAY}[ -x {quoted} ] || exit 0\nTEAMAI_RELAYED=$$ exec {quoted} \"$@\"\n");
    if is_relay(link) && fs::read(link)? == script.as_bytes() {
        return Ok(());
    }
    put(link, |staged| write_new(staged, script.as_bytes(), Mode::New { executable: true }, true))
}

/// Points the link at this program.
pub(super) fn link_program(machine: &Machine) -> io::Result<()> {
    let (link, program) =
        (machine.program_link(), std::env::current_exe().and_then(dunce::canonicalize)?);
    let is_file = link.symlink_metadata().is_ok_and(|file| file.is_file());
    let leads_here = real_path(&link) == program;
    if cfg!(unix) && if is_file { !leads_here } else { has_npm_release(machine) } {
        return relay_program(&link);
    }
    if leads_here { Ok(()) } else { link_anew(&link, &program) }
}

fn has_npm_release(machine: &Machine) -> bool {
    std::env::split_paths(machine.variable("PATH").unwrap_or_default()).any(|folder| {
        let target = folder.join("teamai").read_link();
        target.is_ok_and(|target| target.iter().any(|part| part == "teamai-cli"))
    })
}

#[cfg(unix)]
fn link_anew(link: &Path, program: &Path) -> io::Result<()> {
    put(link, |staged| std::os::unix::fs::symlink(program, staged))
}

/// Windows lets few users make a link. A copy keeps the program's time, which tells if it is old.
#[cfg(not(unix))]
fn link_anew(link: &Path, program: &Path) -> io::Result<()> {
    match [link, program].map(|path| path.metadata().and_then(|file| file.modified()).ok()) {
        [copied, own] if copied == own => Ok(()),
        _ => put(link, |staged| fs::copy(program, staged).map(drop)),
    }
}
